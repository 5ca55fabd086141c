"""The steps that `search` and `evaluate` share, for either predictor."""

from dataclasses import asdict

import numpy as np

from gpuga.arrays import Floats, Indices
from gpuga.notes import Notes
from gpuga.predictors.genome import GenomePredictor
from gpuga.predictors.learners import Learner, SvmLearner, TermLearner
from gpuga.prepare.covariates import read_covariates
from gpuga.prepare.study import Adjusted, Study
from gpuga.results.evidence import term_records
from gpuga.results.model import StoredModel, store_svm, store_terms
from gpuga.results.records import TermRecord
from gpuga.results.term_model import term_model
from gpuga.settings import Modelling
from gpuga.stats.added import TraitEvaluator, calibrated_figures, pooled_figures
from gpuga.stats.cohort import Cohort
from gpuga.stats.figures import Evaluator, Figures, GenomeFigures
from gpuga.stats.null_fit import own_scale
from gpuga.stats.null_model import NullModel
from gpuga.stats.terms import Tested
from gpuga.stats.tester import Tester


def modelled_cohort(cohort: Cohort, settings: Modelling, notes: Notes) -> Adjusted:
    """Join the covariates, and the columns and variants that the model must hold."""
    if settings.predictor == "svm":
        cohort = cohort.as_binary("The SVM", notes)
    return read_covariates(cohort, settings, notes, settings.include, settings.exposures)


def by_fold_of(folds: Indices, decisions: list[Floats]) -> Floats:
    """Return each person's value from the fold that held them out, or NaN if none did."""
    return np.where(folds >= 0, np.array(decisions)[folds, np.arange(len(folds))], np.nan)


def held_out_figures(
    null: NullModel, evaluator: Evaluator | TraitEvaluator, decisions: Floats, learner: Learner
) -> Figures:
    """Return the figures that a learner's kind of decision values allow."""
    if isinstance(learner, TermLearner):
        return calibrated_figures(null, evaluator, decisions)
    return evaluator.figures(decisions)


def genome_figures(
    study: Study,
    null: NullModel,
    evaluator: Evaluator | TraitEvaluator,
    genomes: list[GenomePredictor],
    decisions: Floats,
) -> GenomeFigures:
    """Return the figures of the outer folds' genome predictors, given their held-out values."""
    folds, figures = evaluator.folds, calibrated_figures(null, evaluator, decisions)
    unadjusted = own_scale(study.without_ancestry, study.cohort.response, null.inside)
    added = by_fold_of(folds, [each.with_ancestry() for each in genomes])
    return GenomeFigures(**asdict(figures), with_ancestry=pooled_figures(unadjusted, added).value)


def described_model(
    study: Study, learnt_on: Study, learner: Learner, folds: list[Learner], held_out: Figures | None
) -> tuple[list[TermRecord] | None, StoredModel]:
    """Return a learner's terms, if it has any, and its model. It may know only some variants."""
    if isinstance(learner, SvmLearner):
        return None, store_svm(study, learner.markers, learner.fitted, held_out)
    assert isinstance(learner, TermLearner)
    terms = term_records(
        learnt_on, learner, [each for each in folds if isinstance(each, TermLearner)]
    )
    return terms, store_terms(study, term_model(learnt_on, learner.predictor, terms)[0], held_out)


def model_of_findings(study: Study, tester: Tester, found: list[Tested]) -> StoredModel | None:
    """Return a scan's findings as a model that `replicate` takes, if any holds a variant."""
    variants = len(study.features)
    markers = sorted({row for each in found for row in each.term.members if row < variants})
    if not markers:
        return None
    learner = TermLearner(tester, found, markers, variants, np.zeros(0, np.int64))
    return described_model(study, study, learner, [], None)[1]
