"""Genotypes, with their variants and samples. They know no outcome."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from gpuga.arrays import Flags, Indices, Texts, texts
from gpuga.genotypes.calls import Calls
from gpuga.genotypes.variants import Variants

MISSING = -1


class GeneMap(Protocol):
    """Where genes lie. A variant is near a gene within `window` bases of it."""

    @property
    def label(self) -> str:
        """The file that the genes came from."""

    @property
    def window(self) -> int:
        """See `genes.window`."""

    def __contains__(self, name: str) -> bool: ...

    def near(self, variants: Variants) -> Texts:
        """Return the genes near each variant."""

    def covering(self, wanted: Sequence[str], setting: str, variants: Variants) -> Flags:
        """Flag the variants near some genes, which a setting names."""

    def within(self, chromosome: str, first: int, last: int) -> list[tuple[str, int, int]]:
        """Return the name, start and stop of each gene in a stretch."""


@dataclass(frozen=True)
class Samples:
    """Each person's ids, and the input's other columns, all as text."""

    fids: Texts | None  # None if the file has no family ids
    iids: Texts
    columns: dict[str, Texts] = field(default_factory=dict)
    id_column: str | None = "IID"  # None if the file has no ids, and `iids` are row numbers

    def __len__(self) -> int:
        return len(self.iids)

    def __getitem__(self, which: Any) -> "Samples":
        columns = {name: values[which] for name, values in self.columns.items()}
        fids = None if self.fids is None else self.fids[which]
        return Samples(fids, self.iids[which], columns, self.id_column)


@dataclass(frozen=True, repr=False)
class Genotypes:
    """People's calls at some variants, as `gpuga.read` gives them for a file without a status.

    Attributes:
        samples: the people.
        variants: the variants.
        calls: copies of each variant's counted allele, with missing calls still missing.
        label: what messages call the input.
        from_plink: whether PLINK's codes apply, by which a status of 0 beside 1 and 2 is missing.
        autosomes: how many of the numbered chromosomes are autosomes, if not all.
        genetic_map: whether the positions were made from centimorgans.
        notes: what reading and quality control did.
        filters: the `select.*` and `qc.*` settings that were in force, by their dotted names.
        whole_file: if variants were selected, a sample of all the input's, to measure ancestry.
        genes: those of `genes.file`.
        expendable: whether nothing else holds the calls, so that an analysis may overwrite them.
    """

    samples: Samples
    variants: Variants
    calls: Calls
    label: str = "the input"
    from_plink: bool = False
    autosomes: int | None = None
    notes: tuple[str, ...] = ()
    filters: dict[str, Any] = field(default_factory=dict)
    whole_file: "Genotypes | None" = None
    genes: GeneMap | None = None
    expendable: bool = False
    genetic_map: bool = False

    def __repr__(self) -> str:
        return f"<Genotypes: {len(self.samples):,} people, {len(self.variants):,} variants>"

    def genotypes(self, markers: Sequence[str] | None = None) -> NDArray[np.int8]:
        """Return (people, markers) allele counts, with -1 for a missing call."""
        rows = slice(None) if markers is None else self.variants.find(markers)
        return self.calls.unpacked(rows).T

    def with_variants(self, which: Any) -> Self:
        """Return these genotypes at some of their variants."""
        return replace(self, variants=self.variants[which], calls=self.calls[which])

    def without_variants(self, dropped: Flags) -> Self:
        """Return these genotypes less a few variants. If expendable, they are used up."""
        calls = self.calls.without(dropped, self.expendable)
        return replace(self, variants=self.variants[~dropped], calls=calls)

    def with_samples(self, samples: Indices) -> Self:
        """Return these genotypes of some of their people. If expendable, they are used up."""
        calls = self.calls.with_samples(samples, self.expendable)
        whole_file = self.whole_file and self.whole_file.with_samples(samples)
        return replace(self, samples=self.samples[samples], calls=calls, whole_file=whole_file)

    def genes_near(self, variants: Variants) -> Texts | None:
        """Return the genes near each of some variants, if genes were given."""
        return None if self.genes is None else self.genes.near(variants)

    def as_in_file(self, among: Flags | bool = True) -> Self:
        """Return these genotypes with the file's own allele counted, at all variants or some."""
        undone = self.variants.flipped & among
        return replace(self, variants=self.variants.flip(undone), calls=self.calls.recoded(undone))

    def checksum(self) -> str:
        """Return a digest of everything here that an analysis reads."""
        variants, columns = self.variants, self.samples.columns
        digest = hashlib.sha256(variants.positions.tobytes())
        self.calls.feed(digest)
        named = variants.ids, variants.chromosomes, variants.counted, variants.other
        for column in *named, self.samples.iids, texts(columns), *columns.values():
            digest.update("\t".join(column).encode(errors="backslashreplace"))
        if (genes := self.genes_near(variants)) is not None:
            digest.update("\t".join(genes).encode(errors="backslashreplace"))
        if self.whole_file:
            digest.update(self.whole_file.checksum().encode())
        return digest.hexdigest()
