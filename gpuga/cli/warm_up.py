"""On a first search, a second process compiles the screen of triples and the scorer.

Numba compiles on one core. The search needs those two last, and then finds them in the disk cache.
"""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

import gpuga
from gpuga.genotypes import Features, Resident
from gpuga.hardware import thread_count
from gpuga.kernels.cpu import compile_for_cpu
from gpuga.kernels.disk_cache import awaits_compiling
from gpuga.kernels.scans.screen import screen_triples
from gpuga.kernels.svm.boostmode import score_jobs
from gpuga.scans.plan import Plan, Scope
from gpuga.scans.staging import stage
from gpuga.scans.weighting import Weighting
from gpuga.stats.case_control import CaseControl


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


def _compile_triples() -> None:
    """Launch a job of no triples. A real scan would first compile the screen of pairs."""
    features = Features.of(np.array([[0, 1, 2] * 20] * 3))
    weighting = Weighting.of(CaseControl(np.arange(60, dtype=np.int8) % 2), np.ones(60))
    plan = Plan.of(features, Scope(2, *np.ones((2, 3), bool)), weighting, "joint", 1)
    stage(Resident(features), plan).launch(screen_triples, 3, np.zeros((1, 5), np.int32), 0, 1)


if __name__ == "__main__":
    _compile_triples()
    gpuga.score_sets([[0], [1], [2]] * 20, [0, 1] * 30, [[0]], backend="cpu")
