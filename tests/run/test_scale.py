"""What lets a large cohort fit and resume, tried on small ones."""

import hashlib
import os
import signal
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import gpuga
from gpuga.genotypes import Features, Placement, Resident
from gpuga.run import cluster, folder, identity
from gpuga.scans import plan
from gpuga.work import Checkpoints
from tests import naive
from tests.helpers import QUICK, findings


@pytest.fixture(scope="module")
def bed(tmp_path_factory):
    shape = {"samples": 400, "variants": 120, "ld": 0.8, "missing": 0.05, "fst": 0.1}
    return gpuga.simulate(**shape, out=tmp_path_factory.mktemp("scale")).bed


def test_overwriting_the_genotypes_changes_no_result(bed, tmp_path, monkeypatch):
    monkeypatch.setattr("gpuga.arrays.BLOCK_CALLS", 2000)
    cohort = gpuga.read(bed)
    ages = pd.DataFrame({"IID": cohort.samples.iids, "age": np.arange(400) % 37})[70:]
    ages.to_csv(tmp_path / "ages.csv", index=False)
    covariates = {"file": tmp_path / "ages.csv", "columns": ["age", cohort.variants.ids[3]]}
    before = cohort.genotypes()
    in_place, on_a_copy = (
        gpuga.search(each, covariates=covariates, **QUICK) for each in (bed, cohort)
    )
    np.testing.assert_array_equal(cohort.genotypes(), before)
    assert findings(in_place) == findings(on_a_copy)
    assert in_place.model == on_a_copy.model
    pd.testing.assert_frame_equal(in_place.tables["variants"], on_a_copy.tables["variants"])
    assert (
        in_place.tables["variants"]["n"].tolist()
        == np.delete((before[70:] >= 0).sum(axis=0), 3).tolist()
    )


@pytest.mark.parametrize(("order", "variants"), [(2, 70), (3, 20)])
def test_a_scan_in_slabs_equals_naive_counts(monkeypatch, order, variants):
    def narrow_scope(order, first, second):
        return plan.Scope(order, first & (np.arange(variants) % 4 == 0), second)

    monkeypatch.setattr(plan, "SLAB_BYTES", 1)
    monkeypatch.setattr(naive, "Scope", narrow_scope)
    assert len(naive.random_plan(1, order, 90, variants, "joint", 25)[2].slabs()) > 2
    naive.check_scan(Resident, 1, order, 90, variants, "joint", 25)


def test_the_preparation_is_not_done_again(bed, tmp_path, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    expected = gpuga.scan(bed, backend="cpu")
    monkeypatch.setattr(folder, "CHECKPOINT_SECONDS", 0)
    with monkeypatch.context() as patch:
        patch.setattr("gpuga.commands.scan.noted_null", interrupt)
        with pytest.raises(KeyboardInterrupt):
            gpuga.scan(bed, backend="cpu", out=tmp_path)
    monkeypatch.delattr("gpuga.prepare.imputation.Imputation._learn_all")
    monkeypatch.delattr("gpuga.prepare.ancestry.unlinked_variants")
    resumed = gpuga.scan(bed, backend="cpu", out=tmp_path)
    assert resumed.notes == expected.notes
    for name, table in expected.tables.items():
        pd.testing.assert_frame_equal(resumed.tables[name], table)


def test_a_large_input_is_checksummed_again_only_if_it_has_changed(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(identity, "LARGE_BYTES", 0)
    monkeypatch.setattr(identity, "_TICK_NANOSECONDS", 0)

    def in_a_new_process():
        identity._checksum.cache_clear()
        return identity._checksums([path])[str(path)]

    (path := tmp_path / "input").write_bytes(b"one")
    first = in_a_new_process()
    with monkeypatch.context() as patch:
        patch.delattr(hashlib, "file_digest")
        assert in_a_new_process() == first == hashlib.sha256(b"one").hexdigest()
    path.write_bytes(b"other")
    assert in_a_new_process() == hashlib.sha256(b"other").hexdigest()


def refuse_to_map(path, backend):
    raise FileNotFoundError(path)


@pytest.mark.parametrize("shared_folder", [True, False])
def test_workers_map_the_genotypes_where_they_can(bed, tmp_path, monkeypatch, shared_folder):
    import distributed

    sent, scatter = [], distributed.Client.scatter

    def recording(client, data, **options):
        sent.extend(map(type, data))
        return scatter(client, data, **options)

    monkeypatch.setattr(cluster, "MAPPED_BYTES", 0)
    monkeypatch.setattr(distributed.Client, "scatter", recording)
    if not shared_folder:
        monkeypatch.setattr(cluster, "_map_genotypes", refuse_to_map)
    spread = gpuga.scan(bed, backend="cpu", cluster="local:1", out=tmp_path)
    pd.testing.assert_frame_equal(spread.tables["pairs"], gpuga.scan(bed).tables["pairs"])
    assert (Resident in sent) != shared_folder
    assert not list(tmp_path.rglob("*.npy"))


def test_genotypes_on_disk_give_the_same_result(bed, monkeypatch):
    held = gpuga.scan(bed)
    monkeypatch.setattr("gpuga.genotypes.room.MOST_IN_MEMORY", 0)
    assert not gpuga.read(bed).calls.planes_at().base.flags.owndata
    for name, table in gpuga.scan(bed).tables.items():
        pd.testing.assert_frame_equal(table, held.tables[name])
    monkeypatch.setattr("shutil.disk_usage", lambda folder: SimpleNamespace(free=100))
    with pytest.raises(gpuga.ResourceError, match=r"400 people and .*120 variants.* set TMPDIR"):
        gpuga.read(bed)


def test_each_worker_holds_its_own_blocks_and_a_lost_one_costs_only_those(monkeypatch):
    monkeypatch.setattr("gpuga.genotypes.features.block_size", lambda samples: 16)
    monkeypatch.setattr("gpuga.genotypes.features.WORTH_SENDING", 0)
    rng = np.random.default_rng(0)
    here, rows = Features.of(rng.integers(3, size=(100, 90))), rng.permutation(100)[:70]
    weights, values = rng.normal(size=(70, 2)), rng.normal(size=(90, 2))
    with cluster.open_runner("local:2", False, 1, Checkpoints()) as runner:
        spread, holders = here.placed(Placement(runner)), []
        for _ in range(2):
            np.testing.assert_array_equal(spread.times(weights, rows), here.times(weights, rows))
            for product in Features.transposed_times, Features.genotype_sums:
                np.testing.assert_array_equal(*(product(f, values, rows) for f in (spread, here)))
            live = runner.client.nthreads()
            holders.append(
                [own.items() & {(at, own.get(at)) for at in live} for own in runner._sent.values()]
            )
            if len(holders) == 1:
                os.kill(runner.client.run(os.getpid)[min(live)], signal.SIGKILL)
    assert [len(each) for each in holders[0] + holders[1]] == [1] * 14
    assert sum(before == after for before, after in zip(*holders, strict=True)) in (3, 4)
