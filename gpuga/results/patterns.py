"""What an interaction is: each member's effect within the other's genotypes, and in words."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from gpuga.arrays import Indices
from gpuga.prepare.study import Study
from gpuga.results.evidence import effect_record
from gpuga.results.records import Within, genotype_names
from gpuga.stats.figures import Z
from gpuga.stats.null_model import NullModel
from gpuga.stats.strata import Stratum, strata
from gpuga.stats.terms import RULE, Term
from gpuga.stats.tester import Tester

_CLEAR = 2.58
"""An effect, or a difference between two, counts at so many standard errors: p < 0.01."""


def level_names(study: Study, member: int) -> list[str]:
    """Spell a variant's genotypes, or an exposure's levels."""
    if member >= len(study.features):
        return study.exposures[member - len(study.features)].level_names()
    return genotype_names(study.sites.counted[member], study.sites.other[member])


def _sides(study: Study, member: int) -> list[tuple[Indices, list[str]]]:
    """Return the ways to put a member's levels on two sides, with what each side is called."""
    name, names = study.sites.ids[member], level_names(study, member)
    sides = [
        [f"non-carriers of {name}", f"carriers of {name}"],
        [f"those with at most one copy of {name}", f"those with two copies of {name}"],
    ]
    if member >= len(study.features):
        parts = [(names[:cut], names[cut:]) for cut in range(1, len(names))]
        sides = [[f"those whose {name} is {' or '.join(side)}" for side in two] for two in parts]
    levels = study.members.calls([member])[:, 0]
    return [((levels >= cut).astype(np.int64), each) for cut, each in enumerate(sides, 1)]


def _difference(two: list[Stratum]) -> float:
    if len(two) < 2 or math.isnan(two[0].beta + two[1].beta):
        return 0.0
    return abs(two[0].beta - two[1].beta) / math.hypot(two[0].se, two[1].se)


def _sentence(name: str, two: list[Stratum], sides: list[str]) -> str | None:
    """An effect is absent only if its interval holds zero, and not half of the other side's."""
    if _difference(two) < _CLEAR:
        return None
    weak, strong = sorted(two, key=lambda each: abs(each.beta))
    if abs(strong.beta) < _CLEAR * strong.se:
        return None
    if weak.beta * strong.beta < 0 and abs(weak.beta) > _CLEAR * weak.se:
        return f"{name} acts in opposite directions in {sides[0]} and in {sides[1]}"
    absent = abs(weak.beta) < Z * weak.se < abs(strong.beta / 2 - weak.beta)
    return f"{name} acts {'only' if absent else 'more strongly'} in {sides[strong.level]}"


def _directions(
    study: Study, tester: Tester, term: Term, others: Sequence[Term]
) -> Iterator[tuple[int, int, NullModel]]:
    """Yield each variant of a pair with the other member, and the model for its effects."""
    apart = [each for each in others if not set(each.members) <= set(term.members)]
    for member, other in (term.members, term.members[::-1]) if term.order == 2 else ():
        if member < len(study.features):
            yield member, other, tester.around(tester.null.scales[-1], term.members, apart)


def pattern_of(
    study: Study, tester: Tester, term: Term, others: Sequence[Term]
) -> tuple[list[Within], str | None]:
    """Return a pair's effects within each other's levels, and the sentence that they support."""
    ids, within, said = study.sites.ids, list[Within](), list[str | None]()
    if term.order > 2 and term.form == RULE:
        return [], f"{', '.join(ids[list(term.members)])} act together in those who carry them all"
    for member, other, model in _directions(study, tester, term, others):
        calls = study.members.dosages([member])[:, 0].astype(np.float64)
        levels = study.members.calls([other])[:, 0].astype(np.int64)
        for level, people, beta, se in strata(model, calls, levels):
            if not math.isnan(beta):
                effect = effect_record(study, level_names(study, other)[level], beta, se)
                within.append(Within(ids[member], ids[other], people, effect))
        splits = [(strata(model, calls, side), names) for side, names in _sides(study, other)]
        said.append(_sentence(ids[member], *max(splits, key=lambda each: _difference(each[0]))))
    return within, "; ".join(filter(None, said)) or None
