"""The predictor: one penalised logistic or linear model of the terms."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpuga.arrays import Floats, Indices
from gpuga.stats.null_model import NullModel
from gpuga.stats.solver import NEGLIGIBLE_RIDGE, information, levelled
from gpuga.stats.terms import GENOTYPIC, Term
from gpuga.stats.tester import Tester


class Portable(NamedTuple):
    """A predictor in the outcome's own units, for people whose covariates are unknown."""

    tables: dict[tuple[int, ...], Floats]  # each set's effects, by genotype cell
    slopes: dict[tuple[int, ...], Floats]  # an exposure's, by the genotype of a variant
    coefficients: Floats  # of a constant and the forced columns
    scale: float  # what the known part is multiplied by


@dataclass(frozen=True, eq=False)
class Predictor:
    """Terms with their penalties, fitted beside the covariates of a null model."""

    tester: Tester
    null: NullModel
    penalties: dict[Term, Floats]
    known: Floats | float = 0.0  # a part of the prediction that is fitted elsewhere

    @cached_property
    def _ridge(self) -> Floats:
        return np.concatenate([[], *self.penalties.values()])

    @cached_property
    def fitted(self) -> NullModel:
        """The null model with the terms."""
        return replace(self.null, offset=self.known).extended(
            self.tester.columns(self.penalties), self._ridge
        )

    @property
    def _own(self) -> slice:
        return slice(self.null.design.shape[1], None)

    @property
    def _values(self) -> Floats:
        return self.known + self.fitted.design[:, self._own] @ self.fitted.coefficients[self._own]

    def added(self) -> Floats:
        """Return what it adds to each person's null log odds, or to their expected value."""
        return self.null.levelled(self.null.unit * self._values)

    def cross_validated(self, folds: Indices, dropped: Sequence[int] = ()) -> Floats:
        """Return `added` in each person's own fold, and then the same without each of some members.

        The coefficients are a Newton step away from those of everyone.
        """
        fitted, own = self.fitted, self._own
        ridge = np.r_[np.zeros(self.null.design.shape[1]), self._ridge] + NEGLIGIBLE_RIDGE
        design, variances = fitted.design, fitted.deviations**2
        whole, means = information(design, variances, ridge), design[self.null.inside].mean(axis=0)
        terms = [term for term, columns in self.penalties.items() for _ in columns]
        holding = [np.flatnonzero([each in term.members for term in terms]) for each in dropped]
        added = np.tile(self.added(), (1 + len(dropped), 1))
        for held in (folds == fold for fold in np.unique(folds[self.null.inside])):
            inverse = np.linalg.inv(whole - information(design[held], variances[held], 0))
            step, inverse = (
                (inverse @ (fitted.residuals[held] @ design[held]))[own],
                inverse[own, own],
            )
            left = fitted.coefficients[own] - step
            further = (
                inverse[:, each] @ np.linalg.solve(inverse[np.ix_(each, each)], left[each])
                for each in holding
            )
            steps = np.array([step, *(step + each for each in further)])
            added[:, held] -= self.null.unit * steps @ (design[held][:, own] - means[own]).T
        return added

    def without_interactions(self, markers: Iterable[int]) -> "Predictor":
        """Return the predictor in which the markers of interactions act alone."""
        kept = {term: each for term, each in self.penalties.items() if term.order == 1}
        interacting = {each for term in self.penalties if term.order > 1 for each in term.members}
        mains = [Term((each,), GENOTYPIC) for each in markers if each in interacting]
        alone = {each: np.ones(self.tester.cell_design(each).shape[1]) for each in mains}
        return replace(self, penalties=kept | alone)

    def for_new_people(self, forced: Floats) -> Portable:
        """Return the predictor without covariates, but with some `forced` [sample, column] values.

        Those take over what they can of the covariates' part.
        """
        fitted, null = self.fitted, self.null
        coefficients = fitted.coefficients[self._own]
        by_terms = self._values
        design, by_covariates = np.c_[np.ones(len(forced)), forced], fitted.predictor - by_terms
        slopes = np.linalg.lstsq(design[null.inside], by_covariates[null.inside])[0]
        left_out = (by_covariates - design @ slopes)[null.inside].var()
        scale = null.outcome.flattening(left_out)
        unlevelled = scale * (by_terms + design @ slopes)
        slopes = scale * slopes
        slopes[0] += (levelled(unlevelled, null.outcome, null.taking_part) - unlevelled)[0]

        tables: dict[tuple[int, ...], Floats] = {}
        by_amount: dict[tuple[int, ...], Floats] = {}
        ends = np.cumsum([len(each) for each in self.penalties.values()], dtype=int)
        for term, own in zip(self.penalties, np.split(coefficients, ends), strict=False):
            table = null.unit * scale * self.tester.cell_design(term) @ own
            kept = by_amount if self.tester.by_amount(term) else tables
            kept[term.members] = kept.get(term.members, 0) + table
        return Portable(tables, by_amount, null.unit * slopes, null.unit * scale)
