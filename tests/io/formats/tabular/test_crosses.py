"""Experimental crosses: their codes, and R/qtl's layouts."""

import numpy as np
import pandas as pd
import pytest

import gpuga
from gpuga import InputError

RNG = np.random.default_rng(0)
CALLS = np.where(RNG.random((80, 6)) < 0.1, -1, RNG.binomial(2, 0.3, (80, 6)))
MARKERS, WEIGHT = [f"D1Mit{at}" for at in range(6)], RNG.normal(20, 2, 80).round(2)
MICE = [f"m{at}" for at in range(80)]


def cross(codes, calls=CALLS, **traits):
    """Write calls in codes, of which the fourth is for a missing one."""
    genotypes = pd.DataFrame(np.array(codes.split(","))[calls], columns=MARKERS)
    return pd.DataFrame(traits or {"id": MICE, "weight": WEIGHT}).join(genotypes)


def saved(folder, frame, *map_rows):
    header, *rows = frame.to_csv(index=False).splitlines()
    (folder / "cross.csv").write_text("\n".join([header, *map_rows, *rows]))
    return folder / "cross.csv"


@pytest.mark.parametrize(
    "codes",
    [
        *("A,H,B,-", "a,h,b,-", "A,H,B,C", "A,H,B,D", "B,H,D,U", "S,H,C,NA", "BB,BR,RR,"),
        *("RR,BR,BB,NN", "NN,NB,BB,-", "S/S,S/C,C/C,-", "AA,AB,BB,not BB", "AA,AB,BB,-"),
    ],
)
def test_an_intercross_in_any_letters(codes):
    frame = cross(codes).assign(diet=np.resize(["A", "B"], 80))
    cohort = gpuga.read(frame, pheno={"column": "weight"})
    np.testing.assert_array_equal(cohort.genotypes(), CALLS)
    assert cohort.variants.ids.tolist() == MARKERS


@pytest.mark.parametrize(("codes", "copies"), [("A,H,,-", 1), ("B,H,,-", 1), ("L,,C,-", 2)])
def test_a_backcross_and_inbred_lines(codes, copies):
    calls = np.where(CALLS < 0, -1, copies * (RNG.random(CALLS.shape) < 0.25))
    np.testing.assert_array_equal(gpuga.read(cross(codes, calls)).genotypes(), calls)


@pytest.mark.parametrize("codes", ["-1,0,1,NA", "1,2,3,-", "wt,het,hom,?"])
def test_the_setting_gives_other_codes(codes):
    with pytest.raises(InputError, match=r"table\.codes"):
        gpuga.read(cross(codes))
    cohort = gpuga.read(cross(codes), table={"codes": codes.split(",")[:3]})
    np.testing.assert_array_equal(cohort.genotypes(), CALLS)


def test_a_stray_letter_is_named():
    frame = cross("A,H,B,-")
    frame.loc[7, "D1Mit2"] = "Q"
    with pytest.raises(InputError, match="column D1Mit2: 'Q' is no genotype"):
        gpuga.read(frame)


def test_answers_and_allele_columns_are_no_cross():
    answers = cross("Y,N,N,-").assign(status=np.arange(80) % 2)
    with pytest.raises(InputError, match="no column of genotypes"):
        gpuga.read(answers)
    names = [f"rs{at // 2}.a{1 + at % 2}" for at in range(6)]
    alleles = cross("A,B,B,-").set_axis(["id", "weight", *names], axis=1)
    assert gpuga.read(alleles).variants.ids.tolist() == ["rs0", "rs1", "rs2"]


@pytest.mark.parametrize("codes", ["A,H,B,-", "AA,AB,BB,-", "0,1,2,NA"])
@pytest.mark.parametrize("with_positions", [True, False])
def test_the_rows_of_the_map(tmp_path, codes, with_positions):
    frame = cross(codes, weight=["-", *WEIGHT[1:]], sex="male", pgm=0)
    rows = [",,,1,1,1,4,4,X", ",,,0,5.5,11,0,7.5,15"][: 1 + with_positions]
    cohort = gpuga.read(saved(tmp_path, frame, *rows))
    np.testing.assert_array_equal(cohort.genotypes(), CALLS[1:])
    assert cohort.trait.values.tolist() == WEIGHT[1:].tolist()
    assert cohort.variants.chromosomes.tolist() == [*"11144X"]
    expected = np.array([1, 5_500_001, 11_000_001, 1, 7_500_001, 15_000_001]) * with_positions
    assert cohort.variants.positions.tolist() == expected.tolist()


def test_people_without_a_trait_are_no_map(tmp_path):
    frame = cross("0,1,2,NA", weight=["", "", *WEIGHT[2:]], litter=np.arange(80) + 3)
    assert len(gpuga.read(saved(tmp_path, frame)).samples) == 80


def test_a_cross_on_its_side(tmp_path):
    rows = cross("A,H,B,-").T
    rows.insert(0, "cM", ["", "", 0, 5.5, 11, 0, 7.5, 15])
    rows.insert(0, "chr", ["", "", *"111444"])
    rows.to_csv(tmp_path / "cross.csv", header=False)
    cohort = gpuga.read(tmp_path / "cross.csv")
    np.testing.assert_array_equal(cohort.genotypes(), CALLS)
    assert cohort.variants.positions[1] == 5_500_001
    assert cohort.samples.iids.tolist() == MICE


def test_centimorgans_place_no_gene(tmp_path):
    path = saved(tmp_path, cross("A,H,B,-"), ",,1,1,1,4,4,4", ",,0,5.5,11,0,7.5,15")
    (tmp_path / "genes.bed").write_text("1\t5000000\t6000000\tA\n")
    with pytest.raises(InputError, match="centimorgans"):
        gpuga.read(path, genes={"file": tmp_path / "genes.bed"})


@pytest.mark.parametrize(
    ("name", "mice", "trait", "chromosome"),
    [("hyper", 250, "bp", "4"), ("listeria", 116, "T264", "5")],
)
def test_public_crosses_run_as_they_are(data, name, mice, trait, chromosome):
    cohort = gpuga.read(data / f"crosses/{name}.csv")
    assert (len(cohort.samples), cohort.status_column) == (mice, trait)
    variants = gpuga.scan(cohort, scan={"top": 0}, backend="cpu").tables["variants"]
    assert str(variants["chromosome"][variants["p"].idxmin()]) == chromosome
