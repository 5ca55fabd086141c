"""Weighted tests of each variant alone, which seed a search, and the loci among those that pass."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from gpuga.data.arrays import Bits, Flags, Floats, Indices
from gpuga.data.features import PRUNED_R2, Features
from gpuga.data.outcome import Outcome
from gpuga.data.planes import blocks, genotype_counts, pack
from gpuga.errors import InputError
from gpuga.prepare.confounders import Confounders
from gpuga.prepare.study import Study
from gpuga.scans.statistics import association, beyond_trend
from gpuga.settings import Covariates

ALPHA = 0.05
"""The chance of any false finding that a family of tests is allowed."""
MOST_LOCI = 500
_MOST_SIGNIFICANT = 20_000
NEGLIGIBLE_INFLATION = 1.05


def inflation(trend: Floats) -> float:
    """Return the median of 1-degree statistics over its value under the null."""
    return float(np.median(trend) / special.chdtri(1, 0.5))


def differential_missingness(planes: Bits, outcome: Outcome, weights: Floats) -> Floats:
    """Return the p-value of a difference between cases' and controls' shares of missing calls.

    Under overlap weights, a difference that a covariate explains does not count.
    """
    by_class = outcome.class_weights(weights)
    everyone = np.zeros((1, *planes.shape[1:]), np.uint32)
    everyone[0, 0] = pack(np.ones(len(outcome), bool))
    total, called = (genotype_counts(each, by_class).sum(axis=2) for each in (everyone, planes))
    tables = np.stack([called, (total - called).round(9)], axis=2)
    return np.asarray(special.chdtrc(1, association(tables)))


@dataclass(frozen=True)
class SingleTests:
    """Each variant's likelihood-ratio statistics, already divided by `correction`."""

    trend: Floats
    genotypic: Floats
    usable: Flags
    inflation: float  # before the correction
    correction: float

    @cached_property
    def p(self) -> Floats:
        """What variants are ranked by."""
        return self.doubled_minimum()

    def doubled_minimum(self) -> Floats:
        """Return the smaller of the two p-values, doubled; 1 for a variant that is not usable."""
        smaller = np.minimum(special.chdtrc(1, self.trend), special.chdtrc(2, self.genotypic))
        return np.where(self.usable, (2 * smaller).clip(1e-300, 1), 1.0)

    @property
    def threshold(self) -> float:
        """Bonferroni's bound on `p`."""
        return ALPHA / max(1, int(self.usable.sum()))

    def best(self, count: int) -> Indices:
        """Return the usable variants with the lowest p-values, best first."""
        usable = np.flatnonzero(self.usable)
        if len(usable) > count:
            usable = usable[self.p[usable] <= np.partition(self.p[usable], count)[count]]
        return usable[np.lexsort((-self.genotypic[usable], self.p[usable]))][:count]


def _unexplained(planes: Bits, outcome: Outcome, weights: Floats, covariates: Floats) -> Floats:
    """Return the share of each variant's variance that the covariates leave.

    The weights balance the covariates exactly, so only that share can differ between the classes
    by chance, and a test that ignored this would lose power.
    """
    leverage = outcome.shares(weights)
    basis, strengths, _ = np.linalg.svd(leverage[:, None] * covariates, full_matrices=False)
    directions = (leverage[:, None] * basis[:, strengths > 1e-6 * strengths[0]]).T
    signed = np.vstack([leverage**2, directions.clip(0), (-directions).clip(0)])
    shares = np.empty(len(planes))
    for block in blocks(len(planes), 3 * len(signed)):
        counts = genotype_counts(planes[block], signed)
        above, below = np.split(counts[:, 1:] @ [0, 1, 2], 2, axis=1)
        squares, mean = counts[:, 0] @ [0, 1, 4], counts[:, 0] @ [0, 1, 2] / signed[0].sum()
        total = squares - mean**2 * signed[0].sum()
        shares[block] = (squares - ((above - below) ** 2).sum(axis=1)) / total.clip(1e-300)
    return shares.clip(0.2, 1)


def assess_variants(
    planes: Bits,
    outcome: Outcome,
    weights: Floats,
    usable: Flags,
    confounders: Confounders | None = None,
    genomic_control: bool = False,
) -> SingleTests:
    """Test every variant, dividing by the families' design effect or, if larger, the inflation."""
    tables = genotype_counts(planes, outcome.class_weights(weights))
    departure = beyond_trend(tables)
    trend = (association(tables) - departure).clip(0)
    design_effect = 1.0
    if confounders:
        design_effect = confounders.design_effect(outcome, weights)
        if confounders.strong_columns.shape[1] > 1:
            trend /= _unexplained(planes, outcome, weights, confounders.strong_columns)
    genotypic = trend + departure
    measured = inflation(trend[usable])
    controlled = measured if genomic_control and measured > NEGLIGIBLE_INFLATION else 1.0
    correction = max(design_effect, controlled)
    return SingleTests(trend / correction, genotypic / correction, usable, measured, correction)


def usable_variants(study: Study, outcome: Outcome, weights: Floats, settings: Covariates) -> Flags:
    """Flag the variants whose calls are not missing by status."""
    if not study.imputation.had_missing_calls:
        return np.ones(len(study.features), bool)
    usable = (
        differential_missingness(study.cohort.planes, outcome, weights) >= settings.missingness_p
    )
    if not usable.any():
        raise InputError(
            "Every variant's share of missing calls differs between cases and controls, which "
            "would pass for a signal. Drop poorly called people with qc.mind, or set "
            "covariates.missingness_p=0 to go on without that protection."
        )
    return usable


def single_variant_tests(
    study: Study, outcome: Outcome, weights: Floats, settings: Covariates
) -> SingleTests:
    """Test each usable variant among the people who have weight."""
    usable = usable_variants(study, outcome, weights, settings)
    return assess_variants(
        study.features.planes, outcome, weights, usable, study.confounders, study.genome_wide
    )


def independent_loci(
    tests: SingleTests, features: Features, leniency: float = 1
) -> tuple[Indices, Indices]:
    """Return the lead variant of each significant locus, best first, and the leads' followers.

    A significant variant follows a lead if they are in LD, or if they are correlated beyond chance
    and it would not be significant given the lead. `leniency` multiplies the threshold.
    """
    threshold = min(tests.threshold * leniency, ALPHA)
    significant = tests.best(min(int((tests.p < threshold).sum()), _MOST_SIGNIFICANT))
    z, needed = -special.ndtri(tests.p[significant] / 2), -special.ndtri(threshold / 2)
    waiting, leads = np.arange(len(significant)), list[int]()
    while len(waiting) and len(leads) < MOST_LOCI:
        lead, waiting = waiting[0], waiting[1:]
        leads.append(lead)
        r2 = features.r2(significant[waiting], significant[[lead]])[:, 0]
        explained = z[waiting] - np.sqrt(r2) * z[lead] < needed * np.sqrt(1 - r2)
        waiting = waiting[~((r2 > PRUNED_R2) | (explained & features.correlated(r2)))]
    return significant[leads], np.delete(significant, [*leads, *waiting])
