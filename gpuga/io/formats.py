"""Find the files behind `input`, and read them with the right reader."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gpuga.atomic import user_path
from gpuga.data.genotypes import Genotypes
from gpuga.data.planes import select_samples
from gpuga.errors import InputError, SettingsError
from gpuga.io import plink
from gpuga.io.chromosomes import infer_autosomes
from gpuga.io.genotype_table import read_genotype_table, refuse_variants_in_rows
from gpuga.io.ids import check_distinct, full_ids, no_ids
from gpuga.io.request import Request, concatenated, with_unique_names
from gpuga.io.table import check_table_fits, read_table
from gpuga.io.text import COMPRESSED, existing
from gpuga.settings import MAX_ROWS, MAX_SAMPLES

LARGE_TABLE_BYTES = 1 << 26
_SETS = {
    "bed": (".bed", ".bim", ".fam"),
    "pgen": (".pgen", ".pvar", ".psam"),
    "ped": (".ped", ".map"),
    "vcf": (".vcf",),
    "bcf": (".bcf",),
    "raw": (".raw",),
}
_TABLES = (".csv", ".tsv", ".txt")
_UNREADABLE = {
    ".xlsx": "Save the sheet as 'CSV UTF-8'",
    ".xls": "Save the sheet as 'CSV UTF-8'",
    ".bgen": "Convert it with plink2 --make-pgen",
    ".zip": "Unzip it",
}
_VARIANTS_IN_ROWS = {
    ".traw": "PLINK's .traw layout",
    ".tped": "PLINK's .tped layout",
    ".tfam": "part of PLINK's .tped layout",
    ".gen": "an Oxford .gen file",
}
_CHECKED_BYTES, _CHECKED_BYTES_IF_SELECTED = 1 << 20, 1 << 30
"""Sizes from which a set is checked first. A selection takes a pass over its list of variants."""


class FileSet(NamedTuple):
    """The files that hold one set of genotypes."""

    format: str
    files: list[Path]


def stem_and_ending(path: Path) -> tuple[str, str]:
    """Split a file's name before its format's ending, leaving out any compression's."""
    plain = path.with_suffix("") if path.suffix.lower() in COMPRESSED else path
    return plain.stem, plain.suffix.lower()


def _beside(prefix: Path, ending: str) -> Path | None:
    spellings = (
        spelled + packed for spelled in (ending, ending.upper()) for packed in ("", *COMPRESSED)
    )
    paths = (Path(f"{prefix}{each}") for each in spellings)
    return next(filter(os.path.isfile, paths), None)


def locate(name: str) -> FileSet:
    """Return the set that a file belongs to, or that a prefix names."""
    path = user_path(name)
    if not os.path.isfile(path):
        firsts = [endings[0] for endings in _SETS.values()]
        found = next(filter(None, (_beside(path, ending) for ending in (*firsts, *_TABLES))), None)
        path = existing(
            found or path, "input=, which takes a genotype file or the prefix of a PLINK set"
        )
    stem, ending = stem_and_ending(path)
    if ending in _UNREADABLE:
        raise InputError(f"{path}: {ending} files cannot be read. {_UNREADABLE[ending]} first.")
    if ending in _VARIANTS_IN_ROWS:
        raise refuse_variants_in_rows(path, f"{_VARIANTS_IN_ROWS[ending]}, with variants in rows")
    for kind, endings in _SETS.items():
        if ending in endings:
            prefix = path.with_name(stem)
            role = f"that {', '.join(stem + each for each in endings)} are in one folder"
            files = [path if each == ending else _beside(prefix, each) for each in endings]
            wanted = (file or f"{prefix}{each}" for file, each in zip(files, endings, strict=True))
            return FileSet(kind, [existing(file, role) for file in wanted])
    return FileSet("table", [path])


def locate_all(inputs: Sequence[str]) -> list[FileSet]:
    """Return the sets behind `input`."""
    if not inputs:
        raise SettingsError("No input was given. Add input=<file>, such as input=cohort.bed.")
    sets = [locate(name) for name in inputs]
    if len({each.files[0].resolve() for each in sets}) < len(sets):
        raise SettingsError("input lists the same genotypes twice. Name one file of each set.")
    return sets


def is_large_table(file_set: FileSet) -> bool:
    """Say whether a set is delimited text that cuDF would read faster than pandas."""
    is_text = file_set.format in ("table", "raw", "ped")
    return is_text and file_set.files[0].stat().st_size >= LARGE_TABLE_BYTES


def _check_set_fits(file_set: FileSet, request: Request) -> None:
    """Refuse what cannot fit from sizes, headers and counts of lines, without reading genotypes."""
    whole = not (request.variant_filters or request.sample_filter)
    if file_set.format in ("vcf", "bcf"):
        from gpuga.io.vcf import check_vcf_fits

        if whole:
            check_vcf_fits(file_set.files[0])
    elif file_set.format not in ("bed", "pgen"):
        check_table_fits(file_set.files[0], MAX_ROWS if request.sample_filter else MAX_SAMPLES)
    elif whole:
        plink.check_set_fits(file_set.files, file_set.format == "bed")
    else:
        plink.survey(file_set.files, request, multiallelic=file_set.format == "pgen")


def check_sets_fit(sets: Sequence[FileSet], request: Request) -> None:
    """Refuse large sets that cannot fit, before the time is spent to checksum or to read them."""
    for each in sets:
        size = sum(path.stat().st_size for path in each.files)
        selective = request.variant_filters or request.sample_filter
        if size >= (_CHECKED_BYTES_IF_SELECTED if selective else _CHECKED_BYTES):
            _check_set_fits(each, request)


def _read_set(file_set: FileSet, request: Request) -> Genotypes:
    if file_set.format in ("vcf", "bcf"):
        from gpuga.io.vcf import read_vcf

        return read_vcf(file_set.files, request)
    readers = {"bed": plink.read_bed, "pgen": plink.read_pgen, "ped": plink.read_ped}
    if file_set.format in readers:
        return readers[file_set.format](file_set.files, request)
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
            request.notes.add(sentence.format(count))
    variants = with_unique_names(genotypes.variants, request.notes)
    return replace(genotypes, variants=variants, autosomes=request.autosomes)


def read_sets(sets: Sequence[FileSet], request: Request) -> Genotypes:
    """Read sets that hold the same people, in any order, and join their variants."""
    each_set = [_read_set(each, request) for each in sets]
    first, label = each_set[0], sets[0].files[0]
    if len(each_set) == 1:
        return finished(first, label, request)
    ids = full_ids(first.samples)
    parts = []
    for genotypes, each in zip(each_set, sets, strict=True):
        if genotypes.samples.id_column is None:
            raise no_ids(each.files[0])
        check_distinct(genotypes.samples, each.files[0])
        own = {sample: at for at, sample in enumerate(full_ids(genotypes.samples))}
        if odd := own.keys() ^ set(ids):
            raise InputError(
                f"{each.files[0]} and {label} do not hold the same people: "
                f"{' '.join(min(odd)).strip()!r} is in only one. A list of inputs joins variants, "
                "such as one file for each chromosome."
            )
        order = np.array([own[sample] for sample in ids])
        in_order = (order == np.arange(len(order))).all()
        planes = genotypes.planes if in_order else select_samples(genotypes.planes, order)
        parts.append((genotypes.variants, planes))
    variants, planes = concatenated(label, len(ids), parts)
    return finished(replace(first, variants=variants, planes=planes), label, request)
