"""Read the genotypes that the settings ask for, from files or from a data frame."""

from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from types import ModuleType
from typing import Any

import pandas as pd

from gpuga import progress
from gpuga.arrays import Texts
from gpuga.device import GPU_BACKENDS, import_rapids
from gpuga.errors import InputError
from gpuga.genotypes import Genotypes, Samples
from gpuga.io.chromosomes import HUMAN_AUTOSOMES
from gpuga.io.formats import reading
from gpuga.io.formats.file_sets import locate_all
from gpuga.io.formats.tabular.genotype_table import read_genotype_table
from gpuga.io.genes.gene_files import read_genes
from gpuga.io.request import Request
from gpuga.io.selection import chosen_regions, chosen_samples, variant_filters
from gpuga.io.tables.joining import joined_columns
from gpuga.io.tables.table import table_of_frame
from gpuga.io.text import existing
from gpuga.notes import Unlogged
from gpuga.progress import log
from gpuga.settings import Analysis, Exposed, GeneSettings, Sourcing


def _frame_library(settings: Sourcing) -> ModuleType:
    """Return cuDF if it would read a large table for a GPU backend, and else pandas."""
    on_gpu = isinstance(settings, Analysis) and settings.backend in GPU_BACKENDS
    if on_gpu and settings.input and find_spec("cudf"):
        sets = locate_all(settings.input, settings.sample_file)
        if any(reading.is_large_table(each) for each in sets):
            return import_rapids("cudf")
    return pd


def _side_columns(settings: Sourcing, samples: Samples) -> dict[str, Texts]:
    """Return the columns of the files that can give people's sex."""
    columns: dict[str, Texts] = {}
    files = {"pheno.file": settings.pheno.file, "clinical": getattr(settings, "clinical", None)}
    for setting, name in files.items():
        if name:
            path = existing(name, setting)
            columns |= joined_columns(path, samples, settings.table.id, Unlogged())[0]
    return columns


def request_for(settings: Sourcing) -> Request:
    """Return what `settings` ask of a reader."""
    traits = column if isinstance(column := settings.pheno.column, list) else [column]
    roles = [settings.groups, *traits, *settings.select.ignore_columns]
    roles += settings.exposures if isinstance(settings, Exposed) else []
    request = Request(table=settings.table, autosomes=settings.autosome_count)
    request.not_genotypes, request.frames = frozenset(filter(None, roles)), _frame_library(settings)
    regions = chosen_regions(settings)
    request.variant_filters = variant_filters(settings.select, regions, request)
    request.regions = regions.get("select.genes", regions.get("select.region"))
    request.ends = {} if settings.genes.file else None
    if settings.select.keep or settings.select.remove or settings.select.part:
        request.sample_filter = lambda samples: chosen_samples(settings, samples, request.notes)
    request.side_columns = partial(_side_columns, settings)
    return request


def check_input_fits(settings: Sourcing) -> None:
    """Refuse an input whose selected part cannot fit, without reading its genotypes."""
    request = request_for(settings)
    request.notes = Unlogged()
    reading.check_sets_fit(locate_all(settings.input, settings.sample_file), request)


def with_genes[Read: Genotypes](
    genotypes: Read, settings: GeneSettings, request: Request | None = None
) -> Read:
    """Add any genes of `genes.file`. The `request` that read the genotypes knows more of them."""
    if not (genes := read_genes(settings)):
        return genotypes
    if request is None:
        request = Request(ends={})
        request.chosen_variants(genotypes.variants)
    genes = replace(genes, autosomes=genotypes.autosomes or HUMAN_AUTOSOMES)
    if settings.check_build:
        if request.genetic_map:
            raise InputError(
                "The input's map is taken to be in centimorgans, which place no marker near a "
                "gene. Leave out genes.file or, if it is in megabases, set genes.check_build=false."
            )
        ends = dict.fromkeys(request.chromosomes, 0) | (request.ends or {})
        whole = not request.variant_filters
        genes.check_build(ends, request.build, genotypes.variants if whole else None)
    return replace(genotypes, genes=genes)


def read_genotypes(frame: Any, settings: Sourcing, request: Request) -> Genotypes:
    """Read a data frame, or else `settings.input`."""
    if frame is not None:
        table = table_of_frame(frame)
        genotypes = reading.finished(read_genotype_table(table, request), table.label, request)
        return replace(genotypes, label="the data frame")
    sets = locate_all(settings.input, settings.sample_file)
    if request.frames is not pd:
        log.info("Large tables are read with cuDF.")
    with progress.stage("Reading"):
        genotypes = reading.read_sets(sets, request)
    # The file that lists the people is the one that messages about them should name.
    return replace(genotypes, label=str(sets[0].files[0 if sets[0].format == "ped" else -1]))
