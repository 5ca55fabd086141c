"""Imputed genotypes: their dosages, their most likely calls, and how far those can be trusted."""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuga.arrays import BLOCK_CALLS, Flags, Indices
from gpuga.genotypes import MISSING, Calls, Samples, Variants
from gpuga.io.request import Request
from gpuga.io.tables.sexes import SINGLE_IN_ALL, SINGLE_IN_ONE_SEX
from gpuga.kernels.cpu import compile_for_cpu, run_on_rows
from gpuga.kernels.genotypes.dosages import MOST_CERTAIN, UNIT, call_dosages, most_likely

IMPUTED = "{:variant has/variants have} dosages, which are analysed as they are."
UNCERTAIN = "{:call is/calls are} uncertain, with a dosage further than 0.1 away."


class Dosages(NamedTuple):
    """[variant, person] expected counts, with NaN for none, and any calls that the file makes.

    The `haploid` count from 0 to 2, like the others.
    """

    values: NDArray[np.float32]
    calls: NDArray[np.int8] | None = None
    haploid: Flags | None = None

    @classmethod
    def of_probabilities(
        cls, each: Iterable[NDArray[np.float32]], shape: tuple[int, int]
    ) -> Dosages:
        """Take each variant's [person, count] probabilities, while they are in the cache."""
        values, calls = np.empty(shape, np.float32), np.empty(shape, np.int8)
        kernel = compile_for_cpu(most_likely)
        for probabilities, expected, called in zip(each, values, calls, strict=True):
            kernel(
                np.ascontiguousarray(probabilities, np.float32).reshape(3 * shape[1]),
                expected,
                called,
            )
        return cls(values, calls)

    def of_people(self, kept: Indices) -> Dosages:
        """Return those of some people."""
        calls = None if self.calls is None else self.calls[:, kept]
        haploid = None if self.haploid is None else self.haploid[:, kept]
        return Dosages(self.values[:, kept], calls, haploid)

    def called(self, variants: Variants, tallies: Counter[str]) -> tuple[Variants, Calls]:
        """Return the variants with their quality, and their calls.

        Quality is the dosages' variance over that of true genotypes in Hardy-Weinberg proportions
        (the r2 of Li et al. 2010). A variant whose every dosage is whole has none.
        """
        values = np.require(self.values, np.float32, ["C", "W"])
        given = np.full(values.shape, MISSING, np.int8) if self.calls is None else self.calls
        calls, departures = np.require(given, np.int8, ["C", "W"]), np.empty(values.shape, np.int16)
        sums, least = np.empty((len(values), 4)), BLOCK_CALLS // values.shape[1] + 1
        run_on_rows(call_dosages, len(values), values, calls, departures, sums, least=least)
        if not (imputed := sums[:, 1] > 0).any():
            return variants, Calls.of(calls)
        mean, square = (sums[:, 2:] / [UNIT, UNIT**2] / sums[:, :1].clip(1)).T
        variance = mean * (1 - mean / 2)
        if self.haploid is not None:  # one copy that counts as two varies twice as much
            variance *= 1 + (self.haploid & (calls >= 0)).sum(axis=1) / sums[:, 0].clip(1)
        quality = ((square - mean**2) / variance.clip(1e-12)).clip(0, 1)
        tallies[IMPUTED] += int(imputed.sum())
        tallies[UNCERTAIN] += int(np.count_nonzero(abs(departures) > MOST_CERTAIN))
        described = replace(variants, info=np.where(imputed, quality, np.nan))
        return described, Calls.of(calls, departures)


def haploid_by_sex(samples: Samples, request: Request) -> Callable[[Variants], Flags | None]:
    """Return what flags [variant, person] single copies, for a format that does not record them."""
    sexes = cache(lambda: request.sexes(samples))

    def flags(variants: Variants) -> Flags | None:
        plain = request.plain_chromosomes(variants.chromosomes)
        if {*plain}.isdisjoint(SINGLE_IN_ONE_SEX + SINGLE_IN_ALL):
            return None
        return np.array([sexes().with_one(each) for each in plain])

    return flags


def by_copies(probabilities: NDArray[np.float32], allele: int) -> NDArray[np.float32]:
    """Sum the probabilities of all diploid genotypes, in VCF's order, by one allele's copies."""
    if probabilities.shape[1] == 3:
        return probabilities if allele == 1 else np.full_like(probabilities, np.nan)
    alleles = range(math.isqrt(2 * probabilities.shape[1]))
    copies = [(a, b).count(allele) for b in alleles for a in range(b + 1)]
    return np.asarray(probabilities[:, : len(copies)] @ np.eye(3, dtype=np.float32)[copies])
