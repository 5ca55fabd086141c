"""Delimited text of any shape, as a matrix of codes into a vocabulary of cell texts."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpuga.cohort.cohort import Texts, some, texts
from gpuga.cohort.planes import Flags, Floats, Indices
from gpuga.errors import InputError
from gpuga.hardware import require_memory
from gpuga.io import names
from gpuga.io.text import open_text
from gpuga.schema import suggestion
from gpuga.settings import MAX_COLUMNS, MAX_SAMPLES

SPACES = " "
CHUNK_CHARACTERS = 1 << 24
MISSING_TEXTS = frozenset({"", "na", "n/a", "#n/a", "nan", "null", ".", "?", "-9", "-9.0", "./."})
_SEPARATORS = ("\t", ";", ",", "|", SPACES)
_ROW_END = "\x1e"


def is_missing(cells: Texts) -> Flags:
    """Flag the usual spellings of a missing value."""
    return np.fromiter((cell.lower() in MISSING_TEXTS for cell in cells), bool, len(cells))


def as_numbers(cells: Texts) -> Floats:
    """Read numbers, with a point or a decimal comma; anything else, or missing, gives NaN."""
    numbers = pd.to_numeric(cells, errors="coerce").astype(np.float64)
    others = np.flatnonzero(np.isnan(numbers))
    pointed = texts(cell.replace(",", ".") for cell in cells[others])
    numbers[others] = pd.to_numeric(pointed, errors="coerce")
    return np.where(np.isfinite(numbers) & (numbers != -9), numbers, np.nan)


class _Chunk(NamedTuple):
    codes: NDArray[Any]  # [row, column], as narrow as the chunk's own vocabulary allows
    offset: int  # where that vocabulary starts in the table's


@dataclass(frozen=True)
class Table:
    """A table's cells. The vocabulary may list a text more than once."""

    label: str  # the file's name, for messages
    names: list[str]
    lines: Indices  # each row's line in the file
    vocabulary: Texts
    chunks: list[_Chunk]

    def __len__(self) -> int:
        return len(self.lines)

    def codes(self, columns: Any) -> Indices:
        """Return some columns as [row, column] indices into the vocabulary."""
        return np.vstack(
            [chunk.codes[:, columns] + np.int32(chunk.offset) for chunk in self.chunks]
        )

    def column(self, column: int) -> Texts:
        """Return one column's texts."""
        return np.asarray(self.vocabulary[self.codes([column])[:, 0]])

    def columns(self, which: Any) -> dict[str, Texts]:
        """Return some columns' texts by name. A repeated name gains its column's number."""
        found: dict[str, Texts] = {}
        for at in which:
            name = self.names[at]
            found[f"{name} (column {at + 1})" if name in found or not name else name] = self.column(
                at
            )
        return found

    @cached_property
    def keys(self) -> list[str]:
        """The column names without case or punctuation."""
        return [names.key(name) for name in self.names]

    def first_of(self, known: tuple[str, ...]) -> int | None:
        """Return the column with the first of the `known` keys that the table has."""
        return next((self.keys.index(key) for key in known if key in self.keys), None)

    def place(self, row: int, column: int) -> str:
        """Name a cell, for a message."""
        return f"{self.label}, line {self.lines[row]}, column {self.names[column] or column + 1}"


def find_column(name: str, known: list[str], setting: str, where: str) -> str:
    """Return the one of `known` that a setting names, in any letter case."""
    matches = [each for each in known if each == name]
    matches = matches or [each for each in known if each.lower() == name.strip().lower()]
    if len(matches) != 1:
        hint = suggestion(name, known) or (f" It has: {some(known, 12)}." if known else "")
        raise InputError(f"{setting} names {name}, but {where} has no such column.{hint}")
    return matches[0]


def _fields(line: str, separator: str) -> list[str]:
    if separator == SPACES:
        line = re.sub(r"\s+", " ", line.strip())
    quoted = (
        next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        if '"' in line
        else None
    )
    return [cell.strip() for cell in quoted or line.split(separator)]


class Layout(NamedTuple):
    """Where a table starts, and how it is divided."""

    separator: str
    first_line: int  # the number of lines above the table
    first_row: list[str]


def find_layout(path: Path, separator: str | None = None) -> Layout:
    """Find the separator that divides most lines alike, and the first row of that width."""
    with open_text(path) as stream:
        head = io.StringIO(stream.read(1 << 16) + "".join(itertools.islice(stream, 5)))
    lines = [(at, line) for at, line in enumerate(head) if line.strip(',;|" \t\n')]
    lines = [(at, line) for at, line in lines if not line.startswith("##")][:100]
    if not lines:
        raise InputError(f"{path} is empty. Check that it was saved or copied whole.")

    def usual_width(candidate: str) -> tuple[int, int]:
        widths = Counter(len(_fields(line, candidate)) for _, line in lines)
        return max(
            (count, width) for width, count in widths.items() if width > 1 or len(widths) == 1
        )

    try:
        fits = {each: usual_width(each) for each in ([separator] if separator else _SEPARATORS)}
    except csv.Error as error:
        raise InputError(f"{path} is not a table of text: {error}.") from None
    dividing = [
        each for each, (count, width) in fits.items() if width > 1 and 2 * count >= len(lines)
    ]
    most = max((fits[each][0] for each in dividing), default=0)
    separator = next((each for each in dividing if 2 * fits[each][0] > most), separator or "\t")
    width = fits[separator][1] if dividing else 1
    rows = [(at, _fields(line, separator)) for at, line in lines[:20]]
    # R writes no name above row names, and spreadsheets pad a title with empty cells.
    rows = [
        (at, row) for at, row in rows if 2 * sum(map(bool, row)) >= width - 1 and any(row)
    ] or rows
    full = [(at, row) for at, row in rows if len(row) in (width, width - 1)] or rows
    named = [
        (at, row)
        for at, row in full
        if {names.key(cell) for cell in row[:50]} & set(names.HEADINGS)
    ]
    at, row = (
        named or [each for each in full if sum(map(bool, each[1])) >= min(width, 2)] or full
    )[0]
    if len(row) == width - 1:
        ends_blank = all(not cells[-1] for later, cells in full if later > at)
        row = [*row, ""] if ends_blank else ["", *row]
    return Layout(separator, at, row)


def _tokenised(text: str, separator: str, frames: ModuleType) -> tuple[Indices, Texts]:
    """Return the codes and vocabulary of every cell and row end, in reading order.

    The parser sees one long column, because its cost for each column dominates in wide tables.
    """
    if separator == SPACES:
        text = text.replace("\t", " ")
    elif f'{separator} "' in text:
        text = text.replace(f'{separator} "', f'{separator}"')
    stream = _ROW_END + separator + text.replace("\n", separator + _ROW_END + separator)
    cells = frames.read_csv(
        io.BytesIO(stream.encode()),
        sep="\x1f",
        lineterminator=separator,
        header=None,
        names=["cell"],
        dtype="category",
        na_filter=False,
        skip_blank_lines=separator == SPACES,
    )["cell"]
    if not isinstance(cells, pd.Series):
        cells = cells.to_pandas()
    # An empty cell may come back as a null, whose code -1 then finds the last entry.
    quoted_break = separator + _ROW_END + separator
    vocabulary = [
        cell if cell == _ROW_END else cell.replace(quoted_break, " ").strip()
        for cell in cells.cat.categories.tolist()
    ]
    return cells.cat.codes.to_numpy()[1:], np.array([*vocabulary, ""], object)


def _whole_rows(path: Path, skipped: int) -> Iterator[str]:
    with open_text(path) as stream:
        for _ in range(skipped):
            stream.readline()
        while text := stream.read(CHUNK_CHARACTERS):
            text += stream.readline()
            yield text if text.endswith("\n") else text + "\n"


def read_table(
    path: Path, *, header: bool = True, separator: str | None = None, frames: ModuleType = pd
) -> Table:
    """Read a table with `frames`, which is pandas or cuDF.

    Blank rows, and titles above the table, are passed over.
    """
    layout = find_layout(path, separator)
    width, line = len(layout.first_row), layout.first_line + header
    if width > MAX_COLUMNS:
        raise InputError(
            f"{path} has {width:,} columns; the limit is {MAX_COLUMNS:,}. Split it by chromosome."
        )
    require_memory(path.stat().st_size, f"Reading {path}", "Convert it with plink --make-bed.")
    chunks = list[_Chunk]()
    vocabularies = list[Texts]()
    lines = list[Indices]()
    for text in _whole_rows(path, line):
        try:
            codes, vocabulary = _tokenised(text, layout.separator, frames)
        except pd.errors.ParserError:
            raise InputError(
                f"{path} has a quotation mark that is never closed, after line {line}. Remove it."
            ) from None
        codes = (codes % len(vocabulary)).astype(np.min_scalar_type(len(vocabulary)))
        is_end = (vocabulary == _ROW_END)[codes]
        ends = np.flatnonzero(is_end)
        starts = np.r_[0, ends[:-1] + 1]
        used = np.logical_or.reduceat((vocabulary != "")[codes] & ~is_end, starts)
        if len(ragged := np.flatnonzero(used & (ends - starts != width))):
            raise InputError(
                f"{path}, line {line + 1 + ragged[0]}: expected {width:,} fields, as on line "
                f"{layout.first_line + 1}, but found {(ends - starts)[ragged[0]]:,}. "
                "Complete or remove that line; the file may be cut short."
            )
        cells = codes[np.repeat(used, ends - starts + 1) & ~is_end].reshape(-1, width)
        chunks.append(_Chunk(cells, sum(map(len, vocabularies))))
        vocabularies.append(vocabulary)
        lines.append(line + 1 + np.flatnonzero(used))
        line += len(ends)
        if sum(map(len, lines)) > MAX_SAMPLES:
            raise InputError(
                f"{path} has more than {MAX_SAMPLES:,} rows, which is the limit on people."
            )
    if not sum(map(len, lines)):
        raise InputError(f"{path} has no rows below its header. Check that it was saved whole.")
    headings = layout.first_row if header else [""] * width
    return Table(str(path), headings, np.concatenate(lines), np.concatenate(vocabularies), chunks)


def table_of_frame(frame: Any) -> Table:
    """Return the table of a pandas or cuDF frame. An index other than the default holds the ids."""
    if not isinstance(frame, pd.DataFrame):
        frame = frame.to_pandas()
    if not isinstance(frame.index, pd.RangeIndex):
        frame = frame.reset_index(
            names=[name or "" for name in frame.index.names], allow_duplicates=True
        )
    if frame.empty:
        raise InputError("The data frame is empty.")
    codes, vocabulary = np.empty(frame.shape, np.int32), [""]
    kinds = frame.dtypes.astype(str).to_numpy()
    for kind in dict.fromkeys(kinds):
        found, values = pd.factorize(frame.iloc[:, kinds == kind].to_numpy().ravel())
        codes[:, kinds == kind] = np.where(found < 0, 0, found + len(vocabulary)).reshape(
            len(frame), -1
        )
        vocabulary += [str(value).strip() for value in values.tolist()]
    rows = np.arange(len(frame)) + 1
    return Table(
        "The data frame", texts(frame.columns).tolist(), rows, texts(vocabulary), [_Chunk(codes, 0)]
    )
