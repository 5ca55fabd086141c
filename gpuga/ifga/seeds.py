"""Seeds: promising variants and pairs, from which newcomers to the population are built."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator

from gpuga.arrays import Indices
from gpuga.genotypes import SAME_LOCUS_R2, Features
from gpuga.ifga.operators import Sets, repeats
from gpuga.ifga.svm.model import NO_MARKER, padded_sets
from gpuga.settings import MAX_SET_SIZE

SINGLES, PAIRS, TRIPLES = 50, 100, 20
_LEADING = 3
PER_LOCUS = 3


def capped(units: Indices, features: Features, most: int) -> Indices:
    """Return the first rows of variants, passing over those whose locus has had its share."""
    return units[uncrowded(units, features, most)]


def uncrowded(units: Indices, features: Features, most: int) -> list[int]:
    """Return the numbers of the rows that `capped` keeps."""
    variants, place = np.unique(units, return_inverse=True)
    uses = np.zeros(len(variants), np.int64)
    kept: list[int] = []
    waiting = np.arange(len(units))
    while len(waiting) and len(kept) < most:
        kept.append(waiting[0])
        r2 = features.r2(units[waiting[0]], variants)
        uses += (r2 > SAME_LOCUS_R2).any(axis=0)
        waiting = waiting[1:][(uses[place[waiting[1:]]] < PER_LOCUS).all(axis=1)]
    return kept


@dataclass(frozen=True)
class Seeds:
    """The best single variants and pairs, each best first, as rows of two markers.

    `founders` are further sets for the first generation.
    """

    singles: Sets
    pairs: Sets
    founders: Sets

    @classmethod
    def of(
        cls, singles: Indices, scanned: dict[int, Indices], leads: Indices, features: Features
    ) -> "Seeds":
        """Take ranked variants, the scans' best sets by order, and the leads of significant loci.

        The founders are the triples, and the first so many leads, alone and with the best sets.
        """
        best = [*scanned[2][:_LEADING].tolist(), *scanned[3][:_LEADING].tolist()]
        loci = [leads[:count].tolist() for count in range(min(len(leads), MAX_SET_SIZE) + 1)]
        joined = [{*some, *more} for some in loci for more in [list[int](), *best]]
        joined += [{*scanned[2][:count].ravel().tolist()} for count in range(2, _LEADING + 1)]
        founders = [each for each in [*joined, *scanned[3].tolist()] if each]
        sizes = np.array(list(map(len, founders)), int)
        markers = [at for each in founders for at in each]
        alone = capped(singles[:, None], features, SINGLES)
        return cls(
            np.c_[alone, np.full(len(alone), NO_MARKER)].astype(np.int32),
            scanned[2].astype(np.int32),
            padded_sets(sizes, markers, sizes.max(initial=1)),
        )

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
