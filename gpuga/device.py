"""Devices: which backends work on this machine, and their processors."""

import ctypes
import importlib
import os
from functools import cache
from importlib.util import find_spec
from types import ModuleType

from gpuga.hardware import GIB
from gpuga.kernels.cpu import Cpu
from gpuga.kernels.processor import Processor

GPU_BACKENDS = ("cuda", "cuml")


def first_line(error: Exception) -> str:
    """Return the gist of a library's error."""
    return next((line.strip() for line in str(error).splitlines() if line.strip()), repr(error))


@cache
def has_driver() -> bool:
    """Say whether an NVIDIA driver is installed."""
    try:
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return False
    return True


def import_rapids(name: str) -> ModuleType:
    """Import cuML or cuDF. Each gives CuPy an allocator without a pool, which is undone."""
    cuda = importlib.import_module("cupy").cuda
    allocator = cuda.get_allocator()
    try:
        return importlib.import_module(name)
    finally:
        cuda.set_allocator(allocator)


def gpu_count() -> int:
    """Return the number of GPUs that this process can see."""
    return int(importlib.import_module("cupy").cuda.runtime.getDeviceCount())


def describe_gpu(number: int | None = None) -> str:
    """Name a GPU and its driver; by default, the one in use."""
    runtime = importlib.import_module("cupy").cuda.runtime
    gpu = runtime.getDeviceProperties(runtime.getDevice() if number is None else number)
    major, minor = divmod(runtime.driverGetVersion() // 10, 100)
    return (
        f"{gpu['name'].decode()}, compute capability {gpu['major']}.{gpu['minor']}, "
        f"{gpu['totalGlobalMem'] / GIB:.0f} GiB, driver for CUDA {major}.{minor}"
    )


@cache
def obstacle(name: str) -> str | None:
    """Return why a backend cannot run here and what would help, or None if it can."""
    if name not in GPU_BACKENDS:
        return None
    if not has_driver():
        return "this machine has no NVIDIA driver. It needs a GPU, with a driver for CUDA 13."
    extra = "cuda" if name == "cuda" else "rapids"
    install = f'In the gpuga folder, run: pip install ".[{extra}]"'
    packages = ["cupy", "numba_cuda", *(["cuml"] if name == "cuml" else [])]
    if absent := [package for package in packages if find_spec(package) is None]:
        verb = "is" if len(absent) == 1 else "are"
        return f"{' and '.join(absent)} {verb} not installed. {install}"
    # A missing card, an old driver and a broken installation each raise an error of their own.
    try:
        importlib.import_module("cupy").zeros(1)
    except Exception as error:
        return (
            f"no usable NVIDIA GPU was found ({first_line(error)}). "
            "Check that nvidia-smi shows one, with a driver for CUDA 13."
        )
    try:
        own, least = importlib.import_module("gpuga.kernels.gpu").capabilities()
        if name == "cuml" and own >= least:
            import_rapids("cuml")
    except Exception as error:
        return f"its libraries do not load ({first_line(error)}). {install}"
    if own < least:
        return (
            f"the GPU has compute capability {own[0]}.{own[1]}, and CUDA's compiler needs "
            f"{least[0]}.{least[1]}. Use a newer card."
        )
    return None


def processor_for(backend: str) -> Processor:
    """Return the processor that a backend computes on."""
    if backend not in GPU_BACKENDS:
        return Cpu()
    from gpuga.kernels.gpu import Gpu

    return Gpu()
