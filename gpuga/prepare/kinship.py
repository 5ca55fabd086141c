"""Undeclared relatives, from unlinked common variants."""

import numpy as np
from scipy import sparse, special
from scipy.sparse.csgraph import connected_components

from gpuga.data.arrays import Bits, Floats, Indices, numbered
from gpuga.data.planes import all_missing, by_genotype, person_lines, wide
from gpuga.kernels.cpu import run_on_rows
from gpuga.kernels.kinship import find_kin, kinship_of_pairs
from gpuga.kernels.team import PADDING, Array
from gpuga.kernels.transpose import LINE, LINE_VARIANTS

_LEAST_FOR_KINSHIP = 100
_SECOND_DEGREE, _SIBLINGS, _DUPLICATE = 2**-3.5, 2**-2, 2**-1.5
_PREVIEW_WORDS = 64


def _by_sample(planes: Bits, samples: int) -> Bits:
    """Return [sample, genotype, word] bits, with a bit for each variant in some order."""
    padded = np.concatenate([planes, all_missing(-len(planes) % LINE_VARIANTS, samples)])
    variants = np.arange(len(padded)).reshape(-1, LINE_VARIANTS)
    lines = person_lines(padded, variants, np.arange(samples), samples).view(np.uint16)
    halves = lines.reshape(len(lines), -1, LINE, 2)[:, :samples].transpose(1, 3, 0, 2)
    turned = np.ascontiguousarray(halves).reshape(samples, 2, -1).view(np.uint32)
    return by_genotype(turned, len(padded))


def _tiles(turned: Bits) -> Array:
    """Lay people side by side, as `find_kin` previews them."""
    padded = np.pad(turned, ((0, -len(turned) % PADDING), (0, 0), (0, 0))).view(np.int32)
    return np.ascontiguousarray(padded.reshape(-1, PADDING, *turned.shape[1:]).swapaxes(1, 3))


def _least_kinship(turned: Bits, heterozygosity: Floats) -> float:
    """Return the kinship that unrelated pairs are unlikely to reach, or second degree if higher."""
    rng = np.random.default_rng(0)
    pairs = rng.integers(len(turned), size=(20_000, 2))
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    kinships = np.empty(len(pairs))
    run_on_rows(kinship_of_pairs, len(pairs), wide(turned), pairs, kinships)
    # The upper shoulder measures spread in spite of relatives above and other populations below.
    one_sd, two_sd = np.quantile(kinships, special.ndtr([1, 2]))
    in_theory = np.sqrt(3 * (heterozygosity**2).sum()) / (2 * heterozygosity.sum())
    z = -special.ndtri(0.1 / len(turned) ** 2)
    # In a closed herd the shoulder is itself made of kin, and must not hide the siblings.
    return float(max(_SECOND_DEGREE, z * in_theory, min(z * (two_sd - one_sd), _SIBLINGS)))


def joined_families(families: Indices, ones: Indices, others: Indices) -> Indices:
    """Return the groups, with those of each pair of people made one."""
    ends = families[ones], families[others]
    links = sparse.coo_array((np.ones(len(ones)), ends), shape=(len(families), len(families)))
    return numbered(connected_components(links, directed=False)[1][families].tolist())


def with_relatives(planes: Bits, means: Floats, families: Indices) -> tuple[Indices, float | None]:
    """Merge the groups of people whom unlinked variants, with these `means`, show to be close kin.

    Returns the groups and the least kinship sought, or None if the variants are too few to tell.
    """
    if len(planes) < _LEAST_FOR_KINSHIP:
        return families, None
    samples = len(families)
    turned = _by_sample(planes[np.random.default_rng(0).permutation(len(planes))], samples)
    least = _least_kinship(turned, means * (1 - means / 2))
    preview = _tiles(turned[:, :, :_PREVIEW_WORDS])
    while least <= _DUPLICATE * 1.25:
        kin = np.full((samples, 8), -1)
        run_on_rows(find_kin, samples, wide(turned), preview, least, kin)
        sample, slot = np.nonzero(kin >= 0)
        merged = joined_families(families, sample, kin[sample, slot])
        # In an inbred cohort distant kin chain everyone together, and no folds could be drawn.
        if np.bincount(merged).max() <= max(samples / 20, 2 * np.bincount(families).max(), 12):
            return merged, least
        least *= 1.25
    return families, None
