"""Transmission in trios: an affected child's genotype, against what Mendel's laws expect of it.

The scores of having one copy and two are those of the likelihood given the parents. Their trend is
the transmission disequilibrium test (TDT), which ancestry cannot confound.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from gpuga.arrays import Flags, Floats, Indices, blocks
from gpuga.genotypes import Calls, Features
from gpuga.stats.association import SingleTests, genotype_freedom
from gpuga.stats.null_model import Estimates, NullModel
from gpuga.stats.outcome import Outcome
from gpuga.stats.score_tests import ADDITIVE, CODINGS, Scores, inflation, log_tail
from gpuga.stats.solver import NEGLIGIBLE_RIDGE
from gpuga.stats.terms import MAIN_FORMS, Term, Test
from gpuga.stats.tester import Tester

_NEARLY_ALL = 0.9
_MENDEL = np.array([[0.5, 0.5, 0], [0.25, 0.5, 0.25], [0, 0.5, 0.5]])
"""[mating, child] chances, where one parent is heterozygous and the other has 0, 1 or 2 copies."""
_UNINFORMATIVE, _UNKNOWN = 9, 10
"""The cells that follow those of `_MENDEL`: no heterozygous parent; a missing or wrong call."""
_DEVIATIONS = np.r_[(np.eye(3) - _MENDEL[:, None])[:, :, 1:].reshape(9, 2), np.zeros((2, 2))]
"""By cell, whether the child has one copy and two, less the chance of that."""
_STEPS = 25


def _cell(father: int, mother: int, child: int) -> int:
    if 3 in (father, mother, child):
        return _UNKNOWN
    if 1 not in (father, mother):
        return _UNINFORMATIVE if 2 * child == father + mother else _UNKNOWN
    mating = father + mother - 1
    return 3 * mating + child if _MENDEL[mating, child] else _UNKNOWN


_CELLS = np.array([_cell(*each) for each in np.ndindex(4, 4, 4)], np.uint8)
"""By the father's, the mother's and the child's call as digits, with 3 for a missing one."""


class Trios(NamedTuple):
    """Children and their parents, by their places in a cohort."""

    children: Indices
    fathers: Indices
    mothers: Indices
    sons: Flags
    daughters: Flags

    def where(self, kept: Flags) -> "Trios":
        """Return some of the trios."""
        return Trios._make(each[kept] for each in self)

    def affected(self, outcome: Outcome) -> "Trios":
        """Return those whose child is a case. A quantitative trait has none."""
        return self.where((outcome.values[self.children] == 1) & outcome.binary)

    def are_the_design(self, outcome: Outcome) -> bool:
        """Say whether nearly all cases are in these trios, and nearly all controls are parents."""
        if not len(self.children):
            return False
        people, cases = np.arange(len(outcome)), outcome.values == 1
        parents = np.isin(people, np.r_[self.fathers, self.mothers])
        shares = (parents | np.isin(people, self.children))[cases].mean(), parents[~cases].mean()
        return bool(min(shares) >= _NEARLY_ALL)


def _chances(betas: Floats, design: Floats) -> Floats:
    """Return [variant, mating, child] chances, given [variant, column] log relative risks."""
    weighed = _MENDEL * np.exp(betas @ design.T)[:, None]
    return np.asarray(weighed / weighed.sum(axis=2, keepdims=True))


def _scores(tables: Floats, chances: Floats) -> Scores:
    """Return the scores of [variant, mating, child] counts."""
    expected = (tables.sum(axis=2, keepdims=True) * chances)[:, :, 1:]
    covariances = expected.sum(axis=1)[:, None] * np.eye(2) - expected.mT @ chances[..., 1:]
    return Scores((tables[:, :, 1:] - expected).sum(axis=1), covariances)


def _estimates(tables: Floats, design: Floats) -> Estimates:
    """Return each variant's log relative risks for [genotype, column] values, and their covariance.

    For each allele that is the ratio of transmitted to untransmitted copies. Where an estimate
    would be infinite, half a trio of each mating is added as Mendel expects it.
    """
    betas, ridge = np.zeros((len(tables), design.shape[1])), np.eye(design.shape[1])
    covariances = np.empty((len(tables), *ridge.shape))
    rows = np.arange(len(tables))
    for added in 0.0, 0.5:
        own, counts = np.zeros_like(betas[rows]), tables[rows] + added * _MENDEL
        for _ in range(_STEPS):
            sums, covariance = _scores(counts, _chances(own, design))
            inverse = np.linalg.inv(
                design[1:].T @ covariance @ design[1:] + NEGLIGIBLE_RIDGE * ridge
            )
            step = (inverse @ (sums @ design[1:])[:, :, None])[:, :, 0].clip(-1, 1)
            own += step
            if abs(step).max(initial=0) < 1e-8:
                break
        betas[rows], covariances[rows] = own, inverse
        rows = np.flatnonzero(abs(betas).max(axis=1) > 10)
    return Estimates(betas, covariances)


@dataclass(frozen=True, eq=False)
class Transmissions:
    """The calls of some trios, none of them filled in.

    Attributes:
        chromosomes: each variant's, numbered. Transmissions on two of them are independent.
        sex_linked: the variants of which one sex has a single copy.
        swapped: the trios in which the untransmitted alleles stand in for the child's.
    """

    calls: Calls
    trios: Trios
    chromosomes: Indices
    sex_linked: Flags
    swapped: Flags | None = None

    def among(self, null: NullModel, real: Outcome) -> Self:
        """Return those of a training set.

        If its outcome is a shuffle of the `real` one, that also seeds a shuffle of transmissions.
        """
        trios, swapped = self.trios, None
        trios = trios.where(null.inside[np.array(trios[:3])].all(axis=0))
        if (null.outcome.values != real.values)[null.inside].any():
            rng = np.random.default_rng(np.flatnonzero(null.outcome.values))
            swapped = rng.random(len(trios.children)) < 0.5
        return replace(self, trios=trios, swapped=swapped)

    def _cells(self, rows: Indices) -> Indices:
        """Return [variant, trio] places in `_DEVIATIONS`."""
        calls, trios = self.calls.unpacked(rows).view(np.uint8) & 3, self.trios
        child, father, mother = (calls[:, each] for each in trios[:3])
        if (linked := self.sex_linked[rows, None]).any():
            # A single copy comes from the parent who has two. The other parent is never a
            # heterozygote, and so tells X from Z.
            mothers_have_two = (mother == 1).sum(axis=1) >= (father == 1).sum(axis=1)
            on_x = mothers_have_two[:, None]
            single = linked & np.where(on_x, trios.sons, trios.daughters)
            wrong = (np.where(on_x, father, mother) | 2 == 3) | ~(trios.sons | trios.daughters)
            child = np.where(single, np.array([0, 3, 1, 3], np.uint8)[child], child)
            child[linked & wrong] = 3
            father[single & on_x], mother[single & ~on_x] = 0, 0
        cells = _CELLS[16 * father + 4 * mother + child]
        if self.swapped is not None:
            other = _CELLS[16 * father + 4 * mother + ((father + mother - child) & 3)]
            cells = np.where(self.swapped & (cells < _UNKNOWN), other, cells)
        return np.asarray(cells)

    def tables(self, rows: Indices) -> Floats:
        """Return [variant, mating, child] counts of the trios that have a heterozygous parent."""
        counts = np.zeros((len(rows), _MENDEL.size))
        for block in blocks(len(rows), 4 * self.calls.samples):
            cells = self._cells(rows[block])
            for cell in np.flatnonzero(_MENDEL):
                counts[block, cell] = np.count_nonzero(cells == cell, axis=1)
        return counts.reshape(-1, 3, 3)

    def _given(self, rows: Indices, loci: Indices) -> Scores:
        """Regress each trio's scores on those of some loci, in trios that have all the calls."""
        found, of_loci = (
            Scores(np.empty((len(rows), 2)), np.empty((len(rows), 2, 2))),
            self._cells(loci),
        )
        complete, given = (of_loci != _UNKNOWN).all(axis=0), (_DEVIATIONS @ ADDITIVE)[of_loci.T]
        for block in blocks(len(rows), 8 * (len(loci) + 2) * self.calls.samples):
            cells = self._cells(rows[block])
            known = ((cells != _UNKNOWN) & complete)[:, :, None]
            own, design = known * _DEVIATIONS[cells], known * given
            squares = design.mT @ design + 1e-9 * np.eye(len(loci))
            own -= design @ np.linalg.solve(squares, design.mT @ own)
            found.sums[block], found.covariances[block] = own.sum(axis=1), own.mT @ own
        return found

    def scores(self, rows: Indices, loci: Sequence[int] = ()) -> Scores:
        """Return some variants' scores, given those of some loci that are on their chromosomes."""
        found, given = _scores(self.tables(rows), _MENDEL), np.array(loci, np.int64)
        for chromosome in np.unique(self.chromosomes[given]):
            own = self.chromosomes[rows] == chromosome
            beside = self._given(rows[own], given[self.chromosomes[given] == chromosome])
            found.sums[own], found.covariances[own] = beside
        return found

    def p(self) -> Floats:
        """Return each variant's p-value in the TDT, or NaN if no parent is heterozygous."""
        figures = self.scores(np.arange(len(self.calls))).tested()
        return np.where(np.isnan(figures.se), np.nan, np.exp(log_tail(figures.trend, 1)))

    def ranked(
        self, null: NullModel, features: Features, usable: Flags, threshold: float, test: str
    ) -> SingleTests:
        """Do as `rank_variants`, with every test and effect from the transmissions."""
        tables, coding = self.tables(np.arange(len(features))), CODINGS.get(test, ADDITIVE)
        figures = _scores(tables, _MENDEL).tested(coding)
        known = np.flatnonzero(~np.isnan(figures.se))
        betas, variances = _estimates(tables[known], np.r_[0, coding][:, None])
        figures.beta[known], figures.se[known] = betas[:, 0], np.sqrt(variances[:, 0, 0])
        freedom, exact = genotype_freedom(features), np.zeros(len(features), bool)
        measured = inflation(figures.trend[usable])
        return SingleTests(null, test, figures, freedom, usable, exact, threshold, measured)


class TrioTester(Tester):
    """A tester that judges variants' main effects by their transmission."""

    def __init__(
        self,
        members: Features,
        null: NullModel,
        amounts: Mapping[int, Floats],
        transmissions: Transmissions,
    ) -> None:
        super().__init__(members, null, amounts, transmissions.calls)
        self._transmissions = transmissions

    def _is_of_variant(self, term: Term) -> bool:
        return term.order == 1 and term.members[0] < len(self.calls)

    def scores(
        self, rows: Indices, near: Sequence[int], others: Iterable[Term], exact: bool = False
    ) -> Scores:
        """See `Tester.scores`."""
        loci = [each.members[0] for each in others if self._is_of_variant(each)]
        return self._transmissions.scores(rows, loci)

    def test(self, term: Term, others: Sequence[Term], scale: NullModel | None = None) -> Test:
        """See `Tester.test`."""
        if not self._is_of_variant(term):
            return super().test(term, others, scale)
        scores = self.scores(np.array(term.members), term.members, others)
        design = MAIN_FORMS[term.form]
        figures, freedom = scores.tested(design[1:, 0]), self.cell_design(term).shape[1]
        statistic = float((figures.genotypic if design.shape[1] > 1 else figures.coded)[0])
        return Test(statistic, freedom, float(log_tail(statistic, freedom)))

    def estimates(self, term: Term, others: Sequence[Term]) -> Estimates:
        """See `Tester.estimates`. Those of a variant are of its transmission alone."""
        if not self._is_of_variant(term):
            return super().estimates(term, others)
        tables = self._transmissions.tables(np.array(term.members))
        return Estimates(*(each[0] for each in _estimates(tables, self.cell_design(term))))
