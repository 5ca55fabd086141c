"""Loci: variants that enter one at a time, and stay significant given each other."""

import math
from typing import NamedTuple

import numpy as np

from gpuga.arrays import Indices
from gpuga.genotypes import PRUNED_R2, Features
from gpuga.stats.association import SingleTests
from gpuga.stats.clumping import MOST_CLUMPS, lead_variants
from gpuga.stats.score_tests import ADDITIVE, CODINGS
from gpuga.stats.terms import GENOTYPIC, Term, Test, Tested
from gpuga.stats.tester import Tester

_POOL = 20_000
"""So many of the best variants are tested again beside the loci."""
_NEAR = 3.0
"""A variant gets an exact test if its score's p is within e to this power of the threshold."""
_AT_ONCE = 10


class Loci(NamedTuple):
    """The loci, best first, and what became of the other significant variants."""

    terms: list[Tested]
    followers: Indices  # in LD with a locus
    explained: Indices  # the leads of the rest, which the loci account for

    @property
    def leads(self) -> Indices:
        """Each locus's variant."""
        return np.array([each.term.members[0] for each in self.terms], np.int64)


class _Selection:
    """Forward selection, with backward steps, among variants that share a model."""

    def __init__(self, tester: Tester, tests: SingleTests, pool: Indices) -> None:
        self.tester, self.tests, self.pool = tester, tests, pool
        self.needed = math.log(tests.threshold)
        self.terms: list[Term] = []
        self._dropped: set[int] = set()

    def _test(self, row: int, others: list[Term]) -> Tested:
        """Test a variant in the form that `scan.test` names, or the better of two."""
        tests = self.tests
        forms = ["additive", GENOTYPIC] if tests.test == "minimum" else [tests.test]
        terms = [Term((row,), form) for form in forms[: max(1, tests.freedom[row])]]
        tried = [(self.tester.test(term, others), term) for term in terms]
        test, term = min(tried, key=lambda each: each[0].log_p)
        log_p = test.log_p + math.log(len(terms))
        if not others and tests.exact[row]:  # as in `variants.tsv`, without the missing calls
            test, log_p = Test(tests.statistic[row], *test[1:]), tests.log_p[row]
        return Tested(term, test.statistic, test.freedom, log_p, self.needed)

    def _candidates(self) -> Indices:
        """Return the best variants given the loci so far, of which no two are in LD."""
        tests, log_p = self.tests, self.tests.log_p[self.pool]
        if self.terms:
            model = self.tester.around(tests.null, self.terms[0].members, self.terms)
            scores = model.scores(self.tester.members, self.pool)
            figures = scores.tested(CODINGS.get(tests.test, ADDITIVE))
            log_p = figures.log_p(tests.test, tests.freedom[self.pool])
        ranked = np.argsort(log_p.round(9), kind="stable")
        near = self.pool[ranked[log_p[ranked] < self.needed + _NEAR]]
        taken = [*self._dropped, *(each.members[0] for each in self.terms)]
        return lead_variants(self.tester.members, near[~np.isin(near, taken)], _AT_ONCE)

    def _retested(self) -> list[Tested]:
        """Test each locus given the others, dropping the weakest while any fails."""
        while True:
            tested = [
                self._test(each.members[0], [other for other in self.terms if other != each])
                for each in self.terms
            ]
            if all(each.significant for each in tested):
                return tested
            weakest = max(range(len(tested)), key=lambda at: tested[at].log_p)
            self._dropped.add(self.terms.pop(weakest).members[0])

    def run(self) -> list[Tested]:
        """Return the loci."""
        grown = True
        while grown and len(self.terms) < MOST_CLUMPS:
            grown = False
            for row in self._candidates().tolist():
                if (tested := self._test(row, self.terms)).significant:
                    self.terms.append(tested.term)
                    grown = True
        return self._retested()


def _in_ld(features: Features, rows: Indices, leads: Indices) -> Indices:
    return rows[(features.r2(rows, leads) > PRUNED_R2).any(axis=1)]


def find_loci(tester: Tester, tests: SingleTests) -> Loci:
    """Select the loci. With a background, each part of the genome has its own selection."""
    pool, found = tests.best(_POOL), list[Tested]()
    for places, _ in tests.null.by_segment(pool):
        found += _Selection(tester, tests, pool[places]).run()
    found = sorted(found, key=lambda each: each.log_p)[:MOST_CLUMPS]
    leads = np.array([each.term.members[0] for each in found], np.int64)
    others = pool[: tests.significant]
    others = others[~np.isin(others, leads)]
    followers = _in_ld(tester.members, others, leads)
    explained = lead_variants(tester.members, others[~np.isin(others, followers)])
    return Loci(found, followers, explained)
