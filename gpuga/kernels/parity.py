"""Directed mutation: the variants that best extend each of many sets.

A *coding* divides a variant's genotypes in two, and is numbered 4 x variant + genotypes, where the
last is 1 for heterozygotes, 2 for homozygotes and 3 for both. A set of codings flips the label of
everyone who has an odd number of them. A variant that is associated with those flipped labels
interacts with the whole set, so one pass of single-variant tests tries every addition, at a cost
that does not grow with the set's size.
"""

from typing import NamedTuple

import numpy as np

from gpuga.kernels.team import (
    ONE,
    PACK,
    Array,
    Pack,
    Scalar,
    claim,
    fast_memory,
    item,
    lane,
    load,
    maximum,
    popcount,
    ramp,
    spread,
    store,
    strided,
    sync,
    team_number,
    team_sum,
    to_float,
    turns,
    where,
)

BLOCK = 32
"""So many variants lie side by side. A set gets the best addition from each of those places."""
RUN = 7
"""So many words of people share a weight. Four full adders reduce them to three popcounts."""
SETS_IN_JOB = 8
"""So many sets meet a block while it is in the cache."""
_WORD = 2 * BLOCK


class Panel(NamedTuple):
    """The variants and the labels, with the people in runs of one weight. Padding is zero."""

    columns: Array  # int32 [block, word x (genotype - 1) x variant in block]
    rows: Array  # int32 [variant, genotype - 1, word]
    shares: Array  # float32 [block, (genotype - 1) x variant in block] of the whole weight
    labels: Array  # int32 [word]
    word_weights: Array  # int32 [word]
    runs: int


class Additions(NamedTuple):
    """Sets of one size, and what is found for them."""

    sets: Array  # int32 [set, member] codings
    scores: Array  # float32 [set, place in block] squared covariances, or -1 if there is no variant
    codings: Array  # int32 [set, place in block]


def _flip_labels(panel: Panel, members: Array, flipped: Array, start: int) -> Scalar:
    """Write a set's labels from `start` on, and return the weight of those that are 1."""
    total = spread(np.int32(0))
    for at in strided(0, len(panel.labels), PACK):
        bits = load(panel.labels, at)
        for member in turns(0, len(members), 1):
            coding = item(members, member)
            planes = panel.rows[np.uint32(coding >> 2)]
            ones = load(planes[0], at) & np.int32(-(coding & 1))
            twos = load(planes[1], at) & np.int32(-((coding >> 1) & 1))
            bits = bits ^ ones ^ twos
        store(flipped, start + at, bits)
        total += popcount(bits) * load(panel.word_weights, at)
    return team_sum(total)


def _full_add(a: Pack, b: Pack, c: Pack) -> tuple[Pack, Pack]:
    """Return the carry and the sum of three bits."""
    odd = b ^ c
    return (b & c) | (odd & a), odd ^ a


def _common(column: Array, at: int, flipped: Array, start: int, word: int) -> Pack:
    return load(column, at + _WORD * word) & item(flipped, start + word)


def _count_run(column: Array, at: int, flipped: Array, start: int) -> Pack:
    """Count the people of one run who have a genotype and the label 1."""
    a, b = _common(column, at, flipped, start, 0), _common(column, at, flipped, start, 1)
    first, ones = _full_add(_common(column, at, flipped, start, 2), a, b)
    a, b = _common(column, at, flipped, start, 3), _common(column, at, flipped, start, 4)
    second, ones = _full_add(ones, a, b)
    a, b = _common(column, at, flipped, start, 5), _common(column, at, flipped, start, 6)
    third, ones = _full_add(ones, a, b)
    fours, twos = _full_add(first, second, third)
    return popcount(ones) + (popcount(twos) << 1) + (popcount(fours) << 2)


def _covariance(
    panel: Panel, block: int, at: int, flipped: Array, start: int, total: Scalar
) -> Pack:
    """Return the weight of those with a genotype and the label 1, less what chance would give."""
    column, sums = panel.columns[np.uint32(block)], spread(np.int32(0))
    for word in turns(0, RUN * panel.runs, RUN):
        counts = _count_run(column, at + _WORD * word, flipped, start + word)
        sums += counts * item(panel.word_weights, word)
    return to_float(sums) - load(panel.shares[np.uint32(block)], at) * total


def _meet_block(
    panel: Panel, found: Additions, number: int, block: int, flipped: Array, start: int
) -> None:
    """Keep each of a block's variants that beats the best so far in its place."""
    own = np.uint32(number)
    members, scores, codings = found.sets[own], found.scores[own], found.codings[own]
    total = np.float32(item(flipped, start + len(panel.labels)))
    for place in strided(0, BLOCK, PACK):
        one = _covariance(panel, block, place, flipped, start, total)
        two = _covariance(panel, block, place + BLOCK, flipped, start, total)
        one, two, either = one * one, two * two, (one + two) * (one + two)
        score, variant = maximum(maximum(one, two), either), ramp(BLOCK * block + place)
        coding = (variant << 2) + where(either >= score, 3, where(one >= score, 1, 2))
        score = where(variant < len(panel.rows), score, -ONE)
        for member in turns(0, len(members), 1):
            score = where((variant ^ (item(members, member) >> 2)) > 0, score, -ONE)
        if block > 0:
            coding = where(score > load(scores, place), coding, load(codings, place))
            score = maximum(score, load(scores, place))
        store(scores, place, score)
        store(codings, place, coding)


def scratch_words(words: int) -> int:
    """Return the room that a set needs for its labels and their total."""
    return words + BLOCK


def best_additions(counter: Array, panel: Panel, found: Additions, scratch: Array) -> None:
    """Fill in the scores and codings of `found`."""
    flipped, words = fast_memory(scratch[team_number()]), len(panel.labels)
    while True:
        first = SETS_IN_JOB * team_sum(np.int32(claim(counter) if lane() == 0 else 0))
        if first >= len(found.sets):
            return
        count = min(SETS_IN_JOB, len(found.sets) - first)
        for at in turns(0, count, 1):
            start = at * scratch_words(words)
            total = _flip_labels(panel, found.sets[np.uint32(first + at)], flipped, start)
            if lane() == 0:
                flipped[np.uint32(start + words)] = total
        sync()
        for block in turns(0, len(panel.columns), 1):
            for at in turns(0, count, 1):
                _meet_block(panel, found, first + at, block, flipped, at * scratch_words(words))
        sync()
