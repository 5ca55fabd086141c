"""On a real GPU. These need only NumPy, SciPy, scikit-learn, pytest, CuPy and numba-cuda."""

from importlib.util import find_spec

import numpy as np
import pytest

import gpuga
from benchmarks.stages import searched
from gpuga.device import obstacle
from gpuga.genotypes import Features, Resident
from gpuga.ifga.svm.backends import make_svm
from gpuga.ifga.svm.model import Batch
from gpuga.scans.exhaustive import scan_sets
from gpuga.settings import Searching, Simulating, Svm
from gpuga.simulation import Simulation
from gpuga.stats.case_control import calls_case
from gpuga.work import Runner
from tests import naive, parity

pytestmark = pytest.mark.skipif(
    obstacle("cuda") is not None, reason=f"needs a GPU: {obstacle('cuda')}"
)
each_case = pytest.mark.parametrize("case", parity.CASES, ids=lambda case: case.name)


def resident(features, ampere=True, backend="cuda"):
    genotypes = Resident(features, backend)
    if not ampere:
        genotypes.processor.ampere, genotypes.processor.tile_words = False, 2
    return genotypes


def on_gpu(name, ampere=True):
    return lambda features, svm: make_svm(resident(features, ampere, name), svm)


@each_case
def test_cuda_parity(case):
    parity.check_single_fits(on_gpu("cuda"), case, 300, [*range(1, 12), 20])
    parity.check_predictions(on_gpu("cuda"), case, 400, [*range(1, 12), 20])


@pytest.mark.skipif(not find_spec("cuml"), reason="cuML is not installed")
@each_case
def test_cuml_parity(case):
    parity.check_single_fits(on_gpu("cuml"), case, 300, [1, 2, 4, 7, 11])
    parity.check_predictions(on_gpu("cuml"), case, 400, [1, 4, 10])


@pytest.mark.parametrize(("people", "size"), [(120, 3), (300, 7), (1900, 7), (2500, 7)])
def test_every_team_size_agrees_with_the_cpu(people, size):
    calls, split = parity.CASES[5].build(people, folds=2)
    calls[4:] = calls[0]  # few cells keep this quick under compute-sanitizer
    gpu = on_gpu("cuda")(Features.of(calls), Svm())
    cpu = make_svm(Resident(Features.of(calls), "cpu"), Svm())
    found, expected = (
        each.held_out_decisions(split, range(size))[split.inside] for each in (gpu, cpu)
    )
    assert np.mean(calls_case(found) == calls_case(expected)) >= parity.LEAST_AGREEMENT
    batch = Batch.of(split, [range(size)] * 3)
    np.testing.assert_allclose(gpu.counts(batch), cpu.counts(batch), atol=0.005 * people)


@pytest.mark.parametrize("people", [1200, 4000, 50_000])
def test_many_cells_agree_with_the_cpu(people):
    calls, split = parity.CASES[0].build(people, folds=2)
    gpu = on_gpu("cuda")(Features.of(calls), Svm())
    cpu = make_svm(Resident(Features.of(calls), "cpu"), Svm())
    found, expected = (calls_case(each.held_out_decisions(split, range(10))) for each in (gpu, cpu))
    assert np.mean(found == expected) >= parity.LEAST_AGREEMENT


def test_scores_repeat_in_any_batch():
    calls, split = parity.CASES[5].build(900)
    rng = np.random.default_rng(0)
    sets = [rng.choice(20, 1 + at % 12, replace=False) for at in range(6000)]
    first = on_gpu("cuda")(Features.of(calls), Svm()).counts(Batch.of(split, sets))
    again = on_gpu("cuda")(Features.of(calls), Svm()).counts(Batch.of(split, sets[::-13]))
    np.testing.assert_array_equal(first[::-13], again)


@pytest.mark.parametrize(
    ("order", "variants", "statistic", "uneven"),
    [
        (2, 45, "interaction", False),
        (2, 90, "gain", True),
        (3, 8, "interaction", False),
        (3, 25, "gain", True),
    ],
)
def test_scans_equal_naive_counts(order, variants, statistic, uneven):
    naive.check_scan(resident, 1, order, 2500, variants, statistic, 60, uneven)


@pytest.mark.parametrize(
    ("order", "people", "variants"), [(2, 3000, 9000), (3, 3000, 400), (2, 200_000, 300)]
)
@pytest.mark.parametrize("ampere", [True, False])
def test_large_scans_equal_those_of_the_cpu(order, people, variants, ampere):
    calls, _, plan = naive.random_plan(0, order, people, variants, "interaction", 500, uneven=True)
    features = Features.of(calls)
    both = resident(features, ampere), Resident(features)
    np.testing.assert_equal(*(scan_sets(each, plan, Runner()).best for each in both))


def test_the_instructions_of_older_gpus():
    parity.check_predictions(on_gpu("cuda", ampere=False), parity.CASES[0], 300, [1, 4, 9])
    naive.check_scan(lambda features: resident(features, ampere=False), 2, 2, 300, 40, "joint", 30)


def test_work_on_a_stream_that_waits_for_no_other():
    import cupy

    with cupy.cuda.Stream(non_blocking=True):
        naive.check_scan(resident, 1, 2, 900, 45, "gain", 60)
        parity.check_predictions(on_gpu("cuda"), parity.CASES[0], 300, [1, 4])


def test_uploads_pin_no_memory():
    import cupy

    pool = cupy.get_default_pinned_memory_pool()
    pool.free_all_blocks()
    features = Features.of(np.ones((2**14, 2048), np.int8))
    assert int(resident(features).load().sum()) == -features.nbytes // 8
    assert pool.n_free_blocks() == 0


def test_searches_that_share_batches_find_a_planted_pair():
    made = Simulation(Simulating(samples=1500, variants=3000, case_fraction=0.4))
    cohort = gpuga.from_arrays(
        np.vstack(list(made.calls())).T, made.status, markers=made.variants.ids
    )
    for predictor in "terms", "svm":
        for found in searched(cohort, Searching(backend="cuda", predictor=predictor)):
            assert sorted(cohort.variants.ids[found.learner.markers]) == made.truth.markers


def test_cupy_arrays_and_auto():
    import cupy

    calls, split = parity.CASES[0].build(300)
    arrays = calls.T, split.labels, np.array([[0, 1], [2, 5]])
    np.testing.assert_array_equal(
        gpuga.score_sets(*map(cupy.asarray, arrays)), gpuga.score_sets(*arrays, backend="cuda")
    )
    diagnosis = gpuga.doctor()
    assert diagnosis.healthy, diagnosis
    assert "cuda" in diagnosis.agreement
    assert set(diagnosis.self_test.values()) == {"passed"}


def test_running_out_of_memory_is_a_clear_error():
    import cupy

    pool = cupy.get_default_memory_pool()
    pool.free_all_blocks()
    pool.set_limit(pool.total_bytes() + 2**20)
    try:
        with pytest.raises(gpuga.ResourceError, match=r"GPU ran out of memory.*backend=cpu"):
            on_gpu("cuda")(np.zeros((2**20, 2, 64), np.uint32), Svm())
    finally:
        pool.set_limit(0)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("people", "variants", "columns"), [(1, 1, 1), (1100, 333, 19)])
def test_products_equal_those_of_the_unpacked_matrix(monkeypatch, people, variants, columns, dtype):
    cupy = pytest.importorskip("cupy")
    monkeypatch.setattr("gpuga.genotypes.products.GPU_CALLS", 100 * people)
    naive.check_products(people, variants, columns, dtype, cupy.asarray, cupy.asnumpy)
