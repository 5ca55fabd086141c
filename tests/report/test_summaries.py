"""No summary conflicts with itself, or with the files beside it."""

import json
import re
import tempfile
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gpuga
from gpuga.stats.figures import Figures, GenomeFigures

SHAPES = st.fixed_dictionaries(
    {
        "samples": st.sampled_from([90, 400]),
        "trait": st.sampled_from(["binary", "quantitative"]),
        "interactions": st.integers(0, 1),
        "main_effects": st.sampled_from([0, 1, 3]),
        "odds_ratio": st.sampled_from([1.8, 3.0]),
        "effect": st.sampled_from([0.3, 0.6]),
        "missing": st.sampled_from([0.0, 0.1]),
        "ld": st.sampled_from([0.0, 0.8]),
        "seed": st.integers(0, 1000),
    }
)
NESTED = {"validation": {"outer_folds": 3, "baselines": False}, "terms": {"ifga": False}}


def check_findings(result, folder):
    lines, stored = result.summary(), json.loads((folder / "result.json").read_text())
    table, variants = (pd.read_csv(folder / f"{n}.tsv", sep="\t") for n in ("findings", "variants"))
    listed = [text for heading, text in lines.items() if re.fullmatch(r" +\d+\.", heading)]
    said = [re.match(r"(\w+) (.*?): p = ([^;]+)", text).groups() for text in listed]
    assert said == [(row.kind, row.members, f"{row.p:.1e}") for row in table.itertuples()]
    assert [" x ".join(each["members"]) for each in stored["findings"]] == list(table["members"])
    assert (table["p"] < table["threshold"]).all()
    counts = re.search(r"finds (\w+) loc\w+ (?:and (\w+)|or) interaction", result.verdict())
    counts = [0 if each in ("no", None) else int(each) for each in counts.groups()]
    assert counts == [(table["kind"] == kind).sum() for kind in ("locus", "interaction")]

    assert not (len(table) and "Not a finding" in lines)
    doubted = re.findall(r"(?:^|; )(.*?), which", lines.get("No finding", ""))
    assert not set(doubted) & set(table["members"])
    alone = variants.set_index("variant")["p"]
    if table.empty and alone.min() < stored["single_scan"]["threshold"]:
        assert alone.idxmin() in doubted
    for text, row in zip(listed, table.itertuples(), strict=True):
        if row.members in stored["loci"] and alone[row.members] >= row.threshold:
            assert f"alone, in variants.tsv, p = {alone[row.members]:.1e}" in text
    by_loci = table.query("kind == 'locus'")["variance_share"].sum()
    assert (stored["heritability"]["estimate"] < by_loci) == ("short" in lines["Heritability"])
    assert 0 <= min(shares := stored["variance_shares"].values()) <= sum(shares) <= 1 + 1e-9


def check_verdict(result):
    verdict, both = result.verdict(), (result.held_out, result.held_out_genome)
    with_signal = [each for each in both if each.p < 0.025]
    clear = any(each.ci[0] > each.chance for each in with_signal)
    assert verdict.startswith("Signal" if clear else "Weak signal" if with_signal else "No signal")
    assert verdict.count("too little") == sum(each.ci[0] <= each.chance for each in with_signal)
    for heading, each in zip(("Held out", "Whole genome"), both, strict=True):
        line = result.summary()[heading]
        assert f"{each.value:.3f} (95% interval {each.ci[0]:.3f} to {each.ci[1]:.3f})" in line
        assert ("a signal needs" in line) == (each.p >= 0.025 and each.ci[0] > each.chance)


@settings(max_examples=16, deadline=None, derandomize=True)
@given(SHAPES)
def test_a_summary_agrees_with_its_files(shape):
    cohort = gpuga.simulate(**shape, variants=60).cohort
    no_page = mock.patch("gpuga.report.report.Report._write_report")
    with tempfile.TemporaryDirectory() as name, no_page:
        check_findings(gpuga.scan(cohort, out=Path(name, "scan")), Path(name, "scan"))
        result = gpuga.search(cohort, **NESTED, out=Path(name, "search"))
        check_findings(result, Path(name, "search"))
        check_verdict(result)
        assert str(gpuga.load(Path(name, "search"))) == str(result)


@pytest.fixture(scope="module")
def searched():
    made = gpuga.simulate(samples=300, variants=30, trait="quantitative", interactions=0)
    return gpuga.search(made.cohort, **NESTED)


@settings(deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.floats(-0.1, 0.1), st.floats(0, 0.05)), min_size=2, max_size=2))
def test_a_verdict_agrees_with_any_figures(searched, drawn):
    markers, genome = (
        kind(r2=low + 0.05, ci=[low, low + 0.1], p=p)
        for kind, (low, p) in zip((Figures, GenomeFigures), drawn, strict=True)
    )
    signals = {"signal": markers.signal, "signal_genome": genome.signal}
    check_verdict(replace(searched, held_out=markers, held_out_genome=genome, **signals))


def test_inflation_is_said_at_the_top_with_its_remedy(searched):
    scan = replace(searched.single_scan, inflation_before=3.0, inflation_after=2.1)
    first = " ".join(str(replace(searched, single_scan=scan)).split("\n\n")[1].split())
    assert re.match(r"Caution the tests are inflated \(lambda 2.10\).*covariates.columns", first)
    assert "Caution" not in str(searched)


def test_the_first_table_the_shares_and_the_clusters_of_a_cohort():
    rng, home = np.random.default_rng(0), np.arange(900) % 3
    calls = rng.binomial(2, rng.uniform(0.1, 0.9, (3, 300))[home])
    calls[:, 0] = rng.binomial(2, 0.5, 900)
    age, site = rng.normal(50, 9, 900), np.where(np.arange(900) < 3, "tiny", "large")
    trait = 2.0 * (home == 0) + 1.4 * calls[:, 0] + rng.normal(size=900)
    cohort = gpuga.from_arrays(calls, trait, columns={"age": age, "site": site})
    result = gpuga.scan(cohort, covariates={"columns": ["age", "site"]}, scan={"top": 0})
    table = dict(result.tables["cohort"].to_numpy())
    assert table["age, mean (SD)"] == f"{age.mean():.4g} ({age.std(ddof=1):.3g})"
    assert (table["site: large"], table["site, other"]) == ("897 (99.7%)", "under 5")
    populations, shares = np.eye(3)[home], result.variance_shares
    designs = populations, np.c_[populations, calls[:, 0]]
    first, second = (np.linalg.lstsq(each, trait)[1][0] / 900 / trait.var() for each in designs)
    assert [shares.ancestry, shares.loci] == pytest.approx([1 - first, first - second], abs=0.02)
    groups = result.ancestry_map.groups
    assert sum(each.people for each in groups) == 900
    assert min(each.people for each in groups) >= 5
    people = result.tables["ancestry"].iloc[:, 2:4].groupby(home).mean().to_numpy()
    assert max(np.hypot(*(people - [g.first, g.second]).T).min() for g in groups) < 0.6  # 2.4 apart
