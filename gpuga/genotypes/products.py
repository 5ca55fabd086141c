"""The two products: allele counts times a matrix, and their transpose times a matrix.

The functions take complete planes, and the rows of them that are wanted. The matrix is of float32
or float64, as the product will be. If it is a CuPy array, so must the planes be, and the GPU
unpacks them a block at a time for cuBLAS.
"""

import importlib
import math
from collections.abc import Callable, Iterator
from types import ModuleType

import numpy as np

from gpuga.arrays import Indices
from gpuga.genotypes.planes import Bits, word_count
from gpuga.hardware import thread_count
from gpuga.kernels import simd
from gpuga.kernels.cpu import Cpu, compile_for_cpu, on_threads
from gpuga.kernels.genotypes import products as kernels
from gpuga.kernels.genotypes.products import GROUP
from gpuga.kernels.genotypes.transpose import LINE
from gpuga.kernels.team import Array

_ROW_BYTES = 64
"""Many columns are taken a cache line at a time."""
_FEW_COLUMNS = 8 if "+avx2" in simd.features() else 0
"""Up to so many columns of float32 are quicker one at a time, by permuting vectors."""
_WORDS = 60
"""A block has so many words of terms. A power of two would crowd a few sets of the cache."""
_SPAN = 4096
"""A block has up to so many totals, which repay its tables and stay in the cache beside them."""
_THREAD_CALLS = 1 << 22
"""Fewer calls than this are not worth handing to a thread."""
GPU_CALLS = 1 << 26
"""A GPU unpacks so many calls at a time."""


def is_on_gpu(array: Array) -> bool:
    """Say whether an array is CuPy's."""
    return hasattr(array, "__cuda_array_interface__")


def _cupy() -> ModuleType:
    return importlib.import_module("cupy")


def _unpacked(planes: Array, rows: Indices, samples: int) -> Iterator[tuple[slice, Array]]:
    """Yield blocks of `rows` with their [row, plane, sample] bits, on the GPU."""
    step, chosen = max(1, GPU_CALLS // samples), _cupy().asarray(rows)
    for first in range(0, len(rows), step):
        block = slice(first, first + step)
        flags = _cupy().unpackbits(planes[chosen[block]].view(np.uint8), bitorder="little")
        yield block, flags.reshape(-1, 2, 32 * planes.shape[2])[:, :, :samples]


def _slabs(values: Array, terms: int) -> Iterator[tuple[slice, Array]]:
    """Yield the columns in the widths that the kernels take, padded with zeros."""
    few, first = _FEW_COLUMNS if values.dtype == np.float32 else 0, 0
    while left := values.shape[1] - first:
        width = 1 if left <= max(few, 1) else _ROW_BYTES // values.itemsize
        some = slice(first, first := first + min(width, left))
        slab = np.zeros((terms, width), values.dtype)
        slab[: len(values), : min(width, left)] = values[:, some]
        yield some, slab


def _add(codes: Array, slab: Array, sums: Array, tables: Array) -> None:
    """Add a slab's values for a block's terms to the block's totals."""
    arrays = slab.ravel(), sums.ravel(), tables
    if _FEW_COLUMNS and slab.dtype == np.float32 and slab.shape[1] == 1:
        compile_for_cpu(kernels.add_by_lanes)(codes, *arrays)
    else:
        octets = codes.reshape(2 * len(codes), -1).view(np.uint8)
        compile_for_cpu(kernels.add_by_rows)(octets, *arrays, (0,) * slab.shape[1])


def _multiply(
    lay_out: Callable[[slice, slice, Array], None],
    values: Array,
    totals: int,
    take: Callable[[slice, slice, Array], None],
) -> None:
    """Multiply a span of totals at a time, on the threads.

    Args:
        lay_out: fills in the codes of a span of totals and some words of terms.
        values: the [term, column] matrix.
        totals: their number.
        take: gets a span, some columns, and their [pack, plane, lane, column] sums.
    """
    words, empty = word_count(len(values)), Cpu().empty
    slabs = list(_slabs(values, 32 * words))

    def multiply(span: slice) -> None:
        packs = -(-(span.stop - span.start) // GROUP) * 32
        room = empty((packs * 2 * min(_WORDS, words) * LINE,), np.int32)
        tables = empty((1024 * kernels.TABLED_WORDS * _ROW_BYTES,), np.uint8).view(values.dtype)
        sums = [empty((packs, 2, LINE, slab.shape[1]), slab.dtype.type) for _, slab in slabs]
        for each in sums:
            each[:] = 0
        for first in range(0, words, _WORDS):
            count = min(_WORDS, words - first)
            codes = room[: packs * 2 * count * LINE].reshape(packs, 2, count, LINE)
            lay_out(span, slice(first, first + count), codes)
            for (_, slab), each in zip(slabs, sums, strict=True):
                _add(codes, slab[32 * first : 32 * (first + count)], each, tables)
        for (some, _), each in zip(slabs, sums, strict=True):
            take(span, some, each[..., : some.stop - some.start])

    share = max(totals / thread_count(), _THREAD_CALLS / max(1, values.size), 1)
    step = min(_SPAN, GROUP * math.ceil(share / GROUP))
    spans = [(slice(start, min(start + step, totals)),) for start in range(0, totals, step)]
    on_threads(multiply, spans, at_once=1 in (len(spans), thread_count()))


def _over_people(
    planes: Bits, rows: Indices, values: Array, take: Callable[[slice, slice, Array], None]
) -> None:
    """Give `take` each span of `rows` and some columns, with their [row, plane, column] sums."""

    def lay_out(span: slice, words: slice, codes: Array) -> None:
        compile_for_cpu(kernels.codes_of_variants)(signed, rows[span], words.start, codes)

    def in_order(span: slice, some: slice, sums: Array) -> None:
        by_row = sums.swapaxes(1, 2).reshape(-1, 2, sums.shape[3])
        take(span, some, by_row[: span.stop - span.start])

    signed = planes.view(np.int32)
    _multiply(lay_out, values, len(rows), in_order)


def genotype_sums(planes: Array, rows: Indices, values: Array) -> Array:
    """Return [row, (heterozygotes, homozygotes), column] sums of [sample, column] values."""
    if is_on_gpu(values):
        sums = _cupy().empty((len(rows), 2, values.shape[1]), values.dtype)
        for block, flags in _unpacked(planes, rows, len(values)):
            by_plane = flags.astype(values.dtype).reshape(-1, len(values)) @ values
            sums[block] = by_plane.reshape(len(flags), 2, values.shape[1])
        return sums
    sums = np.empty((len(rows), 2, values.shape[1]), values.dtype)

    def take(span: slice, some: slice, found: Array) -> None:
        sums[span, :, some] = found

    _over_people(planes, rows, values, take)
    return sums


def transposed_times(planes: Array, rows: Indices, values: Array) -> Array:
    """Return [row, column] sums of allele counts times [sample, column] values."""
    if is_on_gpu(values):
        product = _cupy().empty((len(rows), values.shape[1]), values.dtype)
        for block, flags in _unpacked(planes, rows, len(values)):
            product[block] = (flags[:, 0] + 2 * flags[:, 1]).astype(values.dtype) @ values
        return product
    product = np.empty((len(rows), values.shape[1]), values.dtype)

    def take(span: slice, some: slice, sums: Array) -> None:
        product[span, some] = sums[:, 0] + 2 * sums[:, 1]

    _over_people(planes, rows, values, take)
    return product


def times(planes: Array, rows: Indices, weights: Array, samples: int) -> Array:
    """Return [sample, column] sums of allele counts times [row, column] weights."""
    if is_on_gpu(weights):
        product = _cupy().zeros((samples, weights.shape[1]), weights.dtype)
        for block, flags in _unpacked(planes, rows, samples):
            product += (flags[:, 0] + 2 * flags[:, 1]).astype(weights.dtype).T @ weights[block]
        return product
    product = np.empty((samples, weights.shape[1]), weights.dtype)
    signed, padded = planes.view(np.int32), np.r_[rows, np.zeros(-len(rows) % 64, rows.dtype)]

    def lay_out(span: slice, words: slice, codes: Array) -> None:
        some, packs = padded[32 * words.start :], Cpu().empty((GROUP,), np.int32)
        compile_for_cpu(kernels.codes_of_people)(signed, some, span.start // 32, codes, packs)

    def take(span: slice, some: slice, sums: Array) -> None:
        by_group = (sums[:, 0] + 2 * sums[:, 1]).reshape(-1, 32, LINE, sums.shape[3])
        by_person = by_group.swapaxes(1, 2).reshape(-1, sums.shape[3])
        product[span, some] = by_person[: span.stop - span.start]

    _multiply(lay_out, weights, samples, take)
    return product
