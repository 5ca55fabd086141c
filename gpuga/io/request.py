"""What every reader is asked for and gives back."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from types import ModuleType

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpuga import settings
from gpuga.data.arrays import Bits, Flags, Indices
from gpuga.data.genotypes import Genotypes, Samples, Variants
from gpuga.data.notes import Notes
from gpuga.data.planes import select_samples, word_count
from gpuga.errors import InputError
from gpuga.hardware import require_memory
from gpuga.settings import MAX_SAMPLES, MAX_VARIANTS

Parts = Iterator[tuple[Variants, Bits]]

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
        variant_filters: each picks variants to read, and is called on a part of them at a time.
        sample_filter: picks the people to read.
        table: what the settings say of a table's columns.
        not_genotypes: columns of a table that the settings give another role.
        surely_genotypes: columns of a table that must be genotypes.
        mixed: whether a table may be mostly other columns, so that only plain genotypes count.
        frames: pandas, or cuDF for large tables.
        autosomes: their number, once a setting, a header or all the chromosomes' names tell it.
        chromosomes: every chromosome in the input, whether or not its variants are chosen.
        tallies: counts of special cases, keyed by a sentence with a place for the count.
    """

    variant_filters: list[Callable[[Variants], Flags]] = field(default_factory=list)
    sample_filter: Callable[[Samples], Flags] | None = None
    table: settings.Tables = field(default_factory=settings.Tables)
    not_genotypes: frozenset[str] = frozenset()
    surely_genotypes: frozenset[str] = frozenset()
    mixed: bool = False
    frames: ModuleType = pd
    autosomes: int | None = None
    chromosomes: set[str] = field(default_factory=set)
    notes: Notes = field(default_factory=Notes)
    tallies: Counter[str] = field(default_factory=Counter)

    def chosen_variants(self, variants: Variants) -> Flags:
        """Flag the variants to read."""
        self.chromosomes.update(variants.chromosomes)
        chosen = np.ones(len(variants), bool)
        for passes in self.variant_filters:
            chosen[chosen] = passes(variants if chosen.all() else variants[chosen])
        return chosen

    def chosen_samples(self, samples: Samples) -> Indices:
        """Return the people to read."""
        if self.sample_filter is None:
            return np.arange(len(samples))
        return np.flatnonzero(self.sample_filter(samples))


def check_size(label: object, samples: int, variants: int, at_least: bool = False) -> None:
    """Refuse genotypes that are past the limits, or whose analysis would not fit in memory."""
    if samples > MAX_SAMPLES:
        raise InputError(
            f"{label} has {samples:,} people; the limit is {MAX_SAMPLES:,}. Choose some with "
            "select.keep."
        )
    counted = f"{'at least ' * at_least}{variants:,} variants"
    remedy = "Read fewer variants with select.extract or select.region"
    if variants > MAX_VARIANTS:
        raise InputError(f"{label} has {counted}; the limit is {MAX_VARIANTS:,}. {remedy}.")
    # An analysis holds 1.8 copies of the three planes, and a kilobyte of figures for each variant.
    needed = variants * (1.8 * 3 * 4 * word_count(samples) + 1000)
    job = f"{label}, with {samples:,} people and {counted},"
    require_memory(needed, job, f"{remedy}, or use a larger machine.")


def empty_planes(label: object, samples: int, variants: int) -> Bits:
    """Return room for genotypes, if `check_size` allows."""
    check_size(label, samples, variants)
    return np.empty((variants, 3, word_count(samples)), np.uint32)


def concatenated(
    label: object, samples: int, parts: Iterable[tuple[Variants, Bits]]
) -> tuple[Variants, Bits]:
    """Join blocks of variants, freeing each block as it is copied."""
    held = [(Variants.of([]), np.empty((0, 3, word_count(samples)), np.uint32))]
    count = checked = 0
    for part in parts:
        held.append(part)
        count += len(part[0])
        if count > 1.05 * checked:
            check_size(label, samples, checked := count, at_least=True)
    variants = Variants.joined([part[0] for part in held])
    planes = empty_planes(label, samples, count)
    while held:
        block = held.pop()[1]
        planes[count - len(block) : count] = block
        count -= len(block)
    return variants, planes


def collected(label: object, samples: Samples, parts: Parts, request: Request) -> Genotypes:
    """Return the source of the chosen people, given blocks of everyone's genotypes."""
    kept = request.chosen_samples(samples)
    check_size(label, len(kept), 0)
    if len(kept) < len(samples):
        samples = samples[kept]
        parts = ((variants, select_samples(planes, kept)) for variants, planes in parts)
    return Genotypes(samples, *concatenated(label, len(samples), parts))


def with_names(variants: Variants, other_is_reference: bool = False) -> Variants:
    """Name the variants that have no id, and note the reference allele where it is known."""
    ids = variants.ids.copy()
    reference = variants.other.copy() if other_is_reference else variants.reference.copy()
    if ":" in "".join(ids):
        # An id such as 1:1000:AT:A outlasts PLINK's swapping of alleles.
        for at, name in enumerate(ids.tolist()):
            alleles = name.split(":")[2:]
            if len(alleles) == 2 and {*alleles} == {variants.counted[at], variants.other[at]}:
                reference[at] = alleles[0]
    for at in np.flatnonzero((ids == ".") | (ids == "")).tolist():
        alleles = sorted((variants.counted[at], variants.other[at]))
        ids[at] = ":".join([variants.chromosomes[at], str(variants.positions[at]), *alleles])
    return replace(variants, ids=ids, reference=reference)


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
