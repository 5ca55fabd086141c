"""Which backends work on this machine, and how to build one."""

import importlib
from functools import cache, partial
from importlib.util import find_spec

from gpuga.backends.base import Backend
from gpuga.backends.fused import FusedBackend
from gpuga.backends.literal import LiteralBackend
from gpuga.cohort.planes import Bits
from gpuga.cohort.resident import Resident
from gpuga.errors import BackendError
from gpuga.progress import log
from gpuga.settings import Svm

GPU_BACKENDS = ("cuda", "cuml")
_CUML_CACHE_MIB = 64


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
        return (
            f"{' and '.join(absent)} {'is' if len(absent) == 1 else 'are'} not installed. {install}"
        )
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


def resident_for(name: str, planes: Bits) -> Resident:
    """Return genotypes that live on a resolved backend's kind of processor."""
    return Resident(planes, name in GPU_BACKENDS)


def make_backend(name: str, genotypes: Resident, svm: Svm) -> Backend:
    """Build a resolved backend over genotypes from `resident_for`."""
    if name == "reference":
        from sklearn.svm import SVC

        return LiteralBackend(genotypes, svm, SVC)
    if name == "cuml":
        import cuml.svm

        svc = partial(cuml.svm.SVC, output_type="cupy", cache_size=_CUML_CACHE_MIB)
        # cuML fits on each thread's own stream, outside the GIL. With CuPy's work on the same
        # stream, a job's steps stay in order and the threads' jobs overlap.
        return LiteralBackend(genotypes, svm, svc, lambda: genotypes.processor.xp.cuda.Stream.ptds)
    return FusedBackend(genotypes, svm)
