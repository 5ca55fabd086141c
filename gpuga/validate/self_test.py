"""Choose a backend. A GPU must first give the CPU's answers to a few jobs."""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

import numpy as np

from gpuga import device, progress
from gpuga.atomic import cache_folder
from gpuga.device import GPU_BACKENDS
from gpuga.errors import BackendError
from gpuga.genotypes import Features, Placement, Resident
from gpuga.hardware import versions
from gpuga.ifga.svm.fused import FusedSvm
from gpuga.ifga.svm.model import Batch
from gpuga.kernels.binding import source_digest
from gpuga.progress import log
from gpuga.scans.exhaustive import scan_sets
from gpuga.scans.plan import Plan, Scope
from gpuga.scans.weighting import Weighting
from gpuga.settings import Svm
from gpuga.stats.case_control import CaseControl, calls_case
from gpuga.stats.folds import cross_validation
from gpuga.validate import statistics
from gpuga.work import Runner

_MOST_DIFFERING, _USUAL_GAP = 0.01, 0.01
"""Rounding can move an over-sampling draw, and with it a few predictions."""


def _cohort(people: int, variants: int) -> tuple[Features, CaseControl]:
    rng = np.random.default_rng([people, variants])
    calls = rng.binomial(2, rng.uniform(0.2, 0.5, (variants, 1)), (variants, people))
    status = rng.random(people) < 0.3 + 0.15 * calls[0]
    return Features.of(calls), CaseControl(status.astype(np.int8))


def _scans_agree(order: int, variants: int) -> bool:
    """List every set, which shows every count, and then the best, which takes the screen."""
    features, outcome = _cohort(700, variants)
    weighting = Weighting.of(outcome, np.linspace(0.1, 2, len(outcome)))
    scope = Scope(order, *np.ones((2, variants), bool))
    for keep in scope.size, 10:
        plan = Plan.of(features, scope, weighting, "interaction", keep)
        ours, theirs = (
            scan_sets(Resident(features, name), plan, Runner()).best for name in ("cpu", "cuda")
        )
        if not all(map(np.array_equal, ours, theirs)):
            return False
    return True


def _scores_agree(people: int, markers: int) -> bool:
    features, outcome = _cohort(people, markers)
    split = cross_validation(outcome, 2, (0, 0))
    both = [FusedSvm(Resident(features, name), Svm()) for name in ("cpu", "cuda")]
    ours, theirs = (each.held_out_decisions(split, range(markers)) for each in both)
    counts = [each.counts(Batch.of(split, [range(markers)] * 2)) for each in both]
    return bool(
        np.mean(calls_case(ours) != calls_case(theirs)) <= _MOST_DIFFERING
        and np.median(abs(ours - theirs)) <= _USUAL_GAP
        and abs(counts[0] - counts[1]).max() <= _MOST_DIFFERING * people
    )


def _products_agree() -> bool:
    """Multiply by small whole numbers, whose sums are exact in any order."""
    features, _ = _cohort(700, 300)
    gpu, rows = Resident(features, "cuda").processor, np.arange(299, 0, -2)
    rng = np.random.default_rng(0)
    for product, length in (features.times, len(rows)), (features.transposed_times, 700):
        matrix = rng.integers(-4096, 4096, (length, 3)).astype(np.float32)
        theirs = gpu.to_host(product(gpu.upload(matrix), rows))
        if not np.array_equal(product(matrix, rows), theirs):
            return False
    return True


def _statistics_agree() -> bool:
    features, outcome = _cohort(700, 100)
    both = features, features.placed(Placement(on_gpu=True))
    ours, theirs = (statistics.jobs(each, outcome) for each in both)
    return all(statistics.gap(ours[name](), theirs[name]()) < statistics.TOLERANCE for name in ours)


CHECKS: dict[str, Callable[[], bool]] = {
    "counting pairs": partial(_scans_agree, 2, 70),
    "counting triples": partial(_scans_agree, 3, 36),
    "scoring in teams of 32": partial(_scores_agree, 300, 4),
    "scoring in teams of 128": partial(_scores_agree, 600, 7),
    "scoring in teams of 128, past shared memory": partial(_scores_agree, 1900, 7),
    "scoring in teams of 384": partial(_scores_agree, 2500, 8),
    "multiplying by the genotypes": _products_agree,
    "components, tests and the whole genome": _statistics_agree,
}


def run_checks() -> Iterator[tuple[str, str | None]]:
    """Yield each check's name, and what went wrong if anything did."""
    for name, agrees in CHECKS.items():
        try:
            fault = None if agrees() else "its answers differ from the CPU's"
        except Exception as error:  # a compiler, a driver and a kernel each fail in their own way
            fault = f"{type(error).__name__}: {device.first_line(error)}"
        yield name, fault


def _record() -> Path:
    """Return the file that marks a pass of this card, driver, libraries and kernels."""
    tested = repr([device.describe_gpu(), versions(), source_digest()])
    return cache_folder() / f"passed-{hashlib.sha256(tested.encode()).hexdigest()[:16]}"


def remember(passed: bool) -> None:
    """Keep a pass for later runs, or forget one. Where nothing can be written, each run tests."""
    with suppress(OSError):
        if passed:
            _record().parent.mkdir(parents=True, exist_ok=True)
            _record().touch()
        else:
            _record().unlink(missing_ok=True)
    _distrust.cache_clear()


@cache
def _distrust() -> str | None:
    if os.path.exists(_record()):
        return None
    with progress.stage("Testing the GPU (first run only, a minute or two)") as update:
        for done, (name, fault) in enumerate(run_checks(), 1):
            if fault:
                return (
                    f"the GPU failed its self-test at {name} ({fault}). Run gpuga doctor, and "
                    "report what it prints."
                )
            update(done, len(CHECKS))
    remember(passed=True)
    return None


def resolve(name: str) -> str:
    """Return the backend that `name` stands for, and log the choice.

    Raises:
        BackendError: if it was asked for by name and cannot run.
    """
    wanted = name if name != "auto" else "cuda" if device.has_driver() else "cpu"
    reason = (device.obstacle(wanted) or _distrust()) if wanted in GPU_BACKENDS else None
    if reason is None:
        log.info("Backend: %s.", wanted)
        return wanted
    if name != "auto":
        raise BackendError(f"backend={name} cannot run: {reason.rstrip('.')}. Or use backend=cpu.")
    log.info("Backend: cpu, because cuda cannot run: %s", reason)
    return "cpu"
