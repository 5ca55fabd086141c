"""The whole search within training sets: all that reads the outcome, from the null model on."""

from typing import NamedTuple

import numpy as np

from gpuga import progress
from gpuga.data.arrays import Flags, Floats
from gpuga.device import Resident
from gpuga.ifga.evolution import evolve
from gpuga.ifga.screening import Screening
from gpuga.ifga.search import Problem, SearchState
from gpuga.ifga.seeds import SINGLES, Seeds
from gpuga.models.backends import make_svm
from gpuga.prepare.study import Study
from gpuga.scans.association import associate
from gpuga.scans.single import SingleTests, independent_loci, usable_variants
from gpuga.settings import Evaluating, Modelling, Searching
from gpuga.stats.null_model import NullModel
from gpuga.stats.outcome import Outcome
from gpuga.stats.split import Split
from gpuga.terms.growth import Growth
from gpuga.validate.folds import training_split
from gpuga.validate.learners import Learner, SvmLearner, TermLearner
from gpuga.work import Runner


class Training(NamedTuple):
    """A training set, with the key of its random numbers."""

    outcome: Outcome
    members: Flags
    key: tuple[int, ...]


class Discovery(NamedTuple):
    """What a search found in one training set."""

    learner: Learner
    null: NullModel
    split: Split
    screening: Screening
    history: Floats  # of the genetic algorithm's best fitness
    statistic: float  # what a permutation test compares; higher is stronger


class _Started(NamedTuple):
    """A training set up to the genetic algorithm."""

    null: NullModel
    screening: Screening
    growth: Growth | None
    problem: Problem


def _ranking_tests(study: Study, null: NullModel, settings: Modelling) -> SingleTests:
    usable = usable_variants(study, null, settings.covariates)
    return associate(study, null, usable, "minimum", markers_only=True)


def _grown(
    study: Study, screening: Screening, settings: Modelling, most: int, scans: bool = True
) -> Growth:
    """Admit main effects, and then the interactions that each scan of the residuals proposes."""
    growth = Growth(study, screening.tests, settings.terms)
    growth.add_main_effects()
    for order in (each for each in (2, 3) if each <= min(most, settings.terms.max_order)):
        growth.add_interactions(screening.scan(order, growth.fitted).tolist() if scans else [])
    return growth


def _start(
    study: Study, genotypes: Resident, training: Training, settings: Searching, runner: Runner
) -> _Started:
    null, ga = NullModel.fit(study.confounders, training.outcome, training.members), settings.ga
    tests = _ranking_tests(study, null, settings)
    screening = Screening(study, genotypes, tests, settings.scan.max_work, runner)
    growth, left, singles = None, null, tests.best(20 * SINGLES)
    if settings.predictor == "terms":
        growth = _grown(study, screening, settings, ga.max_size + len(study.exposures), ga.seeds)
        left, leads = growth.fitted, singles[:0]
        growth.tester.forget()
    else:
        for order in (each for each in (2, 3) if ga.seeds and each <= ga.max_size):
            screening.scan(order, null)
        leads = independent_loci(tests, study.features)[0]
    split = training_split(study, left, training.members, settings.validation, training.key)
    seeds = Seeds.of(singles, screening.best, leads, study.members) if ga.seeds else None
    usable = np.flatnonzero(study.for_members(tests.usable))
    return _Started(null, screening, growth, Problem(split, usable, seeds))


def _with_subsets(sets: list[list[int]]) -> list[list[int]]:
    """Add each set less one member, since a true set may have won with a lucky variant in it."""
    return sets + [each[:at] + each[at + 1 :] for each in sets for at in range(len(each))]


def _in_standard_errors(split: Split, search: SearchState) -> float:
    return round((float(search.fitness[0]) - split.outcome.chance) / split.standard_error(), 9)


def discover(
    study: Study,
    genotypes: Resident,
    trainings: list[Training],
    settings: Searching,
    runner: Runner,
) -> list[Discovery]:
    """Search each training set. Their genetic algorithms advance together, and share batches."""
    started = list[_Started]()
    with progress.stage("Screening the training sets") as update:
        for training in trainings:
            update(len(started), len(trainings))
            within = runner.within("-".join(map(str, ("set", *training.key[1:]))))
            started.append(_start(study, genotypes, training, settings, within))

    searches = {}
    if settings.predictor == "svm" or (settings.terms.ifga and settings.terms.max_order > 1):
        searches = evolve(genotypes, [each.problem for each in started], settings, runner)

    found, svm = [], make_svm(genotypes, settings.svm)
    for null, screening, growth, problem in started:
        split, search = problem.split, searches.get(problem.split)
        learner: Learner
        if growth is None:
            learner = SvmLearner(svm, study.features, split, searches[split].best)
            statistic = _in_standard_errors(split, searches[split])
        else:
            if search:
                growth.add_interactions(_with_subsets(search.champions()))
            learner = TermLearner(growth, growth.finish(settings.ga.min_size), split.fold)
            statistic = round(
                -min((each.log_ratio for each in learner.terms), default=0) / np.log(10), 9
            )
        found.append(
            Discovery(
                learner,
                null,
                split,
                screening,
                search.history if search else np.zeros(0),
                statistic,
            )
        )
    return found


def fit_given(study: Study, null: NullModel, split: Split, settings: Evaluating) -> TermLearner:
    """Grow terms among a study's few variants, all of which stay in the model."""
    tests = associate(study, null, np.ones(len(study.features), bool), "minimum", markers_only=True)
    screening = Screening(study, Resident(study.members.planes), tests, 0, Runner())
    growth = _grown(study, screening, settings, len(study.members))
    growth.add_interactions([range(len(study.members))])
    given = set(range(len(study.features))) - set(study.included)
    return TermLearner(growth, growth.finish(0, given), split.fold)
