"""X by default, and Hardy-Weinberg equilibrium among populations and inbred lines."""

import shutil
import subprocess
from math import factorial

import numpy as np
import pandas as pd
import pytest

import gpuga
from gpuga.prepare.qc import hardy_weinberg_p
from tests.helpers import Sample

PLAIN = {"scan": {"top": 0}, "covariates": {"polygenic": False, "pcs": 0}, "backend": "cpu"}


def cohort_with_x(on_x=100, men=0.5, seed=0):
    """Return 40 autosomal variants, some on X and one on Y, with a risk that is higher in men."""
    rng = np.random.default_rng(seed)
    male, chromosomes = rng.random(500) < men, ["1"] * 40 + ["X"] * on_x + ["Y"]
    alleles = rng.random((2, 500, len(chromosomes))) < 0.35
    single = male[:, None] & (np.array(chromosomes) != "1")
    calls = 1 * alleles[0] + np.where(single, alleles[0], alleles[1])
    calls[~male, -1] = -1
    return Sample(calls, 1 * (rng.random(500) < 0.2 + 0.5 * male), chromosomes=chromosomes), male


def written(folder, sample, sexes):
    path = sample.write(folder, "bed")
    people = pd.read_csv(path.with_suffix(".fam"), sep=" ", header=None)
    people[4] = sexes
    people.to_csv(path.with_suffix(".fam"), sep=" ", header=False, index=False)
    return path


def test_x_is_plink_2s(tmp_path):
    if not shutil.which("plink2"):
        pytest.skip("PLINK 2 is not installed")
    sample, male = cohort_with_x(20)
    sample.calls[np.flatnonzero(male)[:3], 45] = 1
    path = written(tmp_path, sample, 2 - male)
    words = "--chr X --glm sex hide-covar allow-no-covars no-firth cols=+beta --hardy --out p"
    subprocess.run(["plink2", "--bfile", "cohort", *words.split()], cwd=tmp_path, check=True)
    plink = pd.read_csv(tmp_path / "p.PHENO1.glm.logistic", sep="\t")
    result = gpuga.scan(path, **PLAIN)
    table = result.tables["variants"].set_index("variant")
    assert (result.data.covariates, set(table.chromosome)) == (["SEX"], {"1", "X"})
    assert table.beta[plink.ID].tolist() == pytest.approx(plink.BETA.tolist(), abs=1e-4)
    assert table.se[plink.ID].tolist() == pytest.approx(plink.SE.tolist(), rel=1e-3)
    women = sample.calls[~male & (sample.status == 0), 40:60]
    counts = np.array([np.bincount(each, minlength=3) for each in women.T])
    assert table.p_hwe[plink.ID].tolist() == pytest.approx(hardy_weinberg_p(counts).tolist())


@pytest.mark.parametrize("recorded", [0, 300])
def test_sex_is_inferred_and_explains_the_risk(tmp_path, recorded):
    sample, male = cohort_with_x()
    path = written(tmp_path, sample, (2 - male) * (np.arange(500) < recorded))
    cohort = gpuga.read(path)
    assert (cohort.samples.columns["sex (inferred)"] == np.where(male, "male", "female")).all()
    result = gpuga.scan(cohort, scan={"test": "genotypic"}, backend="cpu")
    assert (result.data.sex_linked, result.findings) == (100, [])


def test_without_sex_x_is_left_out_unless_the_covariates_give_it(tmp_path):
    sample, male = cohort_with_x(5)
    path = written(tmp_path, sample, 0)
    cohort = gpuga.read(path)
    assert (set(cohort.variants.chromosomes), cohort.required_covariates) == ({"1"}, ())
    assert "X is left out" in " ".join(cohort.notes)
    pd.DataFrame({"IID": sample.people, "sex": 2 - male}).to_csv(tmp_path / "c.csv", index=False)
    result = gpuga.scan(path, covariates={"file": tmp_path / "c.csv"}, scan={"top": 0})
    assert (result.data.sex_linked, result.data.covariates) == (5, ["sex"])


def test_autosomes_can_be_asked_for(tmp_path):
    sample, male = cohort_with_x(5)
    cohort = gpuga.read(written(tmp_path, sample, 2 - male), qc={"autosomes": True})
    assert (set(cohort.variants.chromosomes), cohort.required_covariates) == ({"1"}, ())


def test_x_passes_equilibrium_in_a_cohort_of_men(tmp_path):
    cohort = gpuga.read(written(tmp_path, cohort_with_x(5, men=1)[0], 1), qc={"hwe": 1e-6})
    assert len(cohort.sex_linked) == 5


@pytest.mark.parametrize("inbreeding", [0.1, 0.6, 0.99])
def test_the_exact_test_with_inbreeding(inbreeding):
    tables = np.array([[20, 10, 10], [30, 2, 8], [12, 25, 3], [36, 0, 4], [39, 1, 0]])
    expected = []
    for table in tables:
        rare = table[1] + 2 * table[2]
        q, possible = rare / 80, [(40 - rare + n, rare - 2 * n, n) for n in range(rare // 2 + 1)]
        shares = np.array([(1 - q) ** 2, 2 * q * (1 - q), q**2])
        shares += inbreeding * q * (1 - q) * np.array([1, -2, 1])
        chances = np.array(
            [np.prod(shares**n / [float(factorial(k)) for k in n]) for n in possible]
        )
        expected.append(chances[chances <= chances[table[2]]].sum() / chances.sum())
    assert hardy_weinberg_p(tables, np.full(5, inbreeding)).tolist() == pytest.approx(expected)


@pytest.mark.parametrize("kind", ["two populations", "inbred lines"])
def test_equilibrium_drops_only_the_miscalled(tmp_path, kind):
    rng = np.random.default_rng(0)
    frequencies = rng.uniform(0.1, 0.9, (2, 400))[np.arange(600) // 300]
    frequencies[:, :2] = 0.5
    calls = rng.binomial(2, frequencies)
    calls[:, 1] = 2 * rng.binomial(1, 0.5, 600)  # its heterozygotes are miscalled
    if kind == "inbred lines":
        calls = np.where(rng.random(calls.shape) < 0.97, 2 * rng.binomial(1, 0.4, calls.shape), 1)
        calls[:, 1] = rng.binomial(2, 0.5, 600)  # it shows two places in the genome
    counts = np.array([np.bincount(each, minlength=3) for each in calls.T])
    assert (hardy_weinberg_p(counts) < 1e-6).sum() > 40
    sample = Sample(calls, np.arange(600) % 2, chromosomes=[str(1 + at // 20) for at in range(400)])
    cohort = gpuga.read(sample.write(tmp_path, "bed"), qc={"hwe": 1e-6})
    assert set(sample.ids) - set(cohort.variants.ids) == {"rs2"}


def test_sex_is_one_covariate_if_two_files_give_it(tmp_path):
    sample, male = cohort_with_x(5)
    table = pd.DataFrame({"IID": sample.people, "gender": np.where(male, "M", "F")})
    table.to_csv(tmp_path / "c.csv", index=False)
    path = written(tmp_path, sample, 2 - male)
    result = gpuga.scan(path, covariates={"file": tmp_path / "c.csv"}, scan={"top": 0})
    assert (result.data.sex_linked, result.data.covariates) == (5, ["gender"])
