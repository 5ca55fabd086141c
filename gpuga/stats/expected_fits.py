"""Exact fits of single variants on their expected genotypes: Haley and Knott's regression."""

import numpy as np

from gpuga.arrays import Floats, Indices
from gpuga.genotypes import Features
from gpuga.stats.null_model import LOST, NullModel
from gpuga.stats.score_tests import ADDITIVE, Statistics


def expected_fits(null: NullModel, features: Features, rows: Indices, coding: Floats) -> Statistics:
    """Do as `exact_fits`, with everyone taking part."""
    figures = np.empty((len(rows), len(Statistics._fields)))
    for at, row in enumerate(rows):
        chances = features.indicators([row])[0].T.astype(np.float64)
        occurring = chances[:, features.shares[row, 1:] > 0]
        designs = chances @ ADDITIVE[:, None], occurring, chances @ coding[:, None]
        gains = [null.extended(each).gain_over(null) for each in designs]
        found = null.estimates(designs[2])
        beta, se = found.betas[0] / null.unit, found.errors[0] / null.unit
        figures[at] = *gains, *((beta, se) if se < LOST else (np.nan, np.nan))
    return Statistics(*figures.T)
