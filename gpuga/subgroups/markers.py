"""Choose an explanation's markers among a cohort's variants and columns."""

import re

import numpy as np

from gpuga.arrays import Floats, Texts
from gpuga.errors import InputError, SettingsError
from gpuga.genotypes import Calls, Genotypes, Samples, Variants
from gpuga.io.tables import names
from gpuga.io.tables.ids import is_row_numbers
from gpuga.io.tables.joining import joined_columns
from gpuga.io.tables.table import find_column
from gpuga.io.text import existing
from gpuga.notes import SMALLEST_GROUP, Notes, abridged
from gpuga.prepare.call_quality import differential_missingness
from gpuga.prepare.covariates import is_status
from gpuga.prepare.harmonisation import Panel, harmonise
from gpuga.schema import suggestion
from gpuga.settings import Applying, Explaining
from gpuga.stats.case_control import CaseControl
from gpuga.stats.cohort import Cohort
from gpuga.subgroups.columns import ALLELES, CATEGORY, MEASUREMENT, Column, snp_column, text_column

MOST_MARKERS, _MOST_LEVELS = 1000, 50
_NEVER_FEATURES = frozenset(("", *names.PERSON, *names.FAMILY, *names.STATUS, *names.PARENTS))


def clinical_columns(
    settings: Explaining | Applying, samples: Samples, notes: Notes
) -> dict[str, Texts]:
    """Return the columns of the `clinical` file, in the order of `samples`."""
    if not settings.clinical:
        return {}
    path = existing(settings.clinical, "clinical")
    return joined_columns(path, samples, settings.table.id, notes)[0]


def snp_columns(variants: Variants, calls: Calls) -> list[Column]:
    """Return variants as columns."""
    rows = zip(variants.ids, calls.unpacked(), variants.counted, variants.other, strict=True)
    return [snp_column(*row) for row in rows]


def _useless(column: Column, named: bool) -> str | None:
    known = column.known
    distinct = np.unique(known)
    if len(known) < 0.2 * len(column.values):
        return "nearly empty"
    if len(distinct) < 2:
        return "the same for everyone"
    if column.kind == CATEGORY and len(distinct) > min(_MOST_LEVELS, len(known) / 2):
        return "too many different labels"
    if column.kind in (CATEGORY, ALLELES) and np.bincount(known.astype(int)).max() < SMALLEST_GROUP:
        return "too many different labels"
    if named or len(distinct) < len(known):
        return None
    counting = not (known % 1).any() and distinct[-1] - distinct[0] < 1.2 * len(known)
    like_id = re.search(r"(^|[\W_])(id|no|nr|number)$", column.name, re.I)
    return "an id or row number" if counting or like_id else None


def _repeats_status(column: Column, outcome: CaseControl) -> bool:
    """Say whether one value of a column marks exactly the controls, or exactly the cases."""
    known = ~np.isnan(column.values)
    controls, cases = (set(column.values[known & members]) for members in outcome.classes)
    return min(len(controls), len(cases)) == 1 and controls.isdisjoint(cases) and known.sum() >= 20


def chosen_markers(
    cohort: Cohort,
    weights: Floats,
    wanted: list[str],
    from_table: bool,
    settings: Explaining,
    notes: Notes,
) -> tuple[list[Column], Genotypes]:
    """Return the markers' columns, SNPs first, and those SNPs' genotypes."""
    clinical = clinical_columns(settings, cohort.samples, notes)
    cells = cohort.samples.columns | clinical
    ids = cohort.variants.ids.tolist()
    covariates = settings.covariates.columns + settings.covariates.categorical
    roles = [settings.groups, cohort.status_column, *covariates]
    taken = {name.lower() for name in (*roles, *settings.select.ignore_columns) if name}
    free = [
        name
        for name in cells
        if name.lower() not in taken
        and names.heading_key(name) not in _NEVER_FEATURES
        and not (names.heading_key(name) in names.ROW_NUMBER and is_row_numbers(name, cells[name]))
    ]
    row_of = {name: at for at, name in enumerate(ids)}
    for name in wanted:
        if is_status(name, cohort):
            raise InputError(f"{name} is the status, so it cannot be a marker. Leave it out.")
    if unknown := [name for name in wanted if name not in row_of and name not in cells]:
        hint = suggestion(unknown[0], [*cells, *ids[:50_000]])
        raise InputError(
            f"markers names {abridged(unknown)}, but the input has no such column, nor such a "
            f"variant that varies.{hint}"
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
    snps = cohort.with_variants(rows)
    # Counts that name no allele are clearest in the file's own coding.
    snps = snps.as_in_file((snps.variants.counted == "") & (snps.variants.other == ""))
    kinds = {
        find_column(name, list(cells), f"kinds.{kind}", "the input"): kind
        for kind, listed in vars(settings.kinds).items()
        for name in listed
        if name not in row_of
    }
    columns = snp_columns(snps.variants, snps.calls)
    columns += [text_column(name, cells[name], kinds.get(name)) for name in dict.fromkeys(others)]
    reasons = [_useless(column, column.name in (*wanted, *kinds)) for column in columns]
    for at in range(len(rows), len(columns)):
        if _repeats_status(columns[at], cohort.outcome):
            reasons[at] = reasons[at] or "it repeats the status"
    p = differential_missingness(snps.calls.gaps, cohort.outcome, weights)
    for at in np.flatnonzero(p < settings.covariates.missingness_p).tolist():
        reasons[at] = "its missingness differs by status"
    if dropped := [
        f"{column.name} ({reason})"
        for column, reason in zip(columns, reasons, strict=True)
        if reason
    ]:
        notes.add(f"Dropped: {abridged(dropped, 30)}.")
    columns = [column for column, reason in zip(columns, reasons, strict=True) if not reason]
    kept = np.array([not reason for reason in reasons[: len(rows)]], bool)
    if not columns:
        raise InputError("The input has no marker or column left to explain the status with.")
    _note_kinds(columns, notes)
    return columns, snps.with_variants(kept)


def _note_kinds(columns: list[Column], notes: Notes) -> None:
    for kind in dict.fromkeys(column.kind for column in columns):
        notes.add(
            f"Read as {kind}: "
            f"{abridged([column.name for column in columns if column.kind == kind], 30)}."
        )
    measured = (each for each in columns if each.kind == MEASUREMENT)
    few = [each.name for each in measured if 2 < len(np.unique(each.known)) <= 5]
    if few:
        notes.add(
            f"If the numbers in {abridged(few, 10)} are only labels, add "
            f"kinds.category=[{','.join(few[:10])}] or a part of it."
        )


def columns_like(
    genotypes: Genotypes,
    cells: dict[str, Texts],
    panel: Panel,
    kinds: dict[str, str],
    choices: tuple[str, str],
    notes: Notes,
) -> tuple[list[Column], list[str]]:
    """Return new people's columns of the markers in `kinds`, given (`absent`, `ambiguous`).

    Also returns the SNPs whose coding could not be checked.
    """
    samples, columns, unchecked = len(genotypes.samples), [], list[str]()
    if panel.markers:
        calls, unchecked = harmonise(panel, genotypes, *choices, notes)
        columns = snp_columns(panel.variants[: panel.markers], calls[: panel.markers])
    lowered = {name.lower(): values for name, values in cells.items()}
    for name, kind in list(kinds.items())[panel.markers :]:
        if name.lower() not in lowered and choices[0] == "stop":
            raise InputError(
                f"The input has no column {name}, which is needed.{suggestion(name, cells)} Add "
                "it, or give it with clinical=."
            )
        own = cells.get(name, lowered.get(name.lower(), np.full(samples, "", object)))
        columns.append(text_column(name, own, kind))
    return columns, unchecked
