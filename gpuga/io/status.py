"""Find the status column, and read its labels as cases and controls."""

from collections import Counter
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from gpuga.data.arrays import Status, Texts, texts
from gpuga.data.genotypes import MISSING, Genotypes, Samples
from gpuga.data.notes import Notes, abridged, shareable_labels
from gpuga.errors import InputError
from gpuga.io import names
from gpuga.io.cells import as_labels, as_numbers, find_label
from gpuga.io.ids import is_row_numbers
from gpuga.io.joining import PLINK_SAMPLE_FILES, joined_columns
from gpuga.io.table import find_column
from gpuga.io.text import existing
from gpuga.settings import Pheno, Sourcing

_CASES = {"case", "cases", "yes", "y", "true", "t", "affected"}
_CONTROLS = {"control", "controls", "no", "n", "false", "f", "unaffected"}
_MOST_LABELS = 12


class NoStatusError(InputError):
    """An input holds no status at all, which only a prediction can do without."""


def status_column(columns: dict[str, Texts], pheno: Pheno, label: str) -> str:
    """Return the name of the column that holds the status."""
    if pheno.column is not None:
        return find_column(pheno.column, list(columns), "pheno.column", label)
    found = [name for name in columns if names.heading_key(name) in names.STATUS]
    if pheno.file and not found:
        found = [
            name for name in columns if names.heading_key(name) not in names.FAMILY + names.PERSON
        ]
        found = [name for name in found if not is_row_numbers(name, columns[name])]
    if len(found) > 1:
        raise InputError(
            f"{label} has several columns that could be the status: {abridged(found, 12)}. Name "
            "one with pheno.column=."
        )
    if not found:
        others = f" (besides genotypes it has {abridged(list(columns), 12)})" if columns else ""
        raise NoStatusError(
            f"{label} has no column that is named like a status{others}. Name one with "
            "pheno.column=, or give a table of ids and status with pheno.file=."
        )
    return found[0]


def _default_cases(present: set[str], where: str, listed: str) -> set[str]:
    values = dict(zip(present, as_numbers(texts(present)).tolist(), strict=True))
    for control, case in (0, 1), (1, 2):
        if set(values.values()) <= {control, case}:
            return {label for label, value in values.items() if value == case}
    if present <= _CASES | _CONTROLS:
        return _CASES & present
    if set(values.values()) == {0, 1, 2}:
        raise InputError(
            f"{where} holds {listed}. If 0 means unknown, as in PLINK, add pheno.case=2 "
            "pheno.control=1, which leaves those people out. Otherwise give the two values that "
            "do mark a case and a control."
        )
    raise InputError(
        f"{where} holds {listed}. Say which marks a case with pheno.case= and which a control "
        "with pheno.control=; people with any other value are left out. With only one of the two, "
        "every other value is the other class."
    )


def read_status(
    cells: Texts, pheno: Pheno, from_plink: bool, where: str, notes: Notes
) -> NDArray[np.int8]:
    """Return 1 for a case, 0 for a control and -1 for unknown. `where` names the column."""
    labels = texts(label.lower() for label in as_labels(cells))
    case, control = (
        None if each is None else find_label(each, set(labels) - {""}) or each
        for each in (pheno.case, pheno.control)
    )
    if (
        from_plink
        and "2" in labels
        and set(labels) <= {"", "0", "1", "2"}
        and "0" not in (case, control)
    ):
        labels[labels == "0"] = ""
    counts = Counter(labels[labels != ""])
    if not counts:
        raise NoStatusError(
            f"{where} gives no one a status. Give a table of ids and status with pheno.file=."
        )
    listed = abridged(
        [f"{label!r} ({count:,})" for label, count in counts.most_common()], _MOST_LABELS
    )
    numbers = as_numbers(texts(counts))
    named = case is not None and control is not None
    if (
        not named
        and not np.isnan(numbers).any()
        and (len(counts) > _MOST_LABELS or (len(counts) > 2 and (numbers % 1).any()))
    ):
        raise InputError(
            f"{where} is a quantitative trait, with {len(counts):,} values from {numbers.min():g} "
            f"to {numbers.max():g}. gpuga compares cases with controls: give those with "
            "pheno.file= or pheno.column=."
        )
    if case is not None and case == control:
        raise InputError(f"pheno.case and pheno.control are both {case!r}. They must differ.")
    for setting, value in ("pheno.case", case), ("pheno.control", control):
        if value is not None and value not in counts:
            raise InputError(f"{setting}={value} is not in {where}, which holds {listed}.")

    present = set(counts)
    if case is None:
        cases = _default_cases(present, where, listed) if control is None else present - {control}
    else:
        cases = {case}
    controls = present - cases if control is None else {control}
    status = np.full(len(labels), MISSING, np.int8)
    parts = []
    for code, noun, members in (1, "cases", cases), (0, "controls", controls):
        status[[label in members for label in labels]] = code
        listed = shareable_labels({label: counts[label] for label in members}) or "none"
        parts.append(f"{np.count_nonzero(status == code):,} {noun} ({listed})")
    notes.add(
        f"Status from {where}: {parts[0]}, {parts[1]}, {np.count_nonzero(status < 0):,} unknown."
    )
    return status


def with_status(
    genotypes: Genotypes, settings: Sourcing, notes: Notes
) -> tuple[Samples, Status, str]:
    """Return the people with any further columns of `pheno.file`, their status, and its column."""
    samples, pheno, from_plink = genotypes.samples, settings.pheno, genotypes.from_plink
    columns, label = samples.columns, genotypes.label
    if pheno.file:
        path = existing(pheno.file, "pheno.file")
        columns = joined_columns(path, samples, settings.table.id, notes)[0]
        label = str(path)
        from_plink = path.suffix.lower() in PLINK_SAMPLE_FILES
    name = status_column(columns, pheno, label)
    status = read_status(columns[name], pheno, from_plink, f"column {name} of {label}", notes)
    merged = samples.columns | columns
    others = {each: cells for each, cells in merged.items() if each.lower() != name.lower()}
    return replace(samples, columns=others), status, name
