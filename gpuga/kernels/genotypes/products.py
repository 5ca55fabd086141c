"""CPU kernels that multiply bit planes by columns of numbers, without unpacking them.

A product has *terms*, which are people or variants, and a *total* for each of the other kind. A
block of the planes is first laid out as `codes[pack, plane, word, lane]`, with 32 terms' bits in
each word, and one total in each lane of a pack. Both products then go on alike, by the method of
the four Russians (Arlazarov et al. 1970): a table holds the sums of all subsets of a few terms'
values, and the bits pick one of them.

Both ways of picking add the same numbers in the same order: as a binary tree over 64 terms, and
those one after another. So a total does not depend on the blocks, the threads or the other columns.

`values[term, column]` and `sums[pack, plane, lane, column]` are flat. `columns` is a tuple with an
item for each column, since Numba compiles for a tuple's length.
"""

import numpy as np

from gpuga.kernels.genotypes.transpose import LINE, transpose_bits
from gpuga.kernels.simd import features, load_row, lookup_of_four, prefetch
from gpuga.kernels.team import Array, Pack, load, lookup, store

Columns = tuple[int, ...]

GROUP = 32 * LINE
"""The people whose bits fill a pack."""
TABLED_WORDS = 4
"""The tables of bytes are made for so many words at a time, which stay in the cache."""
_AHEAD = 16
_PERMUTES_SIXTEEN = "+avx512f" in features()
"""Whether a register holds the sums of four terms. If not, it takes those of two at a time."""


def codes_of_variants(planes: Array, rows: Array, first: int, codes: Array) -> None:
    """Lay out the planes' words from `first` on, with each of `rows` in a lane."""
    words = codes.shape[2]
    for at in range(len(rows)):
        coming = np.uint64(rows[min(at + _AHEAD, len(rows) - 1)])
        for plane in range(2):
            for word in range(0, words + LINE, LINE):
                prefetch(planes[coming, plane], first + word)
            source, target = planes[np.uint64(rows[at]), plane], codes[at >> 4, plane]
            for word in range(words):
                target[word, at & 15] = source[np.uint64(first + word)]


def codes_of_people(planes: Array, rows: Array, first: int, codes: Array, packs: Array) -> None:
    """Lay out the first of `rows`, from the planes' word `first` on, with each person in a lane.

    Within a `GROUP`, person 32 l + k is in lane l of pack k. Those past the planes get any bits.
    """
    for word in range(codes.shape[2]):
        for plane in range(2):
            for group in range(len(codes) >> 5):
                start = first + LINE * group
                for slot in range(32):
                    source = planes[np.uint64(rows[32 * word + slot]), plane]
                    coming = np.uint64(rows[min(32 * (word + 1) + slot, len(rows) - 1)])
                    prefetch(planes[coming, plane], start + LINE - 1)
                    if start + LINE <= len(source):
                        store(packs, LINE * slot, load(source, start))
                    else:
                        for lane in range(len(source) - start):
                            packs[LINE * slot + lane] = source[start + lane]
                transpose_bits(packs, 0, 32)
                for slot in range(32):
                    store(codes[32 * group + slot, plane, word], 0, load(packs, LINE * slot))


def _tabulate_pair(
    values: Array, term: int, tables: Array, at: int, step: int, columns: Columns
) -> None:
    """Write the four sums of two terms to every `step`th row of `tables`, from row `at`."""
    width = len(columns)
    for column in range(width):
        tables[width * at + column] = 0
    first = load_row(values, width * term, columns)
    second = load_row(values, width * (term + 1), columns)
    store(tables, width * (at + step), first)
    store(tables, width * (at + 2 * step), second)
    store(tables, width * (at + 3 * step), first + second)


def _tabulate(
    values: Array, term: int, tables: Array, at: int, step: int, columns: Columns
) -> None:
    """Write the 16 sums of four terms likewise, each as one of each pair's."""
    width = len(columns)
    _tabulate_pair(values, term, tables, at, step, columns)
    _tabulate_pair(values, term + 2, tables, at, 4 * step, columns)
    for row in range(at + 4 * step, at + 16 * step, 4 * step):
        high = load_row(tables, width * row, columns)
        for low in range(step, 4 * step, step):
            store(tables, width * (row + low), load_row(tables, width * (at + low), columns) + high)


def _tabulate_for_registers(values: Array, term: int, tables: Array) -> None:
    if _PERMUTES_SIXTEEN:
        _tabulate(values, term, tables, 4 * term, 1, (0,))
    else:
        _tabulate_pair(values, term, tables, 4 * term, 1, (0,))
        _tabulate_pair(values, term + 2, tables, 4 * term + 4, 1, (0,))


def _nibble_from_registers(codes: Pack, tables: Array, at: int) -> Pack:
    if _PERMUTES_SIXTEEN:
        return lookup(load(tables, at), codes & 15)
    return lookup_of_four(tables, at, codes) + lookup_of_four(tables, at + 4, codes >> 2)


def _from_registers(codes: Pack, tables: Array, at: int) -> Pack:
    """Return what the lowest byte of each lane picks."""
    low = _nibble_from_registers(codes, tables, at)
    return low + _nibble_from_registers(codes >> 4, tables, at + 16)


def _word_from_registers(codes: Array, word: int, tables: Array) -> Pack:
    pack, at = load(codes[word], 0), 128 * word
    a, b = _from_registers(pack, tables, at), _from_registers(pack >> 8, tables, at + 32)
    c = _from_registers(pack >> 16, tables, at + 64)
    return (a + b) + (c + _from_registers(pack >> 24, tables, at + 96))


def add_by_lanes(codes: Array, values: Array, sums: Array, tables: Array) -> None:
    """Add one column of float32 to a pack of totals at a time, by permuting tables in registers."""
    for term in range(0, 32 * codes.shape[2], 4):
        _tabulate_for_registers(values, term, tables)
    for at in range(2 * len(codes)):
        own, total = codes[at >> 1, at & 1], load(sums, LINE * at)
        for word in range(0, len(own), 2):
            low = _word_from_registers(own, word, tables)
            total += low + _word_from_registers(own, word + 1, tables)
        store(sums, LINE * at, total)


def _tabulate_byte(values: Array, term: int, tables: Array, at: int, columns: Columns) -> None:
    """Write the 256 sums of eight terms, each as one of the first four's and one of the rest's."""
    width = len(columns)
    for half in range(2):
        _tabulate(values, term + 4 * half, tables, at, 1 << (4 * half), columns)
    for row in range(at + 16, at + 256, 16):
        high = load_row(tables, width * row, columns)
        for low in range(1, 16):
            store(tables, width * (row + low), load_row(tables, width * (at + low), columns) + high)


def _word_from_rows(octets: Array, at: int, tables: Array, table: int, columns: Columns) -> Pack:
    """Return what four bytes pick, each from its table of 256 rows."""
    width = len(columns)
    a = load_row(tables, width * (table + octets[np.uint64(at)]), columns)
    b = load_row(tables, width * (table + 256 + octets[np.uint64(at + 1)]), columns)
    c = load_row(tables, width * (table + 512 + octets[np.uint64(at + 2)]), columns)
    d = load_row(tables, width * (table + 768 + octets[np.uint64(at + 3)]), columns)
    return (a + b) + (c + d)


def add_by_rows(octets: Array, values: Array, sums: Array, tables: Array, columns: Columns) -> None:
    """Add several columns to one total at a time, from tables in memory.

    `octets` is the codes, as [pack and plane, byte].
    """
    width, words = len(columns), octets.shape[1] // (4 * LINE)
    for first in range(0, words, TABLED_WORDS):
        count = min(TABLED_WORDS, words - first)
        for octet in range(4 * count):
            _tabulate_byte(values, 32 * first + 8 * octet, tables, 256 * octet, columns)
        for part in range(len(octets)):
            own = octets[part]
            for lane in range(LINE):
                place = width * (LINE * part + lane)
                total = load_row(sums, place, columns)
                for word in range(0, count, 2):
                    at = 4 * (LINE * (first + word) + lane)
                    low = _word_from_rows(own, at, tables, 1024 * word, columns)
                    high = _word_from_rows(own, at + 4 * LINE, tables, 1024 * word + 1024, columns)
                    total += low + high
                store(sums, place, total)
