"""A list of the best pairs or triples."""

from typing import Any, NamedTuple

import numpy as np

from gpuga.arrays import Floats, Indices


class Ranking(NamedTuple):
    """Scored sets, best first."""

    members: Indices  # [set, member], in ascending order
    scores: Floats

    @classmethod
    def empty(cls, order: int) -> "Ranking":
        """Return a list without any set."""
        return cls(np.zeros((0, order), np.int64), np.zeros(0))

    def where(self, kept: Any) -> "Ranking":
        """Return some of the sets."""
        return Ranking(self.members[kept], self.scores[kept])

    def best(self, keep: int) -> "Ranking":
        """Sort the sets, and keep the first. Ties go to the lower indices."""
        return self.where(np.lexsort((*self.members.T[::-1], -self.scores))[:keep])

    def merged(self, others: "Ranking", keep: int) -> "Ranking":
        """Return the best of both lists."""
        if not len(others.scores):
            return self
        members = np.vstack([self.members, others.members])
        return Ranking(members, np.r_[self.scores, others.scores]).best(keep)
