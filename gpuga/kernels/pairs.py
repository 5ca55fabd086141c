"""The exhaustive pair scan's screen.

Both pair statistics are the residual deviance of a logistic model of the 9 x 2 table: with an
intercept alone (`joint`), or with both variants' main effects (`interaction`, Wan et al. 2010).
Any odds of the model's form give a deviance at least as large as the fitted odds do, so the
screen uses odds that are a product of one factor per variant, and never loses a pair. Those that
pass leave with their counts, to be refitted exactly.
"""

from typing import NamedTuple

import numpy as np

from gpuga.kernels.team import (
    ONE,
    PACK,
    TWO,
    ZERO,
    Array,
    Pack,
    claim,
    divide,
    fast_memory,
    flag_bits,
    fma,
    item,
    lane,
    load,
    log,
    maximum,
    popcount,
    ramp,
    spread,
    store,
    strided,
    sync,
    team_number,
    team_sum,
    to_float,
    turns,
)

TILE = 32
TILE_PAIRS = TILE * TILE
PITCH = TILE_PAIRS + 32
"""From one kind of a tile's counts to the next. The gap keeps them in different cache sets."""
STRIP = 8
TILE_LANES = 128
_CACHED_WORDS = 48
"""Two blocks of so many words stay in a CPU's first cache."""
_TINY = np.float32(1e-6)

Cells = tuple[Pack, Pack, Pack, Pack]

CONTROLS, CASES, ODDS, HANDICAP, WANTED, FACTS = 0, 3, 6, 9, 10, 11
"""Rows of `Screen.facts`. The first three kinds have a row for each genotype."""


class Screen(NamedTuple):
    """What is scanned, for which splits."""

    tiles: Array  # int32 [block, word, genotype - 1, variant in block], people sorted by group
    starts: Array  # [group] its first word; control groups come first, then as many of cases
    folds: int  # so many groups in a row differ only in their fold
    terms: Array  # int32 [2 x split + class] its first term, and at the end their number
    offsets: Array  # int32 [term] where its counts start, once `_pool_folds` has run
    weights: Array  # float32 [term]
    facts: Array  # float32 [split, block, FACTS x TILE]
    floors: Array  # float32 [split]: pairs pass if deviance - the larger handicap may reach this
    even: int  # 1 if all of a split's odds are the same


class Strips(NamedTuple):
    """Jobs `start` to `stop` in a band of row blocks, numbered down each `STRIP` of columns."""

    first_row: int
    rows: int
    start: int
    stop: int


class Passed(NamedTuple):
    """The pairs that pass. If `total` exceeds the room, some are lost and the scan stops early."""

    total: Array
    pairs: Array  # int32 [pair, (split, variant, later variant)]
    counts: Array  # float32 [pair, groups x 4], as `_pool_folds` leaves them


def _store_cells(counts: Array, at: int, cells: Cells) -> None:
    store(counts, at, cells[0])
    store(counts, at + PITCH, cells[1])
    store(counts, at + 2 * PITCH, cells[2])
    store(counts, at + 3 * PITCH, cells[3])


def _plus_cells(cells: Cells, counts: Array, at: int) -> Cells:
    return (
        cells[0] + load(counts, at),
        cells[1] + load(counts, at + PITCH),
        cells[2] + load(counts, at + 2 * PITCH),
        cells[3] + load(counts, at + 3 * PITCH),
    )


def _count_words(
    rows: Array, columns: Array, first: int, last: int, counts: Array, adding: bool
) -> None:
    for at in strided(0, TILE_PAIRS, PACK):
        row, column = at >> 5, at & 31
        n11 = n12 = n21 = n22 = spread(np.int32(0))
        for word in range(first, last):
            index = np.uint32(word)
            ones, twos = load(columns[index, 0], column), load(columns[index, 1], column)
            one, two = rows[index, 0, np.uint32(row)], rows[index, 1, np.uint32(row)]
            n11, n12 = n11 + popcount(ones & one), n12 + popcount(twos & one)
            n21, n22 = n21 + popcount(ones & two), n22 + popcount(twos & two)
        cells = to_float(n11), to_float(n12), to_float(n21), to_float(n22)
        _store_cells(counts, at, _plus_cells(cells, counts, at) if adding else cells)


def count_tile(rows: Array, columns: Array, first: int, last: int, counts: Array) -> None:
    """Count genotypes (1, 1), (1, 2), (2, 1) and (2, 2) of a tile's pairs over some words."""
    for start in turns(first, max(last, first + 1), _CACHED_WORDS):
        _count_words(rows, columns, start, min(start + _CACHED_WORDS, last), counts, start > first)


def _of_row(facts: Array, kind: int, at: int) -> Pack:
    return item(facts, kind * TILE + (at >> 5))


def _of_column(facts: Array, kind: int, at: int) -> Pack:
    return load(facts, kind * TILE + (at & 31))


def _pool_folds(screen: Screen, counts: Array, at: int) -> None:
    """Add each fold's counts to the first's, so that all folds but one are two terms."""
    span = 4 * PITCH * screen.folds
    for first in turns(at, 4 * PITCH * (len(screen.starts) - 1), span):
        cells = spread(ZERO), spread(ZERO), spread(ZERO), spread(ZERO)
        for start in turns(first, first + span, 4 * PITCH):
            cells = _plus_cells(cells, counts, start)
        _store_cells(counts, first, cells)


def _table(
    screen: Screen, counts: Array, rows: Array, columns: Array, split: int, label: int, at: int
) -> tuple[Pack, ...]:
    """Return one class's nine weighted cells: four from its groups, the rest from the margins."""
    n11 = n12 = n21 = n22 = spread(ZERO)
    own = 2 * split + label
    for term in turns(item(screen.terms, own), item(screen.terms, own + 1), 1):
        weight, start = item(screen.weights, term), item(screen.offsets, term) + at
        n11 = fma(load(counts, start), weight, n11)
        n12 = fma(load(counts, start + PITCH), weight, n12)
        n21 = fma(load(counts, start + 2 * PITCH), weight, n21)
        n22 = fma(load(counts, start + 3 * PITCH), weight, n22)
    margin = CASES * label
    n10, n20 = _of_row(rows, margin + 1, at) - n11 - n12, _of_row(rows, margin + 2, at) - n21 - n22
    n01 = _of_column(columns, margin + 1, at) - n11 - n21
    n02 = _of_column(columns, margin + 2, at) - n12 - n22
    return _of_row(rows, margin, at) - n01 - n02, n01, n02, n10, n11, n12, n20, n21, n22


def _quick_bound(cases: Pack, controls: Pack, odds: Pack) -> Pack:
    """Bound a cell's deviance by Pearson's term times 2 - min(q, 1 - q), q being the risk.

    Deviance over Pearson's term is convex in the observed risk, and stays below that at 0 and 1.
    """
    excess, whole = fma(controls, ZERO - odds, cases), odds + ONE
    samples = maximum(cases + controls, _TINY)
    return divide(excess * excess * (whole + maximum(odds, ONE)), samples * (odds * whole))


def _deviance(cases: Pack, controls: Pack, odds: Pack) -> Pack:
    cases, controls = maximum(cases, _TINY), maximum(controls, _TINY)
    per_control = divide(odds + ONE, cases + controls)
    for_cases = cases * log(divide(cases * per_control, odds))
    return TWO * fma(controls, log(controls * per_control), for_cases)


def _row_sum(exact: bool, cases: Pack, controls: Pack, odds: Pack, column_odds: Pack) -> Pack:
    """Sum three cells' deviances or their bounds, spelled out to keep them in registers."""
    if exact:
        return (
            _deviance(cases[0], controls[0], odds * column_odds[0])
            + _deviance(cases[1], controls[1], odds * column_odds[1])
            + _deviance(cases[2], controls[2], odds * column_odds[2])
        )
    return (
        _quick_bound(cases[0], controls[0], odds * column_odds[0])
        + _quick_bound(cases[1], controls[1], odds * column_odds[1])
        + _quick_bound(cases[2], controls[2], odds * column_odds[2])
    )


def _table_sum(exact: bool, cases: Pack, controls: Pack, row_odds: Pack, column_odds: Pack) -> Pack:
    return (
        _row_sum(exact, cases[0:3], controls[0:3], row_odds[0], column_odds)
        + _row_sum(exact, cases[3:6], controls[3:6], row_odds[1], column_odds)
        + _row_sum(exact, cases[6:9], controls[6:9], row_odds[2], column_odds)
    )


def _odds(rows: Array, columns: Array, at: int) -> tuple[Pack, Pack]:
    """Return the row's factor of the odds for each genotype, and the column's."""
    return (
        (_of_row(rows, ODDS, at), _of_row(rows, ODDS + 1, at), _of_row(rows, ODDS + 2, at)),
        (
            _of_column(columns, ODDS, at),
            _of_column(columns, ODDS + 1, at),
            _of_column(columns, ODDS + 2, at),
        ),
    )


def _let_pass(passed: Passed, split: int, first: int, second: int, counts: Array) -> None:
    slot = claim(passed.total)
    if slot < len(passed.pairs):
        pair = passed.pairs[slot]
        pair[0], pair[1], pair[2] = split, first, second
        for cell in range(passed.counts.shape[1]):
            passed.counts[slot, cell] = counts[cell * PITCH]


def _screen_pack(
    screen: Screen,
    passed: Passed,
    counts: Array,
    split: int,
    row_block: int,
    column_block: int,
    at: int,
) -> None:
    facts = screen.facts[np.uint32(split)]
    rows, columns = facts[np.uint32(row_block)], facts[np.uint32(column_block)]
    wanted = _of_column(columns, WANTED, at) + _of_row(rows, WANTED, at) > ZERO
    if not flag_bits(wanted):
        return
    controls = _table(screen, counts, rows, columns, split, 0, at)
    cases = _table(screen, counts, rows, columns, split, 1, at)
    handicap = maximum(_of_column(columns, HANDICAP, at), _of_row(rows, HANDICAP, at))
    needed = item(screen.floors, split) + handicap
    if screen.even:  # one number for all nine cells spares a third of the arithmetic
        odds = _of_row(rows, ODDS, at)
        bound = _table_sum(False, cases, controls, (odds, odds, odds), (odds, odds, odds))
    else:
        row_odds, column_odds = _odds(rows, columns, at)
        bound = _table_sum(False, cases, controls, row_odds, column_odds)
    if flag_bits(bound >= needed):
        row_odds, column_odds = _odds(rows, columns, at)
        first, second = row_block * TILE + (at >> 5), column_block * TILE + (at & 31)
        reached = _table_sum(True, cases, controls, row_odds, column_odds) >= needed
        passing = flag_bits(reached & wanted & (ramp(second) > first))
        if passing:
            for offset in range(PACK):
                if (passing >> offset) & 1:
                    _let_pass(passed, split, first, second + offset, counts[at + offset :])


def screen_strips(
    counter: Array, screen: Screen, strips: Strips, passed: Passed, scratch: Array
) -> None:
    """Screen strips of tiles, until they are done or `passed` overflows."""
    counts = fast_memory(scratch[team_number()]).view(np.float32)
    while True:
        job = 0
        if lane() == 0:
            job = strips.stop if passed.total[0] > len(passed.pairs) else claim(counter)
        job = strips.start + team_sum(job)
        if job >= strips.stop:
            return
        row_block = strips.first_row + job % strips.rows
        start = strips.first_row + job // strips.rows * STRIP
        for column_block in range(max(start, row_block), min(start + STRIP, len(screen.tiles))):
            rows, columns = screen.tiles[row_block], screen.tiles[column_block]
            for group in range(len(screen.starts) - 1):
                first, last = screen.starts[group], screen.starts[group + 1]
                count_tile(rows, columns, first, last, counts[4 * PITCH * group :])
            sync()
            for at in strided(0, TILE_PAIRS, PACK):
                if screen.folds > 1:
                    _pool_folds(screen, counts, at)
                for split in turns(0, len(screen.floors), 1):
                    _screen_pack(screen, passed, counts, split, row_block, column_block, at)
            sync()
