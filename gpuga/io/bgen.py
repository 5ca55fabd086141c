"""BGEN files of genotype probabilities, with or without a .bgi index."""

import itertools
import math
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuga.arrays import BLOCK_CALLS, texts
from gpuga.errors import GpugaError, InputError
from gpuga.genotypes import Genotypes, Samples, Variants
from gpuga.io.alleles import split_alternates
from gpuga.io.dosages import Dosages, by_copies
from gpuga.io.indexes import Index, note_stale, sought, would_seek
from gpuga.io.request import Parts, Request, check_size, collected
from gpuga.io.sample_lists import listed_people, no_sample_file


def _probabilities(record: Any, allele: int) -> NDArray[np.float32]:
    """Return [person, count] probabilities of an allele. Haploid calls count as homozygous."""
    stored, alleles = record.probabilities, len(record.alleles)
    if alleles == 2 and stored.shape[1] == 3:
        return np.asarray(stored)
    found, ploidy = np.full((len(stored), 3), np.nan, np.float32), record.ploidy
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
                each.pos,
                ",".join(each.alleles[1:]),
                each.alleles[0],
            )
            for each in block
        ]
        sites = Variants.of(*zip(*rows, strict=True))
        variants, site, allele = split_alternates(sites, request, first_is_reference=False)
        chosen = np.flatnonzero(request.chosen_variants(variants) & (variants.counted != ""))
        probabilities = (_probabilities(block[site[at]], allele[at]) for at in chosen.tolist())
        yield variants[chosen], Dosages.of_probabilities(probabilities, (len(chosen), samples))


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
        return ((each.pos, each) for each in reader.fetch(chromosome, start, stop))

    return sought(path, Index([name for name, _, _ in rows], fetch), request)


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
        exported = samples.iids if samples.fids is None else samples.fids + "_" + samples.iids
        agrees = (own == samples.iids) | (own == exported)
        # A file may hold made-up ids in the place of the real ones, and then none agrees.
        if not agrees.all() and {*own} & {*samples.iids, *exported}:
            raise InputError(
                f"Person {agrees.argmin() + 1} has one id in {path} and another in "
                f"{files[1].name}, which must list the same people in the same order."
            )
    return samples


def read_bgen(files: list[Path], request: Request) -> Genotypes:
    """Read a BGEN file, counting each variant's second allele."""
    from bgen import BgenReader

    path = files[0]
    try:
        with closing(BgenReader(path.absolute(), delay_parsing=True)) as reader:
            samples = _people(files, reader)
            if not (request.variant_filters or request.sample_filter):
                check_size(path, len(samples), reader.header.nvariants)
            parts = _parts(_records(path, reader, request), max(1, len(samples)), request)
            return collected(path, samples, parts, request)
    except GpugaError:
        raise
    except (ValueError, RuntimeError, IndexError, OSError, OverflowError) as error:
        raise InputError(f"{path} is not a whole BGEN file ({error}). Copy it again.") from None
