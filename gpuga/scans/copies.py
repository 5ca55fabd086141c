"""Variants with the same genotypes, whose pairs tie. Two of each kind are scanned for them all."""

import numpy as np

from gpuga.arrays import Flags, Indices
from gpuga.genotypes import MANY_COPIES
from gpuga.scans.ranking import Ranking


class Copies:
    """Large groups of identical variants that also agree in some [row, variant] flags.

    A group's first variant stands for all of them beside other variants. Its second is scanned
    too, so that the pair of the two stands for every pair within the group.
    """

    def __init__(self, identical: list[Indices], flags: Flags) -> None:
        self.groups: dict[int, Indices] = {}
        for members in identical:
            kinds = np.unique(flags[:, members], axis=1, return_inverse=True)[1].ravel()
            for kind in np.flatnonzero(np.bincount(kinds) >= MANY_COPIES):
                self.groups[int(members[kinds == kind][0])] = members[kinds == kind]
        self.scanned = np.ones(flags.shape[1], bool)
        self._stands_for = np.ones(flags.shape[1], np.int64)
        self._twin = np.full(flags.shape[1], -1)
        for first, group in self.groups.items():
            self.scanned[group[2:]] = False
            self._stands_for[group] = 0
            self._stands_for[first], self._twin[first] = len(group), group[1]

    def multiplicity(self, pairs: Indices) -> Indices:
        """Return the number of pairs that each scanned pair stands for, which may be none."""
        first, second = pairs.T
        size = self._stands_for[first]
        within = self._twin[first] == second
        return np.where(within, size * (size - 1) // 2, size * self._stands_for[second])

    def _lowest_pairs(self, first: int, second: int, most: int) -> Indices:
        """Return at least the `most` lowest pairs that one stands for."""
        ones, others = (self.groups.get(each, np.array([each])) for each in (first, second))
        if self._twin[first] == second:
            others = ones
        pairs, count = [], 0
        for member in np.union1d(ones, others).tolist():
            partners = others if member in ones else ones
            partners = partners[partners > member]
            pairs.append(np.c_[np.full(len(partners), member), partners])
            if (count := count + len(partners)) >= most:
                break
        return np.vstack(pairs)

    def expanded(self, best: Ranking, keep: int) -> Ranking:
        """Return the best of all the pairs that the best scanned ones stand for."""
        multiplicity = self.multiplicity(best.members)
        # Pairs that tie are ranked by their indices, so each of them needs its lowest.
        new_score = np.diff(best.scores, prepend=np.inf) != 0
        better = np.maximum.accumulate((multiplicity.cumsum() - multiplicity) * new_score)
        expanded = best.where(multiplicity == 1)
        for at in np.flatnonzero((multiplicity > 1) & (better < keep)):
            first, second = best.members[at]
            pairs = self._lowest_pairs(first, second, keep - better[at])
            expanded = expanded.merged(Ranking(pairs, np.full(len(pairs), best.scores[at])), keep)
        return expanded
