"""The cores, memory and libraries that this process has."""

import importlib
import math
import os
import platform
import sys
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from gpuga import __version__
from gpuga.errors import ResourceError

GIB = 2**30
_LIBRARIES = (
    *("numpy", "scipy", "numba", "scikit-learn", "pandas", "hydra-core", "distributed"),
    *("numba-cuda", "cupy-cuda13x", "cuml-cu13", "cudf-cu13"),
)
_threads = ContextVar("threads", default=0)


def _control_groups() -> Any:
    """Return the library that reads a container's or a scheduler's limits.

    The GPU check runs from a source folder with only the numerical libraries, and so without it.
    """
    return importlib.import_module("proclimits") if find_spec("proclimits") else None


@cache
def _cpu_quota() -> float:
    limits = _control_groups()
    return (limits and limits.get_cpu_limit()) or math.inf


def thread_count() -> int:
    """Return the limit in force, or else the cores that this process has, within any quota."""
    if threads := _threads.get():
        return threads
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return math.ceil(min(cores or 1, _cpu_quota()))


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


def free_memory() -> int:
    """Return the bytes that can still be allocated, within any control group's limit."""
    if sys.platform != "linux":
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    free = 1024 * int(Path("/proc/meminfo").read_text().partition("MemAvailable:")[2].split()[0])
    limits = _control_groups()
    budget = limits and limits.get_memory_budget()
    return min(free, budget.available) if budget else free


def require_memory(needed: float, job: str, remedy: str) -> None:
    """Refuse a job before it starts if it needs more bytes than are free."""
    if needed > (free := free_memory()):
        raise ResourceError(
            f"{job} needs {needed / GIB:,.1f} GiB of memory; {free / GIB:,.1f} GiB is free. "
            f"{remedy}"
        )
