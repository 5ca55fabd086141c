"""The covariance of a small cohort as a matrix, which is quicker to factor than to iterate on."""

from collections.abc import Callable, Hashable

import numpy as np
from scipy import linalg

from gpuga.arrays import blocks
from gpuga.stats.genome import Genome
from gpuga.stats.weighing import Rows, Weighing

MOST_PEOPLE = 2500
_KEPT_BYTES = 400e6


def kinship_matrix(genome: Genome, weighing: Weighing, variances: Rows) -> Rows:
    """Return A G D G' A' among the people who take part, as `genome.System` defines them."""
    inside, places = weighing.null.inside, np.flatnonzero(variances)
    matrix = np.zeros((inside.sum(),) * 2, np.float32)
    for block in blocks(len(places), len(inside)):
        calls = genome.features.dosages(genome.rows[places[block]]).T
        scaled = calls * np.sqrt(variances[places[block], None], dtype=np.float32)
        mapped = weighing.forward(scaled).compress(inside, axis=1)
        matrix += mapped.T @ mapped
    return matrix


class Factors:
    """Cholesky factors of I + K, of which the latest are kept."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, Rows] = {}

    def solve(self, key: Hashable, kinship: Callable[[], Rows], rows: Rows) -> Rows:
        """Solve for each row. `kinship` makes K afresh, and is called only for a new `key`."""
        if (factor := self._kept.pop(key, None)) is None:
            matrix = kinship()
            matrix[np.diag_indices(len(matrix))] += 1
            factor = linalg.cho_factor(matrix.T, True, overwrite_a=True, check_finite=False)[0]
        self._kept[key] = factor
        while sum(each.nbytes for each in self._kept.values()) > _KEPT_BYTES:
            del self._kept[next(iter(self._kept))]
        return np.asarray(linalg.cho_solve((factor, True), rows.T, check_finite=False).T)
