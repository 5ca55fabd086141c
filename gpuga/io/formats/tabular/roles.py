"""Which of a table's columns hold genotypes, and in what form. Cells decide first, names last."""

import fnmatch
import re
from collections import Counter
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from gpuga.arrays import Flags, Indices
from gpuga.errors import InputError
from gpuga.io.formats.alleles import NO_ALLELE
from gpuga.io.formats.tabular.allele_columns import ALLELE_COLUMN, Pairs, allele_pairs
from gpuga.io.formats.tabular.kinds import Cells, Kind, tally_kinds
from gpuga.io.request import Request
from gpuga.io.tables import names
from gpuga.io.tables.ids import named_column
from gpuga.io.tables.table import Table
from gpuga.notes import abridged

_MANY_ALIKE = 5


class Form(IntEnum):
    """How a column holds a variant."""

    NONE = 0
    COUNTS = 1
    LETTERS = 2
    ALLELE = 3  # one of the variant's two columns


class Roles(NamedTuple):
    """Each column's form."""

    forms: Indices
    pairs: Pairs
    halved: bool  # whether counts are written 0, 0.5 and 1
    passed_over: list[str]  # columns that could be genotypes, but for their names


def _refuse_odd_cell(table: Table, column: int, odd: Flags, expected: str, more: str = "") -> None:
    """Stop at a column's first cell whose text is flagged as `odd`."""
    row = int(odd[table.codes([column])[:, 0]].argmax())
    cell = table.column(column)[row]
    raise InputError(
        f"{table.place(row, column)}: {cell!r} is no genotype; expected {expected}, or NA. {more}"
        f"Correct the cell; or if it marks a missing call, add table.missing=[{cell}]; or if the "
        f"column holds no genotypes, add select.ignore_columns=[{table.names[column]}]."
    )


def _check_cells(table: Table, cells: Cells, tally: Indices, forms: Indices) -> None:
    """Refuse the first cell that does not fit its column's form."""
    allowed: dict[Form, tuple[str, list[int]]] = {
        Form.COUNTS: ("0, 1 or 2", list(range(Kind.PAIR))),
        Form.LETTERS: ("two alleles such as AG", [Kind.ABSENT, Kind.ZERO, Kind.PAIR]),
    }
    for form, (expected, kinds) in allowed.items():
        odd = ~np.isin(np.arange(len(Kind)), kinds)
        for column in np.flatnonzero((forms == form) & tally[odd].any(axis=0))[:1]:
            more = ""
            if tally[Kind.BASE, column] > len(table) / 2:
                more = (
                    "Single alleles need two columns for each variant, such as rs1.a1 and rs1.a2. "
                )
            elif not tally[Kind.TWO, forms == form].any() and "-1" in table.column(column):
                more = "If the genotypes are coded -1, 0 and 1, add table.codes=[-1,0,1]. "
            elif {"3", "4"} <= {*table.column(column)}:
                more = "Polyploid counts cannot be read. "
            elif not tally[Kind.ZERO, forms == form].any() and "3" in table.column(column):
                more = "If the genotypes are coded 1, 2 and 3, add table.codes=[1,2,3]. "
            _refuse_odd_cell(table, column, odd[cells.kinds], expected, more)

    lettered = (forms == Form.ALLELE) & (2 * tally[Kind.BASE] > len(table))
    strange = tally[Kind.WORD] + tally[Kind.NUMBER] + tally[Kind.ONE : Kind.PAIR].sum(axis=0)
    if (suspects := np.flatnonzero(lettered & (strange > 0))).size:
        odd = ~np.isin(cells.kinds, (Kind.ABSENT, Kind.ZERO, Kind.PAIR, Kind.BASE))
        odd &= [text.upper() not in NO_ALLELE for text in table.vocabulary]
        for column in suspects[odd[table.codes(suspects)].any(axis=0)][:1]:
            _refuse_odd_cell(table, column, odd, "one allele such as A")


def _is_halved(table: Table, cells: Cells, tally: Indices, counts: Flags) -> bool:
    """Say whether counts are written 0, 0.5 and 1, as TASSEL does; refuse a mixture."""
    inexact = tally[Kind.NEARLY] + tally[Kind.BETWEEN]
    halves = counts & (tally[Kind.HALF] > inexact) & (tally[Kind.TWO] == 0)
    if tally[Kind.HALF, counts].sum() > inexact[counts].sum() and not tally[Kind.TWO, counts].any():
        return True
    for column in np.flatnonzero(halves & (tally[Kind.HALF] > max(2, len(table) / 20)))[:1]:
        more = "The column is coded 0, 0.5 and 1, unlike the others: double it. "
        _refuse_odd_cell(table, column, cells.kinds == Kind.HALF, "0, 1 or 2", more)
    return False


def _forms_by_cells(headings: list[str], tally: Indices, free: Flags) -> tuple[Flags, Flags]:
    """Flag the columns whose cells are allele counts, and those whose cells are letter pairs."""
    present = tally[Kind.ZERO :].sum(axis=0)
    calls = tally[Kind.ZERO : Kind.BETWEEN].sum(axis=0)
    # Imputed dosages cluster at whole numbers, which tells them from measurements below 2.
    letters = free & (tally[Kind.PAIR] > 0) & (2 * (tally[Kind.PAIR] + tally[Kind.ZERO]) > present)
    letters &= tally[Kind.PAIR] >= tally[Kind.ONE] + tally[Kind.TWO]
    counts = free & ~letters & (2 * calls > present)

    # Fewer genotypes than that will do under a marker's name.
    for at in np.flatnonzero(free & ~letters & ~counts & (present > 0)):
        some_genotypes = calls[at] or tally[Kind.PAIR, at] or tally[Kind.BASE, at]
        dosages = calls[at] + tally[Kind.BETWEEN, at] == present[at]
        if names.is_bare_marker(headings[at]) or (
            names.is_marker(headings[at]) and (some_genotypes or dosages)
        ):
            letters[at] = tally[Kind.PAIR, at] + tally[Kind.BASE, at] > calls[at]
            counts[at] = not letters[at]
    return counts, letters


def _guess_forms(
    table: Table, tally: Indices, free: Flags, mixed: bool
) -> tuple[Flags, Flags, Flags]:
    """Return the columns of counts and of letters, and those that only their names rule out."""
    counts, letters = _forms_by_cells(table.names, tally, free)
    present = tally[Kind.ZERO :].sum(axis=0)
    whole = tally[Kind.ZERO : Kind.NEARLY]
    marker = np.array([names.is_marker(name) for name in table.names], bool)
    worded = np.array([names.is_plain_words(name) for name in table.names], bool)
    shapes = np.array([re.sub(r"\d+", "#", name) for name in table.names], object)
    numbered = np.array(["#" in shape for shape in shapes], bool)
    by_cells = letters | (counts & whole.all(axis=0) & (whole.sum(axis=0) == present))

    usual_shapes = set(shapes[by_cells & numbered])
    like_the_others = marker | [shape in usual_shapes for shape in shapes]
    if mixed:
        # Among clinical columns, numbers are a SNP only if the name and every cell say so.
        counts &= marker | (numbered & by_cells)
        letters &= marker | (tally[Kind.PAIR :].sum(axis=0) <= 1.1 * tally[Kind.PAIR])
        return counts, letters, np.zeros_like(counts)

    dosages = tally[Kind.ZERO : Kind.PAIR].sum(axis=0)
    # Noisy dosages seldom lie near whole numbers, but then many columns are alike.
    only_dosages = free & numbered & (dosages == present) & (present > 0)
    alike = Counter(shapes[only_dosages])
    like_the_others |= only_dosages & [alike[shape] >= _MANY_ALIKE for shape in shapes]
    unread = free & like_the_others & ~counts & ~letters & (tally[Kind.NUMBER] == 0)
    letters |= unread & (tally[Kind.PAIR] > dosages)
    counts |= unread & ~letters & (only_dosages | (dosages > tally[Kind.BETWEEN]))
    in_letters = letters.any() and letters.sum() >= np.count_nonzero(counts & by_cells)
    if in_letters:
        counts &= like_the_others
    else:
        letters &= like_the_others | (~worded & (tally[Kind.PAIR] == present))
    # A yes/no column lacks the homozygotes that its frequency would bring, and a marker's name.
    yes_or_no = tally[Kind.ONE] + tally[[Kind.ZERO, Kind.TWO]].max(axis=0) == present
    yes_or_no &= tally[Kind.ONE] ** 2 > 20 * present
    if 2 * np.count_nonzero(yes_or_no & counts) < counts.sum():
        counts &= ~yes_or_no | like_the_others
    # Among numbered markers, a gene's name is in capitals and a plain word is a covariate.
    if 4 * np.count_nonzero(worded & counts) <= max(counts.sum(), 4 * marker[counts].any()):
        counts &= ~worded
    return counts, letters, by_cells & ~counts & ~letters


def _listed(table: Table, patterns: list[str]) -> Flags:
    """Flag the columns that `table.genotypes` names, where * stands for any text."""
    lowered = [name.lower() for name in table.names]
    known, listed = set(lowered), set()
    for pattern in map(str.lower, patterns):
        if not (found := [pattern] if pattern in known else fnmatch.filter(known, pattern)):
            raise InputError(
                f"table.genotypes names {pattern}, but {table.label} has no such column. It has: "
                f"{abridged(table.names, 12)}."
            )
        listed.update(found)
    return np.array([name in listed for name in lowered], bool)


def column_roles(table: Table, cells: Cells, request: Request, fixed: Flags | None) -> Roles:
    """Decide each column's form, and check its cells. A format may have `fixed` the genotypes'."""
    tally = tally_kinds(table, cells)
    excluded = {names.key(name) for name in request.not_genotypes}
    free = np.array([key not in excluded for key in table.keys], bool)
    if (ids := named_column(table, request.table.id)) is not None:
        free[ids] = False
    sure = np.array([name in request.surely_genotypes for name in table.names], bool)
    if request.table.genotypes:
        sure = free = free & _listed(table, request.table.genotypes)
    elif fixed is not None:
        sure = free = free & fixed
    else:
        unnamed = [at > 1 and not name for at, name in enumerate(table.names)]
        unnamed_allele = (tally[Kind.ABSENT] < len(table)) & unnamed
        free &= sure | unnamed_allele | [not names.is_no_marker(name) for name in table.names]

    forms = np.zeros(len(table.names), np.int64)
    pairs = {} if fixed is not None or cells.codes else allele_pairs(table, cells, tally, free)
    forms[[*pairs, *(second for _, second in pairs.values())]] = Form.ALLELE
    free = free & (forms == Form.NONE) & [bool(name) for name in table.names]
    counts, letters, passed_over = np.zeros((3, len(free)), bool)
    if fixed is None:
        counts, letters, passed_over = _guess_forms(table, tally, free, request.mixed)
    # A treatment or a block can be written A and B too.
    if cells.codes and fixed is None:
        worded = letters & [names.is_plain_words(name) for name in table.names]
        if 2 * worded.sum() < letters.sum():
            letters, passed_over = letters & ~worded, passed_over | worded
    if len(pairs) > np.count_nonzero(counts | letters):
        stays = np.array([names.is_marker(name) for name in table.names], bool)
        passed_over |= counts & ~stays
        counts &= stays
    for at in np.flatnonzero(free & ~counts & ~letters & (2 * tally[Kind.BASE] > len(table))):
        if pairs and (lone := ALLELE_COLUMN.fullmatch(table.names[at])):
            raise InputError(f"{table.label}: {lone[1]} needs two allele columns. Add the other.")
    unread = free & sure & ~counts & ~letters
    letters |= unread & (tally[Kind.PAIR] > 0)
    counts |= unread & ~letters
    forms[counts], forms[letters] = Form.COUNTS, Form.LETTERS
    _check_cells(table, cells, tally, forms)
    unlike_markers = [table.names[at] for at in np.flatnonzero(passed_over & (forms == Form.NONE))]
    return Roles(forms, pairs, _is_halved(table, cells, tally, counts), unlike_markers)
