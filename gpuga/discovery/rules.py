"""Rules: sets whose joint carriers stand out, proposed by a beam search."""

import itertools

import numpy as np

from gpuga.arrays import Indices
from gpuga.discovery.growth import Members, Proposer
from gpuga.genotypes import Features
from gpuga.prepare.study import Study
from gpuga.stats.association import SingleTests
from gpuga.stats.null_model import NullModel
from gpuga.stats.terms import Term

_LEAST_POOL, _POOL, _POOL_CALLS = 300, 1000, 50_000_000
"""Rules draw on the best variants alone, and on fewer in a large cohort."""
_BEAM, _OFFERED = 40, 4
"""So many rules of each order are grown further, and so many are proposed."""
_LEAST_VARIANCE = 2.0
"""A rule needs carriers whose outcomes vary this much in all: eight people, at even odds."""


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
        count, flat = min(order * _BEAM, gains.size), gains.ravel()
        best = np.flatnonzero(flat >= np.partition(flat, -count)[-count])
        best = best[np.argsort(-flat[best], kind="stable")[:count]]
        steps = [(at, int(gains[at].argmax())) for at in range(len(given))]
        steps += [divmod(int(at), len(pool)) for at in best]
        grown = [tuple(sorted((*parents[at], new))) for at, new in steps if gains[at, new] >= 0]
        if not (beam := list(dict.fromkeys(grown))[: len(given) + _BEAM]):
            break
        proposed += beam[: len(given) + _OFFERED] if order > 1 else []
    return [tuple(sorted(pool[list(each)].tolist())) for each in proposed]


def rule_proposer(study: Study, tests: SingleTests, most: int) -> Proposer:
    """Return what grows rules of up to `most` members from a model's terms and residuals."""
    size = max(_LEAST_POOL, min(_POOL, _POOL_CALLS // study.members.samples))
    best = np.r_[tests.best(size), len(study.features) : len(study.members)]

    def propose(fitted: NullModel, terms: list[Term]) -> list[Members]:
        starts = [each.members for each in terms]
        pool = np.union1d(best, np.array([*itertools.chain(*starts)], np.int64))
        return grow_rules(study.members, fitted, pool, starts, most)

    return propose
