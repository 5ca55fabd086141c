"""How far each term's effect is shrunk, and which variants short of significance lend support.

A share of 1 leaves an estimate as it is, and 0 drops the term.
"""

import itertools
import math
from collections.abc import Iterator

import numpy as np
from scipy import special

from gpuga.arrays import Flags, Floats, Indices
from gpuga.stats.terms import ADDITIVE, GENOTYPIC, SHARES, TABLE, Term, Tested
from gpuga.stats.tester import Tester

_ROUNDS = 30
_LEAST_SLAB = 4.0
"""True effects are taken to have a mean chi-square at least this far above that of noise."""
_LEAST_SHARE, _MOST_SUPPORT = 0.05, 100
_DUE_FINDINGS = 0.1
"""A candidate is as likely true as false where chance would give so many as good."""


def spike_and_slab(z: Floats, correlations: Floats, sure: Flags, variants: int) -> Floats:
    """Return each variant's share, by variational Bayes with a prior that the data choose.

    Few variants have an effect, and those effects are normal (Carbonetto and Stephens 2012).
    `z` are the scores of the best of so many `variants`; the `sure` ones are known to have one.
    """
    chances, effects, left = 1.0 * sure, np.zeros(len(z)), z.copy()
    rate, slab = min(0.5, (1 + sure.sum()) / variants), 15.0
    for _ in range(_ROUNDS):
        shrink = slab / (1 + slab)
        prior = math.log(rate / (1 - rate)) - math.log1p(slab) / 2
        # Those far from any chance of an effect are settled together.
        chances[~sure] = special.expit(prior + shrink * (left + effects)[~sure] ** 2 / 2)
        for at in np.flatnonzero((chances > 0.01) | (effects != 0)).tolist():
            own = left[at] + effects[at]
            chances[at] = 1 if sure[at] else special.expit(prior + shrink * own**2 / 2)
            change = chances[at] * shrink * own - effects[at]
            effects[at] += change
            left -= change * correlations[at]
        rate = float(np.clip(chances.sum() / variants, 1e-9, 0.5))
        squares = (shrink * (left + effects)) ** 2 + shrink
        slab = max(_LEAST_SLAB, float(chances @ squares / max(chances.sum(), 1e-9)))
    return np.asarray(chances * slab / (1 + slab))


def _additive_shares(
    tester: Tester, found: list[Tested], support: Indices, dispersion: float, candidates: int
) -> dict[Term, float]:
    own = {each.term.members[0]: each.significant for each in found if each.term.form == ADDITIVE}
    rows = list(dict.fromkeys([*own, *support.tolist()]))
    if not rows:
        return {}
    others = [each.term for each in found if each.term.form != ADDITIVE]
    given = tester.fit(tester.null.scales[-1], others)
    adjusted = given.adjusted(tester.members.calls(rows).T.astype(np.float32))
    adjusted /= np.linalg.norm(adjusted, axis=1, keepdims=True).clip(1e-2)
    z = adjusted @ given.standardised / math.sqrt(dispersion)
    sure = np.array([own.get(row, False) for row in rows])
    shares = spike_and_slab(z, adjusted @ adjusted.T, sure, candidates)
    shares[: len(own)] = shares[: len(own)].clip(_LEAST_SHARE)
    best = np.argsort(-shares, kind="stable")[: len(own) + _MOST_SUPPORT]
    kept = np.union1d(np.arange(len(own)), best[shares[best] >= _LEAST_SHARE]).astype(int)
    return {Term((rows[at],), ADDITIVE): float(shares[at]) for at in kept}


def _share_of(tested: Tested) -> float:
    """Shrink as James and Stein do, and further by the chance that the term is luck."""
    term, freedom = tested.term, tested.freedom
    as_good = SHARES[term.order][term.form] * math.exp(min(tested.log_ratio, 50))
    true = _DUE_FINDINGS / (_DUE_FINDINGS + as_good)
    return max(_LEAST_SHARE, true * (1 - freedom / max(tested.statistic, freedom, 1)))


def _within(term: Term) -> Iterator[Term]:
    """Yield the tables and main effects that an interaction may bring with it."""
    yield from term.main_effects()
    for order in range(2, min(term.order, 3) + 1):
        yield from (Term(each, TABLE) for each in itertools.combinations(term.members, order))


def penalties(
    tester: Tester, found: list[Tested], support: Indices, variants: int
) -> dict[Term, Floats]:
    """Return the predictor's terms, each with the ridge penalties of its columns.

    The members from the number of `variants` on are exposures.
    """
    null = tester.null.scales[-1]
    fitted = tester.fit(null, [each.term for each in found])
    dispersion = float((fitted.residuals**2).sum() / (null.residuals**2).sum())
    dispersion = max(dispersion, 0.05) * null.correction
    shares = _additive_shares(tester, found, support, dispersion, variants)
    shares |= {each.term: _share_of(each) for each in found if each.term.form != ADDITIVE}
    measured_by = dict.fromkeys(shares, null)
    for term in dict.fromkeys(term for each in found for term in _within(each.term)):
        columns = tester.columns([term])
        is_exposure = term.form == GENOTYPIC and term.members[0] >= variants
        if term not in shares and columns.size and not is_exposure:
            noise = columns.shape[1] + 2 * math.sqrt(columns.shape[1])
            if (statistic := fitted.score_statistic(columns)) > noise:
                shares[term], measured_by[term] = 1 - noise / statistic, fitted
    found_penalties = {}
    for term, share in shares.items():
        informations = (measured_by[term].adjusted(tester.columns([term]).T) ** 2).sum(axis=1)
        found_penalties[term] = informations.clip(1) * (1 - share) / share
    return found_penalties
