"""What `scan` reports of pairs or triples: the screen's best, refitted, ranked and clumped."""

import time
from typing import NamedTuple

import numpy as np
from scipy import special

from gpuga.data.arrays import Floats, Indices
from gpuga.device import Resident
from gpuga.prepare.study import Study
from gpuga.scans.budget import Coverage, affordable, scan_limit
from gpuga.scans.exhaustive import scan_sets
from gpuga.scans.plan import Plan, Scope
from gpuga.scans.ranking import Ranking
from gpuga.scans.refit import clumps, explaining_variants, refit_sets
from gpuga.scans.single import ALPHA, SingleTests
from gpuga.scans.statistics import degrees_of_freedom
from gpuga.scans.weighting import Weighting
from gpuga.settings import ListedScans
from gpuga.work import Runner

_SPARE = 1000
"""With covariates the screen ranks sets a little differently from the refit, so it keeps more."""


class Findings(NamedTuple):
    """The best sets of one order, best first."""

    statistic: str
    coverage: Coverage
    threshold: float
    significant: int  # also those that are not listed
    seconds: float
    members: Indices
    statistics: Floats
    clumps: Indices  # from 1; 0 for a set that is not significant
    rivals: Indices  # a variant whose main effect explains the set's clump, or -1


def leads(numbers: Indices) -> Indices:
    """Return the place of each clump's best set, given the ranked sets' numbers of clumps."""
    firsts = np.unique(numbers, return_index=True)[1]
    return firsts[numbers[firsts] > 0]


def find_sets(
    study: Study,
    genotypes: Resident,
    tests: SingleTests,
    asked: Scope,
    leaders: Indices,
    settings: ListedScans,
    runner: Runner,
) -> Findings:
    """Scan on the null model's residuals. Past the limit, anchors start with the `leaders`."""
    started, features, null = time.monotonic(), study.members, tests.adjustment.whole
    statistic = settings.statistic if asked.order == 2 else "interaction"
    max_work = scan_limit(settings.max_work, genotypes.processor.scan_speed)
    scope, coverage = affordable(study, asked, tests, leaders, max_work)
    # The joint test counts the main effects again, by which the anchors were chosen.
    threshold = ALPHA / max(1, coverage.possible if statistic == "joint" else coverage.scanned)
    needed = special.chdtri(degrees_of_freedom(statistic, asked.order), threshold)
    weighting = Weighting.of(null.labels, null.weights)
    keep = settings.top + _SPARE * (not null.is_constant)
    plan = Plan.of(
        features, scope, weighting, statistic, keep, tests.adjustment.correction * needed
    )
    screened, passed_screen = scan_sets(genotypes, plan, runner)

    statistics = refit_sets(features, tests.adjustments, screened.members, statistic)
    significant = int((statistics > needed).sum()) + max(0, passed_screen - len(statistics))
    members, statistics = Ranking(screened.members, statistics).best(settings.top)
    numbers, passing = np.zeros(len(members), np.int64), statistics > needed
    numbers[passing] = clumps(features, members[passing])
    rivals = np.r_[-1, explaining_variants(study, tests, members[leads(numbers)])][numbers]
    totals = statistic, coverage, threshold, significant, time.monotonic() - started
    return Findings(*totals, members, statistics, numbers, rivals)
