"""One penalised logistic or linear regression, by Newton's method."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuga.data.arrays import Floats
from gpuga.stats.outcome import Outcome

NEGLIGIBLE_RIDGE = 1e-6
"""This settles the coefficients of columns that repeat others."""


def information(design: Floats, variances: Floats, ridge: Floats | float) -> Floats:
    """Return the Hessian of half the penalised deviance."""
    weighed = design * np.sqrt(variances)[:, None]
    return np.asarray(weighed.T @ weighed + ridge * np.eye(design.shape[1]))


def regress(
    design: Floats,
    outcome: Outcome,
    weights: Floats,
    ridge: Floats | float = NEGLIGIBLE_RIDGE,
    offset: Floats | float = 0.0,
    near: Floats | None = None,
) -> Floats:
    """Return the coefficients. `near` is a linear predictor that is close to the fitted one."""

    def loss(coefficients: Floats) -> float:
        deviances = outcome.deviances(offset + design @ coefficients)
        return float(weights @ deviances + (ridge * coefficients**2).sum())

    coefficients: NDArray[Any] = np.zeros(design.shape[1])
    if near is not None:
        means, variances = outcome.moments(near)
        working = weights * (variances * (near - offset) + outcome.values - means)
        hessian = information(design, weights * variances, ridge)
        coefficients = np.linalg.solve(hessian, working @ design)
        if not outcome.binary:
            return np.asarray(coefficients, np.float64)
    before = loss(coefficients)
    for _ in range(60):
        means, variances = outcome.moments(offset + design @ coefficients)
        gradient = (weights * (outcome.values - means)) @ design - ridge * coefficients
        step = np.linalg.solve(information(design, weights * variances, ridge), gradient)
        if gradient @ step < 1e-5:
            return np.asarray(coefficients + step, np.float64)
        while (after := loss(coefficients + step)) > before and abs(step).max() > 1e-12:
            step /= 2
        coefficients, before = coefficients + step, after
    return coefficients


def levelled(
    values: Floats, outcome: Outcome, weights: Floats, offset: Floats | float = 0.0
) -> Floats:
    """Add the constant with which values and an offset fit the outcome's mean."""
    centred = values - np.average(values, weights=weights)
    return centred + regress(np.ones((len(values), 1)), outcome, weights, 1e-12, centred + offset)
