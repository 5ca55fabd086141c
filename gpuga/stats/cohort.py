"""The cohort: genotypes with a status and families."""

import hashlib
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gpuga.arrays import Flags, Indices, Status, numbered
from gpuga.genotypes import Genotypes
from gpuga.notes import Notes
from gpuga.stats.case_control import CaseControl
from gpuga.stats.outcome import Outcome
from gpuga.stats.trait import Trait


@dataclass(frozen=True, repr=False, kw_only=True)
class Cohort(Genotypes):
    """Genotypes that have passed quality control and count the minor allele, with their status.

    Attributes:
        status: 1 for each case and 0 for each control; with a `trait`, 1 above its median.
        families: each person's declared family, numbered from 0.
        required_covariates: columns that any analysis must adjust for.
        sex_linked: the ids of the variants on X, Y or MT, which show sex rather than kinship.
        status_column: the column that the status came from, if it came from one.
        trait: the values, if the trait is quantitative.
    """

    status: Status
    families: Indices
    required_covariates: tuple[str, ...] = ()
    sex_linked: frozenset[str] = frozenset()
    status_column: str | None = None
    trait: Trait | None = None

    @property
    def outcome(self) -> CaseControl:
        """The cases and controls, or the halves of a quantitative trait."""
        return CaseControl(self.status)

    @property
    def response(self) -> Outcome:
        """What is to be predicted."""
        return self.outcome if self.trait is None else self.trait

    @property
    def is_sex_linked(self) -> Flags:
        """Which variants are among `sex_linked`."""
        return np.array([each in self.sex_linked for each in self.variants.ids], bool)

    def as_binary(self, method: str, notes: Notes) -> Self:
        """Return the cohort for a method that needs two classes, and say how they were made."""
        if self.trait is None:
            return self
        notes.add(
            f"{method} compares two classes, so the trait is split at its median of "
            f"{np.median(self.trait.values):.4g}: the {self.outcome.cases:,} people with higher "
            "values count as cases."
        )
        return replace(self, trait=None)

    def __repr__(self) -> str:
        if self.trait is not None:
            people, variants = len(self.samples), len(self.variants)
            return f"<Cohort: {people:,} people with a trait, {variants:,} variants>"
        cases, controls = self.outcome.cases, self.outcome.controls
        return f"<Cohort: {cases:,} cases, {controls:,} controls, {len(self.variants):,} variants>"

    def with_samples(self, samples: Indices) -> Self:
        """Return the cohort of some of these people."""
        status, families = self.status[samples], numbered(self.families[samples])
        trait = None if self.trait is None else self.trait[samples]
        status = status if trait is None else trait.halves().status
        return replace(super().with_samples(samples), status=status, families=families, trait=trait)

    def checksum(self) -> str:
        """See `Genotypes.checksum`."""
        own = self.status.tobytes() + self.families.tobytes()
        if self.trait is not None:
            own += self.trait.values.tobytes() + self.trait.transform.encode()
        return hashlib.sha256(super().checksum().encode() + own).hexdigest()
