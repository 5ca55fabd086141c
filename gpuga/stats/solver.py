"""The solver: Newton's method for many penalised logistic or linear regressions at once."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuga.arrays import Floats, Indices, blocks
from gpuga.stats.outcome import Outcome

Moments = Callable[[Indices, Floats], tuple[Floats, Floats]]
"""From some fits and their [fit, row] predictors to each row's expected sum and its variance."""

NEGLIGIBLE_RIDGE = 1e-6
"""This settles the coefficients of columns that repeat others, or that no one has."""
_MOST_STEPS, _TOLERANCE = 100, 1e-7


class Fits(NamedTuple):
    """Fitted regressions. The first axis is the fit."""

    coefficients: Floats
    information: Floats
    predictors: Floats  # without any offset


def information(designs: Floats, variances: Floats, ridge: Floats | float) -> Floats:
    """Return the Hessian of half the penalised deviance, for one design or a stack of them."""
    hessians = ridge * np.eye(designs.shape[-1])
    for rows in blocks(*designs.shape[-2:]):
        some = designs[..., rows, :]
        hessians = hessians + (some.mT * variances[..., None, rows]) @ some
    return np.asarray(hessians)


def newton(
    family: type[Outcome],
    designs: Floats,
    sums: Floats,
    moments: Moments,
    start: Floats,
    ridge: Floats | float = NEGLIGIBLE_RIDGE,
    firth_trials: Floats | None = None,
) -> Fits:
    """Fit [fit, row, column] designs to the [fit, row] sums of an outcome.

    `start` holds the first coefficients, of each fit or of all, and the rest start at zero. Given
    each row's number of people as `firth_trials`, a logistic fit has Firth's penalty.
    """
    count, _, width = designs.shape
    fits = Fits(np.zeros((count, width)), np.empty((count, width, width)), np.empty(sums.shape))
    fits.coefficients[:, : start.shape[-1]] = start
    fits.predictors[:] = (designs @ fits.coefficients[:, :, None])[:, :, 0]
    active = np.arange(count)
    for _ in range(_MOST_STEPS):
        expected, variances = moments(active, fits.predictors[active])
        fits.information[active] = hessians = information(designs, variances, ridge)
        misfit = sums[active] - expected
        if firth_trials is not None:
            leverages = variances * (designs @ np.linalg.inv(hessians) * designs).sum(axis=2)
            misfit += leverages * (0.5 - expected / firth_trials[active].clip(1))
        gradient = (misfit[:, None] @ designs)[:, 0] - ridge * fits.coefficients[active]
        step = np.linalg.solve(hessians, gradient[:, :, None])
        change = (designs @ step)[:, :, 0]
        longest = (abs(change) * (variances > 0)).max(axis=1, keepdims=True)
        shortened = 1 / (longest / family.longest_step).clip(1)
        fits.coefficients[active] += shortened * step[:, :, 0]
        fits.predictors[active] += shortened * change
        # One step solves a linear regression.
        going = family.binary & ((gradient * step[:, :, 0]).sum(axis=1) > _TOLERANCE)
        if not going.any():
            break
        if not going.all():
            active, designs = active[going], designs[going]
    return fits


def fit_rows(
    family: type[Outcome],
    designs: Floats,
    means: NDArray[Any],
    trials: Floats,
    start: Floats,
    *,
    offsets: Floats | float = 0.0,
    ridge: Floats | float = NEGLIGIBLE_RIDGE,
    firth: bool = False,
) -> tuple[Fits, Floats]:
    """Fit rows that hold the mean outcome of so many people; return the deviances too."""
    by_row = np.broadcast_to(offsets, trials.shape)

    def moments(active: Indices, predictors: Floats) -> tuple[Floats, Floats]:
        expected, variances = family.moments(predictors + by_row[active])
        return trials[active] * expected, trials[active] * variances

    fits = newton(family, designs, means * trials, moments, start, ridge, trials if firth else None)
    return fits, (trials * family.deviances(means, fits.predictors + offsets)).sum(axis=1)


def regress(
    design: Floats,
    outcome: Outcome,
    weights: Floats,
    ridge: Floats | float = NEGLIGIBLE_RIDGE,
    offset: Floats | float = 0.0,
    start: Floats | None = None,
    firth: bool = False,
) -> Floats:
    """Return the coefficients of one regression."""
    fit = type(outcome), design[None], outcome.values, weights[None]
    start = np.zeros(0) if start is None else start
    return fit_rows(*fit, start, offsets=offset, ridge=ridge, firth=firth)[0].coefficients[0]


def levelled(
    values: Floats, outcome: Outcome, weights: Floats, offset: Floats | float = 0.0
) -> Floats:
    """Add the constant with which values and an offset fit the outcome's mean."""
    centred = values - np.average(values, weights=weights)
    return centred + regress(np.ones((len(values), 1)), outcome, weights, 1e-12, centred + offset)
