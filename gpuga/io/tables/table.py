"""Delimited text of any shape, as a matrix of codes into a vocabulary of cell texts."""

import io
import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpuga.arrays import Indices, Texts, texts
from gpuga.errors import InputError
from gpuga.hardware import require_memory
from gpuga.io.tables import names
from gpuga.io.tables.amounts import decimal_marks, mark_in_doubt
from gpuga.io.tables.cells import declared
from gpuga.io.tables.layout import BLANKS, SPACES, Layout, find_layout, wrong_header, wrong_length
from gpuga.io.text import COMPRESSED, open_text, whole_lines
from gpuga.io.workbooks import file_of
from gpuga.notes import abridged
from gpuga.schema import suggestion
from gpuga.settings import MAX_ROWS

CHUNK_CHARACTERS = 1 << 24
_NARROW = 32
_MOST_ABOVE = 100
"""Room for a header and titles, when rows are only counted."""
_ROW_END = "\x1e"


class Chunk(NamedTuple):
    """Some rows of a table."""

    codes: NDArray[Any]  # [row, column], as narrow as the chunk's own vocabulary allows
    offset: int  # where that vocabulary starts in the table's


@dataclass(frozen=True)
class Table:
    """A table's cells. The vocabulary may list a text more than once."""

    label: str  # the file's name, for messages
    names: list[str]
    lines: Indices  # each row's line in the file
    vocabulary: Texts
    chunks: list[Chunk]
    separator: str = field(default="", kw_only=True)
    kinds: dict[str, str] = field(default_factory=dict, kw_only=True)  # as the file declares them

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

    def head(self, rows: int, columns: Any = slice(None)) -> Texts:
        """Return the [row, column] texts of the first rows."""
        return self.vocabulary[self.rows(slice(0, rows)).codes(columns)]

    def rows(self, kept: slice) -> Table:
        """Return the table of a stretch of its rows."""
        chunks, start = [], 0
        for codes, offset in self.chunks:
            own = slice(max(0, kept.start - start), max(0, kept.stop - start))
            chunks.append(Chunk(codes[own], offset))
            start += len(codes)
        return replace(self, lines=self.lines[kept], chunks=chunks)

    @cached_property
    def _decimal_marks(self) -> set[str]:
        return decimal_marks(self.vocabulary)

    def _settled(self, cells: Texts) -> Texts:
        """Rewrite a column such as 3,350 by the way in which the table writes its fractions."""
        if not (mark := mark_in_doubt(cells)):
            return cells
        # Tables are divided by semicolons where the comma marks decimals.
        marks = self._decimal_marks or ({mark} if self.separator == ";" else set())
        if marks and mark not in marks:
            return texts(cell.replace(mark, "") for cell in cells)
        if marks == {mark} and not any(map(str.isdecimal, cells)):
            return texts(cell.replace(mark, ".") for cell in cells)
        return cells

    def heading(self, column: int) -> str:
        """Return a column's name, or its number if it has none."""
        return self.names[column] or f"(column {column + 1})"

    def columns(self, which: Iterable[int], rows: Indices | None = None) -> dict[str, Texts]:
        """Return some columns' texts by name, in `rows` if given, where -1 gives an empty cell.

        A repeated name gains its column's number.
        """
        found: dict[str, Texts] = {}
        for at in which:
            name, cells = self.heading(at), self._settled(self.column(at))
            cells = cells if rows is None else np.where(rows >= 0, cells[rows], "")
            cells = declared(cells, self.kinds[name]) if name in self.kinds else cells
            found[f"{name} (column {at + 1})" if name in found else name] = cells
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
        hint = suggestion(name, known) or (f" It has: {abridged(known, 12)}." if known else "")
        raise InputError(f"{setting} names {name}, but {where} has no such column.{hint}")
    return matches[0]


def _tokenised(text: str, layout: Layout, frames: ModuleType) -> tuple[Indices, Texts]:
    """Return the codes and vocabulary of every cell and row end, in reading order.

    The parser sees one long column, because its cost for each column dominates in wide tables.
    """
    separator = layout.separator
    if separator == SPACES:
        text = text.replace("\t", " ")
    elif f'{separator} "' in text:
        text = text.replace(f'{separator} "', f'{separator}"')
    stream = _ROW_END + separator + text.replace("\n", separator + _ROW_END + separator)
    if frames is not pd and text.count('"') % 2:
        frames = pd  # cuDF reads past a quotation mark that is not closed, without a word
    # pandas sorts its categories, which takes four times as long where most rows have new ids.
    narrow = frames is pd and len(layout.usual.cells) < _NARROW
    cells = frames.read_csv(
        io.BytesIO(stream.encode()),
        sep="\x1f",
        lineterminator=separator,
        header=None,
        names=["cell"],
        dtype=object if narrow else "category",
        na_filter=False,
        skip_blank_lines=separator == SPACES,
    )["cell"]
    if not isinstance(cells, pd.Series):
        cells = cells.to_pandas()
    # An empty cell may come back as a null, whose code -1 then finds the last entry.
    quoted_break = separator + _ROW_END + separator
    codes, distinct = pd.factorize(cells) if narrow else (cells.cat.codes, cells.cat.categories)
    vocabulary = distinct.tolist()
    if '"' in text:
        for cell in vocabulary:
            breaks = cell.count(quoted_break)
            if (
                breaks
                and cell.count(separator) - 2 * breaks >= (len(layout.usual.cells) - 1) * breaks
            ):
                raise pd.errors.ParserError  # two stray quotation marks enclose whole rows
    vocabulary = [
        cell if cell == _ROW_END else cell.replace(quoted_break, " ").strip() for cell in vocabulary
    ]
    return np.asarray(codes)[1:], np.array([*vocabulary, ""], object)


def check_table_fits(path: Path, most_rows: int = MAX_ROWS) -> None:
    """Refuse a table that has too many rows, or would not fit in memory, without parsing it."""
    size = file_of(path).stat().st_size
    require_memory(size, f"Reading {path}", "Convert it with plink --make-bed.")
    if path.suffix.lower() in COMPRESSED or size > 4 * most_rows:
        with open_text(path) as stream:
            rows = (line for line in stream if line.lstrip(BLANKS))
            if next(itertools.islice(rows, most_rows + _MOST_ABOVE, None), None):
                remedy = "Choose some with select.keep" if most_rows < MAX_ROWS else "Use a part"
                raise InputError(
                    f"{path} has more than {most_rows:,} rows, which is the limit. {remedy}."
                )


def _chunks(
    path: Path, layout: Layout, skipped: int, frames: ModuleType
) -> Iterator[tuple[NDArray[Any], Texts, Indices]]:
    """Yield the [row, column] codes, the vocabulary and the line numbers of each part of a file."""
    width, line = len(layout.usual.cells), skipped
    with open_text(path) as stream:
        for _ in range(skipped):
            stream.readline()
        for text in whole_lines(stream, CHUNK_CHARACTERS):
            if (odd := max(map(text.find, "\0\x1e\x1f"))) >= 0:
                number = line + 1 + text.count("\n", 0, odd)
                raise InputError(
                    f"{path}, line {number} holds the control character {text[odd]!r}, so the "
                    "file is damaged or is not text. Save it again as 'CSV UTF-8'."
                )
            try:
                codes, vocabulary = _tokenised(text, layout, frames)
            except pd.errors.ParserError:
                raise InputError(
                    f"{path} has a quotation mark that is not closed in its row, after line "
                    f"{line}. Remove it."
                ) from None
            codes = (codes.astype(np.int32) % len(vocabulary)).astype(
                np.min_scalar_type(len(vocabulary))
            )
            is_end = (vocabulary == _ROW_END)[codes]
            ends = np.flatnonzero(is_end)
            starts = np.r_[0, ends[:-1] + 1]
            used = np.logical_or.reduceat((vocabulary != "")[codes] & ~is_end, starts)
            for row in np.flatnonzero(used & (ends - starts != width))[:1]:
                found = ends[row] - starts[row]
                raise wrong_length(path, line + 1 + row, found, width, layout.usual.line)
            cells = codes[np.repeat(used, ends - starts + 1) & ~is_end].reshape(-1, width)
            yield cells, vocabulary, line + 1 + np.flatnonzero(used)
            line += len(ends)


def _starts_with_row_names(table: Table) -> bool:
    """Say whether a header that is one name short is R's, which names no column of row names."""
    sample = table.first_of(names.PERSON)
    row_names, ids = table.column(0), table.column(sample or 0)
    if len(set(row_names)) < len(table) or len(set(ids)) < len(table):
        return False
    if table.keys[1] in names.VARIANT and len(set(table.column(1))) < len(table):
        return False
    repeats_ids = sample is not None and bool((row_names == ids).all())
    return table.keys[1] not in names.FAMILY or repeats_ids or all(map(str.isdigit, row_names))


def read_table(
    path: Path,
    *,
    header: bool = True,
    titles: bool = True,
    separator: str | None = None,
    frames: ModuleType = pd,
) -> Table:
    """Read a table with `frames`, which is pandas or cuDF.

    Blank rows are passed over, and so are titles above the table if it may have `titles`.
    """
    layout = find_layout(path, separator, titles=titles)
    first, width = layout.first, len(layout.usual.cells)
    check_table_fits(path)
    row_names = header and len(first.cells) == width - 1
    if header and not row_names and len(first.cells) != width:
        raise wrong_header(path, first, width)
    skipped = max(first.line, layout.last_tag) if header else first.line - 1
    chunks, vocabularies, lines = list[Chunk](), list[Texts](), list[Indices]()
    for cells, vocabulary, numbers in _chunks(path, layout, skipped, frames):
        chunks.append(Chunk(cells, sum(map(len, vocabularies))))
        vocabularies.append(vocabulary)
        lines.append(numbers)
    if not sum(map(len, lines)):
        raise InputError(f"{path} has no rows below its header. Check that it was saved whole.")
    headings = [""] * row_names + first.cells if header else [""] * width
    table = Table(str(path), headings, np.concatenate(lines), np.concatenate(vocabularies), chunks)
    table = replace(table, separator=layout.separator, kinds=dict(layout.kinds))
    if row_names and not _starts_with_row_names(table):
        raise wrong_header(path, first, width)
    return table


def table_parts(path: Path, frames: ModuleType = pd) -> Iterator[Table]:
    """Yield a file of fields divided by spaces, without a header, a part at a time."""
    layout = find_layout(path, SPACES, titles=False)
    for cells, vocabulary, lines in _chunks(path, layout, layout.first.line - 1, frames):
        if len(lines):
            yield Table(str(path), [""] * cells.shape[1], lines, vocabulary, [Chunk(cells, 0)])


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
        values = pd.Index(values).astype(str) if values.dtype.kind == "M" else values
        vocabulary += [str(value).strip() for value in values.tolist()]
    rows = np.arange(len(frame)) + 1
    return Table(
        "The data frame", texts(frame.columns).tolist(), rows, texts(vocabulary), [Chunk(codes, 0)]
    )
