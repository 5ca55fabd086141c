"""KING's kinship estimate (Manichaikul et al. 2010), over the calls that both people have.

These CPU kernels take planes that have people where others have variants.
"""

import numpy as np

from gpuga.kernels.team import (
    PACK,
    PADDING,
    Array,
    Pack,
    flag_bits,
    load,
    popcount,
    spread,
    to_float,
)


def _tally(a: tuple[Pack, ...], b: tuple[Pack, ...]) -> tuple[Pack, Pack]:
    """Return what one word of two people's planes adds above and below the estimate's line."""
    both = popcount(a[1] & b[1])
    opposite = popcount((a[0] & b[2]) | (a[2] & b[0]))
    one = popcount((a[1] & (b[0] | b[2])) | (b[1] & (a[0] | a[2])))
    return both - 2 * opposite, 2 * both + one


def _words(sample: Array, word: int) -> tuple[Pack, ...]:
    return sample[0, word], sample[1, word], sample[2, word]


def _kinship(a: Array, b: Array) -> float:
    # Two calls are added for each word, so that people with few in common do not look related.
    agreement, heterozygous = 0, 2 * a.shape[1]
    for word in range(a.shape[1]):
        above, below = _tally(_words(a, word), _words(b, word))
        agreement, heterozygous = agreement + above, heterozygous + below
    return agreement / heterozygous


def _may_reach(sample: Array, tile: Array, at: int, least: float) -> int:
    """Flag those in a pack of `tile` whose kinship, over its words alone, is `least` or more."""
    agreement, heterozygous = spread(np.int32(0)), spread(np.int32(len(tile)))
    for word in range(len(tile)):
        others = load(tile[word, 0], at), load(tile[word, 1], at), load(tile[word, 2], at)
        above, below = _tally(_words(sample, word), others)
        agreement, heterozygous = agreement + above, heterozygous + below
    return flag_bits(to_float(agreement) >= to_float(heterozygous) * np.float32(least))


def kinship_of_pairs(start: int, stop: int, samples: Array, pairs: Array, kinships: Array) -> None:
    """Estimate the kinship of given pairs."""
    for at in range(start, stop):
        kinships[at] = _kinship(samples[pairs[at, 0]], samples[pairs[at, 1]])


def _note_if_kin(samples: Array, sample: int, other: int, least: float, slots: Array) -> None:
    if _kinship(samples[sample], samples[other]) >= least:
        for slot in range(len(slots)):
            if slots[slot] < 0:
                slots[slot] = other
                return


def find_kin(
    start: int, stop: int, samples: Array, preview: Array, least: float, kin: Array
) -> None:
    """List each person's first earlier relatives, in as many slots as `kin` has.

    `preview` is the first words, as int32 [tile, word, genotype, PADDING people]. A pair is
    dropped at once if those put it below half of `least`.
    """
    for first in range(0, stop, PACK):
        tile = preview[first // PADDING]
        for sample in range(max(start, first + 1), stop):
            near = _may_reach(samples[sample].view(np.int32), tile, first % PADDING, least / 2)
            for other in range(first, min(first + PACK, sample) if near else 0):
                if (near >> (other - first)) & 1:
                    _note_if_kin(samples, sample, other, least, kin[sample])
