"""For given pairs, find the third variant that adds most to their table."""

import numpy as np

from gpuga.kernels.team import Array, popcount


def _log_likelihood(x_log_x: Array, controls: int, cases: int) -> float:
    whole = x_log_x[np.uint32(controls + cases)]
    return x_log_x[np.uint32(controls)] + x_log_x[np.uint32(cases)] - whole


def _gain(table: Array, x_log_x: Array) -> float:
    """Return the joint statistic of a [class, 27] table less that of its best pair."""
    full = without_first = without_second = without_third = 0.0
    for cell in range(27):
        full += _log_likelihood(x_log_x, table[0, cell], table[1, cell])
    for a in range(3):
        for b in range(3):
            without_first += _summed(table, x_log_x, 3 * a + b, 9)
            without_second += _summed(table, x_log_x, 9 * a + b, 3)
            without_third += _summed(table, x_log_x, 9 * a + 3 * b, 1)
    return 2 * (full - max(without_first, without_second, without_third))


def _summed(table: Array, x_log_x: Array, at: int, step: int) -> float:
    controls = table[0, at] + table[0, at + step] + table[0, at + 2 * step]
    return _log_likelihood(
        x_log_x, controls, table[1, at] + table[1, at + step] + table[1, at + 2 * step]
    )


def extend_pairs(
    start: int,
    stop: int,
    planes: Array,
    classes: Array,
    allowed: Array,
    jobs: Array,
    x_log_x: Array,
    thirds: Array,
    gains: Array,
    work: Array,
) -> None:
    """Fill `thirds` and `gains` for `jobs` of (variant, variant, the first third to try)."""
    words, scratch = planes.shape[2], work.view(np.uint64)
    cells, table = scratch[:18, :words], work[18:].view(np.int64)
    for job in range(start, stop):
        first, second = planes[jobs[job, 0]], planes[jobs[job, 1]]
        for cell in range(18):
            size = 0
            for word in range(words):
                cells[cell, word] = (
                    classes[cell // 9, word] & first[cell // 3 % 3, word] & second[cell % 3, word]
                )
                size += popcount(cells[cell, word])
            table[2, cell] = size
        for third in range(jobs[job, 2], len(planes)):
            if not allowed[third]:
                continue
            for label in range(2):
                for cell in range(9):
                    ones = twos = 0
                    for word in range(words):
                        ones += popcount(cells[9 * label + cell, word] & planes[third, 1, word])
                        twos += popcount(cells[9 * label + cell, word] & planes[third, 2, word])
                    table[label, 3 * cell] = table[2, 9 * label + cell] - ones - twos
                    table[label, 3 * cell + 1], table[label, 3 * cell + 2] = ones, twos
            gain = _gain(table, x_log_x)
            if gain > gains[job]:
                thirds[job], gains[job] = third, gain
