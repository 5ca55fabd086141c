"""What a training set yields: markers, and one of the two predictors of them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from gpuga.arrays import Floats, Indices
from gpuga.genotypes import Features
from gpuga.ifga.svm.model import Batch, BoostModeSvm, FittedSvm
from gpuga.predictors.markers import Predictor
from gpuga.predictors.shrinkage import penalties
from gpuga.stats.added import pooled_figures
from gpuga.stats.figures import Figures
from gpuga.stats.null_model import NullModel
from gpuga.stats.split import Split
from gpuga.stats.terms import Tested
from gpuga.stats.tester import Tester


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


@dataclass
class TermLearner(Learner):
    """A penalised regression on tested terms.

    Attributes:
        tester: of the training set.
        terms: the significant ones first.
        markers: the variants among their members.
        variants: the number of members that are no exposures.
        folds: those of the search score.
        support: the variants that lend support, each with the share of its effect that it keeps.
    """

    tester: Tester
    terms: list[Tested]
    markers: list[int]
    variants: int
    folds: Indices
    support: dict[int, float] = field(default_factory=dict)

    @property
    def null(self) -> NullModel:
        """The null model on the outcome's own scale."""
        return self.tester.null.scales[-1]

    @cached_property
    def predictor(self) -> Predictor:
        """The predictor of the whole training set."""
        shrunk = penalties(self.tester, self.terms, self.support, self.variants)
        self.tester.forget()
        return Predictor(self.tester, self.null, shrunk)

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

    def search_score(self) -> Figures:
        """See `Learner.search_score`."""
        return pooled_figures(self.null, self.predictor.cross_validated(self.folds)[0])

    def costs_of_dropping(self) -> Floats:
        """See `Learner.costs_of_dropping`."""
        added = self.predictor.cross_validated(self.folds, self.markers)
        whole, *without = (pooled_figures(self.null, each).value for each in added)
        return whole - np.array(without)
