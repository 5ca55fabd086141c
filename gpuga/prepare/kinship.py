"""Undeclared relatives, from unlinked common variants."""

import numpy as np
from scipy import sparse, special
from scipy.sparse.csgraph import connected_components

from gpuga.arrays import Floats, Indices, numbered
from gpuga.genotypes import Calls, Kinship

_LEAST_FOR_KINSHIP = 100
_SECOND_DEGREE, _FIRST_DEGREE, _SIBLINGS, _DUPLICATE = 2**-3.5, 2**-2.5, 2**-2, 2**-1.5


def _least_kinship(kinship: Kinship, samples: int, heterozygosity: Floats) -> float:
    """Return the kinship that unrelated pairs are unlikely to reach, or second degree if higher."""
    rng = np.random.default_rng(0)
    pairs = rng.integers(samples, size=(20_000, 2))
    kinships = kinship.of_pairs(pairs[pairs[:, 0] != pairs[:, 1]])
    # The upper shoulder measures spread in spite of relatives above and other populations below.
    one_sd, two_sd = np.quantile(kinships, special.ndtr([1, 2]))
    in_theory = np.sqrt(3 * (heterozygosity**2).sum()) / (2 * heterozygosity.sum())
    z = -special.ndtri(0.1 / samples**2)
    # In a closed herd the shoulder is itself made of kin, and must not hide the siblings.
    return float(max(_SECOND_DEGREE, z * in_theory, min(z * (two_sd - one_sd), _SIBLINGS)))


def joined_families(families: Indices, ones: Indices, others: Indices) -> Indices:
    """Return the groups, with those of each pair of people made one."""
    ends = families[ones], families[others]
    links = sparse.coo_array((np.ones(len(ones)), ends), shape=(len(families), len(families)))
    return numbered(connected_components(links, directed=False)[1][families].tolist())


def with_relatives(
    calls: Calls, means: Floats, families: Indices
) -> tuple[Indices, float | None, bool]:
    """Merge the groups of people whom unlinked variants, with these `means`, show to be close kin.

    Returns the groups, the least kinship sought (None if it cannot be told), and whether closer
    kin than second degree were so many that some of them had to be left apart.
    """
    if len(calls) < _LEAST_FOR_KINSHIP:
        return families, None, False
    samples, kinship = len(families), Kinship(calls, means)
    least = first = _least_kinship(kinship, samples, means * (1 - means / 2))
    pairs = kinship.likeliest_pairs()
    kinships = kinship.of_pairs(pairs)
    while least <= _DUPLICATE * 1.25:
        merged = joined_families(families, *pairs[kinships >= least].T)
        # In an inbred cohort distant kin chain everyone together, and no folds could be drawn.
        largest, declared = (int(np.bincount(each).max()) for each in (merged, families))
        if largest <= max(samples / 20, 2 * declared, 12):
            chained = merged.max() < families.max() / 2 and least > _FIRST_DEGREE
            return merged, least, bool(least > first or chained)
        least *= 1.25
    return families, None, least > first
