"""Cross-validate the reference-difference SVM, rebuilding its reference in each fold."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gpuga import progress
from gpuga.arrays import Floats, Indices
from gpuga.hardware import thread_pool
from gpuga.stats.confounders import Confounders
from gpuga.stats.figures import Evaluator
from gpuga.stats.null_fit import fit_null
from gpuga.subgroups.columns import Column
from gpuga.subgroups.model import SubgroupModel


class Fitted(NamedTuple):
    """A model, and what it says of everyone."""

    model: SubgroupModel
    decisions: Floats
    subgroup_decisions: Floats
    leaves: Indices
    importance: Floats  # each marker's weight times its score's standard deviation


class CrossValidated(NamedTuple):
    """The model of everyone, and its held-out counterparts."""

    final: Fitted
    decisions: Floats
    subgroup_decisions: Floats
    spread: Floats  # of each marker's importance over the folds
    held_out_purity: list[float | None]


def _applied(model: SubgroupModel, columns: list[Column], training: Indices) -> Fitted:
    scores = model.scores(columns)
    decisions = model.decision_function(scores), model.subgroup_decisions(scores)
    return Fitted(model, *decisions, model.subgroups(scores), model.importance(scores[training]))


def _held_out_purity(
    final: Fitted, folds: list[Fitted], evaluator: Evaluator
) -> list[float | None]:
    """Count each fold's held-out people in that fold's likeness of each subgroup.

    The likeness is the subgroup that leans the same way and shares most of its training people.
    """
    shares = evaluator.outcome.balanced(evaluator.weights)
    leans = [leaf.leaning == "case" for leaf in final.model.leaves]
    totals = np.zeros((len(leans), 2))
    for fold, fitted in enumerate(folds):
        held = evaluator.folds == fold
        own = np.array([leaf.leaning == "case" for leaf in fitted.model.leaves])
        shared = np.zeros((len(leans), len(own)))
        np.add.at(shared, (final.leaves[~held], fitted.leaves[~held]), 1)
        either = shared.sum(axis=0) + shared.sum(axis=1, keepdims=True) - shared
        likeness = shared / either.clip(1)
        likeness *= np.equal.outer(leans, own)
        for leaf in np.flatnonzero(likeness.any(axis=1)):
            there = held & (fitted.leaves == likeness[leaf].argmax())
            totals[leaf] += evaluator.outcome.classes @ (shares * there)
    return [
        float(row[int(lean)] / row.sum()) if row.any() else None
        for row, lean in zip(totals, leans, strict=True)
    ]


def cross_validate(
    columns: list[Column],
    evaluator: Evaluator,
    confounders: Confounders,
    fit: Callable[[Floats], SubgroupModel],
) -> CrossValidated:
    """Fit with each fold's weights, which are zero for its held-out people, and with everyone's."""
    count = int(evaluator.folds.max()) + 1
    weights = [
        fit_null(confounders, evaluator.outcome, evaluator.folds != at).weights
        for at in range(count)
    ]

    def fitted_with(weights: Floats) -> Fitted:
        return _applied(fit(weights), columns, np.flatnonzero(weights))

    folds = []
    with progress.stage("Fitting hyperplanes") as update, thread_pool() as pool:
        on_everyone = pool.submit(fitted_with, evaluator.weights)
        for fitted in pool.map(fitted_with, weights):
            folds.append(fitted)
            update(len(folds), count)
        final = on_everyone.result()
    decisions, by_subgroup = np.full((2, len(evaluator.outcome)), np.nan)
    for fold, fitted in enumerate(folds):
        held = evaluator.folds == fold
        decisions[held], by_subgroup[held] = fitted.decisions[held], fitted.subgroup_decisions[held]
    spread = np.std([fitted.importance for fitted in folds], axis=0, ddof=1)
    return CrossValidated(
        final, decisions, by_subgroup, spread, _held_out_purity(final, folds, evaluator)
    )
