"""On a first search, compile the scorer in a second process while the search compiles its scans.

Numba compiles on one core. The search needs the scorer last, and then finds it in the disk cache.
"""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import gpuga
from gpuga.hardware import thread_count
from gpuga.kernels.cpu import compile_for_cpu
from gpuga.kernels.disk_cache import awaits_compiling
from gpuga.kernels.svm.boostmode import score_jobs


@contextmanager
def compiling_ahead(threads: int | None) -> Iterator[None]:
    """Run that process for as long as the context lasts, if it would save time."""
    if (threads or thread_count()) == 1 or not awaits_compiling(compile_for_cpu(score_jobs)):
        yield
        return
    quiet = subprocess.DEVNULL
    command = [sys.executable, "-P", "-m", __name__]
    with subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet) as helper:
        try:
            yield
        finally:
            helper.kill()


if __name__ == "__main__":
    gpuga.score_sets([[0], [1], [2]] * 20, [0, 1] * 30, [[0]], backend="cpu")
