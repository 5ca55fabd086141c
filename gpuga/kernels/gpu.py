"""Launch the kernels on an NVIDIA GPU, over CuPy arrays."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import cupy
import numpy as np

from gpuga import progress
from gpuga.errors import ResourceError
from gpuga.hardware import GIB
from gpuga.kernels import warp
from gpuga.kernels.binding import Function
from gpuga.kernels.cuda_api import cuda, nvrtc, nvvm
from gpuga.kernels.processor import Processor, ScratchShapes
from gpuga.kernels.scans import tensor_cores
from gpuga.kernels.team import Array

_SHARED_BYTES = 48 * 1024 - warp.BOARD_BYTES
"""Any GPU gives a block this much without being asked."""


def _on_device(argument: Any) -> Any:
    if isinstance(argument, tuple):
        return type(argument)(*map(_on_device, argument))
    on_gpu = isinstance(argument, cupy.ndarray)
    return cuda.as_cuda_array(argument, sync=False) if on_gpu else argument


class Gpu(Processor):
    """Runs one team in each block, with as many blocks as the device holds at once."""

    xp = cupy
    is_gpu = True

    def __init__(self) -> None:
        self._device = cupy.cuda.Device()
        self.ampere = int(self._device.compute_capability) >= 80
        self.tile_words = tensor_cores.WORDS if self.ampere else Processor.tile_words
        # Later cards imitate the product of bit matrices, and earlier ones lack it.
        self.scan_speed = 60.0 if 80 <= int(self._device.compute_capability) < 100 else 6.0
        attributes = self._device.attributes
        self._multiprocessors = attributes["MultiProcessorCount"]
        self._registers = attributes["MaxRegistersPerMultiprocessor"]

    def free_memory(self) -> int:
        """Return the bytes that CuPy can still allocate."""
        pool = cupy.get_default_memory_pool()
        free = self._device.mem_info[0] + pool.free_bytes()
        return int(min(free, (pool.get_limit() or math.inf) - pool.used_bytes()))

    def run(
        self,
        kernel: Function,
        arguments: Callable[..., tuple[Any, ...]],
        *,
        jobs: int,
        lanes: int,
        scratch: ScratchShapes = (),
    ) -> None:
        """See `Processor.run`. This returns once the kernel is queued."""
        sizes = [math.prod(shape) * np.dtype(dtype).itemsize for shape, dtype in scratch]
        variant = warp.Variant(lanes, sizes[0] <= _SHARED_BYTES, self.ampere)
        resident = self._multiprocessors * (self._registers // (warp.WARP_REGISTERS * lanes))
        affordable = self.free_memory() // 2 // sum(sizes)
        teams = max(1, min(jobs, resident, affordable))
        arrays = [cupy.empty((teams, *shape), dtype) for shape, dtype in scratch]
        call = [_on_device(each) for each in (cupy.zeros(1, np.int32), *arguments(*arrays))]
        function = warp.compile_for_gpu(kernel, variant)
        # A stream of CuPy's may be one that does not wait for the default stream.
        current = cupy.cuda.get_current_stream().ptr
        stream = cuda.external_stream(current) if current else 0
        with nullcontext() if function.signatures else progress.compiling("GPU"):
            function[teams, lanes, stream, warp.BOARD_BYTES + sizes[0] * variant.shared](*call)

    def upload(self, array: Array) -> Array:
        """See `Processor.upload`. CuPy's `asarray` would pin up to twice its size, for good."""
        copy = cupy.empty(array.shape, array.dtype)
        copy.set(np.ascontiguousarray(array))
        return copy

    def to_host(self, array: Array) -> Array:
        """See `Processor.to_host`."""
        return np.asarray(cupy.asnumpy(array))

    @contextmanager
    def memory_guard(self) -> Iterator[None]:
        """See `Processor.memory_guard`."""
        try:
            yield
        except MemoryError as error:
            raise ResourceError(
                f"The GPU ran out of memory, with {self.free_memory() / GIB:.1f} GiB free "
                f"({error}) Close other programs that use it, keep fewer variants, or use "
                "backend=cpu."
            ) from error


def capabilities() -> tuple[tuple[int, int], tuple[int, int]]:
    """Return the device's compute capability, and the least that the compiler takes.

    This raises an error unless numba-cuda reaches both the device and its compiler.
    """
    nvvm.NVVM()
    major, minor = cuda.get_current_device().compute_capability
    return (major, minor), min(nvrtc.get_supported_ccs())
