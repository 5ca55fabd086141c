"""The genome's predictor: what it achieves, how it is stored, and how it meets new people."""

import json
import os
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import gpuga
from benchmarks import null_cohorts as made
from tests.helpers import QUICK, Sample

BRIEF = QUICK | {"terms": {"max_order": 1}}
ONCE = BRIEF | {"validation": {"folds": 5, "outer_folds": 0}}


def predictions(*given, **settings):
    return gpuga.predict(*given, **settings).tables["predictions"]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A status of 600 equal effects, none of which is a locus."""
    folder, rng = tmp_path_factory.mktemp("genome"), np.random.default_rng(0)
    calls = rng.binomial(2, rng.uniform(0.2, 0.8, 600), (1500, 600))
    genetic = stats.zscore(calls) @ rng.choice([-1, 1], 600)
    sample = Sample(calls, made.above_median(rng, genetic, 0.7).astype(int))
    bed, mask = sample.write(folder, "bed"), os.umask(0o022)
    try:
        gpuga.search(bed, **BRIEF, out=folder / "run")
    finally:
        os.umask(mask)
    return folder / "run", bed, sample, genetic


def test_a_polygenic_trait_is_more_than_no_signal(trained):
    run, bed, _, genetic = trained
    result = gpuga.load(run)
    assert result.signal_genome
    assert result.held_out_genome.auc > max(0.66, result.held_out.auc + 0.03)
    assert 0.75 < result.held_out_genome.calibration_slope < 1.3
    assert "whole genome" in result.verdict()
    assert not result.verdict().startswith("No signal")
    predicted = gpuga.predict(run, bed)
    assert np.corrcoef(predicted.tables["predictions"]["score_genome"], genetic)[0, 1] > 0.7
    assert "the whole genome (score_genome) did better" in predicted.verdict()


def test_dense_weights_are_their_owners_alone_and_the_model_needs_none(trained, tmp_path):
    run, bed, *_ = trained
    private = {each.name for each in run.glob("*.*") if not each.stat().st_mode & 0o044}
    assert private == {"genome.json", "weights.tsv"}
    assert len(json.loads((run / "model.json").read_text())["variants"]) < 150
    whole, shared = (
        predictions(run, bed),
        predictions(shutil.copy(run / "model.json", tmp_path), bed),
    )
    assert shared["score"].equals(whole["score"])
    assert shared[["score_genome", "probability_genome"]].isna().all(axis=None)


@pytest.mark.skipif(not shutil.which("plink2"), reason="plink2 is not installed")
def test_plink_gives_the_same_score_from_the_weights(trained, tmp_path):
    run, bed, *_ = trained
    words = ["--score", run / "weights.tsv", "1", "2", "3", "header", "cols=+scoresums"]
    files = ["--bfile", bed.with_suffix(""), "--out", tmp_path / "plink"]
    subprocess.run(["plink2", *files, *words], check=True, capture_output=True)
    theirs = pd.read_csv(tmp_path / "plink.sscore", sep="\t")["SCORE1_SUM"]
    ours = predictions(run, bed)["score_genome"]
    np.testing.assert_allclose(ours - ours.mean(), theirs - theirs.mean(), atol=2e-5)


def test_weights_follow_the_alleles_and_absent_ones_are_counted(trained, tmp_path):
    run, bed, sample, _ = trained
    whole = predictions(run, bed)["score_genome"]
    other = predictions(run, sample.write(tmp_path, "vcf"))["score_genome"]
    np.testing.assert_allclose(other, whole, atol=1e-9)

    cohort, markers = gpuga.read(bed), gpuga.load(run).markers
    for kept, scored in (480, True), (60, False):
        rows = np.union1d(np.arange(kept), cohort.variants.find(markers))
        result = gpuga.predict(run, cohort.with_variants(rows))
        table = result.tables["predictions"]
        assert result.weights_found == pytest.approx(kept / 600, abs=0.06)
        assert table["score"].notna().all()
        assert table["score_genome"].notna().all() == scored


def test_ancestry_alone_enters_only_the_score_with_ancestry():
    rng = np.random.default_rng(0)
    home = rng.integers(2, size=1200)
    calls = rng.binomial(2, made.population_frequencies(rng, 2, 400)[home])
    trait = 2 * home + rng.normal(size=1200)
    result = gpuga.search(gpuga.from_arrays(calls[:800], trait[:800]), **BRIEF)
    assert (result.signal, result.signal_genome) == (False, False)
    assert result.held_out_genome.with_ancestry > 0.4
    table = predictions(result, gpuga.from_arrays(calls[800:], trait[800:]), ambiguous="as_written")
    gaps = table.groupby(home[800:])[["score_genome", "score_with_ancestry"]].mean().diff().iloc[1]
    assert gaps.tolist() == pytest.approx([0, 2], abs=0.2)
    assert abs(gaps["score_genome"]) < 0.03


def test_pairs_short_of_significance_help_and_the_estimators_use_them():
    rng = np.random.default_rng(0)
    calls = 2 * rng.integers(2, size=(3000, 40))
    signs, weights = calls[:, :12] - 1.0, np.triu(rng.choice([-0.06, 0.06], (12, 12)), 1)
    trait = 0.2 * signs.sum(axis=1) + (signs @ weights * signs).sum(axis=1) + rng.normal(size=3000)
    settings = {"max_order": 1, "random_state": 0, "backend": "cpu"}
    fitted = gpuga.TermRegressor(**settings).fit(calls[:1000], trait[:1000])
    by_markers = fitted.score(calls[1000:], trait[1000:])
    fitted.set_params(predictor="genome")
    assert fitted.score(calls[1000:], trait[1000:]) > by_markers + 0.04
    new = gpuga.from_arrays(calls[1000:], trait[1000:])
    expected = predictions(fitted.result_, new, ambiguous="as_written")["score_genome"]
    np.testing.assert_allclose(fitted.predict(calls[1000:]), expected)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("people", [20, 32, 64])
@pytest.mark.parametrize("estimator", [gpuga.TermClassifier, gpuga.TermRegressor])
def test_a_variant_that_determines_the_outcome_predicts_it(estimator, people):
    calls = 2 * np.random.default_rng(1).integers(2, size=(people, 2))
    calls[:, 0] = np.arange(people) % 2 * 2
    outcome = calls[:, 0] > 0 if estimator is gpuga.TermClassifier else calls[:, 0] + 0.5
    assert estimator(predictor="genome").fit(calls, outcome).score(calls, outcome) > 0.99


def test_the_markers_of_a_polygenic_trait_are_calibrated(trained):
    assert 0.6 < gpuga.load(trained[0]).held_out.calibration_slope < 1.3


def test_the_score_with_ancestry_gains_what_relatives_share_unless_it_is_a_declared_group():
    rng = np.random.default_rng(1)
    calls, family = made.herd(rng, 900, 30, each=30)
    shared, old = rng.normal(size=30)[family], np.arange(900) < 600
    trait, new = rng.normal(shared)[old], gpuga.from_arrays(calls[~old], shared[~old])

    def errors(groups):
        cohort = gpuga.from_arrays(calls[old], trait, groups=groups)
        result = gpuga.search(cohort, **ONCE, covariates={"pcs": 0})
        table = predictions(result, new, ambiguous="as_written")
        return table[["score_genome", "score_with_ancestry"]].sub(shared[~old], axis=0).var()

    without, with_ancestry = errors(None)
    assert with_ancestry < 0.9 * without
    assert np.ptp(errors(family[old])) == pytest.approx(0)


def test_a_result_in_memory_predicts_although_it_holds_numpys_numbers(trained):
    run, bed, *_ = trained
    result = gpuga.load(run)
    terms = replace(result.model.terms, intercept=np.float64(result.model.terms.intercept))
    result.model = replace(result.model, terms=terms)
    assert predictions(result, bed)["score"].equals(predictions(run, bed)["score"])
