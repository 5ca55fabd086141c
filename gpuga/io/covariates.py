"""Covariates, from a file of their own or from the input's columns."""

import numpy as np

from gpuga.cohort.cohort import Cohort, Notes, Texts, some
from gpuga.cohort.confounders import Confounders
from gpuga.cohort.planes import Floats, Indices
from gpuga.errors import InputError
from gpuga.io import names
from gpuga.io.cells import are_codes, as_labels, as_measurements, check_not_mistyped
from gpuga.io.ids import is_row_numbers
from gpuga.io.joining import joined_columns
from gpuga.io.table import find_column
from gpuga.io.text import existing
from gpuga.settings import Analysis, Covariates

MOST_LEVELS = 200
_NEVER_COVARIATES = frozenset(("", *names.PERSON, *names.FAMILY, *names.PARENTS, *names.STATUS))


def is_status(name: str, cohort: Cohort) -> bool:
    """Say whether a column has the name of the one that the cohort's status came from."""
    own = cohort.status_column
    return own is not None and name.lower() == own.lower()


def covariate_columns(
    cohort: Cohort, settings: Analysis, notes: Notes
) -> tuple[dict[str, Texts], Indices]:
    """Return the covariates' texts, and the people to analyse: those whom their file lists."""
    people, covariates = cohort.people, settings.covariates
    available = people.columns
    wanted = [*covariates.columns, *covariates.categorical]
    for name in wanted:
        if is_status(name, cohort):
            raise InputError(f"{name} is the status, so it cannot be a covariate. Leave it out.")
    where = "the input"
    present: Indices = np.arange(len(people))
    if covariates.file:
        path = existing(covariates.file, "covariates.file")
        columns, absent = joined_columns(path, people, settings.table.id, notes)
        available = available | columns
        where = f"{path} or the input"
        present = np.delete(present, absent)
        if len(absent):
            notes.add(f"No covariates: dropped {len(absent):,} people; {len(present):,} remain.")
        if not covariates.columns:
            wanted += [
                name
                for name, cells in columns.items()
                if names.heading_key(name) not in _NEVER_COVARIATES
                and not is_status(name, cohort)
                and not is_row_numbers(name, cells[present])
            ]
    chosen = [
        find_column(name, list(available), "covariates.columns", where)
        for name in (*wanted, *cohort.required_covariates)
    ]
    return {name: available[name][present] for name in chosen}, present


def _standardised(numbers: Floats) -> Floats:
    """Return numbers with mean 0 and variance 1, at any scale, and 0 for NaN."""
    scaled = numbers / np.nanmax(abs(numbers))
    return np.nan_to_num((scaled - np.nanmean(scaled)) / np.nanstd(scaled))


def _as_amounts(name: str, cells: Texts, labels: Texts, most_levels: float) -> Floats | None:
    """Return a column's numbers, or None if it is one of labels."""
    levels = len(set(labels) - {""})
    if levels <= 2 or (are_codes(labels) and levels <= most_levels):
        return None
    numbers = as_measurements(name, cells)
    check_not_mistyped(name, cells, numbers, "list it in covariates.categorical")
    known = numbers[labels != ""]
    return None if np.isnan(known).any() or len(set(known)) <= 2 else numbers


def to_confounders(
    columns: dict[str, Texts], groups: Indices, settings: Covariates, notes: Notes
) -> Confounders:
    """Read each column as numbers or as labels. Having no value counts as a label of its own."""
    numeric, categorical, described = {}, {}, []
    labelled = {name.lower() for name in settings.categorical}
    most_levels = min(MOST_LEVELS, max(2, len(groups) / 4))
    for name, cells in columns.items():
        labels = as_labels(cells)
        missing = labels == ""
        gaps = f", {missing.sum():,} missing" if missing.any() else ""
        numbers = (
            None if name.lower() in labelled else _as_amounts(name, cells, labels, most_levels)
        )
        if numbers is None:
            categorical[name] = np.where(missing, "(missing)", labels)
            if (levels := len(set(labels))) > most_levels:
                raise InputError(
                    f"Covariate {name} has {levels:,} different labels ({some(labels, 3)}), too "
                    "many to adjust for. Merge the rare ones, or name the others with "
                    "covariates.columns."
                )
            described.append(f"{name} ({levels} levels{gaps})")
        else:
            numeric[name] = _standardised(numbers)
            if missing.any():
                numeric[f"{name} is missing"] = missing.astype(np.float64)
            described.append(f"{name} (numeric{gaps})")
    if described:
        notes.add(f"Covariates: {some(described, 30)}.")
    return Confounders(groups, numeric, categorical)
