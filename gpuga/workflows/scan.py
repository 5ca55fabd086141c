"""`scan`: test every variant and every pair."""

import time
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from gpuga.backends.choice import resident_for
from gpuga.cohort.cohort import Notes
from gpuga.cohort.study import Study, cohort_weights
from gpuga.results.records import PairScan
from gpuga.results.result import Result
from gpuga.results.summary import not_covered
from gpuga.scans.pair_plan import Groups, PairPlan, affordable
from gpuga.scans.pairs import Pairs, scan_pairs
from gpuga.scans.single import ALPHA
from gpuga.scans.statistics import DEGREES_OF_FREEDOM
from gpuga.settings import Scanning
from gpuga.validation.problems import examine
from gpuga.work import Runner
from gpuga.workflows.describing import add_single_scan, base_result
from gpuga.workflows.running import run_distributed

CLOSE_BASES = 1_000_000
CORRELATED_R2 = 0.05


def _pair_table(study: Study, pairs: Pairs, statistic: str, correction: float) -> pd.DataFrame:
    first, second = study.cohort.variants[pairs.first], study.cohort.variants[pairs.second]
    r2 = study.filled.linkage.r2(pairs.first, pairs.second[:, None])[:, 0]
    placed = (
        (first.chromosomes == second.chromosomes) & (first.positions > 0) & (second.positions > 0)
    )
    close = placed & (abs(first.positions - second.positions) <= CLOSE_BASES)
    correlated = r2 > max(CORRELATED_R2, 16 / len(study.cohort.status))
    cautions = np.array(
        ["", "close together", "correlated", "close together and correlated"], object
    )
    return pd.DataFrame(
        {
            "variant_1": first.ids,
            "variant_2": second.ids,
            "statistic": pairs.score / correction,
            "p": special.chdtrc(DEGREES_OF_FREEDOM[statistic], pairs.score / correction),
            "r2": r2,
            "caution": cautions[close + 2 * correlated],
        }
    )


def _scan(study: Study, settings: Scanning, runner: Runner, notes: Notes) -> Result:
    status, wanted = study.cohort.status, settings.scan
    weights = cohort_weights(study.confounders, status, notes)
    tests = examine(study, status, np.ones(len(status), bool), weights, settings.covariates)
    result = base_result("scan", study, weights, settings.backend, notes)
    add_single_scan(result, study, tests, notes)
    if not wanted.top:
        return result

    genotypes = resident_for(settings.backend, study.filled.planes)
    started = time.monotonic()
    groups = Groups.of(
        status, study.confounders.strata, (weights == 0).astype(np.int64), [weights > 0]
    )
    anchors = affordable([tests], len(status), wanted.max_work, genotypes.on_gpu)
    plan = PairPlan(groups, wanted.statistic, wanted.top, False, tests.usable[None], anchors)
    coverage = plan.coverage()
    # `joint` includes the main effects, and with them whatever inflates those.
    correction = (
        tests.correction
        if wanted.statistic == "joint"
        else study.confounders.design_effect(status, weights)
    )
    # Anchors are picked for their single effects, which `joint` counts again.
    threshold = ALPHA / max(
        1, coverage.possible if wanted.statistic == "joint" else coverage.scanned
    )
    plan.significant_from = correction * special.chdtri(
        DEGREES_OF_FREEDOM[wanted.statistic], threshold
    )
    pairs, significant = scan_pairs(genotypes, plan, runner, "pairs")
    seconds = time.monotonic() - started
    result.tables["pairs"] = _pair_table(study, pairs, wanted.statistic, correction)
    result.pair_scan = PairScan(wanted.statistic, *coverage, threshold, significant, seconds)
    if coverage.scanned < coverage.possible:
        notes.add(f"Not covered: {not_covered(*coverage)}.")
    return result


def scan(data: Any = None, **settings: Any) -> Result:
    """Test every variant and every pair, into the tables `variants` and `pairs`.

    Args:
        data: a cohort, or whatever `gpuga.read` takes.
        **settings: as on the command line, nested: `scan={"statistic": "joint", "top": 100}`.
    """
    return run_distributed("scan", Scanning, data, settings, _scan)
