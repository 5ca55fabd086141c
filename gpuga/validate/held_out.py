"""Figures of predictions on held-out people, their interval, and the verdict, for any learner."""

import math
from dataclasses import dataclass

import numpy as np

from gpuga.data.arrays import Flags, Floats, Indices
from gpuga.data.outcome import Outcome, accuracy, balanced_accuracy
from gpuga.models.svm import calls_case

Z = 1.96
"""The half-width of a 95% interval, in standard errors."""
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
        sensitivity, specificity = (counts[::2] / (counts[::2] + counts[1::2])).tolist()
        balanced = float(balanced_accuracy(counts))
        return cls(float(accuracy(counts)), balanced, sensitivity, specificity, auc, ci)

    @property
    def signal(self) -> bool:
        """Whether the whole interval lies above chance."""
        return self.ci is not None and self.ci[0] > Outcome.chance


@dataclass(frozen=True)
class Evaluator:
    """Scores decision values, each made by a model that never saw the person's fold."""

    outcome: Outcome
    weights: Floats
    families: Indices
    folds: Indices
    widening: float = SHARED_TRAINING

    def _right(self, decisions: Floats) -> Flags:
        return np.asarray(calls_case(decisions) == self.outcome.status)

    def _half_width(self, values: Floats, least_variance: float = 0.0) -> float:
        """Return the interval's half-width for a class-balanced mean, with families as units."""
        shares = self.outcome.shares(self.weights)
        influence = shares * (values - self.outcome.class_total(shares * values)) / 2
        by_family = np.bincount(self.families, influence)
        family_count = np.count_nonzero(np.bincount(self.families, self.weights))
        between_families = (by_family**2).sum() * family_count / max(family_count - 1, 1)
        variance = max((influence**2).sum(), between_families, least_variance)
        return Z * math.sqrt(variance) * self.widening

    def _curves(self, decisions: Floats) -> list[Floats]:
        """Return each fold's ROC curve, as its false and its true positive rates.

        Importing scikit-learn's takes 0.7 s, which would add half to the time of `predict`.
        """
        curves = []
        for fold in range(self.folds.max() + 1):
            held = np.flatnonzero((self.folds == fold) & (self.weights > 0))
            rank = np.unique(-decisions[held].round(6), return_inverse=True)[1] + 1
            steps = self.outcome[held].tally(rank, self.weights[held]).T
            if steps.sum(axis=1).all():
                curves.append(steps.cumsum(axis=1) / steps.sum(axis=1, keepdims=True))
        return curves

    def counts(self, decisions: Floats, among: Flags) -> Floats:
        """Return some people's weighted (TP, FN, TN, FP)."""
        return self.outcome.confusion(calls_case(decisions), self.weights * among)

    def score(self, decisions: Floats, among: Flags) -> float | None:
        """Return some people's balanced accuracy, or None if they lack a class."""
        counts = self.counts(decisions, among)
        return float(balanced_accuracy(counts)) if counts[:2].any() and counts[2:].any() else None

    def roc(self, decisions: Floats) -> list[float]:
        """Return the folds' mean sensitivity at each false-positive rate in `ROC_GRID`."""
        curves = [np.interp(ROC_GRID, *curve) for curve in self._curves(decisions)]
        return list(np.mean(curves, axis=0).tolist())

    def figures(self, decisions: Floats) -> Figures:
        """Return the pooled figures. The AUC is the folds' mean, as their scales differ."""
        right = self._right(decisions)
        counts = self.counts(decisions, self.weights > 0)
        # Two successes and two failures are added (Agresti and Coull 1998), so that a perfect
        # score on a few people keeps some width.
        sizes = np.array(self.outcome.effective_sizes(self.weights)[::-1])
        rates = (counts[::2] / (counts[::2] + counts[1::2]) * sizes + 2) / (sizes + 4)
        half = self._half_width(right.astype(float), float((rates * (1 - rates) / sizes).sum() / 4))
        centre = float(balanced_accuracy(counts))
        areas = [np.trapezoid(hits, alarms) for alarms, hits in self._curves(decisions)]
        interval = [max(0.0, centre - half), min(1.0, centre + half)]
        return Figures.of_counts(counts, float(np.mean(areas)), interval)

    def gain(self, decisions: Floats, over: Floats) -> list[float]:
        """Return one method's gain in balanced accuracy over another, and its interval's ends."""
        difference = self._right(decisions).astype(float) - self._right(over)
        gain = float(self.outcome.shares(self.weights) @ difference / 2)
        half = self._half_width(difference)
        return [gain, gain - half, gain + half]
