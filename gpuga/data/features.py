"""Features: what a marker set may hold, and the linkage disequilibrium between them."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from gpuga.data import products
from gpuga.data.arrays import Bits, Flags, Floats, Indices
from gpuga.data.planes import allele_counts, blocks, genotype_totals, wide
from gpuga.kernels import bits
from gpuga.kernels.cpu import run_on_rows
from gpuga.kernels.team import Array
from gpuga.work import Shared

if TYPE_CHECKING:
    from gpuga.kernels.gpu import Gpu

EVERYWHERE = 2000
"""Among this many variants or fewer, all are neighbours, so their order plays no part."""
WINDOW = 40
PRUNED_R2 = 0.2
"""Variants with a higher r2 than this count as one, when pruning and when listing loci."""
SAME_LOCUS_R2 = 0.5
"""Above this r2, choosing one variant counts as choosing the other."""
NEAR_DUPLICATE_R2 = 0.9
"""Above this r2, one variant can stand for another in a scan that cannot afford both."""
MANY_COPIES = 16
"""Fewer identical variants than this cost less to scan than to set apart."""
_BEYOND_CHANCE = 4**2
"""People x r2 is a chi-square, so this is a correlation of four standard errors."""


class Features(Shared):
    """Variants with no missing call, as bit planes."""

    def __init__(self, planes: Bits, samples: int) -> None:
        self.planes, self.samples = np.ascontiguousarray(planes), samples
        self.shares = shares = genotype_totals(planes, samples) / samples
        self.means: Floats = shares[:, 1] + 2 * shares[:, 2]
        self.variances: Floats = (shares[:, 1] + 4 * shares[:, 2] - self.means**2).clip(0)

    def __len__(self) -> int:
        return len(self.planes)

    def calls(self, markers: Any) -> NDArray[np.uint8]:
        """Return (samples, markers) allele counts."""
        return allele_counts(self.planes[markers], self.samples).T

    @cached_property
    def _gpu(self) -> "Gpu":
        from gpuga.kernels.gpu import Gpu

        return Gpu()

    @cached_property
    def _on_gpu(self) -> Array:
        with self._gpu.memory_guard():
            return self._gpu.upload(self.planes)

    def _numbers(self, rows: Any) -> Indices:
        if rows is None or isinstance(rows, slice):
            return np.arange(*(rows or slice(None)).indices(len(self)))
        return np.arange(len(self))[rows]

    def times(self, weights: Array, rows: Any = None) -> Array:
        """Return G @ weights, where G holds the (samples, rows) allele counts.

        Args:
            weights: [variant, column] numbers, or one column as a vector. The product is of
                float32 if they are, and otherwise of float64. A CuPy array stays on the GPU.
            rows: the variants, as a slice, indices or flags; by default, all.
        """
        rows = self._numbers(rows)
        matrix = _as_matrix(weights, len(rows))
        if not _is_on_gpu(matrix):
            product = products.times(self.planes, rows, matrix, self.samples)
        else:
            product = self._gpu.xp.zeros((self.samples, matrix.shape[1]), matrix.dtype)
            for block, flags in products.unpacked(self._gpu.xp, self._on_gpu, rows, self.samples):
                product += (flags[:, 0] + 2 * flags[:, 1]).astype(matrix.dtype).T @ matrix[block]
        return product.reshape(self.samples, *weights.shape[1:])

    def transposed_times(self, values: Array, rows: Any = None) -> Array:
        """Return G.T @ values, for [sample, column] values. Otherwise see `times`."""
        rows, matrix = self._numbers(rows), _as_matrix(values, self.samples)
        if not _is_on_gpu(matrix):
            product = products.transposed_times(self.planes, rows, matrix)
        else:
            product = self._gpu.xp.empty((len(rows), matrix.shape[1]), matrix.dtype)
            for block, flags in products.unpacked(self._gpu.xp, self._on_gpu, rows, self.samples):
                product[block] = (flags[:, 0] + 2 * flags[:, 1]).astype(matrix.dtype) @ matrix
        return product.reshape(len(rows), *values.shape[1:])

    def genotype_sums(self, values: Array, rows: Any = None) -> Array:
        """Return [variant, (heterozygotes, homozygotes), column] sums. See `transposed_times`."""
        rows, matrix = self._numbers(rows), _as_matrix(values, self.samples)
        if not _is_on_gpu(matrix):
            sums = products.genotype_sums(self.planes, rows, matrix)
        else:
            sums = self._gpu.xp.empty((len(rows), 2, matrix.shape[1]), matrix.dtype)
            for block, flags in products.unpacked(self._gpu.xp, self._on_gpu, rows, self.samples):
                found = flags.astype(matrix.dtype).reshape(-1, self.samples) @ matrix
                sums[block] = found.reshape(len(flags), 2, matrix.shape[1])
        return sums.reshape(len(rows), 2, *values.shape[1:])

    @cached_property
    def identical(self) -> list[Indices]:
        """The large groups of variants that agree in every call."""
        rows = self.planes.reshape(len(self), -1)
        multipliers = np.random.default_rng(0).integers(2**64, size=rows.shape[1], dtype=np.uint64)
        keys = np.concatenate([rows[block] @ multipliers for block in blocks(*rows.shape)])
        order = np.argsort(keys, kind="stable")
        _, starts, sizes = np.unique(keys[order], return_index=True, return_counts=True)
        many = zip(starts[sizes >= MANY_COPIES], sizes[sizes >= MANY_COPIES], strict=True)
        groups = (order[start : start + size] for start, size in many)
        return [each[(rows[each] == rows[each[0]]).all(axis=1)] for each in groups]

    def cells(self, sets: Indices) -> Indices:
        """Return [set, sample] numbers of genotype cells, with the first member's the top digit."""
        cells = np.zeros((len(sets), self.samples), np.int16)
        for members in sets.T:
            cells = 3 * cells + allele_counts(self.planes[members], self.samples)
        return cells

    def cell_sums(self, sets: Indices, *values: Floats) -> Floats:
        """Return [value, set, cell] sums of people's values."""
        sums = np.empty((len(values), len(sets), 3 ** sets.shape[1]))
        for block in blocks(len(sets), self.samples):
            for at, cells in enumerate(self.cells(sets[block]).astype(np.intp), block.start):
                sums[:, at] = [np.bincount(cells, each, sums.shape[2]) for each in values]
        return sums

    def correlated(self, r2: Floats) -> Flags:
        """Flag the squared correlations that are beyond chance."""
        return r2 * self.samples > _BEYOND_CHANCE

    def covariance(self, rows: Indices, partners: Indices) -> Floats:
        """Return the covariance of each of `rows` with each of its partners.

        `partners` has a row for each of `rows`, or one that they share.
        """
        rows = np.ascontiguousarray(rows, np.int64)
        partners = np.broadcast_to(partners, (len(rows), partners.shape[-1]))
        partners, sums = np.array(partners, np.int64, order="C"), np.empty(partners.shape)
        least, planes = max(1, 20_000 // max(1, partners.shape[1])), wide(self.planes)
        run_on_rows(bits.multiply_pairs, len(rows), planes, rows, partners, sums, least=least)
        return sums / self.samples - self.means[rows, None] * self.means[partners]

    def r2(self, rows: Indices, partners: Indices) -> Floats:
        """Return squared correlations, laid out as `covariance` does."""
        scale = (self.variances[rows, None] * self.variances[partners]).clip(1e-12)
        return np.asarray(self.covariance(rows, partners) ** 2 / scale).clip(0, 1)

    def prune(self, ordered: Indices, most_r2: float = PRUNED_R2) -> Indices:
        """Keep each of `ordered` unless it is correlated with a neighbour that is already kept."""
        kept = np.ones(len(ordered), bool)
        for block in blocks(len(ordered), 8 * EVERYWHERE):
            places = np.arange(block.start, block.stop)
            near = neighbours(places, len(ordered))
            linked = self.r2(ordered[places], ordered[near]) > most_r2
            linked &= near < places[:, None]
            for row in np.flatnonzero(linked.any(axis=1)):
                kept[places[row]] = not kept[near[row, linked[row]]].any()
        return ordered[kept]


def _is_on_gpu(array: Array) -> bool:
    return hasattr(array, "__cuda_array_interface__")


def _as_matrix(numbers: Array, rows: int) -> Array:
    """Return one side of a product as a matrix of float32 or float64."""
    if numbers.ndim not in (1, 2) or len(numbers) != rows:
        raise ValueError(f"the product needs {rows} rows, and got the shape {numbers.shape}")
    matrix = numbers[:, None] if numbers.ndim == 1 else numbers
    return matrix if matrix.dtype == np.float32 else matrix.astype(np.float64, copy=False)


def neighbours(places: Indices, total: int) -> Indices:
    """Return the places around each of `places`, itself included, in a row of `total`."""
    width = total if total <= EVERYWHERE else 2 * WINDOW + 1
    return np.asarray((places - WINDOW).clip(0, total - width)[:, None] + np.arange(width))
