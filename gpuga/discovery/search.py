"""The default search: scans and IFGA propose terms, and likelihood tests admit them."""

import numpy as np

from gpuga.arrays import Indices
from gpuga.discovery.growth import Growth
from gpuga.discovery.paper import discover_by_svm
from gpuga.discovery.screening import Screening
from gpuga.discovery.training import Discovery, Training, screenings
from gpuga.discovery.variants import ranked_variants
from gpuga.genotypes import Resident
from gpuga.ifga.evolution import evolve
from gpuga.predictors.learners import TermLearner
from gpuga.prepare.study import Study
from gpuga.settings import Evaluating, Searching, Terms
from gpuga.stats.null_model import NullModel
from gpuga.work import Runner


def discover_terms(
    study: Study,
    genotypes: Resident,
    trainings: list[Training],
    settings: Searching,
    runner: Runner,
) -> list[Discovery]:
    """Search each training set. Their genetic algorithms advance together, and share batches."""
    # 1. Fit each training set's null model, and test each variant alone.
    started, ga, terms = [], settings.ga, settings.terms
    for training, screening in screenings(study, genotypes, trainings, settings, runner):
        # 2. Admit main effects, and the interactions that scans of what they leave propose.
        growth = _grown(screening, terms, settings.orders, settings.scanned_orders)
        task = growth.fitted, training.members, training.key, settings, np.zeros(0, np.int64)
        started.append((screening, growth, screening.problem(*task)))
        growth.tester.forget()

    # 3. Let IFGA propose larger sets, from what the terms so far leave.
    searches = {}
    if terms.ifga and terms.max_order > 1:
        searches = evolve(genotypes, [problem for *_, problem in started], settings, runner)

    # 4. Admit those too, test every term given the others, and fit the predictor.
    found = []
    for screening, growth, problem in started:
        history = np.zeros(0)
        if search := searches.get(problem.split):
            growth.add_interactions(_with_subsets(search.champions()))
            history = search.history
        learner = growth.finish(problem.split.fold, ga.min_size)
        strongest = -min((each.log_ratio for each in learner.terms), default=0) / np.log(10)
        found.append(Discovery(learner, problem.split, screening, history, round(strongest, 9)))
    return found


PIPELINES = {"terms": discover_terms, "svm": discover_by_svm}
"""The search for each `predictor`."""


def _grown(screening: Screening, settings: Terms, orders: list[int], scanned: list[int]) -> Growth:
    growth = Growth(screening.study, screening.tests, settings)
    growth.add_main_effects()
    for order in orders:
        proposed = screening.scan(order, growth.fitted).tolist() if order in scanned else []
        growth.add_interactions(proposed)
    return growth


def _with_subsets(sets: list[list[int]]) -> list[list[int]]:
    """Add each set less one member, since a true set may have won with a lucky variant in it."""
    return sets + [each[:at] + each[at + 1 :] for each in sets for at in range(len(each))]


def fit_given(study: Study, plain: NullModel, folds: Indices, settings: Evaluating) -> TermLearner:
    """Grow terms among a study's few variants, all of which stay in the model."""
    tests = ranked_variants(
        study, study.with_background(plain), np.ones(len(study.features), bool), "minimum"
    )
    screening = Screening(study, Resident(study.members), tests, 0, Runner())
    orders = [each for each in (2, 3) if each <= min(len(study.members), settings.terms.max_order)]
    growth = _grown(screening, settings.terms, orders, orders)
    growth.add_interactions([range(len(study.members))])
    return growth.finish(folds, 0, set(range(len(study.features))) - set(study.included))
