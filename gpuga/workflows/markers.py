"""Choose an explanation's markers among a cohort's variants and columns."""

import re

import numpy as np

from gpuga.cohort.cohort import Cohort, Notes, People, Texts, Variants, some
from gpuga.cohort.planes import Bits, calls_of
from gpuga.errors import InputError, SettingsError
from gpuga.io import names
from gpuga.io.joining import joined_columns
from gpuga.io.table import find_column
from gpuga.io.text import existing
from gpuga.scans.single import differential_missingness
from gpuga.schema import suggestion
from gpuga.settings import Explaining
from gpuga.subgroups.columns import (
    CATEGORY,
    MEASUREMENT,
    Column,
    snp_column,
    text_column,
)

MOST_MARKERS, _MOST_LEVELS = 1000, 50
_NEVER_FEATURES = frozenset(
    (*names.PERSON, *names.FAMILY, *names.ROW_NUMBER, *names.STATUS, *names.PARENTS)
)


def clinical_columns(file: str | None, people: People, notes: Notes) -> dict[str, Texts]:
    """Return the columns of the `clinical` file, in the order of `people`."""
    return joined_columns(existing(file, "clinical"), people, notes)[0] if file else {}


def snp_columns(variants: Variants, planes: Bits, people: int) -> list[Column]:
    """Return variants as columns."""
    rows = zip(
        variants.ids, calls_of(planes, people), variants.counted, variants.other, strict=True
    )
    return [snp_column(*row) for row in rows]


def _useless(column: Column, named: bool) -> str | None:
    known = column.values[~np.isnan(column.values)]
    distinct = np.unique(known)
    if len(known) < 0.2 * len(column.values):
        return "nearly empty"
    if len(distinct) < 2:
        return "the same for everyone"
    if column.kind == CATEGORY and len(distinct) > min(_MOST_LEVELS, len(known) / 2):
        return "too many different labels"
    counting = (
        len(distinct) == len(known)
        and not (known % 1).any()
        and distinct[-1] - distinct[0] < 1.2 * len(known)
    )
    like_id = len(distinct) == len(known) and re.search(
        r"(^|[\W_])(id|no|nr|number)$", column.name, re.I
    )
    return "an id or row number" if (counting or like_id) and not named else None


def chosen_markers(
    cohort: Cohort, wanted: list[str], from_table: bool, settings: Explaining, notes: Notes
) -> tuple[list[Column], Variants, Bits]:
    """Return the markers' columns, SNPs first, and those SNPs' variants and planes."""
    clinical = clinical_columns(settings.clinical, cohort.people, notes)
    cells = cohort.people.columns | clinical
    ids = cohort.variants.ids.tolist()
    roles = [
        settings.groups,
        settings.pheno.column,
        *settings.covariates.columns,
        *settings.covariates.categorical,
    ]
    taken = {name.lower() for name in (*roles, *settings.select.ignore_columns) if name}
    free = [
        name
        for name in cells
        if name.lower() not in taken and names.heading_key(name) not in _NEVER_FEATURES
    ]
    row_of = {name: at for at, name in enumerate(ids)}
    if unknown := [name for name in wanted if name not in row_of and name not in cells]:
        hint = suggestion(unknown[0], [*cells, *ids[:50_000]])
        raise InputError(
            f"markers names {some(unknown)}, but the input has no such column, nor such a variant "
            f"that varies.{hint}"
        )
    rows = [row_of[name] for name in wanted if name in row_of] if wanted else list(range(len(ids)))
    others = [name for name in wanted if name not in row_of] + [
        name for name in free if name in clinical or (from_table and not wanted)
    ]
    if len(rows) + len(others) > MOST_MARKERS:
        raise SettingsError(
            f"explain takes up to {MOST_MARKERS:,} markers, and this input has "
            f"{len(rows) + len(others):,}. Name a few with markers=[rs1,rs2], or run gpuga search "
            "and give its model with model=<folder>."
        )
    variants, planes = cohort.variants[rows], cohort.planes[rows]
    # Counts that name no allele are clearest in the file's own coding.
    undone = variants.flipped & (variants.counted == "") & (variants.other == "")
    planes[undone] = planes[undone, ::-1]
    variants = variants.flip(undone)
    kinds = {
        find_column(name, list(cells), f"kinds.{kind}", "the input"): kind
        for kind, listed in vars(settings.kinds).items()
        for name in listed
        if name not in row_of
    }
    columns = snp_columns(variants, planes, len(cohort.status))
    columns += [text_column(name, cells[name], kinds.get(name)) for name in dict.fromkeys(others)]
    reasons = [_useless(column, column.name in (*wanted, *kinds)) for column in columns]
    everyone = np.ones(len(cohort.status), bool)
    for at in np.flatnonzero(
        differential_missingness(planes, cohort.status, everyone)
        < settings.covariates.missingness_p
    ):
        reasons[at] = "its missingness differs by status"
    if dropped := [
        f"{column.name} ({reason})"
        for column, reason in zip(columns, reasons, strict=True)
        if reason
    ]:
        notes.add(f"Dropped: {some(dropped, 30)}.")
    columns = [column for column, reason in zip(columns, reasons, strict=True) if not reason]
    kept = np.array([not reason for reason in reasons[: len(rows)]], bool)
    if not columns:
        raise InputError("The input has no marker or column left to explain the status with.")
    _note_kinds(columns, notes)
    return columns, variants[kept], planes[kept]


def _note_kinds(columns: list[Column], notes: Notes) -> None:
    for kind in dict.fromkeys(column.kind for column in columns):
        notes.add(
            f"Read as {kind}: "
            f"{some([column.name for column in columns if column.kind == kind], 30)}."
        )
    few = [
        each.name
        for each in columns
        if each.kind == MEASUREMENT and 2 < len(np.unique(each.values[~np.isnan(each.values)])) <= 5
    ]
    if few:
        notes.add(
            f"If the numbers in {some(few, 10)} are only labels, add "
            f"kinds.category=[{','.join(few[:10])}] or a part of it."
        )
