"""`predict`: apply a model to new people."""

from dataclasses import asdict, replace
from typing import Any, NamedTuple, cast

import numpy as np
from scipy import special

from gpuga.arrays import Floats, Indices, Texts
from gpuga.commands.arguments import command, model_of
from gpuga.errors import InputError, SettingsError
from gpuga.genotypes import Genotypes
from gpuga.io.tables.status import read_phenotypes
from gpuga.notes import Notes, Unlogged, abridged, counted, people
from gpuga.prepare.coding import is_rescaled, is_shifted
from gpuga.prepare.cohort import declared_families
from gpuga.prepare.flanking import from_flanking_markers
from gpuga.prepare.harmonisation import Panel, harmonise, read_panel
from gpuga.progress import log
from gpuga.report.predict import PredictReport
from gpuga.results.applying import Inputs, genome_scores, model_inputs, table_scores
from gpuga.results.files import by_sample
from gpuga.results.genome_model import LEAST_FOUND, StoredGenome, load_genome
from gpuga.results.model import StoredModel, load_model, model_path, panel_of, svm_model
from gpuga.results.records import Data
from gpuga.results.result import Result
from gpuga.run.run import open_run
from gpuga.settings import Pheno, Predicting
from gpuga.stats.added import calibrated_figures, evaluator_of, pooled_figures
from gpuga.stats.case_control import CaseControl, calls_case
from gpuga.stats.cohort import Cohort
from gpuga.stats.confounders import Confounders
from gpuga.stats.descriptive import BINARY, RANK_NORMAL
from gpuga.stats.figures import GenomeFigures
from gpuga.stats.null_fit import fit_null
from gpuga.stats.null_model import NullModel
from gpuga.stats.trait import Trait, rank_normal
from gpuga.subgroups.columns import MEASUREMENT, with_labels_of
from gpuga.subgroups.description import leading_contributions
from gpuga.subgroups.markers import clinical_columns, columns_like
from gpuga.subgroups.model import SubgroupModel

_OF_GENOME = "score_genome", "probability_genome", "score_with_ancestry"
"""These columns come last."""


class _Predictions(NamedTuple):
    scores: Floats
    more_columns: dict[str, Any]
    missing: Indices  # each person's number of missing markers
    unchecked: list[str]  # the markers whose coding could not be checked
    unlike: list[str]  # the columns that lie outside their range in training
    same_samples: bool = False  # whether these people trained the model
    by_genome: tuple[Floats, Floats] | None = None  # the scores without ancestry, and with it
    weights_found: float | None = None


@command(Predicting, "model", "data")
def predict(settings: Predicting, data: Any = None, model: Result | None = None) -> PredictReport:
    """Predict each person's status or trait; the predictions are in `tables["predictions"]`.

    `model` is a result that has a model, or the path of `model.json` or its folder. `data` is
    whatever `gpuga.read` takes or returns; if it has an outcome, that is scored against. The
    keywords are the settings that `gpuga predict --help` lists, nested at the dot.
    """
    in_memory = model_of(model)
    if not (in_memory or settings.model):
        raise SettingsError(
            "No model was given. Add model=<folder>, naming the folder of a search or an "
            "explanation."
        )
    stored = in_memory or load_model(settings.model or "")
    if settings.prevalence and not (stored.terms and stored.terms.trait == BINARY):
        raise SettingsError("prevalence moves probabilities, which only terms for a status give.")
    with open_run("predict", settings, input=data, model=in_memory) as run:
        if run.earlier_result:
            return cast(PredictReport, run.earlier_result)
        notes, panel = Notes(), stored.panel()
        others = stored.markers[panel.markers :] + [coding.name for coding in stored.codings]
        genome = getattr(model, "genome", None)
        if settings.model:
            genome = load_genome(model_path(settings.model), stored)
        wanted = panel_of(stored.variants + genome.variants, panel.markers, []) if genome else panel
        genotypes = read_panel(data, settings, wanted, others, notes)
        cells = genotypes.samples.columns | clinical_columns(settings, genotypes.samples, notes)

        if stored.explainer:
            found = _by_subgroups(stored.explainer, panel, genotypes, cells, settings, notes)
        else:
            found = _by_markers(stored, genome, genotypes, cells, settings, notes)
        if not np.isfinite(found.scores).all():
            raise InputError(
                "The model gives scores that are not numbers. Use one that gpuga wrote."
            )
        if found.missing.any():
            notes.add(
                f"Filled {counted(found.missing.sum(), 'missing value')} of the markers, in "
                f"{people(np.count_nonzero(found.missing))}."
            )
        quantitative = stored.terms is not None and stored.terms.trait != BINARY
        columns: dict[str, Any] = {"score": found.scores}
        if not quantitative:
            columns["prediction"] = calls_case(found.scores).astype(np.int64)
        by_name = found.more_columns.items()
        columns |= {name: each for name, each in by_name if name not in _OF_GENOME}
        columns["markers_missing"] = found.missing
        columns |= found.more_columns

        values, families = _outcome_and_families(genotypes, quantitative, settings, notes)
        known = ~np.isnan(values)
        held_out = by_genome = roc = None
        counts = Data(len(values), None, None, len(stored.markers))
        if not quantitative:
            counts = replace(counts, cases=0, controls=0)
        if len(np.unique(values[known])) > (2 if quantitative else 1):
            null = _null_of(stored, values[known], settings)
            evaluator = evaluator_of(null, families[known], np.zeros(known.sum(), int), widening=1)
            scores, roc = found.scores[known], evaluator.roc(found.scores[known])
            held_out = (
                calibrated_figures(null, evaluator, scores)
                if stored.terms
                else evaluator.figures(scores)
            )
            if found.by_genome:
                own, with_ancestry = (each[known] for each in found.by_genome)
                by_genome = GenomeFigures(
                    **asdict(calibrated_figures(null, evaluator, own)),
                    with_ancestry=pooled_figures(null, with_ancestry).value,
                )
            if not quantitative:
                counts = replace(counts, cases=null.labels.cases, controls=null.labels.controls)

        result = PredictReport(
            markers=stored.markers,
            tables={"predictions": by_sample(genotypes.samples, columns)},
            held_out=held_out,
            held_out_genome=by_genome,
            model_held_out=stored.held_out,
            model_held_out_genome=genome.held_out if genome else None,
            weights_found=found.weights_found,
            roc=roc,
            caution=_caution(found, scored=held_out is not None),
            data=counts,
            backend="cpu",
            notes=notes,
            provenance=run.provenance(),
        )
        return run.finish(result)


def _base_log_odds(stored: StoredModel, settings: Predicting) -> float:
    trained = stored.terms and stored.terms.training_log_odds
    return float(special.logit(settings.prevalence) if settings.prevalence else trained or 0)


def _by_markers(
    stored: StoredModel,
    genome: StoredGenome | None,
    genotypes: Genotypes,
    cells: dict[str, Texts],
    settings: Predicting,
    notes: Notes,
) -> _Predictions:
    inputs = model_inputs(stored, genotypes, cells, settings, notes)
    more, by_genome, weights_found = {}, None, None
    if genome:
        by_genome, weights_found = _by_genome(stored, genome, genotypes, inputs, settings, notes)
    if stored.terms:
        scores = table_scores(stored, inputs.levels, inputs.values)
        scores += stored.terms.by_columns(inputs.values)
        own, with_ancestry = by_genome or np.full((2, len(scores)), np.nan)
        more = {"score_genome": own, "score_with_ancestry": with_ancestry}
        if stored.terms.trait == BINARY:
            risks = special.expit(np.array([scores, own]) + _base_log_odds(stored, settings))
            more = {"probability": risks[0], **more, "probability_genome": risks[1]}
    else:
        assert stored.svm
        calls = inputs.markers.calls(slice(None))
        scores = svm_model(stored.svm, len(stored.markers)).decision_function(calls)
    same_samples = stored.was_trained_on(inputs.called)
    unlike = [
        each.name
        for each in stored.codings
        if each.labels is None
        and any(
            differs(inputs.values[each.name], each.usual, each.spread)
            for differs in (is_shifted, is_rescaled)
        )
    ]
    checks = inputs.missing, inputs.unchecked, unlike, same_samples
    return _Predictions(scores, more, *checks, by_genome, weights_found)


def _by_genome(
    stored: StoredModel,
    genome: StoredGenome,
    genotypes: Genotypes,
    inputs: Inputs,
    settings: Predicting,
    notes: Notes,
) -> tuple[tuple[Floats, Floats] | None, float]:
    """Return the genome's scores, if the input has enough of it, and the share of its weights."""
    calls = harmonise(genome.panel(), genotypes, "fill", settings.ambiguous, Unlogged()).calls
    found = genome.coverage(calls)
    text = (
        f"Found {found.variants:.1%} of the genome's {len(genome.weights):,} variants, which carry "
        f"{found.weights:.1%} of its weights."
    )
    if min(found) < LEAST_FOUND:
        notes.add(f"{text} Its scores need half of both, and are left empty.")
        return None, found.weights
    notes.add(text + " The others count as their means in training." * (found.variants < 1))
    if genotypes.genetic_map and len(calls.gaps.people):
        calls = from_flanking_markers(calls, genome.panel().variants) or calls
    return genome_scores(stored, genome, calls, inputs.levels, inputs.values), found.weights


def _null_of(stored: StoredModel, values: Floats, settings: Predicting) -> NullModel:
    """Return what the predictions are scored against: the model's base rate, or the mean."""
    people = len(values)
    if stored.terms and stored.terms.trait != BINARY:
        trait = Trait(rank_normal(values) if stored.terms.trait == RANK_NORMAL else values, "auto")
        return fit_null(Confounders(np.arange(people)), trait)
    base = np.array([_base_log_odds(stored, settings)])
    return NullModel(
        CaseControl(values.astype(np.int8)), np.ones(people, bool), np.ones((people, 1)), base
    )


def _by_subgroups(
    model: SubgroupModel,
    panel: Panel,
    genotypes: Genotypes,
    cells: dict[str, Texts],
    settings: Predicting,
    notes: Notes,
) -> _Predictions:
    kinds = {each.name: each.kind for each in model.scorers}
    choices = settings.absent, settings.ambiguous
    columns, unchecked = columns_like(genotypes, cells, panel, kinds, choices, notes)
    unlike = []
    for at, scorer in enumerate(model.scorers):
        if scorer.kind == MEASUREMENT and is_shifted(
            columns[at].values, float(scorer.fill), scorer.spread
        ):
            unlike.append(scorer.name)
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
    return _Predictions(model.decision_function(vectors), more, missing, unchecked, unlike)


def _outcome_and_families(
    genotypes: Genotypes, quantitative: bool, settings: Predicting, notes: Notes
) -> tuple[Floats, Indices]:
    """Return the outcome to score against, with NaN wherever there is none of the model's kind."""
    samples = len(genotypes.samples)
    try:
        if isinstance(genotypes, Cohort):
            values, families = np.asarray(genotypes.response.values, np.float64), genotypes.families
            is_trait = genotypes.trait is not None
        else:
            people, values, is_trait, _ = read_phenotypes(genotypes, settings, notes)
            families = declared_families(people, settings.groups, genotypes.label, notes)
        if is_trait != quantitative:
            kinds = ["a quantitative trait", "a status"][:: 1 if quantitative else -1]
            raise InputError(
                f"The model predicts {kinds[0]}, and the input has {kinds[1]}. Check pheno.column."
            )
    except InputError as error:
        if settings.pheno != Pheno():
            raise
        # The error may quote people's ids and labels, which a shared file must not.
        notes.add("The predictions are not scored, as the input gives no usable status.")
        log.info(error)
        return np.full(samples, np.nan), np.arange(samples)
    return values, families


def _caution(found: _Predictions, scored: bool) -> str | None:
    cautions = []
    if found.unlike:
        cautions.append(
            f"the values of {abridged(found.unlike)} lie far outside their range in training, or "
            "spread very differently. The predictions are wrong if the units differ, or if a "
            "number stands for a missing value"
        )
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
