"""The estimators that run a search."""

from typing import Any, Self, cast

import numpy as np
from scipy import special
from sklearn.base import RegressorMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from gpuga.arrays import Flags, Floats
from gpuga.commands.search import search
from gpuga.errors import SettingsError
from gpuga.estimators.checks import Checking, Classifier, TwoClasses, seed_of
from gpuga.genotypes import Calls, Variants
from gpuga.prepare.arrays import as_matrix, from_arrays, on_host, to_calls
from gpuga.results.applying import genome_scores, table_scores, variant_levels
from gpuga.results.model import StoredModel, StoredVariant
from gpuga.results.term_model import TermModel
from gpuga.settings import (
    Folds,
    Ga,
    Scoring,
    Terms,
)

_PREDICTORS = "markers", "genome", "with_ancestry"


class MarkerSelector(SelectorMixin, TwoClasses):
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
            seed=seed_of(self.random_state),
        )
        self.predictor_ = self.result_.provenance.settings["predictor"]
        self.support_ = np.isin(self._names(), self.result_.markers or [])
        return self

    def _get_support_mask(self) -> Flags:
        check_is_fitted(self)
        return self.support_


class _Terms(Checking):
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
            seed=seed_of(self.random_state),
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


class TermClassifier(_Terms, Classifier):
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
