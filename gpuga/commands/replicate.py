"""`replicate`: test a model's terms in a second cohort, and score the frozen model there."""

from contextlib import suppress
from dataclasses import replace
from typing import Any, cast

import numpy as np
import pandas as pd

from gpuga.arrays import Floats
from gpuga.atomic import user_path
from gpuga.commands.arguments import command, model_of
from gpuga.discovery.variants import Backgrounds
from gpuga.errors import InputError, SettingsError
from gpuga.genotypes import Calls
from gpuga.io.loading import request_for
from gpuga.notes import Notes, counted
from gpuga.prepare.call_quality import usable_variants
from gpuga.prepare.cohort import read_cohort
from gpuga.prepare.covariates import read_covariates
from gpuga.prepare.study import Study, prepare_study
from gpuga.report.replicate import ReplicateReport
from gpuga.results import evidence, plotted
from gpuga.results.applying import Inputs, model_inputs, table_scores
from gpuga.results.model import StoredModel, load_model, model_path
from gpuga.results.result import RESULT_FILE, Result, read_stored
from gpuga.results.tables import ancestry_tables
from gpuga.results.term_model import TermModel
from gpuga.run.loading import load_one
from gpuga.run.run import open_run
from gpuga.settings import Replicating
from gpuga.stats.added import calibrated_figures, evaluator_of
from gpuga.stats.association import ALPHA
from gpuga.stats.cohort import Cohort
from gpuga.stats.descriptive import BINARY, RANK_NORMAL
from gpuga.stats.effects import estimates, labelled
from gpuga.stats.figures import Z
from gpuga.stats.null_fit import noted_null
from gpuga.stats.terms import GENOTYPIC, TABLE, Term
from gpuga.stats.tester import Tester
from gpuga.stats.trait import Trait
from gpuga.subgroups.markers import clinical_columns


@command(Replicating, "model", "data")
def replicate(
    settings: Replicating, data: Any = None, model: Result | None = None
) -> ReplicateReport:
    """Test each of a model's terms in a second cohort, into the table `replication`.

    `model` is the result of `search`, `scan` or `evaluate`, or its folder. `data` is a cohort, or
    whatever `gpuga.read` takes; it is adjusted for its own ancestry and covariates. The keywords
    are the settings that `gpuga replicate --help` lists, nested at the dot.
    """
    in_memory = model_of(model)
    if _is_empty_scan(model, settings):
        raise SettingsError(
            "That scan has no findings to replicate. If gpuga 0.3 or older ran it, scan again."
        )
    if not (in_memory or settings.model):
        raise SettingsError(
            "No model was given. Add model=<folder>, naming that of a search or scan."
        )
    stored = in_memory or load_model(settings.model or "")
    if (terms := stored.terms) is None:
        raise SettingsError(
            "replicate tests terms, and this model has none. Score it with gpuga predict, or fit "
            "terms to its markers in the first cohort with gpuga evaluate."
        )
    with open_run("replicate", settings, input=data, model=in_memory) as run:
        if run.earlier_result:
            return cast(ReplicateReport, run.earlier_result)
        request = request_for(settings)
        request.not_genotypes |= {coding.name for coding in stored.codings}
        cohort = read_cohort(data, settings, request)
        notes = Notes(cohort.notes)
        study, inputs = _study_of(stored, terms, cohort, settings, notes)
        null = noted_null(study.confounders, study.cohort.response, notes)
        usable = usable_variants(study, null, settings.covariates)
        everything = {null: np.ones_like(usable)}
        (adjusted,) = Backgrounds(study, settings.covariates, "cpu").added_to(everything)
        own, families = null.scales[-1], study.confounders.families
        added = own.levelled(
            _beyond_included(table_scores(stored, inputs.levels, inputs.values), study)
        )
        evaluator = evaluator_of(null, families, np.zeros_like(families), widening=1)
        held_out = calibrated_figures(null, evaluator, added)

        cautions = _overlap(model, settings, stored, study, inputs)
        if unsound := ", ".join(study.cohort.variants.ids[~usable]):
            cautions.append(
                f"missing calls at {unsound} differ by status, and can pass for an effect"
            )
        if inputs.unchecked:
            cautions.append(f"the coding of {', '.join(inputs.unchecked)} could not be checked")
        tables = {"replication": _table(terms, study, study.tester(adjusted), inputs)}
        result = ReplicateReport(
            markers=stored.markers,
            signal=held_out.signal,
            held_out=held_out,
            roc=evaluator.roc(added),
            risk_groups=plotted.risk_groups(null, added, calibrated=True),
            interaction_grids=plotted.term_grids(study, terms.terms),
            caution=". Also, ".join(cautions) or None,
            tables=tables | ancestry_tables(study),
            data=evidence.describe_data(study, null, len(cohort.variants)),
            ancestry_map=plotted.ancestry_map(study),
            backend="cpu",
            notes=notes,
            provenance=run.provenance(),
        )
        return run.finish(result)


def _is_empty_scan(model: Any, settings: Replicating) -> bool:
    if settings.model and (path := user_path(settings.model) / RESULT_FILE).is_file():
        model = read_stored(path)
    return getattr(model, "verb", None) == "scan" and not model.has_model


def _beyond_included(scores: Floats, study: Study) -> Floats:
    """Take the included variants out of the scores, since the null model already holds them."""
    design = np.column_stack([np.ones(len(scores)), *study.confounders.included.values()])
    return np.asarray(scores - design @ np.linalg.lstsq(design, scores)[0])


def _study_of(
    stored: StoredModel, terms: TermModel, cohort: Cohort, settings: Replicating, notes: Notes
) -> tuple[Study, Inputs]:
    """Return the study of the model's markers and columns, with the whole cohort's ancestry."""
    if (terms.trait == BINARY) != (cohort.trait is None):
        kinds = ["a status", "a quantitative trait"][:: 1 if terms.trait == BINARY else -1]
        raise InputError(
            f"The model is of {kinds[0]}, and the input has {kinds[1]}. Check pheno.column."
        )
    if cohort.trait is not None and terms.trait == RANK_NORMAL != cohort.trait.transform:
        cohort = replace(cohort, trait=Trait.read(cohort.trait.values, RANK_NORMAL, notes))
    cells = cohort.samples.columns | clinical_columns(settings, cohort.samples, notes)
    cohort = replace(cohort, samples=replace(cohort.samples, columns=cells))
    names = [coding.name for coding in stored.codings]
    adjusted = read_covariates(cohort, settings, notes, names)
    study, panel = prepare_study(adjusted, settings.covariates, notes), stored.panel()

    chosen = study.cohort.with_variants(panel.choose(study.cohort.variants)).as_in_file()
    inputs = model_inputs(stored, chosen, adjusted.cells, settings, notes)
    levels = {each.name: inputs.levels[each.name] for each in stored.codings if each.exposure}
    dosages = {name: inputs.levels[name].astype(np.float64) for name in terms.included}
    confounders = replace(study.confounders, included=dosages, exposures=levels)
    # A marker that was filled in everyone has no calls of its own to test.
    called = inputs.called.unpacked(slice(panel.markers))
    typed = (called >= 0).any(axis=1, keepdims=True)
    calls = Calls.of(np.where(typed, called, inputs.markers.unpacked()))
    narrowed = replace(
        study,
        cohort=replace(
            study.cohort,
            variants=panel.variants[: panel.markers],
            calls=calls,
        ),
        features=inputs.markers,
        confounders=confounders,
        columns={coding: inputs.values[coding.name] for coding in stored.codings},
    )
    return narrowed, inputs


def _table(model: TermModel, study: Study, tester: Tester, inputs: Inputs) -> pd.DataFrame:
    """Return `replication.tsv`."""
    terms = [Term(tuple(sorted(study.sites.find(each.members))), each.form) for each in model.terms]
    rows = []
    for record, term in zip(model.terms, terms, strict=True):
        others, before = [each for each in terms if each != term], 1.0
        if term.form in (TABLE, GENOTYPIC):
            (stored,) = (each for each in model.tables if each.members == record.members)
            column = stored.of(inputs.levels)[:, None]
            effects = labelled(
                tester.beyond(tester.null.scales[-1], term, others), ["slope"], column
            )
        else:
            effects = estimates(tester, term, others)
            before = record.effects[0].beta if record.effects else np.nan
        _, beta, se = effects[0] if effects else ("", np.nan, np.nan)
        p, agrees = float(np.exp(tester.test(term, others).log_p)), bool(beta * before > 0)
        found = beta, se, beta - Z * se, beta + Z * se, int(agrees), p
        rows.append(
            [
                record.name,
                record.form,
                record.p,
                before,
                *found,
                int(agrees and p < ALPHA / len(terms)),
            ]
        )
    columns = (
        "term form p_discovery beta_discovery beta se ci_low ci_high same_direction p replicated"
    )
    table = pd.DataFrame(rows, columns=columns.split())
    if genes := study.cohort.genes:
        near = (genes.near(study.sites[study.sites.find(each.members)]) for each in model.terms)
        table["genes"] = [" x ".join(name or "-" for name in each) for each in near]
    return table


def _overlap(
    model: Any, settings: Replicating, stored: StoredModel, study: Study, inputs: Inputs
) -> list[str]:
    """Say what suggests that the model saw these people. It holds nothing of any one of them."""
    samples = study.cohort.samples
    if stored.was_trained_on(inputs.called):
        return ["these are the people whom the model was fitted on, so this is no replication"]
    if settings.model:
        with suppress(InputError):
            model = load_one(model_path(settings.model).parent)
    earlier = getattr(model, "tables", {}).get("ancestry")
    if earlier is None or samples.id_column is None:
        return []
    known = set(zip(earlier["FID"], earlier["IID"], strict=True))
    shared = len(
        known.intersection(
            zip(samples.iids if samples.fids is None else samples.fids, samples.iids, strict=True)
        )
    )
    text = (
        f"{counted(shared, 'id is', 'ids are')} also in the first cohort; if those are the same "
        "people, leave them out with select.remove"
    )
    return [text] * bool(shared)
