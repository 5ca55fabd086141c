"""What every reader is asked for, and where it reports."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from types import ModuleType

import numpy as np
import pandas as pd

from gpuga import settings
from gpuga.arrays import Flags, Indices, Texts
from gpuga.genotypes import Samples, Variants
from gpuga.io.chromosomes import (
    declared_autosomes,
    declared_build,
    infer_autosomes,
    plain_chromosomes,
)
from gpuga.io.genes.regions import Regions
from gpuga.io.tables.sexes import Sexes, sexes_in
from gpuga.notes import Notes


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
