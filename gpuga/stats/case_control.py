"""A status: who is a case, and everything that follows from its having two classes."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy import special

from gpuga.arrays import Flags, Floats, Indices, Status
from gpuga.errors import InputError
from gpuga.stats.outcome import Outcome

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


TIE = 1e-5
"""A decision value this close to zero is zero, which calls a case, on every backend."""
_LOGISTIC_VARIANCE = np.pi**2 / 3 * (15 / 16) ** 2


def calls_case(decisions: Any) -> Any:
    """Turn decision values into predictions."""
    return decisions >= -TIE


@dataclass(frozen=True, eq=False)
class CaseControl(Outcome):
    """A status. Whatever is given by class has the controls first, and messages use `nouns`."""

    nouns: tuple[str, str] = "controls", "cases"
    binary: ClassVar[bool] = True
    regression: ClassVar[str] = "logistic_regression"
    longest_step: ClassVar[float] = 2.0
    chance: ClassVar[float] = 0.5
    """The balanced accuracy of predictions that know nothing."""

    @property
    def status(self) -> Status:
        """1 for each case and 0 for each control."""
        return self.values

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

    @staticmethod
    def link(means: Floats) -> Floats:
        """See `Outcome.link`."""
        return np.asarray(special.logit(means))

    @staticmethod
    def moments(predictor: Floats) -> tuple[Floats, Floats]:
        """See `Outcome.moments`."""
        risks = special.expit(predictor).clip(1e-12, 1 - 1e-12)
        return risks, risks * (1 - risks)

    @staticmethod
    def deviances(values: NDArray[Any], predictor: Floats) -> Floats:
        """See `Outcome.deviances`."""
        softplus = np.maximum(predictor, 0) + np.log1p(np.exp(-abs(predictor)))
        return np.asarray(2 * (softplus - values * predictor))

    @staticmethod
    def dispersion(deviance: Any, freedom: Any) -> Any:
        """See `Outcome.dispersion`. A risk fixes its own variance."""
        return 1.0

    @staticmethod
    def steepening(explained: float) -> float:
        """See `Outcome.steepening`. This makes log odds of a linear discriminant."""
        return 1 / (1 - min(explained, 0.9))

    @staticmethod
    def flattening(left_out: float) -> float:
        """See `Outcome.flattening`, and Zeger et al. (1988)."""
        return float((1 + left_out / _LOGISTIC_VARIANCE) ** -0.5)

    @staticmethod
    def likelihood_ratio(
        smaller: Any, larger: Any, people: Any, columns: Any, added: Any
    ) -> Floats:
        """See `Outcome.likelihood_ratio`.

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
