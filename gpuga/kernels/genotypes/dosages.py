"""CPU kernels that turn imputed genotypes into calls."""

import numpy as np

from gpuga.kernels.team import Array

UNIT = 8192
"""Dosages are held in so many parts of an allele, so that their sums are exact."""
CALL_DISTANCE = 0.1 + 1e-6
"""A call is uncertain if its dosage is further from it than this, with room for float32."""
MOST_CERTAIN = int(CALL_DISTANCE * UNIT)
_NEAR, _HALF, _ONE_AND_A_HALF = np.float32(CALL_DISTANCE), np.float32(0.5), np.float32(1.5)


def most_likely(row: Array, expected: Array, called: Array) -> None:
    """Fill in the expected and the most likely count, from a row of three probabilities a person.

    A call is missing if they sum to under a half, or the homozygotes share the first place. With
    NaN as the third, the person is haploid, and counts as homozygous.
    """
    for person in range(len(called)):
        none, one, two = row[3 * person], row[3 * person + 1], row[3 * person + 2]
        haploid = two != two
        one, two = np.float32(0) if haploid else one, one if haploid else two
        total, mixed = none + one + two, (one > none) & (one > two)
        known = (total >= _HALF) & (mixed | (none != two))
        expected[person] = (one + two + two) / total if known else np.float32(np.nan)
        called[person] = (1 if mixed else 2 * (two > none)) if known else -1


def call_dosages(
    start: int, stop: int, dosages: Array, calls: Array, departures: Array, sums: Array
) -> None:
    """Fill missing calls with the nearest count, and give each dosage less its call.

    `sums` gets the number of calls, of inexact ones, and the dosages' sum and sum of squares.
    """
    for variant in range(start, stop):
        row, called, apart = dosages[variant], calls[variant], departures[variant]
        people = inexact = total = squares = np.int64(0)
        for person in range(len(row)):
            dosage, call = row[person], np.int32(called[person])
            valid = abs(dosage - np.float32(1)) <= np.float32(1) + _NEAR
            nearest = np.int32((dosage > _HALF) + (dosage >= _ONE_AND_A_HALF))
            call = nearest if valid & (call < 0) else call
            dosage = dosage if valid else np.float32(call * (call > 0))
            parts = min(max(int(dosage * np.float32(UNIT) + _HALF), 0), 2 * UNIT)
            called[person] = call
            apart[person] = (parts - call * UNIT) * valid
            people += call >= 0
            inexact += valid & (parts != call * UNIT)
            total += parts
            squares += parts * parts
        sums[variant, 0], sums[variant, 1] = people, inexact
        sums[variant, 2], sums[variant, 3] = total, squares
