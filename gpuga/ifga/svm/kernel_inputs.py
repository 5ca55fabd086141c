"""Lay splits and the SVM's constants out as the arrays that the fused kernel reads."""

from collections.abc import Sequence

import numpy as np

from gpuga.genotypes import digit_bits
from gpuga.ifga.svm.model import rounding
from gpuga.kernels.svm.boostmode import UNIFORM_BITS, Splits
from gpuga.kernels.svm.dual import MARKERS_PER_WORD, Machine
from gpuga.kernels.team import PADDING, Array
from gpuga.settings import Svm
from gpuga.stats.case_control import TIE
from gpuga.stats.split import OUTSIDE, Sampling, Split

ROUNDS_PER_CELL = 20_000
_DRAWS_PER_MARK = 2


def machine_for_kernel(svm: Svm) -> Machine:
    """Return the SVM's constants. Each marker that differs scales the kernel by exp(-2 gamma)."""
    differing = np.maximum(MARKERS_PER_WORD - np.arange(PADDING), 0)
    similarity = np.exp(-2 * svm.gamma * differing).astype(np.float32)
    cost, tolerance, near, tie = map(np.float32, (svm.C, svm.tolerance, rounding(svm), TIE))
    return Machine(similarity, cost, tolerance, near, tie, ROUNDS_PER_CELL)


def _repeats(sampling: Sampling, samples: int) -> Array:
    """Return how often each person is in each bootstrap sample, as [word, digit, sample] bits."""
    bootstraps, size = sampling.bootstraps.shape
    drawn = sampling.members[sampling.bootstraps] + samples * np.arange(bootstraps)[:, None]
    times = np.bincount(drawn.ravel(), minlength=bootstraps * samples).reshape(bootstraps, samples)
    return digit_bits(times.astype(np.min_scalar_type(size))).transpose(2, 0, 1).view(np.int32)


def _stacked(rows: Sequence[Array], splits: int, least: Sequence[int], padding: int = 0) -> Array:
    """Pad each fold's array to one shape, and stack them as [split, fold, ...]."""
    shape = np.max([least, *(row.shape for row in rows)], axis=0)
    stack = np.full((len(rows), *shape), padding, np.int32)
    for target, row in zip(stack, rows, strict=True):
        target[tuple(map(slice, row.shape))] = row
    return stack.reshape(splits, -1, *shape)


def splits_for_kernel(splits: Sequence[Split], variants: int) -> Splits:
    """Return the arrays for `splits`, which must have the same number of folds."""
    samples, folds = len(splits[0].labels), splits[0].folds
    minority, members, uniforms, repeats = [], [], [], []
    for split in splits:
        for sampling in map(split.sampling, range(folds)):
            minority.append((sampling.minority, len(sampling.members), len(sampling.uniforms)))
            members.append(sampling.members)
            uniforms.append((sampling.uniforms * 2**UNIFORM_BITS).astype(np.int32))
            repeats.append(_repeats(sampling, samples))

    draws = max(map(len, uniforms))
    marks = np.linspace(0, 2**UNIFORM_BITS, draws // _DRAWS_PER_MARK + 2)
    weights = np.array([split.weights * split.inside for split in splits])
    # The largest power of two at which a class's weight and its copies still sum within an int32.
    unit = 2 ** np.floor(np.log2((2**31 - 1) / (weights.sum(axis=1) + samples)))
    fold_of = np.array([np.where(split.fold == OUTSIDE, folds + 1, split.fold) for split in splits])
    whole = np.ceil(weights * unit[:, None] - 0.5).clip(weights > 0, None).astype(np.int32)
    means = [whole[at // folds, each].mean() for at, each in enumerate(members)]
    return Splits(
        status=np.array([split.labels for split in splits], np.uint8),
        weight=whole,
        unit=unit.astype(np.int32),
        samples=np.argsort(fold_of, axis=1, kind="stable").astype(np.uint32),
        starts=(fold_of[:, None] < np.arange(folds + 2)[:, None]).sum(axis=2, dtype=np.int32),
        minority=np.array(minority, np.int32).reshape(len(splits), folds, 3),
        members=_stacked(members, len(splits), [1]).view(np.uint32),
        mean_weight=np.array(means, np.float32).reshape(len(splits), folds),
        uniforms=_stacked(uniforms, len(splits), [draws + PADDING], 2**UNIFORM_BITS),
        ranks=_stacked(
            [np.searchsorted(row, marks.astype(int)) for row in uniforms], len(splits), [1]
        ),
        repeats=_stacked(repeats, len(splits), [1, 1, PADDING]),
        modes=np.zeros((len(splits), variants, folds), np.uint8),
    )
