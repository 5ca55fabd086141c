"""The stored form of the terms and their predictor, which holds nothing about any one person."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from gpuga.arrays import Floats
from gpuga.predictors.markers import Predictor
from gpuga.prepare.coding import Coding
from gpuga.prepare.study import Study
from gpuga.results.records import TermRecord
from gpuga.stats.descriptive import BINARY, QUANTITATIVE, RANK_NORMAL, log_odds, scale_of
from gpuga.stats.terms import FORMS

Levels = dict[str, NDArray[Any]]
"""By name, people's dosages or allele counts at a variant, or their levels of an exposure."""


@dataclass(frozen=True)
class EffectTable:
    """What each genotype cell adds to the score. The first member's level is the top digit."""

    members: list[str]
    values: list[float]

    def of(self, levels: Levels) -> Floats:
        """Return each person's value. A dosage's lies between those of the nearest genotypes."""
        cells = np.reshape(self.values, [3] * len(self.members)).astype(np.float64)
        places = [levels[each] for each in self.members]
        return np.asarray(ndimage.map_coordinates(cells, places, order=1, mode="nearest"))


@dataclass(frozen=True)
class StoredColumn:
    """An included column or an exposure, with the coefficients of its design."""

    coding: Coding
    coefficients: list[float]


@dataclass(frozen=True)
class TermModel:
    """A score is the intercept, plus each table's value and each column's effect.

    Attributes:
        trait: `binary`, `quantitative`, or `rank_normal` if it was transformed.
        intercept: for a status, less `training_log_odds`.
        training_log_odds: of being a case; None for a quantitative trait.
        tables: of the terms, the included variants and the supporting ones.
        columns: what the model reads besides variants.
        terms: as they were tested, for `replicate`.
        included: the variants that `include` named.
        slopes: each of a variant and an exposure, with the slope of the exposure's standardised
            amount at each of the variant's three genotypes.
    """

    trait: str
    intercept: float
    training_log_odds: float | None
    tables: list[EffectTable]
    columns: list[StoredColumn]
    terms: list[TermRecord]
    included: list[str]
    slopes: list[EffectTable] = field(default_factory=list)

    def fits(self, markers: list[str], variants: list[str]) -> bool:
        """Say whether its parts fit each other, and the variants that are stored with it."""
        needed = {*markers, *(each.coding.name for each in self.columns if each.coding.exposure)}
        amounts = [each.coding.name for each in self.columns if each.coding.labels is None]
        sizes = [abs(self.intercept), abs(self.training_log_odds or 0)]
        sizes += [abs(value) for each in self.tables + self.slopes for value in each.values]
        sizes += [abs(value) for each in self.columns for value in each.coefficients]
        return (
            self.trait in (BINARY, QUANTITATIVE, RANK_NORMAL)
            and (self.training_log_odds is None) == (self.trait != BINARY)
            and math.isfinite(sum(sizes))
            and set(self.included) <= set(markers)
            and all(len(each.coefficients) == each.coding.width for each in self.columns)
            and all(
                len(each.members) in FORMS
                and len(each.values) == 3 ** len(each.members)
                and set(each.members) <= (needed if each.members[1:] else set(variants))
                for each in self.tables
            )
            and all(
                len(each.values) == 3
                and len(each.members) == 2
                and each.members[0] in markers
                and each.members[1] in amounts
                for each in self.slopes
            )
            and all(
                each.form in FORMS.get(len(each.members), ())
                and set(each.members) <= needed
                and any(table.members == each.members for table in self.tables + self.slopes)
                for each in self.terms
            )
        )

    def by_tables(self, levels: Levels, counts: dict[str, list[int]]) -> Floats:
        """Sum the tables. A supporting variant's missing call, -1, counts as the training mean."""
        total = np.zeros(len(next(iter(levels.values()))))
        for table in self.tables:
            values = table.of(levels)
            if (missing := levels[table.members[0]] < 0).any():
                values[missing] = np.average(table.values, weights=counts[table.members[0]])
            total += values
        return total

    def by_slopes(self, levels: Levels, values: dict[str, Floats]) -> Floats | float:
        """Sum the exposures' amounts times the slopes that go with people's genotypes."""
        codings, total = {each.coding.name: each.coding for each in self.columns}, np.zeros(1)
        for table in self.slopes:
            variant, name = table.members
            amounts = codings[name].design(values[name])[:, 0]
            total = total + np.interp(levels[variant], range(3), table.values) * amounts
        return total

    def by_columns(self, values: dict[str, Floats]) -> Floats | float:
        """Sum the intercept and the columns' effects."""
        effects = (
            each.coding.design(values[each.coding.name]) @ each.coefficients
            for each in self.columns
        )
        return self.intercept + sum(effects)


def term_model(
    study: Study, predictor: Predictor, terms: list[TermRecord]
) -> tuple[TermModel, float]:
    """Return the stored form of a predictor, and the factor on any part that it takes as known."""
    designs = [coding.design(values) for coding, values in study.columns.items()]
    forced = np.hstack([study.features.dosages(study.included), *designs])
    tables, by_amount, coefficients, scale = predictor.for_new_people(forced)
    widths = np.cumsum([1, len(study.included), *(each.shape[1] for each in designs)])
    (intercept,), slopes, *by_column = np.split(coefficients, widths[:-1])
    for row, slope in zip(study.included, slopes, strict=True):
        tables[row,] = tables.get((row,), 0) + slope * np.arange(3)

    null, ids = predictor.null, study.sites.ids
    base = log_odds(null.outcome[null.inside])

    def stored(by_members: dict[tuple[int, ...], Floats]) -> list[EffectTable]:
        return [
            EffectTable(ids[[*key]].tolist(), each.tolist()) for key, each in by_members.items()
        ]

    model = TermModel(
        scale_of(study.cohort.response),
        float(intercept - (base or 0)),
        base,
        stored(tables),
        [
            StoredColumn(coding, each.tolist())
            for coding, each in zip(study.columns, by_column, strict=True)
        ],
        terms,
        ids[study.included].tolist(),
        stored(by_amount),
    )
    return model, scale
