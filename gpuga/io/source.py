"""What every reader is asked for and gives back."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from types import ModuleType

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpuga.cohort.cohort import Notes, People, Variants
from gpuga.cohort.planes import Bits, Flags, word_count
from gpuga.errors import InputError
from gpuga.hardware import require_memory
from gpuga.settings import MAX_SAMPLES, MAX_VARIANTS

Choose = Callable[[Variants], Flags]

MULTIALLELIC = (
    "{:,} sites have more than two alleles. Each further allele is a variant of its own, "
    "named id:allele, that counts the copies of that allele."
)
CALL_DISTANCE = 0.1 + 1e-6
"""How far from a whole number a dosage is still called, with room for float32 rounding."""
DOSAGES = "{:,} dosages within 0.1 of a whole number are called as that number."
UNCERTAIN = "{:,} dosages further than 0.1 from a whole number are missing."


@dataclass
class Request:
    """What a reader is asked for, and where it reports.

    Attributes:
        choose: picks the variants to read. It may be called on a part of them at a time.
        not_genotypes: columns of a table that the settings give another role.
        surely_genotypes: columns of a table that must be genotypes.
        mixed: whether a table may be mostly other columns, so that only plain genotypes count.
        frames: pandas, or cuDF for large tables.
        tallies: counts of special cases, keyed by a sentence with a place for the count.
    """

    choose: Choose = lambda variants: np.ones(len(variants), bool)
    not_genotypes: frozenset[str] = frozenset()
    surely_genotypes: frozenset[str] = frozenset()
    mixed: bool = False
    frames: ModuleType = pd
    notes: Notes = field(default_factory=Notes)
    tallies: Counter[str] = field(default_factory=Counter)


@dataclass(frozen=True)
class Source:
    """The chosen variants' genotypes, as the file codes them."""

    people: People
    variants: Variants
    planes: Bits
    from_plink: bool = False  # there a status of 0 beside 1 and 2 is missing


def check_size(label: object, people: int, variants: int) -> None:
    """Refuse more people or variants than the limits."""
    for count, limit, what in (people, MAX_SAMPLES, "people"), (variants, MAX_VARIANTS, "variants"):
        if count > limit:
            raise InputError(f"{label} has {count:,} {what}; the limit is {limit:,}. Use a subset.")


def empty_planes(label: object, people: int, variants: int) -> Bits:
    """Return room for genotypes, unless an analysis of them would not fit in memory."""
    shape = variants, 3, word_count(people)
    require_memory(
        1.8 * 4 * np.prod(shape, dtype=float) + 1000 * variants,
        f"{label}, with {people:,} people and {variants:,} variants,",
        "Read fewer variants with select.extract or select.region, or use a larger machine.",
    )
    return np.empty(shape, np.uint32)


def collected(
    label: object, people: int, parts: Iterable[tuple[Variants, Bits]]
) -> tuple[Variants, Bits]:
    """Join blocks of variants, freeing each block as it is copied."""
    held = [(Variants.of([]), np.empty((0, 3, word_count(people)), np.uint32))]
    count = 0
    for part in parts:
        held.append(part)
        count += len(part[0])
        check_size(label, people, count)
        require_memory(count * part[1][:1].nbytes, f"Reading {label}", "Read fewer variants.")
    variants = Variants.joined([part[0] for part in held])
    planes = empty_planes(label, people, count)
    while held:
        block = held.pop()[1]
        planes[count - len(block) : count] = block
        count -= len(block)
    return variants, planes


def with_names(variants: Variants) -> Variants:
    """Name the variants that have no id after their position and alleles."""
    ids = variants.ids.copy()
    for at in np.flatnonzero((ids == ".") | (ids == "")):
        alleles = sorted((variants.counted[at], variants.other[at]))
        ids[at] = ":".join([variants.chromosomes[at], str(variants.positions[at]), *alleles])
    return replace(variants, ids=ids)


def with_unique_names(variants: Variants, notes: Notes) -> Variants:
    """Add #2, #3 and so on to repeated ids."""
    taken = set(variants.ids)
    if len(taken) == len(variants):
        return variants
    ids, copies = variants.ids.copy(), Counter[str]()
    repeated = np.flatnonzero(pd.Index(ids).duplicated())
    for at in repeated:
        name = ids[at]
        while ids[at] in taken:
            copies[name] += 1
            ids[at] = f"{name}#{copies[name] + 1}"
        taken.add(ids[at])
    notes.add(f"{len(repeated):,} variants repeat an earlier id, and gain #2, #3 and so on.")
    return replace(variants, ids=ids)


def called(dosages: NDArray[np.floating], tallies: Counter[str]) -> NDArray[np.int8]:
    """Call the dosages within 0.1 of 0, 1 or 2, as PLINK 2 does. The rest, and NaN, give -1."""
    nearest = np.rint(dosages)
    distance = abs(dosages - nearest)
    close = (distance <= CALL_DISTANCE) & (nearest >= 0) & (nearest <= 2)
    tallies[DOSAGES] += int(np.count_nonzero(close & (distance > 0)))
    tallies[UNCERTAIN] += int(np.count_nonzero(~close & ~np.isnan(dosages)))
    return np.where(close, nearest, -1).astype(np.int8)
