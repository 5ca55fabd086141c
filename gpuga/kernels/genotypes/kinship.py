"""CPU kernels that find relatives: a screen on shared minor alleles, and KING's estimate.

A person's *telling* genotypes are those of which a relative is likeliest to have an allele, and a
stranger is not. The screen counts how many of them each other person carries.
"""

import numpy as np

from gpuga.kernels.genotypes.bits import lowest_bit
from gpuga.kernels.genotypes.counters import add_lines, clear
from gpuga.kernels.genotypes.transpose import LINE
from gpuga.kernels.team import Array, load, popcount, spread, store, team_sum

DIGITS = 8
TELLING = (1 << DIGITS) - 8
"""So many genotypes of each person are used: the most whole eights that a counter holds."""
TILE = 32 * LINE
"""The people in a line."""
_BEATING = LINE * DIGITS
"""Where the flags of the counts above a bar are kept, after the counter."""


def list_telling(planes: Array, keys: Array, first: int, listed: Array, counts: Array) -> None:
    """List the lines of each person's first telling genotypes, from the 64-bit word `first` on.

    `keys` holds a variant, its line's place and the plane of a genotype, best first.
    """
    for key in range(len(keys)):
        own, plane = planes[keys[key, 0]], keys[key, 2]
        for word in range(len(counts) >> 6):
            having = own[plane, first + word] & ~own[1 - plane, first + word]
            while having:
                person = 64 * word + lowest_bit(having)
                having &= having - np.uint64(1)
                if counts[person] < TELLING:
                    listed[person, counts[person]] = keys[key, 1]
                    counts[person] += 1


def _any_above(counter: Array, bar: int) -> bool:
    above = spread(np.int32(0))
    for digit in range(DIGITS):
        plane = load(counter, LINE * digit)
        above = above & plane if (bar >> digit) & 1 else above | plane
    store(counter, _BEATING, above)
    return team_sum(popcount(above)) > 0


def _keep_best(counter: Array, first: int, person: int, others: Array, shared: Array) -> None:
    """Insert the flagged people before `person` into a list that is sorted from the worst up."""
    for word in range(LINE):
        flags = np.uint64(np.uint32(counter[_BEATING + word]))
        while flags:
            bit, count, at = lowest_bit(flags), 0, 0
            flags &= flags - np.uint64(1)
            for digit in range(DIGITS):
                count |= ((counter[LINE * digit + word] >> bit) & 1) << digit
            if count > shared[0] and first + 32 * word + bit < person:
                while at + 1 < len(shared) and shared[at + 1] < count:
                    others[at], shared[at] = others[at + 1], shared[at + 1]
                    at += 1
                others[at], shared[at] = first + 32 * word + bit, count


def shortlist(
    tiles: Array, first: int, listed: Array, others: Array, shared: Array, counter: Array
) -> None:
    """Find the earlier people who carry most of each one's listed lines, from person `first` on.

    `tiles` is int32 [tile, line x LINE]: the carriers of each variant's minor allele.
    """
    for tile in range((first + len(others) + TILE - 1) // TILE):
        for at in range(max(0, TILE * tile - first), len(others)):
            clear(counter, 0, DIGITS)
            add_lines(tiles[tile], listed[at], 0, TELLING, counter, 0, TELLING)
            if _any_above(counter, shared[at, 0]):
                _keep_best(counter, TILE * tile, first + at, others[at], shared[at])


def kinship_of_pairs(start: int, stop: int, people: Array, pairs: Array, kinships: Array) -> None:
    """Estimate kinship as Manichaikul et al. (2010) do, over the calls that both people have.

    `people` is planes that have people where others have variants.
    """
    for at in range(start, stop):
        a, b = people[pairs[at, 0]], people[pairs[at, 1]]
        # Two calls are added for each word, so that people with few in common do not look related.
        agreement, heterozygous = 0, 2 * a.shape[1]
        for word in range(a.shape[1]):
            called = ~((a[0, word] & a[1, word]) | (b[0, word] & b[1, word]))
            mixed, other = a[0, word] & called, b[0, word] & called
            opposite = (a[1, word] ^ b[1, word]) & ~(a[0, word] | b[0, word])
            agreement += popcount(mixed & other) - 2 * popcount(opposite)
            heterozygous += popcount(mixed) + popcount(other)
        kinships[at] = agreement / heterozygous
