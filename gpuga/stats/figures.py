"""Figures of predictions on held-out people, their interval, and the verdict, for any learner."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpuga.arrays import Flags, Floats, Indices
from gpuga.stats.case_control import CaseControl, accuracy, balanced_accuracy, calls_case

Z = 1.96
"""The half-width of a 95% interval, in standard errors."""
SHARED_TRAINING = math.sqrt(2)
"""Folds share training data, so their figure varies more than that of independent tests."""
SHARED_SEARCH = 1.6
"""More still after a search, since a variant that is lucky in the cohort wins in every fold."""
SIGNAL_P = 0.025
ROC_GRID = np.linspace(0, 1, 101)


@dataclass(frozen=True)
class Figures:
    """How well predictions match the outcome. What does not apply, or was not measured, is None.

    Attributes:
        accuracy: like the next three, of a status.
        balanced_accuracy: the mean of sensitivity and specificity.
        sensitivity: the share of cases that are called so.
        specificity: the same of controls.
        auc: the area under the ROC curve.
        ci: the 95% interval of `value`.
        auc_ci: that of the AUC.
        r2: the share of a trait's variance, beyond the covariates, that is explained.
        calibration_slope: 1 if the predicted effects are as large as the real ones.
        brier: the mean squared error of the probabilities.
        p: one-sided, of the predictions' association with the outcome.
    """

    accuracy: float | None = None
    balanced_accuracy: float | None = None
    sensitivity: float | None = None
    specificity: float | None = None
    auc: float | None = None
    ci: list[float] | None = None
    auc_ci: list[float] | None = None
    r2: float | None = None
    calibration_slope: float | None = None
    brier: float | None = None
    p: float | None = None

    def __post_init__(self) -> None:
        if (self.balanced_accuracy is None) == (self.r2 is None):
            raise ValueError("figures need either a balanced accuracy or an r2")

    @classmethod
    def of_counts(cls, counts: Floats, **more: Any) -> "Figures":
        """Return the figures of (TP, FN, TN, FP)."""
        sensitivity, specificity = (counts[::2] / (counts[::2] + counts[1::2])).tolist()
        balanced = float(balanced_accuracy(counts))
        return cls(float(accuracy(counts)), balanced, sensitivity, specificity, **more)

    @property
    def metric(self) -> str:
        """What `value` is called."""
        return "balanced accuracy" if self.r2 is None else "R²"

    @property
    def value(self) -> float:
        """The figure to quote."""
        return float(self.balanced_accuracy or self.r2 or 0)

    @property
    def chance(self) -> float:
        """The `value` of predictions that know nothing."""
        return CaseControl.chance if self.r2 is None else 0

    @property
    def signal(self) -> bool:
        """Whether `p` is low enough or, without one, the whole interval lies above chance."""
        if self.p is not None:
            return self.p < SIGNAL_P
        return self.ci is not None and self.ci[0] > self.chance


@dataclass(frozen=True)
class GenomeFigures(Figures):
    """The genome's figures. `with_ancestry` is its `value` when ancestry is added to the score."""

    with_ancestry: float | None = None


def variance_of_sum(parts: Floats, families: Indices, inside: Flags) -> float:
    """Return that of people's centred parts: the larger, with people or families as the units."""
    count = np.count_nonzero(np.bincount(families, inside))
    between = (np.bincount(families, parts) ** 2).sum() * count / max(int(count) - 1, 1)
    return float(max((parts**2).sum(), between))


@dataclass(frozen=True)
class Evaluator:
    """Scores decision values, each made by a model that never saw the person's fold."""

    outcome: CaseControl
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
        variance = max(variance_of_sum(influence, self.families, self.weights > 0), least_variance)
        return Z * math.sqrt(variance) * self.widening

    def _curves(self, decisions: Floats) -> tuple[list[Floats], Floats]:
        """Return each fold's ROC curve, and the share of the other class that each person beats.

        Importing scikit-learn's takes 0.7 s, which would add half to the time of `predict`.
        """
        curves, placements = [], np.full(len(decisions), 0.5)
        for fold in range(self.folds.max() + 1):
            held = np.flatnonzero((self.folds == fold) & (self.weights > 0))
            rank = np.unique(-decisions[held].round(6), return_inverse=True)[1] + 1
            steps = self.outcome[held].tally(rank, self.weights[held]).T
            if steps.sum(axis=1).all():
                curves.append(steps.cumsum(axis=1) / steps.sum(axis=1, keepdims=True))
                alarms, hits = (curves[-1][:, rank] + curves[-1][:, rank - 1]) / 2
                placements[held] = np.where(self.outcome.status[held], 1 - alarms, hits)
        return curves, placements

    def counts(self, decisions: Floats, among: Flags) -> Floats:
        """Return some people's weighted (TP, FN, TN, FP)."""
        return self.outcome.confusion(calls_case(decisions), self.weights * among)

    def score(self, decisions: Floats, among: Flags) -> float | None:
        """Return some people's balanced accuracy, or None if they lack a class."""
        counts = self.counts(decisions, among)
        return float(balanced_accuracy(counts)) if counts[:2].any() and counts[2:].any() else None

    def roc(self, decisions: Floats) -> list[float] | None:
        """Return the folds' mean sensitivity at each false-positive rate in `ROC_GRID`."""
        curves = [np.interp(ROC_GRID, *curve) for curve in self._curves(decisions)[0]]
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
        curves, placements = self._curves(decisions)
        auc = float(np.mean([np.trapezoid(hits, alarms) for alarms, hits in curves]))
        reach = 2 * self._half_width(placements)  # DeLong et al. (1988)
        ci, auc_ci = np.clip(
            [[centre - half, centre + half], [auc - reach, auc + reach]], 0, 1
        ).tolist()
        return Figures.of_counts(counts, auc=auc, ci=ci, auc_ci=auc_ci)

    def gain(self, decisions: Floats, over: Floats) -> list[float]:
        """Return one method's gain in balanced accuracy over another, and its interval's ends."""
        difference = self._right(decisions).astype(float) - self._right(over)
        gain = float(self.outcome.shares(self.weights) @ difference / 2)
        half = self._half_width(difference)
        return [gain, gain - half, gain + half]
