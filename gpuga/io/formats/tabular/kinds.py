"""What each cell of a table could be, as a genotype."""

import re
from enum import IntEnum

import numpy as np

from gpuga.arrays import Floats, Indices, Texts, blocks, texts
from gpuga.genotypes import MISSING
from gpuga.io.formats.alleles import NO_ALLELE, allele_numbers
from gpuga.io.tables.amounts import without_codes
from gpuga.io.tables.cells import as_numbers, is_missing
from gpuga.io.tables.table import Table
from gpuga.kernels.genotypes.dosages import CALL_DISTANCE

_LETTERS = re.compile(
    r"([ABCGTDIN0-])([ABCGTDIN0-])|([ABCGTDIN]+|[0.-])[/| :]([ABCGTDIN]+|[0.-])", re.I
)
_VCF_CALL = re.compile(r"([01.])[/|]([01.])")
_ALLELE = re.compile(r"[ACGT]+|[BDI*]|DEL|INS", re.I)
_NO_CALL = re.compile(r"-|not ?[a-z]{1,2}", re.I)
"""R/qtl writes these for a missing call, and for one that only rules out a homozygote."""


Codes = dict[str, tuple[str, str]]
"""The two alleles that each of a table's own codes stands for. They are empty for no call."""


class Kind(IntEnum):
    """What a cell could be, as a genotype."""

    ABSENT = 0
    ZERO = 1
    ONE = 2
    TWO = 3
    NEARLY = 4  # a dosage that is close to a whole number
    HALF = 5  # exactly 0.5
    BETWEEN = 6  # any other dosage
    PAIR = 7  # two alleles
    BASE = 8  # one allele
    NUMBER = 9
    WORD = 10


class Cells:
    """What each text in a table's vocabulary means as a genotype."""

    def __init__(
        self, vocabulary: Texts, missing_codes: list[str], codes: Codes | None = None
    ) -> None:
        self.numbers: Floats = as_numbers(vocabulary)
        self.codes = codes or {}
        numeric = dict(zip(as_numbers(texts(self.codes)), self.codes, strict=True))
        if (numbered := np.isin(self.numbers, list(numeric))).any():
            vocabulary = vocabulary.copy()
            vocabulary[numbered] = [numeric[each] for each in self.numbers[numbered]]
            self.numbers[numbered] = np.nan
        self.kinds = np.where(np.isnan(self.numbers), Kind.WORD, Kind.NUMBER).astype(np.int8)
        words = np.flatnonzero(np.isnan(self.numbers))
        halves = np.full((len(words), 2), "", object)
        for half, at, absent in zip(halves, words, is_missing(vocabulary[words]), strict=True):
            text = vocabulary[at]
            if alleles := self.codes.get(text.upper()):
                half[:], self.kinds[at] = alleles, Kind.PAIR if all(alleles) else Kind.ABSENT
            elif absent or _NO_CALL.fullmatch(text):
                self.kinds[at] = Kind.ABSENT
            elif _VCF_CALL.fullmatch(text):
                self.numbers[at] = np.nan if "." in text else text.count("1")
                self.kinds[at] = Kind.ABSENT
            elif pair := _LETTERS.fullmatch(text):
                both = [allele.upper() for allele in pair.groups() if allele]
                if NO_ALLELE.intersection(both):
                    self.kinds[at] = Kind.ABSENT
                else:
                    half[:], self.kinds[at] = both, Kind.PAIR
            elif _ALLELE.fullmatch(text):
                self.kinds[at] = Kind.BASE
        within = (self.numbers >= 0) & (self.numbers <= 2)
        dosages = self.numbers[within]
        distance = abs(dosages - dosages.round())
        self.kinds[within] = np.select(
            [distance == 0, distance <= CALL_DISTANCE, dosages == 0.5],
            [Kind.ZERO + dosages, Kind.NEARLY, Kind.HALF],
            Kind.BETWEEN,
        )
        numbers, self.alleles = allele_numbers(halves.ravel(), frozenset({""}))
        self.halves = np.full((len(vocabulary), 2), MISSING, np.int32)
        self.halves[words] = numbers.reshape(-1, 2)

        if missing_codes:
            coded = without_codes(vocabulary, missing_codes) == ""
            self.kinds[coded], self.numbers[coded] = Kind.ABSENT, np.nan
            self.halves[coded] = MISSING


def tally_kinds(table: Table, cells: Cells) -> Indices:
    """Return [kind, column] counts of cells."""
    tally = np.zeros((len(Kind), len(table.names)), np.int64)
    present = np.unique(cells.kinds).tolist()
    for block in blocks(len(table.names), len(table)):
        kinds = cells.kinds[table.codes(block)]
        for kind in present:
            tally[kind, block] = np.count_nonzero(kinds == kind, axis=0)
    return tally
