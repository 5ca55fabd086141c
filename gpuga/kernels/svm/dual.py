"""The dual of the RBF support vector machine on genotype cells, and its kernel.

People with the same genotypes form a cell with one dual variable b, boxed in [low, high] =
[-C x control weight, C x case weight]. The dual minimises b'Kb / 2 - sum g(b) with sum b = 0,
where g has slope +1 below the kink at low + high and -1 above it.
"""

from typing import NamedTuple

import numpy as np

from gpuga.kernels.team import (
    CLASSES,
    PACK,
    STORES_MATRIX,
    Array,
    Pack,
    Scalar,
    fma,
    item,
    lanes,
    load,
    lookup,
    popcount,
    store,
    strided,
    sync,
    table_of,
    team_sum,
)

MARKERS_PER_WORD = 10
DUAL_ROWS = 7
_FIXED = np.float32(2**32)

Words = tuple[Scalar, Scalar]
"""A genotype at up to 20 markers, one-hot."""


class Machine(NamedTuple):
    """The SVM's constants."""

    similarity: Array  # the kernel's factor for a word, by the number of its markers that match
    cost: Scalar
    tolerance: Scalar  # stop when no pair violates optimality by this much
    rounding: Scalar  # a dual variable this near a kink or bound is on it
    tie: Scalar  # a decision value this near zero is zero
    rounds_per_cell: Scalar


class Dual(NamedTuple):
    """One row per quantity, one column per cell. Padding cells have empty boxes."""

    size: int
    wide: bool  # whether there are markers in `second_word`
    board: Array  # [2 * team_width()], where lanes post their best cells
    word: Array  # one-hot genotypes, three bits a marker
    b: Array
    f: Array  # Kb
    low: Array
    high: Array
    up: Array  # the slope of g to the right of b
    down: Array  # and to the left
    second_word: Array  # without memory unless `wide`
    matrix: Array  # K, where the processor stores it and it fits


def team_width() -> int:
    """Return how many cells a team takes at a time."""
    return max(CLASSES, lanes() * PACK)


def lay_out(memory: Array, matrix: Array, capacity: int, cells: int, markers: int) -> Dual:
    """Divide int32 `memory` into the board and rows of `capacity` cells."""
    floats, first = memory.view(np.float32), 2 * team_width()
    return Dual(
        (cells + PACK - 1) // PACK * PACK,
        markers > MARKERS_PER_WORD,
        floats,
        memory[first:],
        floats[first + capacity :],
        floats[first + 2 * capacity :],
        floats[first + 3 * capacity :],
        floats[first + 4 * capacity :],
        floats[first + 5 * capacity :],
        floats[first + 6 * capacity :],
        memory[first + DUAL_ROWS * capacity :],
        matrix,
    )


def words_at(dual: Dual, cell: Scalar) -> Words:
    """Return a cell's genotype."""
    return item(dual.word, cell), item(dual.second_word, cell) if dual.wide else np.int32(0)


def similarity(dual: Dual, machine: Machine, cell: Scalar, words: Words) -> Scalar:
    """Return the kernel between one cell and one genotype."""
    value = item(machine.similarity, popcount(item(dual.word, cell) & words[0]))
    if dual.wide:
        value *= item(machine.similarity, popcount(item(dual.second_word, cell) & words[1]))
    return value


def _similarities(dual: Dual, table: Pack, at: int, words: Words, wide: bool) -> Pack:
    """Return the kernel between the pack of cells at `at` and one genotype."""
    values = lookup(table, popcount(load(dual.word, at) & words[0]))
    if wide:
        values = values * lookup(table, popcount(load(dual.second_word, at) & words[1]))
    return values


def _is_stored(dual: Dual) -> bool:
    return STORES_MATRIX and dual.size * dual.size <= len(dual.matrix)


def store_matrix(dual: Dual, machine: Machine) -> None:
    """Keep K, on a processor that reads it faster than it computes it."""
    if _is_stored(dual):
        table = table_of(machine.similarity)
        for cell in range(dual.size):
            words = words_at(dual, cell)
            for at in strided(0, dual.size, PACK):
                values = _similarities(dual, table, at, words, dual.wide)
                store(dual.matrix, cell * dual.size + at, values)
        sync()


def _add_computed_rows(
    dual: Dual, table: Pack, i: Scalar, by_i: Scalar, j: Scalar, by_j: Scalar, wide: bool
) -> None:
    words_i, words_j = words_at(dual, i), words_at(dual, j)
    for at in strided(0, dual.size, PACK):
        f = fma(by_i, _similarities(dual, table, at, words_i, wide), load(dual.f, at))
        store(dual.f, at, fma(by_j, _similarities(dual, table, at, words_j, wide), f))


def add_rows(dual: Dual, table: Pack, i: Scalar, by_i: Scalar, j: Scalar, by_j: Scalar) -> None:
    """Bring f up to date with changes in b at cells `i` and `j`."""
    if _is_stored(dual):
        for at in strided(0, dual.size, PACK):
            f = fma(by_i, load(dual.matrix, i * dual.size + at), load(dual.f, at))
            store(dual.f, at, fma(by_j, load(dual.matrix, j * dual.size + at), f))
    elif dual.wide:  # spelling out both cases keeps the test for a second word out of the loop
        _add_computed_rows(dual, table, i, by_i, j, by_j, True)
    else:
        _add_computed_rows(dual, table, i, by_i, j, by_j, False)


def decision_at(dual: Dual, machine: Machine, words: Words) -> Scalar:
    """Return the decision value, less the bias, of a genotype that need not be a cell.

    It is summed in fixed point, so that it does not depend on the team's size.
    """
    total = np.int64(0)
    for cell in strided(0, dual.size, 1):
        total += np.int64(item(dual.b, cell) * similarity(dual, machine, cell, words) * _FIXED)
    return np.float32(team_sum(total)) / _FIXED
