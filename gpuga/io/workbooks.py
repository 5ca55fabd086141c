"""The sheets of workbooks, as text. `book.xlsx/Name` stands for the sheet of that name."""

import csv
import io
import os
import re
import zipfile
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from gpuga.errors import GpugaError, InputError
from gpuga.hardware import require_memory
from gpuga.notes import abridged

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"

_Range = tuple[tuple[int, int], tuple[int, int]]


def file_of(path: Path) -> Path:
    """Return the workbook if a path names one of its sheets, and else the path."""
    in_workbook = path.parent.suffix.lower() in WORKBOOKS and os.path.isfile(path.parent)
    return path.parent if in_workbook else path


def _cell(value: Any) -> Any:
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return " ".join(value.splitlines()) if isinstance(value, str) else value


def _chosen_sheet(book: Any, file: Path, name: str | None) -> Any:
    from python_calamine import SheetVisibleEnum

    sheet = partial(book.get_sheet_by_name, load_merged_cells=file.suffix.lower() != ".ods")
    if name is not None:
        if not (named := [each for each in book.sheet_names if each.lower() == name.lower()]):
            raise InputError(
                f"{file} has no sheet {name}. It has: {abridged(book.sheet_names, 12)}."
            )
        return sheet(named[0])
    shown = [each for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
    sheets = [sheet(each.name) for each in shown]
    tables = [each for each in sheets if each.height > 2 and each.width > 1]
    if len(tables := tables or [each for each in sheets if each.height] or sheets[:1]) > 1:
        raise InputError(
            f"{file} has several sheets: {abridged([each.name for each in tables], 12)}. Name one "
            f"after the file, as in {file}/{tables[0].name}."
        )
    return tables[0]


def _merged_in_ods(file: Path, sheet: str) -> Iterator[_Range]:
    """Yield the merged cells of an OpenDocument sheet, which calamine does not report."""
    with zipfile.ZipFile(file) as parts:
        content = parts.read("content.xml")
    if not re.search(rb'-spanned="(?!1")', content):
        return

    def count(element: ElementTree.Element, what: str) -> int:
        return int(element.get(f"{_ODS}number-{what}", 1))

    for table in ElementTree.fromstring(content).iter(f"{_ODS}table"):
        top = 0
        for row in table.iter(f"{_ODS}table-row") if table.get(f"{_ODS}name") == sheet else ():
            left = 0
            for cell in row:
                height, width = count(cell, "rows-spanned"), count(cell, "columns-spanned")
                if height * width > 1:
                    yield (top, left), (top + height - 1, left + width - 1)
                left += count(cell, "columns-repeated")
            top += count(row, "rows-repeated")


def _unmerged(rows: list[list[Any]], ranges: list[_Range]) -> list[list[Any]]:
    """Give each of a merged cell's places its value, which a workbook keeps only in the first.

    Titles and notes are not spread across, and a heading that spans rows moves to the last.
    """
    filled = [len(row) - row.count("") for row in rows]
    header = next(at for at, count in enumerate(filled) if 2 * count > max(filled))
    if any(top == header == bottom - 1 for (top, _), (bottom, _) in ranges):
        header += any(top == header and left < right for (top, left), (_, right) in ranges)
    for (top, left), (bottom, right) in ranges:
        if top >= len(rows) or left >= len(rows[top]):
            continue
        value = rows[top][left]
        if top < header <= bottom:
            rows[top][left], rows[header][left] = "", value
        elif top >= header and (left == right or (top > header and filled[top] > 1)):
            for at in range(top, min(bottom + 1, len(rows))):
                if filled[at]:
                    rows[at][left : right + 1] = [value] * len(rows[at][left : right + 1])
    return rows


def _rows(file: Path, sheet: Any) -> Iterable[list[Any]]:
    is_ods = file.suffix.lower() == ".ods"
    ranges = list(_merged_in_ods(file, sheet.name)) if is_ods else sheet.merged_cell_ranges
    if ranges and sheet.height:
        rows = _unmerged(sheet.to_python(skip_empty_area=False), ranges)
        return (row[sheet.start[1] :] for row in rows)
    return sheet.iter_rows()


@lru_cache(maxsize=1)
def _text(file: Path, name: str | None, version: tuple[int, ...]) -> str:
    import python_calamine

    text = io.StringIO()
    try:
        if zipfile.is_zipfile(file):
            with zipfile.ZipFile(file) as parts:
                size = sum(each.file_size for each in parts.infolist())
                require_memory(4 * size, f"Reading {file}", "Save the sheet as 'CSV UTF-8'.")
                if parts.testzip():
                    raise zipfile.BadZipFile("a checksum fails")
        with file.open("rb") as stream, python_calamine.load_workbook(stream) as book:
            rows = _rows(file, _chosen_sheet(book, file, name))
            csv.writer(text, "excel-tab", lineterminator="\n").writerows(
                map(_cell, row) for row in rows
            )
    except GpugaError:
        raise
    except Exception as error:  # a zip file, and the XML within it, fail in many ways
        raise InputError(f"{file} cannot be read as a workbook ({error}). Save it again.") from None
    return text.getvalue()


def sheet_text(path: Path) -> str | None:
    """Return a sheet with tabs between its cells, or None if the path is of no workbook."""
    if (file := file_of(path)).suffix.lower() not in WORKBOOKS:
        return None
    state = file.stat()
    return _text(file, None if file == path else path.name, (state.st_ino, state.st_ctime_ns))
