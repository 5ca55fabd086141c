"""The two products: allele counts times a matrix, and their transpose times a matrix.

The functions take complete planes, and the rows of them that are wanted. The matrix is of float32
or float64, as the product will be. If it is a CuPy array, so must the planes be, and the GPU
unpacks them a block at a time for cuBLAS.
"""

import importlib
from collections.abc import Iterator
from types import ModuleType

import numpy as np

from gpuga.arrays import Indices
from gpuga.genotypes.planes import Bits
from gpuga.hardware import thread_count
from gpuga.kernels.binding import Function
from gpuga.kernels.cpu import Cpu, run_on_rows
from gpuga.kernels.genotypes.products import GROUP, TABLE_ROWS, sum_over_people, sum_over_variants
from gpuga.kernels.genotypes.transpose import LINE
from gpuga.kernels.team import Array

_ROW_BYTES = 64
"""Several columns are taken a cache line at a time."""
_TILE = 2
"""The words whose tables are made at once."""
_LONGEST_SPAN = 8192
"""So many totals repay the making of a table, and stay in the cache beside it."""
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


def _slabs(values: Array, words: int) -> Iterator[tuple[slice, Array]]:
    """Yield a few columns at a time, padded with zeros to whole words and a compiled width."""
    width = 1 if values.shape[1] == 1 else _ROW_BYTES // values.itemsize
    for first in range(0, values.shape[1], width):
        some = values[:, first : first + width]
        slab = np.zeros((64 * words, width), values.dtype)
        slab[: len(some), : some.shape[1]] = some
        yield slice(first, first + some.shape[1]), slab


def _summed(
    kernel: Function, planes: Array, rows: Indices, slab: Array, parts: int, size: int
) -> Array:
    """Return [part, plane, total, column] sums, for parts that have `size` totals each."""
    width = slab.shape[1]
    sums = Cpu().empty((parts, 2, size, width), slab.dtype.type)
    sums[:] = 0
    arguments = planes, rows, slab.ravel(), sums.ravel(), (0,) * width, _TILE
    work = 2, _TILE * TABLE_ROWS * width * slab.itemsize // 8
    share = max(-(-parts // thread_count()), _THREAD_CALLS // (size * len(slab) + 1), 1)
    run_on_rows(kernel, parts, *arguments, work=work, least=min(share, _LONGEST_SPAN // size))
    return sums


def _sums_by_slab(planes: Bits, rows: Indices, values: Array) -> Iterator[tuple[slice, Array]]:
    octets = planes.reshape(-1).view(np.uint8)
    for some, slab in _slabs(values, planes.shape[2] // 2):
        sums = _summed(sum_over_people, octets, rows, slab, len(rows), 1)
        yield some, sums[:, :, 0, : some.stop - some.start]


def genotype_sums(planes: Array, rows: Indices, values: Array) -> Array:
    """Return [row, (heterozygotes, homozygotes), column] sums of [sample, column] values."""
    if is_on_gpu(values):
        sums = _cupy().empty((len(rows), 2, values.shape[1]), values.dtype)
        for block, flags in _unpacked(planes, rows, len(values)):
            by_plane = flags.astype(values.dtype).reshape(-1, len(values)) @ values
            sums[block] = by_plane.reshape(len(flags), 2, values.shape[1])
        return sums
    sums = np.empty((len(rows), 2, values.shape[1]), values.dtype)
    for some, found in _sums_by_slab(planes, rows, values):
        sums[:, :, some] = found
    return sums


def transposed_times(planes: Array, rows: Indices, values: Array) -> Array:
    """Return [row, column] sums of allele counts times [sample, column] values."""
    if is_on_gpu(values):
        product = _cupy().empty((len(rows), values.shape[1]), values.dtype)
        for block, flags in _unpacked(planes, rows, len(values)):
            product[block] = (flags[:, 0] + 2 * flags[:, 1]).astype(values.dtype) @ values
        return product
    product = np.empty((len(rows), values.shape[1]), values.dtype)
    for some, sums in _sums_by_slab(planes, rows, values):
        product[:, some] = sums[:, 0] + 2 * sums[:, 1]
    return product


def times(planes: Array, rows: Indices, weights: Array, samples: int) -> Array:
    """Return [sample, column] sums of allele counts times [row, column] weights."""
    if is_on_gpu(weights):
        product = _cupy().zeros((samples, weights.shape[1]), weights.dtype)
        for block, flags in _unpacked(planes, rows, samples):
            product += (flags[:, 0] + 2 * flags[:, 1]).astype(weights.dtype).T @ weights[block]
        return product
    product = np.empty((samples, weights.shape[1]), weights.dtype)
    padded, groups = np.r_[rows, np.zeros(-len(rows) % 64, rows.dtype)], -(-samples // GROUP)
    for some, slab in _slabs(weights, len(padded) // 64):
        sums = _summed(sum_over_variants, planes.view(np.int32), padded, slab, groups, GROUP)
        turned = (sums[:, 0] + 2 * sums[:, 1]).reshape(groups, 32, LINE, -1).swapaxes(1, 2)
        product[:, some] = turned.reshape(groups * GROUP, -1)[:samples, : some.stop - some.start]
    return product
