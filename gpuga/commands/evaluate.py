"""`evaluate`: cross-validate a given marker set."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from gpuga.commands.arguments import Section, parse_arguments
from gpuga.data.notes import Notes, abridged
from gpuga.device import Resident
from gpuga.errors import InputError, SettingsError
from gpuga.models.backends import check_on_cpu, make_svm
from gpuga.models.svm import Batch
from gpuga.prepare.cohort import read_cohort
from gpuga.prepare.covariates import read_covariates
from gpuga.prepare.study import cohort_weights, prepare_study
from gpuga.results import evidence
from gpuga.results.evaluate import EvaluateResult
from gpuga.results.model import store_svm
from gpuga.results.sentences import CHOSEN_ELSEWHERE
from gpuga.results.tables import ancestry_tables
from gpuga.run.run import open_run
from gpuga.scans.association import associate
from gpuga.scans.single import usable_variants
from gpuga.settings import MAX_SET_SIZE, Evaluating, Scoring
from gpuga.validate.folds import cross_validation
from gpuga.validate.held_out import Evaluator
from gpuga.validate.self_test import resolve


def evaluate(
    data: Any = None,
    markers: Iterable[str] = (),
    *,
    svm: Section = None,
    validation: Section = None,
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
    **more: Any,
) -> EvaluateResult:
    """Cross-validate BoostMode-SVM on `markers`, which is fair only if they were chosen elsewhere.

    `data` is a cohort, or whatever `gpuga.read` takes, and `markers` are 1 to 20 variant ids. The
    keywords are the settings that `gpuga evaluate --help` lists, nested at the dot.
    """
    data, settings = parse_arguments(Evaluating, locals())
    if not 0 < len(set(settings.markers)) == len(settings.markers) <= MAX_SET_SIZE:
        raise SettingsError(
            f"markers takes 1 to {MAX_SET_SIZE} different variant ids, as in markers=[rs1,rs2]; "
            f"received {settings.markers}."
        )
    settings = replace(settings, backend=resolve(settings.backend))
    with open_run("evaluate", settings, input=data) as run:
        if run.earlier_result:
            return cast(EvaluateResult, run.earlier_result)
        cohort = read_cohort(data, settings)
        notes = Notes(cohort.notes)
        cohort, confounders = read_covariates(cohort, settings, notes)
        study = prepare_study(cohort, confounders, settings.covariates, notes)
        outcome, families, ids = cohort.outcome, study.confounders.families, cohort.variants.ids
        chosen = sorted(cohort.variants.find(settings.markers))
        weights = cohort_weights(study, notes)
        evidence.note_imputation(study, notes)

        usable = usable_variants(study, outcome, weights, settings.covariates)
        if unsound := [ids[marker] for marker in chosen if not usable[marker]]:
            raise InputError(
                "The share of missing calls differs between cases and controls at "
                f"{abridged(unsound)}, which would pass for a signal. Leave that out, or set "
                "covariates.missingness_p=0 to go on regardless."
            )

        folds, key = settings.validation.folds, (settings.seed, 0)
        split = cross_validation(outcome, folds, key, families=families, weights=weights)
        genotypes = Resident(study.features.planes, settings.backend)
        model = make_svm(genotypes, settings.svm)
        decisions = model.held_out_decisions(split, chosen)
        evaluator = Evaluator(outcome, weights, families, split.fold)
        held_out = evaluator.figures(decisions)
        claimed = np.array([held_out.balanced_accuracy])
        check_on_cpu(genotypes, settings.svm, Batch.of(split, [chosen]), claimed)

        tests = associate(study, weights, usable, markers=chosen, markers_only=True)
        by_marker = evidence.marker_evidence(study, tests, model, split, chosen, [])
        result = EvaluateResult(
            markers=ids[chosen].tolist(),
            model=store_svm(study, chosen, model.fit(split, chosen), held_out),
            marker_evidence=by_marker,
            risk_grid=evidence.risk_grid(study, chosen, by_marker),
            signal=held_out.signal,
            held_out=held_out,
            roc=evaluator.roc(decisions),
            tables=ancestry_tables(study),
            caution=CHOSEN_ELSEWHERE,
            data=evidence.describe_data(study, weights, len(ids)),
            ancestry_map=evidence.ancestry_map(study),
            backend=settings.backend,
            notes=notes,
            provenance=run.provenance(),
        )
        return run.finish(result)
