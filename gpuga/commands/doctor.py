"""`doctor`: what is installed, which backends work, and whether they agree with the reference."""

import platform
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from gpuga import device
from gpuga.arrays import Floats
from gpuga.genotypes import Features, Resident
from gpuga.hardware import GIB, free_memory, thread_count, versions
from gpuga.ifga.svm.backends import make_svm
from gpuga.kernels.binding import source_digest
from gpuga.settings import BACKENDS, Svm
from gpuga.stats.case_control import CaseControl, calls_case
from gpuga.stats.folds import cross_validation
from gpuga.validate.self_test import remember, run_checks

LEAST_AGREEMENT = 0.995


@dataclass(frozen=True, repr=False)
class Diagnosis:
    """What `doctor` found.

    Attributes:
        versions: of gpuga and the libraries that are installed.
        devices: the CPU, and any GPU.
        agreement: for each backend that ran, the share of predictions equal to the reference's.
        obstacles: for each that did not, why.
        self_test: for each of a GPU's checks, "passed" or what went wrong.
        healthy: whether every backend that should work does, and agrees.
    """

    versions: dict[str, str]
    devices: list[str]
    agreement: dict[str, float]
    obstacles: dict[str, str]
    self_test: dict[str, str]
    healthy: bool

    def __repr__(self) -> str:
        installed = ", ".join(f"{name} {version}" for name, version in self.versions.items())
        lines = [installed, f"{platform.platform()}; kernels {source_digest()}", *self.devices, ""]
        for name, share in self.agreement.items():
            state = "works" if share >= LEAST_AGREEMENT else "DISAGREES"
            equal = f"{share:.2%} of its predictions equal the reference's"
            lines.append(
                f"{name:<10} {state}; {'it is the oracle' if name == 'reference' else equal}"
            )
        lines += [f"{name:<10} cannot run: {reason}" for name, reason in self.obstacles.items()]
        lines += [f"self-test  {name}: {outcome}" for name, outcome in self.self_test.items()]
        return "\n".join(
            [*lines, "", "To report a fault, paste all of this. It holds none of your data."]
        )


def _devices() -> list[str]:
    import llvmlite.binding

    features = llvmlite.binding.get_host_cpu_features()
    widest_first = "avx512vpopcntdq", "avx512f", "avx2", "neon"
    vectors = next(filter(features.get, widest_first), "no wide vectors")
    devices = [
        f"CPU: {platform.machine()} with {vectors}, {thread_count()} cores, "
        f"{free_memory() / GIB:.1f} GiB free"
    ]
    with suppress(ImportError, RuntimeError):  # the obstacle says why there is none
        devices += [f"GPU {at}: {device.describe_gpu(at)}" for at in range(device.gpu_count())]
    return devices


def _decisions(name: str) -> Floats:
    rng = np.random.default_rng(0)
    calls = rng.binomial(2, rng.uniform(0.1, 0.5, (10, 1)), (10, 300))
    status = (rng.random(300) < 0.2 + 0.2 * calls[0]).astype(np.int8)
    backend = make_svm(Resident(Features.of(calls), name), Svm())
    split = cross_validation(CaseControl(status), 10, (0, 0))
    sets = [range(size) for size in (1, 2, 3, 5, 7, 10)]
    return np.concatenate([backend.held_out_decisions(split, markers) for markers in sets])


def doctor() -> Diagnosis:
    """Report versions and devices, and check each usable backend against the reference."""
    expected = _decisions("reference")
    agreement = {"reference": 1.0}
    obstacles = {}
    self_test = {}
    if device.obstacle("cuda") is None:
        self_test = {name: fault or "passed" for name, fault in run_checks()}
    healthy = set(self_test.values()) <= {"passed"}
    if self_test:
        remember(passed=healthy)
    for name in (name for name in BACKENDS if name not in ("auto", "reference")):
        if reason := device.obstacle(name):
            obstacles[name] = reason
            continue
        try:
            agreement[name] = float(np.mean(calls_case(_decisions(name)) == calls_case(expected)))
        except Exception as error:  # whatever breaks, the diagnosis must say so and go on
            obstacles[name] = f"it failed with {type(error).__name__}: {error}"
            healthy = False
    healthy &= min(agreement.values()) >= LEAST_AGREEMENT
    return Diagnosis(versions(), _devices(), agreement, obstacles, self_test, healthy)
