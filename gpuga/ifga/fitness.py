"""A marker set's fitness: its cross-validated score, less what its size would gain by chance."""

import itertools
import math

import numpy as np

from gpuga.cohort.confounders import effective_size
from gpuga.cohort.planes import Floats
from gpuga.cohort.tasks import Task

LEAST_STEP = 1.2
"""In standard errors."""


def accuracy(counts: Floats) -> Floats:
    """Return the accuracy of (TP, FN, TN, FP) counts."""
    return np.asarray((counts[..., 0] + counts[..., 2]) / counts.sum(axis=-1))


def balanced_accuracy(counts: Floats) -> Floats:
    """Return the mean of sensitivity and specificity."""
    return np.asarray((counts[..., ::2] / (counts[..., ::2] + counts[..., 1::2])).mean(axis=-1))


METRICS = {"accuracy": accuracy, "balanced_accuracy": balanced_accuracy}


def standard_error(task: Task, splits: int | None = None) -> float:
    """Return the standard error of a balanced accuracy near one half, over the first `splits`."""
    tested = task.inside & (task.fold < (splits or task.splits + 1))
    classes = [task.weights[tested & (task.status == label)] for label in (0, 1)]
    if not all(map(len, classes)):
        return math.inf
    return 0.25 * math.sqrt(sum(1 / effective_size(weights) for weights in classes))


def size_costs(variants: int, most: int) -> Floats:
    """Return, for k from 0, the standard errors that the best set of up to k noise variants gains.

    That gain levels off once a set holds a good part of few variants, but a true set can still be
    padded with lucky ones, so each marker costs at least `LEAST_STEP`.
    """
    sets = itertools.accumulate(math.comb(variants, size) for size in range(most + 1))
    steps = np.diff(np.sqrt([2 * math.log(count) for count in sets])).clip(LEAST_STEP)
    return np.asarray(np.r_[0, steps.cumsum()])
