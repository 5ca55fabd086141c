"""The genetic operators, over a whole population at once.

A population is an int32 array with a row for each marker set: sorted, and padded with `NO_MARKER`.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from gpuga.arrays import Flags, Floats, Indices
from gpuga.ifga.svm.model import NO_MARKER, padded_sets

Sets = NDArray[np.int32]
Draw = Callable[[int], Indices]
"""Returns that many random variants."""


def sizes_of(sets: Sets) -> Indices:
    """Return the number of markers in each set."""
    return np.asarray((sets != NO_MARKER).sum(axis=1))


def keys_of(sets: Sets) -> NDArray[np.uint64]:
    """Return a 64-bit hash of each set, mixing each marker as SplitMix64 does."""
    mixed = (sets.astype(np.uint64) + 1) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> 27)) * np.uint64(0x94D049BB133111EB)
    return np.asarray((mixed ^ (mixed >> 31)).sum(axis=1, dtype=np.uint64))


def distinct(sets: Sets) -> Sets:
    """Drop the later copies of repeated sets."""
    return sets[np.sort(np.unique(keys_of(sets), return_index=True)[1])]


def repeats(sets: Sets) -> Flags:
    """Flag the markers, from the second column on, that repeat the one before."""
    return np.asarray((sets[:, 1:] == sets[:, :-1]) & (sets[:, 1:] != NO_MARKER))


def repaired(sets: Sets, draw: Draw) -> Sets:
    """Sort each row, and replace each repeated marker by a random unused variant."""
    sets = np.sort(sets, axis=1)
    while len(rows := np.flatnonzero(repeats(sets).any(axis=1))):
        faulty = sets[rows]
        again = repeats(faulty)
        faulty[:, 1:][again] = draw(int(again.sum()))
        sets[rows] = np.sort(faulty, axis=1)
    return sets


def random_sets(sizes: Indices, width: int, draw: Draw) -> Sets:
    """Return random sets of the given sizes."""
    return repaired(padded_sets(sizes, draw(int(sizes.sum())), width), draw)


def universal_sample(rng: Generator, weights: Floats, count: int) -> Indices:
    """Stochastic universal sampling (Baker 1987): evenly spaced pointers, returned shuffled."""
    cumulative = np.cumsum(weights if weights.any() else np.ones(len(weights)))
    pointers = (rng.random() + np.arange(count)) * (cumulative[-1] / count)
    return rng.permutation(
        np.searchsorted(cumulative, pointers, "right").clip(max=len(weights) - 1)
    )


def crossover(rng: Generator, parents: Sets, rate: float, draw: Draw) -> Sets:
    """Cross each two neighbouring rows with chance `rate`: shuffle both, cut, swap the tails."""
    crossing = 2 * np.flatnonzero(rng.random(len(parents) // 2) < rate)
    mates = parents[np.r_[crossing, crossing + 1]]
    luck = np.where(mates == NO_MARKER, 2, rng.random(mates.shape))
    a, b = np.split(np.take_along_axis(mates, luck.argsort(axis=1), axis=1), 2)
    cuts = rng.integers(1, np.minimum(sizes_of(a), sizes_of(b)).clip(2))
    head = np.arange(parents.shape[1]) < cuts[:, None]
    children = parents.copy()
    children[crossing], children[crossing + 1] = np.where(head, a, b), np.where(head, b, a)
    return repaired(children, draw)


def mutate(
    rng: Generator, sets: Sets, rate: float, least: int | None, new: Draw, draw: Draw
) -> Sets:
    """Change each set with chance `rate`, by replacing one marker with one from `new`.

    Given the `least` size, a third of the changes add a marker instead and a third drop one, where
    there is room.
    """
    rows = np.flatnonzero(rng.random(len(sets)) < rate)
    sizes = sizes_of(sets[rows])
    slots, markers = rng.integers(sizes), new(len(rows))
    if least is not None:
        kind = rng.integers(3, size=len(rows))
        slots = np.where((kind == 1) & (sizes < sets.shape[1]), sizes, slots)
        markers = np.where((kind == 2) & (sizes > least), NO_MARKER, markers)
    mutants = sets.copy()
    mutants[rows, slots] = markers
    return repaired(mutants, draw)
