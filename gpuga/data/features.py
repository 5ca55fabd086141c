"""Features: what a marker set may hold, and the linkage disequilibrium between them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuga.data.arrays import Bits, Flags, Floats, Indices
from gpuga.data.planes import allele_counts, blocks, genotype_totals, wide
from gpuga.kernels import bits
from gpuga.kernels.cpu import run_on_rows

EVERYWHERE = 2000
"""Among this many variants or fewer, all are neighbours, so their order plays no part."""
WINDOW = 40
PRUNED_R2 = 0.2
"""Variants with a higher r2 than this count as one, when pruning and when listing loci."""
SAME_LOCUS_R2 = 0.5
"""Above this r2, choosing one variant counts as choosing the other."""
_BEYOND_CHANCE = 4**2
"""People x r2 is a chi-square, so this is a correlation of four standard errors."""


class Features:
    """Variants with no missing call, as bit planes."""

    def __init__(self, planes: Bits, samples: int) -> None:
        self.planes, self.samples = planes, samples
        shares = genotype_totals(planes, samples) / samples
        self.means: Floats = shares[:, 1] + 2 * shares[:, 2]
        self.variances: Floats = (shares[:, 1] + 4 * shares[:, 2] - self.means**2).clip(0)

    def __len__(self) -> int:
        return len(self.planes)

    def calls(self, markers: Any) -> NDArray[np.uint8]:
        """Return (samples, markers) allele counts."""
        return allele_counts(self.planes[markers], self.samples).T

    def correlated(self, r2: Floats) -> Flags:
        """Flag the squared correlations that are beyond chance."""
        return r2 * self.samples > _BEYOND_CHANCE

    def covariance(self, rows: Indices, partners: Indices) -> Floats:
        """Return the covariance of each of `rows` with each of its partners.

        `partners` has a row for each of `rows`, or one that they share.
        """
        rows = np.ascontiguousarray(rows, np.int64)
        partners = np.broadcast_to(partners, (len(rows), partners.shape[-1]))
        partners, sums = np.array(partners, np.int64, order="C"), np.empty(partners.shape)
        least, planes = max(1, 20_000 // max(1, partners.shape[1])), wide(self.planes)
        run_on_rows(bits.multiply_pairs, len(rows), planes, rows, partners, sums, least=least)
        return sums / self.samples - self.means[rows, None] * self.means[partners]

    def r2(self, rows: Indices, partners: Indices) -> Floats:
        """Return squared correlations, laid out as `covariance` does."""
        scale = (self.variances[rows, None] * self.variances[partners]).clip(1e-12)
        return np.asarray(self.covariance(rows, partners) ** 2 / scale).clip(0, 1)

    def prune(self, ordered: Indices) -> Indices:
        """Keep each of `ordered` unless it is correlated with a neighbour that is already kept."""
        kept = np.ones(len(ordered), bool)
        for block in blocks(len(ordered), 8 * EVERYWHERE):
            places = np.arange(block.start, block.stop)
            near = neighbours(places, len(ordered))
            linked = self.r2(ordered[places], ordered[near]) > PRUNED_R2
            linked &= near < places[:, None]
            for row in np.flatnonzero(linked.any(axis=1)):
                kept[places[row]] = not kept[near[row, linked[row]]].any()
        return ordered[kept]


def neighbours(places: Indices, total: int) -> Indices:
    """Return the places around each of `places`, itself included, in a row of `total`."""
    width = total if total <= EVERYWHERE else 2 * WINDOW + 1
    return np.asarray((places - WINDOW).clip(0, total - width)[:, None] + np.arange(width))
