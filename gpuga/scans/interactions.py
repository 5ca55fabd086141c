"""Exact tests of whether a few given pairs or triples act jointly."""

import numpy as np
from scipy import special

from gpuga.data.arrays import Bits, Floats, Indices
from gpuga.data.outcome import Outcome
from gpuga.data.planes import genotype_counts
from gpuga.scans.statistics import association, interaction


def tables_of(planes: Bits, outcome: Outcome, weights: Floats, sets: Indices) -> Floats:
    """Return [set, class, genotype at each locus...] counts, scaled to the effective sizes."""
    count, size = sets.shape
    cells = planes[sets[:, 0]]
    for markers in sets.T[1:]:
        crossed = cells[:, :, None] & planes[markers][:, None]
        cells = crossed.reshape(count, 3 * cells.shape[1], planes.shape[2])
    counts = genotype_counts(cells.reshape(-1, 3, planes.shape[2]), outcome.class_weights(weights))
    by_class = counts.reshape(count, 3 ** (size - 1), 2, 3).swapaxes(1, 2)
    return by_class.reshape(count, 2, *[3] * size)


def joint_action_p(
    planes: Bits, outcome: Outcome, weights: Floats, sets: Indices, correction: float
) -> Floats:
    """Return the smaller, doubled, of two p-values: of the highest-order interaction, and of the
    whole table's gain over the best table with one variant fewer.
    """  # noqa: D205
    tables = tables_of(planes, outcome, weights, sets)
    size = sets.shape[1]
    flat = tables.reshape(len(sets), 2, 3**size)
    margins = [tables.sum(axis=2 + axis) for axis in range(size)]
    smaller = [association(each.reshape(len(sets), 2, 3 ** (size - 1))) for each in margins]
    gain = (association(flat) - np.max(smaller, axis=0)).clip(0)
    p_gain = special.chdtrc(2 * 3 ** (size - 1), gain / correction)
    p_interaction = special.chdtrc(2**size, interaction(flat) / correction)
    return np.asarray(2 * np.minimum(p_gain, p_interaction)).clip(1e-300, 1)
