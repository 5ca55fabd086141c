"""Find the status column, and read its labels as cases and controls."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from gpuga.cohort.cohort import MISSING, Notes, Texts, some, texts
from gpuga.errors import InputError
from gpuga.io import names
from gpuga.io.table import as_numbers, find_column, is_missing
from gpuga.settings import Pheno

_CASES = {"case", "cases", "yes", "y", "true", "t", "affected"}
_CONTROLS = {"control", "controls", "no", "n", "false", "f", "unaffected"}
_MOST_LABELS = 12


def status_column(columns: dict[str, Texts], pheno: Pheno, label: str) -> str:
    """Return the name of the column that holds the status."""
    if pheno.column is not None:
        return find_column(pheno.column, list(columns), "pheno.column", label)
    found = [name for name in columns if names.heading_key(name) in names.STATUS]
    if pheno.file and not found:
        found = [
            name
            for name in columns
            if names.heading_key(name) not in (*names.FAMILY, *names.ROW_NUMBER)
        ]
    if len(found) > 1:
        raise InputError(
            f"{label} has several columns that could be the status: {some(found, 12)}. Name one "
            "with pheno.column=."
        )
    if not found:
        others = f" (besides genotypes it has {some(list(columns), 12)})" if columns else ""
        raise InputError(
            f"{label} has no column that is named like a status{others}. Name one with "
            "pheno.column=, or give a table of ids and status with pheno.file=."
        )
    return found[0]


def _canonical(cells: Texts) -> Texts:
    """Spell labels in lower case, and numbers in one way."""
    numbers = as_numbers(cells)
    return texts(
        cell.lower() if np.isnan(x) else f"{x:g}" for cell, x in zip(cells, numbers, strict=True)
    )


def _default_cases(present: set[str], where: str, listed: str) -> set[str]:
    if present <= {"0", "1"}:
        return {"1"}
    if present <= {"1", "2"}:
        return {"2"}
    if present <= _CASES | _CONTROLS:
        return _CASES
    raise InputError(
        f"{where} holds {listed}. Say which marks a case with pheno.case=, or a control with "
        "pheno.control=. With both, people with any other value are left out."
    )


def read_status(
    cells: Texts, pheno: Pheno, from_plink: bool, where: str, notes: Notes
) -> NDArray[np.int8]:
    """Return 1 for a case, 0 for a control and -1 for unknown. `where` names the column."""
    labels = np.where(is_missing(cells), "", _canonical(cells))
    case, control = (
        None if each is None else _canonical(texts([each]))[0]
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
        raise InputError(
            f"{where} gives no one a status. Give a table of ids and status with pheno.file=."
        )
    listed = some([f"{label!r} ({count:,})" for label, count in counts.most_common()], _MOST_LABELS)
    numbers = as_numbers(texts(counts))
    if not np.isnan(numbers).any() and (
        len(counts) > _MOST_LABELS or (len(counts) > 2 and (numbers % 1).any())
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
        cases = (
            _default_cases(present, where, listed) & present
            if control is None
            else present - {control}
        )
    else:
        cases = {case}
    controls = present - cases if control is None else {control}
    status = np.full(len(labels), MISSING, np.int8)
    parts = []
    for value, noun, members in (1, "cases", cases), (0, "controls", controls):
        status[[label in members for label in labels]] = value
        parts.append(
            f"{np.count_nonzero(status == value):,} {noun} ({', '.join(sorted(members)) or 'none'})"
        )
    notes.add(
        f"Status from {where}: {parts[0]}, {parts[1]}, {np.count_nonzero(status < 0):,} unknown."
    )
    return status
