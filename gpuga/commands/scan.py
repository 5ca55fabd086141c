"""`scan`: test every variant and every pair."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd
from scipy import special

from gpuga.commands.arguments import Section, parse_arguments
from gpuga.data.notes import Notes
from gpuga.device import Resident, resolve
from gpuga.prepare.cohort import read_cohort
from gpuga.prepare.covariates import read_covariates
from gpuga.prepare.study import Study, cohort_weights, prepare_study
from gpuga.results import evidence
from gpuga.results.records import PairScan
from gpuga.results.scan import ScanResult
from gpuga.results.tables import ancestry_tables, pair_table, variant_table
from gpuga.run.run import open_run
from gpuga.scans.association import Association, associate
from gpuga.scans.pair_plan import PairPlan, SampleGroups, affordable
from gpuga.scans.pair_refit import PairNull, clumps, explaining_variants, refit_pairs
from gpuga.scans.pairs import scan_pairs
from gpuga.scans.single import ALPHA, usable_variants
from gpuga.scans.statistics import DEGREES_OF_FREEDOM
from gpuga.settings import Scanning, Scoring
from gpuga.work import Runner

_SPARE_PAIRS = 1000
"""The screen ranks pairs a little differently from the refit, so it keeps so many more."""


def scan(
    data: Any = None,
    *,
    scan: Section = None,
    pheno: Section = None,
    groups: str | None = None,
    select: Section = None,
    table: Section = None,
    autosome_count: int | None = None,
    qc: Section = None,
    covariates: Section = None,
    seed: int = Scoring.seed,
    backend: str = Scoring.backend,
    threads: int = Scoring.threads,
    out: str | Path | None = None,
    cluster: str | None = None,
    **more: Any,
) -> ScanResult:
    """Test every variant and every pair, into the tables `variants` and `pairs`.

    `data` is a cohort, or whatever `gpuga.read` takes. The keywords are the settings that
    `gpuga scan --help` lists, nested at the dot: `scan={"statistic": "joint", "top": 100}`.
    """
    data, settings = parse_arguments(Scanning, locals())
    settings = replace(settings, backend=resolve(settings.backend))
    with open_run("scan", settings, input=data) as run:
        if run.earlier_result:
            return cast(ScanResult, run.earlier_result)
        cohort = read_cohort(data, settings)
        notes = Notes(cohort.notes)
        cohort, confounders = read_covariates(cohort, settings, notes)
        study = prepare_study(cohort, confounders, settings.covariates, notes)
        weights = cohort_weights(study, notes)
        evidence.note_imputation(study, notes)

        usable = usable_variants(study, cohort.outcome, weights, settings.covariates)
        tests = associate(study, weights, usable, settings.scan.test)
        single_scan = evidence.describe_single_scan(study, tests, notes)
        loci = evidence.significant_loci(study, tests)
        tables, pair_scan = {"variants": variant_table(study, tests)} | ancestry_tables(study), None
        if settings.scan.top:
            pair_scan, tables["pairs"] = _test_pairs(study, tests, settings, run.runner)
            evidence.note_coverage(pair_scan, notes)

        result = ScanResult(
            single_scan=single_scan,
            loci=[site.id for site in loci],
            locus_details=loci,
            pair_scan=pair_scan,
            tables=tables,
            data=evidence.describe_data(study, weights, int(tests.usable.sum())),
            ancestry_map=evidence.ancestry_map(study),
            backend=settings.backend,
            notes=notes,
            provenance=run.provenance(),
        )
        return run.finish(result)


def _test_pairs(
    study: Study, tests: Association, settings: Scanning, runner: Runner
) -> tuple[PairScan, pd.DataFrame]:
    """Screen the pairs on the null model's residuals, refit the best, and clump those that pass."""
    started, outcome, features = time.monotonic(), study.cohort.outcome, study.features
    statistic, top, null = settings.scan.statistic, settings.scan.top, PairNull.of(tests)
    genotypes = Resident(features.planes, settings.backend)
    groups = SampleGroups.of_residuals(outcome, null.residuals)
    anchors = affordable([tests], len(outcome), settings.scan.max_work, genotypes.on_gpu)
    keep = top if null.is_constant else top + _SPARE_PAIRS
    plan = PairPlan(groups, statistic, keep, False, tests.usable[None], anchors)
    coverage = plan.coverage()
    # The joint test counts the main effects again, by which the anchors were chosen.
    threshold = ALPHA / max(1, coverage.possible if statistic == "joint" else coverage.scanned)
    needed = special.chdtri(DEGREES_OF_FREEDOM[statistic], threshold)
    plan.significant_from = tests.correction * needed
    screened, passed_screen = scan_pairs(genotypes, plan, runner)

    pairs = np.c_[screened.first, screened.second]
    statistics = refit_pairs(features, null, pairs, statistic)
    significant = int((statistics > needed).sum()) + max(0, passed_screen - len(pairs))
    best = np.lexsort((pairs[:, 1], pairs[:, 0], -statistics))[:top]
    pairs, statistics = pairs[best], statistics[best]

    numbers, passing = np.zeros(len(pairs), np.int64), statistics > needed
    numbers[passing] = clumps(features, pairs[passing])
    leads = np.unique(numbers, return_index=True)[1]
    leads = leads[numbers[leads] > 0]
    rivals = np.r_[-1, explaining_variants(study, null, pairs[leads])][numbers]
    seconds = time.monotonic() - started
    summary = PairScan(statistic, *coverage, threshold, significant, seconds, len(leads))
    return summary, pair_table(study, pairs, statistics, statistic, numbers, rivals)
