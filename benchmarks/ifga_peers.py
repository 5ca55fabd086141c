"""Other ways to look for one set of variants, each under a limit in CPU seconds.

Each returns the seconds that it took to reach the true set, or infinity. All are told the set's
size, which gpuga is not. `rate` is the sets a second of gpuga's kernel.
"""

import math
import time
from dataclasses import replace

import numpy as np
from scipy import sparse

from gpuga.ifga import evolution
from gpuga.ifga.mutation import Mutator
from gpuga.ifga.operators import distinct
from gpuga.ifga.search import Problem, SearchState
from gpuga.ifga.seeds import SINGLES, Seeds


def multisurf(genotypes, status):
    """Return the scores of MultiSURF (Urbanowicz et al. 2018), by two matrix products."""
    people, variants = genotypes.shape
    one_hot = np.hstack([genotypes == each for each in range(3)]).astype(np.float32)
    distances, others = variants - one_hot @ one_hot.T, ~np.eye(people, dtype=bool)
    spread = {"axis": 1, "where": others, "keepdims": True, "dtype": np.float64}
    near = others & (distances < distances.mean(**spread) - distances.std(**spread) / 2)
    hits = near & (status[:, None] == status)
    misses, hits = (each / each.sum(axis=1, keepdims=True).clip(1) for each in (near & ~hits, hits))
    weights = (misses - hits).astype(np.float32)
    alike = (one_hot * (weights @ one_hot)).sum(axis=0).reshape(3, variants).sum(axis=0)
    return (weights.sum() - alike) / people


def multisurf_then_all(drawn, rate):
    """The search of its best variants is not run, but charged at `rate`. MultiSURF is free."""
    ranks = np.argsort(np.argsort(-multisurf(drawn.genotypes, drawn.outcome)))
    return math.comb(int(ranks[drawn.causal].max()) + 1, len(drawn.causal)) / rate


def random_sets(drawn, rate, seconds, rng):
    """Random sets are drawn but not scored: each gets every addition at `rate`, and is seen."""
    variants, size = drawn.genotypes.shape[1], len(drawn.causal)
    sets = np.sort(rng.integers(variants, size=(int(2 * seconds * rate / variants), size - 1)))
    sets = sets[(np.diff(sets) > 0).all(axis=1)]
    hits = np.flatnonzero(np.isin(sets, drawn.causal).all(axis=1))
    return (hits[0] + 1) * variants / rate if len(hits) else math.inf


def undirected_problem(start):
    """Return the task of IFGA with random mutation, which `predictor=svm` runs, with its seeds."""
    screening, study = start.screening, start.screening.study
    singles, no_loci = screening.tests.best(20 * SINGLES), np.zeros(0, np.int64)
    usable = np.flatnonzero(study.for_members(screening.tests.usable))
    return Problem(start.split, usable, Seeds.of(singles, screening.best, no_loci, study.members))


def random_mutation(drawn, searcher, start, seconds):
    began, problem, settings = time.process_time(), undirected_problem(start), searcher.settings
    ga = replace(settings.ga, max_size=len(drawn.causal) + 1)
    searches, state = evolution.Searches([problem], ga, settings.svm), SearchState.start(problem)
    while time.process_time() - began < seconds:
        evolution._generation(searcher.genotypes, searches, {0: state})
        if any(set(drawn.causal) <= set(each) for each in state.champions()):
            return time.process_time() - began
    return math.inf


def table_beam(drawn, seconds):
    """Grow the sets with the highest chi-square of their whole table, a member at a time."""
    began, genotypes, size = time.process_time(), drawn.genotypes, len(drawn.causal)
    one_hot = np.hstack([genotypes == 1, genotypes == 2]).astype(np.float32)
    people, variants = genotypes.shape
    share, beam = drawn.outcome.mean(), [()]
    for members in range(size):
        deadline = began + seconds * (1 - 0.5**members) / (1 - 0.5 ** (size - 1))
        scores = []
        for parent in beam:
            cells = genotypes[:, parent] @ 3 ** np.arange(members) + 3**members * drawn.outcome
            places = np.ones(people, np.float32), cells, np.arange(people + 1)
            in_cell = sparse.csc_array(places, shape=(2 * 3**members, people)).tocsr()
            counts = (in_cell @ one_hot).reshape(-1, 2, variants)
            none = np.diff(in_cell.indptr).astype(np.float32)[:, None] - counts.sum(axis=1)
            controls, cases = np.concatenate([none[:, None], counts], 1).reshape(2, -1, variants)
            sizes = cases + controls
            squares = ((cases - share * sizes) ** 2 / sizes.clip(1)).sum(axis=0)
            freedom = (sizes > 0).sum(axis=0)
            scores.append((squares / share / (1 - share) - freedom) / np.sqrt(freedom))
            scores[-1][list(parent)] = -np.inf
            if time.process_time() > deadline:
                break
        best = np.argsort(-np.ravel(scores))[:20_000].tolist()
        grown = (tuple(sorted((*beam[at // variants], at % variants))) for at in best)
        beam = list(dict.fromkeys(grown))
    return seconds if tuple(sorted(drawn.causal)) in beam[:10] else math.inf


def kernel_beam(drawn, searcher, start, rate, seconds):
    """The same beam on gpuga's kernel and statistic, which is IFGA's growth and nothing else."""
    variants, size = drawn.genotypes.shape[1], len(drawn.causal)
    mutator = Mutator(searcher.genotypes, start.split, np.arange(variants))
    beam = np.array([[4 * each + kind] for each in range(variants) for kind in (1, 2, 3)])
    left = seconds * rate / variants
    for members in range(2, size + 1):
        left -= len(beam)
        strengths, codings = mutator.additions(beam)
        width = 20 if members == size else int(left if members == size - 1 else left / 2)
        best = np.argsort(-strengths.ravel())[:width]
        sets = np.c_[beam[best // codings.shape[1]], codings.take(best)]
        beam = distinct(sets.astype(np.int32))
    return seconds if sorted(drawn.causal) in np.sort(beam >> 2).tolist() else math.inf
