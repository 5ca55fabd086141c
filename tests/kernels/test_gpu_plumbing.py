"""Without a GPU: the launch code, and the cuML and cuDF paths, on stand-ins."""

import ast
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gpuga
from gpuga.device import import_rapids
from gpuga.genotypes import Features, Placement, Resident
from gpuga.ifga.svm.backends import check_on_cpu, make_svm
from gpuga.ifga.svm.fused import FusedSvm
from gpuga.ifga.svm.model import Batch
from gpuga.io.formats import reading
from gpuga.io.tables.table import read_table
from gpuga.scans.exhaustive import scan_sets
from gpuga.scans.plan import NOUNS
from gpuga.settings import Svm
from gpuga.stats.trait import Trait
from gpuga.validate import self_test, statistics
from gpuga.work import Runner
from tests import naive, parity, stand_ins

QUICK = {
    "ga": {"population": 6, "patience": 1, "max_size": 2},
    "validation": {"folds": 2, "outer_folds": 0},
}


def on_gpu(name):
    return lambda features, svm: make_svm(Resident(features, name), svm)


def test_cuda_launches_give_the_reference_predictions(device):
    parity.check_single_fits(on_gpu("cuda"), parity.CASES[0], 40, [2])
    parity.check_predictions(on_gpu("cuda"), parity.CASES[5], 70, [1, 3, 2], folds=3)


def test_each_class_of_set_size_gets_its_own_team_and_memory(device):
    calls = np.zeros((9, 9000), int)
    calls[0, ::2] = 1
    status = calls[0].astype(np.int8)
    counts = gpuga.score_sets(calls.T, status, [[0], range(9), range(7)], backend="cuda", folds=2)
    assert counts.tolist() == [[4500, 0, 4500, 0]] * 3
    assert [each.variant[:2] for each in device.launches] == [(384, False)] * 2 + [(32, True)]


def test_fewer_teams_run_when_memory_is_short(device):
    calls, split = parity.CASES[0].build(40, folds=2)
    backend = on_gpu("cuda")(Features.of(calls), Svm())
    batch = Batch.of(split, [[at] for at in range(6)])
    roomy = backend.counts(batch)
    device.free = 60_000
    np.testing.assert_array_equal(backend.counts(batch), roomy)
    assert [each.teams for each in device.launches] == [6, 2]
    device.free = 1000
    with pytest.raises(gpuga.ResourceError, match=r"GPU ran out of memory.*backend=cpu"):
        backend.counts(batch)


@pytest.mark.parametrize(("order", "variants"), [(2, 34), (3, 7)])
def test_scans_launch_on_the_current_stream_and_pin_no_memory(device, monkeypatch, order, variants):
    device.stream = 77
    monkeypatch.delattr(device.cupy, "asarray")
    naive.check_scan(
        lambda features: Resident(features, "cuda"), 0, order, 80, variants, "gain", 20
    )
    on_gpu("cuda")(Features.of(parity.CASES[0].build(40)[0]), Svm())
    assert {each.stream for each in device.launches} == {("external", 77)}


@pytest.mark.parametrize(("capability", "speed"), [((7, 5), 6), ((8, 6), 60), ((12, 0), 6)])
def test_limits_are_lower_without_a_native_bit_product(device, capability, speed):
    device.capability = capability
    assert Resident(Features.of(np.zeros((1, 1))), "cuda").processor.scan_speed == speed


@pytest.mark.parametrize("order", [2, 3])
def test_a_gpu_that_misses_sets_during_a_scan_stops_the_run(device, order):
    def empty_products(step, values):
        return [([0] * 4, (0, 0))] * 32 if step == "mma" else values

    device.fault = empty_products
    calls, _, plan = naive.random_plan(0, order, 80, 8, "gain", 3)
    with pytest.raises(gpuga.BackendError, match=f"counts of some {NOUNS[order]}s differ"):
        scan_sets(Resident(Features.of(calls), "cuda"), plan, Runner())


@pytest.mark.parametrize("name", ["cuml", "cudf"])
def test_importing_rapids_leaves_cupy_its_pool(device, monkeypatch, tmp_path, name):
    swap = "import cupy; cupy.cuda.set_allocator('rmm'); swapped = cupy.cuda.get_allocator()"
    (tmp_path / f"{name}.py").write_text(swap)
    monkeypatch.syspath_prepend(tmp_path)
    assert (import_rapids(name).swapped, device.allocator) == ("rmm", "pool")
    del sys.modules[name]


def test_an_unclosed_quote_is_refused_with_cudf_too(monkeypatch, tmp_path):
    stand_ins.install_cudf(monkeypatch)
    (tmp_path / "cohort.csv").write_text('id,rs1\na,0\nb,1\n"c,2\nd,1\n')
    with pytest.raises(gpuga.InputError, match="quotation mark that is not closed"):
        read_table(tmp_path / "cohort.csv", frames=sys.modules["cudf"])


def test_cuml_takes_residual_weights_and_the_signs_of_a_quantitative_trait(device, monkeypatch):
    stand_ins.install_cuml(monkeypatch, device.cupy)
    rng = np.random.default_rng(0)
    calls = rng.binomial(2, 0.4, (150, 4))
    residuals = (calls[:, 0] == calls[:, 1]) - 0.4 + rng.standard_t(4, 150) / 2
    job, weights = (calls, residuals > 0, [[0, 1], [2]]), abs(residuals) / abs(residuals).mean()
    found, expected = (
        gpuga.score_sets(*job, weights=weights, folds=3, backend=name) for name in ("cuml", "cpu")
    )
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_a_wrong_gpu_score_stops_the_run(device):
    calls, split = parity.CASES[4].build(200)
    batch = Batch.of(split, [[0]])
    right = FusedSvm(Resident(Features.of(calls)), Svm()).scores(batch).values
    genotypes = Resident(Features.of(calls), "cuda")
    check_on_cpu(genotypes, Svm(), batch, right)
    with pytest.raises(gpuga.BackendError, match="cannot be trusted"):
        check_on_cpu(genotypes, Svm(), batch, 1 - right)


@pytest.mark.parametrize("case", parity.CASES[::2], ids=lambda case: case.name)
def test_cuml_body(device, monkeypatch, case):
    stand_ins.install_cuml(monkeypatch, device.cupy)
    parity.check_single_fits(on_gpu("cuml"), case, 120, [1, 4])
    parity.check_predictions(on_gpu("cuml"), case, 120, [1, 4], folds=4)


def table_with_gaps():
    made = gpuga.simulate(
        samples=60, variants=6, interactions=0, main_effects=1, odds_ratio=20, missing=0.05
    )
    frame = pd.DataFrame(made.cohort.genotypes(), columns=made.cohort.variants.ids).astype("Int8")
    return frame.mask(frame < 0).assign(status=made.cohort.status), made


def rapids_run(device, monkeypatch, tmp_path):
    """Search and explain a table with cuML and cuDF; return the results and their calls."""
    by_cuml = stand_ins.install_cuml(monkeypatch, device.cupy)
    by_cudf = stand_ins.install_cudf(monkeypatch)
    monkeypatch.setattr(reading, "LARGE_TABLE_BYTES", 100)
    table_with_gaps()[0].to_csv(tmp_path / "cohort.csv", index=False)
    results = {
        backend: (
            gpuga.search(tmp_path / "cohort.csv", backend=backend, **QUICK),
            gpuga.explain(tmp_path / "cohort.csv", backend=backend),
        )
        for backend in ("reference", "cuml")
    }
    return results, by_cuml + by_cudf


def test_rapids_gives_the_results_of_pandas_and_scikit_learn(device, monkeypatch, tmp_path):
    results, calls = rapids_run(device, monkeypatch, tmp_path)
    assert {call[:2] for call in calls} >= {
        (None, "read_csv"),
        ("SVC", "fit"),
        ("LinearSVC", "fit"),
    }
    (search, explanation), (on_device, explained_on_device) = results.values()
    assert on_device.markers == search.markers == table_with_gaps()[1].truth.markers
    assert on_device.search_score == search.search_score
    assert explained_on_device.held_out == explanation.held_out
    pd.testing.assert_frame_equal(
        explained_on_device.tables["contributions"], explanation.tables["contributions"]
    )


def test_calls_fit_the_real_packages(device, monkeypatch, tmp_path):
    if not (root := os.environ.get("GPUGA_RAPIDS_SOURCE")):
        pytest.skip("set GPUGA_RAPIDS_SOURCE to a folder with the cuml and cudf packages")
    homes = {
        "SVC": "cuml/svm/svc.py",
        "LinearSVC": "cuml/svm/linear_svc.py",
        None: "cudf/io/csv.py",
    }
    calls = {
        (*call[:3], frozenset(call[3])) for call in rapids_run(device, monkeypatch, tmp_path)[1]
    }
    assert len(calls) >= 6
    for owner, name, positional, keywords in calls:
        scope = ast.parse(Path(root, homes[owner]).read_text())
        for wanted in filter(None, (owner, name)):
            scope = next(node for node in scope.body if getattr(node, "name", None) == wanted)
        ordered = [each.arg for each in scope.args.args if each.arg != "self"]
        assert len(ordered) - len(scope.args.defaults) <= positional <= len(ordered)
        assert keywords <= {*ordered[positional:], *(each.arg for each in scope.args.kwonlyargs)}


def test_the_api_takes_device_arrays_and_frames(device):
    frame, made = table_with_gaps()
    calls, status = made.cohort.genotypes(), made.cohort.status
    for cohort in (
        gpuga.read(stand_ins.DeviceFrame(frame)),
        gpuga.from_arrays(
            stand_ins.DeviceFrame(frame.drop(columns="status")),
            stand_ins.DeviceFrame(frame["status"]),
        ),
        gpuga.from_arrays(device.cupy.asarray(calls), device.cupy.asarray(status)),
    ):
        np.testing.assert_array_equal(cohort.genotypes(), calls)
    on_host = calls.clip(0), status, np.array([[0, 1], [2, 4]])
    expected = gpuga.score_sets(*on_host, backend="cpu")
    np.testing.assert_array_equal(
        gpuga.score_sets(*map(device.cupy.asarray, on_host), backend="cpu"), expected
    )


def test_the_gpu_check_needs_no_reader_or_hydra():
    blocked = (
        "pandas hydra omegaconf rich yaml cyvcf2 pgenlib msgspec filelock backports matplotlib "
        "jinja2 psutil proclimits greenlet bgen pysam python_calamine"
    )
    script = f"""
import sys
sys.modules.update(dict.fromkeys({blocked.split()}))
import benchmarks.gpu, benchmarks.parity, gpuga, tests.gpu.test_cuda
print(gpuga.score_sets([[0], [1]] * 10, [0, 1] * 10, [[0]], backend="cpu").tolist())
"""
    ran = subprocess.run(
        [sys.executable, "-c", script],
        capture_output=True,
        text=True,
        cwd=Path(__file__).parents[2],
    )
    assert ran.stdout == "[[10, 0, 10, 0]]\n", ran.stderr


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_products_of_device_arrays_stay_on_the_device(device, monkeypatch, dtype):
    monkeypatch.setattr("gpuga.genotypes.products.GPU_CALLS", 5000)
    naive.check_products(130, 100, 3, dtype, device.cupy.asarray, device.cupy.asnumpy)
    assert self_test.CHECKS["multiplying by the genotypes"]()


def test_the_statistics_multiply_on_the_device_where_features_are_placed_there(device, monkeypatch):
    rng = np.random.default_rng(0)
    calls = rng.binomial(2, 0.3, (90, 400))
    here, outcome = Features.of(calls), Trait(calls[0] + rng.normal(size=400))
    expected = {name: job() for name, job in statistics.jobs(here, outcome).items()}
    monkeypatch.delattr("gpuga.genotypes.products._multiply")
    for name, job in statistics.jobs(here.placed(Placement(on_gpu=True)), outcome).items():
        assert statistics.gap(expected[name], job()) < 1e-3
