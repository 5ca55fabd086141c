"""Quality control, filling, ancestry, relatives, weights, folds and the simulator."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import gpuga
from gpuga.arrays import texts
from gpuga.genotypes import Calls, Features, Kinship, Variants, impute
from gpuga.prepare.ancestry import unlinked_variants
from gpuga.prepare.components import principal_components
from gpuga.prepare.imputation import Imputation
from gpuga.prepare.kinship import with_relatives
from gpuga.prepare.qc import hardy_weinberg_p
from gpuga.stats.case_control import CaseControl
from gpuga.stats.confounders import Confounders
from gpuga.stats.folds import stratified_folds
from gpuga.stats.null_fit import fit_null
from tests import naive
from tests.helpers import Sample


def exact_hardy_weinberg(counts):
    people, alleles = sum(counts), counts[1] + 2 * counts[2]
    ways = {
        ones: 2**ones * math.comb(people, ones) * math.comb(people - ones, (alleles - ones) // 2)
        for ones in range(alleles % 2, min(alleles, 2 * people - alleles) + 1, 2)
    }
    return sum(each for each in ways.values() if each <= ways[counts[1]]) / sum(ways.values())


def test_hardy_weinberg_equals_the_exact_sum():
    tables = [
        *np.random.default_rng(0).integers(0, 40, (40, 3)).tolist(),
        [79, 21, 0],
        [900, 950, 350],
        [1990, 0, 10],
        [0, 50, 0],
    ]
    np.testing.assert_allclose(
        hardy_weinberg_p(np.array(tables)), list(map(exact_hardy_weinberg, tables)), rtol=1e-6
    )


def test_filters_account_for_what_they_drop():
    sample = Sample.random(200, 10, missing=0)
    sample.calls[:, 0] = 2
    sample.calls[:, 1] = np.arange(200) % 50 == 1
    sample.calls[:60, 2] = -1
    sample.calls[:, 3] = 2 * (np.arange(200) % 3 == 0)
    sample.calls[199, 3:] = -1
    cohort = gpuga.read(sample.frame(), qc={"maf": 0.05, "geno": 0.1, "mind": 0.5, "hwe": 1e-6})
    assert cohort.variants.ids.tolist() == sample.ids[4:]
    assert [note for note in cohort.notes if "dropped" in note] == [
        "qc.mind=0.5: dropped 1 person; 199 remain.",
        "No variation: dropped 1 variant; 9 remain.",
        "qc.geno=0.1: dropped 1 variant; 8 remain.",
        "qc.maf=0.05: dropped 1 variant; 7 remain.",
        "qc.hwe=1e-06: dropped 1 variant; 6 remain.",
    ]
    assert len(gpuga.read(sample.frame()).variants) == 9


def errors_of_filling(calls, variants, seed):
    """Hide 5% of the calls; return the error rates of filling from LD and with the mode."""
    hidden = (np.random.default_rng(seed).random(calls.shape) < 0.05) & (calls >= 0)
    shown = np.where(hidden, -1, calls)
    imputed = Imputation(Calls.of(shown), variants)
    guesses = imputed.features.unpacked()
    assert (guesses == shown)[shown >= 0].all()
    assert guesses.max() <= 2
    np.testing.assert_array_equal(
        impute(Calls.of(shown), imputed.rules_for(np.arange(len(calls)))).unpacked(), guesses
    )
    modes = np.array([np.bincount(row[row >= 0]).argmax() for row in shown])[:, None]
    return (guesses != calls)[hidden].mean(), (modes != calls)[hidden].mean()


@pytest.mark.parametrize("variants", [200, 2500])
def test_filling_uses_ld_and_else_the_mode(variants):
    for ld, most in (0.95, 0.25), (0, 1):
        cohort = gpuga.simulate(samples=400, variants=variants, ld=ld, interactions=0).cohort
        order = np.random.default_rng(0).permutation(variants)
        ours, mode = errors_of_filling(cohort.genotypes().T[order], cohort.variants[order], 0)
        assert ours <= most * mode


def test_filling_crohn_makes_a_sixth_of_the_errors(data):
    cohort = gpuga.read(data / "crohn/crohn.bed")
    ours, mode = np.mean(
        [errors_of_filling(cohort.genotypes().T, cohort.variants, seed) for seed in range(3)],
        axis=0,
    )
    assert 0.36 < mode < 0.44
    assert ours <= mode / 6


def test_correlations_and_pruning():
    cohort = gpuga.simulate(samples=600, variants=300, ld=0.9, interactions=0, min_maf=0.2).cohort
    features = Features.complete(cohort.calls)
    np.testing.assert_allclose(
        features.r2(np.arange(300), np.arange(300)),
        np.corrcoef(cohort.genotypes().T) ** 2,
        atol=1e-9,
    )
    unlinked = unlinked_variants(features, cohort.variants, autosomal=np.arange(300) < 250)
    assert unlinked.tolist() == list(range(0, 250, 10))


def test_the_first_component_equals_that_of_an_svd():
    cohort = gpuga.simulate(samples=300, variants=1200, fst=0.03, interactions=0).cohort
    found = principal_components(Features.complete(cohort.calls), np.arange(1200), 3)
    expected = np.linalg.svd(stats.zscore(cohort.genotypes()), full_matrices=False)[0][:, 0]
    assert abs(np.corrcoef(found.scores[:, 0], expected)[0, 1]) > 0.9999
    assert found.strengths[0] > 3 > 1.1 > found.strengths[1]


@pytest.mark.parametrize("fst", [0, 0.1])
def test_duplicates_and_siblings_are_found_and_no_one_else(fst):
    made = gpuga.simulate(samples=300, variants=2500, sibship=3, interactions=0, fst=fst).cohort
    people = np.r_[0:60, 60:300:3, 297]
    calls = made.genotypes().T[:, people]
    calls[:, -2][np.random.default_rng(0).random(len(calls)) < 0.3] = -1
    imputed = Imputation(Calls.of(calls), made.variants)
    unlinked = unlinked_variants(imputed.features, made.variants, np.ones(2500, bool))
    groups, *_ = with_relatives(
        Calls.of(calls[unlinked]), imputed.features.means[unlinked], np.arange(len(people))
    )
    assert groups.tolist() == (people // 3).tolist()
    assert with_relatives(Calls.of(calls[:50]), imputed.features.means[:50], groups * 0)[1] is None


def test_overlap_weights_balance_the_covariates_exactly():
    rng = np.random.default_rng(0)
    age, site = rng.normal(size=600), rng.integers(4, size=600)
    status = ((rng.logistic(size=600) < age + site - 2) | (site == 3)).astype(np.int8)
    weights = fit_null(
        Confounders(np.arange(600), {"age": age}, {"site": texts(site)}), CaseControl(status)
    ).weights
    assert ((weights == 0) == (site == 3)).all()
    for column in age, site == 0, site == 1:
        assert np.average(column, weights=weights * status) == pytest.approx(
            np.average(column, weights=weights * (1 - status)), abs=1e-4
        )
    assert [weights[(status == label) & (site < 3)].mean() for label in (0, 1)] == pytest.approx(
        [1, 1]
    )
    with pytest.raises(gpuga.InputError, match="tell cases from controls on their own"):
        fit_null(Confounders(np.arange(600), {"copy": status + 0.01 * age}), CaseControl(status))


def test_shuffles_keep_families_and_strata():
    rng, groups = np.random.default_rng(0), np.r_[np.arange(120) // 3, 40 + np.arange(80)]
    site, status = groups % 2, (np.random.default_rng(1).random(200) < 0.4).astype(np.int8)
    confounders = Confounders(groups, categorical={"site": texts(site)})

    def make_up(labels):
        return sorted(
            zip(
                np.bincount(groups),
                np.bincount(groups, site),
                np.bincount(groups, labels),
                strict=True,
            )
        )

    shuffles = np.array([status[confounders.shuffle(rng)] for _ in range(300)])
    assert all(make_up(each) == make_up(status) for each in shuffles)
    assert abs(np.corrcoef(shuffles.mean(axis=0), status)[0, 1]) < 0.25


@settings(max_examples=30, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 999),
    folds=st.integers(2, 10),
    size=st.integers(1, 4),
    cases=st.floats(0.15, 0.85),
)
def test_folds_are_even_and_keep_families_whole(seed, folds, size, cases):
    rng = np.random.default_rng(seed)
    status = (rng.random(300) < cases).astype(np.int8)
    groups = np.sort(rng.integers(300 // size, size=300)) if size > 1 else np.arange(300)
    fold = stratified_folds(CaseControl(status), groups, folds, rng, "folds")
    assert len(set(zip(groups, fold, strict=True))) == len(set(groups))
    for label in 0, 1:
        assert np.ptp(np.bincount(fold[status == label], minlength=folds)) <= (
            1 if size == 1 else 2 * np.bincount(groups).max()
        )


@pytest.mark.parametrize("order", [2, 3])
def test_a_simulated_interaction_is_pure_and_has_its_heritability(order):
    made = gpuga.simulate(samples=60_000, variants=order + 1, order=order, heritability=0.2)
    counts = naive.table(made.cohort.genotypes(made.truth.markers).T, made.cohort.status, 1)
    risk = counts[1] / counts.sum(axis=0)
    assert np.average((risk - 0.5) ** 2, weights=counts.sum(axis=0)) / 0.25 == pytest.approx(
        0.2, abs=0.01
    )
    for axis in range(order):
        assert stats.chi2.sf(naive.joint(counts.sum(axis=1 + axis)), 3 ** (order - 1) - 1) > 0.001


def test_the_simulator_makes_what_it_is_asked_for(tmp_path):
    asked = {
        "samples": 20_001,
        "variants": 42,
        "interactions": 0,
        "main_effects": 1,
        "odds_ratio": 1.5,
        "ld": 0.7,
        "missing": 0.02,
    }
    made = gpuga.simulate(**asked, case_fraction=0.2, out=tmp_path)
    cohort = gpuga.read(made.bed)
    np.testing.assert_array_equal(cohort.genotypes(), made.cohort.genotypes())
    calls = np.ma.masked_less(cohort.genotypes(), 0)
    assert (cohort.status.mean(), calls.mask.mean()) == pytest.approx((0.2, 0.02), abs=0.001)
    assert np.ma.corrcoef(calls[:, [0, 1, 10]].T)[0, 1:].tolist() == pytest.approx(
        [0.7, 0], abs=0.03
    )
    (site,) = (each for each in gpuga.scan(cohort, scan={"top": 0}).locus_details if each.p < 1e-4)
    assert ([site.id], site.odds_ratio) == (made.truth.markers, pytest.approx(1.5, abs=0.08))
    with pytest.raises(gpuga.OutputError, match="never overwritten"):
        gpuga.simulate(**asked, out=tmp_path)


def test_unknown_variants_are_named():
    with pytest.raises(gpuga.InputError, match=r"rs12x\. Did you mean rs12"):
        Variants.of(["rs12", "abc"]).find(["rs12x"])


def test_the_screen_keeps_second_degree_relatives_and_kinship_is_kings():
    rng, people, variants = np.random.default_rng(0), 1300, 3000
    frequencies = rng.uniform(0.05, 0.95, (variants, 1))
    alleles = (rng.random((2, variants, people)) < frequencies).astype(np.int8)
    pairs = np.sort(rng.permutation(people)[:200].reshape(-1, 2))[:, ::-1]
    shared = rng.random((variants, 100)) < 0.5
    alleles[0][:, pairs[:, 0]] = np.where(shared, *alleles[0][:, pairs].transpose(2, 0, 1)[::-1])
    calls = np.where(rng.random((variants, people)) < 0.02, -1, alleles.sum(axis=0))
    kinship = Kinship(Calls.of(calls), 2 * frequencies[:, 0])
    assert set(map(tuple, pairs)) <= set(map(tuple, kinship.likeliest_pairs()))
    a, b = calls[:, pairs[:, 0]], calls[:, pairs[:, 1]]
    called = (a >= 0) & (b >= 0)
    above = ((a == 1) & (b == 1)).sum(axis=0) - 2 * (called & (abs(a - b) == 2)).sum(axis=0)
    below = (called & (a == 1)).sum(axis=0) + (called & (b == 1)).sum(axis=0)
    np.testing.assert_allclose(kinship.of_pairs(pairs), above / below, rtol=0.06)


def test_random_parts_share_out_whole_families(tmp_path):
    bed = gpuga.simulate(samples=900, variants=10, sibship=3, out=tmp_path).bed
    first, last = (gpuga.read(bed, select={"part": each}).samples for each in ("1-2/3", "3/3"))
    assert len({*first.iids, *last.iids}) == len(first) + len(last) == 900
    assert not {*first.fids} & {*last.fids}
    assert 230 < len(last) < 370
    for wrong in "4/3", "0.3", "2-1/3":
        with pytest.raises(gpuga.SettingsError, match="such as 3/3"):
            gpuga.read(bed, select={"part": wrong})
