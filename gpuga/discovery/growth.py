"""Grow one training set's interactions: admit the best, and drop what later ones explain."""

import itertools
import math
from collections.abc import Callable, Iterable

import numpy as np

from gpuga.arrays import Floats, Indices, blocks
from gpuga.discovery.rivals import are_linked, rival_of
from gpuga.discovery.tiers import LOCI, Tiers
from gpuga.prepare.study import Study
from gpuga.stats.association import SingleTests
from gpuga.stats.masking import masking_statistics
from gpuga.stats.null_model import NullModel
from gpuga.stats.rough_tests import interaction_log_p, product_log_p
from gpuga.stats.score_tests import log_tail
from gpuga.stats.terms import PRODUCT, TABLE, Term, Tested

Members = tuple[int, ...]
Proposer = Callable[[NullModel, list[Term]], Iterable[Members]]

_NEAR, _HOPELESS = 3.0, 10.0
"""A term gets an exact test if its rough p is within e to the first power of its threshold. Beyond
the second, it is not ranked again."""
_AT_ONCE, _ALWAYS_RANKED = 3, 50
_RELATED_R2 = 0.02


class Growth:
    """The interactions so far, given some main effects, and the sets that have been proposed.

    Args:
        study: the cohort.
        tests: of its variants alone.
        mains: the significant main effects.
        tiers: the thresholds.
        max_markers: the most variants in all terms.
        proposer: what proposes more sets whenever the terms have changed, given their model.
    """

    def __init__(
        self,
        study: Study,
        tests: SingleTests,
        mains: list[Tested],
        tiers: Tiers,
        max_markers: float = math.inf,
        proposer: Proposer | None = None,
    ) -> None:
        self.study, self.tests, self.mains, self.tiers = study, tests, mains, tiers
        self.tester, self.terms = study.tester(tests.null), [each.term for each in mains]
        self._max_markers, self._proposer = max_markers, proposer
        self._waiting: set[Members] = set()
        self._ranked: list[tuple[float, Term]] = []
        self._ranked_for: list[Term] | None = None
        self._dropped: set[Term] = set()

    def markers(self, terms: Iterable[Term]) -> list[int]:
        """Return the variants among some terms' members."""
        members = {each for term in terms for each in term.members}
        return sorted(each for each in members if each < len(self.study.features))

    @property
    def fitted(self) -> NullModel:
        """The model of the terms so far, whose residuals are what is left to explain."""
        return self.tester.given(self.tests.null, self.terms)

    def _is_open(self, term: Term, beside: list[Term]) -> bool:
        taken = term in self._dropped or any(each.members == term.members for each in beside)
        return not taken and len(self.markers([*beside, term])) <= self._max_markers

    def _masking(self, pairs: Indices) -> Floats:
        return masking_statistics(self.study.members, self.tests.null.scales[-1], pairs)

    def _tested(self, term: Term, beside: list[Term]) -> Tested:
        """Test a term. Loci also count if they mask each other, or show on a trait's own scale."""
        threshold, own = self.tiers.threshold_of(term), self.tests.null.on_own_scale
        tested = Tested(term, *self.tester.test(term, beside), *threshold)
        if tested.tier == LOCI and term.form == TABLE and term.order == 2:
            (statistic,) = self._masking(np.array([term.members])).tolist()
            masking = Tested(term, statistic, 1, float(log_tail(statistic, 1)), *threshold)
            if masking.significant:
                return masking._replace(masking=True)
        if own and tested.tier == LOCI and not tested.significant:
            as_measured = Tested(term, *self.tester.test(term, beside, own), *threshold)
            return as_measured._replace(scale_dependent=True) if as_measured.significant else tested
        return tested

    def _rough_log_p(self, null: NullModel, sets: Indices) -> dict[str, Floats]:
        members, fitted = self.study.members, self.tester.given(null, self.terms)
        log_p = interaction_log_p(members, fitted, sets)
        for exposure, amounts in self.study.amounts.items() if sets.shape[1] == 2 else ():
            own = sets[:, 1] == exposure
            log_p[PRODUCT][own] = product_log_p(members, fitted, sets[own, 0], amounts)
        return log_p

    def _rank(self, sets: Indices) -> list[tuple[float, Term]]:
        """Return sets of one order in each form, after the rough logarithm of p over threshold."""
        log_p, ranked = self._rough_log_p(self.tests.null, sets), list[tuple[float, Term]]()
        of_loci = (self.tiers.is_locus | self.tiers.is_exposure)[sets].all(axis=1)
        if (own := self.tests.null.on_own_scale) and of_loci.any():
            for form, as_measured in self._rough_log_p(own, sets[of_loci]).items():
                log_p[form][of_loci] = np.minimum(log_p[form][of_loci], as_measured)
        if sets.shape[1] == 2:
            by_masking = log_tail(self._masking(sets[of_loci]), 1)
            log_p[TABLE][of_loci] = np.minimum(log_p[TABLE][of_loci], by_masking)
        for form, values in log_p.items():
            ratios = (values - self.tiers.log_thresholds(sets, form)).round(9)
            best = np.argsort(ratios, kind="stable")[: np.isfinite(ratios).sum()]
            best = best[: max(_ALWAYS_RANKED, int((ratios < _HOPELESS).sum()))]
            ranked += [(ratios[at], Term(tuple(sets[at].tolist()), form)) for at in best]
        return ranked

    def _ranking(self) -> list[tuple[float, Term]]:
        """Rank what is waiting and, if the terms have changed, the rest again."""
        if self._ranked_for != self.terms:
            self._waiting |= {term.members for _, term in self._ranked}
            self._waiting.update(self._proposer(self.fitted, self.terms) if self._proposer else ())
            self._ranked, self._ranked_for = [], list(self.terms)
        waiting = sorted(self._waiting - {term.members for _, term in self._ranked})
        for order in self.tiers.scopes:
            sets = np.array([each for each in waiting if len(each) == order]).reshape(-1, order)
            sets = sets[self.tiers.holds(sets.astype(np.int64))]
            for block in blocks(len(sets), 6**order):
                self._ranked += self._rank(sets[block])
        self._waiting.clear()
        self._ranked.sort()
        return self._ranked

    def _retest(self, terms: list[Term]) -> list[Tested]:
        """Test some interactions given all other terms, dropping the weakest while any fails."""
        while True:
            tested = [self._tested(each, self._beside(each)) for each in terms]
            if all(each.significant for each in tested):
                return tested
            weakest = max(tested, key=lambda each: each.log_ratio).term
            self._dropped.add(weakest)
            self.terms.remove(weakest)
            terms = [each for each in terms if each != weakest]

    def _beside(self, term: Term) -> list[Term]:
        return [each for each in self.terms if each != term]

    def _admit(self, term: Term) -> None:
        own, r2 = np.array(term.members), self.study.members.r2
        earlier = self.terms[len(self.mains) :]
        self.terms.append(term)
        self._retest([t for t in earlier if r2(np.array(t.members), own).max() > _RELATED_R2])

    def _admit_one(self) -> bool:
        """Admit the best of the first few candidates of which any passes; say whether one did."""
        near = (term for ratio, term in self._ranking() if ratio <= _NEAR)
        candidates = (term for term in near if self._is_open(term, self.terms))
        for some in itertools.batched(candidates, _AT_ONCE):
            tested = [self._tested(term, self.terms) for term in some]
            if passing := [each for each in tested if each.significant]:
                self._admit(min(passing, key=lambda each: each.log_ratio).term)
                return True
            self._dropped.update(some)
        return False

    def add_interactions(self, proposed: Iterable[Iterable[int]]) -> None:
        """Admit interactions from among all the sets that have been proposed."""
        self._waiting.update(tuple(sorted(each)) for each in proposed)
        while self._admit_one():
            pass

    def _judged(self, tested: Tested) -> Tested:
        """Say whether the scale, or a main effect, may account for an interaction."""
        term, others = tested.term, self._beside(tested.term)
        needed = self.tiers.on_other_scales(term)
        rescaled = [] if tested.masking else self.tester.on_other_scales(term, others)
        by_scale = tested.scale_dependent or any(each.log_p > needed for each in rescaled)
        return tested._replace(
            scale_dependent=by_scale,
            rival=None
            if tested.masking
            else rival_of(self.study, self.tester, self.tests, term, others),
            linked=are_linked(self.study, self.tests.null, term.members),
        )

    def significant(self) -> list[Tested]:
        """Return the main effects and the interactions, each given the others, best first."""
        interactions = map(self._judged, self._retest(self.terms[len(self.mains) :]))
        return sorted([*self.mains, *interactions], key=lambda each: each.log_ratio)

    def best_candidates(self, beside: list[Term]) -> list[Tested]:
        """Test the two most promising interactions that are not among some terms."""
        self._dropped.clear()
        candidates = (term for _, term in self._ranking() if self._is_open(term, beside))
        return [self._tested(term, beside) for term in itertools.islice(candidates, 2)]
