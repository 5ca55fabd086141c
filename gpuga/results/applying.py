"""Read what a stored model needs from new people: its variants, and its other columns."""

from typing import NamedTuple

import numpy as np

from gpuga.arrays import Floats, Indices, Texts
from gpuga.errors import InputError
from gpuga.genotypes import Calls, Dosed, Features, Genotypes, impute
from gpuga.io.tables.cells import is_missing
from gpuga.io.tables.table import find_column
from gpuga.notes import Notes, counted
from gpuga.prepare.harmonisation import harmonise
from gpuga.results.genome_model import StoredGenome
from gpuga.results.model import StoredModel
from gpuga.results.term_model import Levels, TermModel
from gpuga.settings import Applying


class Inputs(NamedTuple):
    """A model's variants and columns in new people."""

    called: Calls  # the panel's variants, with their missing calls
    markers: Features  # with none
    values: dict[str, Floats]  # of the columns
    levels: Levels  # of the variants and exposures; -1 only at other than markers
    missing: Indices  # each person's number of missing markers and columns
    unchecked: list[str]  # the markers whose coding could not be checked


def _filled_markers(stored: StoredModel, called: Calls) -> Features:
    filled = impute(called, stored.rules())
    return Dosed.beside(filled, called[: len(filled)]) if called.imputed else filled


def variant_levels(stored: StoredModel, called: Calls) -> Levels:
    """Return the dosages of the model's variants by id, with the markers' missing ones filled."""
    dosages = called.as_dosages().astype(np.float64)
    dosages[: len(stored.markers)] = _filled_markers(stored, called).as_dosages()
    return {each.id: row for each, row in zip(stored.variants, dosages, strict=True)}


def model_inputs(
    stored: StoredModel,
    genotypes: Genotypes,
    cells: dict[str, Texts],
    settings: Applying,
    notes: Notes,
) -> Inputs:
    """Harmonise the variants, fill the markers' missing calls, and find the columns in `cells`."""
    panel = stored.panel()
    called, unchecked = harmonise(panel, genotypes, settings.absent, settings.ambiguous, notes)
    levels, values = variant_levels(stored, called), {}
    markers = _filled_markers(stored, called)
    missing = called[: panel.markers].missing_by_sample()
    for coding in stored.codings:
        try:
            own = cells[find_column(coding.name, list(cells), "The model", "the input")]
        except InputError as error:
            raise InputError(f"{error} Give a table with it as clinical=.") from None
        values[coding.name] = coding.values(own)
        unknown = np.isnan(values[coding.name])
        if 2 * (strange := (unknown & ~is_missing(own)).sum()) > (~is_missing(own)).sum():
            expected = f"one of {', '.join(coding.labels)}" if coding.labels else "numbers"
            raise InputError(
                f"Column {coding.name} is not written as in training. Expected {expected}."
            )
        if strange:
            notes.add(
                f"{coding.name}: {counted(strange, 'value is', 'values are')} new to the model, "
                "which counts as missing."
            )
        missing += unknown
        if coding.exposure:
            levels[coding.name] = coding.levels(values[coding.name])
    return Inputs(called, markers, values, levels, missing, unchecked)


def table_scores(
    stored: StoredModel,
    levels: Levels,
    values: dict[str, Floats],
    terms: TermModel | None = None,
) -> Floats:
    """Return the part of each score that involves variants, by the model's terms or by others."""
    terms = terms or stored.terms
    assert terms
    counts = {each.id: each.genotype_counts for each in stored.variants}
    return terms.by_tables(levels, counts) + terms.by_slopes(levels, values)


def genome_scores(
    stored: StoredModel,
    genome: StoredGenome,
    calls: Calls,
    levels: Levels,
    values: dict[str, Floats],
) -> tuple[Floats, Floats]:
    """Return the genome's scores without ancestry and with it, given its harmonised calls."""
    dense, ancestry = genome.dense_scores(calls)
    scores = dense + table_scores(stored, levels, values, genome.terms)
    scores += genome.terms.by_columns(values)
    return scores, scores + ancestry
