"""How a trait's spread differs between the genotypes of a few variants."""

import numpy as np

from gpuga.arrays import Floats, Indices
from gpuga.stats.null_model import NullModel

_PRIOR_PEOPLE = 20
"""A group's variance is drawn towards what is expected of it, as if so many people had that."""


def relative_spreads(fitted: NullModel, levels: Indices, prior: int = _PRIOR_PEOPLE) -> Floats:
    """Return each person's variance over the common one, given their [member, sample] levels.

    It is that of their cell. A small cell's comes mostly from the variances at its members' own
    levels. The variance of a status follows from its mean, so that has no spread of its own.
    """
    if fitted.outcome.binary:
        return np.ones(len(fitted.inside))
    squares = fitted.residuals**2 / np.mean(fitted.residuals[fitted.inside] ** 2).clip(1e-300)

    def within(groups: Indices, expected: Floats | float) -> Floats:
        sums, sizes = (np.bincount(groups, each)[groups] for each in (squares, fitted.inside))
        return np.asarray((sums + prior * expected) / (sizes + prior))

    by_members = np.prod([within(each, 1.0) for each in levels], axis=0)
    return within(3 ** np.arange(len(levels)) @ levels, by_members)
