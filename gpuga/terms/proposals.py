"""Quick rankings of candidate terms on a fitted model's residuals, which spare most exact tests."""

import numpy as np
from scipy import special

from gpuga.data.arrays import Floats, Indices
from gpuga.data.features import Features
from gpuga.stats.null_model import NullModel
from gpuga.stats.score_tests import CODINGS, from_scores
from gpuga.terms.forms import (
    ADDITIVE,
    DOMINANT,
    GENOTYPIC,
    RECESSIVE,
    Term,
    cell_designs,
    cell_genotypes,
    log_tail,
    log_threshold,
)

Ranked = list[tuple[float, Term]]
"""Terms with rough logarithms of p over its threshold."""

_BEAM, _OFFERED = 40, 4
"""So many rules of each order are grown further, and so many are proposed."""
_LEAST_VARIANCE = 2.0
"""A rule needs carriers whose outcomes vary this much in all: eight people, at even odds."""


def rank_main_effects(
    members: Features, fitted: NullModel, pool: Indices, candidates: int
) -> Ranked:
    """Return each variant of a pool in its best form, by score tests."""
    scores = fitted.scores(members.planes[pool], fitted.residuals)
    dominant, recessive = (from_scores(*scores, CODINGS[form]) for form in (DOMINANT, RECESSIVE))
    by_form = {
        ADDITIVE: (dominant.trend, 1),
        DOMINANT: (dominant.coded, 1),
        RECESSIVE: (recessive.coded, 1),
        GENOTYPIC: (dominant.genotypic, 2),
    }
    # A score overstates the evidence of a few homozygotes, as no likelihood ratio could.
    sizes = fitted.inside.sum() * members.shares[pool, 2]
    most = (
        2 * sizes * -np.log(min(fitted.labels.cases, fitted.labels.controls) / len(fitted.inside))
    )
    if fitted.outcome.binary:
        by_form[RECESSIVE] = np.minimum(recessive.coded, most), 1
        by_form[GENOTYPIC] = np.minimum(dominant.genotypic, dominant.coded + most), 2
    ratios = np.array(
        [log_tail(*each) - log_threshold(1, form, candidates) for form, each in by_form.items()]
    )
    best = zip(ratios.min(axis=0).tolist(), pool.tolist(), ratios.argmin(axis=0), strict=True)
    return sorted((ratio, Term((row,), list(by_form)[form])) for ratio, row, form in best)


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


def rank_interactions(
    members: Features, fitted: NullModel, sets: Indices, form: str, candidates: int
) -> Floats:
    """Return the ranks of sets of one order, by what a form adds to their main effects."""
    residuals, deviations = _cell_residuals(members, fitted, sets)
    genotypes = cell_genotypes(sets.shape[1])
    mains = deviations[:, :, None] * np.c_[np.ones(len(genotypes)), genotypes == 1, genotypes == 2]
    own = deviations[:, :, None] * cell_designs(form, members.shares[sets])
    gains = _explained(np.concatenate([mains, own], axis=2), residuals) - _explained(
        mains, residuals
    )
    freedom = np.count_nonzero(abs(own).sum(axis=1), axis=1)
    return log_tail(gains, freedom) - log_threshold(sets.shape[1], form, candidates)


def grow_rules(
    members: Features, fitted: NullModel, pool: Indices, starts: list[tuple[int, ...]], most: int
) -> list[tuple[int, ...]]:
    """Return sets whose joint carriers stand out, grown a member at a time by a beam search.

    Each of `starts`, whose members must be in the pool, also gets the member that suits it best.
    """
    carriers = (members.calls(pool).T > 0).astype(np.float32)
    residuals = fitted.residuals.astype(np.float32)
    variances = (fitted.deviations**2).astype(np.float32)
    place = {row: at for at, row in enumerate(pool.tolist())}
    beam: list[tuple[int, ...]] = [()]
    proposed: list[tuple[int, ...]] = []
    for order in range(1, min(most, len(pool)) + 1):
        given = [tuple(map(place.__getitem__, each)) for each in starts if len(each) == order - 1]
        parents = [*given, *beam]
        masks = np.array([carriers[list(each)].prod(axis=0) for each in parents])
        excess, spread = (masks * residuals) @ carriers.T, (masks * variances) @ carriers.T
        left = (spread * (1 - spread / variances.sum())).clip(1e-9)
        gains = np.where(left >= _LEAST_VARIANCE, excess**2 / left, -1)
        for row, parent in zip(gains, parents, strict=True):
            row[list(parent)] = -1
        best = np.argsort(-gains, axis=None, kind="stable")[: order * _BEAM]
        steps = [(at, int(gains[at].argmax())) for at in range(len(given))]
        steps += [divmod(int(at), len(pool)) for at in best]
        grown = [tuple(sorted((*parents[at], new))) for at, new in steps if gains[at, new] >= 0]
        if not (beam := list(dict.fromkeys(grown))[: len(given) + _BEAM]):
            break
        proposed += beam[: len(given) + _OFFERED] if order > 1 else []
    return [tuple(sorted(pool[list(each)].tolist())) for each in proposed]
