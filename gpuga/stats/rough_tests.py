"""Rough tests of candidate terms on a fitted model's residuals, which spare most exact ones."""

import numpy as np
from scipy import special

from gpuga.arrays import Floats, Indices
from gpuga.genotypes import Features
from gpuga.stats.null_model import NullModel
from gpuga.stats.score_tests import CODINGS, log_tail
from gpuga.stats.terms import (
    ADDITIVE,
    DOMINANT,
    FORMS,
    GENOTYPIC,
    RECESSIVE,
    cell_designs,
    cell_genotypes,
)


def main_effect_log_p(members: Features, fitted: NullModel, pool: Indices) -> dict[str, Floats]:
    """Return the score tests of some variants, in each form."""
    scores = fitted.scores(members, pool)
    dominant, recessive = (scores.tested(CODINGS[form]) for form in (DOMINANT, RECESSIVE))
    by_form = {
        ADDITIVE: (dominant.trend, 1),
        DOMINANT: (dominant.coded, 1),
        RECESSIVE: (recessive.coded, 1),
        GENOTYPIC: (dominant.genotypic, 2),
    }
    if fitted.outcome.binary:
        # A score overstates the evidence of a few homozygotes, as no likelihood ratio could.
        sizes = fitted.inside.sum() * members.shares[pool, 2]
        rarer = min(fitted.labels.cases, fitted.labels.controls) / len(fitted.inside)
        most = -2 * sizes * np.log(rarer)
        by_form[RECESSIVE] = np.minimum(recessive.coded, most), 1
        by_form[GENOTYPIC] = np.minimum(dominant.genotypic, dominant.coded + most), 2
    return {form: log_tail(*each) for form, each in by_form.items()}


def _cell_residuals(members: Features, fitted: NullModel, sets: Indices) -> tuple[Floats, Floats]:
    """Return each cell's residual as a normal deviate, and its standard deviation."""
    inside, variance = fitted.taking_part, fitted.deviations**2
    excess, variances, expected, sizes = members.cell_sums(
        sets, fitted.residuals, variance, fitted.means * inside, inside
    )
    deviations = np.sqrt(variances)
    if not fitted.outcome.binary:
        return excess / deviations.clip(1e-9), deviations
    sides = (expected + excess, expected), (sizes - expected - excess, sizes - expected)
    deviance = 2 * sum(
        special.xlogy(seen.clip(0), seen.clip(0) / due.clip(1e-9)) for seen, due in sides
    )
    squares = np.minimum(np.maximum(deviance, 0), excess**2 / variances.clip(1e-9))
    return np.sign(excess) * np.sqrt(squares), deviations


def _explained(designs: Floats, residuals: Floats) -> Floats:
    along = residuals[:, None] @ designs
    products = designs.mT @ designs + 1e-7 * np.eye(designs.shape[2])
    return np.asarray((along @ np.linalg.solve(products, along.mT))[:, 0, 0])


def interaction_log_p(members: Features, fitted: NullModel, sets: Indices) -> dict[str, Floats]:
    """Test sets of one order in each form, by what it adds to their main effects."""
    residuals, deviations = _cell_residuals(members, fitted, sets)
    genotypes, found = cell_genotypes(sets.shape[1]), {}
    mains = deviations[:, :, None] * np.c_[np.ones(len(genotypes)), genotypes == 1, genotypes == 2]
    by_mains = _explained(mains, residuals)
    for form in FORMS[sets.shape[1]]:
        own = deviations[:, :, None] * cell_designs(form, members.shares[sets])
        gains = _explained(np.concatenate([mains, own], axis=2), residuals) - by_mains
        found[form] = log_tail(gains / fitted.scale, np.count_nonzero(abs(own).sum(axis=1), axis=1))
    return found


def product_log_p(members: Features, fitted: NullModel, rows: Indices, amounts: Floats) -> Floats:
    """Test each of some variants times an exposure's amounts."""
    variances = fitted.deviations**2
    amounts = amounts - np.average(amounts, weights=variances)
    values = np.c_[amounts * fitted.residuals, amounts**2 * variances]
    sums = members.genotype_sums(values, rows)
    sums = np.concatenate([values.sum(axis=0) - sums.sum(axis=1, keepdims=True), sums], axis=1)
    centred = np.arange(3) - members.means[rows, None]
    scores, spreads = (
        (centred * sums[:, :, 0]).sum(axis=1),
        (centred**2 * sums[:, :, 1]).sum(axis=1),
    )
    return log_tail(scores**2 / (fitted.scale * spreads).clip(1e-9), 1)
