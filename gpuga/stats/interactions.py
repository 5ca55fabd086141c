"""Exact tests of whether a few given pairs or triples act jointly."""

import numpy as np
from scipy import special

from gpuga.arrays import Floats, Indices
from gpuga.genotypes import Calls
from gpuga.stats.case_control import CaseControl
from gpuga.stats.tables import degrees_of_freedom, gain, interaction


def tables_of(calls: Calls, outcome: CaseControl, weights: Floats, sets: Indices) -> Floats:
    """Return [set, class, cell] counts, scaled to the effective sizes."""
    return calls.cell_counts(sets, outcome.class_weights(weights))


def joint_action_p(
    calls: Calls, outcome: CaseControl, weights: Floats, sets: Indices, correction: float
) -> Floats:
    """Return the smaller, doubled, of two p-values: of the highest-order interaction, and of the
    whole table's gain over the best table with one variant fewer.
    """  # noqa: D205
    tables, sizes = (
        tables_of(calls, outcome, weights, sets),
        calls.counts(weights[None]),
    )
    present = sizes[sets, 0].round(9)
    p_gain = special.chdtrc(degrees_of_freedom("gain", present).clip(1), gain(tables) / correction)
    freedom = degrees_of_freedom("interaction", present).clip(1)
    p_interaction = special.chdtrc(freedom, interaction(tables) / correction)
    return np.asarray(2 * np.minimum(p_gain, p_interaction)).clip(1e-300, 1)
