"""Stretches of the genome, and the variants that lie in them."""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gpuga.arrays import Flags, Indices, Texts, texts
from gpuga.errors import InputError, SettingsError
from gpuga.genotypes import Variants
from gpuga.io.chromosomes import rows_by_chromosome
from gpuga.io.tables.layout import BLANKS
from gpuga.io.text import list_file, open_text

_FARTHEST = 2**53
_REGION = re.compile(r"([^:\s,]+)(?::(\d[\d,_]*)-(\d[\d,_]*))?")
_THOUSANDS = re.compile(r"(?<=[:-])\d{1,3}(,\d{3})+(?![\d:])")
_POSITION = re.compile(r"\d+(\.00?)?|\d(\.\d+)?[eE]\+?\d\d?|\d{1,3}(,\d{3})+")
"""A whole number, also as R (1e+05), pandas (100000.0) and genome browsers (100,000) write it."""
_NOT_A_ROW = re.compile(r"#|(track|browser)\b")


class Regions(NamedTuple):
    """Stretches that count from 1, and hold both of their ends."""

    chromosomes: Texts
    starts: Indices
    stops: Indices

    @classmethod
    def of(cls, rows: Iterable[tuple[Any, ...]]) -> Regions:
        """Take rows that begin with a chromosome, a start and a stop."""
        listed = list(rows)
        ends = np.array([[min(end, _FARTHEST) for end in row[1:3]] for row in listed], np.int64)
        return cls(texts(row[0] for row in listed), *ends.reshape(-1, 2).T)

    def where(self, kept: Any) -> Regions:
        """Return some of them."""
        return Regions(self.chromosomes[kept], self.starts[kept], self.stops[kept])

    def merged(self, autosomes: int) -> dict[str, tuple[Indices, Indices]]:
        """Return each plain chromosome's starts and stops, in order and without overlaps."""
        found, order = {}, np.argsort(self.starts, kind="stable")
        for name, rows in rows_by_chromosome(self.chromosomes[order], autosomes).items():
            starts, stops = self.starts[order[rows]], np.maximum.accumulate(self.stops[order[rows]])
            apart = starts[1:] > stops[:-1]
            found[name] = starts[np.r_[True, apart]], stops[np.r_[apart, True]]
        return found

    def hold(self, variants: Variants, autosomes: int) -> Flags:
        """Flag the variants that lie in any of them."""
        held, merged = np.zeros(len(variants), bool), self.merged(autosomes)
        for name, rows in rows_by_chromosome(variants.chromosomes, autosomes).items():
            if name in merged:
                (starts, stops), positions = merged[name], variants.positions[rows].clip(0)
                last = np.searchsorted(starts, positions, "right") - 1
                held[rows] = (last >= 0) & (positions <= stops[last])
        return held


def split_lines(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Yield the number and the cells of each line that is not blank."""
    with open_text(path) as stream:
        for number, line in enumerate(stream, 1):
            if line.strip(BLANKS):
                divider = next((each for each in "\t;," if line.count(each) > 1), None)
                cells = [cell.strip(' "\n') for cell in line.split(divider)]
                spaced = " " in cells[0] and cells[0].split()[1].isdecimal()
                yield number, line.split() if spaced else cells


def ends_of(start: str, stop: str) -> tuple[int, int] | None:
    """Return a stretch's ends, if both are whole numbers and they are in rising order."""
    if not (_POSITION.fullmatch(start) and _POSITION.fullmatch(stop)):
        return None
    first, last = (Decimal(each.replace(",", "")) for each in (start, stop))
    whole = first == int(first) and last == int(last)
    return (int(first), int(last)) if whole and first <= last else None


def bed_rows(path: Path) -> list[tuple[str, int, int, str]]:
    """Return a BED file's stretches, each with any name. BED counts its starts from 0."""
    rows = list[tuple[str, int, int, str]]()
    for number, cells in split_lines(path):
        if _NOT_A_ROW.match(cells[0]):
            continue
        if len(cells) > 2 and (ends := ends_of(cells[1], cells[2])):
            rows.append((cells[0], ends[0] + 1, ends[1], "".join(cells[3:4])))
        elif rows or any(cell[:1].isdigit() for cell in cells[1:3]):  # and so no title or header
            raise InputError(
                f"{path}, line {number}: expected a chromosome, and then a start and an end in "
                f"rising order, as BED has them, but found {' '.join(cells[:3])[:60]!r}. Correct "
                "that line."
            )
    if not rows:
        raise InputError(f"{path} lists no stretch as a chromosome, a start and an end.")
    return rows


def read_regions(entries: list[str]) -> Regions:
    """Return the stretches that `select.region` spells out, or lists in a BED file."""
    if path := list_file(entries):
        return Regions.of(bed_rows(path))
    # Commas divide both the stretches and the thousands of a position.
    text = _THOUSANDS.sub(lambda found: found[0].replace(",", ""), ",".join(entries))
    rows = []
    for entry in text.split(","):
        if not (found := _REGION.fullmatch(entry.strip())) or entry.lower().endswith(".bed"):
            raise SettingsError(
                "select.region takes stretches such as 10 or 10:2000000-3000000, or a BED file "
                f"that exists; received {entry!r}."
            )
        ends = found[2] or "0", found[3] or str(_FARTHEST)
        rows.append((found[1], *(int(end.replace("_", "")) for end in ends)))
    return Regions.of(rows)
