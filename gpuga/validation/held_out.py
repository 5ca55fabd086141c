"""Figures of predictions on held-out people, their interval, and the verdict, for any learner."""

import math
from dataclasses import dataclass

import numpy as np

from gpuga.backends.base import calls_case
from gpuga.cohort.confounders import effective_size
from gpuga.cohort.folds import stratified_folds
from gpuga.cohort.planes import Flags, Floats, Indices, Status
from gpuga.cohort.tasks import OUTSIDE, Stream, generator
from gpuga.ifga.fitness import accuracy, balanced_accuracy

Z = 1.96
SHARED_TRAINING = math.sqrt(2)
"""Folds share training data, so their figure varies more than that of independent tests."""
SHARED_SEARCH = 1.6
"""More still after a search, since a variant that is lucky in the cohort wins in every fold."""
ROC_GRID = np.linspace(0, 1, 101)


@dataclass(frozen=True)
class Figures:
    """How well predictions match status. Held-out figures also have the AUC and an interval."""

    accuracy: float
    balanced_accuracy: float
    sensitivity: float
    specificity: float
    auc: float | None = None
    ci: list[float] | None = None  # 95%, of the balanced accuracy

    @classmethod
    def of_counts(
        cls, counts: Floats, auc: float | None = None, ci: list[float] | None = None
    ) -> "Figures":
        """Return the figures of (TP, FN, TN, FP)."""
        rates = (counts[::2] / (counts[::2] + counts[1::2])).tolist()
        return cls(
            float(accuracy(counts)), float(balanced_accuracy(counts)), rates[0], rates[1], auc, ci
        )

    @property
    def signal(self) -> bool:
        """Whether the whole interval lies above chance."""
        return self.ci is not None and self.ci[0] > 0.5


def outer_folds(
    status: Status, groups: Indices, weights: Floats, count: int, seed: int, setting: str
) -> Indices:
    """Return each person's outer fold, or `OUTSIDE` for those who carry no weight."""
    folds, inside = np.full(len(status), OUTSIDE), weights > 0
    folds[inside] = stratified_folds(
        status[inside], groups[inside], count, generator(Stream.OUTER_FOLDS, seed), setting
    )
    return folds


@dataclass(frozen=True)
class Judge:
    """Scores decision values, each made by a model that never saw the person's fold."""

    status: Status
    weights: Floats
    groups: Indices
    folds: Indices
    widening: float = SHARED_TRAINING

    @property
    def _shares(self) -> Floats:
        """Each person's share of their class's weight."""
        return np.asarray(self.weights / np.bincount(self.status, self.weights, 2)[self.status])

    def _right(self, decisions: Floats) -> Flags:
        return np.asarray(calls_case(decisions) == self.status)

    def _half_width(self, outcomes: Floats, least_variance: float = 0.0) -> float:
        """Return the interval's half-width for a class-balanced mean, with families as units."""
        means = np.bincount(self.status, self._shares * outcomes, 2)
        influence = self._shares * (outcomes - means[self.status]) / 2
        by_family = np.bincount(self.groups, influence)
        families = np.count_nonzero(np.bincount(self.groups, self.weights))
        variance = max(
            (influence**2).sum(),
            (by_family**2).sum() * families / max(families - 1, 1),
            least_variance,
        )
        return Z * math.sqrt(variance) * self.widening

    def _curves(self, decisions: Floats) -> list[Floats]:
        curves = []
        for fold in range(self.folds.max() + 1):
            held = np.flatnonzero((self.folds == fold) & (self.weights > 0))
            rank = np.unique(-decisions[held].round(6), return_inverse=True)[1] + 1
            steps = np.array(
                [
                    np.bincount(rank, self.weights[held] * (self.status[held] == label))
                    for label in (0, 1)
                ]
            )
            if steps.sum(axis=1).all():
                curves.append(steps.cumsum(axis=1) / steps.sum(axis=1, keepdims=True))
        return curves

    def counts(self, decisions: Floats, among: Flags) -> Floats:
        """Return some people's weighted (TP, FN, TN, FP)."""
        outcomes = 2 * (1 - self.status) + ~self._right(decisions)
        return np.bincount(outcomes, self.weights * among, 4).astype(np.float64)

    def roc(self, decisions: Floats) -> list[float]:
        """Return the folds' mean sensitivity at each false-positive rate in `ROC_GRID`."""
        return list(
            np.mean(
                [np.interp(ROC_GRID, *curve) for curve in self._curves(decisions)], axis=0
            ).tolist()
        )

    def figures(self, decisions: Floats) -> Figures:
        """Return the pooled figures. The AUC is the folds' mean, as their scales differ."""
        right = self._right(decisions)
        counts = self.counts(decisions, self.weights > 0)
        # Two successes and two failures are added (Agresti and Coull 1998), so that a perfect
        # score on a few people keeps some width.
        sizes = np.array([effective_size(self.weights[self.status == label]) for label in (1, 0)])
        rates = (counts[::2] / (counts[::2] + counts[1::2]) * sizes + 2) / (sizes + 4)
        half = self._half_width(right.astype(float), float((rates * (1 - rates) / sizes).sum() / 4))
        centre = float(balanced_accuracy(counts))
        auc = float(
            np.mean([np.trapezoid(hits, alarms) for alarms, hits in self._curves(decisions)])
        )
        return Figures.of_counts(counts, auc, [max(0.0, centre - half), min(1.0, centre + half)])

    def gain(self, decisions: Floats, over: Floats) -> list[float]:
        """Return one method's gain in balanced accuracy over another, and its interval's ends."""
        difference = self._right(decisions).astype(float) - self._right(over)
        gain = float(self._shares @ difference / 2)
        half = self._half_width(difference)
        return [gain, gain - half, gain + half]
