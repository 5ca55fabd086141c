"""Sets under the null model: exact refits on the CPU, clumps, and what else may explain them."""

import itertools
from typing import NamedTuple

import numpy as np
from scipy import special

from gpuga import progress
from gpuga.data.arrays import Floats, Indices
from gpuga.data.features import PRUNED_R2, WINDOW, Features
from gpuga.data.planes import blocks, wide
from gpuga.kernels.bits import sum_cell_risks
from gpuga.kernels.cpu import run_on_rows
from gpuga.kernels.team import Array
from gpuga.prepare.study import Study
from gpuga.scans.association import Association
from gpuga.scans.interactions import tables_of
from gpuga.scans.logistic import fit_binomial, newton
from gpuga.scans.single import MOST_LOCI
from gpuga.scans.statistics import STATISTICS, lower_terms

CLOSE_BASES = 1_000_000
"""Variants this close may tag the same haplotype."""
_RIVALS, _MOST_CHALLENGED = 5, 50
"""So many nearby variants are tried as the explanation of each of so many clumps."""


class SetNull(NamedTuple):
    """What pairs and triples are tested against."""

    tests: Association
    risks: Floats  # with the whole polygenic background, if there is one
    correction: float  # what statistics are divided by

    @classmethod
    def of(cls, tests: Association) -> "SetNull":
        """Return the risks that the single variants' null model gives."""
        null = tests.null
        if tests.background is None:
            return cls(tests, null.risks, tests.correction)
        # The background was fitted on these people, so they vary less about it than by chance.
        risks = tests.background.risks
        left = ((null.outcome.status - risks) ** 2) @ null.inside
        dispersion = float(left / ((risks * (1 - risks)) @ null.inside))
        return cls(tests, risks, dispersion * tests.correction)

    @property
    def is_constant(self) -> bool:
        """Whether everyone has the same risk."""
        return self.tests.null.is_constant and self.tests.background is None

    @property
    def residuals(self) -> Floats:
        """Status less risk, and zero for those who take no part."""
        return np.asarray((self.tests.null.outcome.status - self.risks) * self.tests.null.inside)


def _misfit(planes: Array, sets: Indices, odds: Floats, cases: Floats, design: Floats) -> Floats:
    """Fit a [cell, column] design to each set, with each person's odds as the offset.

    Returns the deviances, less a constant, and then Pearson's statistics of the cells.
    """

    def sums(active: Indices, logits: Floats) -> Floats:
        found, factors = np.empty((3, *logits.shape)), np.exp(logits.clip(-100, 100))
        run_on_rows(
            sum_cell_risks, len(active), planes, sets[active], odds, factors, found, least=32
        )
        return found

    def moments(active: Indices, logits: Floats) -> tuple[Floats, Floats]:
        expected, variances, _ = sums(active, logits)
        return expected, variances

    designs = np.broadcast_to(design, (len(sets), *design.shape))
    logits = newton(designs, cases, np.zeros((len(sets), design.shape[1])), moments).logits
    expected, variances, logs = sums(np.arange(len(sets)), logits)
    terms = [2 * (logs - cases * logits), (cases - expected) ** 2 / (variances + 1e-9)]
    return np.asarray(np.sum(terms, axis=2))


def _designs(statistic: str, order: int) -> tuple[Floats, Floats]:
    """Return the smaller and the full model that a statistic compares."""
    cells = 3**order
    return lower_terms(cells) if statistic == "interaction" else np.ones((cells, 1)), np.eye(cells)


def refit_sets(features: Features, null: SetNull, sets: Indices, statistic: str) -> Floats:
    """Return the `STATISTICS` of [set, member] variants, counted afresh."""
    outcome, inside, order = null.tests.null.outcome, null.tests.null.inside, sets.shape[1]
    odds, words = null.risks / (1 - null.risks) * inside, wide(features.planes)
    statistics = np.empty(len(sets))
    with progress.stage("Refitting the best") as update:
        for block in blocks(len(sets), max(1000, features.samples // 4) * (order - 1) ** 2):
            some = np.ascontiguousarray(sets[block], np.int64)
            tables = tables_of(features.planes, outcome, inside.astype(float), some)
            if null.is_constant:
                statistics[block] = STATISTICS[statistic](tables)
            else:
                (smaller, pearson), (full, _) = (
                    _misfit(words, some, odds, tables[:, 1], design)
                    for design in _designs(statistic, order)
                )
                statistics[block] = (smaller - full).clip(0, pearson if order == 3 else None)
            update(block.stop, len(sets))
    return (statistics / null.correction).round(6)


def clumps(features: Features, sets: Indices) -> Indices:
    """Number ranked sets from 1. One in LD with each variant of a better set takes its number.

    Past `MOST_LOCI` clumps, the sets that are left get 0.
    """
    numbers, waiting = np.zeros(len(sets), np.int64), np.arange(len(sets))
    variants, places = np.unique(sets, return_inverse=True)
    members = range(sets.shape[1])
    for number in range(1, MOST_LOCI + 1):
        if not len(waiting):
            break
        linked = (features.r2(variants, sets[waiting[0]]) > PRUNED_R2)[places[waiting]]
        turns = np.array(list(itertools.permutations(members)))
        joins = np.asarray(np.any(linked[:, members, turns].all(axis=2), axis=1))
        joins[0] = True
        numbers[waiting[joins]], waiting = number, waiting[~joins]
    return numbers


def _rivals(study: Study, tests: Association, members: Indices, order: Indices) -> Indices:
    """Return the variants near any of a set that are most strongly associated alone."""
    variants = study.cohort.variants
    near = np.zeros(len(variants), bool)
    for member in members:
        place = int(np.flatnonzero(order == member)[0])
        near[order[max(0, place - WINDOW) : place + WINDOW + 1]] = True
        if variants.positions[member] > 0:
            close = np.flatnonzero(
                abs(variants.positions - variants.positions[member]) <= CLOSE_BASES
            )
            near[close[variants.chromosomes[close] == variants.chromosomes[member]]] = True
    near[members] = False
    candidates = np.flatnonzero(near & tests.usable)
    return candidates[np.argsort(-tests.trend[candidates], kind="stable")[:_RIVALS]]


def explaining_variants(study: Study, null: SetNull, sets: Indices) -> Indices:
    """Return a nearby variant whose main effect takes most of each set's interaction, or -1."""
    features, inside, order = (
        study.features,
        null.tests.null.inside,
        study.cohort.variants.genome_order(),
    )
    status, offsets = study.cohort.status[inside], special.logit(null.risks[inside])
    found = np.full(len(sets), -1)
    for at, members in enumerate(sets[:_MOST_CHALLENGED]):
        if not len(rivals := _rivals(study, null.tests, members, order)):
            continue
        cells = np.ravel_multi_index(tuple(features.calls(members)[inside].T), [3] * len(members))
        # The first fit has a column of zeros in the place of a rival.
        extra = np.vstack([np.zeros(len(cells)), features.calls(rivals)[inside].T])
        deviances = []
        for design in _designs("interaction", len(members)):
            designs = np.array([np.c_[design[cells], column] for column in extra])
            trials = np.ones(extra.shape)
            deviances.append(
                fit_binomial(designs, trials * status, trials, np.zeros(1), offsets)[1]
            )
        alone, *given = deviances[0] - deviances[1]
        if min(given) < alone / 2:
            found[at] = rivals[np.argmin(given)]
    return found
