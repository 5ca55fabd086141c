"""Excerpts of an indexed VCF or BCF, as small VCFs that are checked like any other.

pysam, a second binding of htslib, fetches them as text. The manual promises that a line with a
field too many is refused, and cyvcf2's own queries parse such a line without a word and never give
its text. pysam cannot read the calls in its turn, since it makes a Python object of each.
"""

import itertools
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from gpuga.atomic import writing_to
from gpuga.errors import InputError
from gpuga.io.formats.indexes import Index, note_stale, sought, would_seek
from gpuga.io.request import Request

_EXCERPT_BYTES = 1 << 25


def index_of(path: Path, request: Request) -> Path | None:
    """Return the tabix or CSI index that is to be used, if any."""
    beside = (Path(f"{path}{ending}") for ending in (".tbi", ".csi"))
    if not would_seek(path, request) or not (found := list(filter(os.path.isfile, beside))):
        return None
    newest = max(found, key=lambda each: each.stat().st_mtime_ns)
    if newest.stat().st_mtime_ns >= path.stat().st_mtime_ns:
        return newest
    note_stale(newest, request)
    return None


def _lines(path: Path, index: Path, binary: bool, request: Request) -> Iterator[str]:
    import pysam

    pysam.set_verbosity(0)
    # An absolute name cannot be taken for a URL.
    name, index_name = (os.fsencode(each.absolute()) for each in (path, index))
    opened: Any
    try:
        if binary:
            opened = pysam.VariantFile(name, index_filename=index_name)  # type: ignore[arg-type]
        else:
            opened = pysam.TabixFile(name, index=index_name, encoding="utf-8")  # type: ignore[arg-type]

        def fetch(chromosome: str, start: int, stop: int) -> Iterator[tuple[int, Any]]:
            for record in opened.fetch(chromosome, min(start, stop) - 1, stop):
                yield record.pos if binary else int(record.split("\t", 2)[1]), record

        with opened:
            listed = Index(list(opened.index if binary else opened.contigs), fetch)
            yield from (str(each).rstrip("\n") for each in sought(path, listed, request))
    except (OSError, ValueError, IndexError) as error:
        raise InputError(
            f"{path} cannot be read through {index.name} ({error}). Index it again, or remove the "
            "index."
        ) from None


def excerpts(
    path: Path, index: Path, binary: bool, header: str, request: Request
) -> Iterator[IO[bytes]]:
    """Yield nameless files that hold the header and, between them, the records that are wanted."""
    lines = _lines(path, index, binary, request)
    for first in lines:
        with writing_to(Path(tempfile.gettempdir())), tempfile.TemporaryFile() as excerpt:
            excerpt.write(header.encode())
            for line in itertools.chain([first], lines):
                excerpt.write(f"{line}\n".encode())
                if excerpt.tell() > _EXCERPT_BYTES:
                    break
            excerpt.flush()
            yield excerpt
