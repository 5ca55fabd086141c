"""Nearby variants whose main effect may be all that an interaction shows."""

import numpy as np

from gpuga.arrays import Indices
from gpuga.genotypes import WINDOW
from gpuga.prepare.study import Study
from gpuga.stats.association import SingleTests
from gpuga.stats.terms import ADDITIVE, TABLE, Term
from gpuga.stats.tester import Tester

CLOSE_BASES = 1_000_000
"""Variants this close may tag the same haplotype."""
_RIVALS, _MOST_CHALLENGED = 5, 50
"""So many nearby variants are tried as the explanation of each of so many clumps."""


def _rivals(study: Study, tests: SingleTests, members: Indices, order: Indices) -> Indices:
    """Return the variants near any of a set that are most strongly associated alone."""
    variants = study.cohort.variants
    near = np.zeros(len(variants), bool)
    for member in members[members < len(variants)]:
        place = int(np.flatnonzero(order == member)[0])
        near[order[max(0, place - WINDOW) : place + WINDOW + 1]] = True
        if variants.positions[member] > 0:
            close = np.flatnonzero(
                abs(variants.positions - variants.positions[member]) <= CLOSE_BASES
            )
            near[close[variants.chromosomes[close] == variants.chromosomes[member]]] = True
    near[members[members < len(variants)]] = False
    candidates = np.flatnonzero(near & tests.usable)
    return candidates[np.argsort(-tests.figures.trend[candidates], kind="stable")[:_RIVALS]]


def explaining_variants(study: Study, tester: Tester, tests: SingleTests, sets: Indices) -> Indices:
    """Return a nearby variant whose main effect takes most of each set's interaction, or -1."""
    order, found = study.cohort.variants.genome_order(), np.full(len(sets), -1)
    for at, members in enumerate(sets[:_MOST_CHALLENGED]):
        term, rivals = Term(tuple(members.tolist()), TABLE), _rivals(study, tests, members, order)
        left = [tester.test(term, [Term((each,), ADDITIVE)]).statistic for each in rivals.tolist()]
        if left and min(left) < tester.test(term, []).statistic / 2:
            found[at] = rivals[np.argmin(left)]
    return found
