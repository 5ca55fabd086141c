"""It runs where users run it: on full and read-only disks, in pipes and in containers."""

import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import gpuga
from gpuga import hardware
from gpuga.io.formats import collecting
from gpuga.run import identity
from gpuga.run.folder import FileCheckpoints
from tests.helpers import Sample, run

SCAN = ["scan", "input=cohort.bed", "scan.top=0"]
ONE_KERNEL = (
    "import numpy as np; from gpuga.genotypes import Calls; "
    "print(Calls.of(np.array([[0, 1, 2]])).unpacked().tolist())"
)


@pytest.fixture(autouse=True)
def cohort(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Sample.random().write(tmp_path, "bed")


def python(*words, env=None, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.run(
        [sys.executable, *words], env=os.environ | (env or {}), text=True, **options
    )


def full_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))


def test_a_damaged_or_full_kernel_cache(tmp_path):
    env = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    assert python("-c", ONE_KERNEL, env=env, preexec_fn=full_disk).stdout == "[[0, 1, 2]]\n"
    python("-c", ONE_KERNEL, env=env)
    for ending in "nbc", "nbi":
        (path,) = tmp_path.glob(f"cache/*/*.{ending}")
        data = path.read_bytes()
        path.write_bytes(
            damaged := data[:200] + bytes(len(data) // 2) + data[200 + len(data) // 2 :]
        )
        assert python("-c", ONE_KERNEL, env=env).stdout == "[[0, 1, 2]]\n"
        assert path.read_bytes() != damaged


def test_nowhere_to_keep_kernels(tmp_path):
    package = Path(gpuga.__file__).parent
    shutil.copytree(package, "gpuga", ignore=shutil.ignore_patterns("__pycache__"))
    Path("gpuga/conf").mkdir(exist_ok=True)
    # A file, so that even root can write nothing there.
    Path("gpuga/kernels/genotypes/__pycache__").touch()
    env = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(tmp_path / "cohort.bed"))
    assert python("-c", ONE_KERNEL, env=env).stdout == "[[0, 1, 2]]\n"


def test_a_damaged_checkpoint_counts_as_none(tmp_path):
    checkpoints = FileCheckpoints(tmp_path)
    checkpoints.save("step", {"a": np.arange(5), "b": np.array("text")})
    whole = (tmp_path / "step.npz").read_bytes()
    restored = 0
    for at in range(len(whole)):
        for damaged in whole[:at], whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :]:
            (tmp_path / "step.npz").write_bytes(damaged)
            if (state := checkpoints.restore("step")) is not None:
                assert (state["a"].tolist(), state["b"]) == ([0, 1, 2, 3, 4], "text")
                restored += 1
    assert 0 < restored < len(whole) / 2


def test_a_closed_pipe_loses_no_result():
    reading, writing = os.pipe()
    os.close(reading)
    ran = python("-m", "gpuga", *SCAN, "out=out", stdout=writing, stderr=writing)
    assert (ran.returncode, gpuga.load("out").data.samples) == (141, 60)
    assert python("-m", "gpuga", "--help", stdout=writing).stderr == ""
    os.close(writing)


def test_a_sweep_on_a_full_disk():
    ran = python("-m", "gpuga", *SCAN, "-m", "seed=0,1", preexec_fn=full_disk)
    assert ran.returncode == 2
    assert "There is no room" in ran.stderr
    assert "Traceback" not in ran.stderr


@pytest.mark.parametrize("kind", ["bed", "vcf", "pgen", "csv"])
def test_a_path_that_is_not_utf8(capsys, kind):
    Path(folder := os.fsdecode(b"Bj\xf6rk")).mkdir()
    written = Sample.random().write(".", kind, "own")
    for path in Path().glob("own.*"):
        path.rename(Path(folder, path.name))
    words = [f"input={folder}/{written}", "pheno.file=cohort.fam", f"out={folder}/out"]
    assert run(capsys, "scan", *words)[0] == 0
    assert gpuga.load(f"{folder}/out").data.samples == 60


@pytest.mark.parametrize("out", ["{name}", "{other}", "~no-such-user/a", "a" * 300])
@pytest.mark.parametrize(
    "words",
    [SCAN, [*SCAN, "-m", "seed=0,1"], ["simulate", "variants=9"]],
    ids=["run", "sweep", "simulate"],
)
def test_odd_output_folders(capsys, words, out):
    assert run(capsys, *words, f"out={out}")[0] == (2 if len(out) == 300 else 0)
    assert not Path("{name}").exists()


def test_a_control_groups_limits_are_respected(monkeypatch):
    monkeypatch.setattr("proclimits.get_memory_budget", lambda: SimpleNamespace(available=1000))
    with pytest.raises(gpuga.ResourceError):
        gpuga.read("cohort.bed")
    monkeypatch.setattr("proclimits.get_cpu_limit", lambda: 0.5)
    monkeypatch.setattr(hardware, "_cpu_quota", hardware._cpu_quota.__wrapped__)
    assert hardware.thread_count() == 1


def test_a_file_that_cannot_fit_is_refused_before_its_checksum(monkeypatch):
    os.truncate("cohort.bed", 3 + 15 * 30_000_000)
    monkeypatch.setattr(identity, "_checksum", None)
    with pytest.raises(gpuga.InputError, match="30,000,000 variants; the limit"):
        gpuga.scan("cohort.bed")


@pytest.mark.parametrize("kind", ["bed", "pgen", "vcf", "csv", "ped"])
def test_limits_apply_after_selection(monkeypatch, kind):
    sample = Sample.random()
    path = sample.write(".", kind)
    monkeypatch.setattr(collecting, "MAX_SAMPLES", 30)
    monkeypatch.setattr(collecting, "MAX_VARIANTS", 3)
    monkeypatch.setattr("gpuga.prepare.whole_file.MOST_CANDIDATES", 1)
    Path("people").write_text("\n".join(sample.people[9:39]))
    Path("variants").write_text("rs2 rs7")
    select = {"keep": "people", "extract": "variants"}
    cohort = gpuga.read(path, select=select, pheno={"file": "cohort.fam"})
    np.testing.assert_array_equal(cohort.genotypes(), sample.calls[9:39, [1, 6]])
    with pytest.raises(gpuga.InputError, match="60 people; the limit is 30"):
        gpuga.read(path, select={"extract": "variants"})


@pytest.mark.slow
def test_the_scorer_that_is_compiled_ahead_is_the_one_that_a_search_needs(tmp_path):
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-m", "gpuga.cli.warm_up"], env=env, check=True)
    program = """
import gpuga
from gpuga.kernels.svm import boostmode
from gpuga.kernels import cpu, disk_cache
from gpuga.kernels.scans import screen
scorer = cpu.compile_for_cpu(boostmode.score_jobs)
assert not disk_cache.awaits_compiling(scorer)
assert disk_cache.awaits_compiling(cpu.compile_for_cpu(screen.screen_pairs))
cohort = gpuga.simulate(samples=200, variants=20).cohort
gpuga.search(cohort, backend="cpu", predictor="svm", ga={"seeds": False, "patience": 2})
assert scorer.stats.cache_hits and not scorer.stats.cache_misses
"""
    subprocess.run([sys.executable, "-c", program], env=env, check=True)
