"""From settings to a study."""

from dataclasses import replace
from typing import Any

import numpy as np

from gpuga.cohort.cohort import Cohort, Notes, check_classes, texts
from gpuga.cohort.study import Study, prepare, with_usable_groups
from gpuga.errors import InputError
from gpuga.io.covariates import covariate_columns, to_confounders
from gpuga.io.loading import load_cohort, request_for
from gpuga.settings import Analysis
from gpuga.workflows.read import frame_library


def _with_variants_as_columns(cohort: Cohort, wanted: list[str], notes: Notes) -> Cohort:
    """Turn the variants that are named as covariates into columns."""
    moved = np.isin(cohort.variants.ids, wanted) if wanted else np.zeros(1, bool)
    if not moved.any():
        return cohort
    ids = cohort.variants.ids[moved].tolist()
    if moved.all():
        raise InputError("covariates.columns names every variant, so none is left to analyse.")
    notes.add(f"Adjusted for, and not searched: {', '.join(ids)}.")
    calls = cohort.genotypes(ids).T
    columns = {
        name: np.where(row < 0, "", texts(row)) for name, row in zip(ids, calls, strict=True)
    }
    people = replace(cohort.people, columns=cohort.people.columns | columns)
    return replace(
        cohort, planes=cohort.planes[~moved], variants=cohort.variants[~moved], people=people
    )


def open_study(data: Any, settings: Analysis) -> tuple[Study, Notes]:
    """Read the cohort unless it is given, and prepare it."""
    cohort = data
    if not isinstance(data, Cohort):
        cohort = load_cohort(
            settings, data, request_for(settings, frame_library(settings, settings.backend))
        )
    notes, wanted = Notes(cohort.notes), settings.covariates
    cohort = _with_variants_as_columns(cohort, [*wanted.columns, *wanted.categorical], notes)
    columns, present = covariate_columns(cohort, settings, notes)
    if len(present) < len(cohort.status):
        check_classes(cohort.status[present], f"The part of the cohort in {wanted.file}")
        cohort = cohort.with_people(present)
    confounders = to_confounders(columns, cohort.groups, wanted, notes)
    confounders = with_usable_groups(confounders, cohort.status, settings.least_groups, notes)
    return prepare(cohort, confounders, wanted, notes), notes
