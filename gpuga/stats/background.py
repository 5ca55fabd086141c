"""A polygenic background: the mixed model, as ridge regression on unlinked variants.

It works on the null model's standardised residuals, and builds no people x people matrix. Families
also share what no variant explains, so the leading axes of kinship may have further variance.
"""

import itertools
import zlib
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from gpuga import progress
from gpuga.arrays import Floats, Indices, blocks
from gpuga.genotypes import Features, Variants
from gpuga.stats.confounders import Confounders
from gpuga.stats.mixed_model import Covariance, MixedModel
from gpuga.stats.null_model import NullModel
from gpuga.stats.score_tests import inflation

NEGLIGIBLE_INFLATION = 1.05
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
class Genome:
    """The variants that a background is made of, and the members that are tested beside it."""

    features: Features
    variants: Variants
    members: Features
    tested: Variants


@dataclass(frozen=True, eq=False)
class Ridge:
    """The polygenic background of a null model."""

    null: NullModel
    confounders: Confounders
    members: Features
    own_segments: Indices
    segment_of: Indices
    calls: NDArray[np.float32]  # the variants and then any axes, scaled to their variances
    inverse: Floats
    _models: dict[frozenset[int], MixedModel] = field(default_factory=dict)

    @property
    def size(self) -> int:
        """The number of its variants."""
        return len(self.own_segments)

    def _solve(self, segments: frozenset[int], columns: Floats) -> Floats:
        left_out = np.flatnonzero(np.isin(self.own_segments, list(segments)))
        own, basis = self.inverse[left_out], self.null.basis
        shared = self.calls @ columns.astype(np.float32)
        effects = self.inverse @ shared - own.T @ np.linalg.solve(own[:, left_out], own @ shared)
        return columns - basis @ (basis.T @ columns) - self.calls.T @ effects.astype(np.float32)

    def without(self, segments: frozenset[int]) -> MixedModel:
        """Return the mixed model that leaves out some parts of the genome."""
        if segments not in self._models:
            rows = np.flatnonzero(np.isin(self.segment_of, list(segments)))
            probes = self.null.adjusted(1.0 * self.members.calls(rows[:: len(rows) // 16 + 1]).T).T
            solved = self._solve(segments, np.c_[self.null.standardised, probes])
            share = (probes * solved[:, 1:]).sum() / max((probes**2).sum(), 1e-9)
            covariance = Covariance(lambda each: self._solve(segments, each), solved[:, 0], share)
            left = self.confounders.design_effect(self.whole.residuals)
            self._models[segments] = MixedModel.of(self.null, covariance, left)
        return self._models[segments]

    @cached_property
    def whole(self) -> NullModel:
        """The null model, with the whole background as its offset."""
        null = self.null
        return with_offset(null, self._solve(frozenset(), null.standardised), self.confounders)


def with_offset(null: NullModel, left: Floats, confounders: Confounders) -> NullModel:
    """Return the model whose offset leaves these of the standardised residuals.

    The offset was fitted on the same people, so it takes a share of any other effect too. Effects
    are scaled up by that share, and so are a status's statistics, whose variance is not fitted.
    """
    means = null.means + null.deviations * (null.standardised - left)
    if null.outcome.binary:
        means = np.clip(means, null.means / 10, 1 - (1 - null.means) / 10)
    whole = replace(null, offset=null.outcome.link(means) - null.predictor, on_own_scale=None)
    correction = confounders.design_effect(whole.residuals)
    if null.outcome.binary:
        correction *= (whole.residuals**2).sum() / (whole.deviations**2).sum()
    kept = float(left @ left / (left @ null.standardised))
    return replace(whole, correction=correction, unit=null.unit / kept)


def _fit(null: NullModel, confounders: Confounders, genome: Genome) -> Ridge | None:
    """Fit by restricted maximum likelihood, or return None if a background gains nothing."""
    samples = len(null.inside)
    count = min(len(genome.variants), _MOST_VARIANTS, _MOST_CALLS // samples)
    rows = np.linspace(0, len(genome.variants) - 1, count).astype(int)
    calls = np.empty((count, samples), np.float32)
    for block in blocks(count, samples):
        calls[block] = null.adjusted(genome.features.calls(rows[block]).T.astype(np.float32))
    lengths = np.sqrt(np.einsum("vs,vs->v", calls, calls))
    calls *= (np.sqrt(null.freedom / count) / lengths.clip(1e-3))[:, None]

    standardised = null.standardised
    values, vectors = np.linalg.eigh((calls @ calls.T).astype(np.float64))
    real = np.flatnonzero(values > 1e-4)[::-1]
    values, vectors = values[real], vectors[:, real] / np.sqrt(values[real])
    along = (vectors.T @ (calls @ standardised.astype(np.float32))) ** 2
    gain, ratio, shared, axes = _best_variances(
        values, along / (standardised @ standardised), null.freedom
    )
    if gain < _LEAST_LIKELIHOOD_RATIO:
        return None
    leading = (np.sqrt(shared) * vectors[:, :axes].T).astype(np.float32) @ calls
    calls *= np.float32(np.sqrt(ratio))
    calls = np.vstack([calls, leading])
    inverse = np.linalg.inv(calls @ calls.T + np.eye(len(calls)))
    segments = _segments(genome.variants[rows], genome.tested)
    return Ridge(null, confounders, genome.members, *segments, calls, inverse)


def with_background(null: NullModel, confounders: Confounders, genome: Genome) -> NullModel:
    """Allow for relatives, and add a background if they or inflation call for one."""
    own = null.on_own_scale and with_background(null.on_own_scale, confounders, genome)
    related = replace(null, correction=confounders.design_effect(null.residuals), on_own_scale=own)
    if (count := len(genome.variants)) < LEAST_VARIANTS or confounders.individuals is not None:
        return related
    measured = inflation(null.scores(genome.features, np.arange(count)).tested().trend)
    # The median of m statistics has a standard error of 2.33 / sqrt(m) of itself.
    by_chance = max(NEGLIGIBLE_INFLATION, 1 + 2 * 2.33 / np.sqrt(count))
    if related.correction <= NEGLIGIBLE_INFLATION and measured <= by_chance:
        return related
    with progress.stage("Fitting a polygenic background"):
        return replace(related, background=_fit(null, confounders, genome))
