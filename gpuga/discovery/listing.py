"""What `scan` reports of pairs or triples: the screen's best, refitted, ranked and clumped."""

import time
from typing import NamedTuple

import numpy as np
from scipy import special

from gpuga.arrays import Floats, Indices
from gpuga.discovery.budget import Coverage, affordable, scan_limit
from gpuga.discovery.rivals import explaining_variants
from gpuga.genotypes import Resident
from gpuga.prepare.study import Study
from gpuga.scans.exhaustive import scan_sets
from gpuga.scans.plan import Plan, Scope
from gpuga.scans.weighting import Weighting
from gpuga.settings import ListedScans
from gpuga.stats.association import ALPHA, SingleTests
from gpuga.stats.clumping import clumps, leads
from gpuga.stats.loci import Loci
from gpuga.stats.score_tests import log_tail
from gpuga.stats.set_tests import refit_sets
from gpuga.stats.tables import degrees_of_freedom
from gpuga.stats.terms import TABLE, Term, Tested
from gpuga.stats.tester import Tester
from gpuga.work import Runner

_SPARE = 1000
"""With covariates the screen ranks sets a little differently from the refit, so it keeps more."""


class Listing(NamedTuple):
    """The best sets of one order, best first."""

    statistic: str
    coverage: Coverage
    threshold: float
    significant: int  # also those that are not listed
    seconds: float
    members: Indices
    statistics: Floats
    freedom: Indices
    clumps: Indices  # from 1; 0 for a set that is not significant
    rivals: Indices  # a variant whose main effect explains the set's clump, or -1
    confirmed: list[Tested]  # the best set of each clump of interactions, given the loci


def list_sets(
    study: Study,
    genotypes: Resident,
    tests: SingleTests,
    loci: Loci,
    asked: Scope,
    leaders: Indices,
    settings: ListedScans,
    runner: Runner,
) -> Listing:
    """Scan on the null model's residuals. Past the limit, anchors start with the `leaders`."""
    started, features, null = time.monotonic(), study.members, tests.null.whole
    statistic = settings.statistic if asked.order == 2 else "interaction"
    max_work = scan_limit(settings.max_work, genotypes.processor.scan_speed)
    scope, coverage = affordable(study, asked, tests, leaders, max_work)
    # The joint test counts the main effects again, by which the anchors were chosen.
    threshold = ALPHA / max(1, coverage.possible if statistic == "joint" else coverage.scanned)
    fullest = features.shares[np.count_nonzero(features.shares, axis=1).argmax()]
    most_freedom = degrees_of_freedom(statistic, np.tile(fullest, (asked.order, 1)))
    needed = null.correction * special.chdtri(most_freedom, threshold)
    weighting = Weighting.of(null.labels, null.weights)
    keep = settings.top + _SPARE * (not null.is_constant)
    plan = Plan.of(features, scope, weighting, statistic, keep, needed)
    (members, _), passed_screen = scan_sets(genotypes, plan, runner)

    statistics = refit_sets(features, tests.null, members, statistic)
    freedom = degrees_of_freedom(statistic, features.shares[members])
    log_p = log_tail(statistics, freedom)
    order = np.lexsort((*members.T[::-1], -statistics, log_p))
    members, statistics, freedom = members[order], statistics[order], freedom[order]
    numbers, passing = np.zeros(len(members), np.int64), log_p[order] < np.log(threshold)
    numbers[passing] = clumps(features, members[passing])

    tester, best = Tester(features, tests.null), members[leads(numbers)]
    rivals = np.r_[-1, explaining_variants(study, tester, tests, best)][numbers]
    confirmed = []
    if statistic == "interaction":
        given = [each.term for each in loci.terms]
        terms = [Term(tuple(each), TABLE) for each in best.tolist()]
        tested = [Tested(each, *tester.test(each, given), np.log(threshold)) for each in terms]
        stands = np.array([True, *(each.significant for each in tested)])
        passing &= stands[numbers]
        numbers = ((stands.cumsum() - 1) * stands)[numbers]
        confirmed = [each for each in tested if each.significant]
    significant = int(passing.sum()) + max(0, passed_screen - len(members)) * int(passing.any())
    totals = statistic, coverage, threshold, significant, time.monotonic() - started
    top = slice(settings.top)
    rows = members[top], statistics[top], freedom[top], numbers[top], rivals[top]
    return Listing(*totals, *rows, confirmed)
