"""What a scan leaves out when every set would be too much work."""

import bisect
import math
from typing import NamedTuple

import numpy as np

from gpuga.arrays import Indices
from gpuga.prepare.study import Study
from gpuga.scans.copies import Copies
from gpuga.scans.plan import OVERHEAD, Scope
from gpuga.stats.association import SingleTests

_SCAN_WORK, _SEARCH_WORK = 1e15, 1e14
"""The default limits on a CPU, for one scan and for each training set of a search."""
TRIPLE_SHARE, _SEARCH_TRIPLES = 100, 2e8
"""A search's triples get one part in so many of the limit, and by default are at most so many."""
LEADING_PAIRS = 10
"""Past the limit, the anchors of triples start with the members of so many of the best pairs."""
_SPARED = 50
"""So many of the best variants are kept although they have a near-duplicate."""
_MOST_TABULATED, MOST_TRIPLES = math.comb(20_000, 2), math.comb(20_000, 3)
"""A scan of triples holds the tables of its anchors' pairs, at 36 bytes each."""


class Coverage(NamedTuple):
    """How many sets are scanned: those with all but one member among `anchors` variants."""

    scanned: int
    possible: int
    anchors: int
    work_for_all: float
    near_duplicates: int  # variants that were left out because another stands for them
    anchored: bool


def scan_limit(max_work: float, speed: float) -> float:
    """Return the most work for `scan`, given the setting and the processor's speed."""
    return max_work or _SCAN_WORK * speed


def search_limit(max_work: float, speed: float, asked: Scope, samples: int) -> float:
    """Return the most work for a scan of one training set.

    Where the default would cover under a twentieth of the pairs, a tenth of it is spent. That
    reaches the pairs of the best variants, and one of two plain variants is missed either way.
    """
    limit = max_work or _SEARCH_WORK * speed
    if asked.order == 2:
        return limit / 10 if not max_work and asked.work(samples) > 20 * limit else limit
    most = math.inf if max_work else _SEARCH_TRIPLES * speed * (samples + OVERHEAD)
    return min(limit / TRIPLE_SHARE, most)


def _is_tabulated(scope: Scope) -> bool:
    return (
        scope.order == 2
        or Scope(2, scope.first, scope.first | scope.second).size <= _MOST_TABULATED
    )


def _anchored(scope: Scope, ranked: Indices, samples: int, max_work: float, least: int) -> Scope:
    """Hold `first` to as many of its best variants as the work allows."""
    ranked = ranked[scope.first[ranked]]

    def with_best(count: int) -> Scope:
        first = np.zeros(len(scope.first), bool)
        first[ranked[:count]] = True
        return scope._replace(first=first)

    def is_too_much(count: int) -> bool:
        some = with_best(count)
        return not _is_tabulated(some) or (count > least and some.work(samples) > max_work)

    return with_best(bisect.bisect(range(1, len(ranked) + 1), False, key=is_too_much))


def _without_near_duplicates(study: Study, scope: Scope, best: Indices) -> Scope:
    """Leave out the variants that a neighbour stands for, unless they are among the very best."""
    kept = study.distinct.copy()
    kept[best[:_SPARED]] = True
    return scope.among(kept)


def affordable(
    study: Study,
    asked: Scope,
    tests: SingleTests,
    leaders: Indices,
    max_work: float,
    thrifty: bool = False,
) -> tuple[Scope, Coverage]:
    """Return the sets to scan: all, or else without near-duplicates, or else those with anchors.

    Anchors are the exposures, the members of the `leaders`, and then the best variants. A `thrifty`
    scan that cannot cover half of the sets spends only a thirtieth of the work, since a set that
    shows in no smaller one would probably be missed anyway.
    """
    samples, scope = study.features.samples, asked

    def ranked() -> Indices:
        listed = np.r_[
            len(study.features) : len(study.members),
            leaders.ravel(),
            tests.best(len(study.features)),
        ]
        return np.asarray(listed[np.sort(np.unique(listed, return_index=True)[1])])

    def fits() -> bool:
        return scope.work(samples) <= max_work and _is_tabulated(scope)

    if scope.order == 3:
        scope = scope.among(Copies(study.members.identical, np.array(scope[1:])).scanned)
    if not fits() and not (thrifty and scope.work(samples) > 100 * max_work):
        scope = _without_near_duplicates(study, scope, ranked())
    left_out = int(((asked.first | asked.second) & ~(scope.first | scope.second)).sum())
    if anchored := not fits():
        share = 30 if thrifty and scope.work(samples) > 2 * max_work else 1
        least = 20 if thrifty else scope.order - 1
        scope = _anchored(scope, ranked(), samples, max_work / share, least)
    anchors = int(scope.first.sum())
    return scope, Coverage(scope.size, asked.size, anchors, asked.work(samples), left_out, anchored)
