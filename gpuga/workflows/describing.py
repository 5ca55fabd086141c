"""The parts that several kinds of result share."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from gpuga.backends.base import Backend, Batch
from gpuga.cohort.cohort import SMALLEST_GROUP, Notes
from gpuga.cohort.confounders import Confounders, effective_size
from gpuga.cohort.planes import Floats, Status, allele_counts
from gpuga.cohort.study import Study
from gpuga.cohort.tasks import Task
from gpuga.ifga.fitness import balanced_accuracy
from gpuga.results.records import (
    AncestryMap,
    Data,
    MarkerEvidence,
    RiskCell,
    RiskGrid,
    SingleScan,
    Site,
)
from gpuga.results.result import RESULT_FORMAT, Result
from gpuga.scans.single import SingleTests, assess_variants, independent_loci

PROXY_R2, SAME_SIGNAL_R2 = 0.8, 0.5


def _describe_data(
    status: Status, variants: int, confounders: Confounders, weights: Floats, ancestry: bool
) -> Data:
    """Return the counts of a cohort as it is analysed."""
    cases, controls = (effective_size(weights[status == label]) for label in (1, 0))
    families = int(np.count_nonzero(np.bincount(confounders.groups) > 1))
    total = int(status.sum())
    return Data(
        len(status),
        total,
        len(status) - total,
        variants,
        families,
        cases,
        controls,
        confounders.names,
        ancestry,
    )


def _sites(study: Study, tests: SingleTests, rows: Any) -> list[Site]:
    """Describe some variants."""
    each = study.cohort.variants[rows]
    numbers = study.filled.linkage.means[rows] / 2, tests.odds_ratio[rows], tests.p[rows]
    columns = each.ids, each.chromosomes, each.positions, each.counted, each.other, *numbers
    return [Site(*row) for row in zip(*(column.tolist() for column in columns), strict=True)]


def _ancestry_map(study: Study) -> AncestryMap | None:
    if study.components is None or study.components.scores.shape[1] < 2:
        return None
    scores = study.components.scores[:, :2]
    status = study.cohort.status
    # The grid is coarse enough for most people to lie in squares that can be shown.
    squares = int(np.clip(np.sqrt(len(status) / SMALLEST_GROUP), 4, 24))
    edges = [np.linspace(np.floor(pc.min()), np.ceil(pc.max()), squares + 1) for pc in scores.T]
    counts = np.array([np.histogramdd(scores[status == label], edges)[0] for label in (1, 0)], int)
    counts *= counts.sum(axis=0) >= SMALLEST_GROUP
    return (
        AncestryMap([each.tolist() for each in edges], *counts.tolist()) if counts.any() else None
    )


def base_result(verb: str, study: Study, weights: Floats, backend: str, notes: Notes) -> Result:
    """Return a result that describes the study."""
    cohort = study.cohort
    if verb != "explain" and study.filled.planes is not cohort.planes:
        notes.add("Missing calls are filled from correlated variants, or else with the mode.")
    data = _describe_data(
        cohort.status,
        len(cohort.variants),
        study.confounders,
        weights,
        study.components is not None,
    )
    return Result(
        RESULT_FORMAT, verb, data, backend, ancestry_map=_ancestry_map(study), notes=notes
    )


def add_single_scan(result: Result, study: Study, tests: SingleTests, notes: Notes) -> None:
    """Add the single-variant tests and the significant loci to a result."""
    variants, status = study.cohort.variants, study.cohort.status
    if set_aside := int(np.count_nonzero(~tests.usable)):
        notes.add(
            f"Missingness differs by status: set aside {set_aside:,} variants; "
            f"{tests.usable.sum():,} remain."
        )
        result.data = replace(result.data, variants=int(tests.usable.sum()))
    before = after = None
    if study.genome_wide:
        before = assess_variants(
            study.filled.planes, status, np.ones(len(status)), tests.usable
        ).inflation
        after = tests.inflation
        notes.add(f"Genomic inflation is {before:.2f} before adjustment and {after:.2f} after.")
    if tests.correction > 1.005:
        notes.add(
            f"Single-variant statistics are divided by {tests.correction:.2f}, for inflation or "
            "relatives."
        )
    result.single_scan = SingleScan(tests.threshold, set_aside, before, after, tests.correction)
    result.locus_details = _sites(study, tests, independent_loci(tests, study.filled.linkage)[0])
    result.loci = [site.id for site in result.locus_details]
    figures = {
        "odds_ratio": tests.odds_ratio,
        "statistic": tests.trend,
        "p_trend": special.chdtrc(1, tests.trend),
        "p_genotypic": special.chdtrc(2, tests.genotypic),
        "p": tests.p,
    }
    result.tables["variants"] = pd.DataFrame(
        {
            "variant": variants.ids,
            "chromosome": variants.chromosomes,
            "position": variants.positions,
            "minor": variants.counted,
            "major": variants.other,
            "frequency": study.filled.linkage.means / 2,
            **{name: np.where(tests.usable, values, np.nan) for name, values in figures.items()},
        }
    )


def add_marker_evidence(
    result: Result,
    study: Study,
    tests: SingleTests,
    backend: Backend,
    task: Task,
    loci: list[int],
    winners: list[list[int]],
) -> None:
    """Add the markers to a result, with how each fares; `winners` are the outer folds' sets."""
    variants, linkage = study.cohort.variants, study.filled.linkage
    without = [[other for other in loci if other != locus] for locus in loci if len(loci) > 1]
    scores = balanced_accuracy(backend.score(Batch.of(task, [loci, *without])))
    costs = scores[0] - (scores[1:] if without else np.array([0.5]))
    r2 = linkage.r2(np.arange(len(variants)), np.array(loci)).T
    result.markers = variants.ids[loci].tolist()
    result.marker_evidence = []
    for locus, site, cost, row in zip(
        loci, _sites(study, tests, loci), costs.tolist(), r2, strict=True
    ):
        row[locus] = 1
        close = [at for at in np.flatnonzero(row >= PROXY_R2) if at != locus]
        proxies = {
            variants.ids[at]: float(row[at]) for at in sorted(close, key=lambda at: -row[at])[:10]
        }
        chosen = (
            sum(bool(row[winner].max() >= SAME_SIGNAL_R2) for winner in winners)
            if winners
            else None
        )
        result.marker_evidence.append(MarkerEvidence(site, chosen, proxies, cost))

    leading = [loci[at] for at in np.argsort(-costs, kind="stable")[:3]]
    calls = allele_counts(study.filled.planes[leading], len(task.status))
    counts = np.zeros((*[3] * len(leading), 2), np.int64)
    np.add.at(counts, (*calls, study.cohort.status), 1)
    shown = [cell for cell in np.ndindex(counts.shape[:-1]) if counts[cell].sum() >= SMALLEST_GROUP]
    cells = [RiskCell(list(cell), int(counts[cell][1]), int(counts[cell][0])) for cell in shown]
    result.risk_grid = RiskGrid(variants.ids[leading].tolist(), cells)
