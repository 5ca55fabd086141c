"""`score_sets`: cross-validate many marker sets of a genotype matrix."""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuga.backends.base import NO_LOCUS, Batch, padded_sets
from gpuga.backends.choice import make_backend, resident_for, resolve
from gpuga.cohort.folds import cross_validation
from gpuga.errors import InputError
from gpuga.hardware import thread_limit
from gpuga.ifga.operators import repeats
from gpuga.schema import build
from gpuga.settings import MAX_SET_SIZE, SetScoring
from gpuga.workflows.arrays import as_groups, as_matrix, as_status, as_weights, on_host, to_planes

_SETS_PER_BATCH = 1 << 20


def _checked_sets(marker_sets: Iterable[Any], variants: int) -> NDArray[np.int32]:
    sets = on_host(marker_sets)
    sets = sets.tolist() if isinstance(sets, np.ndarray) else list(sets)
    if sets and on_host(sets[0]) is not sets[0]:
        sets = list(map(on_host, sets))
    try:
        sizes = np.fromiter(map(len, sets), np.int64, len(sets))
        loci = np.array(list(itertools.chain.from_iterable(sets)))
    except (TypeError, ValueError):
        raise InputError(
            "marker_sets takes sequences of column indices, such as [[0, 3], [2]]."
        ) from None
    if len(bad := np.flatnonzero((sizes < 1) | (sizes > MAX_SET_SIZE))):
        raise InputError(
            f"marker_sets[{bad[0]}] has {sizes[bad[0]]} markers; a set takes 1 to {MAX_SET_SIZE}."
        )
    if loci.size and (
        loci.dtype.kind not in "iu" or loci.ndim != 1 or loci.min() < 0 or loci.max() >= variants
    ):
        raise InputError(f"marker_sets takes column indices from 0 to {variants - 1}.")
    rows = padded_sets(sizes, loci, sizes.max(initial=1))
    if len(bad := np.flatnonzero(repeats(rows).any(axis=1))):
        raise InputError(f"marker_sets[{bad[0]}] repeats a column. List each once.")
    return rows


def score_sets(
    genotypes: Any,
    status: Any,
    marker_sets: Iterable[Any],
    *,
    groups: Any = None,
    weights: Any = None,
    **settings: Any,
) -> NDArray[Any]:
    """Cross-validate BoostMode-SVM on each set of columns. Nothing is cached.

    Args:
        genotypes: (people, variants) of 0, 1 and 2.
        status: 1 for each case and 0 for each control.
        marker_sets: sequences of 1 to 20 column indices.
        groups: each person's family, which stays in one fold.
        weights: each person's weight, near 1 on average.
        **settings: `backend`, `seed`, `threads`, `folds` and `svm`.

    Returns:
        (sets, 4) true positives, false negatives, true negatives and false positives, summed over
        the folds: integers, or sums of weights if those are given.

    Example:
        >>> genotypes = np.random.default_rng(0).integers(3, size=(200, 5))
        >>> status = genotypes[:, 3] > 0
        >>> score_sets(genotypes, status, [[3], [1, 3]], backend="cpu")[:, [1, 3]].tolist()
        [[0, 0], [0, 0]]
    """
    chosen = build(SetScoring, settings)
    matrix = as_matrix(genotypes)
    people, name = len(matrix), resolve(chosen.backend)
    labels = as_status(status, people)
    sets = _checked_sets(marker_sets, matrix.shape[1])
    task = cross_validation(
        labels,
        chosen.folds,
        (chosen.seed, 0),
        groups=as_groups(groups, people),
        weights=as_weights(weights, people),
    )
    listed = sets != NO_LOCUS
    used = np.bincount(sets[listed], minlength=1) > 0
    sets[listed] = (used.cumsum() - 1)[sets[listed]]
    counts = np.empty((len(sets), 4))
    with thread_limit(chosen.threads):
        planes = to_planes(matrix, np.flatnonzero(used), missing_allowed=False)
        backend = make_backend(name, resident_for(name, planes), chosen.svm)
        for start in range(0, len(sets), _SETS_PER_BATCH):
            part = sets[start : start + _SETS_PER_BATCH]
            counts[start : start + len(part)] = backend.score(
                Batch([task], np.zeros(len(part), np.int32), part)
            )
    return counts.round().astype(np.int64) if weights is None else counts
