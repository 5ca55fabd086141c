"""Gather an explanation's markers, from a cohort or from new people."""

import re
from typing import Any

import numpy as np

from gpuga.cohort.cohort import Cohort, Notes, People, Texts, Variants, some
from gpuga.cohort.planes import Bits, calls_of
from gpuga.errors import InputError, SettingsError
from gpuga.io import names
from gpuga.io.alignment import Panel, align
from gpuga.io.joining import joined_columns
from gpuga.io.loading import read_source, request_for
from gpuga.io.source import Source
from gpuga.io.table import as_numbers, find_column, read_table
from gpuga.io.text import existing
from gpuga.scans.single import differential_missingness
from gpuga.schema import suggestion
from gpuga.settings import Explaining, Sourcing
from gpuga.subgroups.columns import (
    CATEGORY,
    MEASUREMENT,
    SNP,
    Column,
    canonical,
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
    cells, ids = cohort.people.columns | clinical, cohort.variants.ids.tolist()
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
    columns, kept = (
        [column for column, reason in zip(columns, reasons, strict=True) if not reason],
        np.array([not reason for reason in reasons[: len(rows)]], bool),
    )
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


def read_for_model(
    settings: Sourcing, frame: Any, panel: Panel, others: list[str], notes: Notes
) -> tuple[Source, str]:
    """Read only what a model needs: the panel's variants, and the columns `others`."""
    request = request_for(settings)
    selected = request.choose
    request.choose = lambda variants: panel.choose(variants) & selected(variants)
    request.mixed, request.notes, request.surely_genotypes = (
        True,
        notes,
        frozenset(panel.variants.ids),
    )
    request.not_genotypes |= frozenset(others)
    return read_source(settings, frame, request)


def columns_like(
    source: Source,
    cells: dict[str, Texts],
    panel: Panel,
    kinds: dict[str, str],
    choices: tuple[str, str],
    notes: Notes,
) -> list[Column]:
    """Return new people's columns of the markers in `kinds`, given (`absent`, `ambiguous`)."""
    people, columns = len(source.people), []
    if panel.markers:
        planes = align(panel, source, *choices, notes)
        columns = snp_columns(panel.variants[: panel.markers], planes[: panel.markers], people)
    lowered = {name.lower(): values for name, values in cells.items()}
    for name, kind in list(kinds.items())[panel.markers :]:
        if name.lower() not in lowered and choices[0] == "stop":
            raise InputError(
                f"The input has no column {name}, which is needed.{suggestion(name, cells)} Add "
                "it, or give it with clinical=."
            )
        columns.append(
            text_column(
                name, cells.get(name, lowered.get(name.lower(), np.full(people, "", object))), kind
            )
        )
    return columns


def score_tables(file: str, columns: list[Column]) -> dict[str, dict[str, float]]:
    """Read the user's scores: a row for each marker and value."""
    table = read_table(existing(file, "scores"))
    marker, value, score = (
        table.names.index(find_column(name, table.names, "scores", file))
        for name in ("marker", "value", "score")
    )
    by_name, tables = {column.name: column for column in columns}, dict[str, dict[str, float]]()
    rows = zip(
        table.column(marker), table.column(value), as_numbers(table.column(score)), strict=True
    )
    for row, (name, cell, number) in enumerate(rows):
        if name not in by_name:
            raise InputError(
                f"{table.place(row, marker)}: {name!r} is not among the "
                f"markers.{suggestion(name, by_name)}"
            )
        column, key = by_name[name], canonical(cell, by_name[name].kind).lower()
        if column.kind == SNP:
            letters = [sorted(re.sub(r"\W", "", label.upper())) for label in (cell, *column.labels)]
            key = str(letters[1:].index(letters[0])) if letters[0] in letters[1:] else key
        if np.isnan(number) or tables.setdefault(name, {}).setdefault(key, float(number)) != number:
            raise InputError(
                f"{table.place(row, score)}: expected one number as the score of {name} = {cell}."
            )
    return tables
