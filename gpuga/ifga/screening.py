"""Screening: the tests of variants, pairs and triples that seed each training set's search."""

from typing import NamedTuple

import numpy as np

from gpuga.data.arrays import Flags, Indices
from gpuga.data.features import Features
from gpuga.data.split import Split
from gpuga.device import Resident
from gpuga.ifga.evidence import CANDIDATES, LENIENCY, Evidence
from gpuga.ifga.search import Problem
from gpuga.ifga.seeds import PAIRS_SCANNED, SINGLES, Seeds
from gpuga.prepare.study import Study
from gpuga.scans.pair_plan import Coverage, PairPlan, SampleGroups, affordable
from gpuga.scans.pairs import NO_PAIRS, Pairs, scan_pairs
from gpuga.scans.single import SingleTests, independent_loci, single_variant_tests
from gpuga.scans.triples import best_triples
from gpuga.settings import Ga, Searching
from gpuga.work import Runner


class Screening(NamedTuple):
    """What screening found in one training set."""

    tests: SingleTests
    problem: Problem
    coverage: Coverage | None  # of the pair scan, if there was one


def _problem(
    split: Split, tests: SingleTests, pairs: Pairs, allowed: Flags, features: Features, ga: Ga
) -> Problem:
    """Screen the triples, and turn all that was found into seeds and prices."""
    seeds, candidates = None, list[Indices]()
    if ga.seeds:
        seeds = Seeds.of(tests.best(20 * SINGLES), pairs, features)
        candidates.append(seeds.pairs[:CANDIDATES])
        if ga.max_size > 2:
            candidates.append(
                best_triples(features.planes, split, allowed, seeds.pairs, CANDIDATES)
            )
    leads = independent_loci(tests, features, LENIENCY)[0]
    evidence = Evidence.of(split, tests, leads, candidates, features)
    return Problem(split, np.flatnonzero(tests.usable), evidence, seeds)


def screen(
    study: Study,
    genotypes: Resident,
    splits: list[Split],
    groups: SampleGroups,
    settings: Searching,
    runner: Runner,
) -> dict[Split, Screening]:
    """Screen each split within its own training set. One pass over the pairs serves them all."""
    features, ga = study.features, settings.ga
    tests = [
        single_variant_tests(study, each.outcome, each.weights, settings.covariates)
        for each in splits
    ]
    allowed = np.array([each.usable for each in tests])
    for row, each in zip(allowed, tests, strict=True):
        # A significant locus is paired through its lead alone, or its proxies would fill the list.
        row[independent_loci(each, features)[1]] = False

    pairs, plan = NO_PAIRS, None
    if ga.seeds and ga.max_size > 1:
        # A shuffle is screened alone, but gets only the share that the real labels had.
        shares = 1 + settings.validation.outer_folds
        wanted = affordable(
            tests, features.samples, settings.scan.max_work, genotypes.on_gpu, shares
        )
        plan = PairPlan(
            groups, "joint", min(PAIRS_SCANNED, 4 * len(features)), True, allowed, wanted
        )
        pairs = scan_pairs(genotypes, plan, runner).best
    screenings = {}
    for at, split in enumerate(splits):
        problem = _problem(split, tests[at], pairs.of_split(at), allowed[at], features, ga)
        screenings[split] = Screening(tests[at], problem, plan.coverage(at) if plan else None)
    return screenings
