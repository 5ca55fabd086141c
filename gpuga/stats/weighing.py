"""The map from people's values to the space in which a null model's noise is white.

Values are laid out [row, sample]. A status is linearised about its null model, so that both kinds
of outcome are least squares from here on.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from gpuga.arrays import Indices
from gpuga.stats.null_model import NullModel, orthonormal

Rows = NDArray[Any]


def kept_share(left: Rows, outcome: Rows) -> float:
    """Return the share of any other effect that is `left` by a fit to these same people."""
    squares, shared = float(left @ left), float(left @ outcome)
    return squares / shared if shared > squares > 0 else 1.0


@dataclass(frozen=True, eq=False)
class Weighing:
    """A null model, whose noise has this `correlation` within any `groups` of people."""

    null: NullModel
    groups: Indices | None = None
    correlation: float = 0.0

    @cached_property
    def deviations(self) -> Rows:
        """The null model's, in single precision."""
        return self.null.deviations.astype(np.float32)

    @cached_property
    def _members(self) -> sparse.csr_array:
        assert self.groups is not None
        people = np.flatnonzero(self.null.inside)
        ones, shape = np.ones(len(people), np.float32), (self.groups.max() + 1, len(self.groups))
        return sparse.csr_array((ones, (self.groups[people], people)), shape)

    @cached_property
    def _spread(self) -> sparse.csr_array:
        return self._members.T.tocsr()

    @cached_property
    def _sizes(self) -> Rows:
        return np.diff(self._members.indptr).clip(1).astype(np.float32)

    def whitened(self, rows: Rows, times: int = 1) -> Rows:
        """Divide by the root of the noise's correlation matrix, so many `times`."""
        if not self.correlation:
            return rows
        within = (1 - self.correlation) ** (-times / 2)
        between = (1 + self.correlation * (self._sizes - 1)) ** (-times / 2)
        means = ((between - within) / self._sizes)[:, None] * (self._members @ rows.T)
        return np.asarray(within * rows + (self._spread @ means).T)

    @cached_property
    def _design(self) -> Rows:
        return self.whitened(self.null.basis.T).T

    @cached_property
    def basis(self) -> Rows:
        """Orthonormal [sample, column] values that span the whitened covariates."""
        return orthonormal(self._design).astype(np.float32)

    @property
    def log_determinant(self) -> float:
        """What the correlation adds to minus twice the restricted log likelihood."""
        if not self.correlation:
            return 0.0
        groups = np.log1p(self.correlation * (self._sizes - 1.0)).sum()
        within = (self._sizes - 1.0).sum() * np.log1p(-self.correlation)
        return float(groups + within + np.linalg.slogdet(self._design.T @ self._design)[1])

    def projected(self, rows: Rows) -> Rows:
        """Take the covariates out of whitened rows."""
        return np.asarray(rows - np.dot(rows @ self.basis, self.basis.T))  # `@` is slow for one

    def forward(self, rows: Rows) -> Rows:
        """Map values on the scale of the linear predictor, such as allele counts."""
        return self.projected(self.whitened(rows * self.deviations))

    def backward(self, rows: Rows) -> Rows:
        """Apply the transpose of `forward`."""
        return np.asarray(self.whitened(self.projected(rows)) * self.deviations)

    @cached_property
    def outcome(self) -> Rows:
        """What the covariates leave of the outcome, as one row."""
        return self.projected(self.whitened(self.null.standardised[None].astype(np.float32)))
