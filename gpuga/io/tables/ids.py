"""Which column of a table holds the people's ids. Row numbers are no ids."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from gpuga.arrays import Texts, texts
from gpuga.errors import InputError
from gpuga.genotypes import Samples
from gpuga.io.tables import names
from gpuga.io.tables.cells import as_numbers
from gpuga.io.tables.table import Table

_PLAIN_INTEGER = re.compile(r"0|[1-9][0-9]{0,8}")


def counts_rows(cells: Texts) -> bool:
    """Say whether cells count up by one, from 0 or 1."""
    return cells[0] in ("0", "1") and all(
        cell == str(number) for number, cell in enumerate(cells, int(cells[0]))
    )


def is_row_numbers(name: str, cells: Texts) -> bool:
    """Say whether a column numbers the rows of this table, or of one that it was cut from."""
    key = names.heading_key(name)
    if key in names.ROW_NUMBER:
        return all(map(_PLAIN_INTEGER.fullmatch, cells)) and min(map(int, cells)) <= len(cells)
    return key not in names.PERSON and counts_rows(cells)


def could_be_ids(name: str, cells: Texts, leading: bool) -> bool:
    """Say whether a column's cells all differ, and are no amounts.

    Whole numbers count only under a name for ids, or in a `leading` column.
    """
    key = names.heading_key(name)
    if names.has_other_role(key) or len(set(cells)) < len(cells):
        return False
    numbers = as_numbers(cells)
    known = numbers[np.isfinite(numbers)]
    if key in names.PERSON or 2 * len(known) <= len(cells):
        return True
    return leading and not (known % 1).any()


def named_column(table: Table, wanted: Sequence[str]) -> int | None:
    """Return the first column that `table.id` names, by its name or by its place from 1."""
    lowered = [name.lower() for name in table.names] if wanted else []
    for name in wanted:
        if name.lower() in lowered:
            return lowered.index(name.lower())
        if name.isdecimal() and 0 < int(name) <= len(lowered):
            return int(name) - 1
    return None


def samples_with_ids(table: Table, ids: int, columns: dict[str, Texts]) -> Samples:
    """Return a table's people, with the ids of one column and any FID."""
    family, iids = table.first_of(names.FAMILY), table.column(ids)
    if len(blank := np.flatnonzero(iids == "")) > 1:
        raise InputError(f"{table.place(blank[0], ids)}: the id is empty. Give each person one.")
    fids = None if family in (None, ids) else table.column(family)
    return Samples(fids, iids, columns, table.heading(ids))


def samples_of(table: Table, others: Iterable[int], wanted: Sequence[str] = ()) -> Samples:
    """Return a table's people, with its columns `others`. `wanted` is the `table.id` setting."""
    others = list(others)
    ids = named_column(table, wanted)
    if ids is None:
        ids = table.first_of(names.PERSON)
    if ids is not None:
        return samples_with_ids(table, ids, table.columns(at for at in others if at != ids))

    # A column that is only guessed to hold the ids stays among the columns too.
    columns = table.columns(others)
    numbers = texts(range(1, len(table) + 1))
    first = 0
    for at, (name, cells) in zip(others, columns.items(), strict=True):
        if is_row_numbers(name, cells):
            if at == first and len(set(cells)) == len(cells):
                numbers, first = cells, at + 1
        elif could_be_ids(name, cells, leading=at == first):
            return samples_with_ids(table, at, columns)
    if (family := table.first_of(names.FAMILY)) is None:
        return Samples(None, numbers, columns, None)
    if len(set(table.column(family))) == len(table):
        return samples_with_ids(table, family, columns)
    return Samples(table.column(family), numbers, columns, None)


def full_ids(samples: Samples) -> list[tuple[str, str]]:
    """Return each person's (FID, IID), with an empty FID where the file has none."""
    fids = [""] * len(samples) if samples.fids is None else samples.fids
    return list(zip(fids, samples.iids, strict=True))


def check_distinct(samples: Samples, label: object) -> None:
    """Refuse two people with the same id."""
    if len(set(samples.iids)) == len(samples):
        return
    ids = full_ids(samples)
    if len(set(ids)) < len(ids):
        again = int(pd.Index(ids).duplicated().argmax())
        raise InputError(
            f"{label}: the id {' '.join(ids[again]).strip()!r} stands for both person "
            f"{ids.index(ids[again]) + 1} and person {again + 1}. Give each person one row and an "
            "id of their own."
        )


def no_ids(label: object) -> InputError:
    """Return the error for a table that must be joined to another, and cannot be."""
    return InputError(
        f"{label} has no id column, and people are never joined by row numbers. Add a column "
        "named IID with a different id for each person, or name one with table.id=."
    )
