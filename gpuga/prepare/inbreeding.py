"""The excess of homozygotes that ancestry and inbreeding bring to a variant that is typed well."""

import numpy as np

from gpuga.arrays import Flags, Floats, Indices, blocks
from gpuga.genotypes import Calls, Genotypes, with_modes
from gpuga.prepare import ancestry

_LEAST_VARIANTS, _MOST_VARIANTS = 20, 2000
_NEGLIGIBLE, _COMPLETE = 0.02, 0.999
"""Less inbreeding than the first is none. The second leaves inbred lines a stray heterozygote."""


def _by_ancestry(calls: Calls, rows: Indices, scores: Floats) -> Floats:
    """Return Wahlund's effect: the variance of people's own allele frequencies, over p(1 - p)."""
    found = np.zeros(len(rows))
    for block in blocks(len(rows) * bool(scores.size), 8 * calls.samples):
        some = calls.unpacked(rows[block])
        called = (some >= 0).sum(axis=1).clip(1)
        means = some.clip(0).sum(axis=1) / called
        centred = (some - means[:, None]) * (some >= 0)
        explained = ((centred @ scores) ** 2).sum(axis=1) / called**2
        by_chance = scores.shape[1] * (centred**2).sum(axis=1) / called**2
        found[block] = (explained - by_chance) / (means * (2 - means)).clip(1e-9)
    return found.clip(0, _COMPLETE)


def expected_inbreeding(genome: Genotypes, autosomal: Flags, calls: Calls, rows: Indices) -> Floats:
    """Return the inbreeding coefficients that some rows of `calls` should have.

    Each has its own from the `genome`'s principal components, and all share the median of what
    those leave of the `autosomal` variants' coefficients.
    """
    spread = np.flatnonzero(autosomal)
    genome = genome.with_variants(spread[:: len(spread) // ancestry.MOST_CANDIDATES + 1])
    counts = genome.calls.totals()
    features = with_modes(genome.calls, counts.argmax(axis=1), overwrite=False)
    unlinked = ancestry.unlinked_variants(features, genome.variants, np.ones(len(counts), bool))
    components = ancestry.ancestry_components(
        genome, features, unlinked, ancestry.USUAL_COMPONENTS, related=False
    )
    scores = components.scores if components else np.zeros((calls.samples, 0))

    called = counts.sum(axis=1).clip(1)
    frequencies = counts @ [0, 0.5, 1] / called
    common = np.flatnonzero(abs(frequencies - 0.5) < 0.45)
    common, shared = common[:: len(common) // _MOST_VARIANTS + 1], 0.0
    if len(common) >= _LEAST_VARIANTS:
        expected = (2 * called * frequencies * (1 - frequencies))[common]
        expected *= 1 - _by_ancestry(genome.calls, common, scores)
        shared = 1 - float(np.median(counts[common, 1] / expected))
    outbred = (1 - _by_ancestry(calls, rows, scores)) * (1 - shared * (shared > _NEGLIGIBLE))
    return np.asarray(1 - outbred).clip(0, _COMPLETE)
