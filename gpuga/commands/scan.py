"""`scan`: test every variant and every pair."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd
from scipy import special

from gpuga.commands.arguments import Section, parse_arguments
from gpuga.data.arrays import Floats
from gpuga.data.notes import Notes
from gpuga.device import Resident, resolve
from gpuga.prepare.cohort import read_cohort
from gpuga.prepare.covariates import read_covariates
from gpuga.prepare.study import Study, cohort_weights, prepare_study
from gpuga.results import evidence
from gpuga.results.records import PairScan
from gpuga.results.scan import ScanResult
from gpuga.run.run import open_run
from gpuga.scans.pair_plan import PairPlan, SampleGroups, affordable
from gpuga.scans.pairs import scan_pairs
from gpuga.scans.single import ALPHA, SingleTests, single_variant_tests
from gpuga.scans.statistics import DEGREES_OF_FREEDOM
from gpuga.settings import Scanning, Scoring
from gpuga.work import Runner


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

        everyone = np.ones(len(weights), bool)
        tests = single_variant_tests(study, cohort.outcome, everyone, weights, settings.covariates)
        single_scan = evidence.describe_single_scan(study, tests, notes)
        loci = evidence.significant_loci(study, tests)
        tables, pair_scan = {"variants": evidence.variant_table(study, tests)}, None
        if settings.scan.top:
            pair_scan, tables["pairs"] = _test_pairs(study, weights, tests, settings, run.runner)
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
    study: Study, weights: Floats, tests: SingleTests, settings: Scanning, runner: Runner
) -> tuple[PairScan, pd.DataFrame]:
    started, outcome, statistic = time.monotonic(), study.cohort.outcome, settings.scan.statistic
    genotypes = Resident(study.features.planes, settings.backend)
    weightless = (weights == 0).astype(np.int64)
    groups = SampleGroups.of(outcome, study.confounders.strata, weightless, [weights > 0])
    anchors = affordable([tests], len(outcome), settings.scan.max_work, genotypes.on_gpu)
    plan = PairPlan(groups, statistic, settings.scan.top, False, tests.usable[None], anchors)
    coverage = plan.coverage()
    if statistic == "joint":
        # This counts the main effects again: whatever inflates them, and the choice of anchors.
        correction, tested = tests.correction, coverage.possible
    else:
        correction, tested = study.confounders.design_effect(outcome, weights), coverage.scanned
    threshold = ALPHA / max(1, tested)
    plan.significant_from = correction * special.chdtri(DEGREES_OF_FREEDOM[statistic], threshold)
    pairs, significant = scan_pairs(genotypes, plan, runner)
    summary = PairScan(statistic, *coverage, threshold, significant, time.monotonic() - started)
    return summary, evidence.pair_table(study, pairs, statistic, correction)
