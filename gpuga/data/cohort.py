"""The cohort: genotypes with a status and families."""

import hashlib
from dataclasses import dataclass, replace
from typing import Self

from gpuga.data.arrays import Indices, Status, numbered
from gpuga.data.genotypes import Genotypes
from gpuga.data.outcome import Outcome


@dataclass(frozen=True, repr=False, kw_only=True)
class Cohort(Genotypes):
    """Genotypes that have passed quality control and count the minor allele, with their status.

    Attributes:
        status: 1 for each case and 0 for each control.
        families: each person's declared family, numbered from 0.
        required_covariates: columns that any analysis must adjust for.
        status_column: the column that the status came from, if it came from one.
    """

    status: Status
    families: Indices
    required_covariates: tuple[str, ...] = ()
    status_column: str | None = None

    @property
    def outcome(self) -> Outcome:
        """The trait to be predicted."""
        return Outcome(self.status)

    def __repr__(self) -> str:
        cases, controls = self.outcome.cases, self.outcome.controls
        return f"<Cohort: {cases:,} cases, {controls:,} controls, {len(self.variants):,} variants>"

    def with_samples(self, samples: Indices) -> Self:
        """Return the cohort of some of these people."""
        status, families = self.status[samples], numbered(self.families[samples])
        return replace(super().with_samples(samples), status=status, families=families)

    def checksum(self) -> str:
        """See `Genotypes.checksum`."""
        own = self.status.tobytes() + self.families.tobytes()
        return hashlib.sha256(super().checksum().encode() + own).hexdigest()
