"""From bit planes to genotype cells, and to the minority class's modal genotypes."""

import numpy as np

from gpuga.kernels.svm.dual import MARKERS_PER_WORD, Words
from gpuga.kernels.team import (
    PACK,
    PADDING,
    Array,
    lane,
    lanes,
    load,
    popcount,
    ramp,
    spread,
    store,
    strided,
    sync,
    team_offset,
    team_sum,
    where,
)

BOOTSTRAPS = 25
BLANK_WORD = sum(1 << 3 * slot for slot in range(MARKERS_PER_WORD))
"""Genotype 0 in every slot, so that slots without a marker always match."""


def lane_share(count: int) -> tuple[int, int]:
    """Return this lane's unbroken stretch of `count` items."""
    each = (count + lanes() - 1) // lanes()
    return min(count, lane() * each), min(count, (lane() + 1) * each)


def _renumber(samples: Array, cell_of: Array, labels: int, directory: Array) -> int:
    """Replace labels below `labels` by their ranks among those in use; return how many are."""
    for label in strided(0, labels, 1):
        directory[np.uint32(label)] = 0
    sync()
    for at in strided(0, len(samples), 1):
        directory[np.uint32(cell_of[samples[np.uint32(at)]])] = 1
    sync()
    start, stop = lane_share(labels)
    used = np.int64(0)
    for label in range(start, stop):
        used += directory[np.uint32(label)]
    rank, total = team_offset(used)
    for label in range(start, stop):
        in_use = directory[np.uint32(label)]
        directory[np.uint32(label)] = rank
        rank += in_use
    sync()
    for at in strided(0, len(samples), 1):
        sample = samples[np.uint32(at)]
        cell_of[sample] = directory[np.uint32(cell_of[sample])]
    sync()
    return total


def find_cells(
    planes: Array, markers: Array, samples: Array, cell_of: Array, directory: Array
) -> int:
    """Number the distinct genotypes of `samples` in lexical order; return how many there are.

    Labels gain one base-3 digit a marker, and are renumbered before they outgrow `directory`.
    """
    padded = planes.shape[2] * 32
    for at in strided(0, padded, PACK):
        store(cell_of, at, np.int32(0))
    labels = 1
    for slot in range(len(markers)):
        ones, twos = planes[markers[slot], 0], planes[markers[slot], 1]
        for at in strided(0, padded, PACK):
            bit = ramp(at) & 31
            genotype = ((ones[at >> 5] >> bit) & 1) + 2 * ((twos[at >> 5] >> bit) & 1)
            store(cell_of, at, 3 * load(cell_of, at) + genotype)
        labels *= 3
        if slot == len(markers) - 1 or 3 * labels > len(directory):
            labels = _renumber(samples, cell_of, labels, directory)
    return labels


def with_genotype(words: Words, slot: int, genotype: int) -> Words:
    """Fill one blank slot of a pair of one-hot words."""
    if slot < MARKERS_PER_WORD:
        return np.int32(words[0] + (((1 << genotype) - 1) << 3 * slot)), words[1]
    return words[0], np.int32(words[1] + (((1 << genotype) - 1) << 3 * (slot - MARKERS_PER_WORD)))


def words_of(planes: Array, markers: Array, sample: int) -> Words:
    """Return one person's one-hot words."""
    words = np.int32(BLANK_WORD), np.int32(BLANK_WORD)
    for slot in range(len(markers)):
        one = (planes[markers[slot], 0, sample >> 5] >> (sample & 31)) & 1
        two = (planes[markers[slot], 1, sample >> 5] >> (sample & 31)) & 1
        words = with_genotype(words, slot, one + 2 * two)
    return words


def bootstrap_mode(variant: Array, repeats: Array, sample_size: int) -> int:
    """Return the mode of the bootstrap samples' modal genotypes; ties take the lower genotype.

    `repeats[word, digit, bootstrap]` is a bit plane of one binary digit of how often each person
    was drawn into a sample.
    """
    votes = np.int32(0)
    for first in range(0, PADDING, lanes() * PACK):
        at = first + lane() * PACK
        ballot = spread(np.int32(0))
        if at < PADDING:
            ones = twos = spread(np.int32(0))
            for word in range(repeats.shape[0]):
                for digit in range(repeats.shape[1]):
                    drawn = load(repeats[word, digit], at)
                    ones = ones + (popcount(drawn & variant[0, word]) << digit)
                    twos = twos + (popcount(drawn & variant[1, word]) << digit)
            zeros = sample_size - ones - twos
            ballot = where((zeros >= ones) & (zeros >= twos), 1, where(ones >= twos, 256, 65536))
            ballot = where(ramp(at) < BOOTSTRAPS, ballot, 0)
        votes += team_sum(ballot)
    for_zero, for_one, for_two = votes & 255, (votes >> 8) & 255, votes >> 16
    if for_zero >= max(for_one, for_two):
        return 0
    return 1 if for_one >= for_two else 2
