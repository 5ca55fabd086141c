"""From a study and its tests to the parts of a result."""

from typing import Any

import numpy as np

from gpuga.data.arrays import Floats
from gpuga.data.features import SAME_LOCUS_R2
from gpuga.data.notes import SMALLEST_GROUP, Notes, abridged
from gpuga.data.split import Split
from gpuga.models.svm import Batch, BoostModeSvm
from gpuga.prepare.study import Study
from gpuga.results import records
from gpuga.results.sentences import not_covered
from gpuga.results.tables import odds_ratios
from gpuga.scans.association import Association, conditional_loci
from gpuga.scans.findings import Findings
from gpuga.scans.single import assess_variants

_PROXY_R2, _MOST_PROXIES = 0.8, 10
"""The data can hardly tell a marker from a variant with this r2."""


def describe_data(study: Study, weights: Floats, variants: int) -> records.Data:
    """Return the counts of a cohort as it is analysed."""
    outcome, confounders = study.cohort.outcome, study.confounders
    effective_controls, effective_cases = outcome.effective_sizes(weights)
    return records.Data(
        samples=len(outcome),
        cases=outcome.cases,
        controls=outcome.controls,
        variants=variants,
        families=int(np.count_nonzero(np.bincount(confounders.families) > 1)),
        effective_cases=effective_cases,
        effective_controls=effective_controls,
        covariates=confounders.names,
        ancestry_adjusted=study.components is not None,
        ancestry_measured=study.ancestry_measured if len(study.features) else None,
    )


def _sites(study: Study, tests: Association, rows: Any) -> list[records.Site]:
    """Describe some variants."""
    each = study.cohort.variants[rows]
    where = each.ids, each.chromosomes, each.positions, each.counted, each.other
    columns = (
        *where,
        study.features.means[rows] / 2,
        tests.beta[rows],
        tests.se[rows],
        tests.p[rows],
    )
    sites = []
    for *site, beta, se, p in zip(*(column.tolist() for column in columns), strict=True):
        ratio, *ci = odds_ratios(beta, se).tolist()
        effect = (None, p, None) if np.isnan(beta) else (ratio, p, ci)
        sites.append(records.Site(*[*site, *effect]))
    return sites


def ancestry_map(study: Study) -> records.AncestryMap | None:
    """Count the people on a grid of the first two components, if there are two."""
    if study.components is None or study.components.scores.shape[1] < 2:
        return None
    scores = study.components.scores[:, :2]
    # The grid is coarse enough for most people to lie in squares that can be shown.
    squares = int(np.clip(np.sqrt(len(scores) / SMALLEST_GROUP), 4, 24))
    edges = [np.linspace(np.floor(pc.min()), np.ceil(pc.max()), squares + 1) for pc in scores.T]
    classes = study.cohort.outcome.classes[::-1]
    counts = np.array([np.histogramdd(scores[members], edges)[0] for members in classes], int)
    counts *= counts.sum(axis=0) >= SMALLEST_GROUP
    edge_lists = [each.tolist() for each in edges]
    return records.AncestryMap(edge_lists, *counts.tolist()) if counts.any() else None


def note_imputation(study: Study, notes: Notes) -> None:
    """Say how missing calls were imputed, if there were any."""
    if study.imputation.had_missing_calls:
        notes.add("Missing calls are filled from correlated variants, or else with the mode.")


def describe_scan(found: Findings) -> records.SetScan:
    """Return the totals of a scan of pairs or triples."""
    return records.SetScan.of(
        found.statistic,
        found.coverage,
        threshold=found.threshold,
        significant=found.significant,
        seconds=found.seconds,
        clumps=int(found.clumps.max(initial=0)),
    )


def note_coverage(
    pairs: records.SetScan | None, triples: records.SetScan | None, notes: Notes
) -> None:
    """Say what the scans left out, if anything."""
    for heading, text in not_covered(pairs, triples).items():
        notes.add(f"{heading}: {text}.")


def describe_single_scan(study: Study, tests: Association, notes: Notes) -> records.SingleScan:
    """Return, and note, what the single-variant tests excluded and how inflated they were."""
    if excluded := int(np.count_nonzero(~tests.usable)):
        notes.add(
            f"Missingness differs by status: set aside {excluded:,} variants "
            f"({abridged(study.cohort.variants.ids[~tests.usable])}); "
            f"{tests.usable.sum():,} remain."
        )
    before = after = None
    if study.genome_wide:
        planes, outcome = study.features.planes, study.cohort.outcome
        unadjusted = assess_variants(planes, outcome, np.ones(len(outcome)), tests.usable)
        before, after = unadjusted.inflation, tests.inflation
        notes.add(f"Genomic inflation is {before:.2f} before adjustment and {after:.2f} after.")
    polygenic = len(tests.background.variants) if tests.background else None
    scan = records.SingleScan(
        tests.threshold, excluded, before, after, tests.correction, tests.test, polygenic
    )
    if polygenic:
        notes.add(f"Tests allow for a polygenic background of {polygenic:,} variants.")
    if scan.is_corrected:
        notes.add(f"Statistics are divided by {tests.correction:.2f}, for relatives.")
    return scan


def significant_loci(study: Study, tests: Association) -> list[records.Site]:
    """Describe the lead variant of each significant locus."""
    return _sites(study, tests, conditional_loci(study, tests))


def marker_evidence(
    study: Study,
    tests: Association,
    svm: BoostModeSvm,
    split: Split,
    markers: list[int],
    winners: list[list[int]],
) -> list[records.MarkerEvidence]:
    """Say how each marker fares, given the sets that won the outer folds."""
    ids, features = study.cohort.variants.ids, study.features
    without = [[other for other in markers if other != own] for own in markers if len(markers) > 1]
    scores = svm.scores(Batch.of(split, [markers, *without])).values
    costs = scores[0] - (scores[1:] if without else np.array([split.outcome.chance]))
    sites = _sites(study, tests, markers)
    r2_by_marker = features.r2(np.arange(len(features)), np.array(markers)).T
    evidence = []
    for marker, site, cost, r2 in zip(markers, sites, costs.tolist(), r2_by_marker, strict=True):
        r2[marker] = 1
        close = [at for at in np.flatnonzero(r2 >= _PROXY_R2) if at != marker]
        closest = sorted(close, key=lambda at: -r2[at])[:_MOST_PROXIES]
        chosen = sum(bool(r2[winner].max() >= SAME_LOCUS_R2) for winner in winners)
        proxies = {ids[at]: float(r2[at]) for at in closest}
        evidence.append(records.MarkerEvidence(site, chosen if winners else None, proxies, cost))
    return evidence


def risk_grid(
    study: Study, markers: list[int], evidence: list[records.MarkerEvidence]
) -> records.RiskGrid:
    """Count cases and controls by genotype at the three markers that matter most."""
    order = np.argsort([-each.cost_of_dropping for each in evidence], kind="stable")
    leading = [markers[at] for at in order[:3]]
    shape = [3] * len(leading)
    counts = study.cohort.outcome.tally(
        study.features.calls(leading) @ 3 ** np.arange(len(shape))[::-1]
    )
    cells = [
        records.RiskCell(list(genotypes), int(cases), int(controls))
        for genotypes, (controls, cases) in zip(np.ndindex(*shape), counts, strict=False)
        if cases + controls >= SMALLEST_GROUP
    ]
    return records.RiskGrid(study.cohort.variants.ids[leading].tolist(), cells)
