"""Which variants and people to read."""

import re
from collections import Counter
from pathlib import Path

import numpy as np

from gpuga.cohort.cohort import Notes, People, Texts, Variants, numbered
from gpuga.cohort.planes import Flags
from gpuga.errors import SettingsError
from gpuga.io.joining import match, read_side_table
from gpuga.io.source import Choose
from gpuga.io.text import existing, open_text
from gpuga.settings import Select

_PLINK_NUMBERS = {"23": "X", "24": "Y", "25": "XY", "26": "MT", "M": "MT"}
_REGION = re.compile(r"([^:\s]+)(?::([\d,_]+)-([\d,_]+))?")


def plain_chromosomes(chromosomes: Texts) -> Texts:
    """Spell chromosomes in one way: no 'chr', and X, Y, XY and MT for PLINK's 23 to 26."""
    plain = [name.upper().removeprefix("CHR") for name in dict.fromkeys(chromosomes)]
    return np.array([_PLINK_NUMBERS.get(name, name) for name in plain], object)[
        numbered(chromosomes)
    ]


def not_autosomal(chromosomes: Texts) -> Flags:
    """Flag X, Y and MT. Where numbers run past 26, the species has autosomes 23 to 26."""
    distinct = np.array(list(dict.fromkeys(chromosomes)), object)
    flags = np.isin(plain_chromosomes(distinct), ["X", "Y", "MT"])
    bare = [name.upper().removeprefix("CHR") for name in distinct]
    if any(name.isdigit() and 26 < int(name) < 100 for name in bare):
        flags &= [not name.isdigit() for name in bare]
    return flags[numbered(chromosomes)]


def _listed_ids(name: str, setting: str) -> set[str]:
    with open_text(existing(name, setting)) as stream:
        return {word.strip('"') for word in re.split(r"[\s,;]+", stream.read())} - {""}


def variant_chooser(select: Select, tallies: Counter[str]) -> Choose:
    """Return the function that applies `select` to variants, and counts what it drops."""
    extract = _listed_ids(select.extract, "select.extract") if select.extract else None
    exclude = _listed_ids(select.exclude, "select.exclude") if select.exclude else None
    region = None
    if select.region is not None and not (region := _REGION.fullmatch(select.region.strip())):
        raise SettingsError(
            f"select.region takes the form 10 or 10:2000000-3000000; received {select.region!r}."
        )

    def listed(variants: Variants, ids: set[str]) -> Flags:
        alleles = zip(variants.ids, variants.counted, strict=True)
        return np.array(
            [name in ids or name.removesuffix(f":{allele}") in ids for name, allele in alleles],
            bool,
        )

    def choose(variants: Variants) -> Flags:
        passes = {}
        if extract is not None:
            passes["select.extract"] = listed(variants, extract)
        if exclude is not None:
            passes["select.exclude"] = ~listed(variants, exclude)
        if region:
            start, stop = (
                int(re.sub("[,_]", "", end)) for end in (region[2] or "0", region[3] or "9" * 18)
            )
            on = (
                plain_chromosomes(variants.chromosomes)
                == plain_chromosomes(np.array([region[1]], object))[0]
            )
            passes["select.region"] = (
                on & (variants.positions.clip(0) >= start) & (variants.positions <= stop)
            )
        chosen = np.ones(len(variants), bool)
        for setting, passing in passes.items():
            tallies[setting + ": dropped {:,} variants."] += int(
                np.count_nonzero(chosen & ~passing)
            )
            chosen &= passing
        return chosen

    return choose


def chosen_people(select: Select, people: People, notes: Notes) -> Flags:
    """Apply `select.keep` and `select.remove`."""
    chosen = np.ones(len(people), bool)
    for setting, name, wanted in (
        ("select.keep", select.keep, True),
        ("select.remove", select.remove, False),
    ):
        if name:
            path: Path = existing(name, setting)
            passing = (match(people, read_side_table(path, people), path) >= 0) == wanted
            notes.add(f"{setting}: dropped {np.count_nonzero(chosen & ~passing):,} people.")
            chosen &= passing
    return chosen
