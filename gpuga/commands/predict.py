"""`predict`: apply a model to new people."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np

from gpuga.commands.arguments import Section, parse_with_model
from gpuga.data.arrays import Floats, Indices, Status
from gpuga.data.cohort import Cohort
from gpuga.data.genotypes import MISSING, Genotypes
from gpuga.data.notes import Notes, abridged
from gpuga.data.outcome import Outcome
from gpuga.data.planes import allele_counts, calls_of
from gpuga.errors import InputError, SettingsError
from gpuga.io.status import with_status
from gpuga.models.svm import calls_case
from gpuga.prepare.cohort import declared_families
from gpuga.prepare.harmonisation import Panel, harmonise, read_panel
from gpuga.prepare.imputation import impute
from gpuga.progress import log
from gpuga.results.files import by_sample
from gpuga.results.model import CellSvm, StoredModel, load_model, svm_model
from gpuga.results.predict import PredictResult
from gpuga.results.records import Data
from gpuga.results.result import Result
from gpuga.run.run import open_run
from gpuga.settings import Pheno, Predicting
from gpuga.subgroups.columns import with_labels_of
from gpuga.subgroups.description import leading_contributions
from gpuga.subgroups.markers import clinical_columns, columns_like
from gpuga.subgroups.model import SubgroupModel
from gpuga.validate.held_out import Evaluator


class _Predictions(NamedTuple):
    scores: Floats
    more_columns: dict[str, Any]
    missing: Indices  # each person's number of missing markers
    unchecked: list[str]  # the markers whose coding could not be checked
    same_samples: bool = False  # whether these people trained the model


def predict(
    model: Result | str | Path | None = None,
    data: Any = None,
    *,
    clinical: str | Path | None = None,
    absent: str = Predicting.absent,
    ambiguous: str = Predicting.ambiguous,
    pheno: Section = None,
    groups: str | None = None,
    select: Section = None,
    table: Section = None,
    autosome_count: int | None = None,
    threads: int = Predicting.threads,
    out: str | Path | None = None,
    **more: Any,
) -> PredictResult:
    """Predict each person's status; the predictions are in `tables["predictions"]`.

    `model` is a result that has a model, or the path of `model.json` or its folder. `data` is
    whatever `gpuga.read` takes or returns; if it has a status, that is scored against. The
    keywords are the settings that `gpuga predict --help` lists, nested at the dot.
    """
    data, settings, in_memory = parse_with_model(Predicting, locals())
    if not (in_memory or settings.model):
        raise SettingsError(
            "No model was given. Add model=<folder>, naming the folder of a search or an "
            "explanation."
        )
    stored = in_memory or load_model(settings.model or "")
    with open_run("predict", settings, input=data, model=in_memory) as run:
        if run.earlier_result:
            return cast(PredictResult, run.earlier_result)
        notes, panel = Notes(), stored.panel()
        genotypes = read_panel(data, settings, panel, stored.markers[panel.markers :], notes)

        if stored.svm:
            found = _by_svm(stored, stored.svm, genotypes, settings, notes)
        elif stored.explainer:
            found = _by_subgroups(stored.explainer, panel, genotypes, settings, notes)
        if not np.isfinite(found.scores).all():
            raise InputError(
                "The model gives scores that are not numbers. Use one that gpuga wrote."
            )
        if found.missing.any():
            notes.add(
                f"Filled {found.missing.sum():,} missing values of the markers, in "
                f"{np.count_nonzero(found.missing):,} people."
            )
        columns = {"score": found.scores, "prediction": calls_case(found.scores).astype(np.int64)}
        columns |= found.more_columns | {"markers_missing": found.missing}

        status, families = _status_and_families(genotypes, settings, notes)
        known = status != MISSING
        outcome, held_out, roc = Outcome(status[known]), None, None
        counts = Data(len(status), 0, 0, len(stored.markers))
        if outcome.cases and outcome.controls:
            ones, scores = np.ones(len(outcome)), found.scores[known]
            evaluator = Evaluator(
                outcome, ones, families[known], np.zeros_like(ones, int), widening=1
            )
            held_out, roc = evaluator.figures(scores), evaluator.roc(scores)
            counts = replace(counts, cases=outcome.cases, controls=outcome.controls)

        result = PredictResult(
            markers=stored.markers,
            tables={"predictions": by_sample(genotypes.samples, columns)},
            held_out=held_out,
            roc=roc,
            caution=_caution(found, scored=held_out is not None),
            data=counts,
            backend="cpu",
            notes=notes,
            provenance=run.provenance(),
        )
        return run.finish(result)


def _by_svm(
    stored: StoredModel, svm: CellSvm, genotypes: Genotypes, settings: Predicting, notes: Notes
) -> _Predictions:
    panel, samples = stored.panel(), len(genotypes.samples)
    planes, unchecked = harmonise(panel, genotypes, settings.absent, settings.ambiguous, notes)
    calls = allele_counts(impute(planes, samples, stored.rules()), samples).T
    scores = svm_model(svm, panel.markers).decision_function(calls)
    missing = (calls_of(planes[: panel.markers], samples) < 0).sum(axis=0)
    return _Predictions(scores, {}, missing, unchecked, stored.was_trained_on(planes, samples))


def _by_subgroups(
    model: SubgroupModel, panel: Panel, genotypes: Genotypes, settings: Predicting, notes: Notes
) -> _Predictions:
    cells = genotypes.samples.columns | clinical_columns(settings, genotypes.samples, notes)
    kinds = {each.name: each.kind for each in model.scorers}
    choices = settings.absent, settings.ambiguous
    columns, unchecked = columns_like(genotypes, cells, panel, kinds, choices, notes)
    for at, scorer in enumerate(model.scorers):
        if scorer.levels and scorer.table is None:
            known = [*scorer.levels, str(scorer.reference)]
            columns[at] = with_labels_of(columns[at], known)
            if new := set(columns[at].labels) - set(known):
                notes.add(
                    f"{scorer.name} has {len(new)} labels that the model never saw; they count as "
                    "its reference."
                )
    vectors = model.scores(columns)
    leaves = [model.leaves[at] for at in model.subgroups(vectors)]
    more = {
        "subgroup": [leaf.name for leaf in leaves],
        "subgroup_label": [leaf.label for leaf in leaves],
        "leading_contributions": leading_contributions(model, vectors),
    }
    missing = np.sum([np.isnan(column.values) for column in columns], axis=0)
    return _Predictions(model.decision_function(vectors), more, missing, unchecked)


def _status_and_families(
    genotypes: Genotypes, settings: Predicting, notes: Notes
) -> tuple[Status, Indices]:
    if isinstance(genotypes, Cohort):
        return genotypes.status, genotypes.families
    try:
        samples, status, _ = with_status(genotypes, settings, notes)
    except InputError as error:
        if settings.pheno != Pheno():
            raise
        # The error may quote people's ids and labels, which a shared file must not.
        notes.add("The predictions are not scored, as the input gives no usable status.")
        log.info(error)
        return np.full(len(genotypes.samples), MISSING, np.int8), np.zeros(0, int)
    return status, declared_families(samples, settings.groups, genotypes.label, notes)


def _caution(found: _Predictions, scored: bool) -> str | None:
    cautions = []
    if found.unchecked:
        cautions.append(
            f"the coding of {abridged(found.unchecked)} could not be checked, since neither file "
            "names its alleles. The predictions are wrong unless both count the same allele"
        )
    if scored:
        cautions.append(
            "the model was fitted on these same people, so this score is optimistic"
            if found.same_samples
            else "the score is fair only if the model never saw these people, and is not adjusted "
            "for ancestry or covariates"
        )
    return ". Also, ".join(cautions) or None
