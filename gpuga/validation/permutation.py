"""The permutation test of a whole search."""

from dataclasses import dataclass

import numpy as np

from gpuga import progress
from gpuga.cohort.planes import Floats
from gpuga.cohort.resident import Resident
from gpuga.cohort.study import Study
from gpuga.cohort.tasks import Stream, generator
from gpuga.ifga.evolution import Contest
from gpuga.ifga.fitness import standard_error
from gpuga.ifga.search import Problem, Progress
from gpuga.settings import Searching
from gpuga.validation.nested import search_all
from gpuga.validation.problems import pose
from gpuga.work import Runner

ENOUGH_AS_HIGH = 20
"""The test stops at the shuffle that is the twentieth to do as well as the real labels."""
_WAVE = {False: 20, True: 100}
_WAVE_VARIANTS = 20_000_000


@dataclass(frozen=True)
class Permutations:
    """Best fitness, in standard errors above one half, with the real labels and with shuffled."""

    observed: float
    shuffled: list[float]
    stopped_early: bool
    p: float


def statistic(problem: Problem, search: Progress) -> float:
    """Return a search's best fitness on a scale that does not depend on the weights."""
    return round((float(search.fitness[0]) - 0.5) / standard_error(problem.task), 9)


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
    study: Study, genotypes: Resident, observed: float, settings: Searching, runner: Runner
) -> Permutations:
    """Repeat the search on shuffled labels, a wave of them at a time."""
    planned = settings.validation.permutations
    status = study.cohort.status
    checkpoints = runner.checkpoints
    shuffled = (
        saved["statistics"] if (saved := checkpoints.restore("permutations")) else np.zeros(0)
    )
    wave = max(1, min(_WAVE[genotypes.on_gpu], _WAVE_VARIANTS // len(genotypes.planes)))
    no_folds = np.zeros(len(status), np.int64)
    with progress.stage("Searching on shuffled labels") as update:
        while (test := sequential_test(observed, shuffled, planned)) is None:
            first = len(shuffled)
            update(first, planned, f"{first:,} shuffles")
            within = runner.with_checkpoints(checkpoints.within(f"wave{first}"))
            problems = []
            for number in range(first, min(first + wave, planned)):
                labels = study.confounders.shuffled(
                    status, generator(Stream.PERMUTATION, settings.seed, number)
                )
                keys: dict[int | None, tuple[int, ...]] = {None: (settings.seed, 0, number)}
                problems += pose(
                    study, genotypes, labels, no_folds, keys, settings, within, f"pairs{number}"
                ).problems
            contest = Contest(problems, settings.ga, settings.svm, settings.backend)
            searches = search_all(genotypes, contest, within, "search", "Searching")
            shuffled = np.r_[shuffled, list(map(statistic, problems, searches))]
            checkpoints.save("permutations", {"statistics": shuffled}.copy, final=True)
            within.checkpoints.clear()
    return test
