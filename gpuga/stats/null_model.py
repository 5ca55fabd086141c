"""The null model, against which every test is made and beside which every effect is estimated."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from gpuga.arrays import Flags, Floats, Indices, blocks
from gpuga.genotypes import Features
from gpuga.stats.case_control import CaseControl
from gpuga.stats.outcome import Outcome
from gpuga.stats.score_tests import Scores
from gpuga.stats.solver import NEGLIGIBLE_RIDGE, information, levelled, regress
from gpuga.stats.trait import HALVES

LOST = 100
"""An effect with a standard error of so many units cannot be estimated."""
_FEW_VARIANTS = 64
"""Fewer do not repay the tables that the products make."""
_UNBOUNDED = 5.0
"""A log odds ratio with a larger standard error is running off to infinity."""


class Background(Protocol):
    """The rest of the genome, as far as a null model needs to know it."""

    @property
    def size(self) -> int:
        """The number of its variants."""

    @property
    def segment_of(self) -> Indices:
        """For each variant, the part of the genome that is left out when it is tested."""

    def added_to(self, plain: "NullModel") -> "NullModel":
        """Return a model with an offset for what the whole genome explains of its residuals."""

    def without(self, segments: frozenset[int]) -> "NullModel":
        """Return the mixed model that leaves out some parts of the genome."""


class Estimates(NamedTuple):
    """Log odds ratios, or effects in a trait's own units, and their covariance."""

    betas: Floats
    covariance: Floats

    @property
    def errors(self) -> Floats:
        """The standard errors."""
        return np.asarray(np.sqrt(self.covariance.diagonal().clip(0)))


@dataclass(frozen=True, eq=False)
class NullModel:
    """A regression of the outcome on the covariates, which terms may extend.

    Attributes:
        outcome: a trait is in units of its residual standard deviation.
        inside: who takes part. The others weigh nothing, and their outcome is hidden.
        design: [sample, column], with the intercept first.
        coefficients: of the design.
        offset: a fixed part of the linear predictor.
        unit: what turns a coefficient into an effect.
        correction: what statistics are divided by, for what relatives share.
        background: the rest of the genome, if tests allow for it.
        on_own_scale: if `outcome` only stands in for a trait in tests, the trait's own model.
    """

    outcome: Outcome
    inside: Flags
    design: Floats
    coefficients: Floats
    offset: Floats | float = 0.0
    unit: float = 1.0
    correction: float = 1.0
    background: Background | None = None
    on_own_scale: "NullModel | None" = None

    @property
    def scales(self) -> list["NullModel"]:
        """The model that tests use, and then any other on the outcome's own scale."""
        return [self, *filter(None, [self.on_own_scale])]

    def with_genome(self, plain: "NullModel") -> "NullModel":
        """Give another model of the same people all of this one's background, if it has one."""
        return self.background.added_to(plain) if self.background else plain

    @cached_property
    def whole(self) -> "NullModel":
        """The model with all of any background as its offset."""
        return self.with_genome(self)

    def segments(self, members: Iterable[int]) -> frozenset[int]:
        """Return the parts of the genome that hold some variants. With no background it is one."""
        if not self.background:
            return frozenset([0])
        segment_of = self.background.segment_of
        return frozenset(int(segment_of[each]) for each in members if each < len(segment_of))

    def around(self, members: Iterable[int]) -> "NullModel":
        """Return the model for some variants' main effects, which a background must not absorb."""
        return self.background.without(self.segments(members)) if self.background else self

    def by_segment(self, rows: Indices) -> Iterator[tuple[Indices, "NullModel"]]:
        """Yield the places in `rows` of variants that are tested alike, with their model."""
        segments = self.background.segment_of[rows] if self.background else np.zeros(len(rows))
        for segment in np.unique(segments):
            places = np.flatnonzero(segments == segment)
            yield places, self.around(rows[places[:1]])

    def extended(
        self,
        columns: Floats,
        ridge: Floats | None = None,
        near: "NullModel | None" = None,
        firth: bool = False,
    ) -> Self:
        """Return the fit with further [sample, column] values, each with any penalty of its own."""
        design, start = np.vstack([self.design.T, columns.T]).T, self.coefficients
        penalty = np.full(design.shape[1], NEGLIGIBLE_RIDGE)
        penalty[len(start) :] += 0 if ridge is None else ridge
        if near and self.outcome.binary:  # the step from another fit's predictor spares several
            working = near.deviations**2 * (near.predictor - self.offset) + near.residuals
            hessian = information(design, near.deviations**2, penalty)
            start = np.linalg.solve(hessian, working @ design)
        fit = design, self.outcome, self.taking_part, penalty, self.offset, start, firth
        return replace(
            self, design=design, coefficients=regress(*fit), background=None, on_own_scale=None
        )

    @property
    def taking_part(self) -> Floats:
        """1 for each person who is `inside`, and 0 for the rest."""
        return self.inside.astype(np.float64)

    @property
    def freedom(self) -> int:
        """The residual degrees of freedom."""
        return int(self.inside.sum()) - self.design.shape[1]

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
        return float(self.outcome.deviances(self.outcome.values, self.predictor) @ self.inside)

    @property
    def scale(self) -> float:
        """What the variance of a score is, over the information that `deviations` imply."""
        return float(self.correction * self.outcome.dispersion(self.deviance, self.freedom))

    @cached_property
    def labels(self) -> CaseControl:
        """What a classifier learns: the status, or whether a trait is above its expected value."""
        if isinstance(self.outcome, CaseControl):
            return self.outcome
        return CaseControl((self.residuals > 0).astype(np.int8), HALVES)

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
    def basis(self) -> Floats:
        """Orthonormal [sample, column] values that span the design, weighed by `deviations`."""
        return orthonormal(self.deviations[:, None] * self.design)

    def adjusted(self, rows: NDArray[Any]) -> NDArray[Any]:
        """Weigh rows of people's values by `deviations`, and take the covariates out of them."""
        weighed, basis = rows * self.deviations.astype(rows.dtype), self.basis.astype(rows.dtype)
        return np.asarray(weighed - np.dot(weighed @ basis, basis.T))

    def levelled(self, effects: Floats) -> Floats:
        """Add the constant with which people's effects, on top of this model, fit the mean."""
        return self.unit * levelled(
            effects / self.unit, self.outcome, self.taking_part, self.predictor
        )

    def score_statistic(self, columns: Floats, spreads: Floats | float = 1.0) -> float:
        """Return the score statistic for adding [sample, column] values.

        `spreads` are people's variances, relative to what the model assumes.
        """
        adjusted = self.adjusted(columns.T)
        scores = adjusted @ self.standardised
        products = (adjusted * spreads) @ adjusted.T + NEGLIGIBLE_RIDGE * np.eye(len(scores))
        return float(scores @ np.linalg.solve(products, scores)) / self.scale

    def scores_of(self, residuals: Floats, features: Features, rows: Indices) -> Scores:
        """Return some variants' sums of `residuals`, with the covariance that the design leaves."""
        values = np.vstack([residuals, self.deviations**2, self.deviations * self.basis.T]).T
        found = Scores(np.empty((len(rows), 2)), np.empty((len(rows), 2, 2)))
        for block in blocks(len(rows), 8 * values.shape[1]):
            if len(rows) < _FEW_VARIANTS:
                flags = features.indicators(rows[block]).astype(np.float64)
                sums = (flags.reshape(-1, len(values)) @ values).reshape(len(flags), 2, -1)
            else:
                sums = features.genotype_sums(values, rows[block])
            found.sums[block], explained = sums[:, :, 0], sums[:, :, 2:]
            products = features.indicator_products(values[:, 1], sums[:, :, 1], rows[block])
            found.covariances[block] = products - explained @ explained.mT
        return found

    def scores(self, features: Features, rows: Indices) -> Scores:
        """Return some variants' scores for having one copy and two."""
        return self.scores_of(self.residuals, features, rows).over(self.scale)

    def exact_scores(self, features: Features, rows: Indices) -> Scores:
        """Do as `scores`, with each variant's own variance where `scores` only estimates it."""
        return self.scores(features, rows)

    def gain_over(self, smaller: Self) -> float:
        """Return the likelihood ratio against a model that lacks this one's last columns."""
        columns = smaller.design.shape[1]
        sizes = self.inside.sum(), columns, self.design.shape[1] - columns
        ratio = self.outcome.likelihood_ratio(smaller.deviance, self.deviance, *sizes)
        return float(ratio) / self.correction

    def estimates(self, columns: Floats) -> Estimates:
        """Return the effects of further [sample, column] values.

        If everyone who has one is a case, or a control, they are the estimates of Firth (1993).
        """

        def of(fitted: NullModel) -> Estimates:
            hessian = information(fitted.design, fitted.deviations**2, NEGLIGIBLE_RIDGE)
            own = slice(self.design.shape[1], None)
            covariance = self.unit**2 * fitted.scale * np.linalg.inv(hessian)[own, own]
            return Estimates(self.unit * fitted.coefficients[own], covariance)

        found = of(self.extended(columns))
        if self.outcome.binary and (found.errors > _UNBOUNDED).any():
            return of(self.extended(columns, firth=True))
        return found


def orthonormal(columns: Floats) -> Floats:
    """Return orthonormal columns that span some, which may be redundant."""
    values, vectors = np.linalg.eigh(columns.T @ columns)
    kept = values > 1e-10 * values[-1]
    return np.asarray((vectors[:, kept] / np.sqrt(values[kept])).T @ columns.T).T
