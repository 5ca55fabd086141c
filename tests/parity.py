"""The cases and thresholds on which every backend must agree with the reference."""

from dataclasses import dataclass

import numpy as np

from gpuga.genotypes import Features, Resident
from gpuga.ifga.svm.backends import make_svm
from gpuga.ifga.svm.model import Batch
from gpuga.settings import Svm
from gpuga.stats.case_control import CaseControl, calls_case
from gpuga.stats.folds import cross_validation
from gpuga.stats.split import Split

DECISION_TOLERANCE = 5e-3
LEAST_AGREEMENT = 0.995


@dataclass(frozen=True)
class Case:
    name: str
    case_share: float = 0.4
    weighted: bool = False
    constant: int = 0  # the first so many variants do not vary
    effect: float = 0.0
    gamma: float = 0.5
    C: float = 1.0

    def build(self, people, folds=10):
        """Return (variants, people) calls and a task."""
        rng = np.random.default_rng(list(self.name.encode()))
        calls = rng.binomial(2, rng.uniform(0.05, 0.5, (20, 1)), (20, people))
        calls[: self.constant] = np.arange(self.constant)[:, None] % 3
        liability = self.effect * calls[self.constant] + rng.standard_normal(people)
        status = (liability.argsort().argsort() >= (1 - self.case_share) * people).astype(np.int8)
        weights = (
            rng.uniform(0.2, 1.8, people) * (rng.random(people) > 0.05) if self.weighted else None
        )
        return calls, cross_validation(CaseControl(status), folds, (7, 0), weights=weights)


CASES = [
    Case("more controls"),
    Case("more cases", case_share=0.75),
    Case("few cases", case_share=0.1, effect=0.8),
    Case("equal classes", case_share=0.5),
    Case("strong effect", effect=-2.5),
    Case("weights", weighted=True, effect=0.5),
    Case("constant variants", constant=3),
    Case("constant variants and equal classes", case_share=0.5, constant=3),
    Case("small cost and equal classes", case_share=0.5, C=0.02),
    Case("wide kernel and large cost", gamma=0.1, C=30),
    Case("narrow kernel", gamma=2.0),
]


class WithoutCopies(Split):
    """A task whose fit is SVM1."""

    def sampling(self, split):
        return super().sampling(split)._replace(uniforms=np.zeros(0, np.float32))


def backends(make, case, calls, **svm):
    settings = Svm(case.gamma, case.C, **svm)
    return make(Features.of(calls), settings), make_svm(
        Resident(Features.of(calls), "reference"), settings
    )


def check_single_fits(make, case, people, sizes):
    """Compare SVM1, and then the whole method.

    A draw near the edge of a person's interval depends on SVM1's last digits, so the whole method
    is compared at a tolerance that pins those down.
    """
    calls, split = case.build(people, folds=2)
    for fitted, svm in (WithoutCopies(**vars(split)), {}), (split, {"tolerance": 1e-5}):
        tested, reference = backends(make, case, calls, **svm)
        for size in sizes:
            found, expected = (
                each.fit(fitted, range(size)).decision_function(calls[:size].T)
                for each in (tested, reference)
            )
            np.testing.assert_allclose(
                found, expected, atol=DECISION_TOLERANCE, err_msg=f"{size} loci"
            )


def check_predictions(make, case, people, sizes, folds=10):
    """Compare cross-validated predictions, and check that the counts are theirs."""
    calls, split = case.build(people, folds)
    tested, reference = backends(make, case, calls)
    sets = [list(range(size)) for size in sizes]
    found, expected = (
        np.array([each.held_out_decisions(split, loci) for loci in sets])
        for each in (tested, reference)
    )
    assert (np.isnan(found) == ~split.inside).all()
    assert (calls_case(found) == calls_case(expected))[:, split.inside].mean() >= LEAST_AGREEMENT
    outcomes = [(1, True), (1, False), (0, False), (0, True)]
    counts = [
        ((calls_case(found) == called) & (split.labels == label)) @ split.weights
        for label, called in outcomes
    ]
    np.testing.assert_allclose(
        tested.counts(Batch.of(split, sets)), np.transpose(counts), atol=1e-3
    )
