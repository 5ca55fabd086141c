"""Experimental crosses: genotypes that are written by parent, and R/qtl's rows of the map."""

import itertools
import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from gpuga.arrays import Flags, Floats, Indices, numbered, texts
from gpuga.genotypes import Variants
from gpuga.io.formats.tabular.allele_columns import same_stem
from gpuga.io.formats.tabular.kinds import Codes
from gpuga.io.request import Request
from gpuga.io.tables import names
from gpuga.io.tables.cells import as_numbers, is_missing
from gpuga.io.tables.table import Table

_CODE = re.compile(r"([A-Z])[/|]?([A-Z])?")
_ANSWERS = [{*"YN"}, {*"TF"}, {*"MF"}, {*"HL"}, {*"HML"}, {*"HNL"}]
"""Letters that a questionnaire has: yes or no, true or false, a sex, and high or low."""
_BASES, _UNKNOWN = {*"ACGT"}, {*"UNX"}
_SAMPLED, _STRAY_SHARE = 500, 0.01
_MOST_CENTIMORGANS = 10_000
_BASES_A_CENTIMORGAN = 1_000_000
_MAP_HEADINGS = (*names.CHROMOSOME, *names.POSITION, "cm", "")


class Mapped(NamedTuple):
    """A table without the rows of its map, and each column's place by them."""

    table: Table
    sites: Variants
    markers: Flags


def genetic_positions(numbers: Floats, request: Request) -> Indices:
    """Return a map's positions in bases, from 1. Small numbers are centimorgans."""
    if 0 < np.nanmax(numbers, initial=0) < _MOST_CENTIMORGANS:
        request.genetic_map = True
        request.notes.add("The map's positions are taken as centimorgans, each a million bases.")
        numbers = 1 + (numbers - np.nanmin(numbers, initial=0)) * _BASES_A_CENTIMORGAN
    return np.nan_to_num(numbers).round().astype(np.int64).clip(0)


def without_map(table: Table, request: Request) -> Mapped | None:
    """Take off R/qtl's row of chromosomes and any of positions, which are blank under traits."""
    if len(table) < 3 or names.key(table.column(0)[0]) not in _MAP_HEADINGS:
        return None
    chromosomes, positions, first = table.head(3)
    markers = chromosomes != ""
    markers[0] = False
    headings = itertools.compress(table.names, markers)
    if not markers.any() or any(map(names.is_no_marker, headings)) or not any(table.column(0)[1:]):
        return None
    numbers, order = as_numbers(positions[markers]), numbered(chromosomes[markers])
    placed = names.key(positions[0]) in _MAP_HEADINGS and not any(positions[1:][~markers[1:]])
    placed &= bool(2 * np.isfinite(numbers).sum() > len(numbers))
    # A person without an id or a trait has such a blank too, but has genotypes beside it.
    both = as_numbers(np.r_[chromosomes[markers], positions[markers][: placed * len(order)]])
    among_letters = np.isnan(as_numbers(first[markers])).all() and np.isfinite(both).mean() > 1 / 3
    in_runs = (np.diff(order) >= 0).all() and 2 * order.max() < len(order)
    if not (among_letters or (in_runs and (both > 2).any())):
        return None
    bases = np.zeros(len(markers), np.int64)
    if placed:
        bases[markers] = genetic_positions(numbers, request)
    sites = Variants.of(table.names, chromosomes, bases)
    return Mapped(table.rows(slice(1 + placed, len(table))), sites, markers)


def _letters_used(table: Table, markers: Flags | None) -> tuple[Counter[str], bool]:
    """Count the codes in the columns of letters, if most markers have such columns.

    Also says whether those columns come in pairs, as those of two alleles do.
    """
    if markers is None:
        unnamed = [not name and at > 1 for at, name in enumerate(table.names[:_SAMPLED])]
        named = [names.may_be_marker(name) for name in table.names[:_SAMPLED]]
        markers = np.logical_or(unnamed, named)
    columns = np.flatnonzero(markers)[:_SAMPLED]
    cells = table.head(_SAMPLED, columns)
    distinct, places = texts(dict.fromkeys(cells.ravel())), numbered(cells.ravel())
    upper = texts(cell.upper() for cell in distinct)
    short = np.array([bool(_CODE.fullmatch(cell)) for cell in upper], bool) & ~is_missing(upper)
    present = ~is_missing(upper) & (upper != "-")
    short, present = (each[places].reshape(cells.shape) for each in (short, present))
    lettered = 2 * short.sum(axis=0) > present.sum(axis=0)
    if 2 * lettered.sum() <= present.any(axis=0).sum():
        return Counter(), False
    pairs = sum(len(each) == 2 for each in same_stem(table, columns[lettered]).values())
    counts = Counter(upper[places].reshape(cells.shape)[short & lettered])
    return counts, 4 * pairs > lettered.sum()


def _single_letters(common: list[str], paired: bool, mapped: bool) -> Codes:
    """Read A, H and B, with R/qtl's partial C and D, or two other parents' initials."""
    if not mapped and ({*common} in _ANSWERS or (paired and "H" not in common)):
        return {}
    parents, unknown = [each for each in common if each not in {"H", *_UNKNOWN}], _UNKNOWN
    if "H" in common and "A" in common and ("B" in common or len(parents) == 1):
        parents, unknown = ["A", "B"], {*_UNKNOWN, "C", "D"}
    elif "H" in common and len(parents) == 1:  # a backcross does not show its other parent
        parents.append("A" if parents == ["B"] else "H")
    elif "N" in common and len(parents) == 1:
        parents.append("N")
    bases = "H" not in common and {*parents} <= _BASES and not mapped
    if len(parents) != 2 or {*common} - {*parents, "H", *unknown} or bases:
        return {}
    first, second = parents
    homozygotes = {first: (first, first), second: (second, second)}
    return dict.fromkeys(unknown, ("", "")) | homozygotes | {"H": (first, second)}


def _letter_pairs(common: list[str], mapped: bool) -> Codes:
    """Read pairs of two parents' initials, such as BB, BR and RR."""
    pairs = [{*each} - {*"/|"} for each in common]
    if not any(len(each) == 2 and "N" in each for each in pairs):  # NN alone is a missing call
        pairs = [each for each in pairs if each != {"N"}]
    parents = set[str]().union(*pairs)
    if len(parents) != 2 or (parents <= {*_BASES, *"BDI"} and not mapped) or parents in _ANSWERS:
        return {}
    if not any(len(each) == 1 for each in pairs):  # no homozygote, as with WT
        return {}
    if "N" in parents and parents & _BASES and not mapped:  # half a call
        return {}
    return {a + joint + b: (a, b) for a in parents for b in parents for joint in ("", "/", "|")}


def cross_codes(table: Table, markers: Flags | None, request: Request) -> Codes:
    """Return the two alleles of each code, if the table has a cross's codes or the user's own."""
    if request.table.codes:
        first, mixed, second = map(str.upper, request.table.codes)
        return {first: ("A", "A"), mixed: ("A", "B"), second: ("B", "B")}
    counts, paired = _letters_used(table, markers)
    for code in request.table.missing:
        counts.pop(code.upper(), None)
    common = [code for code, count in counts.items() if count > _STRAY_SHARE * counts.total()]
    if not common:
        return {}
    if all(len(code) == 1 for code in common):
        return _single_letters(sorted(common), paired, markers is not None)
    return _letter_pairs(common, markers is not None)
