"""The RBF support vector machine on genotype cells.

People with the same genotypes form a cell with one dual variable b, boxed in [low, high] =
[-C x control weight, C x case weight]. The dual minimises b'Kb / 2 - sum g(b) with sum b = 0,
where g has slope +1 below the kink at low + high and -1 above it. It is solved by sequential
minimal optimisation (Platt 1998) on the maximal violating pair (Keerthi et al. 2001).

Outside its box g is given a very steep slope. A solution for other boxes is then a valid start:
the first steps carry it back inside.
"""

from typing import NamedTuple

import numpy as np

from gpuga.kernels.team import (
    PACK,
    Array,
    Pack,
    Scalar,
    bits_float,
    float_bits,
    fma,
    item,
    lane,
    load,
    lookup,
    maximum,
    popcount,
    ramp,
    spread,
    store,
    strided,
    sync,
    table_of,
    team_maxima,
    team_sum,
    where,
)

ZERO, HALF, ONE, TWO = np.float32(0), np.float32(0.5), np.float32(1), np.float32(2)
STEEP = np.float32(1e20)
_FIXED = np.float32(2**32)
LOCI_PER_WORD = 10
RELAXATION = np.float32(1.3)
"""Overshooting each pair's own optimum saves up to a third of the steps."""

Words = tuple[Scalar, Scalar]
"""A genotype at up to 20 loci, one-hot."""
Move = tuple[Scalar, Words]
"""A change in a cell's dual variable, and that cell's genotype."""


class Machine(NamedTuple):
    """The SVM's constants."""

    similarity: Array  # the kernel's factor for a word, by the number of its loci that match
    cost: Scalar
    tolerance: Scalar  # stop when no pair violates optimality by this much
    rounding: Scalar  # a dual variable this near a kink or bound is on it
    tie: Scalar  # a decision value this near zero is zero
    steps_per_cell: Scalar


class Dual(NamedTuple):
    """One row per quantity, one column per cell. Padding cells have empty boxes."""

    size: int
    wide: bool  # whether there are loci in `second_word`
    word: Array  # one-hot genotypes, three bits a locus
    b: Array
    f: Array  # Kb
    low: Array
    high: Array
    up: Array  # the slope of g to the right of b
    down: Array  # and to the left
    second_word: Array  # without memory unless `wide`


def slopes(b: Pack, low: Pack, high: Pack, rounding: Scalar) -> tuple[Pack, Pack]:
    """Return the slope of g to the right and to the left of `b`."""
    kink = low + high
    right, left = b + rounding, b - rounding
    up = where(right < kink, where(right < low, STEEP, ONE), where(right < high, -ONE, -STEEP))
    down = where(left > kink, where(left > high, -STEEP, -ONE), where(left > low, ONE, STEEP))
    return up, down


def _end_of_slope(slope: Scalar, first: Scalar, last: Scalar) -> Scalar:
    """Return where a variable that travels from `first` toward `last` next changes slope."""
    return where(slope > ONE, first, where(slope > ZERO, first + last, last))


def _similarities(dual: Dual, table: Pack, at: int, words: Words, wide: bool) -> Pack:
    """Return the kernel between one genotype and the pack of cells at `at`."""
    values = lookup(table, popcount(load(dual.word, at) & words[0]))
    if wide:
        values = values * lookup(table, popcount(load(dual.second_word, at) & words[1]))
    return values


def _similarity(dual: Dual, machine: Machine, cell: Scalar, words: Words) -> Scalar:
    """Return the kernel between one genotype and one cell."""
    value = item(machine.similarity, popcount(item(dual.word, cell) & words[0]))
    if dual.wide:
        value *= item(machine.similarity, popcount(item(dual.second_word, cell) & words[1]))
    return value


def _words(dual: Dual, cell: Scalar) -> Words:
    return item(dual.word, cell), item(dual.second_word, cell) if dual.wide else np.int32(0)


def decision_at(dual: Dual, machine: Machine, words: Words) -> Scalar:
    """Return the decision value, less the bias, of a genotype that need not be a cell.

    It is summed in fixed point, so that it does not depend on the team's size.
    """
    total = np.int64(0)
    for cell in strided(0, dual.size, 1):
        total += np.int64(item(dual.b, cell) * _similarity(dual, machine, cell, words) * _FIXED)
    return np.float32(team_sum(total)) / _FIXED


def _tagged(values: Pack, indices: Pack, mask: Scalar) -> Pack:
    """Put each value's index in its lowest bits, so that a maximum is also an arg-max."""
    return bits_float((float_bits(values) & ~mask) | indices)


def _sweep(
    dual: Dual, table: Pack, i: Move, j: Move, bias: Scalar, mask: Scalar, wide: bool
) -> tuple[Pack, Pack]:
    """Apply two moves to f; return the largest tagged gains from rising and from falling."""
    rise = fall = spread(-TWO * STEEP)
    for at in strided(0, dual.size, PACK):
        up, down = load(dual.up, at), load(dual.down, at)
        f = fma(i[0], _similarities(dual, table, at, i[1], wide), load(dual.f, at))
        f = fma(j[0], _similarities(dual, table, at, j[1], wide), f)
        store(dual.f, at, f)
        rise = maximum(rise, _tagged(up - (f + bias), ramp(at), mask))
        fall = maximum(fall, _tagged((f + bias) - down, ramp(at), mask))
    return rise, fall


def solve(dual: Dual, machine: Machine, bias: Scalar) -> tuple[Scalar, bool]:
    """Optimise `dual` from where it stands; return the bias and whether it converged.

    The bias is the midpoint of its optimal interval. Violations are measured from the running
    estimate of it, so they keep their precision when `_tagged` overwrites their low bits.
    """
    for at in strided(0, dual.size, PACK):
        box = load(dual.low, at), load(dual.high, at)
        up, down = slopes(load(dual.b, at), box[0], box[1], machine.rounding)
        store(dual.up, at, up)
        store(dual.down, at, down)
    table = table_of(machine.similarity)
    mask = np.int32(1)
    while mask < dual.size - 1:
        mask = np.int32(2 * mask + 1)

    move_i = move_j = ZERO, (np.int32(0), np.int32(0))
    for _ in range(machine.steps_per_cell * (dual.size + 100)):
        # Spelling out both cases keeps the test for a second word out of the loop.
        if dual.wide:
            best_rise, best_fall = _sweep(dual, table, move_i, move_j, bias, mask, True)
        else:
            best_rise, best_fall = _sweep(dual, table, move_i, move_j, bias, mask, False)
        tag_i, tag_j = team_maxima(best_rise, best_fall)
        i, j = np.uint32(float_bits(tag_i) & mask), np.uint32(float_bits(tag_j) & mask)

        rise, fall = dual.up[i] - dual.f[i], dual.down[j] - dual.f[j]
        if abs(rise) + abs(fall) < HALF * STEEP:
            bias = HALF * (rise + fall)
        if rise - fall < machine.tolerance:
            sync()
            return bias, True

        words_i, words_j = _words(dual, i), _words(dual, j)
        similarity = _similarity(dual, machine, i, words_j)
        b_i, low_i, high_i = dual.b[i], dual.low[i], dual.high[i]
        b_j, low_j, high_j = dual.b[j], dual.low[j], dual.high[j]
        end_i = _end_of_slope(dual.up[i], low_i, high_i)
        end_j = _end_of_slope(-dual.down[j], high_j, low_j)
        step = RELAXATION * (rise - fall) / (TWO - TWO * similarity)
        step = min(step, min(end_i - b_i, b_j - end_j))
        new_i = where(step < end_i - b_i, b_i + step, end_i)
        new_j = where(step < b_j - end_j, b_j - step, end_j)
        move_i, move_j = (new_i - b_i, words_i), (new_j - b_j, words_j)
        sync()
        if lane() == 0:
            dual.b[i], dual.b[j] = new_i, new_j
            dual.up[i], dual.down[i] = slopes(new_i, low_i, high_i, machine.rounding)
            dual.up[j], dual.down[j] = slopes(new_j, low_j, high_j, machine.rounding)
        sync()
    return bias, False
