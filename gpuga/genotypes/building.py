"""How a reader fills a store, a block of variants at a time and in any order."""

from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuga.arrays import Indices
from gpuga.genotypes.calls import Calls, Departures
from gpuga.genotypes.planes import pack, select_samples, word_count
from gpuga.genotypes.room import room
from gpuga.kernels.cpu import run_on_rows
from gpuga.kernels.genotypes.bits import split_two_bit_calls


class CallsBuilder:
    """Room for `Calls`, every row of which is to be put. Threads may put different rows."""

    BED_PADDING = 16
    """The kernel reads whole words, and so up to this many bytes past a .bed file's row."""

    def __init__(self, variants: int, samples: int) -> None:
        self._planes = room((variants, 2, word_count(samples)), np.uint32)
        self._departures: Departures = None
        self._samples, self._lock = samples, Lock()

    def put(self, rows: Any, calls: Calls) -> None:
        """Copy in some variants."""
        self._planes[rows] = calls.planes_at()
        if calls.departures is not None:
            with self._lock:
                if self._departures is None:
                    self._departures = room((len(self._planes), self._samples), np.int16)
            self._departures[rows] = calls.departures

    def put_bed(
        self, first: int, octets: NDArray[np.uint8], starts: Indices, people: int, kept: Indices
    ) -> None:
        """Put in rows of a .bed file from row `first` on, without unpacking them.

        Args:
            first: the row of the store that the first goes to.
            octets: part of the file, followed by `BED_PADDING` bytes of anything.
            starts: where each variant begins in `octets`.
            people: the number in the file.
            kept: those whom the store holds, in ascending order.
        """
        if starts.max() + (people + 3) // 4 + self.BED_PADDING > len(octets):
            raise ValueError("a row of the .bed file runs past the bytes given")
        present, target = pack(np.ones(people, bool)), self._planes[first : first + len(starts)]
        everyone = target
        if len(kept) < people:
            everyone = np.empty((len(target), 2, len(present)), np.uint32)
        run_on_rows(split_two_bit_calls, len(target), octets, starts, present, everyone, least=2048)
        if len(kept) < people:
            target[:] = select_samples(everyone, kept)

    def finished(self) -> Calls:
        """Return the store. Nothing more can be put."""
        calls = Calls(self._planes, self._samples, self._departures)
        del self._planes
        return calls
