"""Exact tests of whether a few given pairs or triples act jointly."""

from collections.abc import Callable

import numpy as np
from scipy import special

from gpuga.data.arrays import Bits, Floats, Indices
from gpuga.data.planes import by_genotype, genotype_counts
from gpuga.stats.case_control import CaseControl
from gpuga.stats.tables import degrees_of_freedom, gain, interaction


def tables_by(counter: Callable[[Bits], Floats], planes: Bits, sets: Indices) -> Floats:
    """Return [set, class, cell] counts, given what counts variants by class and genotype."""
    count, size = sets.shape
    words = planes.shape[2]
    cells = np.full((count, 1, words), 0xFFFFFFFF, np.uint32)
    for markers in sets.T[:-1]:
        crossed = cells[:, :, None] & by_genotype(planes[markers], 32 * words)[:, None]
        cells = crossed.reshape(count, 3 * cells.shape[1], words)
    # Those outside a cell of the other members count as missing at the last.
    counts = counter((planes[sets[:, -1]][:, None] | ~cells[:, :, None]).reshape(-1, 2, words))
    return counts.reshape(count, 3 ** (size - 1), 2, 3).swapaxes(1, 2).reshape(count, 2, 3**size)


def tables_of(planes: Bits, outcome: CaseControl, weights: Floats, sets: Indices) -> Floats:
    """Return [set, class, cell] counts, scaled to the effective sizes."""
    by_class = outcome.class_weights(weights)
    return tables_by(lambda cells: genotype_counts(cells, by_class), planes, sets)


def joint_action_p(
    planes: Bits, outcome: CaseControl, weights: Floats, sets: Indices, correction: float
) -> Floats:
    """Return the smaller, doubled, of two p-values: of the highest-order interaction, and of the
    whole table's gain over the best table with one variant fewer.
    """  # noqa: D205
    tables, sizes = (
        tables_of(planes, outcome, weights, sets),
        genotype_counts(planes, weights[None]),
    )
    present = sizes[sets, 0].round(9)
    p_gain = special.chdtrc(degrees_of_freedom("gain", present).clip(1), gain(tables) / correction)
    freedom = degrees_of_freedom("interaction", present).clip(1)
    p_interaction = special.chdtrc(freedom, interaction(tables) / correction)
    return np.asarray(2 * np.minimum(p_gain, p_interaction)).clip(1e-300, 1)
