"""Gaussian elimination, for the small systems that kernels solve."""

from gpuga.kernels.team import Array

RIDGE = 1e-9
"""The least pivot."""


def eliminate(system: Array, step: Array) -> float:
    """Solve [A | b], with A positive definite, into `step`; return b . step."""
    terms = len(step)
    drop = 0.0
    for pivot in range(terms):
        system[pivot, pivot] = max(system[pivot, pivot], RIDGE)
        drop += system[pivot, terms] ** 2 / system[pivot, pivot]
        for row in range(pivot + 1, terms):
            factor = system[row, pivot] / system[pivot, pivot]
            for column in range(pivot, terms + 1):
                system[row, column] -= factor * system[pivot, column]
    for row in range(terms - 1, -1, -1):
        step[row] = system[row, terms]
        for column in range(row + 1, terms):
            step[row] -= system[row, column] * step[column]
        step[row] /= system[row, row]
    return drop
