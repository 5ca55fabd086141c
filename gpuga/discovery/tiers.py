"""The interactions' own 5%, and how it is shared out.

Under the null, an interaction's test is independent of its members' tests alone (Dai et al. 2012).
So much of the 5% can go to the few sets that hold loci, where interactions are likeliest.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gpuga.arrays import Flags, Floats, Indices
from gpuga.prepare.study import Study
from gpuga.scans.plan import Scope
from gpuga.stats.association import ALPHA, genotype_freedom
from gpuga.stats.terms import DOMINANT, GENOTYPIC, PRODUCT, RECESSIVE, RULE, TABLE, Term

LOCI, LOCUS, EXPOSURE, ALL = "loci", "locus", "exposure", "all"
MAIN_SHARES = {DOMINANT: 0.002, RECESSIVE: 0.0025, GENOTYPIC: 0.002}
"""Main effects that are not additive draw on this 5% too, so that additive loci keep theirs."""
_BY_ORDER = {2: 38.0, 3: 2.5, 4: 1.0, 5: 1.0, 6: 1.0}
_BY_TIER = {LOCI: 4.0, LOCUS: 2.0, EXPOSURE: 5.0, ALL: 4.0}
"""An order or a tier that has no sets passes its part on to the others."""
_WITH_LOCI = {TABLE: 0.5, PRODUCT: 0.3, RULE: 0.2}
_PAIR_FORMS = {
    LOCI: _WITH_LOCI,
    LOCUS: _WITH_LOCI,
    EXPOSURE: {TABLE: 0.25, PRODUCT: 0.7, RULE: 0.05},
    ALL: {TABLE: 0.92, PRODUCT: 0.04, RULE: 0.04},
}
_LARGER_FORMS = {TABLE: 0.5, RULE: 0.5}
_LENIENCY = 3
"""On another scale, an interaction may miss the threshold of a set of loci by this factor."""


@dataclass(frozen=True, eq=False)
class Tiers:
    """The thresholds of interactions.

    Attributes:
        scopes: by order, the sets that may be findings.
        is_locus: by member.
        is_exposure: by member.
        two_levels: the members of two genotypes or levels. A pair of them has only one form.
        for_each: by order and tier, the chance of a false finding that each set is allowed.
    """

    scopes: dict[int, Scope]
    is_locus: Flags
    is_exposure: Flags
    two_levels: Flags
    for_each: dict[int, dict[str, float]]

    @classmethod
    def of(
        cls,
        study: Study,
        loci: list[int],
        scopes: list[Scope],
        scanned: dict[int, int] | None = None,
    ) -> Self:
        """Count each tier's sets, allowing for LD. By order, only so many may be `scanned`."""
        members = np.arange(len(study.members))
        is_locus, is_exposure = np.isin(members, loci), members >= len(study.features)
        scopes = [each for each in scopes if each.size]
        total, for_each = sum(_BY_ORDER[each.order] for each in scopes), {}
        for scope in scopes:
            # LD is measured on all variants, and says nothing of a chosen few.
            sides = sum(each.mean() > 0.5 for each in (scope.first, scope.second))
            one_side = study.independent_shares.in_pairs ** (sides == 2)
            everything = scope.size * study.independent_shares.in_pairs**sides
            sizes = {
                LOCI: scope.among(is_locus | is_exposure).size - scope.among(is_exposure).size,
                ALL: min(everything, (scanned or {}).get(scope.order, everything)),
            }
            if scope.order == 2:
                for tier, flags in (LOCUS, is_locus), (EXPOSURE, is_exposure):
                    sizes[tier] = one_side * (scope.size - scope.among(~flags).size)
            weights = {tier: _BY_TIER[tier] for tier, size in sizes.items() if size}
            share = (ALPHA - sum(MAIN_SHARES.values())) * _BY_ORDER[scope.order] / total
            for_each[scope.order] = {
                tier: share * weight / sum(weights.values()) / max(1, sizes[tier])
                for tier, weight in weights.items()
            }
        by_order = {each.order: each for each in scopes}
        return cls(by_order, is_locus, is_exposure, genotype_freedom(study.members) < 2, for_each)

    def holds(self, sets: Indices) -> Flags:
        """Flag the [set, member] sets that may be findings."""
        if (scope := self.scopes.get(sets.shape[1])) is None:
            return np.zeros(len(sets), bool)
        first = scope.first[sets]
        others_first = first.sum(axis=1, keepdims=True) - first == scope.order - 1
        return np.asarray((scope.second[sets] & others_first).any(axis=1))

    def _by_tier(self, sets: Indices, form: str) -> dict[str, Floats]:
        locus, exposure, order = self.is_locus[sets], self.is_exposure[sets], sets.shape[1]
        within = {
            LOCI: (locus | exposure).all(axis=1) & locus.any(axis=1),
            LOCUS: locus.any(axis=1),
            EXPOSURE: exposure.any(axis=1),
            ALL: np.ones(len(sets), bool),
        }
        one_form, found = self.two_levels[sets].all(axis=1) & (order == 2), {}
        for tier, allowed in self.for_each[order].items():
            part = (_PAIR_FORMS[tier] if order == 2 else _LARGER_FORMS)[form]
            found[tier] = allowed * within[tier] * np.where(one_form, form == TABLE, part)
        return found

    def log_thresholds(self, sets: Indices, form: str) -> Floats:
        """Return the logarithms of some sets' thresholds: the sums of what their tiers give."""
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(sum(self._by_tier(sets, form).values())))

    def threshold_of(self, term: Term) -> tuple[float, str]:
        """Return the logarithm of a term's threshold, and the tier that gives most of it."""
        sets = np.array([term.members])
        parts = self._by_tier(sets, term.form)
        return float(self.log_thresholds(sets, term.form)[0]), max(
            parts, key=lambda at: parts[at][0]
        )

    def of_plain_tables(self, order: int) -> float:
        """Return the threshold for the table of a set that holds no locus or exposure."""
        part = (_PAIR_FORMS[ALL] if order == 2 else _LARGER_FORMS)[TABLE]
        one_form = order == 2 and self.two_levels.all()
        return float(self.for_each.get(order, {ALL: ALPHA})[ALL] * (1 if one_form else part))

    def on_other_scales(self, term: Term) -> float:
        """Return the logarithm of what a significant term must also pass on every other scale.

        A scale makes interactions only of variants that have main effects, so it is the loci's
        sets that must be allowed for.
        """
        of_loci = self.for_each[term.order].get(LOCI, ALPHA / 10) * _WITH_LOCI[term.form]
        return float(np.log(_LENIENCY) + max(np.log(of_loci), self.threshold_of(term)[0]))
