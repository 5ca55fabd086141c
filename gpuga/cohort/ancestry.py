"""Principal components and undeclared relatives, from unlinked common variants."""

from typing import NamedTuple

import numpy as np
from scipy import sparse, special
from scipy.sparse.csgraph import connected_components

from gpuga.cohort.cohort import Variants, numbered
from gpuga.cohort.ld import Linkage
from gpuga.cohort.planes import (
    Bits,
    Floats,
    Indices,
    allele_counts,
    blocks,
    pack,
    unpack,
    wide,
    word_count,
)
from gpuga.kernels import bits
from gpuga.kernels.cpu import run_on_rows

LEAST_FOR_COMPONENTS = 1000
_LEAST_FOR_KINSHIP = 100
_MOST_CANDIDATES, _MOST_KEPT = 40_000, 10_240
_SECOND_DEGREE, _DUPLICATE = 2**-3.5, 2**-1.5
_ITERATIONS = 6


def _thinned(variants: Indices, most: int) -> Indices:
    return variants[np.linspace(0, len(variants) - 1, min(most, len(variants))).astype(int)]


def unlinked_variants(linkage: Linkage, variants: Variants) -> Indices:
    """Return variants with a frequency of 5% or more, pruned for LD and spread along the genome."""
    order = variants.genome_order()
    common = order[np.minimum(linkage.means, 2 - linkage.means)[order] >= 0.1]
    return _thinned(linkage.prune(_thinned(common, _MOST_CANDIDATES)), _MOST_KEPT)


class Components(NamedTuple):
    """Principal components."""

    scores: Floats  # [person, component], each with variance 1
    strengths: Floats  # each eigenvalue over the largest that noise would give


def principal_components(linkage: Linkage, variants: Indices, count: int) -> Components:
    """Find the leading components by subspace iteration (Halko et al. 2011), a block at a time."""
    people = linkage.people
    width = min(count + 10, people - 1)
    basis = np.random.default_rng(0).standard_normal((people, width))
    for _ in range(_ITERATIONS):
        basis = np.linalg.qr(basis - basis.mean(axis=0))[0]
        single, product = basis.astype(np.float32), np.zeros_like(basis)
        for block in blocks(len(variants), min(people, 20_000)):
            calls = allele_counts(linkage.planes[variants[block]], people).astype(np.float32)
            precision = (1 / linkage.variances[variants[block], None].clip(1e-3)).astype(np.float32)
            product += calls.T @ (calls @ single * precision)
        # The basis is centred, so centring the product is the same as centring the calls.
        previous, basis = basis, (product - product.mean(axis=0)) / len(variants)
    values, vectors = np.linalg.eigh(previous.T @ basis)
    scores = basis @ vectors[:, ::-1][:, :count]
    noise = (1 + np.sqrt(people / len(variants))) ** 2
    return Components(scores / scores.std(axis=0).clip(1e-12), values[::-1][:count] / noise)


def _by_person(planes: Bits, variants: Indices, people: int) -> Bits:
    """Return planes with people in the place of variants."""
    turned = np.zeros((people, 3, word_count(len(variants))), np.uint32)
    for start in range(0, len(variants), 256):
        words = pack(np.ascontiguousarray(unpack(planes[variants[start : start + 256]], people).T))
        turned[:, :, start // 32 : start // 32 + words.shape[2]] = words
    return turned


def _least_kinship(turned: Bits, heterozygosity: Floats) -> float:
    """Return the kinship that unrelated pairs are unlikely to reach, or second degree if higher."""
    rng = np.random.default_rng(0)
    pairs = rng.integers(len(turned), size=(20_000, 2))
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    kinships = np.empty(len(pairs))
    run_on_rows(bits.kinship_of_pairs, len(pairs), wide(turned), pairs, kinships)
    # The upper shoulder measures spread in spite of relatives above and other populations below.
    one_sd, two_sd = np.quantile(kinships, special.ndtr([1, 2]))
    in_theory = np.sqrt(3 * (heterozygosity**2).sum()) / (2 * heterozygosity.sum())
    chance = -special.ndtri(0.1 / len(turned) ** 2) * max(two_sd - one_sd, in_theory)
    return float(max(_SECOND_DEGREE, chance))


def with_relatives(
    planes: Bits, linkage: Linkage, variants: Indices, groups: Indices
) -> tuple[Indices, float | None]:
    """Merge the groups of people whose calls in `planes` show them to be close relatives.

    Returns the groups and the least kinship sought, or None if the variants are too few to tell.
    """
    if len(variants) < _LEAST_FOR_KINSHIP:
        return groups, None
    people = len(groups)
    shuffled = np.random.default_rng(0).permutation(variants)
    turned = _by_person(planes, shuffled, people)
    least = _least_kinship(turned, linkage.means[variants] * (1 - linkage.means[variants] / 2))
    while least <= _DUPLICATE * 1.25:
        kin = np.full((people, 8), -1)
        preview = wide(turned[:, :, :64])
        run_on_rows(bits.find_kin, people, wide(turned), preview, least, kin)
        person, slot = np.nonzero(kin >= 0)
        ends = groups[person], groups[kin[person, slot]]
        links = sparse.coo_array((np.ones(len(person)), ends), shape=(people, people))
        merged = connected_components(links, directed=False)[1][groups]
        # In an inbred cohort distant kin chain everyone together, and no folds could be drawn.
        if np.bincount(merged).max() <= max(people / 20, 2 * np.bincount(groups).max(), 12):
            return numbered(merged.tolist()), least
        least *= 1.25
    return groups, None
