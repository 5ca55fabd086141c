"""The cores, memory and libraries that this process has."""

import os
import platform
import sys
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import metadata
from pathlib import Path

from gpuga import __version__
from gpuga.errors import ResourceError

GIB = 2**30
_LIBRARIES = (
    *("numpy", "scipy", "numba", "scikit-learn", "pandas", "hydra-core", "distributed"),
    *("numba-cuda", "cupy-cuda13x", "cuml-cu13", "cudf-cu13"),
)
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
_threads = ContextVar("threads", default=0)


def thread_count() -> int:
    """Return the limit in force, or else the number of cores that this process may run on."""
    if threads := _threads.get():
        return threads
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def thread_limit(threads: int) -> Iterator[None]:
    """Run gpuga's kernels on `threads` threads, or for 0 on as many as before."""
    token = _threads.set(threads or _threads.get())
    try:
        yield
    finally:
        _threads.reset(token)


@contextmanager
def thread_pool() -> Iterator[ThreadPoolExecutor]:
    """Yield threads for library calls. Work that has not started is dropped on an error."""
    pool = ThreadPoolExecutor(thread_count())
    # scikit-learn edits the warning filters as it runs, and threads can leave an edit behind.
    with warnings.catch_warnings():
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)


def versions() -> dict[str, str]:
    """Return the versions of gpuga, Python and the libraries that results depend on."""
    found = {
        name: each.version for name in _LIBRARIES for each in metadata.distributions(name=name)
    }
    return {"gpuga": __version__, "python": platform.python_version(), **found}


def _bytes_in(file: str, key: str) -> int:
    """Return an entry of one of Linux's memory reports."""
    return 1024 * int(Path(file).read_text().partition(key + ":")[2].split()[0])


def free_memory() -> int:
    """Return the bytes that can still be allocated, minding a container's limit."""
    if sys.platform != "linux":
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    free = _bytes_in("/proc/meminfo", "MemAvailable")
    if _CONTAINER_LIMIT.exists() and (limit := _CONTAINER_LIMIT.read_text().strip()).isdigit():
        free = min(free, int(limit) - _bytes_in("/proc/self/status", "VmRSS"))
    return free


def require_memory(needed: float, job: str, remedy: str) -> None:
    """Refuse a job before it starts if it needs more bytes than are free."""
    if needed > (free := free_memory()):
        raise ResourceError(
            f"{job} needs {needed / GIB:,.1f} GiB of memory; {free / GIB:,.1f} GiB is free. "
            f"{remedy}"
        )
