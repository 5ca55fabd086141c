"""A polygenic background: the mixed model, as ridge regression on unlinked variants.

It works on the null model's standardised residuals, and builds no people x people matrix. Families
also share what no variant explains, so the leading axes of kinship may have further variance.
"""

import itertools
import zlib
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from gpuga.data.arrays import Bits, Floats, Indices
from gpuga.data.genotypes import Variants
from gpuga.data.planes import allele_counts, blocks, unpack
from gpuga.prepare.study import Unlinked
from gpuga.stats.null_model import NullModel

LEAST_VARIANTS = 200
"""Fewer unlinked variants measure kinship too poorly."""
_MOST_VARIANTS, _MOST_CALLS = 2000, 200_000_000
_RATIOS = np.r_[1e-4, np.geomspace(0.02, 10, 30)]
"""The ratios of polygenic to residual variance among which the likelihood chooses."""
_SHARED_AXES = np.unique(np.geomspace(1, 256, 17).astype(int))
_SHARED_RATIOS = 2.0 ** np.arange(-1, 10)
"""Likewise, how many leading axes of kinship have further variance, and how much."""
_LEAST_LIKELIHOOD_RATIO = 6.0
"""A background is kept if it fits better at about p < 0.05."""
_LEAST_CHROMOSOMES, _STRETCHES, _MOST_SEGMENTS = 4, 8, 32


def _segments(ridge: Variants, tested: Variants) -> tuple[Indices, Indices]:
    """Number both lists by what is left out together: a chromosome or, among few, a stretch."""
    both = Variants.joined([ridge, tested])
    numbers = both.chromosome_numbers()
    if len(set(ridge.chromosomes)) < _LEAST_CHROMOSOMES:
        edges = np.quantile(ridge.positions, np.arange(1, _STRETCHES) / _STRETCHES)
        drawn = np.array([zlib.crc32(ascii(name).encode()) for name in both.ids]) % _STRETCHES
        stretches = np.where(both.positions > 0, np.searchsorted(edges, both.positions), drawn)
        numbers = _STRETCHES * numbers + stretches
    return numbers[: len(ridge)] % _MOST_SEGMENTS, numbers[len(ridge) :] % _MOST_SEGMENTS


def _best_variances(
    values: Floats, shares: Floats, freedom: int
) -> tuple[float, float, float, int]:
    """Return the highest restricted likelihood ratio, and its two variances and number of axes.

    `values` are kinship's eigenvalues, largest first, and `shares` the residuals' along each axis.
    """
    found = []
    for shared, axes in [(0.0, 0), *itertools.product(_SHARED_RATIOS, _SHARED_AXES)]:
        variances = _RATIOS[:, None] * values + shared * (np.arange(len(values)) < axes)
        left = (1 - variances / (1 + variances) @ shares).clip(1e-9)
        gains = -freedom * np.log(left) - np.log1p(variances).sum(axis=1)
        found.append((gains.max(), _RATIOS[gains.argmax()], shared, axes))
    return max(found)


@dataclass(frozen=True, eq=False)
class Ridge:
    """The background fitted on some of its variants."""

    null: NullModel
    calls: NDArray[np.float32]  # [variant, sample], adjusted for the covariates
    inverse: Floats  # of their penalised cross products; zero for a variant that is left out
    residuals: Floats  # standardised, as the null model's are in `NullModel.standardised`
    variance: float  # of what the background leaves

    def scores(self, planes: Bits) -> tuple[Floats, Floats]:
        """Return what `NullModel.scores` does, under the mixed model."""
        samples = len(self.residuals)
        scores, covariances = self.null.scores(planes, self.null.deviations * self.residuals)
        for block in blocks(len(planes), 2 * samples):
            flags = unpack(planes[block], samples).reshape(-1, samples).astype(np.float32)
            shared = (self.null.adjusted(flags) @ self.calls.T).astype(np.float64)
            solved = (shared @ self.inverse).reshape(-1, 2, len(self.calls))
            covariances[block] -= solved @ shared.reshape(solved.shape).mT
        return scores / self.variance, covariances / self.variance


@dataclass(frozen=True, eq=False)
class Background:
    """The polygenic background of a null model."""

    null: NullModel
    variants: Variants
    calls: NDArray[np.float32]  # the variants and then any axes, scaled to their variances
    inverse: Floats

    @classmethod
    def fit(cls, null: NullModel, unlinked: Unlinked) -> "Background | None":
        """Fit by restricted maximum likelihood, or return None if a background gains nothing."""
        samples = len(null.inside)
        count = min(len(unlinked.variants), _MOST_VARIANTS, _MOST_CALLS // samples)
        rows = np.linspace(0, len(unlinked.variants) - 1, count).astype(int)
        calls = np.empty((count, samples), np.float32)
        for block in blocks(count, samples):
            counts = allele_counts(unlinked.planes[rows[block]], samples).astype(np.float32)
            calls[block] = null.adjusted(counts)
        freedom = int(null.inside.sum()) - null.design.shape[1]
        lengths = np.sqrt(np.einsum("vs,vs->v", calls, calls))
        calls *= (np.sqrt(freedom / count) / lengths.clip(1e-3))[:, None]

        standardised = null.standardised
        values, vectors = np.linalg.eigh((calls @ calls.T).astype(np.float64))
        real = np.flatnonzero(values > 1e-4)[::-1]
        values, vectors = values[real], vectors[:, real] / np.sqrt(values[real])
        along = (vectors.T @ (calls @ standardised.astype(np.float32))) ** 2
        gain, ratio, shared, axes = _best_variances(
            values, along / (standardised @ standardised), freedom
        )
        if gain < _LEAST_LIKELIHOOD_RATIO:
            return None
        leading = (np.sqrt(shared) * vectors[:, :axes].T).astype(np.float32) @ calls
        calls *= np.float32(np.sqrt(ratio))
        calls = np.vstack([calls, leading])
        inverse = np.linalg.inv(calls @ calls.T + np.eye(len(calls)))
        return cls(null, unlinked.variants[rows], calls, inverse)

    def without(self, left_out: Indices) -> Ridge:
        """Return the fit without some of its variants."""
        own = self.inverse[left_out]
        inverse = self.inverse - own.T @ np.linalg.solve(own[:, left_out], own)
        effects = inverse @ (self.calls @ self.null.standardised.astype(np.float32))
        residuals = self.null.standardised - effects.astype(np.float32) @ self.calls
        freedom = self.null.inside.sum() - self.null.design.shape[1]
        variance = float(residuals @ self.null.standardised / freedom)
        return Ridge(self.null, self.calls, inverse, residuals, variance)

    def segments(self, tested: Variants) -> list[tuple[Indices, Indices]]:
        """Return groups of tested variants, each with the background's variants near them."""
        own, theirs = _segments(self.variants, tested)
        return [
            (np.flatnonzero(theirs == each), np.flatnonzero(own == each))
            for each in np.unique(theirs)
        ]

    @cached_property
    def whole(self) -> NullModel:
        """The null model, with the whole background as its offset."""
        null, residuals = self.null, self.without(np.zeros(0, np.int64)).residuals
        means = null.means + null.deviations * (null.standardised - residuals)
        if null.outcome.binary:
            means = np.clip(means, null.means / 10, 1 - (1 - null.means) / 10)
        return replace(null, offset=null.outcome.link(means) - null.predictor)
