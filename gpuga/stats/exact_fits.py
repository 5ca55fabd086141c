"""Exact fits of single variants, each with the covariates and on the people who have a call."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuga import progress
from gpuga.arrays import Flags, Floats, Indices, blocks
from gpuga.genotypes import Calls, Expected, Features
from gpuga.hardware import thread_pool
from gpuga.stats.null_model import LOST, NullModel
from gpuga.stats.score_tests import ADDITIVE, Statistics
from gpuga.stats.solver import Fits, fit_rows

_SPARSE = 5
"""If cases or controls have fewer than this on one side of a contrast, the fit is Firth's."""


def _last_errors(fits: Fits) -> Floats:
    return np.asarray(np.sqrt(np.linalg.inv(fits.information)[:, -1, -1]))


def _fit_block(null: NullModel, chances: NDArray[Any], called: Flags, coding: Floats) -> Statistics:
    """Fit [variant, (one copy, two), sample] flags or chances."""
    outcome, called = null.outcome, called[:, null.inside]
    chances = chances[:, :, null.inside] * called[:, None]
    classes = null.labels.classes[:, null.inside].T.astype(np.float32)
    carrying = (chances @ classes).mT
    tables = np.dstack([called @ classes - carrying.sum(axis=2), carrying]).astype(np.float64)
    if null.is_constant and chances.dtype == bool:  # the people with one genotype are one row
        chances = np.broadcast_to(np.eye(3)[1:], (len(chances), 2, 3))
        covariates, trials = np.ones((3, 1)), tables.sum(axis=1)
        means: NDArray[Any] = tables[:, 1] / trials.clip(1)
    else:
        covariates, trials = null.design[null.inside], called.astype(np.float64)
        means = np.broadcast_to(outcome.values[null.inside], called.shape)
    people, width = trials.sum(axis=1), covariates.shape[1]

    def fit(
        *codings: Floats, among: Flags | slice = slice(None), firth: bool = False
    ) -> tuple[Fits, Floats]:
        designs = np.empty((*trials[among].shape, width + len(codings)))
        designs[:, :, :width] = covariates
        for column, each in enumerate(codings, width):
            designs[:, :, column] = each @ chances[among]
        rows = designs, means[among], trials[among]
        return fit_rows(type(outcome), *rows, null.coefficients, firth=firth)

    without = fit()[1]
    fits, coded = fit(coding)
    trend = coded if coding is ADDITIVE else fit(ADDITIVE)[1]
    genotypic = fit(*np.eye(2))[1]
    beta, se = fits.coefficients[:, -1], _last_errors(fits)
    levels = np.r_[0, coding]
    sides = np.stack([tables @ levels, tables @ (levels.max() - levels)])
    varies = tables.sum(axis=1) @ levels**2 * people > sides[0].sum(axis=1) ** 2
    if outcome.binary and (sparse := varies & (sides.min(axis=(0, 2)) < _SPARSE)).any():
        fits = fit(coding, among=sparse, firth=True)[0]
        beta[sparse], se[sparse] = fits.coefficients[:, -1], _last_errors(fits)
    # A variant that the covariates determine has no effect of its own to estimate.
    lost = ~varies | ~(se < LOST)
    beta[lost] = se[lost] = np.nan
    se *= np.sqrt(null.correction * outcome.dispersion(coded, people - width - 1))
    gains = [
        outcome.likelihood_ratio(without, deviance, people, width, added) / null.correction
        for deviance, added in ((trend, 1), (genotypic, 2), (coded, 1))
    ]
    return Statistics(gains[0], gains[1], gains[2], beta, se)


def exact_fits(
    null: NullModel, features: Features, calls: Calls, rows: Indices, coding: Floats
) -> Statistics:
    """Return some variants' likelihood ratios and effects, in a model without a background.

    On expected genotypes this is the regression of Haley and Knott.
    """
    by_table = null.is_constant and not isinstance(features, Expected)
    width = 2 if by_table else 16 * (null.design.shape[1] + 2)

    def fit(part: slice) -> Statistics:
        called = calls.unpacked(rows[part]) >= 0
        return _fit_block(null, features.indicators(rows[part]), called, coding)

    parts = list(blocks(len(rows), width * len(null.inside)))
    figures = Statistics.empty(len(rows))
    with progress.stage("Fitting single variants") as update, thread_pool() as pool:
        for part, found in zip(parts, pool.map(fit, parts), strict=True):
            figures.put(part, found)
            update(part.stop, len(rows))
    return figures
