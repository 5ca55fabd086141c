"""The search of Anekboon et al. (2010): IFGA's best set, with its BoostMode-SVM, is the model."""

from gpuga.discovery.training import Discovery, Searcher, Training
from gpuga.ifga.evolution import evolve
from gpuga.ifga.svm.backends import make_svm
from gpuga.predictors.learners import SvmLearner


def discover_by_svm(searcher: Searcher, trainings: list[Training]) -> list[Discovery]:
    """Search each training set. Their genetic algorithms advance together, and share batches."""
    study, genotypes, settings = searcher.study, searcher.genotypes, searcher.settings
    # 1. Unless the paper's preset turns seeds off, scan for the first generation's sets.
    started = []
    for training, plain, screening in searcher.screenings(trainings):
        null = screening.tests.null
        for order in settings.scanned_orders:
            screening.scan(order, null)
        task = null, training.members, training.key, settings, screening.loci.leads
        started.append((plain, screening, screening.problem(*task)))

    # 2. Evolve sets, each scored by its cross-validated SVM.
    searches = evolve(genotypes, [problem for *_, problem in started], settings, searcher.runner)

    # 3. Fit the SVM of the best set.
    found, svm = [], make_svm(genotypes, settings.svm)
    for plain, screening, problem in started:
        split, search = problem.split, searches[problem.split]
        learner = SvmLearner(svm, study.features, split, search.best)
        above_chance = (float(search.fitness[0]) - split.outcome.chance) / split.standard_error()
        found.append(
            Discovery(learner, split, screening, search.history, round(above_chance, 9), plain)
        )
    return found
