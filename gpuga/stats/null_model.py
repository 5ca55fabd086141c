"""The null model: what covariates and ancestry say of the outcome, before any variant is tried."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuga.data.arrays import Bits, Flags, Floats, Indices
from gpuga.data.planes import blocks
from gpuga.data.products import genotype_sums
from gpuga.errors import InputError
from gpuga.stats.case_control import CaseControl
from gpuga.stats.confounders import Confounders
from gpuga.stats.outcome import Outcome
from gpuga.stats.solver import NEGLIGIBLE_RIDGE, regress
from gpuga.stats.trait import Trait, rank_normal

_LEAST_OVERLAP = 2.0
"""With less weight than two cases have, the covariates have told the classes apart."""


def _independent_columns(design: Floats, inside: Flags) -> Floats:
    """Return an intercept, and uncorrelated columns of variance 1 that span the rest."""
    centred = design - design[inside].mean(axis=0)
    values, vectors = np.linalg.eigh(centred[inside].T @ centred[inside] / inside.sum())
    kept = values > 1e-9
    return np.c_[np.ones(len(design)), centred @ (vectors[:, kept] / np.sqrt(values[kept]))]


def _looks_normal(residuals: Floats) -> bool:
    """Say whether skewness and excess kurtosis are slight, or within their sampling error."""
    z, people = (residuals - residuals.mean()) / residuals.std(), len(residuals)
    skewed = abs(np.mean(z**3)) > max(0.1, 3 * np.sqrt(6 / people))
    return not (skewed or np.mean(z**4) - 3 > max(0.2, 4 * np.sqrt(24 / people)))


@dataclass(frozen=True, eq=False)
class NullModel:
    """A regression of the outcome on the covariates, which terms may extend.

    Attributes:
        outcome: a trait is in units of its residual standard deviation, which is `unit`.
        inside: who takes part. The others weigh nothing, and their outcome is hidden.
        design: [sample, column], with the intercept first.
        offset: a fixed part of the linear predictor.
        on_own_scale: if `outcome` holds a trait's ranks, the model of the trait itself.
    """

    outcome: Outcome
    inside: Flags
    design: Floats
    coefficients: Floats
    offset: Floats | float = 0.0
    unit: float = 1.0
    on_own_scale: "NullModel | None" = None

    @classmethod
    def fit(
        cls, confounders: Confounders, outcome: Outcome, among: Flags | None = None
    ) -> "NullModel":
        """Fit among some people, less those at a level that has only cases or only controls."""
        inside = np.ones(len(outcome), bool) if among is None else among
        if isinstance(outcome, Trait):
            design = _independent_columns(confounders.design(), inside)
            return cls._of_trait(outcome, inside, design, confounders.exposure_groups)
        inside = confounders.overlapping(outcome, inside)
        if inside.any():
            design = _independent_columns(confounders.design(), inside)
            outcome = outcome.hidden_outside(inside)
            null = cls(outcome, inside, design, regress(design, outcome, inside.astype(np.float64)))
            if not confounders.names or null.residuals @ outcome.status >= _LEAST_OVERLAP:
                return null
        raise InputError(
            f"The covariates ({', '.join(confounders.names)}) tell cases from controls on their "
            "own, so no marker's effect can be told from theirs. Drop the covariate that mirrors "
            "the status; if it is ancestry, covariates.pcs=0 runs without that protection."
        )

    @classmethod
    def _of_trait(
        cls, trait: Trait, inside: Flags, design: Floats, groups: Indices | None
    ) -> "NullModel":
        """Fit the trait and, unless its residuals look normal, their ranks in each group."""

        def fitted(values: Floats) -> NullModel:
            coefficients = np.linalg.lstsq(design[inside], values[inside])[0]
            squares = ((values - design @ coefficients)[inside] ** 2).sum()
            if (
                squares <= 1e-12 * inside.sum() * values[inside].var()
                or inside.sum() <= design.shape[1]
            ):
                raise InputError(
                    "The covariates determine the trait, so nothing is left for a marker to "
                    "explain. Drop the covariate that mirrors it."
                )
            unit = float(np.sqrt(squares / (inside.sum() - design.shape[1])))
            scaled = Trait(values / unit).hidden_outside(inside)
            return cls(scaled, inside, design, coefficients / unit, unit=unit)

        own = fitted(trait.values)
        if groups is None and (trait.transform == "none" or _looks_normal(own.residuals[inside])):
            return own
        ranks = np.zeros(len(trait))
        levels = np.zeros(len(trait), int) if groups is None else groups
        for members in (inside & (levels == level) for level in np.unique(levels[inside])):
            ranks[members] = rank_normal(own.residuals[members].round(9))
        return replace(fitted(ranks), on_own_scale=own)

    def extended(
        self, columns: Floats, ridge: Floats | None = None, near: "NullModel | None" = None
    ) -> "NullModel":
        """Return the fit with further [sample, column] values, each with any penalty of its own."""
        design = np.c_[self.design, columns]
        penalty = np.full(design.shape[1], NEGLIGIBLE_RIDGE)
        penalty[self.design.shape[1] :] += 0 if ridge is None else ridge
        start = (near or self).predictor
        coefficients = regress(design, self.outcome, self.taking_part, penalty, self.offset, start)
        return replace(self, design=design, coefficients=coefficients, on_own_scale=None)

    @property
    def taking_part(self) -> Floats:
        """1 for each person who is `inside`, and 0 for the rest."""
        return self.inside.astype(np.float64)

    @property
    def scales(self) -> list["NullModel"]:
        """The model that tests use, and then any other on the outcome's own scale."""
        return [self, *filter(None, [self.on_own_scale])]

    @property
    def is_constant(self) -> bool:
        """Whether everyone has the same risk, so that tables of cases and controls say all."""
        return self.outcome.binary and self.design.shape[1] == 1 and not np.any(self.offset)

    @cached_property
    def predictor(self) -> Floats:
        """Each person's log odds, or their expected value."""
        return np.asarray(self.offset + self.design @ self.coefficients)

    @cached_property
    def means(self) -> Floats:
        """Each person's risk, or their expected value."""
        return self.outcome.moments(self.predictor)[0]

    @cached_property
    def residuals(self) -> Floats:
        """The outcome less its mean."""
        return np.asarray((self.outcome.values - self.means) * self.inside)

    @cached_property
    def deviations(self) -> Floats:
        """The standard deviation of each person's outcome."""
        return np.asarray(np.sqrt(self.outcome.moments(self.predictor)[1]) * self.inside)

    @cached_property
    def standardised(self) -> Floats:
        """The residuals over their standard deviations."""
        return np.asarray(self.residuals / self.deviations.clip(1e-300))

    @cached_property
    def deviance(self) -> float:
        """Minus twice the log likelihood, or the residual sum of squares."""
        return float(self.outcome.deviances(self.predictor) @ self.inside)

    @cached_property
    def labels(self) -> CaseControl:
        """What a classifier learns: the status, or whether a trait is above its expected value."""
        if isinstance(self.outcome, CaseControl):
            return self.outcome
        return CaseControl((self.residuals > 0).astype(np.int8))

    @cached_property
    def weights(self) -> Floats:
        """The sizes of the residuals, with a mean of 1 for each label.

        For a status these are the overlap weights of Li et al. (2018), under which cases and
        controls have the same mean of every covariate.
        """
        sizes = abs(self.residuals)
        means = self.labels.class_total(sizes) / self.labels.class_total(self.taking_part)
        return np.asarray((sizes / means).round(9).clip(1e-6) * self.inside)

    @cached_property
    def _basis(self) -> Floats:
        weighed = self.deviations[:, None] * self.design
        values, vectors = np.linalg.eigh(weighed.T @ weighed)
        kept = values > 1e-10 * values[-1]
        return np.asarray(weighed @ (vectors[:, kept] / np.sqrt(values[kept])))

    def adjusted(self, rows: NDArray[Any]) -> NDArray[Any]:
        """Weigh rows of people's values by `deviations`, and take the covariates out of them."""
        weighed, basis = rows * self.deviations.astype(rows.dtype), self._basis.astype(rows.dtype)
        return np.asarray(weighed - weighed @ basis @ basis.T)

    def score_statistic(self, columns: Floats) -> float:
        """Return the score statistic for adding [sample, column] values."""
        adjusted = self.adjusted(columns.T)
        scores = adjusted @ self.standardised
        return float(
            scores @ np.linalg.solve(adjusted @ adjusted.T + 1e-6 * np.eye(len(scores)), scores)
        )

    def scores(self, planes: Bits, residuals: Floats) -> tuple[Floats, Floats]:
        """Return each variant's scores for having one copy and two, and their 2 x 2 covariance."""
        values = np.c_[residuals, self.deviations**2, self.deviations[:, None] * self._basis]
        scores, covariances = np.empty((len(planes), 2)), np.empty((len(planes), 2, 2))
        for block in blocks(len(planes), 8 * values.shape[1]):
            sums = genotype_sums(planes, np.arange(block.start, block.stop), values)
            scores[block], explained = sums[:, :, 0], sums[:, :, 2:]
            covariances[block] = sums[:, :, 1:2] * np.eye(2) - explained @ explained.mT
        return scores, covariances
