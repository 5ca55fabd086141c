"""Features: what a marker set may hold, and the linkage disequilibrium between them."""

import copy
import operator
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial, reduce
from pathlib import Path
from typing import IO, Any, Self

import numpy as np
from numpy.typing import NDArray

from gpuga.arrays import Flags, Floats, Indices, blocks
from gpuga.device import processor_for
from gpuga.genotypes import products
from gpuga.genotypes.calls import Calls, Departures
from gpuga.genotypes.placement import WORTH_SENDING, Placement, block_size
from gpuga.genotypes.planes import allele_counts, wide
from gpuga.kernels.cpu import run_on_rows
from gpuga.kernels.genotypes import bits
from gpuga.kernels.team import Array

Product = Callable[[Array, Indices, Array], Array]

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
_FEW_PEOPLE, _TOO_RARE = 1024, 0.04
"""So many people show half of a correlation without fail, unless a variant's variance is lower."""


class Features(Calls):
    """Calls of which none is missing."""

    placement: Placement = Placement()

    def __getstate__(self) -> dict[str, Any]:
        return {name: each for name, each in super().__getstate__().items() if name != "placement"}

    def placed(self, placement: Placement) -> Self:
        """Return these features, in the same memory, with their products computed elsewhere."""
        self.shared_planes()
        twin = copy.copy(self)
        twin.placement = placement
        return twin

    @property
    def likeliest(self) -> "Features":
        """The hard calls, which counts, LD, scans and the SVM take."""
        return self

    @classmethod
    def of(cls, counts: NDArray[Any], departures: Departures = None) -> Self:
        """Pack [variant, sample] allele counts."""
        return cls.complete(Calls.of(counts))

    @classmethod
    def complete(cls, calls: Calls) -> Self:
        """Return calls of which none is missing, in the same memory."""
        if len(calls.gaps.people):
            raise ValueError("features cannot have missing calls")
        return cls(calls.shared_planes(), calls.samples)

    @classmethod
    def mapped(cls, path: Path, samples: int) -> Self:
        """Map what `save` wrote, so that the processes of a machine share one copy."""
        return cls(np.asarray(np.load(path, mmap_mode="r")), samples)

    def save(self, stream: IO[bytes]) -> None:
        """Write the calls for `mapped`."""
        np.save(stream, self.planes)

    @cached_property
    def shares(self) -> Floats:
        """The [variant, genotype] frequencies."""
        return self.totals() / self.samples

    @cached_property
    def means(self) -> Floats:
        """Each variant's mean allele count."""
        return self.shares[:, 1] + 2 * self.shares[:, 2]

    @cached_property
    def variances(self) -> Floats:
        """The variance of each variant's allele count."""
        return (self.shares[:, 1] + 4 * self.shares[:, 2] - self.means**2).clip(0)

    @cached_property
    def information(self) -> Floats:
        """The share of each variant's true variance that its `dosages` have."""
        return np.ones(len(self))

    def calls(self, markers: Any) -> NDArray[np.uint8]:
        """Return (samples, markers) allele counts."""
        return allele_counts(self.planes[markers], self.samples).T

    def dosages(self, markers: Any) -> NDArray[Any]:
        """Return the (samples, markers) allele counts that the products take."""
        return self.calls(markers)

    def indicators(self, rows: Any) -> NDArray[Any]:
        """Return [variant, (heterozygous, homozygous), sample] ones and zeros, or chances."""
        return np.asarray(self.calls(rows).T[:, None] == [[1], [2]])

    def indicator_products(self, weights: Floats, sums: Floats, rows: Indices) -> Floats:
        """Return the weighted 2 x 2 products of those, given the weights' `genotype_sums`."""
        return sums[:, :, None] * np.eye(2)

    def by_cell(self, members: Sequence[int], values: Floats) -> Floats:
        """Return each person's row of [cell, column] values, by their genotypes at a set."""
        return np.asarray(values[self.cells(np.array([members]))[0]])

    @cached_property
    def planes_on_gpu(self) -> Array:
        """The one copy in the GPU's memory, which the products and the scorers share."""
        gpu = processor_for("cuda")
        with gpu.memory_guard():
            return gpu.upload(self.planes)

    def _here(self, product: Product, rows: Indices, matrix: Array) -> Array:
        if products.is_on_gpu(matrix):
            return product(self.planes_on_gpu, rows, matrix)
        if self.placement.on_gpu:
            gpu = processor_for("cuda")
            with gpu.memory_guard():
                return gpu.to_host(product(self.planes_on_gpu, rows, gpu.upload(matrix)))
        return product(self.planes, rows, matrix)

    @cached_property
    def _blocks(self) -> list["Features"]:
        step, planes = block_size(self.samples), self.shared_planes()
        return [Features(planes[at : at + step], self.samples) for at in range(0, len(self), step)]

    def _is_sent(self, rows: Indices) -> bool:
        return self.placement.runner.is_spread and len(rows) * self.samples >= WORTH_SENDING

    def _by_block(
        self, product: Product, rows: Indices, matrix_of: Callable[[Indices], Array]
    ) -> Iterator[tuple[Indices, Array]]:
        """Yield the places in `rows` of each block's variants, in order, with their product."""
        numbers, within = np.divmod(rows, block_size(self.samples))
        held = np.unique(numbers)
        places = [np.flatnonzero(numbers == each) for each in held]
        found: Iterator[Array] = (
            self._here(product, rows[each], matrix_of(each)) for each in places
        )
        if self._is_sent(rows):
            units = ((product, within[each], matrix_of(each)) for each in places)
            on_worker = partial(_on_block, self.placement.on_gpu)
            blocks_held = [self._blocks[each] for each in held]
            found = self.placement.runner.map_held(on_worker, blocks_held, list(units))
        return zip(places, found, strict=True)

    def _by_variant(self, product: Product, rows: Indices, matrix: Array) -> Array:
        if not self._is_sent(rows):
            return self._here(product, rows, matrix)
        places, parts = zip(*self._by_block(product, rows, lambda _: matrix), strict=True)
        return np.concatenate(parts)[np.argsort(np.concatenate(places))]

    def times(self, weights: Array, rows: Any = None) -> Array:
        """Return G @ weights, where G holds the (samples, rows) allele counts.

        Args:
            weights: [variant, column] numbers, or one column as a vector. The product is of
                float32 if they are, and otherwise of float64. A CuPy array stays on the GPU.
            rows: the variants, as a slice, indices or flags; by default, all.
        """
        rows, product = self._numbers(rows), partial(products.times, samples=self.samples)
        matrix = _as_matrix(weights, len(rows))
        if len(self) <= block_size(self.samples) or not len(rows) or products.is_on_gpu(matrix):
            total = self._here(product, rows, matrix)
        else:
            parts = self._by_block(product, rows, matrix.__getitem__)
            total = reduce(operator.iadd, (each for _, each in parts))
        return total.reshape(self.samples, *weights.shape[1:])

    def transposed_times(self, values: Array, rows: Any = None) -> Array:
        """Return G.T @ values, for [sample, column] values. Otherwise see `times`."""
        rows, matrix = self._numbers(rows), _as_matrix(values, self.samples)
        product = self._by_variant(products.transposed_times, rows, matrix)
        return product.reshape(len(rows), *values.shape[1:])

    def genotype_sums(self, values: Array, rows: Any = None) -> Array:
        """Return [variant, (heterozygotes, homozygotes), column] sums. See `transposed_times`."""
        rows, matrix = self._numbers(rows), _as_matrix(values, self.samples)
        sums = self._by_variant(products.genotype_sums, rows, matrix)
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
        """Return [value, set, cell] sums of up to four rows of people's values."""
        planes, sums = wide(self.planes), np.zeros((len(sets), 3 ** sets.shape[1], bits.SUMMED))
        padded = np.zeros((64 * planes.shape[2], bits.SUMMED))
        padded[: self.samples, : len(values)] = np.transpose(values)
        sets, least = np.ascontiguousarray(sets, np.int64), 1 + 2**18 // self.samples
        run_on_rows(bits.sum_cells, len(sets), planes, sets, padded, sums, least=least)
        return np.ascontiguousarray(sums.transpose(2, 0, 1)[: len(values)])

    def cell_risks(self, sets: Indices, odds: Floats, factors: Floats) -> Floats:
        """Return [kind, set, cell] sums of risk, of its variance and of log(1 + odds).

        Each person's `odds` are multiplied by the [set, cell] `factors`. Sets have 2 or 3 members.
        """
        sums, planes = np.empty((3, *factors.shape)), wide(self.planes)
        padded = np.pad(odds, (0, 64 * planes.shape[2] - len(odds)))
        run_on_rows(bits.sum_cell_risks, len(sets), planes, sets, padded, factors, sums, least=32)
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

    @cached_property
    def _of_a_few(self) -> "Features":
        """The calls of some people from all over the cohort."""
        words = np.linspace(0, self.samples // 32 - 1, _FEW_PEOPLE // 32).astype(int)
        return Features(self.planes.take(words, axis=2), _FEW_PEOPLE)

    def _above(self, r2: float, first: Indices, second: Indices) -> Flags:
        """Flag the pairs of variants above an r2. In a large cohort a few people rule most out."""
        possible = np.ones(len(first), bool)
        if self.samples > 2 * _FEW_PEOPLE:
            few = self._of_a_few
            possible = np.minimum(few.variances[first], few.variances[second]) < _TOO_RARE
            possible |= few.r2(first, second[:, None])[:, 0] > r2 / 4
        possible[possible] = self.r2(first[possible], second[possible, None])[:, 0] > r2
        return possible

    def prune(self, ordered: Indices, most_r2: float = PRUNED_R2) -> Indices:
        """Keep each of `ordered` unless it is correlated with a neighbour that is already kept."""
        kept = np.ones(len(ordered), bool)
        for block in blocks(len(ordered), 8 * EVERYWHERE):
            places = np.arange(block.start, block.stop)
            near = neighbours(places, len(ordered))
            linked = near < places[:, None]
            first, second = ordered[places[linked.nonzero()[0]]], ordered[near[linked]]
            linked[linked] = self._above(most_r2, first, second)
            for row in np.flatnonzero(linked.any(axis=1)):
                kept[places[row]] = not kept[near[row, linked[row]]].any()
        return ordered[kept]


def _on_block(on_gpu: bool, block: Features, unit: tuple[Product, Indices, Array]) -> Array:
    block.placement = Placement(on_gpu=on_gpu)  # a worker's copy is its own
    return block._here(*unit)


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
