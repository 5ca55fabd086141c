"""Covariates, from a file of their own or from the input's columns."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gpuga.arrays import Floats, Indices, Texts, numbered, texts
from gpuga.errors import InputError
from gpuga.genotypes import Variants
from gpuga.io.tables import names
from gpuga.io.tables.amounts import (
    as_measurements,
    check_no_codes,
    check_not_mistyped,
    is_word,
    without_codes,
)
from gpuga.io.tables.cells import CATEGORY, are_codes, as_labels, as_numbers, declared_kind
from gpuga.io.tables.ids import is_row_numbers
from gpuga.io.tables.joining import joined_columns
from gpuga.io.tables.pedigrees import declared_trios
from gpuga.io.tables.table import find_column
from gpuga.io.text import existing
from gpuga.notes import SMALLEST_GROUP, Notes, abridged, dropped_note, people
from gpuga.prepare.coding import Coding
from gpuga.prepare.study import Adjusted
from gpuga.settings import Analysis, Covariates, Replicating
from gpuga.stats.case_control import CaseControl
from gpuga.stats.cohort import Cohort
from gpuga.stats.confounders import Confounders

MOST_LEVELS = 200
_NEVER_COVARIATES = frozenset(("", *names.PERSON, *names.FAMILY, *names.PARENTS, *names.STATUS))


def is_status(name: str, cohort: Cohort) -> bool:
    """Say whether a column has the name of the one that the cohort's status came from."""
    own = cohort.status_column
    return own is not None and name.lower() == own.lower()


def _covariate_columns(
    cohort: Cohort, settings: Analysis | Replicating, modelled: list[str], notes: Notes
) -> tuple[dict[str, Texts], Indices]:
    """Return the covariates' texts, and the people to analyse: those whom their file lists."""
    samples, covariates = cohort.samples, settings.covariates
    available = samples.columns
    wanted = [*covariates.columns, *covariates.categorical]
    for name in *wanted, *modelled:
        if is_status(name, cohort):
            raise InputError(f"{name} is the status, so it cannot be a covariate. Leave it out.")
    where = "the input"
    present: Indices = np.arange(len(samples))
    if covariates.file:
        path = existing(covariates.file, "covariates.file")
        columns, absent = joined_columns(path, samples, settings.table.id, notes)
        available = available | columns
        where = f"{path} or the input"
        present = np.delete(present, absent)
        if len(absent):
            notes.add(dropped_note("No covariates", people(len(absent)), len(present)))
        if not covariates.columns:
            wanted += [
                name
                for name, cells in columns.items()
                if names.heading_key(name) not in _NEVER_COVARIATES
                and not is_status(name, cohort)
                and not is_row_numbers(name, cells[present])
            ]
    asked = *wanted, *cohort.required_covariates
    chosen = [find_column(name, list(available), "covariates.columns", where) for name in asked]
    for required in chosen[len(wanted) :]:  # X needs sex, which may be there under another name
        groups = numbered(available[required][present])
        if any(
            (numbered(available[name][present]) == groups).all() for name in chosen[: len(wanted)]
        ):
            chosen.remove(required)
    chosen += [
        find_column(name, list(available), "include or exposures", where) for name in modelled
    ]
    return {
        name: without_codes(available[name][present], covariates.missing) for name in chosen
    }, present


def _standardised(numbers: Floats) -> Floats:
    """Return numbers with mean 0 and variance 1, at any scale, and 0 for NaN."""
    scaled = numbers / np.nanmax(abs(numbers))
    return np.nan_to_num((scaled - np.nanmean(scaled)) / np.nanstd(scaled))


def _as_amounts(name: str, cells: Texts, labels: Texts, most_levels: float) -> Floats | None:
    """Return a column's numbers, or None if it is one of labels."""
    levels = len(set(labels) - {""})
    if (
        declared_kind(cells) == CATEGORY
        or levels <= 2
        or (are_codes(labels) and levels <= most_levels)
    ):
        return None
    numbers = as_measurements(name, cells)
    check_not_mistyped(name, cells, numbers, "list it in covariates.categorical")
    few = len(set(numbers[~np.isnan(numbers)])) <= 2
    return None if few or is_word(cells, numbers).any() else numbers


def _check_filled_down(name: str, labels: Texts) -> None:
    """Refuse a column that gives each label once, as merged cells do when saved as text."""
    given = labels[labels != ""]
    numbers = as_numbers(given)
    are_names = np.isnan(numbers).all() or np.isin(numbers, np.arange(len(given) + 1)).all()
    if are_names and 1 < len(given) == len(set(given)) <= len(labels) / SMALLEST_GROUP:
        raise InputError(
            f"Covariate {name} gives each of its {len(given)} labels to one person, and the other "
            f"{len(labels) - len(given):,} have none. If its cells were merged, write the label "
            "in every row; otherwise leave it out."
        )


def _to_confounders(
    columns: dict[str, Texts], families: Indices, settings: Covariates, notes: Notes
) -> Confounders:
    """Read each column as numbers or as labels. Having no value counts as a label of its own."""
    numeric, categorical, described = {}, {}, []
    labelled = {name.lower() for name in settings.categorical}
    most_levels = min(MOST_LEVELS, max(2, len(families) / 4))
    for name, cells in columns.items():
        labels = as_labels(cells)
        _check_filled_down(name, labels)
        numbers = (
            None if name.lower() in labelled else _as_amounts(name, cells, labels, most_levels)
        )
        missing = labels == "" if numbers is None else np.isnan(numbers)
        gaps = f", {missing.sum():,} missing" if missing.any() else ""
        if numbers is None:
            categorical[name] = np.where(missing, "(missing)", labels)
            if (levels := len(set(labels))) > most_levels:
                raise InputError(
                    f"Covariate {name} has {levels:,} different labels ({abridged(labels, 3)}), "
                    "too many to adjust for. Merge the rare ones, or name the others with "
                    "covariates.columns."
                )
            described.append(f"{name} ({levels} levels{gaps})")
        else:
            check_no_codes(numbers, f"Covariate {name}", "covariates.missing", settings.missing)
            numeric[name] = _standardised(numbers)
            if missing.any():
                numeric[f"{name} is missing"] = missing.astype(np.float64)
            described.append(f"{name} (numeric{gaps})")
    if described:
        notes.add(f"Covariates: {abridged(described, 30)}.")
    return Confounders(families, numeric, categorical)


def _with_usable_families(
    confounders: Confounders, outcome: CaseControl, least: int, notes: Notes
) -> Confounders:
    """Adjust for the groups instead of keeping them whole, if either class has fewer than `least`.

    So few groups are sites or cohorts more often than families. Groups that are mostly of one
    class cannot be adjusted for, and stay for the folds to refuse.
    """
    families = confounders.families
    by_class = outcome.tally(families).T
    if (np.count_nonzero(by_class, axis=1) >= np.minimum(least, by_class.sum(axis=1))).all():
        return confounders
    alone = replace(confounders, families=np.arange(len(families)))
    if np.count_nonzero(by_class) == 2:
        notes.add("The family column only repeats the status, so it names no families.")
        return alone
    if (2 * by_class[:, by_class.all(axis=0)].sum(axis=1) < by_class.sum(axis=1)).any():
        return confounders
    notes.add(
        f"The {families.max() + 1} families are too few to fill the folds, so they are adjusted "
        "for as a covariate instead."
    )
    return replace(alone, categorical=confounders.categorical | {"(group)": texts(families + 1)})


def _with_variants_as_columns(cohort: Cohort, wanted: list[str], notes: Notes) -> Cohort:
    """Turn the variants that are named as covariates into columns."""
    moved = np.any([cohort.variants.named(name) for name in wanted], axis=0)
    if not moved.any():
        return cohort
    ids = cohort.variants.ids[moved].tolist()
    if moved.all():
        raise InputError("covariates.columns names every variant, so none is left to analyse.")
    notes.add(f"Adjusted for, and not searched: {', '.join(ids)}.")
    calls = cohort.with_variants(moved).as_in_file().genotypes().T
    columns = {
        name: np.where(row < 0, "", texts(row)) for name, row in zip(ids, calls, strict=True)
    }
    samples = replace(cohort.samples, columns=cohort.samples.columns | columns)
    return replace(cohort.without_variants(moved), samples=samples)


def _in_full(names: list[str], variants: Variants) -> list[str]:
    """Replace the plain name of a multi-allelic marker by the ids of its alleles."""
    return [
        each for name in names for each in variants.ids[variants.named(name)].tolist() or [name]
    ]


def read_covariates(
    cohort: Cohort,
    settings: Analysis | Replicating,
    notes: Notes,
    include: Sequence[str] = (),
    exposures: Sequence[str] = (),
) -> Adjusted:
    """Return the cohort of the people who have covariates, and those with their families."""
    wanted = settings.covariates
    wanted = replace(wanted, columns=_in_full(wanted.columns, cohort.variants))
    include = _in_full(list(include), cohort.variants)
    cohort = _with_variants_as_columns(
        cohort, [*wanted.columns, *wanted.categorical, *exposures], notes
    )
    included = np.isin(include, cohort.variants.ids).tolist() if include else []
    variants = cohort.variants.find(list(dict.fromkeys(itertools.compress(include, included))))
    modelled = [
        *exposures,
        *(name for name, is_variant in zip(include, included, strict=True) if not is_variant),
    ]
    columns, present = _covariate_columns(
        cohort, replace(settings, covariates=wanted), modelled, notes
    )
    if len(present) < len(cohort.samples):
        cohort.response[present].check_varies(f"The part of the cohort in {wanted.file}")
        cohort = cohort.with_samples(present)
    confounders = _to_confounders(columns, cohort.families, wanted, notes)
    confounders = _with_usable_families(confounders, cohort.outcome, settings.least_families, notes)

    coded, exposed = {}, {name.strip().lower() for name in exposures}
    for name in dict.fromkeys(
        find_column(each, list(columns), "include", "the input") for each in modelled
    ):
        amounts = as_measurements(name, columns[name]) if name in confounders.numeric else None
        coding = Coding.of(name, columns[name], amounts, name.lower() in exposed)
        coded[coding] = coding.values(columns[name])
    levels = {each.name: each.levels(values) for each, values in coded.items() if each.exposure}
    trios = declared_trios(cohort.samples).affected(cohort.response)
    confounders = replace(confounders, exposures=levels)
    return Adjusted(cohort, confounders, coded, variants, columns, trios)
