"""Ancestry as weights on variants, so that it can be kept apart in a score for new people."""

from typing import NamedTuple

import numpy as np

from gpuga.arrays import Floats
from gpuga.stats.genome import Genome


class AncestryAxes(NamedTuple):
    """[axis, variant] weights, and the centred [axis, sample] scores that they give."""

    loadings: Floats
    scores: Floats

    @classmethod
    def of(cls, genome: Genome, components: Floats) -> "AncestryAxes":
        """Express [sample, component] scores in a genome's variants.

        A few selected variants cannot show the ancestry of the whole input. A component is left
        out unless they give most of it.
        """
        if not components.size:
            return cls(np.zeros((0, len(genome))), components.T)
        centred = (components - components.mean(axis=0)).T
        loadings = genome.precisions * genome.transposed_times(centred).astype(np.float64)
        scores = genome.times(loadings).astype(np.float64)
        scores -= scores.mean(axis=1, keepdims=True)
        sizes = scores.std(axis=1, keepdims=True).clip(1e-12)
        shown = (np.mean(scores / sizes * centred, axis=1) / centred.std(axis=1)) ** 2 > 0.5
        return cls((loadings / sizes)[shown], (scores / sizes)[shown])

    def removed(self, weights: Floats, values: Floats) -> tuple[Floats, Floats]:
        """Return weights and the values that they give, less their regression on ancestry."""
        slopes = np.linalg.lstsq(self.scores.T, values)[0]
        return weights - slopes @ self.loadings, values - slopes @ self.scores
