"""A sample of all of an input's variants, for the ancestry and kinship that a selection hides."""

from dataclasses import replace
from typing import Any

import pandas as pd

from gpuga.data.genotypes import Genotypes
from gpuga.data.notes import Unlogged
from gpuga.data.planes import genotype_totals
from gpuga.io.chromosomes import ALL_NUMBERS, plain_chromosomes
from gpuga.io.loading import read_genotypes, request_for
from gpuga.io.request import Request
from gpuga.io.selection import dropped_by
from gpuga.prepare.ancestry import MOST_CANDIDATES
from gpuga.prepare.sex_linkage import sex_linkage
from gpuga.settings import Analysis, Covariates, Reading

_MOST_CALLS = 2e9
_LEAST_CALLED = 0.8


def sample_whole_file(
    frame: Any, settings: Reading, selected: Genotypes, request: Request
) -> Genotypes | None:
    """Read the input again without `select.region` and `select.extract`, if they dropped any."""
    uses = settings.covariates if isinstance(settings, Analysis) else Covariates()
    if not (uses.pcs or uses.find_relatives):
        return None
    if not (dropped := dropped_by(request, "select.region", "select.extract")):
        return None
    wanted = min(MOST_CANDIDATES, _MOST_CALLS / len(selected.samples))
    share = wanted / (dropped + len(selected.variants))
    unselected = replace(settings, select=replace(settings.select, region=None, extract=None))
    again = request_for(unselected)
    again.notes, again.mixed = Unlogged(), request.mixed
    again.not_genotypes = request.not_genotypes
    # The draw goes by the id, so that it is the same in any order and any format.
    again.variant_filters.append(
        lambda variants: pd.util.hash_array(variants.ids, categorize=False) / 2**64 < share
    )
    return read_genotypes(frame, unselected, again)


def fit_for_ancestry(sample: Genotypes, status_column: str | None, sexes: Any) -> Genotypes:
    """Keep the autosomal variants that are well called."""
    chromosomes = plain_chromosomes(sample.variants.chromosomes, sample.autosomes or ALL_NUMBERS)
    linkage = sex_linkage(sample.planes, chromosomes, sexes)
    called = genotype_totals(sample.planes, len(sample.samples)).sum(axis=1)
    unfit = linkage.by_name | linkage.by_genotypes | (sample.variants.ids == status_column)
    return sample.with_variants(~unfit & (called >= _LEAST_CALLED * len(sample.samples)))
