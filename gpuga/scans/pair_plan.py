"""What a pair scan covers, and its arrays on the processor."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpuga.cohort.planes import (
    Flags,
    Floats,
    Indices,
    Status,
    blocks,
    genotype_counts,
    select_people,
)
from gpuga.cohort.resident import Resident
from gpuga.hardware import require_memory
from gpuga.kernels.pairs import CASES, CONTROLS, FACTS, HANDICAP, ODDS, PITCH, TILE, WANTED, Screen
from gpuga.kernels.team import Array
from gpuga.scans.copies import Copies
from gpuga.scans.single import SingleTests, class_weights
from gpuga.scans.statistics import association
from gpuga.work import Shared

PAIR_OVERHEAD = 2000
"""A pair's statistics cost about as much as counting this many more people."""
MAX_WORK = {False: 6e13, True: 6e16}
"""The default limit on pairs x (people + overhead), on a CPU and on a GPU."""


class Groups(NamedTuple):
    """People who count alike in every task: a class, a fold and a stratum. Controls come first."""

    of_person: Indices
    weights: Floats  # [task, group]
    folds: int  # so many groups in a row differ only in their fold

    @classmethod
    def of(cls, status: Status, strata: Indices, folds: Indices, insides: list[Flags]) -> "Groups":
        """Group the people, for tasks that each take in whole folds.

        Within a task, a stratum's cases weigh its share of controls and the reverse, which are
        the overlap weights of the strata.
        """
        cells = (strata.max() + 1) * (folds.max() + 1)
        of_person = status * cells + strata * (folds.max() + 1) + folds
        weights = np.zeros((len(insides), 2 * cells))
        for row, inside in zip(weights, insides, strict=True):
            sizes = np.zeros((2, strata.max() + 1))
            np.add.at(sizes, (status[inside], strata[inside]), 1)
            if not sizes.prod(axis=0).any():
                sizes[:] = 1
            overlap = inside * sizes[1 - status, strata] / sizes.sum(axis=0).clip(1)[strata]
            row[of_person[inside]] = class_weights(status, overlap).sum(axis=0).round(9)[inside]
        return cls(of_person, weights, int(folds.max()) + 1)

    def pooled_weights(self) -> Floats:
        """Return [task, class, group] weights for counts whose first fold holds every fold."""
        pooled = self.weights.reshape(-1, self.folds).copy()
        pooled[:, 1:] -= pooled[:, :1]
        return pooled.reshape(len(self.weights), 2, -1)


class Coverage(NamedTuple):
    """How many pairs are scanned: those with at least one of the `anchors` best variants."""

    scanned: int
    possible: int
    anchors: int
    work_for_all: float


@dataclass(eq=False)
class PairPlan(Shared):
    """One pass over the pairs, serving several tasks.

    Attributes:
        groups: how the people are counted.
        statistic: `joint` or `interaction`.
        keep: the number of best pairs to keep for each task.
        by_gain: whether a pair scores its statistic less that of its better variant alone.
        allowed: [task, variant]; a task takes only pairs of variants that it allows,
        wanted: [task, variant]; and only those with a variant that it wants.
        significant_from: pairs that score more than this are counted, whether or not they are kept.
        copies: the groups of identical variants, once a scan has found them.
    """

    groups: Groups
    statistic: str
    keep: int
    by_gain: bool
    allowed: Flags
    wanted: Flags
    significant_from: float = math.inf
    copies: Copies | None = None

    @cached_property
    def order(self) -> Indices:
        """The variants in scanning order, which puts the wanted ones first."""
        return np.argsort(~self.wanted.any(axis=0), kind="stable")

    @cached_property
    def staged(self) -> dict[Resident, "Staged"]:
        """What `stage` has built in this process."""
        return {}

    def coverage(self) -> Coverage:
        """Return how much is scanned for the last task."""
        allowed, wanted = int(self.allowed[-1].sum()), int((self.wanted & self.allowed)[-1].sum())
        possible = math.comb(allowed, 2)
        work = _work(self.allowed.shape[1], len(self.groups.of_person))
        return Coverage(possible - math.comb(allowed - wanted, 2), possible, wanted, work)


def _work(variants: int, people: int) -> float:
    return float(math.comb(variants, 2) * (people + PAIR_OVERHEAD))


def affordable(tests: list[SingleTests], people: int, max_work: float, on_gpu: bool) -> Flags:
    """Return each task's wanted variants: all, or past `max_work` its best ones alone."""
    variants = len(tests[0].usable)
    max_work = max_work or MAX_WORK[on_gpu]
    wanted = np.full((len(tests), variants), _work(variants, people) <= max_work)
    if not wanted.all():
        anchors = int(max_work / (people + PAIR_OVERHEAD) / variants / len(tests))
        for row, each in zip(wanted, tests, strict=True):
            row[each.best(max(anchors, 1))] = True
    return wanted


class Staged(NamedTuple):
    """A plan's arrays. Only `screen` is in scanning order."""

    screen: Screen  # on the processor, without floors
    margins: Floats  # [variant, task, class, genotype]
    handicaps: Floats  # [variant, task]


def _tiles(genotypes: Resident, plan: PairPlan) -> tuple[Array, Indices, Flags]:
    """Sort the people by group; return the tiles, each group's first word, and its members."""
    processor, of_person = genotypes.processor, plan.groups.of_person
    sizes = np.bincount(of_person, minlength=plan.groups.weights.shape[1])
    sizes *= plan.groups.weights.any(axis=0)
    words = -(-sizes // (32 * processor.tile_words)) * processor.tile_words
    starts = np.r_[0, np.cumsum(words)]
    people = np.full(64 * -(-starts[-1] // 2), -1)
    for group in np.flatnonzero(sizes):
        people[32 * starts[group] :][: sizes[group]] = np.flatnonzero(of_person == group)

    shape = -(-len(plan.order) // TILE), len(people) // 32, 2, TILE
    if not processor.is_gpu:
        require_memory(4 * math.prod(shape), "The pair scan", "Keep fewer variants, or use a GPU.")
    tiles = processor.empty(shape, np.int32)
    for block in blocks(len(tiles), len(people) * TILE // 8):
        rows = np.resize(
            plan.order[block.start * TILE : block.stop * TILE], len(tiles[block]) * TILE
        )
        sorted_planes = select_people(genotypes.planes[rows, 1:], people).view(np.int32)
        tiles[block] = (
            processor.xp.asarray(sorted_planes).reshape(-1, TILE, 2, shape[1]).transpose(0, 3, 2, 1)
        )
    members = of_person == np.arange(len(sizes))[:, None]
    return tiles, starts, members


def stage(genotypes: Resident, plan: PairPlan) -> Staged:
    """Return the plan's arrays, building them on the first call in each process."""
    if genotypes in plan.staged:
        return plan.staged[genotypes]
    tiles, starts, members = _tiles(genotypes, plan)
    tasks, variants = plan.allowed.shape
    by_class = plan.groups.weights.reshape(tasks, 2, -1)
    margins = np.empty((variants, tasks, 2, 3))
    for block in blocks(variants, 8 * len(members)):
        counts = genotype_counts(genotypes.planes[block], members).reshape(
            -1, 2, by_class.shape[2], 3
        )
        margins[block] = np.einsum("tcs,vcsg->vtcg", by_class, counts)
    handicaps = association(margins) if plan.by_gain else np.zeros((variants, tasks))

    scanned = plan.allowed & plan.copies.scanned if plan.copies else plan.allowed
    facts = np.zeros((tasks, len(tiles) * TILE, FACTS), np.float32)
    facts[:, :, HANDICAP], facts[:, :, ODDS : ODDS + 3] = np.inf, 1
    for task, rows in enumerate(facts[:, :variants]):
        controls, cases = margins[plan.order, task].transpose(1, 0, 2)
        overall = cases[0].sum() / controls[0].sum()
        odds = overall if plan.statistic == "joint" else (cases + 0.1 * overall) / (controls + 0.1)
        rows[:, CONTROLS : CONTROLS + 3], rows[:, CASES : CASES + 3] = controls, cases
        rows[:, ODDS : ODDS + 3] = odds / np.sqrt(overall)
        rows[:, HANDICAP] = np.where(scanned[task], handicaps[:, task], np.inf)[plan.order]
        rows[:, WANTED] = plan.wanted[task, plan.order]
    facts = facts.reshape(tasks, -1, TILE, FACTS).swapaxes(2, 3).reshape(tasks, len(tiles), -1)
    put = genotypes.processor.xp.asarray
    weights = plan.groups.pooled_weights()
    _, label, group = np.nonzero(weights)
    screen = Screen(
        tiles=tiles,
        starts=put(starts, np.int32),
        folds=plan.groups.folds,
        terms=put(np.r_[0, np.count_nonzero(weights, axis=2).cumsum()], np.int32),
        offsets=put(4 * PITCH * (label * weights.shape[2] + group), np.int32),
        weights=put(weights[weights != 0], np.float32),
        facts=put(facts),
        floors=put(np.zeros(0)),
        even=int(plan.statistic == "joint"),
    )
    plan.staged[genotypes] = Staged(screen, margins, handicaps)
    return plan.staged[genotypes]
