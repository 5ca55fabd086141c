"""Unlinked common variants, and their principal components."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from gpuga.arrays import Flags, Floats, Indices
from gpuga.genotypes import Features, Genotypes, Variants
from gpuga.hardware import thread_pool
from gpuga.stats.case_control import effective_size

GENOME_WIDE = 1000
"""With so many unlinked variants, no component can absorb one of them, and all are used."""
LEAST_TO_MEASURE = 30
"""Fewer unlinked variants can miss the difference between continents."""
_LEAST_FOR_COMPONENTS = 20
"""Among fewer, a component is too much the tested variant itself."""
_BEYOND_NOISE = 1.07
"""On a panel, a component's eigenvalue must be this many times the largest of noise."""
STANDS_OUT = 1.3
"""A component is structure if its eigenvalue is this many times the largest of noise."""
USUAL_COMPONENTS, _MOST_COMPONENTS, _BEYOND_THE_LAST = 10, 50, 1.5
_STRETCH_BASES, _LEAST_STRETCHES = 5_000_000, 7
"""LD cannot tie together so many stretches of this length."""
_LEAST_WAHLUND_Z, _LEAST_WAHLUND_SHARE = 2.0, 0.35
"""An excess of homozygotes must be this far beyond chance, and this share of what is due."""
MOST_CANDIDATES, _MOST_KEPT = 40_000, 10_240
_ITERATIONS, _AT_ONCE = 6, 128
DENOISED = " denoised"
_CLUSTERS, _CLUSTERING_STEPS = 16, 60
_NEGLIGIBLE_NOISE = 0.02
"""A component with less than this share of noise is taken as it is."""


def _thinned(variants: Indices, most: int) -> Indices:
    return variants[np.linspace(0, len(variants) - 1, min(most, len(variants))).astype(int)]


def unlinked_variants(features: Features, variants: Variants, autosomal: Flags) -> Indices:
    """Return autosomal variants at a frequency of 5% or more, pruned for LD and spread evenly."""
    order = variants.genome_order()
    order = order[autosomal[order]]
    common = order[np.minimum(features.means, 2 - features.means)[order] >= 0.1]
    return _thinned(features.prune(_thinned(common, MOST_CANDIDATES)), _MOST_KEPT)


class Components(NamedTuple):
    """Principal components."""

    scores: Floats  # [person, component], each with variance 1
    strengths: Floats  # each eigenvalue over the largest that noise would give
    denoised: Floats | None = None  # [person, component], where the variants are few

    @property
    def names(self) -> list[str]:
        """What they are called among the covariates."""
        return [f"ancestry PC{number + 1}" for number in range(len(self.strengths))]

    @property
    def covariates(self) -> dict[str, Floats]:
        """All that is adjusted for, by name."""
        denoised = () if self.denoised is None else zip(self.names, self.denoised.T, strict=True)
        named = dict(zip(self.names, self.scores.T, strict=True))
        return named | {name + DENOISED: each for name, each in denoised}


def principal_components(features: Features, variants: Indices, count: int) -> Components:
    """Find the leading components by subspace iteration (Halko et al. 2011), a block at a time."""
    samples = features.samples
    width = min(count + 10, samples - 1)
    basis = np.random.default_rng(0).standard_normal((samples, width))

    def product_over(share: Indices, single: NDArray[np.float32]) -> NDArray[np.float32]:
        product = np.zeros_like(single)
        for rows in np.array_split(share, len(share) // _AT_ONCE + 1):
            calls = features.calls(rows).T.astype(np.float32)
            precision = (1 / features.variances[rows, None].clip(1e-3)).astype(np.float32)
            product += calls.T @ (calls @ single * precision)
        return product

    shares = np.array_split(variants, len(variants) // (8 * _AT_ONCE) + 1)
    for _ in range(_ITERATIONS):
        basis = np.linalg.qr(basis - basis.mean(axis=0))[0]
        with thread_pool() as pool:
            parts = pool.map(partial(product_over, single=basis.astype(np.float32)), shares)
            product = sum(parts, np.zeros_like(basis))
        # The basis is centred, so centring the product is the same as centring the calls.
        previous = basis
        basis = (product - product.mean(axis=0)) / len(variants)
    values, vectors = np.linalg.eigh(previous.T @ basis)
    scores = basis @ vectors[:, ::-1][:, :count]
    noise = (1 + np.sqrt(samples / len(variants))) ** 2
    return Components(scores / scores.std(axis=0).clip(1e-12), values[::-1][:count] / noise)


def _stretches(variants: Variants, shares: Floats) -> float:
    """Return the number of equal stretches of the genome that are as concentrated as `shares`."""
    places = np.c_[variants.chromosome_numbers(), variants.positions // _STRETCH_BASES]
    stretch_of = np.unique(places, axis=0, return_inverse=True)[1]
    return effective_size(np.bincount(stretch_of, shares).astype(np.float64))


def _are_ancestry(genotypes: Genotypes, explained: Floats) -> Flags:
    """Tell components of ancestry from those of LD, given their [component, variant] r2.

    Ancestry spreads along the genome. Where positions cannot show that, it also makes a person's
    two alleles alike (Wahlund's effect), which LD does not.
    """
    counts = genotypes.calls.totals()
    called = counts.sum(axis=1).clip(1)
    frequencies = counts @ [0, 0.5, 1] / called
    inbreeding = 1 - counts[:, 1] / (2 * called * frequencies * (1 - frequencies)).clip(1e-9)
    accepted = np.zeros(len(explained), bool)
    for at, shares in enumerate(explained):
        # Of a component's eigenvalue, 1 is noise; and a variant's r2 with ancestry is about 2 F.
        due = shares * max(0, 1 - 1 / shares.sum()) / 2
        least_by_chance = _LEAST_WAHLUND_Z * np.sqrt(shares**2 @ (1 / called))
        wahlund = shares @ inbreeding > max(least_by_chance, _LEAST_WAHLUND_SHARE * shares @ due)
        if wahlund or _stretches(genotypes.variants, shares) >= _LEAST_STRETCHES:
            accepted[at], inbreeding = True, inbreeding - due
    return accepted


def denoised(scores: Floats, noise: Floats) -> Floats:
    """Return each person's expected scores without their `noise` variance (Zhong et al. 2022).

    Where people form populations, risk is a step along a noisy component, and no straight line.
    True scores are taken to lie at a few points, which are fitted by maximum likelihood.
    """
    points, count = scores / np.sqrt(noise), _CLUSTERS + 4 * scores.shape[1]
    by_first = np.argsort(points[:, 0], kind="stable")
    centres = points[by_first[np.linspace(0, len(points) - 1, count + 2).astype(int)[1:-1]]]
    sizes = np.ones(count)
    for _ in range(_CLUSTERING_STEPS):
        logs = points @ centres.T - (centres**2).sum(axis=1) / 2 + np.log(sizes)
        shares = special.softmax(logs, axis=1)
        sizes = shares.sum(axis=0) + 1e-9
        centres = shares.T @ points / sizes[:, None]
    return np.asarray(shares @ centres * np.sqrt(noise))


def _with_further(first: Components, features: Features, unlinked: Indices) -> Components:
    """Return more components if there are more populations than the `first` can tell apart.

    LD lifts every eigenvalue above the theory of noise, so the last of many stands for noise.
    """
    count, most = len(first.strengths), min(_MOST_COMPONENTS, features.samples // 20, len(unlinked))
    if not USUAL_COMPONENTS <= count < most or first.strengths[-1] < STANDS_OUT:
        return first
    scores, strengths, _ = principal_components(features, unlinked, most)
    needed = np.count_nonzero(strengths > max(_BEYOND_NOISE, _BEYOND_THE_LAST * strengths[-1]))
    return Components(scores[:, :needed], strengths[:needed]) if needed > count else first


def ancestry_components(
    genotypes: Genotypes, features: Features, unlinked: Indices, most: int, related: bool
) -> Components | None:
    """Return the components to adjust for: all on a genome, and on a panel those that stand out.

    If most people are `related`, further components are families, and are left to the mixed model.
    """
    # With few people, ten components would tell the classes apart by chance.
    count = min(most, max(1, features.samples // 20), len(unlinked))
    if not count or len(unlinked) < _LEAST_FOR_COMPONENTS:
        return None
    first = principal_components(features, unlinked, count)
    scores, strengths, _ = first if related else _with_further(first, features, unlinked)
    if len(unlinked) >= GENOME_WIDE:
        return Components(scores, strengths)
    kept = np.flatnonzero(strengths > _BEYOND_NOISE)
    if len(kept):
        sums = features.genotype_sums(scores[:, kept], unlinked)
        covariances = (sums[:, 0] + 2 * sums[:, 1]).T / features.samples
        explained = covariances**2 / features.variances[unlinked]
        kept = kept[_are_ancestry(genotypes.with_variants(unlinked), explained)]
    if not len(kept):
        return None
    # Of an eigenvalue of the variants' correlations, 1 is noise.
    noise = 1 / (strengths[kept] * (1 + np.sqrt(len(unlinked) / features.samples)) ** 2)
    cleaner = denoised(scores[:, kept], noise) if noise.max() > _NEGLIGIBLE_NOISE else None
    return Components(scores[:, kept], strengths[kept], cleaner)
