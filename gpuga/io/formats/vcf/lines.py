"""Check each line of a VCF before htslib parses it.

htslib passes over a field too many and names no place in its errors, and cyvcf2 hands on a
half-parsed record if the record's chromosome is not declared.
"""

import gzip
import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any, cast

from gpuga.errors import InputError

_FIXED_FIELDS = 9
_READ_ON_BYTES = 1 << 26
_CALL = re.compile(r"(\d{1,4}|\.)([/|](\d{1,4}|\.))*")


def open_bytes(path: Path, raw: IO[bytes]) -> IO[bytes]:
    """Return a file's content, which htslib takes to be gzipped or not whatever its name."""
    gzipped = raw.read(2) == b"\x1f\x8b"
    raw.seek(0)
    return cast(IO[bytes], gzip.GzipFile(path.name, fileobj=raw)) if gzipped else raw


def read_on(lines: Iterable[bytes]) -> None:
    """Unpack more of a file that htslib refused, to raise any error of its compression.

    htslib reads ahead, and so meets the end of a truncated file before the line that is cut.
    """
    sizes = itertools.accumulate(map(len, lines))
    next((size for size in sizes if size > _READ_ON_BYTES), None)


def _site(line: bytes) -> str:
    return b":".join(line[:200].split(b"\t")[:2]).decode(errors="replace")


def _unparsed(place: str, line: bytes, samples: list[str]) -> InputError:
    """Return the error for a line that htslib refused, with the call at fault if there is one."""
    fields = line.decode(errors="replace").rstrip("\r\n").split("\t")
    if fields[8].split(":")[0] == "GT":
        for sample, field in zip(samples, fields[_FIXED_FIELDS:], strict=True):
            call = field.split(":")[0]
            if call[:1] in ("/", "|") and _CALL.fullmatch(call[1:]):
                return InputError(
                    f"{place}: {call!r} starts with a phase mark, as VCF 4.4 allows, which cannot "
                    "be read. Write the file as VCF 4.3, without those marks."
                )
            if not _CALL.fullmatch(call):
                return InputError(
                    f"{place}: {sample} has the call {call!r}; expected one such as 0/1, or ./. "
                    "if it is missing. Correct it."
                )
    return InputError(f"{place} cannot be read: a value does not fit its field. Correct it.")


def checked_records(
    path: Path, lines: Iterable[bytes], reader: Any, numbered: bool = True
) -> Iterator[Any]:
    """Yield the records of `reader`, each after its line has passed.

    The lines of an excerpt are not `numbered`, and are named by their position.
    """
    samples = list(reader.samples)
    width = _FIXED_FIELDS + len(samples)
    declared: set[bytes] = set()
    blank, in_header = 0, True
    for number, line in enumerate(lines, 1):
        if in_header:
            in_header = not line.startswith(b"#CHROM")
            if not line.endswith(b"\n"):
                raise InputError(f"{path} is cut short within its header. Copy it again.")
            continue
        if line.isspace():
            blank = blank or number
            continue
        if blank:
            raise InputError(f"{path}, line {blank} is empty, which VCF forbids. Remove it.")
        place = f"{path}, line {number}" if numbered else f"{path}, at {_site(line)}"
        if (found := line.count(b"\t") + 1) != width:
            raise InputError(
                f"{place}: expected {width:,} fields divided by tabs (9 fixed "
                f"ones and a call for each of {len(samples):,} people), but found {found:,}. "
                "Correct that line; the file may be cut short."
            )
        chromosome, position, _ = line.split(b"\t", 2)
        if not (position.isdigit() and len(position) < 16 and chromosome):
            raise InputError(
                f"{place}: expected a chromosome, and a whole number as the "
                "position. Correct that line."
            )
        try:
            if chromosome not in declared:
                declared.add(chromosome)
                reader.add_to_header(f"##contig=<ID={chromosome.decode()}>")
            record = next(reader)
        except Exception:  # cyvcf2 raises nothing narrower
            read_on(lines)
            raise _unparsed(
                f"{place} ({_site(line)})" if numbered else place, line, samples
            ) from None
        # A last call that is cut from 0/1 to 0 would pass for a haploid one.
        if not line.endswith(b"\n") and _ends_early(line):
            raise InputError(
                f"{path}, line {number} ends within its last call, so the file may be cut "
                "short. Copy it again or, if it is whole, end the line."
            )
        yield record


def _ends_early(line: bytes) -> bool:
    """Say whether a line's last call is shorter than the others, or than its FORMAT asks for."""
    fields = line.split(b"\t")
    last = fields[-1]
    if fields[8].startswith(b"GT") and b":" not in fields[8]:
        return not re.fullmatch(rb".+[/|].+", last)
    return last.count(b":") < fields[8].count(b":") or b"DS" in fields[8]
