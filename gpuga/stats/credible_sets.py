"""Credible sets: which variants a locus may be, if it has one causal variant."""

from typing import NamedTuple

import numpy as np
from scipy import special

from gpuga.arrays import Floats, Indices

COVERAGE = 0.95


class CredibleSet(NamedTuple):
    """Variants with their posterior probabilities, best first."""

    rows: Indices
    pips: Floats

    @classmethod
    def of(cls, rows: Indices, statistics: Floats) -> "CredibleSet":
        """Weigh variants by their chi-squares given the other loci.

        This is the single-effect regression of SuSiE (Wang et al. 2020), with the effect's prior
        variance fitted to the best variant. Variants that tie are all in the set, or all out.
        """
        order = np.argsort(-statistics.round(6), kind="stable")
        shrunk = statistics[order] * (1 - 1 / max(1.0, statistics.max()))
        pips = special.softmax(shrunk / 2)
        last = min(int(np.searchsorted(pips.cumsum(), COVERAGE)), len(pips) - 1)
        size = np.count_nonzero(pips >= pips[last] * (1 - 1e-4))
        return cls(rows[order[:size]], pips[:size])
