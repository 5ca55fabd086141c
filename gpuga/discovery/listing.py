"""What `scan` reports of pairs or triples: the screen's best, refitted, and then confirmed."""

import time
from typing import NamedTuple

import numpy as np
from scipy import special

from gpuga.arrays import Floats, Indices
from gpuga.discovery.budget import LEADING_PAIRS, Coverage, affordable, scan_limit
from gpuga.discovery.growth import Growth
from gpuga.discovery.near_loci import sets_near_loci
from gpuga.discovery.tiers import Tiers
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
from gpuga.stats.terms import Tested
from gpuga.work import Runner

_SPARE = 1000
"""With covariates the screen ranks sets a little differently from the refit, so it keeps more."""
_PROPOSED = 2000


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
    stands_for: list[Tested | None]  # the significant term that each set is in LD with

    def first(self, count: int) -> "Listing":
        """Return it with only the best sets."""
        by_set = "members", "statistics", "freedom", "clumps", "stands_for"
        return self._replace(**{name: getattr(self, name)[:count] for name in by_set})


def _listed(
    study: Study,
    genotypes: Resident,
    tests: SingleTests,
    scope: Scope,
    coverage: Coverage,
    threshold: float,
    settings: ListedScans,
    runner: Runner,
) -> Listing:
    """Scan on the null model's residuals, and clump the sets that pass the threshold."""
    started, features, null = time.monotonic(), study.members, tests.null.whole
    statistic = settings.statistic if scope.order == 2 else "interaction"
    if statistic == "joint":  # it counts the main effects again, by which the anchors were chosen
        threshold = ALPHA / max(1, coverage.possible)
    fullest = features.shares[np.count_nonzero(features.shares, axis=1).argmax()]
    most_freedom = degrees_of_freedom(statistic, np.tile(fullest, (scope.order, 1)))
    needed = null.correction * special.chdtri(most_freedom, threshold)
    weighting = Weighting.of(null.labels, null.weights)
    keep = settings.top + _SPARE * (not null.is_constant)
    plan = Plan.of(features, scope, weighting, statistic, keep, needed)
    (members, _), passed_screen = scan_sets(genotypes, plan, runner)

    statistics = refit_sets(features, tests.null, members, statistic)
    freedom = degrees_of_freedom(statistic, features.shares[members])
    log_p = log_tail(statistics, freedom)
    order = np.lexsort((*members.T[::-1], -statistics))
    members, statistics, freedom = members[order], statistics[order], freedom[order]
    numbers, passing = np.zeros(len(members), np.int64), log_p[order] < np.log(threshold)
    numbers[passing] = clumps(features, members[passing])
    significant = int(passing.sum()) + max(0, passed_screen - len(members)) * int(passing.any())
    totals = statistic, coverage, threshold, significant, time.monotonic() - started
    return Listing(*totals, members, statistics, freedom, numbers, [None] * len(members))


def _confirmed(study: Study, found: Listing, significant: list[Tested]) -> Listing:
    """Count a set as significant only if it is a finding, or passes and is in LD with one."""
    order = found.members.shape[1]
    terms = [each for each in significant if each.term.order == order]
    sets = np.array([each.term.members for each in terms], np.int64).reshape(-1, order)
    numbers = clumps(study.members, np.r_[sets, found.members], len(terms))
    own = dict(zip(numbers[: len(terms)][::-1], terms[::-1], strict=True))
    stands_for = [own.get(number) for number in numbers[len(terms) :]]
    if found.statistic == "joint":
        return found._replace(stands_for=stands_for)
    findings = [each for each in terms if each.is_finding]
    number = {each: at for at, each in enumerate(findings, 1)}
    by_set = np.zeros(len(stands_for), np.int64)
    for at, term in enumerate(stands_for):
        if term in number and (found.clumps[at] or set(found.members[at]) == {*term.term.members}):
            by_set[at] = number[term]
    unlisted = (found.significant - np.count_nonzero(found.clumps)) * bool(findings)
    count = max(len(findings), int(np.count_nonzero(by_set) + unlisted))
    return found._replace(significant=count, clumps=by_set, stands_for=stands_for)


def list_sets(
    study: Study,
    genotypes: Resident,
    tests: SingleTests,
    loci: Loci,
    asked: list[Scope],
    settings: ListedScans,
    runner: Runner,
) -> tuple[list[Listing], list[Tested]]:
    """Scan the sets of each order; return their lists, and all the significant terms.

    Past the limit on work, the anchors of triples start with the members of the best pairs.
    """
    max_work = scan_limit(settings.max_work, genotypes.processor.scan_speed)
    leaders: Indices = np.zeros(0, np.int64)
    listings, scanned = list[Listing](), dict[int, int]()
    for each in asked:
        scope, coverage = affordable(study, each, tests, leaders, max_work)
        scanned[scope.order] = coverage.scanned
        tiers = Tiers.of(study, loci.leads.tolist(), asked, scanned)
        threshold = tiers.of_plain_tables(scope.order)
        listings.append(
            _listed(study, genotypes, tests, scope, coverage, threshold, settings, runner)
        )
        leaders = listings[-1].members[:LEADING_PAIRS]

    growth = Growth(study, tests, loci.terms, tiers)
    growth.add_interactions(sets_near_loci(growth, genotypes, runner) + _proposed(listings))
    significant = growth.significant()
    return [
        _confirmed(study, each, significant).first(settings.top) for each in listings
    ], significant


def _proposed(listings: list[Listing]) -> list[tuple[int, ...]]:
    """Return the best sets, and the best of each further clump."""
    best = [np.r_[each.members[:_PROPOSED], each.members[leads(each.clumps)]] for each in listings]
    return [tuple(members) for each in best for members in each.tolist()]
