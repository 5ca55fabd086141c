"""The screen of an exhaustive scan of pairs or triples, which loses none that could rank.

Each tile is counted, and its tables are completed from their margins. No set's `interaction`
exceeds its `joint` less that of a smaller set within it, its *handicap*, so a quick bound on
`joint` dismisses nearly all. Sets that a close bound keeps too leave with their tables, to be
refitted exactly.
"""

from typing import NamedTuple

import numpy as np

from gpuga.kernels.scans.bounds import (
    BOUND,
    CASES,
    CONTROLS,
    Classes,
    Nine,
    close_bound,
    quick_bound,
    slot,
    store_nine,
)
from gpuga.kernels.scans.tiles import (
    BLOCK,
    COLUMNS,
    Lists,
    Tiles,
    count_tile,
    list_rows,
    pitch,
    tile_rows,
)
from gpuga.kernels.team import (
    PACK,
    ZERO,
    Array,
    Pack,
    Scalar,
    claim,
    fast_memory,
    flag_bits,
    item,
    lane,
    lanes,
    load,
    maximum,
    ramp,
    spread,
    store,
    strided,
    sync,
    team_number,
    team_sum,
    turns,
)

SINGLE_HANDICAP, SINGLE_KINDS = 6, 7
PAIR_HANDICAP, PAIR_KINDS = 8, 9


class Screen(NamedTuple):
    """What tables are completed from, and what they must reach. Numbers are float32."""

    singles: Array  # flat [block, kind, variant]; the kinds are 3 x class + genotype, and `joint`
    pairs: Array  # flat [row and block, kind, column]; a tile's kinds, and `joint`
    pair_starts: Array  # int32 [row] plus a column's block gives the first index of `pairs`
    classes: Classes
    handicap: Scalar  # 0 for `joint`, and else 1
    sweeps: int  # of `close_bound`; 0 unless the statistic is `interaction`
    floor: Scalar
    tabulating: bool = False  # whether to fill `pairs` instead, which needs no sweeps


class Job(NamedTuple):
    """A rectangle of sets, of which those with a column after the row count."""

    lead: int
    first_row: int
    last_row: int
    first_column: int
    last_column: int


class Passed(NamedTuple):
    """The sets that pass. If `total` exceeds the room, some are lost and the scan stops early."""

    total: Array
    members: Array  # int32 [set, (lead, row, column)]
    tables: Array  # float32 [set, the close bound and then (class, cell) counts]


class Scratch(NamedTuple):
    """Working memory, all int32. The first axis is the team."""

    counts: Array
    table: Array
    people: Array
    ends: Array
    planes: Array


class _Place(NamedTuple):
    """A pack of sets."""

    order: int
    lead: int
    row: int
    column: int
    at: int  # in the tile


def _single_at(variant: int, kind: int) -> int:
    return ((variant >> 5) * SINGLE_KINDS + kind) * BLOCK + (variant & 31)


def _pair_at(screen: Screen, row: int, column: int, kind: int) -> int:
    return ((item(screen.pair_starts, row) + (column >> 5)) * PAIR_KINDS + kind) * BLOCK + (
        column & 31
    )


def _four(counts: Array, at: int, step: int) -> tuple[Pack, Pack, Pack, Pack]:
    return (
        load(counts, at),
        load(counts, at + step),
        load(counts, at + 2 * step),
        load(counts, at + 3 * step),
    )


def _of_everyone(screen: Screen, counts: Array, place: _Place, label: int) -> Nine:
    """Return one class's four counts of a row by columns, the row's margin and the columns'."""
    if place.order == 2:
        n = _four(counts, 4 * label * pitch(2) + place.at, pitch(2))
    else:
        n = _four(screen.pairs, _pair_at(screen, place.row, place.column, 4 * label), BLOCK)
    singles = screen.singles
    row, column = _single_at(place.row, 3 * label), _single_at(place.column, 3 * label)
    rows = item(singles, row), item(singles, row + BLOCK), item(singles, row + 2 * BLOCK)
    return n + rows + (load(singles, column + BLOCK), load(singles, column + 2 * BLOCK))


def _of_carriers(screen: Screen, counts: Array, place: _Place, label: int, copies: int) -> Nine:
    """Return the same among those who have one copy of the lead, or two."""
    n = _four(counts, (8 * (copies - 1) + 4 * label) * pitch(3) + place.at, pitch(3))
    pairs, kind = screen.pairs, 4 * label + 2 * (copies - 1)
    row = _pair_at(screen, place.lead, place.row, kind)
    column = _pair_at(screen, place.lead, place.column, kind)
    one, two = item(pairs, row), item(pairs, row + BLOCK)
    none = item(screen.singles, _single_at(place.lead, 3 * label + copies)) - one - two
    return n[0], n[1], n[2], n[3], none, one, two, load(pairs, column), load(pairs, column + BLOCK)


def _less(a: Nine, b: Nine) -> Nine:
    counted = a[0] - b[0], a[1] - b[1], a[2] - b[2], a[3] - b[3]
    return counted + (a[4] - b[4], a[5] - b[5], a[6] - b[6], a[7] - b[7], a[8] - b[8])  # noqa: RUF005


def _cells(screen: Screen, counts: Array, place: _Place, label: int, copies: int) -> Nine:
    """Return one class's nine cells; for triples, among those with so many copies of the lead."""
    if copies:
        known = _of_carriers(screen, counts, place, label, copies)
    else:
        known = _of_everyone(screen, counts, place, label)
        if place.order == 3:
            known = _less(known, _of_carriers(screen, counts, place, label, copies + 1))
            known = _less(known, _of_carriers(screen, counts, place, label, copies + 2))
    n11, n12, n21, n22, row0, row1, row2, column1, column2 = known
    n01, n02 = column1 - n11 - n21, column2 - n12 - n22
    return row0 - n01 - n02, n01, n02, row1 - n11 - n12, n11, n12, row2 - n21 - n22, n21, n22


def _handicap(screen: Screen, place: _Place) -> Pack:
    if place.order == 2:
        largest = maximum(
            load(screen.singles, _single_at(place.column, SINGLE_HANDICAP)),
            item(screen.singles, _single_at(place.row, SINGLE_HANDICAP)),
        )
    else:
        largest = maximum(
            load(screen.pairs, _pair_at(screen, place.row, place.column, PAIR_HANDICAP)),
            load(screen.pairs, _pair_at(screen, place.lead, place.column, PAIR_HANDICAP)),
        )
        with_row = item(screen.pairs, _pair_at(screen, place.lead, place.row, PAIR_HANDICAP))
        largest = maximum(largest, with_row)
    return largest * screen.handicap


def _slices(order: int) -> int:
    return 1 if order == 2 else 3


def _may_pass(screen: Screen, counts: Array, place: _Place) -> bool:
    bound = spread(ZERO)
    for copies in range(_slices(place.order)):
        controls = _cells(screen, counts, place, 0, copies)
        cases = _cells(screen, counts, place, 1, copies)
        bound = quick_bound(bound, screen.classes, controls, cases)
    return flag_bits(bound >= _handicap(screen, place) + screen.floor) != 0


def _bound_closely(screen: Screen, counts: Array, place: _Place, table: Array) -> Pack:
    """Fill this lane's table, and return its close bound."""
    for part in range(2 * _slices(place.order)):
        cells = _cells(screen, counts, place, part & 1, part >> 1)
        store_nine(table, (CASES if part & 1 else CONTROLS) + 9 * (part >> 1), cells)
    return close_bound(table, screen.classes, 9 * _slices(place.order), screen.sweeps)


def _let_pass(
    screen: Screen, job: Job, passed: Passed, place: _Place, bound: Pack, table: Array
) -> None:
    if not screen.sweeps:
        bound = bound - _handicap(screen, place)
    columns, cells = ramp(place.column), 9 * _slices(place.order)
    inside = (columns > place.row) & (columns >= job.first_column) & (columns < job.last_column)
    passing = flag_bits(inside & (bound >= screen.floor))
    store(table, slot(BOUND), bound)
    for offset in range(PACK):
        if (passing >> offset) & 1:
            number = claim(passed.total)
            if number < len(passed.members):
                members, record = passed.members[number], passed.tables[number]
                members[0], members[1], members[2] = place.lead, place.row, place.column + offset
                record[0] = item(table, slot(BOUND) + offset)
                for cell in range(cells):
                    record[1 + cell] = item(table, slot(CONTROLS + cell) + offset)
                    record[1 + cells + cell] = item(table, slot(CASES + cell) + offset)


def _tabulate(screen: Screen, counts: Array, place: _Place, joint: Pack) -> None:
    first = _pair_at(screen, place.row, place.column, 0)
    for kind in range(PAIR_HANDICAP):
        store(screen.pairs, first + kind * BLOCK, load(counts, kind * pitch(2) + place.at))
    store(screen.pairs, first + PAIR_HANDICAP * BLOCK, joint)


def _place(order: int, job: Job, row: int, column: int, at: int) -> _Place:
    own_row = row if tile_rows(order) == 1 else row + at // COLUMNS
    return _Place(order, job.lead, own_row, column + at % COLUMNS, at)


def _screen_tile(
    order: int,
    screen: Screen,
    job: Job,
    passed: Passed,
    row: int,
    column: int,
    counts: Array,
    table: Array,
) -> None:
    # The first loop writes nothing, so what belongs to a row is read once.
    doubtful, turn, tabulating = 0, 1, order == 2 and screen.tabulating
    for at in strided(0, tile_rows(order) * COLUMNS, PACK):
        place = _place(order, job, row, column, at)
        in_rows = job.first_row <= place.row < job.last_row
        in_columns = max(place.row + 1, job.first_column) - PACK < place.column < job.last_column
        if in_rows and in_columns and (tabulating or _may_pass(screen, counts, place)):
            doubtful |= turn
        turn <<= 1
    at = lane() * PACK
    while doubtful:
        if doubtful & 1:
            place = _place(order, job, row, column, at)
            bound = _bound_closely(screen, counts, place, table)
            if tabulating:
                _tabulate(screen, counts, place, bound)
            else:
                _let_pass(screen, job, passed, place, bound, table)
        doubtful, at = doubtful >> 1, at + lanes() * PACK


def _run_jobs(
    order: int,
    counter: Array,
    tiles: Tiles,
    screen: Screen,
    jobs: Array,
    passed: Passed,
    scratch: Scratch,
) -> None:
    team, height = team_number(), tile_rows(order)
    counts = fast_memory(scratch.counts[team]).view(np.float32)
    table = scratch.table[team].view(np.float32)
    lists = Lists(scratch.people[team], scratch.ends[team], scratch.planes[team])
    while True:
        number = 0
        if lane() == 0:
            number = len(jobs) if passed.total[0] > len(passed.members) else claim(counter)
        number = team_sum(number)
        if number >= len(jobs):
            return
        own = jobs[number]
        job = Job(own[0], own[1], own[2], own[3], own[4])
        list_rows(tiles, order, job.lead, job.first_row, job.last_row, lists)
        for column in turns(job.first_column & -COLUMNS, job.last_column, COLUMNS):
            last_row = min(job.last_row, column + COLUMNS - 1)
            for row in turns(job.first_row & -height, last_row, height):
                count_tile(tiles, order, job.lead, row, column, row - job.first_row, lists, counts)
                sync()
                _screen_tile(order, screen, job, passed, row, column, counts, table)
                sync()


def screen_pairs(
    counter: Array, tiles: Tiles, screen: Screen, jobs: Array, passed: Passed, scratch: Scratch
) -> None:
    """Screen the pairs of int32 `jobs`, each row a `Job`, until done or `passed` overflows."""
    _run_jobs(2, counter, tiles, screen, jobs, passed, scratch)


def screen_triples(
    counter: Array, tiles: Tiles, screen: Screen, jobs: Array, passed: Passed, scratch: Scratch
) -> None:
    """Do what `screen_pairs` does, for triples."""
    _run_jobs(3, counter, tiles, screen, jobs, passed, scratch)
