"""Other scales on which effects may simply add up, so that an interaction is only the scale's."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import special

from gpuga.arrays import Floats
from gpuga.stats.null_model import NullModel
from gpuga.stats.solver import regress
from gpuga.stats.trait import Trait

_STEPS, _GRID = 40, 150
_PROBIT_SLOPE = 0.6
"""A liability is about this many times the log odds."""


def _density(z: Floats) -> Floats:
    return np.asarray(np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi))


def _relinked(
    model: NullModel, link: Callable[[Floats], tuple[Floats, Floats]], start: Floats
) -> NullModel:
    """Fit the design on another scale, and return the model that is linear about that fit.

    `link` takes values on that scale to the model's own predictor, and to its slope there.
    """
    values = model.design @ np.linalg.lstsq(model.design[model.inside], start[model.inside])[0]
    for _ in range(_STEPS):
        offset, slopes = link(values)
        design = slopes[:, None] * model.design
        step = regress(design, model.outcome, model.taking_part, offset=offset)
        longest = abs(model.design @ step)[model.inside].max()
        if longest < 1e-3:
            break
        values = values + model.design @ step / max(1, longest)
    return replace(model, design=design, coefficients=step, offset=offset)


def _of_liability(liabilities: Floats) -> tuple[Floats, Floats]:
    z = liabilities.clip(-6, 6)
    risks, rest = special.ndtr(z), special.ndtr(-z)
    return np.log(risks / rest), _density(z) / (risks * rest)


def _of_logarithm(logarithms: Floats) -> tuple[Floats, Floats]:
    means = np.exp(logarithms.clip(max=50))
    return means, means


def _mean_between(low: Floats, high: Floats) -> Floats:
    """Return the mean of a standard normal number that lies between two bounds."""
    mass = abs(special.ndtr(-abs(low)) - special.ndtr(-np.copysign(1, low) * high))
    means = (_density(low) - _density(high)) / mass.clip(1e-300)
    return np.asarray(means.clip(low, high))


def _transformed(model: NullModel) -> NullModel:
    """Return a trait's model after the monotone transform that suits it best.

    Some transform of the trait is taken to be the design's effects plus standard normal noise. In
    turn, the ranks are mapped onto that mixture of normals, and the effects are fitted again. Tied
    people get their expected values within their stretch of it.
    """
    inside = model.inside
    _, place, counts = np.unique(
        model.outcome.values[inside], return_inverse=True, return_counts=True
    )
    shares, basis = np.r_[0, counts.cumsum()] / counts.sum(), model.basis[inside]
    means = np.zeros(len(place))
    for _ in range(_STEPS):
        centres = np.quantile(means, (np.arange(_GRID) + 0.5) / _GRID)
        grid = np.linspace(centres[0] - 6, centres[-1] + 6, _GRID)
        cuts = np.interp(shares, special.ndtr(grid[:, None] - centres).mean(axis=1), grid)
        latent = means + _mean_between(cuts[place] - means, cuts[place + 1] - means)
        means = basis @ (latent @ basis)
    values = np.zeros(len(inside))
    values[inside] = latent
    coefficients = regress(model.design, Trait(values), model.taking_part)
    return replace(model, outcome=Trait(values), coefficients=coefficients)


def other_scales(model: NullModel) -> list[NullModel]:
    """Refit a model: a status as a liability; a trait transformed, and with effects that multiply.

    Effects can multiply only in a trait that is never negative.
    """
    if model.outcome.binary:
        return [_relinked(model, _of_liability, _PROBIT_SLOPE * model.predictor)]
    found, values = [_transformed(model)], model.outcome.values[model.inside]
    if values.min() >= 0:
        start = np.log(model.means.clip(values.mean() / 10))
        found.append(_relinked(model, _of_logarithm, start))
    return found
