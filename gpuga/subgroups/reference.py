"""The healthy reference, and each marker's score: its difference from that reference."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from gpuga.arrays import Floats
from gpuga.errors import InputError
from gpuga.io.tables.cells import find_label
from gpuga.notes import abridged
from gpuga.subgroups.columns import ALLELES, CATEGORY, MEASUREMENT, SNP, Column

_IQR_OF_NORMAL = 1.349


@dataclass(frozen=True)
class Scorer:
    """Turns one marker's values into scores. A SNP's values here are allele counts.

    Attributes:
        reference: the healthy people's median or commonest value.
        spread: the unit of a measurement's score.
        fill: what stands for a missing value.
        levels: a category's other labels, each with a score column of its own.
        table: the user's own score for each value, which replaces the rule of the kind.
    """

    name: str
    kind: str
    reference: float | str
    spread: float
    fill: float | str
    levels: list[str]
    table: dict[str, float] | None = None

    @property
    def headings(self) -> list[str]:
        """The names of this marker's score columns."""
        several = self.kind == CATEGORY and self.table is None
        return [f"{self.name}={level}" for level in self.levels] if several else [self.name]

    def is_whole(self) -> bool:
        """Say whether the values suit the kind, as those of an edited file may not."""
        labels = [isinstance(value, str) for value in (self.reference, self.fill)]
        if self.kind in (SNP, MEASUREMENT):
            return not any(labels) and self.spread > 0
        return self.kind in (ALLELES, CATEGORY) and all(labels)

    def _of_value(self, value: float | str) -> list[float]:
        if self.table is not None:
            written = value if isinstance(value, str) else f"{value:.12g}"
            if (key := find_label(written, self.table)) is None:
                raise InputError(
                    f"The scores table gives {self.name} no score for {written!r}, only for "
                    f"{abridged(list(self.table), 12)}. Add a row."
                )
            return [self.table[key]]
        if self.kind == ALLELES:
            return [
                (Counter(str(value).split("/")) - Counter(str(self.reference).split("/"))).total()
            ]
        return [str(value).lower() == level.lower() for level in self.levels]

    def scores(self, column: Column) -> Floats:
        """Return [person, heading] scores."""
        missing = np.isnan(column.values)
        if self.kind in (SNP, MEASUREMENT):
            values = np.where(missing, self.fill, column.values)
            if self.table is None:
                return np.asarray((values[:, None] - self.reference) / self.spread)
            distinct, index = np.unique(values, return_inverse=True)
            return np.array([self._of_value(value) for value in distinct.tolist()])[index]
        used, index = np.unique(
            np.where(missing, -1, column.values).astype(int), return_inverse=True
        )
        return np.array(
            [self._of_value([*column.labels, self.fill][at]) for at in used], np.float64
        )[index]


def _typical(column: Column) -> float | str | None:
    """Return the median of a measurement, or else the commonest value; None if all are missing."""
    values = column.known
    if not len(values):
        return None
    if column.kind == MEASUREMENT:
        return float(np.median(values))
    commonest = int(np.bincount(values.astype(int)).argmax())
    return float(commonest) if column.kind == SNP else column.labels[commonest]


def standard_deviation(values: Floats) -> float:
    """Return the standard deviation, also of values whose squares would overflow or vanish."""
    scale = float(abs(values).max()) or 1.0
    return float((values / scale).std()) * scale


def _spread(healthy: Column, training: Column) -> float:
    """Return the healthy people's spread, by a measure that a few odd values do not move."""
    known = training.known
    if len(known) and np.isin(known, (known.min(), known.max())).all():
        return float(np.ptp(known)) or 1.0  # a yes/no column scores 0 or 1
    for column in healthy, training:
        if len(values := column.known):
            robust = float(np.subtract(*np.quantile(values, [0.75, 0.25]))) / _IQR_OF_NORMAL
            if spread := robust or standard_deviation(values):
                return spread
    return 1.0


def learn(training: Column, healthy: Column, table: dict[str, float] | None) -> Scorer:
    """Build a marker's scorer from the training people and the healthy ones."""
    options = [each for each in (_typical(training), _typical(healthy)) if each is not None]
    options = options or [0.0 if training.kind in (SNP, MEASUREMENT) else ""]
    fill, reference = options[0], options[-1]
    levels = []
    if training.kind == CATEGORY:
        present = np.unique(training.known).astype(int)
        labels = (training.labels[at] for at in present)
        levels = [label for label in labels if label.lower() != str(reference).lower()]
    spread = _spread(healthy, training) if training.kind == MEASUREMENT else 1.0
    return Scorer(training.name, training.kind, reference, spread, fill, levels, table)
