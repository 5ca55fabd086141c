"""A task: one labelling of the cohort, with its folds, weights and random numbers."""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuga.cohort.planes import Flags, Floats, Indices, Status
from gpuga.kernels.cells import BOOTSTRAPS

OUTSIDE = -1


class Stream(IntEnum):
    """What random numbers are for. No two purposes share any."""

    OUTER_FOLDS = 0
    INNER_FOLDS = 1
    SAMPLING = 2
    SEARCH = 3
    PERMUTATION = 4
    BASELINES = 5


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
class Task:
    """Who trains and who is tested, in each of `splits` fits.

    Attributes:
        status: 1 for a case and 0 for a control, for every person in the cohort.
        weights: each person's weight; positive for those who take part, and near 1 on average.
        fold: the split in which a person is held out. `OUTSIDE` takes no part, and `splits`
            always trains.
        splits: the number of fits.
        key: the seed and the task's number, on which alone its random numbers depend.
    """

    status: Status
    weights: Floats
    fold: Indices
    splits: int
    key: tuple[int, ...]

    @property
    def inside(self) -> Flags:
        """Who takes part."""
        return np.asarray(self.fold != OUTSIDE)

    def training(self, split: int) -> Indices:
        """Return the people that a split trains on."""
        return np.flatnonzero(self.inside & (self.fold != split))

    def sampling(self, split: int) -> Sampling:
        """Return what over-sampling needs in a split. Every backend sees the same numbers."""
        training = self.training(split)
        minority = int(2 * self.status[training].sum() < len(training))
        members = training[self.status[training] == minority]
        rng = generator(Stream.SAMPLING, *self.key, self.splits, split)
        bootstraps = rng.integers(len(members), size=(BOOTSTRAPS, len(members)))
        uniforms = np.sort(rng.random(len(training) - 2 * len(members), dtype=np.float32))
        return Sampling(minority, members, bootstraps, uniforms)

    def whole(self) -> "Task":
        """Return the task that fits once, on everyone who takes part in this one."""
        return replace(self, fold=np.where(self.inside, 1, OUTSIDE), splits=1)
