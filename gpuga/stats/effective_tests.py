"""How many independent tests the variants amount to, given their LD."""

from typing import NamedTuple

import numpy as np
from scipy import special

from gpuga.arrays import Indices
from gpuga.genotypes import Features
from gpuga.stats.association import ALPHA, genotype_freedom
from gpuga.stats.confounders import Confounders
from gpuga.stats.null_fit import fit_null
from gpuga.stats.score_tests import ADDITIVE
from gpuga.stats.split import Stream, generator
from gpuga.stats.trait import Trait

_STRETCH, _MOST_STRETCHES, _DRAWS = 2000, 16, 256
"""LD beyond a stretch of so many variants is not counted, which errs on the safe side."""
_MANY_PEOPLE = 20_000
"""Above this, half of the draws are made, which leaves the threshold good to about 5%."""


class IndependentShares(NamedTuple):
    """The effective number of tests among some variants, as a share of their number.

    It grows with the bar, so it is larger for one member of a pair than for a variant alone.
    """

    alone: float
    in_pairs: float


def independent_shares(
    features: Features, ordered: Indices, confounders: Confounders
) -> IndependentShares:
    """Measure them on variants in the genome's order.

    The chance that any statistic passes a bar is the sum of each one's chance, times the mean of
    one over the number that pass when a random one does (Naiman and Priebe 2001). So each draw is
    of null residuals, given that one variant passes Bonferroni's bar.
    """
    rng, count = generator(Stream.THRESHOLDS), len(ordered)
    # LD fades twice as fast for dominance as for an additive effect, which a higher bar mimics.
    dominance = np.sqrt(genotype_freedom(features, ordered).max(initial=1))
    bars = -special.ndtri(ALPHA / np.array([2.0 * count, count**2 + 1.0])) * [1, dominance]
    null = fit_null(confounders, Trait(rng.normal(size=features.samples)))
    stretches = np.array_split(ordered, -(-count // _STRETCH))
    stretches = stretches[:: -(-len(stretches) // _MOST_STRETCHES)]
    inverses, draws = [], _DRAWS // len(stretches) // (1 + (features.samples > _MANY_PEOPLE))
    for rows in stretches:
        covariances = null.scores_of(null.residuals, features, rows).covariances
        lengths = np.sqrt((covariances @ ADDITIVE @ ADDITIVE).clip(1e-6))
        chosen = np.linspace(0, len(rows) - 1, draws).round().astype(int)
        axes = null.adjusted(features.dosages(rows[chosen]).T.astype(np.float32))
        axes /= lengths[chosen, None].astype(np.float32)
        noise = null.adjusted(rng.standard_normal(axes.shape, np.float32))
        noise -= (noise * axes).sum(axis=1, keepdims=True) * axes
        products = features.transposed_times(np.vstack([axes, noise]).T, rows)
        r, z = np.hsplit(products / lengths[:, None], 2)
        passing = -special.ndtri(special.ndtr(-bars[:, None]) * (1 - rng.random(draws)))
        counts = [
            (abs(z + r * own) >= bar).sum(axis=0) for own, bar in zip(passing, bars, strict=True)
        ]
        inverses.append(1 / np.clip(counts, 1, None))
    return IndependentShares(*np.mean(inverses, axis=(0, 2)).tolist())
