"""Exact tests of a term, given the null model and other terms."""

from collections.abc import Iterable, Sequence

import numpy as np

from gpuga.data.arrays import Floats
from gpuga.data.features import Features
from gpuga.scans.adjustment import Adjustment
from gpuga.scans.single import SingleTests
from gpuga.stats.null_model import NullModel
from gpuga.terms.forms import ADDITIVE, Term, Tested, cell_designs, log_tail, log_threshold

_KEPT_FITS = 8


class Tester:
    """Fits and tests terms in one training set.

    A main effect is tested without the polygenic background, which would absorb it, and must also
    pass the mixed model's test of it alone. An interaction is tested with the background, and on
    each of a trait's scales.
    """

    def __init__(self, members: Features, tests: SingleTests, candidates: int) -> None:
        """Take the number of `candidates` for membership, over which thresholds are spread."""
        self.members, self.tests, self.candidates = members, tests, candidates
        self._fits: dict[tuple[NullModel, frozenset[Term]], NullModel] = {}
        self._latest: dict[NullModel, NullModel] = {}

    def cell_design(self, term: Term) -> Floats:
        """Return a term's [cell, column] values."""
        (design,) = cell_designs(term.form, self.members.shares[None, list(term.members)])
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

    def _statistic(self, adjustment: Adjustment, term: Term, others: Sequence[Term]) -> float:
        is_main, columns = term.order == 1, self.columns([term])
        null = adjustment.null if is_main else adjustment.whole
        given = [*others, *term.main_effects()]
        smaller, larger = self.fit(null, given), self.fit(null, [*given, term])
        sizes = null.inside.sum(), smaller.design.shape[1], columns.shape[1]
        statistic = float(null.outcome.likelihood_ratio(smaller.deviance, larger.deviance, *sizes))
        if is_main:
            return statistic / adjustment.correction
        if null.outcome.binary:  # see `scans.statistics.interaction`
            statistic = min(statistic, smaller.score_statistic(columns))
        return statistic / adjustment.set_correction

    def test(self, term: Term, others: Sequence[Term]) -> Tested:
        """Test a term beyond the others and, if it is an interaction, its members' main effects."""
        tests, freedom = self.tests, self.cell_design(term).shape[1]
        adjustments = tests.adjustments if term.order > 1 else tests.adjustments[:1]
        statistic = (
            min(self._statistic(each, term, others) for each in adjustments) if freedom else 0
        )
        log_p = float(log_tail(statistic, freedom))
        if term.order == 1 and tests.adjustment.background:
            alone = (tests.trend, 1) if term.form == ADDITIVE else (tests.genotypic, 2)
            log_p = max(log_p, float(log_tail(alone[0][term.members[0]], alone[1])))
        return Tested(
            term, statistic, freedom, log_p, log_threshold(term.order, term.form, self.candidates)
        )
