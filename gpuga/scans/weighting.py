"""People's weights as the small whole numbers that a scan can count."""

from typing import NamedTuple

import numpy as np

from gpuga.arrays import Floats, Indices
from gpuga.stats.case_control import CaseControl, effective_size

_MOST_LEVELS, _MEAN_LEVEL = 12, 2
"""Rounding to halves of the mean weight adds about 4% to a statistic's noise."""
_NEGLIGIBLE, _NEGLIGIBLE_SHARE = 40, 0.05
"""Weights count alike if the covariates' chi-square is below this, and this share of the people."""


def _dithered(weights: Floats) -> Indices:
    """Round, carrying each error on to the next larger weight, so that none follows a covariate."""
    step = max(weights.mean() / _MEAN_LEVEL, weights.max() / _MOST_LEVELS)
    order, whole = np.argsort(weights, kind="stable"), np.empty(len(weights), np.int64)
    whole[order] = np.diff(np.floor(np.cumsum(weights[order] / step) + 0.5), prepend=0)
    return whole.clip(0, _MOST_LEVELS)


class Weighting(NamedTuple):
    """Each person's weight in each class."""

    whole: Indices  # [class, sample]

    @classmethod
    def of(cls, outcome: CaseControl, weights: Floats) -> "Weighting":
        """Round overlap weights, or the sizes of residuals, within each class."""
        members = outcome.classes & (weights > 0)
        sizes, whole = members.sum(axis=1), members.astype(np.int64)
        spreads = [weights[each].var() / weights[each].mean() ** 2 for each in members]
        if spreads @ sizes[::-1] > min(_NEGLIGIBLE, _NEGLIGIBLE_SHARE * sizes.sum()):
            for row, each in zip(whole, members, strict=True):
                row[each] = _dithered(weights[each])
        return cls(whole)

    @property
    def levels(self) -> int:
        """The largest weight."""
        return int(self.whole.max())

    @property
    def scales(self) -> Floats:
        """What turns each class's counts into effective numbers of people."""
        return np.array([effective_size(row) / row.sum() for row in self.whole])

    def sorted(self, people_in_step: int) -> tuple[Indices, Indices]:
        """Return each person's place, or -1, and where each level of each class starts.

        Levels run from the heaviest down, and each starts at a multiple of `people_in_step`.
        """
        places, starts = np.full(self.whole.shape[1], -1, np.int64), [0]
        for row in self.whole:
            for weight in range(self.levels, 0, -1):
                members = np.flatnonzero(row == weight)
                places[members] = starts[-1] + np.arange(len(members))
                starts.append(starts[-1] + -(-len(members) // people_in_step) * people_in_step)
        return places, np.array(starts)
