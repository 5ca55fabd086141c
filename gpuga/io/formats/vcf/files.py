"""VCF, gzipped VCF and BCF, through htslib."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cyvcf2

from gpuga.arrays import texts
from gpuga.errors import InputError
from gpuga.genotypes import Genotypes, Samples
from gpuga.io.formats.collecting import Parts, check_size, collected
from gpuga.io.formats.vcf.index import excerpts, index_of
from gpuga.io.formats.vcf.lines import checked_records, open_bytes, read_on
from gpuga.io.formats.vcf.records import record_parts
from gpuga.io.request import Request
from gpuga.io.text import reading

_BGZF_START = b"\x1f\x8b\x08\x04"
_BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
_SAMPLED_BYTES = 1 << 26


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


@contextmanager
def _opened(path: Path, descriptor: int) -> Iterator[Any]:
    """Open a file by its descriptor, so that htslib cannot take its name for a URL."""
    cyvcf2.cyvcf2.set_htslib_log_level(0)
    try:
        reader = cyvcf2.VCF(descriptor)
    except Exception:  # cyvcf2 raises nothing narrower
        with path.open("rb") as raw:
            read_on(open_bytes(path, raw))
        raise InputError(
            f"{path} has no valid VCF header: expected a first line ##fileformat=VCFv4, and a "
            "#CHROM line with distinct sample ids, divided by tabs."
        ) from None
    try:
        yield reader
    finally:
        reader.close()


def _all_parts(path: Path, reader: Any, samples: Samples, binary: bool, request: Request) -> Parts:
    if index := index_of(path, request):
        for excerpt in excerpts(path, index, binary, reader.raw_header, request):
            excerpt.seek(0)
            lines = excerpt.readlines()
            os.lseek(excerpt.fileno(), 0, os.SEEK_SET)
            with _opened(path, os.dup(excerpt.fileno())) as own:
                records = checked_records(path, lines, own, numbered=False)
                yield from record_parts(path, records, samples, request)
    elif binary:
        yield from record_parts(path, _binary_records(path, reader), samples, request)
    else:
        with path.open("rb") as raw:
            records = checked_records(path, open_bytes(path, raw), reader)
            yield from record_parts(path, records, samples, request)


def read_vcf(files: list[Path], request: Request) -> Genotypes:
    """Read calls (GT), and any dosages (DS, HDS) or probabilities (GP)."""
    (path,) = files
    binary = _is_binary(path)
    with reading(path), _opened(path, os.open(path, os.O_RDONLY)) as reader:
        samples = Samples(None, texts(reader.samples), {}, "sample names")
        if not len(samples):
            raise InputError(
                f"{path} lists sites but no people. Use the file that has the genotypes."
            )
        request.read_header(header := reader.raw_header)
        request.chromosomes.update(re.findall(r"^##contig=<ID=([^,>]+)", header, re.M))
        return collected(path, samples, _all_parts(path, reader, samples, binary, request), request)
