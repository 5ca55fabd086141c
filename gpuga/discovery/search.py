"""The default search: scans and IFGA propose terms, and likelihood tests admit them."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from gpuga.arrays import Indices
from gpuga.discovery.growth import Growth
from gpuga.discovery.larger_sets import Start, larger_sets
from gpuga.discovery.main_effects import MainEffects
from gpuga.discovery.near_loci import sets_near_loci
from gpuga.discovery.paper import discover_by_svm
from gpuga.discovery.rules import rule_proposer
from gpuga.discovery.screening import Screening
from gpuga.discovery.tiers import Tiers
from gpuga.discovery.training import Discovery, Searcher, Training
from gpuga.discovery.variants import ranked_variants
from gpuga.genotypes import Resident
from gpuga.predictors.ancestry_axes import AncestryAxes
from gpuga.predictors.genome import GenomePredictor, regressed_beside
from gpuga.predictors.learners import TermLearner
from gpuga.predictors.shrinkage import supporting_shares
from gpuga.prepare.study import Study
from gpuga.scans.plan import Scope
from gpuga.settings import Evaluating, Terms
from gpuga.stats.null_fit import own_scale
from gpuga.stats.null_model import NullModel
from gpuga.stats.terms import ADDITIVE, Term
from gpuga.stats.whole_genome import sweeps_to_predict
from gpuga.work import Runner


def discover_terms(searcher: Searcher, trainings: list[Training]) -> list[Discovery]:
    """Search each training set. Their genetic algorithms advance together, and share batches."""
    settings = searcher.settings
    # 1. Fit each training set's null model with the whole genome, and select its loci.
    started, ga, terms = [], settings.ga, settings.terms
    for training, plain, screening in searcher.screenings(trainings):
        # 2. Admit other main effects, and the interactions that scans of what is left propose.
        mains, growth = _started(screening, terms, ga.seeds)
        start = Start.of(screening, growth.fitted, growth.terms, training, settings)
        started.append((plain, mains, growth, start))
        mains.tester.forget()
        growth.tester.forget()

    # 3. Let IFGA propose larger sets, from what the terms so far leave.
    proposals = larger_sets(searcher, [start for *_, start in started])

    # 4. Admit those too, test every term given the others, and fit the predictor.
    found = []
    for (plain, mains, growth, start), proposal in zip(started, proposals, strict=True):
        growth.add_interactions(proposal.sets)
        screening, _, split = start
        learner = _learner(mains, growth, split.fold, ga.min_size)
        strongest = -min((each.log_ratio for each in learner.terms), default=0) / np.log(10)
        searched = proposal.history, round(strongest, 9), plain, proposal.exhausted
        found.append(Discovery(learner, split, screening, *searched))
    return found


def with_genomes(
    searcher: Searcher, found: list[Discovery]
) -> list[tuple[Discovery, GenomePredictor | None]]:
    """Give each search for terms its supporting variants, and the genome's predictor."""
    if searcher.settings.predictor != "terms":
        return [(each, None) for each in found]
    study, fits = searcher.study, searcher.backgrounds.own
    learners = [each.learner for each in found if isinstance(each.learner, TermLearner)]
    nulls = {
        regressed_beside(each.plain.scales[-1], fits.genome, learner): each.screening.tests.usable
        for each, learner in zip(found, learners, strict=True)
    }
    posteriors = fits.posteriors(nulls, sweeps_to_predict(fits.genome))
    components = (
        study.components.scores if study.components else np.zeros((study.features.samples, 0))
    )
    axes, completed = AncestryAxes.of(fits.genome, components), []
    declared = bool(np.bincount(study.cohort.families).max() > 1)
    for each, learner, posterior in zip(found, learners, posteriors, strict=True):
        if searcher.settings.terms.support:
            shares = supporting_shares(fits.genome, posterior, learner.markers)
            learner = replace(learner, support=shares)
        unadjusted = own_scale(study.without_ancestry, study.cohort.response, each.plain.inside)
        genome = GenomePredictor.fit(fits.genome, posterior, learner, axes, unadjusted, declared)
        completed.append((each._replace(learner=learner), genome))
    return list(completed)


PIPELINES = {"terms": discover_terms, "svm": discover_by_svm}
"""The search for each `predictor`."""


def _started(
    screening: Screening, settings: Terms, scans: bool = True
) -> tuple[MainEffects, Growth]:
    """Settle the main effects, and with them the interactions' thresholds."""
    study, tests = screening.study, screening.tests
    mains = MainEffects(study, tests, screening.loci, settings.max_markers)
    allowed = study.for_members(tests.usable)
    most = min(settings.max_order, settings.max_markers + len(study.exposures))
    scopes = [Scope(order, allowed, allowed) for order in range(2, most + 1)]
    tiers = Tiers.of(study, [each.term.members[0] for each in mains.found], scopes)
    rules = rule_proposer(study, tests, most)
    growth = Growth(study, tests, mains.found, tiers, settings.max_markers, rules)
    proposed = sets_near_loci(growth, screening.genotypes, screening.runner, scans)
    for order in sorted(tiers.scopes.keys() & {2, 3}):
        proposed += screening.scan(order, growth.fitted).tolist() if scans else []
        growth.add_interactions(proposed)
        proposed = []
    return mains, growth


def _learner(
    mains: MainEffects, growth: Growth, folds: Indices, least: int, forced: Iterable[int] = ()
) -> TermLearner:
    """Return the learner of the significant terms, best first, and then of any that are not.

    Those are the main effects of `forced` variants that no term holds, and then the best
    candidates while there are fewer than the `least` markers.
    """
    found = growth.significant()
    for row in sorted(set(forced) - set(growth.markers(growth.terms))):
        found.append(mains.tested(Term((row,), ADDITIVE), growth.terms))
    while len(markers := growth.markers(chosen := [each.term for each in found])) < least:
        if not (tested := mains.best_candidates(chosen) + growth.best_candidates(chosen)):
            break
        found.append(min(tested, key=lambda each: each.log_ratio))
    growth.tester.forget()
    return TermLearner(growth.tester, found, markers, len(growth.study.features), folds)


def fit_given(study: Study, null: NullModel, folds: Indices, settings: Evaluating) -> TermLearner:
    """Grow terms among a study's few variants, all of which stay in the model."""
    tests = ranked_variants(study, null, np.ones(len(study.features), bool), "minimum")
    screening = Screening(study, Resident(study.members), tests, 0, Runner())
    mains, growth = _started(screening, settings.terms)
    growth.add_interactions([range(len(study.members))])
    return _learner(mains, growth, folds, 0, set(range(len(study.features))) - set(study.included))
