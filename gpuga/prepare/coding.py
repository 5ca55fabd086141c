"""How a column that a model reads becomes numbers: an included column, or an exposure."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from gpuga.arrays import Floats, Indices, Texts, texts
from gpuga.errors import InputError
from gpuga.io.tables.amounts import as_measurements, check_not_mistyped
from gpuga.io.tables.cells import as_labels, as_numbers, find_label
from gpuga.notes import SMALLEST_GROUP, abridged

_ENOUGH_PEOPLE = 10
"""The median and spread of so many people tell of their column, and not only of themselves."""
_OTHER_UNITS, _FAR, _SHIFTED = 6.0, 4.0, 2.5
"""In standard deviations of training: a median that no cohort has, a value that one person in
thousands has, and a median beyond all but one in a hundred."""


def _distances(amounts: Floats, usual: float, spread: float) -> Floats:
    return (amounts[~np.isnan(amounts)] - usual) / spread


def check_same_units(name: str, amounts: Floats, usual: float, spread: float) -> None:
    """Refuse a column in which most of many people lie far from everyone in training."""
    distances = _distances(amounts, usual, spread)
    if len(distances) >= _ENOUGH_PEOPLE and abs(np.median(distances)) > _OTHER_UNITS:
        raise InputError(
            f"Column {name} lies far outside its range in training: its median is "
            f"{np.nanmedian(amounts):.4g}, and the model learnt it at about {usual:.4g}, give or "
            f"take {spread:.2g}. Write it in the same units."
        )


def is_shifted(amounts: Floats, usual: float, spread: float) -> bool:
    """Say whether a column's median, or one of a few people's values, suggests other units."""
    if len(distances := _distances(amounts, usual, spread)) < _ENOUGH_PEOPLE:
        return bool((abs(distances) > _FAR).any())
    return bool(abs(np.median(distances)) > _SHIFTED)


def is_rescaled(amounts: Floats, mean: float, deviation: float) -> bool:
    """Say whether a column's standard deviation suggests other units, or a missing code."""
    distances = _distances(amounts, mean, deviation)
    return len(distances) >= _ENOUGH_PEOPLE and not 1 / _FAR < distances.std() < _FAR


@dataclass(frozen=True)
class Coding:
    """One column's coding.

    Attributes:
        name: the column's.
        exposure: whether it can be a member of terms, in up to three levels.
        labels: its categories, in the order of their levels; or None, if it holds amounts.
        usual: what a missing value counts as: the mean amount, or the commonest label's level.
        spread: the amounts' standard deviation.
        edges: an exposure's amounts above each of these are one level higher.
    """

    name: str
    exposure: bool
    labels: list[str] | None
    usual: float
    spread: float = 1.0
    edges: list[float] | None = None

    def __hash__(self) -> int:
        return hash(self.name)

    def __post_init__(self) -> None:
        levels = len(self.labels) if self.labels is not None else len(self.edges or ()) + 1
        usable = self.spread > 0 if self.labels is None else self.usual in range(levels)
        if not usable or (self.exposure and levels > 3):
            raise ValueError(f"{self.name} has an impossible coding")

    @classmethod
    def of(cls, name: str, cells: Texts, amounts: Floats | None, exposure: bool) -> "Coding":
        """Learn a coding. A label of very few people is not kept, and counts as the commonest."""
        if amounts is not None:
            known = amounts[~np.isnan(amounts)]
            values = np.unique(known)
            cuts = (
                values if len(values) <= 3 else np.quantile(known, [1 / 3, 2 / 3], method="lower")
            )
            # Each edge lies midway to the next value, so that it is no one's own.
            below = np.unique(np.searchsorted(values, cuts).clip(max=len(values) - 2))
            edges = ((values[below] + values[below + 1]) / 2).tolist() if exposure else None
            return cls(name, exposure, None, float(known.mean()), float(known.std()), edges)
        counts = Counter(label for label in as_labels(cells) if label)
        labels = sorted((each for each in counts if counts[each] >= SMALLEST_GROUP), key=str.lower)
        labels = [labels[at] for at in np.argsort(as_numbers(texts(labels)), kind="stable")]
        if len(labels) < 2:
            raise InputError(
                f"{name} hardly varies, so no effect of it can be fitted. Leave it out."
            )
        if exposure and len(labels) > 3:
            raise InputError(
                f"Exposure {name} has {len(labels)} labels ({abridged(labels, 5)}), and can have "
                "three. Merge some, or write it as a number."
            )
        return cls(name, exposure, labels, labels.index(max(labels, key=counts.__getitem__)))

    @property
    def width(self) -> int:
        """The number of columns in its design."""
        return len(self.labels) - 1 if self.labels else 1 + len(self.edges or ())

    def values(self, cells: Texts) -> Floats:
        """Return amounts, or labels' levels; NaN where the cell is missing or its label unknown."""
        if self.labels is None:
            amounts = as_measurements(self.name, cells)
            check_not_mistyped(self.name, cells, amounts, "leave the cell empty")
            check_same_units(self.name, amounts, self.usual, self.spread)
            return amounts
        level = {label: at for at, label in enumerate(self.labels)}
        known = {
            cell: level.get(find_label(cell, self.labels) or "", np.nan) for cell in set(cells)
        }
        return np.array([known[cell] for cell in cells], np.float64)

    def levels(self, values: Floats) -> Indices:
        """Return each person's level, from 0."""
        filled = np.nan_to_num(values, nan=self.usual)
        return filled.astype(np.int64) if self.labels else np.searchsorted(self.edges or [], filled)

    def design(self, values: Floats) -> Floats:
        """Return [sample, column] values for its main effect."""
        levels = len(self.labels) if self.labels else len(self.edges or ()) + 1
        indicators = np.eye(levels)[self.levels(values)][:, 1:]
        if self.labels:
            return indicators
        return np.c_[np.nan_to_num((values - self.usual) / self.spread), indicators]

    def level_names(self) -> list[str]:
        """Return an exposure's levels in words."""
        if self.labels:
            return self.labels
        edges = [f"{edge:.4g}" for edge in self.edges or ()]
        between = [f"{edges[0]} to {edges[1]}"] if len(edges) == 2 else []
        return [f"under {edges[0]}", *between, f"over {edges[-1]}"]
