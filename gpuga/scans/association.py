"""The association of each variant under the null model: what `variants.tsv` and `loci` report.

A score test ranks every variant, and an exact fit replaces it in every row that matters.
"""

from collections.abc import Sequence

import numpy as np
from scipy import special

from gpuga import progress
from gpuga.data.arrays import Bits, Flags, Floats, Indices
from gpuga.data.planes import allele_counts, blocks, calls_of, genotype_counts
from gpuga.hardware import thread_pool
from gpuga.prepare.polygenic import Background
from gpuga.prepare.study import Study
from gpuga.scans.adjustment import Adjustment
from gpuga.scans.batched import Fits, fit_binomial, fit_linear
from gpuga.scans.single import SingleTests, independent_loci
from gpuga.stats.null_model import NullModel
from gpuga.stats.score_tests import ADDITIVE, CODINGS, Statistics, from_scores, inflation

_SMALL_PANEL, _BEST = 1000, 200
_LENIENCY = 1000
"""All of a small panel is fitted exactly; elsewhere the best, and all this near the threshold."""
_SPARSE = 5
"""If cases or controls have fewer than this on one side of a contrast, the fit is Firth's."""
_CALIBRATING = 16
"""So many of a chromosome's variants say what share of their variance the background leaves."""


def _exact_block(null: NullModel, planes: Bits, coding: Floats) -> Statistics:
    """Fit each variant with the covariates, on the people who have a call."""
    outcome, tables = null.outcome, genotype_counts(planes, null.labels.classes & null.inside)
    calls: Indices
    if null.is_constant:
        calls, covariates = np.broadcast_to(np.arange(3), (len(planes), 3)), np.ones((3, 1))
        values, trials = tables[:, 1], tables.sum(axis=1)
    else:
        calls = calls_of(planes, len(null.inside))[:, null.inside]
        covariates = null.design[null.inside]
        trials = (calls >= 0).astype(np.float64)
        values = trials * outcome.values[null.inside]
    people, width = trials.sum(axis=1), covariates.shape[1]

    def fit(
        *codings: Floats, among: Flags | slice = slice(None), firth: bool = False
    ) -> tuple[Fits, Floats]:
        designs = np.empty((*calls[among].shape, width + len(codings)))
        designs[:, :, :width] = covariates
        for column, each in enumerate(codings, width):
            designs[:, :, column] = np.r_[0, each][calls[among]]
        if not outcome.binary:
            return fit_linear(designs, values, trials)
        return fit_binomial(designs, values[among], trials[among], null.coefficients, firth=firth)

    without = fit()[1]
    fits, coded = fit(coding)
    trend = coded if coding is ADDITIVE else fit(ADDITIVE)[1]
    genotypic = fit(*np.eye(2))[1]
    beta, se = fits.coefficients[:, -1], fits.standard_errors()
    levels = np.r_[0, coding]
    sides = np.stack([tables @ levels, tables @ (levels.max() - levels)])
    varies = tables.sum(axis=1) @ levels**2 * tables.sum(axis=(1, 2)) > sides[0].sum(axis=1) ** 2
    if not outcome.binary:
        se *= np.sqrt(coded / (people - width - 1).clip(1e-9))
    elif (sparse := varies & (sides.min(axis=(0, 2)) < _SPARSE)).any():
        fits = fit(coding, among=sparse, firth=True)[0]
        beta[sparse], se[sparse] = fits.coefficients[:, -1], fits.standard_errors()
    # A variant that the covariates determine has no effect of its own to estimate.
    lost = ~varies | ~(se < 1e3)
    beta[lost] = se[lost] = np.nan
    gains = [
        outcome.likelihood_ratio(without, deviance, people, width, added)
        for deviance, added in ((trend, 1), (genotypic, 2), (coded, 1))
    ]
    return Statistics(gains[0], gains[1], gains[2], beta, se)


def _exact(null: NullModel, planes: Bits, coding: Floats) -> Statistics:
    rows = 3 if null.is_constant else len(null.inside)
    parts = list(blocks(len(planes), 16 * rows * (null.design.shape[1] + 2)))
    figures = Statistics.empty(len(planes))
    with progress.stage("Fitting single variants") as update, thread_pool() as pool:
        fitted = pool.map(lambda part: _exact_block(null, planes[part], coding), parts)
        for part, found in zip(parts, fitted, strict=True):
            figures.put(part, found)
            update(part.stop, len(planes))
    return figures


def _mixed(study: Study, background: Background, coding: Floats) -> Statistics:
    """Test every variant under the mixed model, with a calibrated variance."""
    null, planes = background.null, study.features.planes
    figures = Statistics.empty(len(planes))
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
        figures.put(members, from_scores(scores, covariances - (1 - left) * additive_part, coding))
    return figures


def _refitted_mixed(
    study: Study, background: Background, coding: Floats, rows: Indices
) -> Statistics:
    """Test under the mixed model, less whatever a score test overstates when cells are sparse."""
    null, planes = background.null, study.features.planes[rows]
    figures = Statistics.empty(len(planes))
    for members, near in background.segments(study.cohort.variants[rows]):
        scores, covariances = background.without(near).scores(planes[members])
        figures.put(members, from_scores(scores, covariances, coding))
    scored = from_scores(*null.scores(planes, null.residuals), coding)
    strong = np.flatnonzero(figures.genotypic > special.chdtri(2, 0.01))
    fitted = _exact(null, planes[strong], coding)
    for mixed, score, ratio in zip(figures[:3], scored[:3], fitted[:3], strict=True):
        mixed[strong] *= ((ratio + 1) / (score[strong] + 1)).clip(max=1)
    return figures


def _scored(study: Study, adjustment: Adjustment, coding: Floats) -> Statistics:
    if adjustment.background:
        return _mixed(study, adjustment.background, coding)
    null = adjustment.null
    return from_scores(*null.scores(study.features.planes, null.residuals), coding)


def associate(
    study: Study,
    null: NullModel,
    usable: Flags,
    test: str = "additive",
    markers: Sequence[int] = (),
    markers_only: bool = False,
) -> SingleTests:
    """Test every variant under the null model, and fit those that matter exactly.

    Those are the `markers` and, unless `markers_only`, all that a table or `loci` could report.
    """
    coding = CODINGS.get(test, ADDITIVE)
    adjustments = [Adjustment.of(study, each) for each in null.scales]
    by_scale = [_scored(study, each, coding) for each in adjustments]

    def corrected(exact: Flags) -> SingleTests:
        trend, genotypic, coded = (each / adjustments[0].correction for each in by_scale[0][:3])
        unit, effects = adjustments[-1].null.unit, by_scale[-1]
        beta, se = unit * effects.beta, unit * effects.se * np.sqrt(adjustments[-1].correction)
        measured = inflation(by_scale[0].trend[usable])
        return SingleTests(
            test, trend, genotypic, coded, beta, se, usable, exact, measured, adjustments
        )

    exact = np.isin(np.arange(len(usable)), markers)
    if not markers_only:
        ranked = corrected(exact)
        exact |= (ranked.p < _LENIENCY * ranked.threshold) | (len(usable) <= _SMALL_PANEL)
        exact[ranked.best(_BEST)] = True
    rows = np.flatnonzero(exact)
    for adjustment, figures in zip(adjustments, by_scale, strict=True) if len(rows) else ():
        if adjustment.background:
            figures.put(rows, _refitted_mixed(study, adjustment.background, coding, rows))
        else:
            figures.put(rows, _exact(adjustment.null, study.cohort.called(rows), coding))
    return corrected(exact)


def conditional_loci(study: Study, tests: SingleTests) -> Indices:
    """Return the leads of loci, without those whose trend the stronger leads together explain."""
    leads = independent_loci(tests, study.features)[0]
    calls = allele_counts(study.features.planes[leads], study.features.samples)
    adjusted = tests.adjustment.null.adjusted(calls.astype(np.float32)).astype(np.float64)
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
