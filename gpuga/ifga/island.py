"""IFGA with directed mutation: one population, which has a niche for each size of set.

In a generation each niche breeds from some newcomers, from the strongest children that are
waiting, and from its survivors. Breeding tries every addition to a parent, so the children belong
to the next niche, which breeds next. BoostMode-SVM scores the strongest, and the fittest survive.
"""

from typing import NamedTuple

import numpy as np

from gpuga.arrays import Floats, Indices
from gpuga.ifga.mutation import Mutator, Strengths
from gpuga.ifga.operators import Sets, keys_of
from gpuga.ifga.quest import Quest
from gpuga.ifga.seeds import PER_LOCUS, capped, uncrowded
from gpuga.ifga.size_cost import size_costs
from gpuga.ifga.svm.model import Batch, BoostModeSvm
from gpuga.settings import Ga

_FIRST_NEWCOMERS, _GROWTH = 1000, 1.5
"""Generations grow, so that a plain set is found early and a long search has few of them."""
_SURVIVORS = PER_LOCUS + 1
"""So many sets survive in a niche, so that no locus is in them all."""
_CHILDREN = 4
"""So many children wait for each parent, on average."""
_SETS_FOR_A_SCORE = 250_000
"""Of a brood, as many are scored as survive, and one more for so many sets that were tried."""
_NOTED = 500
"""A niche notes so many of its strongest children, of which proxies of one set may fill most."""
_PARENTS_AT_ONCE = 1 << 15


class Brood(NamedTuple):
    """Sets of codings, of one size."""

    sets: Sets
    strengths: Strengths

    @classmethod
    def joined(cls, broods: list["Brood"]) -> "Brood":
        """Return several broods as one."""
        return cls(*map(np.concatenate, zip(*broods, strict=True)))

    def among(self, rows: Indices) -> "Brood":
        """Return some of the sets."""
        return Brood(self.sets.take(rows, axis=0), self.strengths[rows])


def _strongest(strengths: Strengths, count: int) -> Indices:
    """Return the places of the `count` largest, in order of place. A tie goes to the earlier."""
    if count <= 0 or count >= len(strengths):
        return np.arange(len(strengths) if count > 0 else 0)
    least = np.partition(strengths, -count)[-count]
    places = np.flatnonzero(strengths >= least)
    ties = np.flatnonzero(strengths[places] == least)
    return np.delete(places, ties[len(ties) - (len(places) - count) :])


class Niche:
    """The sets of one size: the children that wait to breed, and the survivors, fittest first.

    Attributes:
        strongest: the strongest children so far, best first, each in its best coding.
    """

    def __init__(self, size: int) -> None:
        self.size = size
        self.survivors: Sets = np.zeros((0, size), np.int32)
        self.scores: Floats = np.zeros(0)
        self.strongest = Brood(self.survivors, np.zeros(0, np.float32))
        self.waiting = [self.strongest]
        self.scored: set[frozenset[int]] = set()
        self._bred = np.zeros(1, np.uint64)

    def first_time(self, sets: Sets) -> Sets:
        """Return the distinct sets that have not bred, and count them as having done so."""
        keys, first = np.unique(keys_of(sets), return_index=True)
        places = np.searchsorted(self._bred, keys)
        new = self._bred.take(places, mode="clip") != keys
        self._bred = np.insert(self._bred, places[new], keys[new])
        return sets[np.sort(first[new])]

    def take(self, count: int, room: int) -> Sets:
        """Remove the strongest waiting children and return them. At most `room` wait on."""
        brood = Brood.joined(self.waiting)
        taken = _strongest(brood.strengths, count)
        left = np.delete(np.arange(len(brood.sets)), taken)
        self.waiting = [brood.among(left[_strongest(brood.strengths[left], room)])]
        return self.first_time(brood.sets[taken])

    def welcome(self, brood: Brood, to_breed: bool) -> None:
        """Note a brood's strongest children, and let the brood wait if it is `to_breed`."""
        both = Brood.joined([self.strongest, brood.among(_strongest(brood.strengths, _NOTED))])
        both = both.among(np.argsort(-both.strengths, kind="stable"))
        first = np.unique(keys_of(both.sets >> 2), return_index=True)[1]
        self.strongest = both.among(np.sort(first)[:_NOTED])
        if to_breed:
            self.waiting.append(brood)

    def unscored(self, brood: Brood, count: int) -> list[list[int]]:
        """Return the strongest sets whose variants have not been scored together."""
        best = brood.among(_strongest(brood.strengths, 8 * count))
        chosen: list[list[int]] = []
        for each in best.sets[np.argsort(-best.strengths, kind="stable")].tolist():
            variants = frozenset(coding >> 2 for coding in each)
            if variants not in self.scored and len(chosen) < count:
                self.scored.add(variants)
                chosen.append(each)
        return chosen


class Island:
    """One of the searches that share a budget. Each has newcomers of its own, and is not random.

    Attributes:
        history: the best fitness after each generation.
        bred: the number of parents so far.
        reached: the next of the newcomers.
    """

    def __init__(self, svm: BoostModeSvm, quest: Quest, ga: Ga, number: int) -> None:
        self._svm, self._quest, self._ga = svm, quest, ga
        self._mutator = Mutator(svm.genotypes, quest.split, quest.pool)
        self.niches = {size: Niche(size) for size in range(1, quest.largest + 1)}
        costs = size_costs(len(quest.pool), quest.largest)
        self._costs = ga.size_cost * quest.split.standard_error() * costs
        self._share, self._parents = quest.share(number), quest.parents // quest.islands
        self._mutating = [each for seed in quest.seeds for each in quest.newcomers.coded(seed)]
        self._step, self._stale, self._closing = float(_FIRST_NEWCOMERS), 0, quest.largest
        self.history: list[float] = []
        self.bred, self.reached = 0, self._share.start

    @property
    def finished(self) -> bool:
        """Whether the budget is spent and the survivors have bred, or patience has run out."""
        spent = self.reached == self._share.stop and not (self._mutating and self._closing)
        return spent or self._stale >= self._ga.patience

    def survivors(self) -> list[tuple[list[int], float]]:
        """Return each surviving set's variants, with its score."""
        return [
            (sorted(self._quest.pool[each >> 2].tolist()), float(score))
            for niche in self.niches.values()
            for each, score in zip(niche.survivors, niche.scores, strict=True)
        ]

    def strongest(self) -> list[list[int]]:
        """Return the variants of each niche's few strongest children, whatever their fitness.

        An SVM cannot learn a table with a person or two in each cell, which a test may yet pass.
        """
        chosen = []
        for niche in self.niches.values():
            sets = self._quest.pool[niche.strongest.sets >> 2]
            chosen += capped(sets, self._svm.features, _SURVIVORS).tolist()
        return chosen

    def advance(self) -> None:
        """Run one generation."""
        start, self.reached = self.reached, min(self.reached + int(self._step), self._share.stop)
        self._step *= _GROWTH
        self._closing -= start == self.reached
        due = self._parents * (self.reached - self._share.start) // len(self._share)
        allowance = max(0, due - self.bred - (self.reached - start))
        # A true set stands out more with each member, so each niche breeds half as many children
        # as the one below. Where every set of a size is a newcomer by now, none need breed.
        sizes, ends = range(2, self._quest.largest), self._quest.newcomers.ends
        shares = {size: 0.5**size for size in sizes if ends[size] > self.reached}
        contenders = []
        for size in range(1, self._quest.largest):
            niche, above = self.niches[size], self.niches[size + 1]
            own = np.array([each for each in self._mutating if len(each) == size], np.int32)
            parents = [self._quest.newcomers.between(start, self.reached, size)]
            if size in shares:
                count = int(allowance * shares[size] / sum(shares.values()))
                parents.append(niche.take(count, self._parents - due))
            for some in niche.first_time(own.reshape(-1, size)), np.vstack(parents):
                if len(some):
                    brood = self._children(some)
                    extra = len(some) * self._quest.cost // _SETS_FOR_A_SCORE
                    contenders += above.unscored(brood, _SURVIVORS + extra)
                    above.welcome(brood, to_breed=size + 1 in shares)
        self._select(contenders)

    def _children(self, parents: Sets) -> Brood:
        """Try every addition to the parents, and return the strongest."""
        self.bred += len(parents)
        broods = []
        for start in range(0, len(parents), _PARENTS_AT_ONCE):
            some = parents[start : start + _PARENTS_AT_ONCE]
            strengths, codings = self._mutator.additions(some)
            best = _strongest(strengths.ravel(), _CHILDREN * len(some))
            best = best[strengths.take(best) >= 0]
            sets = np.c_[some.take(best // strengths.shape[1], axis=0), codings.take(best)]
            broods.append(Brood(sets, strengths.take(best)))
        return Brood.joined(broods)

    def _select(self, contenders: list[list[int]]) -> None:
        """Keep each niche's fittest sets, and queue their mutations."""
        pool, scores = self._quest.pool, np.zeros(0)
        if contenders:
            variants = [pool[np.array(each) >> 2].tolist() for each in contenders]
            scores = self._svm.scores(Batch.of(self._quest.split, variants), self._ga.metric).values
        sizes, self._mutating = np.array(list(map(len, contenders))), []
        for size in np.unique(sizes).tolist():
            niche, own = self.niches[size], np.flatnonzero(sizes == size)
            sets = np.vstack([niche.survivors, np.array([contenders[at] for at in own], np.int32)])
            values = np.r_[niche.scores, scores[own]].round(12)
            order = np.argsort(-values, kind="stable")
            kept = order[uncrowded(pool[sets[order] >> 2], self._svm.features, _SURVIVORS)]
            # Additions to a set less one member are the replacements of that member.
            for each in map(tuple, sets[kept[kept >= len(niche.scores)]].tolist()):
                self._mutating += [each, *(each[:at] + each[at + 1 :] for at in range(size))]
            niche.survivors, niche.scores = sets[kept], values[kept]
        best = max(
            float(niche.scores[0] - self._costs[size])
            for size, niche in self.niches.items()
            if len(niche.scores)
        )
        self._stale = self._stale + 1 if self.history and best <= self.history[-1] else 0
        self.history.append(best)
