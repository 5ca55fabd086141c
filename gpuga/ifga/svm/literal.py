"""BoostMode-SVM written as the paper gives it, on a library's SVC.

With NumPy and scikit-learn this is `backend=reference`, the oracle for the fused kernel. With CuPy
and cuML it is `backend=cuml`.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from gpuga.arrays import Floats
from gpuga.genotypes import Resident
from gpuga.hardware import thread_pool
from gpuga.ifga.svm.model import NO_MARKER, Batch, BoostModeSvm, FittedSvm, rounding
from gpuga.settings import Svm
from gpuga.stats.case_control import calls_case
from gpuga.stats.split import Split

Array = Any


class _Fold(NamedTuple):
    """One fold of a split, on the device."""

    training: Array
    labels: Array
    weights: Array
    test: Array
    outcomes: Array  # [(case, control), test person] weights
    minority: int
    members: Array
    member_weights: Array
    bootstraps: Array
    uniforms: Array


class _Fit(NamedTuple):
    svc: Any
    samples: Array
    shift: Any  # added to the library's decision values


class LiteralSvm(BoostModeSvm):
    """Fits two library SVMs for each fold of each job."""

    def __init__(
        self,
        genotypes: Resident,
        svm: Svm,
        svc: Callable[..., Any],
        job_context: Callable[[], AbstractContextManager[Any]] = nullcontext,
    ) -> None:
        """Take an SVC class for the processor's arrays, and a context for each job's thread."""
        super().__init__(genotypes, svm)
        self.svc, self.job_context = svc, job_context
        self.processor = genotypes.processor
        self.xp = self.processor.xp
        genotypes.load()
        self._folds: WeakKeyDictionary[Split, list[_Fold]] = WeakKeyDictionary()

    def counts(self, batch: Batch) -> Floats:
        """See `BoostModeSvm.counts`."""
        xp = self.xp
        with self.processor.memory_guard():
            folds = [self._folds_of(split) for split in batch.splits]
            counts = xp.zeros((len(batch.sets), 4))

        def run(job: int) -> None:
            with self.processor.memory_guard(), self.job_context():
                features = self.genotypes.one_hot(batch.sets[job][batch.sets[job] != NO_MARKER])
                for fold in folds[batch.split_of[job]][: batch.folds]:
                    called = calls_case(self._test(features, fold))
                    positive, negative = fold.outcomes @ called, fold.outcomes @ ~called
                    counts[job] += xp.stack([positive[0], negative[0], negative[1], positive[1]])

        with thread_pool() as pool:
            list(pool.map(run, range(len(batch.sets))))
        return np.asarray(self.processor.to_host(counts))

    def held_out_decisions(self, split: Split, markers: Sequence[int]) -> Floats:
        """See `BoostModeSvm.held_out_decisions`."""
        features = self.genotypes.one_hot(np.sort(markers))
        decisions = self.xp.full(len(split.labels), np.nan)
        for fold in self._folds_of(split):
            decisions[fold.test] = self._test(features, fold)
        return np.asarray(self.processor.to_host(decisions))

    def fit(self, split: Split, markers: Sequence[int]) -> FittedSvm:
        """See `BoostModeSvm.fit`."""
        ordered, to_host = np.sort(markers), self.processor.to_host
        fit = self._boostmode(self.genotypes.one_hot(ordered), self._folds_of(split.whole())[0])
        support = to_host(fit.samples[fit.svc.support_])
        genotypes = self.features.calls(ordered)[support]
        cells, cell_of = np.unique(genotypes, axis=0, return_inverse=True)
        coefficients = np.bincount(cell_of, to_host(fit.svc.dual_coef_).ravel()).astype(np.float64)
        bias = float(fit.svc.intercept_.ravel()[0] + fit.shift)
        return FittedSvm(cells, coefficients, bias, self.svm.gamma)

    def _folds_of(self, split: Split) -> list[_Fold]:
        if split not in self._folds:
            self._folds[split] = [self._upload(split, fold) for fold in range(split.folds)]
        return self._folds[split]

    def _upload(self, split: Split, fold: int) -> _Fold:
        put = self.xp.asarray
        training = split.fitted_on(fold)
        test = np.flatnonzero(split.fold == fold)
        sampling = split.sampling(fold)
        return _Fold(
            put(training),
            put(split.labels[training].astype(np.float64)),
            put(split.weights[training]),
            put(test),
            put((split.labels[test] == [[1], [0]]) * split.weights[test]),
            sampling.minority,
            put(sampling.members),
            put(split.weights[sampling.members]),
            put(sampling.members[sampling.bootstraps]),
            put(sampling.uniforms),
        )

    def _test(self, features: Array, fold: _Fold) -> Array:
        if not len(fold.test):
            return self.xp.zeros(0)
        return _decide(self._boostmode(features, fold), features[fold.test])

    def _boostmode(self, features: Array, fold: _Fold) -> _Fit:
        xp = self.xp
        svm1 = self._fit(features, fold.training, fold.labels, fold.weights)
        copies = len(fold.uniforms)
        if not copies:
            return svm1

        bootstraps = features[fold.bootstraps].sum(axis=1).reshape(len(fold.bootstraps), -1, 3)
        votes = (bootstraps.argmax(axis=2)[:, :, None] == xp.arange(3)).sum(axis=0)
        boostmode = (votes.argmax(axis=1)[:, None] == xp.arange(3)).reshape(1, -1)
        if bool(calls_case(_decide(svm1, boostmode.astype(np.float64)))[0]) == fold.minority:
            scores = xp.ones(len(fold.members))
        else:
            wrong_side = _decide(svm1, features[fold.members]) * (-1 if fold.minority else 1)
            scores = wrong_side + abs(wrong_side.min()) + 1

        cumulative = xp.cumsum(scores * fold.member_weights)
        draws = fold.members[xp.searchsorted(cumulative, fold.uniforms * cumulative[-1], "right")]
        samples = xp.concatenate([fold.training, draws])
        labels = xp.concatenate([fold.labels, xp.full(copies, float(fold.minority))])
        return self._fit(features, samples, labels, xp.concatenate([fold.weights, xp.ones(copies)]))

    def _fit(self, features: Array, samples: Array, labels: Array, weights: Array) -> _Fit:
        """Fit one SVM, with the midpoint of the optimal interval as its bias."""
        xp, svm, rows = self.xp, self.svm, features[samples]
        svc = self.svc(kernel="rbf", C=svm.C, gamma=svm.gamma, tol=svm.tolerance)
        svc.fit(rows, labels, sample_weight=weights)

        alpha = xp.zeros(len(samples))
        alpha[svc.support_] = abs(svc.dual_coef_.ravel())
        can_grow, can_shrink = alpha < svm.C * weights - rounding(svm), alpha > rounding(svm)
        if (can_grow & can_shrink).any():
            return _Fit(svc, samples, 0.0)
        # No free support vector pins the bias, and a library's choice then rests on rounding.
        slack = 2 * labels - 1 - svc.decision_function(rows)
        rising = xp.where(labels == 1, can_grow, can_shrink)
        return _Fit(svc, samples, (slack[rising].max() + slack[~rising].min()) / 2)


def _decide(fit: _Fit, features: Array) -> Array:
    return fit.svc.decision_function(features) + fit.shift
