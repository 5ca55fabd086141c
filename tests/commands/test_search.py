"""Whole searches: what they find, and what they must not."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

import gpuga
from benchmarks import nulls
from gpuga.scans.exhaustive import scan_sets
from gpuga.stats.case_control import CaseControl
from gpuga.stats.figures import Evaluator
from gpuga.validate.baselines import baseline_decisions
from gpuga.validate.permutation import sequential_test
from tests.helpers import QUICK, Sample, findings


@pytest.mark.parametrize(
    "planted",
    [
        {"variants": 1500},
        {"variants": 60, "order": 3, "case_fraction": 0.7},
        {
            "variants": 1500,
            "main_effects": 1,
            "odds_ratio": 2.5,
            "ld": 0.6,
            "case_fraction": 0.3,
            "missing": 0.02,
        },
        {"variants": 1500, "interactions": 0, "main_effects": 4, "odds_ratio": 2},
    ],
    ids=["pair", "triple", "pair beside a stronger main effect", "main effects"],
)
def test_the_planted_set_is_found(planted):
    made = gpuga.simulate(samples=1200, seed=11, **planted)
    result = gpuga.search(made.cohort, **QUICK)
    assert sorted(result.markers) == made.truth.markers
    assert sorted(result.loci) == sorted(made.truth.main_effects)
    assert result.signal
    evidence = {each.site.id: each for each in result.marker_evidence}
    assert all(each.folds_chosen >= 4 for each in evidence.values()), evidence
    assert all(
        evidence[name].cost_of_dropping > 0.03 for each in made.truth.interactions for name in each
    ), evidence


def test_baselines_and_what_to_believe():
    sample, truth = Sample.simulated(samples=1000, variants=300, main_effects=1, odds_ratio=2)
    (main,) = truth.main_effects
    frame = sample.frame().assign(twin1=lambda table: table[main])
    result = gpuga.search(frame, **QUICK | {"validation": {"folds": 5}})
    figures = {name: each.balanced_accuracy for name, each in result.baselines.items()}
    assert set(figures) == {
        "gblup",
        "cart",
        "random_forest",
        "logistic_regression",
        "best_single_snp",
        "markers_added_together",
        "svm",
    }
    assert figures.pop("svm") > result.held_out.ci[0]
    assert all(0.54 < each < result.held_out.ci[0] for each in figures.values()), figures
    assert result.gain_over_additive[1] > 0
    assert [each.proxies for each in result.marker_evidence if each.site.id == main] == [
        {"twin1": pytest.approx(1)}
    ]
    assert "prediction is better than if the markers act alone" in str(result)


def test_no_signal_is_said_first_and_the_markers_are_no_finding():
    result = gpuga.search(gpuga.simulate(samples=500, variants=100, interactions=0).cohort, **QUICK)
    text = " ".join(str(result).split())
    assert result.signal is False
    assert text.startswith("No signal")
    assert "Not a finding" in text
    assert "Markers" not in text
    assert f"accuracy {result.search_score.value:.3f}" not in text


def test_a_rare_variant_is_listed_though_it_predicts_little():
    made = gpuga.simulate(
        samples=1500,
        variants=30,
        interactions=0,
        main_effects=1,
        causal_maf=0.002,
        odds_ratio=8,
        seed=2,
    )
    alone = {"scan": {"test": "minimum"}, "terms": {"support": False}}
    result = gpuga.search(made.cohort, **QUICK | alone)
    assert result.loci == made.truth.markers
    assert result.held_out.balanced_accuracy < 0.55


def test_without_outer_folds_nothing_is_claimed():
    result = gpuga.search(
        gpuga.simulate(samples=300, variants=20).cohort,
        **QUICK | {"validation": {"outer_folds": 0}},
    )
    assert (result.signal, result.held_out, result.baselines) == (None, None, None)
    assert str(result).startswith("Not validated")
    assert "unvalidated" in str(result)


@pytest.mark.parametrize("max_work", [2e10, 2e8], ids=["all pairs", "anchored pairs"])
def test_no_held_out_label_reaches_its_fold(max_work, monkeypatch):
    planted = {
        "fst": 0.05,
        "missing": 0.02,
        "case_missing": 0.06,
        "main_effects": 1,
        "heritability": 0.05,
    }
    cohort = gpuga.simulate(samples=500, variants=1100, **planted).cohort
    folds, seen = np.arange(500) % 5, []

    def spying(features, svm, found):
        decisions = baseline_decisions(features, svm, found)
        other, own = found[1:3]
        screening, learner = own.screening, own.learner
        inputs = own.null.weights, own.split.weights, screening.tests.p, *screening.best.values()
        held = [values[folds == 2] for values in (learner.decisions(), *decisions.values())]
        seen.append((other.null.weights, *inputs, learner.markers, *held))
        return decisions

    monkeypatch.setattr("gpuga.commands.search.outer_folds", lambda *_: folds)
    monkeypatch.setattr("gpuga.commands.search.baseline_decisions", spying)
    changed = np.where(folds == 2, cohort.genotypes(["snp7"])[:, 0] > 0, cohort.status)
    settings = QUICK | {"scan": {"max_work": max_work}, "validation": {"folds": 5}}
    before, after = (
        gpuga.search(replace(cohort, status=status.astype(np.int8)), **settings)
        for status in (cohort.status, changed)
    )
    assert before.data.ancestry_adjusted
    assert before.folds[2].search_score == after.folds[2].search_score
    same = list(map(np.array_equal, *seen))
    assert same == [False] + [True] * 13


def null_search(kind, seed, **settings):
    if kind == "two populations":
        cohort = gpuga.simulate(**nulls.SMALL | {"variants": 80}, fst=0.1, seed=seed).cohort
    else:
        cohort = nulls.null_cohort(kind, seed)
    return gpuga.search(cohort, seed=seed, threads=1, **QUICK, terms={"max_order": 2}, **settings)


@pytest.mark.parametrize(
    "kind",
    ["plain", "two populations", "sibships", "undeclared sibships", "differential missingness"],
)
@pytest.mark.slow
def test_null_cohorts_give_no_signal(kind):
    # At the true rate of 2.5% this passes 96 times in 100, and at 20% only 4 times.
    results = [null_search(kind, seed) for seed in range(30)]
    assert sum(each.signal for each in results) <= 2
    assert sum(each.signal_genome for each in results) <= 2
    assert abs(np.mean([each.held_out.balanced_accuracy for each in results]) - 0.5) < 0.02


@pytest.mark.parametrize(
    ("kind", "unguarded"),
    [("two populations", {"pcs": 0}), ("differential missingness", {"missingness_p": 0})],
)
def test_those_nulls_do_mislead_an_unguarded_search(kind, unguarded):
    assert sum(null_search(kind, seed, covariates=unguarded).signal for seed in range(3)) >= 2


def test_shuffles_scan_as_many_pairs_as_the_real_labels(monkeypatch):
    scanned = []

    def recording(genotypes, plan, runner):
        scanned.append((plan.order, plan.rows))
        return scan_sets(genotypes, plan, runner)

    monkeypatch.setattr("gpuga.discovery.screening.scan_sets", recording)
    cohort = gpuga.simulate(samples=200, variants=300).cohort
    validation = QUICK["validation"] | {"permutations": 2}
    gpuga.search(cohort, **QUICK | {"validation": validation, "scan": {"max_work": 7e6}})
    assert scanned == [(2, 10), (3, 20)] * (1 + 5 + 2)


def test_undeclared_duplicates_give_no_signal():
    made = gpuga.simulate(samples=120, variants=400, interactions=0).cohort
    copies = gpuga.from_arrays(np.tile(made.genotypes(), (3, 1)), np.tile(made.status, 3))
    unguarded = {"covariates": {"find_relatives": False}, "terms": {"max_markers": 4}}
    assert gpuga.search(copies, **QUICK, **unguarded).signal
    result = gpuga.search(copies, **QUICK)
    assert (result.signal, result.data.families) == (False, 120)


def test_covariates_from_a_file_remove_their_signal(tmp_path):
    rng, sample = np.random.default_rng(0), Sample.random(900, 12, missing=0)
    age = (50 + 8 * sample.calls[:, 0] + rng.normal(0, 4, 900)).round(1)
    sample.status = (rng.logistic(size=900) < (age - 55) / 5).astype(int)
    site = np.where(
        (sample.status == 1) & (np.arange(900) < 60),
        "Tartu",
        rng.choice(["Leeds", "leeds", "Oslo"], 900),
    )
    side = pd.DataFrame({"IID": sample.people, "age": age, "site": site})[:-10]
    side.loc[100:104, "age"] = np.nan
    side[::-1].to_csv(tmp_path / "covariates.tsv", sep="\t", index=False)
    assert gpuga.search(sample.frame(), **QUICK).markers == ["rs1"]
    result = gpuga.search(sample.frame(), **QUICK, covariates={"file": tmp_path / "covariates.tsv"})
    notes = " ".join(result.notes)
    assert (result.signal, result.loci, result.data.samples) == (False, [], 890)
    assert result.data.effective_cases < 0.8 * result.data.cases
    assert "age (numeric, 5 missing), site (3 levels)" in notes
    assert (
        f"Tartu has only cases or only controls, so {(site == 'Tartu').sum()} people carry no "
        "weight" in notes
    )
    conditioned = gpuga.search(sample.frame(), **QUICK, covariates={"columns": ["rs1"]})
    assert (conditioned.signal, conditioned.data.variants) == (False, 11)


def test_the_scan_is_adjusted_for_ancestry():
    cohort = gpuga.simulate(samples=800, variants=1500, fst=0.1, interactions=0).cohort
    result = gpuga.scan(cohort, backend="cpu", scan={"statistic": "joint"})
    assert result.single_scan.inflation_before > 5
    assert 0.85 < result.single_scan.inflation_after < 1.15
    assert (result.loci, result.pair_scan.significant) == ([], 0)
    # Without components, the inflation calls up a polygenic background, which does their work.
    mixed = gpuga.scan(cohort, backend="cpu", scan={"top": 0}, covariates={"pcs": 0})
    assert mixed.single_scan.polygenic_variants
    assert 0.85 < mixed.single_scan.inflation_after < 1.15


def test_held_out_figures_equal_scikit_learns_and_widen_for_relatives():
    rng = np.random.default_rng(0)
    status, weights = (rng.random(2000) < 0.3).astype(np.int8), rng.uniform(0.5, 1.5, 2000)
    decisions, folds = (status - 0.5 + rng.normal(size=2000)).round(1), np.arange(2000) % 4
    figures = Evaluator(CaseControl(status), weights, np.arange(2000), folds).figures(decisions)
    assert figures.balanced_accuracy == pytest.approx(
        balanced_accuracy_score(status, decisions >= 0, sample_weight=weights)
    )
    aucs = [
        roc_auc_score(status[folds == k], decisions[folds == k], sample_weight=weights[folds == k])
        for k in range(4)
    ]
    assert figures.auc == pytest.approx(np.mean(aucs))
    alone = Evaluator(CaseControl(status), np.ones(2000), np.arange(2000), folds).figures(decisions)
    variance = (
        sum(
            rate * (1 - rate) / (status == label).sum()
            for label, rate in ((1, alone.sensitivity), (0, alone.specificity))
        )
        / 4
    )
    assert np.diff(alone.ci) / 2 == pytest.approx(1.96 * np.sqrt(2 * variance), rel=0.01)
    twice = [
        np.tile(each, 2) for each in (status, np.ones(2000), np.arange(2000), folds, decisions)
    ]
    twins = Evaluator(CaseControl(twice[0]), *twice[1:4]).figures(twice[4])
    assert twins.ci == pytest.approx(alone.ci, abs=1e-3)


def test_sequential_p_values_are_valid():
    rng = np.random.default_rng(0)
    p = np.array(
        [
            sequential_test(draws[0], draws[1:], 199).p
            for draws in rng.integers(500, size=(20_000, 200))
        ]
    )
    for level in 0.01, 0.05, 0.2, 0.5:
        assert 0.8 * level < (p <= level).mean() <= level + 2 * np.sqrt(level / 20_000)
    assert sequential_test(1, np.zeros(50), 99) is None


@pytest.mark.slow
def test_the_permutation_test_stops_early_only_without_signal():
    settings = QUICK | {"validation": {"folds": 3, "outer_folds": 0, "permutations": 99}}
    real = gpuga.search(gpuga.simulate(samples=300, variants=12).cohort, **settings)
    assert (real.permutation_p, len(real.permutations.shuffled)) == (0.01, 99)
    null = gpuga.search(
        gpuga.simulate(samples=300, variants=12, interactions=0).cohort, **settings
    ).permutations
    assert null.stopped_early
    assert null.p == 20 / len(null.shuffled)
    assert sum(each >= null.observed for each in null.shuffled) == 20


def test_the_reference_backend_searches_alike():
    cohort = gpuga.simulate(samples=150, variants=5, heritability=0.7).cohort
    settings = {
        "ga": {"population": 8, "patience": 2, "max_size": 2},
        "validation": {"folds": 3, "outer_folds": 2, "baselines": False},
    }
    fused, literal = (
        findings(gpuga.search(cohort, backend=name, **settings)) for name in ("cpu", "reference")
    )
    assert fused["markers"] == literal["markers"]
    assert fused["held_out"]["balanced_accuracy"] == pytest.approx(
        literal["held_out"]["balanced_accuracy"], abs=0.02
    )


@pytest.mark.parametrize(
    ("name", "causal", "table_accuracy"),
    [
        ("2_Way_20atts_0.4H_EDM_1_1", ["P1", "P2"], 0.793),
        ("2_Way_1000atts_0.4H_EDM_1_EDM_1_1", ["P1", "P2"], 0.780),
        ("3_Way_20atts_0.2H_EDM_1_1", ["P1", "P2", "P3"], 0.701),
    ],
)
@pytest.mark.slow
def test_gametes_by_default(data, name, causal, table_accuracy):
    table = pd.read_csv(data / f"gametes/GAMETES_Epistasis_{name}.tsv.gz", sep="\t").sample(
        frac=1, axis=1, random_state=0
    )
    result = gpuga.search(table)
    assert sorted(result.markers) == causal
    assert result.held_out.balanced_accuracy == pytest.approx(table_accuracy, abs=0.04)
    shuffled = table.assign(target=np.random.default_rng(0).permutation(table["target"]))
    assert gpuga.search(shuffled, **QUICK).signal is False


@pytest.mark.slow
def test_chr10_finds_its_locus_and_not_its_ancestry(data):
    cohort = gpuga.read(data / "chr10/chr10.bed")
    result = gpuga.search(cohort, **QUICK)
    assert "rs870041" in set(result.markers) & set(result.loci)
    # One fold's term misses its threshold, and must count for the verdict all the same.
    assert result.signal
    assert result.single_scan.inflation_before == pytest.approx(1.71, abs=0.02)
    european = pd.read_csv(data / "chr10/chr10.strata.tsv", sep="\t")["stratum"].to_numpy() == "CEU"
    status = (np.random.default_rng(0).random(1000) < 0.25 + 0.5 * european).astype(np.int8)
    thinned = replace(cohort, status=status).with_variants(np.arange(0, 28_000, 8))
    confounded = gpuga.search(thinned, **QUICK)
    assert (confounded.signal, confounded.signal_genome) == (False, False)


def test_asthma_names_the_countries_without_weight(data):
    result = gpuga.search(data / "asthma/asthma.csv", **QUICK, covariates={"columns": ["country"]})
    assert (result.data.samples, result.data.cases) == (1578, 340)
    assert any(
        note.startswith("country: Belgium, Estonia have only cases") for note in result.notes
    )
