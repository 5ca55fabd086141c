"""What a training set yields: markers, and one of the two predictors of them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpuga.data.arrays import Floats, Indices
from gpuga.data.features import Features
from gpuga.models.svm import Batch, BoostModeSvm, FittedSvm
from gpuga.stats.null_model import NullModel
from gpuga.stats.split import Split
from gpuga.terms.forms import Tested
from gpuga.terms.growth import Growth
from gpuga.terms.predictor import Predictor
from gpuga.terms.shrinkage import penalties
from gpuga.validate.added import pooled_figures
from gpuga.validate.held_out import Figures


class Learner(ABC):
    """Markers with their predictor. Scores within the training set are optimistic."""

    markers: list[int]

    @property
    def has_interactions(self) -> bool:
        """Whether the predictor can be more than the sum of its markers."""
        return len(self.markers) > 1

    @abstractmethod
    def decisions(self) -> Floats:
        """Return everyone's decision value. Zero or more predicts a case, or a high trait."""

    @abstractmethod
    def search_score(self) -> Figures:
        """Return the markers' cross-validated figures."""

    @abstractmethod
    def costs_of_dropping(self) -> Floats:
        """Return how far the search score falls without each marker."""


@dataclass
class SvmLearner(Learner):
    """One BoostMode-SVM on all the markers."""

    svm: BoostModeSvm
    features: Features
    split: Split
    markers: list[int]

    @cached_property
    def fitted(self) -> FittedSvm:
        """The SVM of the whole training set."""
        return self.svm.fit(self.split, self.markers)

    def decisions(self) -> Floats:
        """See `Learner.decisions`."""
        return self.fitted.decision_function(self.features.calls(self.markers))

    def search_score(self) -> Figures:
        """See `Learner.search_score`."""
        return Figures.of_counts(self.svm.counts(Batch.of(self.split, [self.markers]))[0])

    def costs_of_dropping(self) -> Floats:
        """See `Learner.costs_of_dropping`."""
        markers = self.markers
        without = [
            [other for other in markers if other != own] for own in markers if len(markers) > 1
        ]
        scores = self.svm.scores(Batch.of(self.split, [markers, *without])).values
        return np.asarray(scores[0] - (scores[1:] if without else [self.split.outcome.chance]))


class TermLearner(Learner):
    """A penalised regression on tested terms. `folds` are those of the search score."""

    def __init__(self, growth: Growth, terms: list[Tested], folds: Indices) -> None:
        self.growth, self.terms, self._folds = growth, terms, folds
        self.markers = growth.markers(each.term for each in terms)
        self.null: NullModel = growth.tests.adjustments[-1].null
        growth.tester.forget()

    @cached_property
    def predictor(self) -> Predictor:
        """The predictor of the whole training set."""
        growth = self.growth
        support = growth.pool if growth.settings.support else growth.pool[:0]
        shrunk = penalties(growth.tester, self.null, self.terms, support)
        growth.tester.forget()
        return Predictor(growth.tester, self.null, shrunk)

    @property
    def has_interactions(self) -> bool:
        """See `Learner.has_interactions`."""
        return any(each.term.order > 1 for each in self.terms)

    def decisions(self) -> Floats:
        """See `Learner.decisions`."""
        return self.predictor.added()

    def additive_decisions(self) -> Floats:
        """Return the decision values if each marker acts alone."""
        if not self.has_interactions:
            return self.decisions()
        return self.predictor.without_interactions(self.markers).added()

    def _cross_validated(self, predictor: Predictor) -> Figures:
        return pooled_figures(self.null, predictor.cross_validated(self._folds))

    def search_score(self) -> Figures:
        """See `Learner.search_score`."""
        return self._cross_validated(self.predictor)

    def costs_of_dropping(self) -> Floats:
        """See `Learner.costs_of_dropping`."""
        without = [
            self._cross_validated(self.predictor.without(each)).value for each in self.markers
        ]
        return self.search_score().value - np.array(without)
