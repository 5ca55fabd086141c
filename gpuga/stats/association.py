"""The association of each variant alone: what `variants.tsv` reports.

A score test ranks every variant, and an exact fit replaces it in every row that matters.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gpuga.arrays import Flags, Floats, Indices, blocks
from gpuga.genotypes import Calls, Features
from gpuga.stats.exact_fits import exact_fits
from gpuga.stats.mixed_model import WORTH_CHECKING, MixedModel
from gpuga.stats.null_model import NullModel
from gpuga.stats.score_tests import ADDITIVE, CODINGS, Statistics, inflation, log_tail

ALPHA = 0.05
"""The chance of any false finding that a family of tests is allowed."""
_SMALL_PANEL, _BEST = 1000, 200
_LENIENCY = 1000
"""All of a small panel is fitted exactly; elsewhere the best, and all this near the threshold."""


def genotype_freedom(features: Features, rows: Indices | slice = slice(None)) -> Indices:
    """Return the number of each variant's genotypes that occur, less one."""
    return np.asarray(np.count_nonzero(features.shares[rows], axis=-1) - 1)


@dataclass(frozen=True)
class SingleTests:
    """Each variant's tests under a null model, and its effect in the outcome's own units."""

    null: NullModel
    test: str
    figures: Statistics
    freedom: Indices  # of the genotypic test
    usable: Flags
    exact: Flags
    threshold: float
    inflation: float

    @property
    def statistic(self) -> Floats:
        """The statistic of `test`, or the trend's if that is the smaller of two p-values."""
        return self.figures.genotypic if self.test == "genotypic" else self.figures.coded

    @cached_property
    def log_p(self) -> Floats:
        """The logarithm of the p-value of `test`; 0 for a variant that is not usable."""
        return np.where(self.usable, self.figures.log_p(self.test, self.freedom), 0.0)

    @cached_property
    def p(self) -> Floats:
        """The p-value itself."""
        return np.exp(self.log_p).clip(1e-300)

    def p_of(self, test: str) -> Floats:
        """Return the p-values of the `trend` or the `genotypic` test."""
        freedom = self.freedom if test == "genotypic" else 1
        return np.exp(log_tail(getattr(self.figures, test), freedom))

    @property
    def significant(self) -> int:
        """The number of variants below the threshold."""
        return int((self.p < self.threshold).sum())

    def best(self, count: int) -> Indices:
        """Return the usable variants with the lowest p-values, best first."""
        usable, log_p = np.flatnonzero(self.usable), self.log_p
        if len(usable) > count:
            usable = usable[log_p[usable] <= np.partition(log_p[usable], count)[count]]
        return usable[np.lexsort((-self.figures.genotypic[usable], log_p[usable]))][:count]


def score_tests(
    null: NullModel, features: Features, rows: Indices, coding: Floats = ADDITIVE
) -> Statistics:
    """Test some variants, each without its own part of any background."""
    figures = Statistics.empty(len(rows))
    for places, model in null.by_segment(rows):
        figures.put(places, model.scores(features, rows[places]).tested(coding))
    return figures


def _mixed_fits(model: MixedModel, features: Features, rows: Indices, coding: Floats) -> Statistics:
    """Test with exact variances, less what a score overstates in a status's sparse cells."""
    figures = model.exact_scores(features, rows).tested(coding)
    strong = np.flatnonzero(figures.genotypic > WORTH_CHECKING)
    if model.outcome.binary and len(strong):
        scored = model.plain.scores(features, rows[strong]).tested(coding)
        fitted = _refit(
            replace(model.plain, background=None), features, features, rows[strong], coding
        )
        for mixed, score, ratio in zip(figures[:3], scored[:3], fitted[:3], strict=True):
            overstated = ((score + 1) / (ratio + 1)).clip(1)
            mixed[strong] /= overstated
        figures.se[strong] *= np.sqrt(overstated)  # the last is that of the effect's own coding
    return figures


def _refit(
    null: NullModel, features: Features, calls: Calls, rows: Indices, coding: Floats
) -> Statistics:
    figures = Statistics.empty(len(rows))
    for places, model in null.by_segment(rows):
        if isinstance(model, MixedModel):
            for some in (places[each] for each in blocks(len(places), 8 * features.samples)):
                figures.put(some, _mixed_fits(model, features, rows[some], coding))
        else:
            figures.put(places, exact_fits(model, features, calls, rows[places], coding))
    return figures


def rank_variants(
    null: NullModel, features: Features, usable: Flags, threshold: float, test: str
) -> SingleTests:
    """Give every variant a score test. The effects are left on the scale of the tests."""
    everyone = np.arange(len(features))
    figures = score_tests(null, features, everyone, CODINGS.get(test, ADDITIVE))
    freedom, exact = genotype_freedom(features), np.zeros(len(features), bool)
    measured = inflation(figures.trend[usable])
    return SingleTests(null, test, figures, freedom, usable, exact, threshold, measured)


def with_exact_fits(
    ranked: SingleTests,
    features: Features,
    calls: Calls,
    markers: Sequence[int],
    table: bool = True,
) -> SingleTests:
    """Fit the `markers` exactly and, for a `table`, all that it or `loci` could report."""
    exact, null = np.isin(np.arange(len(features)), markers), ranked.null
    if table:
        exact[ranked.best(_BEST)] = True
        exact |= (ranked.p < _LENIENCY * ranked.threshold) | (len(features) <= _SMALL_PANEL)
    rows, coding = np.flatnonzero(exact), CODINGS.get(ranked.test, ADDITIVE)
    figures = effects = Statistics(*np.array(ranked.figures))
    figures.put(rows, _refit(null, features, calls, rows, coding))
    if own := null.on_own_scale:
        effects = score_tests(own, features, np.arange(len(features)), coding)
        effects.put(rows, _refit(own, features, calls, rows, coding))
    unit = null.scales[-1].unit
    figures = figures._replace(beta=unit * effects.beta, se=unit * effects.se)
    return replace(ranked, figures=figures, exact=exact)
