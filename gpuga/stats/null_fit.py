"""Fit the null model of the covariates, on the scale that makes an outcome's tests valid."""

from collections import Counter
from dataclasses import replace

import numpy as np

from gpuga.arrays import Flags, Floats, Indices
from gpuga.errors import InputError
from gpuga.notes import Notes, counted, shareable_labels
from gpuga.stats.case_control import CaseControl
from gpuga.stats.confounders import Confounders
from gpuga.stats.null_model import NullModel
from gpuga.stats.outcome import Outcome
from gpuga.stats.solver import regress
from gpuga.stats.trait import HALVES, Trait, rank_normal

_LEAST_OVERLAP = 2.0
"""With less weight than two cases have, the covariates have told the classes apart."""


def _independent_columns(design: Floats, inside: Flags) -> Floats:
    """Return an intercept, and uncorrelated columns of variance 1 that span the rest."""
    centred = design - design[inside].mean(axis=0)
    values, vectors = np.linalg.eigh(centred[inside].T @ centred[inside] / inside.sum())
    kept = values > 1e-9
    return np.c_[np.ones(len(design)), centred @ (vectors[:, kept] / np.sqrt(values[kept]))]


def looks_normal(values: Floats) -> bool:
    """Say whether skewness and excess kurtosis are slight, or within their sampling error."""
    z, people = (values - values.mean()) / values.std(), len(values)
    skewed = abs(np.mean(z**3)) > max(0.1, 3 * np.sqrt(6 / people))
    return not (skewed or np.mean(z**4) - 3 > max(0.2, 4 * np.sqrt(24 / people)))


def _logistic(confounders: Confounders, outcome: CaseControl, among: Flags) -> NullModel:
    """Fit a status, without the people at a level that has only cases or only controls."""
    inside = confounders.overlapping(outcome, among)
    if inside.any():
        design = _independent_columns(confounders.design(), inside)
        outcome = outcome.hidden_outside(inside)
        null = NullModel(outcome, inside, design, regress(design, outcome, inside.astype(float)))
        if not confounders.names or null.residuals @ outcome.status >= _LEAST_OVERLAP:
            return null
    controls, cases = outcome.nouns
    raise InputError(
        f"The covariates ({', '.join(confounders.names)}) tell {cases} from {controls} on their "
        "own, so no marker's effect can be told from theirs. Drop the covariate that mirrors "
        "the status; if it is ancestry, covariates.pcs=0 runs without that protection."
    )


def _linear(values: Floats, inside: Flags, design: Floats) -> NullModel:
    """Fit a trait, in units of its residual standard deviation."""
    if not np.ptp(values[inside]):
        raise InputError("The trait does not vary in a training set. Check pheno.column.")
    coefficients = np.linalg.lstsq(design[inside], values[inside])[0]
    squares = ((values - design @ coefficients)[inside] ** 2).sum()
    freedom = inside.sum() - design.shape[1]
    if squares <= 1e-12 * inside.sum() * values[inside].var() or freedom <= 0:
        raise InputError(
            "The covariates determine the trait, so nothing is left for a marker to explain. Drop "
            "the covariate that mirrors it."
        )
    unit = float(np.sqrt(squares / freedom))
    scaled = Trait(values / unit).hidden_outside(inside)
    return NullModel(scaled, inside, design, coefficients / unit, unit=unit)


def with_normal_residuals(model: NullModel) -> NullModel:
    """Return a trait's model with the normal quantiles of its residuals' ranks in their place."""
    residuals = np.zeros(len(model.inside))
    residuals[model.inside] = rank_normal(model.residuals[model.inside].round(9))
    return replace(model, outcome=Trait(model.predictor + model.adjusted(residuals)))


def _off_the_pile(values: Floats, inside: Flags) -> CaseControl | None:
    """Return who is above a value that over half of the people share or, if more are, below it.

    No transform makes such a trait normal, and a few people off the pile would pass for a finding.
    Whether one is off it keeps most of what the ranks say, and has a logistic likelihood.
    """
    pile = np.median(values[inside])
    if np.mean(values[inside] == pile) <= 0.5:
        return None
    above, below = values > pile, values < pile
    high = above if above[inside].sum() >= below[inside].sum() else ~below
    return CaseControl(high.astype(np.int8), HALVES)


def _normal_scores(own: NullModel, groups: Indices | None) -> Floats:
    """Return the normal quantiles of the residuals' ranks, within each of any groups.

    Where ties keep a trait's ranks from being normal, as at a limit of detection or among small
    counts, they are first broken at random (Dunn and Smyth 1996).
    """
    values, residuals = own.outcome.values[own.inside], own.residuals
    if not looks_normal(rank_normal(values)):
        shuffled = np.random.default_rng(0).permutation(len(values))
        untied = np.zeros(len(residuals))
        untied[own.inside] = rank_normal(np.argsort(np.lexsort((shuffled, values))).astype(float))
        residuals = own.adjusted(untied)
    scores = np.zeros(len(residuals))
    levels = np.zeros(len(scores), int) if groups is None else groups
    for members in (own.inside & (levels == level) for level in np.unique(levels[own.inside])):
        scores[members] = rank_normal(residuals[members].round(9))
    return scores


def _of_trait(confounders: Confounders, trait: Trait, inside: Flags) -> NullModel:
    groups = confounders.exposure_groups
    if trait.transform != "none" and (piled := _off_the_pile(trait.values, inside)):
        null = _logistic(confounders, piled, inside)
        return replace(null, on_own_scale=_linear(trait.values, null.inside, null.design))
    own = _linear(trait.values, inside, _independent_columns(confounders.design(), inside))
    if groups is None and (trait.transform == "none" or looks_normal(own.residuals[inside])):
        return own
    return replace(_linear(_normal_scores(own, groups), inside, own.design), on_own_scale=own)


def fit_null(confounders: Confounders, outcome: Outcome, among: Flags | None = None) -> NullModel:
    """Regress the outcome on the covariates, among some people or all."""
    inside = np.ones(len(outcome), bool) if among is None else among
    if isinstance(outcome, Trait):
        return _of_trait(confounders, outcome, inside)
    assert isinstance(outcome, CaseControl)
    return _logistic(confounders, outcome, inside)


def own_scale(confounders: Confounders, outcome: Outcome, among: Flags) -> NullModel:
    """Do the same on the outcome's own scale, whatever its tests need."""
    return fit_null(confounders, outcome, among).scales[-1]


def noted_null(confounders: Confounders, outcome: Outcome, notes: Notes) -> NullModel:
    """Return the null model of everyone, and note whom it leaves out and what scale it tests."""
    null = fit_null(confounders, outcome)
    controls, cases = null.labels.nouns
    for name, labels in confounders.categorical.items():
        if levels := Counter(labels[~np.isin(labels, list(set(labels[null.inside])))]):
            notes.add(
                f"{name}: {shareable_labels(levels)} {'has' if len(levels) == 1 else 'have'} only "
                f"{cases} or only {controls}, so "
                f"{counted(levels.total(), 'person carries', 'people carry')} no weight."
            )
    if confounders.names and outcome.binary:
        sizes = null.labels.effective_sizes(null.weights)
        notes.add(
            f"After weighting, the effective sample is {sizes[1]:,.0f} cases and {sizes[0]:,.0f} "
            "controls."
        )
    if null.on_own_scale:
        why = "may spread differently in the exposed" if confounders.exposures else "is not normal"
        how = f"The trait {why}, so tests use the ranks of its residuals"
        if null.outcome.binary:
            how = "Over half of the people share one value, so tests compare them with the rest"
        notes.add(
            f"{how}, and an interaction must show on both scales. Effects and predictions are in "
            "the trait's own units."
        )
    return null
