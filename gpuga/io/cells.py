"""What the text in a table's cells means: a missing value, a number or a label."""

import re
from collections.abc import Iterable
from decimal import Decimal

import numpy as np
import pandas as pd

from gpuga.arrays import Flags, Floats, Texts, numbered, texts
from gpuga.errors import InputError

MISSING_TEXTS = frozenset({"", "na", "n/a", "#n/a", "nan", "null", ".", "?", "-9", "-9.0", "./."})

# Three zeros after the mark may be thousands, as in 52,000 or 52.000, and so they stay.
_WHOLE_WITH_DECIMALS = re.compile(r"(-?\d+)[.,](?:00?|0{4,})|(-?\d)\.000")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?([eE][+-]?\d{1,3})?")
_CODE = re.compile(r"0\d+|\d{8,}")
_GROUPED = {
    ",": re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?"),
    ".": re.compile(r"[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?"),
}
_SPACED = re.compile(r"[+-]?[1-9]\d{0,2}([ '\u2019\xa0\u202f]\d{3})+([.,]\d+)?")


def is_missing(cells: Texts) -> Flags:
    """Flag the usual spellings of a missing value."""
    return np.fromiter((cell.lower() in MISSING_TEXTS for cell in cells), bool, len(cells))


def as_numbers(cells: Texts) -> Floats:
    """Read numbers, with a point or a decimal comma; anything else, or missing, gives NaN."""
    numbers = pd.to_numeric(cells, errors="coerce").astype(np.float64)
    others = np.flatnonzero(np.isnan(numbers))
    pointed = texts(cell.replace(",", ".") for cell in cells[others])
    numbers[others] = pd.to_numeric(pointed, errors="coerce")
    return np.where(np.isfinite(numbers) & (numbers != -9), numbers, np.nan)


def _groups_thousands(mark: str, name: str, cells: list[str]) -> bool:
    """Say whether a comma or a point divides the thousands in a column of numbers."""
    marked = [cell for cell in cells if mark in cell]
    if not marked or not all(map(_GROUPED[mark].fullmatch, marked)):
        return False
    other = "." if mark == "," else ","
    if any(cell.count(mark) > 1 for cell in marked) or any(other in cell for cell in cells):
        return True
    # Whoever writes 900 without decimals does not write 52 as 52,000.
    whole = [abs(float(cell)) for cell in cells if mark not in cell and _NUMBER.fullmatch(cell)]
    if not whole:
        return False
    padded = any(cell.endswith("0") for cell in marked)
    if mark == "," and padded and max(whole) < 1000:
        return True
    if mark == ".":
        apart = max(whole) > 2 * abs(as_numbers(texts(marked))).max()
        if not (100 <= max(whole) < 1000 and (padded or apart)):
            return False
    raise InputError(
        f"Column {name} holds {marked[0]!r} beside whole numbers, so the {mark!r} could mark "
        "thousands or decimals. Write the column without thousands separators, and with a "
        "decimal point."
    )


def as_measurements(name: str, cells: Texts) -> Floats:
    """Read one column as `as_numbers` does, but allow for thousands separators."""
    distinct = list(dict.fromkeys(cells))
    plain = [re.sub(r"[^\d.,+-]", "", c) if _SPACED.fullmatch(c) else c for c in distinct]
    numeric = [cell for cell in plain if cell[-1:].isdigit() and cell.lower() not in MISSING_TEXTS]
    for mark in ",.":
        if _groups_thousands(mark, name, numeric):
            plain = [c.replace(mark, "") if _GROUPED[mark].fullmatch(c) else c for c in plain]
            break
    return as_numbers(texts(plain))[numbered(cells)]


def check_not_mistyped(name: str, cells: Texts, numbers: Floats, remedy: str) -> None:
    """Refuse a column of numbers with a stray word in it, which would pass for categories."""
    words = np.flatnonzero(np.isnan(numbers))
    words = words[~is_missing(cells[words])]
    if 0 < len(words) <= 0.1 * np.isfinite(numbers).sum() and len(np.unique(numbers)) > 10:
        raise InputError(
            f"Column {name} holds numbers, but person {words[0] + 1} has {cells[words[0]]!r}. "
            f"Correct it, write NA, or {remedy}."
        )


def canonical(cell: str) -> str:
    """Return a label as it is written, except that 1.0 is 1 and a missing value is empty."""
    if whole := _WHOLE_WITH_DECIMALS.fullmatch(cell):
        cell = whole[1] or whole[2]
    return "" if cell.lower() in MISSING_TEXTS else cell


def as_labels(cells: Texts) -> Texts:
    """Return canonical labels. Those that differ only in letter case take the first spelling."""
    first_spelling: dict[str, str] = {}
    spellings = map(canonical, dict.fromkeys(cells))
    labels = [first_spelling.setdefault(label.lower(), label) for label in spellings]
    return texts(labels)[numbered(cells)]


def _exact_value(label: str) -> Decimal | None:
    pointed = label.replace(",", ".")
    if _NUMBER.fullmatch(pointed) and not _GROUPED[","].fullmatch(label):
        return Decimal(pointed)
    return None


def find_label(label: str, known: Iterable[str]) -> str | None:
    """Return the one of `known` that is `label` or, failing that, the only one of its value."""
    label, known = canonical(label), list(known)
    same = [each for each in known if each.lower() == label.lower()]
    if not same and (value := _exact_value(label)) is not None:
        same = [each for each in known if _exact_value(each) == value]
    return same[0] if len(same) == 1 else None


def are_codes(labels: Texts) -> bool:
    """Say whether digits spell dates, barcodes or padded codes, and not amounts."""
    present = set(labels) - {""}
    one_length = len(set(map(len, present))) == 1
    return one_length and all(map(str.isdigit, present)) and any(map(_CODE.fullmatch, present))
