"""Counting a tile of pairs or triples: the specification, in the primitives of `team`.

A tile has some *rows* and `COLUMNS` columns, each a variant; triples also share one *lead* variant.
Only cells in which every member has a minor allele are counted, since the rest follow from the
margins. The CPU counts with `carriers` instead, and a GPU with `tensor_cores` if it can.

People have small whole weights. Each class is sorted from the heaviest level down, so adding the
running count to a sum after each level counts everyone as often as they weigh.
"""

from typing import NamedTuple

import numpy as np

from gpuga.kernels.team import Array, popcount, store, strided

BLOCK = 32
"""So many variants lie side by side in `Tiles.columns` here, and in the screen's arrays."""
COLUMNS = BLOCK
TILE_LANES = 128
_GAP = 16
"""This keeps the kinds of a tile's counts in different cache sets."""


class Tiles(NamedTuple):
    """The variants in scanning order, with the people sorted by class and level."""

    columns: Array  # int32 [block, word, genotype - 1, variant in block]
    rows: Array  # the same array
    starts: Array  # int32 [class x levels + level] its first word, and at the end their number
    levels: int


class Lists(NamedTuple):
    """Working memory for `carriers`."""

    people: Array
    ends: Array
    planes: Array


def tile_rows(order: int) -> int:
    """Return the rows of a tile. A row of triples has twice the counts of a row of pairs."""
    return BLOCK if order == 2 else BLOCK // 2


def pitch(order: int) -> int:
    """Return the distance from one kind of a tile's counts to the next."""
    return tile_rows(order) * COLUMNS + _GAP


def list_rows(tiles: Tiles, order: int, lead: int, first: int, last: int, lists: Lists) -> None:
    """Prepare a job's rows, which will each meet many columns."""


def count_tile(
    tiles: Tiles,
    order: int,
    lead: int,
    row: int,
    column: int,
    listed: int,
    lists: Lists,
    counts: Array,
) -> None:
    """Fill float32 `counts[kind, row, column]` for the tile that starts at `row` and `column`.

    The kind is 8 x (the lead's genotype - 1) + 4 x class + 2 x (the row's - 1) + the column's - 1.
    `listed` is the row's place among those of `list_rows`.
    """
    leads, rows = tiles.rows[np.uint32(max(lead, 0) >> 5)], tiles.rows[np.uint32(row >> 5)]
    columns = tiles.columns[np.uint32(column >> 5)]
    for at in strided(0, tile_rows(order) * COLUMNS, 1):
        own, other = np.uint32((row & 31) + (at >> 5)), np.uint32(at & 31)
        for part in range(2 * (order - 1)):
            n11 = n12 = n21 = n22 = s11 = s12 = s21 = s22 = np.int64(0)
            for group in range((part & 1) * tiles.levels, ((part & 1) + 1) * tiles.levels):
                for word in range(tiles.starts[group], tiles.starts[group + 1]):
                    index = np.uint32(word)
                    among = leads[index, part >> 1, lead & 31] if order == 3 else np.int32(-1)
                    one, two = rows[index, 0, own] & among, rows[index, 1, own] & among
                    ones, twos = columns[index, 0, other], columns[index, 1, other]
                    n11, n12 = n11 + popcount(ones & one), n12 + popcount(twos & one)
                    n21, n22 = n21 + popcount(ones & two), n22 + popcount(twos & two)
                s11, s12, s21, s22 = s11 + n11, s12 + n12, s21 + n21, s22 + n22
            first = 4 * part * pitch(order) + at
            store(counts, first, np.float32(s11))
            store(counts, first + pitch(order), np.float32(s12))
            store(counts, first + 2 * pitch(order), np.float32(s21))
            store(counts, first + 3 * pitch(order), np.float32(s22))
