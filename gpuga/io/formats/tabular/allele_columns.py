"""Find the variants that a table writes as two columns, one for each allele."""

import re

import numpy as np

from gpuga.arrays import Flags, Indices
from gpuga.io.formats.tabular.kinds import Cells, Kind
from gpuga.io.tables import names
from gpuga.io.tables.table import Table

ALLELE_COLUMN = re.compile(r"(.+?)(?:[._ -]a|[._ -]*allele[._ -]?)[12]", re.I)
_SUFFIXED = re.compile(r"(.+?)(?:\.{3}\d+|[\W_]+\d|(?:[\W_]+|(?<=\d))[a-z]{1,8}[._ ]?\d?)\W?", re.I)
_MOST_ALLELES = 50

Pairs = dict[int, tuple[str, int]]
"""By a variant's first allele column: its name, and its second column."""


def same_stem(table: Table, columns: Indices) -> dict[str, list[int]]:
    """Group columns by their names less any suffix. One without a name goes with the last."""
    stems: dict[str, list[int]] = {}
    for at in columns.tolist():
        name = table.names[at] or table.names[at - 1]
        suffixed = ALLELE_COLUMN.fullmatch(name) or _SUFFIXED.fullmatch(name)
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


def allele_pairs(table: Table, cells: Cells, tally: Indices, free: Flags) -> Pairs:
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
        declared = all(ALLELE_COLUMN.fullmatch(table.names[at]) for at in pair)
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
