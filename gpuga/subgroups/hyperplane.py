"""The linear SVM, from scikit-learn's solvers or cuML's."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuga.cohort.confounders import balanced
from gpuga.cohort.planes import Floats, Status
from gpuga.settings import Hyperplane

_WORKING_SET = 500
_VERY_LARGE_C = 1e7

Plane = NDArray[np.float64]
"""The weights, and then the bias."""


def decide(plane: Any, scores: Floats) -> Floats:
    """Return decision values."""
    return np.asarray(scores @ plane[:-1] + plane[-1])


def _for_all(
    solve: Callable[[Floats, Status], Plane | None], scores: Floats, status: Status
) -> Plane | None:
    """Solve for a margin of 1 on a few people, adding those who violate it until none do."""
    order = np.random.default_rng(0).permutation(len(status))
    working = np.concatenate([order[status[order] == label][:_WORKING_SET] for label in (0, 1)])
    while (plane := solve(scores[working], status[working])) is not None:
        margins = (2 * status - 1) * decide(plane, scores)
        margins[working] = 1
        worst = np.argsort(margins, kind="stable")[:_WORKING_SET]
        if margins[worst[0]] > 1 - 1e-4:
            break
        working = np.r_[working, worst[margins[worst] < 1]]
    return plane


def _any_separator(scores: Floats, status: Status) -> Plane | None:
    from scipy.optimize import linprog

    rows = (1 - 2.0 * status[:, None]) * np.c_[scores, np.ones(len(status))]
    solution = linprog(np.zeros(rows.shape[1]), rows, -np.ones(len(rows)), bounds=(None, None))
    return np.asarray(solution.x) if solution.success else None


def is_separable(scores: Floats, status: Status) -> bool:
    """Say whether any hyperplane divides the classes, by linear programming."""
    return _for_all(_any_separator, scores, status) is not None


@dataclass(frozen=True)
class Solver:
    """Fits hyperplanes in which the two classes weigh equally."""

    settings: Hyperplane
    use_cuml: bool = False

    def _fit(
        self, kind: str, options: dict[str, Any], scores: Floats, status: Status, weights: Floats
    ) -> Plane:
        put = get = np.asarray
        if self.use_cuml:
            import cuml.svm as library
            import cupy

            put = cupy.asarray
            get = cupy.asnumpy
            options = options | {"output_type": "cupy"}
        else:
            from sklearn import svm as library
        # liblinear penalises the bias too, which does least harm around the centre.
        centre = np.average(scores, axis=0, weights=weights)
        model = getattr(library, kind)(**options)
        model.fit(put(scores - centre), put(status.astype(np.float64)), sample_weight=put(weights))
        slopes = get(model.coef_).ravel()
        return np.asarray(np.r_[slopes, get(model.intercept_).ravel()[0] - slopes @ centre])

    def _hard(self, scores: Floats, status: Status) -> Plane:
        options = {"kernel": "linear", "C": _VERY_LARGE_C, "tol": 1e-6, "max_iter": 20_000_000}
        return self._fit("SVC", options, scores, status, np.ones(len(status)))

    def fit(self, scores: Floats, status: Status, weights: Floats) -> Plane:
        """Return the hyperplane. A hard margin becomes soft where no plane separates."""
        if not scores.any():
            return np.zeros(scores.shape[1] + 1)
        if self.settings.margin == "hard" and is_separable(scores, status):
            return np.asarray(_for_all(self._hard, scores, status))
        options = {"C": self.settings.C} | ({} if self.use_cuml else {"dual": False})
        return self._fit("LinearSVC", options, scores, status, balanced(status, weights))
