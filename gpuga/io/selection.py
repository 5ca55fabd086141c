"""Which variants and people to read."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from gpuga.arrays import Flags
from gpuga.errors import InputError, SettingsError
from gpuga.genotypes import GeneMap, Samples, Variants
from gpuga.io.chromosomes import HUMAN_AUTOSOMES
from gpuga.io.genes.gene_files import read_genes
from gpuga.io.genes.regions import Regions, read_regions
from gpuga.io.request import Request
from gpuga.io.tables import names
from gpuga.io.tables.joining import join_by_id, read_side_table
from gpuga.io.tables.names import is_marker
from gpuga.io.text import existing, list_file, open_text
from gpuga.notes import Notes, abridged, people
from gpuga.settings import Select, Sourcing

VariantFilter = Callable[[Variants], Flags]

_GENE_HEADINGS = ("gene", "genes", "symbol", "genesymbol", "genename", "geneid", "name")
_DROPPED = ": dropped {:variant}."


def _words(name: str, setting: str) -> list[str]:
    with open_text(existing(name, setting)) as stream:
        words = (word.strip('"') for word in re.split(r"[\s,;]+", stream.read()))
    return list(filter(None, dict.fromkeys(words)))


def _by_list(entries: list[str], wanted: bool) -> VariantFilter:
    ids = set(entries)

    def passes(variants: Variants) -> Flags:
        listed = [
            name in ids or (":" in name and name.removesuffix(f":{allele}") in ids)
            for name, allele in zip(variants.ids.tolist(), variants.counted.tolist(), strict=True)
        ]
        return np.array(listed, bool) == wanted

    return passes


def _gene_names(entries: list[str], setting: str) -> list[str]:
    """Return the names that a setting lists, or those in its file below any heading."""
    if not list_file(entries):
        return entries
    words = _words(entries[0], setting)
    return words[1:] if words[1:] and names.key(words[0]) in _GENE_HEADINGS else words


def listed_variants(
    variants: Variants, genes: GeneMap | None, entries: list[str], setting: str, notes: Notes
) -> Flags:
    """Flag the variants that a setting lists by id or by gene, or in a file; all, if none."""
    if not entries:
        return np.ones(len(variants), bool)
    in_file, words = list_file(entries), _gene_names(entries, setting)
    listed, known = _by_list(words, wanted=True)(variants), set(variants.ids)
    # A file may list variants that were dropped, but an unknown gene is a mistake.
    others = [each for each in words if each not in known and not (in_file and is_marker(each))]
    if genes and (any(each in genes for each in others) or not listed.any()):
        listed |= genes.covering(others, setting, variants)
    elif not in_file:
        variants.find(words)
    if not listed.any():
        raise InputError(
            f"{setting}: {abridged(entries)} names no variant that was read and kept. Some are: "
            f"{abridged(variants.ids)}."
        )
    if in_file or others:
        notes.add(f"{setting} names {listed.sum():,} of the variants.")
    return listed


def chosen_regions(settings: Sourcing) -> dict[str, Regions]:
    """Return the stretches that `select` asks for, by setting."""
    select, found = settings.select, {}
    if select.region:
        found["select.region"] = read_regions(select.region)
    if select.genes:
        if not (genes := read_genes(settings.genes)):
            raise SettingsError("select.genes needs the genes' positions. Add genes.file=.")
        found["select.genes"] = genes.around(
            _gene_names(select.genes, "select.genes"), "select.genes"
        )
    return found


def _within(regions: Regions, request: Request) -> VariantFilter:
    # Until the whole input is seen, 23 may be X; the reader asks again once that is known.
    return lambda variants: regions.hold(variants, request.autosomes or HUMAN_AUTOSOMES)


def variant_filters(
    select: Select, regions: dict[str, Regions], request: Request
) -> list[VariantFilter]:
    """Return the filters that `select` asks for, which count what they drop."""

    def counting(setting: str, passes: VariantFilter) -> VariantFilter:
        def counted(variants: Variants) -> Flags:
            passing = passes(variants)
            request.tallies[setting + _DROPPED] += int((~passing).sum())
            return passing

        return counted

    filters = {}
    if select.extract:
        filters["select.extract"] = _by_list(_words(select.extract, "select.extract"), wanted=True)
    if select.exclude:
        filters["select.exclude"] = _by_list(_words(select.exclude, "select.exclude"), wanted=False)
    filters |= {setting: _within(each, request) for setting, each in regions.items()}
    return [counting(setting, passes) for setting, passes in filters.items()]


def dropped_by(request: Request, *settings: str) -> int:
    """Return how many variants some of those filters have dropped."""
    return sum(request.tallies[setting + _DROPPED] for setting in settings)


def _in_parts(samples: Samples, first: int, last: int, count: int) -> Flags:
    """Draw parts by family id, or else by a person's own, so that a file's order plays no part."""
    ids = samples.iids
    if samples.fids is not None and len(set(samples.fids)) > 1:
        ids = np.where(samples.fids == "0", ids, samples.fids)
    parts = 1 + pd.util.hash_array(ids, categorize=False) % count
    return np.asarray((parts >= first) & (parts <= last))


def chosen_samples(settings: Sourcing, samples: Samples, notes: Notes) -> Flags:
    """Apply `select.keep`, `select.remove` and `select.part`."""
    chosen, passes = np.ones(len(samples), bool), {}
    for setting, name, wanted in (
        ("select.keep", settings.select.keep, True),
        ("select.remove", settings.select.remove, False),
    ):
        if name:
            table = read_side_table(existing(name, setting), samples)
            passes[setting] = (join_by_id(table, samples, settings.table.id).rows >= 0) == wanted
    if settings.select.part:
        passes["select.part"] = _in_parts(samples, *settings.select.parts)
    for setting, passing in passes.items():
        note = f"{setting}: dropped {people(np.count_nonzero(chosen & ~passing))}."
        if note not in notes:  # each of several sets lists the same people
            notes.add(note)
        chosen &= passing
    if not chosen.any():
        raise InputError(f"The settings leave no one. Check {' and '.join(passes)}.")
    return chosen
