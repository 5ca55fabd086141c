"""The pairs that fall short of significance: a ridge on all products of the leading variants.

A product's prior variance goes with the sizes of its two additive effects. The leading variants are
reduced to a few axes, so the model is a small quadratic form that holds no one's genotypes.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg, special

from gpuga.arrays import Floats, Indices, blocks
from gpuga.genotypes import Features
from gpuga.stats.null_model import NullModel

_LEADING, _AXES, _SEARCHED_AXES, _POWERS = 2000, 36, 48, 3
_RATIOS = np.geomspace(1e-3, 2, 24)
"""The products' variance over the noise's, among which the likelihood chooses."""
_LEAST_GAIN = float(special.chdtri(1, 0.1))
"""The likelihood ratio at which a variance is above zero at 5%."""


class Products(NamedTuple):
    """With z = (centred allele counts) @ `axes` at some variants, a person's value is z'Mz."""

    rows: Indices
    axes: Floats  # [variant, axis]
    matrix: Floats

    def of(self, features: Features) -> Floats:
        """Return each person's value."""
        return quadratic_form(_along(features, self.rows, self.axes), self.matrix)


def quadratic_form(along: Floats, matrix: Floats) -> Floats:
    """Return z'Mz for each row z of [sample, axis] values."""
    return np.asarray((along @ matrix * along).sum(axis=1))


def _along(features: Features, rows: Indices, axes: Floats) -> Floats:
    values = features.times(axes, rows)
    return np.asarray(values - values.mean(axis=0, dtype=np.float64), axes.dtype)


def _leading_axes(features: Features, rows: Indices, weights: Floats) -> Floats:
    """Return the weighted variants' principal axes, roughly, by subspace iteration."""
    scales = weights[:, None].astype(np.float32)
    images = np.random.default_rng(0).standard_normal((len(rows), _SEARCHED_AXES), np.float32)
    for _ in range(_POWERS):
        basis = linalg.qr(images, mode="economic")[0]
        images = scales * features.transposed_times(_along(features, rows, scales * basis), rows)
    vectors = np.linalg.svd(images, full_matrices=False)[0]
    return np.asarray(scales * vectors[:, :_AXES], np.float32)


def fit_products(
    features: Features, rows: Indices, effects: Floats, fitted: NullModel, kept: float
) -> Products | None:
    """Fit a model's residuals, given some variants' additive effects, if that helps.

    The residuals have `kept` only a share of any effect, since the model saw the same people.
    """
    residuals = fitted.standardised - fitted.basis @ (fitted.standardised @ fitted.basis)
    residuals /= kept
    deviations = np.sqrt(features.variances[rows])
    best = np.argsort(-abs(effects) * deviations, kind="stable")[:_LEADING]
    rows = rows[best]
    axes = _leading_axes(features, rows, np.sqrt(abs(effects[best]) / deviations[best]))
    along, (first, second) = _along(features, rows, axes), np.triu_indices(axes.shape[1])
    twice = np.where(first == second, 1, np.sqrt(2)).astype(np.float32)

    basis, weighing = fitted.basis.astype(np.float32), fitted.deviations.astype(np.float32)
    gram, shared = np.zeros((len(first),) * 2), np.zeros((len(first), basis.shape[1]))
    scores, sizes = np.zeros(len(first)), np.zeros(len(along))
    for people in blocks(len(along), len(first)):
        columns = along[people, first] * along[people, second] * twice * weighing[people, None]
        gram += columns.T @ columns
        shared += columns.T @ basis[people]
        scores += columns.T @ residuals[people]
        sizes[people] = (columns**2).sum(axis=1)
    # The noise that counts is that of the people whose products are large.
    weighed = np.average(residuals**2, weights=sizes + 1e-300) * fitted.inside.sum()
    noise = max(float(weighed), float(residuals @ residuals))
    gram -= shared @ shared.T
    if scores @ scores * fitted.freedom / noise <= gram.trace():
        return None  # the likelihood falls from the start, which spares the eigenvalues
    values, turned = np.linalg.eigh(gram)
    if not (held := values > 1e-5 * values[-1]).any() or values[-1] <= 0:
        return None
    values, turned = values[held], turned[:, held]
    scores, priors = turned.T @ scores, _RATIOS[:, None] * fitted.freedom / values.sum()
    explained = (priors * scores**2 / (1 + priors * values)).sum(axis=1) / noise
    gains = -fitted.freedom * np.log1p(-explained) - np.log1p(priors * values).sum(axis=1)
    if gains.max() < _LEAST_GAIN:
        return None
    matrix = np.zeros((axes.shape[1],) * 2)
    matrix[first, second] = twice * (turned @ (scores / (values + 1 / priors[gains.argmax()])))
    return Products(rows, axes.astype(np.float64), matrix)
