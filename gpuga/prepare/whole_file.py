"""A sample of all of an input's variants, for the ancestry and kinship that a selection hides."""

from dataclasses import replace
from typing import Any

import numpy as np

from gpuga.genotypes import Genotypes
from gpuga.io.chromosomes import ALL_NUMBERS, plain_chromosomes
from gpuga.io.formats.file_sets import locate_all
from gpuga.io.loading import read_genotypes, request_for
from gpuga.io.request import Request
from gpuga.io.selection import dropped_by
from gpuga.notes import Unlogged
from gpuga.prepare.ancestry import MOST_CANDIDATES
from gpuga.prepare.sex_linkage import sex_linkage
from gpuga.settings import Analysis, Covariates, GeneSettings, Reading

_MOST_CALLS = 2e9
_MOST_SOUGHT_CALLS, _LEAST_SOUGHT, _MOST_SOUGHT = 2e7, 3000, 5000
"""Through an index fewer variants are sampled, but evenly, so that few of them are in LD."""
_LEAST_CALLED = _LEAST_INFO = 0.8


def sample_whole_file(
    frame: Any, settings: Reading, selected: Genotypes, request: Request
) -> Genotypes | None:
    """Read the input again without the choice of regions, genes or a list, if that dropped any."""
    uses = settings.covariates if isinstance(settings, Analysis) else Covariates()
    dropped = dropped_by(request, "select.region", "select.genes", "select.extract")
    if not ((uses.pcs or uses.find_relatives) and (dropped or request.indexed_bytes)):
        return None
    everything = replace(settings.select, region=[], genes=[], extract=None)
    unselected = replace(settings, select=everything, genes=GeneSettings())
    again, people = request_for(unselected), len(selected.samples)
    again.notes, again.mixed = Unlogged(), request.mixed
    again.not_genotypes = request.not_genotypes
    again.share = min(MOST_CANDIDATES, _MOST_CALLS / people) / (dropped + len(selected.variants))
    if request.indexed_bytes:
        sets = locate_all(settings.input, settings.sample_file)
        size = sum(each.files[0].stat().st_size for each in sets)
        wanted = np.clip(_MOST_SOUGHT_CALLS / people, _LEAST_SOUGHT, _MOST_SOUGHT)
        again.records_per_byte = float(wanted / size)
    return read_genotypes(frame, unselected, again)


def fit_for_ancestry(sample: Genotypes, status_column: str | None, sexes: Any) -> Genotypes:
    """Keep the autosomal variants that are well called."""
    chromosomes = plain_chromosomes(sample.variants.chromosomes, sample.autosomes or ALL_NUMBERS)
    linkage = sex_linkage(sample.calls, chromosomes, sexes)
    called = sample.calls.totals().sum(axis=1)
    unfit = linkage.linked | (sample.variants.ids == status_column)
    unfit |= sample.variants.info < _LEAST_INFO
    return sample.with_variants(~unfit & (called >= _LEAST_CALLED * len(sample.samples)))
