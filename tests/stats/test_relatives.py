"""Tests and effects among populations, relatives and repeated samples."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import gpuga
from benchmarks import null_cohorts as made
from tests.helpers import QUICK

MAINS = {"terms": {"max_order": 1}, "validation": {"folds": 5, "baselines": False}}


def test_a_background_leaves_ancestry_adjusted_for_in_effects_and_predictions():
    rng = np.random.default_rng(0)
    home, ancestral = rng.integers(2, size=1000), rng.uniform(0.2, 0.8, 3000)
    frequencies = (ancestral + rng.normal(0, 0.03, (2, 3000))).clip(0.05, 0.95)
    frequencies[:, 0] = 0.25, 0.6
    parents = rng.random((500, 2, 2, 3000)) < frequencies[home[::2], None, None]
    picks = rng.integers(2, size=(1000, 2, 1, 3000))
    calls = np.take_along_axis(parents.repeat(2, axis=0), picks, axis=2).sum(axis=(1, 2))
    home, shared = home[::2].repeat(2), rng.normal(size=500).repeat(2)
    trait = 0.4 * calls[:, 0] + 3 * home + 0.7 * shared + rng.normal(0, 0.7, 1000)
    cohort = gpuga.from_arrays(calls, trait, groups=np.arange(1000) // 2)
    result = gpuga.search(cohort, **QUICK | MAINS)
    assert result.single_scan.polygenic_variants
    (term,) = result.significant_terms
    assert term.effects[0].ci[0] < 0.4 < term.effects[0].ci[1] < 0.65
    assert result.held_out.r2 > 0


@pytest.mark.parametrize("kind", ["status", "trait", "trait measured again"])
def test_repeated_samples_inflate_no_test(kind):
    rng = np.random.default_rng(0)
    people = np.r_[:500, :100]
    calls, values = rng.binomial(2, rng.uniform(0.1, 0.5, 3000), (500, 3000)), rng.normal(size=500)
    outcome = {
        "status": values[people] > 0,
        "trait": values[people],
        "trait measured again": values[people] + rng.normal(0, 0.2, 600),
    }[kind]
    result = gpuga.scan(gpuga.from_arrays(calls[people], outcome), scan={"top": 0})
    assert not result.loci
    assert 0.035 < (result.tables["variants"].p < 0.05).mean() < 0.062


def test_a_terms_interval_allows_for_relatives_and_agrees_with_its_p(tmp_path):
    rng, errors = np.random.default_rng(0), []
    calls, family = made.herd(rng, 600, 40, chromosomes=10, each=60)
    causal = abs(calls.mean(axis=0) - 1).argmin()
    background = calls[:, np.arange(600) // 60 != causal // 60] @ rng.normal(size=540)
    trait = 0.6 * calls[:, causal] + background / background.std() + rng.normal(0, 0.7, 600)
    bed = made.write_bed(tmp_path, calls, trait > 0, family, each=60)
    pd.DataFrame({"IID": [f"a{at}" for at in range(600)], "y": trait}).to_csv(
        tmp_path / "y.csv", index=False
    )
    for pheno in {"file": tmp_path / "y.csv"}, {}:
        result = gpuga.search(
            bed, pheno=pheno, **QUICK | MAINS | {"validation": {"outer_folds": 0, "folds": 3}}
        )
        assert result.single_scan.polygenic_variants
        for term in (each for each in result.significant_terms if each.form == "additive"):
            ends = term.effects[0].ci if pheno else np.log(term.effects[0].ci)
            z = term.effects[0].beta / (np.ptp(ends) / 3.92)
            errors.append(abs(z) / stats.norm.isf(term.p / 2))
    assert len(errors) >= 2
    np.testing.assert_allclose(errors, 1, atol=0.08)


def test_x_enters_neither_kinship_nor_components(tmp_path):
    from bed_reader import to_bed

    rng = np.random.default_rng(0)
    cohort = gpuga.simulate(samples=300, variants=800, interactions=0, sibship=3).cohort
    male = rng.random(300) < 0.5
    on_x = np.where(
        male[:, None], 2 * rng.binomial(1, 0.4, (300, 600)), rng.binomial(2, 0.4, (300, 600))
    )
    names = [f"p{at}" for at in range(300)]
    properties = {
        "fid": names,
        "iid": names,
        "sex": 2 - male,
        "pheno": cohort.status + 1,
        "chromosome": ["1"] * 800 + ["X"] * 600,
        "bp_position": np.arange(1, 1401) * 50_000,
    }
    to_bed(tmp_path / "x.bed", np.c_[cohort.genotypes(), on_x].astype(np.int8), properties)
    dropped, kept = (
        gpuga.scan(tmp_path / "x.bed", qc={"autosomes": each}, scan={"top": 0})
        for each in (True, False)
    )
    assert kept.data.families == dropped.data.families > 50
    assert kept.data.covariates == ["SEX", *dropped.data.covariates]
