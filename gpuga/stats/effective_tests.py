"""How many independent tests the variants amount to, given their LD."""

import numpy as np
from scipy import special

from gpuga.arrays import Indices
from gpuga.genotypes import Features
from gpuga.stats.association import ALPHA
from gpuga.stats.confounders import Confounders
from gpuga.stats.null_fit import fit_null
from gpuga.stats.score_tests import ADDITIVE
from gpuga.stats.trait import Trait

_STRETCH, _MOST_STRETCHES, _DRAWS = 2000, 16, 512
"""LD beyond a stretch of so many variants is not counted, which errs on the safe side."""


def independent_share(features: Features, ordered: Indices, confounders: Confounders) -> float:
    """Return the effective number of tests among some variants, as a share of their number.

    The chance that any statistic passes a bar is the sum of each one's chance, times the mean of
    one over the number that pass when a random one does (Naiman and Priebe 2001). So each draw is
    of null residuals, given that one variant passes Bonferroni's bar.
    """
    rng, tail = np.random.default_rng(0), ALPHA / len(ordered) / 2
    null = fit_null(confounders, Trait(rng.normal(size=features.samples)))
    stretches = np.array_split(ordered, -(-len(ordered) // _STRETCH))
    stretches = stretches[:: -(-len(stretches) // _MOST_STRETCHES)]
    inverses, draws = [], _DRAWS // len(stretches)
    for rows in stretches:
        covariances = null.scores_of(null.residuals, features, rows).covariances
        lengths = np.sqrt((covariances @ ADDITIVE @ ADDITIVE).clip(1e-6))
        chosen = np.linspace(0, len(rows) - 1, draws).round().astype(int)
        axes = null.adjusted(features.calls(rows[chosen]).T.astype(np.float32))
        axes /= lengths[chosen, None].astype(np.float32)
        noise = null.adjusted(rng.standard_normal(axes.shape, np.float32))
        shifts = -special.ndtri(tail * (1 - rng.random(draws))) - (noise * axes).sum(axis=1)
        noise += shifts[:, None].astype(np.float32) * axes
        z = features.transposed_times(noise.T, rows) / lengths[:, None]
        inverses.append(1 / (abs(z) >= -special.ndtri(tail)).sum(axis=0).clip(1))
    return float(np.mean(inverses))
