"""Loci and interactions that must not be lost, and the degrees of freedom of their tests."""

import numpy as np
import pytest
from scipy import special, stats
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import gpuga
from tests.helpers import QUICK

ONCE = QUICK | {"validation": {"folds": 5, "outer_folds": 0}, "terms": {"ifga": False}}


def test_two_linked_loci_with_opposite_effects_are_both_loci():
    rng = np.random.default_rng(0)
    first = rng.random((2, 3000)) < 0.4
    second = np.where(rng.random((2, 3000)) < 0.4, first, rng.random((2, 3000)) < 0.4)
    calls = np.c_[first.sum(axis=0), second.sum(axis=0), rng.binomial(2, 0.3, (3000, 30))]
    trait = 0.35 * calls[:, 0] - 0.3 * calls[:, 1] + rng.normal(size=3000)
    assert set(gpuga.scan(gpuga.from_arrays(calls, trait), scan={"top": 0}).loci) == {"x0", "x1"}


def test_a_significant_variant_that_is_no_locus_is_named():
    rng = np.random.default_rng(0)
    causal = rng.binomial(2, 0.4, (8000, 6))
    mosaic = causal[np.arange(8000), rng.integers(6, size=8000)]
    trait = 0.3 * causal.sum(axis=1) + rng.normal(size=8000)
    result = gpuga.scan(gpuga.from_arrays(np.c_[causal, mosaic], trait), scan={"top": 0})
    assert "x6" not in result.loci
    assert "but not beside the stronger loci, and so no locus: x6." in " ".join(result.notes)


def test_candidates_that_fail_block_no_other_interaction():
    for rng in map(np.random.default_rng, range(3)):
        smoker, calls = rng.random(2000) < 0.15, rng.binomial(2, 0.3, (2000, 40))
        pair = (calls[:, :2] > 0).all(axis=1)
        trait = rng.normal(0, 1 + 4 * smoker) + 1.6 * pair
        cohort = gpuga.from_arrays(calls, trait, columns={"smoker": smoker})
        result = gpuga.search(cohort, **ONCE, exposures=["smoker"])
        assert ["x0", "x1"] in [each.members for each in result.significant_terms]


def f_test(trait, smaller, larger):
    designs = [np.column_stack([np.ones(len(trait)), *each]) for each in (smaller, larger)]
    squares = [((trait - each @ np.linalg.lstsq(each, trait)[0]) ** 2).sum() for each in designs]
    ranks = list(map(np.linalg.matrix_rank, designs))
    freedom = ranks[1] - ranks[0], len(trait) - ranks[1]
    return stats.f.sf(-np.diff(squares)[0] / freedom[0] / (squares[1] / freedom[1]), *freedom)


def test_tests_have_the_degrees_of_freedom_that_two_genotypes_leave():
    rng = np.random.default_rng(0)
    inbred, outbred = 2 * rng.integers(2, size=(2, 1000)), rng.binomial(2, 0.4, 1000)
    trait = 0.1 * inbred[0] * (inbred[1] + outbred) + rng.normal(size=1000)
    result = gpuga.scan(gpuga.from_arrays(np.c_[inbred.T, outbred], trait))
    p = result.tables["pairs"].set_index(["variant_1", "variant_2"]).p
    levels = [outbred == 1, outbred == 2]
    assert p["x0", "x1"] == pytest.approx(
        f_test(trait, inbred, [*inbred, inbred.prod(axis=0)]), rel=0.01
    )
    mains = [inbred[0], *levels]
    assert p["x0", "x2"] == pytest.approx(
        f_test(trait, mains, [*mains, *inbred[0] * levels]), rel=0.01
    )
    alone = result.tables["variants"].iloc[1]
    assert alone.p_genotypic == pytest.approx(f_test(trait, [], inbred[1:]), rel=0.01)


def smokers(seed, people=3000):
    rng = np.random.default_rng(seed)
    smoker, calls = rng.random(people) < 0.4, rng.binomial(2, 0.3, (people, 20))
    return rng, smoker, calls


def test_an_exposure_of_two_levels_interacts_on_two_degrees_of_freedom():
    rng, smoker, calls = smokers(0)
    cohort = gpuga.from_arrays(calls, rng.random(3000) < 0.4, columns={"smoker": smoker})
    pairs = gpuga.scan(cohort, exposures=["smoker"], scan={"first": ["smoker"]}).tables["pairs"]
    np.testing.assert_allclose(pairs.p, stats.chi2.sf(pairs.statistic, 2))
    assert pairs.p.is_monotonic_increasing


def test_an_included_variant_can_interact_with_an_exposure():
    rng, smoker, calls = smokers(1)
    status = rng.random(3000) < special.expit(1.2 * smoker * calls[:, 0] - 0.7)
    cohort = gpuga.from_arrays(calls, status, columns={"smoker": smoker})
    result = gpuga.search(cohort, **ONCE, include=["x0"], exposures=["smoker"])
    term = result.significant_terms[0]
    assert (term.members, term.p < 1e-15) == (["x0", "smoker"], True)


def test_an_effect_replicates_where_all_carriers_are_cases():
    rng = np.random.default_rng(0)
    calls = rng.binomial(2, [0.02, 0.3, 0.3], (6000, 3))
    status = rng.random(6000) < special.expit(2.5 * calls[:, 0] - 0.5)
    first = gpuga.search(gpuga.from_arrays(calls[:4000], status[:4000]), **ONCE)
    second = gpuga.from_arrays(calls[4000:], (status | (calls[:, 0] > 0))[4000:])
    row = gpuga.replicate(first, second).tables["replication"].iloc[0]
    assert (row.same_direction, row.replicated, 0 < row.ci_low < row.beta < 10) == (1, 1, True)


def test_replication_counts_an_included_variant_once():
    rng = np.random.default_rng(0)
    calls = rng.binomial(2, 0.4, (8000, 6))
    status = rng.random(8000) < special.expit(1.5 * calls[:, 0] + 0.5 * calls[:, 1] - 1.6)
    first, second = (gpuga.from_arrays(calls[at::2], status[at::2]) for at in range(2))
    figures = gpuga.replicate(gpuga.search(first, **ONCE, include=["x0"]), second).held_out
    design = np.c_[calls[1::2, :2], np.ones(4000)]
    risks = special.expit(design @ [1.5, 0.5, -1.6])
    assert figures.brier == pytest.approx(np.mean((status[1::2] - risks) ** 2), abs=0.002)


def test_a_status_is_tested_given_the_linked_loci_and_no_others():
    rng = np.random.default_rng(0)
    calls = rng.binomial(2, 0.4, (4000, 3))
    calls[:, 1] = np.where(rng.random(4000) < 0.5, calls[:, 0], calls[:, 1])
    status = rng.logistic(size=4000) < (calls - 0.8) @ [0.4, 0.4, 0.4]

    def deviance(columns):
        design = np.c_[np.ones(4000), calls[:, columns]]
        fitted = LogisticRegression(alpha=0, fit_intercept=False, tol=1e-10).fit(design, status)
        return 2 * log_loss(status, fitted.predict_proba(design), normalize=False)

    result = gpuga.scan(gpuga.from_arrays(calls, status), scan={"top": 0})
    found = {each.name: stats.chi2.isf(each.p, 1) for each in result.findings}
    given = {0: [1], 1: [0], 2: []}
    expected = {f"x{at}": deviance(rest) - deviance([*rest, at]) for at, rest in given.items()}
    assert found == pytest.approx(expected, rel=1e-3)
