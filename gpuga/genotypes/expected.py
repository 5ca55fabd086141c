"""Features whose genotypes are known only by their chances: those of dosages, and of crosses."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from gpuga.arrays import Floats, Indices, blocks
from gpuga.genotypes.calls import Calls
from gpuga.genotypes.features import Features
from gpuga.genotypes.planes import bit_planes
from gpuga.kernels.cpu import on_threads
from gpuga.kernels.genotypes.dosages import UNIT
from gpuga.kernels.team import Array

_CONFIDENT = 0.98
_CACHES = 8
"""So small a part of a block of calls stays in the cache."""


class Expected(Features):
    """Sums and products take the expected genotypes. Counts, LD and scans take the likeliest."""

    @cached_property
    def likeliest(self) -> Features:
        """See `Features.likeliest`."""
        return Features(self.shared_planes(), self.samples).placed(self.placement)

    def _of_each(self, rows: Any, measure: Callable[[Indices], Array]) -> Array:
        """Measure some variants a few at a time, on the threads."""
        rows, found = self._numbers(rows), dict[int, Array]()

        def of_block(block: slice) -> None:
            some = rows[block]
            parts = blocks(len(some), _CACHES * self.samples)
            found[block.start] = np.concatenate([measure(some[each]) for each in parts])

        calls = [(block,) for block in blocks(len(rows), self.samples)]
        on_threads(of_block, calls, at_once=len(calls) < 2)
        return np.concatenate([found[at] for at in sorted(found)] or [measure(rows)])

    @cached_property
    def _moments(self) -> Floats:
        """The mean of each variant's dosages, of their squares, and of the true count's squares."""

        def measure(rows: Indices) -> Floats:
            one, two = self.indicators(rows).swapaxes(0, 1)
            each = one + 2 * two, (one + 2 * two) ** 2, one + 4 * two
            return np.column_stack([own.mean(axis=1, dtype=np.float64) for own in each])

        return np.ascontiguousarray(self._of_each(None, measure).T)

    @cached_property
    def means(self) -> Floats:
        """See `Features.means`."""
        return np.asarray(self._moments[0])

    @cached_property
    def variances(self) -> Floats:
        """See `Features.variances`."""
        variances = self._moments[1] - self.means**2
        return np.where(variances > 1e-6, variances, 0)

    @cached_property
    def information(self) -> Floats:
        """See `Features.information`."""
        true = (self._moments[2] - self.means**2).clip(1e-12)
        return np.asarray(self.variances / true).clip(0, 1)

    def dosages(self, markers: Any) -> NDArray[Any]:
        """See `Features.dosages`."""
        return self.as_dosages(self._numbers(markers)).T

    def indicator_products(self, weights: Floats, sums: Floats, rows: Indices) -> Floats:
        """See `Features.indicator_products`."""

        def measure(some: Indices) -> Floats:
            chances = self.indicators(some).astype(np.float64)
            return np.asarray(np.vecdot((chances * weights)[:, :, None], chances[:, None]))

        return self._of_each(rows, measure)

    def by_cell(self, members: Sequence[int], values: Floats) -> Floats:
        """See `Features.by_cell`. The members' uncertainties are taken to be independent."""
        found = np.empty((self.samples, values.shape[1]))
        by_genotype = _with_none(self.indicators(list(members)))
        for people in blocks(self.samples, 8 * len(values)):
            chances = np.ones((1, people.stop - people.start))
            for own in by_genotype[:, :, people]:
                chances = (chances[:, None] * own).reshape(-1, chances.shape[1])
            found[people] = chances.T @ values
        return found

    def genotype_sums(self, values: Array, rows: Any = None) -> Array:
        """See `Features.genotype_sums`."""

        def measure(some: Indices) -> Array:
            sums = self.indicators(some).reshape(-1, self.samples) @ values
            return sums.reshape(len(some), 2, *values.shape[1:])

        return self._of_each(rows, measure)

    def covariance(self, rows: Indices, partners: Indices) -> Floats:
        """See `Features.covariance`."""
        return self.likeliest.covariance(rows, partners)

    def r2(self, rows: Indices, partners: Indices) -> Floats:
        """See `Features.r2`."""
        return self.likeliest.r2(rows, partners)


def _with_none(indicators: NDArray[Any]) -> NDArray[np.float32]:
    """Put the chance of no copy before [variant, (one, two), sample] chances."""
    none = 1 - indicators.sum(axis=1, keepdims=True, dtype=np.float32)
    return np.concatenate([none, indicators], axis=1, dtype=np.float32)


class Dosed(Expected):
    """Imputed genotypes. As in PLINK 2, a dosage lies between the two nearest genotypes."""

    @classmethod
    def beside(cls, filled: Features, calls: Calls) -> Self:
        """Give the features that were made of some calls their dosages, in the same memory."""
        return cls(filled.shared_planes(), filled.samples, calls.departures)

    def indicators(self, rows: Any) -> NDArray[Any]:
        """See `Features.indicators`."""
        dosages = self.as_dosages(rows)
        two = (dosages - 1).clip(0)
        return np.stack([dosages - 2 * two, two], axis=1)

    def _departures_as(self, kind: Any, rows: Indices) -> Array:
        assert self.departures is not None
        return self.departures[rows].astype(np.result_type(kind, np.float32))

    def times(self, weights: Array, rows: Any = None) -> Array:
        """See `Features.times`."""
        rows, total = self._numbers(rows), self.likeliest.times(weights, rows)
        for block in blocks(len(rows), _CACHES * self.samples):
            total += self._departures_as(weights, rows[block]).T @ (weights[block] / UNIT)
        return total

    def transposed_times(self, values: Array, rows: Any = None) -> Array:
        """See `Features.transposed_times`."""
        beyond = self._of_each(rows, lambda some: self._departures_as(values, some) @ values)
        return self.likeliest.transposed_times(values, rows) + beyond / UNIT


class Chances(Expected):
    """A cross's genotypes, each with its chance given the markers round it."""

    def __init__(self, chances: NDArray[np.float32]) -> None:
        """Take over the [variant, genotype, sample] chances."""
        super().__init__(bit_planes(chances.argmax(axis=1)), chances.shape[2])
        self._chances, self._dosages = chances, chances[:, 1] + 2 * chances[:, 2]

    @classmethod
    def joined(cls, parts: Sequence[Any]) -> Self:
        """See `Calls.joined`."""
        return cls(np.concatenate([_with_none(each.indicators(slice(None))) for each in parts]))

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(self._chances[self._numbers(rows)])

    @cached_property
    def confident(self) -> Calls:
        """The likeliest genotypes, with the doubtful ones missing."""
        return Calls.of(np.where(self._chances.max(axis=1) < _CONFIDENT, -1, self.unpacked()))

    def as_dosages(self, rows: Any = slice(None)) -> NDArray[np.float32]:
        """See `Calls.as_dosages`."""
        return self._dosages[rows]

    def indicators(self, rows: Any) -> NDArray[Any]:
        """See `Features.indicators`."""
        return self._chances[rows, 1:]

    def times(self, weights: Array, rows: Any = None) -> Array:
        """See `Features.times`."""
        return self.dosages(rows) @ weights

    def transposed_times(self, values: Array, rows: Any = None) -> Array:
        """See `Features.transposed_times`."""
        return self.dosages(rows).T @ values
