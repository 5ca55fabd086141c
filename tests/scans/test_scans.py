"""Single-variant and pair scans, against naive counts, theory and PLINK."""

import itertools
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.linear_model import LogisticRegression

import gpuga
from gpuga.data.outcome import Outcome
from gpuga.data.planes import genotype_counts, one_hot, select_samples
from gpuga.device import Resident
from gpuga.scans import pairs as pair_scan
from gpuga.scans import single, statistics
from gpuga.scans.interactions import tables_of
from gpuga.scans.triples import best_triples
from gpuga.validate.folds import cross_validation
from tests import naive
from tests.helpers import QUICK, Sample
from tests.lanes import Threads

seeded = settings(max_examples=15, deadline=None, derandomize=True)


@seeded
@given(seed=st.integers(0, 999), people=st.integers(1, 200), weighted=st.booleans())
def test_counts_and_selections_equal_naive_ones(seed, people, weighted):
    rng = np.random.default_rng(seed)
    calls = rng.integers(-1, 3, (7, people))
    weights = rng.random((3, people)) if weighted else rng.integers(2, size=(3, people))
    expected = np.einsum("vpg,wp->vwg", calls[:, :, None] == np.arange(3), weights)
    np.testing.assert_allclose(
        genotype_counts(one_hot(calls), weights), expected, atol=0.005 * weighted
    )
    chosen = rng.integers(-1, people, 70)
    np.testing.assert_array_equal(
        select_samples(one_hot(calls), chosen), one_hot(np.where(chosen < 0, -1, calls[:, chosen]))
    )


@seeded
@given(
    seed=st.integers(0, 999),
    people=st.integers(150, 700),
    variants=st.integers(4, 70),
    folds=st.sampled_from([0, 2]),
    strata=st.integers(1, 3),
    keep=st.sampled_from([1, 25, 5000]),
    by_gain=st.booleans(),
)
def test_joint_scan_equals_naive_counts(seed, people, variants, folds, strata, keep, by_gain):
    naive.check_pair_scan(Resident, seed, people, variants, folds, strata, "joint", keep, by_gain)


@pytest.mark.parametrize(("seed", "strata", "keep"), [(0, 1, 10), (1, 2, 500)])
def test_interaction_scan_equals_naive_counts(seed, strata, keep):
    naive.check_pair_scan(Resident, seed, 500, 22, 0, strata, "interaction", keep)


@pytest.mark.parametrize("folds", [0, 2])
def test_groups_that_are_counted_in_several_passes(folds):
    naive.check_pair_scan(Resident, 0, 9000, 12, folds, 1, "joint", 30)


def test_scan_lanes_on_threads():
    naive.check_pair_scan(naive.on(Threads()), 3, 100, 12, 2, 1, "joint", 10, by_gain=True)


@pytest.mark.parametrize("statistic", ["joint", "interaction"])
@pytest.mark.parametrize("cases", [0.05, 0.5])
def test_the_screen_loses_no_pair(monkeypatch, statistic, cases):
    cohort = gpuga.simulate(
        samples=600,
        variants=700,
        ld=0.8,
        main_effects=6,
        odds_ratio=3,
        min_maf=0.01,
        case_fraction=cases,
    ).cohort
    everything = gpuga.scan(
        cohort, backend="cpu", scan={"statistic": statistic, "top": 10**6}
    ).tables["pairs"]
    monkeypatch.setattr(pair_scan, "CPU_UNIT_WORK", 1e8)
    best = gpuga.scan(cohort, backend="cpu", scan={"statistic": statistic, "top": 50}).tables[
        "pairs"
    ]
    assert len(everything) > 240_000
    pd.testing.assert_frame_equal(best, everything.head(50))


def test_an_overflowing_launch_is_split_and_redone():
    calls = np.random.default_rng(0).binomial(2, 0.3, (200, 900))
    # The first strip's pairs are all weak, so the floor that it sets lets the next ones through.
    calls[:, :256] = np.arange(200)[:, None] == np.arange(256) % 200
    cohort, scans = gpuga.from_arrays(calls, np.arange(200) % 2), []
    for top in 20, 10**6:
        scans.append(
            gpuga.scan(
                cohort, backend="cpu", covariates={"find_relatives": False}, scan={"top": top}
            )
            .tables["pairs"]
            .head(20)
        )
    pd.testing.assert_frame_equal(*scans)


def test_single_tests_equal_logistic_regression_and_the_g_test():
    sample = Sample.random(300, 5, missing=0)
    status = (np.random.default_rng(1).random(300) < 0.2 + 0.15 * sample.calls[:, 0]).astype(
        np.int8
    )
    tests = single.assess_variants(
        one_hot(sample.calls.T), Outcome(status), np.ones(300), np.ones(5, bool)
    )
    null = stats.bernoulli.logpmf(status, status.mean()).sum()
    for at, calls in enumerate(sample.calls.T):
        risk = (
            LogisticRegression(C=1e9, tol=1e-10)
            .fit(calls[:, None], status)
            .predict_proba(calls[:, None])[:, 1]
        )
        assert tests.trend[at] == pytest.approx(
            2 * (stats.bernoulli.logpmf(status, risk).sum() - null), abs=1e-5
        )
        expected = stats.chi2_contingency(
            naive.table(calls[None], status, 1), lambda_="log-likelihood"
        )
        assert tests.genotypic[at] == pytest.approx(expected.statistic)


def test_triples_equal_naive_counts():
    sample, truth = Sample.simulated(samples=500, variants=9, order=3)
    calls, status = sample.calls.T, sample.status
    triples = np.array(list(itertools.combinations(range(9), 3)))
    tables = [naive.table(calls[triple], status, 1) for triple in triples]
    np.testing.assert_allclose(
        tables_of(one_hot(calls), Outcome(status), np.ones(500), triples), tables
    )
    np.testing.assert_allclose(
        statistics.interaction(np.reshape(tables[:5], (5, 2, 27))),
        list(map(naive.interaction, tables[:5])),
        atol=0.02,
    )
    gains = np.array(
        [
            naive.joint(each) - max(naive.joint(each.sum(axis)) for axis in (1, 2, 3))
            for each in tables
        ]
    )
    best_of_pair = (
        pd.DataFrame(triples)
        .assign(gain=gains)
        .sort_values("gain", ascending=False)
        .drop_duplicates([0, 1])
    )
    found = best_triples(
        one_hot(calls),
        cross_validation(Outcome(status), 2, (0,)),
        np.ones(9, bool),
        triples[:0, :2],
        10,
    )
    np.testing.assert_array_equal(found, best_of_pair.to_numpy()[:10, :3])
    assert sorted(sample.ids[at] for at in found[0]) == truth.markers


@pytest.mark.parametrize("statistic", ["joint", "interaction"])
@pytest.mark.parametrize(("cases", "least_maf", "fewest"), [(0.5, 0.2, 0.6), (0.05, 0.01, 0.1)])
def test_null_tails_are_calibrated(statistic, cases, least_maf, fewest):
    null = {"samples": 2000, "variants": 300, "interactions": 0, "case_fraction": cases}
    cohorts = [gpuga.simulate(**null, min_maf=least_maf, seed=seed).cohort for seed in range(30)]
    results = [gpuga.scan(each, backend="cpu", scan={"statistic": statistic}) for each in cohorts]
    below = np.mean([(each.tables["pairs"]["p"] < 1e-3).sum() for each in results])
    assert fewest < below / (1e-3 * 300 * 299 / 2) < 1.3
    # More than 4 of 30 has a chance under 2% at a true rate of 5%.
    assert sum(each.pair_scan.significant > 0 for each in results) <= 4
    assert sum(bool(each.loci) for each in results) <= 4
    assert results[0].pair_scan.threshold == pytest.approx(0.05 / (300 * 299 / 2))


@pytest.mark.skipif(not shutil.which("plink1.9"), reason="plink1.9 is not installed")
def test_interaction_agrees_with_plink(tmp_path):
    made = gpuga.simulate(samples=2000, variants=400, min_maf=0.15, main_effects=2, out=tmp_path)
    flags = "--fast-epistasis boost --epi1 0.01 --allow-no-sex --silent".split()
    subprocess.run(
        ["plink1.9", "--bfile", tmp_path / "cohort", "--out", tmp_path / "plink", *flags],
        check=True,
    )
    theirs = pd.read_csv(tmp_path / "plink.epi.cc", sep=r"\s+").nlargest(100, "STAT")
    ours = (
        gpuga.scan(made.bed, backend="cpu", scan={"top": 200})
        .tables["pairs"]
        .set_index(["variant_1", "variant_2"])
    )
    np.testing.assert_allclose(
        ours.loc[list(zip(theirs["SNP1"], theirs["SNP2"], strict=True)), "statistic"],
        theirs["STAT"],
        rtol=1e-3,
    )
    np.testing.assert_allclose(ours["statistic"][:100], theirs["STAT"], rtol=1e-3)
    assert list(ours.index[0]) == made.truth.interactions[0]


def test_close_and_correlated_pairs_are_flagged(tmp_path):
    sample = Sample.random(400, 4, missing=0)
    sample.calls[:300, 3], sample.positions = sample.calls[:300, 2], [1, 5000, 5 * 10**6, 9 * 10**6]
    pairs = gpuga.scan(sample.write(tmp_path, "bed"), backend="cpu").tables["pairs"]
    flagged = {
        (row.variant_1, row.variant_2): row.caution for row in pairs.itertuples() if row.caution
    }
    assert flagged == {("rs1", "rs2"): "close together", ("rs3", "rs4"): "correlated"}


def test_a_limited_scan_says_what_it_left_out():
    cohort = gpuga.simulate(
        samples=500, variants=300, interactions=0, main_effects=1, odds_ratio=3
    ).cohort
    result = gpuga.scan(cohort, backend="cpu", scan={"max_work": 10 * 300 * 2500, "top": 10**5})
    anchors = set(result.tables["variants"].nsmallest(10, "p")["variant"])
    pairs = result.tables["pairs"]
    assert len(pairs) == result.pair_scan.scanned == 10 * 290 + 45
    assert (pairs["variant_1"].isin(anchors) | pairs["variant_2"].isin(anchors)).all()
    for text in (
        str(result),
        result.notes[-1],
        str(gpuga.search(cohort, **QUICK, scan={"max_work": 4.5e7})),
    ):
        assert "10 best single variants" in " ".join(text.split())
        assert "scan.max_work=2e08" in text


def test_loci_are_listed_once_each():
    made = gpuga.simulate(
        samples=3000, variants=300, ld=0.8, interactions=0, main_effects=3, odds_ratio=2.5
    )
    result = gpuga.scan(made.cohort, backend="cpu", scan={"top": 0})
    assert sorted(result.loci) == made.truth.markers
    assert (result.tables["variants"]["p"] < result.single_scan.threshold).sum() == 30


@pytest.mark.parametrize("statistic", ["interaction", "joint"])
@pytest.mark.parametrize("top", [3, 150, 5000])
def test_identical_variants_change_no_pair_and_no_count(monkeypatch, statistic, top):
    made = gpuga.simulate(samples=300, variants=30, heritability=0.5, main_effects=1, odds_ratio=3)
    first, second = made.cohort.variants.find(made.truth.interactions[0])
    (alone,) = made.cohort.variants.find(made.truth.main_effects)
    columns = np.random.default_rng(0).permutation([*range(30), *[first, second, alone] * 20])
    cohort = gpuga.from_arrays(made.cohort.genotypes()[:, columns], made.cohort.status)
    quick = gpuga.scan(cohort, scan={"statistic": statistic, "top": top})
    monkeypatch.setattr("gpuga.scans.copies._MANY", 1000)
    plain = gpuga.scan(cohort, scan={"statistic": statistic, "top": 5000})
    every = plain.tables["pairs"]
    assert len(every) == 90 * 89 // 2
    pd.testing.assert_frame_equal(quick.tables["pairs"], every[:top], check_exact=True)
    assert quick.pair_scan.significant == (every["p"] < plain.pair_scan.threshold).sum() >= 21 * 21
