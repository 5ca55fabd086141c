"""Tables with a row for each person: allele counts, letter pairs, or two columns a variant."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from gpuga.cohort.cohort import MISSING, People, Texts, Variants, some, texts
from gpuga.cohort.planes import Bits, Flags, Floats, Indices, blocks, one_hot
from gpuga.errors import InputError
from gpuga.io import names
from gpuga.io.alleles import NO_ALLELE, allele_numbers, from_allele_pairs
from gpuga.io.source import CALL_DISTANCE, Request, Source, called, collected
from gpuga.io.table import Table, as_numbers, is_missing

Parts = Iterator[tuple[Variants, Bits]]

_LETTERS = re.compile(
    r"([ABCGTDIN0-])([ABCGTDIN0-])|([ABCGTDIN]+|[0.-])[/| :]([ABCGTDIN]+|[0.-])", re.I
)
_VCF_CALL = re.compile(r"([01.])[/|]([01.])")
_ALLELE_COLUMN = re.compile(r"(.+?)[._ -](?:a|allele[._ ]?)([12])", re.I)
_RAW_COLUMNS = ["fid", "iid", "pat", "mat", "sex", "phenotype"]
_RAW_NAME = re.compile(r"(.+)_([^_]+?)(?:\(/(.+)\))?")
_ABSENT, _ZERO, _ONE, _TWO, _NEARLY, _BETWEEN, _PAIR, _ELSE = range(8)
_PLAIN_WORDS = re.compile(r"(?!.*[A-Z]{2})(?:[^\W\d]|[ .-]){2,}")


def people_of(table: Table, others: Any) -> People:
    """Return a table's ids (or row numbers), with its columns `others`."""
    person, family = table.first_of(names.PERSON), table.first_of(names.FAMILY)
    columns = table.columns(at for at in others if at != person)
    if person is None and 0 in others and family != 0:
        first = table.column(0)
        numbers = as_numbers(first)
        like_ids = np.isnan(numbers).all() or (numbers == numbers.round()).all()
        if len(set(first)) == len(first) and (table.keys[0] in names.ROW_NUMBER or like_ids):
            person = 0  # only a guess, so it stays among the columns too
    iids = texts(range(1, len(table) + 1)) if person is None else table.column(person)
    return People(None if family is None else table.column(family), iids, columns)


class _Cells:
    """What each text in a table's vocabulary means as a genotype."""

    def __init__(self, vocabulary: Texts) -> None:
        self.numbers: Floats = as_numbers(vocabulary)
        self.kinds = np.full(len(vocabulary), _ELSE, np.int8)
        words = np.flatnonzero(np.isnan(self.numbers))
        self.kinds[words[is_missing(vocabulary[words])]] = _ABSENT
        halves = np.full((len(vocabulary), 2), "", object)
        for at in np.flatnonzero(np.isnan(self.numbers) & (self.kinds == _ELSE)):
            if call := _VCF_CALL.fullmatch(vocabulary[at]):
                self.numbers[at] = np.nan if "." in call[0] else call[0].count("1")
                self.kinds[at] = _ABSENT
            elif pair := _LETTERS.fullmatch(vocabulary[at]):
                halves[at] = [allele for allele in pair.groups() if allele]
                self.kinds[at] = (
                    _ABSENT if NO_ALLELE & {each.upper() for each in halves[at]} else _PAIR
                )
        within = (self.numbers >= 0) & (self.numbers <= 2)
        distance = abs(self.numbers[within] - self.numbers[within].round())
        inexact = np.where(distance <= CALL_DISTANCE, _NEARLY, _BETWEEN)
        self.kinds[within] = np.where(distance == 0, _ZERO + self.numbers[within], inexact)
        numbers, self.alleles = allele_numbers(halves[words].ravel())
        self.halves = np.full(halves.shape, MISSING, np.int32)
        self.halves[words] = numbers.reshape(-1, 2)


def _check_cells(table: Table, cells: _Cells, columns: Indices, bad: Flags, expected: str) -> None:
    """Refuse the first of `columns` that holds a kind of cell flagged as `bad`."""
    for column in columns[:1]:
        row = int(bad[cells.kinds[table.codes([column])[:, 0]]].argmax())
        raise InputError(
            f"{table.place(row, column)}: {table.column(column)[row]!r} is no genotype; expected "
            f"{expected}, or NA. Correct the cell or, if the column holds no genotypes, add "
            f"select.ignore_columns=[{table.names[column]}]."
        )


def _numeric_columns(headings: list[str], tally: Indices, leeway: Floats, mixed: bool) -> Flags:
    """Flag the columns of allele counts, given how many cells of each kind they hold."""
    present = tally[_ZERO:].sum(axis=0)
    counts = tally[_ZERO:_BETWEEN].sum(axis=0)
    all_three = tally[_ZERO:_NEARLY].all(axis=0)
    shapes = [re.sub(r"\d+", "#", name) for name in headings]
    like_rsid = np.array([shape.lower().startswith("rs#") for shape in shapes], bool) & (counts > 0)
    if mixed:
        numbered = np.array(["#" in shape for shape in shapes], bool)
        return np.asarray(like_rsid | (numbered & all_three & (counts == present)))
    # Imputed dosages cluster at whole numbers, which tells them from measurements below 2.
    numeric = (present - counts - tally[_BETWEEN] <= leeway) & (2 * counts >= present)
    # A yes/no column lacks the homozygotes that its frequency would bring, and a marker's name.
    two_valued = tally[_ONE] + tally[[_ZERO, _TWO]].max(axis=0) == present
    two_valued &= tally[_ONE] ** 2 > 20 * present
    if 2 * np.count_nonzero(two_valued & numeric) < numeric.sum():
        usual = {shape for shape, plain in zip(shapes, numeric & all_three, strict=True) if plain}
        numeric &= ~two_valued | np.array([shape in usual for shape in shapes], bool)
    # Among numbered markers, a gene's name is in capitals and a plain word is a covariate.
    worded = np.array([bool(_PLAIN_WORDS.fullmatch(name)) for name in headings], bool)
    if 4 * np.count_nonzero(worded & numeric) <= numeric.sum():
        numeric &= ~worded
    return np.asarray(numeric | like_rsid)


def _genotype_columns(
    table: Table, cells: _Cells, candidates: Indices, sure: Flags, mixed: bool
) -> tuple[Indices, bool]:
    """Return the columns that hold genotypes, and whether they are letters."""
    tally = np.zeros((8, len(candidates)), np.int64)
    for block in blocks(len(candidates), len(table)):
        kinds = cells.kinds[table.codes(candidates[block])]
        tally[:, block] = [np.count_nonzero(kinds == kind, axis=0) for kind in range(8)]
    present = len(table) - tally[_ABSENT]
    leeway = np.where(present > 2, np.maximum(1, 0.1 * present), 0)
    lettered = (tally[_PAIR] > 0) & (present - tally[_PAIR] - tally[_ZERO] <= leeway)
    found = _numeric_columns([table.names[at] for at in candidates], tally, leeway, mixed)
    letters = lettered.sum() >= max(1, np.count_nonzero(found & tally[_ZERO:_NEARLY].all(axis=0)))
    if letters:
        found, expected = lettered, "two alleles such as AG"
        bad = ~np.isin(np.arange(8), (_ABSENT, _ZERO, _PAIR))
    else:
        expected, bad = "0, 1 or 2", np.arange(8) >= _PAIR
    found |= sure
    _check_cells(table, cells, candidates[found & tally[bad].any(axis=0)], bad, expected)
    return candidates[found], bool(letters)


def from_allele_columns(table: Table, sites: Variants, pairs: Indices, request: Request) -> Parts:
    """Yield the variants of sites whose alleles stand in the [site, 2] columns `pairs`."""
    sample = set(table.vocabulary[np.unique(table.codes(pairs[:100].ravel()))])
    zero_one = "1" in sample and sample - NO_ALLELE == {"1"}
    numbers, alleles = allele_numbers(
        table.vocabulary, NO_ALLELE - {"0"} if zero_one else NO_ALLELE
    )
    for block in blocks(len(sites), len(table)):
        first, second = (numbers[table.codes(columns)].T for columns in pairs[block].T)
        yield from from_allele_pairs(sites[block], first, second, alleles, request)


def _from_letters(table: Table, cells: _Cells, columns: Indices, request: Request) -> Parts:
    for block in blocks(len(columns), len(table)):
        sites = Variants.of([table.names[at] for at in columns[block]])
        halves = cells.halves[table.codes(columns[block]).T]
        yield from from_allele_pairs(sites, halves[..., 0], halves[..., 1], cells.alleles, request)


def _from_counts(
    table: Table, cells: _Cells, columns: Indices, variants: Variants, request: Request
) -> Parts:
    chosen = np.flatnonzero(request.choose(variants))
    numbers = cells.numbers.astype(np.float32)
    for block in blocks(len(chosen), len(table)):
        dosages = np.ascontiguousarray(numbers[table.codes(columns[chosen[block]])].T)
        yield variants[chosen[block]], one_hot(called(dosages, request.tallies))


def _raw_variants(headings: list[str]) -> Variants:
    """Split PLINK's names, such as rs1_A or rs1_A(/G), into ids and alleles."""
    parts = [
        found.groups("") if (found := _RAW_NAME.fullmatch(name)) else (name, "", "")
        for name in headings
    ]
    ids, counted, other = np.array(parts, object).reshape(-1, 3).T
    return replace(Variants.of(ids), counted=np.where(counted == "0", "", counted), other=other)


def _allele_columns(table: Table, candidates: Indices) -> tuple[list[str], Indices]:
    halves: dict[str, list[int]] = {}
    for at in candidates:
        if found := _ALLELE_COLUMN.fullmatch(table.names[at]):
            halves.setdefault(found[1], []).append(at)
    paired = {name: columns for name, columns in halves.items() if len(columns) == 2}
    if paired and len(paired) < len(halves):
        lone = next(name for name in halves if name not in paired)
        raise InputError(
            f"{table.label}: {lone} needs two allele columns, but has {len(halves[lone])}."
        )
    return list(paired), np.array(list(paired.values()), np.int64).reshape(-1, 2)


def read_genotype_table(table: Table, request: Request) -> Source:
    """Tell a table's genotype columns from its others, and read them."""
    raw = table.keys[:6] == _RAW_COLUMNS
    excluded = {names.key(name) for name in request.not_genotypes}
    sure = np.array([name in request.surely_genotypes for name in table.names])
    eligible = sure | [not (names.is_no_marker(key) or key in excluded) for key in table.keys]
    if raw:
        eligible &= [not name.endswith("_HET") for name in table.names]
    candidates = np.flatnonzero(eligible)
    like_genotypes = sum(table.keys[at] in ("0", "1", "2", "na") for at in candidates)
    if 2 * like_genotypes > max(len(candidates), 6):
        raise InputError(
            f"{table.label}: the line above line {table.lines[0]} holds genotypes, not names. "
            f"Add a header with {len(table.names):,} names, one for each column."
        )
    ids, columns = _allele_columns(table, candidates)
    if ids:
        parts = from_allele_columns(table, Variants.of(ids), columns, request)
    else:
        cells = _Cells(table.vocabulary)
        columns, letters = _genotype_columns(
            table, cells, candidates, sure[candidates] | raw, request.mixed
        )
        headings = [table.names[at] for at in columns]
        if letters:
            parts = _from_letters(table, cells, columns, request)
        else:
            variants = _raw_variants(headings) if raw else Variants.of(headings)
            parts = _from_counts(table, cells, columns, variants, request)
    others = np.setdiff1d(np.arange(len(table.names)), columns).tolist()
    listed = some([table.names[at] or f"column {at + 1}" for at in others], 30)
    if not (columns.size or request.mixed):
        raise InputError(
            f"{table.label} has no column of genotypes (0, 1 and 2, or letter pairs such as AG). "
            f"It needs a row for each person and a column for each variant, and has: {listed}."
        )
    if others and not request.mixed:
        request.notes.add(f"Columns that are not genotypes, and are not searched: {listed}.")
    return Source(
        people_of(table, others), *collected(table.label, len(table), parts), from_plink=raw
    )
