"""Cross-validate the reference-difference SVM, rebuilding its reference in each fold."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gpuga import progress
from gpuga.cohort.confounders import Confounders, balanced
from gpuga.cohort.planes import Floats, Indices
from gpuga.hardware import thread_pool
from gpuga.subgroups.columns import Column
from gpuga.subgroups.explainer import Explainer
from gpuga.validation.held_out import Judge


class Fitted(NamedTuple):
    """A model, and what it says of everyone."""

    model: Explainer
    decisions: Floats
    subgroup_decisions: Floats
    leaves: Indices
    importance: Floats  # each marker's weight times its score's standard deviation


class Explanation(NamedTuple):
    """The model of everyone, and its held-out counterparts."""

    final: Fitted
    decisions: Floats
    subgroup_decisions: Floats
    spread: Floats  # of each marker's importance over the folds
    held_out_purity: list[float | None]


def _applied(model: Explainer, columns: list[Column], training: Indices) -> Fitted:
    scores = model.scores(columns)
    decisions = model.decision_function(scores), model.subgroup_decisions(scores)
    return Fitted(model, *decisions, model.subgroups(scores), model.importance(scores[training]))


def _held_out_purity(final: Fitted, folds: list[Fitted], judge: Judge) -> list[float | None]:
    """Count each fold's held-out people in that fold's likeness of each subgroup.

    The likeness is the subgroup that leans the same way and shares most of its training people.
    """
    shares = balanced(judge.status, judge.weights)
    leans = [leaf.risk > 0.5 for leaf in final.model.leaves]
    totals = np.zeros((len(leans), 2))
    for fold, fitted in enumerate(folds):
        held = judge.folds == fold
        own = np.array([leaf.risk > 0.5 for leaf in fitted.model.leaves])
        shared = np.zeros((len(leans), len(own)))
        np.add.at(shared, (final.leaves[~held], fitted.leaves[~held]), 1)
        likeness = shared / (shared.sum(axis=0) + shared.sum(axis=1, keepdims=True) - shared).clip(
            1
        )
        likeness *= np.equal.outer(leans, own)
        for leaf in np.flatnonzero(likeness.any(axis=1)):
            there = held & (fitted.leaves == likeness[leaf].argmax())
            totals[leaf] += np.bincount(judge.status[there], shares[there], 2)
    return [
        float(row[int(lean)] / row.sum()) if row.any() else None
        for row, lean in zip(totals, leans, strict=True)
    ]


def cross_validate(
    columns: list[Column],
    judge: Judge,
    confounders: Confounders,
    fit: Callable[[Floats], Explainer],
) -> Explanation:
    """Fit with each fold's weights, which are zero for its held-out people, and with everyone's."""
    count = int(judge.folds.max()) + 1
    weights = [confounders.weights(judge.status, judge.folds != fold) for fold in range(count)] + [
        judge.weights
    ]
    fits = []
    with (
        progress.stage("Fitting hyperplanes") as update,
        thread_pool() as pool,
    ):
        for fitted in pool.map(
            lambda each: _applied(fit(each), columns, np.flatnonzero(each)), weights
        ):
            fits.append(fitted)
            update(len(fits), len(weights))
    *folds, final = fits
    decisions, by_subgroup = np.full((2, len(judge.status)), np.nan)
    for fold, fitted in enumerate(folds):
        held = judge.folds == fold
        decisions[held], by_subgroup[held] = fitted.decisions[held], fitted.subgroup_decisions[held]
    spread = np.std([fitted.importance for fitted in folds], axis=0, ddof=1)
    return Explanation(final, decisions, by_subgroup, spread, _held_out_purity(final, folds, judge))
