"""The scans of pairs and triples: their counts, their screen, and what they cover."""

import math
import os
import subprocess
import sys
from pathlib import Path

import llvmlite.binding as llvm
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.linear_model import LogisticRegression

import gpuga
from gpuga.genotypes import Features, Resident
from gpuga.hardware import thread_limit
from gpuga.kernels import simd
from gpuga.scans import exhaustive
from gpuga.scans.weighting import Weighting
from gpuga.stats.case_control import CaseControl
from gpuga.work import Runner
from tests import naive
from tests.helpers import QUICK
from tests.warps import OneLane

seeded = settings(max_examples=12, deadline=None, derandomize=True)


@pytest.mark.parametrize(("order", "most"), [(2, 60), (3, 13)])
@seeded
@given(
    data=st.data(),
    people=st.integers(8, 1500),
    statistic=st.sampled_from(["joint", "gain"]),
    keep=st.sampled_from([1, 25, 5000]),
    uneven=st.booleans(),
)
def test_scans_equal_naive_counts(order, most, data, people, statistic, keep, uneven):
    seed, variants = data.draw(st.integers(0, 999)), data.draw(st.integers(3, most))
    naive.check_scan(Resident, seed, order, people, variants, statistic, keep, uneven)


@pytest.mark.parametrize(("order", "variants"), [(2, 22), (3, 7)])
@pytest.mark.parametrize(("keep", "uneven"), [(10, False), (500, True)])
def test_interactions_equal_iterative_fitting(order, variants, keep, uneven):
    naive.check_scan(Resident, 0, order, 2500, variants, "interaction", keep, uneven)


@pytest.mark.parametrize(("order", "people", "uneven"), [(2, 400_000, False), (3, 300_000, True)])
def test_counts_past_sixteen_bits(order, people, uneven):
    naive.check_scan(Resident, 1, order, people, 6, "joint", 50, uneven)


@pytest.mark.parametrize("order", [2, 3])
def test_the_specification_counts_alike(order):
    naive.check_scan(naive.on(OneLane()), 3, order, 100, 6, "gain", 10, uneven=True)


@pytest.mark.parametrize(("order", "variants"), [(2, 5000), (3, 330)])
def test_a_scan_of_many_tiles_depends_on_neither_units_nor_threads(monkeypatch, order, variants):
    calls, _, plan = naive.random_plan(5, order, 200, variants, "gain", 300)
    found = []
    for threads, work in (1, 1e15), (3, 1e9):
        monkeypatch.setattr(exhaustive, "UNIT_WORK", work)
        with thread_limit(threads):
            found.append(exhaustive.scan_sets(Resident(Features.of(calls)), plan, Runner()).best)
    np.testing.assert_equal(*found)
    whole = plan.weighting.whole
    for members, score in zip(*found[0], strict=True):
        counts = naive.table(calls[members], whole.argmax(axis=0), whole.sum(axis=0))
        assert score == pytest.approx(naive.gain(counts), abs=1e-5)


@pytest.mark.parametrize(("order", "variants"), [(2, 4200), (3, 290)])
def test_every_set_is_scanned_once(order, variants):
    calls, scope, plan = naive.random_plan(2, order, 8, variants, "joint", 1)
    seen = np.zeros((variants + 1,) * 2, np.int64)
    for unit in plan.units(1e9, 128):
        for lead, *edges in exhaustive._jobs(Resident(Features.of(calls)), plan, unit).tolist():
            assert lead < edges[0]
            seen[edges[0] : edges[1], edges[2] : edges[3]] += 1
    rows, columns = np.indices(seen.shape)
    inside = (rows < plan.rows) & (plan.first_column <= columns) & (columns < len(plan.variants))
    expected = np.triu(inside * (rows if order == 3 else 1), 1)
    np.testing.assert_array_equal(np.triu(seen, 1), expected)
    assert expected.sum() == (scope.among(plan.copies.scanned) if plan.copies else scope).size


@pytest.mark.parametrize(
    ("order", "variants", "statistic"),
    [(2, 700, "joint"), (2, 700, "interaction"), (3, 80, "interaction")],
)
@pytest.mark.parametrize("cases", [0.05, 0.5])
@pytest.mark.slow
def test_the_screen_loses_no_set(monkeypatch, order, variants, statistic, cases):
    effects = {"ld": 0.8, "main_effects": 6, "odds_ratio": 3, "min_maf": 0.01}
    cohort = gpuga.simulate(samples=600, variants=variants, case_fraction=cases, **effects).cohort

    def table(top):
        scan = {"statistic": statistic, "order": order, "top": top}
        result = gpuga.scan(cohort, backend="cpu", scan=scan, covariates={"pcs": 0})
        return result.tables["pairs" if order == 2 else "triples"]

    everything = table(10**6)
    monkeypatch.setattr(exhaustive, "UNIT_WORK", 1e8)
    assert len(everything) == math.comb(len(cohort.variants), order)
    pd.testing.assert_frame_equal(table(50), everything.head(50))


def test_an_overflowing_launch_is_split_and_redone(monkeypatch):
    rng, overflows, screen = np.random.default_rng(0), [], exhaustive._screen
    status = np.arange(200) % 2
    # The commonest variants come first and have no effect, so the floor that they set is low.
    rates = np.where(np.arange(900) < 500, 0.05 + 0.25 * status[:, None], 0.45)
    cohort = gpuga.from_arrays(rng.binomial(2, rates), status)

    def counting(*arguments):
        overflows.append((passers := screen(*arguments)) is None)
        return passers

    monkeypatch.setattr(exhaustive, "_screen", counting)
    plain = {"backend": "cpu", "covariates": {"find_relatives": False, "pcs": 0}}
    short, long = (
        gpuga.scan(cohort, **plain, scan={"top": top, "statistic": "joint"}) for top in (20, 9000)
    )
    assert any(overflows)
    pd.testing.assert_frame_equal(short.tables["pairs"], long.tables["pairs"].head(20))


ON_ANOTHER_PROCESSOR = """
import sys
from numba.core.registry import cpu_target
from gpuga.genotypes import Resident
from gpuga.kernels import cpu
from gpuga.kernels.scans import screen
from tests import naive
for order, variants in (2, 40), (3, 12):
    naive.check_scan(Resident, 0, order, 1500, variants, "gain", 30, uneven=True)
for kernel in screen.screen_pairs, screen.screen_triples:
    (code,) = cpu.compile_for_cpu(kernel).inspect_llvm().values()
    open(f"{sys.argv[1]}/{kernel.__name__}.ll", "w").write(code)
"""


@pytest.mark.skipif("+avx2" not in simd.features(), reason="the processor has no AVX2")
@pytest.mark.slow
def test_plain_vectors_count_alike_and_compile_for_arm_and_avx512(tmp_path):
    plain = {"NUMBA_CPU_NAME": "x86-64", "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-c", ON_ANOTHER_PROCESSOR, tmp_path]
    subprocess.run(command, env=os.environ | plain, cwd=Path(__file__).parents[2], check=True)
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    for triple, name, instruction in [
        ("aarch64-unknown-linux-gnu", "neoverse-n1", ".16b"),
        ("x86_64-unknown-linux-gnu", "skylake-avx512", "vpternlog"),
    ]:
        machine = llvm.Target.from_triple(triple).create_target_machine(cpu=name)
        for kernel in "screen_pairs", "screen_triples":
            module = llvm.parse_assembly((tmp_path / f"{kernel}.ll").read_text())
            module.triple, module.data_layout = triple, str(machine.target_data)
            assert instruction in machine.emit_assembly(module)


def test_rounded_weights_still_balance_a_covariate():
    rng = np.random.default_rng(0)
    risks = rng.choice([0.3, 0.65], 50_000)
    outcome = CaseControl((rng.random(50_000) < risks).astype(np.int8))
    weights = abs(outcome.status - risks)
    whole = Weighting.of(outcome, weights).whole
    for row, members in zip(whole, outcome.classes, strict=True):
        exact = np.average(risks, weights=weights * members)
        assert np.average(risks, weights=row) == pytest.approx(exact, abs=1e-4)
    assert Weighting.of(outcome, rng.normal(1, 0.01, 50_000)).levels == 1


def test_a_pure_triple_is_listed_with_the_statistic_of_a_logistic_model(tmp_path):
    made = gpuga.simulate(samples=1500, variants=60, order=3, out=tmp_path / "cohort")
    rng, status = np.random.default_rng(0), made.cohort.status
    age = rng.normal(50 + 4 * status, 8).round(1)
    pd.DataFrame({"IID": made.cohort.samples.iids, "age": age}).to_csv(
        tmp_path / "age.csv", index=False
    )
    given = {"covariates": {"file": tmp_path / "age.csv"}, "scan": {"order": 3}}
    gpuga.scan(made.bed, **given, out=tmp_path / "run")
    result = gpuga.load(tmp_path / "run")
    best = result.tables["triples"].iloc[0]
    assert [best[f"variant_{at}"] for at in (1, 2, 3)] == made.truth.interactions[0]
    assert (result.triple_scan.significant, result.triple_scan.scanned) == (1, math.comb(60, 3))
    assert "no locus and 1 interaction" in result.verdict()
    assert "Top triples" in (tmp_path / "run/report.html").read_text()

    a, b, c = made.cohort.genotypes(made.truth.interactions[0]).T
    cells = (
        [np.eye(9)[3 * x + y] for x, y in ((a, b), (a, c), (b, c))],
        [np.eye(27)[9 * a + 3 * b + c]],
    )
    deviances, pearsons, cell = [], [], 9 * a + 3 * b + c
    for columns in cells:
        design = np.column_stack([*columns, (age - 50) / 8])
        fitted = LogisticRegression(alpha=1e-6, tol=1e-8, max_iter=5000).fit(design, status)
        risks = fitted.predict_proba(design)[:, 1]
        deviances.append(-2 * stats.bernoulli.logpmf(status, risks).sum())
        excess, variance = (
            np.bincount(cell, each) for each in (status - risks, risks * (1 - risks))
        )
        pearsons.append((excess**2 / variance).sum())
    expected = min(deviances[0] - deviances[1], pearsons[0])
    assert best["statistic"] == pytest.approx(expected, rel=0.03)
    assert best["p"] == pytest.approx(stats.chi2.sf(best["statistic"], 8))


@pytest.mark.parametrize(
    ("cases", "least_maf", "fewest"), [(0.5, 0.3, 0.6), (0.5, 0.05, 0.2), (0.05, 0.01, 0.01)]
)
@pytest.mark.slow
def test_null_tails_of_triples_are_calibrated(cases, least_maf, fewest):
    null = {"samples": 2000, "variants": 80, "interactions": 0, "case_fraction": cases}
    cohorts = [gpuga.simulate(**null, min_maf=least_maf, seed=seed).cohort for seed in range(20)]
    results = [gpuga.scan(each, backend="cpu", scan={"order": 3, "top": 300}) for each in cohorts]
    below = np.mean([(each.tables["triples"]["p"] < 1e-3).sum() for each in results])
    assert fewest < below / (1e-3 * math.comb(80, 3)) < 1.4
    assert sum(each.triple_scan.significant > 0 for each in results) <= 3


def test_a_search_finds_a_pure_triple_and_says_what_it_left_out():
    made = gpuga.simulate(samples=1000, variants=300, order=3)
    result = gpuga.search(made.cohort, **QUICK | {"scan": {}})
    assert result.markers == made.truth.markers
    assert result.triple_scan.scanned == math.comb(300, 3)
    limited = gpuga.search(made.cohort, **QUICK | {"scan": {"max_work": 1e10}})
    assert limited.triple_scan.scanned == math.comb(20, 3) + math.comb(20, 2) * 280
    assert "1.2% of triples were scanned, only those with two of the 20 best" in limited.notes[-1]
    assert "scan.max_work=2e12" in limited.notes[-1]


def test_a_limited_scan_says_what_it_left_out():
    effect = {"interactions": 0, "main_effects": 1, "odds_ratio": 3}
    cohort = gpuga.simulate(samples=500, variants=300, **effect).cohort
    limit = {"max_work": 10 * 300 * 2500}
    result = gpuga.scan(cohort, backend="cpu", scan=limit | {"top": 10**5})
    anchors = set(result.tables["variants"].nsmallest(10, "p")["variant"])
    pairs = result.tables["pairs"]
    assert len(pairs) == result.pair_scan.scanned == 10 * 290 + 45
    assert (pairs["variant_1"].isin(anchors) | pairs["variant_2"].isin(anchors)).all()
    for text in str(result), result.notes[-1], str(gpuga.search(cohort, **QUICK | {"scan": limit})):
        assert "one of the 10 best variants" in " ".join(text.split())
        assert "scan.max_work=2e08" in text


def test_near_duplicates_go_before_any_other_pair():
    made = gpuga.simulate(samples=1000, variants=300)
    calls, rng = np.repeat(made.cohort.genotypes(), 4, axis=1), np.random.default_rng(0)
    calls = np.where(rng.random(calls.shape) < 0.003, 1, calls)
    cohort = gpuga.from_arrays(calls, made.cohort.status)
    result = gpuga.scan(cohort, scan={"max_work": math.comb(400, 2) * 3000})
    assert not result.pair_scan.anchored
    assert 800 < result.pair_scan.near_duplicates <= 900
    assert "near-duplicate variants" in result.notes[-1]
    best = cohort.variants.find(result.tables["pairs"].iloc[0][["variant_1", "variant_2"]].tolist())
    assert [at // 4 for at in best] == made.cohort.variants.find(made.truth.interactions[0])


def test_two_lists_hold_a_scan_to_the_pairs_between_them(tmp_path):
    cohort = gpuga.simulate(samples=300, variants=40).cohort
    first, second = ["snp3", "snp30", "snp7"], ["snp7", "snp1", "snp39", "snp12"]
    (tmp_path / "second.txt").write_text("\r\n".join([*second, "", "rs_absent"]))
    every = gpuga.scan(cohort).tables["pairs"]
    between = every["variant_1"].isin(first) & every["variant_2"].isin(second)
    between |= every["variant_1"].isin(second) & every["variant_2"].isin(first)
    for lists in (first, str(tmp_path / "second.txt")), (second, first):
        result = gpuga.scan(cohort, scan=dict(zip(("first", "second"), lists, strict=True)))
        columns = ["variant_1", "variant_2", "statistic"]
        expected = every.loc[between, columns].reset_index(drop=True)
        pd.testing.assert_frame_equal(result.tables["pairs"][columns], expected)
        assert result.pair_scan.possible == 11
        assert result.pair_scan.threshold == pytest.approx(0.0435 * 0.92 / 11)
    assert gpuga.scan(cohort, scan={"first": ["snp3"]}).pair_scan.scanned == 39
    assert gpuga.scan(cohort, scan={"first": ["snp3"], "second": ["snp3"]}).tables["pairs"].empty
    with pytest.raises(gpuga.InputError, match="is named snp33x"):
        gpuga.scan(cohort, scan={"first": ["snp33x"]})

    listed = {"scan": {"second": str(tmp_path / "second.txt")}, "out": tmp_path / "run"}
    gpuga.scan(cohort, **listed)
    (tmp_path / "second.txt").write_text("snp2")
    with pytest.raises(gpuga.GpugaError, match=r"scan\.second"):
        gpuga.scan(cohort, **listed)
