"""PLINK's lists of variants (.bim, .map and .pvar), read a part at a time."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from gpuga.errors import InputError
from gpuga.genotypes import Variants
from gpuga.io.request import Request
from gpuga.io.tables.cells import whole_positions
from gpuga.io.tables.layout import wrong_length
from gpuga.io.text import open_text, whole_lines

BIM_COLUMNS = ("CHROM", "ID", "CM", "POS", "ALT", "REF")
MAP_COLUMNS = BIM_COLUMNS[:4]
_CHUNK_CHARACTERS = 1 << 22
_LINE_END = "\0"


def _columns_of(
    path: Path, text: str, line: int, width: int, usual_line: int, separator: str | None
) -> list[list[str]]:
    """Split whole lines, of which the first is number `line`, into `width` columns."""
    # One split of the whole text is several times as fast as one for each line.
    joint = separator or " "
    cells = text.replace("\n", joint + _LINE_END + joint).split(separator)
    lines = text.count("\n")
    del cells[lines * (width + 1) :]
    if cells[width :: width + 1] == [_LINE_END] * lines and _LINE_END not in text:
        return [cells[at :: width + 1] for at in range(width)]
    rows = []
    for number, content in enumerate(text.split("\n"), line):
        if content.strip():
            rows.append(row := content.split(separator))
            if len(row) != width:
                raise wrong_length(path, number, len(row), width, usual_line)
    return [[row[at] for row in rows] for at in range(width)]


def read_sites(path: Path, plain_columns: tuple[str, ...], request: Request) -> Iterator[Variants]:
    """Yield a file's sites in parts. `plain_columns` are those of a file without a header.

    REF is given as the reference allele unless INFO flags it as provisional (PR).
    """
    with open_text(path) as stream:
        first_line, text = 1, stream.readline()
        while text and (text.startswith("##") or not text.strip()):
            request.read_header(text)
            first_line, text = first_line + 1, stream.readline()
        fields, line = text.split(), first_line
        separator = "\t" if "INFO" in fields and "\t" in text else None
        columns = list(plain_columns)
        if text.startswith("#CHROM"):
            columns, text, line = [name.lstrip("#") for name in fields], "", line + 1
            if lacking := set(plain_columns) - {"CM", *columns}:
                raise InputError(f"{path}, line {first_line}: the header lacks {min(lacking)}.")
        elif len(fields) == len(columns) - 1:
            columns.remove("CM")
        elif len(fields) != len(columns):
            raise InputError(
                f"{path}, line {line}: expected {len(columns)} fields ({', '.join(columns)}), "
                f"but found {len(fields)}."
            )
        count = 0
        for lines in whole_lines(stream, _CHUNK_CHARACTERS, text):
            split = _columns_of(path, lines, line, len(columns), first_line, separator)
            cells = dict(zip(columns, split, strict=True))
            alleles = [np.array(cells.get(name, ""), object) for name in ("ALT", "REF")]
            alleles = [np.where((each == "0") | (each == "."), "", each) for each in alleles]
            positions = whole_positions(path, cells["POS"], cells["ID"], count)
            sites = Variants.of(cells["ID"], cells["CHROM"], positions, *alleles)
            sites.reference[:] = sites.other
            sites.reference[["PR" in each.split(";") for each in cells.get("INFO", ())]] = ""
            yield sites
            line += lines.count("\n")
            count += len(cells["ID"])
