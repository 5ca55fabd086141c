"""Nested validation: the whole search, repeated inside each outer training set and on everyone."""

from typing import NamedTuple

import numpy as np

from gpuga.backends.base import Backend, Batch, Model
from gpuga.backends.fused import FusedBackend
from gpuga.cohort.planes import Floats, Indices, Status, allele_counts
from gpuga.cohort.resident import Resident
from gpuga.cohort.study import Study
from gpuga.errors import BackendError
from gpuga.ifga.evolution import Contest, evolve
from gpuga.ifga.fitness import balanced_accuracy, standard_error
from gpuga.ifga.search import Progress
from gpuga.settings import Searching
from gpuga.validation.problems import Posed, pose
from gpuga.work import Runner


class Nested(NamedTuple):
    """The outer folds' searches and then the search on everyone."""

    posed: Posed
    searches: list[Progress]
    model: Model  # of the last search
    decisions: Floats  # each person's, from the search that held them out; else NaN
    backend: Backend


def check_on_cpu(backend: Backend, batch: Batch, counts: Floats) -> None:
    """Stop if the CPU's score of any job is over one standard error from the GPU's `counts`."""
    if not backend.genotypes.on_gpu:
        return
    again = FusedBackend(Resident(backend.planes), backend.svm).score(batch)
    for task, theirs, ours in zip(
        batch.task_of, balanced_accuracy(counts), balanced_accuracy(again), strict=True
    ):
        if not abs(theirs - ours) <= standard_error(batch.tasks[task]):
            raise BackendError(
                f"The GPU scored a marker set {theirs:.3f} and the CPU {ours:.3f}, so the GPU's "
                "results cannot be trusted. Run gpuga doctor, and use backend=cpu meanwhile."
            )


def search_all(
    genotypes: Resident, contest: Contest, runner: Runner, key: str, title: str
) -> list[Progress]:
    """Run the searches, and check a GPU's winners on the CPU."""
    searches = evolve(genotypes, contest, runner, key, title)
    tasks = [problem.task for problem in contest.problems]
    winners = Batch.stacked(tasks, range(len(tasks)), [each.population[:1] for each in searches])
    check_on_cpu(
        contest.backend_on(genotypes), winners, np.array([each.best_counts for each in searches])
    )
    return searches


def nested_search(
    study: Study,
    genotypes: Resident,
    status: Status,
    folds: Indices,
    settings: Searching,
    runner: Runner,
) -> Nested:
    """Search without each of the outer `folds`, and predict it; then search on everyone."""
    keys: dict[int | None, tuple[int, ...]]
    keys = {fold: (settings.seed, 1 + fold) for fold in range(settings.validation.outer_folds)}
    keys[None] = settings.seed, 0
    posed = pose(study, genotypes, status, folds, keys, settings, runner, "pairs")
    contest = Contest(posed.problems, settings.ga, settings.svm, settings.backend)
    searches = search_all(genotypes, contest, runner, "search", "Searching")

    backend = contest.backend_on(genotypes)
    decisions = np.full(len(status), np.nan)
    for fold, problem, search in zip(keys, posed.problems, searches, strict=True):
        model = backend.fit(problem.task, search.best)
        if fold is not None:
            calls = allele_counts(genotypes.planes[search.best], len(status)).T
            decisions[folds == fold] = model.decision_function(calls[folds == fold])
    return Nested(posed, searches, model, decisions, backend)
