"""Newcomers: every set of codings in a fixed order, of which a search takes what it can."""

import itertools
import math
from collections.abc import Iterable

import numpy as np

from gpuga.arrays import Floats
from gpuga.ifga.operators import Sets

_RAREST_GENOTYPE = 0.02
"""Two codings that differ in a smaller share of the people are all but the same."""


class Newcomers:
    """Sets of 1 to `largest` codings: the smaller first, and then those of the more even codings.

    A variant has its two most even codings, which with a constant span any effect of its three
    genotypes. One with two genotypes has one. See `kernels.parity` for their numbers.
    """

    def __init__(self, shares: Floats, largest: int) -> None:
        # Heterozygotes, homozygotes and carriers each set one genotype against the other two.
        unevenness = abs(shares[:, [1, 2, 0]] - 0.5).round(9)
        kinds = np.argsort(unevenness, axis=1, kind="stable")[:, :2]
        kept = np.c_[np.ones(len(shares), bool), shares.min(axis=1) >= _RAREST_GENOTYPE]
        codings = (4 * np.arange(len(shares))[:, None] + 1 + kinds)[kept]
        order = np.argsort(np.take_along_axis(unevenness, kinds, axis=1)[kept], kind="stable")
        self._codings = codings[order].astype(np.int32)
        self._of_variant = np.where(kept, 1 + kinds, 0)
        counts = [math.comb(len(codings), size) for size in range(1, largest + 1)]
        self.ends = [0, *itertools.accumulate(counts)]
        """How many newcomers have at most so many members."""
        self._binomials = [np.ones(len(codings))]  # [k][n] is n choose k
        for _ in counts:
            self._binomials.append(np.r_[0, self._binomials[-1].cumsum()[:-1]])

    def between(self, start: int, stop: int, size: int) -> Sets:
        """Return those of one size in a stretch of the order, unless they repeat a variant."""
        first, last = self.ends[size - 1 : size + 1]
        start, stop = (min(max(each, first), last) - first for each in (start, stop))
        ranks = np.arange(start, stop, dtype=np.float64) if start < stop else np.zeros(0)
        sets = np.empty((len(ranks), size), np.int32)
        distinct = np.ones(len(ranks), bool)
        for member in range(size):  # the combinatorial number system
            binomials = self._binomials[size - member]
            places = np.searchsorted(binomials, ranks, "right") - 1
            ranks -= binomials[places]
            sets[:, member] = self._codings[places]
            for earlier in range(member):
                distinct &= sets[:, member] >> 2 != sets[:, earlier] >> 2
        return sets[distinct]

    def coded(self, variants: Iterable[int]) -> list[tuple[int, ...]]:
        """Return a set of variants in every combination of their codings."""
        choices = [
            [4 * each + kind for kind in self._of_variant[each].tolist() if kind]
            for each in variants
        ]
        return list(itertools.product(*choices))
