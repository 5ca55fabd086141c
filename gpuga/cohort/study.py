"""A cohort made ready for analysis, by steps that never look at status."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from gpuga import progress
from gpuga.cohort.ancestry import (
    LEAST_FOR_COMPONENTS,
    Components,
    principal_components,
    unlinked_variants,
)
from gpuga.cohort.cohort import Cohort, Notes, shareable_labels, texts
from gpuga.cohort.confounders import Confounders, effective_size
from gpuga.cohort.duplicates import duplicate_pairs
from gpuga.cohort.filling import Filled
from gpuga.cohort.planes import Floats, Indices, Status
from gpuga.cohort.relatives import joined_groups, with_relatives
from gpuga.settings import Covariates

_STANDS_OUT = 1.3


@dataclass(frozen=True)
class Study:
    """A cohort with its calls filled and its confounders known.

    Attributes:
        genome_wide: whether there are enough unlinked variants to measure ancestry and inflation.
    """

    cohort: Cohort
    filled: Filled
    confounders: Confounders
    components: Components | None
    genome_wide: bool


def with_usable_groups(
    confounders: Confounders, status: Status, least: int, notes: Notes
) -> Confounders:
    """Adjust for the groups instead of keeping them whole, if either class has fewer than `least`.

    So few groups are sites or cohorts more often than families. Groups that are mostly of one
    class cannot be adjusted for, and stay for the folds to refuse.
    """
    groups = confounders.groups
    by_class = np.array([np.bincount(groups, status == label) for label in (0, 1)])
    if (np.count_nonzero(by_class, axis=1) >= np.minimum(least, by_class.sum(axis=1))).all():
        return confounders
    alone = replace(confounders, groups=np.arange(len(groups)))
    if np.count_nonzero(by_class) == 2:
        notes.add("The family column only repeats the status, so it names no families.")
        return alone
    if (2 * by_class[:, by_class.all(axis=0)].sum(axis=1) < by_class.sum(axis=1)).any():
        return confounders
    notes.add(
        f"The {groups.max() + 1} families are too few to fill the folds, so they are adjusted for "
        "as a covariate instead."
    )
    return replace(alone, categorical=confounders.categorical | {"(group)": texts(groups + 1)})


def _with_duplicates(
    cohort: Cohort, unlinked: Indices, confounders: Confounders, notes: Notes
) -> Confounders:
    """Put each person's repeated samples in one group."""
    people = len(cohort.status)
    pairs = duplicate_pairs(cohort.planes, unlinked, people)
    if not len(pairs):
        return confounders
    individuals = joined_groups(np.arange(people), *pairs.T)
    notes.add(
        f"Duplicates: {people - 1 - individuals.max():,} samples repeat another's genotypes beyond "
        "chance, and are grouped with it."
    )
    groups = joined_groups(confounders.groups, *pairs.T)
    return replace(confounders, groups=groups, individuals=individuals)


def prepare(cohort: Cohort, confounders: Confounders, settings: Covariates, notes: Notes) -> Study:
    """Fill missing calls, and add undeclared relatives and ancestry to the confounders."""
    people = len(cohort.status)
    filled = Filled(cohort.planes, cohort.variants, people)
    components = None
    if not len(cohort.variants):
        return Study(cohort, filled, confounders, components, genome_wide=False)
    with progress.stage("Measuring ancestry and kinship"):
        unlinked = unlinked_variants(filled.linkage, cohort.variants)
        if settings.find_relatives:
            confounders = _with_duplicates(cohort, unlinked, confounders, notes)
            groups, least = with_relatives(
                cohort.planes, filled.linkage, unlinked, confounders.groups
            )
            if least is None:
                notes.add(
                    f"Undeclared relatives cannot be told from {len(unlinked):,} unlinked common "
                    "variants."
                )
            else:
                merged = confounders.groups.max() - groups.max()
                found = f"{merged:,} found, and grouped with their kin" if merged else "none found"
                notes.add(f"Undeclared relatives (kinship of {least:.2f} or more): {found}.")
            confounders = replace(confounders, groups=groups)
        genome_wide = len(unlinked) >= LEAST_FOR_COMPONENTS
        # With few people, ten components would tell the classes apart by chance.
        if genome_wide and (count := min(settings.pcs, max(1, people // 20))):
            components = principal_components(filled.linkage, unlinked, count)
            names = [f"ancestry PC{number + 1}" for number in range(count)]
            confounders = replace(
                confounders,
                numeric=confounders.numeric | dict(zip(names, components.scores.T, strict=True)),
                faint=frozenset(np.array(names)[components.strengths < _STANDS_OUT].tolist()),
            )
            notes.add(
                f"Ancestry is adjusted for, by {count} principal components of {len(unlinked):,} "
                "unlinked variants."
            )
        elif settings.pcs:
            notes.add(
                f"Ancestry is not adjusted for: that takes {LEAST_FOR_COMPONENTS:,} unlinked "
                f"common variants, and there are {len(unlinked):,}."
            )
        else:
            notes.add("Ancestry is not adjusted for (covariates.pcs=0).")
    return Study(cohort, filled, confounders, components, genome_wide)


def cohort_weights(confounders: Confounders, status: Status, notes: Notes) -> Floats:
    """Return everyone's weights, and note whom the covariates leave without any."""
    weights = confounders.weights(status)
    for name, labels in confounders.categorical.items():
        if levels := Counter(labels[~np.isin(labels, list(set(labels[weights > 0])))]):
            notes.add(
                f"{name}: {shareable_labels(levels)} {'has' if len(levels) == 1 else 'have'} only "
                f"cases or only controls, so {levels.total():,} people carry no weight."
            )
    if confounders.names:
        cases, controls = (effective_size(weights[status == label]) for label in (1, 0))
        notes.add(
            f"After weighting, the effective sample is {cases:,.0f} cases and {controls:,.0f} "
            "controls."
        )
    return weights
