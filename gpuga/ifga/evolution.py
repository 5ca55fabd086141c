"""Advance several searches together, so that their generations share a batch."""

import copy
import time
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from gpuga import progress as display
from gpuga.backends.base import Backend, Batch
from gpuga.backends.choice import make_backend
from gpuga.cohort.planes import Floats
from gpuga.cohort.resident import Resident
from gpuga.ifga.operators import Sets, keys_of
from gpuga.ifga.search import Problem, Progress, Search
from gpuga.settings import Ga, Svm
from gpuga.work import Runner, Shared, State

SLICE_SECONDS = 2.0
"""A unit returns after the generation that passes this time. Results do not depend on it."""
_CACHE_ENTRIES = 2_000_000


class ScoreCache:
    """One task's counts by set. A score depends on nothing else, so forgetting one is harmless."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._row_of: dict[int, int] = {}
        self._counts = np.empty((1024, 4))

    def find(self, sets: Sets) -> Floats:
        """Return the sets' counts, with NaN for those not known."""
        rows = np.array([self._row_of.get(key, -1) for key in keys_of(sets).tolist()], np.int64)
        return np.where(rows[:, None] < 0, np.nan, self._counts[rows])

    def add(self, sets: Sets, counts: Floats) -> None:
        """Remember distinct sets that are not known."""
        if len(self._row_of) > self._limit:
            self._row_of.clear()
        start, stop = len(self._row_of), len(self._row_of) + len(sets)
        if stop > len(self._counts):
            self._counts = np.resize(self._counts, (2 * stop, 4))
        self._counts[start:stop] = counts
        self._row_of.update(zip(keys_of(sets).tolist(), range(start, stop), strict=True))


@dataclass(eq=False)
class Contest(Shared):
    """Searches under the same rules, with each process's backend and caches for them."""

    problems: list[Problem]
    ga: Ga
    svm: Svm
    backend: str

    @cached_property
    def searches(self) -> list[Search]:
        """Each problem's search."""
        return [Search(problem, self.ga) for problem in self.problems]

    @cached_property
    def caches(self) -> dict[tuple[int, int | None], ScoreCache]:
        """The caches, by problem and by the number of splits that are run."""
        return defaultdict(partial(ScoreCache, _CACHE_ENTRIES // len(self.problems)))

    @cached_property
    def _backends(self) -> dict[Resident, Backend]:
        return {}

    def backend_on(self, genotypes: Resident) -> Backend:
        """Return this process's backend."""
        if genotypes not in self._backends:
            self._backends[genotypes] = make_backend(self.backend, genotypes, self.svm)
        return self._backends[genotypes]


def _counts(
    backend: Backend, contest: Contest, asked: dict[int, Sets], splits: int | None
) -> dict[int, Floats]:
    """Score each search's sets in one batch, leaving out those that are cached."""
    caches = {number: contest.caches[number, splits] for number in asked}
    counts = {number: caches[number].find(sets) for number, sets in asked.items()}
    unknown = {number: np.isnan(each[:, 0]) for number, each in counts.items()}
    new = [sets[unknown[number]] for number, sets in asked.items()]
    if any(map(len, new)):
        tasks = [problem.task for problem in contest.problems]
        scored = backend.score(Batch.stacked(tasks, list(asked), new)._replace(splits=splits))
        parts = np.split(scored, np.cumsum([len(sets) for sets in new])[:-1])
        for number, sets, part in zip(asked, new, parts, strict=True):
            caches[number].add(sets, part)
            counts[number][unknown[number]] = part
    return counts


def _generation(backend: Backend, contest: Contest, running: dict[int, Progress]) -> None:
    searches = contest.searches
    asked = {n: searches[n].ask(state) for n, state in running.items()}
    racing = {n: sets for n, sets in asked.items() if searches[n].races(running[n])}
    trials = _counts(backend, contest, racing, searches[0].trial_splits)
    kept = {n: searches[n].contenders(running[n], asked[n], trials[n]) for n in racing}
    whole = _counts(backend, contest, asked | {n: asked[n][kept[n]] for n in racing}, None)
    for n in racing:
        trials[n][kept[n]] = whole[n]
    for n, counts in (whole | trials).items():
        searches[n].tell(running[n], asked[n], counts)


def _advance(
    genotypes: Resident, contest: Contest, unit: dict[int, Progress]
) -> dict[int, Progress]:
    states = copy.deepcopy(unit)
    backend = contest.backend_on(genotypes)
    deadline = time.monotonic() + SLICE_SECONDS
    while running := {
        n: state for n, state in states.items() if not contest.searches[n].finished(state)
    }:
        _generation(backend, contest, running)
        if time.monotonic() > deadline:
            break
    return states


def evolve(
    genotypes: Resident, contest: Contest, runner: Runner, key: str, title: str
) -> list[Progress]:
    """Run every search to its end, resuming from the checkpoint under `key`."""
    states = [Progress.start(problem) for problem in contest.problems]
    if saved := runner.checkpoints.restore(key):
        fields = states[0].saved()
        states = [
            Progress.restored({name: saved[f"{number}.{name}"] for name in fields})
            for number in range(len(states))
        ]

    def snapshot() -> State:
        return {
            f"{number}.{name}": value
            for number, state in enumerate(states)
            for name, value in state.saved().items()
        }

    def unfinished() -> list[int]:
        return [at for at, state in enumerate(states) if not contest.searches[at].finished(state)]

    with display.stage(title) as update:
        while waiting := unfinished():
            done = sum(len(state.history) for state in states)
            left = sum(contest.ga.patience - state.stale for state in states)
            update(done, done + left, f"{done:,} generations" if done else "")
            shares = filter(None, (waiting[at :: runner.workers] for at in range(runner.workers)))
            units = [{number: states[number] for number in share} for share in shares]
            for advanced in runner.map(_advance, (genotypes, contest), units):
                for number, state in advanced.items():
                    states[number] = state
            runner.checkpoints.save(key, snapshot, final=not unfinished())
    return states
