"""`explain`: each marker's contribution, and the subgroups that the markers define."""

from dataclasses import replace
from typing import Any, cast

import numpy as np
import pandas as pd

from gpuga.arrays import Floats
from gpuga.commands.arguments import command, model_of
from gpuga.errors import SettingsError
from gpuga.genotypes import Genotypes
from gpuga.io.formats.file_sets import locate_all
from gpuga.io.loading import request_for
from gpuga.io.request import Request
from gpuga.notes import Notes
from gpuga.prepare.cohort import read_cohort
from gpuga.prepare.covariates import read_covariates
from gpuga.prepare.study import prepare_study
from gpuga.report.explain import ExplainReport
from gpuga.report.sentences import CHOSEN_ELSEWHERE, with_interval
from gpuga.results.evidence import describe_data
from gpuga.results.files import by_sample
from gpuga.results.model import MODEL_FORMAT, StoredModel, load_model, panel_of, stored_variants
from gpuga.results.plotted import ancestry_map
from gpuga.results.result import Result
from gpuga.run.run import open_run
from gpuga.settings import Explaining
from gpuga.stats.cohort import Cohort
from gpuga.stats.figures import Evaluator
from gpuga.stats.folds import outer_folds
from gpuga.stats.null_fit import noted_null
from gpuga.subgroups.columns import Column
from gpuga.subgroups.cross_validation import Fitted, cross_validate
from gpuga.subgroups.description import describe_contributions, describe_subgroups, reference_table
from gpuga.subgroups.hyperplane import Solver, is_separable
from gpuga.subgroups.interactions import hidden_interactions
from gpuga.subgroups.markers import chosen_markers
from gpuga.subgroups.model import SubgroupModel, fit_subgroups
from gpuga.subgroups.user_scoring import with_user_scoring
from gpuga.validate.self_test import resolve


@command(Explaining, "data")
def explain(settings: Explaining, data: Any = None, model: Result | None = None) -> ExplainReport:
    """Weigh each marker's difference from a healthy reference, and split people into subgroups.

    `data` is a cohort, a genotype file, or a table or frame that mixes markers of any kind. The
    keywords are the settings that `gpuga explain --help` lists, nested at the dot; `model` may
    also be a search's result.
    """
    in_memory = model_of(model)
    searched = in_memory or (load_model(settings.model) if settings.model else None)
    if searched and searched.explainer:
        raise SettingsError(
            "model= takes the model of a search, and this one is an explanation's. Use markers= "
            "instead."
        )
    # Only cuML has a linear solver for the GPU.
    use_cuml = settings.backend != "auto" and resolve(settings.backend) == "cuml"
    settings = replace(settings, backend="cuml" if use_cuml else "cpu")
    with open_run("explain", settings, input=data, model=in_memory) as run:
        if run.earlier_result:
            return cast(ExplainReport, run.earlier_result)
        cohort = read_cohort(data, settings, _request(settings))
        notes = Notes(cohort.notes)
        adjusted = read_covariates(cohort.as_binary("explain", notes), settings, notes)
        study = prepare_study(adjusted, settings.covariates, notes)
        cohort, confounders, null = (
            study.cohort,
            study.confounders,
            noted_null(study.confounders, study.cohort.response, notes),
        )
        outcome, weights = cohort.outcome, null.weights
        wanted = list(dict.fromkeys([*(searched.markers if searched else []), *settings.markers]))
        columns, snps = chosen_markers(
            cohort, weights, wanted, _is_table(data, settings), settings, notes
        )
        names = [column.name for column in columns]
        stored = stored_variants(snps, list(range(len(snps.variants))))
        panel = panel_of(stored, len(snps.variants), [])
        columns, user_scoring = with_user_scoring(columns, panel, settings, notes)

        count = settings.validation.folds
        folds = outer_folds(
            outcome, confounders.families, null.inside, count, settings.seed, "validation.folds"
        )
        evaluator = Evaluator(outcome, weights, confounders.families, folds)
        solver = Solver(settings.svm, use_cuml)

        def fit(weights: Floats) -> SubgroupModel:
            return fit_subgroups(
                columns, outcome, weights, user_scoring, solver, settings.subgroups
            )

        found = cross_validate(columns, evaluator, confounders, fit)
        final, held_out = found.final.model, evaluator.figures(found.decisions)
        vectors = final.scores(columns)
        separable = is_separable(vectors[weights > 0], outcome[weights > 0])
        if settings.svm.margin == "hard" and not separable:
            notes.add(
                "No hyperplane separates the classes, so the margin is soft wherever none does."
            )

        correction = confounders.design_effect(null.residuals)
        result = ExplainReport(
            markers=names,
            model=StoredModel(MODEL_FORMAT, names, stored, explainer=final, held_out=held_out),
            signal=held_out.signal,
            held_out=held_out,
            roc=evaluator.roc(found.decisions),
            caution=_caution(searched, cohort, settings.markers),
            separable=separable,
            contributions=describe_contributions(found, columns),
            subgroups=describe_subgroups(found, columns, outcome, weights),
            subgroups_held_out=evaluator.figures(found.subgroup_decisions),
            hidden_interactions=hidden_interactions(columns, outcome, weights, correction),
            tables=_tables(snps, found.final, columns, vectors),
            data=describe_data(study, null, len(columns)),
            ancestry_map=ancestry_map(study),
            backend=settings.backend,
            notes=notes,
            provenance=run.provenance(),
        )
        return run.finish(result)


def _request(settings: Explaining) -> Request:
    request, kinds = request_for(settings), settings.kinds
    request.mixed = True
    request.surely_genotypes = frozenset(kinds.snp)
    request.not_genotypes |= {*kinds.alleles, *kinds.measurement, *kinds.category}
    return request


def _is_table(data: Any, settings: Explaining) -> bool:
    """Say whether the input's other columns are markers too, as a pedigree's are not."""
    if isinstance(data, Genotypes):
        return "PAT" not in data.samples.columns
    return data is not None or locate_all(settings.input, settings.sample_file)[0].format == "table"


def _caution(searched: StoredModel | None, cohort: Cohort, markers: list[str]) -> str | None:
    if searched is None:
        return CHOSEN_ELSEWHERE if markers else None
    text = "this figure is optimistic if the search that chose the markers saw any of these people."
    calls = cohort.calls[cohort.variants.find(searched.markers)]
    if searched.was_trained_on(calls):
        text = "this figure is optimistic, because a search chose the markers on these same people."
    if searched.held_out:
        text += f" The search's own held-out figure is {with_interval(searched.held_out)}"
    return text


def _tables(
    snps: Genotypes, fitted: Fitted, columns: list[Column], vectors: Floats
) -> dict[str, pd.DataFrame]:
    model, samples = fitted.model, snps.samples
    reference = reference_table(model, columns)
    if (genes := snps.genes_near(snps.variants)) is not None:
        near = dict(zip(snps.variants.ids, genes, strict=True))
        reference["gene"] = [near.get(name, "") for name in reference["marker"]]
    headings = [heading for scorer in model.scorers for heading in scorer.headings]
    subgroups = np.array([leaf.name for leaf in model.leaves], object)[fitted.leaves]
    by_marker = zip((each.name for each in columns), model.contributions(vectors).T, strict=True)
    contributions = {"decision": fitted.decisions, "subgroup": subgroups, **dict(by_marker)}
    return {
        "reference": reference,
        "scores": by_sample(samples, dict(zip(headings, vectors.T, strict=True))),
        "contributions": by_sample(samples, contributions),
    }
