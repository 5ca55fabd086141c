"""What the estimators share: their tags, and the checks of their input."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import ClassifierTags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from gpuga.arrays import Floats, Status
from gpuga.errors import InputError
from gpuga.prepare.arrays import as_weights, on_host


def seed_of(random_state: Any) -> int:
    """Return the seed that an integer, a `RandomState` or None stands for."""
    if isinstance(random_state, int | np.integer):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31))


class Checking(BaseEstimator):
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


class TwoClasses(Checking):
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


class Classifier(ClassifierMixin, TwoClasses):
    """Predicts by the sign of its `decision_function`."""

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
