import importlib
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from gpuga import device as devices
from gpuga.validate import self_test
from tests import stand_ins, warps


def _memory(value):
    assert type(value) is not np.ndarray, "a host array reached a kernel"
    if isinstance(value, tuple):
        return type(value)(*map(_memory, value))
    return getattr(value, "memory", value)


def _view(array, sync):
    assert array.flags.c_contiguous
    return SimpleNamespace(memory=array.view(np.ndarray))


@pytest.fixture
def untested_device(monkeypatch, tmp_path):
    """A GPU whose memory is NumPy's and whose lanes are played. Tests may change its traits."""
    pytest.importorskip("numba_cuda", reason="numba-cuda is not installed")
    from gpuga.kernels import cuda_api, warp

    card = SimpleNamespace(name=b"Stand-in", capability=(9, 0), free=2**30, stream=0)
    card.allocator, card.fault, card.launches = "pool", None, []

    class Kernel:
        signatures = ()

        def __init__(self, source, variant):
            self.source, self.variant = source, variant

        def __getitem__(self, configuration):
            teams, threads, stream, shared = configuration
            assert threads == self.variant.lanes
            assert shared <= 48 * 1024
            card.launches.append(SimpleNamespace(teams=teams, variant=self.variant, stream=stream))
            return lambda *arguments: warps.launch(
                self.source, self.variant, teams, shared, list(map(_memory, arguments)), card.fault
            )

    def current():
        return SimpleNamespace(compute_capability=card.capability)

    def forget():
        sys.modules.pop("gpuga.kernels.gpu", None)
        obstacle.cache_clear()
        distrust.cache_clear()

    obstacle, distrust = devices.obstacle, self_test._distrust
    card.cupy = stand_ins.install_cupy(monkeypatch, card)
    monkeypatch.setattr(warp, "compile_for_gpu", Kernel)
    monkeypatch.setattr(cuda_api.cuda, "as_cuda_array", _view)
    monkeypatch.setattr(cuda_api.cuda, "external_stream", lambda handle: ("external", handle))
    monkeypatch.setattr(cuda_api.cuda, "get_current_device", current)
    monkeypatch.setattr(devices, "has_driver", lambda: True)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    forget()
    importlib.import_module("gpuga.kernels.gpu")
    yield card
    forget()


@pytest.fixture
def device(untested_device):
    """The same, once it has passed its self-test."""
    self_test.remember(passed=True)
    return untested_device
