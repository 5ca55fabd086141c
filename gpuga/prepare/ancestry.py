"""Unlinked common variants, and their principal components."""

from typing import NamedTuple

import numpy as np

from gpuga.data.arrays import Floats, Indices
from gpuga.data.features import Features
from gpuga.data.genotypes import Variants
from gpuga.data.planes import allele_counts, blocks

LEAST_FOR_COMPONENTS = 1000
_MOST_CANDIDATES, _MOST_KEPT = 40_000, 10_240
_ITERATIONS = 6


def _thinned(variants: Indices, most: int) -> Indices:
    return variants[np.linspace(0, len(variants) - 1, min(most, len(variants))).astype(int)]


def unlinked_variants(features: Features, variants: Variants) -> Indices:
    """Return variants with a frequency of 5% or more, pruned for LD and spread along the genome."""
    order = variants.genome_order()
    common = order[np.minimum(features.means, 2 - features.means)[order] >= 0.1]
    return _thinned(features.prune(_thinned(common, _MOST_CANDIDATES)), _MOST_KEPT)


class Components(NamedTuple):
    """Principal components."""

    scores: Floats  # [person, component], each with variance 1
    strengths: Floats  # each eigenvalue over the largest that noise would give


def principal_components(features: Features, variants: Indices, count: int) -> Components:
    """Find the leading components by subspace iteration (Halko et al. 2011), a block at a time."""
    samples = features.samples
    width = min(count + 10, samples - 1)
    basis = np.random.default_rng(0).standard_normal((samples, width))
    for _ in range(_ITERATIONS):
        basis = np.linalg.qr(basis - basis.mean(axis=0))[0]
        single, product = basis.astype(np.float32), np.zeros_like(basis)
        for block in blocks(len(variants), min(samples, 20_000)):
            calls = allele_counts(features.planes[variants[block]], samples).astype(np.float32)
            precision = (1 / features.variances[variants[block], None].clip(1e-3)).astype(
                np.float32
            )
            product += calls.T @ (calls @ single * precision)
        # The basis is centred, so centring the product is the same as centring the calls.
        previous = basis
        basis = (product - product.mean(axis=0)) / len(variants)
    values, vectors = np.linalg.eigh(previous.T @ basis)
    scores = basis @ vectors[:, ::-1][:, :count]
    noise = (1 + np.sqrt(samples / len(variants))) ** 2
    return Components(scores / scores.std(axis=0).clip(1e-12), values[::-1][:count] / noise)
