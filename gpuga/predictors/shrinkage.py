"""How far each term's effect is shrunk, and which variants short of significance lend support.

A share of 1 leaves an estimate as it is, and 0 drops the term.
"""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from gpuga.arrays import Floats
from gpuga.stats.association import ALPHA
from gpuga.stats.genome import Genome
from gpuga.stats.terms import ADDITIVE, GENOTYPIC, TABLE, Term, Tested
from gpuga.stats.tester import Tester
from gpuga.stats.whole_genome import Posterior

_LEAST_SHARE, _MOST_SUPPORT = 0.05, 100
_DUE_FINDINGS = 0.1
"""A candidate is as likely true as false where chance would give so many as good."""


def supporting_shares(genome: Genome, posterior: Posterior, markers: list[int]) -> dict[int, float]:
    """Return the variants short of significance that have the largest effects in a posterior."""
    rows, shares = genome.rows, posterior.shares
    best = np.argsort(-(posterior.effects**2) * genome.features.variances[rows], kind="stable")
    best = best[(shares[best] >= _LEAST_SHARE) & ~np.isin(rows[best], markers)][:_MOST_SUPPORT]
    return dict(zip(rows[best].tolist(), shares[best].clip(max=0.99).tolist(), strict=True))


def _share_of(tested: Tested) -> float:
    """Shrink as James and Stein do, and further by the chance that the term is luck."""
    freedom, as_good = tested.freedom, ALPHA * math.exp(min(tested.log_ratio, 50))
    true = _DUE_FINDINGS / (_DUE_FINDINGS + as_good)
    return max(_LEAST_SHARE, true * (1 - freedom / max(tested.statistic, freedom, 1)))


def _within(term: Term) -> Iterator[Term]:
    """Yield the tables and main effects that an interaction may bring with it."""
    yield from term.main_effects()
    for order in range(2, min(term.order, 3) + 1):
        yield from (Term(each, TABLE) for each in itertools.combinations(term.members, order))


def penalties(
    tester: Tester, found: list[Tested], support: dict[int, float], variants: int
) -> dict[Term, Floats]:
    """Return the predictor's terms, each with the ridge penalties of its columns.

    The members from the number of `variants` on are exposures.
    """
    null = tester.null.scales[-1]
    shares = {each.term: _share_of(each) for each in found}
    shares |= {Term((row,), ADDITIVE): share for row, share in support.items()}
    measured_by = dict.fromkeys(shares, null)
    for term in dict.fromkeys(term for each in found for term in _within(each.term)):
        columns = tester.columns([term])
        is_exposure = term.form == GENOTYPIC and term.members[0] >= variants
        if term not in shares and columns.size and not is_exposure:
            fitted = tester.fit(null, [each.term for each in found])
            noise = columns.shape[1] + 2 * math.sqrt(columns.shape[1])
            if (statistic := fitted.score_statistic(columns)) > noise:
                shares[term], measured_by[term] = 1 - noise / statistic, fitted
    found_penalties = {}
    for term, share in shares.items():
        informations = (measured_by[term].adjusted(tester.columns([term]).T) ** 2).sum(axis=1)
        found_penalties[term] = informations.clip(1) * (1 - share) / share
    return found_penalties
