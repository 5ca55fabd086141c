"""CPU kernels that turn bit planes into lines of people, and back.

A *line* is one person's genotypes at `LINE_VARIANTS` variants, in one pack. For variant 16 k + l,
bit k of value l says that they have one copy, and bit 16 + k that they have two.
"""

import numpy as np

from gpuga.kernels.team import Array, load, store

LINE = 16
LINE_VARIANTS = 256
SQUARE = 1, LINE_VARIANTS
"""The shape of `work`: room for 32 packs, in float64."""


def transpose_bits(packs: Array, first: int, size: int) -> None:
    """Exchange bit j of pack k with bit k of pack j, in each `size` bits of so many packs."""
    gap = size >> 1
    while gap:
        mask = 0xFFFFFFFF // ((1 << gap) + 1)
        for pair in range(size >> 1):
            at = first + LINE * (2 * pair - (pair & (gap - 1)))
            low, high = load(packs, at), load(packs, at + LINE * gap)
            moved = ((low >> gap) ^ high) & mask
            store(packs, at, low ^ (moved << gap))
            store(packs, at + LINE * gap, high ^ moved)
        gap >>= 1


def to_lines(
    start: int, stop: int, planes: Array, variants: Array, places: Array, lines: Array, work: Array
) -> None:
    """Write person p's calls of `variants[block]` to `lines[block, places[p]]`, unless it is -1."""
    packs = work[0].view(np.int32)
    for block in range(start, stop):
        target = lines[block]
        for word in range(planes.shape[2]):
            for slot in range(LINE_VARIANTS):
                variant = np.uint32(variants[block, slot])
                packs[slot] = planes[variant, 0, word]
                packs[LINE_VARIANTS + slot] = planes[variant, 1, word]
            transpose_bits(packs, 0, 32)
            for bit in range(32):
                place = places[32 * word + bit]
                if place >= 0:
                    store(target, LINE * place, load(packs, LINE * bit))


def from_lines(start: int, stop: int, lines: Array, planes: Array, work: Array) -> None:
    """Fill `planes[block, variant, genotype - 1, word]` from the lines, in their order."""
    packs = work[0].view(np.int32)
    for block in range(start, stop):
        for word in range(planes.shape[3]):
            for bit in range(32):
                store(packs, LINE * bit, load(lines[block], LINE * (32 * word + bit)))
            transpose_bits(packs, 0, 32)
            for slot in range(LINE_VARIANTS):
                planes[block, slot, 0, word] = packs[slot]
                planes[block, slot, 1, word] = packs[LINE_VARIANTS + slot]
