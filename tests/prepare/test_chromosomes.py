"""Chromosomes' names, sex linkage, and people who were typed twice."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import gpuga
from tests.helpers import QUICK, Sample


def kept(tmp_path, chromosomes, kind="bed", **settings):
    sample = Sample.random(variants=len(chromosomes))
    sample.chromosomes = chromosomes
    return gpuga.read(sample.write(tmp_path, kind), **settings).variants.chromosomes.tolist()


@pytest.mark.parametrize(
    ("autosomes", "others"),
    [
        ("1 22 25", "23 24 26"),
        ("22 23 24 26", "X"),
        ("01 PAR1", "0X 0Y 0M"),
        ("chr1 chr23 chr25", "chrM"),
        ("chr22", "chr23"),
        ("1 23 28", "Z W"),
        ("NC_000001.11 NC_000022.11", "NC_000023.11 NC_000024.10 NC_012920.1"),
        ("chrIX chrX chrXI", "chrM"),
    ],
)
def test_names(tmp_path, autosomes, others):
    assert kept(tmp_path, [*autosomes.split(), *others.split()]) == autosomes.split()


def test_a_species_own_codes(tmp_path):
    dog = ["23", "38", "39", "40", "41", "42"]
    assert kept(tmp_path, dog, autosome_count=38) == ["23", "38", "41"]
    assert kept(tmp_path, ["19", "20"], autosome_count=19) == ["19"]
    kept(tmp_path, dog, "pgen")
    pvar = tmp_path / "cohort.pvar"
    pvar.write_text("##chrSet=<autosomePairCt=38,X,Y,XY,M>\n" + pvar.read_text())
    assert gpuga.read(pvar).variants.chromosomes.tolist() == ["23", "38", "41"]


@pytest.mark.parametrize("last", ["X", "30"])
def test_a_selection_does_not_change_what_a_chromosome_is(tmp_path, last):
    assert kept(tmp_path, ["1", "23", last], select={"region": "23"}) == ["23"]


def with_sex(tmp_path, sample, male, **settings):
    sexes = pd.DataFrame({"id": sample.people, "status": sample.status, "sex": 2 - male})
    sexes.to_csv(tmp_path / "p.csv", index=False)
    return gpuga.read(sample.write(tmp_path, "bed"), pheno={"file": tmp_path / "p.csv"}, **settings)


@pytest.mark.parametrize("hemizygous_males", [True, False], ids=["XY", "ZW"])
def test_genotypes_show_sex_linkage_under_any_name(tmp_path, hemizygous_males):
    rng = np.random.default_rng(0)
    male = rng.random(300) < 0.5
    frequencies = np.r_[rng.uniform(0.02, 0.5, 500), 0.4, 0.3, 0.02]
    calls = rng.binomial(2, frequencies, (300, 503))
    single = male == hemizygous_males
    single[np.flatnonzero(single)[0]] = False  # one person's sex is recorded wrongly
    calls[single, 500:] = 2 * rng.binomial(1, frequencies[500:], (single.sum(), 3))
    sample = Sample(calls, np.arange(300) % 2, chromosomes=["LG1"] * 500 + ["LG2"] * 3)
    assert with_sex(tmp_path, sample, male).variants.chromosomes.tolist() == ["LG1"] * 500


def test_a_sex_of_three_people_drops_no_autosome(tmp_path):
    sample = Sample(np.random.default_rng(0).binomial(2, 0.05, (400, 800)), np.arange(400) % 2)
    assert len(with_sex(tmp_path, sample, np.arange(400) < 3).variants) == 800


def test_equilibrium_on_x_is_tested_in_females(tmp_path):
    rng = np.random.default_rng(0)
    male = np.arange(600) < 300
    calls = 2 * rng.binomial(1, 0.4, (600, 4))
    calls[~male, :2] = rng.binomial(2, 0.4, (300, 2))
    calls[~male, 3] = -1
    sample = Sample(calls, np.arange(600) % 2, chromosomes=list("XXXY"))
    cohort = with_sex(tmp_path, sample, male, qc={"autosomes": False, "hwe": 1e-4})
    assert cohort.variants.ids.tolist() == ["rs1", "rs2", "rs4"]


@pytest.mark.parametrize(("variants", "errors"), [(14, 0), (40, 0.01), (300, 0.01)])
def test_people_typed_twice_give_no_signal(variants, errors):
    rng = np.random.default_rng(variants)
    once = rng.binomial(2, rng.uniform(0.3, 0.5, variants), (100, variants))
    calls = np.repeat(once, 2, axis=0)
    calls = np.where(rng.random(calls.shape) < errors, rng.integers(-1, 3, calls.shape), calls)
    result = gpuga.search(gpuga.from_arrays(calls, np.arange(200) // 100), **QUICK)
    assert not result.signal
    assert result.data.families >= 95
    trends = 100 * stats.pearsonr(once, np.arange(100)[:, None] // 50).statistic ** 2
    reported = stats.chi2.isf(result.tables["variants"].p, 1)
    assert reported.sum() == pytest.approx(trends.sum(), rel=0.1)


@pytest.mark.parametrize("variants", [3, 8, 20, 60])
def test_chance_matches_are_no_duplicates(variants):
    for seed in range(3):
        cohort = gpuga.simulate(
            samples=2000, variants=variants, seed=seed, fst=0.05, missing=0.05
        ).cohort
        assert gpuga.scan(cohort, scan={"top": 0}).data.families == 0
