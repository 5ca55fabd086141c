from unittest import mock

import numpy as np
import pytest
from scipy import special, stats

import gpuga
from gpuga.stats.case_control import CaseControl
from gpuga.stats.simple_models import lasso
from gpuga.validate.baselines import gblup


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


def test_gblup_is_that_of_dense_algebra():
    rng = np.random.default_rng(0)
    calls = rng.binomial(2, 0.4, (300, 80))
    trait, columns = calls @ rng.normal(0, 0.15, 80) + rng.normal(size=300), stats.zscore(calls)
    with mock.patch("gpuga.commands.search.gblup", side_effect=gblup) as spy:
        result = gpuga.search(gpuga.from_arrays(calls, trait), terms={"max_order": 1})
    fits, folds = spy.call_args.args
    (fit,), train = fits.variances({folds[0].plain: None}), folds[0].plain.inside
    centred = columns - columns[train].mean(axis=0)
    ridge = 80 * fit.noise / fit.genetic * np.eye(80)
    effects = np.linalg.solve(
        centred[train].T @ centred[train] + ridge, trait[train] @ centred[train]
    )
    np.testing.assert_allclose(gblup(fits, folds)[0], centred @ effects, atol=0.03)
    assert result.baselines["gblup"].r2 > 0.1
