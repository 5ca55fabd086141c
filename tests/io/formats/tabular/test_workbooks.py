"""Workbooks as people lay them out: merged cells, hidden sheets, and rows at the foot."""

import zipfile

import numpy as np
import openpyxl
import pytest

import gpuga
from tests.helpers import Sample

SAMPLE = Sample.random(40, 4, missing=0)
SITES = np.repeat(["Leeds", "York"], 20).tolist()
HEADER = ["id", "site", "status", *SAMPLE.ids]
ROWS = [
    [person, site, int(status), *calls.tolist()]
    for person, site, status, calls in zip(
        SAMPLE.people, SITES, SAMPLE.status, SAMPLE.calls, strict=True
    )
]


def workbook(*rows, merged=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    return book


def assert_whole(book, path):
    if book:
        book.save(path)
    cohort = gpuga.read(path)
    np.testing.assert_array_equal(cohort.genotypes(), SAMPLE.calls)
    assert cohort.samples.iids.tolist() == SAMPLE.people
    assert cohort.samples.columns["site"].tolist() == SITES
    return " ".join(cohort.notes)


@pytest.mark.parametrize(
    "book",
    [
        workbook(HEADER, *ROWS, merged=["B2:B21", "B22:B41"]),
        workbook(["Asthma"], [], HEADER, *ROWS, merged=["A1:G1", "B4:B23", "B24:B43"]),
        workbook(
            [*HEADER[:3], "Genotypes"],
            HEADER,
            *ROWS,
            merged=["A1:A2", "B1:B2", "C1:C2", "D1:G1", "B3:B22", "B23:B42"],
        ),
        workbook(*zip(HEADER, *ROWS, strict=True), merged=["B2:U2", "V2:AO2"]),
    ],
    ids=["down", "below a title", "below two rows of headings", "across"],
)
def test_a_merged_cell_holds_for_each_of_its_people(tmp_path, book):
    assert_whole(book, tmp_path / "a.xlsx")


def test_merged_cells_of_opendocument(tmp_path):
    def cell(value, at):
        if value in SITES and at % 20 != 1:
            return "<table:covered-table-cell/>"
        span = ' table:number-rows-spanned="20"' * (value in SITES)
        start = f'<table:table-cell office:value-type="string"{span}>'
        return f"{start}<text:p>{value}</text:p></table:table-cell>"

    rows = "".join(
        f"<table:table-row>{''.join(cell(each, at) for each in row)}</table:table-row>"
        for at, row in enumerate([HEADER, *ROWS])
    )
    spaces = " ".join(
        f'xmlns:{each}="urn:oasis:names:tc:opendocument:xmlns:{each}:1.0"'
        for each in ("office", "table", "text")
    )
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as parts:
        parts.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        parts.writestr("META-INF/manifest.xml", "<manifest/>")
        parts.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="Calls">{rows}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    assert_whole(None, tmp_path / "a.ods")


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_read_only_by_name(tmp_path, state):
    book = workbook(HEADER, *ROWS)
    old = book.copy_worksheet(book.active)
    old.title, old.sheet_state = "Old", state
    old.delete_rows(2, 10)
    assert_whole(book, tmp_path / "a.xlsx")
    assert len(gpuga.read(tmp_path / "a.xlsx/Old").samples) == 30


@pytest.mark.parametrize(
    "foot",
    [
        [[], ["Mean", None, 0.5], ["SD", None, 0.51]],
        [["Average", None, 0.5, 0.6, 0.7, 0.6, 0.8], ["Max", None, 1, 2, 2, 2, 2]],
        [[], [None, "Total:", 20, 25, 31, 28, 22]],
        [[], ["Mittelwert", None, 0.5], [], ["Typed in May"]],
    ],
)
def test_rows_at_the_foot_are_no_people(tmp_path, foot):
    assert "of summaries or notes" in assert_whole(
        workbook(HEADER, *ROWS, *foot), tmp_path / "a.xlsx"
    )


def test_a_last_person_named_like_a_statistic_or_without_calls_stays(tmp_path):
    workbook(HEADER, *ROWS, ["p40", "York", 1], ["Max", *ROWS[0][1:]]).save(tmp_path / "a.xlsx")
    assert gpuga.read(tmp_path / "a.xlsx").samples.iids[-2:].tolist() == ["p40", "Max"]
