"""The forms that a term can take, and their columns."""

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
FORMS = {1: tuple(MAIN_FORMS), 2: (TABLE, RULE, PRODUCT)} | dict.fromkeys(
    range(3, 7), (TABLE, RULE)
)
"""By a term's number of members."""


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
    """A term with its test and its threshold.

    Attributes:
        tier: of an interaction, the one that gives it most of its threshold.
        masking: whether it passed as two loci that mask each other in a status.
        scale_dependent: whether a monotone change of the outcome's scale removes it.
        rival: a variant whose main effect explains most of it.
        linked: whether its members are in LD, so that together they may tag an untyped variant.
    """

    term: Term
    statistic: float
    freedom: int
    log_p: float
    log_threshold: float
    tier: str | None = None
    masking: bool = False
    scale_dependent: bool = False
    rival: int | None = None
    linked: bool = False

    @property
    def log_ratio(self) -> float:
        """The logarithm of p over its threshold, by which terms of all kinds are ranked."""
        return self.log_p - self.log_threshold

    @property
    def significant(self) -> bool:
        """Whether p is below its threshold."""
        return self.log_ratio < 0

    @property
    def is_explained(self) -> bool:
        """Whether a main effect may be all that it shows."""
        return self.linked or self.rival is not None

    @property
    def is_finding(self) -> bool:
        """Whether it is significant, and nothing else accounts for that."""
        return self.significant and not (self.scale_dependent or self.is_explained)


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
