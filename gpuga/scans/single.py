"""The tests of each variant alone, which variants can be tested, and the loci that pass."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from gpuga.data.arrays import Bits, Flags, Floats, Indices, Texts
from gpuga.data.features import PRUNED_R2, Features
from gpuga.data.gaps import Gaps
from gpuga.data.planes import blocks, genotype_counts
from gpuga.errors import InputError
from gpuga.prepare.study import Study
from gpuga.scans.adjustment import Adjustment
from gpuga.scans.statistics import association
from gpuga.settings import Covariates
from gpuga.stats.case_control import CaseControl
from gpuga.stats.null_model import NullModel

ALPHA = 0.05
"""The chance of any false finding that a family of tests is allowed."""
MOST_LOCI = 500
_MOST_SIGNIFICANT = 20_000


def differential_missingness(gaps: Gaps, outcome: CaseControl, weights: Floats) -> Floats:
    """Return the p-value of a difference between cases' and controls' shares of missing calls.

    Under overlap weights, a difference that a covariate explains does not count.
    """
    by_class = outcome.class_weights(weights)
    missing = gaps.sums(by_class)
    tables = np.stack([by_class.sum(axis=1) - missing, missing], axis=2).round(6)
    return np.asarray(special.chdtrc(1, association(tables)))


@dataclass(frozen=True)
class SingleTests:
    """Each variant's tests and effect. Statistics and standard errors allow for relatives."""

    test: str
    trend: Floats
    genotypic: Floats
    coded: Floats
    beta: Floats
    se: Floats
    usable: Flags
    exact: Flags
    inflation: float
    adjustments: list[Adjustment]  # for each of the null model's scales

    @property
    def adjustment(self) -> Adjustment:
        """What the tests allow for."""
        return self.adjustments[0]

    @property
    def statistic(self) -> Floats:
        """The statistic of `test`, or the trend's if that is the smaller of two p-values."""
        return self.genotypic if self.test == "genotypic" else self.coded

    @cached_property
    def p(self) -> Floats:
        """The p-value of `test`; 1 for a variant that is not usable."""
        p = special.chdtrc(2 if self.test == "genotypic" else 1, self.statistic)
        if self.test == "minimum":
            p = 2 * np.minimum(p, special.chdtrc(2, self.genotypic))
        return np.where(self.usable, p.clip(1e-300, 1), 1.0)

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


def differential_quality(
    planes: Bits, uncertain: Bits, outcome: CaseControl, weights: Floats
) -> Floats:
    """Return the p-value of a difference in the share of uncertain calls, given the genotype.

    A true effect also makes a difference, but one that is small beside the association. That
    gets a p-value of 1.
    """
    by_class, p = outcome.class_weights(weights), np.ones(len(planes))
    for block in blocks(len(planes), planes.shape[2]):
        sure, unsure = (
            genotype_counts(planes[block] | left_out, by_class)
            for left_out in (uncertain[block], ~uncertain[block])
        )
        by_genotype = association(sure + unsure)
        beyond = association(np.concatenate([sure, unsure], axis=2)) - by_genotype
        p[block] = np.where(2 * beyond > by_genotype, special.chdtrc(3, beyond.clip(0)), 1)
    return p


def exclusions(study: Study, null: NullModel, settings: Covariates) -> Texts:
    """Return why each variant cannot be tested, or nothing if it can."""
    reasons, uncertain = np.full(len(study.features), "", object), study.cohort.uncertain
    classes, least = (null.labels, null.weights), settings.missingness_p
    if uncertain is not None:
        differs = differential_quality(study.features.planes, uncertain, *classes) < least
        reasons[differs] = "imputation quality differs by status"
    if len(study.gaps.people):
        differs = differential_missingness(study.gaps, *classes) < least
        reasons[differs] = "missingness differs by status"
    return reasons


def usable_variants(study: Study, null: NullModel, settings: Covariates) -> Flags:
    """Flag the variants whose calls are neither missing nor uncertain by status."""
    usable = np.asarray(exclusions(study, null, settings) == "")
    if not usable.any():
        raise InputError(
            "Every variant's share of missing or uncertain calls differs by status, which "
            "would pass for a signal. Drop poorly called people with qc.mind, or set "
            "covariates.missingness_p=0 to go on without that protection."
        )
    return usable


def independent_loci(tests: SingleTests, features: Features) -> tuple[Indices, Indices]:
    """Return the lead variant of each significant locus, best first, and the leads' followers.

    A significant variant follows a lead if they are in LD, or if they are correlated beyond chance
    and it would not be significant given the lead.
    """
    threshold = tests.threshold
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
