"""`predict`: apply a model to new people."""

from dataclasses import replace
from typing import Any

import numpy as np

from gpuga.backends.base import calls_case
from gpuga.cohort.cohort import Cohort, Notes, some
from gpuga.cohort.filling import apply_rules
from gpuga.cohort.planes import Floats, allele_counts, calls_of
from gpuga.errors import InputError, SettingsError
from gpuga.io.alignment import align
from gpuga.io.loading import declared_groups, with_status
from gpuga.io.source import Source
from gpuga.progress import log
from gpuga.results.explained import by_person, leading_contributions
from gpuga.results.model import StoredModel, given_model, load_model, svm_model
from gpuga.results.records import Data
from gpuga.results.result import RESULT_FORMAT, Result
from gpuga.schema import build
from gpuga.settings import Pheno, Predicting
from gpuga.subgroups.columns import with_labels_of
from gpuga.validation.held_out import Judge
from gpuga.workflows.markers import clinical_columns
from gpuga.workflows.new_people import columns_like, read_for_model
from gpuga.workflows.read import split_source
from gpuga.workflows.running import run_verb


def _decide(
    model: StoredModel, source: Source, settings: Predicting, notes: Notes
) -> tuple[dict[str, Any], bool, list[str]]:
    """Return the predictions, whether these people trained the model, and the unchecked markers."""
    panel = model.panel()
    people = len(source.people)
    choices = (settings.absent, settings.ambiguous)
    if model.svm is not None:
        planes, unchecked = align(panel, source, *choices, notes)
        calls = allele_counts(apply_rules(planes, people, model.rules()), people).T
        scores = svm_model(model.svm, panel.markers).decision_function(calls)
        more = {}
        missing = (calls_of(planes[: panel.markers], people) < 0).sum(axis=0)
        seen = model.was_trained_on(planes, people)
    elif (fitted := model.explainer) is not None:
        cells = source.people.columns | clinical_columns(settings, source.people, notes)
        columns, unchecked = columns_like(
            source, cells, panel, {each.name: each.kind for each in fitted.scorers}, choices, notes
        )
        for at, scorer in enumerate(fitted.scorers):
            if not scorer.levels or scorer.table is not None:
                continue
            known = [*scorer.levels, str(scorer.reference)]
            columns[at] = with_labels_of(columns[at], known)
            if new := set(columns[at].labels) - set(known):
                notes.add(
                    f"{scorer.name} has {len(new)} labels that the model never saw; they count as "
                    "its reference."
                )
        vectors = fitted.scores(columns)
        scores = fitted.decision_function(vectors)
        leaves = [fitted.leaves[at] for at in fitted.subgroups(vectors)]
        more = {
            "subgroup": [leaf.name for leaf in leaves],
            "subgroup_label": [leaf.label for leaf in leaves],
        }
        more["leading_contributions"] = leading_contributions(fitted, vectors)
        missing = np.sum([np.isnan(column.values) for column in columns], axis=0)
        seen = False
    if not np.isfinite(scores).all():
        raise InputError("The model gives scores that are not numbers. Use one that gpuga wrote.")
    if missing.any():
        notes.add(
            f"Filled {missing.sum():,} missing values of the markers, in "
            f"{np.count_nonzero(missing):,} people."
        )
    return (
        {
            "score": scores,
            "prediction": calls_case(scores).astype(np.int64),
            **more,
            "markers_missing": missing,
        },
        seen,
        unchecked,
    )


def _score(result: Result, status: Any, scores: Floats, groups: Any) -> None:
    known = status >= 0
    if 0 < (cases := int(np.count_nonzero(status == 1))) < known.sum():
        judge = Judge(
            status[known],
            np.ones(known.sum()),
            groups[known],
            np.zeros(known.sum(), np.int64),
            widening=1,
        )
        result.held_out = judge.figures(scores[known])
        result.roc = judge.roc(scores[known])
        result.data = replace(result.data, cases=cases, controls=int(known.sum()) - cases)


def _predict(data: Any, model: StoredModel, settings: Predicting) -> Result:
    notes, panel = Notes(), model.panel()
    if isinstance(data, Cohort):
        # A table's own coding is the only clue to counts that name no allele.
        rows = np.flatnonzero(panel.choose(data.variants))
        planes = np.where(
            data.variants.flipped[rows, None, None], data.planes[rows, ::-1], data.planes[rows]
        )
        source = Source(data.people, data.variants[rows].flip(data.variants.flipped[rows]), planes)
    else:
        source, label = read_for_model(settings, data, panel, model.markers[panel.markers :], notes)
    values, seen, unchecked = _decide(model, source, settings, notes)
    result = Result(
        RESULT_FORMAT,
        "predict",
        Data(len(source.people), 0, 0, len(model.markers)),
        "cpu",
        model.markers,
        notes=notes,
    )
    result.tables["predictions"] = by_person(source.people, values)

    if isinstance(data, Cohort):
        _score(result, data.status, values["score"], data.groups)
    else:
        try:
            people, status, _ = with_status(source, settings, label, notes)
        except InputError as error:
            if settings.pheno != Pheno():
                raise
            # The error may quote people's ids and labels, which a shared file must not.
            notes.add("The predictions are not scored, as the input gives no usable status.")
            log.info(error)
        else:
            _score(
                result,
                status,
                values["score"],
                declared_groups(people, settings.groups, label, notes),
            )
    if result.held_out:
        result.caution = (
            "the model was fitted on these same people, so this score is optimistic"
            if seen
            else (
                "the score is fair only if the model never saw these people, and is not adjusted "
                "for ancestry or covariates"
            )
        )
    if unchecked:
        coding = (
            f"the coding of {some(unchecked)} could not be checked, since neither file names its "
            "alleles. The predictions are wrong unless both count the same allele"
        )
        result.caution = f"{coding}. Also, {result.caution}" if result.caution else coding
    return result


def predict(model: Any = None, data: Any = None, **settings: Any) -> Result:
    """Predict each person's status; the predictions are in `tables["predictions"]`.

    Args:
        model: a result that has a model, or the path of `model.json` or its folder.
        data: a cohort, or whatever `gpuga.read` takes. If it has a status, that is scored against.
        **settings: as on the command line, nested.
    """
    data, settings = split_source(data, settings)
    held, settings = given_model(settings | {"model": model})
    chosen = build(Predicting, settings)
    if held is None and chosen.model is None:
        raise SettingsError(
            "No model was given. Add model=<folder>, naming the folder of a search or an "
            "explanation."
        )
    loaded = held or load_model(chosen.model or "")
    return run_verb(
        "predict", chosen, {"input": data, "model": held}, lambda _: _predict(data, loaded, chosen)
    )
