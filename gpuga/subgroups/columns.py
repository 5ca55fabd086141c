"""Markers of mixed kinds, as columns of numbers or of labels."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gpuga.arrays import Floats, Texts, numbered, texts
from gpuga.errors import InputError
from gpuga.io.tables.amounts import as_measurements, check_not_mistyped, is_word
from gpuga.io.tables.cells import (
    are_codes,
    as_labels,
    canonical,
    declared_kind,
    find_label,
    is_missing,
)
from gpuga.notes import SMALLEST_GROUP

SNP, ALLELES, MEASUREMENT, CATEGORY = "snp", "alleles", "measurement", "category"
_TWO_ALLELES = re.compile(r"([^/|]+?)\s*[/|]\s*([^/|]+)")
RARE = "(rare)"
"""Stands for all the labels that too few people have to be named in a shared file."""
_MOST_CODES = 50
_FARTHEST = 1e7
"""A measurement this many times further from the median than most others is a code or a slip."""
_NO_ALLELE = {"0", ".", "?", "-", "NA"}


@dataclass(frozen=True)
class Column:
    """One marker's value for each person, with NaN where it is missing.

    Attributes:
        values: allele counts, measurements, or indices into `labels`.
        labels: of a category, or genotypes such as 12/14, or a SNP's three genotypes.
        counted: the allele that a SNP's values count, if it is known.
    """

    name: str
    kind: str
    values: Floats
    labels: list[str] = field(default_factory=list)
    counted: str = ""

    def __getitem__(self, samples: Any) -> "Column":
        return replace(self, values=self.values[samples])

    @property
    def known(self) -> Floats:
        """The values that are not missing."""
        return self.values[~np.isnan(self.values)]

    def spelled(self, value: float) -> str:
        """Return a value in its original form."""
        return self.labels[int(value)] if self.labels else f"{value:.6g}"


def snp_column(name: str, counts: Any, counted: str = "", other: str = "") -> Column:
    """Return a SNP's column, given counts that are negative where missing."""
    joint = "" if len(counted + other) == 2 else "/"
    pairs = (other, other), sorted((counted, other)), (counted, counted)
    labels = [joint.join(pair) for pair in pairs] if counted and other else ["0", "1", "2"]
    return Column(name, SNP, np.where(counts >= 0, counts, np.nan), labels, counted)


def allele_label(cell: str) -> str:
    """Spell a multi-allelic genotype in one way: in upper case, with its alleles in order."""
    if not (pair := _TWO_ALLELES.fullmatch(cell)):
        return canonical(cell).upper()
    alleles = sorted((each.upper() for each in pair.groups()), key=lambda each: (len(each), each))
    return "" if _NO_ALLELE.intersection(alleles) else "/".join(alleles)


def measurement_column(name: str, numbers: Floats) -> Column:
    """Return a column of numbers. Refuse one so far out that no hyperplane could be fitted."""
    known = numbers[~np.isnan(numbers)]
    distances = abs(numbers / 2 - np.median(known / 2)) if len(known) else numbers
    if len(apart := distances[distances > 0]) and np.unique(known).size > 2:
        usual = float(np.quantile(apart, 0.5, method="lower"))
        for sample in np.flatnonzero(distances > _FARTHEST * usual)[:1]:
            raise InputError(
                f"Column {name}: person {sample + 1} has {numbers[sample]:g}, over ten million "
                "times as far from the median as most others. Correct it, write NA, or take "
                "logarithms."
            )
    return Column(name, MEASUREMENT, numbers)


def _label_column(name: str, kind: str, labels: Texts) -> Column:
    levels = sorted(set(labels) - {""})
    index = {"": np.nan} | {label: float(at) for at, label in enumerate(levels)}
    return Column(name, kind, np.array([index[label] for label in labels]), levels)


def _inferred_kind(name: str, cells: Texts) -> str:
    distinct = as_labels(texts(dict.fromkeys(cells)))
    if declared_kind(cells) == CATEGORY or (len(distinct) <= _MOST_CODES and are_codes(distinct)):
        return CATEGORY
    numbers = as_measurements(name, cells)
    check_not_mistyped(name, cells, numbers, f"set kinds.category=[{name}]")
    if not len(words := cells[is_word(cells, numbers)][:1000]):
        return MEASUREMENT
    paired = sum(_TWO_ALLELES.fullmatch(cell) is not None for cell in words)
    return ALLELES if paired > 0.9 * len(words) else CATEGORY


def text_column(name: str, cells: Texts, kind: str | None) -> Column:
    """Read a column as a `kind`, or as the kind that its cells suggest."""
    kind = kind or _inferred_kind(name, cells)
    if kind == CATEGORY:
        return _label_column(name, kind, as_labels(cells))
    if kind == ALLELES:
        labels = texts(map(allele_label, as_labels(texts(dict.fromkeys(cells)))))
        return _label_column(name, kind, labels[numbered(cells)])
    numbers = as_measurements(name, cells)
    odd = np.flatnonzero(
        is_word(cells, numbers) if kind == MEASUREMENT else ~np.isin(numbers, (0, 1, 2))
    )
    for sample in odd[~is_missing(cells[odd])][:1]:
        expected = "a number" if kind == MEASUREMENT else "0, 1 or 2"
        raise InputError(
            f"Column {name}: person {sample + 1} has {cells[sample]!r}; expected {expected}, or NA."
        )
    if kind == SNP:
        return snp_column(name, np.nan_to_num(numbers, nan=-1))
    return measurement_column(name, numbers)


def _relabelled(column: Column, labels: list[str]) -> Column:
    codes = np.nan_to_num(column.values, nan=-1).astype(int)
    return _label_column(column.name, column.kind, texts([*labels, ""])[codes])


def with_rare_labels_pooled(column: Column) -> Column:
    """Return a category whose rare labels are one, or count as missing if even that is rare."""
    counts = np.bincount(column.known.astype(int))
    pool = RARE if counts[counts < SMALLEST_GROUP].sum() >= SMALLEST_GROUP else ""
    labels = zip(column.labels, counts, strict=True)
    return _relabelled(column, [label if n >= SMALLEST_GROUP else pool for label, n in labels])


def with_labels_of(column: Column, known: list[str]) -> Column:
    """Return a category in the spelling of a model's labels. Any other is rare, if some were."""
    labels = [
        find_label(each, known) or (RARE if RARE in known else each) for each in column.labels
    ]
    return _relabelled(column, labels)
