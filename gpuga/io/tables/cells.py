"""What the text in a table's cells means: a missing value, a number or a label."""

import re
from collections.abc import Iterable
from decimal import Decimal

import numpy as np
import pandas as pd

from gpuga.arrays import Flags, Floats, Indices, Texts, numbered, texts
from gpuga.errors import InputError

MISSING_TEXTS = frozenset({"", "na", "n/a", "#n/a", "nan", "null", ".", "?", "-9", "-9.0", "./."})

# Three zeros after the mark may be thousands, as in 52,000 or 52.000, and so they stay.
_WHOLE_WITH_DECIMALS = re.compile(r"(-?\d+)[.,](?:00?|0{4,})|(-?\d)\.000")
NUMBER = re.compile(r"[+-]?\d+(\.\d+)?([eE][+-]?\d{1,3})?")
_CODE = re.compile(r"0\d+|\d{8,}")
GROUPED = {
    ",": re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?"),
    ".": re.compile(r"[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?"),
}

_FARTHEST = 2.0**53

CATEGORY, TRAIT = "category", "trait"


def declared(cells: Texts, kind: str) -> Texts:
    """Mark a column as the kind that its file says it is. Any choice of its rows keeps the mark."""
    return cells.astype(np.dtype(object, metadata={"declared": kind}), copy=True)


def declared_kind(cells: Texts) -> str | None:
    """Return a column's mark, if it has one."""
    return cells.dtype.metadata["declared"] if cells.dtype.metadata else None


def is_missing(cells: Texts) -> Flags:
    """Flag the usual spellings of a missing value."""
    return np.fromiter((cell.lower() in MISSING_TEXTS for cell in cells), bool, len(cells))


def with_nines(cells: Texts) -> Floats:
    """Read numbers, with a point or a decimal comma; anything else gives NaN."""
    numbers = pd.to_numeric(cells, errors="coerce").astype(np.float64)
    others = np.flatnonzero(np.isnan(numbers))
    pointed = texts(cell.replace(",", ".") for cell in cells[others])
    numbers[others] = pd.to_numeric(pointed, errors="coerce")
    return np.where(np.isfinite(numbers), numbers, np.nan)


def as_numbers(cells: Texts) -> Floats:
    """Read numbers as `with_nines` does, but take -9 for missing."""
    numbers = with_nines(cells)
    return np.where(numbers == -9, np.nan, numbers)


def whole_positions(path: object, cells: list[str], ids: list[str], before: int) -> Indices:
    """Read the positions of some variants, which follow so many others. An unknown one is 0."""
    try:
        positions = np.array(cells, np.float64)
    except ValueError:
        positions = np.where(["," in cell for cell in cells], np.nan, as_numbers(texts(cells)))
    if np.isnan(positions).any():
        positions[is_missing(texts(cells))] = 0
    for at in np.flatnonzero(~(abs(positions) < _FARTHEST) | (positions != positions.round()))[:1]:
        raise InputError(
            f"{path}, variant {before + at + 1} ({ids[at]}): expected a whole number as its "
            f"position, but found {cells[at]!r}. Correct that line."
        )
    return positions.astype(np.int64).clip(0)


def canonical(cell: str) -> str:
    """Return a label as it is written, except that 1.0 is 1 and a missing value is empty."""
    if whole := _WHOLE_WITH_DECIMALS.fullmatch(cell):
        cell = whole[1] or whole[2]
    return "" if cell.lower() in MISSING_TEXTS else cell


def _folded(label: str) -> str:
    return " ".join(label.lower().split())


def as_labels(cells: Texts) -> Texts:
    """Return canonical labels. Those that differ only in case or spacing are spelled alike."""
    first_spelling: dict[str, str] = {}
    spellings = map(canonical, dict.fromkeys(cells))
    labels = [first_spelling.setdefault(_folded(label), label) for label in spellings]
    return texts(labels)[numbered(cells)]


def _exact_value(label: str) -> Decimal | None:
    pointed = label.replace(",", ".")
    if NUMBER.fullmatch(pointed) and not GROUPED[","].fullmatch(label):
        return Decimal(pointed)
    return None


def find_label(label: str, known: Iterable[str]) -> str | None:
    """Return the one of `known` that is `label` or, failing that, the only one of its value."""
    label, known = canonical(label), list(known)
    same = [each for each in known if _folded(each) == _folded(label)]
    if not same and (value := _exact_value(label)) is not None:
        same = [each for each in known if _exact_value(each) == value]
    return same[0] if len(same) == 1 else None


def are_codes(labels: Texts) -> bool:
    """Say whether digits spell dates, barcodes or padded codes, and not amounts."""
    present = set(labels) - {""}
    one_length = len(set(map(len, present))) == 1
    return one_length and all(map(str.isdigit, present)) and any(map(_CODE.fullmatch, present))
