"""`evaluate`: cross-validate a given marker set."""

from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np

from gpuga import progress
from gpuga.arrays import Floats
from gpuga.commands.arguments import command
from gpuga.commands.modelling import by_fold_of, described_model, held_out_figures, modelled_cohort
from gpuga.discovery.search import fit_given
from gpuga.discovery.variants import Backgrounds, fitted_variants, ranked_variants
from gpuga.errors import InputError, SettingsError
from gpuga.genotypes import Resident
from gpuga.ifga.svm.backends import check_on_cpu, make_svm
from gpuga.ifga.svm.model import Batch
from gpuga.notes import Notes, abridged
from gpuga.predictors.learners import Learner, SvmLearner
from gpuga.prepare.call_quality import usable_variants
from gpuga.prepare.cohort import read_cohort
from gpuga.prepare.study import Study, prepare_study
from gpuga.report.evaluate import EvaluateReport
from gpuga.report.sentences import CHOSEN_ELSEWHERE
from gpuga.results import evidence, plotted
from gpuga.results.cohort_table import cohort_table
from gpuga.results.exposures import exposure_tables
from gpuga.results.genetic_models import genetic_model_tables
from gpuga.results.tables import ancestry_tables
from gpuga.run.run import open_run
from gpuga.settings import MAX_MARKERS, MAX_SET_SIZE, Evaluating
from gpuga.stats.added import evaluator_of, pooled_figures
from gpuga.stats.folds import cross_validation
from gpuga.stats.null_fit import fit_null, noted_null
from gpuga.stats.null_model import NullModel
from gpuga.stats.split import Split
from gpuga.validate.self_test import resolve


@command(Evaluating, "data", "markers")
def evaluate(settings: Evaluating, data: Any = None) -> EvaluateReport:
    """Cross-validate a model of `markers`, which is fair only if they were chosen elsewhere.

    `data` is a cohort, or whatever `gpuga.read` takes, and `markers` are variant ids. The
    keywords are the settings that `gpuga evaluate --help` lists, nested at the dot.
    """
    most = MAX_SET_SIZE if settings.predictor == "svm" else MAX_MARKERS
    if not 0 < len(set(settings.markers)) == len(settings.markers) <= most:
        raise SettingsError(
            f"markers takes 1 to {most} different variant ids, as in markers=[rs1,rs2]; "
            f"received {settings.markers}."
        )
    settings = replace(settings, backend=resolve(settings.backend))
    with open_run("evaluate", settings, input=data) as run:
        if run.earlier_result:
            return cast(EvaluateReport, run.earlier_result)
        cohort = read_cohort(data, settings, expendable=True)
        notes = Notes(cohort.notes)
        modelled = modelled_cohort(cohort, settings, notes)
        study = prepare_study(modelled, settings.covariates, notes, run.placement)
        families, ids = study.confounders.families, study.cohort.variants.ids
        chosen = sorted(study.cohort.variants.find(settings.markers))
        null = noted_null(study.confounders, study.cohort.response, notes)
        evidence.note_imputation(study, notes)

        usable = usable_variants(study, null, settings.covariates)
        if unsound := [ids[marker] for marker in chosen if not usable[marker]]:
            raise InputError(
                "The share of missing or uncertain calls differs between cases and controls at "
                f"{abridged(unsound)}, which would pass for a signal. Leave that out, or set "
                "covariates.missingness_p=0 to go on regardless."
            )

        folds, key = settings.validation.folds, (settings.seed, 0)
        split = cross_validation(null.labels, folds, key, families=families, weights=null.weights)
        method = _by_svm if settings.predictor == "svm" else _by_terms
        learnt_on, learner, decisions, costs = method(study, null, split, chosen, settings)
        evaluator = evaluator_of(null, families, split.fold)
        held_out = held_out_figures(null, evaluator, decisions, learner)

        (adjusted,) = Backgrounds(study, settings.covariates, settings.backend).added_to(
            {null: usable}
        )
        ranked = ranked_variants(study, adjusted, usable, "additive")
        tests = fitted_variants(study, ranked, chosen, table=False)
        by_marker = evidence.marker_evidence(study, tests, chosen, costs, [])
        records, model = described_model(study, learnt_on, learner, [], held_out)
        result = EvaluateReport(
            markers=ids[chosen].tolist(),
            terms=records,
            model=model,
            marker_evidence=by_marker,
            risk_grid=plotted.risk_grid(study, chosen, by_marker),
            signal=held_out.signal,
            held_out=held_out,
            roc=evaluator.roc(decisions),
            risk_groups=plotted.risk_groups(null, decisions, settings.predictor == "terms"),
            interaction_grids=plotted.term_grids(study, records),
            tables={"cohort": cohort_table(study)}
            | ancestry_tables(study)
            | genetic_model_tables(study, adjusted, chosen)
            | exposure_tables(study, tests, chosen, only_markers=True),
            caution=CHOSEN_ELSEWHERE,
            data=evidence.describe_data(study, null, len(ids)),
            ancestry_map=plotted.ancestry_map(study),
            backend=settings.backend,
            notes=notes,
            provenance=run.provenance(),
        )
        return run.finish(result)


class _Assessed(NamedTuple):
    """A predictor of everyone, and the decision values of those without each fold."""

    learnt_on: Study
    learner: Learner
    decisions: Floats
    costs_of_dropping: Floats


def _by_svm(
    study: Study, null: NullModel, split: Split, markers: list[int], settings: Evaluating
) -> _Assessed:
    genotypes = Resident(study.features, settings.backend)
    learner = SvmLearner(make_svm(genotypes, settings.svm), study.features, split, markers)
    decisions = learner.svm.held_out_decisions(split, markers)
    claimed = np.array([pooled_figures(null, decisions).value])
    check_on_cpu(genotypes, settings.svm, Batch.of(split, [markers]), claimed)
    return _Assessed(study, learner, decisions, learner.costs_of_dropping())


def _by_terms(
    study: Study, null: NullModel, split: Split, markers: list[int], settings: Evaluating
) -> _Assessed:
    rows = sorted({*markers, *study.included})
    few, by_fold = study.narrowed(rows), list[Floats]()
    trained = [
        fit_null(study.confounders, study.cohort.response, split.fold != fold)
        for fold in range(split.folds)
    ]
    backgrounds = Backgrounds(few, settings.covariates, settings.backend)
    *nulls, whole = backgrounds.added_to(dict.fromkeys([*trained, null], np.ones(len(rows), bool)))
    with progress.stage("Cross-validating") as update:
        for fold, each in enumerate(nulls):
            update(fold, split.folds)
            by_fold.append(fit_given(few, each, split.fold, settings).decisions())
    learner = fit_given(few, whole, split.fold, settings)
    costs = dict(zip(learner.markers, learner.costs_of_dropping(), strict=True))
    own = np.array([costs.get(rows.index(each), 0.0) for each in markers])
    return _Assessed(few, learner, by_fold_of(split.fold, by_fold), own)
