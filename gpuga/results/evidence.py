"""From a study and its tests to the parts of a result."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gpuga.arrays import Floats
from gpuga.discovery.listing import Listing
from gpuga.genotypes import SAME_LOCUS_R2
from gpuga.notes import Notes, abridged, counted
from gpuga.predictors.learners import TermLearner
from gpuga.prepare.components import DENOISED
from gpuga.prepare.study import Study
from gpuga.results import records
from gpuga.results.coverage import not_covered
from gpuga.stats.association import SingleTests
from gpuga.stats.clumping import lead_variants
from gpuga.stats.cohort import Cohort
from gpuga.stats.confounders import Confounders
from gpuga.stats.descriptive import class_sizes, is_piled, read_with, reported_effects
from gpuga.stats.effects import estimates
from gpuga.stats.loci import Loci
from gpuga.stats.null_fit import fit_null
from gpuga.stats.null_model import NullModel
from gpuga.stats.score_tests import inflation
from gpuga.stats.terms import Term, Tested

_BEST_VARIANTS = 10
_PROXY_R2, _MOST_PROXIES = 0.8, 10
"""The data can hardly tell a marker from a variant with this r2."""


def _read_with(cohort: Cohort) -> dict[str, Any]:
    """Return the settings that shaped a cohort, which an earlier call may have read."""
    settings = cohort.filters | read_with(cohort.response)
    if cohort.genes is not None:
        settings |= {
            "genes.file": Path(cohort.genes.label).name,
            "genes.window": cohort.genes.window,
        }
    return settings


def describe_data(study: Study, null: NullModel, variants: int) -> records.Data:
    """Return the counts of a cohort as it is analysed."""
    outcome, confounders = study.cohort.response, study.confounders
    return records.Data(
        samples=len(outcome),
        **class_sizes(outcome, null.weights)._asdict(),
        variants=variants,
        families=int(np.count_nonzero(np.bincount(confounders.families) > 1)),
        covariates=[name for name in confounders.names if not name.endswith(DENOISED)],
        ancestry_adjusted=study.components is not None,
        ancestry_measured=study.ancestry_measured if len(study.features) else None,
        trait=study.cohort.status_column,
        filters=_read_with(study.cohort),
        imputed=study.cohort.calls.imputed,
        ranked=null.on_own_scale is not None and not is_piled(null),
        relatives_apart=study.relatives_apart,
        piled=is_piled(null),
        sex_linked=len(study.cohort.sex_linked),
        by_map=study.by_map,
        trios=study.trio_count,
        by_transmission=study.by_transmission,
    )


def effect_record(study: Study, label: str, beta: Any, se: Any) -> records.Effect:
    """Describe an effect with its interval."""
    ratio, *ci = reported_effects(study.cohort.response, beta, se).tolist()
    return records.Effect(label, beta, None if math.isnan(ratio) else ratio, ci)


def sites(study: Study, tests: SingleTests, rows: Any) -> list[records.Site]:
    """Describe some variants."""
    each = study.cohort.variants[rows]
    where = each.ids, each.chromosomes, each.positions, each.counted, each.other
    columns = (
        *where,
        study.features.means[rows] / 2,
        tests.figures.beta[rows],
        tests.figures.se[rows],
        tests.p[rows],
    )
    found = []
    for *site, beta, se, p in zip(*(column.tolist() for column in columns), strict=True):
        effect = effect_record(study, "", beta, se)
        figures = (None, p) if np.isnan(beta) else (effect.odds_ratio, p, effect.ci, beta)
        found.append(records.Site(*[*site, *figures]))
    if (genes := study.cohort.genes_near(each)) is None:
        return found
    return [replace(site, gene=gene) for site, gene in zip(found, genes, strict=True)]


def note_imputation(study: Study, notes: Notes) -> None:
    """Say how missing calls were imputed, if there were any."""
    if study.by_map:
        notes.add(
            "Missing calls have their expected values, given the flanking markers and the map."
        )
    elif study.imputation.had_missing_calls:
        notes.add("Missing calls are filled from correlated variants, or else with the mode.")


def describe_scan(found: Listing) -> records.SetScan:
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
    """Note what the scans left out, if anything. The summary says it, so the log need not."""
    for heading, text in not_covered(pairs, triples).items():
        notes.append(f"{heading}: {text}.")


def describe_single_scan(
    study: Study, tests: SingleTests, loci: Loci, notes: Notes
) -> records.SingleScan:
    """Return, and note, what the single-variant tests excluded and how inflated they were."""
    if excluded := int(np.count_nonzero(~tests.usable)):
        imputed = study.cohort.calls.imputed
        notes.add(
            f"Missingness {'or imputation quality ' * imputed}differs by status: set aside "
            f"{counted(excluded, 'variant')} "
            f"({abridged(study.cohort.variants.ids[~tests.usable])}); "
            f"{counted(tests.usable.sum(), 'remains', 'remain')}."
        )
    before = after = None
    if study.genome_wide:
        alone = fit_null(Confounders(study.confounders.families), study.cohort.response)
        before = inflation(
            alone.scores(study.features, np.flatnonzero(tests.usable)).tested().trend
        )
        after = tests.inflation
        notes.append(f"Genomic inflation is {before:.2f} before adjustment and {after:.2f} after.")
    if len(left_off := lead_variants(study.features, loci.others(tests, study.features)[1])):
        notes.add(
            "Significant alone, but not beside the stronger loci, and so no locus: "
            f"{abridged(study.cohort.variants.ids[left_off])}."
        )
    polygenic = tests.null.background.size if tests.null.background else None
    correction = tests.null.around([0]).correction
    if study.by_transmission:
        polygenic, correction = None, 1.0
    scan = records.SingleScan(
        tests.threshold, excluded, before, after, correction, tests.test, polygenic
    )
    if polygenic:
        notes.add(f"Tests allow for a polygenic background of {polygenic:,} variants.")
    if scan.is_corrected:
        notes.add(f"Statistics are divided by {scan.correction:.2f}, for relatives.")
    return scan


def best_variants(study: Study, tests: SingleTests) -> list[records.Site]:
    """Describe the variants with the lowest p-values, significant or not."""
    return sites(study, tests, tests.best(_BEST_VARIANTS))


def explanation(study: Study, tested: Tested) -> str | None:
    """Name the main effect that may be all that an interaction shows, if there is one."""
    if tested.rival is not None:
        return str(study.sites.ids[tested.rival])
    return "an untyped variant" if tested.linked else None


def term_records(
    study: Study, learner: TermLearner, folds: list[TermLearner]
) -> list[records.TermRecord]:
    """Describe a learner's terms, given the learners of the outer folds."""

    def is_like(term: Term, other: Term) -> bool:
        r2 = study.members.r2(np.array(term.members), np.array(other.members))
        return term.order == other.order and bool((r2.max(axis=1) >= SAME_LOCUS_R2).all())

    given, described = [each.term for each in learner.terms if each.significant], []
    for tested in learner.terms:
        term = tested.term
        found = estimates(learner.tester, term, [each for each in given if each != term])
        chosen = sum(any(is_like(term, each.term) for each in fold.terms) for fold in folds)
        genes = study.cohort.genes_near(study.sites[list(term.members)])
        record = records.TermRecord(
            members=study.sites.ids[list(term.members)].tolist(),
            form=term.form,
            statistic=round(tested.statistic, 6),
            degrees_of_freedom=tested.freedom,
            p=max(1e-300, math.exp(tested.log_p)),
            threshold=math.exp(tested.log_threshold),
            significant=tested.is_finding,
            effects=[effect_record(study, *each) for each in found],
            folds_chosen=chosen if folds else None,
            genes=None if genes is None else genes.tolist(),
            scale_dependent=tested.scale_dependent,
            explained_by=explanation(study, tested),
        )
        described.append(record)
    return described


def marker_evidence(
    study: Study, tests: SingleTests, markers: list[int], costs: Floats, winners: list[list[int]]
) -> list[records.MarkerEvidence]:
    """Say how each marker fares, given the costs of dropping them and the outer folds' markers."""
    ids, features = study.cohort.variants.ids, study.features
    described = sites(study, tests, markers)
    evidence = []
    for marker, site, cost in zip(markers, described, costs.tolist(), strict=True):
        r2 = np.zeros(len(features))
        near = study.cohort.variants.beside(marker, np.arange(len(features)))
        r2[near] = features.r2(near, np.array([marker]))[:, 0]
        r2[marker] = 1
        close = [at for at in np.flatnonzero(r2 >= _PROXY_R2) if at != marker]
        closest = sorted(close, key=lambda at: -r2[at])[:_MOST_PROXIES]
        chosen = sum(bool(r2[winner].max(initial=0) >= SAME_LOCUS_R2) for winner in winners)
        proxies = {ids[at]: float(r2[at]) for at in closest}
        evidence.append(records.MarkerEvidence(site, chosen if winners else None, proxies, cost))
    return evidence
