"""Sequential minimal optimisation (Platt 1998) of a `Dual`, several pairs to a search.

Searching for the maximal violating pair (Keerthi et al. 2001) costs more than a step on it. So
cells are dealt into `CLASSES` classes by index, and one search finds each class's best cell to
raise and its best to lower. A round steps on the maximal pair, and then on pairs of the other
winners that are still nearly as good. Classes do not depend on the team, so neither do results.

Outside its box g is given a very steep slope. A solution for other boxes is then a valid start:
the first steps carry it back inside.
"""

import numpy as np

from gpuga.kernels.svm.dual import Dual, Machine, add_rows, similarity, team_width, words_at
from gpuga.kernels.team import (
    CLASSES,
    HALF,
    ONE,
    PACK,
    TWO,
    ZERO,
    Pack,
    Scalar,
    bits_float,
    classes_from,
    float_bits,
    item,
    lane,
    load,
    maximum,
    popcount,
    ramp,
    spread,
    store,
    strided,
    sync,
    table_of,
    team_maxima,
    turns,
    where,
)

STEEP = np.float32(1e20)
_ANY_STEEP = np.float32(1e10)
"""Above every gain inside a box, and below every gain outside one."""
_FIRST_RELAXATION, _LAST_RELAXATION = np.float32(1.08), np.float32(1.9)
"""Steps overshoot each pair's own optimum, and by more the longer a fit takes."""
_HALFWAY_STEPS_PER_CELL = 8
_EPSILON, _MOST_BLUR = np.float32(2**-23), np.float32(4e-3)
"""Large variables move in coarse steps, which can put the tolerance out of reach."""
_NEAR = np.float32(0.18)
"""A winner joins a round if it trails the best by less than this share of the violation."""
_WORTHWHILE = np.float32(0.42)
"""A pair is passed over once earlier steps have brought it below this share of the violation."""


def _slopes(b: Pack, low: Pack, high: Pack, rounding: Scalar) -> tuple[Pack, Pack]:
    """Return the slope of g to the right and to the left of `b`."""
    kink = low + high
    right, left = b + rounding, b - rounding
    up = where(right < kink, where(right < low, STEEP, ONE), where(right < high, -ONE, -STEEP))
    down = where(left > kink, where(left > high, -STEEP, -ONE), where(left > low, ONE, STEEP))
    return up, down


def _end_of_slope(slope: Scalar, first: Scalar, last: Scalar) -> Scalar:
    """Return where a variable that travels from `first` toward `last` next changes slope."""
    return where(slope > ONE, first, where(slope > ZERO, first + last, last))


def _tagged(values: Pack, indices: Pack, mask: Scalar) -> Pack:
    """Put each value's index in its lowest bits, so that a maximum is also an arg-max."""
    return bits_float((float_bits(values) & ~mask) | indices)


def _cell_of(tagged: Scalar, mask: Scalar) -> Scalar:
    return np.uint32(float_bits(tagged) & mask)


def _post_winners(dual: Dual, bias: Scalar, mask: Scalar) -> tuple[Scalar, Scalar]:
    """Post each class's best tagged gains from rising and from falling; return the best of all."""
    width = team_width()
    sync()
    for first in strided(0, width, PACK):
        rise = fall = spread(-TWO * STEEP)
        for at in turns(first, dual.size, width):
            decision = load(dual.f, at) + bias
            rise = maximum(rise, _tagged(load(dual.up, at) - decision, ramp(at), mask))
            fall = maximum(fall, _tagged(decision - load(dual.down, at), ramp(at), mask))
        store(dual.board, first, rise)
        store(dual.board, width + first, fall)
    sync()
    best_rise = best_fall = spread(-TWO * STEEP)
    for first in strided(0, CLASSES, PACK):
        rise, fall = load(dual.board, first), load(dual.board, width + first)
        for at in turns(first + CLASSES, width, CLASSES):
            rise = maximum(rise, load(dual.board, at))
            fall = maximum(fall, load(dual.board, width + at))
        store(dual.board, first, rise)
        store(dual.board, width + first, fall)
        best_rise = maximum(best_rise, rise)
        best_fall = maximum(best_fall, fall)
    return team_maxima(best_rise, best_fall)


def _runners_up(dual: Dual, side: int, best: Scalar, margin: Scalar) -> Scalar:
    """Return a bit for each other class whose winner at `side` of the board is near `best`."""
    near = classes_from(dual.board, side, min(best, _ANY_STEEP) - margin)
    return np.int32(near & ~(1 << (float_bits(best) & (CLASSES - 1))))


def _first_winner(dual: Dual, side: int, classes: Scalar, mask: Scalar) -> Scalar:
    return _cell_of(item(dual.board, side + popcount(np.int32(~classes & (classes - 1)))), mask)


def _gains(dual: Dual, i: Scalar, j: Scalar) -> tuple[Scalar, Scalar]:
    return item(dual.up, i) - item(dual.f, i), item(dual.down, j) - item(dual.f, j)


def _step(dual: Dual, machine: Machine, table: Pack, i: Scalar, j: Scalar, gain: Scalar) -> None:
    """Raise cell `i` and lower cell `j`, no further than either's next kink or bound."""
    b_i, low_i, high_i = item(dual.b, i), item(dual.low, i), item(dual.high, i)
    b_j, low_j, high_j = item(dual.b, j), item(dual.low, j), item(dual.high, j)
    end_i = _end_of_slope(item(dual.up, i), low_i, high_i)
    end_j = _end_of_slope(-item(dual.down, j), high_j, low_j)
    step = gain * (HALF / (ONE - similarity(dual, machine, i, words_at(dual, j))))
    new_i = min(b_i + step, min(b_i + (b_j - end_j), end_i))
    new_j = max(b_j - step, max(b_j - (end_i - b_i), end_j))
    sync()
    add_rows(dual, table, i, new_i - b_i, j, new_j - b_j)
    if lane() == 0:
        dual.b[i], dual.b[j] = new_i, new_j
        dual.up[i], dual.down[i] = _slopes(new_i, low_i, high_i, machine.rounding)
        dual.up[j], dual.down[j] = _slopes(new_j, low_j, high_j, machine.rounding)
    sync()


def solve(dual: Dual, machine: Machine, bias: Scalar) -> tuple[Scalar, bool]:
    """Optimise `dual` from where it stands; return the bias and whether it converged.

    The bias is the midpoint of its optimal interval. Violations are measured from the running
    estimate of it, so they keep their precision when `_tagged` overwrites their low bits.
    """
    for at in strided(0, dual.size, PACK):
        box = load(dual.low, at), load(dual.high, at)
        up, down = _slopes(load(dual.b, at), box[0], box[1], machine.rounding)
        store(dual.up, at, up)
        store(dual.down, at, down)
    table = table_of(machine.similarity)
    mask = np.int32(CLASSES - 1)
    while mask < dual.size - 1:
        mask = np.int32(2 * mask + 1)

    effort, per_step = ONE, ONE / np.float32(_HALFWAY_STEPS_PER_CELL * (mask + 1))
    for _ in range(machine.rounds_per_cell * (dual.size + 100)):
        best_rise, best_fall = _post_winners(dual, bias, mask)
        i, j = _cell_of(best_rise, mask), _cell_of(best_fall, mask)
        rise, fall = _gains(dual, i, j)
        if abs(rise) + abs(fall) < HALF * STEEP:
            bias = HALF * (rise + fall)
        blur = min(_EPSILON * (abs(item(dual.b, i)) + abs(item(dual.b, j))), _MOST_BLUR)
        if rise - fall < max(machine.tolerance, blur):
            sync()
            return bias, True

        relaxation = _LAST_RELAXATION - (_LAST_RELAXATION - _FIRST_RELAXATION) / effort
        violation = min(rise - fall, TWO)
        least = max(_WORTHWHILE * violation, machine.tolerance)
        rising = _runners_up(dual, 0, best_rise, _NEAR * violation)
        falling = _runners_up(dual, team_width(), best_fall, _NEAR * violation)
        while True:
            if rise - fall >= least:
                _step(dual, machine, table, i, j, relaxation * (rise - fall))
                effort += per_step
            if rising == 0 or falling == 0:
                break
            i = _first_winner(dual, 0, rising, mask)
            j = _first_winner(dual, team_width(), falling, mask)
            rising, falling = np.int32(rising & (rising - 1)), np.int32(falling & (falling - 1))
            rise, fall = _gains(dual, i, j)
    return bias, False
