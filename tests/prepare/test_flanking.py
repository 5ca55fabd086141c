"""A cross's missing calls, filled from the flanking markers."""

import itertools

import numpy as np
import pandas as pd
import pytest

import gpuga
from gpuga.genotypes import Calls, Chances, Features, Variants
from gpuga.prepare.flanking import from_flanking_markers

MAP = np.array([0, 8, 20, 45.0])
CROSSED = (1 - np.exp(-np.diff(MAP) / 50)) / 2
PLAIN = {"covariates": {"polygenic": False, "pcs": 0}, "backend": "cpu"}


def gametes(rng, count, chromosomes=1):
    switches = rng.random((count, chromosomes, 4)) < np.r_[0.5, CROSSED]
    return np.logical_xor.accumulate(switches, axis=2).reshape(count, -1).astype(int)


def by_enumeration(calls, meioses):
    """Return one chromosome's [marker, genotype, animal] chances, from all possible gametes."""
    single = np.array(list(itertools.product([0, 1], repeat=4)))
    chances = np.where(np.diff(single) != 0, CROSSED, 1 - CROSSED).prod(axis=1)
    picks = np.array(list(itertools.product(range(16), repeat=meioses)))
    genotypes, priors = single[picks].sum(axis=1), chances[picks].prod(axis=1)
    fits = ((calls[:, None] == genotypes) | (calls[:, None] < 0)).all(axis=2) * priors
    found = np.einsum("ap,pmg->mga", fits, np.eye(3)[genotypes])
    return found / found.sum(axis=1, keepdims=True)


def markers(chromosomes="1"):
    names = np.repeat([*chromosomes], 4)
    positions = np.tile(1 + 1e6 * MAP, len(chromosomes))
    return Variants.of([f"m{at}" for at in range(len(names))], names, positions, "B", "A")


def write_cross(path, calls, trait):
    sites = markers("123456"[: calls.shape[1] // 4])
    rows = [["", "", *sites.chromosomes], ["", "", *(sites.positions - 1) / 1e6]]
    rows += [
        [f"m{at}", y, *np.array([*"AHB-"])[row]]
        for at, (y, row) in enumerate(zip(trait, calls, strict=True))
    ]
    pd.DataFrame(rows, columns=["id", "bp", *sites.ids]).to_csv(path, index=False)
    return path


@pytest.mark.parametrize("meioses", [1, 2], ids=["backcross", "intercross"])
def test_the_chances_whichever_allele_is_counted(meioses):
    rng, turned = np.random.default_rng(0), np.array([False, True, True, False])
    calls = sum(gametes(rng, 100) for _ in range(meioses))
    calls[rng.random(calls.shape) < 0.4] = -1
    filled = from_flanking_markers(Calls.of(calls.T).recoded(turned), markers().flip(turned))
    expected = by_enumeration(calls, meioses)
    expected[turned] = expected[turned, ::-1]
    np.testing.assert_allclose(filled.indicators(slice(None)), expected[:, 1:], atol=0.03)


def test_on_x_each_sex_has_its_own_genotypes():
    rng, male = np.random.default_rng(1), np.arange(200) < 100
    on_x = gametes(rng, 200) * (1 + male[:, None])
    calls = np.c_[gametes(rng, 200) + gametes(rng, 200), on_x]
    calls[::2, 5] = -1
    between = (np.arange(200) % 2 == 0) & (on_x[:, [0, 2]] > 0).all(axis=1)
    dosages = from_flanking_markers(Calls.of(calls.T), markers("1X")).dosages([5])[:, 0]
    np.testing.assert_allclose(dosages[between], 1 + male[between], atol=0.05)


def test_markers_that_do_not_follow_the_map_are_no_cross():
    calls = np.random.default_rng(2).binomial(2, 0.5, (4, 200))
    assert from_flanking_markers(Calls.of(calls), markers()) is None


def test_certain_chances_give_the_products_of_calls():
    rng = np.random.default_rng(3)
    plain, values = Features.of(rng.integers(3, size=(5, 40))), rng.normal(size=(40, 2))
    certain = Chances(np.eye(3, dtype=np.float32)[plain.unpacked()].swapaxes(1, 2))
    for use in (
        lambda each: each.times(values[:2], [3, 1]),
        lambda each: each.transposed_times(values, slice(1, 4)),
        lambda each: each.genotype_sums(values),
        lambda each: each.by_cell([4, 0, 2], values[:27]),
        lambda each: each.joined([each[[1, 2]], plain]).variances,
    ):
        np.testing.assert_allclose(use(certain), use(plain), atol=1e-6)


def test_a_scan_is_haley_knott_regression(tmp_path):
    rng = np.random.default_rng(4)
    calls = gametes(rng, 200) + gametes(rng, 200)
    trait = rng.normal(0.4 * calls[:, 1])
    calls[rng.random(calls.shape) < 0.4] = -1
    path = write_cross(tmp_path / "cross.csv", calls, trait)
    table = gpuga.scan(path, scan={"top": 0, "test": "genotypic"}, **PLAIN).tables["variants"]
    squares = [np.linalg.lstsq(each.T, trait)[1][0] for each in by_enumeration(calls, 2)]
    ratios = 200 * np.log(200 * trait.var() / np.array(squares))
    assert table.statistic.tolist() == pytest.approx(ratios.tolist(), rel=0.03)


def test_new_animals_are_filled_from_their_flanks_too(tmp_path):
    rng = np.random.default_rng(5)
    calls = gametes(rng, 300, 3)
    trait = rng.normal(3 * calls[:, 1])
    calls[rng.random(calls.shape) < 0.1] = -1
    calls[205:, 1] = -1
    settings = {"validation": {"outer_folds": 0}, "terms": {"ifga": False, "max_order": 1}}
    model = gpuga.search(
        write_cross(tmp_path / "a.csv", calls[:200], trait[:200]), **PLAIN | settings
    )
    new = write_cross(tmp_path / "b.csv", calls[200:], trait[200:])
    assert gpuga.predict(model, new).held_out_genome.value > 0.4


def test_the_public_crosses_have_r_qtls_peaks(data):
    # scanone(calc.genoprob(cross), method = "hk") in R/qtl 1.58
    for name, marker, lod in ("hyper", "D4Mit164", 8.093), ("listeria", "D5M357", 6.374):
        settings = {"scan": {"top": 0, "test": "genotypic"}, "pheno": {"transform": "none"}}
        table = gpuga.scan(data / f"crosses/{name}.csv", **PLAIN | settings).tables["variants"]
        assert table.variant[table.p.idxmin()] == marker
        assert table.statistic.max() / (2 * np.log(10)) == pytest.approx(lod, abs=0.3)
