"""Devices: which backends work on this machine, and genotypes that stay on one."""

import importlib
from functools import cache, cached_property
from importlib.util import find_spec

from gpuga.data.arrays import Bits
from gpuga.errors import BackendError
from gpuga.kernels.cpu import Cpu
from gpuga.kernels.processor import Processor
from gpuga.kernels.team import Array
from gpuga.progress import log
from gpuga.work import Shared

GPU_BACKENDS = ("cuda", "cuml")


def _first_line(error: Exception) -> str:
    return next((line.strip() for line in str(error).splitlines() if line.strip()), repr(error))


@cache
def obstacle(name: str) -> str | None:
    """Return why a backend cannot run here and what would help, or None if it can."""
    if name not in GPU_BACKENDS:
        return None
    extra = "cuda" if name == "cuda" else "rapids"
    install = f'In the gpuga folder, run: pip install ".[{extra}]"'
    packages = ["cupy", "numba_cuda", *(["cuml"] if name == "cuml" else [])]
    if absent := [package for package in packages if find_spec(package) is None]:
        verb = "is" if len(absent) == 1 else "are"
        return f"{' and '.join(absent)} {verb} not installed. {install}"
    # A missing driver, an old one and a broken installation each raise an error of their own.
    try:
        importlib.import_module("cupy").zeros(1)
    except Exception as error:
        return (
            f"no usable NVIDIA GPU was found ({_first_line(error)}). "
            "Check that nvidia-smi shows one, with a driver for CUDA 13."
        )
    try:
        importlib.import_module("gpuga.kernels.gpu").check_compiler()
        importlib.import_module(packages[-1])
    except Exception as error:
        return f"its libraries do not load ({_first_line(error)}). {install}"
    return None


def resolve(name: str) -> str:
    """Return the backend that `name` stands for, and log the choice.

    Raises:
        BackendError: if it was asked for by name and cannot run.
    """
    if name != "auto":
        if reason := obstacle(name):
            raise BackendError(
                f"backend={name} cannot run: {reason.rstrip('.')}. Or use backend=cpu."
            )
        log.info("Backend: %s.", name)
        return name
    if reason := obstacle("cuda"):
        log.info("Backend: cpu, because cuda cannot run: %s", reason)
        return "cpu"
    log.info("Backend: cuda, because a GPU is available.")
    return "cuda"


class Resident(Shared):
    """Complete one-hot planes, which each process that works on them uploads once."""

    def __init__(self, planes: Bits, backend: str = "cpu") -> None:
        self.planes, self.backend = planes, backend
        self.on_gpu = backend in GPU_BACKENDS

    @cached_property
    def processor(self) -> Processor:
        """The processor that scores and scans these genotypes."""
        if not self.on_gpu:
            return Cpu()
        from gpuga.kernels.gpu import Gpu

        return Gpu()

    @cached_property
    def on_device(self) -> Array:
        """The planes in the processor's memory."""
        with self.processor.memory_guard():
            return self.processor.xp.asarray(self.planes)
