"""Find the files behind `input`."""

import glob
import itertools
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from gpuga.atomic import user_path
from gpuga.errors import InputError, SettingsError
from gpuga.io.tables.sample_lists import SAMPLE_FILES
from gpuga.io.text import COMPRESSED, existing, stem_and_ending
from gpuga.io.workbooks import WORKBOOKS, file_of

_SETS = {
    "bed": (".bed", ".bim", ".fam"),
    "pgen": (".pgen", ".pvar", ".psam"),
    "ped": (".ped", ".map"),
    "vcf": (".vcf",),
    "bcf": (".bcf",),
    "raw": (".raw",),
    "tped": (".tped", ".tfam"),
    "bgen": (".bgen",),
    "gen": (".gen",),
}
_INSTEAD = {".pvar": ".bim", ".psam": ".fam"}
_TABLES = (".csv", ".tsv", ".txt", ".traw", ".hmp.txt", *WORKBOOKS)


class FileSet(NamedTuple):
    """The files that hold one set of genotypes."""

    format: str
    files: list[Path]


def _beside(prefix: Path, ending: str) -> Path | None:
    spellings = (
        spelled + packed for spelled in (ending, ending.upper()) for packed in ("", *COMPRESSED)
    )
    paths = (Path(f"{prefix}{each}") for each in spellings)
    return next(filter(os.path.isfile, paths), None)


def _set_of(path: Path, sample_file: str | None) -> FileSet:
    stem, ending = stem_and_ending(path)
    prefix = path.with_name(stem)
    if ending == ".zip":
        raise InputError(f"{path}: .zip files cannot be read. Unzip it first.")
    if ending == ".sample" or (ending in (".bim", ".fam") and not _beside(prefix, ".bed")):
        others = (".bgen", ".gen") if ending == ".sample" else (".pgen",)
        if found := next(filter(None, (_beside(prefix, each) for each in others)), None):
            return _set_of(found, sample_file)
    for kind, endings in _SETS.items():
        if ending in endings:
            role = f"that {', '.join(stem + each for each in endings)} are in one folder"
            files = [
                path
                if each == ending
                else _beside(prefix, each) or _beside(prefix, _INSTEAD.get(each, each))
                for each in endings
            ]
            wanted = (file or f"{prefix}{each}" for file, each in zip(files, endings, strict=True))
            listed = [existing(file, role) for file in wanted]
            if kind in ("bgen", "gen"):
                beside = filter(None, (_beside(prefix, each) for each in SAMPLE_FILES))
                given = [existing(sample_file, "sample_file")] if sample_file else beside
                listed += itertools.islice(given, 1)
            return FileSet(kind, listed)
    return FileSet("table", [path])


def locate(name: str, sample_file: str | None = None) -> FileSet:
    """Return the set that a file belongs to, or that a prefix names."""
    path = user_path(name)
    if not os.path.isfile(file_of(path)):
        firsts = [endings[0] for endings in _SETS.values()]
        found = next(filter(None, (_beside(path, ending) for ending in (*firsts, *_TABLES))), None)
        path = existing(
            found or path, "input=, which takes a genotype file or the prefix of a PLINK set"
        )
    return _set_of(path, sample_file)


def _matches(name: str) -> list[str]:
    """Return the files that fit a name with * or ?, with chr2 before chr10; or else the name."""
    if os.path.lexists(user_path(name)) or not {*"*?"} & {*name}:
        return [name]
    found = glob.glob(os.path.expanduser(name).replace("[", "[[]"))
    return sorted(found, key=lambda each: re.sub(r"\d+", lambda n: n[0].zfill(12), each)) or [name]


def locate_all(inputs: Sequence[str], sample_file: str | None = None) -> list[FileSet]:
    """Return the sets behind `input`."""
    if not inputs:
        raise SettingsError("No input was given. Add input=<file>, such as input=cohort.bed.")
    sets = [locate(each, sample_file) for name in inputs for each in _matches(name)]
    if len({each.files[0].resolve() for each in sets}) < len(sets):
        raise SettingsError("input names the same genotypes twice. Name one file of each set.")
    if sample_file and not any(each.format in ("bgen", "gen") for each in sets):
        raise SettingsError(
            "sample_file lists the people of a BGEN or .gen file, and input is none."
        )
    return sets
