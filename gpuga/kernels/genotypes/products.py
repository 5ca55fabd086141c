"""CPU kernels that multiply bit planes by a few columns of numbers, without unpacking them.

This is the method of the four Russians (Arlazarov et al. 1970). A table holds the 256 sums of the
subsets of eight rows of numbers, so that a byte of a plane costs one look-up for all the columns.
Each total takes its terms 64 at a time and in order, so it does not depend on the spans, on the
size of the tiles or on the columns beside it.

`columns` is a tuple with an item for each column, since Numba compiles for a tuple's length.
`values` is flat, and has 64 rows for each word of bits. The planes' totals are kept apart.
"""

import numpy as np

from gpuga.kernels.genotypes.transpose import LINE, transpose_bits
from gpuga.kernels.simd import load_row, prefetch
from gpuga.kernels.team import Array, Pack, load, store

Columns = tuple[int, ...]

TABLE_ROWS = 8 * 256
"""The rows of the tables of one 64-bit word."""
GROUP = 32 * LINE
"""The people whose bits fill a pack."""
_AHEAD = 8


def _tabulate(values: Array, first: int, words: int, tables: Array, columns: Columns) -> None:
    """Fill the tables of some words. Each bit doubles the rows that are filled."""
    width = len(columns)
    for octet in range(8 * words):
        table = 256 * width * octet
        for column in range(width):
            tables[table + column] = 0
        for bit in range(8):
            value = load_row(values, width * (64 * first + 8 * octet + bit), columns)
            for at in range(table, table + (width << bit), width):
                store(tables, at + (width << bit), load_row(tables, at, columns) + value)


def _four(octets: Array, at: int, tables: Array, table: int, columns: Columns) -> Pack:
    """Return the sum that four bytes select from their tables."""
    width, first = len(columns), np.uint64(at)
    a = load_row(tables, width * (table + octets[first]), columns)
    b = load_row(tables, width * (table + 256 + octets[first + np.uint64(1)]), columns)
    c = load_row(tables, width * (table + 512 + octets[first + np.uint64(2)]), columns)
    d = load_row(tables, width * (table + 768 + octets[first + np.uint64(3)]), columns)
    return (a + b) + (c + d)


def _add_selected(
    total: Pack, octets: Array, at: int, step: int, words: int, tables: Array, columns: Columns
) -> Pack:
    """Add the sums that some words select. Their halves lie `step` bytes apart."""
    for word in range(words):
        low = _four(octets, at + 2 * word * step, tables, TABLE_ROWS * word, columns)
        high = _four(octets, at + (2 * word + 1) * step, tables, TABLE_ROWS * word + 1024, columns)
        total += low + high
    return total


def sum_over_people(
    start: int,
    stop: int,
    octets: Array,
    rows: Array,
    values: Array,
    sums: Array,
    columns: Columns,
    tile: int,
    work: Array,
) -> None:
    """Add people's values to the flat `sums[row, plane, column]`, `tile` words at a time.

    `octets` holds the planes as flat bytes.
    """
    width, tables = len(columns), work[0].view(values.dtype)
    words = len(values) // (64 * width)
    for first in range(0, words, tile):
        count = min(tile, words - first)
        _tabulate(values, first, count, tables, columns)
        for row in range(start, stop):
            coming = rows[np.uint64(min(row + _AHEAD, stop - 1))]
            for plane in range(2):
                prefetch(octets, 8 * ((2 * coming + plane) * words + first + count - 1))
                at = 8 * ((2 * rows[np.uint64(row)] + plane) * words + first)
                place = width * (2 * row + plane)
                total = load_row(sums, place, columns)
                store(sums, place, _add_selected(total, octets, at, 4, count, tables, columns))


def _turn(planes: Array, plane: int, rows: Array, group: int, packs: Array) -> None:
    """Give each of a group of people a word of their bits at each 32 of `rows`."""
    words = min(LINE, planes.shape[2] - LINE * group)
    for slot in range(len(rows)):
        source = planes[np.uint64(rows[slot]), plane]
        prefetch(source, LINE * (group + 2))
        if words == LINE:
            store(packs, LINE * slot, load(source, LINE * group))
        else:
            for word in range(words):
                packs[LINE * slot + word] = source[LINE * group + word]
    for first in range(0, LINE * len(rows), GROUP):
        transpose_bits(packs, first, 32)


def sum_over_variants(
    start: int,
    stop: int,
    planes: Array,
    rows: Array,
    values: Array,
    sums: Array,
    columns: Columns,
    tile: int,
    work: Array,
) -> None:
    """Add variants' values to the flat `sums[group, plane, bit, word, column]`, over groups.

    `rows` is padded as `values` is, and `tile` words of them are taken at a time.
    """
    width, tables = len(columns), work[0].view(values.dtype)
    packs, octets = work[1].view(np.int32), work[1].view(np.uint8)
    for first in range(0, len(rows) // 64, tile):
        count = min(tile, len(rows) // 64 - first)
        _tabulate(values, first, count, tables, columns)
        for part in range(2 * start, 2 * stop):
            _turn(planes, part & 1, rows[64 * first : 64 * (first + count)], part >> 1, packs)
            for person in range(GROUP):
                place = width * (GROUP * part + person)
                total = load_row(sums, place, columns)
                total = _add_selected(total, octets, 4 * person, 4 * GROUP, count, tables, columns)
                store(sums, place, total)
