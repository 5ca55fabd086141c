"""Covariates and families, and the strata and shuffles that allow for them."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from gpuga.arrays import Flags, Floats, Indices, Texts, numbered
from gpuga.stats.case_control import CaseControl

NEGLIGIBLE_INFLATION = 1.05
_STRATA = 4
"""Status is shuffled within strata, which are few so that families can be exchanged."""
_LEFT_OVER = 0.05
"""Strata are split no further once they leave this share of the covariates' variance."""
_LEAST_STRATUM = 30


def _spread(points: Floats) -> float:
    return float(points.var(axis=0).sum() * len(points))


def split_in_two(points: Floats, least: int) -> Flags:
    """Cut along the points' main axis, into sides of the `least` size and the least variance."""
    centred = points - points.mean(axis=0)
    along = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1]
    ordered = np.sort(along)
    left = np.arange(1, len(along))
    gain = np.cumsum(ordered)[:-1] ** 2 / (left * left[::-1])
    gain[(np.minimum(left, left[::-1]) < least) | (np.diff(ordered) < 1e-9)] = 0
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
        exposures: each exposure's levels, by name. They interact with the other covariates.
        included: the allele counts of the variants that a model must hold, by name. Their
            interactions with an exposure are findings, so those are not adjusted for.
    """

    families: Indices
    numeric: dict[str, Floats] = field(default_factory=dict)
    categorical: dict[str, Texts] = field(default_factory=dict)
    faint: frozenset[str] = frozenset()
    individuals: Indices | None = None
    exposures: dict[str, Indices] = field(default_factory=dict)
    included: dict[str, Floats] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        """The covariates' names."""
        return [*self.categorical, *self.numeric, *self.included]

    @cached_property
    def _levels(self) -> dict[str, Indices]:
        return {name: numbered(labels) for name, labels in self.categorical.items()}

    def design(self, left_out: frozenset[str] = frozenset()) -> Floats:
        """Return an intercept and the covariates, as columns that may be redundant."""
        columns = [np.ones((len(self.families), 1))]
        columns += [np.eye(levels.max() + 1)[levels] for levels in self._levels.values()]
        columns += [each[:, None] for name, each in self.numeric.items() if name not in left_out]
        design = np.hstack(columns)
        # Else a covariate that acts only in the exposed would pass for a variant that does.
        crossed = [
            design * (levels == level)[:, None]
            for levels in self.exposures.values()
            for level in (1, 2)
        ]
        return np.column_stack([design, *crossed, *self.included.values()])

    @property
    def exposure_groups(self) -> Indices | None:
        """Each person's levels of the first exposures, within which a trait's spread may differ."""
        groups = list(self.exposures.values())[:2]
        return np.asarray(3 ** np.arange(len(groups)) @ groups) if groups else None

    def overlapping(self, outcome: CaseControl, inside: Flags) -> Flags:
        """Return those `inside` whose every level has both cases and controls."""
        while True:
            before = inside
            for levels in self._levels.values():
                inside = (
                    inside & (outcome.tally(levels, inside.astype(float)).min(axis=1) > 0)[levels]
                )
            if (inside == before).all():
                return inside

    @cached_property
    def strata(self) -> Indices:
        """A few groups of people with similar covariates, formed without looking at status."""
        points = self.design(self.faint)
        strata = np.zeros(len(points), np.int64)
        spreads = {0: _spread(points)}
        while strata.max() + 1 < _STRATA and sum(spreads.values()) > _LEFT_OVER * _spread(points):
            widest = max(spreads, key=spreads.__getitem__)
            del spreads[widest]
            members = np.flatnonzero(strata == widest)
            if (moved := split_in_two(points[members], _LEAST_STRATUM)).any():
                strata[members[moved]] = new = int(strata.max()) + 1
                spreads |= {part: _spread(points[strata == part]) for part in (widest, new)}
        return strata

    def design_effect(self, residuals: Floats) -> float:
        """Return how far families inflate a test, taking relatives to be as close as siblings."""
        alone = (residuals**2).sum()
        # Half of a genotype is shared within a family, and the other half within an individual.
        shared = [
            alone if units is None else (np.bincount(units, residuals) ** 2).sum()
            for units in (self.families, self.individuals)
        ]
        return max(1.0, float(sum(shared) / alone / 2))

    def shuffle(self, rng: np.random.Generator) -> Indices:
        """Return an order that shuffles within families, and exchanges like families."""
        make_up = np.zeros((self.families.max() + 1, _STRATA), np.int64)
        np.add.at(make_up, (self.families, self.strata), 1)
        kind = np.unique(make_up, axis=0, return_inverse=True)[1][self.families]
        family_draw = rng.permutation(len(make_up))[self.families]
        takers = np.lexsort((self.strata, self.families, kind))
        givers = np.lexsort((rng.random(len(kind)), self.strata, family_draw, kind))
        return givers[np.argsort(takers)]
