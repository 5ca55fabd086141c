"""The outcome: who is a case, and everything that follows from its having two classes."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy import special

from gpuga.data.arrays import Flags, Floats, Indices, Status
from gpuga.errors import InputError

CONTROL, CASE = 0, 1


def effective_size(weights: Floats) -> float:
    """Return the number of equally weighted people who carry as much information."""
    return float(weights.sum() ** 2 / (weights**2).sum())


def accuracy(counts: Floats) -> Floats:
    """Return the accuracy of (TP, FN, TN, FP) counts."""
    return np.asarray((counts[..., 0] + counts[..., 2]) / counts.sum(axis=-1))


def balanced_accuracy(counts: Floats) -> Floats:
    """Return the mean of sensitivity and specificity."""
    return np.asarray((counts[..., ::2] / (counts[..., ::2] + counts[..., 1::2])).mean(axis=-1))


METRICS = {"accuracy": accuracy, "balanced_accuracy": balanced_accuracy}


@dataclass(frozen=True, eq=False)
class CaseControl:
    """A binary trait. Whatever is given by class has the controls first."""

    status: Status
    binary: ClassVar[bool] = True
    chance: ClassVar[float] = 0.5
    """The balanced accuracy of predictions that know nothing."""

    def __len__(self) -> int:
        return len(self.status)

    def __getitem__(self, samples: Any) -> "CaseControl":
        return CaseControl(self.status[samples])

    @property
    def cases(self) -> int:
        """The number of cases."""
        return int(self.status.sum())

    @property
    def controls(self) -> int:
        """The number of controls."""
        return len(self) - self.cases

    @property
    def classes(self) -> Flags:
        """[class, sample] flags of membership."""
        return np.asarray(self.status == [[CONTROL], [CASE]])

    @property
    def signs(self) -> Floats:
        """1 for each case and -1 for each control."""
        return 2.0 * self.status - 1

    @property
    def values(self) -> Status:
        """What a regression fits."""
        return self.status

    @staticmethod
    def link(means: Floats) -> Floats:
        """Return the linear predictor that gives these means."""
        return np.asarray(special.logit(means))

    @staticmethod
    def moments(predictor: Floats) -> tuple[Floats, Floats]:
        """Return the means and the variances that a linear predictor gives."""
        risks = special.expit(predictor).clip(1e-12, 1 - 1e-12)
        return risks, risks * (1 - risks)

    def deviances(self, predictor: Floats) -> Floats:
        """Return each person's share of the deviance."""
        softplus = np.maximum(predictor, 0) + np.log1p(np.exp(-abs(predictor)))
        return np.asarray(2 * (softplus - self.status * predictor))

    @staticmethod
    def likelihood_ratio(
        smaller: Any, larger: Any, people: Any, columns: int, added: int
    ) -> Floats:
        """Return the statistic from two deviances, for `added` columns beside so many others.

        Each covariate makes the plain difference liberal, by about one part in the people.
        """
        return np.asarray(
            np.maximum(smaller - larger, 0) * (1 - (columns - 1) / np.maximum(people, columns))
        )

    def check_varies(self, label: str) -> None:
        """Refuse an outcome that lacks cases or controls."""
        if not (self.cases and self.controls):
            raise InputError(
                f"{label} has {self.cases:,} cases and {self.controls:,} controls, and needs both. "
                "Check the status column, pheno.case and pheno.control."
            )

    def hidden_outside(self, inside: Flags) -> "CaseControl":
        """Return an outcome that holds no trace of anyone who is not `inside`."""
        return CaseControl((self.status * inside).astype(np.int8))

    def class_total(self, values: Floats) -> Floats:
        """Return, for each sample, the sum of `values` over its class."""
        return np.asarray(np.bincount(self.status, values, 2)[self.status])

    def tally(self, levels: Indices, weights: Floats | None = None) -> Floats:
        """Return [level, class] counts, or sums of weights, given each sample's level."""
        cells = np.bincount(2 * levels + self.status, weights, 2 * levels.max(initial=0) + 2)
        return np.asarray(cells, np.float64).reshape(-1, 2)

    def shares(self, weights: Floats) -> Floats:
        """Return each sample's share of its class's weight."""
        return weights / self.class_total(weights)

    def balanced(self, weights: Floats) -> Floats:
        """Scale weights so that each class has half of their total."""
        return weights * (weights.sum() / 2 / self.class_total(weights))

    def effective_sizes(self, weights: Floats) -> list[float]:
        """Return each class's effective size."""
        return [effective_size(weights[members]) for members in self.classes]

    def class_weights(self, weights: Floats) -> Floats:
        """Return [class, sample] weights that sum to each class's effective size.

        Tables of these counts vary about as much as tables of that many unweighted people.
        """
        return np.array([row * (effective_size(row) / row.sum()) for row in self.classes * weights])

    def standard_error(self, weights: Floats) -> float:
        """Return the standard error of a balanced accuracy near chance."""
        if not (self.cases and self.controls):
            return math.inf
        return 0.25 * math.sqrt(sum(1 / size for size in self.effective_sizes(weights)))

    def confusion(self, called_case: Flags, weights: Floats) -> Floats:
        """Return the weighted (TP, FN, TN, FP) of predictions."""
        cells = 2 * (CASE - self.status) + (called_case != self.status)
        return np.bincount(cells, weights, 4).astype(np.float64)
