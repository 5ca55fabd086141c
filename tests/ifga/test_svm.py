"""The fused kernel against the reference, and the reference against the method's definition."""

import os
import statistics
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from sklearn.svm import SVC

from gpuga.errors import BackendError
from gpuga.genotypes import Features, Resident
from gpuga.hardware import thread_limit
from gpuga.ifga.svm import kernel_inputs
from gpuga.ifga.svm.backends import make_svm
from gpuga.ifga.svm.model import Batch
from gpuga.kernels import simd
from gpuga.settings import Svm
from gpuga.stats.case_control import CaseControl, calls_case
from gpuga.stats.folds import cross_validation
from tests import parity

each_case = pytest.mark.parametrize("case", parity.CASES, ids=lambda case: case.name)


def on_cpu(features, svm):
    return make_svm(Resident(features, "cpu"), svm)


@each_case
def test_single_fits(case):
    parity.check_single_fits(on_cpu, case, 300, [*range(1, 12), 20])


@each_case
def test_cross_validated_predictions(case):
    parity.check_predictions(on_cpu, case, 400, [*range(1, 12), 20])


@pytest.mark.skipif("+avx2" not in simd.features(), reason="the processor has no AVX2")
@pytest.mark.slow
def test_avx2_gives_the_same_counts(tmp_path):
    # Its sets of ten have too many cells for a stored matrix, and the others do not.
    script = """
import gpuga, numpy as np
rng = np.random.default_rng(0)
genotypes, status = rng.integers(3, size=(1200, 12)), rng.random(1200) < 0.3
sets = [range(size) for size in (1, 4, 6, 10, 12)]
print(gpuga.score_sets(genotypes, status, sets, backend="cpu").tolist())
"""
    older = {
        "NUMBA_CPU_NAME": "haswell",
        "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+popcnt",
        "NUMBA_CACHE_DIR": str(tmp_path),
    }
    found, expected = (
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | chosen)
        for chosen in (older, {})
    )
    assert found == expected


def by_the_book(calls, split):
    """Return SVM2's decision values, and whether scoring was biased, with nothing vectorised."""
    features, status = np.eye(3)[calls.T].reshape(calls.shape[1], -1), split.labels
    minority, members, bootstraps, uniforms = split.whole().sampling(0)
    assert (status[members] == minority).all()
    assert len(uniforms) == len(status) - 2 * len(members)
    svm1 = SVC(gamma=0.5, tol=1e-5).fit(features, status)
    mode = lambda values: min(statistics.multimode(values))  # noqa: E731
    vector = [mode([mode(row[members[sample]]) for sample in bootstraps]) for row in calls]
    biased = svm1.predict(np.eye(3)[vector].reshape(1, -1))[0] != minority
    scores = np.ones(len(members))
    if biased:
        distances = svm1.decision_function(features[members]) * (1 if minority == 0 else -1)
        scores = distances + abs(min(distances)) + 1
    edges = np.cumsum(scores) / sum(scores)
    rows = [*range(len(status)), *(members[np.argmax(edges > uniform)] for uniform in uniforms)]
    return SVC(gamma=0.5, tol=1e-5).fit(features[rows], status[rows]).decision_function(
        features
    ), biased


@pytest.mark.parametrize("backend", ["reference", "cpu"])
def test_both_scoring_branches_follow_the_definition(backend):
    branches = set()
    for case in parity.CASES[:3] + parity.CASES[4:5]:
        calls, split = case.build(300)
        for size in 1, 3, 6:
            expected, biased = by_the_book(calls[:size], split)
            model = make_svm(Resident(Features.of(calls), backend), Svm(tolerance=1e-5)).fit(
                split, range(size)
            )
            np.testing.assert_allclose(model.decision_function(calls[:size].T), expected, atol=5e-3)
            branches.add(biased)
    assert branches == {False, True}


@pytest.mark.parametrize("backend", ["reference", "cpu"])
def test_two_cells_have_the_hand_computed_solution(backend):
    # With K = 1/e between the cells, f = b (1 - 1/e) must reach the margin of 1.
    calls, status = np.repeat([[0, 2]], 20, axis=1), np.repeat([0, 1], 20).astype(np.int8)
    model = make_svm(Resident(Features.of(calls), backend), Svm()).fit(
        cross_validation(CaseControl(status), 2, (0,)), [0]
    )
    np.testing.assert_allclose(model.coefficients, np.array([-1, 1]) / (1 - np.exp(-1)), atol=2e-3)
    np.testing.assert_allclose(
        model.decision_function(np.array([[0], [1], [2]])), [-1, 0, 1], atol=2e-3
    )


@pytest.mark.parametrize("backend", ["reference", "cpu"])
def test_a_free_bias_takes_the_midpoint_and_zero_means_case(backend):
    split = cross_validation(CaseControl(np.tile([0, 1], 20).astype(np.int8)), 10, (0,))
    scorer = make_svm(Resident(Features.of(np.ones((1, 40))), backend), Svm())
    np.testing.assert_allclose(scorer.held_out_decisions(split, [0]), 0, atol=1e-6)
    assert scorer.counts(Batch.of(split, [[0]])).tolist() == [[20, 0, 0, 20]]


def test_a_minority_of_tiny_weights_is_still_drawn_in_proportion():
    calls, split = parity.CASES[2].build(300, folds=2)
    split = replace(split, weights=np.where(split.labels, 1e-5 * (1 + 2 * calls[1]), 1.0))
    found, expected = (
        each.fit(split, range(3)).decision_function(calls[:3].T)
        for each in parity.backends(on_cpu, parity.CASES[2], calls)
    )
    np.testing.assert_allclose(found, expected, atol=parity.DECISION_TOLERANCE)


def test_a_score_depends_on_neither_batch_nor_order_nor_threads():
    calls, split = parity.CASES[5].build(900)
    other = parity.CASES[1].build(900)[1]
    rng = np.random.default_rng(0)
    sets = Batch.of(split, [rng.choice(20, 1 + at % 12, replace=False) for at in range(48)]).sets
    mixed = Batch([other, split], np.arange(96) % 2, np.repeat(sets[::-1], 2, axis=0))
    with thread_limit(3):
        together = on_cpu(Features.of(calls), Svm()).counts(mixed)[1::2][::-1]
    with thread_limit(1):
        alone = [
            on_cpu(Features.of(calls), Svm()).counts(Batch([split], np.zeros(1, int), row[None]))[0]
            for row in sets
        ]
    np.testing.assert_array_equal(together, alone)


def test_fifty_thousand_people_with_ten_markers():
    rng = np.random.default_rng(0)
    calls = rng.binomial(2, 0.2, (10, 50_000))
    status = ((calls[0] > 0) ^ (rng.random(50_000) < 0.1)).astype(np.int8)
    (counts,) = on_cpu(Features.of(calls), Svm()).counts(
        Batch.of(cross_validation(CaseControl(status), 2, (0,)), [range(10)])
    )
    assert counts.sum() == 50_000
    assert 0.85 < (counts[0] + counts[2]) / 50_000 < 0.905


@pytest.mark.parametrize(("gamma", "size"), [(0.02, 3), (0.06, 6)])
def test_a_tolerance_finer_than_single_precision_still_converges(gamma, size):
    calls, split = parity.CASES[2].build(900, folds=2)
    found, expected = (
        calls_case(
            on_cpu(Features.of(calls), Svm(gamma, 1000, each)).held_out_decisions(
                split, range(size)
            )
        )
        for each in (1e-5, 1e-3)
    )
    assert (found == expected).mean() >= parity.LEAST_AGREEMENT


def test_the_solver_is_bounded_and_says_so(monkeypatch):
    monkeypatch.setattr(kernel_inputs, "ROUNDS_PER_CELL", 1)
    calls, split = parity.CASES[0].build(400)
    with pytest.raises(BackendError, match=r"did not converge with svm\.C=1000"):
        on_cpu(Features.of(calls), Svm(0.02, 1000)).counts(Batch.of(split, [range(8)]))
