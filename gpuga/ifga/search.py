"""One search: it proposes marker sets and is told their scores. It knows no model or metric."""

import json
import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from gpuga.arrays import Flags, Floats, Indices
from gpuga.ifga import operators
from gpuga.ifga.operators import Sets, sizes_of
from gpuga.ifga.seeds import Seeds, unions
from gpuga.ifga.size_cost import size_costs
from gpuga.ifga.svm.model import NO_MARKER
from gpuga.ifga.svm.scores import Scores
from gpuga.settings import MAX_SET_SIZE, Ga
from gpuga.stats.split import Split, Stream, generator
from gpuga.work import State

_TOP_UP_ROUNDS = 8
_REACH = 3
"""With `resize`, no set outgrows the best by more. Larger ones cost most and never win."""
_NEWCOMERS = 0.25
"""With seeds, this share of each generation is left to newcomers."""
_TRIAL_SHARE, _LEAST_FOLDS_TO_RACE = 0.3, 5
_TRIAL_DEVIATIONS = 2.5
"""A set that is as good as the best falls this far behind in one trial in 160."""


@dataclass(frozen=True)
class Problem:
    """What one search looks for.

    Attributes:
        split: the people and folds that score a set.
        usable: the variants that it may use.
        seeds: promising variants and pairs, if any.
    """

    split: Split
    usable: Indices
    seeds: Seeds | None


@dataclass
class SearchState:
    """How far a search has come. With its problem, this determines all that follows."""

    rng: Generator
    population: Sets  # the best first; empty before the first generation
    fitness: Floats
    best_score: float
    history: Floats  # the best fitness after each generation
    stale: int
    best_by_size: Sets  # row k has k + 1 markers, or none yet
    scores_by_size: Floats

    @classmethod
    def start(cls, problem: Problem) -> "SearchState":
        """Return the state before the first generation."""
        rng = generator(Stream.SEARCH, *problem.split.key)
        by_size = np.full((MAX_SET_SIZE,) * 2, NO_MARKER, np.int32), np.full(MAX_SET_SIZE, -np.inf)
        return cls(rng, np.zeros((0, 0), np.int32), np.zeros(0), 0.0, np.zeros(0), 0, *by_size)

    @property
    def best(self) -> list[int]:
        """The best set so far."""
        return [marker for marker in self.population[0].tolist() if marker != NO_MARKER]

    def champions(self) -> list[list[int]]:
        """Return the best set of each size that was scored on every fold."""
        sizes = np.flatnonzero(self.scores_by_size > -np.inf) + 1
        return [self.best_by_size[size - 1, :size].tolist() for size in sizes]

    def saved(self) -> State:
        """Return this state as arrays."""
        plain = vars(self) | {"rng": json.dumps(self.rng.bit_generator.state)}
        return {name: np.asarray(value) for name, value in plain.items()}

    @classmethod
    def restored(cls, state: State) -> "SearchState":
        """Undo `saved`."""
        rng = np.random.default_rng(0)
        rng.bit_generator.state = json.loads(str(state["rng"]))
        arrays = {
            name: state[name]
            for name in ("population", "fitness", "history", "best_by_size", "scores_by_size")
        }
        return cls(rng, best_score=float(state["best_score"]), stale=int(state["stale"]), **arrays)


class Search:
    """The rules by which one problem's `SearchState` advances."""

    def __init__(self, problem: Problem, ga: Ga) -> None:
        self.problem, self.ga = problem, ga
        variants = len(problem.usable)
        self.width = min(ga.max_size, variants)
        self.sizes = np.arange(min(ga.min_size, self.width), self.width + 1)
        self.population = min(ga.population, sum(math.comb(variants, size) for size in self.sizes))
        self._costs = size_costs(variants, self.width)
        self._error = problem.split.standard_error()
        odds = 0.6**self.sizes if ga.resize else np.ones(len(self.sizes))
        self._size_limits = np.cumsum(odds)[:-1] / odds.sum()
        self.trial_folds = round(_TRIAL_SHARE * problem.split.folds)

    def finished(self, state: SearchState) -> bool:
        """Say whether the best set has stood for long enough."""
        return state.stale >= self.ga.patience

    def fitness(self, sets: Sets, scores: Scores) -> Floats:
        """Return the fitness of sets with these scores."""
        costs = self.ga.size_cost * self._error * self._costs[sizes_of(sets)]
        return np.asarray(scores.values - costs)

    def ask(self, state: SearchState) -> Sets:
        """Return the next generation: the best set, its children and newcomers, all distinct."""
        rng = state.rng
        started = len(state.population) > 0
        largest = self.width
        if self.ga.resize:
            largest = (len(state.best) if started else self.sizes[0]) + _REACH

        def within_reach(sets: Sets) -> Sets:
            return sets[sizes_of(sets) <= largest]

        sets = operators.distinct(
            within_reach(self._bred(state)) if started else self._founders(rng)
        )
        for _ in range(_TOP_UP_ROUNDS):
            if (lacking := self.population - len(sets)) <= 0:
                break
            newcomers = within_reach(self._newcomers(state, 3 * lacking + 16))
            sets = operators.distinct(np.vstack([sets, newcomers]))
        return sets[: self.population]

    def races(self, state: SearchState) -> bool:
        """Say whether the next generation starts with a trial on the first `trial_folds`."""
        split = self.problem.split
        if not (self.ga.racing and len(state.population) and split.folds >= _LEAST_FOLDS_TO_RACE):
            return False
        return split.standard_error(self.trial_folds) < math.inf

    def contenders(self, state: SearchState, sets: Sets, scores: Scores) -> Flags:
        """Flag the sets whose trial leaves them a chance. The others are ranked by that trial.

        The best set, in the first row, sets a lower bar where the trial's folds are hard on it.
        """
        fitness = self.fitness(sets, scores)
        # The standard deviation of a trial's score about the whole score.
        deviation = np.sqrt((scores.standard_errors**2 - self._error**2).clip(0))
        bar = min(state.fitness[0], fitness[0]) - _TRIAL_DEVIATIONS * deviation
        return np.asarray(fitness >= bar)

    def tell(self, state: SearchState, sets: Sets, scores: Scores) -> None:
        """Rank a generation by its scores. A tie goes to the smaller set, then to the earlier."""
        fitness = self.fitness(sets, scores).round(12)
        order = np.lexsort((sizes_of(sets), -fitness))
        unchanged = len(state.population) and order[0] == 0
        state.stale = state.stale + 1 if unchanged else 0
        state.population, state.fitness = sets[order], fitness[order]
        state.best_score = float(scores.values[order[0]])
        state.history = np.append(state.history, fitness[order[0]])
        in_full = order[scores.standard_errors[order] <= self._error]
        for size, first in zip(*np.unique(sizes_of(sets[in_full]), return_index=True), strict=True):
            if scores.values[at := in_full[first]] > state.scores_by_size[size - 1]:
                state.best_by_size[size - 1, :size] = sets[at, :size]
                state.scores_by_size[size - 1] = scores.values[at]

    def _draw(self, rng: Generator) -> operators.Draw:
        return lambda count: self.problem.usable[rng.integers(len(self.problem.usable), size=count)]

    def _fitted(self, rng: Generator, sets: Sets) -> Sets:
        """Drop the sets that are too large, and add random variants to those too small."""
        sets = np.c_[sets, np.full((len(sets), self.width), NO_MARKER, np.int32)]
        sets = sets[sizes_of(sets) <= self.width, : self.width]
        lacking = (sets == NO_MARKER) & (np.arange(self.width) < self.sizes[0])
        sets[lacking] = self._draw(rng)(int(lacking.sum()))
        return operators.repaired(sets, self._draw(rng))

    def _founders(self, rng: Generator) -> Sets:
        if (seeds := self.problem.seeds) is None:
            return np.zeros((0, self.width), np.int32)
        return np.vstack([self._fitted(rng, part) for part in (seeds.founders, seeds.units)])

    def _bred(self, state: SearchState) -> Sets:
        rng = state.rng
        ga = self.ga
        seeds = self.problem.seeds
        draw = self._draw(state.rng)
        by_rank = 1 / (np.arange(len(state.fitness)) + 1 + len(state.fitness) / 20)
        weights = by_rank if ga.selection == "rank" else state.fitness.clip(0)
        count = self.population if seeds is None else math.ceil(self.population * (1 - _NEWCOMERS))
        parents = state.population[operators.universal_sample(rng, weights, count)]
        children = operators.crossover(rng, parents, ga.crossover, draw)

        def new(count: int) -> Indices:
            if seeds is None:
                return draw(count)
            return np.where(rng.random(count) < 0.5, seeds.markers(rng, count), draw(count))

        least = int(self.sizes[0]) if ga.resize else None
        mutants = operators.mutate(rng, children, ga.mutation, least, new, draw)
        return np.vstack([state.population[:1], mutants])

    def _newcomers(self, state: SearchState, count: int) -> Sets:
        """Return random sets and, with seeds, as many made of two seeds or a seed and a leader."""
        rng, seeds = state.rng, self.problem.seeds
        sizes = self.sizes[np.searchsorted(self._size_limits, rng.random(count))]
        sets = operators.random_sets(sizes, self.width, self._draw(rng))
        if seeds is None:
            return sets
        half = count // 2
        partners = np.c_[seeds.pick(rng, half), np.full((half, self.width), NO_MARKER, np.int32)]
        if len(state.population):
            leaders = rng.integers(min(5, len(state.population)), size=half // 2)
            partners[: half // 2] = NO_MARKER
            partners[: half // 2, : self.width] = state.population[leaders]
        joined = self._fitted(rng, unions(partners, seeds.pick(rng, half)))
        return rng.permutation(np.vstack([joined, sets[:half]]))
