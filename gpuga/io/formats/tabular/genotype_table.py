"""Tables with a row for each person: allele counts, letter pairs, or two columns a variant."""

import itertools
import re
from dataclasses import replace

import numpy as np

from gpuga.arrays import Flags, Indices, blocks
from gpuga.errors import InputError
from gpuga.genotypes import Genotypes, Variants
from gpuga.io.formats.alleles import NO_ALLELE, allele_numbers, from_allele_pairs
from gpuga.io.formats.collecting import Parts, collected
from gpuga.io.formats.dosages import Dosages
from gpuga.io.formats.tabular.crosses import cross_codes, without_map
from gpuga.io.formats.tabular.kinds import Cells, Kind
from gpuga.io.formats.tabular.roles import Form, Roles, column_roles
from gpuga.io.formats.tabular.summaries import without_footnotes, without_summaries
from gpuga.io.formats.tabular.variant_rows import has_variants_in_rows, turned
from gpuga.io.request import Request
from gpuga.io.tables import names
from gpuga.io.tables.cells import MISSING_TEXTS, TRAIT
from gpuga.io.tables.ids import samples_of
from gpuga.io.tables.table import Table
from gpuga.notes import abridged

_RAW_COLUMNS = ["fid", "iid", "pat", "mat", "sex", "phenotype"]
_RAW_NAME = re.compile(r"(.+)_([^_]+?)(?:\(/(.+)\))?")
_NO_TRAITS = (*names.PERSON, *names.FAMILY, *names.SEX, *names.PARENTS, "", "pgm")
_HALVED = "Genotypes are written 0, 0.5 and 1, and are read as 0, 1 and 2."


def from_allele_columns(table: Table, sites: Variants, pairs: Indices, request: Request) -> Parts:
    """Yield the variants of sites whose alleles stand in the [site, 2] columns `pairs`."""
    absent = NO_ALLELE | {text.upper() for text in (*MISSING_TEXTS, *request.table.missing)}
    seen = set(table.vocabulary[np.unique(table.codes(pairs[:100].ravel()))])
    if {text.upper() for text in seen} - absent == {"1"}:
        absent -= {"0"}  # the alleles are 0 and 1
    numbers, alleles = allele_numbers(table.vocabulary, absent)
    for block in blocks(len(sites), len(table)):
        first, second = (numbers[table.codes(columns)].T for columns in pairs[block].T)
        yield from from_allele_pairs(sites[block], first, second, alleles, request)


def _from_letters(
    table: Table, cells: Cells, sites: Variants, columns: Indices, request: Request
) -> Parts:
    for block in blocks(len(columns), len(table)):
        codes = table.codes(columns[block]).T
        first, second = (np.ascontiguousarray(half)[codes] for half in cells.halves.T)
        yield from from_allele_pairs(sites[columns[block]], first, second, cells.alleles, request)


def _raw_variants(headings: list[str]) -> Variants:
    """Split PLINK's names, such as rs1_A or rs1_A(/G), into ids and alleles."""
    parts = [
        found.groups("") if (found := _RAW_NAME.fullmatch(name)) else (name, "", "")
        for name in headings
    ]
    ids, counted, other = np.array(parts, object).reshape(-1, 3).T
    return replace(Variants.of(ids), counted=np.where(counted == "0", "", counted), other=other)


def _parts(table: Table, cells: Cells, roles: Roles, sites: Variants, request: Request) -> Parts:
    """Yield the variants in the table's order, taking neighbours of one form together."""
    dosages = np.where(cells.kinds < Kind.PAIR, cells.numbers, np.nan).astype(np.float32)
    dosages *= 2 if roles.halved else 1
    used = np.flatnonzero(roles.forms != Form.NONE)
    for form, run in itertools.groupby(used.tolist(), roles.forms.__getitem__):
        columns = np.array(list(run))
        if form == Form.LETTERS:
            yield from _from_letters(table, cells, sites, columns, request)
        elif form == Form.ALLELE:
            if firsts := [at for at in columns.tolist() if at in roles.pairs]:
                ids, seconds = zip(*(roles.pairs[at] for at in firsts), strict=True)
                pairs = np.c_[firsts, seconds]
                yield from from_allele_columns(table, Variants.of(ids), pairs, request)
        else:
            variants = sites[columns]
            chosen = np.flatnonzero(request.chosen_variants(variants))
            for block in blocks(len(chosen), len(table)):
                values = np.ascontiguousarray(dosages[table.codes(columns[chosen[block]])].T)
                yield variants[chosen[block]], Dosages(values)


def _check_header(table: Table) -> None:
    """Refuse a table that has none."""
    headings = Cells(np.array(table.names[:1000], object), []).kinds
    named = np.array([bool(name) for name in table.names[:1000]])
    like_genotypes = np.count_nonzero(named & (headings <= Kind.PAIR))
    if like_genotypes > max(2, named.sum() / 2) and table.first_of(names.HEADINGS) is None:
        raise InputError(
            f"{table.label}: the line above line {table.lines[0]} holds genotypes, not names. "
            f"Add a header with {len(table.names):,} names, one for each column."
        )


def _check_not_bimbam(table: Table) -> None:
    """Refuse BIMBAM's mean genotypes, whose rows hold a name, two alleles and dosages."""
    kinds = Cells(np.array(table.names[1:1000], object), []).kinds
    if len(kinds) > 4 and (kinds[:2] == Kind.BASE).all() and (kinds[2:] < Kind.PAIR).all():
        raise InputError(
            f"{table.label} is a BIMBAM file of mean genotypes, as GEMMA reads, which lacks the "
            "people's ids. Add a first line with SNP, A1, A2 and then the ids of its "
            f"{len(table.names) - 3:,} people."
        )


def _by_person(table: Table, request: Request) -> tuple[Table, Variants, Flags | None, bool]:
    """Return a table with a row for each person, and the variant that each column would be.

    Also returns the columns of genotypes if the format fixes them, and whether it is R/qtl's.
    """
    columns = np.arange(len(table.names))
    if table.keys[:6] == _RAW_COLUMNS:
        additive = [not name.endswith("_HET") for name in table.names]
        return table, _raw_variants(table.names), (columns >= 6) & additive, False
    if request.table.rows != "variants" and (mapped := without_map(table, request)):
        return *mapped, True
    if table.keys[0] in names.PERSON and table.names[1:3] == ["", ""]:  # R/qtl's, on its side
        table = replace(table, names=["marker", "chr", "cM", *table.names[3:]])
    if not has_variants_in_rows(table, request):
        return table, Variants.of(table.names), None, False
    table, sites, certain = turned(table, request)
    if not certain:
        request.notes.add("The table has a row for each variant, and a column for each person.")
    return table, sites, np.arange(len(sites)) > 0 if certain else None, False


def _as_cross(table: Table, others: list[int]) -> Table:
    """Take a cross's other columns for its traits, in which a dash is missing, as in R/qtl."""
    traits = [table.names[at] for at in others if table.keys[at] not in _NO_TRAITS]
    vocabulary = np.where(table.vocabulary == "-", "", table.vocabulary)
    return replace(table, vocabulary=vocabulary, kinds=dict.fromkeys(traits, TRAIT))


def read_genotype_table(table: Table, request: Request) -> Genotypes:
    """Tell a table's genotype columns from its others, and read them."""
    raw = table.keys[:6] == _RAW_COLUMNS
    _check_not_bimbam(table)
    if not request.table.genotypes and request.table.rows == "auto":
        _check_header(table)
    table, sites, fixed, mapped = _by_person(without_summaries(table, request), request)
    codes = {} if fixed is not None and not mapped else cross_codes(table, fixed, request)
    cells = Cells(table.vocabulary, request.table.missing, codes)
    roles = column_roles(table, cells, request, fixed)
    table = without_footnotes(table, np.flatnonzero(roles.forms), request)
    others = np.flatnonzero(roles.forms == Form.NONE).tolist()
    if codes:
        read = [f"{code} as {a}/{b}" for code, (a, b) in codes.items() if a and code.isalnum()]
        request.notes.add(f"Genotypes are read by their codes: {', '.join(sorted(read))}.")
    if mapped or (codes and not request.table.codes):
        table = _as_cross(table, others)
    listed = abridged([table.heading(at) for at in others], 30)
    if len(others) == len(table.names) and not request.mixed:
        raise InputError(
            f"{table.label} has no column of genotypes (0, 1 and 2, or letter pairs such as AG). "
            f"It needs a row for each person and a column for each variant, and has: {listed}. "
            "If the genotypes have other codes, give them as table.codes."
        )
    if others and not request.mixed:
        request.notes.add(f"Columns that are not genotypes, and are not searched: {listed}.")
    if roles.passed_over:
        request.notes.add(
            f"The cells of {abridged(roles.passed_over, 30)} could be genotypes, but the names are "
            "unlike the markers'. To search them, list the markers in table.genotypes."
        )
    if roles.halved:
        request.notes.add(_HALVED)
    samples = samples_of(table, others, request.table.id)
    parts = _parts(table, cells, roles, sites, request)
    return replace(collected(table.label, samples, parts, request), from_plink=raw)
