"""PLINK's file sets: bed/bim/fam and ped/map, and the lists that go with a .pgen file."""

import shlex
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpuga.arrays import BLOCK_CALLS, Floats, Indices, Status, blocks
from gpuga.errors import InputError
from gpuga.genotypes import CallsBuilder, Genotypes, Samples, Variants
from gpuga.io.formats.alleles import allele_numbers, from_allele_pairs, split_alternates
from gpuga.io.formats.collecting import Parts, check_size, collected, room_for
from gpuga.io.formats.pgen_header import pgen_header
from gpuga.io.formats.sites import BIM_COLUMNS, MAP_COLUMNS, read_sites
from gpuga.io.formats.tabular.genotype_table import from_allele_columns
from gpuga.io.formats.variant_names import with_names
from gpuga.io.request import Request
from gpuga.io.tables.ids import samples_of
from gpuga.io.tables.layout import SPACES
from gpuga.io.tables.sample_lists import listed_people, with_fam_names
from gpuga.io.tables.table import Table, read_table
from gpuga.io.text import open_text, reading

_BED_START = b"\x6c\x1b\x01"
_SAMPLED_VARIANTS = 1000
_MOST_ALTERNATES = 254


class Survey(NamedTuple):
    """What a binary set's lists of people and variants say, and which of them are to be read."""

    samples: Samples  # all of them
    kept: Indices
    variants: Variants  # the chosen ones
    sites: Indices  # each one's row in the file
    alleles: Indices  # and its allele there, from 1
    alternates: Indices  # the number of ALT alleles in every row of the file


def survey(files: list[Path], request: Request, multiallelic: bool) -> Survey:
    """Read the two lists of a bed or pgen set, refusing as soon as what is chosen cannot fit."""
    genotypes, variant_list, sample_list = files
    samples = listed_people(sample_list)
    kept = request.chosen_samples(samples)
    check_size(genotypes, len(kept), 0)
    parts, sites, alleles, alternates = [], [], [], []
    rows = count = 0
    header = pgen_header(genotypes) if multiallelic else None
    provisional = header.provisional() if header else None
    # A .bim file cannot say which allele is the genome's own.
    unknown = provisional is None and not (header and ".pvar" in variant_list.name.lower())
    for part in read_sites(variant_list, BIM_COLUMNS, request):
        if unknown:
            part.reference[:] = ""
        elif provisional is not None:
            part.reference[np.flatnonzero(provisional[rows : rows + len(part)])] = ""
        if multiallelic:
            variants, site, allele = split_alternates(part, request)
        else:
            variants, site, allele = with_names(part), np.arange(len(part)), np.ones(len(part), int)
        if allele.max(initial=0) > _MOST_ALTERNATES:
            raise InputError(f"{variant_list} has a site with over {_MOST_ALTERNATES} ALT alleles.")
        chosen = request.chosen_variants(variants)
        parts.append(variants[chosen])
        sites.append(rows + site[chosen])
        alleles.append(allele[chosen])
        alternates.append(np.bincount(site).astype(np.uint8))
        rows, count = rows + len(part), count + len(parts[-1])
        check_size(genotypes, len(kept), count, at_least=True)
    if not rows:
        raise InputError(f"{variant_list} lists no variants. Check that it was copied whole.")
    joined = [np.concatenate(each) for each in (sites, alleles, alternates)]
    return Survey(samples, kept, Variants.joined(parts), *joined)


def check_set_fits(files: list[Path], is_bed: bool) -> None:
    """Refuse a whole bed or pgen set that cannot fit, by its size or header alone."""
    genotypes, _, sample_list = files
    if is_bed:
        with open_text(sample_list) as stream:
            samples = max(1, sum(not line.isspace() for line in stream))
        variants = (genotypes.stat().st_size - len(_BED_START)) // ((samples + 3) // 4)
    else:
        if (header := pgen_header(genotypes)) is None:
            return
        variants, samples = header.variants, header.samples
    check_size(genotypes, samples, variants)


def _check_last_byte(bed: Path, fam: Path, samples: int, calls: NDArray[np.uint8]) -> None:
    """Refuse a .fam file that lacks a few lines, given some variants' last bytes.

    Four people share a byte, so the .bed file's size does not show those.
    """
    if not samples % 4:
        return
    if (calls >> 2 * (samples % 4)).any():
        raise InputError(
            f"{bed} holds more people than the {samples:,} of {fam.name}: the bits that pad its "
            "rows are not zero. Restore the lost line, and leave people out with select.remove."
        )


def _check_last_person(bed: Path, fam: Path, samples: int, rows: NDArray[np.uint8]) -> None:
    """Refuse a .fam file whose last person is the zeros that pad the rows, against all odds."""
    if samples % 4 == 1 or (rows[:, -1] >> 2 * ((samples - 1) % 4)).any() or samples < 20:
        return
    zeros = sum((rows[:, :-1] >> shift & 3 == 0).mean(axis=1) for shift in (0, 2, 4, 6)) / 4
    if np.log10(np.clip(zeros, 0.05, 1)).sum() < -12:
        raise InputError(
            f"{bed} holds fewer people than the {samples:,} of {fam.name}: the last person's calls "
            "are the zeros that pad its rows. Remove the line that was added."
        )


def _check_bed(files: list[Path], stream: IO[bytes], samples: int, variants: int) -> None:
    bed, bim, fam = files
    start, width = stream.read(3), (samples + 3) // 4
    if start == _BED_START[:2] + b"\0":
        raise InputError(
            f"{bed} is in PLINK's old individual-major order. Convert it with: "
            f"plink --bfile {shlex.quote(str(bed.with_suffix('')))} --make-bed --out converted"
        )
    if start != _BED_START:
        raise InputError(
            f"{bed} is not a PLINK .bed file: its first three bytes should be 6c 1b 01."
        )
    if (size := bed.stat().st_size) != (expected := 3 + width * variants):
        raise InputError(
            f"{bed} has {size:,} bytes, but the {samples:,} people of {fam.name} and the "
            f"{variants:,} variants of {bim.name} need {expected:,}. The file is cut "
            "short, or the three do not belong together; copy or make them again."
        )
    sampled = min(variants, _SAMPLED_VARIANTS, max(50, BLOCK_CALLS // width))
    rows = np.frombuffer(stream.read(sampled * width), np.uint8).reshape(sampled, width)
    _check_last_byte(bed, fam, samples, rows[:, -1])
    _check_last_person(bed, fam, samples, rows)


def read_bed(files: list[Path], request: Request) -> Genotypes:
    """Read a .bed file, whose two-bit calls are stored without being unpacked."""
    bed, _, fam = files
    samples, kept, variants, chosen, _, alternates = survey(files, request, multiallelic=False)
    width, padding = (len(samples) + 3) // 4, CallsBuilder.BED_PADDING
    with reading(bed), bed.open("rb") as stream:
        _check_bed(files, stream, len(samples), len(alternates))
        builder = room_for(bed, len(kept), len(chosen))
        for block in blocks(len(alternates), width // 2):
            first, last = np.searchsorted(chosen, [block.start, block.stop])
            if first == last:
                continue
            starts = (chosen[first:last] - chosen[first]) * width
            stream.seek(3 + int(chosen[first]) * width)
            octets = np.zeros(starts[-1] + width + padding, np.uint8)
            stream.readinto(octets.data[:-padding])
            _check_last_byte(bed, fam, len(samples), octets[starts + width - 1])
            builder.put_bed(first, octets, starts, len(samples), kept)
    return Genotypes(samples[kept], variants, builder.finished(), from_plink=True)


def _from_compound_calls(table: Table, sites: Variants, request: Request) -> Parts:
    """Yield the variants of a .ped file whose two alleles stand together, as in AG."""
    halves = np.array([[*cell.ljust(2)[:2]] for cell in table.vocabulary], object)
    numbers, alleles = allele_numbers(halves.ravel())
    odd = np.array([len(cell) != 2 for cell in table.vocabulary])
    for block in blocks(len(sites), len(table)):
        codes = table.codes(np.arange(6 + block.start, 6 + block.stop))
        for row, site in np.argwhere(odd[codes])[:1]:
            raise InputError(
                f"{table.place(row, 6 + block.start + site)}: expected two alleles such as AG, "
                f"but found {table.vocabulary[codes[row, site]]!r}. Correct it."
            )
        calls = numbers.reshape(-1, 2)[codes.T]
        yield from from_allele_pairs(sites[block], calls[..., 0], calls[..., 1], alleles, request)


def read_ped(files: list[Path], request: Request) -> Genotypes:
    """Read a .ped file, with alleles apart (A G) or together (AG)."""
    ped, map_file = files
    sites = Variants.joined([Variants.of([]), *read_sites(map_file, MAP_COLUMNS, request)])
    table = read_table(ped, header=False, titles=False, separator=SPACES, frames=request.frames)
    table = with_fam_names(table)
    columns = np.arange(6, len(table.names))
    if len(columns) == 2 * len(sites):
        parts = from_allele_columns(table, sites, columns.reshape(-1, 2), request)
    elif len(columns) == len(sites) and len(table.column(6)[0]) == 2:
        parts = _from_compound_calls(table, sites, request)
    else:
        raise InputError(
            f"{ped}, line {table.lines[0]}: the {len(sites):,} variants of {map_file.name} need "
            f"{6 + 2 * len(sites):,} fields, but found {len(table.names):,}. Check that they "
            "belong together."
        )
    return replace(collected(ped, samples_of(table, range(6)), parts, request), from_plink=True)


def write_bed(
    streams: Sequence[IO[bytes]],
    samples: Samples,
    phenotypes: Status | Floats,
    variants: Variants,
    calls: Iterable[NDArray[np.int8]],
) -> None:
    """Write bed/bim/fam from blocks of (variants, people) allele counts, with -1 for missing."""
    fids = samples.iids if samples.fids is None else samples.fids
    fam = [fids, samples.iids, 0, 0, 0, phenotypes]
    alleles = variants.counted, variants.other
    bim = [variants.chromosomes, variants.ids, 0, variants.positions, *alleles]
    bed_stream, bim_stream, fam_stream = streams
    for stream, columns in (fam_stream, fam), (bim_stream, bim):
        pd.DataFrame(dict(enumerate(columns))).to_csv(stream, sep="\t", header=False, index=False)
    bed_stream.write(_BED_START)
    for block in calls:
        codes = np.zeros((len(block), (len(samples) + 3) // 4 * 4), np.uint8)
        codes[:, : len(samples)] = np.array([3, 2, 0, 1], np.uint8).take(block, mode="wrap")
        four = codes.view(np.uint32)
        bed_stream.write((four | four >> 6 | four >> 12 | four >> 18).astype(np.uint8).data)
