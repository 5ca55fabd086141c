"""BGEN files of genotype probabilities, with or without a .bgi index."""

import itertools
import logging
import math
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuga.arrays import BLOCK_CALLS, Texts, texts
from gpuga.errors import GpugaError, InputError
from gpuga.genotypes import Genotypes, Samples, Variants
from gpuga.io.formats.alleles import split_alternates
from gpuga.io.formats.collecting import POLYPLOID, Parts, check_size, collected
from gpuga.io.formats.dosages import Dosages, by_copies
from gpuga.io.formats.indexes import Index, note_stale, sought, would_seek
from gpuga.io.request import Request
from gpuga.io.tables.sample_lists import listed_people, no_sample_file


def _probabilities(record: Any, allele: int, ploidy: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Return [person, count] probabilities of an allele. Haploid calls count as homozygous."""
    stored, alleles = record.probabilities, len(record.alleles)
    if alleles == 2 and stored.shape[1] == 3 and ploidy.max() <= 2:
        return np.asarray(stored)
    found = np.full((len(stored), 3), np.nan, np.float32)
    first = stored[:, allele]
    found[ploidy == 1] = np.c_[1 - first, 0 * first, first][ploidy == 1]
    if (diploid := ploidy == 2).any() and record.is_phased:
        second = stored[:, alleles + allele]
        none, two = (1 - first) * (1 - second), first * second
        found[diploid] = np.c_[none, 1 - none - two, two][diploid]
    elif diploid.any():
        found[diploid] = by_copies(stored[diploid, : math.comb(alleles + 1, 2)], allele)
    return found


def _parts(records: Iterator[Any], samples: int, request: Request) -> Parts:
    while block := list(itertools.islice(records, max(16, min(4096, BLOCK_CALLS // 4 // samples)))):
        rows = [
            (
                each.varid if each.rsid in ("", ".") and each.varid else each.rsid or ".",
                each.chrom,
                each.pos if each.pos < 2**32 - 9 else 0,  # -9 and -1, stored without their sign
                ",".join(each.alleles[1:]),
                each.alleles[0],
            )
            for each in block
        ]
        sites = Variants.of(*zip(*rows, strict=True))
        variants, site, allele = split_alternates(sites, request)
        chosen = np.flatnonzero(request.chosen_variants(variants) & (variants.counted != ""))
        ploidy = np.array([block[at].ploidy for at in site[chosen]], np.uint8).reshape(-1, samples)
        request.tallies[POLYPLOID] += int(np.count_nonzero(ploidy > 2))
        probabilities = (
            _probabilities(block[site[at]], allele[at], each)
            for at, each in zip(chosen, ploidy, strict=True)
        )
        dosages = Dosages.of_probabilities(probabilities, ploidy.shape)
        yield variants[chosen], dosages._replace(haploid=ploidy == 1 if 1 in ploidy else None)


def _records(path: Path, reader: Any, request: Request) -> Iterator[Any]:
    if not (os.path.isfile(index := Path(f"{path}.bgi")) and would_seek(path, request)):
        return iter(reader)
    query = (
        "SELECT chromosome, COUNT(*), MAX(file_start_position + size_in_bytes) AS last "
        "FROM Variant GROUP BY chromosome ORDER BY last"
    )
    rows = []
    with (
        suppress(sqlite3.Error),
        closing(sqlite3.connect(f"{index.absolute().as_uri()}?mode=ro", uri=True)) as database,
    ):
        rows = database.execute(query).fetchall()
    listed = sum(count for _, count, _ in rows)
    if not rows or (listed, rows[-1][2]) != (reader.header.nvariants, path.stat().st_size):
        note_stale(index, request)
        return iter(reader)

    def fetch(chromosome: str, start: int, stop: int) -> Iterator[tuple[int, Any]]:
        # The index orders a position's variants by name, and repeats are numbered in the file's.
        found = reader.fetch(chromosome, start, stop)
        for position, tied in itertools.groupby(found, attrgetter("pos")):
            yield from ((position, each) for each in sorted(tied, key=attrgetter("fileoffset")))

    return sought(path, Index([name for name, _, _ in rows], fetch), request)


def _check_order(own: Texts, listed: Samples, files: list[Path]) -> None:
    """Refuse a list that has the file's own ids, in either of its id columns, in another order."""
    spellings = [listed.iids]
    if listed.fids is not None:
        spellings += [listed.fids, listed.fids + "_" + listed.iids]
    closest = max(spellings, key=lambda ids: (len({*own} & {*ids}), np.count_nonzero(own == ids)))
    agrees = np.any([own == ids for ids in (closest, spellings[-1])], axis=0)
    # A file may hold made-up ids in the place of the real ones. One may be like a constant FID.
    if not agrees.all() and len({*own} & {*closest}) > (len({*closest}) == 1):
        raise InputError(
            f"Person {agrees.argmin() + 1} has one id in {files[0]} and another in "
            f"{files[1].name}, which must list the same people in the same order."
        )


def _people(files: list[Path], reader: Any) -> Samples:
    path, header = files[0], reader.header
    own = texts(reader.samples) if header.has_sample_ids else None
    if len(files) == 1:
        if own is None:
            raise no_sample_file(path)
        return Samples(None, own, {}, "sample names")
    samples = listed_people(files[1])
    if len(samples) != header.nsamples:
        raise InputError(
            f"{path} holds {header.nsamples:,} people, and {files[1].name} lists {len(samples):,}. "
            "Check that they belong together."
        )
    if own is not None:
        _check_order(own, samples, files)
    return samples


@contextmanager
def _root_logger_kept() -> Iterator[None]:
    """Keep the library's calls of `logging.debug` from giving the root logger a handler."""
    logging.root.addHandler(handler := logging.NullHandler())
    try:
        yield
    finally:
        logging.root.removeHandler(handler)


def read_bgen(files: list[Path], request: Request) -> Genotypes:
    """Read a BGEN file, counting each variant's second allele."""
    from bgen import BgenReader

    path = files[0]
    try:
        with (
            _root_logger_kept(),
            closing(BgenReader(path.absolute(), delay_parsing=True)) as reader,
        ):
            samples = _people(files, reader)
            if not (request.variant_filters or request.sample_filter):
                check_size(path, len(samples), reader.header.nvariants)
            parts = _parts(_records(path, reader, request), max(1, len(samples)), request)
            return collected(path, samples, parts, request)
    except GpugaError:
        raise
    except (ValueError, RuntimeError, IndexError, OSError, OverflowError) as error:
        raise InputError(f"{path} is not a whole BGEN file ({error}). Copy it again.") from None
