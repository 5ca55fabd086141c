"""The model of terms: what it finds, its tests and probabilities, and its stored form."""

import json
import os

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, roc_auc_score

import gpuga
from benchmarks.diseases import draw
from gpuga.schema import build
from gpuga.settings import Searching
from gpuga.stats.score_tests import log_tail
from tests.helpers import QUICK, Sample

ONCE = QUICK | {"validation": {"folds": 5, "outer_folds": 0}}
OLD, NEW = slice(2500), slice(2500, None)


def cohort_of(drawn, people=OLD, **columns):
    columns = {name: values[people] for name, values in columns.items()}
    return gpuga.from_arrays(drawn.genotypes[people], drawn.outcome[people], columns=columns)


def forms_of(result, drawn):
    """Return each significant term's form, by its members' places among the causal variants."""
    place = {f"x{row}": at for at, row in enumerate(drawn.causal)}
    return {
        frozenset(place.get(name, name) for name in term.members): term.form
        for term in result.significant_terms
    }


def deviance(columns, status):
    fitted = LogisticRegression(alpha=1e-8, tol=1e-10, max_iter=2000).fit(columns, status)
    return -2 * stats.bernoulli.logpmf(status, fitted.predict_proba(columns)[:, 1]).sum()


@pytest.mark.parametrize(
    ("effects", "expected"),
    [
        (
            lambda m: m.loci(2, 0.5, 0.6) + m.pure(2, 1.0),
            {(0,): "additive", (1,): "additive", (2, 3): "table"},
        ),
        (lambda m: m.carrying(4, 2.5), {(0, 1, 2, 3): "rule"}),
        (lambda m: m.pure(3, 1.2), {(0, 1, 2): "table"}),
        (lambda m: 1.5 * (m.variant(0.3, 0.3) == 2), {(0,): "recessive"}),
        (lambda m: 0.8 * (m.variant(0.5, 0.5) == 1), {(0,): "genotypic"}),
    ],
    ids=["loci and a pair", "rule of four", "triple", "recessive", "heterozygous"],
)
def test_each_kind_of_term_is_found_in_its_form_and_predicts(effects, expected):
    drawn = draw(effects, 1, 8000, 70)
    result = gpuga.search(cohort_of(drawn), **ONCE)
    assert forms_of(result, drawn).items() >= {(frozenset(k), v) for k, v in expected.items()}
    assert {key for key in forms_of(result, drawn) if len(key) > 1} <= set(map(frozenset, expected))
    assert result.markers == [f"x{row}" for row in sorted(drawn.causal)]

    predicted = gpuga.predict(result, cohort_of(drawn, NEW))
    table, status = predicted.tables["predictions"], drawn.outcome[NEW]
    auc = roc_auc_score(status, table["score"])
    assert auc - 0.5 > 0.93 * (roc_auc_score(status, drawn.truth[NEW]) - 0.5)
    slope = LogisticRegression(alpha=1e-9).fit(table[["score"]], status).coef_[0, 0]
    assert 0.8 < slope < 1.25
    figures = predicted.held_out
    assert (figures.auc, figures.calibration_slope) == pytest.approx((auc, slope), abs=2e-3)
    assert figures.brier == pytest.approx(brier_score_loss(status, table["probability"]))


def test_ifga_proposes_a_pure_set_of_four_that_nothing_else_finds():
    drawn = draw(lambda m: m.pure(4, 1.5), 0, 2500, 18)
    settings = {"backend": "cpu", "validation": {"outer_folds": 0}}
    found, without = (
        gpuga.search(cohort_of(drawn), **settings, terms={"ifga": ifga}) for ifga in (True, False)
    )
    assert forms_of(found, drawn) == {frozenset(range(4)): "table"}
    assert not without.significant_terms


def test_tests_and_effects_equal_logistic_regression():
    drawn = draw(lambda m: m.loci(1, 0.6, 0.6) + m.pure(2, 0.9), 2, 2500, 30)
    result, status = gpuga.search(cohort_of(drawn), **ONCE), drawn.outcome
    alone, a, b = drawn.genotypes[:, drawn.causal].T
    pair, main = sorted(result.terms, key=lambda term: -len(term.members))
    mains, cells = np.c_[a == 1, a == 2, b == 1, b == 2], np.eye(9)[3 * a + b][:, 1:]
    locus = np.c_[alone == 1, alone == 2]
    gain = deviance(np.c_[locus, mains], status) - deviance(np.c_[locus, cells], status)
    assert (pair.statistic, pair.degrees_of_freedom) == (pytest.approx(gain, rel=0.02), 4)
    assert pair.p == pytest.approx(stats.chi2.sf(pair.statistic, 4))
    assert pair.threshold == pytest.approx(0.038 * 2 / 3 * 0.92 / (30 * 29 / 2), rel=0.02)

    design = np.c_[np.ones(2500), alone]
    fitted = LogisticRegression(alpha=1e-8, tol=1e-10, fit_intercept=False).fit(design, status)
    risks = fitted.predict_proba(design)[:, 1]
    se = np.sqrt(np.linalg.inv(design.T * (risks * (1 - risks)) @ design)[1, 1])
    (effect,) = main.effects
    expected = np.exp(fitted.coef_[0, 1] + se * np.array([0, -1.96, 1.96]))
    np.testing.assert_allclose([effect.odds_ratio, *effect.ci], expected, rtol=0.01)
    assert len(pair.effects) == 8


def test_far_tails():
    np.testing.assert_allclose(log_tail(np.array([3.0, 5000]), 2), [-1.5, -2500])


def test_null_cohorts_seldom_have_a_significant_term():
    kinds = [{"case_fraction": 0.5}, {"case_fraction": 0.08, "min_maf": 0.01}] * 20
    null = {"samples": 600, "variants": 40, "interactions": 0}
    results = [
        gpuga.search(gpuga.simulate(**null, **kind, seed=seed).cohort, **ONCE)
        for seed, kind in enumerate(kinds)
    ]
    for kind in "locus", "interaction":
        assert sum(any(one.kind == kind for one in each.findings) for each in results) <= 4
    assert all(each.markers and each.terms for each in results)


def test_supporting_variants_help_are_no_markers_and_may_be_absent():
    drawn = draw(lambda m: m.loci(25, 0.15, 0.3), 0, 8000, 200)
    supported, bare = (
        gpuga.search(cohort_of(drawn), **ONCE, terms={"support": each}) for each in (True, False)
    )
    assert supported.markers == bare.markers
    new = cohort_of(drawn, NEW)
    only_markers = new.with_variants(new.variants.find(bare.markers))
    with_support, without, absent = (
        gpuga.predict(*each).held_out.auc
        for each in ((supported, new), (bare, new), (supported, only_markers))
    )
    assert with_support > without + 0.015
    assert absent == pytest.approx(without, abs=0.003)


def test_prevalence_moves_only_the_probability():
    cohort = gpuga.simulate(samples=800, variants=20, case_fraction=0.3).cohort
    result = gpuga.search(cohort, **ONCE)
    usual, rare = (
        gpuga.predict(result, cohort, prevalence=each).tables["predictions"]
        for each in (None, 0.02)
    )
    assert usual["probability"].mean() == pytest.approx(0.3, abs=1e-4)
    moved = ["probability", "probability_genome"]
    assert usual.drop(columns=moved).equals(rare.drop(columns=moved))
    np.testing.assert_allclose(
        special.logit(rare["probability"]) - special.logit(0.02), rare["score"]
    )
    assert (usual["prediction"] == (usual["probability"] >= 0.3)).all()
    with pytest.raises(gpuga.SettingsError, match="prevalence"):
        gpuga.predict(gpuga.search(cohort, **ONCE, predictor="svm"), cohort, prevalence=0.02)


def test_which_settings_choose_the_svm_and_bound_the_markers():
    def chosen(**given):
        settings = build(Searching, given)
        return settings.predictor, settings.terms.max_markers

    assert chosen() == ("terms", 100)
    assert chosen(svm={"gamma": 0.5}) == chosen(preset="paper_crohn") == ("svm", 100)
    assert chosen(svm={"C": 2}, predictor="terms", ga={"max_size": 10}) == ("terms", 10)
    cohort = gpuga.simulate(
        samples=1500, variants=30, interactions=0, main_effects=4, odds_ratio=2
    ).cohort
    for bounds, count in ({"max_size": 2}, 2), ({"min_size": 6}, 6):
        result = gpuga.search(
            cohort, **ONCE | {"ga": ONCE["ga"] | bounds}, svm={"C": 2}, predictor="terms"
        )
        assert count <= len(result.markers) <= count + 2 * (count > 4)
        assert "predictor=terms" in result.provenance.command


@pytest.mark.parametrize("predictor", ["terms", "svm"])
def test_only_its_owner_can_read_an_svm(tmp_path, predictor):
    made, mask = gpuga.simulate(samples=400, variants=20), os.umask(0o022)
    try:
        result = gpuga.search(made.cohort, **QUICK, predictor=predictor, out=tmp_path)
    finally:
        os.umask(mask)
    assert (result.markers, result.signal) == (made.truth.markers, True)
    assert (tmp_path / "model.json").stat().st_mode & 0o777 == (
        0o600 if predictor == "svm" else 0o644
    )
    assert ("only its owner" in " ".join(str(result).split())) == (predictor == "svm")


def test_the_verdict_is_on_what_the_search_adds_to_what_is_included():
    drawn = draw(lambda m: m.loci(1, 0.9, 0.9), 0, 6000, 20)
    known, rng = f"x{drawn.causal[0]}", np.random.default_rng(0)
    age = (50 + 6 * drawn.outcome + rng.normal(0, 8, 6000)).round()
    assert gpuga.search(cohort_of(drawn), **QUICK).signal
    result = gpuga.search(cohort_of(drawn, age=age), **QUICK, include=[known, "AGE"])
    assert (result.signal, result.significant_terms, result.loci) == (False, [], [])

    columns = np.c_[drawn.genotypes[:, drawn.causal], age]
    expected = LogisticRegression(alpha=1e-9, tol=1e-9, max_iter=999).fit(
        columns[OLD], drawn.outcome[OLD]
    )
    found = gpuga.predict(result, cohort_of(drawn, NEW, age=age)).tables["predictions"][
        "probability"
    ]
    assert abs(found - expected.predict_proba(columns[NEW])[:, 1]).mean() < 0.015
    with pytest.raises(gpuga.InputError, match=r"names age.*clinical="):
        gpuga.predict(result, cohort_of(drawn, NEW))


def test_a_multi_allelic_marker_is_named_without_its_alleles():
    sample, rng = Sample.random(400, 4, missing=0), np.random.default_rng(0)
    alleles = rng.choice(list("ACG"), (400, 2))
    frame = sample.frame().assign(rs9=[f"{a}/{b}" for a, b in alleles])
    frame["status"] = (rng.random(400) < 0.15 + 0.35 * (alleles == "C").sum(axis=1)).astype(int)
    assert gpuga.scan(frame).loci[0].startswith("rs9:")
    assert gpuga.scan(frame, covariates={"columns": ["rs9"]}).loci == []
    assert len(gpuga.search(frame, **ONCE, include=["rs9"]).model.terms.included) >= 2


def exposed(effect):
    drawn = draw(lambda m: m.exposed(0.8, effect), 3, 6000, 30)
    return drawn, np.where(drawn.smoker, "yes", "no")


def test_an_exposure_is_a_member_of_terms_in_every_command(tmp_path):
    (drawn, smoker), named = exposed(1.3), {"exposures": ["smoker"]}
    cohort, members = cohort_of(drawn, smoker=smoker), [f"x{drawn.causal[0]}", "smoker"]
    gpuga.search(cohort, **QUICK, **named, out=tmp_path)
    result = gpuga.load(tmp_path)
    assert (result.markers, result.signal) == (members[:1], True)
    assert members in [each.members for each in result.significant_terms]
    assert members in [each.members for each in gpuga.evaluate(cohort, members[:1], **named).terms]
    scanned = gpuga.scan(cohort, **named, scan={"first": ["smoker"]})
    assert scanned.tables["pairs"].iloc[0][["variant_1", "variant_2"]].tolist() == members
    assert (scanned.pair_scan.scanned, len(scanned.tables["variants"])) == (30, 30)

    shouted = cohort_of(drawn, NEW, Smoker=np.char.upper(smoker))
    truth = roc_auc_score(drawn.outcome[NEW], drawn.truth[NEW])
    assert gpuga.predict(tmp_path, shouted).held_out.auc > truth - 0.02
    replicated = gpuga.replicate(tmp_path, shouted).tables["replication"].set_index("term")
    assert replicated.loc[" x ".join(members), "replicated"] == 1
    with pytest.raises(gpuga.InputError, match="Expected one of no, yes"):
        gpuga.predict(tmp_path, cohort_of(drawn, NEW, smoker=drawn.smoker.astype(int)))


def test_neither_an_exposure_alone_nor_one_that_acts_through_a_covariate_is_a_finding():
    drawn, smoker = exposed(0)
    result = gpuga.search(cohort_of(drawn, smoker=smoker), **QUICK, exposures=["smoker"])
    assert (result.signal, result.significant_terms) == (False, [])

    rng = np.random.default_rng(0)
    bmi = 2 * drawn.genotypes[:, drawn.causal[0]] + rng.normal(size=6000)
    drawn = drawn._replace(
        outcome=(rng.logistic(size=6000) < drawn.smoker * (bmi - 1.2)).astype(int)
    )
    cohort = cohort_of(drawn, smoker=smoker, bmi=bmi)
    assert gpuga.scan(cohort, exposures=["smoker"]).pair_scan.significant
    adjusted = gpuga.scan(cohort, exposures=["smoker"], covariates={"columns": ["bmi"]})
    assert not adjusted.pair_scan.significant


def test_replication_tests_the_stored_terms_and_notices_the_same_people(tmp_path):
    drawn = draw(lambda m: m.loci(2, 0.6, 0.6) + m.pure(2, 1.0), 4, 5000, 30)
    gpuga.search(cohort_of(drawn), **ONCE, out=tmp_path / "first")
    kept, turned = (f"x{row}" for row in drawn.causal[:2])
    # In the second cohort one effect is reversed.
    log_odds = drawn.truth - 1.2 * drawn.genotypes[:, drawn.causal[1]]
    status = np.random.default_rng(0).logistic(size=5000) < log_odds - log_odds.mean()
    second = cohort_of(drawn._replace(outcome=status), NEW)
    gpuga.replicate(tmp_path / "first", second, out=tmp_path / "second")
    result = gpuga.load(tmp_path / "second")
    table = result.tables["replication"].set_index("term")
    assert table["replicated"].to_dict() == {name: int(name != turned) for name in table.index}
    assert table.loc[turned, "p"] < 1e-6
    assert table.loc[kept, "ci_low"] < 0.6 < table.loc[kept, "ci_high"]
    assert result.verdict().startswith("2 of 3 terms replicated")
    assert "Effect here" in (tmp_path / "second/report.html").read_text()
    assert "no replication" not in result.caution
    assert "no replication" in gpuga.replicate(tmp_path / "first", cohort_of(drawn)).caution


def test_replication_adjusts_for_its_own_ancestry_and_notices_shared_ids(tmp_path):
    bed = gpuga.simulate(samples=900, variants=1500, fst=0.1, interactions=0, out=tmp_path).bed
    people = pd.read_csv(tmp_path / "cohort.fam", sep="\t", header=None)[[0, 1]]
    people[:450].to_csv(tmp_path / "first.txt", sep=" ", header=False, index=False)
    people[400:].to_csv(tmp_path / "second.txt", sep=" ", header=False, index=False)
    first, second = ({"keep": tmp_path / f"{name}.txt"} for name in ("first", "second"))
    fooled = gpuga.search(
        bed,
        **ONCE,
        select=first,
        covariates={"pcs": 0, "find_relatives": False},
        terms={"max_order": 1},
    )
    assert gpuga.predict(fooled, bed, select=second).held_out.signal
    assert not gpuga.replicate(fooled, bed, select=second).signal
    adjusted = gpuga.search(bed, **ONCE, select=first)
    assert (
        "50 ids are also in the first cohort"
        in gpuga.replicate(adjusted, bed, select=second).caution
    )


@pytest.mark.parametrize(
    "damage",
    [
        lambda terms: terms["tables"][0]["values"].pop(),
        lambda terms: terms["tables"][0]["members"].__setitem__(0, "absent"),
        lambda terms: terms["terms"][0].update(form="spline"),
        lambda terms: terms.update(training_log_odds=None),
    ],
)
def test_a_damaged_model_of_terms_is_refused(tmp_path, damage):
    cohort = gpuga.simulate(samples=300, variants=6).cohort
    gpuga.search(cohort, **ONCE, out=tmp_path)
    model = json.loads((tmp_path / "model.json").read_text())
    damage(model["terms"])
    (tmp_path / "damaged.json").write_text(json.dumps(model))
    with pytest.raises(gpuga.InputError, match="not a whole gpuga model"):
        gpuga.predict(tmp_path / "damaged.json", cohort)


def test_the_estimators_agree_with_the_commands():
    drawn = draw(lambda m: m.loci(2, 0.6, 0.6) + m.pure(2, 1.0), 5, 4000, 12)
    genotypes = 2 - drawn.genotypes  # the estimators must undo the recoding to minor alleles
    labels = np.where(drawn.outcome, "yes", "no")
    classifier = gpuga.TermClassifier(random_state=0).fit(genotypes[OLD], labels[OLD])
    new = gpuga.from_arrays(genotypes[NEW], drawn.outcome[NEW])
    expected = gpuga.predict(classifier.result_, new).tables["predictions"]["probability"]
    np.testing.assert_allclose(
        classifier.predict_proba(genotypes[NEW]), np.c_[1 - expected, expected]
    )
    trait = 100 + 10 * drawn.truth + np.random.default_rng(0).normal(size=4000)
    regressor = gpuga.TermRegressor(random_state=0).fit(genotypes[OLD], trait[OLD])
    assert regressor.score(genotypes[NEW], trait[NEW]) > 0.97
