"""BoostMode-SVM (Anekboon et al. 2010), cross-validated, as one fused kernel.

A team claims one job, a (task, marker set), at a time. It finds the job's cells and then, for each
split, fits SVM1, scores the minority class, draws from it, fits SVM2 and classifies the held-out
people. Weights are summed as integers, so no result depends on the order in which lanes run.
"""

from typing import NamedTuple

import numpy as np

from gpuga.kernels.cells import (
    BLANK_WORD,
    bootstrap_mode,
    find_cells,
    lane_share,
    with_genotype,
    words_of,
)
from gpuga.kernels.dual import Dual, Machine, Words, decision_at, lay_out, store_matrix
from gpuga.kernels.solver import STEEP, solve
from gpuga.kernels.team import (
    HALF,
    ONE,
    PACK,
    ZERO,
    Array,
    Scalar,
    add_at,
    claim,
    fast_memory,
    flag_bits,
    item,
    lane,
    load,
    maximum,
    popcount,
    spread,
    store,
    strided,
    sync,
    team_maxima,
    team_number,
    team_offset,
    team_sum,
    to_float,
    where,
)

UNIFORM_BITS = 24
_EDGE_BITS = 38
"""The fraction bits of a product that is below 2 ** 63."""
MASS_SCALE = np.float32(1 << 14)
TOTAL, TRAINING, SVM1_B, SVM1_F, CELL_ROWS = 0, 2, 4, 5, 6
"""Rows of `Scratch.cells`. The first two kinds are weights, with a row for each class."""


class Tasks(NamedTuple):
    """Every task's labelling and random numbers. The first axis is the task."""

    status: Array  # [person]
    weight: Array  # [person], in whole parts of `unit`
    unit: Array  # the integer that stands for a weight of 1
    people: Array  # those who take part, the held-out people of split 0 first, and so on
    starts: Array  # [split] into `people`; the last entry is the number who take part
    minority: Array  # [split] (class, members, draws)
    members: Array  # [split, member], in cohort order
    mean_weight: Array  # [split] of the members, as float32
    uniforms: Array  # [split, draw], ascending, and padded with their bound, 2 ** UNIFORM_BITS
    ranks: Array  # [split, mark], the uniforms below each of evenly spaced marks from 0 to 1
    repeats: Array  # [split], as `bootstrap_mode` takes them
    modes: Array  # [variant, split], 1 + the BoostMode genotype once it is known


class Jobs(NamedTuple):
    """A batch and its results. The first axis is the job."""

    table: Array  # (task, size, sorted loci...)
    counts: Array  # (TP, FN, TN, FP) in parts of `unit`, then 1 if a fit did not converge
    details: Array  # empty, or [(held-out decision, last dual variable, last bias), person]
    splits: int  # how many every job runs


class Scratch(NamedTuple):
    """Working memory. The first axis is the team."""

    capacity: int  # the most cells in any job, padded
    dual: Array  # int32, as `lay_out` divides it
    matrix: Array  # float32, for `store_matrix`
    cells: Array  # int32 [CELL_ROWS, capacity]
    cell_of: Array  # int32 [person]
    directory: Array  # int32 [3 * capacity or more]
    cumulative: Array  # int64 [member]


def _copy(source: Array, target: Array, size: int) -> None:
    for at in strided(0, size, PACK):
        store(target, at, load(source, at))


def _fill_cells(
    planes: Array, loci: Array, tasks: Tasks, task: int, cell_of: Array, dual: Dual, rows: Array
) -> None:
    """Find each cell's genotype words and total weights, and zero the other rows."""
    example = rows[TRAINING]
    for at in strided(0, dual.size, PACK):
        for row in range(CELL_ROWS):
            store(rows[row], at, np.int32(0))
    sync()
    people, status, weight = tasks.people[task], tasks.status[task], tasks.weight[task]
    for at in strided(0, tasks.starts[task, -1], 1):
        person = people[np.uint32(at)]
        cell: Scalar = np.uint32(cell_of[person])
        add_at(rows[TOTAL + status[person]], cell, weight[person])
        example[cell] = person
    sync()
    for cell in strided(0, dual.size, 1):
        dual.word[cell], second_word = words_of(planes, loci, example[cell])
        if dual.wide:
            dual.second_word[cell] = second_word
    sync()


def _boostmode_words(planes: Array, loci: Array, tasks: Tasks, task: int, split: int) -> Words:
    """Return the BoostMode vector. Teams that race to store a mode store the same one."""
    words = np.int32(BLANK_WORD), np.int32(BLANK_WORD)
    for slot in range(len(loci)):
        known = tasks.modes[task, loci[slot]]
        mode = team_sum(np.int32(known[split] if lane() == 0 else 0)) - 1
        if mode < 0:
            members = tasks.minority[task, split, 1]
            mode = bootstrap_mode(planes[loci[slot]], tasks.repeats[task, split], members)
            known[split] = mode + 1
        words = with_genotype(words, slot, mode)
    return words


def _draws_below(uniforms: Array, ranks: Array, edge: Scalar) -> Scalar:
    """Return how many of a split's uniforms are below `edge`."""
    edge = np.int32(min(edge >> _EDGE_BITS, 1 << UNIFORM_BITS))
    rank: Scalar = np.int64(item(ranks, (edge * (len(ranks) - 1)) >> UNIFORM_BITS))
    while True:
        ahead = popcount(np.int32(flag_bits(load(uniforms, rank) < edge)))
        rank += ahead
        if ahead < PACK:
            return rank


def _over_sample(
    tasks: Tasks,
    task: int,
    split: int,
    cell_of: Array,
    dual: Dual,
    bias: Scalar,
    tilt: Scalar,
    minority_weight: Array,
    cumulative: Array,
) -> None:
    """Add the draws to `minority_weight`.

    `tilt` turns a decision value into a distance on the wrong side: it is 1 or -1 for bias
    scoring, and 0 for unbiased scoring.
    """
    safest = spread(-STEEP)
    for at in strided(0, dual.size, PACK):
        right_side = -tilt * (load(dual.f, at) + bias)
        safest = maximum(safest, where(load(minority_weight, at) > 0, right_side, -STEEP))
    lift = abs(team_maxima(safest, safest)[0]) + ONE

    members, weight = tasks.members[task, split], tasks.weight[task]
    size = tasks.minority[task, split, 1]
    scale = MASS_SCALE / np.float32(tasks.mean_weight[task, split])
    start, stop = lane_share(size)
    mass = np.int64(0)
    for at in range(start, stop):
        person = members[np.uint32(at)]
        score = tilt * (dual.f[np.uint32(cell_of[person])] + bias) + lift
        mass += np.int64(score * (scale * np.float32(weight[person])) + HALF)
        cumulative[np.uint32(at)] = mass
    before, total = team_offset(mass)

    # A member is drawn by the uniforms between the last member's edge and their own.
    uniforms, ranks, unit = tasks.uniforms[task, split], tasks.ranks[task, split], tasks.unit[task]
    per_mass = (1 << _EDGE_BITS + UNIFORM_BITS) // total + 1
    drawn = _draws_below(uniforms, ranks, before * per_mass)
    for at in range(start, stop):
        earlier = drawn
        drawn = _draws_below(uniforms, ranks, (before + item(cumulative, at)) * per_mass)
        cell = np.uint32(item(cell_of, item(members, at)))
        add_at(minority_weight, cell, (drawn - earlier) * unit)


def _set_boxes(dual: Dual, controls: Array, cases: Array, cost: Scalar) -> None:
    sync()
    for at in strided(0, dual.size, PACK):
        store(dual.low, at, to_float(load(controls, at)) * -cost)
        store(dual.high, at, to_float(load(cases, at)) * cost)


def _classify(
    tasks: Tasks,
    jobs: Jobs,
    job: int,
    split: int,
    cell_of: Array,
    dual: Dual,
    bias: Scalar,
    tie: Scalar,
) -> None:
    """Add a split's held-out people to the job's counts."""
    task = jobs.table[job, 0]
    hits = misses = rejections = alarms = np.int64(0)
    for at in strided(tasks.starts[task, split], tasks.starts[task, split + 1], 1):
        person = tasks.people[task, np.uint32(at)]
        decision = dual.f[np.uint32(cell_of[person])] + bias
        as_case = tasks.weight[task, person] * tasks.status[task, person]
        as_control = tasks.weight[task, person] - as_case
        called = np.int64(decision >= -tie)
        hits, misses = hits + called * as_case, misses + (1 - called) * as_case
        alarms, rejections = alarms + called * as_control, rejections + (1 - called) * as_control
        if len(jobs.details):
            jobs.details[job, 0, person] = decision
    counts = team_sum(hits), team_sum(misses), team_sum(rejections), team_sum(alarms)
    if lane() == 0:
        for column in range(4):
            jobs.counts[job, column] += counts[column]


def _run_split(
    planes: Array,
    machine: Machine,
    tasks: Tasks,
    jobs: Jobs,
    scratch: Scratch,
    job: int,
    split: int,
    dual: Dual,
    bias: Scalar,
) -> Scalar:
    """Fit BoostMode-SVM on one training set, starting from the last; return its bias."""
    team, task = team_number(), jobs.table[job, 0]
    cell_of, rows = scratch.cell_of[team], scratch.cells[team]
    _copy(rows[TOTAL], rows[TRAINING], dual.size)
    _copy(rows[TOTAL + 1], rows[TRAINING + 1], dual.size)
    # The last SVM1 is a nearer start than the last SVM2.
    _copy(rows[SVM1_B].view(np.float32), dual.b, dual.size)
    _copy(rows[SVM1_F].view(np.float32), dual.f, dual.size)
    sync()
    for at in strided(tasks.starts[task, split], tasks.starts[task, split + 1], 1):
        person = tasks.people[task, np.uint32(at)]
        weights = rows[TRAINING + tasks.status[task, person]]
        add_at(weights, np.uint32(cell_of[person]), -tasks.weight[task, person])

    second = False
    while True:
        cost = machine.cost / np.float32(tasks.unit[task])
        _set_boxes(dual, rows[TRAINING], rows[TRAINING + 1], cost)
        bias, converged = solve(dual, machine, bias)
        if not converged:
            jobs.counts[job, 4] = 1
        if second:
            break
        _copy(dual.b, rows[SVM1_B].view(np.float32), dual.size)
        _copy(dual.f, rows[SVM1_F].view(np.float32), dual.size)
        if tasks.minority[task, split, 2] == 0:
            break
        minority = tasks.minority[task, split, 0]
        words = _boostmode_words(
            planes, jobs.table[job, 2 : 2 + jobs.table[job, 1]], tasks, task, split
        )
        is_case = decision_at(dual, machine, words) + bias >= -machine.tie
        tilt = where(is_case == (minority == 1), ZERO, where(minority == 1, -ONE, ONE))
        drawn, sums = rows[TRAINING + minority], scratch.cumulative[team]
        _over_sample(tasks, task, split, cell_of, dual, bias, tilt, drawn, sums)
        second = True
    _classify(tasks, jobs, job, split, cell_of, dual, bias, machine.tie)
    sync()
    return bias


def _run_job(
    planes: Array, machine: Machine, tasks: Tasks, jobs: Jobs, scratch: Scratch, job: int
) -> None:
    team = team_number()
    task = jobs.table[job, 0]
    loci = jobs.table[job, 2 : 2 + jobs.table[job, 1]]
    people, cell_of = tasks.people[task, : tasks.starts[task, -1]], scratch.cell_of[team]
    cells = find_cells(planes, loci, people, cell_of, scratch.directory[team])
    memory = fast_memory(scratch.dual[team])
    dual = lay_out(memory, scratch.matrix[team], scratch.capacity, cells, len(loci))
    _fill_cells(planes, loci, tasks, task, cell_of, dual, scratch.cells[team])
    store_matrix(dual, machine)
    bias = ZERO
    for split in range(jobs.splits):
        bias = _run_split(planes, machine, tasks, jobs, scratch, job, split, dual, bias)
    if len(jobs.details):
        for at in strided(0, len(people), 1):
            jobs.details[job, 1, people[at]] = dual.b[cell_of[people[at]]]
            jobs.details[job, 2, people[at]] = bias
    sync()


def score_jobs(
    counter: Array, planes: Array, machine: Machine, tasks: Tasks, jobs: Jobs, scratch: Scratch
) -> None:
    """Run jobs, in the order of their table, until none is left."""
    while True:
        job = team_sum(np.int32(claim(counter) if lane() == 0 else 0))
        if job >= len(jobs.table):
            return
        _run_job(planes, machine, tasks, jobs, scratch, job)
