"""The test of a main effect or an interaction, given the null model and other terms."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from gpuga.arrays import Floats, Indices
from gpuga.genotypes import Calls, Features
from gpuga.stats.null_fit import looks_normal, with_normal_residuals
from gpuga.stats.null_model import Estimates, NullModel, orthonormal
from gpuga.stats.scales import other_scales
from gpuga.stats.score_tests import Scores, log_tail
from gpuga.stats.spreads import relative_spreads
from gpuga.stats.terms import GENOTYPIC, PRODUCT, Term, Test, cell_designs

_KEPT_FITS, _KEPT_VALUES, _MOSTLY_TYPED = 8, 1 << 22, 0.8
_NOTABLE_SHIFT = 0.5
"""In standard errors."""


def _loci_of(terms: Iterable[Term]) -> frozenset[Term]:
    return frozenset(Term(each.members, GENOTYPIC) for each in terms if each.order == 1)


class Tester:
    """Fits and tests terms in one training set.

    A main effect is tested given the other main effects, and without its own part of any
    background, which would absorb it. An interaction is tested given each genotype of the loci and
    of its members, all of the background, and the other interactions.

    Attributes:
        amounts: by member, the standardised values of the exposures that are numbers.
        calls: the variants before their missing calls were filled.
    """

    def __init__(
        self,
        members: Features,
        null: NullModel,
        amounts: Mapping[int, Floats] | None = None,
        calls: Calls | None = None,
    ) -> None:
        self.calls = members if calls is None else calls
        self.members, self.null, self.amounts = members, null, amounts or {}
        self._fits: dict[tuple[NullModel, frozenset[Term]], NullModel] = {}
        self._latest: dict[NullModel, NullModel] = {}
        self._given_loci: dict[tuple[NullModel, frozenset[Term]], NullModel] = {}
        self._rescaled: dict[frozenset[Term], list[NullModel]] = {}
        kept = lru_cache(_KEPT_VALUES // members.samples + 1)
        self._kept_rows, self._directions = kept(self._rows), kept(self._orthonormal)

    def by_amount(self, term: Term) -> bool:
        """Say whether a term is a variant times an exposure's amount, and not its level."""
        first, *_, last = (*term.members, term.members[-1])
        return term.form == PRODUCT and last in self.amounts and first not in self.amounts

    def cell_design(self, term: Term) -> Floats:
        """Return a term's [cell, column] values, with no more columns than its genotypes allow.

        If it goes `by_amount`, they are the first member's, and the amount multiplies them.
        """
        shares = self.members.shares[list(term.members[: 1 if self.by_amount(term) else None])]
        (design,) = cell_designs(term.form, shares[None])
        if term.order == 1:  # of two genotypes, either one says all
            occurring = design[shares[0] > 0]
            design = design[:, np.ptp(occurring, axis=0) > 0][:, : len(occurring) - 1]
        return np.asarray(design[:, design.any(axis=0)])

    def levels(self, term: Term) -> Indices:
        """Return a term's [member, sample] genotypes, or levels of an exposure."""
        return self.members.calls(list(term.members)).T.astype(np.int64)

    def _rows(self, term: Term) -> Floats:
        if self.by_amount(term):
            amounts = self.amounts[term.members[1]]
            return self.members.by_cell(term.members[:1], self.cell_design(term)).T * amounts
        return self.members.by_cell(term.members, self.cell_design(term)).T

    def columns(self, terms: Iterable[Term]) -> Floats:
        """Return some terms' [sample, column] values."""
        rows = [np.zeros((0, self.members.samples)), *map(self._kept_rows, terms)]
        return np.vstack(rows).T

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
        for kept in self._fits, self._latest, self._given_loci, self._rescaled:
            kept.clear()
        self._kept_rows.cache_clear()
        self._directions.cache_clear()

    def around(self, null: NullModel, members: Sequence[int], others: Iterable[Term]) -> NullModel:
        """Return the model for some variants' main effects, given those among other terms.

        The ones in other parts of the genome are left to the background, which holds them.
        """
        own = null.segments(members)
        near = [each for each in others if each.order == 1 and null.segments(each.members) & own]
        return self.fit(null.around(members), near)

    def scores(
        self, rows: Indices, near: Sequence[int], others: Iterable[Term], exact: bool = False
    ) -> Scores:
        """Return the scores of variants that are tested as those `near` are, given other terms."""
        model = self.around(self.null, near, others)
        return (model.exact_scores if exact else model.scores)(self.members, rows)

    def _with_loci(self, null: NullModel, loci: frozenset[Term]) -> NullModel:
        """The loci come before the background, which is linear even where they are not."""
        if (null, loci) not in self._given_loci:
            self._given_loci[null, loci] = null.with_genome(self.fit(null, loci))
        return self._given_loci[null, loci]

    def given(self, null: NullModel, terms: Sequence[Term]) -> NullModel:
        """Return the model of some terms and the genome, whose residuals are what they leave."""
        return self._beside(self._with_loci(null, _loci_of(terms)), terms, [])

    def _beside(self, base: NullModel, terms: Sequence[Term], mains: list[Term]) -> NullModel:
        """Extend a model of the loci among some terms by the rest of them, and by `mains`."""
        interactions = [each for each in terms if each.order > 1]
        mains = mains + [main for each in interactions for main in each.main_effects()]
        return self.fit(base, {*interactions, *mains} - _loci_of(terms))

    def conditions(self, term: Term, others: Sequence[Term]) -> list[Term]:
        """Return the other terms that a main effect is tested given.

        For a status, those are the main effects that LD lets shift its statistic. Where cases are
        over-sampled, allowing for the rest only costs power (Pirinen et al. 2012).
        """
        null = self.null
        if null.background or not null.outcome.binary:
            return list(others)
        own = self._directions(term)

        def shift(other: Term) -> float:
            directions = self._directions(other)
            return float(np.linalg.norm(own @ directions.T @ (directions @ null.standardised)))

        return [each for each in others if each.order == 1 and shift(each) > _NOTABLE_SHIFT]

    def _orthonormal(self, term: Term) -> Floats:
        rows = self.null.adjusted(self._kept_rows(term))
        return orthonormal(rows.T).T if len(rows) else rows

    def beyond(self, null: NullModel, term: Term, others: Sequence[Term]) -> NullModel:
        """Return the model that a term is added to, on one of the outcome's scales."""
        if term.order == 1:
            return self.around(null, term.members, self.conditions(term, others))
        return self._beside(self._with_loci(null, _loci_of(others)), others, term.main_effects())

    def widening(self, row: int) -> float:
        """Return how far a variant's statistic overstates, if its calls are of the extremes.

        Filled calls hardly vary, so it is the spread of those who were typed that counts.
        """
        null = self.null
        if null.outcome.binary or (called := self.calls.unpacked([row]) >= 0).all():
            return 1.0
        influence = (
            null.adjusted(self.members.dosages([row])[:, 0].astype(np.float64)) ** 2 + 1e-300
        )
        spreads = relative_spreads(null, called.astype(np.int64), prior=1)
        return max(1.0, float(np.average(spreads, weights=influence)))

    def _among_the_typed(self, model: NullModel, term: Term) -> NullModel | None:
        """Refit a trait's model on those who have all of a term's calls, if many do not.

        If only the extremes were typed, every locus acts more strongly in those whose calls vary.
        """
        variants = [each for each in term.members if each < len(self.calls)]
        inside = model.inside & (self.calls.unpacked(variants) >= 0).all(axis=0)
        if model.outcome.binary or inside.sum() > _MOSTLY_TYPED * model.inside.sum():
            return None
        return replace(model, inside=inside).extended(model.design[:, :0])

    def _added_to(self, smaller: NullModel, term: Term) -> Test:
        columns = self.columns([term])
        if not (freedom := columns.shape[1]):
            return Test(0.0, 0, 0.0)
        larger = smaller.extended(columns)
        statistic = larger.gain_over(smaller)
        if term.order > 1:
            # For a status, each of the two is liberal in a different kind of sparse table.
            spreads = relative_spreads(larger, self.levels(term))
            scale = smaller.scale / larger.scale
            statistic = min(statistic, scale * smaller.score_statistic(columns, spreads))
            if not (smaller.outcome.binary or looks_normal(larger.residuals[larger.inside])):
                # Large loci can hide long tails, in which a few people would pass for an effect.
                ranked = with_normal_residuals(smaller)
                statistic = min(statistic, ranked.extended(columns).gain_over(ranked))
            if (typed := self._among_the_typed(smaller, term)) is not None:
                statistic = min(statistic, typed.extended(columns).gain_over(typed))
        else:
            statistic /= self.widening(term.members[0])
        return Test(statistic, freedom, float(log_tail(statistic, freedom)))

    def test(self, term: Term, others: Sequence[Term], scale: NullModel | None = None) -> Test:
        """Test a term beyond the others, on the scale of the tests unless another is given."""
        return self._added_to(self.beyond(scale or self.null, term, others), term)

    def estimates(self, term: Term, others: Sequence[Term]) -> Estimates:
        """Return the effects of a term's columns beyond the others, on the outcome's own scale."""
        return self.beyond(self.null.scales[-1], term, others).estimates(self.columns([term]))

    def on_other_scales(self, term: Term, others: Sequence[Term]) -> list[Test]:
        """Test an interaction on each further scale on which the loci may add up."""
        joint = [each for each in others if each.order > 1]
        mains = _loci_of(
            [*others, *(main for each in (*joint, term) for main in each.main_effects())]
        )
        if mains not in self._rescaled:
            # A trait's ranks have the same transforms as it has, but a pile's sides do not.
            start = self.null if self.null.outcome.binary else self.null.scales[-1]
            rescaled = other_scales(self.fit(start, mains)) if _loci_of(others) else []
            self._rescaled[mains] = [start.with_genome(each) for each in rescaled]
        models = [self.fit(each, joint) for each in self._rescaled[mains]]
        models += [self.beyond(each, term, others) for each in self.null.scales[1:]]
        return [self._added_to(each, term) for each in models]
