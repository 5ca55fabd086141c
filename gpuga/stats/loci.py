"""Loci: variants that enter one at a time, and stay significant given each other."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from gpuga.arrays import Floats, Indices
from gpuga.genotypes import PRUNED_R2, Features
from gpuga.stats.association import SingleTests
from gpuga.stats.clumping import MOST_CLUMPS, lead_variants
from gpuga.stats.credible_sets import CredibleSet
from gpuga.stats.score_tests import ADDITIVE, CODINGS, Scores
from gpuga.stats.terms import GENOTYPIC, Term, Tested
from gpuga.stats.tester import Tester

_POOL = 20_000
"""So many of the best variants are tested again beside the loci."""
_NEAR = 2.0
"""A variant gets an exact test if its score's p is within e to this power of the threshold."""
_AT_ONCE = 10
_RIVAL_R2, _MOST_RIVALS = 0.1, 500
"""A variant with a lower r2 to a locus's lead is not that locus."""


class Loci(NamedTuple):
    """The loci, best first, each with its credible set."""

    terms: list[Tested]
    credible_sets: list[CredibleSet]

    @property
    def leads(self) -> Indices:
        """Each locus's variant."""
        return np.array([each.term.members[0] for each in self.terms], np.int64)

    def others(self, tests: SingleTests, features: Features) -> tuple[Indices, Indices]:
        """Return the other significant variants: those in LD with a locus, and the rest."""
        rows = tests.best(min(tests.significant, _POOL))
        rows = rows[~np.isin(rows, self.leads)]
        linked = (features.r2(rows, self.leads) > PRUNED_R2).any(axis=1)
        return rows[linked], rows[~linked]


class _Selection:
    """Forward selection, with backward steps, among variants that share a model."""

    def __init__(self, tester: Tester, tests: SingleTests, pool: Indices) -> None:
        self.tester, self.tests, self.pool = tester, tests, pool
        self.needed = math.log(tests.threshold)
        self.terms: list[Term] = []

    def _test(self, row: int, others: list[Term]) -> Tested:
        """Test a variant in the form that `scan.test` names, or the better of two."""
        tests = self.tests
        forms = ["additive", GENOTYPIC] if tests.test == "minimum" else [tests.test]
        terms = [Term((row,), form) for form in forms[: max(1, tests.freedom[row])]]
        tried = [(self.tester.test(term, others), term) for term in terms]
        test, term = min(tried, key=lambda each: each[0].log_p)
        log_p = test.log_p + math.log(len(terms))
        return Tested(term, test.statistic, test.freedom, log_p, self.needed)

    def _log_p(self, rows: Indices, given: list[Term]) -> Floats:
        """Return some variants' score tests, given some loci."""
        tests = self.tests
        if not given:
            return tests.log_p[rows]
        return self._tested_by(self.tester.scores(rows, given[0].members, given), rows)

    def _tested_by(self, scores: Scores, rows: Indices) -> Floats:
        test, freedom = self.tests.test, self.tests.freedom[rows]
        return scores.tested(CODINGS.get(test, ADDITIVE)).log_p(test, freedom)

    def _others(self, term: Term) -> list[Term]:
        return [each for each in self.terms if each != term]

    def _add(self) -> bool:
        """Try the best few variants of which no two are in LD; say whether any was admitted."""
        log_p, before = self._log_p(self.pool, self.terms), len(self.terms)
        ranked = np.argsort(log_p.round(9), kind="stable")
        near = self.pool[ranked[log_p[ranked] < self.needed + _NEAR]]
        near = near[~np.isin(near, [each.members[0] for each in self.terms])]
        for row in lead_variants(self.tester.members, near, _AT_ONCE).tolist():
            if (tested := self._test(row, self.terms)).significant:
                self.terms.append(tested.term)
        return len(self.terms) > before

    def _credible_set(self, term: Term) -> CredibleSet:
        r2 = self.tester.members.r2(self.pool, np.array(term.members))[:, 0]
        rows = self.pool[r2 > _RIVAL_R2]
        if len(rows) == 1:
            return CredibleSet(rows, np.ones(1))
        others = self.tester.conditions(term, self._others(term))
        rows = rows[np.argsort(self._log_p(rows, others), kind="stable")[:_MOST_RIVALS]]
        log_p = self._tested_by(self.tester.scores(rows, term.members, others, exact=True), rows)
        return CredibleSet.of(rows, special.ndtri_exp(log_p - math.log(2)) ** 2)

    def _moved(self) -> list[CredibleSet]:
        """Move each locus to its best variant given the others, which it was chosen without."""
        sets = list[CredibleSet]()
        for at, term in enumerate(self.terms):
            sets.append(self._credible_set(term))
            if len(self.terms) > 1 and (best := int(sets[-1].rows[0])) != term.members[0]:
                old, new = (self._test(row, self._others(term)) for row in (*term.members, best))
                self.terms[at] = new.term if new.log_p < old.log_p - 1e-6 else term
        return sets

    def _retested(self) -> list[Tested]:
        """Test each locus given the others, dropping the weakest while any fails."""
        while True:
            tested = [self._test(each.members[0], self._others(each)) for each in self.terms]
            if all(each.significant for each in tested):
                return tested
            del self.terms[max(range(len(tested)), key=lambda at: tested[at].log_p)]

    def run(self) -> list[tuple[Tested, CredibleSet]]:
        """Return the loci."""
        while len(self.terms) < MOST_CLUMPS and self._add():
            pass
        tested, before = self._retested(), list(self.terms)
        sets = self._moved()
        if self.terms != before:
            tested = self._retested()
            sets = list(map(self._credible_set, self.terms))
        return list(zip(tested, sets, strict=True))


def find_loci(tester: Tester, tests: SingleTests) -> Loci:
    """Select the loci from score tests. With a background, that is by chromosome."""
    pool, found = tests.best(_POOL), list[tuple[Tested, CredibleSet]]()
    for places, _ in tests.null.by_segment(pool):
        found += _Selection(tester, tests, pool[places]).run()
    found = sorted(found, key=lambda each: each[0].log_p)[:MOST_CLUMPS]
    return Loci([tested for tested, _ in found], [credible for _, credible in found])
