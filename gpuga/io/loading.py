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
from gpuga.cohort.cohort import (
    Cohort,
    Notes,
    People,
    Texts,
    Unlogged,
    check_classes,
    numbered,
    some,
    texts,
)
from gpuga.cohort.planes import Flags, Indices, Status, select_people
from gpuga.cohort.qc import clean_variants, missing_by_person
from gpuga.cohort.sex_linkage import sex_linkage
from gpuga.errors import InputError
from gpuga.io import formats, names
from gpuga.io.cells import as_labels, is_missing
from gpuga.io.chromosomes import ALL_NUMBERS, HUMAN_AUTOSOMES, plain_chromosomes
from gpuga.io.genotype_table import read_genotype_table
from gpuga.io.joining import PLINK_PEOPLE, joined_columns
from gpuga.io.selection import chosen_people, variant_filters
from gpuga.io.source import Request, Source
from gpuga.io.status import read_status, status_column
from gpuga.io.table import find_column, table_of_frame
from gpuga.io.text import existing
from gpuga.settings import Reading, Sourcing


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
    source: Source, settings: Sourcing, label: str, notes: Notes
) -> tuple[People, Status, str]:
    """Return the people with any further columns of `pheno.file`, their status, and its column."""
    people, pheno, from_plink = source.people, settings.pheno, source.from_plink
    columns = people.columns
    if pheno.file:
        path = existing(pheno.file, "pheno.file")
        columns = joined_columns(path, people, settings.table.id, notes)[0]
        label = str(path)
        from_plink = path.suffix.lower() in PLINK_PEOPLE
    name = status_column(columns, pheno, label)
    status = read_status(columns[name], pheno, from_plink, f"column {name} of {label}", notes)
    merged = people.columns | columns
    others = {each: cells for each, cells in merged.items() if each.lower() != name.lower()}
    return replace(people, columns=others), status, name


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
    """Return the best-filled sex column's name, and who is of each of its two commonest values."""
    found = []
    for name, cells in people.columns.items():
        if names.heading_key(name) in names.SEX:
            labels = texts(label.lower() for label in as_labels(cells))
            unknown = (labels == "") | ((labels == "0") & ("2" in labels or name == "SEX"))
            if len(commonest := pd.Series(labels[~unknown]).value_counts().index[:2]):
                found.append((name, np.array([labels == each for each in [*commonest, None][:2]])))
    return max(found, key=lambda each: each[1].sum(), default=None)


def _note_chromosomes(
    written: Texts, plain: Texts, settings: Reading, sex_known: bool, notes: Notes
) -> None:
    """Say how numbers past 22 were read, unless the settings say it."""
    read_as = dict(zip(written, plain, strict=True))
    if settings.autosome_count is not None:
        return
    if coded := [
        f"{name} as {new}" for name, new in read_as.items() if name.isdigit() > new.isdigit()
    ]:
        notes.add(
            f"Read chromosome {some(coded)}, by PLINK's codes. If they are autosomes, set "
            "autosome_count."
        )
    elif not (sex_known or "X" in plain or "Z" in plain) and any(
        name.isdecimal() and int(name) > HUMAN_AUTOSOMES for name in read_as.values()
    ):
        notes.add(
            "Every numbered chromosome is taken for an autosome. If one stands for X, set "
            "autosome_count or give each person's sex."
        )


def to_cohort(
    source: Source, status: Status, settings: Reading, label: str, request: Request
) -> Cohort:
    """Drop the people and variants that cannot or should not be analysed. This reuses `source`."""
    planes, variants, people, qc = source.planes, source.variants, source.people, settings.qc
    notes, keep = request.notes, np.ones(len(people), bool)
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

    sex = _sexes(people)
    chromosomes = plain_chromosomes(variants.chromosomes, request.autosomes or ALL_NUMBERS)
    _note_chromosomes(variants.chromosomes, chromosomes, settings, sex is not None, notes)
    linkage = sex_linkage(planes, chromosomes, sex and sex[1])
    if not qc.autosomes and linkage.by_name.any() and sex is None:
        raise InputError(
            f"qc.autosomes=false keeps X, Y and MT, which needs each person's sex, but {label} "
            "gives none. Add a sex column to it or to pheno.file."
        )
    planes, variants = clean_variants(planes, variants, len(people), qc, notes, linkage)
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
    roles = [settings.groups, settings.pheno.column, *settings.select.ignore_columns]
    request = Request(
        table=settings.table,
        not_genotypes=frozenset(filter(None, roles)),
        frames=frames,
        autosomes=settings.autosome_count,
    )
    request.variant_filters = variant_filters(settings.select, request)
    if settings.select.keep or settings.select.remove:
        request.people_filter = lambda people: chosen_people(settings, people, request.notes)
    return request


def check_input_fits(settings: Sourcing) -> None:
    """Refuse an input whose selected part cannot fit, without reading its genotypes."""
    request = request_for(settings)
    request.notes = Unlogged()
    formats.check_sets_fit(formats.locate_all(settings.input), request)


def load_cohort(settings: Reading, frame: Any, request: Request) -> Cohort:
    """Read a cohort from a data frame, or else from `settings.input`."""
    source, label = read_source(settings, frame, request)
    variants = f" and {len(source.variants):,} variants" if len(source.variants) else ""
    request.notes.add(f"Read {len(source.people):,} people{variants}.")
    if not (len(source.variants) or request.mixed):
        counted = "".join(f"{text.format(n)} " for text, n in request.tallies.items() if n)
        raise InputError(
            f"No variant was read from {', '.join(settings.input) or label}. {counted}"
            "Check the file and select.*."
        )
    people, status, column = with_status(source, settings, label, request.notes)
    source = replace(source, people=people)
    # A table may hold the column that pheno.file supplies, and its numbers pass for genotypes.
    if (repeated := source.variants.ids == column).any():
        request.notes.add(f"{column} is the status, and is not searched.")
        source = replace(
            source, variants=source.variants[~repeated], planes=source.planes[~repeated]
        )
    return replace(to_cohort(source, status, settings, label, request), status_column=column)
