"""A search's stages, without the readers and reports that a GPU machine lacks."""

import numpy as np

from gpuga.discovery.search import PIPELINES
from gpuga.discovery.training import Searcher, Training
from gpuga.genotypes import Features, Resident
from gpuga.genotypes.planes import pack
from gpuga.notes import Notes
from gpuga.prepare.study import Adjusted, prepare_study
from gpuga.scans.plan import Plan, Scope
from gpuga.scans.weighting import Weighting
from gpuga.stats.case_control import CaseControl
from gpuga.stats.confounders import Confounders
from gpuga.work import Runner


def searched(cohort, settings):
    """Return what a search finds in five outer training sets and in everyone."""
    study = prepare_study(
        Adjusted(cohort, Confounders(cohort.families), {}, [], {}), settings.covariates, Notes()
    )
    folds = np.arange(len(cohort.status)) % 5
    trainings = [Training(cohort.response, folds != fold, (0, fold)) for fold in range(6)]
    genotypes = Resident(study.features, settings.backend)
    return PIPELINES[settings.predictor](
        Searcher.of(study, genotypes, settings, Runner()), trainings
    )


def random_features(people, variants):
    """Return unlinked variants, with frequencies from 1/16 to 1/2, drawn a word at a time."""
    rng, everyone = np.random.default_rng(variants), pack(np.ones(people, bool))
    sixty_fourths = rng.integers(4, 32, (variants, 1))
    alleles = np.zeros((2, variants, len(everyone)), np.uint32)
    for digit in range(6):
        coins = rng.integers(2**32, size=alleles.shape, dtype=np.uint32)
        alleles = np.where((sixty_fourths >> digit) & 1, alleles | coins, alleles & coins)
    first, second = alleles
    planes = np.stack([first ^ second, first & second], axis=1)
    return Features(planes & everyone, people)


def random_scan(order, people, variants, uneven=False):
    """Return variants, and the plan that lists their 1,000 best interactions."""
    features, rng = random_features(people, variants), np.random.default_rng(0)
    outcome = CaseControl(rng.integers(2, size=people, dtype=np.int8))
    weighting = Weighting.of(outcome, rng.uniform(0.1, 1, people) if uneven else np.ones(people))
    scope = Scope(order, *np.ones((2, variants), bool))
    return features, Plan.of(features, scope, weighting, "interaction", 1000)
