"""Tables as people save them: layout, columns, status and side files."""

import numpy as np
import pandas as pd
import pytest

import gpuga
from gpuga import InputError
from gpuga.io.tables import table as tables
from tests.helpers import QUICK, Sample

SAMPLE = Sample.random(80, 6)
CLEAN = SAMPLE.frame().to_csv(index=False, na_rep="NA")


def read(tmp_path, content, **settings):
    text = content if isinstance(content, str) else content.to_csv(index=False, na_rep="NA")
    (tmp_path / "table.csv").write_bytes(text.encode())
    return gpuga.read(tmp_path / "table.csv", **settings)


def assert_clean(cohort):
    np.testing.assert_array_equal(cohort.genotypes(), SAMPLE.calls)
    assert cohort.variants.ids.tolist() == SAMPLE.ids
    assert cohort.status.tolist() == SAMPLE.status.tolist()
    assert cohort.samples.iids.tolist() == SAMPLE.people


SAVED_AS = {
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "aligned spaces": CLEAN.replace(",", "   ").replace("\n", " \n  "),
    "spaces after commas": CLEAN.replace(",", ", "),
    "CRLF and a BOM": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "quotes": SAMPLE.frame().to_csv(index=False, quoting=1),
    "blank rows": "\n" + CLEAN.replace("\np3,", "\n\n,,,,,,,\np3,") + "\n\n",
    "a title": "Asthma study, exported 3 May\n\n" + CLEAN,
    "a padded title": "Asthma study,,,,,,,\n" + CLEAN,
    "a title over spaces": "one two three four five six seven eight\n" + CLEAN.replace(",", " "),
    "a separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "decimals": SAMPLE.frame()
    .astype(dict.fromkeys([*SAMPLE.ids, "status"], float))
    .to_csv(index=False),
    "decimal commas": SAMPLE.frame()
    .astype(dict.fromkeys(SAMPLE.ids, float))
    .to_csv(index=False, sep=";", decimal=","),
    "capitals": CLEAN.replace("id,status", "ID,Status"),
    "R's row names": CLEAN.replace("id,", "", 1).replace(",", " "),
    "an index column": SAMPLE.frame().to_csv(),
    "other column order": SAMPLE.frame()[[*SAMPLE.ids, "status", "id"]].to_csv(index=False),
    "a quoted comma": SAMPLE.frame().assign(note='a, "b"').to_csv(index=False),
    **{
        f"missing as {text!r}": CLEAN.replace("NA", text)
        for text in ("", ".", "?", "-9", "./.", "na", "#N/A", "0/.")
    },
}


@pytest.mark.parametrize("name", SAVED_AS)
def test_the_way_a_table_is_saved_changes_nothing(tmp_path, name):
    assert_clean(read(tmp_path, SAVED_AS[name]))


def test_chunks_change_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "CHUNK_CHARACTERS", 70)
    assert_clean(read(tmp_path, SAVED_AS["blank rows"]))
    with pytest.raises(InputError, match="line 52: expected 8 fields, as on line 1, but found 9"):
        read(tmp_path, CLEAN.replace("p50,", "p50,0,"))


def test_frames_read_like_files():
    assert_clean(gpuga.read(SAMPLE.frame()))
    assert_clean(gpuga.read(SAMPLE.frame().set_index("id").astype(float)))


@pytest.mark.parametrize(
    ("joint", "missing"),
    [("", "NA"), ("/", "./."), (" ", "0 0"), ("", "A0"), ("", "--"), ("|", "")],
)
def test_letter_pairs(tmp_path, joint, missing):
    letters = [
        [missing if a == "0" else (a + joint + b)[:: 1 if at % 2 else -1] for a, b in row]
        for at, row in enumerate(SAMPLE.pairs())
    ]
    frame = SAMPLE.frame()[["id", "status"]].join(pd.DataFrame(letters, columns=SAMPLE.ids))
    frame.loc[0, SAMPLE.ids] = frame.loc[0, SAMPLE.ids].str.lower()
    cohort = read(tmp_path, frame.assign(exposed2=np.arange(80) % 5 == 0).astype({"exposed2": int}))
    assert_clean(cohort)
    assert set(cohort.variants.counted) == {"A"}
    assert "not searched: id, status, exposed2" in cohort.notes[0]


def test_other_columns_are_listed_and_never_searched(tmp_path):
    rng = np.random.default_rng(0)
    others = {
        "Sex": rng.integers(1, 3, 80),
        "age": rng.integers(30, 70, 80),
        "PC1": rng.normal(size=80).round(),
        "stature": rng.uniform(1.5, 1.95, 80).round(2),
        "t2d": np.arange(80) % 3 > 0,
        "town": rng.choice(["Ås", "Leeds"], 80),
        "children": rng.integers(0, 6, 80),
        "education": rng.integers(0, 3, 80),
        "row": range(80),
    }
    cohort = read(tmp_path, SAMPLE.frame().assign(**others).astype({"t2d": int}))
    assert_clean(cohort)
    assert ", ".join(others) in cohort.notes[0]


@pytest.mark.parametrize("name", ["APOE", "ACE_indel", "Val/Met", "C>T"])
def test_a_marker_without_digits_is_kept(tmp_path, name):
    assert name in read(tmp_path, SAMPLE.frame().rename(columns={"rs4": name})).variants.ids


@pytest.mark.parametrize("cell", ["3", "x", "AG", "-1", "1O"])
@pytest.mark.parametrize("name", ["rs4", "MTHFR"])
def test_one_bad_cell_is_an_error(tmp_path, cell, name):
    frame = SAMPLE.frame().astype(object).rename(columns={"rs4": name})
    frame.loc[10, name] = cell
    with pytest.raises(
        InputError,
        match=rf"table\.csv, line 12, column {name}: '{cell}' is no genotype.*ignore_columns",
    ):
        read(tmp_path, frame)
    assert len(read(tmp_path, frame, select={"ignore_columns": [name]}).variants) == 5


def test_dosages_are_called_as_the_nearest_whole_number(tmp_path):
    frame = SAMPLE.frame().astype({"rs1": float})
    frame.loc[:4, "rs1"] = [0.1, 0.89, 1.04, 1.5, 1.9]
    cohort = read(tmp_path, frame)
    assert cohort.genotypes(["rs1"])[:5, 0].tolist() == [0, 1, 1, 2, 2]
    assert "1 variant has dosages" in " ".join(cohort.notes)
    assert "2 calls are uncertain" in " ".join(cohort.notes)


@pytest.mark.parametrize(
    ("control", "case", "unknown"),
    [
        ("0", "1", "NA"),
        ("1", "2", "-9"),
        ("Control", "CASE", ""),
        ("no", "Yes", "?"),
        ("FALSE", "true", "."),
        ("1.0", "2.0", "nan"),
    ],
)
def test_status_labels(tmp_path, control, case, unknown):
    labels = np.array([control, case, unknown])[[0, 1] * 39 + [2, 2]]
    cohort = read(tmp_path, SAMPLE.frame().assign(status=labels))
    assert cohort.status.tolist() == [0, 1] * 39
    assert "39 cases" in cohort.notes[2]
    assert cohort.notes[3] == "No status: dropped 2 people; 78 remain."


def test_zero_beside_one_and_two_is_missing_only_in_plink_files(tmp_path):
    status = np.arange(80) % 3
    assert gpuga.read(Sample(SAMPLE.calls, status - 1).write(tmp_path, "bed")).status.tolist() == [
        0,
        1,
    ] * 26 + [0]
    frame = SAMPLE.frame().assign(status=status)
    with pytest.raises(InputError, match=r"'0' \(27\), '1' \(27\), '2' \(26\).*pheno\.case"):
        read(tmp_path, frame)
    assert read(tmp_path, frame, pheno={"case": 2}).status.tolist() == (status == 2).tolist()
    assert read(tmp_path, frame, pheno={"control": 0}).status.tolist() == (status > 0).tolist()
    assert len(read(tmp_path, frame, pheno={"case": 2, "control": 1}).status) == 53


@pytest.mark.parametrize(
    ("change", "pheno", "message"),
    [
        ({"status": ["mild", "severe"] * 40}, {}, r"'mild' \(40\), 'severe' \(40\).*pheno\.case"),
        ({"status": np.linspace(0, 5, 80)}, {"control": "0"}, "looks quantitative"),
        ({"status": 1}, {}, r"table\.csv has 80 cases and 0 controls"),
        ({"outcome": 1}, {}, "several columns that could be the status: status, outcome"),
        ({}, {"case": "ill"}, "pheno.case=ill is not in column status"),
        ({}, {"column": "stats"}, "no such column. Did you mean status"),
        ({"id": ["a", "b"] * 40}, {}, "'a' stands for both person 1 and person 3"),
    ],
)
def test_unclear_tables_are_refused(tmp_path, change, pheno, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, SAMPLE.frame().assign(**change), pheno=pheno)


def test_a_table_needs_a_header_and_a_status(tmp_path):
    with pytest.raises(InputError, match="holds genotypes, not names"):
        read(tmp_path, Sample.random(40, 20).frame().to_csv(index=False, header=False))
    with pytest.raises(InputError, match=r"no column that is named like a status.*pheno\.column"):
        gpuga.search(SAMPLE.frame().drop(columns="status"))
    assert_clean(
        read(tmp_path, SAMPLE.frame().rename(columns={"status": "rs99"}), pheno={"column": "rs99"})
    )


@pytest.mark.parametrize(
    "columns",
    [["FID", "IID", "asthma"], ["IID", "asthma"], ["asthma", "barcode"], ["joined", "asthma"]],
)
@pytest.mark.parametrize("header", [True, False])
def test_a_phenotype_file_is_joined_by_id(tmp_path, columns, header):
    ids = [*SAMPLE.people[3:], "stranger"]
    side = pd.DataFrame(
        {
            "FID": ids,
            "IID": ids,
            "barcode": ids,
            "joined": [f"{each}_{each}" for each in ids],
            "asthma": [*1 - SAMPLE.status[3:], 1],
        }
    )
    side[columns].sample(frac=1, random_state=0).to_csv(
        tmp_path / "pheno.txt", sep=" ", index=False, header=header or columns[0] == "asthma"
    )
    cohort = gpuga.read(SAMPLE.write(tmp_path, "bed"), pheno={"file": tmp_path / "pheno.txt"})
    assert cohort.status.tolist() == (1 - SAMPLE.status[3:]).tolist()
    assert (
        "matched 77 people by id; 3 are not in it, and 1 of its rows matches no one"
        in cohort.notes[1]
    )


@pytest.mark.parametrize("name", ["cohort.fam", "pheno.txt"])
def test_plink_phenotypes_join_a_vcf_with_exported_ids(tmp_path, name):
    SAMPLE.write(tmp_path, "bed")
    rows = [
        f"{each} {each} {status}" for each, status in zip(SAMPLE.people, SAMPLE.status, strict=True)
    ]
    (tmp_path / "pheno.txt").write_text("\n".join(["stranger stranger 1", *rows]))
    exported = Sample(
        SAMPLE.calls, SAMPLE.status, people=[f"{each}_{each}" for each in SAMPLE.people]
    )
    cohort = gpuga.read(exported.write(tmp_path, "vcf"), pheno={"file": tmp_path / name})
    assert cohort.status.tolist() == SAMPLE.status.tolist()


def test_accents_match_however_they_are_encoded(tmp_path):
    (tmp_path / "pheno.csv").write_text("id,status\nZoe\u0308,1\np1,0\np2,1\n")
    frame = SAMPLE.frame().assign(id=["Zo\xeb", *SAMPLE.people[1:]], note="two\nlines")
    cohort = read(tmp_path, frame, pheno={"file": tmp_path / "pheno.csv"})
    assert cohort.samples.iids.tolist() == ["Zo\xeb", "p1", "p2"]
    assert cohort.samples.columns["note"][0] == "two lines"


def test_a_phenotype_file_that_does_not_fit(tmp_path):
    bed, side = SAMPLE.write(tmp_path, "bed"), tmp_path / "pheno.csv"
    side.write_text("id,status\nx1,0\nx2,1\n")
    with pytest.raises(InputError, match=r"no id matches.*'x1'.*'p0 p0'"):
        gpuga.read(bed, pheno={"file": side})
    side.write_text("id,status\np1,0\np2,1\np1,1\n")
    with pytest.raises(InputError, match="'p1' stands for both"):
        gpuga.read(bed, pheno={"file": side})


@pytest.mark.parametrize("kind", ["csv", "bed", "vcf"])
def test_ids_stay_text_from_input_to_output(tmp_path, kind):
    people = ["007", "7", "NA", "a_b_c", "Zoë", "1e3", "7.0", *SAMPLE.people[7:]]
    sample = Sample(SAMPLE.calls, SAMPLE.status, people=people)
    sample.frame()[["id", "status"]][::-1].to_csv(tmp_path / "pheno.csv", index=False)
    path = sample.write(tmp_path, kind)
    cohort = gpuga.read(path, pheno={"file": tmp_path / "pheno.csv"})
    assert cohort.status.tolist() == SAMPLE.status.tolist()
    gpuga.predict(gpuga.evaluate(cohort, ["rs1"]), path, out=tmp_path / "out")
    lines = (tmp_path / "out/predictions.tsv").read_text().splitlines()
    assert [line.split("\t")[1] for line in lines] == ["IID", *people]
    assert gpuga.load(tmp_path / "out").tables["predictions"]["IID"].tolist() == people


def test_families(tmp_path):
    frame = SAMPLE.frame().assign(family=np.arange(80) // 2, clinic=np.arange(80) // 4)
    assert read(tmp_path, frame).families.tolist() == (np.arange(80) // 2).tolist()
    assert read(tmp_path, frame, groups="Clinic").families.tolist() == (np.arange(80) // 4).tolist()
    assert read(tmp_path, frame, groups="none").families.tolist() == list(range(80))
    same = read(tmp_path, frame.assign(family="study"))
    assert (same.families.tolist(), same.notes[-1]) == (
        list(range(80)),
        "family is the same for everyone, so it names no families.",
    )


def test_too_few_families_for_the_folds(tmp_path):
    cohort = read(tmp_path, SAMPLE.frame().assign(family=np.arange(80) // 27))
    result = gpuga.search(cohort, **QUICK)
    assert result.data.families == 0
    assert result.data.covariates == ["(group)"]
    assert any("too few to fill the folds" in note for note in result.notes)
