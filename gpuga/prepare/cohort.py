"""From files or a data frame to a cohort, accounting for everyone and everything dropped."""

from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np

from gpuga.arrays import Flags, Indices, Texts, numbered
from gpuga.errors import InputError
from gpuga.genotypes import Genotypes, Samples
from gpuga.io.chromosomes import ALL_NUMBERS, HUMAN_AUTOSOMES, plain_chromosomes
from gpuga.io.loading import read_genotypes, request_for, with_genes
from gpuga.io.request import Request
from gpuga.io.tables import names
from gpuga.io.tables.cells import is_missing
from gpuga.io.tables.joining import joined_columns
from gpuga.io.tables.pedigrees import with_parents_as_controls
from gpuga.io.tables.status import PhenotypeTable, read_phenotypes
from gpuga.io.tables.table import find_column
from gpuga.io.text import existing
from gpuga.notes import Count, Notes, Unlogged, abridged, counted, dropped_note, people
from gpuga.prepare.inbreeding import expected_inbreeding
from gpuga.prepare.qc import clean_variants
from gpuga.prepare.sex import Sex, recorded_sex, with_inferred_sex
from gpuga.prepare.sex_linkage import SexLinkage, sex_linkage
from gpuga.prepare.whole_file import fit_for_ancestry, sample_whole_file
from gpuga.schema import flatten
from gpuga.settings import Analysis, Qc, Reading
from gpuga.stats.case_control import CaseControl
from gpuga.stats.cohort import Cohort
from gpuga.stats.trait import Trait


def declared_families(samples: Samples, setting: str | None, label: str, notes: Notes) -> Indices:
    """Number the families that the `groups` setting, or else a family column, declares."""
    alone = np.arange(len(samples))
    candidates = [name for name in samples.columns if names.key(name) in names.FAMILY]
    if setting is not None:
        if setting.lower() == "none":
            return alone
        candidates = [find_column(setting, list(samples.columns), "groups", label)]
    for name in candidates:
        cells = samples.columns[name]
        unknown = is_missing(cells) | ((cells == "0") & (names.key(name) == "fid"))
        families = numbered(np.where(unknown, alone, cells))
        sizes = np.bincount(families)
        if len(sizes) == 1:
            notes.add(f"{name} is the same for everyone, so it names no families.")
        elif sizes.max() > 1:
            notes.add(
                f"{name} puts {sizes[sizes > 1].sum():,} people in "
                f"{counted(np.count_nonzero(sizes > 1), 'family', 'families')}. Relatives stay "
                "together in every fold."
            )
            return families
    return alone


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
            f"Read chromosome {abridged(coded)}, by PLINK's codes. If they are autosomes, set "
            "autosome_count."
        )
    elif not (sex_known or "X" in plain or "Z" in plain) and any(
        name.isdecimal() and int(name) > HUMAN_AUTOSOMES for name in read_as.values()
    ):
        notes.add(
            "Every numbered chromosome is taken for an autosome. If one stands for X, set "
            "autosome_count or give each person's sex."
        )


def _with_sex(
    genotypes: Genotypes, settings: Reading, notes: Notes
) -> tuple[Samples, Sex | None, SexLinkage]:
    """Find the sex-linked variants and, if X may be analysed, as many people's sex as can be."""
    samples, calls, written = genotypes.samples, genotypes.calls, genotypes.variants.chromosomes
    chromosomes = plain_chromosomes(written, genotypes.autosomes or ALL_NUMBERS)
    sex, setting = recorded_sex(samples.columns), settings.qc.autosomes
    _note_chromosomes(written, chromosomes, settings, sex is not None, notes)
    linkage = sex_linkage(calls, chromosomes, sex and sex.flags)
    if setting != "true" and linkage.on_x.any() and not (sex and sex.flags.any(axis=0).all()):
        if isinstance(settings, Analysis) and settings.covariates.file:
            path = existing(settings.covariates.file, "covariates.file")
            columns = joined_columns(path, samples, settings.table.id, Unlogged())[0]
            if (sex := recorded_sex(samples.columns | columns)) and sex.column in columns:
                samples = replace(
                    samples, columns=samples.columns | {sex.column: columns[sex.column]}
                )
        is_z = "Z" in chromosomes
        samples = with_inferred_sex(samples, calls, linkage.on_x, ~linkage.linked, is_z, notes)
        sex = recorded_sex(samples.columns)
        linkage = sex_linkage(calls, chromosomes, sex and sex.flags)
    if setting == "false" and linkage.by_name.any() and sex is None:
        raise InputError(
            "qc.autosomes=false keeps X, Y and MT, which needs each person's sex, but "
            f"{genotypes.label} gives none. Add a sex column to it or to pheno.file."
        )
    if setting == "auto" and linkage.on_x.any() and not (sex and sex.is_known):
        notes.add(
            "X is left out, because people's sex is not given and their genotypes do not show it. "
            "To analyse it, add a sex column to the input or to pheno.file."
        )
        linkage = linkage._replace(diploid_sex=None)
    return samples, sex, linkage


def _passing_samples(genotypes: Genotypes, known: Flags, qc: Qc, notes: Notes) -> Flags:
    keep = np.ones(len(known), bool)
    failures = {"No status": ~known}
    if qc.mind < 1:
        missing = genotypes.calls.missing_by_sample() / max(len(genotypes.calls), 1)
        failures[f"qc.mind={qc.mind}"] = missing > qc.mind + 1e-12
    for reason, fails in failures.items():
        if dropped := np.count_nonzero(keep & fails):
            keep &= ~fails
            notes.add(dropped_note(reason, people(dropped), keep.sum()))
    return keep


def to_cohort(
    genotypes: Genotypes, settings: Reading, table: PhenotypeTable | None = None
) -> Cohort:
    """Join the status, and drop the people and variants that fail. The calls are used up."""
    genotypes = replace(genotypes, expendable=True)
    notes, label, qc = Notes(genotypes.notes), genotypes.label, settings.qc
    samples, values, quantitative, column = read_phenotypes(genotypes, settings, notes, table)
    if not quantitative:
        values = with_parents_as_controls(samples, values, notes)
    # A table may hold the column that pheno.file supplies, and its numbers pass for genotypes.
    if (repeated := genotypes.variants.ids == column).any():
        notes.add(f"{column} is the status, and is not searched.")
        genotypes = genotypes.without_variants(repeated)
    keep = _passing_samples(genotypes, ~np.isnan(values), qc, notes)
    outcome, trait = CaseControl((values[keep] > 0).astype(np.int8)), None
    if quantitative:
        Trait(values[keep]).check_varies(label)
        trait = Trait.read(values[keep], settings.pheno.transform, notes)
        outcome = trait.halves()
    outcome.check_varies(label)
    if not keep.all():
        genotypes, samples = genotypes.with_samples(np.flatnonzero(keep)), samples[keep]
    samples, sex, linkage = _with_sex(replace(genotypes, samples=samples), settings, notes)
    whole_file = genotypes.whole_file
    whole_file = whole_file and fit_for_ancestry(whole_file, column, sex and sex.flags)
    autosomal = np.ones(len(whole_file.variants), bool) if whole_file else ~linkage.linked
    inbreeding = partial(expected_inbreeding, whole_file or genotypes, autosomal, genotypes.calls)
    calls, variants, kept = clean_variants(
        genotypes.calls, genotypes.variants, qc, notes, linkage, inbreeding
    )
    needs_sex = qc.autosomes == "false" or linkage.linked[kept].any()
    return Cohort(
        samples,
        variants,
        calls,
        status=outcome.status,
        trait=trait,
        families=declared_families(samples, settings.groups, label, notes),
        required_covariates=(sex.column,) if sex and needs_sex else (),
        sex_linked=frozenset(variants.ids[linkage.linked[kept]]),
        status_column=column,
        notes=tuple(notes),
        filters=genotypes.filters | flatten({"qc": asdict(qc)}),
        genes=genotypes.genes,
        genetic_map=genotypes.genetic_map,
        whole_file=whole_file,
    )


def read_for_analysis(frame: Any, settings: Reading, request: Request) -> Genotypes:
    """Read a data frame, or else `settings.input`, and account for what was read."""
    genotypes = read_genotypes(frame, settings, request)
    variants = (
        f" and {counted(len(genotypes.variants), 'variant')}" if len(genotypes.variants) else ""
    )
    request.notes.add(f"Read {people(len(genotypes.samples))}{variants}.")
    if not (variants or request.mixed):
        account = "".join(f"{text.format(Count(n))} " for text, n in request.tallies.items() if n)
        raise InputError(
            f"No variant was read from {', '.join(settings.input) or genotypes.label}. {account}"
            "Check the file and select.*."
        )
    genotypes = with_genes(genotypes, settings.genes, request)
    whole_file = sample_whole_file(frame, settings, genotypes, request)
    selected = flatten({"select": asdict(settings.select)})
    filters = {name: value for name, value in selected.items() if value}
    return replace(genotypes, notes=tuple(request.notes), filters=filters, whole_file=whole_file)


def read_cohort(
    data: Any, settings: Reading, request: Request | None = None, expendable: bool = False
) -> Cohort:
    """Return the cohort of whatever a command was given, reading it if need be.

    Only a cohort that is made here can be `expendable`; a caller's own is never changed.
    """
    if isinstance(data, Genotypes):
        data = with_genes(data, settings.genes)
    if isinstance(data, Cohort):
        return data
    if isinstance(data, Genotypes):
        genotypes = replace(data, calls=data.calls[:])
    else:
        genotypes = read_for_analysis(data, settings, request or request_for(settings))
    return replace(to_cohort(genotypes, settings), expendable=expendable)
