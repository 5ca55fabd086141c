"""Variants: their ids, places and alleles."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from gpuga.arrays import Flags, Floats, Indices, Texts, numbered
from gpuga.errors import InputError
from gpuga.notes import abridged
from gpuga.schema import suggestion

UNPLACED = "", "0"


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

    def beside(self, row: int, among: Indices) -> Indices:
        """Return those of some variants that LD may join to one: on its chromosome, or unplaced."""
        own = self.chromosomes[among]
        if self.chromosomes[row] in UNPLACED:
            return among
        return among[(own == self.chromosomes[row]) | (own == UNPLACED[0]) | (own == UNPLACED[1])]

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
