"""The user's own healthy reference and scores for the markers."""

import re

import numpy as np

from gpuga.arrays import texts
from gpuga.errors import InputError
from gpuga.io.tables.cells import as_numbers, canonical
from gpuga.io.tables.table import find_column, read_table
from gpuga.io.text import existing
from gpuga.notes import Notes
from gpuga.prepare.harmonisation import Panel, read_panel
from gpuga.schema import suggestion
from gpuga.settings import Explaining, Sourcing
from gpuga.subgroups.columns import (
    ALLELES,
    CATEGORY,
    MEASUREMENT,
    SNP,
    Column,
    allele_label,
    with_labels_of,
    with_rare_labels_pooled,
)
from gpuga.subgroups.markers import columns_like
from gpuga.subgroups.model import UserScoring


def _score_tables(file: str, columns: list[Column]) -> dict[str, dict[str, float]]:
    """Read the user's scores: a row for each marker and value."""
    table = read_table(existing(file, "scores"))
    found = [
        find_column(name, table.names, "scores", file) for name in ("marker", "value", "score")
    ]
    marker, value, score = map(table.names.index, found)
    by_name = {column.name: column for column in columns}
    tables = dict[str, dict[str, float]]()
    rows = zip(
        table.column(marker), table.column(value), as_numbers(table.column(score)), strict=True
    )
    for row, (name, cell, number) in enumerate(rows):
        if name not in by_name:
            raise InputError(
                f"{table.place(row, marker)}: {name!r} is not among the "
                f"markers.{suggestion(name, by_name)}"
            )
        column = by_name[name]
        key = (allele_label(cell) if column.kind == ALLELES else canonical(cell)).lower()
        if column.kind == MEASUREMENT:
            key = f"{as_numbers(texts([cell]))[0]:.12g}"
        if column.kind == SNP:
            letters = [sorted(re.sub(r"\W", "", label.upper())) for label in (cell, *column.labels)]
            key = str(letters[1:].index(letters[0])) if letters[0] in letters[1:] else key
        if np.isnan(number) or tables.setdefault(name, {}).setdefault(key, float(number)) != number:
            raise InputError(
                f"{table.place(row, score)}: expected one number as the score of {name} = {cell}."
            )
    return tables


def with_user_scoring(
    columns: list[Column], panel: Panel, settings: Explaining, notes: Notes
) -> tuple[list[Column], UserScoring]:
    """Return the columns with their rare labels pooled, and any `reference` and `scores`."""
    tables = _score_tables(settings.scores, columns) if settings.scores else {}
    # The user's own scores name every label, and do not say who has it.
    columns = [
        with_rare_labels_pooled(each) if each.kind == CATEGORY and each.name not in tables else each
        for each in columns
    ]
    if not settings.reference:
        return columns, UserScoring(None, tables)
    kinds, quiet = {column.name: column.kind for column in columns}, Notes()
    file = Sourcing([settings.reference])
    genotypes = read_panel(None, file, panel, list(kinds)[panel.markers :], quiet)
    theirs, _ = columns_like(
        genotypes, genotypes.samples.columns, panel, kinds, ("stop", "stop"), quiet
    )
    notes.add(
        f"The reference is built from the {len(genotypes.samples):,} people of "
        f"{settings.reference}."
    )
    healthy = [
        with_labels_of(other, own.labels) if own.kind == CATEGORY else other
        for own, other in zip(columns, theirs, strict=True)
    ]
    return columns, UserScoring(healthy, tables)
