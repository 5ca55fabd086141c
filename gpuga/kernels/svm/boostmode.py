"""BoostMode-SVM (Anekboon et al. 2010), cross-validated, as one fused kernel.

A team claims one job, a (split, marker set), at a time. It finds the job's cells and then, for each
fold, fits SVM1, scores the minority class, draws from it, fits SVM2 and classifies the held-out
people. Weights are summed as integers, so no result depends on the order in which lanes run.
"""

from typing import NamedTuple

import numpy as np

from gpuga.kernels.svm.cells import (
    BLANK_WORD,
    bootstrap_mode,
    find_cells,
    lane_share,
    with_genotype,
    words_of,
)
from gpuga.kernels.svm.dual import Dual, Machine, Words, decision_at, lay_out, store_matrix
from gpuga.kernels.svm.solver import STEEP, solve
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


class Splits(NamedTuple):
    """Every split's labelling and random numbers. The first axis is the split."""

    status: Array  # [person]
    weight: Array  # [person], in whole parts of `unit`
    unit: Array  # the integer that stands for a weight of 1
    samples: Array  # those who take part, the held-out people of fold 0 first, and so on
    starts: Array  # [fold] into `samples`; the last entry is the number who take part
    minority: Array  # [fold] (class, members, draws)
    members: Array  # [fold, member], in cohort order
    mean_weight: Array  # [fold] of the members, as float32
    uniforms: Array  # [fold, draw], ascending, and padded with their bound, 2 ** UNIFORM_BITS
    ranks: Array  # [fold, mark], the uniforms below each of evenly spaced marks from 0 to 1
    repeats: Array  # [fold], as `bootstrap_mode` takes them
    modes: Array  # [variant, fold], 1 + the BoostMode genotype once it is known


class Jobs(NamedTuple):
    """A batch and its results. The first axis is the job."""

    table: Array  # (split, size, sorted markers...)
    counts: Array  # (TP, FN, TN, FP) in parts of `unit`, then 1 if a fit did not converge
    details: Array  # empty, or [(held-out decision, last dual variable, last bias), person]
    folds: int  # how many every job runs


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
    planes: Array,
    markers: Array,
    splits: Splits,
    split: int,
    cell_of: Array,
    dual: Dual,
    rows: Array,
) -> None:
    """Find each cell's genotype words and total weights, and zero the other rows."""
    example = rows[TRAINING]
    for at in strided(0, dual.size, PACK):
        for row in range(CELL_ROWS):
            store(rows[row], at, np.int32(0))
    sync()
    samples, status, weight = splits.samples[split], splits.status[split], splits.weight[split]
    for at in strided(0, splits.starts[split, -1], 1):
        sample = samples[np.uint32(at)]
        cell: Scalar = np.uint32(cell_of[sample])
        add_at(rows[TOTAL + status[sample]], cell, weight[sample])
        example[cell] = sample
    sync()
    for cell in strided(0, dual.size, 1):
        dual.word[cell], second_word = words_of(planes, markers, example[cell])
        if dual.wide:
            dual.second_word[cell] = second_word
    sync()


def _boostmode_words(planes: Array, markers: Array, splits: Splits, split: int, fold: int) -> Words:
    """Return the BoostMode vector. Teams that race to store a mode store the same one."""
    words = np.int32(BLANK_WORD), np.int32(BLANK_WORD)
    for slot in range(len(markers)):
        known = splits.modes[split, markers[slot]]
        mode = team_sum(np.int32(known[fold] if lane() == 0 else 0)) - 1
        if mode < 0:
            members = splits.minority[split, fold, 1]
            mode = bootstrap_mode(planes[markers[slot]], splits.repeats[split, fold], members)
            known[fold] = mode + 1
        words = with_genotype(words, slot, mode)
    return words


def _draws_below(uniforms: Array, ranks: Array, edge: Scalar) -> Scalar:
    """Return how many of a fold's uniforms are below `edge`."""
    edge = np.int32(min(edge >> _EDGE_BITS, 1 << UNIFORM_BITS))
    rank: Scalar = np.int64(item(ranks, (edge * (len(ranks) - 1)) >> UNIFORM_BITS))
    while True:
        ahead = popcount(np.int32(flag_bits(load(uniforms, rank) < edge)))
        rank += ahead
        if ahead < PACK:
            return rank


def _over_sample(
    splits: Splits,
    split: int,
    fold: int,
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

    members, weight = splits.members[split, fold], splits.weight[split]
    size = splits.minority[split, fold, 1]
    scale = MASS_SCALE / np.float32(splits.mean_weight[split, fold])
    start, stop = lane_share(size)
    mass = np.int64(0)
    for at in range(start, stop):
        sample = members[np.uint32(at)]
        score = tilt * (dual.f[np.uint32(cell_of[sample])] + bias) + lift
        mass += np.int64(score * (scale * np.float32(weight[sample])) + HALF)
        cumulative[np.uint32(at)] = mass
    before, total = team_offset(mass)

    # A member is drawn by the uniforms between the last member's edge and their own.
    uniforms = splits.uniforms[split, fold]
    ranks = splits.ranks[split, fold]
    unit = splits.unit[split]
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
    splits: Splits,
    jobs: Jobs,
    job: int,
    fold: int,
    cell_of: Array,
    dual: Dual,
    bias: Scalar,
    tie: Scalar,
) -> None:
    """Add a fold's held-out people to the job's counts."""
    split = jobs.table[job, 0]
    hits = misses = rejections = alarms = np.int64(0)
    for at in strided(splits.starts[split, fold], splits.starts[split, fold + 1], 1):
        sample = splits.samples[split, np.uint32(at)]
        decision = dual.f[np.uint32(cell_of[sample])] + bias
        as_case = splits.weight[split, sample] * splits.status[split, sample]
        as_control = splits.weight[split, sample] - as_case
        called = np.int64(decision >= -tie)
        hits, misses = hits + called * as_case, misses + (1 - called) * as_case
        alarms, rejections = alarms + called * as_control, rejections + (1 - called) * as_control
        if len(jobs.details):
            jobs.details[job, 0, sample] = decision
    counts = team_sum(hits), team_sum(misses), team_sum(rejections), team_sum(alarms)
    if lane() == 0:
        for column in range(4):
            jobs.counts[job, column] += counts[column]


def _run_fold(
    planes: Array,
    machine: Machine,
    splits: Splits,
    jobs: Jobs,
    scratch: Scratch,
    job: int,
    fold: int,
    dual: Dual,
    bias: Scalar,
) -> Scalar:
    """Fit BoostMode-SVM on one training set, starting from the last; return its bias."""
    team, split = team_number(), jobs.table[job, 0]
    cell_of, rows = scratch.cell_of[team], scratch.cells[team]
    _copy(rows[TOTAL], rows[TRAINING], dual.size)
    _copy(rows[TOTAL + 1], rows[TRAINING + 1], dual.size)
    # The last SVM1 is a nearer start than the last SVM2.
    _copy(rows[SVM1_B].view(np.float32), dual.b, dual.size)
    _copy(rows[SVM1_F].view(np.float32), dual.f, dual.size)
    sync()
    for at in strided(splits.starts[split, fold], splits.starts[split, fold + 1], 1):
        sample = splits.samples[split, np.uint32(at)]
        weights = rows[TRAINING + splits.status[split, sample]]
        add_at(weights, np.uint32(cell_of[sample]), -splits.weight[split, sample])

    second = False
    while True:
        cost = machine.cost / np.float32(splits.unit[split])
        _set_boxes(dual, rows[TRAINING], rows[TRAINING + 1], cost)
        bias, converged = solve(dual, machine, bias)
        if not converged:
            jobs.counts[job, 4] = 1
        if second:
            break
        _copy(dual.b, rows[SVM1_B].view(np.float32), dual.size)
        _copy(dual.f, rows[SVM1_F].view(np.float32), dual.size)
        if splits.minority[split, fold, 2] == 0:
            break
        minority = splits.minority[split, fold, 0]
        words = _boostmode_words(
            planes, jobs.table[job, 2 : 2 + jobs.table[job, 1]], splits, split, fold
        )
        is_case = decision_at(dual, machine, words) + bias >= -machine.tie
        tilt = where(is_case == (minority == 1), ZERO, where(minority == 1, -ONE, ONE))
        drawn, sums = rows[TRAINING + minority], scratch.cumulative[team]
        _over_sample(splits, split, fold, cell_of, dual, bias, tilt, drawn, sums)
        second = True
    _classify(splits, jobs, job, fold, cell_of, dual, bias, machine.tie)
    sync()
    return bias


def _run_job(
    planes: Array, machine: Machine, splits: Splits, jobs: Jobs, scratch: Scratch, job: int
) -> None:
    team = team_number()
    split = jobs.table[job, 0]
    markers = jobs.table[job, 2 : 2 + jobs.table[job, 1]]
    samples, cell_of = splits.samples[split, : splits.starts[split, -1]], scratch.cell_of[team]
    cells = find_cells(planes, markers, samples, cell_of, scratch.directory[team])
    memory = fast_memory(scratch.dual[team])
    dual = lay_out(memory, scratch.matrix[team], scratch.capacity, cells, len(markers))
    _fill_cells(planes, markers, splits, split, cell_of, dual, scratch.cells[team])
    store_matrix(dual, machine)
    bias = ZERO
    for fold in range(jobs.folds):
        bias = _run_fold(planes, machine, splits, jobs, scratch, job, fold, dual, bias)
    if len(jobs.details):
        for at in strided(0, len(samples), 1):
            jobs.details[job, 1, samples[at]] = dual.b[cell_of[samples[at]]]
            jobs.details[job, 2, samples[at]] = bias
    sync()


def score_jobs(
    counter: Array, planes: Array, machine: Machine, splits: Splits, jobs: Jobs, scratch: Scratch
) -> None:
    """Run jobs, in the order of their table, until none is left."""
    while True:
        job = team_sum(np.int32(claim(counter) if lane() == 0 else 0))
        if job >= len(jobs.table):
            return
        _run_job(planes, machine, splits, jobs, scratch, job)
