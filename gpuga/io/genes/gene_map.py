"""Genes: which lie near a variant, and whether they are of the variants' genome build."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from gpuga.arrays import Flags, Texts, texts
from gpuga.errors import InputError
from gpuga.genotypes import Variants
from gpuga.io.chromosomes import HUMAN_AUTOSOMES, plain_chromosomes, rows_by_chromosome
from gpuga.io.genes.regions import Regions
from gpuga.notes import abridged
from gpuga.schema import suggestion

_VERSION = re.compile(r"(?<=\d{6})\.\d+$")
_DENSE, _PAST_THE_END = 200, 1_500_000
"""With so many genes on a chromosome, its last lies within so many bases of its end."""
_REMEDY = "Use genes of the genotypes' build or, if you are sure, set genes.check_build=false."


def _key(name: str) -> str:
    return _VERSION.sub("", name.upper())


@dataclass(frozen=True, eq=False)
class Genes:
    """The genes of a file. A name can stand for several stretches."""

    label: str
    regions: Regions
    names: Texts
    ids: Texts
    window: int
    build: str | None = None
    lengths: dict[str, int] = field(default_factory=dict)  # of chromosomes, where declared
    autosomes: int = HUMAN_AUTOSOMES

    @cached_property
    def _windows(self) -> Regions:
        chromosomes, starts, stops = self.regions
        return Regions(chromosomes, (starts - self.window).clip(1), stops + self.window)

    @cached_property
    def _rows(self) -> dict[str, list[int]]:
        rows: dict[str, list[int]] = {}
        for at, spellings in enumerate(zip(self.names, self.ids, strict=True)):
            for name in filter(None, set(spellings)):
                rows.setdefault(_key(name), []).append(at)
        return rows

    def __contains__(self, name: str) -> bool:
        return _key(name) in self._rows

    def around(self, wanted: Sequence[str], setting: str) -> Regions:
        """Return the windows of some genes, by name or id in any letter case."""
        if unknown := [name for name in wanted if name not in self]:
            raise InputError(
                f"{setting}: {self.label} has no gene named {abridged(unknown, 20)}."
                + (suggestion(unknown[0], self.names) or " Correct the list.")
            )
        return self._windows.where([at for name in wanted for at in self._rows[_key(name)]])

    def covering(self, wanted: Sequence[str], setting: str, variants: Variants) -> Flags:
        """Flag the variants that lie `around` some genes."""
        return self.around(wanted, setting).hold(variants, self.autosomes)

    def near(self, variants: Variants) -> Texts:
        """Return the genes in whose window each variant lies, nearest first, joined by commas."""
        genes_on = rows_by_chromosome(self.regions.chromosomes, self.autosomes)
        found = np.full(len(variants), "", object)
        for chromosome, rows in rows_by_chromosome(variants.chromosomes, self.autosomes).items():
            if (genes := genes_on.get(chromosome)) is None:
                continue
            rows = rows[np.argsort(variants.positions[rows], kind="stable")]
            firsts = np.searchsorted(variants.positions[rows], self._windows.starts[genes])
            counts = np.searchsorted(variants.positions[rows], self._windows.stops[genes], "right")
            counts = (counts - firsts).clip(0)
            gene = genes.repeat(counts)
            row = rows[np.arange(len(gene)) + (firsts - counts.cumsum() + counts).repeat(counts)]
            before = self.regions.starts[gene] - variants.positions[row]
            distances = np.maximum(before, variants.positions[row] - self.regions.stops[gene])
            order = np.lexsort((gene, distances.clip(0)))
            listed = dict[int, dict[str, None]]()
            for at, name in zip(row[order].tolist(), self.names[gene[order]], strict=True):
                listed.setdefault(at, {})[name] = None
            found[list(listed)] = texts(map(",".join, listed.values()))
        return found

    def within(self, chromosome: str, first: int, last: int) -> list[tuple[str, int, int]]:
        """Return the name, start and stop of each gene that overlaps a stretch, by start."""
        (plain,) = plain_chromosomes(texts([chromosome]), self.autosomes)
        genes_on = rows_by_chromosome(self.regions.chromosomes, self.autosomes)
        rows = genes_on[plain].tolist() if plain in genes_on else []
        _, starts, stops = self.regions
        overlapping = [at for at in rows if starts[at] <= last and stops[at] >= first]
        spans = [(self.names[at], int(starts[at]), int(stops[at])) for at in overlapping]
        return sorted(spans, key=lambda span: span[1])

    def _ends(self) -> dict[str, int]:
        """Return the positions that no variant of this build can lie past."""
        ends = {}
        for name, rows in rows_by_chromosome(self.regions.chromosomes, self.autosomes).items():
            if len(rows) >= _DENSE:
                last = np.sort(self.regions.stops[rows])[-_DENSE // 4 :]
                ends[name] = int(last[-1] + max(_PAST_THE_END, 10 * np.median(np.diff(last))))
        declared = plain_chromosomes(texts(self.lengths), self.autosomes)
        return ends | dict(zip(declared, self.lengths.values(), strict=True))

    def check_build(
        self, ends: Mapping[str, int], build: str | None, variants: Variants | None
    ) -> None:
        """Refuse genotypes of another declared `build`, or whose positions do not fit.

        `ends` are each chromosome's last position, and `variants` all of the input's, if known.
        """
        if build and self.build and build != self.build:
            raise InputError(
                f"The input is on {build}, and {self.label} on {self.build}. {_REMEDY}"
            )
        own, theirs = self._ends(), plain_chromosomes(texts(ends), self.autosomes)
        for name, end in zip(theirs, ends.values(), strict=True):
            if end > own.get(name, end) and not (build and self.build):
                raise InputError(
                    f"Chromosome {name} has a variant at {end:,}, past its end by {self.label}, "
                    f"so the two seem to be of different genome builds. {_REMEDY}"
                )
        if set(theirs).isdisjoint(plain_chromosomes(self.regions.chromosomes, self.autosomes)):
            listed = abridged(list(dict.fromkeys(self.regions.chromosomes)))
            raise InputError(
                f"{self.label} has genes on {listed}, and the input has variants on "
                f"{abridged(list(filter(None, ends))) or 'no named chromosome'}. Genes need the "
                "variants' positions, under the same names for chromosomes."
            )
        if variants and not self._windows.hold(variants, self.autosomes).any():
            raise InputError(
                f"No variant lies within {self.window:,} bases of a gene of {self.label}, so the "
                f"two may be of different genome builds. {_REMEDY}"
            )
