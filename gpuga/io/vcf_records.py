"""From the records of a VCF to variants and their genotypes."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpuga.arrays import BLOCK_CALLS, Flags, Indices
from gpuga.errors import InputError
from gpuga.genotypes import MISSING, Calls, Variants
from gpuga.io.alleles import split_alternates
from gpuga.io.chromosomes import HUMAN_AUTOSOMES, plain_chromosomes
from gpuga.io.dosages import Dosages, by_copies
from gpuga.io.regions import Regions
from gpuga.io.request import Parts, Request, with_names

_NO_MORE_ALLELES = -2
_ANY_OTHER = (["<NON_REF>"], ["<*>"])
"""What a gVCF lists after the alleles that were seen."""

_HAPLOID = "{:haploid call counts/haploid calls count} as homozygous."
_POLYPLOID = "{:call has/calls have} more than two alleles, which counts as missing."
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
    if field is None or "DS" in formats or "GP" in formats:
        return None
    depths = record.format(field)
    if depths is None:
        return None
    if depths.dtype.kind not in "if":  # the header does not declare it
        return np.isin(depths.astype(str), ("0", "0,0"))
    return np.asarray((depths[:, 0] == 0) & (depths <= 0).all(axis=1))


def _numbers(record: Any, name: str) -> NDArray[np.float32] | None:
    """Return a FORMAT field's [person, value] numbers, whether or not the header declares it."""
    if (values := record.format(name)) is None or values.dtype.kind in "if":
        return values if values is None else np.where(values < -1, np.nan, values.astype("f4"))
    cells = pd.Series(values.astype(str)).str.split(",", expand=True)
    return np.asarray(cells.apply(pd.to_numeric, errors="coerce"), np.float32)


def _imputed(record: Any, allele: int, has_calls: bool) -> Dosages | None:
    """Return one allele's dosages (DS) or, for want of those, what its probabilities (GP) give."""
    values = _numbers(record, "DS") if "DS" in record.FORMAT else None
    if values is not None and allele <= values.shape[1]:
        return Dosages(values[None, :, allele - 1])
    values = _numbers(record, "GP") if "GP" in record.FORMAT else None
    if values is None or values.shape[1] < 3:
        return None
    # VCF 4.2 has them on the Phred scale. There they come from reads, and the calls are filtered.
    if (values > 1.001).any():
        if has_calls:
            return None
        values = np.power(10, -values / 10, dtype=np.float32)
    return Dosages.of_probabilities([by_copies(values, allele)], (1, len(values)))


def _calls(path: Path, record: Any, allele: int, request: Request) -> NDArray[np.int8] | None:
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
    if alleles.shape[1] == 1 or second.min() == _NO_MORE_ALLELES:
        haploid = (second == _NO_MORE_ALLELES) | (alleles.shape[1] == 1)
        request.tallies[_HAPLOID] += int(np.count_nonzero(haploid & (first >= 0)))
        second = np.where(haploid, first, second)
    calls = np.add(first == allele, second == allele, dtype=np.int8)
    calls[(first | second) < 0] = MISSING
    if alleles.shape[1] > 2:
        calls[alleles[:, 2] != _NO_MORE_ALLELES] = MISSING
        request.tallies[_POLYPLOID] += int(np.count_nonzero(alleles[:, 2] != _NO_MORE_ALLELES))
    if (unread := _without_reads(record, formats)) is not None:
        unread &= (first | second) == 0
        calls[unread] = MISSING
        request.tallies[_NO_READS] += int(np.count_nonzero(unread))
    return np.asarray(calls)


def _genotypes(
    path: Path, records: list[Any], alleles: Indices, request: Request
) -> dict[int, Any]:
    """Return the calls and any dosages of the records that have either, by their place."""
    found = {}
    for at, (record, allele) in enumerate(zip(records, alleles.tolist(), strict=True)):
        request.tallies[_FILTERED] += record.FILTER is not None
        calls, imputed = _calls(path, record, allele, request), None
        if len(formats := record.FORMAT) > 1 or calls is None:
            has_calls = calls is not None and ("GP" not in formats or calls.max() >= 0)
            imputed = _imputed(record, allele, has_calls)
        if imputed and imputed.calls is not None:
            calls = (
                imputed.calls[0] if calls is None else np.where(calls < 0, imputed.calls[0], calls)
            )
        if calls is None and imputed is None:
            request.tallies[_NO_CALLS] += 1
        else:
            found[at] = calls, imputed and imputed.values[0]
    return found


def _stacked(rows: list[Any], samples: int) -> Calls | Dosages:
    absent = np.full(samples, MISSING, np.int8), np.full(samples, np.nan, np.float32)
    calls = np.array([absent[0] if each is None else each for each, _ in rows])
    if all(values is None for _, values in rows):
        return Calls.of(calls)
    return Dosages(np.array([absent[1] if each is None else each for _, each in rows]), calls)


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
        yield with_names(site, other_is_reference=True), Calls.of(calls[None])


def record_parts(path: Path, records: Iterator[Any], samples: int, request: Request) -> Parts:
    """Yield the chosen variants of cyvcf2's records, a block at a time."""
    while block := list(itertools.islice(records, max(16, min(1024, BLOCK_CALLS // samples)))):
        alternates = [record.ALT for record in block]
        if samples == 1:
            alternates = [each[:-1] if each[-1:] in _ANY_OTHER else each for each in alternates]
        # cyvcf2's POS has 32 bits, and its start has 64.
        rows = [
            (each.ID or ".", each.CHROM, each.start + 1, ",".join(alleles), each.REF)
            for each, alleles in zip(block, alternates, strict=True)
        ]
        variants, site, allele = split_alternates(Variants.of(*zip(*rows, strict=True)), request)
        chosen = np.flatnonzero(request.chosen_variants(variants))
        if read := _genotypes(path, [block[at] for at in site[chosen]], allele[chosen], request):
            yield variants[chosen[list(read)]], _stacked(list(read.values()), samples)
        if samples == 1:
            bare = (each for each, alleles in zip(block, alternates, strict=True) if not alleles)
            if spans := [each for each in bare if each.end > each.start + len(each.REF)]:
                yield from _implied(path, spans, request)
