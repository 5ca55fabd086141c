"""Find the files behind `input`, and read them with the right reader."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from gpuga.cohort.cohort import People
from gpuga.cohort.planes import select_people
from gpuga.errors import InputError, SettingsError
from gpuga.io import plink
from gpuga.io.genotype_table import read_genotype_table
from gpuga.io.source import Request, Source, collected, with_unique_names
from gpuga.io.table import read_table
from gpuga.io.text import COMPRESSED, existing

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
    return next((path for each in spellings if (path := Path(f"{prefix}{each}")).is_file()), None)


def locate(name: str) -> FileSet:
    """Return the set that a file belongs to, or that a prefix names."""
    path = Path(name).expanduser()
    if not path.is_file():
        firsts = [endings[0] for endings in _SETS.values()]
        found = next(filter(None, (_beside(path, ending) for ending in (*firsts, *_TABLES))), None)
        path = existing(
            found or path, "input=, which takes a genotype file or the prefix of a PLINK set"
        )
    stem, ending = stem_and_ending(path)
    if ending in _UNREADABLE:
        raise InputError(f"{path}: {ending} files cannot be read. {_UNREADABLE[ending]} first.")
    for kind, endings in _SETS.items():
        if ending in endings:
            prefix = path.with_name(stem)
            role = f"that {', '.join(stem + each for each in endings)} are in one folder"
            files = [path if each == ending else _beside(prefix, each) for each in endings]
            return FileSet(
                kind,
                [
                    existing(file or f"{prefix}{each}", role)
                    for file, each in zip(files, endings, strict=True)
                ],
            )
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
    return (
        file_set.format in ("table", "raw", "ped")
        and file_set.files[0].stat().st_size >= LARGE_TABLE_BYTES
    )


def _read_set(file_set: FileSet, request: Request) -> Source:
    if file_set.format in ("vcf", "bcf"):
        from gpuga.io.vcf import read_vcf

        return read_vcf(file_set.files, request)
    readers = {"bed": plink.read_bed, "pgen": plink.read_pgen, "ped": plink.read_ped}
    if file_set.format in readers:
        return readers[file_set.format](file_set.files, request)
    (path,) = file_set.files
    return read_genotype_table(read_table(path, frames=request.frames), request)


def full_ids(people: People) -> list[tuple[str, str]]:
    """Return each person's (FID, IID), with an empty FID where the file has none."""
    return list(
        zip([""] * len(people) if people.fids is None else people.fids, people.iids, strict=True)
    )


def check_distinct(people: People, label: object) -> None:
    """Refuse two people with the same id."""
    ids = full_ids(people)
    if len(set(ids)) < len(ids):
        again = int(pd.Index(ids).duplicated().argmax())
        raise InputError(
            f"{label}: the id {' '.join(ids[again]).strip()!r} stands for both person "
            f"{ids.index(ids[again]) + 1} and person {again + 1}. Give each person one row and an "
            "id of their own."
        )


def finished(source: Source, label: object, request: Request) -> Source:
    """Check a source's ids, and log what its reader counted."""
    check_distinct(source.people, label)
    for sentence, count in request.tallies.items():
        if count:
            request.notes.add(sentence.format(count))
    return Source(
        source.people,
        with_unique_names(source.variants, request.notes),
        source.planes,
        source.from_plink,
    )


def read_sets(sets: Sequence[FileSet], request: Request) -> Source:
    """Read sets that hold the same people, in any order, and join their variants."""
    sources = [_read_set(each, request) for each in sets]
    first, label = sources[0], sets[0].files[0]
    if len(sources) == 1:
        return finished(first, label, request)
    ids = full_ids(first.people)
    people = first.people
    from_plink = first.from_plink
    parts = []
    for source, each in zip(sources, sets, strict=True):
        own = {person: at for at, person in enumerate(full_ids(source.people))}
        check_distinct(source.people, each.files[0])
        if odd := own.keys() ^ set(ids):
            raise InputError(
                f"{each.files[0]} and {label} do not hold the same people: "
                f"{' '.join(min(odd)).strip()!r} is in only one. A list of inputs joins variants, "
                "such as one file for each chromosome."
            )
        order = np.array([own[person] for person in ids])
        in_order = (order == np.arange(len(order))).all()
        parts.append(
            (source.variants, source.planes if in_order else select_people(source.planes, order))
        )
    return finished(
        Source(people, *collected(label, len(people), parts), from_plink), label, request
    )
