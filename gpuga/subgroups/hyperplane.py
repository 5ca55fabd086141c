"""The linear SVM, from scikit-learn's solvers or cuML's."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuga.arrays import Floats
from gpuga.device import import_rapids
from gpuga.settings import Hyperplane
from gpuga.stats.case_control import CaseControl

_WORKING_SET = 500
_VERY_LARGE_C = 1e7

Coefficients = NDArray[np.float64]
"""The weights, and then the bias."""


def decide(hyperplane: Any, scores: Floats) -> Floats:
    """Return decision values."""
    return np.asarray(scores @ hyperplane[:-1] + hyperplane[-1])


def _for_all(
    solve: Callable[[Floats, CaseControl], Coefficients | None],
    scores: Floats,
    outcome: CaseControl,
) -> Coefficients | None:
    """Solve for a margin of 1 on a few people, adding those who violate it until none do."""
    order = np.random.default_rng(0).permutation(len(outcome))
    working = np.concatenate([order[members[order]][:_WORKING_SET] for members in outcome.classes])
    while (hyperplane := solve(scores[working], outcome[working])) is not None:
        margins = outcome.signs * decide(hyperplane, scores)
        margins[working] = 1
        worst = np.argsort(margins, kind="stable")[:_WORKING_SET]
        if margins[worst[0]] > 1 - 1e-4:
            break
        working = np.r_[working, worst[margins[worst] < 1]]
    return hyperplane


def _any_separator(scores: Floats, outcome: CaseControl) -> Coefficients | None:
    from scipy.optimize import linprog

    rows = -outcome.signs[:, None] * np.c_[scores, np.ones(len(outcome))]
    solution = linprog(np.zeros(rows.shape[1]), rows, -np.ones(len(rows)), bounds=(None, None))
    return np.asarray(solution.x) if solution.success else None


def is_separable(scores: Floats, outcome: CaseControl) -> bool:
    """Say whether any hyperplane divides the classes, by linear programming."""
    return _for_all(_any_separator, scores, outcome) is not None


@dataclass(frozen=True)
class Solver:
    """Fits hyperplanes in which the two classes weigh equally."""

    settings: Hyperplane
    use_cuml: bool = False

    def _fit(
        self,
        kind: str,
        options: dict[str, Any],
        scores: Floats,
        outcome: CaseControl,
        weights: Floats,
    ) -> Coefficients:
        put = get = np.asarray
        if self.use_cuml:
            import cupy

            library = import_rapids("cuml.svm")
            put = cupy.asarray
            get = cupy.asnumpy
            options = options | {"output_type": "cupy"}
        else:
            library = importlib.import_module("sklearn.svm")
        # liblinear penalises the bias too, which does least harm around the centre.
        centre = np.average(scores, axis=0, weights=weights)
        model = getattr(library, kind)(**options)
        model.fit(
            put(scores - centre), put(outcome.status.astype(np.float64)), sample_weight=put(weights)
        )
        slopes = get(model.coef_).ravel()
        return np.asarray(np.r_[slopes, get(model.intercept_).ravel()[0] - slopes @ centre])

    def _hard(self, scores: Floats, outcome: CaseControl) -> Coefficients:
        options = {"kernel": "linear", "C": _VERY_LARGE_C, "tol": 1e-6, "max_iter": 20_000_000}
        return self._fit("SVC", options, scores, outcome, np.ones(len(outcome)))

    def fit(self, scores: Floats, outcome: CaseControl, weights: Floats) -> Coefficients:
        """Return the hyperplane. A hard margin becomes soft where no hyperplane separates."""
        if not scores.any():
            return np.zeros(scores.shape[1] + 1)
        if self.settings.margin == "hard" and is_separable(scores, outcome):
            return np.asarray(_for_all(self._hard, scores, outcome))
        options = {"C": self.settings.C, "dual": False}
        if self.use_cuml:
            # Its gradient of the squared hinge is half of liblinear's, so it solves for half the C.
            options = {"C": 2 * self.settings.C, "penalized_intercept": True}
        return self._fit("LinearSVC", options, scores, outcome, outcome.balanced(weights))
