"""One search: it proposes marker sets and is told their counts. It knows nothing of SVMs."""

import json
import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from gpuga.backends.base import NO_LOCUS
from gpuga.cohort.planes import Flags, Floats, Indices
from gpuga.cohort.tasks import Stream, Task, generator
from gpuga.ifga import operators
from gpuga.ifga.evidence import Evidence
from gpuga.ifga.fitness import METRICS, size_costs, standard_error
from gpuga.ifga.operators import Sets, sizes_of
from gpuga.ifga.seeds import Seeds, unions
from gpuga.settings import Ga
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
        task: the people and folds that score a set.
        usable: the variants that it may use.
        evidence: the terms that likelihood tests support.
        seeds: promising variants and pairs, if any.
    """

    task: Task
    usable: Indices
    evidence: Evidence
    seeds: Seeds | None


@dataclass
class Progress:
    """How far a search has come. With its problem, this determines all that follows."""

    rng: Generator
    population: Sets  # the best first; empty before the first generation
    fitness: Floats
    best_counts: Floats
    history: Floats  # the best fitness after each generation
    stale: int

    @classmethod
    def start(cls, problem: Problem) -> "Progress":
        """Return the state before the first generation."""
        rng = generator(Stream.SEARCH, *problem.task.key)
        return cls(rng, np.zeros((0, 0), np.int32), np.zeros(0), np.zeros(4), np.zeros(0), 0)

    @property
    def best(self) -> list[int]:
        """The best set so far."""
        return [locus for locus in self.population[0].tolist() if locus != NO_LOCUS]

    def saved(self) -> State:
        """Return this state as arrays."""
        plain = vars(self) | {"rng": json.dumps(self.rng.bit_generator.state)}
        return {name: np.asarray(value) for name, value in plain.items()}

    @classmethod
    def restored(cls, state: State) -> "Progress":
        """Undo `saved`."""
        rng = np.random.default_rng(0)
        rng.bit_generator.state = json.loads(str(state["rng"]))
        arrays = {name: state[name] for name in ("population", "fitness", "best_counts", "history")}
        return cls(rng, stale=int(state["stale"]), **arrays)


class Search:
    """The rules by which one problem's `Progress` advances."""

    def __init__(self, problem: Problem, ga: Ga) -> None:
        self.problem, self.ga = problem, ga
        variants = len(problem.usable)
        self.width = min(ga.max_size, variants)
        self.sizes = np.arange(min(ga.min_size, self.width), self.width + 1)
        self.population = min(ga.population, sum(math.comb(variants, size) for size in self.sizes))
        self._costs = size_costs(variants, self.width)
        whole = standard_error(problem.task)
        self._cost_unit = ga.size_cost * whole
        odds = 0.6**self.sizes if ga.resize else np.ones(len(self.sizes))
        self._size_limits = np.cumsum(odds)[:-1] / odds.sum()
        self.trial_splits = round(_TRIAL_SHARE * problem.task.splits)
        trial = standard_error(problem.task, self.trial_splits)
        # The standard deviation of a trial's score about the whole score.
        self._trial_error = math.sqrt(max(0, trial**2 - whole**2))

    def finished(self, progress: Progress) -> bool:
        """Say whether the best set has stood for long enough."""
        return progress.stale >= self.ga.patience

    def fitness(self, sets: Sets, counts: Floats) -> Floats:
        """Return the fitness of sets with these counts."""
        evidence = self.problem.evidence
        held, sizes = evidence.held_by(sets), sizes_of(sets)
        priced = self._costs[sizes - held @ evidence.new] + (held * evidence.prices).sum(axis=1)
        costs = self._cost_unit * np.minimum(priced, self._costs[sizes])
        return np.asarray(METRICS[self.ga.metric](counts) - costs)

    def ask(self, progress: Progress) -> Sets:
        """Return the next generation: the best set, its children and newcomers, all distinct."""
        rng = progress.rng
        started = len(progress.population) > 0
        largest = self.width
        if self.ga.resize:
            largest = (len(progress.best) if started else self.sizes[0]) + _REACH

        def within_reach(sets: Sets) -> Sets:
            return sets[sizes_of(sets) <= largest]

        sets = operators.distinct(
            within_reach(self._bred(progress)) if started else self._founders(rng)
        )
        for _ in range(_TOP_UP_ROUNDS):
            if (lacking := self.population - len(sets)) <= 0:
                break
            newcomers = within_reach(self._newcomers(progress, 3 * lacking + 16))
            sets = operators.distinct(np.vstack([sets, newcomers]))
        return sets[: self.population]

    def races(self, progress: Progress) -> bool:
        """Say whether the next generation starts with a trial on the first `trial_splits`."""
        enough = self.problem.task.splits >= _LEAST_FOLDS_TO_RACE and self._trial_error < math.inf
        return self.ga.racing and enough and len(progress.population) > 0

    def contenders(self, progress: Progress, sets: Sets, counts: Floats) -> Flags:
        """Flag the sets whose trial leaves them a chance. The others are ranked by that trial.

        The best set, in the first row, sets a lower bar where the trial's folds are hard on it.
        """
        fitness = self.fitness(sets, counts)
        bar = min(progress.fitness[0], fitness[0]) - _TRIAL_DEVIATIONS * self._trial_error
        return np.asarray(fitness >= bar)

    def tell(self, progress: Progress, sets: Sets, counts: Floats) -> None:
        """Rank a generation by its counts. A tie goes to the smaller set, then to the earlier."""
        fitness = self.fitness(sets, counts).round(12)
        order = np.lexsort((sizes_of(sets), -fitness))
        unchanged = len(progress.population) and order[0] == 0
        progress.stale = progress.stale + 1 if unchanged else 0
        progress.population, progress.fitness = sets[order], fitness[order]
        progress.best_counts = counts[order[0]]
        progress.history = np.append(progress.history, fitness[order[0]])

    def _draw(self, rng: Generator) -> operators.Draw:
        return lambda count: self.problem.usable[rng.integers(len(self.problem.usable), size=count)]

    def _fitted(self, rng: Generator, sets: Sets) -> Sets:
        """Drop the sets that are too large, and add random variants to those too small."""
        sets = np.c_[sets, np.full((len(sets), self.width), NO_LOCUS, np.int32)]
        sets = sets[sizes_of(sets) <= self.width, : self.width]
        lacking = (sets == NO_LOCUS) & (np.arange(self.width) < self.sizes[0])
        sets[lacking] = self._draw(rng)(int(lacking.sum()))
        return operators.repaired(sets, self._draw(rng))

    def _founders(self, rng: Generator) -> Sets:
        """Return the unions of the strongest one, two, three... terms, the terms, and the seeds."""
        if self.problem.seeds is None:
            return np.zeros((0, self.width), np.int32)
        terms = self.problem.evidence.terms
        leading = np.where(np.tri(len(terms), dtype=bool)[:, :, None], terms, NO_LOCUS).reshape(
            len(terms), terms.size
        )
        parts = leading, terms, self.problem.seeds.units
        return np.vstack([self._fitted(rng, unions(part)) for part in parts])

    def _bred(self, progress: Progress) -> Sets:
        rng = progress.rng
        ga = self.ga
        seeds = self.problem.seeds
        draw = self._draw(progress.rng)
        by_rank = 1 / (np.arange(len(progress.fitness)) + 1 + len(progress.fitness) / 20)
        weights = by_rank if ga.selection == "rank" else progress.fitness.clip(0)
        count = self.population if seeds is None else math.ceil(self.population * (1 - _NEWCOMERS))
        parents = progress.population[operators.universal_sample(rng, weights, count)]
        children = operators.crossover(rng, parents, ga.crossover, draw)

        def new(count: int) -> Indices:
            if seeds is None:
                return draw(count)
            return np.where(rng.random(count) < 0.5, seeds.loci(rng, count), draw(count))

        least = int(self.sizes[0]) if ga.resize else None
        mutants = operators.mutate(rng, children, ga.mutation, least, new, draw)
        return np.vstack([progress.population[:1], mutants])

    def _newcomers(self, progress: Progress, count: int) -> Sets:
        """Return random sets and, with seeds, as many made of two seeds or a seed and a leader."""
        rng, seeds = progress.rng, self.problem.seeds
        sizes = self.sizes[np.searchsorted(self._size_limits, rng.random(count))]
        sets = operators.random_sets(sizes, self.width, self._draw(rng))
        if seeds is None:
            return sets
        half = count // 2
        partners = np.c_[seeds.pick(rng, half), np.full((half, self.width), NO_LOCUS, np.int32)]
        if len(progress.population):
            leaders = rng.integers(min(5, len(progress.population)), size=half // 2)
            partners[: half // 2] = NO_LOCUS
            partners[: half // 2, : self.width] = progress.population[leaders]
        joined = self._fitted(rng, unions(partners, seeds.pick(rng, half)))
        return rng.permutation(np.vstack([joined, sets[:half]]))
