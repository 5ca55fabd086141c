"""Find what a hyperplane cannot see: markers that matter jointly and hardly alone."""

import itertools
import math

import numpy as np

from gpuga.cohort.planes import Floats, Status, one_hot
from gpuga.scans.interactions import joint_action_p, tables_of
from gpuga.scans.single import ALPHA
from gpuga.scans.statistics import association, interaction
from gpuga.subgroups.columns import MEASUREMENT, Column

_MOST_SETS = 5000


def _three_levels(column: Column) -> Floats:
    """Cut a measurement into thirds, or keep any other marker's two commonest values apart."""
    known = column.values[~np.isnan(column.values)]
    distinct, counts = np.unique(known, return_counts=True)
    if column.kind == MEASUREMENT and len(distinct) > 3:
        return np.searchsorted(
            np.quantile(known, [1 / 3, 2 / 3]), np.nan_to_num(column.values, nan=np.median(known))
        ).astype(np.float64)
    second, first = np.r_[np.nan, distinct[np.argsort(counts, kind="stable")]][-2:]
    return np.where(
        (column.values == first) | np.isnan(column.values), 0.0, 2 - (column.values == second)
    )


def hidden_interactions(
    columns: list[Column], status: Status, weights: Floats, correction: float
) -> list[list[str]]:
    """Return the significant pairs and triples whose interaction is most of their association."""
    planes = one_hot(np.array([_three_levels(column) for column in columns]))
    found: list[tuple[float, list[int]]] = []
    for size in 2, 3:
        if not 0 < (count := math.comb(len(columns), size)) <= _MOST_SETS * (4 if size == 2 else 1):
            continue
        for sets in np.array_split(
            np.array(list(itertools.combinations(range(len(columns)), size))), -(-count // 200)
        ):
            p = joint_action_p(planes, status, weights, sets, correction)
            sets, p = sets[p < ALPHA / 2 / count], p[p < ALPHA / 2 / count]
            tables = tables_of(planes, status, weights, sets).reshape(len(sets), 2, 3**size)
            pure = 2 * interaction(tables) > association(tables)
            found += zip(p[pure].tolist(), sets[pure].tolist(), strict=True)
    return [[columns[at].name for at in markers] for _, markers in sorted(found)[:10]]
