"""Pairs under the null model: exact refits on the CPU, clumps, and what else may explain them."""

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
from gpuga.scans.statistics import PAIR_STATISTICS

CLOSE_BASES = 1_000_000
"""Variants this close may tag the same haplotype."""
_FULL = np.eye(9)
_MAIN_EFFECTS = np.c_[
    np.ones(9), np.repeat(np.eye(3), 3, 0)[:, 1:], np.tile(np.eye(3), (3, 1))[:, 1:]
]
_SMALLER = {"interaction": _MAIN_EFFECTS, "joint": np.ones((9, 1))}
_RIVALS, _MOST_CHALLENGED = 5, 50
"""So many nearby variants are tried as the explanation of each of so many clumps."""


class PairNull(NamedTuple):
    """What pairs are tested against."""

    tests: Association
    risks: Floats  # with the whole polygenic background, if there is one
    correction: float  # what statistics are divided by

    @classmethod
    def of(cls, tests: Association) -> "PairNull":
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


def _deviance(planes: Array, pairs: Indices, odds: Floats, cases: Floats, design: Floats) -> Floats:
    """Fit a [cell, column] design to each pair, with each person's odds as the offset."""

    def sums(active: Indices, logits: Floats) -> Floats:
        found, factors = np.empty((3, *logits.shape)), np.exp(logits.clip(-100, 100))
        run_on_rows(
            sum_cell_risks, len(active), planes, pairs[active], odds, factors, found, least=32
        )
        return found

    def moments(active: Indices, logits: Floats) -> tuple[Floats, Floats]:
        expected, variances, _ = sums(active, logits)
        return expected, variances

    designs = np.broadcast_to(design, (len(pairs), *design.shape))
    logits = newton(designs, cases, np.zeros((len(pairs), design.shape[1])), moments).logits
    return np.asarray(2 * (sums(np.arange(len(pairs)), logits)[2] - cases * logits).sum(axis=1))


def refit_pairs(features: Features, null: PairNull, pairs: Indices, statistic: str) -> Floats:
    """Return the likelihood-ratio statistics of [pair, 2] variants, counted afresh."""
    outcome, inside = null.tests.null.outcome, null.tests.null.inside
    odds, words = null.risks / (1 - null.risks) * inside, wide(features.planes)
    statistics = np.empty(len(pairs))
    with progress.stage("Refitting pairs") as update:
        for block in blocks(len(pairs), max(1000, features.samples // 4)):
            some = np.ascontiguousarray(pairs[block], np.int64)
            tables = tables_of(features.planes, outcome, inside.astype(float), some).reshape(
                -1, 2, 9
            )
            if null.is_constant:
                statistics[block] = PAIR_STATISTICS[statistic](tables)
            else:
                smaller, full = (
                    _deviance(words, some, odds, tables[:, 1], design)
                    for design in (_SMALLER[statistic], _FULL)
                )
                statistics[block] = (smaller - full).clip(0)
            update(block.stop, len(pairs))
    return (statistics / null.correction).round(6)


def clumps(features: Features, pairs: Indices) -> Indices:
    """Number ranked pairs from 1. One in LD with both variants of a better pair takes its number.

    Past `MOST_LOCI` clumps, the pairs that are left get 0.
    """
    numbers, waiting = np.zeros(len(pairs), np.int64), np.arange(len(pairs))
    variants, places = np.unique(pairs, return_inverse=True)
    for number in range(1, MOST_LOCI + 1):
        if not len(waiting):
            break
        linked = (features.r2(variants, pairs[waiting[0]]) > PRUNED_R2)[places[waiting]]
        joins = (linked[:, 0, 0] & linked[:, 1, 1]) | (linked[:, 0, 1] & linked[:, 1, 0])
        joins[0] = True
        numbers[waiting[joins]], waiting = number, waiting[~joins]
    return numbers


def _rivals(study: Study, tests: Association, pair: Indices, order: Indices) -> Indices:
    """Return the variants near either of a pair that are most strongly associated alone."""
    variants = study.cohort.variants
    near = np.zeros(len(variants), bool)
    for member in pair:
        place = int(np.flatnonzero(order == member)[0])
        near[order[max(0, place - WINDOW) : place + WINDOW + 1]] = True
        if variants.positions[member] > 0:
            close = np.flatnonzero(
                abs(variants.positions - variants.positions[member]) <= CLOSE_BASES
            )
            near[close[variants.chromosomes[close] == variants.chromosomes[member]]] = True
    near[pair] = False
    candidates = np.flatnonzero(near & tests.usable)
    return candidates[np.argsort(-tests.trend[candidates], kind="stable")[:_RIVALS]]


def explaining_variants(study: Study, null: PairNull, pairs: Indices) -> Indices:
    """Return a nearby variant whose main effect takes most of each pair's interaction, or -1."""
    features, inside, order = (
        study.features,
        null.tests.null.inside,
        study.cohort.variants.genome_order(),
    )
    status, offsets = study.cohort.status[inside], special.logit(null.risks[inside])
    found = np.full(len(pairs), -1)
    for at, pair in enumerate(pairs[:_MOST_CHALLENGED]):
        if not len(rivals := _rivals(study, null.tests, pair, order)):
            continue
        cells = np.ravel_multi_index(tuple(features.calls(pair)[inside].T), (3, 3))
        # The first fit has a column of zeros in the place of a rival.
        extra = np.vstack([np.zeros(len(cells)), features.calls(rivals)[inside].T])
        deviances = []
        for design in _MAIN_EFFECTS, _FULL:
            designs = np.array([np.c_[design[cells], column] for column in extra])
            trials = np.ones(extra.shape)
            deviances.append(
                fit_binomial(designs, trials * status, trials, np.zeros(1), offsets)[1]
            )
        alone, *given = deviances[0] - deviances[1]
        if min(given) < alone / 2:
            found[at] = rivals[np.argmin(given)]
    return found
