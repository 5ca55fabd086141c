"""The association of each variant under the null model: what `variants.tsv` and `loci` report.

A score test ranks every variant, and an exact fit replaces it in every row that matters.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from gpuga import progress
from gpuga.data.arrays import Bits, Flags, Floats, Indices
from gpuga.data.planes import allele_counts, blocks, calls_of, genotype_counts
from gpuga.hardware import thread_pool
from gpuga.prepare.null_model import NullModel
from gpuga.prepare.polygenic import LEAST_VARIANTS, Background
from gpuga.prepare.study import Study
from gpuga.scans.logistic import Fits, fit_binomial
from gpuga.scans.single import NEGLIGIBLE_INFLATION, SingleTests, independent_loci, inflation

ADDITIVE = np.array([1.0, 2.0])
CODINGS = {"dominant": np.array([1.0, 1.0]), "recessive": np.array([0.0, 1.0])}
"""What one copy and two count as. Every other test has the additive effect."""
_SMALL_PANEL, _BEST = 1000, 200
_LENIENCY = 1000
"""All of a small panel is fitted exactly; elsewhere the best, and all this near the threshold."""
_SPARSE = 5
"""If cases or controls have fewer than this on one side of a contrast, the fit is Firth's."""
_MANY, _POPULATION = 10, 3.0
"""Among so many components, one this many times as strong as the last is a population."""
_CALIBRATING = 16
"""So many of a chromosome's variants say what share of their variance the background leaves."""


class Figures(NamedTuple):
    """Each variant's three statistics, and its log odds ratio under the test's coding."""

    trend: Floats
    genotypic: Floats
    coded: Floats
    beta: Floats
    se: Floats

    def put(self, rows: Indices | slice, others: "Figures") -> None:
        """Replace some variants' figures."""
        for own, new in zip(self, others, strict=True):
            own[rows] = new

    @classmethod
    def empty(cls, count: int) -> "Figures":
        """Return room for some variants' figures."""
        return cls(*np.empty((len(cls._fields), count)))


@dataclass(frozen=True)
class Association(SingleTests):
    """The reported tests. Statistics and standard errors allow for `correction`."""

    test: str
    coded: Floats
    beta: Floats
    se: Floats
    exact: Flags
    null: NullModel
    background: Background | None

    @property
    def statistic(self) -> Floats:
        """The statistic of `test`, or the trend's if that is the smaller of two p-values."""
        return self.genotypic if self.test == "genotypic" else self.coded

    @cached_property
    def p(self) -> Floats:
        """The p-value of `test`; 1 for a variant that is not usable."""
        if self.test == "minimum":
            return self.doubled_minimum()
        p = special.chdtrc(2 if self.test == "genotypic" else 1, self.statistic)
        return np.where(self.usable, p.clip(1e-300), 1.0)


def _from_scores(scores: Floats, covariances: Floats, coding: Floats) -> Figures:
    """Test from the scores of having one copy and two."""

    def ratio(top: Floats, variance: Floats, otherwise: float = 0) -> Floats:
        return np.where(variance > 1e-7, top / variance.clip(1e-7), otherwise)

    with_additive = covariances @ ADDITIVE
    additive, spread = scores @ ADDITIVE, with_additive @ ADDITIVE
    slope = ratio(with_additive[:, 0], spread)
    departure = ratio(
        (scores[:, 0] - slope * additive) ** 2, covariances[:, 0, 0] - slope * with_additive[:, 0]
    )
    trend, score, variance = (
        ratio(additive**2, spread),
        scores @ coding,
        covariances @ coding @ coding,
    )
    se = np.sqrt(ratio(np.ones(len(score)), variance, np.nan))
    return Figures(trend, trend + departure, ratio(score**2, variance), score * se**2, se)


def _exact_block(null: NullModel, planes: Bits, coding: Floats) -> Figures:
    """Fit each variant with the covariates, on the people who have a call."""
    tables = genotype_counts(planes, null.outcome.classes & null.inside)
    calls: Indices
    if null.is_constant:
        calls, covariates = np.broadcast_to(np.arange(3), (len(planes), 3)), np.ones((3, 1))
        cases, trials = tables[:, 1], tables.sum(axis=1)
    else:
        calls, covariates = (
            calls_of(planes, len(null.inside))[:, null.inside],
            null.design[null.inside],
        )
        trials = (calls >= 0).astype(np.float64)
        cases = trials * null.outcome.status[null.inside]

    def fit(
        *codings: Floats, among: Flags | slice = slice(None), firth: bool = False
    ) -> tuple[Fits, Floats]:
        width = covariates.shape[1]
        designs = np.empty((*calls[among].shape, width + len(codings)))
        designs[:, :, :width] = covariates
        for column, each in enumerate(codings, width):
            designs[:, :, column] = np.r_[0, each][calls[among]]
        return fit_binomial(designs, cases[among], trials[among], null.coefficients, firth=firth)

    without = fit()[1]
    fits, coded = fit(coding)
    trend = coded if coding is ADDITIVE else fit(ADDITIVE)[1]
    genotypic = fit(*np.eye(2))[1]
    beta, se = fits.coefficients[:, -1], fits.standard_errors()
    levels = np.r_[0, coding]
    sides = np.stack([tables @ levels, tables @ (levels.max() - levels)])
    varies = tables.sum(axis=1) @ levels**2 * tables.sum(axis=(1, 2)) > sides[0].sum(axis=1) ** 2
    if (sparse := varies & (sides.min(axis=(0, 2)) < _SPARSE)).any():
        fits = fit(coding, among=sparse, firth=True)[0]
        beta[sparse], se[sparse] = fits.coefficients[:, -1], fits.standard_errors()
    # A variant that the covariates determine has no effect of its own to estimate.
    lost = ~varies | ~(se < 1e3)
    beta[lost] = se[lost] = np.nan
    gains = ((without - deviance).clip(0) for deviance in (trend, genotypic, coded))
    return Figures(next(gains), next(gains), next(gains), beta, se)


def _exact(null: NullModel, planes: Bits, coding: Floats) -> Figures:
    rows = 3 if null.is_constant else len(null.inside)
    parts = list(blocks(len(planes), 16 * rows * (null.design.shape[1] + 2)))
    figures = Figures.empty(len(planes))
    with progress.stage("Fitting single variants") as update, thread_pool() as pool:
        fitted = pool.map(lambda part: _exact_block(null, planes[part], coding), parts)
        for part, found in zip(parts, fitted, strict=True):
            figures.put(part, found)
            update(part.stop, len(planes))
    return figures


def _background_of(study: Study, null: NullModel, design_effect: float) -> Background | None:
    """Fit a polygenic background, if relatives or inflation call for one and variants allow it."""
    planes = study.unlinked.planes
    if len(planes) < LEAST_VARIANTS:
        return None
    measured = inflation(_from_scores(*null.scores(planes, null.residuals), ADDITIVE).trend)
    # The median of m statistics has a standard error of 2.33 / sqrt(m) of itself.
    by_chance = max(NEGLIGIBLE_INFLATION, 1 + 2 * 2.33 / np.sqrt(len(planes)))
    if design_effect <= NEGLIGIBLE_INFLATION and measured <= by_chance:
        return None
    with progress.stage("Fitting a polygenic background"):
        background = Background.fit(null, study.unlinked)
        if background is None or not study.components or len(study.components.strengths) < _MANY:
            return background
        # Components that are no stronger than the rest are kinship, which the background holds.
        strengths, numeric = study.components.strengths, study.confounders.numeric
        names = list(numeric)[-len(strengths) :]
        kinship = set(np.array(names)[strengths < _POPULATION * strengths[-1]])
        fixed = {name: each for name, each in numeric.items() if name not in kinship}
        lighter = NullModel.fit(
            replace(study.confounders, numeric=fixed), null.outcome, null.inside
        )
        return Background.fit(lighter, study.unlinked) or background


def _mixed(study: Study, background: Background, coding: Floats) -> Figures:
    """Test every variant under the mixed model, with a calibrated variance."""
    null, planes = background.null, study.features.planes
    figures = Figures.empty(len(planes))
    for members, near in background.segments(study.cohort.variants):
        ridge, own = background.without(near), planes[members]
        scores, covariances = null.scores(own, null.deviations * ridge.residuals)
        scores, covariances = scores / ridge.variance, covariances / ridge.variance
        some = slice(None, None, max(1, len(own) // _CALIBRATING))
        with_additive = covariances @ ADDITIVE
        spread = (with_additive @ ADDITIVE).clip(1e-7)
        left = (ridge.scores(own[some])[1] @ ADDITIVE @ ADDITIVE).sum() / spread[some].sum()
        # Kinship shares the additive part of a genotype, and hardly its departure from that.
        additive_part = with_additive[:, :, None] * with_additive[:, None] / spread[:, None, None]
        figures.put(members, _from_scores(scores, covariances - (1 - left) * additive_part, coding))
    return figures


def _refitted_mixed(study: Study, background: Background, coding: Floats, rows: Indices) -> Figures:
    """Test under the mixed model, less whatever a score test overstates when cells are sparse."""
    null, planes = background.null, study.features.planes[rows]
    figures = Figures.empty(len(planes))
    for members, near in background.segments(study.cohort.variants[rows]):
        scores, covariances = background.without(near).scores(planes[members])
        figures.put(members, _from_scores(scores, covariances, coding))
    scored = _from_scores(*null.scores(planes, null.residuals), coding)
    strong = np.flatnonzero(figures.genotypic > special.chdtri(2, 0.01))
    fitted = _exact(null, planes[strong], coding)
    for mixed, score, ratio in zip(figures[:3], scored[:3], fitted[:3], strict=True):
        mixed[strong] *= ((ratio + 1) / (score[strong] + 1)).clip(max=1)
    return figures


def associate(
    study: Study,
    weights: Floats,
    usable: Flags,
    test: str = "additive",
    markers: Sequence[int] = (),
    markers_only: bool = False,
) -> Association:
    """Test every variant among the people who have weight, and fit those that matter exactly.

    Those are the `markers` and, unless `markers_only`, all that a table or `loci` could report.
    """
    outcome, coding = study.cohort.outcome, CODINGS.get(test, ADDITIVE)
    null = NullModel.fit(study.confounders, outcome, weights > 0)
    correction = study.confounders.design_effect(outcome, weights)
    if background := _background_of(study, null, correction):
        null, figures = background.null, _mixed(study, background, coding)
        # Few variants measure kinship too roughly to take all of a family's resemblance.
        misfit = abs(outcome.status - background.risks) * null.inside
        correction = study.confounders.design_effect(outcome, misfit)
    else:
        figures = _from_scores(*null.scores(study.features.planes, null.residuals), coding)

    def corrected(exact: Flags) -> Association:
        trend, genotypic, coded = (each / correction for each in figures[:3])
        measured, se = inflation(figures.trend[usable]), figures.se * np.sqrt(correction)
        return Association(
            trend,
            genotypic,
            usable,
            measured,
            correction,
            test,
            coded,
            figures.beta,
            se,
            exact,
            null,
            background,
        )

    exact = np.isin(np.arange(len(usable)), markers)
    if not markers_only:
        ranked = corrected(exact)
        exact |= (ranked.p < _LENIENCY * ranked.threshold) | (len(usable) <= _SMALL_PANEL)
        exact[ranked.best(_BEST)] = True
    rows = np.flatnonzero(exact)
    if background:
        figures.put(rows, _refitted_mixed(study, background, coding, rows))
    else:
        figures.put(rows, _exact(null, study.cohort.planes[rows], coding))
    return corrected(exact)


def conditional_loci(study: Study, tests: Association) -> Indices:
    """Return the leads of loci, without those whose trend the stronger leads together explain."""
    leads = independent_loci(tests, study.features)[0]
    calls = allele_counts(study.features.planes[leads], study.features.samples)
    adjusted = tests.null.adjusted(calls.astype(np.float32)).astype(np.float64)
    lengths = np.linalg.norm(adjusted, axis=1).clip(1e-9)
    correlations = adjusted @ adjusted.T / np.outer(lengths, lengths)
    z = np.sign(np.nan_to_num(tests.beta[leads])) * np.sqrt(tests.trend[leads])
    needed, kept = special.chdtri(1, tests.threshold), []
    for at, lead in enumerate(leads):
        left = correlations[at, at]
        if left > 1e-3 and (z[at] ** 2 / left >= needed or tests.trend[lead] < needed):
            kept.append(lead)
            slopes = correlations[:, at] / left
            z, correlations = z - slopes * z[at], correlations - np.outer(slopes, correlations[at])
    return np.array(kept, np.int64)
