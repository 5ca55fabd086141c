"""Propose the sets that hold loci or exposures, which a scan of all sets may rank too low."""

import itertools

import numpy as np

from gpuga.discovery.growth import Growth, Members
from gpuga.genotypes import Resident
from gpuga.scans.exhaustive import scan_sets
from gpuga.scans.plan import Plan, Scope
from gpuga.scans.weighting import Weighting
from gpuga.stats.rough_tests import product_log_p
from gpuga.work import Runner

_KEPT = 500
"""So many of the best sets of each kind are proposed."""


def sets_near_loci(
    growth: Growth, genotypes: Resident, runner: Runner, scans: bool = True
) -> list[Members]:
    """Return the best pairs and triples of loci, and with `scans` of one with any variant."""
    study, tiers, fitted = growth.study, growth.tiers, growth.fitted
    if 2 not in tiers.scopes:
        return []
    allowed = tiers.scopes[2].first | tiers.scopes[2].second
    anchors, found = (tiers.is_locus | tiers.is_exposure) & allowed, list[Members]()
    scopes = {f"loci{n}": Scope(n, anchors, anchors) for n in (2, 3) if n in tiers.scopes}
    for name, scope in (scopes | {"locus": Scope(2, anchors, allowed)}).items():
        if name in scopes and scope.size <= _KEPT:
            found += itertools.combinations(np.flatnonzero(anchors).tolist(), scope.order)
        elif scans and scope.size:
            plan = Plan.of(
                study.members, scope, Weighting.of(fitted.labels, fitted.weights), "gain", _KEPT
            )
            found += map(
                tuple, scan_sets(genotypes, plan, runner.within(name)).best.members.tolist()
            )
    rows = np.flatnonzero(allowed & ~tiers.is_exposure)
    for exposure in np.flatnonzero(allowed & tiers.is_exposure).tolist():
        amounts = study.exposure_values(exposure)
        log_p = product_log_p(study.members, fitted, rows, amounts)
        found += [
            (row, exposure) for row in rows[np.argsort(log_p, kind="stable")[:_KEPT]].tolist()
        ]
    return found
