"""The default search: scans and IFGA propose terms, and likelihood tests admit them."""

from dataclasses import replace

import numpy as np

from gpuga.arrays import Indices
from gpuga.discovery.growth import Growth
from gpuga.discovery.larger_sets import Start, larger_sets
from gpuga.discovery.paper import discover_by_svm
from gpuga.discovery.screening import Screening
from gpuga.discovery.training import Discovery, Searcher, Training
from gpuga.discovery.variants import ranked_variants
from gpuga.genotypes import Resident
from gpuga.predictors.ancestry_axes import AncestryAxes
from gpuga.predictors.genome import GenomePredictor
from gpuga.predictors.learners import TermLearner
from gpuga.predictors.shrinkage import supporting_shares
from gpuga.prepare.study import Study
from gpuga.settings import Evaluating, Terms
from gpuga.stats.null_fit import own_scale
from gpuga.stats.null_model import NullModel
from gpuga.work import Runner


def discover_terms(searcher: Searcher, trainings: list[Training]) -> list[Discovery]:
    """Search each training set. Their genetic algorithms advance together, and share batches."""
    settings = searcher.settings
    # 1. Fit each training set's null model with the whole genome, and select its loci.
    started, ga, terms = [], settings.ga, settings.terms
    for training, plain, screening in searcher.screenings(trainings):
        # 2. Admit other main effects, and the interactions that scans of what is left propose.
        growth = _grown(screening, terms, settings.orders, settings.scanned_orders)
        start = Start.of(screening, growth.fitted, growth.terms, training, settings)
        started.append((plain, growth, start))
        growth.tester.forget()

    # 3. Let IFGA propose larger sets, from what the terms so far leave.
    proposals = larger_sets(searcher, [start for *_, start in started])

    # 4. Admit those too, test every term given the others, and fit the predictor.
    found = []
    for (plain, growth, (screening, _, split)), proposal in zip(started, proposals, strict=True):
        growth.add_interactions(proposal.sets)
        learner = growth.finish(split.fold, ga.min_size)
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
    nulls = {each.plain.scales[-1]: each.screening.tests.usable for each in found}
    components = (
        study.components.scores if study.components else np.zeros((study.features.samples, 0))
    )
    axes, completed = AncestryAxes.of(fits.genome, components), []
    for each, posterior in zip(found, fits.posteriors(nulls), strict=True):
        learner = each.learner
        assert isinstance(learner, TermLearner)
        if searcher.settings.terms.support:
            shares = supporting_shares(fits.genome.rows, posterior.shares, learner.markers)
            learner = replace(learner, support=shares)
        unadjusted = own_scale(study.without_ancestry, study.cohort.response, each.plain.inside)
        genome = GenomePredictor.fit(fits.genome, posterior, learner, axes, unadjusted)
        completed.append((each._replace(learner=learner), genome))
    return list(completed)


PIPELINES = {"terms": discover_terms, "svm": discover_by_svm}
"""The search for each `predictor`."""


def _grown(screening: Screening, settings: Terms, orders: list[int], scanned: list[int]) -> Growth:
    growth = Growth(screening.study, screening.tests, screening.loci, settings)
    growth.choose_forms()
    growth.add_main_effects()
    for order in orders:
        proposed = screening.scan(order, growth.fitted).tolist() if order in scanned else []
        growth.add_interactions(proposed)
    return growth


def fit_given(study: Study, null: NullModel, folds: Indices, settings: Evaluating) -> TermLearner:
    """Grow terms among a study's few variants, all of which stay in the model."""
    tests = ranked_variants(study, null, np.ones(len(study.features), bool), "minimum")
    screening = Screening(study, Resident(study.members), tests, 0, Runner())
    orders = [each for each in (2, 3) if each <= min(len(study.members), settings.terms.max_order)]
    growth = _grown(screening, settings.terms, orders, orders)
    growth.add_interactions([range(len(study.members))])
    return growth.finish(folds, 0, set(range(len(study.features))) - set(study.included))
