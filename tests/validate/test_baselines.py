import numpy as np
import pytest
from scipy import special, stats

from gpuga.stats.case_control import CaseControl
from gpuga.stats.simple_models import lasso


def test_the_lasso_is_optimal_at_its_stated_penalty():
    rng = np.random.default_rng(0)
    calls = rng.binomial(2, 0.3, (600, 40)).astype(np.int8)
    status = (rng.logistic(size=600) < calls[:, :3] @ [1, -1, 0.5] - 1).astype(np.int8)
    weights = rng.uniform(0.5, 1.5, 600)
    penalty = 0.25 * np.sqrt(2 * np.log(41) * (weights**2).sum())
    risk = special.expit(lasso(calls, CaseControl(status), weights, calls, 40))
    # At the optimum no variant pulls harder than the penalty, and those in use pull just as hard.
    pulls = (weights * (status - risk)) @ stats.zscore(calls) / penalty
    assert pulls[:3] == pytest.approx([1, -1, 1], abs=0.01)
    assert abs(pulls).max() < 1.01
