"""PLINK's file sets: bed/bim/fam, ped/map and pgen/pvar/psam."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpuga.cohort.cohort import People, Variants
from gpuga.cohort.planes import Status, blocks, one_hot, pack
from gpuga.errors import InputError
from gpuga.hardware import thread_count, thread_pool
from gpuga.io.alleles import allele_numbers, from_allele_pairs, split_alternates
from gpuga.io.genotype_table import from_allele_columns, people_of
from gpuga.io.source import (
    Request,
    Source,
    check_size,
    collected,
    empty_planes,
    with_names,
)
from gpuga.io.table import SPACES, Table, find_layout, read_table
from gpuga.io.text import open_text
from gpuga.kernels.bits import split_two_bit_calls
from gpuga.kernels.cpu import run_on_rows

_BED_START = b"\x6c\x1b\x01"
_FAM_COLUMNS = ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE"]
_BIM_COLUMNS = ["CHROM", "ID", "CM", "POS", "ALT", "REF"]


def _pedigree(table: Table, columns: int) -> People:
    """Return the people of a table without a header, whose first columns are a .fam file's."""
    if len(table.names) < len(_FAM_COLUMNS):
        raise InputError(
            f"{table.label}, line {table.lines[0]}: expected 6 fields (family, id, father, mother, "
            f"sex, status), but found {len(table.names)}."
        )
    extra = [f"COLUMN{number + 1}" for number in range(len(_FAM_COLUMNS), len(table.names))]
    return people_of(replace(table, names=_FAM_COLUMNS + extra), range(columns))


def read_people(path: Path) -> People:
    """Read a .fam or .psam file."""
    first = find_layout(path).first_row
    if {"IID", "#IID"} & {cell.upper() for cell in first[:2]}:
        table = read_table(path)
        return people_of(
            replace(table, names=[name.lstrip("#") for name in table.names]), range(len(first))
        )
    table = read_table(path, header=False, separator=None if len(first) >= 6 else SPACES)
    return _pedigree(table, len(table.names))


def _read_sites(path: Path, columns: list[str]) -> Variants:
    """Read a .bim, .map or .pvar file. `columns` are those of a file without a header."""
    with open_text(path) as stream:
        skipped, line = next(
            (
                (at, line)
                for at, line in enumerate(stream)
                if line.strip() and not line.startswith("##")
            ),
            (0, ""),
        )
    fields = line.split()
    if line.startswith("#CHROM"):
        columns = [name.lstrip("#") for name in fields]
        skipped += 1
    elif len(fields) == len(columns) - 1:
        columns = [name for name in columns if name != "CM"]
    elif len(fields) != len(columns):
        raise InputError(
            f"{path}, line {skipped + 1}: expected {len(columns)} fields ({', '.join(columns)}), "
            f"but found {len(fields)}."
        )
    used = [name for name in columns if name in _BIM_COLUMNS and name != "CM"]
    kinds: Any = {name: object for name in used if name != "POS"}
    with open_text(path) as stream:
        separator = "\t" if "INFO" in columns and "\t" in line else r"\s+"
        frame = pd.read_csv(
            stream, sep=separator, skiprows=skipped, names=columns, usecols=used, dtype=kinds,
            na_filter=False, quoting=3, low_memory=False,
        )  # fmt: skip
    positions = pd.to_numeric(frame["POS"], errors="coerce").to_numpy(np.float64)
    if len(bad := np.flatnonzero(np.isnan(positions) | (frame[used[-1]].to_numpy() == ""))):
        raise InputError(
            f"{path}, variant {bad[0] + 1} ({frame['ID'].iloc[bad[0]]}): expected the fields "
            f"{', '.join(columns)}, with a number as POS. Correct that line; the file may be cut "
            "short."
        )
    alleles = [
        frame[name].to_numpy() if name in used else np.array("", object) for name in ("ALT", "REF")
    ]
    alleles = [np.where((each == "0") | (each == "."), "", each) for each in alleles]
    return Variants.of(frame["ID"].to_numpy(), frame["CHROM"].to_numpy(), positions, *alleles)


def read_bed(files: list[Path], request: Request) -> Source:
    """Read a .bed file, whose two-bit calls turn into bit planes without being unpacked."""
    bed, bim, fam = files
    people = read_people(fam)
    variants = with_names(_read_sites(bim, _BIM_COLUMNS))
    check_size(bed, len(people), len(variants))
    width = (len(people) + 3) // 4
    with bed.open("rb") as stream:
        start = stream.read(3)
        if start == _BED_START[:2] + b"\0":
            raise InputError(
                f"{bed} is in PLINK's old individual-major order. Convert it with: "
                f"plink --bfile {bed.with_suffix('')} --make-bed --out converted"
            )
        if start != _BED_START:
            raise InputError(
                f"{bed} is not a PLINK .bed file: its first three bytes should be 6c 1b 01."
            )
        if (size := bed.stat().st_size) != (expected := 3 + width * len(variants)):
            raise InputError(
                f"{bed} has {size:,} bytes, but the {len(people):,} people of {fam.name} and the "
                f"{len(variants):,} variants of {bim.name} need {expected:,}. The file is cut "
                "short, or the three do not belong together; copy or make them again."
            )
        chosen = np.flatnonzero(request.choose(variants))
        planes = empty_planes(bed, len(people), len(chosen))
        present = pack(np.ones(len(people), bool))
        for block in blocks(len(variants), width // 2):
            first, last = np.searchsorted(chosen, [block.start, block.stop])
            if first == last:
                continue
            rows = chosen[first:last] - chosen[first]
            stream.seek(3 + int(chosen[first]) * width)
            # The kernel reads whole words, and so past the last row's end.
            octets = np.empty((rows[-1] + 1) * width + 16, np.uint8)
            stream.readinto(octets.data[:-16])
            run_on_rows(
                split_two_bit_calls,
                len(rows),
                octets,
                rows * width,
                present,
                planes[first:last],
                least=2048,
            )
    return Source(people, variants[chosen], planes, from_plink=True)


def read_ped(files: list[Path], request: Request) -> Source:
    """Read a .ped file, with alleles apart (A G) or together (AG)."""
    ped, map_file = files
    sites = _read_sites(map_file, _BIM_COLUMNS[:4])
    table = read_table(ped, header=False, separator=SPACES, frames=request.frames)
    people = _pedigree(table, 6)
    columns = np.arange(6, len(table.names))
    if len(columns) == 2 * len(sites):
        parts = from_allele_columns(table, sites, columns.reshape(-1, 2), request)
    elif len(columns) == len(sites) and all(len(cell) == 2 for cell in table.column(6)):
        numbers, alleles = allele_numbers(
            np.array([[*cell.ljust(2)[:2]] for cell in table.vocabulary], object).ravel()
        )
        parts = (
            part
            for block in blocks(len(sites), len(table))
            for halves in [numbers.reshape(-1, 2)[table.codes(columns[block]).T]]
            for part in from_allele_pairs(
                sites[block], halves[..., 0], halves[..., 1], alleles, request
            )
        )
    else:
        raise InputError(
            f"{ped}, line {table.lines[0]}: the {len(sites):,} variants of {map_file.name} need "
            f"{6 + 2 * len(sites):,} fields, but found {len(table.names):,}. Check that they "
            "belong together."
        )
    return Source(people, *collected(ped, len(people), parts), from_plink=True)


def read_pgen(files: list[Path], request: Request) -> Source:
    """Read a .pgen file's hard calls, which PLINK 2 made from any dosages."""
    import pgenlib

    pgen, pvar, psam = files
    people = read_people(psam)
    sites = _read_sites(pvar, _BIM_COLUMNS)
    check_size(pgen, len(people), len(sites))
    variants, site, allele = split_alternates(sites, request)
    offsets = np.r_[0, (np.bincount(site) + 1).cumsum()].astype(np.uintp)
    chosen = np.flatnonzero(request.choose(variants))
    planes = empty_planes(pgen, len(people), len(chosen))

    def read_share(share: list[slice]) -> None:
        shape = len(people), len(sites)
        with pgenlib.PgenReader(bytes(pgen), *shape, allele_idx_offsets=offsets) as reader:
            for block in share:
                rows = chosen[block]
                calls = np.empty((len(rows), len(people)), np.int8)
                reader.read_list(site[rows].astype(np.uint32), calls, 1)
                for at in np.flatnonzero(allele[rows] > 1):
                    reader.read(site[rows[at]], calls[at], allele[rows[at]])
                planes[block] = one_hot(calls)

    parts = list(blocks(len(chosen), 4 * len(people)))
    threads = thread_count()
    try:
        with thread_pool() as pool:
            list(pool.map(read_share, (parts[at::threads] for at in range(threads))))
    except RuntimeError as error:
        reason = re.sub(r"^b['\"]|(\\n)?['\"]$|Error: ", "", str(error))
        raise InputError(
            f"{pgen} does not hold the {len(people):,} people of {psam.name} and the "
            f"{len(sites):,} variants of {pvar.name} ({reason}). Copy or make the three again."
        ) from None
    return Source(people, variants[chosen], planes, from_plink=True)


def write_bed(
    prefix: Path,
    people: People,
    status: Status,
    variants: Variants,
    calls: Iterable[NDArray[np.int8]],
) -> None:
    """Write bed/bim/fam from blocks of (variants, people) allele counts, with -1 for missing."""
    fam = [people.iids if people.fids is None else people.fids, people.iids, 0, 0, 0, status + 1]
    bim = [
        variants.chromosomes,
        variants.ids,
        0,
        variants.positions,
        variants.counted,
        variants.other,
    ]
    for suffix, columns in (".fam", fam), (".bim", bim):
        pd.DataFrame(dict(enumerate(columns))).to_csv(
            f"{prefix}{suffix}", sep="\t", header=False, index=False
        )
    with open(f"{prefix}.bed", "wb") as stream:
        stream.write(_BED_START)
        for block in calls:
            codes = np.zeros((len(block), (len(people) + 3) // 4 * 4), np.uint8)
            codes[:, : len(people)] = np.array([3, 2, 0, 1], np.uint8).take(block, mode="wrap")
            four = codes.view(np.uint32)
            stream.write((four | four >> 6 | four >> 12 | four >> 18).astype(np.uint8).data)
