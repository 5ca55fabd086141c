"""What a pair scan covers, and its arrays on the processor."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpuga.data.arrays import Flags, Floats, Indices
from gpuga.data.outcome import Outcome
from gpuga.data.planes import blocks, genotype_counts, select_samples
from gpuga.device import Resident
from gpuga.hardware import require_memory
from gpuga.kernels.pairs import CASES, CONTROLS, FACTS, HANDICAP, ODDS, PITCH, TILE, WANTED, Screen
from gpuga.kernels.team import Array
from gpuga.prepare.confounders import split_in_two
from gpuga.scans.copies import Copies
from gpuga.scans.single import SingleTests
from gpuga.scans.statistics import association
from gpuga.work import Shared

PAIR_OVERHEAD = 2000
"""A pair's statistics cost about as much as counting this many more people."""
CPU_MAX_WORK, GPU_MAX_WORK = 6e13, 6e16
"""The default limit on pairs x (people + overhead)."""


_EVEN_ENOUGH = 0.03
"""Weights count alike if their variance is under this share of their squared mean."""


def _levels(weights: Floats) -> Indices:
    """Cut uneven weights into up to four levels."""
    levels = np.zeros(len(weights), np.int64)
    for _ in range(2):
        for level in np.unique(levels):
            members = np.flatnonzero(levels == level)
            if weights[members].var() > _EVEN_ENOUGH * weights.mean() ** 2:
                levels[members[split_in_two(weights[members, None])]] = levels.max() + 1
    return levels


class SampleGroups(NamedTuple):
    """People who count alike in every split: a class, a fold and a stratum. Controls come first."""

    of_sample: Indices
    weights: Floats  # [split, group]
    folds: int  # so many groups in a row differ only in their fold

    @classmethod
    def of(
        cls, outcome: Outcome, strata: Indices, folds: Indices, insides: list[Flags]
    ) -> "SampleGroups":
        """Group the people, for splits that each take in whole folds.

        Within a split, a stratum's cases weigh its share of controls and the reverse, which are
        the overlap weights of the strata.
        """
        status, cells = outcome.status, (strata.max() + 1) * (folds.max() + 1)
        of_sample = status * cells + strata * (folds.max() + 1) + folds
        weights = np.zeros((len(insides), 2 * cells))
        for row, inside in zip(weights, insides, strict=True):
            sizes = outcome.tally(strata, inside.astype(np.float64))
            if not sizes.prod(axis=1).any():
                sizes[:] = 1
            overlap = inside * sizes[strata, 1 - status] / sizes.sum(axis=1).clip(1)[strata]
            row[of_sample[inside]] = outcome.class_weights(overlap).sum(axis=0).round(9)[inside]
        return cls(of_sample, weights, int(folds.max()) + 1)

    @classmethod
    def of_residuals(cls, outcome: Outcome, residuals: Floats) -> "SampleGroups":
        """Group the people of one split by class and by a few levels of |residual|, its weight."""
        sizes = abs(residuals)
        levels = np.zeros(len(sizes), np.int64)
        for members in outcome.classes & (sizes > 0):
            levels[members] = 1 + _levels(sizes[members])
        cells = levels.max() + 1
        of_sample = outcome.status * cells + levels
        means = np.bincount(of_sample, sizes) / np.bincount(of_sample).clip(1)
        weights = np.zeros((1, 2 * cells))
        weights[0, of_sample] = outcome.class_weights(means[of_sample]).sum(axis=0).round(9)
        return cls(of_sample, weights, 1)

    def pooled_weights(self) -> Floats:
        """Return [split, class, group] weights for counts whose first fold holds every fold."""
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
    """One pass over the pairs, serving several splits.

    Attributes:
        groups: how the people are counted.
        statistic: `joint` or `interaction`.
        keep: the number of best pairs to keep for each split.
        by_gain: whether a pair scores its statistic less that of its better variant alone.
        allowed: [split, variant]; a split takes only pairs of variants that it allows,
        wanted: [split, variant]; and only those with a variant that it wants.
        significant_from: pairs that score more than this are counted, whether or not they are kept.
        copies: the groups of identical variants, once a scan has found them.
    """

    groups: SampleGroups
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
    def uploaded(self) -> dict[Resident, "Uploaded"]:
        """What `upload` has built in this process."""
        return {}

    def coverage(self, split: int = 0) -> Coverage:
        """Return how much is scanned for a split."""
        allowed = int(self.allowed[split].sum())
        wanted = int((self.wanted & self.allowed)[split].sum())
        possible = math.comb(allowed, 2)
        work = _work(self.allowed.shape[1], len(self.groups.of_sample))
        return Coverage(possible - math.comb(allowed - wanted, 2), possible, wanted, work)


def _work(variants: int, samples: int) -> float:
    return float(math.comb(variants, 2) * (samples + PAIR_OVERHEAD))


def affordable(
    tests: Sequence[SingleTests], samples: int, max_work: float, on_gpu: bool, shares: int = 1
) -> Flags:
    """Return each split's wanted variants: all, or past `max_work` the best that a share allows."""
    variants = len(tests[0].usable)
    max_work = max_work or (GPU_MAX_WORK if on_gpu else CPU_MAX_WORK)
    wanted = np.full((len(tests), variants), _work(variants, samples) <= max_work)
    if not wanted.all():
        anchors = int(max_work / (samples + PAIR_OVERHEAD) / variants / shares)
        for row, each in zip(wanted, tests, strict=True):
            row[each.best(max(anchors, 1))] = True
    return wanted


class Uploaded(NamedTuple):
    """A plan's arrays. Only `screen` is in scanning order."""

    screen: Screen  # on the processor, without floors
    margins: Floats  # [variant, split, class, genotype]
    handicaps: Floats  # [variant, split]


def _tiles(genotypes: Resident, plan: PairPlan) -> tuple[Array, Indices, Flags]:
    """Sort the people by group; return the tiles, each group's first word, and its members."""
    processor, of_sample = genotypes.processor, plan.groups.of_sample
    sizes = np.bincount(of_sample, minlength=plan.groups.weights.shape[1])
    sizes *= plan.groups.weights.any(axis=0)
    words = -(-sizes // (32 * processor.tile_words)) * processor.tile_words
    starts = np.r_[0, np.cumsum(words)]
    samples = np.full(64 * -(-starts[-1] // 2), -1)
    for group in np.flatnonzero(sizes):
        samples[32 * starts[group] :][: sizes[group]] = np.flatnonzero(of_sample == group)

    shape = -(-len(plan.order) // TILE), len(samples) // 32, 2, TILE
    if not processor.is_gpu:
        require_memory(4 * math.prod(shape), "The pair scan", "Keep fewer variants, or use a GPU.")
    tiles = processor.empty(shape, np.int32)
    for block in blocks(len(tiles), len(samples) * TILE // 8):
        rows = np.resize(
            plan.order[block.start * TILE : block.stop * TILE], len(tiles[block]) * TILE
        )
        sorted_planes = select_samples(genotypes.planes[rows, 1:], samples).view(np.int32)
        tiles[block] = (
            processor.xp.asarray(sorted_planes).reshape(-1, TILE, 2, shape[1]).transpose(0, 3, 2, 1)
        )
    members = of_sample == np.arange(len(sizes))[:, None]
    return tiles, starts, members


def upload(genotypes: Resident, plan: PairPlan) -> Uploaded:
    """Return the plan's arrays, building them on the first call in each process."""
    if genotypes in plan.uploaded:
        return plan.uploaded[genotypes]
    tiles, starts, members = _tiles(genotypes, plan)
    splits, variants = plan.allowed.shape
    by_class = plan.groups.weights.reshape(splits, 2, -1)
    margins = np.empty((variants, splits, 2, 3))
    for block in blocks(variants, 8 * len(members)):
        counts = genotype_counts(genotypes.planes[block], members).reshape(
            -1, 2, by_class.shape[2], 3
        )
        margins[block] = np.einsum("tcs,vcsg->vtcg", by_class, counts)
    handicaps = association(margins) if plan.by_gain else np.zeros((variants, splits))

    scanned = plan.allowed & plan.copies.scanned if plan.copies else plan.allowed
    facts = np.zeros((splits, len(tiles) * TILE, FACTS), np.float32)
    facts[:, :, HANDICAP], facts[:, :, ODDS : ODDS + 3] = np.inf, 1
    for split, rows in enumerate(facts[:, :variants]):
        controls, cases = margins[plan.order, split].transpose(1, 0, 2)
        overall = cases[0].sum() / controls[0].sum()
        odds = overall if plan.statistic == "joint" else (cases + 0.1 * overall) / (controls + 0.1)
        rows[:, CONTROLS : CONTROLS + 3], rows[:, CASES : CASES + 3] = controls, cases
        rows[:, ODDS : ODDS + 3] = odds / np.sqrt(overall)
        rows[:, HANDICAP] = np.where(scanned[split], handicaps[:, split], np.inf)[plan.order]
        rows[:, WANTED] = plan.wanted[split, plan.order]
    facts = facts.reshape(splits, -1, TILE, FACTS).swapaxes(2, 3).reshape(splits, len(tiles), -1)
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
    plan.uploaded[genotypes] = Uploaded(screen, margins, handicaps)
    return plan.uploaded[genotypes]
