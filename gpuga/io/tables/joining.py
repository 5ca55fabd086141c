"""Side tables, such as phenotypes and covariates, joined to people by ids that both files hold."""

import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gpuga.arrays import Indices, Texts, texts
from gpuga.errors import InputError
from gpuga.genotypes import Samples
from gpuga.io.tables import ids, names
from gpuga.io.tables.cells import as_numbers
from gpuga.io.tables.layout import find_layout, wrong_length
from gpuga.io.tables.sample_lists import SAMPLE_FILES, sample_table
from gpuga.io.tables.table import Chunk, Table, read_table
from gpuga.notes import Notes, counted, people

_COLUMNS_TRIED = 10
"""Ids under an unknown name are sought in this many of a side table's first columns."""


class Join(NamedTuple):
    """How a side table's rows belong to people."""

    own: Samples  # the people, under the ids that were matched
    theirs: Samples
    column: int  # of the side table's ids
    rows: Indices  # each person's row, or -1

    @property
    def matched(self) -> int:
        """The number of people who have a row."""
        return int(np.count_nonzero(self.rows >= 0))


def _spellings(samples: Samples) -> list[list[str]]:
    """Return the ids as FID and IID, as IID alone, and as the FID_IID that PLINK exports."""
    iids = [unicodedata.normalize("NFC", iid) for iid in samples.iids]
    if samples.fids is None:
        # PLINK 2 exports an FID of 0 for those who have none.
        return [iids, iids, [iid.removeprefix("0_") for iid in iids]]
    fids = [unicodedata.normalize("NFC", fid) for fid in samples.fids]
    both, exported = (list(map(joint.join, zip(fids, iids, strict=True))) for joint in "\n_")
    return [both, iids, exported]


def _join(own: Samples, table: Table, column: int) -> Join:
    """Match ids by the spelling that matches most, among those that are unique on both sides."""
    theirs = ids.samples_with_ids(table, column, {})
    best = np.full(len(own), -1)
    for ours, others in zip(_spellings(own), _spellings(theirs), strict=True):
        row_of = {name: at for at, name in enumerate(others)}
        if len(row_of) == len(others) and len(set(ours)) == len(ours):
            row_of.pop("", None)
            rows = np.array([row_of.get(name, -1) for name in ours])
            if (rows >= 0).sum() > (best >= 0).sum():
                best = rows
    return Join(own, theirs, column, best)


def _smartpca_table(path: Path, known: set[str]) -> Table:
    """Read smartpca's components. Its last column is left out, as it often repeats the status."""
    table = read_table(path, header=False, titles=False)
    ids, pcs = table.column(0), [f"PC{at}" for at in range(1, len(table.names) - 1)]
    # It writes the people of a PLINK file as FID:IID.
    split = known.isdisjoint(ids) and all(":" in each for each in ids)
    own = np.array([each.split(":", 1) if split else [each] for each in ids], object)
    codes = len(table.vocabulary) + np.arange(own.size).reshape(own.shape)
    return replace(
        table,
        names=[*["FID"] * split, "IID", *pcs],
        vocabulary=np.r_[table.vocabulary, own.ravel()],
        chunks=[Chunk(np.c_[codes, table.codes(slice(1, -1))], 0)],
    )


def read_side_table(path: Path, samples: Samples) -> Table:
    """Read a table of people. Without a header it holds [FID] IID and then values, as in PLINK.

    `read_table` counts each row's fields, because pandas alone pads a short row in silence.
    """
    if path.suffix.lower() in SAMPLE_FILES:
        return sample_table(path)
    layout = find_layout(path)
    first = layout.first.cells
    known = {*samples.iids, *_spellings(samples)[2]} if samples.id_column else set()

    if any(row.cells[0].startswith("#eigvals") for row in layout.titles):
        return _smartpca_table(path, known)

    def names_someone(cells: list[str]) -> bool:
        return bool(known & {*cells[:2], "_".join(cells[:2])})

    headed = any(names.key(cell) in names.PERSON for cell in first)
    holds_data = names_someone(first) or np.isfinite(as_numbers(texts(first))).any()
    if headed or not (holds_data or len(first) == 1):
        return read_table(path)
    for title in layout.titles:
        if title.cells[0] in known and len(title.cells) != len(first):
            raise wrong_length(path, title.line, len(title.cells), len(first), layout.first.line)
    table = read_table(
        path, header=False, titles=not any(names_someone(row.cells) for row in layout.titles)
    )
    width, one = len(table.names), table.column(0)
    two = table.column(min(1, width - 1))
    by_second = len(known.intersection([*two, *(one + "_" + two)]))
    with_family = width > 1 and by_second >= len(known.intersection(one))
    id_names = ["FID", "IID"] if with_family else ["IID"]
    values = [f"COLUMN{at + 1}" for at in range(len(id_names), width)]
    return replace(table, names=id_names + values)


def _by_shared_column(samples: Samples, table: Table) -> Join | None:
    """Join by a column of ids that has the same name in both files."""
    own = {names.heading_key(name): (name, cells) for name, cells in samples.columns.items()}
    if samples.id_column:
        own[names.heading_key(samples.id_column)] = samples.id_column, samples.iids
    joins = []
    for column, key in enumerate(table.keys):
        if key not in own or key in names.ROW_NUMBER:
            continue
        (name, ours), theirs = own[key], table.column(column)
        if name == samples.id_column:
            joins.append(_join(samples, table, column))
        elif (
            ids.could_be_ids(name, ours, leading=column < 2)
            and ids.could_be_ids(name, theirs, leading=column < 2)
            and not (ids.is_row_numbers(name, ours) and ids.is_row_numbers(name, theirs))
        ):
            joins.append(_join(Samples(None, ours, {}, name), table, column))
    joins = [join for join in joins if join.matched]
    # Numbers that merely count the rows yield to any other ids, even under the name "id".
    real = [join for join in joins if not all(ids.counts_rows(side.iids) for side in join[:2])]
    joins = real or joins
    best = max(joins, key=lambda join: join.matched, default=None)
    for join in joins:
        if best and ((join.rows != best.rows) & (join.rows >= 0) & (best.rows >= 0)).any():
            raise InputError(
                f"{table.label} and the input share the columns {best.own.id_column} and "
                f"{join.own.id_column}, which pair the people differently. Name the right one "
                "with table.id=."
            )
    return best


def _by_own_ids(samples: Samples, table: Table, column: int | None) -> Join:
    """Join the people's ids to a column of the table, or to whichever holds most of them."""
    if samples.id_column is None:
        raise ids.no_ids("The input")
    if column is not None:
        columns = [column]
    else:
        columns = [at for at, key in enumerate(table.keys) if key in names.PERSON]
        for at, name in enumerate(table.names[:_COLUMNS_TRIED]):
            cells, leading = table.column(at), not any(key in names.PERSON for key in table.keys)
            if ids.could_be_ids(name, cells, leading) and not ids.is_row_numbers(name, cells):
                columns.append(at)
    joins = [_join(samples, table, at) for at in columns]
    family = table.first_of(names.FAMILY)
    # Where each family is one person, a table may have no other ids than the families'.
    if (
        family is not None
        and table.first_of(names.PERSON) is None
        and not any(each.matched for each in joins)
        and len(set(table.column(family))) == len(table)
    ):
        by_family = [] if samples.fids is None else [Samples(None, samples.fids, {}, "FID")]
        joins += [_join(own, table, family) for own in (*by_family, samples)]
    if not joins:
        raise ids.no_ids(table.label)
    return max(joins, key=lambda join: join.matched)


def join_by_id(table: Table, samples: Samples, wanted: Sequence[str]) -> Join:
    """Find each person's row in a side table. `wanted` is the `table.id` setting."""
    named = ids.named_column(table, wanted)
    join = None if named is not None else _by_shared_column(samples, table)
    if join is None or 2 * join.matched < min(len(samples), len(table)):
        joins = [join] if join else []
        if samples.id_column or not joins:
            joins.append(_by_own_ids(samples, table, named))
        join = max(joins, key=lambda each: each.matched)
    if not join.matched:
        ours, theirs = (" ".join(ids.full_ids(each[:1])[0]).strip() for each in join[:2])
        if set(join.own.iids).isdisjoint(join.theirs.iids):
            raise InputError(
                f"{table.label}: no id matches the input's. It has {theirs!r} where the input has "
                f"ids such as {ours!r}. Make them the same, leading zeros included, or name the "
                "id columns with table.id=. If the input is a table with a row for each variant, "
                "set table.rows=variants."
            )
        ids.check_distinct(join.theirs, table.label)
        raise InputError(
            f"{table.label}: ids repeat between families, so both files need an FID column."
        )
    return join


def joined_columns(
    path: Path, samples: Samples, wanted: Sequence[str], notes: Notes
) -> tuple[dict[str, Texts], Indices]:
    """Return a side table's columns in the order of `samples`, blank for those whom it lacks.

    Also returns those people's indices.
    """
    table = read_side_table(path, samples)
    join = join_by_id(table, samples, wanted)
    notes.add(
        f"{path.name}: matched {people(join.matched)} by id; "
        f"{counted(len(samples) - join.matched, 'is', 'are')} not in it, and "
        f"{counted(len(table) - join.matched, 'of its rows matches', 'of its rows match')} no one. "
        f"Its column {join.theirs.id_column} was joined to the input's {join.own.id_column}."
    )
    others = [at for at in range(len(table.names)) if at != join.column]
    return table.columns(others, join.rows), np.flatnonzero(join.rows < 0)
