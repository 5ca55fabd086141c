"""PLINK 2's .pgen files."""

import re
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from gpuga.arrays import Indices, blocks
from gpuga.errors import InputError
from gpuga.genotypes import Calls, Genotypes
from gpuga.hardware import thread_count, thread_pool
from gpuga.io.formats.collecting import room_for
from gpuga.io.formats.dosages import Dosages, haploid_by_sex
from gpuga.io.formats.pgen_header import pgen_header
from gpuga.io.formats.plink import survey
from gpuga.io.request import Request


def read_pgen(files: list[Path], request: Request) -> Genotypes:
    """Read a .pgen file's calls, or its dosages at sites that have two alleles."""
    import pgenlib

    pgen, pvar, psam = files
    samples, kept, variants, site, allele, alternates = survey(files, request, multiallelic=True)
    options = {"sample_subset": kept.astype(np.uint32)} if len(kept) < len(samples) else {}
    if alternates.max() > 1:
        options["allele_idx_offsets"] = np.r_[0, (alternates + 1).cumsum()].astype(np.uintp)
    builder = room_for(pgen, len(kept), len(site))

    header = pgen_header(pgen)
    imputed = (alternates[site] == 1) & bool(header and header.may_hold_dosages)
    haploid = haploid_by_sex(samples[kept], request)

    def read_dosages(reader: Any, rows: Indices, tallies: Counter[str]) -> None:
        values = np.empty((len(rows), len(kept)), np.float32)
        reader.read_dosages_list(site[rows].astype(np.uint32), values, 1)
        dosages = Dosages(values, haploid=haploid(variants[rows]))
        described, found = dosages.called(variants[rows], tallies)
        builder.put(rows, found)
        variants.info[rows] = described.info

    def read_calls(reader: Any, rows: Indices) -> None:
        calls = np.empty((len(rows), len(kept)), np.int8)
        reader.read_list(site[rows].astype(np.uint32), calls, 1)
        for at in np.flatnonzero(allele[rows] > 1):
            reader.read(site[rows[at]], calls[at], allele[rows[at]])
        builder.put(rows, Calls.of(calls))

    def read_share(share: list[slice]) -> Counter[str]:
        tallies = Counter[str]()
        with pgenlib.PgenReader(bytes(pgen), len(samples), len(alternates), **options) as reader:
            for block in share:
                rows = np.arange(block.start, block.stop)
                if imputed[block].any():
                    read_dosages(reader, rows[imputed[block]], tallies)
                if not imputed[block].all():
                    read_calls(reader, rows[~imputed[block]])
        return tallies

    parts = list(blocks(len(site), 4 * len(kept)))
    threads = max(1, min(thread_count(), len(parts)))
    try:
        with thread_pool() as pool:
            for tallies in pool.map(read_share, (parts[at::threads] for at in range(threads))):
                request.tallies.update(tallies)
    except RuntimeError as error:
        reason = re.sub(r"^b['\"]|(\\n)?['\"]$|Error: ", "", str(error))
        raise InputError(
            f"{pgen} does not hold the {len(samples):,} people of {psam.name} and the "
            f"{len(alternates):,} variants of {pvar.name} ({reason}). Copy or make the three again."
        ) from None
    return Genotypes(samples[kept], variants, builder.finished(), from_plink=True)
