"""Who has one copy of a chromosome, where a file does not say so."""

from typing import NamedTuple

import numpy as np

from gpuga.arrays import Flags, Texts, texts
from gpuga.io.tables import names
from gpuga.io.tables.cells import as_labels

SINGLE_IN_ONE_SEX, SINGLE_IN_ALL = ("X", "Z"), ("Y", "W", "MT")
_MALE, _FEMALE = ("m", "male", "man"), ("f", "female", "w", "woman")
_YES, _NO = ("1", "y", "yes", "true"), ("0", "n", "no", "false")


class Sexes(NamedTuple):
    """Flags for each person. Those of unknown sex have neither."""

    male: Flags
    female: Flags

    def with_one(self, chromosome: str) -> Flags:
        """Flag the people who have a single copy of a plain chromosome."""
        by_sex = {"X": self.male, "Z": self.female}
        return by_sex.get(chromosome, np.full(len(self.male), chromosome in SINGLE_IN_ALL))


def sexes_in(columns: dict[str, Texts], people: int) -> Sexes:
    """Read the fullest sex column. A 1 is male, beside PLINK's 2 or beside 0."""
    found = [Sexes(*np.zeros((2, people), bool))]
    for name, cells in columns.items():
        if (key := names.heading_key(name)) in names.SEX:
            labels = texts(label.lower() for label in as_labels(cells))
            yes = np.isin(labels, _YES)
            no = np.isin(labels, ("2",) if "2" in labels or name == "SEX" else _NO)
            male, female = (no, yes) if key == "female" else (yes, no)
            found.append(Sexes(male | np.isin(labels, _MALE), female | np.isin(labels, _FEMALE)))
    return max(found, key=np.count_nonzero)
