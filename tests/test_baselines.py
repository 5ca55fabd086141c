import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from gpuga.validation.baselines import _lasso


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_the_lasso_equals_scikit_learns():
    rng = np.random.default_rng(0)
    calls = rng.binomial(2, 0.3, (600, 40)).astype(np.int8)
    status = (rng.logistic(size=600) < calls[:, :3] @ [1, -1, 0.5] - 1).astype(np.int8)
    weights = rng.uniform(0.5, 1.5, 600)
    penalty = 0.25 * np.sqrt(2 * np.log(41) * (weights**2).sum())
    scaled = (calls - calls.mean(axis=0)) / calls.std(axis=0)
    oracle = LogisticRegression(C=1 / penalty, l1_ratio=1, solver="saga", tol=1e-8, max_iter=5000)
    expected = oracle.fit(scaled, status, weights).decision_function(scaled)
    assert np.ptp(expected) > 1
    assert _lasso(calls, status, weights, calls, 40) == pytest.approx(expected, abs=2e-3)
