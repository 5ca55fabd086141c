"""Score tests of single variants, from their scores for having one copy and two."""

from typing import NamedTuple

import numpy as np
from scipy import special

from gpuga.data.arrays import Floats, Indices

ADDITIVE = np.array([1.0, 2.0])
CODINGS = {"dominant": np.array([1.0, 1.0]), "recessive": np.array([0.0, 1.0])}
"""What one copy and two count as. Every other test has the additive effect."""


class Statistics(NamedTuple):
    """Each variant's three statistics, and its effect under the test's coding."""

    trend: Floats
    genotypic: Floats
    coded: Floats
    beta: Floats
    se: Floats

    def put(self, rows: Indices | slice, others: "Statistics") -> None:
        """Replace some variants' figures."""
        for own, new in zip(self, others, strict=True):
            own[rows] = new

    @classmethod
    def empty(cls, count: int) -> "Statistics":
        """Return room for some variants' figures."""
        return cls(*np.empty((len(cls._fields), count)))


def from_scores(scores: Floats, covariances: Floats, coding: Floats) -> Statistics:
    """Test from the scores of having one copy and two."""

    def ratio(top: Floats, variance: Floats, otherwise: float = 0) -> Floats:
        return np.where(variance > 1e-7, top / variance.clip(1e-7), otherwise)

    with_additive = covariances @ ADDITIVE
    additive, spread = scores @ ADDITIVE, with_additive @ ADDITIVE
    slope = ratio(with_additive[:, 0], spread)
    departure = ratio(
        (scores[:, 0] - slope * additive) ** 2, covariances[:, 0, 0] - slope * with_additive[:, 0]
    )
    trend = ratio(additive**2, spread)
    score = scores @ coding
    variance = covariances @ coding @ coding
    se = np.sqrt(ratio(np.ones(len(score)), variance, np.nan))
    return Statistics(trend, trend + departure, ratio(score**2, variance), score * se**2, se)


def inflation(trend: Floats) -> float:
    """Return the median of 1-degree statistics over its value under the null."""
    return float(np.median(trend) / special.chdtri(1, 0.5))
