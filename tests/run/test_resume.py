"""Long runs survive: interruptions, full disks, other processes and lost workers."""

import errno
import os
import random
import subprocess
import sys
import time
import tomllib
import uuid
from pathlib import Path

import filelock
import pandas as pd
import psutil
import pytest
from packaging.requirements import Requirement

import gpuga
from gpuga.ifga import evolution, proposals
from gpuga.run import cluster, folder
from gpuga.scans import exhaustive
from gpuga.schema import flatten
from gpuga.validate import permutation
from gpuga.work import Checkpoints, Shared
from tests import stand_ins
from tests.helpers import findings

SEARCH = {
    "backend": "cpu",
    "ga": {"population": 40, "patience": 4, "max_sets": 1e4},
    "validation": {"folds": 3, "outer_folds": 3, "permutations": 6, "baselines": False},
}
IN_SMALL_STEPS = """
import sys
from gpuga.cli.main import main
from gpuga.ifga import evolution
from gpuga.run import folder
from gpuga.scans import exhaustive
from gpuga.validate import permutation
evolution.SLICE_SECONDS = folder.CHECKPOINT_SECONDS = 0
exhaustive.UNIT_WORK, permutation.CPU_WAVE = 4e9, 4
sys.exit(main())
"""


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    made = gpuga.simulate(
        samples=300,
        variants=250,
        heritability=0.12,
        missing=0.02,
        out=tmp_path_factory.mktemp("cohort"),
    )
    return made.bed, findings(gpuga.search(made.bed, **SEARCH))


@pytest.fixture
def small_steps(monkeypatch):
    monkeypatch.setattr(evolution, "SLICE_SECONDS", 0)
    monkeypatch.setattr(folder, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(exhaustive, "UNIT_WORK", 4e9)
    monkeypatch.setattr(permutation, "CPU_WAVE", 4)


@pytest.mark.slow
@pytest.mark.parametrize(
    "fault",
    [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")],
    ids=["Ctrl-C", "full disk"],
)
def test_a_run_that_fails_at_every_third_write_still_gets_there(
    undisturbed, tmp_path, monkeypatch, small_steps, fault
):
    bed, expected, writes, stages = *undisturbed, [], set()

    def fsync(descriptor):
        writes.append(descriptor)
        if len(writes) % 3 == 0 and not (tmp_path / "variants.tsv").exists():
            raise fault

    monkeypatch.setattr(os, "fsync", fsync)
    for attempt in range(100):  # noqa: B007
        try:
            result = gpuga.search(bed, **SEARCH, out=tmp_path)
            break
        except KeyboardInterrupt, gpuga.ResourceError:
            stages |= {path.stem.partition("-")[0] for path in tmp_path.rglob("*.npz")}
            assert not list(tmp_path.rglob("*.partial"))
    assert attempt > 8
    assert stages >= {"pairs", "triples", "search", "permutations"}
    assert findings(result) == findings(gpuga.load(tmp_path)) == expected


@pytest.mark.slow
def test_a_process_killed_at_random_moments(undisturbed, tmp_path):
    bed, expected = undisturbed
    words = [f"{name}={value}" for name, value in flatten(SEARCH).items()]
    command = [
        sys.executable,
        "-c",
        IN_SMALL_STEPS,
        "search",
        f"input={bed}",
        f"out={tmp_path}",
        *words,
    ]
    rng = random.Random(0)
    kills = 0

    def state():
        return {
            (entry.name, entry.inode())
            for root, _, _ in os.walk(tmp_path / "checkpoints")
            for entry in _entries(root)
        }

    for _ in range(4):
        before = state()
        with subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as process:
            while process.poll() is None and state() == before:
                time.sleep(0.002)
            time.sleep(rng.uniform(0, 0.05))
            kills += process.poll() is None
            process.kill()
    ran = subprocess.run(command, capture_output=True, text=True)
    assert (ran.returncode, kills > 1) == (0, True), ran.stderr
    assert findings(gpuga.load(tmp_path)) == expected


def _entries(root):
    try:
        return list(os.scandir(root))
    except FileNotFoundError:
        return []


def test_changes_and_second_processes_are_refused(tmp_path, monkeypatch):
    bed, out = gpuga.simulate(samples=100, variants=20, out=tmp_path).bed, tmp_path / "run"
    with monkeypatch.context() as patch:
        patch.setattr(proposals, "_run_island", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        with pytest.raises(KeyboardInterrupt):
            gpuga.search(bed, **SEARCH, out=out)
    with pytest.raises(gpuga.OutputError, match=r"svm\.C was 1\.0 and is 2\.0"):
        gpuga.search(bed, **SEARCH, svm={"C": 2}, out=out)
    with (
        filelock.FileLock(out / ".lock"),
        pytest.raises(gpuga.OutputError, match="Another gpuga process"),
    ):
        gpuga.search(bed, **SEARCH, out=out)
    bed.write_bytes(bed.read_bytes()[:-1] + bytes([bed.read_bytes()[-1] ^ 3]))
    with pytest.raises(gpuga.OutputError, match="the content of input"):
        gpuga.search(bed, **SEARCH, out=out)
    assert list(out.rglob("pairs-0.npz"))


def test_other_peoples_files_are_never_overwritten(undisturbed, tmp_path):
    (tmp_path / "variants.tsv").write_text("mine")
    with pytest.raises(gpuga.OutputError, match=r"already holds variants\.tsv"):
        gpuga.scan(undisturbed[0], out=tmp_path)
    with pytest.raises(gpuga.OutputError, match=r"already holds variants\.tsv"):
        gpuga.scan(undisturbed[0]).save(tmp_path)
    assert (tmp_path / "variants.tsv").read_text() == "mine"


def test_two_workers_with_one_killed_give_the_same_result(undisturbed, monkeypatch, small_steps):
    bed, expected, outcomes, killed, plain_map = *undisturbed, [], [], cluster.ClusterRunner.map

    def deadly_map(self, *arguments):
        for outcome in plain_map(self, *arguments):
            outcomes.append(outcome)
            if len(outcomes) in (1, 7):
                family = [psutil.Process(), *psutil.Process().children(recursive=True)]
                listening = {
                    each.laddr.ip
                    for process in family
                    if process.is_running()
                    for each in process.net_connections()
                    if each.status == "LISTEN"
                }
                assert listening == {"127.0.0.1"}
                self.client.wait_for_workers(2)
                killed.append(min(self.client.run(os.getpid).values()))
                psutil.Process(killed[-1]).kill()
            yield outcome

    monkeypatch.setattr(cluster.ClusterRunner, "map", deadly_map)
    assert findings(gpuga.search(bed, **SEARCH, cluster="local:2")) == expected
    assert len(killed) == 2


def test_a_scan_through_a_schedulers_address(undisturbed, small_steps):
    import distributed

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=2, **options) as running:
        spread = gpuga.scan(undisturbed[0], backend="cpu", cluster=running.scheduler_address)
    pd.testing.assert_frame_equal(
        spread.tables["pairs"], gpuga.scan(undisturbed[0], backend="cpu").tables["pairs"]
    )


@pytest.mark.parametrize(("setting", "workers"), [("local", 4), ("local:3", 3), ("local:5", 4)])
def test_dask_cuda_is_asked_for_gpu_workers_on_loopback(monkeypatch, setting, workers):
    import distributed

    asked = []

    def recording(kind):
        def start(**options):
            asked.append((kind, options["n_workers"], options["host"], options["security"]))
            raise KeyboardInterrupt

        return start

    monkeypatch.setattr("gpuga.device.gpu_count", lambda: 4)
    stand_ins.install(monkeypatch, "dask_cuda", LocalCUDACluster=recording("gpu"))
    monkeypatch.setattr(distributed, "LocalCluster", recording("cpu"))
    for on_gpu in True, False:
        with pytest.raises(KeyboardInterrupt):
            cluster.open_runner(setting, on_gpu, 0, Checkpoints()).__enter__()
    assert asked[0] == ("gpu", workers, "127.0.0.1", True)
    assert asked[1][0] == "cpu"


class Counted(Shared):
    """Shared data that knows which copy of it this is."""

    def __setstate__(self, state):
        self.copy = uuid.uuid4()


def copy_in_use(data, unit):
    time.sleep(0.05)
    return data.copy


def test_workers_keep_their_copy_and_late_ones_get_work():
    import distributed

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with (
        distributed.LocalCluster(n_workers=1, **options) as running,
        running.get_client() as client,
    ):
        runner, data = cluster.ClusterRunner(client, 1, Checkpoints()), Counted()

        def copies():
            return set(runner.map(copy_in_use, (data,), range(6)))

        assert len(copies()) == 1
        running.scale(2)
        client.wait_for_workers(2)
        both = copies()
        assert (len(both), runner.workers) == (2, 2)
        client.amm.run_once()  # drops every copy that Dask takes to be spare
        time.sleep(0.2)
        assert copies() == both


def test_the_rapids_extra_has_what_a_local_cluster_needs():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    included = Requirement(extras["rapids"][0]).extras
    names = {Requirement(each).name for extra in included for each in extras[extra]}
    assert {"cryptography", "dask", "numba-cuda"} <= names
