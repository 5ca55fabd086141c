"""Chromosomes under their many names, and which of them are not autosomes."""

import re
from collections.abc import Collection

from gpuga.data.arrays import Texts, numbered, texts

HUMAN_AUTOSOMES = 22
ALL_NUMBERS = 10**9
"""The count of autosomes in a file whose numbers never stand for X, Y or MT."""

_PLINK_CODES = ("X", "Y", "XY", "MT")
"""What PLINK's four numbers after the last autosome stand for."""
_CHR_SET = re.compile(r"^##chrSet=<.*(?:autosomePairCt|haploidAutosomeCt)=(\d{1,4})", re.M)
_PREFIX = re.compile(r"^(CHROMOSOME|CHROM|CHR)?[_ ]?0*(?=.)")
_ACCESSION = re.compile(r"(NC_\d{6}|CM\d{6})(\.\d+)?")
_UNPLACED = re.compile(r"([XYZW])_.+")


def _accessions(pattern: str, first: int, autosomes: int) -> dict[str, str]:
    names = [*map(str, range(1, autosomes + 1)), "X", "Y"]
    return {pattern.format(first + at): name for at, name in enumerate(names)}


_ALIASES = {
    **_accessions("NC_{:06}", 1, HUMAN_AUTOSOMES),  # human, in RefSeq
    **_accessions("CM{:06}", 663, HUMAN_AUTOSOMES),  # human, in GenBank
    **_accessions("NC_{:06}", 67, 19),  # mouse, in RefSeq
    **dict.fromkeys(("M", "MITO", "MTDNA", "NC_012920", "NC_001807", "NC_005089"), "MT"),
    **dict.fromkeys(("PAR", "PAR1", "PAR2"), "XY"),
}


def _plain(name: str, autosomes: int = ALL_NUMBERS) -> str:
    name = _PREFIX.sub("", name.upper())
    if longer := _ACCESSION.fullmatch(name) or _UNPLACED.fullmatch(name):
        name = longer[1]
    codes = {str(autosomes + 1 + at): code for at, code in enumerate(_PLINK_CODES)}
    return _ALIASES.get(name) or codes.get(name, name)


def plain_chromosomes(chromosomes: Texts, autosomes: int) -> Texts:
    """Spell chromosomes in one way: a bare number, X, Y, XY, MT, Z or W where they are those."""
    distinct = texts(_plain(name, autosomes) for name in dict.fromkeys(chromosomes))
    return distinct[numbered(chromosomes)]


def declared_autosomes(header: str) -> int | None:
    """Return the count of autosomes in the ##chrSet line of a VCF or .pvar header."""
    found = _CHR_SET.search(header)
    return int(found[1]) if found else None


def infer_autosomes(names: Collection[str]) -> int:
    """Return 22 if a file's chromosomes are in PLINK's human codes, and else `ALL_NUMBERS`."""
    plain = {_plain(name): name for name in names}
    numbers = {int(name) for name in plain if re.fullmatch("[0-9]{1,2}", name)}
    last = max(numbers, default=0)
    if "X" in plain or "Z" in plain or last > HUMAN_AUTOSOMES + len(_PLINK_CODES):
        return ALL_NUMBERS
    # PLINK writes its codes bare. With a prefix, only a 23 that ends the human series is X.
    prefixed = last > HUMAN_AUTOSOMES and not plain[str(last)].isdigit()
    if prefixed and not (last == HUMAN_AUTOSOMES + 1 and HUMAN_AUTOSOMES in numbers):
        return ALL_NUMBERS
    return HUMAN_AUTOSOMES
