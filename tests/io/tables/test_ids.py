"""People are joined by ids that both files hold, and labels stay text."""

import numpy as np
import pandas as pd
import pytest

import gpuga
from gpuga import InputError
from gpuga.arrays import texts
from gpuga.io.tables.amounts import as_measurements
from gpuga.io.tables.cells import as_labels
from tests.helpers import Sample

SAMPLE = Sample.random(60, 6)
GENOTYPES = SAMPLE.frame().drop(columns=["id", "status"])
ROWS = np.arange(1, 61)
NAMES = SAMPLE.people
SHUFFLED = np.random.default_rng(1).permutation(60)


def joined(tmp_path, ours, theirs, **settings):
    """Join by the columns `ours` and `theirs`; a row number in `theirs` is made after shuffling."""
    pd.DataFrame(ours).join(GENOTYPES).to_csv(tmp_path / "g.csv", index=False)
    side = {
        name: ROWS if cells is None else np.array(cells)[SHUFFLED] for name, cells in theirs.items()
    }
    pd.DataFrame(side | {"status": SAMPLE.status[SHUFFLED]}).to_csv(tmp_path / "p.csv", index=False)
    return gpuga.read(tmp_path / "g.csv", pheno={"file": tmp_path / "p.csv"}, **settings)


@pytest.mark.parametrize(
    ("ours", "theirs", "used"),
    [
        ({"": ROWS, "Line": NAMES}, {"": None, "Line": NAMES}, "Line"),
        ({"No.": ROWS, "Line": NAMES}, {"No.": None, "Line": NAMES}, "Line"),
        ({"ID": ROWS, "Animal": NAMES}, {"ID": None, "Animal": NAMES}, "Animal"),
        ({"X": ROWS, "Tag": ROWS + 500}, {"X": None, "Tag": ROWS + 500}, "Tag"),
        ({"IID": ROWS}, {"": None, "Tag": ROWS}, "Tag"),
        ({"Line": ROWS}, {"Line": ROWS}, "Line"),
        ({"Line": ["B1", *ROWS[1:] + 4000]}, {"Line": ["B1", *ROWS[1:] + 4000]}, "Line"),
        ({"id": ROWS + 7, "sample": ROWS + 9}, {"sample": ROWS + 9}, "sample"),
    ],
)
def test_the_ids_that_both_files_hold_are_used_and_logged(tmp_path, ours, theirs, used):
    cohort = joined(tmp_path, ours, theirs)
    assert cohort.status.tolist() == SAMPLE.status.tolist()
    assert f"Its column {used} was joined" in " ".join(cohort.notes)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({"": ROWS}, {"": None}),
        ({"Obs": ROWS}, {"Obs": None}),
        ({"age": ROWS % 9}, {"IID": ROWS}),
        ({"IID": ROWS}, {"": None}),
        ({"IID": ROWS}, {"Nr": None}),
    ],
)
def test_row_numbers_join_no_one(tmp_path, ours, theirs):
    with pytest.raises(InputError, match=r"no id column.*table\.id"):
        joined(tmp_path, ours, theirs)


def test_columns_that_disagree_are_settled_by_the_setting(tmp_path):
    ours, theirs = {"id": NAMES, "tube": NAMES}, {"id": NAMES[::-1], "tube": NAMES}
    with pytest.raises(InputError, match="id and tube, which pair the people differently"):
        joined(tmp_path, ours, theirs)
    assert (joined(tmp_path, ours, theirs, table={"id": "tube"}).status == SAMPLE.status).all()
    assert (joined(tmp_path, {"": ROWS}, {"": ROWS}, table={"id": 1}).status == SAMPLE.status).all()


def test_labels_are_never_rounded_or_merged():
    distinct = ["20240115", "20240122", "204012340000000001", "204012340000000002", "007", "7"]
    distinct += ["1.1", "1.10", "1e3", "1000", "52,000", "52", "52.000"]
    assert as_labels(texts(distinct)).tolist() == distinct
    assert set(as_labels(texts(["St Ives", "St\xa0Ives", "st  ives"]))) == {"St Ives"}
    assert as_labels(texts(["Ab", "aB", "1.0", "1", "2,00", "NA"])).tolist() == [
        *["Ab"] * 2,
        "1",
        "1",
        "2",
        "",
    ]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["52,000", "900"], [52000, 900]),
        (["1,234,567", "1,234"], [1234567, 1234]),
        (["1,234.5", "2,345"], [1234.5, 2345]),
        (["1.234,5", "2.345"], [1234.5, 2345]),
        (["52 000", "900"], [52000, 900]),
        (["1,5", "1,234", "2"], [1.5, 1.234, 2]),
        (["1.250", "2"], [1.25, 2]),
    ],
)
def test_thousands_separators(cells, numbers):
    assert as_measurements("x", texts(cells)).tolist() == numbers


@pytest.mark.parametrize("cells", [["1,234", "2"], ["52.000", "900"], ["76.630", "912.118", "924"]])
def test_a_mark_that_could_be_either_is_refused(cells):
    with pytest.raises(InputError, match="thousands or decimals"):
        as_measurements("x", texts(cells))


@pytest.mark.parametrize(
    "codes", [[20240115, 20240122, 20240301], [10**17 + at for at in range(3)]]
)
def test_batches_adjust_alike_however_they_are_spelled(codes):
    rng = np.random.default_rng(0)
    batch = rng.integers(3, size=600)
    risk = np.array([0.15, 0.85, 0.15])[batch]
    frame = Sample(rng.binomial(2, risk)[:, None], (rng.random(600) < risk).astype(int)).frame()
    words, digits = (
        gpuga.evaluate(
            frame.assign(batch=np.array(each)[batch]), ["rs1"], covariates={"columns": "batch"}
        )
        for each in (list("ABC"), codes)
    )
    assert (digits.held_out, digits.signal) == (words.held_out, False)
    assert gpuga.evaluate(frame, ["rs1"]).signal


def test_long_codes_as_the_status():
    codes = np.array([204012340001, 204012340002])[SAMPLE.status]
    cohort = gpuga.read(SAMPLE.frame().assign(status=codes), pheno={"case": codes[1]})
    assert cohort.status.tolist() == SAMPLE.status.tolist()


def test_the_advice_for_a_status_of_zero_gives_plinks_reading():
    frame = SAMPLE.frame().assign(status=ROWS % 3)
    with pytest.raises(InputError, match=r"pheno\.case=2 pheno\.control=1"):
        gpuga.read(frame)
    assert np.bincount(gpuga.read(frame, pheno={"case": 2, "control": 1}).status).tolist() == [
        20,
        20,
    ]


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_a_columns_scale_changes_nothing(scale):
    dose = np.random.default_rng(0).normal(SAMPLE.status, 2)
    for verb, settings in (
        (gpuga.evaluate, {"markers": "rs1", "covariates": {"columns": "dose"}}),
        (gpuga.explain, {}),
    ):
        plain, scaled = (
            verb(SAMPLE.frame().assign(dose=dose * by), **settings) for by in (1, scale)
        )
        assert scaled.held_out.balanced_accuracy == pytest.approx(plain.held_out.balanced_accuracy)


def test_an_absurd_value_is_named():
    dose = np.r_[np.linspace(0, 1, 59), 1e100]
    with pytest.raises(InputError, match=r"dose: person 60 has 1e\+100"):
        gpuga.explain(SAMPLE.frame().assign(dose=dose))


@pytest.mark.parametrize("ours", [{"IID": NAMES}, {"FID": NAMES}, {"FID": NAMES, "IID": 1}])
def test_ids_under_fid_alone(tmp_path, ours):
    assert joined(tmp_path, ours, {"FID": NAMES}).status.tolist() == SAMPLE.status.tolist()
