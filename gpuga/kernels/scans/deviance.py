"""The residual deviance of a logistic model of many small tables, in double precision."""

import math

from gpuga.kernels.elimination import RIDGE, eliminate
from gpuga.kernels.team import Array

_CONVERGED = 1e-8


def _assess(design: Array, table: Array, beta: Array, system: Array) -> float:
    """Return the deviance at `beta`, and put Newton's equations there in `system`."""
    terms = len(beta)
    for row in range(terms):
        for column in range(terms + 1):
            system[row, column] = RIDGE if row == column else 0.0
    deviance = 0.0
    for cell in range(len(design)):
        controls, cases = table[0, cell], table[1, cell]
        samples = controls + cases
        logit = 0.0
        for term in range(terms):
            logit += design[cell, term] * beta[term]
        odds = math.exp(min(max(logit, -300.0), 300.0))
        fitted_controls = samples / (1 + odds)
        if cases > 0:
            deviance += 2 * cases * math.log(cases / (fitted_controls * odds))
        if controls > 0:
            deviance += 2 * controls * math.log(controls / fitted_controls)
        variance = fitted_controls * odds / (1 + odds)
        for row in range(terms):
            if design[cell, row]:
                system[row, terms] += design[cell, row] * (cases - fitted_controls * odds)
                for column in range(terms):
                    system[row, column] += design[cell, row] * design[cell, column] * variance
    return deviance


def _fit(design: Array, table: Array, beta: Array, step: Array, system: Array) -> float:
    controls = cases = RIDGE
    for cell in range(len(design)):
        controls, cases = controls + table[0, cell], cases + table[1, cell]
    for term in range(len(beta)):
        beta[term] = math.log(cases / controls) if term == 0 else 0.0
    deviance = _assess(design, table, beta, system)
    for _ in range(100):
        if eliminate(system, step) < _CONVERGED:
            break
        # Long steps overshoot in sparse tables; so does a full step, now and then.
        length = 1.0
        for term in range(len(beta)):
            length = min(length, 3 / (abs(step[term]) + RIDGE))
        move = length
        for _ in range(30):
            for term in range(len(beta)):
                beta[term] += move * step[term]
            trial = _assess(design, table, beta, system)
            if trial <= deviance:
                break
            length /= 2
            move = -length
        if trial >= deviance:
            break
        deviance = trial
    return max(deviance, 0.0)


def _pearson(design: Array, table: Array, beta: Array) -> float:
    total = 0.0
    for cell in range(len(design)):
        logit = 0.0
        for term in range(len(beta)):
            logit += design[cell, term] * beta[term]
        risk = 1 / (1 + math.exp(min(max(-logit, -300.0), 300.0)))
        samples = table[0, cell] + table[1, cell]
        total += (table[1, cell] - samples * risk) ** 2 / (samples * risk * (1 - risk) + RIDGE)
    return total


def fit_tables(
    start: int, stop: int, design: Array, tables: Array, misfits: Array, work: Array
) -> None:
    """Fit each of `tables[table, (controls, cases), cell]`. `design[:, 0]` is the intercept.

    Each row of `misfits` gets the deviance and, if it has room, Pearson's statistic.
    """
    terms = design.shape[1]
    beta, step = work[terms, :terms], work[terms + 1, :terms]
    for index in range(start, stop):
        misfits[index, 0] = _fit(design, tables[index], beta, step, work)
        if misfits.shape[1] > 1:
            misfits[index, 1] = _pearson(design, tables[index], beta)
