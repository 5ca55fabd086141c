"""Without a GPU: the tensor cores' tile count, on threads that play the instruction."""

import threading
from concurrent.futures import ThreadPoolExecutor
from types import FunctionType, SimpleNamespace

import numpy as np
import pytest

from gpuga.kernels import pairs

pytest.importorskip("numba_cuda", reason="numba-cuda is not installed")


def count_on_threads(module, *arguments):
    local, barriers, board = threading.local(), [threading.Barrier(32) for _ in range(4)], {}

    def mma(a, b_low, b_high, sums):
        """m16n8k256: lane 4g + t holds words t and t + 4 of rows g and g + 8, and of column g."""
        warp, lane = divmod(local.x, 32)
        board[local.x] = a, (b_low, b_high)
        barriers[warp].wait(60)
        held = [board[32 * warp + each] for each in range(32)]
        barriers[warp].wait(60)

        def product(lower_row, column):
            rows, columns = held[lane // 4 * 4 :][:4], held[4 * column :][:4]
            words = [
                row[0][lower_row + 2 * half] & other[1][half]
                for row, other in zip(rows, columns, strict=True)
                for half in (0, 1)
            ]
            return sum((int(word) & 0xFFFFFFFF).bit_count() for word in words)

        return tuple(sums[at] + product(at // 2, 2 * (lane % 4) + at % 2) for at in range(4))

    def store_four(row, at, values):
        assert at % 4 == 0
        row[at : at + 4] = values

    scope = dict(vars(module))
    for name, value in vars(module).items():
        source = getattr(value, "py_func", value)
        if isinstance(source, FunctionType) and source.__module__ == module.__name__:
            scope[name] = FunctionType(source.__code__, scope)
    scope |= {
        "cuda": SimpleNamespace(threadIdx=local),
        "_and_popcount_mma": mma,
        "_load_two": lambda words, at: (
            tuple(words.reshape(-1, 2)[at // 2]) if at % 2 == 0 else None
        ),
        "_store_four": store_four,
    }

    def run(thread):
        local.x = thread
        scope["count_tile"](*arguments)

    with ThreadPoolExecutor(pairs.TILE_LANES) as pool:
        list(pool.map(run, range(pairs.TILE_LANES)))


def test_the_tensor_cores_count_as_the_plain_kernel_does():
    from gpuga.kernels import tensor_cores

    rows, columns = np.random.default_rng(0).integers(-(2**31), 2**31, (2, 24, 2, 32), np.int32)
    found, expected = np.full((2, 4 * pairs.PITCH), -1, np.float32)
    count_on_threads(tensor_cores, rows, columns, 8, 24, found)
    pairs.count_tile(rows, columns, 8, 24, expected)
    np.testing.assert_array_equal(found, expected)
