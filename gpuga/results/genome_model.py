"""`genome.json` and `weights.tsv`: the genome's predictor.

It holds no one's genotypes. But dense weights, together with the cohort's genotypes, give away its
people's outcomes, so only their owner can read these files.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from gpuga.arrays import Floats, blocks
from gpuga.genotypes import Calls
from gpuga.predictors.genome import GenomePredictor
from gpuga.predictors.products import quadratic_form
from gpuga.prepare.harmonisation import Panel
from gpuga.prepare.study import Study
from gpuga.results.files import is_readable, read_versioned
from gpuga.results.model import MODEL_FORMAT, StoredModel, StoredVariant, panel_of, stored_variants
from gpuga.results.term_model import TermModel, term_model
from gpuga.stats.figures import GenomeFigures

GENOME_FILE = "genome.json"
LEAST_FOUND = 0.5
"""A score needs this share of the variants, and of their weights."""


class Coverage(NamedTuple):
    """The shares of the genome's variants, and of their weights, that an input has."""

    variants: float
    weights: float


@dataclass(frozen=True)
class StoredProducts:
    """See `predictors.products.Products`. The places are in the genome's variants."""

    places: list[int]
    axes: list[list[float]]
    matrix: list[list[float]]


@dataclass(frozen=True)
class StoredGenome:
    """A score is that of `terms`, plus the weights times the centred counts, plus the products.

    Attributes:
        format: as the model's.
        markers: those of the model that it was fitted with, whose variants its terms read.
        variants: those that have weights, and then some that show which strand a file is on.
        means: the allele counts that are subtracted, and that stand in for missing calls.
        weights: of an allele, without ancestry.
        ancestry: the weights that ancestry adds.
        terms: the intercept, any columns, and the findings that are not additive.
        products: the pairs short of significance, if they help.
        held_out: the figures of the run that fitted it.
    """

    format: int
    markers: list[str]
    variants: list[StoredVariant]
    means: list[float]
    weights: list[float]
    ancestry: list[float]
    terms: TermModel
    products: StoredProducts | None
    held_out: GenomeFigures | None

    def __post_init__(self) -> None:
        count = len(self.weights)
        whole = 0 < count == len(self.means) == len(self.ancestry) <= len(self.variants)
        if products := self.products:
            whole &= set(products.places) <= set(range(count))
            whole &= np.shape(products.axes) == (len(products.places), len(products.matrix))
            whole &= np.shape(products.matrix) == (len(products.matrix),) * 2
        if not (whole and self.terms.fits(self.markers, self.markers)):
            raise ValueError("its parts do not fit together")

    def panel(self) -> Panel:
        """Return the variants, as `harmonise` takes them. None of them is needed."""
        return panel_of(self.variants, 0, [])

    def coverage(self, calls: Calls) -> Coverage:
        """Say how much of it some harmonised calls have. A weight counts by its size in a score."""
        counts = np.array([each.genotype_counts for each in self.variants[: len(self.weights)]])
        means = np.array(self.means)[:, None]
        deviations = np.sqrt(np.average((np.arange(3) - means) ** 2, axis=1, weights=counts))
        found = calls[: len(counts)].totals().sum(axis=1) > 0
        sizes = abs(np.array(self.weights)) * deviations + 1e-300
        return Coverage(float(found.mean()), float(sizes @ found / sizes.sum()))

    def dense_scores(self, calls: Calls) -> tuple[Floats, Floats]:
        """Return what the weights and products give harmonised calls, and what ancestry adds."""
        means, weights = np.array(self.means), np.array([self.weights, self.ancestry])

        def centred(places: slice | list[int]) -> Floats:
            counts = calls.as_dosages(places)
            return np.where(counts < 0, 0, counts - means[places, None])

        own, ancestry = sum(
            (weights[:, part] @ centred(part) for part in blocks(len(means), 8 * calls.samples)),
            np.zeros((2, calls.samples)),
        )
        if stored := self.products:
            axes, parts = np.array(stored.axes), blocks(len(stored.places), 8 * calls.samples)
            along = sum(centred(stored.places[part]).T @ axes[part] for part in parts)
            own += quadratic_form(np.asarray(along), np.array(stored.matrix))
        return own, ancestry

    def weight_table(self) -> pd.DataFrame:
        """Return `weights.tsv`, as `plink2 --score` reads it."""
        rows = zip(self.variants, self.weights, strict=False)
        columns = ["variant", "allele", "weight"]
        return pd.DataFrame(
            [(each.id, each.counted, weight) for each, weight in rows], None, columns
        )


def store_genome(
    study: Study, predictor: GenomePredictor, model: StoredModel, held_out: GenomeFigures | None
) -> StoredGenome:
    """Return the stored form of the genome's predictor, which goes with the markers' `model`."""
    terms, scale = term_model(study, predictor.terms, [])
    rows, products = predictor.genome.rows, None
    if fitted := predictor.products:
        place = {row: at for at, row in enumerate(rows.tolist())}
        places = [place[row] for row in fitted.rows.tolist()]
        products = StoredProducts(places, fitted.axes.tolist(), (scale * fitted.matrix).tolist())
    return StoredGenome(
        MODEL_FORMAT,
        model.markers,
        stored_variants(study.cohort, rows.tolist()),
        study.features.means[rows].tolist(),
        (scale * predictor.weights).tolist(),
        (scale * predictor.ancestry).tolist(),
        terms,
        products,
        held_out,
    )


def load_genome(model_file: Path, model: StoredModel) -> StoredGenome | None:
    """Read the genome's predictor, if it lies beside its model and this user may read it."""
    path = model_file.with_name(GENOME_FILE)
    if not is_readable(path):
        return None
    genome = read_versioned(path, StoredGenome, MODEL_FORMAT, "predictor of the genome")
    return genome if genome.markers == model.markers else None
