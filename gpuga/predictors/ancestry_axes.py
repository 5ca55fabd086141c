"""Ancestry as weights on variants, so that it can be kept apart in a score for new people."""

from typing import NamedTuple

import numpy as np

from gpuga.arrays import Floats
from gpuga.stats.genome import Genome
from gpuga.stats.null_model import NullModel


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

    def along(self, values: Floats) -> Floats:
        """Return the slopes of people's values on the axes."""
        return np.asarray(np.linalg.lstsq(self.scores.T, values)[0])

    def padded(self, variants: int) -> "AncestryAxes":
        """Return the axes in a genome that has gained variants at its end."""
        more = variants - self.loadings.shape[1]
        return self._replace(loadings=np.pad(self.loadings, [(0, 0), (0, more)]))

    def slopes(self, model: NullModel) -> Floats:
        """Return the axes' effects beyond a model, shrunk as James and Stein do."""
        if not len(self.scores):
            return np.zeros(0)
        fitted = model.extended(self.scores.T)
        gain = max(fitted.gain_over(model.extended(self.scores.T[:, :0])), 1e-9)
        slopes = fitted.coefficients[model.design.shape[1] :]
        return np.asarray(slopes * max(0, 1 - len(slopes) / gain))
