"""The null model: each person's risk from covariates and ancestry, before any variant is tried."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from gpuga.data.arrays import Bits, Flags, Floats
from gpuga.data.outcome import Outcome
from gpuga.data.planes import blocks, genotype_sums
from gpuga.prepare.confounders import Confounders, logistic_fit

_NEGLIGIBLE_RIDGE = 1e-6


def _independent_columns(design: Floats, inside: Flags) -> Floats:
    """Return an intercept, and uncorrelated columns of variance 1 that span the rest."""
    centred = design - design[inside].mean(axis=0)
    values, vectors = np.linalg.eigh(centred[inside].T @ centred[inside] / inside.sum())
    kept = values > 1e-9
    return np.c_[np.ones(len(design)), centred @ (vectors[:, kept] / np.sqrt(values[kept]))]


@dataclass(frozen=True, eq=False)
class NullModel:
    """A logistic regression on the covariates. Those not `inside` weigh nothing in any test."""

    outcome: Outcome
    inside: Flags
    design: Floats  # [sample, column], with the intercept first
    coefficients: Floats

    @classmethod
    def fit(cls, confounders: Confounders, outcome: Outcome, inside: Flags) -> "NullModel":
        """Fit on those `inside`, whose every level must have both cases and controls."""
        design = _independent_columns(confounders.design(), inside)
        coefficients = logistic_fit(design[inside], outcome.status[inside], ridge=_NEGLIGIBLE_RIDGE)
        return cls(outcome, inside, design, coefficients)

    @property
    def is_constant(self) -> bool:
        """Whether everyone has the same risk, so that tables of genotypes say all."""
        return self.design.shape[1] == 1

    @cached_property
    def risks(self) -> Floats:
        """Each person's chance of being a case."""
        return np.asarray(special.expit(self.design @ self.coefficients)).clip(1e-12, 1 - 1e-12)

    @cached_property
    def residuals(self) -> Floats:
        """Status less risk."""
        return np.asarray((self.outcome.status - self.risks) * self.inside)

    @cached_property
    def deviations(self) -> Floats:
        """The standard deviation of each person's status."""
        return np.asarray(np.sqrt(self.risks * (1 - self.risks)) * self.inside)

    @cached_property
    def _basis(self) -> Floats:
        return np.linalg.qr(self.deviations[:, None] * self.design)[0]

    def adjusted(self, rows: NDArray[Any]) -> NDArray[Any]:
        """Weigh rows of people's values by `deviations`, and take the covariates out of them."""
        weighed, basis = rows * self.deviations.astype(rows.dtype), self._basis.astype(rows.dtype)
        return np.asarray(weighed - weighed @ basis @ basis.T)

    def scores(self, planes: Bits, residuals: Floats) -> tuple[Floats, Floats]:
        """Return each variant's scores for having one copy and two, and their 2 x 2 covariance."""
        values = np.c_[residuals, self.deviations**2, self.deviations[:, None] * self._basis]
        scores, covariances = np.empty((len(planes), 2)), np.empty((len(planes), 2, 2))
        for block in blocks(len(planes), 8 * values.shape[1]):
            sums = genotype_sums(planes[block], values)
            scores[block], explained = sums[:, :, 0], sums[:, :, 2:]
            covariances[block] = sums[:, :, 1:2] * np.eye(2) - explained @ explained.mT
        return scores, covariances
