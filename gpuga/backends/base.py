"""What every backend offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuga.cohort.planes import Floats, Indices, blocks
from gpuga.cohort.resident import Resident
from gpuga.cohort.tasks import Task
from gpuga.settings import Svm

NO_LOCUS = np.iinfo(np.int32).max
TIE = 1e-5
"""A decision value this near zero counts as zero, which means case."""


def rounding(svm: Svm) -> float:
    """Return how near a dual variable must be to a kink or bound to count as on it."""
    return 1e-4 * min(svm.C, 1.0)


def calls_case(decisions: Any) -> Any:
    """Turn decision values into predictions."""
    return decisions >= -TIE


def padded_sets(sizes: Indices, loci: Any, width: int) -> NDArray[np.int32]:
    """Deal `loci` into rows of these sizes, each sorted and padded with `NO_LOCUS`."""
    rows = np.full((len(sizes), width), NO_LOCUS, np.int32)
    rows[np.arange(width) < sizes[:, None]] = loci
    return np.sort(rows, axis=1)


class Batch(NamedTuple):
    """Jobs to score: job i is the marker set `sets[i]` under `tasks[task_of[i]]`.

    `sets` is laid out as by `padded_sets`. Given `splits`, only so many of each
    task's splits are run.
    """

    tasks: Sequence[Task]
    task_of: Indices
    sets: NDArray[np.int32]
    splits: int | None = None

    @classmethod
    def of(cls, task: Task, sets: Sequence[Sequence[int]]) -> "Batch":
        """Return the batch of several sets under one task."""
        sizes = np.fromiter(map(len, sets), np.int64, len(sets))
        rows = padded_sets(sizes, [at for each in sets for at in each], sizes.max(initial=1))
        return cls([task], np.zeros(len(sets), np.int32), rows)

    @classmethod
    def stacked(
        cls, tasks: Sequence[Task], numbers: Sequence[int], parts: Sequence[NDArray[np.int32]]
    ) -> "Batch":
        """Return the batch in which the sets `parts[i]` belong to `tasks[numbers[i]]`."""
        task_of = np.repeat(numbers, [len(part) for part in parts])
        sets = np.full((len(task_of), max(part.shape[1] for part in parts)), NO_LOCUS, np.int32)
        for number, part in zip(numbers, parts, strict=True):
            sets[task_of == number, : part.shape[1]] = part
        return cls(tasks, task_of, sets)


@dataclass(frozen=True)
class Model:
    """A fitted SVM: its support vectors are genotype cells, not people."""

    cells: NDArray[np.uint8]  # [cell, locus] allele counts, for the loci in ascending order
    coefficients: Floats
    bias: float
    gamma: float

    def decision_function(self, genotypes: NDArray[Any]) -> Floats:
        """Return the decision values of (people, loci) allele counts."""
        loci = self.cells.shape[1]
        keys = genotypes @ 3 ** np.arange(loci)
        _, example, kind_of = np.unique(keys, return_index=True, return_inverse=True)
        kinds, cells = (
            np.eye(3, dtype=np.float32)[rows].reshape(len(rows), 3 * loci)
            for rows in (genotypes[example], self.cells)
        )
        by_matches = np.exp(-2 * self.gamma * np.arange(loci, -1, -1))
        decisions = np.empty(len(kinds))
        for block in blocks(len(kinds), 16 * len(cells)):
            matches = (kinds[block] @ cells.T).astype(np.intp)
            decisions[block] = by_matches.take(matches) @ self.coefficients
        return decisions[kind_of] + self.bias


class Backend(ABC):
    """Holds a cohort's genotypes on its device, and runs BoostMode-SVM on columns of them."""

    def __init__(self, genotypes: Resident, svm: Svm) -> None:
        self.genotypes = genotypes
        self.planes = genotypes.planes
        self.svm = svm

    @abstractmethod
    def score(self, batch: Batch) -> Floats:
        """Return each job's weighted (TP, FN, TN, FP), summed over its task's splits."""

    @abstractmethod
    def held_out_decisions(self, task: Task, loci: Sequence[int]) -> Floats:
        """Return each person's decision value from the split that holds them out, else NaN."""

    @abstractmethod
    def fit(self, task: Task, loci: Sequence[int]) -> Model:
        """Fit on everyone who takes part in `task`."""
