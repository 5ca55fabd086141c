"""What an exhaustive scan covers, and how that is cut into units of work and a kernel's jobs."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gpuga.arrays import Flags, Floats, Indices
from gpuga.genotypes import Features
from gpuga.kernels.scans.tiles import BLOCK
from gpuga.scans.copies import Copies
from gpuga.scans.weighting import Weighting
from gpuga.work import Shared

NOUNS = {2: "pair", 3: "triple"}
OVERHEAD = 2000
"""A scan's work is its sets x (people + this)."""
SLAB_BYTES = 1 << 29
_STRIP = 4096
"""The columns of a job. Jobs that run together share them in the cache."""
_LONG_LIST, _REFITS_PER_UNIT = 20_000, 300_000
"""With a longer list than this, refitting takes the time, and sizes the units."""


class Scope(NamedTuple):
    """The sets of `order` variants that have one member in `second` and the rest in `first`."""

    order: int
    first: Flags
    second: Flags

    @classmethod
    def between(cls, order: int, first: Flags, second: Flags) -> "Scope":
        """Return a scope. Pairs are the same either way round, and quicker with fewer rows."""
        if order == 2 and first.sum() > second.sum():
            return cls(order, second, first)
        return cls(order, first, second)

    @property
    def size(self) -> int:
        """The number of sets."""
        first, only_first = int(self.first.sum()), int((self.first & ~self.second).sum())
        within = math.comb(first, self.order) - math.comb(only_first, self.order)
        return within + math.comb(first, self.order - 1) * int((self.second & ~self.first).sum())

    def among(self, variants: Flags) -> "Scope":
        """Return the sets that lie within some variants."""
        return Scope(self.order, self.first & variants, self.second & variants)

    def work(self, samples: int) -> float:
        """Return the work of scanning it."""
        return float(self.size * (samples + OVERHEAD))


@dataclass(eq=False)
class Plan(Shared):
    """One scan. A set's members are a lead if it is a triple, a row and a column, in that order.

    Attributes:
        order: 2 or 3.
        variants: in scanning order. Leads and rows are the rarer, as they have fewer carriers.
        rows: so many of them come first, and can be leads and rows.
        first_column: the first that can be a column.
        weighting: how the people are counted.
        statistic: `joint`, `interaction`, or `gain`, which is `joint` less that of the best set
            with one variant fewer.
        keep: the number of best sets to keep.
        significant_from: sets that score more than this are counted, whether or not they are kept.
        copies: for pairs, the groups of identical variants, of which only two are in `variants`.
    """

    order: int
    variants: Indices
    rows: int
    first_column: int
    weighting: Weighting
    statistic: str
    keep: int
    significant_from: float
    copies: Copies | None

    @classmethod
    def of(
        cls,
        features: Features,
        scope: Scope,
        weighting: Weighting,
        statistic: str,
        keep: int,
        significant_from: float = math.inf,
    ) -> "Plan":
        """Put a scope's variants in order."""
        copies = None
        if scope.order == 2:
            copies = Copies(features.identical, np.array([scope.first, scope.second]))
            scope = scope.among(copies.scanned)
        order, first, second = scope
        members = np.flatnonzero(first | second)
        variants = members[np.lexsort((features.means[members], second[members], ~first[members]))]
        shape = order, variants, int(first.sum()), int((first & ~second).sum())
        return cls(*shape, weighting, statistic, keep, significant_from, copies)

    def slabs(self) -> list["Plan"]:
        """Share out the columns among plans whose layouts, staged one at a time, stay small."""
        width = max(self.rows, int(4 * SLAB_BYTES / self.weighting.whole.shape[1]))
        rows, starts = self.variants[: self.rows], range(self.rows, len(self.variants), width)
        if len(starts) < 2:
            return [self]
        return [
            replace(
                self,
                variants=np.r_[rows, self.variants[start : start + width]],
                first_column=self.first_column if start == self.rows else self.rows,
            )
            for start in starts
        ]

    def sets_by_first_member(self) -> Floats:
        """Return the number of sets that each row begins."""
        starts = np.maximum(np.arange(1, self.rows + 1), self.first_column)
        pairs = (len(self.variants) - starts).astype(np.float64)
        return pairs if self.order == 2 else pairs.sum() - pairs.cumsum()

    def units(self, unit_work: float, band: int) -> list[range]:
        """Cut the first members into stretches. The commonest lead: they raise the floor most."""
        step = band if self.order == 2 else 1
        edges = np.r_[np.arange(0, self.rows, step), self.rows][::-1]
        done = np.r_[self.sets_by_first_member()[::-1].cumsum()[::-1], 0][edges]
        units, at = [], 0
        while done[at] < done[-1]:
            size = unit_work / (self.weighting.whole.shape[1] + OVERHEAD)
            if self.keep > _LONG_LIST:
                # After n sets, about keep / n of the next enter the list, and each is refitted.
                size = min(size, _REFITS_PER_UNIT * max(1, done[at] / self.keep))
            least = int(np.searchsorted(done, done[at], "right"))
            end = max(least, int(np.searchsorted(done, done[at] + size, "right")) - 1)
            units.append(range(edges[end], edges[at]))
            at = end
        return units


def band_of(order: int, samples: int, on_cpu: bool) -> int:
    """Return the rows of a job. On the CPU, more of them repay fetching the columns."""
    return 4 * BLOCK if on_cpu and order == 2 and samples <= 16_000 else BLOCK


def _stretches(start: int, stop: int, length: int) -> tuple[Indices, Indices]:
    """Cut a range at the multiples of `length`; return the starts and ends, the last first."""
    starts = np.arange(start - start % length, stop, length)[::-1]
    return starts.clip(start), (starts + length).clip(max=stop)


def jobs_of(leads: range, rows: range, columns: range, band: int) -> Indices:
    """Return the table of `screen.Job`s that covers some sets. The lead of pairs is -1."""
    first_row, last_row = (each[None, :, None] for each in _stretches(rows.start, rows.stop, band))
    strips = (each[:, None, None] for each in _stretches(columns.start, columns.stop, _STRIP))
    (first_column, last_column), lead = strips, np.array(leads)[::-1]
    first_row = np.maximum(first_row, lead + 1)
    first_column = np.maximum(first_column, first_row + 1)
    fields = np.broadcast_arrays(lead, first_row, last_row, first_column, last_column)
    needed = (first_row < last_row) & (first_column < last_column)
    return np.stack([each[needed] for each in fields], axis=1, dtype=np.int32)


def areas(jobs: Indices) -> Indices:
    """Return the most sets that each job has."""
    return np.asarray((jobs[:, 2] - jobs[:, 1]).astype(np.int64) * (jobs[:, 4] - jobs[:, 3]))
