"""The association table and the refits of pairs, against literal fits and PLINK 2."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats

import gpuga
from benchmarks import null_cohorts as made
from gpuga.genotypes import Features, Variants
from gpuga.stats import association
from gpuga.stats.case_control import CaseControl
from gpuga.stats.confounders import Confounders
from gpuga.stats.genome import Genome
from gpuga.stats.null_fit import fit_null
from gpuga.stats.polygenic import GenomeFits
from tests.helpers import Sample

UNADJUSTED = {"pcs": 0, "find_relatives": False}


def literal_fit(design, status, offset=0, firth=False):
    """Return the coefficients, their standard errors and the deviance."""

    def information(beta):
        risk = special.expit(design @ beta + offset)
        return design.T * (risk * (1 - risk)) @ design

    def deviance(beta):
        logits = design @ beta + offset
        penalty = np.linalg.slogdet(information(beta))[1] if firth else 0
        return 2 * (np.logaddexp(0, logits) - status * logits).sum() - penalty

    best = optimize.minimize(deviance, np.zeros(design.shape[1]), tol=1e-9)
    return best.x, np.sqrt(np.diag(np.linalg.pinv(information(best.x)))), best.fun


def with_age(seed, people=500, variants=6, missing=0.1):
    rng = np.random.default_rng(seed)
    calls = Sample.random(people, variants, seed, missing).calls
    age = (rng.normal(size=people) + 0.4 * calls[:, 1].clip(0)).round(3)
    status = rng.random(people) < special.expit(age + 0.6 * calls[:, 0].clip(0) - 1)
    return calls, status.astype(int), age


def scanned(calls, status, age=None, **scan):
    columns = {} if age is None else {"age": age}
    cohort = gpuga.from_arrays(calls, status, columns=columns)
    return gpuga.scan(cohort, covariates=UNADJUSTED | {"columns": list(columns)}, scan=scan)


@pytest.mark.parametrize("adjusted", [False, True])
@pytest.mark.parametrize(
    ("test", "coding"), [("additive", [0, 1, 2]), ("dominant", [0, 1, 1]), ("recessive", [0, 0, 1])]
)
def test_rows_equal_logistic_regression_on_complete_cases(test, coding, adjusted):
    calls, status, age = with_age(0)
    table = scanned(calls, status, age if adjusted else None, test=test, top=0).tables["variants"]
    for own, row in zip(calls.T, table.itertuples(), strict=True):
        called = own >= 0
        null = np.c_[np.ones(len(age)), age][called, : 1 + adjusted]
        own, labels = own[called], status[called]
        beta, se, deviance = literal_fit(np.c_[null, np.take(coding, own)], labels)
        without = literal_fit(null, labels)[2]
        genotypic = without - literal_fit(np.c_[null, own == 1, own == 2], labels)[2]
        assert (row.beta, row.se) == pytest.approx((beta[-1], se[-1]), abs=2e-4)
        factor = 1 - adjusted / called.sum()
        assert row.p == pytest.approx(stats.chi2.sf(factor * (without - deviance), 1), rel=1e-3)
        assert row.p_genotypic == pytest.approx(stats.chi2.sf(factor * genotypic, 2), rel=1e-3)
        interval = np.exp(beta[-1] + np.array([-1.96, 0, 1.96]) * se[-1])
        assert [row.ci_low, row.odds_ratio, row.ci_high] == pytest.approx(interval, rel=1e-3)
        assert (row.n, row.frequency_cases) == pytest.approx(
            (len(own), own[labels == 1].mean() / 2)
        )


@pytest.mark.parametrize("adjusted", [False, True])
def test_a_variant_that_only_cases_carry_gets_firths_estimate(adjusted):
    calls, status, age = with_age(1, missing=0)
    calls[:, 2] = np.isin(np.arange(len(age)), np.flatnonzero(status)[:7])
    row = scanned(calls, status, age if adjusted else None, top=0).tables["variants"].iloc[2]
    null = np.c_[np.ones(len(age)), age][:, : 1 + adjusted]
    beta, se, _ = literal_fit(np.c_[null, calls[:, 2]], status, firth=True)
    assert (row.beta, row.se) == pytest.approx((beta[-1], se[-1]), rel=2e-3)


def test_a_genotype_that_no_one_has_gives_no_effect():
    calls, status, age = with_age(1, missing=0)
    row = scanned(calls.clip(0, 1), status, age, test="recessive", top=0).tables["variants"].iloc[0]
    assert np.isnan(row.odds_ratio)
    assert row.p == pytest.approx(1, abs=1e-3)


def test_score_tests_are_close_to_exact_fits_and_give_way_where_it_matters(monkeypatch):
    calls, status, age = with_age(2, people=2000, variants=300, missing=0)
    exact = scanned(calls, status, age, top=0).tables["variants"]
    for name, value in ("_SMALL_PANEL", 0), ("_BEST", 3), ("_LENIENCY", 10):
        monkeypatch.setattr(association, name, value)
    mixed = scanned(calls, status, age, top=0).tables["variants"]
    assert 3 <= (mixed.fit == "exact").sum() < 10
    assert mixed.fit[0] == "exact"
    for name in "p", "p_genotypic", "beta", "se":
        np.testing.assert_allclose(mixed[name], exact[name], atol=0.005)


@pytest.mark.skipif(not shutil.which("plink2"), reason="plink2 is not installed")
def test_the_best_rows_equal_those_of_plink_given_our_components(data, tmp_path):
    ours = gpuga.scan(data / "chr10/chr10.bed", scan={"top": 0}, out=tmp_path / "run")
    covariates = ["--covar", tmp_path / "run/ancestry.tsv", "--out", tmp_path / "plink"]
    words = ["plink2", "--bfile", data / "chr10/chr10", "--glm", "hide-covar", *covariates]
    subprocess.run(words, check=True, capture_output=True)
    theirs = pd.read_csv(next(tmp_path.glob("plink.*.glm.*")), sep="\t", index_col="ID")
    best = ours.tables["variants"].nsmallest(50, "p").join(theirs, on="variant")
    signs = np.where(best.minor == best.A1, 1, -1)
    np.testing.assert_allclose(best.beta, signs * np.log(best.OR), rtol=0.01)
    np.testing.assert_allclose(best.se, best["LOG(OR)_SE"], rtol=0.01)
    significant = best.variant[best.p < ours.single_scan.threshold].tolist()
    assert significant[:2] == ["rs870041", "rs10882596"]
    assert all(name in ours.loci or name in " ".join(ours.notes) for name in significant[:2])


def test_asthma_adjusted_for_country(data):
    result = gpuga.scan(
        data / "asthma/asthma.csv", covariates={"columns": ["country", "gender", "age"]}
    )
    row = result.tables["variants"].set_index("variant").loc["rs184448"]
    assert np.round([row.odds_ratio, row.ci_low, row.ci_high], 2).tolist() == [1.40, 1.15, 1.71]
    assert result.single_scan.set_aside == 0


def test_missingness_that_a_covariate_explains_excludes_nothing():
    rng = np.random.default_rng(0)
    calls, site = Sample.random(1500, 4, missing=0).calls, rng.integers(2, size=1500)
    status = rng.random(1500) < 0.2 + 0.5 * site
    calls[rng.random(1500) < 0.4 * site, 0] = -1
    calls[rng.random(1500) < 0.3 * status, 1] = -1
    for covariate, excluded in (None, [0, 1]), (site, [1]):
        table = scanned(calls, status, covariate, top=0).tables["variants"]
        assert (
            np.flatnonzero(table.excluded == "missingness differs by status").tolist() == excluded
        )


def test_a_variant_that_several_loci_explain_together_is_no_locus():
    rng = np.random.default_rng(0)
    causal = rng.binomial(2, 0.4, (8000, 6))
    mosaic = causal[np.arange(8000), rng.integers(6, size=8000)]
    status = rng.random(8000) < special.expit(0.6 * (causal.sum(axis=1) - 4.8))
    result = scanned(np.c_[causal, mosaic][:, ::-1], status, top=0)
    table = result.tables["variants"]
    assert table.p[0] < 1e-20
    assert sorted(result.loci) == sorted(table.variant[1:])


@pytest.mark.parametrize("most_people", [2500, 0], ids=["factored", "iterated"])
def test_the_mixed_model_equals_generalised_least_squares(most_people, monkeypatch):
    monkeypatch.setattr("gpuga.stats.background.MOST_PEOPLE", most_people)
    rng = np.random.default_rng(0)
    calls, family = made.herd(rng, 300, 15, chromosomes=5)
    calls = calls[:, calls.std(axis=0) > 0.3]
    outcome, everyone = CaseControl(made.polygenic(rng, calls).astype(np.int8)), np.ones(300, bool)
    null = fit_null(Confounders(family, {"age": rng.normal(size=300)}), outcome, everyone)
    features = Features.of(calls.T)
    variants = Variants.of(list(map(str, range(len(features)))), np.arange(len(features)) // 50)
    fits = GenomeFits(
        Genome(features, variants, np.arange(len(features))), Confounders(np.arange(300))
    )
    (adjusted,) = fits.with_backgrounds({null: None}, variants, 0, "true")
    model = adjusted.around([60])

    chromosomes, fixed = np.arange(len(features)) // 50, null.deviations[:, None] * null.design
    kept = chromosomes != 1
    columns = null.deviations[:, None] * calls[:, kept]
    variances = adjusted.background.posterior.variances[kept] / kept.mean()
    inverse = np.linalg.inv(np.eye(300) + columns * variances @ columns.T)
    projection = inverse - inverse @ fixed @ np.linalg.solve(
        fixed.T @ inverse @ fixed, fixed.T @ inverse
    )
    working = (outcome.status - null.means) / null.deviations
    projection /= working @ projection @ working / 298
    scores, covariances = model.exact_scores(features, np.arange(60, 65))
    for at, own in enumerate(calls.T[60:65]):
        columns = np.array([own == 1, own == 2]) * null.deviations
        np.testing.assert_allclose(scores[at], columns @ projection @ working, atol=0.02)
        if most_people:
            np.testing.assert_allclose(
                covariances[at], columns @ projection @ columns.T, 0.005, 1e-3
            )


@pytest.mark.parametrize("statistic", ["interaction", "joint"])
def test_pairs_equal_logistic_regression_on_the_null_models_offset(statistic):
    calls, status, age = with_age(3, people=1500, variants=4, missing=0)
    result = scanned(calls, status, age, statistic=statistic)
    place = {name: at for at, name in enumerate(result.tables["variants"].variant)}
    null = np.c_[np.ones(len(age)), age]
    offset = null @ literal_fit(null, status)[0]
    assert len(result.tables["pairs"]) == 6
    for row in result.tables["pairs"].itertuples():
        first, second = calls[:, place[row.variant_1]], calls[:, place[row.variant_2]]
        smaller = (
            np.c_[np.eye(3)[first], np.eye(3)[second, 1:]]
            if statistic == "interaction"
            else null[:, :1]
        )
        deviances = [
            literal_fit(each, status, offset)[2]
            for each in (smaller, np.eye(9)[3 * first + second])
        ]
        assert row.statistic == pytest.approx(deviances[0] - deviances[1], abs=1e-3)


def test_a_pair_and_its_proxies_are_one_clump():
    sample, _ = Sample.simulated(samples=2000, variants=30, interactions=2, heritability=0.5)
    noisy = np.where(np.random.default_rng(0).random(sample.calls.shape) < 0.05, 0, sample.calls)
    result = scanned(np.c_[sample.calls, noisy], sample.status)
    assert (result.pair_scan.significant, result.pair_scan.clumps) == (8, 2)
    pairs = result.tables["pairs"]
    assert pairs.clump.value_counts().to_dict() == {1: 4, 2: 4}
    assert not any(pairs.explained_by)
    assert "makes them 2 interactions" in result.summary()["Pairs"]


def test_an_interaction_that_only_tags_a_third_variant_is_no_finding():
    rng = np.random.default_rng(0)
    haplotypes = rng.random((2, 2, 4000)) < 0.45
    first, second, causal = *haplotypes.sum(axis=1), haplotypes.all(axis=0).sum(axis=0)
    status = rng.random(4000) < special.expit(2 * causal - 1)
    result = scanned(np.c_[first, second, causal], status)
    best, ids = result.tables["pairs"].iloc[0], result.tables["variants"].variant
    assert [best.variant_1, best.variant_2, *result.loci] == list(ids)
    assert [each.kind for each in result.findings] == ["locus"]
    assert (best.p < 1e-10, result.pair_scan.significant) == (True, 0)
