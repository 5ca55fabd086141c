"""`tiles.count_tile` on the CPU, which visits only the carriers of a row's minor allele.

A tile is one row by a line of columns. Each carrier's line is added to a counter that is held as
bit planes, by carry-save adders (Harley and Seal), so any vector unit serves and none needs a
popcount. The planes are transposed into numbers once, at the end.

Here `Tiles.columns` is int32 [block, person x LINE], with an empty line at the end of each block,
and `Tiles.rows` is uint64 [variant, genotype - 1, word].
"""

import numpy as np

from gpuga.kernels.genotypes.bits import list_bits
from gpuga.kernels.genotypes.transpose import LINE, LINE_VARIANTS, transpose_bits
from gpuga.kernels.scans.tiles import Lists, Tiles, pitch
from gpuga.kernels.team import Array, Pack, item, load, spread, store, to_float

_RUNNING, _SUMS, _CARRIES = 0, 32 * LINE, 100 * LINE
"""Where the parts of `Lists.planes` start."""


def list_sizes(people: int, levels: int, rows: int) -> tuple[int, int, int]:
    """Return the lengths of the int32 arrays in `Lists`, for jobs of so many rows."""
    lists = rows * 8 * levels
    return rows * people + 8 * lists + LINE, lists + 1, _CARRIES + LINE * (people // 8 + 9)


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


def _full_add(a: Pack, b: Pack, c: Pack) -> tuple[Pack, Pack]:
    """Return the carry and the sum of three bits."""
    odd = b ^ c
    return (b & c) | (odd & a), odd ^ a


def _line(source: Array, people: Array, at: int, listed: bool) -> Pack:
    return load(source, item(people, at) if listed else _CARRIES + LINE * at)


def _add_four(
    source: Array, people: Array, at: int, listed: bool, ones: Pack, twos: Pack
) -> tuple[Pack, Pack, Pack]:
    first, second = _line(source, people, at, listed), _line(source, people, at + 1, listed)
    early, ones = _full_add(ones, first, second)
    first, second = _line(source, people, at + 2, listed), _line(source, people, at + 3, listed)
    late, ones = _full_add(ones, first, second)
    four, twos = _full_add(twos, early, late)
    return four, ones, twos


def _add_eights(
    source: Array, people: Array, start: int, stop: int, listed: bool, planes: Array, at: int
) -> int:
    """Add lines to the three planes at `at`; return the number of carries that this leaves.

    The lines are those that `people` lists, or else the last call's carries.
    """
    ones, twos, fours = load(planes, at), load(planes, at + LINE), load(planes, at + 2 * LINE)
    carries = 0
    while start < stop:
        early, ones, twos = _add_four(source, people, start, listed, ones, twos)
        late, ones, twos = _add_four(source, people, start + 4, listed, ones, twos)
        eight, fours = _full_add(fours, early, late)
        store(planes, _CARRIES + LINE * carries, eight)
        start, carries = start + 8, carries + 1
    store(planes, at, ones)
    store(planes, at + LINE, twos)
    store(planes, at + 2 * LINE, fours)
    return carries


def _add_list(lines: Array, lists: Lists, start: int, stop: int, counter: int, most: int) -> None:
    """Add listed lines to the counter at `counter`, which will not exceed `most`."""
    planes, digit = lists.planes, 3
    carries = _add_eights(lines, lists.people, start, stop, True, planes, counter)
    while carries > 3:
        for spare in range(7):
            store(planes, _CARRIES + LINE * (carries + spare), np.int32(0))
        carries = _add_eights(planes, planes, 0, carries, False, planes, counter + LINE * digit)
        digit += 3
    for number in range(carries):
        carry, place = load(planes, _CARRIES + LINE * number), digit
        while most >> place:
            held = load(planes, counter + LINE * place)
            store(planes, counter + LINE * place, held ^ carry)
            carry, place = held & carry, place + 1


def _add_running(planes: Array, counter: int, most: int) -> None:
    carry, digit = spread(np.int32(0)), 0
    while most >> digit:
        at = counter + LINE * digit
        carry, total = _full_add(carry, load(planes, at), load(planes, _RUNNING + LINE * digit))
        store(planes, at, total)
        digit += 1


def _clear(planes: Array, first: int, digits: int) -> None:
    for digit in range(digits):
        store(planes, first + LINE * digit, np.int32(0))


def _count_class(
    lines: Array, lists: Lists, first: int, levels: int, counter: int, digits: int
) -> None:
    """Sum the weights of one class's carriers, whose lists start at number `first`."""
    start, total = item(lists.ends, first), 0
    if levels > 1:
        _clear(lists.planes, _RUNNING, digits)
    for number in range(first, first + levels):
        begin, end = item(lists.ends, number), item(lists.ends, number + 1)
        if end > begin:
            _add_list(lines, lists, begin, end, _RUNNING if levels > 1 else counter, end - start)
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
        _clear(lists.planes, _SUMS, 2 * digits)
        for label in range(2):
            counter = _SUMS + LINE * digits * label
            _count_class(lines, lists, first + levels * label, levels, counter, digits)
        for square in range(digits >> 3):
            transpose_bits(lists.planes, _SUMS + LINE_VARIANTS * square, 16)
        for label in range(2):
            kind = 8 * (cell >> 1) + 4 * label + 2 * (cell & 1)
            _store_numbers(lists.planes, label, digits, counts, kind * pitch(order), pitch(order))
