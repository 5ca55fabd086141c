"""Ancestry and relatives give no finding, on panels, in selections and in herds."""

import numpy as np
import pytest
from scipy import stats

import gpuga
from benchmarks import null_cohorts as made
from benchmarks import nulls
from tests.helpers import FORMATS, QUICK, Sample

SINGLES = {"scan": {"top": 0}}
UNADJUSTED = {"pcs": 0, "polygenic": "false", "find_relatives": False}


def mean_statistic(results):
    """Return the mean of the variants' chi-squares, which is 1 if the tests are right."""
    p = np.concatenate([each.tables["variants"].p for each in results])
    return stats.chi2.isf(p, 1).mean()


def gametes(rng, count, chromosomes=8, each=100):
    """Return which of two parents each marker comes from, at a Morgan a chromosome."""
    crossing = np.where(np.arange(chromosomes * each) % each, 1 / each, 0.5)
    return np.logical_xor.accumulate(rng.random((count, len(crossing))) < crossing, axis=1) * 1


def components(folder, genotypes):
    bed = made.write_bed(folder, genotypes, np.arange(len(genotypes)) % 2)
    return len(gpuga.scan(bed, **SINGLES).data.covariates)


@pytest.mark.parametrize("design", ["backcross", "intercross", "inbred lines"])
@pytest.mark.parametrize("seed", range(3))
def test_linkage_in_a_cross_is_no_ancestry(tmp_path, design, seed):
    first, second = gametes(np.random.default_rng(seed), 1000).reshape(2, 500, -1)
    genotypes = first + {"backcross": 0, "intercross": second, "inbred lines": first}[design]
    # Linkage alone lifts the first eigenvalue of markers 40 cM apart above all that noise gives.
    sparse = np.corrcoef(genotypes[:, ::40].T)
    assert np.linalg.eigvalsh(sparse)[-1] > 1.07 * (1 + np.sqrt(len(sparse) / 500)) ** 2
    assert components(tmp_path, genotypes) == 0


def test_two_crosses_with_one_parent_in_common_are_told_apart(tmp_path):
    rng = np.random.default_rng(0)
    other_parents = rng.integers(2, size=(2, 800)).repeat(250, axis=0)
    assert components(tmp_path, 2 * gametes(rng, 500) * other_parents) >= 1


@pytest.mark.parametrize("populations", [1, 2, 4])
def test_a_genome_gets_a_component_for_each_further_population(tmp_path, populations):
    genotypes, _ = made.populations(np.random.default_rng(0), populations, 1500, people=400)
    assert components(tmp_path, genotypes) == populations - 1


@pytest.mark.parametrize(
    ("name", "trait", "structured"),
    [("yeast", "Maltose", False), ("mice", "hdl", True), ("wheat", "yield_1", True)],
)
def test_public_sets_get_components_only_if_they_have_structure(data, name, trait, structured):
    pheno = {"file": data / name / "traits.tsv", "column": trait}
    covariates = {"polygenic": "false"}
    result = gpuga.scan(data / name / f"{name}.bed", pheno=pheno, covariates=covariates, **SINGLES)
    assert bool(result.data.covariates) == structured


def test_the_first_component_of_one_chromosome_parts_its_two_populations(data):
    strata = np.loadtxt(data / "chr10/chr10.strata.tsv", str, skiprows=1, usecols=2)
    ancestry = gpuga.scan(data / "chr10/chr10.bed", **SINGLES).tables["ancestry"]
    assert abs(np.corrcoef(ancestry["PC1"], strata == "CEU")[0, 1]) > 0.99


@pytest.mark.parametrize(
    "kind", ["2 populations, 50 variants", "5 populations, 200 variants", "cline"]
)
def test_a_panel_is_adjusted_for_the_components_that_stand_out(kind):
    cohorts = [nulls.null_cohort(kind, seed) for seed in range(12)]
    results = [gpuga.scan(cohort, **SINGLES) for cohort in cohorts]
    assert {len(each.data.covariates) for each in results} == {4 if "5 pop" in kind else 1}
    assert sum(bool(each.loci) for each in results) <= 2
    assert mean_statistic(results) == pytest.approx(1, abs=0.12)
    unadjusted = [gpuga.scan(cohort, covariates=UNADJUSTED, **SINGLES) for cohort in cohorts[:3]]
    assert mean_statistic(unadjusted) > 1.5


@pytest.mark.parametrize(("populations", "variants"), [(20, 800), (14, 2000)])
def test_more_populations_than_ten_components_can_part_get_more(populations, variants):
    cohort = nulls.of_arrays(made.populations, populations, variants)(0, None)
    assert len(gpuga.scan(cohort, **SINGLES).data.covariates) == populations - 1
    assert len(gpuga.scan(cohort, covariates={"pcs": 4}, **SINGLES).data.covariates) == 4


@pytest.mark.parametrize("kind", ["herd", "undeclared herd"])
def test_families_are_not_taken_for_further_populations(kind):
    assert len(gpuga.scan(nulls.null_cohort(kind, 0), **SINGLES).data.covariates) == 10


def test_a_gene_region_keeps_its_signal_and_its_verdict_says_what_is_unknown(data):
    genotypes = gpuga.read(data / "crohn/crohn.ped").genotypes()
    status = np.random.default_rng(0).random(len(genotypes)) < 0.2 + 0.3 * genotypes[:, 30].clip(0)
    result = gpuga.scan(gpuga.from_arrays(genotypes, status), **SINGLES)
    assert result.loci
    assert not result.data.covariates
    assert "Ancestry was not measured" in result.verdict()


def test_a_panel_without_structure_says_so():
    result = gpuga.scan(
        gpuga.simulate(samples=500, variants=100, main_effects=1, odds_ratio=3).cohort
    )
    assert result.loci
    assert "Ancestry" not in result.verdict()
    assert "ancestry" not in result.tables
    assert "no population structure stands out" in result.summary()["Data"]


@pytest.mark.parametrize("kind", FORMATS)
def test_a_selection_takes_its_ancestry_from_the_whole_file(tmp_path, kind):
    sample = Sample(
        *(each.astype(int) for each in made.populations(np.random.default_rng(0), 2, 150, 400))
    )
    path = sample.write(tmp_path, kind)
    (tmp_path / "few.txt").write_text("rs1\nrs2\nrs3\n")
    (tmp_path / "gone.txt").write_text("p0\np7\n")
    people = {"remove": tmp_path / "gone.txt"}
    sample.frame()[["id", "status"]].to_csv(tmp_path / "status.csv", index=False)
    given = SINGLES | {"pheno": {"file": tmp_path / "status.csv"}}
    whole = gpuga.scan(path, select=people, **given).tables
    few = gpuga.scan(path, select=people | {"extract": tmp_path / "few.txt"}, **given).tables
    assert len(few["variants"]) == 3
    assert len(few["ancestry"]) == 398
    np.testing.assert_allclose(few["variants"].p, whole["variants"].p[:3], rtol=1e-3)


def test_the_whole_file_follows_the_people_who_have_a_status_and_covariates(tmp_path):
    sample = Sample(
        *(each.astype(int) for each in made.populations(np.random.default_rng(0), 2, 150, 400))
    )
    frame, path = sample.frame(), sample.write(tmp_path, "vcf")
    frame[["id", "status"]][20:].to_csv(tmp_path / "status.csv", index=False)
    frame[["id"]].assign(age=np.arange(400) % 37)[:-30].to_csv(tmp_path / "age.csv", index=False)
    given = SINGLES | {
        "pheno": {"file": tmp_path / "status.csv"},
        "covariates": {"file": tmp_path / "age.csv"},
    }
    whole = gpuga.scan(path, **given).tables
    few = gpuga.scan(path, select={"region": "1:1-3000"}, **given).tables
    assert few["ancestry"].IID.tolist() == sample.people[20:-30]
    np.testing.assert_allclose(few["variants"].p, whole["variants"].p[:3], rtol=1e-3)


def test_the_written_components_serve_as_covariates(tmp_path):
    bed = made.write_bed(tmp_path, *made.populations(np.random.default_rng(0), 3, 200))
    first = gpuga.scan(bed, out=tmp_path / "run", **SINGLES)
    again = gpuga.scan(bed, covariates={"file": tmp_path / "run/ancestry.tsv", "pcs": 0}, **SINGLES)
    np.testing.assert_allclose(again.tables["variants"].p, first.tables["variants"].p, rtol=1e-3)


def test_additive_traits_in_a_herd_give_no_pairs():
    def excess(result):
        """Return how many times as many pairs reach the hundredth p-value as chance allows."""
        return 100 / (result.pair_scan.scanned * np.sort(result.tables["pairs"].p)[99])

    for seed in range(3):
        herd = nulls.null_cohort("undeclared herd", seed, polygenic=True)
        result = gpuga.scan(herd, scan={"top": 200})
        assert result.single_scan.polygenic_variants
        assert not result.pair_scan.significant
        assert 0.2 < excess(result) < 1.5
    assert excess(gpuga.scan(herd, scan={"top": 200}, covariates=UNADJUSTED)) > 100


@pytest.mark.slow
def test_what_undeclared_sibships_share_gives_no_signal_and_no_locus():
    herds = [nulls.null_cohort("undeclared herd", seed) for seed in range(3)]
    results = [gpuga.search(herd, **QUICK) for herd in herds]
    assert all(20 <= each.data.families <= 60 for each in results)
    assert sum(each.signal + bool(each.loci) for each in results) <= 1
    assert mean_statistic(results) < 1.2
    assert all(gpuga.scan(herd, covariates=UNADJUSTED, **SINGLES).loci for herd in herds)
