"""The preconditioner of a large cohort's background: its covariance from the leading variants.

Each variant with a large effect gives the covariance an eigenvalue of its own, which would cost
the conjugate gradients a step. Woodbury's identity inverts them all at once.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import linalg

from gpuga.stats.genome import Genome
from gpuga.stats.weighing import Rows, Weighing

_MOST_VARIANTS, _MOST_CALLS = 768, 1 << 27


class LeadingVariants:
    """The variants of a genome whose `variances` add most to people's covariance."""

    def __init__(self, genome: Genome, weighing: Weighing, variances: Rows) -> None:
        sizes = variances * genome.features.variances[genome.rows]
        count = min(_MOST_VARIANTS, _MOST_CALLS // genome.features.samples)
        self._places = np.sort(np.argsort(-sizes, kind="stable")[:count])
        self._genome, self._weighing = replace(genome, rows=genome.rows[self._places]), weighing
        (self._gram,), _ = self._genome.cross_products([weighing], slice(None))

    def inverse(self, variances: Rows) -> Callable[[Rows], Rows]:
        """Return what solves rows under these variants' [row, variant] variances, or one row's."""
        distinct, numbers = np.unique(variances[:, self._places], axis=0, return_inverse=True)
        roots = np.sqrt(distinct, dtype=np.float64)
        identity = np.eye(len(self._gram))
        factors = [
            linalg.cho_factor(identity + each[:, None] * self._gram * each) for each in roots
        ]

        def solved(rows: Rows) -> Rows:
            scores = self._genome.transposed_times(self._weighing.backward(rows))
            for own, at in zip(scores, np.resize(numbers, len(rows)), strict=True):
                own[:] = roots[at] * linalg.cho_solve(factors[at], roots[at] * own, False, False)
            return np.asarray(rows - self._weighing.forward(self._genome.times(scores)))

        return solved
