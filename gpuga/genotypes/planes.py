"""Genotypes as bit planes, at two bits a call.

`planes[variant, copies - 1, word]` is uint32, with person p at bit p % 32 of word p // 32. One
plane flags one copy, and the other two copies. A missing call sets both. Rows are padded with zero
bits to whole 64-bit words.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuga.arrays import BLOCK_CALLS, Floats, Indices, blocks
from gpuga.genotypes.room import room
from gpuga.kernels.cpu import Cpu, run_on_rows
from gpuga.kernels.genotypes import bits
from gpuga.kernels.genotypes.transpose import LINE, SQUARE, to_lines
from gpuga.kernels.team import Array

Bits = NDArray[np.uint32]

_WEIGHT_DIGITS = 12


def word_count(samples: int) -> int:
    """Return the length of a row of bits."""
    return (samples + 63) // 64 * 2


def read_only(words: Array) -> Array:
    """Return a view that cannot be written. Numba would compile a kernel again for one that can."""
    view = words.view()
    view.flags.writeable = False
    return view


def pack(flags: NDArray[Any]) -> Bits:
    """Pack the last axis, of people, into words."""
    samples = flags.shape[-1]
    octets = np.zeros((*flags.shape[:-1], 4 * word_count(samples)), np.uint8)
    octets[..., : (samples + 7) // 8] = np.packbits(flags, axis=-1, bitorder="little")
    return octets.view(np.uint32)


def unpack(words: Bits, samples: int) -> NDArray[np.uint8]:
    """Undo `pack`."""
    octets = np.ascontiguousarray(words).view(np.uint8)
    return np.unpackbits(octets, axis=-1, count=samples, bitorder="little")


def digit_bits(whole: NDArray[Any]) -> Bits:
    """Return [digit, row, word] bits of [row, sample] whole numbers, the lowest digit first."""
    digits = range(max(1, int(whole.max(initial=0)).bit_length()))
    return np.array([pack(whole & (1 << digit) > 0) for digit in digits])


def bit_planes(calls: NDArray[Any]) -> Bits:
    """Turn (variants, people) allele counts into planes; a negative one or NaN is missing."""
    if calls.dtype.kind == "f":
        calls = np.nan_to_num(calls, nan=-1)
    if calls.max(initial=0) > 2:
        raise ValueError("an allele count above 2 would index past the planes")
    calls = np.require(calls, np.int8, ["C", "W"])
    planes = np.zeros((len(calls), 2, word_count(calls.shape[1])), np.uint32)
    least = BLOCK_CALLS // max(1, calls.shape[1])
    run_on_rows(bits.split_byte_calls, len(calls), calls, planes.view(np.uint8), least=least)
    return planes


def all_missing(variants: int, samples: int) -> Bits:
    """Return the planes of variants at which no one has a call."""
    return np.tile(pack(np.ones(samples, bool)), (variants, 2, 1))


def missing_bits(planes: Bits) -> Bits:
    """Return a row of bits for each variant, which flags its missing calls."""
    return np.asarray(planes[..., 0, :] & planes[..., 1, :])


def by_genotype(planes: Bits, samples: int) -> Bits:
    """Return [variant, genotype, word] bits, of which a missing call sets none."""
    one, two = planes[:, 0], planes[:, 1]
    return np.stack([~(one | two) & pack(np.ones(samples, bool)), one & ~two, two & ~one], axis=1)


def recoded(planes: Bits, samples: int) -> Bits:
    """Return planes that count the other allele."""
    one, two = planes[..., 0, :], planes[..., 1, :]
    return np.stack([one, ~(one ^ two) & pack(np.ones(samples, bool))], axis=-2)


def allele_counts(planes: Bits, samples: int) -> NDArray[np.uint8]:
    """Undo `bit_planes`, for a few variants. A missing call reads as 3."""
    return np.asarray(unpack(planes[:, 0], samples) + 2 * unpack(planes[:, 1], samples))


def calls_of(planes: Bits, samples: int) -> NDArray[np.int8]:
    """Return (variants, people) allele counts, with -1 for a missing call."""
    return np.asarray((allele_counts(planes, samples) + 1) & 3).view(np.int8) - 1


def wide(words: Bits) -> NDArray[np.uint64]:
    """Return rows of bits as the 64-bit words that the CPU's counting kernels take."""
    return read_only(np.ascontiguousarray(words).view(np.uint64))


def crossed(members: Sequence[Bits], samples: int) -> Bits:
    """Return the last member's planes once for each cell of the others, missing outside it."""
    count, _, words = members[0].shape
    cells = np.full((count, 1, words), 0xFFFFFFFF, np.uint32)
    for planes in members[:-1]:
        both = cells[:, :, None] & by_genotype(planes, samples)[:, None]
        cells = both.reshape(count, 3 * cells.shape[1], words)
    return (members[-1][:, None] | ~cells[:, :, None]).reshape(-1, 2, words)


class Tally:
    """Counts genotypes under [group, sample] weights, a binary digit of them at a time."""

    def __init__(self, weights: NDArray[Any]) -> None:
        self._unit = np.ones((len(weights), 1))
        if weights.dtype.kind == "f" and not np.isin(weights, (0, 1)).all():
            largest = weights.max(axis=1, keepdims=True).astype(np.float64)
            self._unit = largest.clip(1e-300) / (2**_WEIGHT_DIGITS - 1)
        whole = np.rint(weights / self._unit).astype(np.int64)
        self._masks = wide(digit_bits(whole).swapaxes(0, 1))
        self._sizes = whole.sum(axis=1)

    def __call__(self, planes: Bits) -> Floats:
        """Return [variant, group, genotype] sums of the weights."""
        counts = np.empty((len(planes), len(self._masks), 3))
        run_on_rows(bits.count_weighted, len(planes), wide(planes), self._masks, counts)
        counts[:, :, 0] = self._sizes - counts.sum(axis=2)
        return np.multiply(counts, self._unit, out=counts)


def select_samples(planes: Bits, samples: Indices, overwrite: bool = False) -> Bits:
    """Return the planes of `samples`, in that order; -1 stands for a person with no calls.

    To `overwrite` the planes takes no more memory, and needs that the people be no more.
    """
    shape, source = (*planes.shape[:2], word_count(len(samples))), np.ascontiguousarray(planes)
    target = source.reshape(-1) if overwrite else room((math.prod(shape),), np.uint32)
    selected = target[: math.prod(shape)].reshape(shape)
    padded = np.full(32 * shape[2], -1, np.int32)
    padded[: len(samples)] = samples
    for block in blocks(len(planes), planes.shape[2]):
        some = source[block].copy()
        run_on_rows(bits.gather_samples, len(some), some, padded.reshape(-1, 32), selected[block])
    if (samples < 0).any():
        selected |= pack(samples < 0)
    return selected


def compacted(rows: Array, kept: Indices) -> Array:
    """Move some variants, in ascending order, to the front of their array, and return that."""
    for block in blocks(len(kept) * (len(kept) < len(rows)), rows.shape[-1]):
        rows[block] = rows[kept[block]]
    return rows[: len(kept)]


def person_lines(planes: Bits, variants: Indices, places: Indices, people: int) -> Array:
    """Return the lines of [block, variant] indices, with empty ones for padding and at the end."""
    lines = Cpu().empty((len(variants), LINE * (people + 1)), np.int32)
    lines.reshape(len(lines), -1, LINE)[:, np.setdiff1d(np.arange(people + 1), places)] = 0
    padded = np.r_[places, np.full(32 * planes.shape[2] - len(places), -1)]
    arguments = read_only(planes).view(np.int32), variants, padded, lines
    run_on_rows(to_lines, len(lines), *arguments, work=SQUARE, least=1)
    return lines
