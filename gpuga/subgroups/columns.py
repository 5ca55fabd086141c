"""Markers of mixed kinds, as columns of numbers or of labels."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gpuga.cohort.cohort import Texts, numbered
from gpuga.cohort.planes import Floats
from gpuga.errors import InputError
from gpuga.io.covariates import check_not_mistyped
from gpuga.io.table import as_numbers, is_missing

SNP, ALLELES, MEASUREMENT, CATEGORY = "snp", "alleles", "measurement", "category"
_TWO_ALLELES = re.compile(r"([^/|]+?)\s*[/|]\s*([^/|]+)")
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

    def __getitem__(self, people: Any) -> "Column":
        return replace(self, values=self.values[people])

    def spelled(self, value: float) -> str:
        """Return a value in its original form."""
        return self.labels[int(value)] if self.labels else f"{value:.6g}"


def snp_column(name: str, counts: Any, counted: str = "", other: str = "") -> Column:
    """Return a SNP's column, given counts that are negative where missing."""
    joint = "" if len(counted + other) == 2 else "/"
    pairs = (other, other), sorted((counted, other)), (counted, counted)
    labels = [joint.join(pair) for pair in pairs] if counted and other else ["0", "1", "2"]
    return Column(name, SNP, np.where(counts >= 0, counts, np.nan), labels, counted)


def canonical(cell: str, kind: str) -> str:
    """Spell a label in one way: numbers plainly, and alleles in upper case and in order."""
    if kind == ALLELES and (pair := _TWO_ALLELES.fullmatch(cell)):
        alleles = sorted(
            (allele.upper() for allele in pair.groups()), key=lambda each: (len(each), each)
        )
        return "" if _NO_ALLELE.intersection(alleles) else "/".join(alleles)
    if re.fullmatch(r"[+-]?\d+([.,]\d+)?", cell):
        return f"{float(cell.replace(',', '.')):.12g}"
    return cell.upper() if kind == ALLELES else cell


def text_column(name: str, cells: Texts, kind: str | None) -> Column:
    """Read a column as a `kind`, or as the kind that its cells suggest."""
    numbers = as_numbers(cells)
    words = np.flatnonzero(np.isnan(numbers))
    words = words[~is_missing(cells[words])]
    if kind is None:
        check_not_mistyped(name, cells, numbers, f"set kinds.category=[{name}]")
        paired = sum(_TWO_ALLELES.fullmatch(cell) is not None for cell in cells[words[:1000]])
        kind = (
            MEASUREMENT
            if not len(words)
            else ALLELES
            if paired > 0.9 * len(words[:1000])
            else CATEGORY
        )
    if kind in (MEASUREMENT, SNP):
        if kind == SNP:
            words = np.r_[
                words, np.flatnonzero(np.isfinite(numbers) & ~np.isin(numbers, (0, 1, 2)))
            ]
        if len(words):
            expected = "a number" if kind == MEASUREMENT else "0, 1 or 2"
            raise InputError(
                f"Column {name}: person {words[0] + 1} has {cells[words[0]]!r}; expected "
                f"{expected}, or NA."
            )
        return (
            snp_column(name, np.nan_to_num(numbers, nan=-1))
            if kind == SNP
            else Column(name, kind, numbers)
        )
    distinct = np.array(list(dict.fromkeys(cells)), object)
    spelled = [
        "" if absent else canonical(cell, kind)
        for cell, absent in zip(distinct, is_missing(distinct), strict=True)
    ]
    first_spelling = {label.lower(): label for label in spelled[::-1]}
    spelled = [first_spelling[label.lower()] for label in spelled]
    labels = sorted(set(spelled) - {""})
    index = {"": np.nan} | {label: float(at) for at, label in enumerate(labels)}
    return Column(
        name, kind, np.array([index[label] for label in spelled])[numbered(cells)], labels
    )
