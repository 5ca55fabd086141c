"""VCF, gzipped VCF and BCF, through htslib."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cyvcf2
import numpy as np
from numpy.typing import NDArray

from gpuga.cohort.cohort import MISSING, People, Variants, texts
from gpuga.cohort.planes import BLOCK_CALLS, Bits, one_hot
from gpuga.errors import InputError
from gpuga.io.alleles import split_alternates
from gpuga.io.source import Request, Source, called, check_size, collected

_BGZF_START = b"\x1f\x8b\x08\x04"
_BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
_NO_MORE_ALLELES = -2

_HAPLOID = "{:,} haploid calls count as homozygous."
_POLYPLOID = "{:,} calls with more than two alleles are missing."
_NO_CALLS = "Dropped {:,} variants that have neither calls (GT) nor dosages (DS)."
_FILTERED = "{:,} variants are flagged in the FILTER column; they are read like the others."


def _check_complete(path: Path) -> None:
    """Refuse a block-compressed file without its closing block, which htslib only warns of."""
    with path.open("rb") as stream:
        start = stream.read(14)
        stream.seek(max(0, path.stat().st_size - len(_BGZF_END)))
        if start.startswith(_BGZF_START) and start.endswith(b"BC") and stream.read() != _BGZF_END:
            raise InputError(
                f"{path} is truncated: expected bgzip's closing block at its end. Copy it again."
            )


def _records(path: Path, reader: Any) -> Iterator[Any]:
    place = "its first record"
    try:
        for record in reader:
            if record.CHROM:  # htslib makes a record of a file's first empty line
                place = record
                yield record
    except Exception:  # cyvcf2 raises nothing narrower
        if not isinstance(place, str):
            place = f"the record after {place.CHROM}:{place.POS}"
        raise InputError(
            f"{path} cannot be read at {place}: expected 9 fixed fields and a call for each of "
            f"{len(reader.samples):,} people, divided by tabs. Remove any empty lines and spaces "
            "at the ends of lines, which VCF forbids. If the file is cut short, copy it again."
        ) from None


def _calls(record: Any, allele: int, calls: NDArray[np.int8], request: Request) -> bool:
    """Write the counts of one allele to `calls`; return False if the record has none."""
    if "GT" not in (formats := record.FORMAT):
        if "DS" in formats:
            dosages = record.format("DS")
            if dosages.dtype.kind in "if" and allele <= dosages.shape[1]:
                calls[:] = called(dosages[:, allele - 1].astype(np.float32), request.tallies)
                return True
        return False
    alleles = record.genotype.array()[:, :-1]
    first, second = alleles[:, 0], alleles[:, min(1, alleles.shape[1] - 1)]
    if alleles.shape[1] == 1 or second.min() == _NO_MORE_ALLELES:
        haploid = (second == _NO_MORE_ALLELES) | (alleles.shape[1] == 1)
        request.tallies[_HAPLOID] += int(np.count_nonzero(haploid & (first >= 0)))
        second = np.where(haploid, first, second)
    np.add(first == allele, second == allele, out=calls, dtype=np.int8)
    calls[(first | second) < 0] = MISSING
    if alleles.shape[1] > 2:
        calls[alleles[:, 2] != _NO_MORE_ALLELES] = MISSING
        request.tallies[_POLYPLOID] += int(np.count_nonzero(alleles[:, 2] != _NO_MORE_ALLELES))
    return True


def _parts(
    records: Iterator[Any], people: int, request: Request
) -> Iterator[tuple[Variants, Bits]]:
    while block := list(itertools.islice(records, max(16, min(1024, BLOCK_CALLS // people)))):
        rows = [
            (each.ID or ".", each.CHROM, each.POS, ",".join(each.ALT), each.REF) for each in block
        ]
        variants, site, allele = split_alternates(Variants.of(*zip(*rows, strict=True)), request)
        chosen = np.flatnonzero(request.choose(variants))
        calls = np.empty((len(chosen), people), np.int8)
        read = [
            _calls(block[site[at]], int(allele[at]), row, request)
            for at, row in zip(chosen, calls, strict=True)
        ]
        request.tallies[_NO_CALLS] += read.count(False)
        request.tallies[_FILTERED] += sum(block[at].FILTER is not None for at in site[chosen])
        kept = np.array(read, bool)
        yield variants[chosen[kept]], one_hot(calls)[kept]


def read_vcf(files: list[Path], request: Request) -> Source:
    """Read calls (GT), or dosages (DS) where a record has no calls."""
    (path,) = files
    _check_complete(path)
    cyvcf2.cyvcf2.set_htslib_log_level(0)
    try:
        reader = cyvcf2.VCF(str(path.resolve()))
    except Exception:  # cyvcf2 raises nothing narrower
        raise InputError(
            f"{path} has no valid VCF header: expected a first line ##fileformat=VCFv4, and a "
            "#CHROM line with distinct sample ids, divided by tabs."
        ) from None
    try:
        if not reader.samples:
            raise InputError(
                f"{path} lists sites but no people. Use the file that has the genotypes."
            )
        people = People(None, texts(reader.samples))
        check_size(path, len(people), 0)
        parts = _parts(_records(path, reader), len(people), request)
        return Source(people, *collected(path, len(people), parts))
    finally:
        reader.close()
