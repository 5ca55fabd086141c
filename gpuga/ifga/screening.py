"""Screening: the tests of variants, pairs and triples that seed each training set's search."""

from typing import NamedTuple

import numpy as np

from gpuga import progress
from gpuga.data.arrays import Indices
from gpuga.data.split import Split
from gpuga.device import Resident
from gpuga.ifga.evidence import CANDIDATES, LENIENCY, Evidence
from gpuga.ifga.search import Problem
from gpuga.ifga.seeds import PAIRS_SCANNED, SINGLES, TRIPLES_SCANNED, Seeds, capped
from gpuga.prepare.study import Study
from gpuga.scans.budget import (
    LEADING_PAIRS,
    TRIPLE_SHARE,
    Coverage,
    affordable,
    led_by,
    search_limit,
)
from gpuga.scans.exhaustive import scan_sets
from gpuga.scans.plan import Plan, Scope
from gpuga.scans.single import SingleTests, independent_loci, single_variant_tests
from gpuga.scans.weighting import Weighting
from gpuga.settings import Searching
from gpuga.work import Runner


class Screening(NamedTuple):
    """What screening found in one training set."""

    tests: SingleTests
    problem: Problem
    coverage: dict[int, Coverage]  # of each scan, by its order


def screen(
    study: Study, genotypes: Resident, split: Split, settings: Searching, runner: Runner
) -> Screening:
    """Scan one training set, and turn all that is found into seeds and prices."""
    features, ga = study.features, settings.ga
    tests = single_variant_tests(study, split.outcome, split.weights, settings.covariates)
    allowed = tests.usable.copy()
    # A significant locus is paired through its lead alone, or its proxies would fill the list.
    allowed[independent_loci(tests, features)[1]] = False
    weighting = Weighting.of(split.outcome, split.weights)
    coverage = {}

    def best_sets(order: int, keep: int, leaders: Indices) -> Indices:
        def ranked() -> Indices:
            return led_by(leaders, tests.best(len(features)))

        asked = Scope(order, allowed, allowed)
        speed, share = genotypes.processor.scan_speed, TRIPLE_SHARE if order == 3 else 1
        limit = search_limit(settings.scan.max_work, speed, order, features.samples)
        scope, covered = affordable(study, asked, ranked, limit, thrifty=order == 3)
        coverage[order] = covered._replace(work_for_all=share * covered.work_for_all)
        plan = Plan.of(features, scope, weighting, "gain", keep)
        return scan_sets(genotypes, plan, runner).best.members

    pairs: Indices = np.zeros((0, 2), np.int64)
    seeds, candidates = None, list[Indices]()
    if ga.seeds:
        if ga.max_size > 1:
            pairs = best_sets(2, min(PAIRS_SCANNED, 4 * len(features)), pairs)
        seeds = Seeds.of(tests.best(20 * SINGLES), pairs, features)
        candidates.append(seeds.pairs[:CANDIDATES])
        if ga.max_size > 2:
            triples = best_sets(3, TRIPLES_SCANNED, seeds.pairs[:LEADING_PAIRS])
            candidates.append(capped(triples, features, CANDIDATES))
    leads = independent_loci(tests, features, LENIENCY)[0]
    evidence = Evidence.of(split, tests, leads, candidates, features)
    return Screening(tests, Problem(split, np.flatnonzero(tests.usable), evidence, seeds), coverage)


def screen_each(
    study: Study, genotypes: Resident, splits: list[Split], settings: Searching, runner: Runner
) -> dict[Split, Screening]:
    """Screen each split within its own training set."""
    screenings: dict[Split, Screening] = {}
    with progress.stage("Screening the training sets") as update:
        for number, split in enumerate(splits):
            update(number, len(splits))
            within = runner.within(f"split{number}")
            screenings[split] = screen(study, genotypes, split, settings, within)
    return screenings
