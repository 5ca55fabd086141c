"""scikit-learn estimators, over the same code as the verbs."""

from typing import Any, Self, cast

import numpy as np
from numpy.typing import NDArray
from scipy import special
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import ClassifierTags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from gpuga.arrays import Flags, Floats, Status
from gpuga.commands.search import search
from gpuga.errors import InputError, SettingsError
from gpuga.genotypes import Calls, Resident, Variants, impute
from gpuga.ifga.svm.backends import make_svm
from gpuga.prepare.arrays import as_cells, as_matrix, as_weights, from_arrays, on_host, to_calls
from gpuga.prepare.imputation import Imputation
from gpuga.results.applying import genome_scores, table_scores, variant_levels
from gpuga.results.model import StoredModel, StoredVariant
from gpuga.results.term_model import TermModel
from gpuga.schema import build
from gpuga.settings import (
    MAX_SET_SIZE,
    Explaining,
    Folds,
    Ga,
    Hyperplane,
    Scoring,
    SetScoring,
    Splitting,
    Svm,
    Terms,
)
from gpuga.stats.case_control import TIE, CaseControl
from gpuga.stats.split import Split
from gpuga.subgroups.columns import CATEGORY, Column, measurement_column, text_column
from gpuga.subgroups.hyperplane import Solver
from gpuga.subgroups.model import UserScoring, fit_subgroups
from gpuga.validate.self_test import resolve

_PREDICTORS = "markers", "genome", "with_ancestry"


def _seed(random_state: Any) -> int:
    if isinstance(random_state, int | np.integer):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31))


class _Checking(BaseEstimator):
    """Checks input."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.required = True
        return tags

    def _for_prediction(self, X: Any, dtype: Any = "numeric") -> NDArray[Any]:
        check_is_fitted(self)
        return np.asarray(
            validate_data(self, on_host(X), dtype=dtype, ensure_all_finite=False, reset=False)
        )

    def _names(self) -> list[str]:
        return list(
            getattr(self, "feature_names_in_", [f"x{at}" for at in range(self.n_features_in_)])
        )


class _TwoClasses(_Checking):
    """The second of the two sorted labels stands for the cases."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags = ClassifierTags(multi_class=False)
        return tags

    def _for_fit(self, X: Any, y: Any, dtype: Any = "numeric") -> tuple[NDArray[Any], Status]:
        X, y = validate_data(self, on_host(X), on_host(y), dtype=dtype, ensure_all_finite=False)
        check_classification_targets(y)
        self.classes_, status = np.unique(y, return_inverse=True)
        if len(self.classes_) != 2:
            found = "one class" if len(self.classes_) == 1 else f"{len(self.classes_)} classes"
            raise InputError(f"Only binary classification is supported. y has {found}.")
        return X, status.astype(np.int8)


class _Classifier(ClassifierMixin, _TwoClasses):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _weights(self, sample_weight: Any, status: Status) -> Floats:
        weights = as_weights(sample_weight, len(status))
        if len(set(status[weights > 0])) < 2:
            raise InputError("sample_weight leaves only one class with any weight.")
        return weights

    def predict(self, X: Any) -> NDArray[Any]:
        """Return each person's predicted label."""
        decisions = self.decision_function(X)
        return np.asarray(self.classes_[(decisions > 0).astype(int)])


class MarkerSelector(SelectorMixin, _TwoClasses):
    """Select the few SNPs that together predict the label, by `gpuga.search`.

    Genotypes are 0, 1 or 2, with NaN for a missing call. A selector always selects something:
    judge it by cross-validating the pipeline, or by `outer_folds=5` and `result_.signal`.

    Args:
        min_size: the fewest markers.
        max_size: the most markers.
        predictor: `terms` or `svm`. As in `gpuga.search`, the default is `svm` if `gamma` or `C`
            is given, whatever its value, and else `terms`.
        gamma: the RBF kernel's width; None leaves it at the default of `svm.gamma`.
        C: the cost of a margin violation; None leaves it at the default of `svm.C`.
        population: marker sets in a generation.
        patience: generations without gain before the search stops.
        folds: the folds that score a set.
        outer_folds: folds that repeat the search, for a held-out figure; 0 skips them.
        backend: `auto`, `cpu`, `cuda`, `reference` or `cuml`.
        threads: CPU threads; 0 uses every core.
        random_state: an integer, a `RandomState` or None.

    Attributes:
        support_: (variants,) flags of the selected columns.
        predictor_: the predictor that chose them, `terms` or `svm`.
        result_: the search's `Result`.

    Example:
        >>> X = np.random.default_rng(0).integers(3, size=(300, 12))
        >>> y = (X[:, 2] == 1) ^ (X[:, 7] == 1)
        >>> MarkerSelector(max_size=3, random_state=0).fit(X, y).get_feature_names_out().tolist()
        ['x2', 'x7']
    """

    def __init__(
        self,
        *,
        min_size: int = Ga.min_size,
        max_size: int = Ga.max_size,
        predictor: str | None = None,
        gamma: float | None = None,
        C: float | None = None,
        population: int = Ga.population,
        patience: int = Ga.patience,
        folds: int = Folds.folds,
        outer_folds: int = 0,
        backend: str = Scoring.backend,
        threads: int = Scoring.threads,
        random_state: Any = None,
    ) -> None:
        self.min_size = min_size
        self.max_size = max_size
        self.predictor = predictor
        self.gamma = gamma
        self.C = C
        self.population = population
        self.patience = patience
        self.folds = folds
        self.outer_folds = outer_folds
        self.backend = backend
        self.threads = threads
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Search (people, variants) genotypes; `groups` are families, which stay in one fold."""
        X, status = self._for_fit(X, y)
        of_ga = "min_size", "max_size", "population", "patience"
        svm = {"gamma": self.gamma, "C": self.C}
        self.result_ = search(
            from_arrays(X, status, groups=groups, markers=self._names()),
            ga={name: getattr(self, name) for name in of_ga},
            predictor=self.predictor,
            svm={name: value for name, value in svm.items() if value is not None},
            validation={"folds": self.folds, "outer_folds": self.outer_folds},
            backend=self.backend,
            threads=self.threads,
            seed=_seed(self.random_state),
        )
        self.predictor_ = self.result_.provenance.settings["predictor"]
        self.support_ = np.isin(self._names(), self.result_.markers or [])
        return self

    def _get_support_mask(self) -> Flags:
        check_is_fitted(self)
        return self.support_


class _Terms(_Checking):
    """The search and its predictor, for either kind of outcome."""

    def __init__(
        self,
        *,
        max_markers: int = Terms.max_markers,
        max_order: int = Terms.max_order,
        predictor: str = "markers",
        outer_folds: int = 0,
        backend: str = Scoring.backend,
        threads: int = Scoring.threads,
        random_state: Any = None,
    ) -> None:
        self.max_markers = max_markers
        self.max_order = max_order
        self.predictor = predictor
        self.outer_folds = outer_folds
        self.backend = backend
        self.threads = threads
        self.random_state = random_state

    def _search(self, X: Any, y: Any, groups: Any, kind: str) -> Self:
        if self.predictor not in _PREDICTORS:
            raise SettingsError(
                f"predictor takes {', '.join(_PREDICTORS)}; received {self.predictor!r}."
            )
        cohort = from_arrays(X, y, groups=groups, markers=self._names(), pheno={"type": kind})
        folds = int(
            np.clip(min(cohort.outcome.cases, cohort.outcome.controls) // 2, 2, Folds.folds)
        )
        self.result_ = search(
            cohort,
            terms={"max_markers": self.max_markers, "max_order": self.max_order},
            validation={"folds": folds, "outer_folds": self.outer_folds},
            backend=self.backend,
            threads=self.threads,
            seed=_seed(self.random_state),
        )
        self.terms_, self.model_ = self.result_.terms, cast(StoredModel, self.result_.model)
        return self

    def _scores(self, X: Any) -> Floats:
        X, model = self._for_prediction(X), self.model_

        def calls_of(variants: list[StoredVariant]) -> Calls:
            columns = Variants.of(self._names()).find([each.id for each in variants])
            calls = to_calls(as_matrix(X), np.array(columns), missing_allowed=True)
            return calls.recoded([each.flipped for each in variants])

        levels, genome = variant_levels(model, calls_of(model.variants)), self.result_.genome
        if self.predictor == "markers" or not genome:
            return table_scores(model, levels, {}) + cast(TermModel, model.terms).intercept
        scores = genome_scores(model, genome, calls_of(genome.variants), levels, {})
        return scores[self.predictor == "with_ancestry"]


class TermClassifier(_Terms, _Classifier):
    """Main effects and interactions that `gpuga.search` finds, as a logistic model.

    Genotypes are 0, 1 or 2, with NaN for a missing call. `predict` takes the likelier class.

    Args:
        max_markers: the most variants in all terms.
        max_order: the most members of one term.
        predictor: what predicts: the few `markers`, the whole `genome`, or that `with_ancestry`.
        outer_folds: folds that repeat the search, for a held-out figure; 0 skips them.
        backend: `auto`, `cpu`, `cuda`, `reference` or `cuml`.
        threads: CPU threads; 0 uses every core.
        random_state: an integer, a `RandomState` or None.

    Attributes:
        terms_: each term, with its test and effects.
        model_: what `gpuga.predict` takes.
        result_: the search's `Result`.

    Example:
        >>> X = np.random.default_rng(0).integers(3, size=(300, 12))
        >>> y = (X[:, 2] == 1) ^ (X[:, 7] == 1)
        >>> TermClassifier(random_state=0).fit(X, y).terms_[0].members
        ['x2', 'x7']
    """

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Search (people, variants) genotypes; `groups` are families."""
        return self._search(*self._for_fit(X, y), groups, "binary")

    def decision_function(self, X: Any) -> Floats:
        """Return the log odds of `classes_[1]`."""
        return self._scores(X) + (cast(TermModel, self.model_.terms).training_log_odds or 0)

    def predict_proba(self, X: Any) -> Floats:
        """Return (people, 2) probabilities, for the classes' shares in training."""
        return np.asarray(special.expit(self.decision_function(X)[:, None] * [-1, 1]))


class TermRegressor(RegressorMixin, _Terms):
    """What `TermClassifier` is, for a quantitative trait, with the same arguments."""

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Search (people, variants) genotypes; `groups` are families."""
        checks = {"ensure_all_finite": False, "y_numeric": True, "ensure_min_samples": 4}
        X, y = validate_data(self, on_host(X), on_host(y), **checks)
        return self._search(X, y, groups, "quantitative")

    def predict(self, X: Any) -> Floats:
        """Return each person's predicted value."""
        return self._scores(X)


class BoostModeSVC(_Classifier):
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
        split = Split.unfolded(CaseControl(status), weights, (_seed(self.random_state), 0))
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


class SubgroupSVC(_Classifier):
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
