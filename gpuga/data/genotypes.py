"""Genotypes, with their variants and samples. They know no outcome."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from gpuga.data.arrays import Bits, Flags, Floats, Indices, Texts, numbered, texts
from gpuga.data.gaps import Gaps
from gpuga.data.planes import calls_of, compacted, recoded, select_samples
from gpuga.errors import InputError
from gpuga.notes import abridged
from gpuga.schema import suggestion

if TYPE_CHECKING:
    from gpuga.io.genes import Genes

MISSING = -1


@dataclass(frozen=True)
class Variants:
    """What is known about each variant. Unknown text is empty, and an unknown position is 0."""

    ids: Texts
    chromosomes: Texts
    positions: NDArray[np.int64]
    counted: Texts  # the allele that genotypes count
    other: Texts
    flipped: Flags  # whether the file counted the other allele
    reference: Texts  # the genome's own allele, which tells an insertion from a deletion
    info: Floats  # the quality of imputation, or NaN where the calls are exact

    @classmethod
    def of(
        cls,
        ids: Any,
        chromosomes: Any = "",
        positions: Any = 0,
        counted: Any = "",
        other: Any = "",
    ) -> Self:
        """Return variants as a file lists them. A single value stands for every variant."""

        def column(values: Any, dtype: type) -> Any:
            return np.broadcast_to(np.asarray(values, dtype), len(ids)).copy()

        given = ids, chromosomes, positions, counted, other, False, "", np.nan
        kinds = object, object, np.int64, object, object, bool, object, np.float64
        return cls(*map(column, given, kinds))

    @classmethod
    def joined(cls, parts: Sequence["Variants"]) -> Self:
        """Return several lists of variants end to end."""
        return cls(
            *(np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(cls))
        )

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, which: Any) -> Self:
        return type(self)(*(getattr(self, each.name)[which] for each in fields(self)))

    def flip(self, which: Flags) -> Self:
        """Return these variants with the other allele counted at some."""
        counted = np.where(which, self.other, self.counted)
        other = np.where(which, self.counted, self.other)
        return replace(self, counted=counted, other=other, flipped=self.flipped ^ which)

    def chromosome_numbers(self) -> Indices:
        """Number the chromosomes in their order of appearance."""
        return numbered(self.chromosomes)

    def genome_order(self) -> Indices:
        """Return the variants' order by position, or the file's where positions are unknown."""
        return np.lexsort((self.positions, self.chromosome_numbers()))

    def named(self, name: str) -> Flags:
        """Flag the variant with an id, or each allele of the multi-allelic marker of that name."""
        return np.asarray((self.ids == name) | (self.ids == name + ":" + self.counted))

    def find(self, ids: Sequence[str]) -> list[int]:
        """Return the indices of variants, given their ids."""
        index = {name: at for at, name in enumerate(self.ids)}
        for name in ids:
            if name not in index:
                raise InputError(
                    f"No variant that was read and kept is named {name}."
                    + (suggestion(name, self.ids[:50_000]) or f" Some are: {abridged(self.ids)}.")
                )
        return [index[name] for name in ids]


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
        planes: copies of each variant's counted allele, with missing calls still missing.
        label: what messages call the input.
        from_plink: whether PLINK's codes apply, by which a status of 0 beside 1 and 2 is missing.
        autosomes: how many of the numbered chromosomes are autosomes, if not all.
        notes: what reading and quality control did.
        filters: the `select.*` and `qc.*` settings that were in force, by their dotted names.
        whole_file: if variants were selected, a sample of all the input's, to measure ancestry.
        uncertain: of imputed genotypes, a plane that flags the calls far from their dosage.
        genes: those of `genes.file`.
        expendable: whether nothing else holds the planes, so that an analysis may overwrite them.
        gaps: the missing calls, once an analysis has filled them in `planes`.
    """

    samples: Samples
    variants: Variants
    planes: Bits
    label: str = "the input"
    from_plink: bool = False
    autosomes: int | None = None
    notes: tuple[str, ...] = ()
    filters: dict[str, Any] = field(default_factory=dict)
    whole_file: "Genotypes | None" = None
    uncertain: Bits | None = None
    genes: "Genes | None" = None
    expendable: bool = False
    gaps: Gaps | None = None

    def __repr__(self) -> str:
        return f"<Genotypes: {len(self.samples):,} people, {len(self.variants):,} variants>"

    def genotypes(self, markers: Sequence[str] | None = None) -> NDArray[np.int8]:
        """Return (people, markers) allele counts, with -1 for a missing call."""
        planes = self.planes if markers is None else self.planes[self.variants.find(markers)]
        return calls_of(planes, len(self.samples)).T

    def called(self, which: Any) -> Bits:
        """Return some variants' planes, with their missing calls missing."""
        return self.gaps.reopened(self.planes, which) if self.gaps else self.planes[which]

    def with_variants(self, which: Any) -> Self:
        """Return these genotypes at some of their variants."""
        uncertain = None if self.uncertain is None else self.uncertain[which]
        some = replace(self, variants=self.variants[which], uncertain=uncertain)
        return replace(some, planes=self.called(which), gaps=None)

    def without_variants(self, dropped: Flags) -> Self:
        """Return these genotypes less a few variants. If expendable, they are used up."""
        if not self.expendable:
            return self.with_variants(~dropped)
        kept = np.flatnonzero(~dropped)
        uncertain = None if self.uncertain is None else self.uncertain[kept]
        planes = compacted(self.planes, kept)
        return replace(self, variants=self.variants[kept], planes=planes, uncertain=uncertain)

    def with_samples(self, samples: Indices) -> Self:
        """Return these genotypes of some of their people. If expendable, they are used up."""
        planes = select_samples(self.planes, samples, self.expendable)
        whole_file = self.whole_file and self.whole_file.with_samples(samples)
        uncertain = None if self.uncertain is None else select_samples(self.uncertain, samples)
        some = replace(self, planes=planes, uncertain=uncertain)
        return replace(some, samples=self.samples[samples], whole_file=whole_file)

    def genes_near(self, variants: Variants) -> Texts | None:
        """Return the genes near each of some variants, if genes were given."""
        return None if self.genes is None else self.genes.near(variants)

    def as_in_file(self, among: Flags | bool = True) -> Self:
        """Return these genotypes with the file's own allele counted, at all variants or some."""
        undone, planes = self.variants.flipped & among, self.planes.copy()
        planes[undone] = recoded(planes[undone], len(self.samples))
        return replace(self, variants=self.variants.flip(undone), planes=planes)

    def checksum(self) -> str:
        """Return a digest of everything here that an analysis reads."""
        variants, columns = self.variants, self.samples.columns
        digest = hashlib.sha256(np.ascontiguousarray(self.planes).data)
        digest.update(variants.positions.tobytes())
        named = variants.ids, variants.chromosomes, variants.counted, variants.other
        for column in *named, self.samples.iids, texts(columns), *columns.values():
            digest.update("\t".join(column).encode(errors="backslashreplace"))
        if self.uncertain is not None:
            digest.update(np.ascontiguousarray(self.uncertain).data)
        if (genes := self.genes_near(variants)) is not None:
            digest.update("\t".join(genes).encode(errors="backslashreplace"))
        if self.whole_file:
            digest.update(self.whole_file.checksum().encode())
        return digest.hexdigest()
