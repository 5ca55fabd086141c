"""Features whose genotypes are known only by their chances."""

import importlib
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from gpuga.arrays import Floats, Indices, blocks
from gpuga.genotypes import products
from gpuga.genotypes.calls import Calls
from gpuga.genotypes.features import Features
from gpuga.genotypes.planes import bit_planes
from gpuga.kernels.team import Array

_CONFIDENT = 0.98


class Expected(Features):
    """Sums and products take the expected genotypes. Counts, LD and scans take the likeliest."""

    def __init__(self, chances: NDArray[np.float32]) -> None:
        """Take over the [variant, genotype, sample] chances."""
        super().__init__(bit_planes(chances.argmax(axis=1)), chances.shape[2])
        self._chances = chances

    @classmethod
    def joined(cls, parts: Sequence[Features]) -> Self:
        """See `Calls.joined`."""
        ones_and_twos = np.concatenate([each.indicators(slice(None)) for each in parts])
        none = 1 - ones_and_twos.sum(axis=1, keepdims=True)
        return cls(np.concatenate([none, ones_and_twos], axis=1, dtype=np.float32))

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(self._chances[self._numbers(rows)])

    @cached_property
    def confident(self) -> Calls:
        """The likeliest genotypes, with the doubtful ones missing."""
        return Calls.of(np.where(self._chances.max(axis=1) < _CONFIDENT, -1, self.unpacked()))

    @cached_property
    def _likeliest(self) -> Features:
        return Features(self.shared_planes(), self.samples)

    @cached_property
    def _dosages(self) -> NDArray[np.float32]:
        return self._chances[:, 1] + 2 * self._chances[:, 2]

    @cached_property
    def means(self) -> Floats:
        """See `Features.means`."""
        return np.asarray(self._dosages.mean(axis=1, dtype=np.float64))

    @cached_property
    def variances(self) -> Floats:
        """See `Features.variances`."""
        return np.asarray(self._dosages.var(axis=1, dtype=np.float64))

    @cached_property
    def information(self) -> Floats:
        """See `Features.information`."""
        squares = (self._chances[:, 1] + 4 * self._chances[:, 2]).mean(axis=1, dtype=np.float64)
        return np.asarray(self.variances / (squares - self.means**2).clip(1e-12)).clip(0, 1)

    def dosages(self, markers: Any) -> NDArray[Any]:
        """See `Features.dosages`."""
        return self._dosages[self._numbers(markers)].T

    def indicators(self, rows: Any) -> NDArray[Any]:
        """See `Features.indicators`."""
        return self._chances[rows, 1:]

    def indicator_products(self, weights: Floats, sums: Floats, rows: Indices) -> Floats:
        """See `Features.indicator_products`."""
        chances = self.indicators(rows).astype(np.float64)
        return np.asarray((chances * weights) @ chances.mT)

    def by_cell(self, members: Sequence[int], values: Floats) -> Floats:
        """See `Features.by_cell`. The members' uncertainties are taken to be independent."""
        found = np.empty((self.samples, values.shape[1]))
        for people in blocks(self.samples, 8 * len(values)):
            chances = np.ones((1, people.stop - people.start))
            for own in self._chances[list(members), :, people]:
                chances = (chances[:, None] * own).reshape(-1, chances.shape[1])
            found[people] = chances.T @ values
        return found

    def times(self, weights: Array, rows: Any = None) -> Array:
        """See `Features.times`."""
        return _product(self.dosages(rows), weights)

    def transposed_times(self, values: Array, rows: Any = None) -> Array:
        """See `Features.transposed_times`."""
        return _product(self.dosages(rows).T, values)

    def genotype_sums(self, values: Array, rows: Any = None) -> Array:
        """See `Features.genotype_sums`."""
        return _product(self.indicators(self._numbers(rows)), values)

    def covariance(self, rows: Indices, partners: Indices) -> Floats:
        """See `Features.covariance`."""
        return self._likeliest.covariance(rows, partners)

    def r2(self, rows: Indices, partners: Indices) -> Floats:
        """See `Features.r2`."""
        return self._likeliest.r2(rows, partners)


def _product(dense: NDArray[np.float32], numbers: Array) -> Array:
    if products.is_on_gpu(numbers):
        return importlib.import_module("cupy").asarray(dense) @ numbers
    return dense @ numbers
