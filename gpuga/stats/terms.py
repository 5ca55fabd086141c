"""The forms that a term can take, and the share of false findings that each is allowed."""

import math
from typing import NamedTuple

import numpy as np

from gpuga.arrays import Floats, Indices

ADDITIVE, DOMINANT, RECESSIVE, GENOTYPIC = "additive", "dominant", "recessive", "genotypic"
TABLE, RULE, PRODUCT = "table", "rule", "product"
MAIN_FORMS = {
    ADDITIVE: np.array([[0.0], [1], [2]]),
    DOMINANT: np.array([[0.0], [1], [1]]),
    RECESSIVE: np.array([[0.0], [0], [1]]),
    GENOTYPIC: np.eye(3)[:, 1:],
}
SHARES = {
    1: {ADDITIVE: 0.05, DOMINANT: 0.002, RECESSIVE: 0.003, GENOTYPIC: 0.002},
    2: {TABLE: 0.03, RULE: 0.003, PRODUCT: 0.003},
    3: {TABLE: 0.0025, RULE: 0.0015},
    4: {TABLE: 0.0005, RULE: 0.0005},
    5: {TABLE: 0.0005, RULE: 0.0005},
    6: {TABLE: 0.0005, RULE: 0.0005},
}
"""By order and form. Additive loci have their own 5%, and the other forms share another."""


class Term(NamedTuple):
    """A main effect or an interaction."""

    members: tuple[int, ...]  # ascending
    form: str

    @property
    def order(self) -> int:
        """The number of members."""
        return len(self.members)

    def main_effects(self) -> list["Term"]:
        """Return what an interaction is tested beyond."""
        return [Term((each,), GENOTYPIC) for each in self.members] if self.order > 1 else []


class Test(NamedTuple):
    """A chi-square with its degrees of freedom, and the logarithm of its p-value."""

    statistic: float
    freedom: int
    log_p: float


class Tested(NamedTuple):
    """A term with its test and its threshold."""

    term: Term
    statistic: float
    freedom: int
    log_p: float
    log_threshold: float

    @property
    def log_ratio(self) -> float:
        """The logarithm of p over its threshold, by which terms of all kinds are ranked."""
        return self.log_p - self.log_threshold

    @property
    def significant(self) -> bool:
        """Whether p is below its threshold."""
        return self.log_ratio < 0


def log_threshold(order: int, form: str, candidates: int) -> float:
    """Return the logarithm of a form's threshold, among so many possible members."""
    return math.log(SHARES[order][form]) - math.log(max(1, math.comb(candidates, order)))


def _contrasts(shares: Floats) -> Floats:
    """Return [..., genotype, 2] orthonormal contrasts: the trend, and the departure from it."""
    found = [np.ones(shares.shape)]
    for raw in np.arange(3.0), np.array([0.0, 1, 0]):
        column = raw - sum(
            (shares * each * raw).sum(axis=-1, keepdims=True) * each for each in found
        )
        size = np.sqrt((shares * column**2).sum(axis=-1, keepdims=True))
        found.append(np.where(size > 1e-6, column / size.clip(1e-6), 0) * (shares > 0))
    return np.stack(found[1:], axis=-1)


def cell_designs(form: str, shares: Floats) -> Floats:
    """Return [set, cell, column] values of a form, given [set, member, genotype] frequencies.

    A table has the products of its members' contrasts. Some are zero if a genotype is absent.
    """
    count, order, _ = shares.shape
    if form in MAIN_FORMS:
        return np.broadcast_to(MAIN_FORMS[form], (count, *MAIN_FORMS[form].shape))
    if form == TABLE:
        factors = _contrasts(shares)
    elif form == RULE:
        factors = np.broadcast_to(MAIN_FORMS[DOMINANT], (count, order, 3, 1))
    else:
        factors = (np.arange(3) - (shares @ np.arange(3))[..., None])[..., None]
    designs = np.ones((count, 1, 1))
    for member in range(order):
        crossed = designs[:, :, None, :, None] * factors[:, member, None, :, None, :]
        designs = crossed.reshape(count, 3 * designs.shape[1], -1)
    return designs


def cell_genotypes(order: int) -> Indices:
    """Return [cell, member] genotypes."""
    return np.indices([3] * order).reshape(order, -1).T
