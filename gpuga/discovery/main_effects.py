"""A search's main effects: the additive loci in their best forms, and those of other forms."""

import math

import numpy as np

from gpuga.discovery.tiers import MAIN_SHARES
from gpuga.prepare.study import Study
from gpuga.stats.association import ALPHA, SingleTests
from gpuga.stats.clumping import lead_variants
from gpuga.stats.loci import Loci
from gpuga.stats.rough_tests import main_effect_log_p
from gpuga.stats.terms import ADDITIVE, MAIN_FORMS, Term, Tested

_POOL, _MOST_SIGNIFICANT = 300, 5000
"""Other forms are tried for the significant variants, and for so many more of the best."""
_NEAR = 3.0
"""A variant gets an exact test if its rough p is within e to this power of its threshold."""
_AT_ONCE = 10
_CLEARLY_BETTER = 4.0
"""Another form replaces an additive effect if it has so much more statistic, and 2 a column."""


class MainEffects:
    """The main effects of one training set.

    Attributes:
        found: the significant ones, each given the others, best first.
    """

    def __init__(self, study: Study, tests: SingleTests, loci: Loci, most: int) -> None:
        self.tester, self._tests = study.tester(tests.null), tests
        best = tests.best(min(tests.significant, _MOST_SIGNIFICANT) + _POOL)
        self._pool = best[~np.isin(best, study.included)]
        terms = [each.term for each in loci.terms[:most]]
        for at, term in enumerate(terms):
            terms[at] = self._in_best_form(term, terms[:at] + terms[at + 1 :])
        while len(terms) < most and (new := self._further(terms)):
            terms = (terms + new)[:most]
        self.found = sorted(self._retested(terms), key=lambda each: each.log_ratio)

    def _log_threshold(self, form: str) -> float:
        """LD fades faster for the other forms, so they get less allowance for it."""
        if form == ADDITIVE:
            return math.log(self._tests.threshold)
        allowed = min(self._tests.threshold / ALPHA, 2 / self._tests.usable.sum())
        return math.log(MAIN_SHARES[form] * allowed)

    def tested(self, term: Term, beside: list[Term]) -> Tested:
        """Test a main effect given some others."""
        return Tested(term, *self.tester.test(term, beside), self._log_threshold(term.form))

    def _best_form(self, row: int, beside: list[Term]) -> Tested:
        additive, *others = (self.tested(Term((row,), form), beside) for form in MAIN_FORMS)
        best = min(others, key=lambda each: each.log_ratio)
        clearly = best.statistic - additive.statistic > _CLEARLY_BETTER + 2 * best.freedom
        return best if best.significant and (clearly or not additive.significant) else additive

    def _in_best_form(self, locus: Term, beside: list[Term]) -> Term:
        figures = self.tester.scores(np.array(locus.members), locus.members, beside).tested()
        if figures.genotypic[0] - figures.trend[0] > _CLEARLY_BETTER:
            return self._best_form(locus.members[0], beside).term
        return locus

    def _ranked(self, beside: list[Term]) -> list[tuple[float, int]]:
        """Return the other variants, after the rough logarithm of p over its threshold."""
        null, ranked = self._tests.null, list[tuple[float, int]]()
        pool = self._pool[~np.isin(self._pool, [each.members[0] for each in beside])]
        for places, _ in null.by_segment(pool):
            fitted = self.tester.around(null, pool[places[:1]].tolist(), beside)
            log_p = main_effect_log_p(self.tester.members, fitted, pool[places])
            ratios = np.min([log_p[form] - self._log_threshold(form) for form in log_p], axis=0)
            ranked += zip(ratios.round(9).tolist(), pool[places].tolist(), strict=True)
        return sorted(ranked)

    def _further(self, terms: list[Term]) -> list[Term]:
        """Try the best few variants that are not in LD; return those that pass in another form."""
        near = np.array([row for ratio, row in self._ranked(terms) if ratio <= _NEAR], np.int64)
        new: list[Term] = []
        for row in lead_variants(self.tester.members, near, _AT_ONCE).tolist():
            tested = self._best_form(row, terms + new)
            if tested.significant and tested.term.form != ADDITIVE:
                new.append(tested.term)
        return new

    def _retested(self, terms: list[Term]) -> list[Tested]:
        """Test each given the others, dropping the weakest while any fails."""
        while True:
            tested = [self.tested(each, [t for t in terms if t != each]) for each in terms]
            if all(each.significant for each in tested):
                return tested
            terms.remove(max(tested, key=lambda each: each.log_ratio).term)

    def best_candidates(self, beside: list[Term]) -> list[Tested]:
        """Test the two most promising variants that are not among some main effects."""
        mains = [each for each in beside if each.order == 1]
        return [self._best_form(row, mains) for _, row in self._ranked(mains)[:2]]
