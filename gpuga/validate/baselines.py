"""Simpler methods, given the same outer folds and weights as the search."""

from collections import defaultdict
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuga import progress
from gpuga.data.arrays import Floats, Indices, Status
from gpuga.data.features import Features
from gpuga.data.split import Split, Stream, generator
from gpuga.hardware import thread_limit, thread_pool
from gpuga.ifga.screening import Screening
from gpuga.prepare.confounders import logistic_fit

_CANDIDATES = 200
"""Baselines choose among this many of the training set's best single variants."""
_TREES, _MOST_PER_TREE = 60, 5000
_LEAST_FOR_THREADS = 2000
"""With fewer people a forest spends its time in Python, where threads wait for each other."""
_LIBLINEAR = Lock()  # all of its fits draw on one generator
ADDITIVE = "markers_added_together"

Calls = NDArray[np.uint8]


def _one_hot(calls: Calls) -> Floats:
    return np.c_[np.ones(len(calls)), calls == 1, calls == 2]


def additive(train: Calls, labels: Status, weights: Floats, test: Calls) -> Floats:
    """Return the log odds of a model in which each genotype acts alone."""
    return _one_hot(test) @ logistic_fit(_one_hot(train), labels, weights, ridge=1.0)


def _tree_model(forest: bool, samples: int, seed: int) -> Any:
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.tree import DecisionTreeClassifier

    per_tree = min(samples, _MOST_PER_TREE)
    if forest:
        shape = {"max_samples": per_tree, "min_samples_leaf": max(5, per_tree // 100)}
        return RandomForestClassifier(_TREES, **shape, random_state=seed)
    return DecisionTreeClassifier(min_samples_leaf=max(5, samples // 100), random_state=seed)


def most_important(
    forest: bool, size: int, calls: Calls, labels: Status, weights: Floats, seed: int
) -> Indices:
    """Return the columns that CART or a forest relies on most."""
    model = _tree_model(forest, len(labels), seed).fit(calls, labels, weights)
    return np.argsort(-model.feature_importances_, kind="stable")[:size]


def trees(
    forest: bool, size: int, train: Calls, labels: Status, weights: Floats, test: Calls, seed: int
) -> Floats:
    """Fit CART or a forest on its `size` most important variants; return risk less one half."""
    chosen = most_important(forest, size, train, labels, weights, seed)
    model = _tree_model(forest, len(labels), seed).fit(train[:, chosen], labels, weights)
    return np.asarray(model.predict_proba(test[:, chosen])[:, 1] - 0.5)


def _lasso(train: Calls, labels: Status, weights: Floats, test: Calls, variants: int) -> Floats:
    """Penalise by half of what the best noise variant would gain, which needs no tuning."""
    from sklearn.linear_model import LogisticRegression

    mean, spread = train.mean(axis=0), train.std(axis=0).clip(1e-6)
    penalty = 0.25 * np.sqrt(2 * np.log(variants + 1) * (weights**2).sum())
    # The scaling all but frees the intercept from the penalty.
    model = LogisticRegression(C=1 / penalty, l1_ratio=1, solver="liblinear", intercept_scaling=100)
    with _LIBLINEAR:
        model.set_params(random_state=0).fit((train - mean) / spread, labels, weights)
    return np.asarray(model.decision_function((test - mean) / spread))


def _one_fold(
    features: Features, split: Split, screening: Screening, markers: list[int]
) -> dict[str, Floats]:
    """Return each baseline's decision values for the people that a split holds out."""
    outcome, held = split.outcome[split.inside], ~split.training
    fitted = outcome.status, outcome.balanced(split.weights[split.inside])
    calls, own = features.calls(screening.tests.best(_CANDIDATES)), features.calls(markers)
    train, test = calls[split.inside], calls[held]
    seed = int(generator(Stream.BASELINES, *split.key).integers(2**31))
    return {
        "cart": trees(False, len(markers), train, *fitted, test, seed),
        "random_forest": trees(True, len(markers), train, *fitted, test, seed),
        "logistic_regression": _lasso(train, *fitted, test, len(features)),
        "best_single_snp": additive(train[:, :1], *fitted, test[:, :1]),
        ADDITIVE: additive(own[split.inside], *fitted, own[held]),
    }


def baseline_decisions(
    features: Features, screenings: dict[Split, Screening], winners: dict[Split, list[int]]
) -> dict[str, Floats]:
    """Return each baseline's held-out decision values, given each outer split's markers."""
    decisions = defaultdict[str, Floats](lambda: np.full(features.samples, np.nan))
    threads = thread_limit(1 if features.samples < _LEAST_FOR_THREADS else 0)
    with progress.stage("Fitting baselines") as update, threads, thread_pool() as pool:
        fits = pool.map(
            lambda split: _one_fold(features, split, screenings[split], winners[split]), winners
        )
        for done, (split, found) in enumerate(zip(winners, fits, strict=True), 1):
            update(done, len(winners))
            for name, values in found.items():
                decisions[name][~split.training] = values
    return decisions
