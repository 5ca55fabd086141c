"""Without a GPU: every kernel variant compiles for sm_90, with no spills and no float64."""

import re
import shutil
import subprocess
import sysconfig
from pathlib import Path
from types import SimpleNamespace

import numba
import numpy as np
import pytest

from gpuga.data.planes import one_hot
from gpuga.kernels.processor import Processor
from gpuga.models.fused import FusedSvm
from gpuga.models.svm import Batch
from gpuga.settings import Svm
from tests import naive, parity

pytest.importorskip("numba_cuda", reason="numba-cuda is not installed")
PTXAS = shutil.which(
    "ptxas", path=Path(sysconfig.get_path("purelib"), "nvidia/cu13/bin")
) or shutil.which("ptxas")


class LaunchError(Exception):
    """Carries a kernel and its arguments out of the code that would launch it."""


class Recorder(Processor):
    def run(self, kernel, arguments, *, jobs, lanes=1, scratch=()):
        arrays = (np.empty((1, *shape), dtype) for shape, dtype in scratch)
        raise LaunchError(kernel, (np.zeros(1, np.int32), *arguments(*arrays)))


def scoring():
    calls, split = parity.CASES[0].build(60)
    FusedSvm(naive.on(Recorder())(one_hot(calls)), Svm()).counts(Batch.of(split, [[0]]))


def scanning():
    naive.check_pair_scan(naive.on(Recorder()), 0, 60, 5, 0, 1, "joint", 3)


@pytest.mark.skipif(PTXAS is None, reason="ptxas is not installed")
@pytest.mark.parametrize(
    ("work", "lanes", "shared", "capability"),
    [
        (scoring, 32, True, 9),
        (scoring, 128, True, 9),
        (scoring, 128, False, 9),
        (scoring, 384, False, 9),
        (scanning, 128, True, 9),
        (scanning, 128, False, 9),
        (scanning, 128, True, 7),
    ],
)
def test_kernel_compiles(work, lanes, shared, capability, tmp_path, monkeypatch):
    from gpuga.kernels import warp
    from gpuga.kernels.cuda_api import cuda

    target = (9, 0) if capability == 9 else (7, 5)
    monkeypatch.setattr(
        cuda.dispatcher, "get_current_device", lambda: SimpleNamespace(compute_capability=target)
    )
    with pytest.raises(LaunchError) as launch:
        work()
    kernel, arguments = launch.value.args
    variant = warp.Variant(lanes, shared, capability >= 8)
    ptx, _ = cuda.compile_ptx(
        warp.bind_for_gpu(kernel, variant), tuple(map(numba.typeof, arguments)), cc=target
    )
    (tmp_path / "kernel.ptx").write_text(ptx)
    flags = ["-v", "-arch=sm_{}{}".format(*target), f"-maxrregcount={variant.registers}"]
    report = subprocess.run(
        [PTXAS, *flags, "kernel.ptx"], cwd=tmp_path, capture_output=True, text=True, check=True
    ).stderr
    assert set(re.findall(r"(\d+) bytes (?:stack frame|spill)", report)) == {"0"}, report
    assert ".f64" not in ptx
    assert ("mma.sync" in ptx) == (work is scanning and capability >= 8)
