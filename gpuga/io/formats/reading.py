"""Read sets of files, each with its format's reader, and join them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from gpuga.arrays import Indices
from gpuga.errors import InputError
from gpuga.genotypes import Calls, Genotypes, Samples, Variants
from gpuga.io.chromosomes import infer_autosomes
from gpuga.io.formats import plink
from gpuga.io.formats.bgen import read_bgen
from gpuga.io.formats.collecting import concatenated
from gpuga.io.formats.file_sets import FileSet
from gpuga.io.formats.pgen import read_pgen
from gpuga.io.formats.tabular.genotype_table import read_genotype_table
from gpuga.io.formats.tabular.variant_rows import describes_variants
from gpuga.io.formats.transposed import read_gen, read_tped
from gpuga.io.formats.variant_names import with_unique_names
from gpuga.io.request import Request
from gpuga.io.tables.ids import check_distinct, full_ids, no_ids
from gpuga.io.tables.layout import find_layout
from gpuga.io.tables.table import check_table_fits, read_table
from gpuga.io.workbooks import file_of
from gpuga.notes import Count
from gpuga.settings import MAX_ROWS, MAX_SAMPLES

LARGE_TABLE_BYTES = 1 << 26
_READERS = {
    "bed": plink.read_bed,
    "ped": plink.read_ped,
    "pgen": read_pgen,
    "tped": read_tped,
    "bgen": read_bgen,
    "gen": read_gen,
}
_CHECKED_BYTES, _CHECKED_BYTES_IF_SELECTED = 1 << 20, 1 << 30
"""Sizes from which a set is checked first. A selection takes a pass over its list of variants."""


def is_large_table(file_set: FileSet) -> bool:
    """Say whether a set is delimited text that cuDF would read faster than pandas."""
    is_text = file_set.format in ("table", "raw", "ped", "tped", "gen")
    return is_text and file_of(file_set.files[0]).stat().st_size >= LARGE_TABLE_BYTES


def _may_list_variants(file_set: FileSet, request: Request) -> bool:
    if file_set.format != "table" or request.table.rows != "auto":
        return request.table.rows == "variants"
    return any(map(describes_variants, find_layout(file_set.files[0]).first.cells[:2]))


def _check_set_fits(file_set: FileSet, request: Request) -> None:
    """Refuse what cannot fit from sizes, headers and counts of lines, without reading genotypes."""
    whole = not (request.variant_filters or request.sample_filter)
    if file_set.format in ("vcf", "bcf"):
        from gpuga.io.formats.vcf.files import check_vcf_fits

        if whole:
            check_vcf_fits(file_set.files[0])
    elif file_set.format in ("tped", "gen", "bgen"):
        return
    elif file_set.format not in ("bed", "pgen"):
        of_people = not (request.sample_filter or _may_list_variants(file_set, request))
        check_table_fits(file_set.files[0], MAX_SAMPLES if of_people else MAX_ROWS)
    elif whole:
        plink.check_set_fits(file_set.files, file_set.format == "bed")
    else:
        plink.survey(file_set.files, request, multiallelic=file_set.format == "pgen")


def check_sets_fit(sets: Sequence[FileSet], request: Request) -> None:
    """Refuse large sets that cannot fit, before the time is spent to checksum or to read them."""
    for each in sets:
        size = sum(file_of(path).stat().st_size for path in each.files)
        selective = request.variant_filters or request.sample_filter
        if size >= (_CHECKED_BYTES_IF_SELECTED if selective else _CHECKED_BYTES):
            _check_set_fits(each, request)


def _read_set(file_set: FileSet, request: Request) -> Genotypes:
    if file_set.format in ("vcf", "bcf"):
        from gpuga.io.formats.vcf.files import read_vcf

        return read_vcf(file_set.files, request)
    if file_set.format in _READERS:
        return _READERS[file_set.format](file_set.files, request)
    (path,) = file_set.files
    return read_genotype_table(read_table(path, frames=request.frames), request)


def finished(genotypes: Genotypes, label: object, request: Request) -> Genotypes:
    """Check the ids, settle what the chromosomes are, and log what the reader counted."""
    check_distinct(genotypes.samples, label)
    if request.autosomes is None:
        request.autosomes = infer_autosomes(request.chromosomes)
        # A region was chosen as if the chromosomes were human, and they may not be.
        if not (chosen := request.chosen_variants(genotypes.variants)).all():
            genotypes = genotypes.with_variants(chosen)
    for sentence, count in request.tallies.items():
        if count:
            request.notes.add(sentence.format(Count(count)))
    variants = with_unique_names(genotypes.variants, request.notes)
    genotypes = replace(genotypes, variants=variants, genetic_map=request.genetic_map)
    return replace(genotypes, autosomes=request.autosomes)


def _order_of(own: Samples, first: Samples, label: Path, first_label: Path) -> Indices:
    """Return where a set has each of the first set's people."""
    if own.id_column is None:
        raise no_ids(label)
    check_distinct(own, label)
    rows, ids = {sample: at for at, sample in enumerate(full_ids(own))}, full_ids(first)
    if odd := rows.keys() ^ set(ids):
        raise InputError(
            f"{label} and {first_label} do not hold the same people: "
            f"{' '.join(min(odd)).strip()!r} is in only one. A list of inputs joins variants, "
            "such as one file for each chromosome."
        )
    return np.array([rows[sample] for sample in ids])


def read_sets(sets: Sequence[FileSet], request: Request) -> Genotypes:
    """Read sets that hold the same people, in any order, and join their variants."""
    read, label = [_read_set(sets[0], request)], sets[0].files[0]
    if len(sets) == 1:
        return finished(read[0], label, request)
    samples, from_plink = read[0].samples, read[0].from_plink

    def parts() -> Iterator[tuple[Variants, Calls]]:
        for each in sets:
            genotypes = read.pop() if read else _read_set(each, request)
            order = _order_of(genotypes.samples, samples, each.files[0], label)
            if (order != np.arange(len(order))).any():
                genotypes = genotypes.with_samples(order)
            yield genotypes.variants, genotypes.calls

    joined = concatenated(label, samples, parts())
    return finished(replace(joined, from_plink=from_plink), label, request)
