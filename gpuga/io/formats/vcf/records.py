"""From the records of a VCF to variants and their genotypes."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuga.arrays import BLOCK_CALLS, Flags, texts
from gpuga.errors import InputError
from gpuga.genotypes import MISSING, Calls, Samples, Variants
from gpuga.io.chromosomes import ALL_NUMBERS, HUMAN_AUTOSOMES, plain_chromosomes
from gpuga.io.formats.alleles import split_alternates
from gpuga.io.formats.collecting import POLYPLOID, Parts, polyploid_error
from gpuga.io.formats.dosages import Dosages
from gpuga.io.formats.variant_names import with_names
from gpuga.io.formats.vcf.imputed import ABOVE_TWO, by_sex, is_imputed, record_dosages, with_haploid
from gpuga.io.genes.regions import Regions
from gpuga.io.request import Request
from gpuga.io.tables.sexes import SINGLE_IN_ALL, SINGLE_IN_ONE_SEX, Sexes

_NO_MORE_ALLELES = -2
_NOT_AUTOSOMES = SINGLE_IN_ONE_SEX + SINGLE_IN_ALL
_ANY_OTHER = (["<NON_REF>"], ["<*>"])
"""What a gVCF lists after the alleles that were seen."""

_HAPLOID = "{:haploid call counts/haploid calls count} as homozygous."
_NO_SEX = (
    "Dropped {:variant} of a sex chromosome with dosages but no calls (GT). Their scale depends on "
    "each person's sex: add a sex column to pheno.file."
)
_NO_READS = (
    "{:reference call rests/reference calls rest} on no reads (DP=0), which counts as missing."
)
_NO_CALLS = "Dropped {:variant} with no calls (GT), dosages (DS) or probabilities (GP)."
_IMPLIED = (
    "The gVCF's reference blocks give the reference genotype at {:variant} of the model. "
    "That is right only if the gVCF is of the model's genome build."
)
_FILTERED = "{:variant is/variants are} flagged in the FILTER column, and read like the others."


def _without_reads(record: Any, formats: list[str]) -> Flags | None:
    """Flag the people with a depth of zero, unless the record's calls are imputed."""
    field = next((name for name in ("MIN_DP", "DP", "AD") if name in formats), None)
    if field is None or is_imputed(formats):
        return None
    depths = record.format(field)
    if depths is None:
        return None
    if depths.dtype.kind not in "if":  # the header does not declare it
        return np.isin(depths.astype(str), ("0", "0,0"))
    return np.asarray((depths[:, 0] == 0) & (depths <= 0).all(axis=1))


class _Called(NamedTuple):
    """What GT says of one allele. A flag that no one has is None."""

    counts: NDArray[np.int8]
    haploid: Flags | None
    polyploid: Flags | None


def _calls(path: Path, record: Any, allele: int, request: Request) -> _Called | None:
    """Return the counts of one allele, or None if the record has no calls (GT)."""
    if "GT" not in (formats := record.FORMAT):
        return None
    alleles = record.genotype.array()[:, :-1]
    highest = alleles.max()
    if highest > max(1, len(record.ALT)):
        raise InputError(
            f"{path}, at {record.CHROM}:{record.start + 1}: a call has allele {highest}, but ALT "
            f"lists {len(record.ALT)}. Correct that line."
        )
    first, second = alleles[:, 0], alleles[:, min(1, alleles.shape[1] - 1)]
    haploid = polyploid = None
    if alleles.shape[1] == 1 or second.min() == _NO_MORE_ALLELES:
        single = (second == _NO_MORE_ALLELES) | (alleles.shape[1] == 1)
        second = np.where(single, first, second)
        # A lone dot also stands for a missing diploid call.
        if called := int(np.count_nonzero(single & (first >= 0))):
            haploid = single
            request.tallies[_HAPLOID] += called
    calls = np.add(first == allele, second == allele, dtype=np.int8)
    calls[(first | second) < 0] = MISSING
    if alleles.shape[1] > 2:
        calls[polyploid := alleles[:, 2] != _NO_MORE_ALLELES] = MISSING
        request.tallies[POLYPLOID] += int(np.count_nonzero(polyploid))
    if (unread := _without_reads(record, formats)) is not None:
        unread &= (first | second) == 0
        calls[unread] = MISSING
        request.tallies[_NO_READS] += int(np.count_nonzero(unread))
    return _Called(calls, haploid, polyploid)


class _Source:
    """A file whose records are being read."""

    def __init__(self, path: Path, samples: Samples, request: Request) -> None:
        self.path, self.samples, self.request = path, samples, request

    @cached_property
    def sexes(self) -> Sexes:
        return self.request.sexes(self.samples)

    def _by_chromosome(self, record: Any, chromosome: str, dosages: Dosages) -> Dosages | None:
        """Scale DS where only the chromosome and the people's sex can tell the ploidy."""
        named = plain_chromosomes(texts([record.CHROM]), ALL_NUMBERS)[0] == chromosome
        if chromosome in SINGLE_IN_ONE_SEX and not np.any(self.sexes):
            self.request.tallies[_NO_SEX] += named
            return None if named else dosages
        if chromosome in SINGLE_IN_ALL:
            everyone = np.ones(len(self.samples), bool)
            return with_haploid(dosages, everyone) if named else dosages
        return by_sex(dosages.values[0], self.sexes, chromosome, record.start + 1, named)

    def genotypes(self, record: Any, allele: int, chromosome: str) -> Dosages | _Called | None:
        """Return a record's calls, or its dosages with any calls, for one allele."""
        self.request.tallies[_FILTERED] += record.FILTER is not None
        calls, dosages = _calls(self.path, record, allele, self.request), None
        has_calls = False
        if is_imputed(record.FORMAT):
            has_calls = calls is not None and int(calls.counts.max()) >= 0
            dosages = record_dosages(record, allele, has_calls)
        if dosages is None:
            self.request.tallies[_NO_CALLS] += calls is None
            return calls
        counts = np.full(len(self.samples), MISSING, np.int8) if calls is None else calls.counts
        if dosages.calls is not None:
            counts = np.where(counts < 0, dosages.calls[0], counts)
        if calls and calls.polyploid is not None:
            counts[calls.polyploid], dosages.values[0, calls.polyploid] = MISSING, np.nan
        if not has_calls and (dosages.values > ABOVE_TWO).any():
            raise polyploid_error(self.path)
        if calls and calls.haploid is not None:
            dosages = with_haploid(dosages, calls.haploid)
        elif not has_calls and dosages.haploid is None and chromosome in _NOT_AUTOSOMES:
            dosages = self._by_chromosome(record, chromosome, dosages)
        return dosages and dosages._replace(calls=counts[None])


def _stacked(rows: list[Dosages | _Called]) -> Calls | Dosages:
    calls = np.vstack([row.counts if isinstance(row, _Called) else row.calls for row in rows])  # type: ignore[misc]
    if not (imputed := {at: row for at, row in enumerate(rows) if isinstance(row, Dosages)}):
        return Calls.of(calls)
    values, haploid = np.full(calls.shape, np.nan, np.float32), np.zeros(calls.shape, bool)
    for at, row in imputed.items():
        values[at] = row.values
        if row.haploid is not None:
            haploid[at] = row.haploid
    return Dosages(values, calls, haploid if haploid.any() else None)


def _implied(path: Path, records: list[Any], request: Request) -> Parts:
    """Yield the model's variants that lie in one person's reference blocks, past their start."""
    if (wanted := request.model_variants) is None:
        raise InputError(f"{path} is one person's gVCF, which only gpuga predict can use.")
    autosomes = request.autosomes or HUMAN_AUTOSOMES
    spans = Regions.of((each.CHROM, each.start + 2, each.end) for each in records)
    for at in np.flatnonzero(spans.hold(wanted, autosomes)):
        own = wanted[[at]]
        on = plain_chromosomes(spans.chromosomes, autosomes) == plain_chromosomes(
            own.chromosomes, autosomes
        )
        within = on & (spans.starts <= own.positions) & (own.positions <= spans.stops)
        if (calls := _calls(path, records[within.argmax()], 1, request)) is None:
            continue
        # A block does not spell its bases, so only the model can say which allele they are.
        alleles = {own.counted[0], own.other[0]} - {own.reference[0]}
        counted, other = (min(alleles), own.reference) if len(alleles) == 1 else ("", "")
        site = Variants.of(own.ids, own.chromosomes, own.positions, counted, other)
        request.tallies[_IMPLIED] += 1
        yield with_names(replace(site, reference=site.other)), Calls.of(calls.counts[None])


def record_parts(path: Path, records: Iterator[Any], people: Samples, request: Request) -> Parts:
    """Yield the chosen variants of cyvcf2's records, a block at a time."""
    source, samples = _Source(path, people, request), len(people)
    while block := list(itertools.islice(records, max(16, min(1024, BLOCK_CALLS // samples)))):
        alternates = [record.ALT for record in block]
        if samples == 1:
            alternates = [each[:-1] if each[-1:] in _ANY_OTHER else each for each in alternates]
        # cyvcf2's POS has 32 bits, and its start has 64.
        rows = [
            (each.ID or ".", each.CHROM, each.start + 1, ",".join(alleles), each.REF)
            for each, alleles in zip(block, alternates, strict=True)
        ]
        sites = Variants.of(*zip(*rows, strict=True))
        # PLINK flags the alleles that it only guessed to be the reference as PR.
        sites.reference[:] = [each.REF if each.INFO.get("PR") is None else "" for each in block]
        variants, site, allele = split_alternates(sites, request)
        chosen = np.flatnonzero(request.chosen_variants(variants))
        on = request.plain_chromosomes(variants.chromosomes)
        found = {
            at: source.genotypes(block[site[at]], allele[at], on[at]) for at in chosen.tolist()
        }
        if read := {at: row for at, row in found.items() if row}:
            yield variants[list(read)], _stacked(list(read.values()))
        if samples == 1:
            bare = (each for each, alleles in zip(block, alternates, strict=True) if not alleles)
            if spans := [each for each in bare if each.end > each.start + len(each.REF)]:
                yield from _implied(path, spans, request)
