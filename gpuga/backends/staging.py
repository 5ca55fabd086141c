"""Lay tasks and the SVM's constants out as the arrays that the fused kernel reads."""

from collections.abc import Sequence

import numpy as np

from gpuga.backends.base import TIE, rounding
from gpuga.cohort.planes import pack, word_count
from gpuga.cohort.tasks import OUTSIDE, Sampling, Task
from gpuga.kernels.boostmode import UNIFORM_BITS, Tasks
from gpuga.kernels.dual import LOCI_PER_WORD, Machine
from gpuga.kernels.team import PADDING, Array
from gpuga.settings import Svm

ROUNDS_PER_CELL = 20_000
_DRAWS_PER_MARK = 2


def stage_machine(svm: Svm) -> Machine:
    """Return the SVM's constants. Each locus that differs scales the kernel by exp(-2 gamma)."""
    differing = np.maximum(LOCI_PER_WORD - np.arange(PADDING), 0)
    return Machine(
        np.exp(-2 * svm.gamma * differing).astype(np.float32),
        np.float32(svm.C),
        np.float32(svm.tolerance),
        np.float32(rounding(svm)),
        np.float32(TIE),
        ROUNDS_PER_CELL,
    )


def _repeat_planes(sampling: Sampling, people: int) -> Array:
    """Return how often each person is in each bootstrap sample, as [word, digit, sample] bits."""
    samples, size = sampling.bootstraps.shape
    drawn = sampling.members[sampling.bootstraps] + people * np.arange(samples)[:, None]
    times = np.bincount(drawn.ravel(), minlength=samples * people).reshape(samples, people)
    times = times.astype(np.min_scalar_type(size))
    digits = [pack(times & (1 << digit) > 0) for digit in range(int(times.max()).bit_length())]
    return np.transpose(digits, (2, 0, 1)).view(np.int32)


def _stacked(rows: Sequence[Array], tasks: int, least: Sequence[int], padding: int = 0) -> Array:
    """Pad each split's array to one shape, and stack them as [task, split, ...]."""
    shape = np.max([least, *(row.shape for row in rows)], axis=0)
    stack = np.full((len(rows), *shape), padding, np.int32)
    for target, row in zip(stack, rows, strict=True):
        target[tuple(map(slice, row.shape))] = row
    return stack.reshape(tasks, -1, *shape)


def stage_tasks(tasks: Sequence[Task], variants: int) -> Tasks:
    """Return the arrays for `tasks`, which must have the same number of splits."""
    people, splits = len(tasks[0].status), tasks[0].splits
    minority, members, uniforms, repeats = [], [], [], []
    for task in tasks:
        for sampling in map(task.sampling, range(splits)):
            minority.append((sampling.minority, len(sampling.members), len(sampling.uniforms)))
            members.append(sampling.members)
            uniforms.append((sampling.uniforms * 2**UNIFORM_BITS).astype(np.int32))
            repeats.append(_repeat_planes(sampling, people))

    draws = max(map(len, uniforms))
    marks = np.linspace(0, 2**UNIFORM_BITS, draws // _DRAWS_PER_MARK + 2)
    weights = np.array([task.weights * task.inside for task in tasks])
    # The largest power of two at which a class's weight and its copies still sum within an int32.
    unit = 2 ** np.floor(np.log2((2**31 - 1) / (weights.sum(axis=1) + people)))
    folds = np.array([np.where(task.fold == OUTSIDE, splits + 1, task.fold) for task in tasks])
    whole = np.ceil(weights * unit[:, None] - 0.5).clip(weights > 0, None).astype(np.int32)
    means = [whole[at // splits, each].mean() for at, each in enumerate(members)]
    return Tasks(
        status=np.array([task.status for task in tasks], np.uint8),
        weight=whole,
        unit=unit.astype(np.int32),
        people=np.argsort(folds, axis=1, kind="stable").astype(np.uint32),
        starts=(folds[:, None] < np.arange(splits + 2)[:, None]).sum(axis=2, dtype=np.int32),
        minority=np.array(minority, np.int32).reshape(len(tasks), splits, 3),
        members=_stacked(members, len(tasks), [1]).view(np.uint32),
        mean_weight=np.array(means, np.float32).reshape(len(tasks), splits),
        uniforms=_stacked(uniforms, len(tasks), [draws + PADDING], 2**UNIFORM_BITS),
        ranks=_stacked(
            [np.searchsorted(row, marks.astype(int)) for row in uniforms], len(tasks), [1]
        ),
        repeats=_stacked(repeats, len(tasks), [word_count(people), 1, PADDING]),
        modes=np.zeros((len(tasks), variants, splits), np.uint8),
    )
