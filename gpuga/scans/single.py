"""Tests of each variant alone, and the independent loci among those that pass."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from gpuga.cohort.confounders import Confounders, effective_size
from gpuga.cohort.ld import PRUNED_R2, Linkage
from gpuga.cohort.planes import Bits, Flags, Floats, Indices, Status, blocks, genotype_counts
from gpuga.scans.statistics import association, beyond_trend

ALPHA = 0.05
MOST_LOCI = 500
_MOST_SIGNIFICANT = 20_000
_NEGLIGIBLE_INFLATION = 1.05


def class_weights(status: Status, weights: Floats) -> Floats:
    """Return [class, person] weights that sum to each class's effective size.

    Tables of these counts vary about as much as tables of that many unweighted people.
    """
    rows = (status == [[0], [1]]) * weights
    return np.array([row * (effective_size(row) / row.sum()) for row in rows])


def inflation(trend: Floats) -> float:
    """Return the median of 1-degree statistics over its value under the null."""
    return float(np.median(trend) / special.chdtri(1, 0.5))


def differential_missingness(planes: Bits, status: Status, inside: Flags) -> Floats:
    """Return the p-value of a difference between cases' and controls' shares of missing calls."""
    members = (status == [[0], [1]]) & inside
    called = genotype_counts(planes, members).sum(axis=2)
    tables = np.stack([called, members.sum(axis=1) - called], axis=2)
    return np.asarray(special.chdtrc(1, association(tables)))


@dataclass(frozen=True)
class SingleTests:
    """Each variant's likelihood-ratio statistics, already divided by `correction`."""

    trend: Floats
    genotypic: Floats
    odds_ratio: Floats  # for each counted allele
    usable: Flags
    inflation: float  # before the correction
    correction: float

    @cached_property
    def p(self) -> Floats:
        """The smaller of the two tests' p-values, doubled; 1 for a variant that is not usable."""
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


def _unexplained(planes: Bits, status: Status, weights: Floats, covariates: Floats) -> Floats:
    """Return the share of each variant's variance that the covariates leave.

    The weights balance the covariates exactly, so only that share can differ between the classes
    by chance, and a test that ignored this would lose power.
    """
    leverage = weights / np.bincount(status, weights, 2)[status]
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
    status: Status,
    weights: Floats,
    usable: Flags,
    confounders: Confounders | None = None,
    genomic_control: bool = False,
) -> SingleTests:
    """Test every variant, dividing by the families' design effect or, if larger, the inflation."""
    tables = genotype_counts(planes, class_weights(status, weights))
    departure = beyond_trend(tables)
    trend = (association(tables) - departure).clip(0)
    design_effect = 1.0
    if confounders:
        design_effect = confounders.design_effect(status, weights)
        if confounders.strong_columns.shape[1] > 1:
            trend /= _unexplained(planes, status, weights, confounders.strong_columns)
    genotypic = trend + departure
    measured = inflation(trend[usable])
    controlled = measured if genomic_control and measured > _NEGLIGIBLE_INFLATION else 1.0
    correction = max(design_effect, controlled)
    odds = (tables @ [0, 1, 2] + 0.5) / (tables @ [2, 1, 0] + 0.5)
    odds_ratio = odds[:, 1] / odds[:, 0]
    return SingleTests(
        trend / correction, genotypic / correction, odds_ratio, usable, measured, correction
    )


def independent_loci(
    tests: SingleTests, linkage: Linkage, leniency: float = 1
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
        r2 = linkage.r2(significant[waiting], significant[[lead]])[:, 0]
        explained = z[waiting] - np.sqrt(r2) * z[lead] < needed * np.sqrt(1 - r2)
        waiting = waiting[~((r2 > PRUNED_R2) | (explained & (r2 * linkage.people > 16)))]
    return significant[leads], np.delete(significant, [*leads, *waiting])
