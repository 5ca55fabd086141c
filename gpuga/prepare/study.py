"""A cohort made ready for analysis, by steps that never look at status."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpuga import progress
from gpuga.data.arrays import Bits, Flags, Floats, Indices
from gpuga.data.cohort import Cohort
from gpuga.data.features import NEAR_DUPLICATE_R2, Features
from gpuga.data.genotypes import Genotypes, Variants
from gpuga.data.notes import Notes, shareable_labels
from gpuga.prepare import ancestry
from gpuga.prepare.confounders import Confounders
from gpuga.prepare.duplicates import duplicate_pairs
from gpuga.prepare.imputation import Imputation
from gpuga.prepare.kinship import joined_families, with_relatives
from gpuga.settings import Covariates

_STANDS_OUT = 1.3
"""A component is structure if its eigenvalue is this many times the largest of noise."""


class Unlinked(NamedTuple):
    """Common variants from all of the input, pruned for LD and with no call missing."""

    variants: Variants
    planes: Bits


@dataclass(frozen=True)
class Study:
    """A cohort with its missing calls imputed and its confounders known."""

    cohort: Cohort
    imputation: Imputation
    confounders: Confounders
    unlinked: Unlinked
    components: ancestry.Components | None = None
    ancestry_measured: bool = False  # whether structure, if there is any, is adjusted for

    @property
    def genome_wide(self) -> bool:
        """Whether the variants that are analysed can show inflation."""
        return (
            self.cohort.whole_file is None and len(self.unlinked.variants) >= ancestry.GENOME_WIDE
        )

    @property
    def features(self) -> Features:
        """The variants, with no call missing."""
        return self.imputation.features

    @cached_property
    def distinct(self) -> Flags:
        """The variants that are no near-duplicate of an earlier one in the genome."""
        with progress.stage("Finding near-duplicate variants"):
            kept = self.features.prune(self.cohort.variants.genome_order(), NEAR_DUPLICATE_R2)
        return np.isin(np.arange(len(self.features)), kept)


def _with_duplicates(
    genotypes: Genotypes, unlinked: Indices, confounders: Confounders, notes: Notes
) -> Confounders:
    """Put each person's repeated samples in one group."""
    samples = len(genotypes.samples)
    pairs = duplicate_pairs(genotypes.planes, unlinked, samples)
    if not len(pairs):
        return confounders
    individuals = joined_families(np.arange(samples), *pairs.T)
    notes.add(
        f"Duplicates: {samples - 1 - individuals.max():,} samples repeat another's genotypes "
        "beyond chance, and are grouped with it."
    )
    families = joined_families(confounders.families, *pairs.T)
    return replace(confounders, families=families, individuals=individuals)


def _with_relatives(
    genotypes: Genotypes,
    features: Features,
    unlinked: Indices,
    confounders: Confounders,
    notes: Notes,
) -> Confounders:
    families, least = with_relatives(genotypes.planes, features, unlinked, confounders.families)
    if least is None:
        notes.add(
            f"Undeclared relatives cannot be told from {len(unlinked):,} unlinked common variants."
        )
    else:
        merged = confounders.families.max() - families.max()
        found = f"{merged:,} found, and grouped with their kin" if merged else "none found"
        notes.add(f"Undeclared relatives (kinship of {least:.2f} or more): {found}.")
    return replace(confounders, families=families)


def _with_components(confounders: Confounders, components: ancestry.Components) -> Confounders:
    names = [f"ancestry PC{number + 1}" for number in range(len(components.strengths))]
    return replace(
        confounders,
        numeric=confounders.numeric | dict(zip(names, components.scores.T, strict=True)),
        faint=frozenset(np.array(names)[components.strengths < _STANDS_OUT].tolist()),
    )


def _ancestry_note(components: ancestry.Components | None, unlinked: int, asked: int) -> str:
    variants = f"{unlinked:,} unlinked common variants"
    if not asked:
        return "Ancestry is not adjusted for (covariates.pcs=0)."
    if components:
        count = len(components.strengths)
        counted = "1 principal component" if count == 1 else f"{count} principal components"
        return f"Ancestry is adjusted for, by {counted} of {variants}."
    if unlinked >= ancestry.LEAST_TO_MEASURE:
        return f"No population structure stands out in {variants}, so none is adjusted for."
    return f"Ancestry is not adjusted for: it cannot be measured from {variants}."


def prepare_study(
    cohort: Cohort, confounders: Confounders, settings: Covariates, notes: Notes
) -> Study:
    """Impute missing calls, and add undeclared relatives and ancestry to the confounders."""
    samples, genome = len(cohort.samples), cohort.whole_file or cohort
    imputation = Imputation(cohort.planes, cohort.variants, samples)
    if not len(genome.variants):
        return Study(cohort, imputation, confounders, Unlinked(genome.variants, genome.planes))
    with progress.stage("Measuring ancestry and kinship"):
        features = imputation.features
        if cohort.whole_file:
            features = Imputation(genome.planes, genome.variants, samples).features
            notes.add(
                f"Ancestry and kinship are measured on {len(features):,} variants of the whole "
                "input."
            )
        rows = ancestry.unlinked_variants(features, genome.variants)
        if settings.find_relatives:
            confounders = _with_duplicates(genome, rows, confounders, notes)
            confounders = _with_relatives(genome, features, rows, confounders, notes)
        if components := ancestry.ancestry_components(genome, features, rows, settings.pcs):
            confounders = _with_components(confounders, components)
    notes.add(_ancestry_note(components, len(rows), settings.pcs))
    unlinked = Unlinked(genome.variants[rows], features.planes[rows])
    measured = settings.pcs > 0 and len(rows) >= ancestry.LEAST_TO_MEASURE
    return Study(cohort, imputation, confounders, unlinked, components, measured)


def cohort_weights(study: Study, notes: Notes) -> Floats:
    """Return everyone's weights, and note whom the covariates leave without any."""
    confounders, outcome = study.confounders, study.cohort.outcome
    weights = confounders.weights(outcome)
    for name, labels in confounders.categorical.items():
        if levels := Counter(labels[~np.isin(labels, list(set(labels[weights > 0])))]):
            notes.add(
                f"{name}: {shareable_labels(levels)} {'has' if len(levels) == 1 else 'have'} only "
                f"cases or only controls, so {levels.total():,} people carry no weight."
            )
    if confounders.names:
        controls, cases = outcome.effective_sizes(weights)
        notes.add(
            f"After weighting, the effective sample is {cases:,.0f} cases and {controls:,.0f} "
            "controls."
        )
    return weights
