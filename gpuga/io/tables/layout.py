"""Where a table starts in a text file, and what divides its cells."""

import csv
import io
import itertools
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from gpuga.errors import InputError
from gpuga.io.tables import names
from gpuga.io.tables.cells import CATEGORY, TRAIT
from gpuga.io.text import open_text
from gpuga.settings import MAX_COLUMNS

SPACES = " "
BLANKS = ',;|" \t\n'
"""A line of nothing but these is an empty row."""
_SEPARATORS = ("\t", ";", ",", "|", SPACES)
_LINES_SAMPLED, _CELLS_SAMPLED = 100, 50
_TASSEL_KINDS = {"factor": CATEGORY, "data": TRAIT}
_LONGEST_LINE = 32 * MAX_COLUMNS


class Row(NamedTuple):
    """A line's number, from 1, and its cells."""

    line: int
    cells: list[str]


class Layout(NamedTuple):
    """A table's first row, which may be its header, and what stands above it."""

    separator: str
    first: Row
    usual: Row  # the first row of the usual length
    titles: list[Row]
    kinds: tuple[tuple[str, str], ...] = ()  # of the columns, by name, if the file declares them
    last_tag: int = 0  # the last line that is TASSEL's own, and no row


def wrong_length(path: object, line: int, found: int, expected: int, usual_line: int) -> InputError:
    """Return the error for a row with too many or too few fields."""
    return InputError(
        f"{path}, line {line}: expected {expected:,} fields, as on line {usual_line}, but found "
        f"{found:,}. Correct or remove that line; the file may be cut short."
    )


def wrong_header(path: object, header: Row, width: int) -> InputError:
    """Return the error for a header with too many or too few names."""
    return InputError(
        f"{path}, line {header.line}: the header has {len(header.cells):,} names for {width:,} "
        "columns. Give each column one name."
    )


def _fields(line: str, separator: str) -> list[str]:
    if separator == SPACES:
        line = " ".join(line.split())
    if '"' in line:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    else:
        cells = line.split(separator)
    return [cell.strip() for cell in cells]


def _first_lines(path: Path) -> list[tuple[int, str]]:
    with open_text(path) as stream:
        head = [stream.read(1 << 16)]
        for _ in range(5):
            head.append(line := stream.readline(_LONGEST_LINE))
            if len(line) > MAX_COLUMNS:
                line = "".join(head[:2]) if len(head) == 2 else line
                columns = 1 + max(line.count(each) for each in _SEPARATORS)
                if columns > MAX_COLUMNS:
                    raise InputError(
                        f"{path} has {columns:,} columns; the limit is {MAX_COLUMNS:,}. Split it "
                        "by chromosome."
                    )
    numbered = enumerate(io.StringIO("".join(head)), 1)
    used = ((at, line) for at, line in numbered if line.strip(BLANKS) and line[:2] != "##")
    if not (lines := list(itertools.islice(used, _LINES_SAMPLED))):
        raise InputError(f"{path} is empty. Check that it was saved or copied whole.")
    return lines


def _best_separator(lines: list[str], given: str | None) -> tuple[str, int]:
    """Return the separator that divides most lines alike, and the width that it gives them."""
    lines = [line for line in lines if not line.startswith("# ")] or lines
    fits = {}
    for candidate in [given] if given else _SEPARATORS:
        widths = Counter(len(_fields(line, candidate)) for line in lines)
        count, width = max(
            (n, width) for width, n in widths.items() if width > 1 or n == len(lines)
        )
        if width > 1 and 2 * count >= len(lines):
            fits[candidate] = count, width
    most = max((count for count, _ in fits.values()), default=0)
    for candidate, (count, width) in fits.items():
        if 2 * count > most:
            return candidate, width
    return given or "\t", 1


def _shape(cell: str) -> str:
    """Return what is alike in a column's cells: P999 for P001, and 99 for -12.5."""
    return re.sub(r"\d", "9", re.sub(r"^-|(?<=\d)[.,]\d+([eE].\d+)?$", "", cell))


def _is_data(row: Row, rows: list[Row]) -> bool:
    """Say whether nearly all of a row's cells look like some cell below them."""
    cells = row.cells[:_CELLS_SAMPLED]
    below = [each.cells for each in rows if each.line > row.line and each.cells != row.cells]
    seen = {(at, _shape(cell)) for each in below for at, cell in enumerate(each[:_CELLS_SAMPLED])}
    return sum((at, _shape(cell)) in seen for at, cell in enumerate(cells)) >= 0.75 * len(cells)


def _is_named(row: Row) -> bool:
    return any(names.key(cell) in names.HEADINGS for cell in row.cells[:_CELLS_SAMPLED])


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def _is_comment(row: Row, width: int) -> bool:
    """Say whether a row that starts with # is no header, as PLINK 2 and UCSC write theirs."""
    is_header = _is_named(row) or (len(row.cells) == width and not row.cells[0].endswith(":"))
    return row.cells[0].startswith("#") and not is_header


def _below_titles(path: Path, rows: list[Row], width: int) -> Row:
    """Return the header, or the first row of a table that has none."""
    # R writes no name above row names, and spreadsheets pad a title with empty cells.
    least = max((width - 1) / 2, min(width, 2))
    fitting = [row for row in rows if len(row.cells) >= width - 1 and not any(row.cells[width:])]
    fitting = [row for row in fitting if not _is_comment(row, width)]
    fitting = [row for row in fitting if _filled(row) >= least or _is_named(row)] or rows
    for row in fitting:
        if _is_data(row, rows):
            break
        if _is_named(row):
            return row
    first = fitting[0]
    if _is_data(first, rows):
        for row in reversed(rows[: rows.index(first)]):
            if _is_named(row):
                raise wrong_header(path, row, width)
            if _filled(row) > max(1, width / 2) and not row.cells[0].startswith("#"):
                raise wrong_length(path, row.line, len(row.cells), width, first.line)
    return first


def _tassel_layout(separator: str, rows: list[Row], width: int) -> Layout | None:
    """Read TASSEL's tags: <Phenotype> above the header, or <Trait> or <Marker> within it."""
    tagged = list(itertools.takewhile(lambda row: row.cells[0].startswith("<"), rows))
    tags = {row.cells[0].lower(): row for row in tagged}
    if "<phenotype>" in tags and len(rows) > len(tagged) + 2:
        kinds, header = rows[len(tagged)].cells, rows[len(tagged) + 1]
    elif found := tags.get("<trait>") or tags.get("<marker>"):
        kinds, header = ["taxa", *(tags["<use>"].cells[1:] if "<use>" in tags else ())], found
    else:
        return None
    declared = dict(zip(header.cells, map(str.lower, kinds), strict=False))
    header = Row(header.line, ["Taxa" if declared.get(c) == "taxa" else c for c in header.cells])
    known = [
        (name, _TASSEL_KINDS[kind]) for name, kind in declared.items() if kind in _TASSEL_KINDS
    ]
    usual = next((row for row in (header, *rows[len(tagged) :]) if len(row.cells) == width), header)
    return Layout(separator, header, usual, [], tuple(known), tagged[-1].line)


def find_layout(path: Path, separator: str | None = None, *, titles: bool = True) -> Layout:
    """Find a table's separator and first row. Without `titles`, only comments may stand above."""
    lines = _first_lines(path)
    try:
        separator, width = _best_separator([line for _, line in lines], separator)
        rows = [Row(number, _fields(line, separator)) for number, line in lines]
    except csv.Error as error:
        raise InputError(f"{path} is not a table of text: {error}.") from None
    if tassel := _tassel_layout(separator, rows, width):
        return tassel
    if titles:
        first = _below_titles(path, rows, width)
    else:
        uncommented = (row for row in rows if not row.cells[0].startswith("#") or _is_named(row))
        first = next(uncommented, rows[0])
    above, below = rows[: rows.index(first)], rows[rows.index(first) + 1 :]
    if titles and not any(first.cells[width:]):
        first = Row(first.line, first.cells[:width])
        if len(first.cells) == width - 1 and not any(row.cells[-1] for row in below):
            first = Row(first.line, [*first.cells, ""])
    usual = next((row for row in (first, *below) if len(row.cells) == width), first)
    return Layout(separator, first, usual, above)
