"""What likelihood tests say of a few variants, pairs and triples, as prices in the fitness.

Accuracy is a blunt test. A term that a sharper one supports needs no protection from the size
cost, and one that it all but proves is worth keeping even if accuracy cannot show its gain.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from gpuga.data.arrays import Flags, Floats, Indices
from gpuga.data.features import Features
from gpuga.data.split import Split
from gpuga.ifga.operators import Sets
from gpuga.models.svm import NO_MARKER
from gpuga.scans.interactions import joint_action_p
from gpuga.scans.single import SingleTests

LENIENCY = 100
"""A term counts for nothing at this many times its threshold."""
CANDIDATES = 20
_ALPHA = {2: 0.025, 3: 0.01}
_AT_THRESHOLD, _MOST_BONUS, _LEADER_BONUS = 2.0, 2.5, 1.0
"""In standard errors. A term's price falls by one more each time its p-value falls by e."""
_MOST_MARKERS = 64


@dataclass(frozen=True)
class Evidence:
    """Terms of one to three loci, strongest first.

    Attributes:
        terms: each term's loci, sorted and padded.
        new: how many of its loci are in no stronger term.
        prices: what a set that holds the term pays for those, in standard errors; below zero
            for a term that is clearly significant.
    """

    terms: Sets
    new: Indices
    prices: Floats

    @classmethod
    def of(
        cls,
        split: Split,
        tests: SingleTests,
        leads: Indices,
        candidates: list[Indices],
        features: Features,
    ) -> "Evidence":
        """Weigh the leads of loci, and arrays of candidate pairs and triples."""
        found = [(tests.p[lead] / tests.threshold, [lead]) for lead in leads.tolist()]
        for sets in candidates:
            size = sets.shape[1]
            threshold = _ALPHA[size] / max(1, math.comb(int(tests.usable.sum()), size))
            p = joint_action_p(
                features.planes, split.outcome, split.weights, sets, tests.correction
            )
            found += zip((p / threshold).tolist(), sets.tolist(), strict=True)

        terms = list[list[int]]()
        new = []
        ratios = []
        covered = list[int]()
        for ratio, markers in sorted(each for each in found if each[0] < LENIENCY):
            fresh = [marker for marker in markers if marker not in covered]
            if not fresh or len(covered) + len(fresh) > _MOST_MARKERS:
                continue
            # Leads are independent of each other already; any other term may echo one in LD.
            others = [marker for term in terms for marker in term if len(term) + len(markers) > 2]
            if others and features.correlated(features.r2(np.array(fresh), np.array(others))).any():
                continue
            terms.append(markers)
            new.append(len(fresh))
            ratios.append(ratio)
            covered += fresh
        padded = np.array(
            [markers + [NO_MARKER] * (3 - len(markers)) for markers in terms], np.int32
        ).reshape(-1, 3)
        prices = (_AT_THRESHOLD + np.log(ratios)).clip(-_MOST_BONUS)
        # A search must end on some set, and the strongest term is a better bet than the luckiest.
        prices[:1] = prices[:1].clip(max=-_LEADER_BONUS)
        return cls(padded, np.array(new, np.int64), prices)

    @cached_property
    def _markers(self) -> Indices:
        return np.union1d(self.terms, [NO_MARKER])

    def _flags(self, sets: Sets) -> NDArray[np.uint64]:
        at = np.searchsorted(self._markers, sets)
        known = (self._markers[at] == sets) & (sets != NO_MARKER)
        return np.asarray(
            np.bitwise_or.reduce(known.astype(np.uint64) << at.astype(np.uint64), axis=1)
        )

    def held_by(self, sets: Sets) -> Flags:
        """Return, for each set and term, whether the set has all of the term's loci."""
        needed = self._flags(self.terms)
        return np.asarray(self._flags(sets)[:, None] & needed == needed)
