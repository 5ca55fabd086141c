"""Simpler methods, given the same outer folds and weights as the search."""

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuga import progress
from gpuga.data.arrays import Floats, Indices
from gpuga.data.features import Features
from gpuga.hardware import thread_limit, thread_pool
from gpuga.models.svm import BoostModeSvm
from gpuga.stats.outcome import Outcome
from gpuga.stats.solver import regress
from gpuga.stats.split import Split, Stream, generator
from gpuga.stats.trait import Trait
from gpuga.validate.discovery import Discovery
from gpuga.validate.learners import SvmLearner, TermLearner

_CANDIDATES = 200
"""Baselines choose among this many of the training set's best single variants."""
_SVM_MARKERS = 10
_TREES, _MOST_PER_TREE = 60, 5000
_LEAST_FOR_THREADS = 2000
"""With fewer people a forest spends its time in Python, where threads wait for each other."""
ADDITIVE = "markers_added_together"

Calls = NDArray[np.uint8]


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


def _lasso(train: Calls, outcome: Outcome, weights: Floats, test: Calls, variants: int) -> Floats:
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


def _one_fold(features: Features, found: Discovery) -> dict[str, Floats]:
    """Return each baseline's decision values for everyone."""
    null, markers = found.null.scales[-1], found.learner.markers
    outcome: Outcome = Trait(null.residuals[null.inside])
    weights = np.ones(len(outcome))
    if null.outcome.binary:
        outcome = null.labels[null.inside]
        weights = outcome.balanced(null.weights[null.inside])
    calls, own = features.calls(found.screening.tests.best(_CANDIDATES)), features.calls(markers)
    train, size = calls[null.inside], max(1, len(markers))
    seed = int(generator(Stream.BASELINES, *found.split.key).integers(2**31))
    decisions = {
        "cart": trees(False, size, train, outcome, weights, calls, seed),
        "random_forest": trees(True, size, train, outcome, weights, calls, seed),
        "logistic_regression" if outcome.binary else "linear_regression": _lasso(
            train, outcome, weights, calls, len(features)
        ),
        "best_single_snp": additive(train[:, :1], outcome, weights, calls[:, :1]),
        ADDITIVE: additive(own[null.inside], outcome, weights, own),
    }
    return {name: null.unit * values for name, values in decisions.items()}


def _svm_decisions(
    features: Features, svm: BoostModeSvm, found: Discovery, learner: TermLearner
) -> Floats:
    """Fit BoostMode-SVM on the markers of the strongest terms."""
    by_strength = [
        each for tested in learner.terms for each in tested.term.members if each < len(features)
    ]
    markers = sorted(list(dict.fromkeys(by_strength))[:_SVM_MARKERS]) or [0]
    split = Split.unfolded(found.null.labels, found.null.weights, found.split.key)
    return SvmLearner(svm, features, split, markers).decisions()


def baseline_decisions(
    features: Features, svm: BoostModeSvm, folds: list[Discovery]
) -> dict[str, Floats]:
    """Return each baseline's held-out decision values, given each outer fold's search."""
    decisions = defaultdict[str, Floats](lambda: np.full(features.samples, np.nan))
    threads = thread_limit(1 if features.samples < _LEAST_FOR_THREADS else 0)
    with progress.stage("Fitting baselines") as update, threads, thread_pool() as pool:
        fits = pool.map(lambda found: _one_fold(features, found), folds)
        for done, (found, own) in enumerate(zip(folds, fits, strict=True), 1):
            update(done, len(folds))
            if isinstance(found.learner, TermLearner):
                own[ADDITIVE] = found.learner.additive_decisions()
                if found.null.outcome.binary:
                    own["svm"] = _svm_decisions(features, svm, found, found.learner)
            for name, values in own.items():
                decisions[name][~found.split.training] = values[~found.split.training]
    return decisions
