"""Find what a hyperplane cannot see: markers that matter jointly and hardly alone."""

import itertools
import math

import numpy as np

from gpuga.arrays import Floats
from gpuga.genotypes import Calls
from gpuga.stats.association import ALPHA
from gpuga.stats.case_control import CaseControl
from gpuga.stats.interactions import joint_action_p, tables_of
from gpuga.stats.tables import association, interaction
from gpuga.subgroups.columns import MEASUREMENT, Column

_MOST_SETS = {2: 20_000, 3: 5000}
_SETS_AT_A_TIME = 200


def _three_levels(column: Column) -> Floats:
    """Cut a measurement into thirds, or keep any other marker's two commonest values apart."""
    known = column.known
    distinct, counts = np.unique(known, return_counts=True)
    if column.kind == MEASUREMENT and len(distinct) > 3:
        values = np.nan_to_num(column.values, nan=np.median(known))
        return np.searchsorted(np.quantile(known, [1 / 3, 2 / 3]), values).astype(np.float64)
    second, first = np.r_[np.nan, distinct[np.argsort(counts, kind="stable")]][-2:]
    commonest = (column.values == first) | np.isnan(column.values)
    return np.where(commonest, 0.0, 2 - (column.values == second))


def hidden_interactions(
    columns: list[Column], outcome: CaseControl, weights: Floats, correction: float
) -> list[list[str]]:
    """Return the significant pairs and triples whose interaction is most of their association."""
    calls = Calls.of(np.array([_three_levels(column) for column in columns]))
    found: list[tuple[float, list[int]]] = []
    for size in 2, 3:
        if not 0 < (count := math.comb(len(columns), size)) <= _MOST_SETS[size]:
            continue
        every_set = np.array(list(itertools.combinations(range(len(columns)), size)))
        for sets in np.array_split(every_set, math.ceil(count / _SETS_AT_A_TIME)):
            p = joint_action_p(calls, outcome, weights, sets, correction)
            sets, p = sets[p < ALPHA / 2 / count], p[p < ALPHA / 2 / count]
            tables = tables_of(calls, outcome, weights, sets)
            pure = 2 * interaction(tables) > association(tables)
            found += zip(p[pure].tolist(), sets[pure].tolist(), strict=True)
    return [[columns[at].name for at in markers] for _, markers in sorted(found)[:10]]
