"""A term's effects as a reader wants them: unpenalised, with standard errors."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpuga.arrays import Floats
from gpuga.notes import SMALLEST_GROUP
from gpuga.stats.null_model import LOST, Estimates, NullModel
from gpuga.stats.terms import (
    ADDITIVE,
    DOMINANT,
    GENOTYPIC,
    PRODUCT,
    RECESSIVE,
    RULE,
    TABLE,
    Term,
    cell_genotypes,
)
from gpuga.stats.tester import Tester

LABELS = {
    ADDITIVE: ["each allele"],
    DOMINANT: ["one or two copies"],
    RECESSIVE: ["two copies"],
    GENOTYPIC: ["one copy", "two copies"],
    RULE: ["carrying all"],
    PRODUCT: ["each unit of the product"],
}
_MOST_CELLS = 27


class Estimate(NamedTuple):
    """A log odds ratio, or a difference in a trait."""

    label: str
    beta: float
    se: float


def _cell_columns(tester: Tester, term: Term) -> tuple[list[str], Floats]:
    """Compare a table's cells with its commonest. Cells of a few are pooled, and come last."""
    null = tester.null.scales[-1]
    cells = tester.members.cells(np.array([term.members]))[0]
    counts = np.zeros((3**term.order, 2))
    np.add.at(counts, (cells, null.labels.status), null.inside)
    sizes = counts.sum(axis=1)
    reference, *others = np.argsort(-sizes, kind="stable")[:_MOST_CELLS]
    varied = (counts.min(axis=1) > 0) | (not null.outcome.binary)
    shown = sorted(each for each in others if sizes[each] >= SMALLEST_GROUP and varied[each])
    names = ["".join(map(str, each)) for each in cell_genotypes(term.order)]
    columns = np.c_[cells[:, None] == shown, ~np.isin(cells, [reference, *shown])]
    return [f"{names[each]} against {names[reference]}" for each in shown], 1.0 * columns


def _bounded(labels: list[str], fitted: Estimates, unit: float) -> list[Estimate]:
    found = map(Estimate, labels, fitted.betas.tolist(), fitted.errors.tolist())
    return [each for each in found if each.se < LOST * unit]


def labelled(model: NullModel, labels: list[str], columns: Floats) -> list[Estimate]:
    """Return the effects of the labelled [sample, column] values that can be estimated."""
    return _bounded(labels, model.estimates(columns), model.unit)


def estimates(tester: Tester, term: Term, others: Sequence[Term]) -> list[Estimate]:
    """Return a term's effects beside the others. A table's take in its members' main effects."""
    own = tester.null.scales[-1]
    if term.form == TABLE:
        apart = [each for each in others if not set(each.members) <= set(term.members)]
        return labelled(tester.around(own, term.members, apart), *_cell_columns(tester, term))
    labels = LABELS[term.form]
    if term.form == GENOTYPIC and not tester.members.shares[term.members[0], 1]:
        labels = labels[1:]
    found = _bounded(labels, tester.estimates(term, others), own.unit)
    widening = tester.widening(term.members[0]) if term.order == 1 else 1
    return [each._replace(se=each.se * widening**0.5) for each in found]


def share_of_variance(tester: Tester, term: Term, others: Sequence[Term]) -> float:
    """Return the share of what the covariates leave that a term explains.

    An interaction's share is beyond its members' main effects. For a status it is on the scale of 0
    and 1.
    """
    own, columns = tester.null.scales[-1], tester.columns([term])
    values = columns @ tester.beyond(own, term, others).estimates(columns).betas / own.unit
    mains = own.adjusted(tester.columns(term.main_effects()).T).T
    adjusted = own.adjusted(values)
    adjusted -= mains @ np.linalg.lstsq(mains, adjusted)[0]
    return float(min(1, adjusted @ adjusted / (own.standardised @ own.standardised)))
