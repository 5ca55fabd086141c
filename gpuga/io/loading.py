"""Read the genotypes that the settings ask for, from files or from a data frame."""

from dataclasses import replace
from importlib.util import find_spec
from types import ModuleType
from typing import Any

import pandas as pd

from gpuga import progress
from gpuga.data.genotypes import Genotypes
from gpuga.data.notes import Unlogged
from gpuga.device import GPU_BACKENDS, import_rapids
from gpuga.io import formats
from gpuga.io.genotype_table import read_genotype_table
from gpuga.io.request import Request
from gpuga.io.selection import chosen_samples, variant_filters
from gpuga.io.table import table_of_frame
from gpuga.progress import log
from gpuga.settings import Analysis, Exposed, Sourcing


def _frame_library(settings: Sourcing) -> ModuleType:
    """Return cuDF if it would read a large table for a GPU backend, and else pandas."""
    on_gpu = isinstance(settings, Analysis) and settings.backend in GPU_BACKENDS
    if on_gpu and settings.input and find_spec("cudf"):
        sets = formats.locate_all(settings.input)
        if any(formats.is_large_table(each) for each in sets):
            return import_rapids("cudf")
    return pd


def request_for(settings: Sourcing) -> Request:
    """Return what `settings` ask of a reader."""
    roles = [settings.groups, settings.pheno.column, *settings.select.ignore_columns]
    roles += settings.exposures if isinstance(settings, Exposed) else []
    request = Request(table=settings.table, autosomes=settings.autosome_count)
    request.not_genotypes, request.frames = frozenset(filter(None, roles)), _frame_library(settings)
    request.variant_filters = variant_filters(settings.select, request)
    if settings.select.keep or settings.select.remove:
        request.sample_filter = lambda samples: chosen_samples(settings, samples, request.notes)
    return request


def check_input_fits(settings: Sourcing) -> None:
    """Refuse an input whose selected part cannot fit, without reading its genotypes."""
    request = request_for(settings)
    request.notes = Unlogged()
    formats.check_sets_fit(formats.locate_all(settings.input), request)


def read_genotypes(frame: Any, settings: Sourcing, request: Request) -> Genotypes:
    """Read a data frame, or else `settings.input`."""
    if frame is not None:
        table = table_of_frame(frame)
        genotypes = formats.finished(read_genotype_table(table, request), table.label, request)
        return replace(genotypes, label="the data frame")
    sets = formats.locate_all(settings.input)
    if request.frames is not pd:
        log.info("Large tables are read with cuDF.")
    with progress.stage("Reading"):
        genotypes = formats.read_sets(sets, request)
    # The file that lists the people is the one that messages about them should name.
    return replace(genotypes, label=str(sets[0].files[0 if sets[0].format == "ped" else -1]))
