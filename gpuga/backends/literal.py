"""BoostMode-SVM written as the paper gives it, on a library's SVC.

With NumPy and scikit-learn this is `backend=reference`, the oracle for the fused kernel. With CuPy
and cuML it is `backend=cuml`.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from gpuga.backends.base import NO_LOCUS, Backend, Batch, Model, calls_case, rounding
from gpuga.cohort.planes import Floats, allele_counts
from gpuga.cohort.resident import Resident
from gpuga.cohort.tasks import Task
from gpuga.hardware import thread_pool
from gpuga.settings import Svm

Array = Any


class _Split(NamedTuple):
    """One split of a task, on the device."""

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
    people: Array
    shift: Any  # added to the library's decision values


class LiteralBackend(Backend):
    """Fits two library SVMs for each split of each job."""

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
        with self.processor.memory_guard():
            self._resident = genotypes.on_device
        self._splits: WeakKeyDictionary[Task, list[_Split]] = WeakKeyDictionary()

    def score(self, batch: Batch) -> Floats:
        """See `Backend.score`."""
        xp = self.xp
        with self.processor.memory_guard():
            splits = [self._splits_of(task) for task in batch.tasks]
            counts = xp.zeros((len(batch.sets), 4))

        def run(job: int) -> None:
            with self.processor.memory_guard(), self.job_context():
                features = self._one_hot(batch.sets[job][batch.sets[job] != NO_LOCUS])
                for split in splits[batch.task_of[job]][: batch.splits]:
                    called = calls_case(self._test(features, split))
                    positive, negative = split.outcomes @ called, split.outcomes @ ~called
                    counts[job] += xp.stack([positive[0], negative[0], negative[1], positive[1]])

        with thread_pool() as pool:
            list(pool.map(run, range(len(batch.sets))))
        return np.asarray(self.processor.to_host(counts))

    def held_out_decisions(self, task: Task, loci: Sequence[int]) -> Floats:
        """See `Backend.held_out_decisions`."""
        features = self._one_hot(np.sort(loci))
        decisions = self.xp.full(len(task.status), np.nan)
        for split in self._splits_of(task):
            decisions[split.test] = self._test(features, split)
        return np.asarray(self.processor.to_host(decisions))

    def fit(self, task: Task, loci: Sequence[int]) -> Model:
        """See `Backend.fit`."""
        ordered, to_host = np.sort(loci), self.processor.to_host
        fit = self._boostmode(self._one_hot(ordered), self._splits_of(task.whole())[0])
        support = to_host(fit.people[fit.svc.support_])
        genotypes = allele_counts(self.planes[ordered], len(task.status)).T[support]
        cells, cell_of = np.unique(genotypes, axis=0, return_inverse=True)
        coefficients = np.bincount(cell_of, to_host(fit.svc.dual_coef_).ravel()).astype(np.float64)
        bias = float(fit.svc.intercept_.ravel()[0] + fit.shift)
        return Model(cells, coefficients, bias, self.svm.gamma)

    def _splits_of(self, task: Task) -> list[_Split]:
        if task not in self._splits:
            self._splits[task] = [self._upload(task, split) for split in range(task.splits)]
        return self._splits[task]

    def _upload(self, task: Task, split: int) -> _Split:
        put = self.xp.asarray
        training = task.training(split)
        test = np.flatnonzero(task.fold == split)
        sampling = task.sampling(split)
        return _Split(
            put(training),
            put(task.status[training].astype(np.float64)),
            put(task.weights[training]),
            put(test),
            put((task.status[test] == [[1], [0]]) * task.weights[test]),
            sampling.minority,
            put(sampling.members),
            put(task.weights[sampling.members]),
            put(sampling.members[sampling.bootstraps]),
            put(sampling.uniforms),
        )

    def _one_hot(self, loci: Any) -> Array:
        """Slice the loci out of the resident planes, as (people, 3 x loci) zeros and ones."""
        xp = self.xp
        words = self._resident[xp.asarray(loci)].reshape(3 * len(loci), -1, 1)
        bits = (words >> xp.arange(32, dtype=np.uint32)) & 1
        return xp.ascontiguousarray(bits.reshape(3 * len(loci), -1).T, dtype=np.float64)

    def _test(self, features: Array, split: _Split) -> Array:
        if not len(split.test):
            return self.xp.zeros(0)
        return _decide(self._boostmode(features, split), features[split.test])

    def _boostmode(self, features: Array, split: _Split) -> _Fit:
        xp = self.xp
        svm1 = self._fit(features, split.training, split.labels, split.weights)
        copies = len(split.uniforms)
        if not copies:
            return svm1

        samples = features[split.bootstraps].sum(axis=1).reshape(len(split.bootstraps), -1, 3)
        votes = (samples.argmax(axis=2)[:, :, None] == xp.arange(3)).sum(axis=0)
        boostmode = (votes.argmax(axis=1)[:, None] == xp.arange(3)).reshape(1, -1)
        if bool(calls_case(_decide(svm1, boostmode.astype(np.float64)))[0]) == split.minority:
            scores = xp.ones(len(split.members))
        else:
            wrong_side = _decide(svm1, features[split.members]) * (-1 if split.minority else 1)
            scores = wrong_side + abs(wrong_side.min()) + 1

        cumulative = xp.cumsum(scores * split.member_weights)
        draws = split.members[xp.searchsorted(cumulative, split.uniforms * cumulative[-1], "right")]
        return self._fit(
            features,
            xp.concatenate([split.training, draws]),
            xp.concatenate([split.labels, xp.full(copies, float(split.minority))]),
            xp.concatenate([split.weights, xp.ones(copies)]),
        )

    def _fit(self, features: Array, people: Array, labels: Array, weights: Array) -> _Fit:
        """Fit one SVM, with the midpoint of the optimal interval as its bias."""
        xp, svm, rows = self.xp, self.svm, features[people]
        svc = self.svc(kernel="rbf", C=svm.C, gamma=svm.gamma, tol=svm.tolerance)
        svc.fit(rows, labels, sample_weight=weights)

        alpha = xp.zeros(len(people))
        alpha[svc.support_] = abs(svc.dual_coef_.ravel())
        can_grow, can_shrink = alpha < svm.C * weights - rounding(svm), alpha > rounding(svm)
        if (can_grow & can_shrink).any():
            return _Fit(svc, people, 0.0)
        # No free support vector pins the bias, and a library's choice then rests on rounding.
        slack = 2 * labels - 1 - svc.decision_function(rows)
        rising = xp.where(labels == 1, can_grow, can_shrink)
        return _Fit(svc, people, (slack[rising].max() + slack[~rising].min()) / 2)


def _decide(fit: _Fit, features: Array) -> Array:
    return fit.svc.decision_function(features) + fit.shift
