"""`explain`: each marker's contribution, and the subgroups that the markers define."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from gpuga.backends.choice import resolve
from gpuga.cohort.cohort import Cohort, Notes
from gpuga.cohort.study import cohort_weights
from gpuga.errors import SettingsError
from gpuga.io import formats
from gpuga.io.alignment import Panel
from gpuga.io.loading import load_cohort, request_for
from gpuga.results import explained
from gpuga.results.model import (
    MODEL_FORMAT,
    StoredModel,
    given_model,
    load_model,
    panel_of,
    stored_variants,
)
from gpuga.results.result import Result
from gpuga.results.summary import with_interval
from gpuga.schema import build
from gpuga.settings import Explaining, Sourcing
from gpuga.subgroups import explainer
from gpuga.subgroups.columns import CATEGORY, Column, with_labels_of, with_rare_labels_pooled
from gpuga.subgroups.hyperplane import Solver, is_separable
from gpuga.subgroups.interactions import hidden_interactions
from gpuga.validation.explanation import cross_validate
from gpuga.validation.held_out import Judge, outer_folds
from gpuga.workflows.describing import base_result
from gpuga.workflows.evaluate import CAUTION
from gpuga.workflows.markers import chosen_markers
from gpuga.workflows.new_people import columns_like, read_for_model
from gpuga.workflows.read import frame_library, split_source
from gpuga.workflows.running import run_verb
from gpuga.workflows.score_tables import score_tables
from gpuga.workflows.studying import open_study


def _load(data: Any, settings: Explaining) -> tuple[Cohort, bool]:
    """Return the cohort, and whether its other columns are markers too."""
    if isinstance(data, Cohort):
        return data, "PAT" not in data.people.columns
    kinds = settings.kinds
    request = request_for(settings, frame_library(settings, settings.backend))
    request.mixed = True
    request.surely_genotypes = frozenset(kinds.snp)
    request.not_genotypes |= {*kinds.alleles, *kinds.measurement, *kinds.category}
    from_table = data is not None or formats.locate_all(settings.input)[0].format == "table"
    return load_cohort(settings, data, request), from_table


def _knowledge(
    settings: Explaining, columns: list[Column], panel: Panel, notes: Notes
) -> explainer.Knowledge:
    healthy = None
    kinds = {column.name: column.kind for column in columns}
    if settings.reference:
        quiet = Notes()
        source, _ = read_for_model(
            Sourcing([settings.reference]), None, panel, list(kinds)[panel.markers :], quiet
        )
        healthy, _ = columns_like(
            source, source.people.columns, panel, kinds, ("stop", "stop"), quiet
        )
        notes.add(
            f"The reference is built from the {len(source.people):,} people of "
            f"{settings.reference}."
        )
    return explainer.Knowledge(
        healthy, score_tables(settings.scores, columns) if settings.scores else {}
    )


def _caution(searched: StoredModel | None, cohort: Cohort, markers: list[str]) -> str | None:
    if searched is None:
        return CAUTION if markers else None
    quoted = (
        f" The search's own held-out figure is {with_interval(searched.held_out)}"
        if searched.held_out
        else ""
    )
    if searched.was_trained_on(
        cohort.planes[cohort.variants.find(searched.markers)], len(cohort.status)
    ):
        return (
            "this figure is optimistic, because a search chose the markers on these same "
            f"people.{quoted}"
        )
    return (
        "this figure is optimistic if the search that chose the markers saw any of these "
        f"people.{quoted}"
    )


def _explain(data: Any, searched: StoredModel | None, settings: Explaining) -> Result:
    cohort, from_table = _load(data, settings)
    study, notes = open_study(cohort, settings)
    cohort, status, confounders = study.cohort, study.cohort.status, study.confounders
    wanted = list(dict.fromkeys([*(searched.markers if searched else []), *settings.markers]))
    columns, variants, planes = chosen_markers(cohort, wanted, from_table, settings, notes)
    stored = stored_variants(variants, planes, len(status), list(range(len(variants))))
    markers = [column.name for column in columns]

    weights = cohort_weights(confounders, status, notes)
    folds = outer_folds(
        status,
        confounders.groups,
        weights,
        settings.validation.folds,
        settings.seed,
        "validation.folds",
    )
    judge = Judge(status, weights, confounders.groups, folds)
    solver = Solver(settings.svm, settings.backend == "cuml")
    knowledge = _knowledge(settings, columns, panel_of(stored, len(variants), []), notes)
    # The user's own scores name every label, and do not say who has it.
    columns = [
        with_rare_labels_pooled(each)
        if each.kind == CATEGORY and each.name not in knowledge.tables
        else each
        for each in columns
    ]
    if knowledge.healthy:
        healthy = [
            with_labels_of(theirs, own.labels) if own.kind == CATEGORY else theirs
            for own, theirs in zip(columns, knowledge.healthy, strict=True)
        ]
        knowledge = knowledge._replace(healthy=healthy)
    fit = partial(
        explainer.fit,
        columns,
        status,
        knowledge=knowledge,
        solver=solver,
        splitting=settings.subgroups,
    )
    found = cross_validate(columns, judge, confounders, fit)
    final = found.final.model
    scores = final.scores(columns)

    result = base_result("explain", study, weights, settings.backend, notes)
    result.data = replace(result.data, variants=len(columns))
    result.markers = markers
    result.held_out = judge.figures(found.decisions)
    result.roc = judge.roc(found.decisions)
    result.signal = result.held_out.signal
    result.caution = _caution(searched, cohort, settings.markers)
    result.separable = is_separable(scores[weights > 0], status[weights > 0])
    if settings.svm.margin == "hard" and not result.separable:
        notes.add("No hyperplane separates the classes, so the margin is soft wherever none does.")
    result.contributions = explained.contributions(found, columns)
    result.subgroups = explained.subgroups(found, columns, status, weights)
    result.subgroups_held_out = judge.figures(found.subgroup_decisions)
    result.hidden_interactions = hidden_interactions(
        columns, status, weights, confounders.design_effect(status, weights)
    )
    result.model = StoredModel(
        MODEL_FORMAT, markers, stored, explainer=final, held_out=result.held_out
    )
    headings = [heading for scorer in final.scorers for heading in scorer.headings]
    outcome = {
        "decision": found.final.decisions,
        "subgroup": np.array([leaf.name for leaf in final.leaves], object)[found.final.leaves],
    }
    result.tables = {
        "reference": explained.reference_table(final, columns),
        "scores": explained.by_person(cohort.people, dict(zip(headings, scores.T, strict=True))),
        "contributions": explained.by_person(
            cohort.people, outcome | dict(zip(markers, final.contributions(scores).T, strict=True))
        ),
    }
    return result


def explain(data: Any = None, **settings: Any) -> Result:
    """Weigh each marker's difference from a healthy reference, and split people into subgroups.

    Args:
        data: a cohort, a genotype file, or a table or frame that mixes markers of any kind.
        **settings: as on the command line, nested. `model` may also be a search's result.
    """
    data, settings = split_source(data, settings)
    held, settings = given_model(settings)
    chosen = build(Explaining, settings)
    searched = held or (load_model(chosen.model) if chosen.model else None)
    if searched and searched.svm is None:
        raise SettingsError(
            "model= takes the model of a search, and this one is an explanation's. Use markers= "
            "instead."
        )
    # Only cuML has a linear solver for the GPU.
    backend = "cuml" if chosen.backend != "auto" and resolve(chosen.backend) == "cuml" else "cpu"
    chosen = replace(chosen, backend=backend)
    return run_verb(
        "explain",
        chosen,
        {"input": data, "model": held},
        lambda _: _explain(data, searched, chosen),
    )
