"""What a report says and plots, against known answers."""

import html
import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import gpuga
from gpuga.report.methods import REFERENCES
from gpuga.report.plots.association import inflation_of, manhattan
from tests.helpers import QUICK, run


def text_of(folder):
    source = re.sub(r"<img[^>]*>", "", (folder / "report.html").read_text())
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", source)).split())


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("contents") / "private folder"
    shape = {"samples": 1500, "variants": 300, "ld": 0.7, "main_effects": 1, "odds_ratio": 2.5}
    made = gpuga.simulate(**shape, out=folder / "cohort")
    sites = made.cohort.variants
    (lead,) = sites.positions[sites.find(made.truth.main_effects)]
    (folder / "genes.bed").write_text(f"1 {lead - 900} {lead + 900} NEAR\n1 9000000 9000900 FAR\n")
    (folder / "left out.txt").write_text("f1 p1\n")
    result = gpuga.search(
        made.bed,
        **QUICK,
        genes={"file": folder / "genes.bed", "check_build": False},
        select={"remove": folder / "left out.txt", "region": "1:1-1500000"},
        qc={"maf": 0.02, "hwe": 1e-30},
        out=folder / "search",
    )
    cohort = gpuga.read(made.bed, select={"remove": folder / "left out.txt"})
    calls = pd.DataFrame(cohort.genotypes(), columns=cohort.variants.ids)
    return result, made.truth, calls, cohort.status


def test_it_opens_with_the_findings_in_words(study):
    result, truth, *_ = study
    opening = text_of(result.folder).partition(" The cohort ")[0]
    (effect,) = next(term.effects for term in result.terms if term.members == truth.main_effects)
    assert f"{truth.main_effects[0]} [NEAR] multiplies the odds of being a case by " in opening
    assert f"{effect.odds_ratio:.2f} (95% CI {effect.ci[0]:.2f} to {effect.ci[1]:.2f}" in opening
    assert "{} and {} interact".format(*truth.interactions[0]) in opening
    assert f"{result.search_score.value:.3f}" not in opening


def test_methods_name_each_filter_and_cite_their_sources(study):
    methods, _, references = text_of(study[0].folder).partition(" References ")
    for said in "left out.txt were left", "1:1-1500000", "frequency under 0.02", "under 1e-30":
        assert said in methods
    assert REFERENCES["Wigginton et al. 2005"] in references
    assert REFERENCES["Keller 2014"] not in references


def test_filters_of_a_cohort_that_was_read_earlier_are_named(study):
    genes = {"file": study[0].folder.parent / "genes.bed", "window": 77, "check_build": False}
    cohort = gpuga.read(study[0].provenance.settings["input"], qc={"geno": 0.05}, genes=genes)
    text = " ".join(gpuga.scan(cohort, scan={"top": 0}).methods())
    assert "over 5% of their calls missing" in text
    assert "each gene of genes.bed within 77 bases" in text


@pytest.mark.parametrize(
    ("transform", "said"),
    [("none", []), ("auto", ["winsorised"]), ("rank_normal", ["replaced by the normal"])],
)
def test_methods_give_the_transform_that_the_cohort_was_read_with(transform, said):
    rng = np.random.default_rng(0)
    arrays = rng.integers(3, size=(100, 4)), rng.normal(size=100)
    cohort = gpuga.from_arrays(*arrays, pheno={"transform": transform})
    text = " ".join(gpuga.scan(cohort, scan={"top": 0}).methods())
    assert [each for each in ("winsorised", "replaced by the normal") if each in text] == said


@pytest.mark.parametrize("unknown", [0, -9])
@pytest.mark.parametrize("chromosomes", [["1"] * 40, ["1"] * 20 + ["2"] * 20])
def test_variants_without_a_position_are_drawn_apart_and_make_no_peak(unknown, chromosomes):
    rng = np.random.default_rng(0)
    cohort = gpuga.from_arrays(rng.integers(3, size=(100, 40)), rng.integers(2, size=100))
    result = gpuga.scan(cohort, scan={"top": 0})
    placed = np.arange(40) % 4 > 0
    result.tables["variants"] = result.tables["variants"].assign(
        chromosome=chromosomes,
        position=np.where(placed, 5_000_000 + 1000 * np.arange(40), unknown),
        p=np.where(placed, 0.5, 10.0 ** -(2 + np.arange(40) / 10)),
    )
    ((axes,),) = (each.figure.axes for each in manhattan(result))
    along, height = np.vstack([line.get_xydata() for line in axes.lines[:2]]).T
    assert len(set(along)) == len(along) > 35
    assert along[height >= 2].min() > along[height < 2].max()
    assert axes.get_xticklabels()[-1].get_text() == "unplaced"


def test_no_folder_is_printed(study):
    text = text_of(study[0].folder)
    assert "input=cohort.bed" in text
    assert "private folder" not in text


def test_an_interaction_has_its_grid(study):
    result, truth, calls, status = study
    grid = result.interaction_grids[0]
    assert grid.markers == truth.interactions[0]
    expected = pd.crosstab([calls[name] for name in grid.markers], status)
    found = {tuple(cell.genotypes): [cell.controls, cell.cases] for cell in grid.cells}
    assert found == dict(zip(expected.index, expected.to_numpy().tolist(), strict=True))
    assert grid.markers[1] in (result.folder / "plots/grid.svg").read_text()


def test_a_locus_has_its_region(study):
    result, truth, calls, _ = study
    (region,), table = result.regions, result.tables["variants"].set_index("position")
    near = table[abs(table.index - region.lead.position) <= 250_000]
    assert [region.lead.id] == truth.main_effects
    assert region.positions == near.index.tolist()
    np.testing.assert_allclose(region.p, near["p"])
    r2 = calls[near["variant"]].corrwith(calls[region.lead.id]) ** 2
    np.testing.assert_allclose(region.r2, r2, atol=1e-3)
    assert [gene.name for gene in region.genes] == ["NEAR"]
    assert "NEAR" in (result.folder / "plots/region.svg").read_text()


def test_risk_groups_share_everyone_out_and_are_calibrated(study):
    result, *_, status = study
    groups = result.risk_groups
    assert sum(each.people * each.observed for each in groups) == pytest.approx(status.sum())
    assert sum(each.ci[0] < each.predicted < each.ci[1] for each in groups) >= len(groups) - 2
    cases = round(groups[0].observed * groups[0].people)
    wilson = stats.binomtest(cases, groups[0].people).proportion_ci(method="wilson")
    np.testing.assert_allclose(groups[0].ci, wilson, atol=1e-4)


def test_a_file_sorted_by_status_gives_no_gradient_among_tied_scores():
    genotypes = np.random.default_rng(0).binomial(2, 0.1, (2000, 1))
    cohort = gpuga.from_arrays(genotypes, np.arange(2000) >= 1000, markers=["rs1"])
    groups = gpuga.evaluate(cohort, ["rs1"]).risk_groups
    assert max(abs(each.observed - 0.5) for each in groups if each.people > 100) < 0.15


@pytest.mark.parametrize(("freedom", "listed"), [(1, 100_000), (4, 1000)])
def test_lambda_of_all_tests_or_of_the_best(freedom, listed):
    statistics = 1.2 * np.random.default_rng(0).chisquare(freedom, 100_000)
    lowest = np.sort(stats.chi2.sf(statistics, freedom))[:listed]
    assert inflation_of(lowest, 100_000, freedom) == pytest.approx(1.2, abs=0.02)


def test_without_a_signal(tmp_path, capsys):
    made = gpuga.simulate(samples=300, variants=40, interactions=0, out=tmp_path / "null")
    result = gpuga.search(made.bed, **QUICK, out=tmp_path / "search")
    best = result.tables["variants"].nsmallest(10, "p")["variant"].tolist()
    assert (result.signal, [site.id for site in result.best_variants]) == (False, best)
    assert "these came closest. Variant Position" in text_of(result.folder)
    assert "had no signal when it was validated" in gpuga.predict(result, made.cohort).verdict()
    explained = gpuga.explain(made.cohort, markers=["snp1", "snp2"], out=tmp_path / "explain")
    assert explained.signal is False
    assert "purity" not in str(explained) + text_of(explained.folder).partition("Every setting")[0]


@pytest.mark.parametrize(
    ("word", "offered"),
    [("maf", "qc.maf"), ("n_permutations", "validation.permutations"), ("zzz", "--help lists")],
)
def test_an_unknown_setting_gets_its_nearest_names(capsys, word, offered):
    status, _, err = run(capsys, "search", f"{word}=1")
    assert (status, offered in err, len(err) < 160) == (2, True, True)
