"""Measurements: codes for no value, thousands separators, and the kinds that files declare."""

import numpy as np
import pandas as pd
import pytest

import gpuga
from gpuga import InputError
from tests.helpers import Sample

PEOPLE = 200
SAMPLE = Sample.random(PEOPLE, 3, missing=0)
RNG = np.random.default_rng(1)
AGE, CENTRE = RNG.integers(30, 70, PEOPLE), RNG.integers(1, 6, PEOPLE)
WEIGHT = (60 + 2 * SAMPLE.calls[:, 0] + AGE / 3 + 6 * (CENTRE % 2) + RNG.normal(size=PEOPLE)).round(
    2
)
FRAME = SAMPLE.frame().drop(columns="status").assign(trait=WEIGHT)
FIRST_TEN = np.arange(PEOPLE) < 10


def beta(data, **settings):
    found = gpuga.scan(data, scan={"top": 0}, backend="cpu", **settings)
    return found.tables["variants"]["beta"][0]


def least_squares(*covariates):
    design = np.column_stack([SAMPLE.calls[:, 0], np.ones(PEOPLE), *covariates])
    return pytest.approx(np.linalg.lstsq(design, WEIGHT)[0][0], rel=1e-5)


@pytest.mark.parametrize("code", [-99, -999, -9999, -99.9])
def test_negative_nines_are_missing(code):
    cohort = gpuga.read(FRAME.assign(trait=np.where(FIRST_TEN, code, WEIGHT)))
    assert cohort.trait.values.tolist() == WEIGHT[10:].tolist()
    assert f"10 unknown, counting {code}" in " ".join(cohort.notes)
    coded = FRAME.assign(age=np.where(FIRST_TEN, code, AGE))
    assert beta(coded, covariates={"columns": "age"}) == least_squares(AGE * ~FIRST_TEN, FIRST_TEN)


@pytest.mark.parametrize("codes", [[999], [9999], [-1], [888, 999], [-7, 999.9]], ids=str)
def test_other_codes_are_asked_about(codes):
    def coded(values):
        return np.where(FIRST_TEN, np.resize(codes, PEOPLE), values)

    listed = ",".join(map(str, codes))
    with pytest.raises(InputError, match=rf"pheno\.missing=\[{listed}\]"):
        gpuga.read(frame := FRAME.assign(trait=coded(WEIGHT)))
    assert len(gpuga.read(frame, pheno={"missing": codes}).samples) == PEOPLE - 10
    assert len(gpuga.read(frame, pheno={"missing": "none"}).samples) == PEOPLE
    with pytest.raises(InputError, match=rf"Covariate age .*covariates\.missing=\[{listed}\]"):
        beta(frame := FRAME.assign(age=coded(AGE)), covariates={"columns": "age"})
    found = beta(frame, covariates={"columns": "age", "missing": codes})
    assert found == least_squares(AGE * ~FIRST_TEN, FIRST_TEN)


@pytest.mark.parametrize(
    "values",
    [AGE + 30, AGE - 50, AGE * 4 - 219, AGE % 3 - 1, AGE % 10, np.where(FIRST_TEN, 0, AGE)],
    ids=["up to 99", "with -9", "from -99", "from -1", "up to 9", "with zeros"],
)
def test_such_numbers_among_the_others_are_values(values):
    assert beta(FRAME.assign(dose=values), covariates={"columns": "dose"}) == least_squares(values)
    cohort = gpuga.read(FRAME.assign(trait=values), pheno={"type": "quantitative"})
    assert len(cohort.samples) == PEOPLE


def test_an_explanation_takes_negative_nines_for_missing():
    coded, blank = (
        gpuga.explain(SAMPLE.frame().assign(age=np.where(FIRST_TEN, each, AGE)))
        for each in (-999, np.nan)
    )
    assert "age" in coded.markers
    assert coded.held_out == blank.held_out


@pytest.mark.parametrize(
    ("separator", "mark", "beside", "scale"),
    [
        (",", ",", "38.5", 1),
        ("\t", ",", "38.5", 1),
        (";", ".", "38,5", 1),
        (";", ",", "38", 1000),
        ("\t", ",", "38,5", 1000),
        (",", ".", "38", 1000),
        (",", ",", "38", None),
    ],
)
def test_the_table_shows_what_a_mark_before_three_digits_is(
    tmp_path, separator, mark, beside, scale
):
    grams = (WEIGHT * 40).astype(int)
    written = [f"{each:,}".replace(",", mark) for each in grams]
    FRAME.assign(trait=written, weeks=beside).to_csv(tmp_path / "a.csv", sep=separator, index=False)
    if scale is None:
        with pytest.raises(InputError, match="thousands or decimals"):
            gpuga.read(tmp_path / "a.csv")
    else:
        np.testing.assert_allclose(gpuga.read(tmp_path / "a.csv").trait.values, grams / scale)


def side_file(path, *header, columns):
    rows = (" ".join(map(str, row)) for row in zip(*columns, strict=True))
    path.write_text("\n".join([*header, *rows]))
    return path


@pytest.mark.parametrize(
    ("name", "header"),
    [
        ("cohort.sample", ["ID centre weight", "0 D P"]),
        ("a.txt", ["<Phenotype>", "taxa factor data", "Line centre weight"]),
        ("a.txt", ["<Use> factor data", "<Trait> centre weight", "<Header name=env> a"]),
    ],
)
def test_declared_kinds_hold(tmp_path, name, header):
    genotypes = SAMPLE.write(tmp_path, "gen")
    if name != "cohort.sample":
        genotypes = SAMPLE.write(tmp_path, "bed")
    side = side_file(tmp_path / name, *header, columns=[SAMPLE.people, CENTRE, WEIGHT])
    expected = least_squares(np.eye(6)[CENTRE][:, 2:])
    settings = {"pheno": {"file": side, "column": "weight"}}
    assert beta(genotypes, covariates={"file": side}, **settings) == expected
    cohort = gpuga.read(genotypes, **({} if name == "cohort.sample" else {"pheno": {"file": side}}))
    assert beta(cohort, covariates={"columns": "centre"}) == expected


def test_an_empty_column_is_not_taken_for_a_second_trait(tmp_path):
    rows = (f"{person},{weight}," for person, weight in zip(SAMPLE.people, WEIGHT, strict=True))
    (side := tmp_path / "a.csv").write_text("\n".join(["<Trait>,weight,", *rows]))
    cohort = gpuga.read(SAMPLE.write(tmp_path, "bed"), pheno={"file": side})
    np.testing.assert_allclose(cohort.trait.values, WEIGHT)


@pytest.mark.parametrize("pattern", ["{0}", "{0}:{0}"])
def test_smartpcas_components_without_its_labels(tmp_path, pattern):
    ids, pcs = list(map(pattern.format, SAMPLE.people)), RNG.normal(size=(2, PEOPLE)).round(4)
    labels = np.where(np.median(WEIGHT) < WEIGHT, "Case", "Control")
    evec = side_file(tmp_path / "a.evec", "  #eigvals: 3.1 2.0", columns=[ids, *pcs, labels])
    pheno = side_file(tmp_path / "trait.txt", "FID trait", columns=[SAMPLE.people, WEIGHT])
    bed = SAMPLE.write(tmp_path, "bed")
    assert beta(bed, pheno={"file": pheno}, covariates={"file": evec}) == least_squares(*pcs)


def test_labels_that_were_merged_before_saving_are_refused():
    site = pd.Series(np.sort(CENTRE)).map("site {}".format)
    with pytest.raises(InputError, match="If its cells were merged"):
        beta(FRAME.assign(site=site.mask(site.duplicated())), covariates={"columns": "site"})
