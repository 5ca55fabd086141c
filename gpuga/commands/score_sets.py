"""`score_sets`: cross-validate many marker sets of a genotype matrix."""

import itertools
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuga.errors import InputError
from gpuga.genotypes import Features, Resident
from gpuga.hardware import thread_limit
from gpuga.ifga.operators import repeats
from gpuga.ifga.svm.backends import make_svm
from gpuga.ifga.svm.model import NO_MARKER, Batch, padded_sets
from gpuga.prepare.arrays import as_families, as_matrix, as_outcome, as_weights, on_host, to_calls
from gpuga.schema import build
from gpuga.settings import MAX_SET_SIZE, Scoring, SetScoring
from gpuga.stats.folds import cross_validation
from gpuga.validate.self_test import resolve

_SETS_PER_BATCH = 1 << 20


def _checked_sets(marker_sets: Iterable[Any], variants: int) -> NDArray[np.int32]:
    sets = on_host(marker_sets)
    sets = sets.tolist() if isinstance(sets, np.ndarray) else list(sets)
    if sets and on_host(sets[0]) is not sets[0]:
        sets = list(map(on_host, sets))
    try:
        sizes = np.fromiter(map(len, sets), np.int64, len(sets))
        markers = np.array(list(itertools.chain.from_iterable(sets)))
    except (TypeError, ValueError):
        raise InputError(
            "marker_sets takes sequences of column indices, such as [[0, 3], [2]]."
        ) from None
    if len(bad := np.flatnonzero((sizes < 1) | (sizes > MAX_SET_SIZE))):
        raise InputError(
            f"marker_sets[{bad[0]}] has {sizes[bad[0]]} markers; a set takes 1 to {MAX_SET_SIZE}."
        )
    are_indices = markers.dtype.kind in "iu" and markers.ndim == 1
    if markers.size and not (are_indices and 0 <= markers.min() <= markers.max() < variants):
        raise InputError(f"marker_sets takes column indices from 0 to {variants - 1}.")
    rows = padded_sets(sizes, markers, int(sizes.max(initial=1)))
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
    folds: int = SetScoring.folds,
    svm: Mapping[str, Any] | None = None,
    seed: int = Scoring.seed,
    backend: str = Scoring.backend,
    threads: int = Scoring.threads,
    **more: Any,
) -> NDArray[Any]:
    """Cross-validate BoostMode-SVM on each set of columns. Nothing is cached.

    Args:
        genotypes: (people, variants) of 0, 1 and 2.
        status: 1 for each case and 0 for each control.
        marker_sets: sequences of 1 to 20 column indices.
        groups: each person's family, which stays in one fold.
        weights: each person's weight, near 1 on average.
        folds: the folds of the cross-validation.
        svm: `gamma`, `C` and `tolerance`.
        seed: of the folds and the over-sampling.
        backend: `auto`, `cpu`, `cuda`, `reference` or `cuml`.
        threads: CPU threads; 0 uses every core.
        **more: settings by their dotted names.

    Returns:
        (sets, 4) true positives, false negatives, true negatives and false positives, summed over
        the folds: integers, or sums of weights if those are given.

    Example:
        >>> genotypes = np.random.default_rng(0).integers(3, size=(200, 5))
        >>> status = genotypes[:, 3] > 0
        >>> score_sets(genotypes, status, [[3], [1, 3]], backend="cpu")[:, [1, 3]].tolist()
        [[0, 0], [0, 0]]
    """
    given = {"folds": folds, "svm": svm or {}, "seed": seed, "backend": backend, "threads": threads}
    chosen = build(SetScoring, given | more)
    matrix = as_matrix(genotypes)
    samples, name = len(matrix), resolve(chosen.backend)
    outcome = as_outcome(status, samples)
    sets = _checked_sets(marker_sets, matrix.shape[1])
    families, checked = as_families(groups, samples), as_weights(weights, samples)
    split = cross_validation(
        outcome, chosen.folds, (chosen.seed, 0), families=families, weights=checked
    )
    listed = sets != NO_MARKER
    used = np.bincount(sets[listed], minlength=1) > 0
    sets[listed] = (used.cumsum() - 1)[sets[listed]]
    counts = np.empty((len(sets), 4))
    with thread_limit(chosen.threads):
        calls = to_calls(matrix, np.flatnonzero(used), missing_allowed=False)
        model = make_svm(Resident(Features.complete(calls), name), chosen.svm)
        for start in range(0, len(sets), _SETS_PER_BATCH):
            part = sets[start : start + _SETS_PER_BATCH]
            batch = Batch([split], np.zeros(len(part), np.int32), part)
            counts[start : start + len(part)] = model.counts(batch)
    return counts.round().astype(np.int64) if weights is None else counts
