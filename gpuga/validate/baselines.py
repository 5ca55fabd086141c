"""Simpler methods, given the same outer folds and weights as the search."""

from collections import defaultdict

import numpy as np

from gpuga import progress
from gpuga.arrays import Floats
from gpuga.discovery.training import Discovery
from gpuga.genotypes import Features
from gpuga.hardware import thread_limit, thread_pool
from gpuga.ifga.svm.model import BoostModeSvm
from gpuga.predictors.learners import SvmLearner, TermLearner
from gpuga.stats.descriptive import classifier_split
from gpuga.stats.genome import System, best_linear_effects
from gpuga.stats.polygenic import GenomeFits
from gpuga.stats.simple_models import additive, lasso, left_to_predict, trees
from gpuga.stats.split import Split, Stream, generator

_CANDIDATES = 200
"""Baselines choose among this many of the training set's best single variants."""
_SVM_MARKERS = 10
_LEAST_FOR_THREADS = 2000
"""With fewer people a forest spends its time in Python, where threads wait for each other."""
ADDITIVE, GBLUP = "markers_added_together", "gblup"


def _one_fold(features: Features, found: Discovery) -> dict[str, Floats]:
    """Return each baseline's decision values for everyone."""
    null, markers = found.null.scales[-1], found.learner.markers
    outcome, weights = left_to_predict(null)
    calls, own = features.calls(found.screening.tests.best(_CANDIDATES)), features.calls(markers)
    train, size = calls[null.inside], max(1, len(markers))
    seed = int(generator(Stream.BASELINES, *found.split.key).integers(2**31))
    decisions = {
        "cart": trees(False, size, train, outcome, weights, calls, seed),
        "random_forest": trees(True, size, train, outcome, weights, calls, seed),
        outcome.regression: lasso(train, outcome, weights, calls, len(features)),
        "best_single_snp": additive(train[:, :1], outcome, weights, calls[:, :1]),
        ADDITIVE: additive(own[null.inside], outcome, weights, own),
    }
    return {name: null.unit * values for name, values in decisions.items()}


def _svm_decisions(
    features: Features, svm: BoostModeSvm, split: Split, learner: TermLearner
) -> Floats:
    """Fit BoostMode-SVM on the markers of the strongest terms."""
    by_strength = [
        each for tested in learner.terms for each in tested.term.members if each < len(features)
    ]
    markers = sorted(list(dict.fromkeys(by_strength))[:_SVM_MARKERS]) or [0]
    return SvmLearner(svm, features, split, markers).decisions()


def gblup(fits: GenomeFits, folds: list[Discovery]) -> list[Floats]:
    """Return everyone's values by each fold's GBLUP, at the heritability of its training set."""
    nulls = {each.plain.scales[-1]: each.screening.tests.usable for each in folds}
    genome, systems = fits.genome, []
    for fit in fits.variances(nulls):
        scales = genome.scales(fit.weighing, fit.usable)
        scales *= fit.genetic / fit.noise / max(1, int(np.count_nonzero(scales)))
        systems.append(System(fit.weighing, scales, fit.weighing.outcome))
    scores = genome.times(best_linear_effects(genome, systems)).astype(np.float64)
    return [null.levelled(null.unit * own) for null, own in zip(nulls, scores, strict=True)]


def baseline_decisions(
    features: Features, svm: BoostModeSvm, folds: list[Discovery]
) -> dict[str, Floats]:
    """Return each baseline's held-out decision values, given each outer fold's search."""
    decisions = defaultdict[str, Floats](lambda: np.full(features.samples, np.nan))
    threads = thread_limit(1 if features.samples < _LEAST_FOR_THREADS else 0)
    with progress.stage("Fitting baselines") as update, threads, thread_pool() as pool:
        fits = pool.map(lambda found: _one_fold(features, found), folds)
        for done, (found, own) in enumerate(zip(folds, fits, strict=True), 1):
            update(done, len(folds))
            if isinstance(found.learner, TermLearner):
                own[ADDITIVE] = found.learner.additive_decisions()
                if split := classifier_split(found.null, found.split.key):
                    own["svm"] = _svm_decisions(features, svm, split, found.learner)
            for name, values in own.items():
                decisions[name][~found.split.training] = values[~found.split.training]
    return decisions
