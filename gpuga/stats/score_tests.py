"""Score tests of single variants, from their scores for having one copy and two."""

from typing import NamedTuple

import numpy as np
from scipy import special

from gpuga.arrays import Floats, Indices

ADDITIVE = np.array([1.0, 2.0])
CODINGS = {"dominant": np.array([1.0, 1.0]), "recessive": np.array([0.0, 1.0])}
"""What one copy and two count as. Every other test has the additive effect."""
_NO_VARIANCE = 1e-7


def log_tail(statistics: Floats | float, freedom: Floats | Indices | int) -> Floats:
    """Return the logarithm of a chi-square's p-value, also where that underflows."""
    half, shape = np.maximum(statistics, 1e-300) / 2, np.maximum(freedom, 1) / 2
    if (shape == 0.5).all():  # this is ten times as fast
        return np.asarray(np.log(2) + special.log_ndtr(-np.sqrt(half / shape)))
    p = special.gammaincc(shape, half)
    far = (shape - 1) * np.log(half) - half - special.gammaln(shape)
    return np.asarray(np.where(p > 1e-300, np.log(p.clip(1e-300)), far))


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

    def log_p(self, test: str, freedom: Indices) -> Floats:
        """Return the logarithms of a test's p-values, given each variant's genotypes less one."""
        if test == "genotypic":
            return log_tail(self.genotypic, freedom)
        if test == "minimum":
            smaller = np.minimum(log_tail(self.trend, 1), log_tail(self.genotypic, freedom))
            return np.asarray(smaller + np.log(freedom.clip(1))).clip(max=0)
        return log_tail(self.coded, 1)


def _ratio(top: Floats, variance: Floats, otherwise: float = 0) -> Floats:
    return np.where(variance > _NO_VARIANCE, top / variance.clip(_NO_VARIANCE), otherwise)


class Scores(NamedTuple):
    """Each variant's scores for having one copy and two, and their 2 x 2 covariance."""

    sums: Floats
    covariances: Floats

    def over(self, scale: float) -> "Scores":
        """Return the scores of an outcome whose variance is `scale` times what these assume."""
        return Scores(self.sums / scale, self.covariances / scale)

    def tested(self, coding: Floats = ADDITIVE) -> Statistics:
        """Return the tests, and one-step estimates of the effects."""
        with_additive = self.covariances @ ADDITIVE
        additive, spread = self.sums @ ADDITIVE, with_additive @ ADDITIVE
        slope = _ratio(with_additive[:, 0], spread)
        departure = _ratio(
            (self.sums[:, 0] - slope * additive) ** 2,
            self.covariances[:, 0, 0] - slope * with_additive[:, 0],
        )
        trend = _ratio(additive**2, spread)
        score, variance = self.sums @ coding, self.covariances @ coding @ coding
        se = np.sqrt(_ratio(np.ones(len(score)), variance, np.nan))
        return Statistics(trend, trend + departure, _ratio(score**2, variance), score * se**2, se)


def inflation(trend: Floats) -> float:
    """Return the median of 1-degree statistics over its value under the null."""
    return float(np.median(trend) / special.chdtri(1, 0.5))
