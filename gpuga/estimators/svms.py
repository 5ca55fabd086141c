"""The two papers' SVMs, as estimators."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from gpuga.arrays import Floats
from gpuga.errors import InputError
from gpuga.estimators.checks import Classifier, seed_of
from gpuga.genotypes import Resident, Variants, impute
from gpuga.ifga.svm.backends import make_svm
from gpuga.prepare.arrays import as_cells, as_matrix, to_calls
from gpuga.prepare.imputation import Imputation
from gpuga.schema import build
from gpuga.settings import (
    MAX_SET_SIZE,
    Explaining,
    Hyperplane,
    Scoring,
    SetScoring,
    Splitting,
    Svm,
)
from gpuga.stats.case_control import TIE, CaseControl
from gpuga.stats.split import Split
from gpuga.subgroups.columns import CATEGORY, Column, measurement_column, text_column
from gpuga.subgroups.hyperplane import Solver
from gpuga.subgroups.model import UserScoring, fit_subgroups
from gpuga.validate.self_test import resolve


class BoostModeSVC(Classifier):
    """An RBF SVM on up to 20 SNPs that over-samples the minority class (Anekboon et al. 2010).

    Genotypes are 0, 1 or 2, with NaN for a missing call, which is filled from the other columns.

    Args:
        gamma: the RBF kernel's width, on one-hot genotypes.
        C: the cost of a margin violation.
        backend: `auto`, `cpu`, `cuda`, `reference` or `cuml`.
        random_state: an integer, a `RandomState` or None.

    Example:
        >>> X = np.random.default_rng(0).integers(3, size=(300, 2))
        >>> y = np.where((X[:, 0] == 1) ^ (X[:, 1] == 1), "ill", "well")
        >>> BoostModeSVC(random_state=0).fit(X, y).predict([[1, 0], [1, 1]]).tolist()
        ['ill', 'well']
    """

    def __init__(
        self,
        *,
        gamma: float = Svm.gamma,
        C: float = Svm.C,
        backend: str = Scoring.backend,
        random_state: Any = None,
    ) -> None:
        self.gamma = gamma
        self.C = C
        self.backend = backend
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit on (people, markers) genotypes."""
        settings = build(
            SetScoring, {"svm": {"gamma": self.gamma, "C": self.C}, "backend": self.backend}
        )
        X, status = self._for_fit(X, y)
        if X.shape[1] > MAX_SET_SIZE:
            raise InputError(
                f"BoostModeSVC takes up to {MAX_SET_SIZE} markers; received {X.shape[1]}. Put a "
                "MarkerSelector before it."
            )
        markers = np.arange(X.shape[1])
        weights = self._weights(sample_weight, status)
        backend = resolve(settings.backend)
        calls = to_calls(as_matrix(X), markers, missing_allowed=True)
        imputation = Imputation(calls, Variants.of(self._names()))
        split = Split.unfolded(CaseControl(status), weights, (seed_of(self.random_state), 0))
        svm = make_svm(Resident(imputation.features, backend), settings.svm)
        self.model_ = svm.fit(split, markers.tolist())
        self.imputation_ = imputation.rules_for(markers)
        return self

    def decision_function(self, X: Any) -> Floats:
        """Return decision values, which are positive for `classes_[1]`."""
        X = self._for_prediction(X)
        calls = to_calls(as_matrix(X), np.arange(X.shape[1]), missing_allowed=True)
        filled = impute(calls, self.imputation_).calls(slice(None))
        # gpuga calls zero a case, and scikit-learn only what lies above it.
        return self.model_.decision_function(filled) + TIE


class SubgroupSVC(Classifier):
    """A linear SVM on differences from a healthy reference, with subgroups (Kim and Kim 2001).

    Columns may be numbers, labels, or genotypes such as 12/14, and may have missing values.
    `classes_[0]` is taken to be the healthy class.

    Args:
        C: the cost of a soft margin's violation.
        margin: `soft`, or `hard` where the classes can be separated.
        purity: split until one class has this share.
        min_size: the fewest people in a subgroup.
        max_depth: the most splits above a subgroup.
        categories: names or indices of columns whose numbers are labels.
        use_subgroups: predict by each person's subgroup, and not by the first hyperplane alone.
        random_state: accepted for pipelines' sake; fitting draws no random numbers.

    Attributes:
        model_: the scorers, hyperplanes and subgroups.
        contributions_: (markers,) each weight times its score's standard deviation.

    Example:
        >>> X = np.random.default_rng(0).normal(size=(300, 3))
        >>> model = SubgroupSVC().fit(X, X[:, 0] - 2 * X[:, 2] > 0)
        >>> np.sign(model.contributions_[[0, 2]]).tolist(), model.predict([[1, 0, -1]]).tolist()
        ([1.0, -1.0], [True])
    """

    def __init__(
        self,
        *,
        C: float = Hyperplane.C,
        margin: str = Hyperplane.margin,
        purity: float = Splitting.purity,
        min_size: int = Splitting.min_size,
        max_depth: int = Splitting.max_depth,
        categories: Any = None,
        use_subgroups: bool = False,
        random_state: Any = None,
    ) -> None:
        self.C = C
        self.margin = margin
        self.purity = purity
        self.min_size = min_size
        self.max_depth = max_depth
        self.categories = categories
        self.use_subgroups = use_subgroups
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        return tags

    def _columns(self, X: NDArray[Any], kinds: list[str | None]) -> list[Column]:
        columns = []
        for name, values, kind in zip(self._names(), X.T, kinds, strict=True):
            if X.dtype.kind in "biuf" and kind != CATEGORY:
                if np.isinf(values).any():
                    raise InputError(f"Column {name} holds infinity; expected numbers, or NaN.")
                columns.append(measurement_column(name, values.astype(np.float64)))
            else:
                columns.append(text_column(name, as_cells(values), kind))
        return columns

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit on (people, markers) values."""
        splitting = {"purity": self.purity, "min_size": self.min_size, "max_depth": self.max_depth}
        settings = build(
            Explaining, {"svm": {"C": self.C, "margin": self.margin}, "subgroups": splitting}
        )
        X, status = self._for_fit(X, y, dtype=None)
        labelled = set(() if self.categories is None else self.categories)
        names = self._names()
        if unknown := labelled - {*names, *range(len(names))}:
            raise InputError(f"categories names {unknown.pop()!r}, which is no column of X.")
        columns = self._columns(
            X, [CATEGORY if labelled & {at, name} else None for at, name in enumerate(names)]
        )
        weights = self._weights(sample_weight, status)
        solver = Solver(settings.svm)
        self.model_ = fit_subgroups(
            columns, CaseControl(status), weights, UserScoring(), solver, settings.subgroups
        )
        self.contributions_ = self.model_.importance(self.model_.scores(columns)[weights > 0])
        return self

    def _scores(self, X: Any) -> Floats:
        X = self._for_prediction(X, dtype=None)
        return self.model_.scores(self._columns(X, [scorer.kind for scorer in self.model_.scorers]))

    def apply(self, X: Any) -> NDArray[np.integer[Any]]:
        """Return each person's subgroup, as an index into `model_.leaves`."""
        scores = self._scores(X)
        return self.model_.subgroups(scores)

    def decision_function(self, X: Any) -> Floats:
        """Return decision values, which are positive for `classes_[1]`."""
        scores = self._scores(X)
        if self.use_subgroups:
            return self.model_.subgroup_decisions(scores) + TIE
        return self.model_.decision_function(scores) + TIE
