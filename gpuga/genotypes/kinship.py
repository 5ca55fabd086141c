"""The store turned on its side, to compare people."""

import numpy as np

from gpuga.arrays import Floats, Indices
from gpuga.genotypes.calls import Calls
from gpuga.genotypes.planes import Bits, all_missing, by_genotype, person_lines, wide
from gpuga.kernels.cpu import run_on_rows
from gpuga.kernels.genotypes.kinship import find_kin, kinship_of_pairs
from gpuga.kernels.genotypes.transpose import LINE, LINE_VARIANTS
from gpuga.kernels.team import PADDING, Array

_PREVIEW_WORDS = 64


def _by_sample(planes: Bits, samples: int) -> Bits:
    """Return [sample, genotype, word] bits, with a bit for each variant in some order."""
    padded = np.concatenate([planes, all_missing(-len(planes) % LINE_VARIANTS, samples)])
    variants = np.arange(len(padded)).reshape(-1, LINE_VARIANTS)
    lines = person_lines(padded, variants, np.arange(samples), samples).view(np.uint16)
    halves = lines.reshape(len(lines), -1, LINE, 2)[:, :samples].transpose(1, 3, 0, 2)
    turned = np.ascontiguousarray(halves).reshape(samples, 2, -1).view(np.uint32)
    return by_genotype(turned, len(padded))


def _tiles(turned: Bits) -> Array:
    """Lay people side by side, as `find_kin` previews them."""
    padded = np.pad(turned, ((0, -len(turned) % PADDING), (0, 0), (0, 0))).view(np.int32)
    return np.ascontiguousarray(padded.reshape(-1, PADDING, *turned.shape[1:]).swapaxes(1, 3))


class Kinship:
    """KING's estimate of kinship, from unlinked variants."""

    def __init__(self, calls: Calls) -> None:
        # The first words preview the rest, so they must be a fair sample of the genome.
        shuffled = np.random.default_rng(0).permutation(len(calls))
        turned = _by_sample(calls.planes_at(shuffled), calls.samples)
        self._people, self._preview = wide(turned), _tiles(turned[:, :, :_PREVIEW_WORDS])

    def of_pairs(self, pairs: Indices) -> Floats:
        """Return the kinship of [pair, 2] people."""
        kinships = np.empty(len(pairs))
        run_on_rows(kinship_of_pairs, len(pairs), self._people, pairs, kinships)
        return kinships

    def relatives(self, least: float, most: int) -> tuple[Indices, Indices]:
        """Return pairs whose kinship is `least` or more: up to `most` earlier people for each."""
        kin = np.full((len(self._people), most), -1)
        run_on_rows(find_kin, len(kin), self._people, self._preview, least, kin)
        sample, slot = np.nonzero(kin >= 0)
        return sample, kin[sample, slot]
