"""Rows at the foot of a table that are no people: means, totals and notes."""

import re

import numpy as np

from gpuga.arrays import Indices
from gpuga.io.request import Request
from gpuga.io.tables import names
from gpuga.io.tables.cells import is_missing
from gpuga.io.tables.table import Table
from gpuga.notes import counted

_FOOT, _LEADING = 30, 3
"""Such rows are sought among the last so many, by a label in their first so many cells."""
_SHORT_LABEL = re.compile(r"sd|se|sem|cv|n|min|max|var|std|maf|freq|range|iqr|missing|\d\d")
"""These could be someone's initials or name, so they count only beside a plainer sign."""


def _without_last(table: Table, count: int, request: Request) -> Table:
    if not 0 < count < len(table):
        return table
    request.notes.add(
        f"Left out {counted(count, 'row')} of summaries or notes, from line {table.lines[-count]} "
        "to the end of the table."
    )
    return table.rows(slice(0, len(table) - count))


def _below_blank_rows(table: Table) -> Indices:
    """Return the last rows that follow a blank one, unless that is how all rows are spaced."""
    rows = 1 + np.flatnonzero(np.diff(table.lines) > 1)
    return rows[rows >= len(table) - _FOOT] if 2 * len(rows) < len(table) else rows[:0]


def without_summaries(table: Table, request: Request) -> Table:
    """Leave out the last rows if they are labelled as statistics, such as Mean and SD."""
    start, plain = len(table), False
    foot = table.vocabulary[table.codes(slice(_LEADING))[-_FOOT:]]
    for cells in foot[::-1]:
        label = next((cell for cell in cells if not cell[-1:].isdigit() and cell), "")
        is_plain = names.is_summary(label)
        if not (is_plain or _SHORT_LABEL.fullmatch(names.key(label))):
            break
        start, plain = start - 1, plain or is_plain
    apart = start in _below_blank_rows(table)
    return _without_last(table, (len(table) - start) * (plain or apart), request)


def without_footnotes(table: Table, genotypes: Indices, request: Request) -> Table:
    """Leave out the last rows if they follow a blank one, and the columns `genotypes` are empty."""
    for start in _below_blank_rows(table).tolist():
        foot = table.rows(slice(start, len(table)))
        if len(genotypes) and is_missing(foot.vocabulary[np.unique(foot.codes(genotypes))]).all():
            return _without_last(table, len(foot), request)
    return table
