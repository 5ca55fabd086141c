"""Outcomes that no variant affects, but of which a null model is still true."""

from dataclasses import replace

import numpy as np

from gpuga.stats.confounders import NEGLIGIBLE_INFLATION, Confounders
from gpuga.stats.null_model import NullModel
from gpuga.stats.outcome import Outcome


def null_outcome(
    outcome: Outcome, null: NullModel, confounders: Confounders, rng: np.random.Generator
) -> Outcome:
    """Draw one in the place of `outcome`.

    A trait's residuals are shuffled (Freedman and Lane 1983). A status is drawn from the null
    model or, where that lacks covariates or would lose what families share, shuffled. So is a
    trait that is mostly one value, which shuffled residuals would no longer be.
    """
    if not null.outcome.binary:
        own = null.scales[-1]
        shuffled = own.means + own.residuals[confounders.shuffle(rng)]
        return replace(outcome, values=own.unit * shuffled)
    related = confounders.design_effect(null.residuals) > NEGLIGIBLE_INFLATION
    if null.is_constant or related or null.on_own_scale:
        return outcome[confounders.shuffle(rng)]
    # The cases are as many as before, so that every fold can still be filled.
    luck = np.where(null.inside, null.predictor + rng.logistic(size=len(null.inside)), -np.inf)
    drawn = luck >= np.sort(luck)[-null.labels.cases]
    return replace(outcome, values=np.where(null.inside, drawn, outcome.values).astype(np.int8))
