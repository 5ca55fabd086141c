"""Read the markers of a fitted model from other people's files."""

from typing import Any

import numpy as np

from gpuga.cohort.cohort import Notes, Texts
from gpuga.errors import InputError
from gpuga.io.alignment import Panel, align
from gpuga.io.loading import read_source, request_for
from gpuga.io.source import Source
from gpuga.schema import suggestion
from gpuga.settings import Sourcing
from gpuga.subgroups.columns import (
    Column,
    text_column,
)
from gpuga.workflows.markers import snp_columns


def read_for_model(
    settings: Sourcing, frame: Any, panel: Panel, others: list[str], notes: Notes
) -> tuple[Source, str]:
    """Read only what a model needs: the panel's variants, and the columns `others`."""
    request = request_for(settings)
    request.variant_filters.insert(0, panel.choose)
    request.mixed = True
    request.notes = notes
    request.surely_genotypes = frozenset(panel.variants.ids)
    request.not_genotypes |= frozenset(others)
    return read_source(settings, frame, request)


def columns_like(
    source: Source,
    cells: dict[str, Texts],
    panel: Panel,
    kinds: dict[str, str],
    choices: tuple[str, str],
    notes: Notes,
) -> tuple[list[Column], list[str]]:
    """Return new people's columns of the markers in `kinds`, given (`absent`, `ambiguous`).

    Also returns the SNPs whose coding could not be checked.
    """
    people, columns, unchecked = len(source.people), [], list[str]()
    if panel.markers:
        planes, unchecked = align(panel, source, *choices, notes)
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
    return columns, unchecked
