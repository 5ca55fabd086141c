"""Choose what to fetch from an indexed file: some stretches, or a sample along the genome."""

import bisect
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gpuga.arrays import texts
from gpuga.io.chromosomes import HUMAN_AUTOSOMES, plain_chromosomes
from gpuga.io.genes.regions import Regions
from gpuga.io.request import Request

LEAST_BYTES = 1 << 24
"""A smaller file is read whole, which takes no longer and checks all of it."""
_LAST = 2**31 - 2
_WINDOW = 1 << 14
"""Tabix reads on from the start of a window of so many bases, so a record there comes quickest."""
_LENGTHS = np.unique(np.geomspace(1, _LAST, 500).astype(int)).tolist()


class Index(NamedTuple):
    """A file's chromosomes, and a way to its records between two positions, each with its own."""

    chromosomes: list[str]
    fetch: Callable[[str, int, int], Iterator[tuple[int, Any]]]


def would_seek(path: Path, request: Request) -> bool:
    """Say whether an index would spare reading most of a file."""
    partial = request.regions is not None or request.records_per_byte > 0
    return partial and path.stat().st_size >= LEAST_BYTES


def _in_regions(index: Index, regions: Regions, autosomes: int) -> Iterator[Any]:
    merged = regions.merged(autosomes)
    plain = plain_chromosomes(texts(index.chromosomes), autosomes)
    for chromosome, name in zip(index.chromosomes, plain, strict=True):
        seen = -1
        for start, stop in np.transpose(merged.get(name, ([], []))).clip(1, _LAST).tolist():
            # A long record that also reaches into the stretch before was fetched with that.
            fetched = index.fetch(chromosome, start, stop)
            yield from (record for position, record in fetched if position > seen)
            seen = stop


def _extent(index: Index, chromosome: str) -> tuple[int, int]:
    """Return a chromosome's first position, and roughly its last."""

    def first_from(start: int) -> int | None:
        return next((position for position, _ in index.fetch(chromosome, start, _LAST)), None)

    if (first := first_from(1)) is None:
        return 0, 0
    past = bisect.bisect(_LENGTHS, False, key=lambda length: first_from(first + length) is None)
    return first, first + _LENGTHS[min(past, len(_LENGTHS) - 1)]


def _spread(index: Index, count: float) -> Iterator[Any]:
    extents = [_extent(index, each) for each in index.chromosomes]
    step = max(1, int(sum(last - first for first, last in extents) / count))
    for chromosome, (start, last) in zip(index.chromosomes, extents, strict=True):
        seen = 0
        while start < min(last, _LAST):
            first = max(seen + 1, start - (start - 1) % _WINDOW if step >= _WINDOW else start)
            later = (each for each in index.fetch(chromosome, first, _LAST) if each[0] >= first)
            if (found := next(later, None)) is None:
                break
            yield found[1]
            start, seen = max(start + step, found[0] + 1), found[0]


def sought(path: Path, index: Index, request: Request) -> Iterator[Any]:
    """Return the records that a request may want, in the file's order."""
    request.chromosomes.update(index.chromosomes)
    request.indexed_bytes += (size := path.stat().st_size)
    if request.regions is None:
        return _spread(index, request.records_per_byte * size)
    if (
        note := "The input's index is used, so only the chosen stretches are read."
    ) not in request.notes:
        request.notes.add(note)
    return _in_regions(index, request.regions, request.autosomes or HUMAN_AUTOSOMES)


def note_stale(index: Path, request: Request) -> None:
    """Say that an index is passed over."""
    request.notes.add(f"{index.name} is older than its file or does not fit it, so it is not used.")
