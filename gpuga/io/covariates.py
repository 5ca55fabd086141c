"""Covariates, from a file of their own or from the input's columns."""

import numpy as np

from gpuga.cohort.cohort import Notes, People, Texts, some
from gpuga.cohort.confounders import Confounders
from gpuga.cohort.planes import Floats, Indices
from gpuga.errors import InputError
from gpuga.io import names
from gpuga.io.joining import joined_columns
from gpuga.io.table import as_numbers, find_column, is_missing
from gpuga.io.text import existing
from gpuga.settings import Covariates

MOST_LEVELS = 200


def covariate_columns(
    people: People, settings: Covariates, required: tuple[str, ...], notes: Notes
) -> tuple[dict[str, Texts], Indices]:
    """Return the covariates' texts, and the people to analyse: those whom their file lists."""
    available = people.columns
    wanted = [*settings.columns, *settings.categorical]
    where = "the input"
    present: Indices = np.arange(len(people))
    if settings.file:
        path = existing(settings.file, "covariates.file")
        columns, absent = joined_columns(path, people, notes)
        available = available | columns
        where = f"{path} or the input"
        present = np.delete(present, absent)
        if len(absent):
            notes.add(f"No covariates: dropped {len(absent):,} people; {len(present):,} remain.")
        if not settings.columns:
            wanted += [
                name
                for name in columns
                if names.heading_key(name) not in (*names.FAMILY, *names.STATUS, *names.ROW_NUMBER)
            ]
    chosen = [
        find_column(name, list(available), "covariates.columns", where)
        for name in (*wanted, *required)
    ]
    return {name: available[name][present] for name in chosen}, present


def check_not_mistyped(name: str, cells: Texts, numbers: Floats, remedy: str) -> None:
    """Refuse a column of numbers with a stray word in it, which would pass for categories."""
    words = np.flatnonzero(np.isnan(numbers))
    words = words[~is_missing(cells[words])]
    if 0 < len(words) <= 0.1 * np.isfinite(numbers).sum() and len(np.unique(numbers)) > 10:
        raise InputError(
            f"Column {name} holds numbers, but person {words[0] + 1} has {cells[words[0]]!r}. "
            f"Correct it, write NA, or {remedy}."
        )


def to_confounders(
    columns: dict[str, Texts], groups: Indices, settings: Covariates, notes: Notes
) -> Confounders:
    """Read each column as numbers or as labels. Having no value counts as a label of its own."""
    numeric, categorical, described = {}, {}, []
    labelled = {name.lower() for name in settings.categorical}
    for name, cells in columns.items():
        numbers, missing = as_numbers(cells), is_missing(cells)
        if name.lower() not in labelled:
            check_not_mistyped(name, cells, numbers, "list it in covariates.categorical")
        gaps = f", {missing.sum():,} missing" if missing.any() else ""
        if (
            name.lower() in labelled
            or np.isnan(numbers[~missing]).any()
            or len(set(numbers[~missing])) <= 2
        ):
            spelling = {cell.lower(): cell for cell in cells[::-1]}
            labels = [
                spelling[cell.lower()] if np.isnan(x) else f"{x:g}"
                for cell, x in zip(cells, numbers, strict=True)
            ]
            categorical[name] = np.where(missing, "(missing)", np.array(labels, object))
            if (levels := len(set(categorical[name]))) > min(MOST_LEVELS, max(2, len(cells) / 4)):
                raise InputError(
                    f"Covariate {name} has {levels:,} different labels ({some(labels, 3)}), too "
                    "many to adjust for. Merge the rare ones, or name the others with "
                    "covariates.columns."
                )
            described.append(f"{name} ({levels} levels{gaps})")
            continue
        known = numbers[~missing]
        numeric[name] = np.where(missing, 0, (numbers - known.mean()) / known.std())
        if missing.any():
            numeric[f"{name} is missing"] = missing.astype(np.float64)
        described.append(f"{name} (numeric{gaps})")
    if described:
        notes.add(f"Covariates: {some(described, 30)}.")
    return Confounders(groups, numeric, categorical)
