"""Which of a table's columns hold genotypes, and in what form. Cells decide first, names last."""

import fnmatch
import re
from collections import Counter
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from gpuga.arrays import Flags, Floats, Indices, Texts, blocks, texts
from gpuga.errors import InputError
from gpuga.genotypes import MISSING
from gpuga.io import names
from gpuga.io.alleles import NO_ALLELE, allele_numbers
from gpuga.io.amounts import without_codes
from gpuga.io.cells import as_numbers, is_missing
from gpuga.io.ids import named_column
from gpuga.io.request import Request
from gpuga.io.table import Table
from gpuga.kernels.genotypes.dosages import CALL_DISTANCE
from gpuga.notes import abridged

_LETTERS = re.compile(
    r"([ABCGTDIN0-])([ABCGTDIN0-])|([ABCGTDIN]+|[0.-])[/| :]([ABCGTDIN]+|[0.-])", re.I
)
_VCF_CALL = re.compile(r"([01.])[/|]([01.])")
_ALLELE = re.compile(r"[ACGT]+|[BDI*]|DEL|INS", re.I)
_ALLELE_COLUMN = re.compile(r"(.+?)(?:[._ -]a|[._ -]*allele[._ -]?)[12]", re.I)
_SUFFIXED = re.compile(r"(.+?)(?:\.{3}\d+|[\W_]+\d|(?:[\W_]+|(?<=\d))[a-z]{1,8}[._ ]?\d?)\W?", re.I)
_NO_CALL = re.compile(r"-|not ?[a-z]{1,2}", re.I)
"""R/qtl writes these for a missing call, and for one that only rules out a homozygote."""
_MOST_ALLELES, _MANY_ALIKE = 50, 5

Codes = dict[str, tuple[str, str]]
"""The two alleles that each of a table's own codes stands for. They are empty for no call."""
Pairs = dict[int, tuple[str, int]]
"""By a variant's first allele column: its name, and its second column."""


class Kind(IntEnum):
    """What a cell could be, as a genotype."""

    ABSENT = 0
    ZERO = 1
    ONE = 2
    TWO = 3
    NEARLY = 4  # a dosage that is close to a whole number
    HALF = 5  # exactly 0.5
    BETWEEN = 6  # any other dosage
    PAIR = 7  # two alleles
    BASE = 8  # one allele
    NUMBER = 9
    WORD = 10


class Form(IntEnum):
    """How a column holds a variant."""

    NONE = 0
    COUNTS = 1
    LETTERS = 2
    ALLELE = 3  # one of the variant's two columns


class Cells:
    """What each text in a table's vocabulary means as a genotype."""

    def __init__(
        self, vocabulary: Texts, missing_codes: list[str], codes: Codes | None = None
    ) -> None:
        self.numbers: Floats = as_numbers(vocabulary)
        self.codes = codes or {}
        numeric = dict(zip(as_numbers(texts(self.codes)), self.codes, strict=True))
        if (numbered := np.isin(self.numbers, list(numeric))).any():
            vocabulary = vocabulary.copy()
            vocabulary[numbered] = [numeric[each] for each in self.numbers[numbered]]
            self.numbers[numbered] = np.nan
        self.kinds = np.where(np.isnan(self.numbers), Kind.WORD, Kind.NUMBER).astype(np.int8)
        words = np.flatnonzero(np.isnan(self.numbers))
        halves = np.full((len(words), 2), "", object)
        for half, at, absent in zip(halves, words, is_missing(vocabulary[words]), strict=True):
            text = vocabulary[at]
            if alleles := self.codes.get(text.upper()):
                half[:], self.kinds[at] = alleles, Kind.PAIR if all(alleles) else Kind.ABSENT
            elif absent or _NO_CALL.fullmatch(text):
                self.kinds[at] = Kind.ABSENT
            elif _VCF_CALL.fullmatch(text):
                self.numbers[at] = np.nan if "." in text else text.count("1")
                self.kinds[at] = Kind.ABSENT
            elif pair := _LETTERS.fullmatch(text):
                both = [allele.upper() for allele in pair.groups() if allele]
                if NO_ALLELE.intersection(both):
                    self.kinds[at] = Kind.ABSENT
                else:
                    half[:], self.kinds[at] = both, Kind.PAIR
            elif _ALLELE.fullmatch(text):
                self.kinds[at] = Kind.BASE
        within = (self.numbers >= 0) & (self.numbers <= 2)
        dosages = self.numbers[within]
        distance = abs(dosages - dosages.round())
        self.kinds[within] = np.select(
            [distance == 0, distance <= CALL_DISTANCE, dosages == 0.5],
            [Kind.ZERO + dosages, Kind.NEARLY, Kind.HALF],
            Kind.BETWEEN,
        )
        numbers, self.alleles = allele_numbers(halves.ravel(), frozenset({""}))
        self.halves = np.full((len(vocabulary), 2), MISSING, np.int32)
        self.halves[words] = numbers.reshape(-1, 2)

        if missing_codes:
            coded = without_codes(vocabulary, missing_codes) == ""
            self.kinds[coded], self.numbers[coded] = Kind.ABSENT, np.nan
            self.halves[coded] = MISSING


class Roles(NamedTuple):
    """Each column's form."""

    forms: Indices
    pairs: Pairs
    halved: bool  # whether counts are written 0, 0.5 and 1
    passed_over: list[str]  # columns that could be genotypes, but for their names


def _tally(table: Table, cells: Cells) -> Indices:
    """Return [kind, column] counts of cells."""
    tally = np.zeros((len(Kind), len(table.names)), np.int64)
    present = np.unique(cells.kinds).tolist()
    for block in blocks(len(table.names), len(table)):
        kinds = cells.kinds[table.codes(block)]
        for kind in present:
            tally[kind, block] = np.count_nonzero(kinds == kind, axis=0)
    return tally


def same_stem(table: Table, columns: Indices) -> dict[str, list[int]]:
    """Group columns by their names less any suffix. One without a name goes with the last."""
    stems: dict[str, list[int]] = {}
    for at in columns.tolist():
        name = table.names[at] or table.names[at - 1]
        suffixed = _ALLELE_COLUMN.fullmatch(name) or _SUFFIXED.fullmatch(name)
        for stem in {name, suffixed[1] if suffixed else name}:
            stems.setdefault(stem, []).append(at)
    return stems


def _share_their_labels(table: Table, cells: Cells, pair: list[int]) -> bool:
    """Say whether two columns draw on the same few labels, as a microsatellite's lengths do."""
    codes = table.codes(pair)
    codes = codes[(cells.kinds[codes] != Kind.ABSENT).all(axis=1)]
    first, second = map(set, table.vocabulary[codes].T)
    shared = len(first | second) <= _MOST_ALLELES and 2 * len(first & second) >= len(first)
    return shared and 2 * np.count_nonzero(cells.numbers[codes] % 1 > 0) <= codes.size


def _are_allele_numbers(table: Table, cells: Cells, pairs: Pairs, most_missing: float) -> bool:
    """Say whether pairs of columns hold alleles numbered up to 4, and not counts."""
    columns = [at for first, (_, second) in pairs.items() for at in (first, second)]
    values = cells.numbers[table.codes(columns[:200])].reshape(len(table), -1, 2)
    if not (values > 1).any() or np.mean(values > 2) > 0.05:
        return True
    # Among alleles 0 is a missing call, which both columns mostly share.
    zeros = (values == 0).sum(axis=2)
    return bool(np.mean(zeros == 2) <= most_missing and np.mean(zeros == 1) <= 0.15)


def _allele_pairs(table: Table, cells: Cells, tally: Indices, free: Flags) -> Pairs:
    """Find the variants that have a column for each allele."""
    present = tally[Kind.ZERO :].sum(axis=0)
    lettered = (tally[Kind.BASE] > 0) & (2 * (tally[Kind.BASE] + tally[Kind.ZERO]) > present)
    whole = tally[Kind.ZERO : Kind.NEARLY].sum(axis=0)
    pairs, numbered, suffixed = Pairs(), Pairs(), Pairs()
    taken: set[int] = set()
    stems = same_stem(table, np.flatnonzero(free))
    for stem, pair in sorted(stems.items(), key=lambda each: -len(each[0])):
        if len(pair) != 2 or taken.intersection(pair):
            continue
        taken.update(pair)
        declared = all(_ALLELE_COLUMN.fullmatch(table.names[at]) for at in pair)
        up_to_four = (whole[pair] + tally[Kind.NUMBER, pair] == present[pair]).all() and not (
            tally[Kind.NUMBER, pair].any() and (abs(cells.numbers[table.codes(pair)] - 2) > 2).any()
        )
        if lettered[pair].all() or (declared and tally[Kind.BASE, pair].any()):
            pairs[pair[0]] = stem, pair[1]
        elif up_to_four:
            (numbered if declared else suffixed)[pair[0]] = stem, pair[1]
        elif declared and _share_their_labels(table, cells, pair):
            pairs[pair[0]] = stem, pair[1]

    if numbered and _are_allele_numbers(table, cells, numbered, most_missing=1):
        pairs |= numbered
    # Two variants of one gene can be named like a pair, but not most of a table's columns.
    if (
        4 * len(suffixed) > np.count_nonzero(free & (2 * whole > present))
        and (len(suffixed) > 1 or names.is_marker(table.names[min(suffixed)]))
        and _are_allele_numbers(table, cells, suffixed, most_missing=0.25)
    ):
        pairs |= suffixed
    return pairs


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
    tally = _tally(table, cells)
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
    pairs = {} if fixed is not None or cells.codes else _allele_pairs(table, cells, tally, free)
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
        if pairs and (lone := _ALLELE_COLUMN.fullmatch(table.names[at])):
            raise InputError(f"{table.label}: {lone[1]} needs two allele columns. Add the other.")
    unread = free & sure & ~counts & ~letters
    letters |= unread & (tally[Kind.PAIR] > 0)
    counts |= unread & ~letters
    forms[counts], forms[letters] = Form.COUNTS, Form.LETTERS
    _check_cells(table, cells, tally, forms)
    unlike_markers = [table.names[at] for at in np.flatnonzero(passed_over & (forms == Form.NONE))]
    return Roles(forms, pairs, _is_halved(table, cells, tally, counts), unlike_markers)
