"""Quantitative traits: how they are read, tested and predicted."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import r2_score

import gpuga
from gpuga.stats.trait import rank_normal
from tests.helpers import QUICK, Sample

TRAIT = {"trait": "quantitative", "heritability": 0.06, "main_effects": 2, "effect": 0.3}


def read(values, name="pheno.csv", folder=None, header="id,ldl", **pheno):
    sample = Sample.random(len(values), 3, missing=0)
    ids = [",".join([each] * header.count(",")) for each in sample.people]
    rows = [f"{person},{value}" for person, value in zip(ids, values, strict=True)]
    (folder / name).write_text("\n".join([header, *rows, ""]))
    return gpuga.read(sample.frame(), pheno={"file": folder / name, "column": "ldl", **pheno})


def test_more_than_ten_numbers_are_a_trait_and_fewer_must_be_declared(tmp_path):
    assert read(np.arange(44) % 11, folder=tmp_path).trait.values.max() == 10
    with pytest.raises(gpuga.InputError, match=r"pheno\.case=.*pheno\.type=quantitative"):
        read(np.arange(40) % 10, folder=tmp_path)
    assert read(np.arange(40) % 3, folder=tmp_path, type="quantitative").trait.values.max() == 2
    assert read(np.arange(60) % 20, folder=tmp_path, type="binary", case="3").outcome.cases == 3
    commas = read([f'"{at},5"' for at in range(30)], folder=tmp_path).trait.values
    np.testing.assert_array_equal(commas, np.arange(30) + 0.5)
    with pytest.raises(gpuga.InputError, match=r"person 31 has '<0\.5'"):
        read([*range(30), "<0.5"], folder=tmp_path)
    assert (
        len(read([*range(30), "<0.5", 999], folder=tmp_path, missing=["<0.5", "999"]).trait) == 30
    )


def test_minus_nine_is_missing_only_where_plink_says_so(tmp_path):
    changes, levels = list(range(-15, 15)), [*range(100, 130), -9]
    for header in "id,ldl", "FID,IID,ldl":
        assert read(changes, folder=tmp_path, header=header).trait.values.tolist() == changes
    assert len(read(levels, folder=tmp_path, header="FID,IID,ldl").trait) == 30
    with pytest.raises(gpuga.InputError, match=r"pheno\.missing=\[-9\]"):
        read(levels, folder=tmp_path)
    assert len(read(changes, folder=tmp_path, missing=["-9"]).trait) == 29

    bed = gpuga.simulate(samples=30, variants=3, interactions=0, out=tmp_path).bed
    fam = pd.read_csv(tmp_path / "cohort.fam", sep="\t", header=None)
    fam.assign(trait=changes).drop(columns=5).to_csv(
        tmp_path / "cohort.fam", sep="\t", header=False, index=False
    )
    assert len(gpuga.read(bed).trait) == 29


def test_transforms(tmp_path):
    values = [*np.linspace(1, 3, 199).round(3), 9999]
    pulled, kept, ranked = (
        read(values, folder=tmp_path, transform=each) for each in ("auto", "none", "rank_normal")
    )
    assert (3 < pulled.trait.values.max() < 7, kept.trait.values.max()) == (True, 9999)
    assert "Outliers of the trait: pulled 1 in" in " ".join(pulled.notes)
    np.testing.assert_allclose(
        ranked.trait.values, stats.norm.ppf((np.arange(1, 201) - 0.375) / 200.25)
    )
    ties = np.array([3.0, 1, 3, 2])
    np.testing.assert_allclose(
        rank_normal(ties), stats.norm.ppf((stats.rankdata(ties) - 0.375) / 4.25)
    )


@pytest.mark.skipif(not shutil.which("plink2"), reason="plink2 is not installed")
def test_the_best_rows_equal_those_of_plink(tmp_path):
    bed = gpuga.simulate(
        samples=800, variants=1500, fst=0.05, missing=0.02, **TRAIT, out=tmp_path
    ).bed
    result = gpuga.scan(bed, scan={"top": 0}, out=tmp_path / "run")
    flags = ["--covar", tmp_path / "run/ancestry.tsv", "--glm", "hide-covar", "--silent"]
    subprocess.run(
        ["plink2", "--bfile", bed.with_suffix(""), "--out", tmp_path / "p", *flags], check=True
    )
    theirs = pd.read_csv(tmp_path / "p.PHENO1.glm.linear", sep="\t").set_index("ID")
    ours = result.tables["variants"].nsmallest(50, "p").set_index("variant")
    theirs = theirs.loc[ours.index]
    np.testing.assert_allclose(
        ours["beta"] * np.where(ours["minor"] == theirs["A1"], 1, -1), theirs["BETA"], rtol=1e-3
    )
    np.testing.assert_allclose(ours[["se", "n"]], theirs[["SE", "OBS_CT"]], rtol=1e-3)
    np.testing.assert_allclose(np.log(ours["p"]), np.log(theirs["P"]), rtol=2e-3)
    assert ours["odds_ratio"].isna().all()
    np.testing.assert_allclose(ours["ci_high"], ours["beta"] + 1.96 * ours["se"])


@pytest.mark.parametrize("order", [2, 3])
def test_an_interaction_has_the_p_value_of_the_f_test(order):
    made = gpuga.simulate(samples=1500, variants=40, order=order, **TRAIT)
    best = gpuga.scan(made.cohort, scan={"order": order}).best_sets(order, 1)[0]
    assert best["members"] == made.truth.interactions[0]
    calls, trait = made.cohort.genotypes(best["members"]).T, made.cohort.trait.values

    def squares(*sets):
        design = np.hstack(
            [np.eye(3 ** len(each))[3 ** np.arange(len(each)) @ each] for each in sets]
        )
        return ((trait - design @ np.linalg.lstsq(design, trait)[0]) ** 2).sum()

    smaller, full = squares(*(np.delete(calls, at, 0) for at in range(order))), squares(calls)
    freedom = 2**order, 1500 - 3**order
    p = stats.f.sf((smaller - full) / freedom[0] / (full / freedom[1]), *freedom)
    assert np.log(best["p"]) == pytest.approx(np.log(p), rel=1e-3)


def test_every_command_takes_a_trait(tmp_path):
    made = gpuga.simulate(samples=4000, variants=60, missing=0.01, **TRAIT)
    calls = made.cohort.genotypes()
    trait = 120 + 15 * made.cohort.trait.values
    ids = made.cohort.variants.ids
    old, new = (
        gpuga.from_arrays(calls[part], trait[part], markers=ids)
        for part in (slice(2000), slice(2000, None))
    )
    validation = {"folds": 5, "permutations": 3}
    gpuga.search(old, **QUICK | {"validation": validation}, out=tmp_path)
    result = gpuga.load(tmp_path)
    assert (sorted(result.markers), result.signal, result.permutation_p) == (
        made.truth.markers,
        True,
        0.25,
    )
    assert (result.held_out.balanced_accuracy, result.data.cases) == (None, None)
    assert result.held_out.r2 > result.baselines["linear_regression"].r2 > 0.05
    assert "The mean of the trait by" in (tmp_path / "report.html").read_text()
    for term in (each for each in result.terms if each.form == "additive"):
        assert term.effects[0].ci[0] < 0.3 * 15 < term.effects[0].ci[1]

    predicted = gpuga.predict(tmp_path, new)
    table = predicted.tables["predictions"]
    assert list(table)[:4] == ["FID", "IID", "score", "markers_missing"]
    assert predicted.held_out.r2 == pytest.approx(r2_score(trait[2000:], table["score"]), abs=0.003)
    assert result.held_out.ci[0] < predicted.held_out.r2 < result.held_out.ci[1]
    assert gpuga.evaluate(new, result.markers).held_out.r2 == pytest.approx(
        predicted.held_out.r2, abs=0.02
    )
    assert gpuga.replicate(tmp_path, new).tables["replication"]["replicated"].all()
    for halved in (
        gpuga.explain(new, model=tmp_path),
        gpuga.evaluate(new, result.markers, predictor="svm"),
    ):
        assert (halved.data.cases, "split at its median" in " ".join(halved.notes)) == (1000, True)


def skewed(seed, transform="auto", effect=0.0):
    rng = np.random.default_rng(seed)
    calls = rng.binomial(2, np.r_[[0.4] * 3, rng.uniform(0.005, 0.1, 97)], (800, 100))
    trait = rng.lognormal(0, 1.2, 800) + effect * calls[:, :3].sum(axis=1)
    return gpuga.from_arrays(calls, trait, pheno={"transform": transform})


@pytest.mark.slow
def test_a_skewed_trait_fools_only_a_scan_without_the_defaults():
    def alarms(transform):
        results = [gpuga.scan(skewed(seed, transform), scan={"top": 10}) for seed in range(20)]
        return sum(bool(each.loci) for each in results), sum(
            bool(each.pair_scan.significant) for each in results
        )

    assert max(alarms("auto")) <= 3 < 6 <= min(alarms("none"))


def test_ranks_turn_no_additive_trait_into_an_interaction():
    for seed in range(3):
        result = gpuga.search(
            skewed(seed, effect=2.0), **QUICK | {"validation": {"outer_folds": 0}}
        )
        assert sorted(each.name for each in result.significant_terms) == ["x0", "x1", "x2"]
        assert result.marker_evidence[0].site.beta == pytest.approx(2, abs=0.6)


def test_a_trait_that_spreads_more_in_the_exposed_gives_no_interaction():
    found = 0
    for rng in map(np.random.default_rng, range(10)):
        smoker, calls = rng.random(1000) < 0.15, rng.binomial(2, 0.3, (1000, 60))
        trait = rng.normal(0, 1 + 2 * smoker) + 0.5 * calls[:, 0]
        cohort = gpuga.from_arrays(calls, trait, columns={"smoker": smoker})
        scanned = gpuga.scan(cohort, exposures=["smoker"], scan={"first": ["smoker"]})
        found += bool(scanned.pair_scan.significant)
    assert found <= 2
