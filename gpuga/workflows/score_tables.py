"""Read the user's own scores for an explanation's markers."""

import re

import numpy as np

from gpuga.cohort.cohort import texts
from gpuga.errors import InputError
from gpuga.io.cells import as_numbers, canonical
from gpuga.io.table import find_column, read_table
from gpuga.io.text import existing
from gpuga.schema import suggestion
from gpuga.subgroups.columns import (
    ALLELES,
    MEASUREMENT,
    SNP,
    Column,
    allele_label,
)


def score_tables(file: str, columns: list[Column]) -> dict[str, dict[str, float]]:
    """Read the user's scores: a row for each marker and value."""
    table = read_table(existing(file, "scores"))
    marker, value, score = (
        table.names.index(find_column(name, table.names, "scores", file))
        for name in ("marker", "value", "score")
    )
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
