"""Held-out figures of what predictions add to the null model, for a status or a trait."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from gpuga.arrays import Flags, Floats, Indices
from gpuga.stats.case_control import calls_case
from gpuga.stats.figures import SHARED_TRAINING, Evaluator, Figures, Z, variance_of_sum
from gpuga.stats.null_model import NullModel


def _squared_errors(null: NullModel, added: Floats) -> Floats:
    """Return a trait's, once the covariates have taken their part of the predictions too."""
    return np.asarray((null.residuals - null.adjusted(np.nan_to_num(added) / null.unit)) ** 2)


def pooled_figures(null: NullModel, added: Floats) -> Figures:
    """Return the figures without any interval."""
    if null.outcome.binary:
        return Figures.of_counts(null.labels.confusion(calls_case(added), null.weights))
    return Figures(r2=float(1 - _squared_errors(null, added).sum() / (null.residuals**2).sum()))


@dataclass(frozen=True)
class TraitEvaluator:
    """Does for a quantitative trait what `Evaluator` does for a status."""

    null: NullModel
    families: Indices
    folds: Indices
    widening: float

    def _share(self, parts: Floats) -> list[float]:
        """Return people's parts as a share of the residuals' squares, with its interval's ends."""
        squares = self.null.residuals**2
        share = float(parts.sum() / squares.sum())
        variance = variance_of_sum(
            (parts - share * squares) / squares.sum(), self.families, self.null.inside
        )
        half = Z * math.sqrt(variance) * self.widening
        return [share, share - half, min(1.0, share + half)]

    def figures(self, decisions: Floats) -> Figures:
        """See `Evaluator.figures`."""
        r2, *ci = self._share(self.null.residuals**2 - _squared_errors(self.null, decisions))
        return Figures(r2=r2, ci=ci)

    def score(self, decisions: Floats, among: Flags) -> float | None:
        """Return some people's R2."""
        errors = _squared_errors(self.null, decisions)[among]
        return float(1 - errors.sum() / (self.null.residuals[among] ** 2).sum())

    def roc(self, decisions: Floats) -> list[float] | None:
        """A trait has no ROC curve."""
        return None

    def gain(self, decisions: Floats, over: Floats) -> list[float]:
        """See `Evaluator.gain`."""
        return self._share(_squared_errors(self.null, over) - _squared_errors(self.null, decisions))


def evaluator_of(
    null: NullModel, families: Indices, folds: Indices, widening: float = SHARED_TRAINING
) -> Evaluator | TraitEvaluator:
    """Return what scores predictions against the null model of all who are scored."""
    own = null.scales[-1]
    if own.outcome.binary:
        return Evaluator(own.labels, own.weights, families, folds, widening)
    return TraitEvaluator(own, families, folds, widening)


def _prediction_p(null: NullModel, evaluator: Evaluator | TraitEvaluator, added: Floats) -> float:
    """Return the one-sided p-value of the score test for adding predictions to the null model.

    Each fold's predictions get the same spread, since a fold whose term just misses its threshold
    shrinks it to almost nothing. The standard error is the largest of the model's own and the two
    robust ones, and is widened as the intervals are.
    """
    places = evaluator.folds.clip(0)
    squares = np.bincount(places, added**2) / np.bincount(places, null.inside).clip(1)
    adjusted = null.adjusted(added / np.sqrt(squares).clip(1e-9 * null.scales[-1].unit)[places])
    parts = adjusted * null.standardised
    centred = parts - parts.sum() / null.inside.sum() * null.inside
    variance = max((adjusted**2).sum(), variance_of_sum(centred, evaluator.families, null.inside))
    return float(special.ndtr(-parts.sum() / math.sqrt(variance) / evaluator.widening))


def calibrated_figures(
    null: NullModel, evaluator: Evaluator | TraitEvaluator, added: Floats
) -> Figures:
    """Return the figures of predictions on the outcome's scale, with the test behind `signal`."""
    added, own = np.nan_to_num(added) * null.inside, null.scales[-1]
    if (own.adjusted(added) ** 2).sum() < 1e-12 * own.unit**2:
        return replace(evaluator.figures(added), p=0.5)
    p = _prediction_p(null, evaluator, added)
    slope = float(own.extended(added[:, None] / own.unit).coefficients[-1])
    brier = None
    if own.outcome.binary:
        errors = own.outcome.values - own.outcome.moments(own.predictor + added)[0]
        brier = float(np.mean(errors[own.inside] ** 2))
    return replace(evaluator.figures(added), calibration_slope=slope, brier=brier, p=p)
