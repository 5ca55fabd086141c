"""Covariates and families, and the weights, strata and shuffles that allow for them."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import special

from gpuga.data.arrays import Flags, Floats, Indices, Status, Texts, numbered
from gpuga.data.outcome import Outcome
from gpuga.errors import InputError

_STRATA = 4
"""Status is shuffled within strata, which are few so that families can be exchanged."""
_LEFT_OVER = 0.05
"""Strata are split no further once they leave this share of the covariates' variance."""
_LEAST_STRATUM = 30
_LEAST_OVERLAP = 2.0
"""With less weight than two cases have, the covariates have told the classes apart."""


def logistic_fit(
    design: Floats, status: Status, weights: Floats | None = None, ridge: float = 1e-4
) -> Floats:
    """Return the coefficients of a logistic regression whose first column is the intercept."""
    weights = np.ones(len(status)) if weights is None else weights
    penalty = np.r_[1e-9, np.full(design.shape[1] - 1, ridge)]

    def loss(beta: Floats) -> float:
        logits = design @ beta
        return float(weights @ (np.logaddexp(0, logits) - status * logits) + penalty @ beta**2 / 2)

    beta = np.zeros(design.shape[1])
    for _ in range(60):
        risk = special.expit(design @ beta)
        gradient = design.T @ (weights * (status - risk)) - penalty * beta
        hessian = (design.T * (weights * risk * (1 - risk))) @ design + np.diag(penalty)
        step = np.linalg.solve(hessian, gradient)
        if gradient @ step < 1e-10:
            break
        before = loss(beta)
        while loss(beta + step) > before and abs(step).max() > 1e-12:
            step /= 2
        beta += step
    return beta


def _spread(points: Floats) -> float:
    return float(points.var(axis=0).sum() * len(points))


def _split_in_two(points: Floats) -> Flags:
    """Return the cut along the points' main axis that leaves the least variance within sides."""
    centred = points - points.mean(axis=0)
    along = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1]
    ordered = np.sort(along)
    left = np.arange(1, len(along))
    gain = np.cumsum(ordered)[:-1] ** 2 / (left * left[::-1])
    gain[(np.minimum(left, left[::-1]) < _LEAST_STRATUM) | (np.diff(ordered) < 1e-9)] = 0
    if not gain.any():
        return np.zeros(len(points), bool)
    return np.asarray(along > ordered[gain.argmax()])


@dataclass(frozen=True, eq=False)
class Confounders:
    """Everything besides the markers that may tie people's status together.

    Attributes:
        families: each person's family, numbered from 0.
        numeric: standardised covariates, by name.
        categorical: covariates that are labels, by name.
        faint: numeric covariates that are adjusted for but form no strata, such as principal
            components that do not stand out from noise.
        individuals: each sample's individual, if some samples are of the same one.
    """

    families: Indices
    numeric: dict[str, Floats] = field(default_factory=dict)
    categorical: dict[str, Texts] = field(default_factory=dict)
    faint: frozenset[str] = frozenset()
    individuals: Indices | None = None

    @property
    def names(self) -> list[str]:
        """The covariates' names."""
        return [*self.categorical, *self.numeric]

    @cached_property
    def _levels(self) -> dict[str, Indices]:
        return {name: numbered(labels) for name, labels in self.categorical.items()}

    def design(self, left_out: frozenset[str] = frozenset()) -> Floats:
        """Return an intercept and the covariates, as columns that may be redundant."""
        columns = [np.ones((len(self.families), 1))]
        columns += [np.eye(levels.max() + 1)[levels] for levels in self._levels.values()]
        columns += [each[:, None] for name, each in self.numeric.items() if name not in left_out]
        return np.hstack(columns)

    def overlapping(self, outcome: Outcome, inside: Flags) -> Flags:
        """Return those `inside` whose every level has both cases and controls."""
        while True:
            before = inside
            for levels in self._levels.values():
                inside = (
                    inside & (outcome.tally(levels, inside.astype(float)).min(axis=1) > 0)[levels]
                )
            if (inside == before).all():
                return inside

    def weights(self, outcome: Outcome, inside: Flags | None = None) -> Floats:
        """Return overlap weights (Li et al. 2018), fitted on those `inside` and zero elsewhere.

        They average 1 in each class, and give both classes the same mean of every covariate.
        """
        inside = np.ones(len(outcome), bool) if inside is None else inside
        if not self.names:
            return inside.astype(np.float64)
        inside = self.overlapping(outcome, inside)
        design, fitted = self.design()[inside], outcome[inside]
        misfit = abs(fitted.status - special.expit(design @ logistic_fit(design, fitted.status)))
        if misfit @ fitted.status < _LEAST_OVERLAP:
            raise InputError(
                f"The covariates ({', '.join(self.names)}) tell cases from controls on their own, "
                "so no marker's effect can be told from theirs. Drop the covariate that mirrors "
                "the status; if it is ancestry, covariates.pcs=0 runs without that protection."
            )
        weights = np.zeros(len(outcome))
        means = fitted.class_total(misfit) / fitted.class_total(np.ones(len(fitted)))
        weights[inside] = (misfit / means).clip(1e-6)
        return weights

    @cached_property
    def strong_columns(self) -> Floats:
        """An intercept, and every covariate that is not faint."""
        return self.design(self.faint)

    @cached_property
    def strata(self) -> Indices:
        """A few groups of people with similar covariates, formed without looking at status."""
        points = self.strong_columns
        strata = np.zeros(len(points), np.int64)
        spreads = {0: _spread(points)}
        while strata.max() + 1 < _STRATA and sum(spreads.values()) > _LEFT_OVER * _spread(points):
            widest = max(spreads, key=spreads.__getitem__)
            del spreads[widest]
            members = np.flatnonzero(strata == widest)
            if (moved := _split_in_two(points[members])).any():
                strata[members[moved]] = new = int(strata.max()) + 1
                spreads |= {part: _spread(points[strata == part]) for part in (widest, new)}
        return strata

    def design_effect(self, outcome: Outcome, weights: Floats) -> float:
        """Return how far families inflate a test, taking relatives to be as close as siblings."""
        residuals = outcome.signs * outcome.shares(weights)
        alone = (residuals**2).sum()
        # Half of a genotype is shared within a family, and the other half within an individual.
        shared = [
            alone if units is None else (np.bincount(units, residuals) ** 2).sum()
            for units in (self.families, self.individuals)
        ]
        return max(1.0, float(sum(shared) / alone / 2))

    def shuffled(self, outcome: Outcome, rng: np.random.Generator) -> Outcome:
        """Shuffle status within families, and exchange families of the same size and strata."""
        make_up = np.zeros((self.families.max() + 1, _STRATA), np.int64)
        np.add.at(make_up, (self.families, self.strata), 1)
        kind = np.unique(make_up, axis=0, return_inverse=True)[1][self.families]
        family_draw = rng.permutation(len(make_up))[self.families]
        takers = np.lexsort((self.strata, self.families, kind))
        givers = np.lexsort((rng.random(len(outcome)), self.strata, family_draw, kind))
        return outcome[givers[np.argsort(takers)]]
