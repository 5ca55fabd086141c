"""A cohort made ready for analysis, by steps that never look at status."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from gpuga import progress
from gpuga.data.arrays import Floats, Indices
from gpuga.data.cohort import Cohort
from gpuga.data.features import Features
from gpuga.data.notes import Notes, shareable_labels
from gpuga.prepare import ancestry
from gpuga.prepare.confounders import Confounders
from gpuga.prepare.duplicates import duplicate_pairs
from gpuga.prepare.imputation import Imputation
from gpuga.prepare.kinship import joined_families, with_relatives
from gpuga.settings import Covariates

_STANDS_OUT = 1.3
"""A component is structure if its eigenvalue is this many times the largest of noise."""


@dataclass(frozen=True)
class Study:
    """A cohort with its missing calls imputed and its confounders known."""

    cohort: Cohort
    imputation: Imputation
    confounders: Confounders
    components: ancestry.Components | None = None
    genome_wide: bool = False  # whether ancestry and inflation can be measured

    @property
    def features(self) -> Features:
        """The variants, with no call missing."""
        return self.imputation.features


def _with_duplicates(
    cohort: Cohort, unlinked: Indices, confounders: Confounders, notes: Notes
) -> Confounders:
    """Put each person's repeated samples in one group."""
    samples = len(cohort.status)
    pairs = duplicate_pairs(cohort.planes, unlinked, samples)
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
    cohort: Cohort, features: Features, unlinked: Indices, confounders: Confounders, notes: Notes
) -> Confounders:
    families, least = with_relatives(cohort.planes, features, unlinked, confounders.families)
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


def prepare_study(
    cohort: Cohort, confounders: Confounders, settings: Covariates, notes: Notes
) -> Study:
    """Impute missing calls, and add undeclared relatives and ancestry to the confounders."""
    imputation = Imputation(cohort.planes, cohort.variants, len(cohort.samples))
    features, components = imputation.features, None
    if not len(features):
        return Study(cohort, imputation, confounders)
    with progress.stage("Measuring ancestry and kinship"):
        unlinked = ancestry.unlinked_variants(features, cohort.variants)
        if settings.find_relatives:
            confounders = _with_duplicates(cohort, unlinked, confounders, notes)
            confounders = _with_relatives(cohort, features, unlinked, confounders, notes)
        genome_wide = len(unlinked) >= ancestry.LEAST_FOR_COMPONENTS
        # With few people, ten components would tell the classes apart by chance.
        if genome_wide and (count := min(settings.pcs, max(1, len(cohort.samples) // 20))):
            components = ancestry.principal_components(features, unlinked, count)
            confounders = _with_components(confounders, components)
            notes.add(
                f"Ancestry is adjusted for, by {count} principal components of {len(unlinked):,} "
                "unlinked variants."
            )
        elif settings.pcs:
            notes.add(
                f"Ancestry is not adjusted for: that takes {ancestry.LEAST_FOR_COMPONENTS:,} "
                f"unlinked common variants, and there are {len(unlinked):,}."
            )
        else:
            notes.add("Ancestry is not adjusted for (covariates.pcs=0).")
    return Study(cohort, imputation, confounders, components, genome_wide)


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
