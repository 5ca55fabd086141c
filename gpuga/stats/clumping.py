"""Clumps: variants, or sets of them, that LD makes one finding."""

import itertools

import numpy as np

from gpuga.arrays import Indices
from gpuga.genotypes import PRUNED_R2, Features

MOST_CLUMPS = 500


def clumps(features: Features, sets: Indices, most: int = MOST_CLUMPS) -> Indices:
    """Number ranked [set, member] variants from 1, by the best set that they are in LD with.

    A set joins a better one if each of its variants is in LD with one of that set's. Past `most`
    clumps, the sets that are left get 0.
    """
    numbers, waiting = np.zeros(len(sets), np.int64), np.arange(len(sets))
    variants, places = np.unique(sets, return_inverse=True)
    members = range(sets.shape[1])
    turns = np.array(list(itertools.permutations(members)))
    for number in range(1, most + 1):
        if not len(waiting):
            break
        linked = (features.r2(variants, sets[waiting[0]]) > PRUNED_R2)[places[waiting]]
        joins = np.asarray(np.any(linked[:, members, turns].all(axis=2), axis=1))
        joins[0] = True
        numbers[waiting[joins]], waiting = number, waiting[~joins]
    return numbers


def leads(numbers: Indices) -> Indices:
    """Return the place of each clump's best set, given the ranked sets' numbers of clumps."""
    firsts = np.unique(numbers, return_index=True)[1]
    return firsts[numbers[firsts] > 0]


def lead_variants(features: Features, ranked: Indices, most: int = MOST_CLUMPS) -> Indices:
    """Return the best variant of each clump of some ranked ones."""
    return ranked[leads(clumps(features, ranked[:, None], most))]
