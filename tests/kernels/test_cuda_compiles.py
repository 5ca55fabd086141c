"""Without a GPU: every kernel goes through the real dispatcher and linker, up to its launch.

Each architecture takes a minute or two, so `GPUGA_TEST_CARDS` lists those to try beside 9.0.
"""

import os
import re
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest

from gpuga.genotypes import Features
from gpuga.ifga.svm.fused import FusedSvm
from gpuga.ifga.svm.model import Batch
from gpuga.kernels.processor import Processor
from gpuga.scans.exhaustive import scan_sets
from gpuga.settings import Svm
from gpuga.work import Runner
from tests import naive, parity

pytest.importorskip("numba_cuda", reason="numba-cuda is not installed")
CARDS = [
    (9, 0),
    *(divmod(int(each), 10) for each in os.environ.get("GPUGA_TEST_CARDS", "").split()),
]
MOST_STACK = 64
"""In bytes. A few spilled registers cost little, and an array in local memory would be more."""


class Recorder(Processor):
    """Keeps each kernel's arguments, and runs none."""

    def __init__(self):
        self.calls = {}

    def run(self, kernel, arguments, *, jobs, lanes=1, scratch=()):
        arrays = (np.empty((1, *shape), dtype) for shape, dtype in scratch)
        self.calls[kernel.__name__] = kernel, (np.zeros(1, np.int32), *arguments(*arrays))


def recorded(name):
    recorder, (calls, split) = Recorder(), parity.CASES[0].build(60)
    FusedSvm(naive.on(recorder)(Features.of(calls)), Svm()).counts(Batch.of(split, [[0]]))
    for order in 2, 3:
        calls, _, plan = naive.random_plan(0, order, 60, 9, "gain", 3)
        scan_sets(naive.on(recorder)(Features.of(calls)), plan, Runner())
    return recorder.calls[name]


@pytest.fixture
def card(monkeypatch):
    """Replace the driver alone: the device, the loading of a linked kernel, and its launch."""
    from numba.cuda import codegen, dispatcher
    from numba.cuda.cudadrv import devices, driver

    from gpuga.kernels import warp

    state = SimpleNamespace(id=0, compute_capability=None, launches=[], reports=[])

    class Verbose(driver._Linker):
        def _get_linker_options(self, *arguments, **options):
            chosen = super()._get_linker_options(*arguments, **options)
            chosen.verbose = chosen.no_cache = True
            return chosen

    def load(library):
        if not state.reports:
            library.get_cubin()
            state.reports.append(library.get_linkerinfo(library._ensure_cc(None)))
        return mock.MagicMock()

    monkeypatch.setattr(driver, "_Linker", Verbose)
    monkeypatch.setattr(devices, "get_context", lambda *_: SimpleNamespace(device=state))
    monkeypatch.setattr(dispatcher, "get_current_device", lambda: state)
    monkeypatch.setattr(codegen.CUDACodeLibrary, "get_cufunc", load)
    monkeypatch.setattr(dispatcher, "launch", lambda *call: state.launches.append(call))
    monkeypatch.setattr(warp, "with_disk_cache", lambda function: function)
    return state


def on_card(argument):
    from numba.cuda.cudadrv import devicearray, driver

    if isinstance(argument, tuple):
        return type(argument)(*map(on_card, argument))
    if not isinstance(argument, np.ndarray):
        return argument
    memory = driver.MemoryPointer(None, driver.binding.CUdeviceptr(256), argument.nbytes)
    strides = np.empty(argument.shape, argument.dtype).strides
    return devicearray.DeviceNDArray(argument.shape, strides, argument.dtype, gpu_data=memory)


@pytest.mark.parametrize(
    ("name", "lanes", "shared"),
    [
        ("score_jobs", 32, True),
        ("score_jobs", 128, True),
        ("score_jobs", 128, False),
        ("score_jobs", 384, False),
        ("screen_pairs", 128, True),
        ("screen_triples", 128, True),
    ],
)
@pytest.mark.parametrize("capability", CARDS, ids="sm_{0[0]}{0[1]}".format)
@pytest.mark.slow
def test_kernel_links_and_launches(card, capability, name, lanes, shared):
    from gpuga.kernels import warp

    card.compute_capability, (kernel, arguments) = capability, recorded(name)
    variant = warp.Variant(lanes, shared, capability >= (8, 0))
    function = warp.compile_for_gpu.__wrapped__(kernel, variant)
    function[2, lanes, 0, warp.BOARD_BYTES](*map(on_card, arguments))

    ((_, configuration, *_),), (report,) = card.launches, card.reports
    (library,) = (each.library for each in function.overloads.values())
    assert configuration.block == (lanes, 1, 1)
    assert library._lto
    assert "sm_{}{}".format(*capability) in report
    assert int(re.search(r"(\d+) registers", report)[1]) <= variant.registers
    assert max(map(int, re.findall(r"(\d+) (?:bytes )?stack", report))) <= MOST_STACK, report
    ptx = library.get_lto_ptx()
    assert ".f64" not in ptx
    assert ("mma.sync" in ptx) == (name != "score_jobs" and variant.ampere)
