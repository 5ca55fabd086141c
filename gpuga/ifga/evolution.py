"""Advance several searches together, so that their generations share a batch."""

import copy
import time
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpuga import progress
from gpuga.genotypes import Resident
from gpuga.ifga.operators import Sets, keys_of
from gpuga.ifga.search import Problem, Search, SearchState
from gpuga.ifga.svm.backends import check_on_cpu, make_svm
from gpuga.ifga.svm.model import Batch, BoostModeSvm
from gpuga.ifga.svm.scores import Scores
from gpuga.schema import flatten
from gpuga.settings import Ga, Searching, Svm
from gpuga.stats.split import Split
from gpuga.work import Runner, Shared

SLICE_SECONDS = 2.0
"""A unit returns after the generation that passes this time. Results do not depend on it."""
_CACHE_ENTRIES = 2_000_000


@dataclass(eq=False)
class Searches(Shared):
    """Searches under the same rules, with each process's model and cached scores for them."""

    problems: list[Problem]
    ga: Ga
    svm: Svm

    @cached_property
    def rules(self) -> list[Search]:
        """Each problem's search."""
        return [Search(problem, self.ga) for problem in self.problems]

    @cached_property
    def _known(self) -> dict[tuple[int, int | None], dict[int, float]]:
        """Scores by problem and number of folds, and then by set. Forgetting one is harmless."""
        return defaultdict(dict)

    @cached_property
    def _models(self) -> dict[Resident, BoostModeSvm]:
        return {}

    def model_on(self, genotypes: Resident) -> BoostModeSvm:
        """Return this process's model."""
        if genotypes not in self._models:
            self._models[genotypes] = make_svm(genotypes, self.svm)
        return self._models[genotypes]

    def score(
        self, genotypes: Resident, asked: dict[int, Sets], folds: int | None
    ) -> dict[int, Scores]:
        """Score each search's sets in one batch, leaving out those that are cached."""
        splits = [problem.split for problem in self.problems]
        keys = {at: keys_of(sets) for at, sets in asked.items()}
        scores, unknown = {}, {}
        for at, own in keys.items():
            known = self._known[at, folds]
            if len(known) > _CACHE_ENTRIES // len(splits):
                known.clear()
            values = np.array([known.get(key, np.nan) for key in own.tolist()])
            scores[at] = Scores(values, np.full(len(own), splits[at].standard_error(folds)))
            unknown[at] = np.isnan(values)
        new = [sets[unknown[at]] for at, sets in asked.items()]
        if any(map(len, new)):
            batch = Batch.stacked(splits, list(asked), new)._replace(folds=folds)
            values = self.model_on(genotypes).scores(batch, self.ga.metric).values
            for at in asked:
                scores[at].values[unknown[at]] = own_values = values[batch.split_of == at]
                learnt = zip(keys[at][unknown[at]].tolist(), own_values.tolist(), strict=True)
                self._known[at, folds].update(learnt)
        return scores


def _generation(genotypes: Resident, searches: Searches, states: dict[int, SearchState]) -> None:
    rules = searches.rules
    asked = {at: rules[at].ask(state) for at, state in states.items()}
    racing = {at: sets for at, sets in asked.items() if rules[at].races(states[at])}
    trials = searches.score(genotypes, racing, rules[0].trial_folds)
    kept = {at: rules[at].contenders(states[at], asked[at], trials[at]) for at in racing}
    in_full = searches.score(genotypes, asked | {at: asked[at][kept[at]] for at in racing}, None)
    for at, scores in in_full.items():
        if at in racing:
            scores = trials[at].updated(kept[at], scores)
        rules[at].tell(states[at], asked[at], scores)


def _advance(
    genotypes: Resident, searches: Searches, unit: dict[int, SearchState]
) -> dict[int, SearchState]:
    states = copy.deepcopy(unit)
    deadline = time.monotonic() + SLICE_SECONDS
    while running := {
        at: own for at, own in states.items() if not searches.rules[at].finished(own)
    }:
        _generation(genotypes, searches, running)
        if time.monotonic() > deadline:
            break
    return states


def evolve(
    genotypes: Resident, problems: list[Problem], settings: Searching, runner: Runner
) -> dict[Split, SearchState]:
    """Run each problem's search to its end, resuming from any checkpoint."""
    searches = Searches(problems, settings.ga, settings.svm)
    states = dict(enumerate(map(SearchState.start, problems)))
    if saved := runner.checkpoints.restore("search"):
        for at, state in states.items():
            states[at] = SearchState.restored(
                {name: saved[f"{at}.{name}"] for name in state.saved()}
            )

    def unfinished() -> list[int]:
        return [at for at, state in states.items() if not searches.rules[at].finished(state)]

    with progress.stage("Searching") as update:
        while waiting := unfinished():
            done = sum(len(state.history) for state in states.values())
            left = sum(settings.ga.patience - state.stale for state in states.values())
            update(done, done + left, f"{done:,} generations" if done else "")
            workers = runner.workers
            shares = filter(None, (waiting[at::workers] for at in range(workers)))
            units = [{at: states[at] for at in share} for share in shares]
            for advanced in runner.map(_advance, (genotypes, searches), units):
                states |= advanced
            if runner.checkpoints.is_due() or not unfinished():
                arrays = flatten({str(at): state.saved() for at, state in states.items()})
                runner.checkpoints.save("search", arrays)

    splits = [problem.split for problem in problems]
    winners = Batch.stacked(splits, list(states), [each.population[:1] for each in states.values()])
    claimed = np.array([state.best_score for state in states.values()])
    check_on_cpu(genotypes, settings.svm, winners, claimed, settings.ga.metric)
    return dict(zip(splits, states.values(), strict=True))
