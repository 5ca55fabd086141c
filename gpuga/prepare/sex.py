"""Each person's sex, as it is recorded or else as their heterozygosity on X or Z shows it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from gpuga.arrays import Flags, Floats, Indices, Texts, blocks, texts
from gpuga.genotypes import Calls, Samples
from gpuga.io.tables import names
from gpuga.io.tables.cells import as_labels
from gpuga.notes import Notes, people
from gpuga.prepare.sex_linkage import FEW_HETEROZYGOTES, diploid_sex

INFERRED = "sex (inferred)"
_MOST_UNKNOWN = 0.05
_MANY_HETEROZYGOTES = 0.5
_LEAST_EXPECTED = 10
"""With fewer heterozygous calls to expect, a person with two copies could lack them by chance."""
_MOST_VARIANTS = 5000


class Sex(NamedTuple):
    """A column of sexes, and [sex, sample] flags of who has each of its two commonest values."""

    column: str
    flags: Flags

    @property
    def is_known(self) -> bool:
        """Whether nearly everyone has one."""
        return bool(self.flags.any(axis=0).mean() >= 1 - _MOST_UNKNOWN)


def recorded_sex(columns: dict[str, Texts]) -> Sex | None:
    """Return the best-filled sex column, if there is any."""
    found = []
    for name, cells in columns.items():
        if names.heading_key(name) in names.SEX:
            labels = texts(label.lower() for label in as_labels(cells))
            unknown = (labels == "") | ((labels == "0") & ("2" in labels or name == "SEX"))
            if len(commonest := pd.Series(labels[~unknown]).value_counts().index[:2]):
                flags = np.array([labels == each for each in [*commonest, None][:2]])
                found.append(Sex(name, flags))
    return max(found, key=lambda each: each.flags.sum(), default=None)


def _heterozygosity(calls: Calls, rows: Indices) -> Floats:
    """Return each person's heterozygous calls over those expected, or NaN if those are too few."""
    rows = rows[:: len(rows) // _MOST_VARIANTS + 1]
    observed, expected = np.zeros((2, calls.samples))
    for block in blocks(len(rows), 8 * calls.samples):
        some = calls.unpacked(rows[block])
        frequencies = some.clip(0).sum(axis=1) / (2 * (some >= 0).sum(axis=1)).clip(1)
        observed += (some == 1).sum(axis=0)
        expected += 2 * frequencies * (1 - frequencies) @ (some >= 0)
    return observed / np.where(expected >= _LEAST_EXPECTED, expected, np.nan)


def with_inferred_sex(
    samples: Samples, calls: Calls, on_x: Flags, autosomal: Flags, is_z: bool, notes: Notes
) -> Samples:
    """Add a column that completes the recorded sexes, if the variants `on_x` or Z show the rest."""
    recorded = recorded_sex(samples.columns)
    known = recorded.flags.any(axis=0) if recorded else np.zeros(len(samples), bool)
    # Inbred lines of either sex have no heterozygotes.
    if (
        known.all()
        or (_heterozygosity(calls, np.flatnonzero(autosomal)) < _MANY_HETEROZYGOTES).mean() > 0.5
    ):
        return samples
    share = _heterozygosity(calls, np.flatnonzero(on_x))
    one, two = share < FEW_HETEROZYGOTES, share > _MANY_HETEROZYGOTES
    inferred = (one | two) & ~known
    if recorded:
        two = np.where(known, diploid_sex(calls[on_x].counts(recorded.flags), recorded.flags), two)
    if not (inferred.any() and Sex(INFERRED, (known | inferred)[None]).is_known):
        return samples
    notes.add(f"Inferred the sex of {people(inferred.sum())} from {'Z' if is_z else 'X'}.")
    labels = np.where(known | inferred, np.where(two != is_z, "female", "male"), "").astype(object)
    return replace(samples, columns=samples.columns | {INFERRED: labels})
