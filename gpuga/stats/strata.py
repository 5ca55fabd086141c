"""A variant's effect within each level of another variant, or of an exposure."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gpuga.arrays import Flags, Floats, Indices
from gpuga.notes import SMALLEST_GROUP
from gpuga.stats.mixed_model import MixedModel
from gpuga.stats.null_model import LOST, Estimates, NullModel
from gpuga.stats.score_tests import log_tail
from gpuga.stats.spreads import relative_spreads


class Stratum(NamedTuple):
    """The effect of each allele among the people at one level; NaN if it cannot be told."""

    level: int
    people: int
    beta: float
    se: float


class Modification(NamedTuple):
    """Wald's tests of whether a variant's effect depends on an exposure.

    Attributes:
        beta: the change in the effect for each unit; NaN if the exposure has three labels.
        se: its standard error.
        p: of that change.
        p_joint: of the effect and its change together (Kraft et al. 2007).
    """

    beta: float
    se: float
    p: float
    p_joint: float


def with_calls(model: NullModel, called: Flags) -> NullModel:
    """Leave out the people without a call. A mixed model needs everyone, and takes filled ones."""
    return model if isinstance(model, MixedModel) else replace(model, inside=model.inside & called)


def _robust(model: NullModel, columns: Floats, levels: Indices) -> Estimates:
    """Estimate effects, with errors that allow for a spread that differs between the levels."""
    found = model.estimates(columns)
    plain = (model.plain if isinstance(model, MixedModel) else model).extended(columns)
    adjusted = model.adjusted(columns.T)
    influence = (np.linalg.pinv(adjusted @ adjusted.T, hermitian=True) @ adjusted) ** 2 + 1e-300
    factors = np.sqrt(influence @ relative_spreads(plain, levels[None]) / influence.sum(axis=1))
    return Estimates(found.betas, found.covariance * np.outer(factors, factors))


def strata(model: NullModel, calls: Floats, levels: Indices) -> list[Stratum]:
    """Return the effect of allele counts at each level that enough people have."""
    sizes = np.bincount(levels, model.inside).astype(int)
    present = np.flatnonzero(sizes)
    flags = 1.0 * (levels[:, None] == present)
    found = _robust(model.extended(flags[:, 1:]), flags * calls[:, None], levels)
    told = found.errors < LOST * model.unit
    figures = np.where(told, [found.betas, found.errors], np.nan).T.tolist()
    return [
        Stratum(int(level), int(sizes[level]), beta, se)
        for level, (beta, se) in zip(present, figures, strict=True)
        if sizes[level] >= SMALLEST_GROUP
    ]


def _wald_p(found: Estimates, part: slice) -> float:
    betas = found.betas[part]
    statistic = betas @ np.linalg.solve(found.covariance[part, part], betas)
    return float(np.exp(log_tail(statistic, len(betas))).clip(1e-300))


def modification(
    model: NullModel, calls: Floats, exposure: Floats, levels: Indices
) -> Modification:
    """Test allele counts times an exposure's [sample, column] values, which the model holds."""
    found = _robust(model, np.c_[calls, calls[:, None] * exposure], levels)
    if not (found.errors < LOST * model.unit).all():
        return Modification(*[np.nan] * 4)
    beta, se = (found.betas[1], found.errors[1]) if len(found.betas) == 2 else (np.nan, np.nan)
    return Modification(beta, se, _wald_p(found, slice(1, None)), _wald_p(found, slice(None)))
