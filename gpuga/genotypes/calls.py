"""Calls: the allele counts of some people at some variants, of which any may be missing."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from gpuga.arrays import Flags, Floats, Indices, blocks
from gpuga.genotypes import planes as bits
from gpuga.genotypes.gaps import Gaps
from gpuga.genotypes.planes import Bits
from gpuga.genotypes.room import room, taken
from gpuga.kernels.genotypes.dosages import MOST_CERTAIN, UNIT
from gpuga.work import Shared

Departures = NDArray[np.int16] | None


class Calls(Shared):
    """Variants x samples, at two bits a call. They never change.

    `rows` picks variants, as a slice, indices or flags. A method that may `overwrite` hands this
    store's memory over to its result, after which using this store raises an error.

    Attributes:
        samples: the number of people.
        departures: of imputed genotypes, each [variant, sample] dosage less its call, as int16 in
            parts of which an allele has `UNIT`. A missing call's is zero.
    """

    def __init__(
        self, planes: Bits, samples: int, departures: Departures = None, filled: Gaps | None = None
    ) -> None:
        """Take over the planes, and any departures.

        Given `filled`, the planes hold imputed calls there, which read as missing all the same.
        """
        self._planes: Bits | None = np.ascontiguousarray(planes)
        self.samples, self.departures, self._filled = samples, departures, filled
        self._length, self._is_shared = len(planes), False

    @classmethod
    def of(cls, counts: NDArray[Any], departures: Departures = None) -> Self:
        """Pack [variant, sample] allele counts, of which a negative one or NaN is missing."""
        return cls(bits.bit_planes(counts), counts.shape[1], departures)

    @classmethod
    def joined(cls, parts: Sequence["Calls"]) -> Self:
        """Return several stores of the same people end to end."""
        count, samples, start = sum(map(len, parts)), parts[0].samples, 0
        planes = room((count, 2, bits.word_count(samples)), np.uint32)
        departures = room((count, samples), np.int16) if any(p.imputed for p in parts) else None
        for part in parts:
            own = slice(start, start := start + len(part))
            planes[own] = part.planes_at()
            if departures is not None and part.departures is not None:
                departures[own] = part.departures
        return cls(planes, samples, departures)

    @staticmethod
    def size_of(variants: int, samples: int) -> int:
        """Return the bytes that so many calls take."""
        return variants * 2 * 4 * bits.word_count(samples)

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, rows: Any) -> Self:
        """Return a copy of some variants."""
        rows = self._numbers(rows)
        return type(self)(self._copied(rows), self.samples, self._departures_at(rows))

    @property
    def imputed(self) -> bool:
        """Whether any variant was called from dosages."""
        return self.departures is not None

    @property
    def nbytes(self) -> int:
        """The memory that the calls take."""
        return self.size_of(len(self), self.samples)

    def blocks(self) -> Iterator[slice]:
        """Cut the variants into blocks small enough to unpack."""
        return blocks(len(self), self.samples)

    def unpacked(self, rows: Any = slice(None)) -> NDArray[np.int8]:
        """Return [variant, sample] allele counts, with -1 for a missing call."""
        return bits.calls_of(self.planes_at(rows), self.samples)

    def as_dosages(self, rows: Any = slice(None)) -> NDArray[np.float32]:
        """Return [variant, sample] dosages, or else allele counts, with -1 for a missing call."""
        counts = self.unpacked(rows).astype(np.float32)
        if self.departures is not None:
            counts += self.departures[rows] * np.float32(1 / UNIT)
        return counts

    def counts(self, weights: NDArray[Any]) -> Floats:
        """Return [variant, group, genotype] sums of [group, sample] weights.

        Weights of a float type are rounded to 1 part in 4,095 of a group's largest, so that sums
        are exact whatever their order.
        """
        tally, counts = bits.Tally(weights), np.empty((len(self), len(weights), 3))
        for block in self._packed_blocks():
            counts[block] = tally(self.planes_at(block))
        return counts

    def totals(self) -> Floats:
        """Return [variant, genotype] counts over everyone."""
        return self.counts(np.ones((1, self.samples), bool))[:, 0]

    def cell_counts(self, sets: Indices, weights: NDArray[Any]) -> Floats:
        """Return [set, group, cell] `counts`, with the first member's genotype the top digit."""
        members = [self.planes_at(each) for each in sets.T]
        counts = bits.Tally(weights)(bits.crossed(members, self.samples))
        cells = 3 ** len(members)
        by_group = counts.reshape(len(sets), cells // 3, len(weights), 3).swapaxes(1, 2)
        return by_group.reshape(len(sets), len(weights), cells)

    def counts_by_certainty(self, filled: "Calls", weights: NDArray[Any]) -> Floats:
        """Return the `counts` of `filled` where these calls are certain, and where they are not."""
        assert self.departures is not None
        tally, counts = bits.Tally(weights), np.empty((2, len(self), len(weights), 3))
        for block in self.blocks():
            uncertain = bits.pack(abs(self.departures[block]) > MOST_CERTAIN)[:, None]
            planes = filled.planes_at(block)
            counts[:, block] = tally(planes | uncertain), tally(planes | ~uncertain)
        return counts

    @cached_property
    def gaps(self) -> Gaps:
        """Where calls are missing."""
        if self._filled:
            return self._filled
        return Gaps.of(self.planes, self.samples - self.totals().sum(axis=1).astype(np.int64))

    def missing_by_sample(self) -> Indices:
        """Return each person's number of missing calls."""
        counts = np.zeros(self.samples, np.int64)
        for block in self.blocks():
            missing = bits.unpack(bits.missing_bits(self.planes_at(block)), self.samples)
            counts += missing.sum(axis=0, dtype=np.uint32)
        return counts

    def with_samples(self, samples: Indices, overwrite: bool = False) -> Self:
        """Return the calls of some people, in that order; -1 stands for one with no calls."""
        overwrite, departures = overwrite and len(samples) <= self.samples, None
        planes = self.planes_to_edit(overwrite) if overwrite else self.planes_at()
        if self.departures is not None:
            departures = room((len(self), len(samples)), np.int16)
            for block in self.blocks():
                departures[block] = self.departures[block].take(samples, axis=1) * (samples >= 0)
        return type(self)(bits.select_samples(planes, samples, overwrite), len(samples), departures)

    def with_variants(self, rows: Indices) -> "Calls":
        """Return the calls at some variants; -1 stands for one at which no one has a call."""
        if not len(self):
            return Calls(bits.all_missing(len(rows), self.samples), self.samples)
        planes, departures = self._copied(rows), self._departures_at(rows)
        planes[rows < 0] = bits.all_missing(1, self.samples)
        if departures is not None:
            departures[rows < 0] = 0
        return Calls(planes, self.samples, departures)

    def without(self, dropped: Flags, overwrite: bool = False) -> Self:
        """Return the calls at all but some variants."""
        kept = np.flatnonzero(~dropped)
        if not overwrite:
            return self[kept]
        planes, departures = self._to_edit(overwrite)
        departures = None if departures is None else bits.compacted(departures, kept)
        return type(self)(bits.compacted(planes, kept), self.samples, departures)

    def recoded(self, rows: Any, overwrite: bool = False) -> Self:
        """Return the calls with the other allele counted at some variants."""
        rows, (planes, departures) = self._numbers(rows), self._to_edit(overwrite)
        for block in blocks(len(rows), self.samples):
            planes[rows[block]] = bits.recoded(planes[rows[block]], self.samples)
            if departures is not None:
                departures[rows[block]] *= -1
        return type(self)(planes, self.samples, departures)

    def feed(self, digest: Any) -> None:
        """Update one of hashlib's digests with every call."""
        for block in self._packed_blocks():
            digest.update(self.planes_at(block).data)
        if self.departures is not None:
            digest.update(np.ascontiguousarray(self.departures).data)

    def _numbers(self, rows: Any) -> Indices:
        if rows is None or isinstance(rows, slice):
            return np.arange(*(rows or slice(None)).indices(len(self)))
        return self._every_row[rows]

    @cached_property
    def _every_row(self) -> Indices:
        return np.arange(len(self))

    def _copied(self, rows: Indices) -> Bits:
        planes = room((len(rows), 2, bits.word_count(self.samples)), np.uint32)
        for block in blocks(len(rows), planes.shape[2]):
            planes[block] = self.planes_at(rows[block])
        return planes

    def _departures_at(self, rows: Indices) -> Departures:
        return None if self.departures is None else taken(self.departures, rows)

    def _to_edit(self, overwrite: bool) -> tuple[Bits, Departures]:
        """Return `planes_to_edit`, and the departures likewise."""
        planes = self.planes_to_edit(overwrite)
        is_given_up = self._planes is None
        return planes, self.departures if is_given_up else self._departures_at(self._every_row)

    def _packed_blocks(self) -> Iterator[slice]:
        return blocks(len(self), bits.word_count(self.samples))

    # The rest is for this package alone.

    @property
    def planes(self) -> Bits:
        """The planes as they are held, read-only."""
        if self._planes is None:
            raise RuntimeError("these calls were overwritten by a later step")
        return bits.read_only(self._planes)

    def planes_at(self, rows: Any = slice(None)) -> Bits:
        """Return some variants' planes, with their missing calls missing."""
        return self._filled.reopened(self.planes, rows) if self._filled else self.planes[rows]

    def shared_planes(self) -> Bits:
        """Return the planes for a second store to hold. Neither will overwrite them."""
        self._is_shared = True
        return self.planes

    def planes_to_edit(self, overwrite: bool) -> Bits:
        """Return a copy of the planes or, if they may be overwritten, give up these."""
        planes = self._planes
        if overwrite and planes is not None and planes.flags.writeable and not self._is_shared:
            self._planes = None
            return planes
        return self._copied(self._every_row)
