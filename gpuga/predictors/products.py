"""The pairs that fall short of significance: a ridge on all products of the leading variants.

A product's prior variance goes with the sizes of its two additive effects. The leading variants are
reduced to a few axes, so the model is a small quadratic form that holds no one's genotypes.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from gpuga.arrays import Floats, Indices, blocks
from gpuga.genotypes import Features
from gpuga.stats.null_model import NullModel

_LEADING, _AXES = 300, 36
_RATIOS = np.geomspace(1e-3, 2, 24)
"""The products' variance over the noise's, among which the likelihood chooses."""
_LEAST_GAIN = float(special.chdtri(1, 0.1))
"""The likelihood ratio at which a variance is above zero at 5%."""


class Products(NamedTuple):
    """With z = (allele counts - `means`) @ `axes` at some variants, a person's value is z'Mz."""

    rows: Indices
    means: Floats
    axes: Floats  # [variant, axis]
    matrix: Floats

    def of(self, calls: NDArray[Any]) -> Floats:
        """Return the value of each row of [sample, variant] allele counts."""
        along = (calls - self.means) @ self.axes
        return np.asarray((along @ self.matrix * along).sum(axis=1))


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
    rows, weights = rows[best], np.sqrt(abs(effects[best]) / deviations[best])
    centred = ((features.dosages(rows) - features.means[rows]) * weights).astype(np.float32)
    vectors = np.linalg.eigh(centred.T @ centred)[1][:, -_AXES:]
    along, (first, second) = centred @ vectors, np.triu_indices(vectors.shape[1])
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
    matrix = np.zeros((vectors.shape[1],) * 2)
    matrix[first, second] = twice * (turned @ (scores / (values + 1 / priors[gains.argmax()])))
    return Products(rows, features.means[rows], weights[:, None] * vectors, matrix)
