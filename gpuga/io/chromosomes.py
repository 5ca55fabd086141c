"""Chromosomes under their many names, and which of them are not autosomes."""

import re
from collections.abc import Collection

import numpy as np

from gpuga.arrays import Indices, Texts, numbered, texts

HUMAN_AUTOSOMES = 22
ALL_NUMBERS = 10**9
"""The count of autosomes in a file whose numbers never stand for X, Y or MT."""

_PLINK_CODES = ("X", "Y", "XY", "MT")
"""What PLINK's four numbers after the last autosome stand for."""
_CHR_SET = re.compile(r"^##chrSet=<.*(?:autosomePairCt|haploidAutosomeCt)=(\d{1,4})", re.M)
_PREFIX = re.compile(r"^(CHROMOSOME|CHROM|CHR)?[_ ]?0*(?=.)")
_ACCESSION = re.compile(r"(NC_\d{6}|CM\d{6})(\.\d+)?")
_DESCRIBES_GENOME = re.compile(
    r"^#+!?(?:reference|contig|assembly|genome-|description|sequence-region).*", re.M
)
_BUILDS = {  # by name, and by the length of chromosome 1
    "NCBI36": r"NCBI36|\bhg18|\b247249719\b",
    "GRCh37": r"GRCh37|\bhg19|\bb37\b|hs37d5|g1k_v37|\b249250621\b",
    "GRCh38": r"GRCh38|\bhg38|assembly38|\b248956422\b",
    "T2T-CHM13": r"CHM13|\b248387328\b",
    "GRCm38": r"GRCm38|\bmm10\b",
    "GRCm39": r"GRCm39|\bmm39\b",
}


def _accessions(pattern: str, first: int, autosomes: int) -> dict[str, str]:
    names = [*map(str, range(1, autosomes + 1)), "X", "Y"]
    return {pattern.format(first + at): name for at, name in enumerate(names)}


_ALIASES = {
    **_accessions("NC_{:06}", 1, HUMAN_AUTOSOMES),  # human, in RefSeq
    **_accessions("CM{:06}", 663, HUMAN_AUTOSOMES),  # human, in GenBank
    **_accessions("NC_{:06}", 67, 19),  # mouse, in RefSeq
    **dict.fromkeys(("M", "MITO", "MTDNA", "NC_012920", "NC_001807", "NC_005089"), "MT"),
    **dict.fromkeys(("PAR", "PAR1", "PAR2", "X_PAR", "X_PAR1", "X_PAR2"), "XY"),
    "X_NONPAR": "X",
}


def _plain(name: str, autosomes: int = ALL_NUMBERS) -> str:
    name = _PREFIX.sub("", name.upper())
    if longer := _ACCESSION.fullmatch(name):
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


def rows_by_chromosome(chromosomes: Texts, autosomes: int) -> dict[str, Indices]:
    """Return the rows of each plain chromosome."""
    plain = plain_chromosomes(chromosomes, autosomes)
    numbers = numbered(plain)
    parts = np.split(np.argsort(numbers, kind="stable"), np.bincount(numbers).cumsum()[:-1])
    return {plain[rows[0]]: rows for rows in parts if len(rows)}


def is_chromosome(name: str) -> bool:
    """Say whether a name is a usual one for a chromosome."""
    return re.fullmatch(r"\d{1,3}|[XYZW]|XY|MT", _plain(name)) is not None


def declared_build(header: str) -> str | None:
    """Return the genome build that a header gives, if it gives just one that is well known."""
    lines = "\n".join(_DESCRIBES_GENOME.findall(header))
    named = [build for build, signs in _BUILDS.items() if re.search(signs, lines, re.I)]
    return named[0] if len(named) == 1 else None
