"""scikit-learn estimators, over the same code as the verbs."""

from gpuga.estimators.searches import MarkerSelector, TermClassifier, TermRegressor
from gpuga.estimators.svms import BoostModeSVC, SubgroupSVC

__all__ = ["BoostModeSVC", "MarkerSelector", "SubgroupSVC", "TermClassifier", "TermRegressor"]
