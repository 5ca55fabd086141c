"""Text with a line for each variant and a separate list of people: .tped and Oxford's .gen."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from gpuga.arrays import texts
from gpuga.errors import InputError
from gpuga.genotypes import Genotypes, Samples, Variants
from gpuga.io.chromosomes import is_chromosome
from gpuga.io.formats.alleles import allele_numbers, from_allele_pairs
from gpuga.io.formats.collecting import Parts, collected
from gpuga.io.formats.dosages import Dosages, haploid_by_sex
from gpuga.io.formats.variant_names import with_names
from gpuga.io.request import Request
from gpuga.io.tables.cells import as_numbers, is_missing, whole_positions
from gpuga.io.tables.sample_lists import listed_people, no_sample_file
from gpuga.io.tables.table import Table, table_parts


def _sites(part: Table, chromosome: int | None, name: int, position: int, before: int) -> Variants:
    ids = part.column(name).tolist()
    positions = whole_positions(part.label, part.column(position).tolist(), ids, before)
    return Variants.of(ids, "" if chromosome is None else part.column(chromosome), positions)


def _wrong_width(part: Table, people: int, listed: Path, needed: str) -> InputError:
    return InputError(
        f"{part.label}, line {part.lines[0]}: the {people:,} people of {listed.name} need {needed} "
        f"fields, but found {len(part.names):,}. Check that they belong together."
    )


def _tped_parts(files: list[Path], people: int, request: Request) -> Parts:
    count = 0
    for part in table_parts(files[0], request.frames):
        if len(part.names) != 4 + 2 * people:
            raise _wrong_width(part, people, files[1], f"{4 + 2 * people:,}")
        sites, codes = _sites(part, 0, 1, 3, count), part.codes(slice(4, None))
        used = np.bincount(codes.ravel(), minlength=len(part.vocabulary)) > 0
        numbers, alleles = allele_numbers(np.where(used, part.vocabulary, ""))
        first, second = numbers[codes[:, ::2]], numbers[codes[:, 1::2]]
        yield from from_allele_pairs(sites, first, second, alleles, request)
        count += len(part)


def read_tped(files: list[Path], request: Request) -> Genotypes:
    """Read PLINK's transposed text."""
    samples = listed_people(files[1])
    parts = _tped_parts(files, len(samples), request)
    return replace(collected(files[0], samples, parts, request), from_plink=True)


def _gen_parts(files: list[Path], samples: Samples, request: Request) -> Parts:
    count, people, haploid = 0, len(samples), haploid_by_sex(samples, request)
    for part in table_parts(files[0], request.frames):
        if (leading := len(part.names) - 3 * people) not in (5, 6):
            raise _wrong_width(part, people, files[1], f"{5 + 3 * people:,} or {6 + 3 * people:,}")
        sites = _sites(part, 0, leading - 4, leading - 3, count)
        # Of five leading fields the first is a chromosome, or else a second id or a dash.
        named = texts(name.partition(":")[0] for name in sites.chromosomes)
        placed = (leading == 6) | np.array(list(map(is_chromosome, named)))
        sites = replace(sites, chromosomes=np.where(placed, named, ""))
        other, counted = part.column(leading - 2), part.column(leading - 1)
        sites = with_names(replace(sites, counted=counted, other=other))
        numbers = as_numbers(part.vocabulary).astype(np.float32)
        odd = ~((numbers >= 0) & (numbers <= 1.001)) & ~is_missing(part.vocabulary)
        chosen = np.flatnonzero(request.chosen_variants(sites))
        codes = part.codes(slice(leading, None))[chosen]
        for row, column in np.argwhere(odd[codes])[:1]:
            raise InputError(
                f"{part.place(chosen[row], leading + column)}: expected a probability, but found "
                f"{part.vocabulary[codes[row, column]]!r}. Correct it."
            )
        dosages = Dosages.of_probabilities(numbers[codes], (len(chosen), people))
        yield sites[chosen], dosages._replace(haploid=haploid(sites[chosen]))
        count += len(part)


def read_gen(files: list[Path], request: Request) -> Genotypes:
    """Read Oxford's three probabilities a person, counting each variant's second allele."""
    if len(files) == 1:
        raise no_sample_file(files[0])
    samples = listed_people(files[1])
    return collected(files[0], samples, _gen_parts(files, samples, request), request)
