"""What IFGA looks for in one training set, and how its budget is divided."""

import math
from dataclasses import dataclass

from gpuga.arrays import Indices
from gpuga.ifga.newcomers import Newcomers
from gpuga.stats.split import Split

OVERHEAD = 100
"""Choosing a parent and sorting its children is charged as so many sets."""
ISLAND_SETS = 1e9
"""A larger budget goes to several islands, which bounds memory and what an interruption loses."""


@dataclass(frozen=True)
class Quest:
    """One training set's search for terms.

    Attributes:
        split: the people and folds that score a set.
        pool: the variants that a set may hold.
        newcomers: the sets that a search starts from, of up to one member fewer than it seeks.
        seeds: sets to breed from first, as places in `pool`.
        max_sets: the budget.
    """

    split: Split
    pool: Indices
    newcomers: Newcomers
    seeds: list[tuple[int, ...]]
    max_sets: float

    @property
    def largest(self) -> int:
        """The most members of a set."""
        return len(self.newcomers.ends)

    @property
    def cost(self) -> int:
        """The sets that a parent is charged."""
        return len(self.pool) + OVERHEAD

    @property
    def parents(self) -> int:
        """How many sets breed: as many as the budget allows, or twice as many as there are."""
        return min(max(2, int(self.max_sets / self.cost)), 2 * self.newcomers.ends[-1])

    @property
    def islands(self) -> int:
        """The number of searches that share the parents."""
        return math.ceil(self.parents * self.cost / ISLAND_SETS)

    def share(self, island: int) -> range:
        """Return an island's newcomers. They are half of the parents, unless all can be had."""
        possible = self.newcomers.ends[-1]
        count = possible if possible <= self.parents else self.parents // 2
        return range(count * island // self.islands, count * (island + 1) // self.islands)
