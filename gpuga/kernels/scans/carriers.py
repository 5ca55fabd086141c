"""`tiles.count_tile` on the CPU, which visits only the carriers of a row's minor allele.

A tile is one row by a line of columns. Each carrier's line is added to one of the `counters`,
whose planes are transposed into numbers once, at the end.

Here `Tiles.columns` is int32 [block, person x LINE], with an empty line at the end of each block,
and `Tiles.rows` is uint64 [variant, genotype - 1, word].
"""

import numpy as np

from gpuga.kernels.genotypes.bits import list_bits
from gpuga.kernels.genotypes.counters import add_lines, clear, full_add, planes_size
from gpuga.kernels.genotypes.transpose import LINE, LINE_VARIANTS, transpose_bits
from gpuga.kernels.scans.tiles import Lists, Tiles, pitch
from gpuga.kernels.team import Array, item, load, spread, store, to_float

_RUNNING, _SUMS = 0, 32 * LINE
"""Where the counters in `Lists.planes` start."""


def list_sizes(people: int, levels: int, rows: int) -> tuple[int, int, int]:
    """Return the lengths of the int32 arrays in `Lists`, for jobs of so many rows."""
    lists = rows * 8 * levels
    return rows * people + 8 * lists + LINE, lists + 1, planes_size(people)


def list_rows(tiles: Tiles, order: int, lead: int, first: int, last: int, lists: Lists) -> None:
    """List the lines of each row's carriers, by cell, class and level, in whole eights."""
    used = number = lists.ends[0] = 0
    for row in range(first, last):
        for cell in range(2 * (order - 1)):
            own = tiles.rows[row, cell & 1]
            among = tiles.rows[lead, cell >> 1] if order == 3 else own
            for group in range(2 * tiles.levels):
                for word in range(
                    item(tiles.starts, group) >> 1, item(tiles.starts, group + 1) >> 1
                ):
                    carriers = item(own, word) & item(among, word)
                    used = list_bits(lists.people, used, 64 * word, carriers, LINE)
                store(lists.people, used, np.int32(tiles.columns.shape[1] - LINE))
                used, number = (used + 7) & ~7, number + 1
                lists.ends[np.uint64(number)] = used


def _add_running(planes: Array, counter: int, most: int) -> None:
    carry, digit = spread(np.int32(0)), 0
    while most >> digit:
        at = counter + LINE * digit
        carry, total = full_add(carry, load(planes, at), load(planes, _RUNNING + LINE * digit))
        store(planes, at, total)
        digit += 1


def _count_class(
    lines: Array, lists: Lists, first: int, levels: int, counter: int, digits: int
) -> None:
    """Sum the weights of one class's carriers, whose lists start at number `first`."""
    start, total = item(lists.ends, first), 0
    if levels > 1:
        clear(lists.planes, _RUNNING, digits)
    for number in range(first, first + levels):
        begin, end = item(lists.ends, number), item(lists.ends, number + 1)
        if end > begin:
            at = _RUNNING if levels > 1 else counter
            add_lines(lines, lists.people, begin, end, lists.planes, at, end - start)
        if levels > 1:
            total += end - start
            _add_running(lists.planes, counter, total)


def _largest_sum(ends: Array, first: int, levels: int) -> int:
    total = 0
    for level in range(levels):
        total += item(ends, first + level + 1) - item(ends, first)
    return total


def _store_numbers(
    planes: Array, label: int, digits: int, counts: Array, at: int, step: int
) -> None:
    """Write one class's counts of one copy and of two, from the transposed planes."""
    first, shift = _SUMS + LINE * (label * digits & ~15), label * digits & 15
    mask = (1 << min(digits, 16)) - 1
    for offset in range(0, LINE_VARIANTS, LINE):
        both = load(planes, first + offset) >> shift
        ones, twos = both & mask, (both >> 16) & mask
        if digits > 16:
            upper = load(planes, first + LINE_VARIANTS + offset)
            ones, twos = ones | (upper << 16), twos | (upper & ~mask)
        store(counts, at + offset, to_float(ones))
        store(counts, at + step + offset, to_float(twos))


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
    """See `tiles.count_tile`. Counters of eight digits share one transposition."""
    lines, levels, cells = tiles.columns[np.uint32(column >> 8)], tiles.levels, 2 * (order - 1)
    for cell in range(cells):
        first = 2 * levels * (cells * listed + cell)
        most = _largest_sum(lists.ends, first, levels)
        most = max(most, _largest_sum(lists.ends, first + levels, levels))
        digits = 8 if most < 1 << 8 else 16 if most < 1 << 16 else 32
        clear(lists.planes, _SUMS, 2 * digits)
        for label in range(2):
            counter = _SUMS + LINE * digits * label
            _count_class(lines, lists, first + levels * label, levels, counter, digits)
        for square in range(digits >> 3):
            transpose_bits(lists.planes, _SUMS + LINE_VARIANTS * square, 16)
        for label in range(2):
            kind = 8 * (cell >> 1) + 4 * label + 2 * (cell & 1)
            _store_numbers(lists.planes, label, digits, counts, kind * pitch(order), pitch(order))
