"""A split: one training set, with its outcome, weights, inner folds and random numbers."""

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuga.arrays import Flags, Floats, Indices, Status
from gpuga.kernels.svm.cells import BOOTSTRAPS
from gpuga.stats.case_control import CaseControl

OUTSIDE = -1


class Stream(IntEnum):
    """What random numbers are for. No two purposes share any."""

    OUTER_FOLDS = 0
    INNER_FOLDS = 1
    SAMPLING = 2
    SEARCH = 3
    PERMUTATION = 4
    BASELINES = 5
    RECOUNT = 6
    PROBES = 7
    THRESHOLDS = 8
    SWEEPS = 9


def generator(stream: Stream, *key: int) -> np.random.Generator:
    """Return the random numbers that belong to `stream` and `key`, whatever else has been drawn."""
    return np.random.default_rng([stream, len(key), *key])


class Sampling(NamedTuple):
    """One training set's minority class, and the random numbers that over-sample it."""

    minority: int
    members: Indices  # in cohort order
    bootstraps: Indices  # [sample, draw], positions in `members`
    uniforms: NDArray[np.float32]  # one for each copy to be drawn, ascending


@dataclass(frozen=True, eq=False)
class Split:
    """A training set. Each of its `folds` is held out in turn, to score a marker set.

    Attributes:
        outcome: of every sample in the cohort, hidden outside the training set.
        training: who is in the training set.
        weights: positive for those of them who take part, and near 1 on average.
        fold: where a sample is held out. `OUTSIDE` takes no part, and `folds` is never held out.
        folds: the number of fits.
        key: the seed and the split's number, on which alone its random numbers depend.
    """

    outcome: CaseControl
    training: Flags
    weights: Floats
    fold: Indices
    folds: int
    key: tuple[int, ...]

    @classmethod
    def unfolded(cls, outcome: CaseControl, weights: Floats, key: tuple[int, ...]) -> "Split":
        """Return the split that fits once, on everyone with weight."""
        return cls(outcome, weights > 0, weights, np.where(weights > 0, 1, OUTSIDE), 1, key)

    @property
    def labels(self) -> Status:
        """What a classifier learns: 1 or 0 for each sample."""
        return self.outcome.status

    @property
    def inside(self) -> Flags:
        """Who takes part."""
        return np.asarray(self.fold != OUTSIDE)

    def fitted_on(self, fold: int) -> Indices:
        """Return the people that a fold trains on."""
        return np.flatnonzero(self.inside & (self.fold != fold))

    def sampling(self, fold: int) -> Sampling:
        """Return what over-sampling needs in a fold. Every backend sees the same numbers."""
        training = self.fitted_on(fold)
        minority = int(2 * self.labels[training].sum() < len(training))
        members = training[self.labels[training] == minority]
        rng = generator(Stream.SAMPLING, *self.key, self.folds, fold)
        bootstraps = rng.integers(len(members), size=(BOOTSTRAPS, len(members)))
        uniforms = np.sort(rng.random(len(training) - 2 * len(members), dtype=np.float32))
        return Sampling(minority, members, bootstraps, uniforms)

    def standard_error(self, folds: int | None = None) -> float:
        """Return the standard error of a score near chance, over the first `folds` or all."""
        if folds not in self._errors:
            tested = self.inside & (self.fold < (folds or self.folds + 1))
            self._errors[folds] = self.outcome[tested].standard_error(self.weights[tested])
        return self._errors[folds]

    @cached_property
    def _errors(self) -> dict[int | None, float]:
        return {}

    def whole(self) -> "Split":
        """Return the split that fits once, on everyone who takes part in this one."""
        return replace(self, fold=np.where(self.inside, 1, OUTSIDE), folds=1)
