"""From files or a data frame to a cohort, accounting for everyone and everything dropped."""

import hashlib
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

from gpuga import progress
from gpuga.cohort.cohort import Cohort, Notes, People, Texts, check_classes, numbered
from gpuga.cohort.planes import Flags, Indices, Status, select_people
from gpuga.cohort.qc import clean_variants, missing_by_person
from gpuga.errors import InputError
from gpuga.io import formats, names
from gpuga.io.genotype_table import read_genotype_table
from gpuga.io.joining import PLINK_PEOPLE, joined_columns
from gpuga.io.selection import chosen_people, not_autosomal, variant_chooser
from gpuga.io.source import Request, Source
from gpuga.io.status import read_status, status_column
from gpuga.io.table import find_column, is_missing, table_of_frame
from gpuga.io.text import existing
from gpuga.settings import Pheno, Reading, Sourcing


@lru_cache(maxsize=256)
def _checksum(path: Path, version: tuple[int, ...]) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def checksums(paths: Iterable[Path]) -> dict[str, str]:
    """Return each file's SHA-256, by name."""
    found = {}
    for path in paths:
        try:
            state = path.stat()
            found[str(path)] = _checksum(
                path.resolve(), (state.st_size, state.st_mtime_ns, state.st_ctime_ns)
            )
        except OSError as error:
            raise InputError(
                f"{path} cannot be read: {error.strerror}. Check its permissions."
            ) from None
    return found


def with_status(
    people: People, pheno: Pheno, from_plink: bool, label: str, notes: Notes
) -> tuple[People, Status]:
    """Return the people, with any further columns of `pheno.file`, and their status."""
    columns = people.columns
    if pheno.file:
        path = existing(pheno.file, "pheno.file")
        columns = joined_columns(path, people, notes)[0]
        label = str(path)
        from_plink = path.suffix.lower() in PLINK_PEOPLE
    name = status_column(columns, pheno, label)
    status = read_status(columns[name], pheno, from_plink, f"column {name} of {label}", notes)
    others = {each: cells for each, cells in (people.columns | columns).items() if each != name}
    return replace(people, columns=others), status


def declared_groups(people: People, setting: str | None, label: str, notes: Notes) -> Indices:
    """Number the families that the `groups` setting, or else a family column, declares."""
    alone = np.arange(len(people))
    if setting is None:
        candidates = [name for name in people.columns if names.key(name) in names.FAMILY]
    else:
        candidates = (
            []
            if setting.lower() == "none"
            else [find_column(setting, list(people.columns), "groups", label)]
        )
    for name in candidates:
        cells = people.columns[name]
        unknown = is_missing(cells) | ((cells == "0") & (names.key(name) == "fid"))
        groups = numbered(np.where(unknown, alone, cells))
        sizes = np.bincount(groups)
        if len(sizes) == 1:
            notes.add(f"{name} is the same for everyone, so it names no families.")
        elif sizes.max() > 1:
            notes.add(
                f"{name} puts {sizes[sizes > 1].sum():,} people in {np.count_nonzero(sizes > 1):,} "
                "families, which stay together in every fold."
            )
            return groups
    return alone


def _sexes(people: People) -> tuple[str, Flags] | None:
    """Return the sex column's name, and who is of each of its two commonest values."""
    for name, cells in people.columns.items():
        if names.key(name) in names.SEX:
            labels: Texts = np.array([cell.lower() for cell in cells], object)
            unknown = is_missing(cells) | ((labels == "0") & ("2" in labels or name == "SEX"))
            if len(commonest := pd.Series(labels[~unknown]).value_counts().index[:2]):
                return name, np.array([labels == value for value in [*commonest, None][:2]])
    return None


def to_cohort(
    source: Source, status: Status, settings: Reading, label: str, notes: Notes
) -> Cohort:
    """Drop the people and variants that cannot or should not be analysed. This reuses `source`."""
    planes, variants, people, qc = source.planes, source.variants, source.people, settings.qc
    keep = chosen_people(settings.select, people, notes)
    failures = {"No status": status < 0}
    if qc.mind < 1:
        failures[f"qc.mind={qc.mind}"] = missing_by_person(planes, len(people)) > qc.mind + 1e-12
    for reason, fails in failures.items():
        if dropped := np.count_nonzero(keep & fails):
            keep &= ~fails
            notes.add(f"{reason}: dropped {dropped:,} people; {keep.sum():,} remain.")
    check_classes(status[keep], label)
    if not keep.all():
        planes = select_people(planes, np.flatnonzero(keep))
        people = people[keep]
        status = status[keep]

    sex, sexual = _sexes(people), not_autosomal(variants.chromosomes)
    if not qc.autosomes and sexual.any() and sex is None:
        raise InputError(
            f"qc.autosomes=false keeps X, Y and MT, which needs each person's sex, but {label} "
            "gives none. Add a sex column to it or to pheno.file."
        )
    planes, variants = clean_variants(
        planes, variants, len(people), qc, sexual, sex and sex[1], notes
    )
    groups = declared_groups(people, settings.groups, label, notes)
    required = (sex[0],) if sex and not qc.autosomes else ()
    return Cohort(
        planes, variants, people, status, groups, tuple(notes), required_covariates=required
    )


def read_source(settings: Sourcing, frame: Any, request: Request) -> tuple[Source, str]:
    """Read the genotypes of a data frame, or else of `settings.input`; also return their name."""
    if frame is not None:
        table = table_of_frame(frame)
        return formats.finished(
            read_genotype_table(table, request), table.label, request
        ), "the data frame"
    sets = formats.locate_all(settings.input)
    with progress.stage("Reading"):
        # The file that lists the people is the one that messages about them should name.
        return formats.read_sets(sets, request), str(
            sets[0].files[-1 if sets[0].format != "ped" else 0]
        )


def request_for(settings: Sourcing, frames: ModuleType = pd) -> Request:
    """Return what `settings` ask of a reader."""
    roles = [settings.groups, None if settings.pheno.file else settings.pheno.column]
    request = Request(
        not_genotypes=frozenset(filter(None, [*roles, *settings.select.ignore_columns])),
        frames=frames,
    )
    request.choose = variant_chooser(settings.select, request.tallies)
    return request


def load_cohort(settings: Reading, frame: Any, request: Request) -> Cohort:
    """Read a cohort from a data frame, or else from `settings.input`."""
    source, label = read_source(settings, frame, request)
    variants = f" and {len(source.variants):,} variants" if len(source.variants) else ""
    request.notes.add(f"Read {len(source.people):,} people{variants}.")
    if not (len(source.variants) or request.mixed):
        raise InputError(
            f"No variant was read from {', '.join(settings.input) or label}. Check the file and "
            "select.*."
        )
    people, status = with_status(
        source.people, settings.pheno, source.from_plink, label, request.notes
    )
    return to_cohort(replace(source, people=people), status, settings, label, request.notes)
