"""Single-variant and pair scans, against naive counts, theory and PLINK."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings
from scipy import stats
from sklearn.linear_model import LogisticRegression

import gpuga
from tests import naive
from tests.helpers import Sample

seeded = settings(max_examples=15, deadline=None, derandomize=True)


def test_single_tests_equal_logistic_regression_and_the_g_test():
    sample = Sample.random(300, 5, missing=0)
    status = (np.random.default_rng(1).random(300) < 0.2 + 0.15 * sample.calls[:, 0]).astype(
        np.int8
    )
    table = gpuga.scan(gpuga.from_arrays(sample.calls, status), scan={"top": 0}).tables["variants"]
    genotypic = stats.chi2.isf(table["p_genotypic"], 2)
    null = stats.bernoulli.logpmf(status, status.mean()).sum()
    for at, calls in enumerate(sample.calls.T):
        risk = (
            LogisticRegression(alpha=1e-9, tol=1e-10)
            .fit(calls[:, None], status)
            .predict_proba(calls[:, None])[:, 1]
        )
        assert table["statistic"][at] == pytest.approx(
            2 * (stats.bernoulli.logpmf(status, risk).sum() - null), abs=1e-5
        )
        expected = stats.chi2_contingency(
            naive.table(calls[None], status, 1), lambda_="log-likelihood"
        )
        assert genotypic[at] == pytest.approx(expected.statistic)


@pytest.mark.parametrize("statistic", ["joint", "interaction"])
@pytest.mark.parametrize(("cases", "least_maf", "fewest"), [(0.5, 0.2, 0.6), (0.05, 0.01, 0.1)])
@pytest.mark.slow
def test_null_tails_are_calibrated(statistic, cases, least_maf, fewest):
    null = {"samples": 2000, "variants": 300, "interactions": 0, "case_fraction": cases}
    cohorts = [gpuga.simulate(**null, min_maf=least_maf, seed=seed).cohort for seed in range(30)]
    results = [gpuga.scan(each, backend="cpu", scan={"statistic": statistic}) for each in cohorts]
    below = np.mean([(each.tables["pairs"]["p"] < 1e-3).sum() for each in results])
    assert fewest < below / (1e-3 * 300 * 299 / 2) < 1.3
    # More than 4 of 30 has a chance under 2% at a true rate of 5%.
    assert sum(each.pair_scan.significant > 0 for each in results) <= 4
    assert sum(bool(each.loci) for each in results) <= 4
    share = 0.05 if statistic == "joint" else 0.0435 * 0.92
    plain = next(each for each in results if not each.loci)
    assert plain.pair_scan.threshold == pytest.approx(share / (300 * 299 / 2), rel=0.01)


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


def test_loci_are_listed_once_each():
    made = gpuga.simulate(
        samples=3000, variants=300, ld=0.8, interactions=0, main_effects=3, odds_ratio=2.5, seed=1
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
    monkeypatch.setattr("gpuga.scans.copies.MANY_COPIES", 1000)
    plain = gpuga.scan(cohort, scan={"statistic": statistic, "top": 5000})
    every = plain.tables["pairs"]
    assert len(every) == 90 * 89 // 2
    pd.testing.assert_frame_equal(quick.tables["pairs"], every[:top], check_exact=True)
    assert quick.pair_scan.significant == (every["p"] < plain.pair_scan.threshold).sum() >= 21 * 21
