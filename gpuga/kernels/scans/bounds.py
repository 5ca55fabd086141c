"""Upper bounds on the statistics of a pack of genotype tables, in single precision.

Every statistic is the residual deviance of a logistic model of the table: with an intercept alone
(`joint`), or with all terms but the highest (`interaction`, Wan et al. 2010). Any odds of the
model's form leave a deviance at least as large as the fitted odds do.
"""

import math
from typing import NamedTuple

import numpy as np

from gpuga.kernels.team import (
    ONE,
    PACK,
    TWO,
    ZERO,
    Array,
    Pack,
    Scalar,
    divide,
    fma,
    lane,
    lanes,
    load,
    log,
    maximum,
    spread,
    store,
    turns,
)

CONTROLS, CASES, _ODDS, BOUND, TABLE_ROWS = 0, 27, 54, 81, 82
"""Where each part of a lane's table starts."""
_TINY, _PRIOR = np.float32(1e-6), np.float32(0.05)

Nine = tuple[Pack, Pack, Pack, Pack, Pack, Pack, Pack, Pack, Pack]


class Classes(NamedTuple):
    """What the bounds need to know of the two classes, as float32."""

    control_scale: Scalar  # from a count to an effective number of people
    case_scale: Scalar
    odds: Scalar
    ratio: Scalar  # of the two scales
    expected: Scalar  # less the count of cases that is due for each unit of a cell's size
    level: Scalar  # with the two slopes, the chords of `quick_bound`
    rising: Scalar
    falling: Scalar

    @classmethod
    def of(cls, scales: Array, totals: Array) -> "Classes":
        """Take each class's scale and its total count, with the controls first."""
        ratio, risk = scales[1] / scales[0], scales[1] * totals[1] / (scales @ totals)
        at_none = -2 * math.log(1 - risk) * (1 - risk) / risk
        at_all = -2 * math.log(risk) * risk / (1 - risk)
        level = scales[0] * ratio**2 / (risk * (1 - risk))
        slopes = level * ratio * np.array([(at_all - 1) / (1 - risk), (1 - at_none) / risk])
        numbers = *scales, risk / (1 - risk), ratio, -risk / ratio, level, *slopes
        return cls(*map(np.float32, numbers))


def _plus_cell(total: Pack, classes: Classes, controls: Pack, cases: Pack) -> Pack:
    size = fma(cases, classes.ratio, controls)
    excess = fma(size, classes.expected, cases)
    shift = divide(excess, maximum(size, _TINY))
    rising = fma(shift, classes.rising, classes.level)
    return fma(excess * shift, maximum(rising, fma(shift, classes.falling, classes.level)), total)


def _plus_three(total: Pack, classes: Classes, controls: Pack, cases: Pack) -> Pack:
    total = _plus_cell(total, classes, controls[0], cases[0])
    total = _plus_cell(total, classes, controls[1], cases[1])
    return _plus_cell(total, classes, controls[2], cases[2])


def quick_bound(total: Pack, classes: Classes, controls: Nine, cases: Nine) -> Pack:
    """Add a bound on nine cells' share of `joint` to `total`, with no logarithm.

    A cell's deviance over Pearson's term is convex in the observed risk, and 1 at the expected
    risk. So it lies under the chords from there to its values at risks of 0 and 1.
    """
    total = _plus_three(total, classes, controls[3:6], cases[3:6])
    total = _plus_three(total, classes, controls[6:9], cases[6:9])
    return _plus_three(total, classes, controls[0:3], cases[0:3])


def slot(row: int) -> int:
    """Return where this lane keeps a row of its table."""
    return (row * lanes() + lane()) * PACK


def store_nine(table: Array, first: int, cells: Nine) -> None:
    """Put nine counts in this lane's table."""
    for cell in range(9):
        store(table, slot(first + cell), cells[cell])


def _scaled(table: Array, classes: Classes, cell: int) -> tuple[Pack, Pack]:
    return (
        load(table, slot(CONTROLS + cell)) * classes.control_scale,
        load(table, slot(CASES + cell)) * classes.case_scale,
    )


def _fit_margin(table: Array, classes: Classes, first: int, step: int) -> None:
    """Scale the odds of the three cells that differ in one variant, toward their pooled odds."""
    controls = cases = fitted_controls = fitted_cases = spread(_PRIOR)
    for cell in turns(first, first + 3 * step, step):
        own, odds = _scaled(table, classes, cell), load(table, slot(_ODDS + cell))
        well = divide(own[0] + own[1], odds + ONE)
        controls, cases = controls + own[0], cases + own[1]
        fitted_controls, fitted_cases = fitted_controls + well, fma(well, odds, fitted_cases)
    factor = divide(cases * fitted_controls, controls * fitted_cases)
    for cell in turns(first, first + 3 * step, step):
        store(table, slot(_ODDS + cell), load(table, slot(_ODDS + cell)) * factor)


def close_bound(table: Array, classes: Classes, cells: int, sweeps: int) -> Pack:
    """Return the deviance after sweeps of iterative proportional fitting; after none, `joint`."""
    for cell in turns(0, cells, 1):
        store(table, slot(_ODDS + cell), classes.odds)
    for _ in turns(0, sweeps, 1):
        step = 1
        while step < cells:
            for outer in turns(0, cells, 3 * step):
                for first in turns(outer, outer + step, 1):
                    _fit_margin(table, classes, first, step)
            step *= 3
    total = spread(ZERO)
    for cell in turns(0, cells, 1):
        own, odds = _scaled(table, classes, cell), load(table, slot(_ODDS + cell))
        controls, cases = maximum(own[0], _TINY), maximum(own[1], _TINY)
        per_control = divide(odds + ONE, cases + controls)
        total = fma(cases, log(divide(cases * per_control, odds)), total)
        total = fma(controls, log(controls * per_control), total)
    return total * TWO
