"""A GPU is trusted only after it has given the CPU's answers."""

import logging

import pandas as pd
import pytest

import gpuga
from gpuga import device as devices
from gpuga.cli.main import main
from gpuga.validate import self_test
from tests import warps


def miscount_one_cell(card, monkeypatch):
    def store_four(row, at, values):
        row[at : at + 4] = values
        row[at] += at == 200

    counting = warps.played_warp().tensor_cores
    monkeypatch.setattr(counting, "_store_four", warps.Compiled(store_four))
    return "failed its self-test at counting pairs"


def swap_two_lanes(card, monkeypatch):
    def swapped(step, values):
        return [*values[:3], values[4], values[3], *values[5:]] if step == "shuffle" else values

    card.fault = swapped
    monkeypatch.delitem(self_test.CHECKS, "counting pairs")  # sums do not mind the swap
    monkeypatch.delitem(self_test.CHECKS, "counting triples")
    return "failed its self-test at scoring in teams of 32"


def unpack_backwards(card, monkeypatch):
    unpack = card.cupy.unpackbits
    monkeypatch.setattr(card.cupy, "unpackbits", lambda octets, bitorder: unpack(octets))
    for name in list(self_test.CHECKS)[:-2]:
        monkeypatch.delitem(self_test.CHECKS, name)
    return "failed its self-test at multiplying by the genotypes (its answers differ"


def be_a_v100(card, monkeypatch):
    card.capability = 7, 0
    return "compute capability 7.0, and CUDA's compiler needs 7.5"


@pytest.fixture(autouse=True)
def own_checks(monkeypatch):
    monkeypatch.setattr(self_test, "CHECKS", dict(self_test.CHECKS))


@pytest.mark.parametrize("fault", [miscount_one_cell, swap_two_lanes, unpack_backwards, be_a_v100])
@pytest.mark.slow
def test_a_faulty_gpu_is_not_used(untested_device, monkeypatch, caplog, capsys, tmp_path, fault):
    reason = fault(untested_device, monkeypatch)
    bed = gpuga.simulate(samples=200, variants=30, out=tmp_path).bed
    with caplog.at_level(logging.INFO, "gpuga"):
        result = gpuga.scan(bed)
    assert result.backend == "cpu"
    pd.testing.assert_frame_equal(
        result.tables["pairs"], gpuga.scan(bed, backend="cpu").tables["pairs"]
    )
    assert reason in caplog.text

    assert main(["scan", f"input={bed}", "backend=cuda", f"out={tmp_path / 'run'}"]) == 2
    message = " ".join(capsys.readouterr().err.split())
    assert reason in message
    assert "backend=cpu" in message
    assert not list(tmp_path.rglob("passed-*"))


def test_a_pass_holds_for_one_card_and_one_set_of_kernels(untested_device, monkeypatch):
    monkeypatch.setattr(self_test, "CHECKS", {"32": self_test.CHECKS["scoring in teams of 32"]})

    def is_tested_in_a_new_run():
        self_test._distrust.cache_clear()
        untested_device.launches.clear()
        assert self_test.resolve("auto") == "cuda"
        return bool(untested_device.launches)

    assert [is_tested_in_a_new_run(), is_tested_in_a_new_run()] == [True, False]
    untested_device.name = b"Another"
    assert [is_tested_in_a_new_run(), is_tested_in_a_new_run()] == [True, False]
    monkeypatch.setattr(self_test, "source_digest", lambda: "edited")
    assert is_tested_in_a_new_run()


def test_the_checks_cover_every_kernel_and_kind_of_team(untested_device, monkeypatch):
    launched = set()
    monkeypatch.setattr(
        warps, "launch", lambda kernel, variant, *_: launched.add((kernel.__name__, *variant[:2]))
    )
    for name in list(self_test.CHECKS)[-2:]:  # array code, which launches no team
        monkeypatch.delitem(self_test.CHECKS, name)
    assert all(fault for _, fault in self_test.run_checks())
    assert launched == {
        *((name, 128, True) for name in ("screen_pairs", "screen_triples")),
        *(("score_jobs", *team) for team in ((32, True), (128, True), (128, False), (384, False))),
    }


def test_doctor_tests_afresh_and_withdraws_a_pass(device, monkeypatch):
    monkeypatch.setattr(self_test, "CHECKS", {"adding up": lambda: False})
    monkeypatch.setattr("gpuga.commands.doctor.BACKENDS", ["cpu"])
    assert self_test.resolve("auto") == "cuda"
    diagnosis = gpuga.doctor()
    assert not diagnosis.healthy
    assert "self-test  adding up: its answers differ" in str(diagnosis)
    assert "GPU 0: Stand-in, compute capability 9.0, 1 GiB, driver for CUDA 13.0" in str(diagnosis)
    assert self_test.resolve("auto") == "cpu"


def test_a_machine_without_a_driver_is_not_told_to_install_cuda(monkeypatch, caplog):
    monkeypatch.setattr(devices, "has_driver", lambda: False)
    with caplog.at_level(logging.INFO, "gpuga"):
        assert self_test.resolve("auto") == "cpu"
    assert caplog.messages == ["Backend: cpu."]
