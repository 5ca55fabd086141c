"""Grow one training set's terms: admit the most significant, and drop what later ones explain."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from gpuga.arrays import Indices
from gpuga.discovery.rules import grow_rules
from gpuga.predictors.learners import TermLearner
from gpuga.prepare.study import Study
from gpuga.settings import Terms
from gpuga.stats.association import SingleTests
from gpuga.stats.clumping import lead_variants
from gpuga.stats.loci import Loci
from gpuga.stats.null_model import NullModel
from gpuga.stats.rough_tests import Ranked, rank_interactions, rank_main_effects
from gpuga.stats.terms import (
    ADDITIVE,
    GENOTYPIC,
    MAIN_FORMS,
    RULE,
    SHARES,
    Term,
    Tested,
    log_threshold,
)
from gpuga.stats.tester import Tester

_POOL, _POOL_CALLS = 1000, 50_000_000
"""Main effects and rules draw on the best variants alone, and on fewer in a large cohort."""
_LEAST_POOL, _MOST_SIGNIFICANT = 300, 5000
_NEAR = 5.0
"""A term gets an exact test if its rough p is within e to this power of its threshold."""
_MAINS_AT_ONCE, _INTERACTIONS_AT_ONCE = 10, 3
_CLEARLY_BETTER = 4.0
"""Another form replaces an additive effect if it has so much more statistic, and 2 a column."""
_RELATED_R2 = 0.02


class Growth:
    """The significant terms so far, and the sets that have been proposed."""

    def __init__(self, study: Study, tests: SingleTests, loci: Loci, settings: Terms) -> None:
        self.members, self.tests, self.settings = study.members, tests, settings
        self.variants = len(study.features)
        self.tester = Tester(self.members, tests.null)
        self.candidates = int(study.for_members(tests.usable).sum())
        self.terms = [each.term for each in loci.terms[: settings.max_markers]]
        size = max(_LEAST_POOL, min(_POOL, _POOL_CALLS // self.members.samples))
        self._rule_pool = np.r_[tests.best(size), self.variants : len(self.members)]
        significant = min(tests.significant, _MOST_SIGNIFICANT)
        best = tests.best(significant + _LEAST_POOL)
        self.pool: Indices = best[~np.isin(best, study.included)]
        self._proposed: dict[Term, float | None] = {}  # with each one's rank, once it is known
        self._ranked_for: list[Term] | None = None
        self._dropped: set[Term] = set()

    def markers(self, terms: Iterable[Term]) -> list[int]:
        """Return the variants among some terms' members."""
        return sorted({each for term in terms for each in term.members if each < self.variants})

    @property
    def fitted(self) -> NullModel:
        """The model of the terms so far, whose residuals are what is left to explain."""
        return self.tester.fit(self.tests.null.whole, self.terms)

    def _is_open(self, term: Term, beside: list[Term]) -> bool:
        taken = term in self._dropped or any(each.members == term.members for each in beside)
        return not taken and len(self.markers([*beside, term])) <= self.settings.max_markers

    def _ranked_mains(self) -> Ranked:
        null, ranked = self.tests.null, Ranked()
        for places, _ in null.by_segment(self.pool):
            rows = self.pool[places]
            fitted = self.tester.around(null, rows[:1].tolist(), self.terms)
            ranked += rank_main_effects(self.members, fitted, rows, self.candidates)
        return sorted(ranked)

    def _tested(self, term: Term, beside: list[Term]) -> Tested:
        needed = log_threshold(term.order, term.form, self.candidates)
        if term.form == ADDITIVE:
            needed = math.log(self.tests.threshold)
        return Tested(term, *self.tester.test(term, beside), needed)

    def _propose(self, sets: Iterable[tuple[int, ...]], form: str | None = None) -> None:
        for members in sets:
            for each in [form] if form else SHARES[len(members)]:
                self._proposed.setdefault(Term(members, each), None)

    def _ranked_interactions(self) -> Ranked:
        """Rank all that was proposed. Whenever the terms have changed, rules are grown afresh."""
        members, proposed = self.members, self._proposed
        if self._ranked_for != self.terms:
            self._ranked_for, starts = list(self.terms), [term.members for term in self.terms]
            proposed.update(dict.fromkeys(proposed))
            pool = np.union1d(self._rule_pool, np.array([*itertools.chain(*starts)], np.int64))
            self._propose(
                grow_rules(members, self.fitted, pool, starts, self.settings.max_order), RULE
            )
        waiting = defaultdict(list)
        for term in (term for term, rank in proposed.items() if rank is None):
            waiting[term.order, term.form].append(term.members)
        for (_, form), sets in waiting.items():
            ranks = rank_interactions(members, self.fitted, np.array(sets), form, self.candidates)
            proposed.update(zip((Term(each, form) for each in sets), ranks.tolist(), strict=True))
        return sorted((rank or 0.0, term) for term, rank in proposed.items())

    def _best_form(self, proposed: Term, beside: list[Term]) -> Tested:
        """Test a main effect. It is additive unless another form is clearly better."""
        additive = self._tested(proposed._replace(form=ADDITIVE), beside)
        if proposed.form == ADDITIVE:
            return additive
        others = [Term(proposed.members, form) for form in MAIN_FORMS if form != ADDITIVE]
        best = min((self._tested(each, beside) for each in others), key=lambda each: each.log_ratio)
        clearly = best.statistic - additive.statistic > _CLEARLY_BETTER + 2 * best.freedom
        return best if best.significant and (clearly or not additive.significant) else additive

    def _test(self, term: Term, beside: list[Term]) -> Tested:
        return self._best_form(term, beside) if term.order == 1 else self._tested(term, beside)

    def _retest(self, terms: list[Term]) -> list[Tested]:
        """Test some of the terms given all others, dropping the weakest while any fails."""
        while True:
            tested = [
                self._tested(each, [other for other in self.terms if other != each])
                for each in terms
            ]
            if all(each.significant for each in tested):
                return tested
            weakest = max(tested, key=lambda each: each.log_ratio).term
            self._dropped.add(weakest)
            self.terms.remove(weakest)
            terms = [each for each in terms if each != weakest]

    def _admit(self, term: Term) -> None:
        own = np.array(term.members)
        related = [
            each
            for each in self.terms
            if self.members.r2(np.array(each.members), own).max() > _RELATED_R2
        ]
        self.terms.append(term)
        self._retest(related)

    def _admit_main_effects(self) -> bool:
        """Try the best few that are not in LD with each other; say whether any was admitted."""
        near = {
            term.members[0]: term
            for ratio, term in self._ranked_mains()
            if ratio <= _NEAR and self._is_open(term, self.terms)
        }
        before = list(self.terms)
        for row in lead_variants(self.members, np.array(list(near), np.int64), _MAINS_AT_ONCE):
            tested = self._best_form(near[row], self.terms)
            if tested.significant and self._is_open(tested.term, self.terms):
                self._admit(tested.term)
        return self.terms != before

    def _admit_interaction(self) -> bool:
        """Admit the best of the first few candidates of which any passes; say whether one did."""
        ranked = self._ranked_interactions()
        near = [
            term for ratio, term in ranked if ratio <= _NEAR and self._is_open(term, self.terms)
        ]
        for some in itertools.batched(near, _INTERACTIONS_AT_ONCE):
            tested = [self._tested(term, self.terms) for term in some]
            if passing := [each for each in tested if each.significant]:
                self._admit(min(passing, key=lambda each: each.log_ratio).term)
                return True
        return False

    def choose_forms(self) -> None:
        """Give each locus a dominant, recessive or genotypic form, if that is clearly better."""
        for at, term in enumerate(self.terms):
            others = [each for each in self.terms if each != term]
            model = self.tester.around(self.tests.null, term.members, others)
            figures = model.scores(self.members, np.array(term.members)).tested()
            if figures.genotypic[0] - figures.trend[0] > _CLEARLY_BETTER:
                self.terms[at] = self._best_form(term._replace(form=GENOTYPIC), others).term

    def add_main_effects(self) -> None:
        """Admit main effects until none is significant."""
        while self._admit_main_effects():
            pass

    def add_interactions(self, proposed: Iterable[Iterable[int]]) -> None:
        """Admit interactions from among all sets proposed so far, and the rules that grow here."""
        sets = (tuple(sorted(each)) for each in proposed)
        self._propose(each for each in sets if 1 < len(each) <= self.settings.max_order)
        while self._admit_interaction():
            self.add_main_effects()

    def finish(self, folds: Indices, least_markers: int, forced: Iterable[int] = ()) -> TermLearner:
        """Return the learner of the significant terms, best first, and then of any that are not.

        Those are the main effects of `forced` variants that no term holds, and then the best
        candidates while there are fewer than `least_markers`.
        """
        found = sorted(self._retest(list(self.terms)), key=lambda each: each.log_ratio)
        self._dropped.clear()
        for row in sorted(set(forced) - set(self.markers(self.terms))):
            found.append(self._tested(Term((row,), ADDITIVE), self.terms))
        while len(self.markers(chosen := [each.term for each in found])) < least_markers:
            by_kind = [
                [term for _, term in ranked if self._is_open(term, chosen)][:2]
                for ranked in (self._ranked_mains(), self._ranked_interactions())
            ]
            if not (tested := [self._test(term, chosen) for terms in by_kind for term in terms]):
                break
            found.append(min(tested, key=lambda each: each.log_ratio))
        self.tester.forget()
        markers = self.markers(each.term for each in found)
        return TermLearner(self.tester, found, markers, self.variants, folds)
