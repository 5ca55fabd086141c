"""Many small regressions at once: linear ones, and logistic ones from near their optimum."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from gpuga.data.arrays import Floats, Indices

Moments = Callable[[Indices, Floats], tuple[Floats, Floats]]
"""From some fits and their [fit, row] logits to each row's expected cases and their variance."""

_MOST_STEPS, _TOLERANCE = 100, 1e-7
_LONGEST_STEP = 2.0
"""In any logit. Newton's method can overshoot with longer steps."""
_RIDGE = 1e-9
"""This settles the coefficient of a genotype that no one has."""


class Fits(NamedTuple):
    """Fitted regressions. The first axis is the fit."""

    coefficients: Floats
    information: Floats
    logits: Floats

    def standard_errors(self) -> Floats:
        """Return those of the last coefficient."""
        return np.asarray(np.sqrt(np.linalg.inv(self.information)[:, -1, -1]))


def newton(
    designs: Floats, cases: Floats, start: Floats, moments: Moments, trials: Floats | None = None
) -> Fits:
    """Fit [fit, row, column] designs to [fit, row] cases. Given `trials`, add Firth's penalty."""
    count, _, width = designs.shape
    fits = Fits(start.copy(), np.empty((count, width, width)), np.empty(cases.shape))
    active = np.arange(count)
    logits = (designs @ start[:, :, None])[:, :, 0]
    for _ in range(_MOST_STEPS):
        expected, variances = moments(active, logits)
        information = (designs.mT * variances[:, None]) @ designs + _RIDGE * np.eye(width)
        fits.information[active], fits.logits[active] = information, logits
        misfit = cases[active] - expected
        if trials is not None:
            leverages = variances * (designs @ np.linalg.inv(information) * designs).sum(axis=2)
            misfit += leverages * (0.5 - expected / trials[active].clip(1))
        gradient = (misfit[:, None] @ designs).mT
        step = np.linalg.solve(information, gradient)
        going = (gradient * step).sum(axis=(1, 2)) > _TOLERANCE
        if not going.all():
            if not going.any():
                break
            active, designs, step = active[going], designs[going], step[going]
            logits, variances = logits[going], variances[going]
        change = (designs @ step)[:, :, 0]
        longest = (abs(change) * (variances > 0)).max(axis=1, keepdims=True)
        shortened = _LONGEST_STEP / longest.clip(_LONGEST_STEP)
        fits.coefficients[active] += shortened * step[:, :, 0]
        logits = logits + shortened * change
    return fits


def fit_binomial(
    designs: Floats,
    cases: Floats,
    trials: Floats,
    start: Floats,
    offsets: Floats | float = 0.0,
    firth: bool = False,
) -> tuple[Fits, Floats]:
    """Fit `cases` out of `trials`; return the fits and their deviances, less a constant."""
    by_row = np.broadcast_to(offsets, cases.shape)

    def moments(active: Indices, logits: Floats) -> tuple[Floats, Floats]:
        risks = special.expit(logits + by_row[active])
        expected = trials[active] * risks
        return expected, expected * (1 - risks)

    padded = np.zeros((len(designs), designs.shape[2]))
    padded[:, : start.shape[-1]] = start
    fits = newton(designs, cases, padded, moments, trials if firth else None)
    logits = fits.logits + offsets
    return fits, 2 * (trials * np.logaddexp(0, logits) - cases * logits).sum(axis=1)


def fit_linear(designs: Floats, sums: Floats, counts: Floats) -> tuple[Fits, Floats]:
    """Fit each row's mean, `sums` over `counts`; return the fits and their weighted misfits."""
    information = (designs.mT * counts[:, None]) @ designs + _RIDGE * np.eye(designs.shape[2])
    coefficients = np.asarray(
        np.linalg.solve(information, (sums[:, None] @ designs).mT), np.float64
    )
    fitted = (designs @ coefficients)[:, :, 0]
    misfits = ((sums - counts * fitted) ** 2 / counts.clip(1e-9)).sum(axis=1)
    return Fits(coefficients[:, :, 0], information, fitted), misfits
