"""Columns of measurements: their thousands separators, and the codes that stand for no value."""

import itertools
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from gpuga.arrays import Flags, Floats, Texts, numbered, texts
from gpuga.errors import InputError
from gpuga.io.tables.cells import GROUPED, NUMBER, as_numbers, is_missing, with_nines

_SPACED = re.compile(r"[+-]?[1-9]\d{0,2}([ '\u2019\xa0\u202f]\d{3})+([.,]\d+)?")
_FRACTION = re.compile(r"[+-]?\d+([.,])\d+")
_IN_DOUBT = {mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}[{mark}]\d{{3}}") for mark in ",."}
_NINES = re.compile(r"-?9+(\.9+)?")
_CODE = re.compile(r"-?(9+(\.9+)?|88+|77+|9+[78])|-[1-8]")
"""What surveys and programs write for a missing value."""
NO_CODES = "none"
"""In a list of missing codes, this says that numbers which look like codes are values."""


def decimal_marks(vocabulary: Texts) -> set[str]:
    """Return the marks of a table's numbers that can only be fractions."""
    fractions = filter(None, map(_FRACTION.fullmatch, vocabulary))
    return {each[1] for each in fractions if not GROUPED[each[1]].fullmatch(each[0])}


def mark_in_doubt(cells: Texts) -> str | None:
    """Return the comma or point of a column such as 3,350, where it could be read either way."""
    marked = [cell for cell in set(cells) if len(cell) > 1 and ("," in cell or "." in cell)]
    fitting = (mark for mark, pattern in _IN_DOUBT.items() if all(map(pattern.fullmatch, marked)))
    return next(fitting, None) if marked else None


def _groups_thousands(mark: str, name: str, cells: list[str]) -> bool:
    """Say whether a comma or a point divides the thousands in a column of numbers."""
    marked = [cell for cell in cells if mark in cell]
    if not marked or not all(map(GROUPED[mark].fullmatch, marked)):
        return False
    other = "." if mark == "," else ","
    if any(cell.count(mark) > 1 for cell in marked) or any(other in cell for cell in cells):
        return True
    # Whoever writes 900 without decimals does not write 52 as 52,000.
    whole = [abs(float(cell)) for cell in cells if mark not in cell and NUMBER.fullmatch(cell)]
    padded = any(cell.endswith("0") for cell in marked)
    if mark == "," and padded and whole and max(whole) < 1000:
        return True
    if mark == ".":
        apart = whole and max(whole) > 2 * abs(as_numbers(texts(marked))).max()
        if not (whole and 100 <= max(whole) < 1000 and (padded or apart)):
            return False
    raise InputError(
        f"Column {name} holds {marked[0]!r}, in which the {mark!r} could mark thousands or "
        "decimals. Write the column without thousands separators, and with a decimal point."
    )


def as_amounts(name: str, cells: Texts) -> Floats:
    """Read one column's numbers, with any thousands separators. -9 is a number like the others."""
    distinct = list(dict.fromkeys(cells))
    plain = [re.sub(r"[^\d.,+-]", "", c) if _SPACED.fullmatch(c) else c for c in distinct]
    numeric = [cell for cell in plain if cell[-1:].isdigit() and cell not in ("-9", "-9.0")]
    for mark in ",.":
        if _groups_thousands(mark, name, numeric):
            plain = [c.replace(mark, "") if GROUPED[mark].fullmatch(c) else c for c in plain]
            break
    return with_nines(texts(plain))[numbered(cells)]


def stray_nines(amounts: Floats) -> Flags:
    """Flag -9, -99, -999 and the like where they lie below anything that the values reach."""
    nines = [each for each in pd.unique(amounts[amounts <= -9]) if _NINES.fullmatch(f"{each:.12g}")]
    rest = amounts[~np.isnan(amounts) & ~np.isin(amounts, nines)]
    reach = rest.min() - np.ptp(rest) / 4 if len(rest) and rest.min() < 0 else 0
    return np.isin(amounts, [each for each in nines if each < reach])


def as_measurements(name: str, cells: Texts) -> Floats:
    """Read one column's numbers, with NaN for text, for what is missing and for stray nines."""
    amounts = as_amounts(name, cells)
    return np.where(stray_nines(amounts), np.nan, amounts)


def without_codes(cells: Texts, codes: Sequence[str]) -> Texts:
    """Blank the cells that hold one of some missing codes, as text or as a number."""
    if not codes:
        return cells
    lowered = texts(code.lower() for code in codes if code != NO_CODES)
    coded = np.isin(texts(cell.lower() for cell in cells), lowered)
    blanked = cells.copy()
    blanked[coded | np.isin(with_nines(cells), with_nines(lowered))] = ""
    return blanked


def _suspects(amounts: Floats, least: int) -> list[float]:
    """Return the numbers at either end that look like codes and lie apart from all the others.

    Their gap must be twice any among the others, and half of the others' range. For a number that
    one person has, or a 9, it must be twice that range, since a skewed count often ends so.
    """
    values, counts = np.unique(amounts[~np.isnan(amounts)], return_counts=True)

    def is_code(value: float) -> bool:
        return _CODE.fullmatch(f"{value:.12g}") is not None

    below, above = (len([*itertools.takewhile(is_code, each)]) for each in (values, values[::-1]))
    # The fewest values are kept that can be, so that 888 is found beside 999.
    cuts = itertools.product(range(below + 1), range(len(values) - above, len(values) + 1))
    for start, stop in sorted(cuts, key=lambda cut: cut[1] - cut[0]):
        if len(rest := values[start:stop]) < 2 or len(rest) == len(values):
            continue
        ends = (start - 1, rest[0], counts[:start].sum()), (stop, rest[-1], counts[stop:].sum())
        if all(
            people >= least
            and (gap := abs(values[at] - edge)) > 2 * np.diff(rest).max()
            and gap >= np.ptp(rest) * (2 if people == 1 or values[at] == 9 else 0.5)
            for at, edge, people in ends
            if people
        ):
            return [*values[:start], *values[stop:]]
    return []


def check_no_codes(
    amounts: Floats, where: str, setting: str, listed: Sequence[str], least: int = 1
) -> None:
    """Ask about numbers such as 999 that lie far from the others, if `least` people have one."""
    if NO_CODES in listed or not (suspects := _suspects(amounts, least)):
        return
    rest = amounts[~np.isin(amounts, suspects)]
    codes = [f"{each:.12g}" for each in suspects]
    raise InputError(
        f"{where} holds {' and '.join(codes)}, far from its other values ({np.nanmin(rest):g} to "
        f"{np.nanmax(rest):g}). If that marks a missing value, add {setting}="
        f"[{','.join([*listed, *codes])}]; if it is a value, add {setting}="
        f"[{','.join([*listed, NO_CODES])}]."
    )


def check_not_mistyped(name: str, cells: Texts, numbers: Floats, remedy: str) -> None:
    """Refuse a column of numbers with a stray word in it, which would pass for categories."""
    words = np.flatnonzero(is_word(cells, numbers))
    if 0 < len(words) <= 0.1 * np.isfinite(numbers).sum() and len(np.unique(numbers)) > 10:
        raise InputError(
            f"Column {name} holds numbers, but person {words[0] + 1} has {cells[words[0]]!r}. "
            f"Correct it, write NA, or {remedy}."
        )


def is_word(cells: Texts, numbers: Floats) -> Flags:
    """Flag the cells that gave no number, and are no way to write a missing value either."""
    words = np.isnan(numbers)
    words[words] = ~is_missing(cells[words]) & np.isnan(with_nines(cells[words]))
    return words
