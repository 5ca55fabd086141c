"""Bind the kernels to the CPU, where a team is one thread working on vectors."""

import math
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numba
import numpy as np

from gpuga import progress
from gpuga.hardware import thread_count
from gpuga.kernels import simd
from gpuga.kernels.binding import Function, bind
from gpuga.kernels.disk_cache import with_disk_cache
from gpuga.kernels.genotypes.transpose import LINE_VARIANTS
from gpuga.kernels.processor import Processor, ScratchShapes
from gpuga.kernels.scans import carriers
from gpuga.kernels.team import Array, Pack, Scalar

# Kernels allocate nothing, so reference counting (`_nrt`) would only cost time.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_CACHE_LINE = 64
_helper = numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)


def _table_of(row: Array) -> Any:
    return simd.load(row, 0)


def _team_maxima(a: Pack, b: Pack) -> tuple[Scalar, Scalar]:
    return simd.largest(a), simd.largest(b)


_ROOT_HALF = np.float32(math.sqrt(0.5)).view(np.int32)
_LOG_TWO = np.float32(math.log(2))
_SERIES = tuple(np.float32(2 / power) for power in (7, 5, 3, 1))


def _log(values: Pack) -> Pack:
    """Split off a power of two, and sum the series of log m = 2 atanh((m - 1) / (m + 1))."""
    exponent = (simd.float_bits(values) - _ROOT_HALF) >> 23
    mantissa = simd.bits_float(simd.float_bits(values) - (exponent << 23))
    ratio = (mantissa - 1) / (mantissa + 1)
    square, series = ratio * ratio, simd.spread(_SERIES[0])
    for coefficient in _SERIES[1:]:
        series = simd.fma(series, square, coefficient)
    return simd.fma(simd.to_float(exponent), _LOG_TWO, ratio * series)


_STORES_MATRIX = "+avx512vpopcntdq" not in simd.features()
_MATRIX_ENTRIES, _LEAST_STORED_CELLS = 1 << 25, 1024
"""All threads share so many entries, since a matrix far beyond the cache is slow to read."""
_VECTORISED = (
    "load store spread ramp where maximum fma to_float float_bits bits_float popcount lookup "
    "flag_bits team_sum claim"
)
_PRIMITIVES = {
    "PACK": simd.WIDTH,
    "STORES_MATRIX": _STORES_MATRIX,
    "item": _helper(lambda row, at: row[np.uint64(at)]),
    "table_of": _helper(_table_of),
    "team_maxima": _helper(_team_maxima),
    "log": _helper(_log),
    **{name: getattr(simd, name) for name in _VECTORISED.split()},
}


# The cache does not know whether NUMBA_BOUNDSCHECK was set, so the name says it.
_VARIANT = "checked" if numba.config.BOUNDSCHECK else "cpu"
_PRIMITIVES |= {"COLUMNS": LINE_VARIANTS, "tile_rows": _helper(lambda order: 1)}
_PRIMITIVES |= {
    each.__name__: numba.njit(no_cpython_wrapper=True, **_OPTIONS)(
        bind(each, _PRIMITIVES, _helper, _VARIANT)
    )
    for each in (carriers.list_rows, carriers.count_tile)
}


@cache
def compile_for_cpu(kernel: Function) -> Any:
    """Return `kernel` over the CPU's primitives; its first call compiles or loads it."""
    return with_disk_cache(numba.njit(**_OPTIONS)(bind(kernel, _PRIMITIVES, _helper, _VARIANT)))


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """Return a pool of this process's own: a forked child inherits no threads."""
    return ThreadPoolExecutor(threads)


def on_threads(function: Function, calls: list[tuple[Any, ...]], at_once: bool = False) -> None:
    """Make the calls on the threads or, `at_once`, in this one, which Ctrl-C must then wait for."""
    if at_once:
        for call in calls:
            function(*call)
    else:
        list(_pool(thread_count(), os.getpid()).map(lambda call: function(*call), calls))


def _compiled(kernel: Function, example: tuple[Any, ...]) -> Any:
    """Return a kernel that is ready for such arguments, and say so if that takes a while."""
    function = compile_for_cpu(kernel)
    if not function.signatures:
        with progress.compiling("CPU"):
            function.compile(tuple(map(numba.typeof, example)))
    return function


class Cpu(Processor):
    """Runs one team on each thread that `hardware.thread_count` allows."""

    counts_carriers = True

    def stored_cells(self) -> int:
        """See `Processor.stored_cells`."""
        share = math.isqrt(_MATRIX_ENTRIES // thread_count())
        return max(share, _LEAST_STORED_CELLS) * _STORES_MATRIX

    def empty(self, shape: tuple[int, ...], dtype: type) -> Array:
        """See `Processor.empty`. It shares no cache line with another array."""
        size = math.prod(shape) * np.dtype(dtype).itemsize
        raw = np.empty(size + 2 * _CACHE_LINE, np.uint8)
        start = -raw.ctypes.data % _CACHE_LINE
        return raw[start : start + size].view(dtype).reshape(shape)

    def run(
        self,
        kernel: Function,
        arguments: Callable[..., tuple[Any, ...]],
        *,
        jobs: int,
        lanes: int = 1,
        scratch: ScratchShapes = (),
    ) -> None:
        """See `Processor.run`."""
        counter = np.zeros(1, np.int32)
        calls = [
            (counter, *arguments(*(self.empty((1, *shape), dtype) for shape, dtype in scratch)))
            for _ in range(max(1, min(thread_count(), jobs)))
        ]
        try:
            on_threads(_compiled(kernel, calls[0]), calls)
        finally:
            counter[0] = jobs  # after Ctrl-C, each team stops at its next job


def run_on_rows(
    kernel: Function,
    rows: int,
    *arguments: Any,
    work: tuple[int, int] | None = None,
    least: int = 256,
) -> None:
    """Run `kernel(start, stop, *arguments)` over spans of at least `least` rows, on the threads.

    Given the shape of `work`, each call also gets a float64 array of its own.
    """
    step = max(least, -(-rows // (32 * thread_count())))
    calls = [
        (start, min(start + step, rows), *arguments, *([np.empty(work)] if work else []))
        for start in range(0, rows, step)
    ]
    if calls:
        on_threads(_compiled(kernel, calls[0]), calls, at_once=1 in (len(calls), thread_count()))
