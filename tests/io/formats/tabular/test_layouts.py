"""Variants in rows, workbooks, sets by pattern, and one person's own files."""

import numpy as np
import pandas as pd
import pytest

import gpuga
from gpuga import InputError
from tests.helpers import FORMATS, Sample, findings, raw_read, vcf_header

SAMPLE = Sample.random(80, 6)


def test_every_format_gives_the_same_result(tmp_path):
    SAMPLE.frame()[["id", "status"]].to_excel(status := tmp_path / "status.xlsx", index=False)
    results = []
    for kind in FORMATS:
        path = SAMPLE.write(tmp_path, kind, kind)
        result = gpuga.scan(path, pheno={"file": status}, backend="cpu")
        results.append([result.tables[name]["p"].tolist() for name in ("variants", "pairs")])
    assert results == [results[0]] * len(FORMATS)


def test_notes_on_the_variants_and_rows_about_the_people(tmp_path):
    rows = (
        SAMPLE.frame().assign(age=np.arange(80) + 20, smoker=np.arange(80) // 40).set_index("id").T
    )
    rows.insert(
        0, "Position", ["", *(f"{at:_}".replace("_", ".") for at in SAMPLE.positions), "", ""]
    )
    rows["Remarks"] = "checked"
    rows.insert(0, "Chr", ["", *["7"] * 6, "", ""])
    rows.rename_axis("Marker").to_csv(tmp_path / "a.csv", sep=";")
    cohort = gpuga.read(tmp_path / "a.csv", select={"region": "7:2000-4000"})
    np.testing.assert_array_equal(cohort.genotypes(), SAMPLE.calls[:, 1:4])
    assert cohort.variants.positions.tolist() == [2000, 3000, 4000]
    assert list(cohort.samples.columns) == ["age", "smoker"]
    assert cohort.status.tolist() == SAMPLE.status.tolist()


def test_a_bad_cell_is_named_where_the_file_has_it(tmp_path):
    (tmp_path / "a.csv").write_text("SNP,a,b,c\nrs1,0,1,2\nrs2,1,x,0\n")
    with pytest.raises(InputError, match="line 3, column b: 'x' is no genotype"):
        gpuga.read(tmp_path / "a.csv")


def test_an_orientation_in_doubt_is_asked_for():
    frame = pd.DataFrame(
        SAMPLE.calls.clip(0), [f"X{at}" for at in range(80)], [f"X{at}" for at in range(6)]
    )
    with pytest.raises(InputError, match=r"table\.rows=people or table\.rows=variants"):
        gpuga.read(frame)
    for rows, given in ("people", frame), ("variants", frame.T):
        read = gpuga.read(given, table={"rows": rows})
        np.testing.assert_array_equal(read.genotypes(), frame)


def test_hapmap_in_single_letters(tmp_path):
    (tmp_path / "a.hmp.txt").write_text(
        "rs#\talleles\tchrom\tpos\tB73\tMo17\tW22\tOh43\n"
        "S1_5\tA/G\t1\t5\tA\tR\tG\tN\nS1_7\t+/-\t1\t7\t+\t-\t0\t+\nS1_9\tC/T\t1\t9\tY\tC\tC\tT\n"
    )
    _, calls, notes = raw_read(tmp_path / "a")
    assert calls.T.tolist() == [[0, 1, 2, -1], [1, 0, 0, 2]]
    assert "Dropped 1 indel" in notes


def test_the_sheets_of_a_workbook(tmp_path):
    frame, book = SAMPLE.frame(), tmp_path / "study.xlsx"
    with pd.ExcelWriter(book) as sheets:
        frame.drop(columns="status").to_excel(sheets, sheet_name="Calls", index=False, startrow=2)
        sheets.sheets["Calls"]["A1"] = "Asthma study"
        clinical = frame[["id", "status"]].assign(bmi=20.5 + np.arange(80) % 7)[::-1]
        clinical.to_excel(sheets, sheet_name="Clinical data", index=False, startcol=1)
    with pytest.raises(
        InputError, match=r"several sheets: Calls, Clinical data.*study\.xlsx/Calls"
    ):
        gpuga.read(book)
    with pytest.raises(InputError, match="no sheet Other"):
        gpuga.read(book / "Other")
    clinical.to_csv(tmp_path / "clinical.csv", index=False)
    from_book, from_text = (
        gpuga.scan(calls, pheno={"file": side}, covariates={"file": side}, scan={"top": 0})
        for calls, side in (
            (book / "calls", book / "Clinical data"),
            (frame.drop(columns="status"), tmp_path / "clinical.csv"),
        )
    )
    assert findings(from_book) == findings(from_text)
    pd.testing.assert_frame_equal(from_book.tables["variants"], from_text.tables["variants"])


def test_a_pattern_joins_the_chromosomes_in_their_order(tmp_path):
    for name, part in ("chr10", slice(3, 6)), ("chr2", slice(3)):
        Sample(SAMPLE.calls[:, part], SAMPLE.status, ids=SAMPLE.ids[part]).write(
            tmp_path, "bed", name
        )
    np.testing.assert_array_equal(raw_read(tmp_path / "chr*.bed")[1], SAMPLE.calls)


def test_a_pgen_with_bim_and_fam(tmp_path):
    SAMPLE.write(tmp_path, "bed").unlink()
    SAMPLE.write(tmp_path, "pgen")
    for ending in ".pvar", ".psam":
        (tmp_path / f"cohort{ending}").unlink()
    for name in "cohort.pgen", "cohort.bim":
        np.testing.assert_array_equal(gpuga.read(tmp_path / name).genotypes(), SAMPLE.calls)


def trained(folder, kind):
    """Return a model of three variants with the alleles A and G, and its scores by genotype."""
    rng = np.random.default_rng(0)
    calls = rng.binomial(2, 0.3, (600, 3))
    sample = Sample(calls, (rng.random(600) < 0.1 + 0.15 * calls.sum(axis=1)).astype(int))
    sample.frame()[["id", "status"]].to_csv(folder / "status.csv", index=False)
    path = sample.write(folder, kind)
    model = gpuga.evaluate(path, markers=sample.ids, pheno={"file": folder / "status.csv"})
    scores = gpuga.predict(model, path).tables["predictions"]["score"]
    return model, dict(zip(map(tuple, calls.tolist()), scores, strict=True))


@pytest.mark.parametrize(
    "text",
    [
        "# Raw data, with a long preamble\n#\n# rsid\tchromosome\tposition\tgenotype\n"
        "rs1\t1\t1000\tAG\nrs2\t1\t2000\tGG\nrs3\t1\t3000\tAA\ni70\tX\t5\tA\nrs9\tMT\t7\t--\n",
        "#Raw data\nrsid\tchromosome\tposition\tallele1\tallele2\n"
        "rs1\t1\t1000\tG\tA\nrs2\t1\t2000\tG\tG\nrs3\t1\t3000\tA\tA\nrs9\t23\t5\t0\t0\n",
        'RSID,CHROMOSOME,POSITION,RESULT\r\n"rs1","1","1000","TC"\r\n"rs2","1","2000","CC"\r\n'
        '"rs3","1","3000","TT"\r\n',
    ],
)
def test_one_persons_raw_data(tmp_path, text):
    model, scores = trained(tmp_path, "bed")
    (tmp_path / "me.txt").write_bytes(text.encode())
    (score,) = gpuga.predict(model, tmp_path / "me.txt").tables["predictions"]["score"]
    assert score == scores[1, 0, 2]


@pytest.mark.parametrize("kind", ["vcf", "pgen", "bed", "provisional"])
def test_one_persons_gvcf(tmp_path, kind):
    model, scores = trained(tmp_path, kind)
    unknown = kind in ("bed", "provisional")  # these do not say which allele is the genome's own
    lines = vcf_header(["me"])
    lines.insert(2, ['##INFO=<ID=END,Number=1,Type=Integer,Description="End of the block">'])
    lines += [
        "1 1000 . G A,<NON_REF> . . . GT:DP 0/1:30".split(),
        "1 1001 . T <NON_REF> . . END=2999 GT:MIN_DP 0/0:12".split(),
        "1 3000 . G <NON_REF> . . END=4000 GT:MIN_DP 0/0:25".split(),
    ]
    (path := tmp_path / "me.g.vcf").write_text("".join("\t".join(row) + "\n" for row in lines))
    if unknown:
        with pytest.raises(
            InputError, match="cannot be told which allele the input counts at rs2:"
        ):
            gpuga.predict(model, path)
    found = gpuga.predict(model, path, ambiguous="as_written" if unknown else "stop")
    assert found.tables["predictions"]["score"][0] == scores[1, 0, 0]
    path.write_text(path.read_text().replace("0/0:12", "0/0:0"))
    assert gpuga.predict(model, path).tables["predictions"]["markers_missing"][0] == 1


def test_the_family_that_plink_makes_up_does_not_hinder_a_join(tmp_path):
    exported = Sample(SAMPLE.calls, SAMPLE.status, people=[f"0_{name}" for name in SAMPLE.people])
    SAMPLE.frame()[["id", "status"]][::-1].to_csv(status := tmp_path / "status.csv", index=False)
    cohort = gpuga.read(exported.write(tmp_path, "traw"), pheno={"file": status})
    assert cohort.status.tolist() == SAMPLE.status.tolist()
