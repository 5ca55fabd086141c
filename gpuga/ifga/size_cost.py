"""What a marker set is charged for its size: the score that as many noise variants would gain."""

import itertools
import math

import numpy as np

from gpuga.arrays import Floats

LEAST_STEP = 1.2
"""In standard errors."""


def size_costs(variants: int, most: int) -> Floats:
    """Return, for k from 0, the standard errors that the best set of up to k noise variants gains.

    That gain levels off once a set holds a good part of few variants, but a true set can still be
    padded with lucky ones, so each marker costs at least `LEAST_STEP`.
    """
    sets = itertools.accumulate(math.comb(variants, size) for size in range(most + 1))
    steps = np.diff(np.sqrt([2 * math.log(count) for count in sets])).clip(LEAST_STEP)
    return np.asarray(np.r_[0, steps.cumsum()])
