"""Main effects, typed or not, that may be all that an interaction shows."""

import itertools
from collections.abc import Sequence

import numpy as np

from gpuga.arrays import Indices
from gpuga.genotypes import WINDOW
from gpuga.prepare.study import Study
from gpuga.stats.association import SingleTests
from gpuga.stats.null_model import NullModel
from gpuga.stats.terms import ADDITIVE, Term
from gpuga.stats.tester import Tester

CLOSE_BASES = 1_000_000
"""Variants this close may tag the same haplotype."""
CORRELATED_R2 = 0.05
"""Two variants this correlated may both tag a third that was not typed."""
_RIVALS = 5
"""So many nearby variants are tried as the explanation of an interaction."""


def _neighbours(study: Study, members: Sequence[int]) -> Indices:
    """Return the variants that lie near any of some members, themselves included."""
    variants, order = study.cohort.variants, study.genome_order
    near = np.zeros(len(variants), bool)
    for member in (each for each in members if each < len(variants)):
        place = int(np.flatnonzero(order == member)[0])
        near[order[max(0, place - WINDOW) : place + WINDOW + 1]] = True
        if variants.positions[member] > 0:
            distances = abs(variants.positions - variants.positions[member])
            close = np.flatnonzero(distances <= CLOSE_BASES)
            near[close[variants.chromosomes[close] == variants.chromosomes[member]]] = True
    return np.flatnonzero(near)


def rival_of(
    study: Study, tester: Tester, tests: SingleTests, term: Term, others: Sequence[Term]
) -> int | None:
    """Return a nearby variant whose main effect takes most of an interaction, if there is one."""
    model, columns = tester.beyond(tests.null, term, others), tester.columns([term])
    near = _neighbours(study, term.members)
    near = near[tests.usable[near] & ~np.isin(near, term.members)]
    strongest = np.argsort(-model.scores(study.features, near).tested().trend, kind="stable")
    rivals = near[strongest[:_RIVALS]].tolist()
    left = [
        model.extended(tester.columns([Term((each,), ADDITIVE)])).score_statistic(columns)
        for each in rivals
    ]
    if left and min(left) < model.score_statistic(columns) / 2:
        return int(rivals[np.argmin(left)])
    return None


def are_linked(study: Study, null: NullModel, members: Sequence[int]) -> bool:
    """Say whether two of some variants are in LD beyond the covariates, or both with a neighbour.

    Together they then mark a haplotype, and so any untyped variant on it.
    """
    features, chromosomes = study.features, study.cohort.variants.chromosomes
    for pair in itertools.combinations((each for each in members if each < len(features)), 2):
        near = _neighbours(study, pair) if len(set(chromosomes[list(pair)])) == 1 else pair
        axes = null.adjusted(features.dosages(list(pair)).T.astype(np.float64))
        axes *= null.deviations / np.linalg.norm(axes, axis=1, keepdims=True).clip(1e-6)
        # Against an outcome of length 1, a variant's statistic is its r2.
        both = [null.scores_of(each, features, np.r_[pair, near]).tested().trend for each in axes]
        r2 = np.minimum(*both).max()
        if r2 > CORRELATED_R2 and features.correlated(r2 * null.inside.mean()):
            return True
    return False
