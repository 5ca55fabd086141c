"""Seeds: promising variants and pairs, from which newcomers to the population are built."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator

from gpuga.data.arrays import Indices
from gpuga.data.features import SAME_LOCUS_R2, Features
from gpuga.ifga.operators import Sets, repeats
from gpuga.models.svm import NO_MARKER

SINGLES, PAIRS = 50, 100
PAIRS_SCANNED, TRIPLES_SCANNED = 2000, 200
PER_LOCUS = 3


def capped(units: Indices, features: Features, most: int) -> Indices:
    """Return the first rows of variants, passing over those whose locus has had its share."""
    variants, place = np.unique(units, return_inverse=True)
    uses = np.zeros(len(variants), np.int64)
    kept: list[int] = []
    waiting = np.arange(len(units))
    while len(waiting) and len(kept) < most:
        kept.append(waiting[0])
        r2 = features.r2(units[waiting[0]], variants)
        uses += (r2 > SAME_LOCUS_R2).any(axis=0)
        waiting = waiting[1:][(uses[place[waiting[1:]]] < PER_LOCUS).all(axis=1)]
    return units[kept]


@dataclass(frozen=True)
class Seeds:
    """The best single variants and the best pairs, each best first, as rows of two markers."""

    singles: Sets
    pairs: Sets

    @classmethod
    def of(cls, best_singles: Indices, pairs: Indices, features: Features) -> "Seeds":
        """Choose from ranked lists, so that no locus fills them."""
        singles = capped(best_singles[:, None], features, SINGLES)
        best_pairs = capped(pairs, features, PAIRS)
        padded = np.c_[singles, np.full(len(singles), NO_MARKER)]
        return cls(padded.astype(np.int32), best_pairs.astype(np.int32))

    @cached_property
    def units(self) -> Sets:
        """The seeds of both kinds, taking turns."""
        ranks = np.r_[np.arange(len(self.singles)), np.arange(len(self.pairs))]
        return np.vstack([self.singles, self.pairs])[np.argsort(ranks, kind="stable")]

    def pick(self, rng: Generator, count: int) -> Sets:
        """Return random seeds, with a chance that falls as one over their rank."""
        return self.units[((len(self.units) + 1) ** rng.random(count)).astype(int) - 1]

    def markers(self, rng: Generator, count: int) -> Indices:
        """Return a variant from each of some random seeds."""
        units = self.pick(rng, count)
        second = (rng.random(count) < 0.5) & (units[:, 1] != NO_MARKER)
        return np.where(second, units[:, 1], units[:, 0])


def unions(*parts: Sets) -> Sets:
    """Join sets row by row. The result is as wide as all the parts."""
    joined = np.sort(np.hstack(parts), axis=1)
    joined[:, 1:][repeats(joined)] = NO_MARKER
    return np.sort(joined, axis=1)
