"""Unlinked common variants, and which of their principal components are ancestry."""

import numpy as np

from gpuga.arrays import Flags, Floats, Indices
from gpuga.genotypes import Features, Genotypes, Variants
from gpuga.prepare.components import STANDS_OUT, Components, denoised, principal_components

GENOME_WIDE = 1000
"""So many unlinked variants are more than a region holds, and measure ancestry without noise."""
LEAST_TO_MEASURE = 30
"""Fewer unlinked variants can miss the difference between continents."""
_LEAST_FOR_COMPONENTS = 20
"""Among fewer, a component is too much the tested variant itself."""
USUAL_COMPONENTS, _MOST_COMPONENTS, _BEYOND_THE_LAST = 10, 50, 1.5
MOST_CANDIDATES, _MOST_KEPT = 40_000, 10_240
_LD_BASES = 5_000_000
"""In a population, LD does not reach so far."""
_BEYOND_CHANCE = 1.5
"""The standard errors by which the halves' agreement must exceed the best that noise gives."""
_LEAST_AGREED = 0.2
"""So much of a component must lie in what the halves agree on."""
_BEYOND_NOISE = 1.07
"""Wahlund's effect counts if the eigenvalue is this many times the largest of noise."""
_LEAST_WAHLUND_Z, _LEAST_WAHLUND_SHARE = 2.0, 0.35
"""An excess of homozygotes must be this far beyond chance, and this share of what is due."""
_NEGLIGIBLE_NOISE = 0.02
"""A component with less than this share of noise is taken as it is."""


def _thinned(variants: Indices, most: int) -> Indices:
    return variants[np.linspace(0, len(variants) - 1, min(most, len(variants))).astype(int)]


def _chromosome_ranks(variants: Variants) -> Indices:
    """Number the chromosomes by name, with 2 before 10, whatever the order of the file."""
    names = sorted(set(variants.chromosomes), key=lambda name: (len(name), name))
    rank = {name: at for at, name in enumerate(names)}
    return np.array([rank[name] for name in variants.chromosomes], int)


def unlinked_variants(features: Features, variants: Variants, autosomal: Flags) -> Indices:
    """Return autosomal variants at a frequency of 5% or more, pruned for LD and spread evenly."""
    order = np.lexsort((variants.positions, _chromosome_ranks(variants)))
    order = order[autosomal[order]]
    common = order[np.minimum(features.means, 2 - features.means)[order] >= 0.1]
    return _thinned(features.prune(_thinned(common, MOST_CANDIDATES)), _MOST_KEPT)


def _halves(variants: Variants) -> tuple[Flags, Flags] | None:
    """Split variants, in the genome's order, into two parts that no linkage joins, if one can."""
    chromosomes, size = _chromosome_ranks(variants), len(variants)
    odd, first = chromosomes % 2 == 0, np.arange(size) < size // 2
    beside_the_cut = (chromosomes == chromosomes[size // 2]) & (
        abs(variants.positions - variants.positions[size // 2]) < _LD_BASES / 2
    )
    for halves in (odd, ~odd), (first & ~beside_the_cut, ~first & ~beside_the_cut):
        if min(map(np.count_nonzero, halves)) >= size / 4:
            return halves
    return (first, ~first) if size >= GENOME_WIDE else None


def _agreed(first: Floats, second: Floats) -> Floats:
    """Return the orthonormal [person, direction] scores that two halves' components share.

    They are the canonical variates whose correlation is beyond noise. Every further component
    adds noise, so faint ancestry is looked for among the first 1, 2, 4 and so on.
    """
    samples, most = len(first), min(first.shape[1], second.shape[1])
    bases = [np.linalg.qr(each[:, :most])[0] for each in (first, second)]
    shared, found = bases[0].T @ bases[1], []
    for count in np.unique(np.minimum(2 ** np.arange(most.bit_length() + 1), most)):
        left, correlations, right = np.linalg.svd(shared[:count, :count])
        # A square of k x k standard normal numbers has singular values of up to 2 sqrt(k).
        by_chance = 2 * np.sqrt(count - np.arange(count)) + _BEYOND_CHANCE
        beyond = np.logical_and.accumulate(correlations * np.sqrt(samples) > by_chance)
        found.append(bases[0][:, :count] @ left[:, beyond] + bases[1][:, :count] @ right[beyond].T)
    variates = max(found, key=lambda each: each.shape[1])
    return np.asarray(variates / np.linalg.norm(variates, axis=0))


def _with_wahlunds_effect(
    counts: Floats, features: Features, unlinked: Indices, scores: Floats, confined: bool
) -> Flags:
    """Flag the components whose variants have the excess of homozygotes that a mixture brings.

    Ancestry makes a person's two alleles alike, and LD does not. The [variant, genotype] `counts`
    leave out imputed calls. Ancestry that is `confined` to a few variants must show there plainly,
    and beyond the inbreeding that all variants show.
    """
    called = counts.sum(axis=1).clip(1)
    frequencies = counts @ [0, 0.5, 1] / called
    inbreeding = 1 - counts[:, 1] / (2 * called * frequencies * (1 - frequencies)).clip(1e-9)
    least_z = _LEAST_WAHLUND_Z
    if confined:
        inbreeding, least_z = inbreeding - np.median(inbreeding), 2 * least_z
    covariances = features.transposed_times(scores, unlinked).T / features.samples
    accepted = np.zeros(len(covariances), bool)
    for at, shares in enumerate(covariances**2 / features.variances[unlinked]):
        # Of a component's eigenvalue, 1 is noise; and a variant's r2 with ancestry is about 2 F.
        due = shares * max(0, 1 - 1 / shares.sum()) / 2
        by_chance = least_z * np.sqrt(shares**2 @ (1 / called))
        if shares @ inbreeding > max(by_chance, _LEAST_WAHLUND_SHARE * shares @ due):
            accepted[at], inbreeding = True, inbreeding - due
    return accepted


def _candidates(features: Features, unlinked: Indices, most: int, related: bool) -> Components:
    """Return `most` components, or more if there are more populations than they can tell apart.

    If most people are `related`, further components are families, and are left to the mixed model.
    """
    widest = most if related or most < USUAL_COMPONENTS else _MOST_COMPONENTS
    # With few people, ten components would tell the classes apart by chance.
    widest = min(widest, max(1, features.samples // 20))
    scores, strengths, _ = principal_components(features, unlinked, widest)
    if len(strengths) > most and strengths[most - 1] >= STANDS_OUT:
        # LD lifts every eigenvalue above the theory of noise, so the last of many stands for noise.
        needed = strengths > max(_BEYOND_NOISE, _BEYOND_THE_LAST * strengths[-1])
        most = max(most, int(needed.sum()))
    return Components(scores[:, :most], strengths[:most])


def ancestry_components(
    genotypes: Genotypes, features: Features, unlinked: Indices, most: int, related: bool
) -> Components | None:
    """Return the components to adjust for: those that ancestry made, and not linkage or noise.

    Ancestry is what both halves of the genome agree on. Where there are no halves, or it is
    confined to one of them, it is known by Wahlund's effect.
    """
    if not most or not len(unlinked):
        return None
    # Variants that only some were typed at would agree on who those are.
    counts = genotypes.calls[unlinked].totals()
    typed = counts.sum(axis=1) >= counts.sum(axis=1).max() / 2
    counts, unlinked = counts[typed], unlinked[typed]
    if len(unlinked) < _LEAST_FOR_COMPONENTS:
        return None
    scores, strengths, _ = _candidates(features, unlinked, most, related)
    if strengths[0] < 1:
        return None
    halves, kept = _halves(genotypes.variants[unlinked]), np.zeros(len(strengths), bool)
    if halves:
        count = 2 * len(strengths)
        agreed = _agreed(
            *(principal_components(features, unlinked[half], count).scores for half in halves)
        )
        kept = ((scores.T @ agreed) ** 2).sum(axis=1) > _LEAST_AGREED * features.samples
    if (left := ~kept & (strengths > _BEYOND_NOISE)).any():
        kept[left] = _with_wahlunds_effect(
            counts, features, unlinked, scores[:, left], confined=halves is not None
        )
    if not kept.any():
        return None
    scores, strengths = scores[:, kept], strengths[kept]
    # Of an eigenvalue of the variants' correlations, 1 is noise.
    noise = 1 / (strengths * (1 + np.sqrt(len(unlinked) / features.samples)) ** 2)
    rough = len(unlinked) < GENOME_WIDE and noise.max() > _NEGLIGIBLE_NOISE
    return Components(scores, strengths, denoised(scores, noise) if rough else None)
