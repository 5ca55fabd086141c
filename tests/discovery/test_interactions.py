"""Which interactions are findings, at which thresholds, and how they are described."""

import itertools

import numpy as np
import pytest
from scipy import special, stats

import gpuga
from benchmarks import false_interactions
from gpuga.discovery.tiers import MAIN_SHARES, Tiers
from gpuga.notes import Notes
from gpuga.prepare.covariates import read_covariates
from gpuga.prepare.study import prepare_study
from gpuga.scans.plan import Scope
from gpuga.schema import build
from gpuga.settings import Scanning
from gpuga.stats.terms import FORMS
from tests.helpers import QUICK
from tests.stats.test_association import literal_fit

ONCE = QUICK | {"validation": {"folds": 5, "outer_folds": 0}}


def drawn(seed=0, people=3000, variants=30):
    rng = np.random.default_rng(seed)
    return rng, rng.binomial(2, 0.35, (people, variants)), rng.normal(size=people)


def interactions(result):
    return [each for each in result.findings if each.kind == "interaction"]


@pytest.mark.parametrize("loci", [[], [0], [0, 3, 4]])
def test_all_thresholds_add_up_to_five_percent(loci):
    rng, calls, noise = drawn(variants=9)
    cohort = gpuga.from_arrays(calls, noise, columns={"smoker": rng.integers(2, size=3000)})
    settings = build(Scanning, {"exposures": ["smoker"]})
    adjusted = read_covariates(cohort, settings, Notes(), exposures=["smoker"])
    study, everything = prepare_study(adjusted, settings.covariates, Notes()), np.ones(10, bool)
    tiers = Tiers.of(study, loci, [Scope(order, everything, everything) for order in range(2, 7)])
    spent = sum(
        np.exp(tiers.log_thresholds(np.array([*itertools.combinations(range(10), n)]), form)).sum()
        for n in range(2, 7)
        for form in FORMS[n]
    )
    assert spent + sum(MAIN_SHARES.values()) == pytest.approx(0.05, rel=0.01)


def test_a_pair_of_loci_needs_less_and_scan_and_search_agree():
    _, calls, noise = drawn(1, variants=300)
    a, b = calls.T[:2] - 0.7
    cohort = gpuga.from_arrays(calls, 0.3 * (a + b) + 0.16 * a * b + noise)
    scanned, searched = gpuga.scan(cohort), gpuga.search(cohort, **ONCE, terms={"max_order": 2})
    (found,) = interactions(scanned)
    assert (found.members, found.tier) == (["x0", "x1"], "loci")
    assert scanned.pair_scan.threshold < found.p < found.threshold
    assert scanned.findings == searched.findings
    assert [each.name for each in searched.significant_terms] == [e.name for e in searched.findings]


def test_effects_that_multiply_depend_on_the_scale():
    _, calls, noise = drawn()
    latent = calls[:, :2] @ [0.6, 0.5]
    for trait in np.exp(latent + 0.4 * noise), 5 * np.exp(latent) + noise:
        result = gpuga.scan(gpuga.from_arrays(calls, trait))
        assert interactions(result) == []
        assert [each.members for each in result.scale_dependent] == [["x0", "x1"]]
        assert "which a change of scale removes" in str(result)


def test_a_threshold_on_an_additive_liability_is_no_finding():
    _, calls, noise = drawn(people=40_000, variants=6)
    result = gpuga.scan(gpuga.from_arrays(calls, calls[:, :2].sum(axis=1) + noise > 3))
    assert (interactions(result), len(result.scale_dependent)) == ([], 1)


def test_masking_is_a_finding_and_is_put_in_words():
    rng, calls, noise = drawn()
    result = gpuga.scan(gpuga.from_arrays(calls, 10 + calls[:, 0] * (calls[:, 1] > 0) + noise))
    (found,) = interactions(result)
    assert "x0 acts only in carriers of x1" in found.pattern
    within = [each.effect for each in found.within if each.variant == "x0"]
    assert [each.beta for each in within] == pytest.approx([0, 1, 1], abs=0.2)
    assert found.variance_share == pytest.approx(0.455 * 0.244 / 1.39, abs=0.02)

    status = rng.random(3000) < np.where((calls[:, :2] > 0).all(axis=1), 0.8, 0.003)
    (found,) = interactions(gpuga.scan(gpuga.from_arrays(calls, status)))
    assert (found.members, "masks" in found.pattern) == (["x0", "x1"], True)


def test_a_variant_that_changes_the_spread_gives_no_interactions():
    _, calls, noise = drawn(variants=150)
    calls[:, 0] = np.random.default_rng(1).binomial(2, 0.15, 3000)
    result = gpuga.scan(gpuga.from_arrays(calls, noise * 2.5 ** calls[:, 0]))
    assert result.tables["pairs"]["p"][0] < result.pair_scan.threshold
    assert interactions(result) == []


def test_two_variants_that_tag_an_untyped_one_are_no_finding():
    rng, calls, noise = drawn()
    first = rng.random((2, 3000)) < 0.5
    second = np.where(rng.random((2, 3000)) < 0.4, first, rng.random((2, 3000)) < 0.5)
    calls[:, :2] = np.c_[first.sum(axis=0), second.sum(axis=0)]
    result = gpuga.scan(gpuga.from_arrays(calls, (first & second).sum(axis=0) + noise))
    assert interactions(result) == []
    assert [(e.members, e.explained_by) for e in result.explained] == [
        (["x0", "x1"], "an untyped variant")
    ]


def test_calls_that_only_the_extremes_have_give_no_findings():
    _, calls, noise = drawn(people=400, variants=200)
    trait = calls[:, 0] + noise
    middle = abs(stats.zscore(trait)) < 1
    calls[middle, 1:] = -1
    result = gpuga.scan(gpuga.from_arrays(calls, trait))
    assert [each.members for each in result.findings] == [["x0"]]


def test_exposures_agree_with_logistic_regression_on_complete_cases():
    rng, calls, noise = drawn(variants=4)
    smoker = (rng.random(3000) < 0.4).astype(int)
    status = rng.random(3000) < special.expit(0.5 * calls[:, 0] * smoker - 0.5)
    calls[noise > 1.5, 0] = -1
    cohort = gpuga.from_arrays(calls, status, columns={"smoker": smoker})
    table = gpuga.scan(cohort, exposures=["smoker"]).tables["exposures"].query("variant == 'x0'")
    g, e, y = (each[noise <= 1.5] for each in (calls[:, 0], smoker, status))
    beta, se, _ = literal_fit(np.c_[np.ones(len(g)), e, g * (1 - e), g * e], y)
    np.testing.assert_allclose(table[["beta", "se"]].T, [beta[2:], se[2:]], atol=1e-4)
    z = (beta[3] - beta[2]) / np.hypot(*se[2:])
    expected = 2 * stats.norm.sf(abs(z)), stats.chi2.sf(((beta / se)[2:] ** 2).sum(), 2)
    np.testing.assert_allclose(table[["p_interaction", "p_joint"]].iloc[0], expected, rtol=0.01)


def test_a_quantitative_exposure_is_used_as_a_number_and_a_scan_replicates(tmp_path):
    rng, calls, noise = drawn(people=4000, variants=200)
    dose = rng.normal(20, 5, 4000)
    truth = 0.035 * (calls[:, 0] - 0.7) * (dose - 20)
    first, second = (
        gpuga.from_arrays(calls[part], (truth + noise)[part], columns={"dose": dose[part]})
        for part in (slice(2000), slice(2000, None))
    )
    result = gpuga.scan(first, exposures=["dose"], out=tmp_path)
    (found,) = interactions(result)
    assert (found.members, found.form, found.tier) == (["x0", "dose"], "product", "exposure")
    assert result.tables["exposures"]["beta_interaction"][0] == pytest.approx(0.035, abs=0.012)
    scores = gpuga.predict(tmp_path, second).tables["predictions"]["score"]
    assert np.corrcoef(scores, truth[2000:])[0, 1] > 0.9
    assert gpuga.replicate(tmp_path, second).tables["replication"]["replicated"].tolist() == [1]
    with pytest.raises(gpuga.SettingsError, match="no findings"):
        gpuga.replicate(gpuga.scan(first, scan={"top": 0}), second)


@pytest.mark.slow
@pytest.mark.parametrize(("command", "cohorts"), [("scan", 5), ("search", 1)])
def test_false_interactions_are_rare(command, cohorts):
    kinds = [kind for kind in false_interactions.KINDS if "untyped" not in kind]
    jobs = list(itertools.product(kinds, range(cohorts)))
    false = sum(false_interactions.has_false_interaction(command, *each) for each in jobs)
    assert stats.binom.sf(false - 1, len(jobs), 0.05) > 0.02


@pytest.mark.slow
@pytest.mark.usefixtures("data")
def test_untyped_loci_on_real_genotypes_give_few_interactions():
    kinds = [kind for kind in false_interactions.KINDS if "large untyped" in kind]
    assert sum(false_interactions.has_false_interaction("scan", kind, 0) for kind in kinds) == 0
