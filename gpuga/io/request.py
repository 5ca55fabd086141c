"""What every reader is asked for and gives back."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from types import ModuleType

import numpy as np
import pandas as pd

from gpuga import settings
from gpuga.arrays import Flags, Indices, Texts
from gpuga.errors import InputError
from gpuga.genotypes import Calls, CallsBuilder, Genotypes, Samples, Variants
from gpuga.hardware import require_memory
from gpuga.io.chromosomes import (
    declared_autosomes,
    declared_build,
    infer_autosomes,
    plain_chromosomes,
)
from gpuga.io.dosages import Dosages
from gpuga.io.ploidy import SINGLE_IN_ALL, SINGLE_IN_ONE_SEX, Sexes, sexes_in
from gpuga.io.regions import Regions
from gpuga.notes import Notes, counted
from gpuga.settings import MAX_SAMPLES, MAX_VARIANTS

Parts = Iterator[tuple[Variants, Calls | Dosages]]

MULTIALLELIC = (
    "{:site has/sites have} more than two alleles. Each further allele is a variant of its own, "
    "named id:allele, that counts the copies of that allele."
)
POLYPLOID = "{:call has/calls have} more than two alleles, which counts as missing."
_MOST_POLYPLOID, _FEW_CALLS = 0.1, 10
"""So large a share of calls, and more than so many, is no trisomy or artefact."""


@dataclass
class Request:
    """What a reader is asked for, and where it reports.

    Attributes:
        variant_filters: each picks variants to read, and is called on a part of them at a time.
        regions: if known, stretches that hold every variant that the filters pick.
        share: of the variants, to draw at random.
        records_per_byte: what an indexed file gives instead, spread along the genome.
        model_variants: those that a model needs, which a gVCF may only imply.
        sample_filter: picks the people to read.
        side_columns: gives some people's columns in the other files that the settings name.
        table: what the settings say of a table's columns.
        not_genotypes: columns of a table that the settings give another role.
        surely_genotypes: columns of a table that must be genotypes.
        mixed: whether a table may be mostly other columns, so that only plain genotypes count.
        frames: pandas, or cuDF for large tables.
        autosomes: their number, once a setting, a header or all the chromosomes' names tell it.
        chromosomes: every chromosome in the input, whether or not its variants are chosen.
        build: the genome build, if a header gives it.
        genetic_map: whether the positions were made from centimorgans.
        ends: if it is wanted, the last position seen on each chromosome.
        indexed_bytes: the size of the files that were read through an index.
        tallies: counts of special cases, keyed by a sentence with a place for the count.
    """

    variant_filters: list[Callable[[Variants], Flags]] = field(default_factory=list)
    regions: Regions | None = None
    share: float = 1.0
    records_per_byte: float = 0.0
    model_variants: Variants | None = None
    sample_filter: Callable[[Samples], Flags] | None = None
    side_columns: Callable[[Samples], dict[str, Texts]] = lambda samples: {}
    table: settings.Tables = field(default_factory=settings.Tables)
    not_genotypes: frozenset[str] = frozenset()
    surely_genotypes: frozenset[str] = frozenset()
    mixed: bool = False
    frames: ModuleType = pd
    autosomes: int | None = None
    chromosomes: set[str] = field(default_factory=set)
    build: str | None = None
    genetic_map: bool = False
    ends: dict[str, int] | None = None
    indexed_bytes: int = 0
    notes: Notes = field(default_factory=Notes)
    tallies: Counter[str] = field(default_factory=Counter)

    def read_header(self, header: str) -> None:
        """Note what the comments of a VCF or .pvar file say of the genome."""
        self.autosomes = self.autosomes or declared_autosomes(header)
        self.build = self.build or declared_build(header)

    def plain_chromosomes(self, chromosomes: Texts) -> Texts:
        """Spell chromosomes in one way, by what is known of the genome so far."""
        return plain_chromosomes(chromosomes, self.autosomes or infer_autosomes(self.chromosomes))

    def sexes(self, samples: Samples) -> Sexes:
        """Return the sex of a file's people, from its own columns or from another file."""
        return sexes_in(samples.columns | self.side_columns(samples), len(samples))

    def chosen_variants(self, variants: Variants) -> Flags:
        """Flag the variants to read."""
        self.chromosomes.update(variants.chromosomes)
        if self.ends is not None:
            lasts = pd.Series(variants.positions).groupby(variants.chromosomes).max()
            self.ends |= {name: max(last, self.ends.get(name, 0)) for name, last in lasts.items()}
        chosen = np.ones(len(variants), bool)
        if self.share < 1 and not self.records_per_byte:
            # The draw goes by the id, so that it is the same in any order and any format.
            chosen = pd.util.hash_array(variants.ids, categorize=False) / 2**64 < self.share
        for passes in self.variant_filters:
            chosen[chosen] = passes(variants if chosen.all() else variants[chosen])
        return chosen

    def chosen_samples(self, samples: Samples) -> Indices:
        """Return the people to read."""
        if self.sample_filter is None:
            return np.arange(len(samples))
        return np.flatnonzero(self.sample_filter(samples))


def check_size(
    label: object, samples: int, variants: int, at_least: bool = False, held: bool = False
) -> None:
    """Refuse genotypes that are past the limits, or whose analysis would not fit in memory.

    If they are `held`, their calls are in memory already.
    """
    if samples > MAX_SAMPLES:
        raise InputError(
            f"{label} has {samples:,} people; the limit is {MAX_SAMPLES:,}. Choose some with "
            "select.keep."
        )
    counted = f"{'at least ' * at_least}{variants:,} variants"
    remedy = "Read fewer variants with select.extract or select.region"
    if variants > MAX_VARIANTS:
        raise InputError(f"{label} has {counted}; the limit is {MAX_VARIANTS:,}. {remedy}.")
    # An analysis holds the calls, a quarter as much again, and a kilobyte for each variant.
    needed = (1.25 - held) * Calls.size_of(variants, samples) + 1000 * variants
    job = f"{label}, with {samples:,} people and {counted},"
    require_memory(needed, job, f"{remedy}, or use a larger machine.")


def room_for(label: object, samples: int, variants: int) -> CallsBuilder:
    """Return room for genotypes, if `check_size` allows."""
    check_size(label, samples, variants)
    return CallsBuilder(variants, samples)


def concatenated(
    label: object, samples: Samples, parts: Iterable[tuple[Variants, Calls]]
) -> Genotypes:
    """Join blocks of variants, freeing each as it is copied."""
    people = len(samples)
    held: list[tuple[Variants, Calls]] = []
    count = checked = 0
    for part in parts:
        held.append(part)
        count += len(part[0])
        if count > 1.05 * checked:
            check_size(label, people, checked := count, at_least=True, held=True)
    variants = Variants.joined([Variants.of([]), *(part[0] for part in held)])
    builder = CallsBuilder(count, people)
    while held:
        block = held.pop()[1]
        builder.put(slice(count - len(block), count), block)
        count -= len(block)
    return Genotypes(samples, variants, builder.finished())


def haploid_by_sex(samples: Samples, request: Request) -> Callable[[Variants], Flags | None]:
    """Return what flags [variant, person] single copies, for a format that does not record them."""
    sexes = cache(lambda: request.sexes(samples))

    def flags(variants: Variants) -> Flags | None:
        plain = request.plain_chromosomes(variants.chromosomes)
        if {*plain}.isdisjoint(SINGLE_IN_ONE_SEX + SINGLE_IN_ALL):
            return None
        return np.array([sexes().with_one(each) for each in plain])

    return flags


def polyploid_error(label: object) -> InputError:
    """Return the error for a file with more than two copies of its chromosomes."""
    return InputError(
        f"{label} is polyploid: it gives people more than two alleles at a site, and gpuga counts "
        "0, 1 or 2. Keep only the diploid, or write each genotype as 0, 1 or 2 first."
    )


def collected(label: object, samples: Samples, parts: Parts, request: Request) -> Genotypes:
    """Return the genotypes of the chosen people, given blocks of everyone's."""
    kept = request.chosen_samples(samples)
    check_size(label, len(kept), 0)
    everyone, calls, before = len(kept) == len(samples), 0, request.tallies[POLYPLOID]

    def of_kept(variants: Variants, block: Calls | Dosages) -> tuple[Variants, Calls]:
        nonlocal calls
        calls += len(variants) * len(samples)
        if request.tallies[POLYPLOID] - before > max(_FEW_CALLS, _MOST_POLYPLOID * calls):
            raise polyploid_error(label)
        if isinstance(block, Dosages):
            return (block if everyone else block.of_people(kept)).called(variants, request.tallies)
        return variants, block if everyone else block.with_samples(kept)

    return concatenated(label, samples[kept], itertools.starmap(of_kept, parts))


def with_names(variants: Variants) -> Variants:
    """Name the variants that have no id, and note the reference allele where an id spells it."""
    ids, reference = variants.ids.copy(), variants.reference.copy()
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
    repeats = counted(len(repeated), "variant repeats", "variants repeat")
    notes.add(f"{repeats} an earlier id. Repeats gain #2, #3 and so on.")
    return replace(variants, ids=ids)
