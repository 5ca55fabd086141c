"""Where calls are missing, which is all that need be kept beside genotypes that are filled in."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuga.arrays import Floats, Indices, blocks
from gpuga.genotypes.planes import Bits, missing_bits
from gpuga.genotypes.room import room


class Gaps(NamedTuple):
    """The people who lack a call at variant v are `people[starts[v] : starts[v + 1]]`."""

    starts: Indices
    people: NDArray[Any]

    @classmethod
    def of(cls, planes: Bits, counts: Indices) -> "Gaps":
        """List the missing calls, of which each variant has `counts`."""
        padded = 32 * planes.shape[2]
        starts, kind = np.r_[0, np.cumsum(counts, dtype=np.int64)], np.min_scalar_type(padded)
        people = room((int(starts[-1]),), kind)
        for block in blocks(len(planes) * bool(len(people)), padded):
            octets = missing_bits(planes[block]).view(np.uint8).ravel()
            used = np.flatnonzero(octets != 0)
            bits = np.flatnonzero(np.unpackbits(octets[used], bitorder="little").view(bool))
            found = 8 * (used % (padded // 8)).astype(kind)[bits >> 3] + (bits & 7).astype(kind)
            people[starts[block.start] : starts[block.stop]] = found
        return cls(starts, people)

    @property
    def counts(self) -> Indices:
        """Each variant's number of missing calls."""
        return np.diff(self.starts)

    def reopened(self, planes: Bits, rows: Any) -> Bits:
        """Return a copy of some variants' planes, with their missing calls missing again."""
        firsts, words = self.starts[:-1][rows], planes.shape[2]
        counts, called = self.starts[1:][rows] - firsts, np.array(planes[rows])
        for block in blocks(len(called) * bool(counts.any()), 32 * words):
            sizes = counts[block]
            steps = np.repeat(firsts[block] - (sizes.cumsum() - sizes), sizes)
            people = self.people[steps + np.arange(len(steps))]
            places = np.repeat(words * np.arange(len(sizes)), sizes) + (people >> 5)
            missing = np.zeros(len(sizes) * words, np.uint32)
            np.add.at(missing, places, np.uint32(1) << (people & 31).astype(np.uint32))
            called[block] |= missing.reshape(-1, 1, words)
        return called

    def sums(self, values: Floats) -> Floats:
        """Return [variant, row] sums of [row, sample] values over those who lack the call."""
        sums, gappy = np.zeros((len(self.starts) - 1, len(values))), np.flatnonzero(self.counts)
        for block in blocks(len(gappy), values.shape[1]):
            firsts = self.starts[gappy[block]]
            people = self.people[firsts[0] : self.starts[gappy[block][-1] + 1]].astype(np.intp)
            for at, row in enumerate(values):
                sums[gappy[block], at] = np.add.reduceat(row[people], firsts - firsts[0])
        return sums
