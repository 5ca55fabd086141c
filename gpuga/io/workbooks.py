"""The sheets of workbooks, as text. `book.xlsx/Name` stands for the sheet of that name."""

import csv
import io
import os
import zipfile
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from gpuga.errors import GpugaError, InputError
from gpuga.hardware import require_memory
from gpuga.notes import abridged

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")


def file_of(path: Path) -> Path:
    """Return the workbook if a path names one of its sheets, and else the path."""
    in_workbook = path.parent.suffix.lower() in WORKBOOKS and os.path.isfile(path.parent)
    return path.parent if in_workbook else path


def _cell(value: Any) -> Any:
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return " ".join(value.splitlines()) if isinstance(value, str) else value


def _chosen_sheet(book: Any, file: Path, name: str | None) -> Any:
    sheet = partial(book.get_sheet_by_name, load_merged_cells=False)
    if name is not None:
        if not (named := [each for each in book.sheet_names if each.lower() == name.lower()]):
            raise InputError(
                f"{file} has no sheet {name}. It has: {abridged(book.sheet_names, 12)}."
            )
        return sheet(named[0])
    sheets = list(map(sheet, book.sheet_names))
    tables = [each for each in sheets if each.height > 2 and each.width > 1]
    if len(tables := tables or [each for each in sheets if each.height] or sheets[:1]) > 1:
        raise InputError(
            f"{file} has several sheets: {abridged([each.name for each in tables], 12)}. Name one "
            f"after the file, as in {file}/{tables[0].name}."
        )
    return tables[0]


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
            rows = _chosen_sheet(book, file, name).iter_rows()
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
