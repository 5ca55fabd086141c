"""Side tables, such as phenotypes and covariates, joined to people by id."""

import unicodedata
from dataclasses import replace
from pathlib import Path

import numpy as np

from gpuga.cohort.cohort import Notes, People, Texts, texts
from gpuga.cohort.planes import Indices
from gpuga.errors import InputError
from gpuga.io import names
from gpuga.io.formats import check_distinct, full_ids
from gpuga.io.genotype_table import people_of
from gpuga.io.plink import read_people
from gpuga.io.table import as_numbers, find_layout, read_table

PLINK_PEOPLE = (".fam", ".psam")


def _spellings(people: People) -> list[list[object]]:
    """Return the ids as (FID, IID), as IID alone, and as the FID_IID that PLINK exports."""
    ids = [tuple(unicodedata.normalize("NFC", part) for part in each) for each in full_ids(people)]
    joined = [iid if people.fids is None else f"{fid}_{iid}" for fid, iid in ids]
    return [list(ids), [iid for _, iid in ids], list(joined)]


def match(people: People, others: People, label: object) -> Indices:
    """Return each person's row among `others`, or -1, by the spelling of ids that matches most."""
    best, ambiguous = np.full(len(people), -1), None
    for own, theirs in zip(_spellings(people), _spellings(others), strict=True):
        row_of = {name: at for at, name in enumerate(theirs)}
        rows = np.array([row_of.get(name, -1) for name in own])
        if len(row_of) < len(theirs) or len(set(own)) < len(own):
            ambiguous = ambiguous or (rows >= 0).any()
        elif (rows >= 0).sum() > (best >= 0).sum():
            best = rows
    if (best < 0).all():
        ours, yours = (" ".join(full_ids(each)[0]).strip() for each in (people, others))
        raise InputError(
            f"{label}: ids repeat between families, so both files need an FID column."
            if ambiguous
            else f"{label}: no id matches the input's. It has {yours!r} where the input has ids "
            f"such as {ours!r}. Make them the same, leading zeros included."
        )
    return best


def read_side_table(path: Path, people: People) -> People:
    """Read a table of people. Without a header it holds [FID] IID and then values, as in PLINK."""
    if path.suffix.lower() in PLINK_PEOPLE:
        return read_people(path)
    first = find_layout(path).first_row
    known = {*people.iids, *_spellings(people)[2]}
    headed = any(names.key(cell) in names.PERSON for cell in first)
    holds_data = (
        known & {*first[:2], "_".join(first[:2])} or np.isfinite(as_numbers(texts(first))).any()
    )
    table = read_table(path, header=headed or not (holds_data or len(first) == 1))
    if not any(table.names):
        width, one = len(table.names), table.column(0)
        two = table.column(min(1, width - 1))
        with_family = len(known.intersection([*two, *(one + "_" + two)])) >= len(
            known.intersection(one)
        )
        ids = ["FID", "IID"] if with_family and width > 1 else ["IID"]
        table = replace(table, names=ids + [f"COLUMN{at + 1}" for at in range(len(ids), width)])
    elif table.first_of(names.PERSON) is None:
        matches = [
            len(known.intersection(table.column(at))) for at in range(min(3, len(table.names)))
        ]
        if not any(matches):
            raise InputError(
                f"{path} has no column named IID or id, and no other that holds ids such as "
                f"{people.iids[0]!r}. Add one."
            )
        at = int(np.argmax(matches))
        table = replace(table, names=[*table.names[:at], "IID", *table.names[at + 1 :]])
    others = people_of(table, range(len(table.names)))
    check_distinct(others, path)
    return others


def joined_columns(path: Path, people: People, notes: Notes) -> tuple[dict[str, Texts], Indices]:
    """Return a side table's columns in the order of `people`, blank for those whom it lacks.

    Also returns those people's indices.
    """
    others = read_side_table(path, people)
    rows = match(people, others, path)
    matched = np.count_nonzero(rows >= 0)
    notes.add(
        f"{path.name}: matched {matched:,} people by id; {len(people) - matched:,} are not in it, "
        f"and {len(others) - matched:,} of its rows match no one."
    )
    columns = {
        name: np.where(rows >= 0, values[rows], "") for name, values in others.columns.items()
    }
    return columns, np.flatnonzero(rows < 0)
