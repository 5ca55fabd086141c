"""The cohort: people, variants, genotypes and status."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from gpuga.cohort.planes import Bits, Flags, Indices, Status, calls_of, select_people
from gpuga.errors import InputError, printable
from gpuga.progress import log
from gpuga.schema import suggestion

Texts = NDArray[np.object_]
MISSING = -1
SMALLEST_GROUP = 5
"""Files that may be shared name no label, and count no cell, of fewer people than this."""


def texts(values: Any) -> Texts:
    """Return an array of Python strings."""
    return np.array([str(value) for value in values], object)


def some(names: Sequence[Any] | Texts, most: int = 5) -> str:
    """List the first few of `names`."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(str, names[:most])) + more


def shareable_labels(counts: Mapping[str, int], most: int = 20) -> str:
    """List the labels that enough people have, given how many do, and count the others."""
    common = sorted(label for label, count in counts.items() if count >= SMALLEST_GROUP)
    rare = len(counts) - len(common)
    return " and ".join(
        filter(None, [some(common, most), f"{rare} too rare to name" if rare else ""])
    )


class Notes(list[str]):
    """What was done to the data: logged as it happens, and kept for the result."""

    def add(self, note: str) -> None:
        """Log and keep a note. It must name no person."""
        log.info(note)
        self.append(printable(note))


class Unlogged(Notes):
    """Notes on a step whose account the user gets elsewhere."""

    def add(self, note: str) -> None:
        """Keep a note, without logging it."""
        self.append(note)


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

        return cls(
            column(ids, object),
            column(chromosomes, object),
            column(positions, np.int64),
            column(counted, object),
            column(other, object),
            column(False, bool),
            column("", object),
        )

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

    def find(self, ids: Sequence[str]) -> list[int]:
        """Return the indices of variants, given their ids."""
        index = {name: at for at, name in enumerate(self.ids)}
        for name in ids:
            if name not in index:
                raise InputError(
                    f"No variant that was read and kept is named {name}."
                    + (suggestion(name, self.ids[:50_000]) or f" Some are: {some(self.ids)}.")
                )
        return [index[name] for name in ids]


def check_classes(status: Status, label: str) -> None:
    """Refuse a cohort that lacks cases or controls."""
    if not 0 < (cases := int(status.sum())) < len(status):
        raise InputError(
            f"{label} has {cases:,} cases and {len(status) - cases:,} controls, and needs both. "
            "Check the status column, pheno.case and pheno.control."
        )


def numbered(labels: Any) -> Indices:
    """Number the distinct labels in their order of appearance."""
    number = {label: at for at, label in enumerate(dict.fromkeys(labels))}
    return np.fromiter(map(number.__getitem__, labels), np.int64, len(labels))


@dataclass(frozen=True)
class People:
    """Each person's ids, and the input's other columns, all as text."""

    fids: Texts | None  # None if the file has no family ids
    iids: Texts
    columns: dict[str, Texts] = field(default_factory=dict)
    id_column: str | None = "IID"  # None if the file has no ids, and `iids` are row numbers

    def __len__(self) -> int:
        return len(self.iids)

    def __getitem__(self, which: Any) -> "People":
        columns = {name: values[which] for name, values in self.columns.items()}
        fids = None if self.fids is None else self.fids[which]
        return People(fids, self.iids[which], columns, self.id_column)


@dataclass(frozen=True, repr=False)
class Cohort:
    """Case-control genotypes by minor allele, as `gpuga.read` and `gpuga.from_arrays` give them.

    Attributes:
        planes: the genotypes as bit planes, with missing calls still missing.
        variants: the variants that passed quality control.
        people: the people who did.
        status: 1 for each case and 0 for each control.
        groups: each person's declared family, numbered from 0.
        notes: what reading and quality control did.
        required_covariates: columns that any analysis must adjust for.
        status_column: the column that the status came from, if it came from one.
    """

    planes: Bits
    variants: Variants
    people: People
    status: Status
    groups: Indices
    notes: tuple[str, ...] = ()
    required_covariates: tuple[str, ...] = ()
    status_column: str | None = None

    def __repr__(self) -> str:
        cases = int(self.status.sum())
        return (
            f"<Cohort: {cases:,} cases, {len(self.status) - cases:,} controls, "
            f"{len(self.variants):,} variants>"
        )

    def genotypes(self, markers: Sequence[str] | None = None) -> NDArray[np.int8]:
        """Return (people, markers) minor-allele counts, with -1 for a missing call."""
        planes = self.planes if markers is None else self.planes[self.variants.find(markers)]
        return calls_of(planes, len(self.status)).T

    def with_people(self, people: Indices) -> "Cohort":
        """Return the cohort of some of these people."""
        return replace(
            self,
            planes=select_people(self.planes, people),
            people=self.people[people],
            status=self.status[people],
            groups=numbered(self.groups[people].tolist()),
        )

    def checksum(self) -> str:
        """Return a digest of everything in the cohort that an analysis reads."""
        digest = hashlib.sha256()
        for array in self.planes, self.status, self.groups, self.variants.positions:
            digest.update(np.ascontiguousarray(array).data)
        variants, people = self.variants, self.people
        named = variants.ids, variants.chromosomes, variants.counted, variants.other, people.iids
        for column in *named, texts(people.columns), *people.columns.values():
            digest.update("\t".join(column).encode(errors="backslashreplace"))
        return digest.hexdigest()
