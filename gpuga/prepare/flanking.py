"""A cross's missing genotypes, as chances given the flanking markers and the map.

Along a chromosome an animal's genotypes are a hidden Markov chain, whose steps follow Haldane's map
function. The states count the alleles of the second parent.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from gpuga.arrays import Floats, Indices
from gpuga.genotypes import Calls, Chances, Variants
from gpuga.hardware import require_memory

_BASES_A_MORGAN = 1e8
_ERROR = 1e-4
"""The chance that a call is wrong."""
_RARE = 0.1
"""A genotype with a smaller share of the calls is taken to be none of the cross's own."""
_ROUNDS = 20


class _Design(NamedTuple):
    """The genotypes that a kind of cross has. With all three, it is an intercross."""

    genotypes: tuple[int, ...]
    selfed: bool = False  # inbred lines have gathered the recombinations of many generations

    @property
    def start(self) -> Floats:
        return np.array([0.25, 0.5, 0.25] if len(self.genotypes) == 3 else [0.5, 0.5])

    def steps(self, morgans: Floats) -> Floats:
        """Return the [interval, from, to] chances."""
        r = (-np.expm1(-2 * morgans) / 2).clip(1e-8)
        r = 2 * r / (1 + 2 * r) if self.selfed else r
        s = 1 - r
        if len(self.genotypes) == 2:
            return np.array([[s, r], [r, s]]).transpose(2, 0, 1)
        middle = [r * s, s**2 + r**2, r * s]
        table = [[s**2, 2 * r * s, r**2], middle, [r**2, 2 * r * s, s**2]]
        return np.array(table).transpose(2, 0, 1)

    def emissions(self, calls: NDArray[np.int8]) -> Floats:
        """Return the [marker, animal, state] chances of the calls."""
        matches = np.where(calls[:, :, None] == self.genotypes, 1 - _ERROR, _ERROR)
        return np.where(calls[:, :, None] < 0, 1.0, matches)

    def posterior(self, calls: NDArray[np.int8], morgans: Floats) -> tuple[Floats, Floats]:
        """Return a chromosome's [marker, genotype, animal] chances, and log likelihoods."""
        emissions, steps = self.emissions(calls), self.steps(np.diff(morgans))
        chances, log_likelihoods = np.empty(emissions.shape), np.zeros(calls.shape[1])
        for at, emitted in enumerate(emissions):
            joint = emitted * (chances[at - 1] @ steps[at - 1] if at else self.start)
            total = joint.sum(axis=1, keepdims=True)
            chances[at] = joint / total
            log_likelihoods += np.log(total[:, 0])
        later = np.ones(emissions.shape[1:])
        for at in range(len(steps) - 1, -1, -1):
            later = (later * emissions[at + 1]) @ steps[at].T
            later /= later.sum(axis=1, keepdims=True)
            chances[at] *= later
        found = np.zeros((len(calls), 3, calls.shape[1]))
        found[:, self.genotypes] = (chances / chances.sum(axis=2, keepdims=True)).swapaxes(1, 2)
        return found, log_likelihoods


def _design_of(calls: NDArray[np.int8]) -> _Design | None:
    counts = np.bincount(calls[calls >= 0], minlength=3)
    genotypes = tuple(np.flatnonzero(counts > _RARE * counts.sum()).tolist())
    return _Design(genotypes, selfed=genotypes == (0, 2)) if len(genotypes) > 1 else None


def _on_x(calls: NDArray[np.int8], morgans: Floats) -> Floats:
    """On X each animal has two genotypes, which go with its sex and the cross's direction."""
    designs = [_Design(each) for each in ((0, 1), (1, 2), (0, 2))]
    chances, logs = map(
        np.array, zip(*(each.posterior(calls, morgans) for each in designs), strict=True)
    )
    weights = np.ones(logs.shape)
    for _ in range(_ROUNDS):
        weights = special.softmax(logs + np.log(weights.mean(axis=1, keepdims=True) + 1e-300), 0)
    return np.asarray((chances * weights[:, None, None]).sum(axis=0))


def _chromosomes(variants: Variants) -> list[Indices]:
    order = variants.genome_order()
    return np.split(order, np.flatnonzero(np.diff(variants.chromosome_numbers()[order])) + 1)


def from_flanking_markers(calls: Calls, variants: Variants) -> Chances | None:
    """Return the genotypes of a cross with a genetic map, or None if they do not behave as one.

    Their alleles must be named by the two parents, and be likelier with the map than unlinked.
    """
    parents = sorted({*variants.counted, *variants.other})
    if len(parents) != 2 or "" in parents or not variants.positions.all():
        return None
    require_memory(20 * len(calls) * calls.samples, "Filling a cross", "Keep fewer markers.")
    on_x = np.array([name.upper().removeprefix("CHR") == "X" for name in variants.chromosomes])
    turned = variants.counted == parents[0]
    by_parent, morgans = calls.recoded(turned).unpacked(), variants.positions / _BASES_A_MORGAN
    if (design := _design_of(by_parent[~on_x])) is None:
        return None
    chances, gain = np.empty((len(calls), 3, calls.samples), np.float32), 0.0
    for rows in _chromosomes(variants):
        if on_x[rows].all():
            chances[rows] = _on_x(by_parent[rows], morgans[rows])
        else:
            chances[rows], logs = design.posterior(by_parent[rows], morgans[rows])
            gain += logs.sum() - np.log(design.emissions(by_parent[rows]) @ design.start).sum()
    if gain <= 0:
        return None
    chances[turned] = chances[turned, ::-1]
    return Chances(chances)
