"""The test of a main effect or an interaction, given the null model and other terms."""

from collections.abc import Iterable, Sequence

import numpy as np

from gpuga.arrays import Floats
from gpuga.genotypes import Features
from gpuga.stats.null_model import NullModel
from gpuga.stats.score_tests import log_tail
from gpuga.stats.terms import Term, Test, cell_designs

_KEPT_FITS = 8


class Tester:
    """Fits and tests terms in one training set.

    A main effect is tested without its own part of any background, which would absorb it. An
    interaction is tested with all of the background, and must show on each of a trait's scales.
    """

    def __init__(self, members: Features, null: NullModel) -> None:
        self.members, self.null = members, null
        self._fits: dict[tuple[NullModel, frozenset[Term]], NullModel] = {}
        self._latest: dict[NullModel, NullModel] = {}

    def cell_design(self, term: Term) -> Floats:
        """Return a term's [cell, column] values, with no more columns than its genotypes allow."""
        shares = self.members.shares[list(term.members)]
        (design,) = cell_designs(term.form, shares[None])
        if term.order == 1:  # of two genotypes, either one says all
            occurring = design[shares[0] > 0]
            design = design[:, np.ptp(occurring, axis=0) > 0][:, : len(occurring) - 1]
        return np.asarray(design[:, design.any(axis=0)])

    def columns(self, terms: Iterable[Term]) -> Floats:
        """Return some terms' [sample, column] values."""
        parts = [
            self.cell_design(each)[self.members.cells(np.array([each.members]))[0]]
            for each in terms
        ]
        return np.hstack([np.zeros((self.members.samples, 0)), *parts])

    def fit(self, null: NullModel, terms: Iterable[Term]) -> NullModel:
        """Return a null model that some terms extend."""
        key = null, frozenset(terms)
        if not key[1]:
            return null
        fitted = self._fits.pop(key, None)
        fitted = fitted or null.extended(self.columns(sorted(key[1])), near=self._latest.get(null))
        self._fits[key] = self._latest[null] = fitted
        if len(self._fits) > _KEPT_FITS:
            del self._fits[next(iter(self._fits))]
        return fitted

    def forget(self) -> None:
        """Free the fits that are kept."""
        self._fits.clear()
        self._latest.clear()

    def around(self, null: NullModel, members: Sequence[int], others: Iterable[Term]) -> NullModel:
        """Return the model for some variants' main effects, given other terms.

        The terms in other parts of the genome are left to the background, which holds them.
        """
        own = null.segments(members)
        near = [each for each in others if null.segments(each.members) & own]
        return self.fit(null.around(members), near)

    def beyond(self, null: NullModel, term: Term, others: Iterable[Term]) -> NullModel:
        """Return the model that a term is added to, on one of the outcome's scales."""
        if term.order == 1:
            return self.around(null, term.members, others)
        return self.fit(null.whole, [*others, *term.main_effects()])

    def _statistic(self, null: NullModel, term: Term, others: Sequence[Term]) -> float:
        smaller, columns = self.beyond(null, term, others), self.columns([term])
        statistic = smaller.extended(columns).gain_over(smaller)
        if term.order > 1 and null.outcome.binary:
            # Each is liberal in a different kind of sparse table.
            return min(statistic, smaller.score_statistic(columns))
        return statistic

    def test(self, term: Term, others: Sequence[Term]) -> Test:
        """Test a term beyond the others and, if it is an interaction, its members' main effects."""
        scales = self.null.scales if term.order > 1 else [self.null]
        freedom = self.cell_design(term).shape[1]
        statistic = min(self._statistic(each, term, others) for each in scales) if freedom else 0
        return Test(statistic, freedom, float(log_tail(statistic, freedom)))
