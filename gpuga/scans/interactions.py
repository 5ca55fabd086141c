"""Exact tests of whether a few given pairs or triples act jointly."""

import numpy as np
from scipy import special

from gpuga.cohort.planes import Bits, Floats, Indices, Status, genotype_counts
from gpuga.scans.single import class_weights
from gpuga.scans.statistics import association, interaction


def tables_of(planes: Bits, status: Status, weights: Floats, sets: Indices) -> Floats:
    """Return [set, class, genotype at each locus...] counts, scaled to the effective sizes."""
    count, size = sets.shape
    cells = planes[sets[:, 0]]
    for loci in sets.T[1:]:
        cells = (cells[:, :, None] & planes[loci][:, None]).reshape(
            count, 3 * cells.shape[1], planes.shape[2]
        )
    counts = genotype_counts(cells.reshape(-1, 3, planes.shape[2]), class_weights(status, weights))
    return (
        counts.reshape(count, 3 ** (size - 1), 2, 3).swapaxes(1, 2).reshape(count, 2, *[3] * size)
    )


def joint_action_p(
    planes: Bits, status: Status, weights: Floats, sets: Indices, correction: float
) -> Floats:
    """Return the smaller, doubled, of two p-values: of the highest-order interaction, and of the
    whole table's gain over the best table with one variant fewer.
    """  # noqa: D205
    tables = tables_of(planes, status, weights, sets)
    size = sets.shape[1]
    flat = tables.reshape(len(sets), 2, 3**size)
    smaller = [
        association(tables.sum(axis=2 + axis).reshape(len(sets), 2, 3 ** (size - 1)))
        for axis in range(size)
    ]
    gain = (association(flat) - np.max(smaller, axis=0)).clip(0)
    p = (
        special.chdtrc(2 * 3 ** (size - 1), gain / correction),
        special.chdtrc(2**size, interaction(flat) / correction),
    )
    return np.asarray(2 * np.minimum(*p)).clip(1e-300, 1)
