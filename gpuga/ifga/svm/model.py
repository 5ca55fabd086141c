"""BoostMode-SVM: its jobs, its fitted form, and what each of its versions offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuga.arrays import Floats, Indices, blocks
from gpuga.genotypes import Resident
from gpuga.ifga.svm.scores import Scores
from gpuga.settings import Svm
from gpuga.stats.case_control import METRICS
from gpuga.stats.split import Split

NO_MARKER = np.iinfo(np.int32).max


def rounding(svm: Svm) -> float:
    """Return how near a dual variable must be to a kink or bound to count as on it."""
    return 1e-4 * min(svm.C, 1.0)


def padded_sets(sizes: Indices, markers: Any, width: int) -> NDArray[np.int32]:
    """Deal `markers` into rows of these sizes, each sorted and padded with `NO_MARKER`."""
    rows = np.full((len(sizes), width), NO_MARKER, np.int32)
    rows[np.arange(width) < sizes[:, None]] = markers
    return np.sort(rows, axis=1)


class Batch(NamedTuple):
    """Jobs to score: job i is the marker set `sets[i]` under `splits[split_of[i]]`.

    `sets` is laid out as by `padded_sets`. Given `folds`, only so many of each split's are run.
    """

    splits: Sequence[Split]
    split_of: Indices
    sets: NDArray[np.int32]
    folds: int | None = None

    @classmethod
    def of(cls, split: Split, sets: Sequence[Sequence[int]]) -> "Batch":
        """Return the batch of several sets under one split."""
        sizes = np.fromiter(map(len, sets), np.int64, len(sets))
        rows = padded_sets(sizes, [at for each in sets for at in each], int(sizes.max(initial=1)))
        return cls([split], np.zeros(len(sets), np.int32), rows)

    @classmethod
    def stacked(
        cls, splits: Sequence[Split], numbers: Sequence[int], parts: Sequence[NDArray[np.int32]]
    ) -> "Batch":
        """Return the batch in which the sets `parts[i]` belong to `splits[numbers[i]]`."""
        split_of = np.repeat(numbers, [len(part) for part in parts])
        sets = np.full((len(split_of), max(part.shape[1] for part in parts)), NO_MARKER, np.int32)
        for number, part in zip(numbers, parts, strict=True):
            sets[split_of == number, : part.shape[1]] = part
        return cls(splits, split_of, sets)


@dataclass(frozen=True)
class FittedSvm:
    """A fitted SVM: its support vectors are genotype cells, not people."""

    cells: NDArray[np.uint8]  # [cell, marker] allele counts, for the markers in ascending order
    coefficients: Floats
    bias: float
    gamma: float

    def decision_function(self, genotypes: NDArray[Any]) -> Floats:
        """Return the decision values of (people, markers) allele counts."""
        markers = self.cells.shape[1]
        keys = genotypes @ 3 ** np.arange(markers)
        _, example, kind_of = np.unique(keys, return_index=True, return_inverse=True)
        kinds, cells = (
            np.eye(3, dtype=np.float32)[rows].reshape(len(rows), 3 * markers)
            for rows in (genotypes[example], self.cells)
        )
        by_matches = np.exp(-2 * self.gamma * np.arange(markers, -1, -1))
        decisions = np.empty(len(kinds))
        for block in blocks(len(kinds), 16 * len(cells)):
            matches = (kinds[block] @ cells.T).astype(np.intp)
            decisions[block] = by_matches.take(matches) @ self.coefficients
        return decisions[kind_of] + self.bias


class BoostModeSvm(ABC):
    """Fits and cross-validates the model on sets of the resident genotypes."""

    def __init__(self, genotypes: Resident, svm: Svm) -> None:
        self.genotypes = genotypes
        self.features = genotypes.features
        self.svm = svm

    def scores(self, batch: Batch, metric: str = "balanced_accuracy") -> Scores:
        """Return each job's cross-validated score."""
        errors = np.array([split.standard_error(batch.folds) for split in batch.splits])
        return Scores(METRICS[metric](self.counts(batch)), errors[batch.split_of])

    @abstractmethod
    def counts(self, batch: Batch) -> Floats:
        """Return each job's weighted (TP, FN, TN, FP), summed over its split's folds."""

    @abstractmethod
    def held_out_decisions(self, split: Split, markers: Sequence[int]) -> Floats:
        """Return each person's decision value from the fold that holds them out, else NaN."""

    @abstractmethod
    def fit(self, split: Split, markers: Sequence[int]) -> FittedSvm:
        """Fit on everyone who takes part in `split`."""
