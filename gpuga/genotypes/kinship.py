"""The store turned on its side, to compare people."""

import numpy as np

from gpuga.arrays import Floats, Indices, blocks
from gpuga.genotypes.calls import Calls
from gpuga.genotypes.planes import Bits, all_missing, person_lines, wide
from gpuga.genotypes.room import room
from gpuga.kernels.cpu import Cpu, compile_for_cpu, on_threads, run_on_rows
from gpuga.kernels.genotypes import kinship as kernels
from gpuga.kernels.genotypes.counters import planes_size
from gpuga.kernels.genotypes.transpose import LINE, LINE_VARIANTS
from gpuga.kernels.team import Array

_SHORTLIST, _PEOPLE_AT_ONCE = 16, 2048
_LEAST_SHIFT = 0.3
"""A genotype that tells less than this adds more noise to a count than signal."""


def _by_sample(planes: Bits, samples: int) -> Bits:
    """Return [sample, plane, word] bits, with a bit for each variant in some order."""
    starts, everyone = range(0, len(planes), LINE_VARIANTS), np.arange(samples)
    turned = room((samples, 2, len(starts), LINE), np.uint16)
    for at, start in enumerate(starts):
        some = planes[start : start + LINE_VARIANTS]
        padded = np.concatenate([some, all_missing(LINE_VARIANTS - len(some), samples)])
        lines = person_lines(padded, np.arange(LINE_VARIANTS)[None], everyone, samples)
        turned[:, :, at] = lines.view(np.uint16).reshape(-1, LINE, 2)[:samples].mT
    return turned.reshape(samples, 2, -1).view(np.uint32)


def _carrier_tiles(planes: Bits, rows: Indices) -> Array:
    """Return the carriers at some variants as `shortlist` takes them, and then an empty line."""
    count, words = -(-planes.shape[2] // LINE), planes.shape[2]
    tiles = room((count, len(rows) + 1, LINE), np.uint32)
    for block in blocks(len(rows), 8 * words):
        carriers = planes[rows[block], 0] ^ planes[rows[block], 1]
        padded = np.pad(carriers, [(0, 0), (0, LINE * count - words)])
        tiles[:, block] = padded.reshape(-1, count, LINE).swapaxes(0, 1)
    return tiles.reshape(count, -1).view(np.int32)


def _telling(frequencies: Floats) -> tuple[Indices, Indices]:
    """Return the variants and planes of the telling genotypes, best first.

    If two people share a haplotype, one's genotype makes the other likelier to carry the minor
    allele, by a shift that is measured in standard deviations.
    """
    carrying = 1 - (1 - frequencies) ** 2
    if_shared = np.array([(1 + frequencies) / 2, np.ones(len(frequencies))])
    shifts = (if_shared - carrying) / np.sqrt(carrying * (1 - carrying)).clip(1e-6)
    best = np.argsort(-shifts, axis=None, kind="stable")[: (shifts > _LEAST_SHIFT).sum()]
    planes, variants = np.unravel_index(best, shifts.shape)
    return variants, planes


class Kinship:
    """KING's estimate of kinship, from unlinked variants with some `means`."""

    def __init__(self, calls: Calls, means: Floats) -> None:
        self._calls = calls.recoded(means > 1) if (means > 1).any() else calls
        self._frequencies = np.minimum(means, 2 - means) / 2
        self._people = wide(_by_sample(self._calls.planes_at(), calls.samples))

    def of_pairs(self, pairs: Indices) -> Floats:
        """Return the kinship of [pair, 2] people."""
        kinships = np.empty(len(pairs))
        run_on_rows(kernels.kinship_of_pairs, len(pairs), self._people, pairs, kinships)
        return kinships

    def likeliest_pairs(self) -> Indices:
        """Return [pair, 2] people: each with the few earlier ones who are likeliest to be kin."""
        planes, samples = self._calls.planes_at(), self._calls.samples
        variants, genotypes = _telling(self._frequencies)
        rows, lines = np.unique(variants, return_inverse=True)
        tiles, keys = _carrier_tiles(planes, rows), np.c_[variants, LINE * lines, genotypes]
        others, words = np.full((samples, _SHORTLIST), -1), wide(planes)

        def screen(first: int) -> None:
            own = others[first : first + _PEOPLE_AT_ONCE]
            counts = np.zeros(len(own) + -len(own) % 64, np.int32)
            listed = np.full((len(counts), kernels.TELLING), LINE * len(rows), np.int32)
            compile_for_cpu(kernels.list_telling)(words, keys, first // 64, listed, counts)
            counter = Cpu().empty((planes_size(kernels.TELLING),), np.int32)
            shared = np.zeros(own.shape, np.int32)
            compile_for_cpu(kernels.shortlist)(tiles, first, listed, own, shared, counter)

        on_threads(screen, [(first,) for first in range(0, samples, _PEOPLE_AT_ONCE)][::-1])
        people, slots = np.nonzero(others >= 0)
        return np.c_[people, others[people, slots]]
