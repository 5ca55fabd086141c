"""Everything that reads status before a search starts, done within each training set."""

from typing import NamedTuple

import numpy as np

from gpuga.cohort.folds import cross_validation
from gpuga.cohort.planes import Flags, Floats, Indices, Status
from gpuga.cohort.resident import Resident
from gpuga.cohort.study import Study
from gpuga.errors import InputError
from gpuga.ifga.evidence import CANDIDATES, LENIENCY, Evidence
from gpuga.ifga.search import Problem
from gpuga.ifga.seeds import PAIRS_SCANNED, SINGLES, Seeds
from gpuga.scans.pair_plan import Coverage, Groups, PairPlan, affordable
from gpuga.scans.pairs import NO_PAIRS, scan_pairs
from gpuga.scans.single import (
    SingleTests,
    assess_variants,
    differential_missingness,
    independent_loci,
)
from gpuga.scans.triples import best_triples
from gpuga.settings import Covariates, Searching
from gpuga.work import Runner


def examine(
    study: Study, status: Status, inside: Flags, weights: Floats, settings: Covariates
) -> SingleTests:
    """Test each variant among the people `inside`, setting aside those missing by status."""
    usable = np.ones(len(study.cohort.variants), bool)
    if study.filled.planes is not study.cohort.planes:
        usable = (
            differential_missingness(study.cohort.planes, status, inside) >= settings.missingness_p
        )
    if not usable.any():
        raise InputError(
            "Every variant's share of missing calls differs between cases and controls, which "
            "would pass for a signal. Drop poorly called people with qc.mind, or set "
            "covariates.missingness_p=0 to go on without that protection."
        )
    return assess_variants(
        study.filled.planes, status, weights, usable, study.confounders, study.genome_wide
    )


class Posed(NamedTuple):
    """A problem for each training set, with what was learnt in posing it."""

    problems: list[Problem]
    tests: list[SingleTests]
    coverage: Coverage | None  # of the last problem's pair scan


def pose(
    study: Study,
    genotypes: Resident,
    status: Status,
    folds: Indices,
    keys: dict[int | None, tuple[int, ...]],
    settings: Searching,
    runner: Runner,
    checkpoint: str,
) -> Posed:
    """Pose a problem for each entry of `keys`: the fold to hold out (or None), and a random key."""
    confounders, linkage = study.confounders, study.filled.linkage
    groups = confounders.groups if settings.validation.group_inner_folds else None
    insides = [np.ones(len(status), bool) if fold is None else folds != fold for fold in keys]
    tasks, tests = [], []
    for inside, key in zip(insides, keys.values(), strict=True):
        weights = confounders.weights(status, inside)
        tasks.append(
            cross_validation(status, settings.validation.folds, key, groups=groups, weights=weights)
        )
        tests.append(examine(study, status, inside, weights, settings.covariates))

    allowed = np.array([each.usable for each in tests])
    for row, each in zip(allowed, tests, strict=True):
        # A significant locus is paired through its lead alone, or its proxies would fill the list.
        row[independent_loci(each, linkage)[1]] = False
    pairs, coverage = NO_PAIRS, None
    if settings.ga.seeds and settings.ga.max_size > 1:
        wanted = affordable(tests, len(status), settings.scan.max_work, genotypes.on_gpu)
        counting = Groups.of(status, confounders.strata, folds - folds.min(), insides)
        plan = PairPlan(
            counting, "joint", min(PAIRS_SCANNED, 4 * allowed.shape[1]), True, allowed, wanted
        )
        pairs = scan_pairs(genotypes, plan, runner, checkpoint).best
        coverage = plan.coverage()

    problems = []
    for at, (task, each) in enumerate(zip(tasks, tests, strict=True)):
        seeds, candidates = None, list[Indices]()
        if settings.ga.seeds:
            seeds = Seeds.of(each.best(20 * SINGLES), pairs.of_task(at), linkage)
            candidates.append(seeds.pairs[:CANDIDATES])
            if settings.ga.max_size > 2:
                candidates.append(
                    best_triples(linkage.planes, task, allowed[at], seeds.pairs, CANDIDATES)
                )
        evidence = Evidence.of(
            task, each, independent_loci(each, linkage, LENIENCY)[0], candidates, linkage
        )
        problems.append(Problem(task, np.flatnonzero(each.usable), evidence, seeds))
    return Posed(problems, tests, coverage)
