"""Variants with the same genotypes, whose pairs tie. Two of each kind are scanned for them all."""

import numpy as np

from gpuga.data.arrays import Bits, Flags, Indices
from gpuga.data.planes import blocks

_MANY = 16
"""Fewer copies than this cost less to scan than to set apart."""


def _identical_groups(planes: Bits, flags: Flags) -> list[Indices]:
    """Return the large groups of variants that agree in every call and [row, variant] flag."""
    rows = planes.reshape(len(planes), -1)[:, planes.shape[2] :]
    multipliers = np.random.default_rng(0).integers(2**64, size=rows.shape[1], dtype=np.uint64)
    keys = np.concatenate([rows[block] @ multipliers for block in blocks(*rows.shape)])
    order = np.argsort(keys, kind="stable")
    _, starts, sizes = np.unique(keys[order], return_index=True, return_counts=True)
    groups = []
    for start, size in zip(starts[sizes >= _MANY], sizes[sizes >= _MANY], strict=True):
        members = order[start : start + size]
        members = members[(rows[members] == rows[members[0]]).all(axis=1)]
        kinds = np.unique(flags[:, members], axis=1, return_inverse=True)[1].ravel()
        groups += [members[kinds == kind] for kind in np.flatnonzero(np.bincount(kinds) >= _MANY)]
    return groups


class Copies:
    """Large groups of identical variants.

    A group's first variant stands for all of them beside other variants. Its second is scanned
    too, so that the pair of the two stands for every pair within the group.
    """

    def __init__(self, planes: Bits, flags: Flags) -> None:
        self.groups = {int(group[0]): group for group in _identical_groups(planes, flags)}
        self.scanned = np.ones(len(planes), bool)
        self._stands_for = np.ones(len(planes), np.int64)
        self._twin = np.full(len(planes), -1)
        for first, group in self.groups.items():
            self.scanned[group[2:]] = False
            self._stands_for[group] = 0
            self._stands_for[first], self._twin[first] = len(group), group[1]

    def multiplicity(self, first: Indices, second: Indices) -> Indices:
        """Return the number of pairs that each scanned pair stands for, which may be none."""
        size = self._stands_for[first]
        within = self._twin[first] == second
        return np.where(within, size * (size - 1) // 2, size * self._stands_for[second])

    def expand(self, first: int, second: int, most: int) -> Indices:
        """Return [2, pair] indices: at least the `most` lowest pairs that one stands for."""
        ones, others = (self.groups.get(each, np.array([each])) for each in (first, second))
        if self._twin[first] == second:
            others = ones
        members = np.union1d(ones, others)
        pairs, count = [], 0
        for member in members.tolist():
            partners = others if member in ones else ones
            partners = partners[partners > member]
            pairs.append(np.stack([np.full(len(partners), member), partners]))
            if (count := count + len(partners)) >= most:
                break
        return np.concatenate(pairs, axis=1)
