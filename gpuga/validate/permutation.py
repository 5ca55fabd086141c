"""The permutation test of a whole search."""

from dataclasses import dataclass

import numpy as np

from gpuga import progress
from gpuga.data.arrays import Floats
from gpuga.data.split import Split, Stream, generator
from gpuga.device import Resident
from gpuga.ifga.evolution import evolve
from gpuga.ifga.screening import screen
from gpuga.ifga.search import Problem, SearchState
from gpuga.prepare.study import Study
from gpuga.settings import Searching
from gpuga.validate.folds import training_split
from gpuga.work import Runner

ENOUGH_AS_HIGH = 20
"""The test stops at the shuffle that is the twentieth to do as well as the real labels."""
CPU_WAVE, GPU_WAVE = 20, 100
"""So many shuffles are searched together, unless they would have more variants than this:"""
_WAVE_VARIANTS = 20_000_000


@dataclass(frozen=True)
class Permutations:
    """Best fitness, in standard errors above one half, with the real labels and with shuffled."""

    observed: float
    shuffled: list[float]
    stopped_early: bool
    p: float


def statistic(split: Split, search: SearchState) -> float:
    """Return a search's best fitness on a scale that does not depend on the weights."""
    return round((float(search.fitness[0]) - split.outcome.chance) / split.standard_error(), 9)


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


def _shuffled_problem(
    study: Study, genotypes: Resident, number: int, settings: Searching, runner: Runner
) -> Problem:
    rng = generator(Stream.PERMUTATION, settings.seed, number)
    outcome = study.confounders.shuffled(study.cohort.outcome, rng)
    everyone = np.ones(len(outcome), bool)
    split = training_split(
        study, outcome, everyone, settings.validation, (settings.seed, 0, number)
    )
    return screen(study, genotypes, split, settings, runner.within(str(number))).problem


def permutation_test(
    study: Study, genotypes: Resident, observed: float, settings: Searching, runner: Runner
) -> Permutations:
    """Repeat the screening and the search on shuffled labels, a wave of them at a time."""
    planned, saved = settings.validation.permutations, runner.checkpoints.restore("permutations")
    shuffled = saved["statistics"] if saved else np.zeros(0)
    wave = GPU_WAVE if genotypes.on_gpu else CPU_WAVE
    wave = max(1, min(wave, _WAVE_VARIANTS // len(study.features)))
    with progress.stage("Searching on shuffled labels") as update:
        while (test := sequential_test(observed, shuffled, planned)) is None:
            first = len(shuffled)
            update(first, planned, f"{first:,} shuffles")
            within = runner.within(f"wave{first}")
            numbers = range(first, min(first + wave, planned))
            problems = [
                _shuffled_problem(study, genotypes, each, settings, within) for each in numbers
            ]
            searches = evolve(genotypes, problems, settings, within)
            shuffled = np.r_[shuffled, [statistic(*each) for each in searches.items()]]
            runner.checkpoints.save("permutations", {"statistics": shuffled})
            within.checkpoints.clear()
    return test
