"""The variants that stand for the whole genome, and linear systems in their kinship."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from gpuga.arrays import Flags, Indices, blocks
from gpuga.genotypes import Features, Variants
from gpuga.stats.weighing import Rows, Weighing

MOST_VARIANTS, MOST_FOR_HERITABILITY = 100_000, 1_000_000
_SAME_R2 = 0.98
"""A variant this close to a neighbour adds nothing to it but time."""
_MOST_STEPS, _TOLERANCE_TO_PREDICT = 200, 0.01
_CACHES = 32
"""So small a part of a block of calls stays in the cache."""


@dataclass(frozen=True, eq=False)
class Genome:
    """Some `rows` of a cohort's variants, in their order along the genome."""

    features: Features
    variants: Variants
    rows: Indices
    backend: str = "cpu"
    determinants: dict[bytes, Rows] = field(default_factory=dict)  # that heritability has needed

    @classmethod
    def of(cls, features: Features, variants: Variants, most: int) -> Self:
        """Thin the variants evenly to the `most`, and leave out near copies."""
        order = variants.genome_order()
        order = order[features.variances[order] > 0]
        spread = np.linspace(0, len(order) - 1, min(len(order), most)).astype(int)
        return cls(features, variants, features.prune(order[spread], _SAME_R2))

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def precisions(self) -> Rows:
        """One over each variant's variance, which gives all the same expected share of a trait.

        Expected genotypes have only part of the true variance. That part counts again, because the
        noise of those who were typed can be as much greater if they are the extremes.
        """
        features, rows = self.features, self.rows
        return (features.information[rows] ** 2 / features.variances[rows]).astype(np.float32)

    def scales(self, weighing: Weighing, usable: Flags | None = None) -> Rows:
        """Return the variance of each effect that explains one unit of a standardised outcome."""
        null, allowed = weighing.null, 1 if usable is None else usable[self.rows]
        return self.precisions * allowed / np.float32(np.mean(null.deviations[null.inside] ** 2))

    def _product(self, product: Callable[..., Any], rows: Rows, part: slice) -> Rows:
        found = product(np.ascontiguousarray(rows.T, np.float32), self.rows[part])
        return np.ascontiguousarray(found.T)

    def times(self, effects: Rows, part: slice = slice(None)) -> Rows:
        """Return [row, sample] sums of allele counts times [row, variant] effects."""
        return self._product(self.features.times, effects, part)

    def transposed_times(self, values: Rows, part: slice = slice(None)) -> Rows:
        """Return [row, variant] sums of allele counts times [row, sample] values."""
        return self._product(self.features.transposed_times, values, part)

    def cross_products(self, weighings: Sequence[Weighing], part: slice) -> tuple[Rows, list[Rows]]:
        """Return each weighing's G'A'AG of some variants, and their products with its basis."""
        calls = self.features.dosages(self.rows[part]).T
        grams = np.empty((len(weighings), len(calls), len(calls)), np.float32)
        mapped, along = np.empty(calls.shape, np.float32), []
        for gram, each in zip(grams, weighings, strict=True):
            for some in blocks(len(calls), _CACHES * calls.shape[1]):
                mapped[some] = each.whitened(calls[some] * each.deviations)
            along.append(shared := mapped @ each.basis)
            for people in blocks(calls.shape[1], _CACHES * len(calls)):
                mapped[:, people] -= np.dot(shared, each.basis[people].T)
            gram[:] = mapped @ mapped.T
        return grams, along


class System(NamedTuple):
    """Equations (I + A G D G' A') x = b, where A is a weighing's map and G the allele counts."""

    weighing: Weighing
    variances: Rows  # D, over the noise's variance, for all rows or for each
    sides: Rows  # the rows b
    rough_inverse: Callable[[Rows], Rows] = np.asarray  # the preconditioner


class Solution(NamedTuple):
    """The rows x, and the [row, step] coefficients of the conjugate gradients that found them."""

    rows: Rows
    lengths: Rows
    turns: Rows


def solve(genome: Genome, systems: Sequence[System], tolerance: float) -> list[Solution]:
    """Solve systems together, so that each step reads the genotypes twice for all of them.

    A row stops at its own tolerance, so its solution does not depend on the others.
    """
    cuts = np.cumsum([len(each.sides) for each in systems])[:-1]

    def by_system(apply: Callable[[System, Rows], Rows], rows: Rows) -> Rows:
        return np.vstack(list(map(apply, systems, np.split(rows, cuts))))

    def multiplied(rows: Rows) -> Rows:
        values = by_system(lambda each, own: each.weighing.backward(own), rows)
        effects = by_system(lambda each, own: each.variances * own, genome.transposed_times(values))
        return rows + by_system(lambda each, own: each.weighing.forward(own), genome.times(effects))

    def dots(first: Rows, second: Rows) -> Rows:
        return (first * second).sum(axis=1, keepdims=True, dtype=np.float64)

    left = np.vstack([each.sides for each in systems]).astype(np.float32)
    direction = by_system(lambda each, own: each.rough_inverse(own), left)
    found, squares = np.zeros_like(left), dots(left, direction)
    enough, lengths, turns = tolerance**2 * squares, list[Rows](), list[Rows]()
    while len(lengths) < _MOST_STEPS and ((going := squares > enough).any() or not lengths):
        product = multiplied(direction)
        lengths.append(going * squares / dots(direction, product).clip(1e-300))
        found += lengths[-1].astype(np.float32) * direction
        left -= lengths[-1].astype(np.float32) * product
        guess = by_system(lambda each, own: each.rough_inverse(own), left)
        squares, before = dots(left, guess), squares
        turns.append(going * squares / before.clip(1e-300))
        direction = guess + turns[-1].astype(np.float32) * direction
    steps = (np.split(np.hstack(each), cuts) for each in (lengths, turns))
    parts = zip(np.split(found, cuts), *steps, strict=True)
    return list(itertools.starmap(Solution, parts))


def best_linear_effects(genome: Genome, systems: Sequence[System]) -> Rows:
    """Return the [system, variant] effects that BLUP gives systems of one row each."""
    solved = zip(systems, solve(genome, systems, _TOLERANCE_TO_PREDICT), strict=True)
    values = np.vstack([each.weighing.backward(own.rows) for each, own in solved])
    return np.asarray(genome.transposed_times(values) * [each.variances for each in systems])
