"""Simple predictors of either kind of outcome, which a search is compared with."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuga.arrays import Floats, Indices
from gpuga.stats.null_model import NullModel
from gpuga.stats.outcome import Outcome
from gpuga.stats.solver import regress
from gpuga.stats.trait import Trait

_TREES, _MOST_PER_TREE = 60, 5000

Calls = NDArray[np.uint8]


def left_to_predict(null: NullModel) -> tuple[Outcome, Floats]:
    """Return what a null model leaves of its people's outcome, and their weights."""
    if null.outcome.binary:
        status = null.labels[null.inside]
        return status, status.balanced(null.weights[null.inside])
    return Trait(null.residuals[null.inside]), np.ones(null.inside.sum())


def _one_hot(calls: Calls) -> Floats:
    return np.c_[np.ones(len(calls)), calls == 1, calls == 2]


def additive(train: Calls, outcome: Outcome, weights: Floats, test: Calls) -> Floats:
    """Return the predictions of a model in which each genotype acts alone."""
    ridge = np.r_[1e-9, np.ones(2 * train.shape[1])]
    return _one_hot(test) @ regress(_one_hot(train), outcome, weights, ridge)


def _tree_model(forest: bool, outcome: Outcome, seed: int) -> Any:
    from sklearn import ensemble, tree

    samples, per_tree = len(outcome), min(len(outcome), _MOST_PER_TREE)
    if forest:
        kind = ensemble.RandomForestClassifier if outcome.binary else ensemble.RandomForestRegressor
        shape = {"max_samples": per_tree, "min_samples_leaf": max(5, per_tree // 100)}
        return kind(_TREES, **shape, max_features="sqrt", random_state=seed)
    kind = tree.DecisionTreeClassifier if outcome.binary else tree.DecisionTreeRegressor
    return kind(min_samples_leaf=max(5, samples // 100), random_state=seed)


def most_important(
    forest: bool, size: int, calls: Calls, outcome: Outcome, weights: Floats, seed: int
) -> Indices:
    """Return the columns that CART or a forest relies on most."""
    model = _tree_model(forest, outcome, seed).fit(calls, outcome.values, weights)
    return np.argsort(-model.feature_importances_, kind="stable")[:size]


def trees(
    forest: bool,
    size: int,
    train: Calls,
    outcome: Outcome,
    weights: Floats,
    test: Calls,
    seed: int,
) -> Floats:
    """Fit CART or a forest on its `size` most important variants; a risk is less one half."""
    chosen = most_important(forest, size, train, outcome, weights, seed)
    model = _tree_model(forest, outcome, seed).fit(train[:, chosen], outcome.values, weights)
    if outcome.binary:
        return np.asarray(model.predict_proba(test[:, chosen])[:, 1] - 0.5)
    return np.asarray(model.predict(test[:, chosen]))


def lasso(train: Calls, outcome: Outcome, weights: Floats, test: Calls, variants: int) -> Floats:
    """Penalise by half of what the best noise variant would gain, which needs no tuning."""
    from sklearn.linear_model import Lasso, LogisticRegression

    mean, spread = train.mean(axis=0), train.std(axis=0).clip(1e-6)
    by_chance = np.sqrt(2 * np.log(variants + 1) * (weights**2).sum())
    if not outcome.binary:
        model = Lasso(0.5 * by_chance / len(train)).fit((train - mean) / spread, outcome.values)
        return np.asarray(model.predict((test - mean) / spread))
    model = LogisticRegression(alpha=by_chance / 4, l1_ratio=1)
    model.fit((train - mean) / spread, outcome.values, weights)
    return np.asarray(model.decision_function((test - mean) / spread))
