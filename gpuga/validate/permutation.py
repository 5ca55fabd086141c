"""The permutation test of a whole search."""

from dataclasses import dataclass

import numpy as np

from gpuga import progress
from gpuga.arrays import Floats
from gpuga.discovery.search import PIPELINES
from gpuga.discovery.training import Searcher, Training
from gpuga.genotypes import Resident
from gpuga.prepare.study import Study
from gpuga.settings import Searching
from gpuga.stats.null_draws import null_outcome
from gpuga.stats.null_model import NullModel
from gpuga.stats.split import Stream, generator
from gpuga.work import Runner

ENOUGH_AS_HIGH = 20
"""The test stops at the shuffle that is the twentieth to do as well as the real labels."""
CPU_WAVE, GPU_WAVE = 20, 100
"""So many shuffles are searched together, unless they would have more variants than this:"""
_WAVE_VARIANTS = 5_000_000


@dataclass(frozen=True)
class Permutations:
    """A search's statistic with the real outcome, and with shuffled ones.

    For terms it is -log10 of the smallest ratio of p to its threshold. For the SVM it is the best
    fitness, in standard errors above one half.
    """

    observed: float
    shuffled: list[float]
    stopped_early: bool
    p: float


def sequential_test(observed: float, shuffled: Floats, planned: int) -> Permutations | None:
    """Return the test of Besag and Clifford (1991), or None if it needs more shuffles."""
    as_high = np.flatnonzero(shuffled >= observed)
    if len(as_high) >= ENOUGH_AS_HIGH:
        used = int(as_high[ENOUGH_AS_HIGH - 1]) + 1
        return Permutations(
            observed, shuffled[:used].tolist(), used < planned, ENOUGH_AS_HIGH / used
        )
    if len(shuffled) < planned:
        return None
    return Permutations(observed, shuffled.tolist(), False, (1 + len(as_high)) / (1 + planned))


def permutation_test(
    study: Study,
    genotypes: Resident,
    null: NullModel,
    observed: float,
    settings: Searching,
    runner: Runner,
) -> Permutations:
    """Repeat the whole search on null outcomes, a wave of them at a time."""
    planned, saved = settings.validation.permutations, runner.checkpoints.restore("permutations")
    shuffled = saved["statistics"] if saved else np.zeros(0)
    wave = GPU_WAVE if genotypes.on_gpu else CPU_WAVE
    wave = max(1, min(wave, _WAVE_VARIANTS // (len(study.features) + 10 * len(null.inside))))
    seed, everyone = settings.seed, np.ones(len(null.inside), bool)
    model = study.cohort.response, null, study.confounders
    with progress.stage("Searching on shuffled labels") as update:
        while (test := sequential_test(observed, shuffled, planned)) is None:
            first = len(shuffled)
            update(first, planned, f"{first:,} shuffles")
            within = runner.within(f"wave{first}")
            trainings = [
                Training(
                    null_outcome(*model, generator(Stream.PERMUTATION, seed, each)),
                    everyone,
                    (seed, 0, each),
                )
                for each in range(first, min(first + wave, planned))
            ]
            found = PIPELINES[settings.predictor](
                Searcher.of(study, genotypes, settings, within), trainings
            )
            shuffled = np.r_[shuffled, [each.statistic for each in found]]
            runner.checkpoints.save("permutations", {"statistics": shuffled})
            within.checkpoints.clear()
    return test
