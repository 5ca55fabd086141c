"""A null model whose residuals are correlated through the rest of the genome.

It is generalised least squares on the standardised residuals of the plain model. Below, P is the
inverse of their covariance, with the covariates projected out.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import special

from gpuga.arrays import Floats, Indices
from gpuga.genotypes import Features
from gpuga.stats.null_model import Estimates, NullModel
from gpuga.stats.score_tests import ADDITIVE, Scores
from gpuga.stats.solver import NEGLIGIBLE_RIDGE
from gpuga.stats.trait import Trait

WORTH_CHECKING = float(special.chdtri(2, 0.01))
"""Above this, a status's statistic is checked for what sparse cells make a score overstate."""
_OF_THE_PLAIN_MODEL = "predictor", "deviations", "standardised"


@dataclass(frozen=True, eq=False)
class Covariance:
    """The covariance without one part of the genome.

    Attributes:
        solve: takes [sample, column] values X to P X.
        residuals: P times the standardised residuals.
        share: of a variant's variance x'x, what is usually left in x'Px.
        is_exact: whether `solve` is, or only applies that share.
    """

    solve: Callable[[Floats], Floats]
    residuals: Floats
    share: float
    is_exact: bool
    _solved: dict[bytes, Floats] = field(default_factory=dict)

    def solved(self, columns: Floats) -> Floats:
        """Do as `solve`, and keep the results, since a term is in many models."""
        if not self.is_exact:
            return self.solve(columns)
        keys = [each.tobytes() for each in columns.T]
        if new := [at for at, key in enumerate(keys) if key not in self._solved]:
            found = self.solve(columns[:, new]).T
            self._solved.update(zip((keys[at] for at in new), found, strict=True))
        return np.reshape([self._solved[key] for key in keys], columns.shape[::-1]).T


@dataclass(frozen=True, eq=False, kw_only=True)
class MixedModel(NullModel):
    """A `plain` model under a covariance. Further columns of its design are fixed effects."""

    plain: NullModel
    covariance: Covariance

    @classmethod
    def of(cls, plain: NullModel, covariance: Covariance, correction: float) -> Self:
        """Put a covariance on a model."""
        parts = {each.name: getattr(plain, each.name) for each in fields(NullModel)}
        parts |= {"correction": correction, "background": None, "on_own_scale": None}
        return cls(**parts, plain=plain, covariance=covariance)

    def extended(self, columns: Floats, *_: Any, **__: Any) -> Self:
        """See `NullModel.extended`. The predictor stays that of the plain model."""
        design = np.vstack([self.design.T, columns.T]).T
        padded = np.r_[self.coefficients, np.zeros(design.shape[1] - len(self.coefficients))]
        larger = replace(self, design=design, coefficients=padded)
        vars(larger).update({name: getattr(self.plain, name) for name in _OF_THE_PLAIN_MODEL})
        return larger

    @property
    def _further(self) -> Floats:
        return self.design[:, self.plain.design.shape[1] :]

    @cached_property
    def _fit(self) -> tuple[Floats, Floats, Floats]:
        """P X of the further columns, the inverse of X'PX, and their coefficients."""
        weighed = self.deviations[:, None] * self._further
        solved = self.covariance.solved(weighed)
        products = weighed.T @ solved
        products = (products + products.T) / 2
        # The ridge is above the solver's rounding, so that a repeated column is seen as one.
        ridge = NEGLIGIBLE_RIDGE + 1e-5 * products.diagonal()
        inverse = np.linalg.inv(products + np.diag(ridge))
        return solved, inverse, inverse @ (weighed.T @ self.covariance.residuals)

    @cached_property
    def precise_residuals(self) -> Floats:
        """P times what the further columns leave of the standardised residuals."""
        solved, _, slopes = self._fit
        return np.asarray(self.covariance.residuals - solved @ slopes)

    @cached_property
    def deviance(self) -> float:
        """The generalised residual sum of squares."""
        scores = (self.deviations * self.covariance.residuals) @ self._further
        whole = self.covariance.residuals @ self.standardised
        return float(max(whole - scores @ self._fit[2], 1e-9 * whole))

    @property
    def scale(self) -> float:
        """See `NullModel.scale`."""
        return self.correction * self.deviance / max(1, self.freedom)

    def scores(self, features: Features, rows: Indices) -> Scores:
        """See `NullModel.scores`. The variances are calibrated, and not each variant's own."""
        left = self.precise_residuals
        sums, covariances = self.scores_of(self.deviations * left, features, rows)
        with_additive = covariances @ ADDITIVE
        spread = (with_additive @ ADDITIVE).clip(1e-7)
        additive = with_additive[:, :, None] * with_additive[:, None] / spread[:, None, None]
        # Kinship shares the additive part of a genotype, and hardly its departure from that.
        independent = left @ left / self.deviance
        calibrated = self.covariance.share * additive + independent * (covariances - additive)
        return Scores(sums, calibrated).over(self.scale)

    def exact_scores(self, features: Features, rows: Indices) -> Scores:
        """See `NullModel.exact_scores`."""
        if not self.covariance.is_exact:
            return self.scores(features, rows)
        flags = features.indicators(rows).transpose(2, 0, 1)
        weighed = self.deviations[:, None] * flags.reshape(len(flags), -1)
        solved, used = np.zeros(weighed.shape), weighed.any(axis=0)
        solved[:, used] = self.covariance.solve(weighed[:, used])
        weighed, solved = (each.T.reshape(len(rows), 2, -1) for each in (weighed, solved))
        shared = weighed @ self._fit[0]
        products = weighed @ solved.mT - shared @ self._fit[1] @ shared.mT
        sums = weighed @ self.precise_residuals
        return Scores(sums, (products + products.mT) / 2).over(self.scale)

    def _overstated(self, smaller: Self) -> float:
        """Return how far a score overstates a logistic likelihood ratio, in the plain model."""
        if not self.outcome.binary:
            return 1.0
        given, added = (
            self.plain.extended(smaller._further),
            self.design[:, len(smaller.design.T) :],
        )
        ratio = given.extended(added).gain_over(given)
        return max(1.0, (given.score_statistic(added) + 1) / (ratio + 1))

    def gain_over(self, smaller: Self) -> float:
        """See `NullModel.gain_over`."""
        columns = smaller.design.shape[1]
        sizes = self.inside.sum(), columns, self.design.shape[1] - columns
        gain = float(Trait.likelihood_ratio(smaller.deviance, self.deviance, *sizes))
        gain /= self.correction
        return gain / self._overstated(smaller) if gain > WORTH_CHECKING else gain

    def estimates(self, columns: Floats) -> Estimates:
        """See `NullModel.estimates`. For a status they are one step from the plain model."""
        fitted, own = self.extended(columns), slice(self._further.shape[1], None)
        _, inverse, slopes = fitted._fit
        scale = self.unit**2 * fitted.scale * fitted._overstated(self)
        return Estimates(self.unit * slopes[own], scale * inverse[own, own])
