"""Simpler methods, given the same outer folds and weights as the search."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuga import progress
from gpuga.cohort.confounders import balanced, logistic_fit
from gpuga.cohort.planes import Bits, Floats, Indices, Status, allele_counts
from gpuga.cohort.tasks import Stream, Task, generator
from gpuga.hardware import thread_limit, thread_pool
from gpuga.validation.nested import Nested

CANDIDATES = 200
"""Baselines choose among this many of the training set's best single variants."""
_TREES, _MOST_PER_TREE = 60, 5000
_LEAST_FOR_THREADS = 2000
"""With fewer people a forest spends its time in Python, where threads wait for each other."""
ADDITIVE = "markers_added_together"

Calls = NDArray[np.uint8]


def _one_hot(calls: Calls) -> Floats:
    return np.c_[np.ones(len(calls)), calls == 1, calls == 2]


def additive(train: Calls, status: Status, weights: Floats, test: Calls) -> Floats:
    """Return the log odds of a model in which each genotype acts alone."""
    return _one_hot(test) @ logistic_fit(_one_hot(train), status, weights, ridge=1.0)


def _tree_model(forest: bool, people: int, seed: int) -> Any:
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.tree import DecisionTreeClassifier

    per_tree = min(people, _MOST_PER_TREE)
    if forest:
        shape = {"max_samples": per_tree, "min_samples_leaf": max(5, per_tree // 100)}
        return RandomForestClassifier(_TREES, **shape, random_state=seed)
    return DecisionTreeClassifier(min_samples_leaf=max(5, people // 100), random_state=seed)


def most_important(
    forest: bool, size: int, calls: Calls, status: Status, weights: Floats, seed: int
) -> Indices:
    """Return the columns that CART or a forest relies on most."""
    model = _tree_model(forest, len(status), seed).fit(calls, status, weights)
    return np.argsort(-model.feature_importances_, kind="stable")[:size]


def trees(
    forest: bool, size: int, train: Calls, status: Status, weights: Floats, test: Calls, seed: int
) -> Floats:
    """Fit CART or a forest on its `size` most important variants; return risk less one half."""
    chosen = most_important(forest, size, train, status, weights, seed)
    model = _tree_model(forest, len(status), seed).fit(train[:, chosen], status, weights)
    return np.asarray(model.predict_proba(test[:, chosen])[:, 1] - 0.5)


def _lasso(train: Calls, status: Status, weights: Floats, test: Calls, variants: int) -> Floats:
    """Penalise by half of what the best noise variant would gain, which needs no tuning."""
    from scipy.optimize import Bounds, minimize
    from scipy.special import expit

    mean, spread = train.mean(axis=0), train.std(axis=0).clip(1e-6)
    penalty = 0.25 * np.sqrt(2 * np.log(variants + 1) * (weights**2).sum())
    scaled, width = (train - mean) / spread, train.shape[1]

    # Each slope is a difference of two non-negative parts, which makes the penalty smooth.
    def decide(parts: Floats, calls: Floats) -> Floats:
        return np.asarray(calls @ (parts[:width] - parts[width:-1]) + parts[-1])

    def cost(parts: Floats) -> tuple[float, Floats]:
        odds = decide(parts, scaled)
        excess = weights * (expit(odds) - status)
        pull = excess @ scaled
        loss = weights @ (np.logaddexp(0, odds) - status * odds) + penalty * parts[:-1].sum()
        return loss, np.r_[penalty + pull, penalty - pull, excess.sum()]

    bounds = Bounds(np.r_[np.zeros(2 * width), -np.inf], np.inf)
    best = minimize(cost, np.zeros(2 * width + 1), jac=True, method="L-BFGS-B", bounds=bounds)
    return decide(best.x, (test - mean) / spread)


def _one_fold(
    planes: Bits, task: Task, candidates: Indices, markers: list[int], held: Indices
) -> dict[str, Floats]:
    training = np.flatnonzero(task.inside)
    status = task.status[training]
    weights = balanced(status, task.weights[training])
    calls, own = (allele_counts(planes[loci], len(task.status)).T for loci in (candidates, markers))
    train, test = calls[training], calls[held]
    seed = int(generator(Stream.BASELINES, *task.key).integers(2**31))
    return {
        "cart": trees(False, len(markers), train, status, weights, test, seed),
        "random_forest": trees(True, len(markers), train, status, weights, test, seed),
        "logistic_regression": _lasso(train, status, weights, test, len(planes)),
        "best_single_snp": additive(train[:, :1], status, weights, test[:, :1]),
        ADDITIVE: additive(own[training], status, weights, own[held]),
    }


def baseline_decisions(planes: Bits, nested: Nested, folds: Indices) -> dict[str, Floats]:
    """Return each baseline's held-out decision values, by name."""
    helds = [np.flatnonzero(folds == fold) for fold in range(len(nested.searches) - 1)]

    def fit(fold: int) -> dict[str, Floats]:
        task = nested.posed.problems[fold].task
        candidates = nested.posed.tests[fold].best(CANDIDATES)
        return _one_fold(planes, task, candidates, nested.searches[fold].best, helds[fold])

    decisions: dict[str, Floats] = {}
    threads = thread_limit(1 if len(folds) < _LEAST_FOR_THREADS else 0)
    with progress.stage("Fitting baselines") as update, threads, thread_pool() as pool:
        for fold, found in enumerate(pool.map(fit, range(len(helds)))):
            update(fold + 1, len(helds))
            for name, values in found.items():
                decisions.setdefault(name, np.full(len(folds), np.nan))[helds[fold]] = values
    return decisions
