"""Tables with a row for each variant: .traw, HapMap, one person's raw data, and any other.

Each is turned on its side, and then read as a table with a row for each person.
"""

import itertools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gpuga.arrays import Indices, Texts, texts
from gpuga.errors import InputError
from gpuga.genotypes import Variants
from gpuga.io.formats.tabular.crosses import genetic_positions
from gpuga.io.formats.tabular.kinds import Cells, Kind
from gpuga.io.request import Request
from gpuga.io.tables import names
from gpuga.io.tables.cells import as_numbers, is_missing, whole_positions
from gpuga.io.tables.ids import is_row_numbers
from gpuga.io.tables.table import Chunk, Table
from gpuga.notes import abridged, counted

_OTHER_NOTES = (
    *("cm", "alleles", "strand", "assembly", "center", "protlsid", "assaylsid", "panellsid"),
    *("panel", "qccode", "counted", "alt", "ref", "a1", "a2", "allele1", "allele2", "allelea"),
    *("alleleb", "minor", "major", "gene", "maf", "qual", "filter", "info", "format", "id"),
)
_GROUPING = re.compile(r"(?<=\d)[.,'\s](?=\d{3}(?!\d))")
_ROWS_SAMPLED, _LEAST_ROWS = 200, 5
_TRAW = ["chr", "snp", "cm", "pos", "counted", "alt"]
_ONE_PERSON = ("genotype", "result")
_IUPAC = dict(zip("ACGTRYSWKM", "AA CC GG TT AG CT CG AT GT AC".split(), strict=True))
_PLUS_MINUS = "Dropped {:indel} written with + and -."


class Turned(NamedTuple):
    """A table with a row for each person, and what is known of the variant in each column."""

    table: Table
    sites: Variants
    all_genotypes: bool


@dataclass(frozen=True)
class _TurnedTable(Table):
    """Some rows of another table as columns, after a column of ids that ends the vocabulary."""

    source: Table
    variants: Indices
    people: Indices

    def codes(self, columns: Any) -> Indices:
        rows = np.r_[-1, self.variants][columns]
        found = np.empty((len(rows), len(self.people)), np.int32)
        found[rows < 0] = len(self.vocabulary) - len(self.people) + np.arange(len(self.people))
        start = 0
        for codes, offset in self.chunks:
            if (here := (rows >= start) & (rows < start + len(codes))).any():
                found[here] = codes[rows[here] - start].take(self.people, axis=1) + np.int32(offset)
            start += len(codes)
        return found.T

    def head(self, rows: int, columns: Any = slice(None)) -> Texts:
        return self.vocabulary[self.codes(columns)[:rows]]

    def place(self, row: int, column: int) -> str:
        return self.source.place(self.variants[column - 1], self.people[row])


def _shapes(cells: Iterable[str]) -> set[str]:
    return {re.sub(r"\d+", "#", cell) for cell in cells}


def describes_variants(heading: str) -> bool:
    """Say whether a column's name is one that a list of variants starts with."""
    return names.key(heading) in (*names.VARIANT, *names.CHROMOSOME, "")


def _id_column(table: Table) -> int:
    """Return the column that names the variants, if they are in rows."""
    leading = range(min(4, len(table.names)))
    named = (at for at, key in enumerate(table.keys) if key in names.VARIANT)
    like_markers = (at for at in leading if _mostly_markers(table.column(at)[:100]))
    plain = (at for at in leading if not is_row_numbers(table.names[at], table.column(at)))
    others = (at for at in plain if table.keys[at] not in names.CHROMOSOME + names.POSITION)
    return next(itertools.chain(named, like_markers, others), 0)


def _mostly_markers(cells: Sequence[str] | Texts) -> bool:
    return 2 * sum(map(names.is_bare_marker, cells)) > len(cells)


def has_variants_in_rows(table: Table, request: Request) -> bool:
    """Tell a table's orientation from its names, and ask where they point both ways or neither."""
    if request.table.rows != "auto":
        return request.table.rows == "variants"
    if table.keys[:6] == _TRAW or table.keys[:2] == ["rs", "alleles"]:
        return True
    of_people = (*names.STATUS, *map(names.key, request.not_genotypes))
    if table.first_of(of_people) is not None or request.table.genotypes:
        return False
    column = _id_column(table)
    key, ids = table.keys[column], table.column(column)[:100]
    across = (table.names[column + 1 :] or table.names[:column])[:50]
    markers_across, markers_down = any(map(names.is_marker, across)), _mostly_markers(ids)
    if markers_across != markers_down:
        return markers_down
    if not markers_down:
        if table.first_of(names.PERSON) is not None and table.first_of(names.POSITION) is None:
            return False
        if key in names.VARIANT or (
            table.first_of(names.CHROMOSOME) and table.first_of(names.POSITION)
        ):
            return len(set(ids)) > 4 or any(map(names.is_marker, ids))
        if len(across) < 3 or _shapes(ids) != _shapes(across):
            return False
    raise InputError(
        f"{table.label} has {abridged(across, 3)} across and {abridged(ids, 3)} down, so its rows "
        "could be people or variants. Say which, with table.rows=people or table.rows=variants."
    )


def _sites(table: Table, column: int, request: Request) -> Variants:
    """Return what the table says of each row's variant, whose id is in `column`."""

    def cells(known: tuple[str, ...]) -> Any:
        at = table.first_of(known)
        return "" if at is None else table.column(at)

    ids, positions = table.column(column), cells(names.POSITION)
    if isinstance(positions, str) and table.first_of(("cm",)) is not None:
        positions = genetic_positions(as_numbers(cells(("cm",))), request)
    elif not isinstance(positions, str):
        known = [
            _GROUPING.sub("", cell) for cell in np.where(is_missing(positions), "0", positions)
        ]
        positions = whole_positions(table.label, known, ids.tolist(), 0)
    alleles = []
    if table.keys[:6] == _TRAW:
        alleles = [
            np.where(np.isin(each, ("0", ".")), "", each) for each in map(table.column, (4, 5))
        ]
    return Variants.of(
        ids, cells(names.CHROMOSOME), 0 if len(positions) == 0 else positions, *alleles
    )


def _as_one_column(table: Table) -> Table:
    """Join one person's two columns of alleles."""
    codes, distinct = pd.factorize(table.column(-2) + table.column(-1))
    joined = np.c_[table.codes(slice(-2)), len(table.vocabulary) + codes]
    vocabulary = np.r_[table.vocabulary, distinct]
    headings = [*table.names[:-2], "genotype"]
    return Table(table.label, headings, table.lines, vocabulary, [Chunk(joined, 0)])


def _people_columns(table: Table, ids: int, request: Request) -> Indices:
    """Return the columns that are no notes on the variants, by their names or by their cells."""
    anywhere = {*names.CHROMOSOME, *names.POSITION, *names.VARIANT, ""}
    # People may be called A1 and A2, like alleles, but then there is an A3.
    leading = anywhere | set(_OTHER_NOTES) - ({"a1", "a2"} if "a3" in table.keys else set())
    later = (at for at, key in enumerate(table.keys) if at != ids and key not in leading)
    first = len(_TRAW) if table.keys[:6] == _TRAW else next(later, len(table.keys))
    named = np.array(
        [at >= first and at != ids and key not in anywhere for at, key in enumerate(table.keys)]
    )
    named &= [not names.is_summary(name) for name in table.names]
    codes, offset = table.chunks[0]
    used, places = np.unique(codes[:_ROWS_SAMPLED], return_inverse=True)
    seen = table.vocabulary[used + np.int64(offset)]
    kinds = Cells(seen, request.table.missing).kinds
    # One or two letters can be a cross's code, which is known only once the table is turned.
    coded = [len(cell) < 3 or cell in request.table.codes for cell in seen]
    kinds = np.where((kinds == Kind.WORD) & coded, Kind.PAIR, kinds)[places]
    possible = (kinds < Kind.NUMBER) & (kinds > Kind.ABSENT)
    words = named & (kinds == Kind.WORD).any(axis=0) & ~possible.any(axis=0)
    if words.any() and (named & ~words).any() and len(table) >= _LEAST_ROWS:
        request.notes.add(f"Passed over {counted(words.sum(), 'column')} of words, not genotypes.")
        named &= ~words
    return np.flatnonzero(named)


def turned(table: Table, request: Request) -> Turned:
    """Turn a table of which some columns describe the variants, and the others are people."""
    is_hapmap, is_traw = table.keys[:2] == ["rs", "alleles"], table.keys[:6] == _TRAW
    if table.keys[3:] == ["allele1", "allele2"]:
        table = _as_one_column(table)
    column = _id_column(table)
    if not len(people := _people_columns(table, column, request)):
        raise InputError(f"{table.label} lists variants but no people. Use the file of genotypes.")
    is_one_persons = len(people) == 1 and table.keys[people[0]] in _ONE_PERSON
    sites, vocabulary = _sites(table, column, request), table.vocabulary
    rows = np.arange(len(table))
    if is_hapmap:
        signed = np.array([bool({*"+-"} & {*cell}) for cell in table.column(1)])
        request.tallies[_PLUS_MINUS] += int(signed.sum())
        rows = rows[~signed]
    if is_one_persons:
        rows = rows[request.chosen_variants(sites)]
    if is_hapmap or is_one_persons:
        single = _IUPAC | {"N": "NN", "-": "NN", "D": "DD", "I": "II"}
        vocabulary = texts(single.get(cell.upper(), cell) for cell in vocabulary)
    ids = texts(Path(table.label).name if is_one_persons else table.names[at] for at in people)
    lines = 1 + np.arange(len(people))
    parts = table.label, ["IID", *sites.ids[rows]], lines, np.r_[vocabulary, ids], table.chunks
    sites = Variants.joined([Variants.of(["IID"]), sites[rows]])
    return Turned(
        _TurnedTable(*parts, table, rows, people, separator=table.separator),
        sites,
        is_hapmap or is_traw or is_one_persons,
    )
