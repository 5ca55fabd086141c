"""VCF, gzipped VCF and BCF, through htslib."""

import itertools
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cyvcf2
import numpy as np
from numpy.typing import NDArray

from gpuga.data.arrays import Flags, texts
from gpuga.data.genotypes import MISSING, Genotypes, Samples, Variants
from gpuga.data.planes import BLOCK_CALLS, one_hot
from gpuga.errors import InputError
from gpuga.io.alleles import split_alternates
from gpuga.io.chromosomes import declared_autosomes
from gpuga.io.request import Parts, Request, called, check_size, collected
from gpuga.io.text import reading
from gpuga.io.vcf_text import checked_records, open_bytes

_BGZF_START = b"\x1f\x8b\x08\x04"
_BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
_NO_MORE_ALLELES = -2
_REFERENCE_BLOCKS = (["<NON_REF>"], ["<*>"])
_SAMPLED_BYTES = 1 << 26

_HAPLOID = "{:,} haploid calls count as homozygous."
_POLYPLOID = "{:,} calls with more than two alleles are missing."
_NO_READS = "{:,} calls of the reference genotype rest on no reads (DP=0), and are missing."
_NO_CALLS = "Dropped {:,} variants that have neither calls (GT) nor dosages (DS)."
_FILTERED = "{:,} variants are flagged in the FILTER column; they are read like the others."


def _is_binary(path: Path) -> bool:
    """Say whether a file is BCF. Refuse one that lacks bgzip's last block; htslib only warns."""
    with reading(path), path.open("rb") as stream:
        start = stream.read(14)
        stream.seek(max(0, path.stat().st_size - len(_BGZF_END)))
        if start.startswith(_BGZF_START) and start.endswith(b"BC") and stream.read() != _BGZF_END:
            raise InputError(
                f"{path} is truncated: expected bgzip's closing block at its end. Copy it again."
            )
        stream.seek(0)
        return open_bytes(path, stream).read(3) == b"BCF"


def check_vcf_fits(path: Path) -> None:
    """Refuse a whole VCF whose first records show that all of them cannot fit."""
    if _is_binary(path):
        return
    with reading(path), path.open("rb") as raw:
        lines = (line for line in open_bytes(path, raw) if not line.startswith(b"#"))
        samples, start = next(lines, b"").count(b"\t") - 8, raw.tell()
        records = sampled = 0
        for line in lines:
            records, sampled = records + 1, sampled + len(line)
            if sampled > _SAMPLED_BYTES:
                # Later records may be longer, so only half of the estimate is counted on.
                share = max(1, raw.tell() - start) / path.stat().st_size
                check_size(path, samples, int(records / share / 2), at_least=True)
                return


def _binary_records(path: Path, reader: Any) -> Iterator[Any]:
    count = 0
    try:
        for record in reader:
            count += 1
            yield record
    except Exception:  # cyvcf2 raises nothing narrower
        raise InputError(f"{path} is damaged at record {count + 1:,}. Copy it again.") from None


def _without_reads(record: Any, formats: list[str]) -> Flags | None:
    """Flag the people with a depth of zero, unless the record's calls are imputed."""
    field = next((name for name in ("DP", "AD") if name in formats), None)
    if field is None or "DS" in formats or "GP" in formats:
        return None
    depths = record.format(field)
    if depths is None:
        return None
    if depths.dtype.kind not in "if":  # the header does not declare it
        return np.isin(depths.astype(str), ("0", "0,0"))
    return np.asarray((depths[:, 0] == 0) & (depths <= 0).all(axis=1))


def _from_dosages(record: Any, allele: int, request: Request) -> NDArray[np.int8] | None:
    dosages = record.format("DS")
    if dosages is None or dosages.dtype.kind not in "if" or allele > dosages.shape[1]:
        return None
    return called(dosages[:, allele - 1].astype(np.float32), request.tallies)


def _calls(path: Path, record: Any, allele: int, request: Request) -> NDArray[np.int8] | None:
    """Return the counts of one allele, or None if the record has neither calls nor dosages."""
    formats = record.FORMAT
    alleles = record.genotype.array()[:, :-1] if "GT" in formats else None
    highest = MISSING if alleles is None else alleles.max()
    if alleles is None or (highest < 0 and "DS" in formats):
        return _from_dosages(record, allele, request) if "DS" in formats else None
    if highest > max(1, len(record.ALT)):
        raise InputError(
            f"{path}, at {record.CHROM}:{record.start + 1}: a call has allele {highest}, but ALT "
            f"lists {len(record.ALT)}. Correct that line."
        )
    first, second = alleles[:, 0], alleles[:, min(1, alleles.shape[1] - 1)]
    if alleles.shape[1] == 1 or second.min() == _NO_MORE_ALLELES:
        haploid = (second == _NO_MORE_ALLELES) | (alleles.shape[1] == 1)
        request.tallies[_HAPLOID] += int(np.count_nonzero(haploid & (first >= 0)))
        second = np.where(haploid, first, second)
    calls = np.add(first == allele, second == allele, dtype=np.int8)
    calls[(first | second) < 0] = MISSING
    if alleles.shape[1] > 2:
        calls[alleles[:, 2] != _NO_MORE_ALLELES] = MISSING
        request.tallies[_POLYPLOID] += int(np.count_nonzero(alleles[:, 2] != _NO_MORE_ALLELES))
    if (unread := _without_reads(record, formats)) is not None:
        unread &= (first | second) == 0
        calls[unread] = MISSING
        request.tallies[_NO_READS] += int(np.count_nonzero(unread))
    return np.asarray(calls)


def _parts(path: Path, records: Iterator[Any], samples: int, request: Request) -> Parts:
    while block := list(itertools.islice(records, max(16, min(1024, BLOCK_CALLS // samples)))):
        if samples == 1 and any(record.ALT in _REFERENCE_BLOCKS for record in block):
            raise InputError(
                f"{path} is one person's gVCF, whose reference blocks cannot be read. Call "
                "genotypes at the sites that you need, and give that VCF."
            )
        # cyvcf2's POS has 32 bits, and its start has 64.
        rows = [
            (each.ID or ".", each.CHROM, each.start + 1, ",".join(each.ALT), each.REF)
            for each in block
        ]
        sites = Variants.of(*zip(*rows, strict=True))
        variants, site, allele = split_alternates(sites, request)
        read = {}
        for at in np.flatnonzero(request.chosen_variants(variants)).tolist():
            record = block[site[at]]
            request.tallies[_FILTERED] += record.FILTER is not None
            if (calls := _calls(path, record, int(allele[at]), request)) is None:
                request.tallies[_NO_CALLS] += 1
            else:
                read[at] = calls
        if read:
            yield variants[list(read)], one_hot(np.array(list(read.values())))


def _open(path: Path) -> Any:
    cyvcf2.cyvcf2.set_htslib_log_level(0)
    # Given a descriptor, htslib cannot take a name for a URL, and the name may be any bytes.
    with reading(path):
        descriptor = os.open(path, os.O_RDONLY)
    try:
        return cyvcf2.VCF(descriptor)
    except Exception:  # cyvcf2 raises nothing narrower
        raise InputError(
            f"{path} has no valid VCF header: expected a first line ##fileformat=VCFv4, and a "
            "#CHROM line with distinct sample ids, divided by tabs."
        ) from None


def read_vcf(files: list[Path], request: Request) -> Genotypes:
    """Read calls (GT), or dosages (DS) where a record has no calls."""
    (path,) = files
    binary = _is_binary(path)
    reader = _open(path)
    try:
        with reading(path):
            samples = Samples(None, texts(reader.samples), {}, "sample names")
            if not len(samples):
                raise InputError(
                    f"{path} lists sites but no people. Use the file that has the genotypes."
                )
            header = reader.raw_header
            request.autosomes = request.autosomes or declared_autosomes(header)
            request.chromosomes.update(re.findall(r"^##contig=<ID=([^,>]+)", header, re.M))
            records = _binary_records(path, reader) if binary else checked_records(path, reader)
            return collected(path, samples, _parts(path, records, len(samples), request), request)
    finally:
        reader.close()
