"""Which variants and people to read."""

import os
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

from gpuga.atomic import user_path
from gpuga.data.arrays import Flags, texts
from gpuga.data.genotypes import Samples, Variants
from gpuga.data.notes import Notes, abridged
from gpuga.errors import InputError, SettingsError
from gpuga.io.chromosomes import HUMAN_AUTOSOMES, plain_chromosomes
from gpuga.io.joining import join_by_id, read_side_table
from gpuga.io.request import Request
from gpuga.io.text import existing, open_text
from gpuga.settings import Select, Sourcing

VariantFilter = Callable[[Variants], Flags]

_DROPPED = ": dropped {:,} variants."
_REGION = re.compile(r"([^:\s]+)(?::([0-9][0-9,_]*)-([0-9][0-9,_]*))?")


def _by_list(name: str, setting: str, wanted: bool) -> VariantFilter:
    with open_text(existing(name, setting)) as stream:
        ids = {word.strip('"') for word in re.split(r"[\s,;]+", stream.read())} - {""}

    def passes(variants: Variants) -> Flags:
        listed = [
            name in ids or (":" in name and name.removesuffix(f":{allele}") in ids)
            for name, allele in zip(variants.ids.tolist(), variants.counted.tolist(), strict=True)
        ]
        return np.array(listed, bool) == wanted

    return passes


def list_file(entries: list[str]) -> Path | None:
    """Return the file that a setting names, if it holds a file's name and not variants' ids."""
    return (
        user_path(entries[0])
        if len(entries) == 1 and os.path.isfile(user_path(entries[0]))
        else None
    )


def listed_variants(variants: Variants, entries: list[str], setting: str, notes: Notes) -> Flags:
    """Flag the variants that a setting lists, by id or in a file; all, if it lists none."""
    if not list_file(entries):
        return np.isin(np.arange(len(variants)), variants.find(entries), invert=not entries)
    listed = _by_list(entries[0], setting, wanted=True)(variants)
    if not listed.any():
        raise InputError(
            f"{setting}: {entries[0]} names no variant that was read and kept. Some are: "
            f"{abridged(variants.ids)}."
        )
    notes.add(f"{setting}: the file names {listed.sum():,} of the variants.")
    return listed


def _by_region(text: str, request: Request) -> VariantFilter:
    if not (region := _REGION.fullmatch(text.strip())):
        raise SettingsError(
            f"select.region takes the form 10 or 10:2000000-3000000; received {text!r}."
        )
    start, stop = (float(re.sub("[,_]", "", end)) for end in (region[2] or "0", region[3] or "inf"))

    def passes(variants: Variants) -> Flags:
        # Until the whole input is seen, 23 may be X; the reader asks again once that is known.
        autosomes = request.autosomes or HUMAN_AUTOSOMES
        (wanted,) = plain_chromosomes(texts([region[1]]), autosomes)
        on = plain_chromosomes(variants.chromosomes, autosomes) == wanted
        return on & (variants.positions.clip(0) >= start) & (variants.positions <= stop)

    return passes


def variant_filters(select: Select, request: Request) -> list[VariantFilter]:
    """Return the filters that `select` asks for, which count what they drop."""

    def counting(setting: str, passes: VariantFilter) -> VariantFilter:
        def counted(variants: Variants) -> Flags:
            passing = passes(variants)
            request.tallies[setting + _DROPPED] += int((~passing).sum())
            return passing

        return counted

    filters = {}
    if select.extract:
        filters["select.extract"] = _by_list(select.extract, "select.extract", wanted=True)
    if select.exclude:
        filters["select.exclude"] = _by_list(select.exclude, "select.exclude", wanted=False)
    if select.region is not None:
        filters["select.region"] = _by_region(select.region, request)
    return [counting(setting, passes) for setting, passes in filters.items()]


def dropped_by(request: Request, *settings: str) -> int:
    """Return how many variants some of those filters have dropped."""
    return sum(request.tallies[setting + _DROPPED] for setting in settings)


def chosen_samples(settings: Sourcing, samples: Samples, notes: Notes) -> Flags:
    """Apply `select.keep` and `select.remove`."""
    chosen = np.ones(len(samples), bool)
    for setting, name, wanted in (
        ("select.keep", settings.select.keep, True),
        ("select.remove", settings.select.remove, False),
    ):
        if name:
            table = read_side_table(existing(name, setting), samples)
            passing = (join_by_id(table, samples, settings.table.id).rows >= 0) == wanted
            note = f"{setting}: dropped {np.count_nonzero(chosen & ~passing):,} people."
            if note not in notes:  # each of several sets lists the same people
                notes.add(note)
            chosen &= passing
    if not chosen.any():
        raise InputError("select.keep and select.remove leave no one. Check their lists.")
    return chosen
