"""What a VCF record says of imputed genotypes: its fields DS, HDS and GP."""

import math
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpuga.arrays import Flags
from gpuga.io.formats.dosages import Dosages, by_copies
from gpuga.io.tables.sexes import Sexes

ABOVE_ONE, ABOVE_TWO = 1.1, 2.1
"""Dosages past these are more than rounding makes of one copy, and of two."""
_DOSAGES, _READS = {"DS", "HDS"}, {"DP", "MIN_DP", "AD", "GQ", "PL"}
_STRAY_SHARE = 0.1
"""Errors in the recorded sex leave up to this share of dosages where they cannot be."""
_HUMAN_X_ALONE = range(2_781_480, 154_931_044)
"""Positions that X shares with Y in neither GRCh37 nor GRCh38."""


def is_imputed(formats: list[str]) -> bool:
    """Go by a record's fields. Callers write GP too, beside their calls and what reads gave."""
    from_reads = "GT" in formats and not _READS.isdisjoint(formats)
    return not _DOSAGES.isdisjoint(formats) or ("GP" in formats and not from_reads)


def _numbers(record: Any, name: str) -> NDArray[np.float32] | None:
    """Return a FORMAT field's [person, value] numbers, whether or not the header declares it."""
    if name not in record.FORMAT or (values := record.format(name)) is None:
        return None
    if values.dtype.kind in "if":
        return np.where(values < -1, np.nan, values.astype("f4"))
    cells = pd.Series(values.astype(str)).str.split(",", expand=True)
    return np.asarray(cells.apply(pd.to_numeric, errors="coerce"), np.float32)


def _from_haplotypes(values: NDArray[np.float32]) -> Dosages:
    """Sum HDS, which has a dosage for each copy of the chromosome."""
    copies = np.isfinite(values).sum(axis=1)
    total = np.where(copies > 0, np.nansum(values, axis=1), np.nan).astype(np.float32)
    total[copies == 1] *= 2
    total[copies > 2] = np.inf
    return Dosages(total[None], haploid=copies[None] == 1)


def _from_probabilities(values: NDArray[np.float32], allele: int, alleles: int) -> Dosages:
    """Read GP, which has a value for each allele in the haploid, and each pair in the diploid."""
    pairs, given = math.comb(alleles + 1, 2), np.isfinite(values).sum(axis=1)
    haploid, found = given == alleles, np.full((len(values), 3), np.nan, np.float32)
    if values.shape[1] >= pairs:
        found = by_copies(values[:, :pairs], allele).copy()
    if haploid.any():
        own = values[haploid, allele]
        found[haploid] = np.c_[values[haploid, :alleles].sum(axis=1) - own, 0 * own, own]
    dosages = Dosages.of_probabilities([found], (1, len(values)))
    dosages.values[0, given > pairs] = np.inf
    return dosages._replace(haploid=haploid[None])


def record_dosages(record: Any, allele: int, has_calls: bool) -> Dosages | None:
    """Return one allele's dosages, with infinity for the polyploid.

    If they tell who is `haploid`, those count from 0 to 2. Otherwise they are as DS has them.
    """
    alleles = 1 + max(1, len(record.ALT))
    summed = _numbers(record, "DS")
    if summed is not None and allele > summed.shape[1]:
        summed = None
    if alleles == 2 and (values := _numbers(record, "HDS")) is not None:
        found = _from_haplotypes(values)
        if summed is not None:  # PLINK 2 writes HDS only for the people who are phased
            found.values[0] = np.where(np.isnan(found.values[0]), summed[:, 0], found.values[0])
        return found
    if summed is not None:
        return Dosages(summed[None, :, allele - 1])
    if (values := _numbers(record, "GP")) is None:
        return None
    # VCF 4.2 has them on the Phred scale. There they come from reads, and the calls are filtered.
    if (values > 1.001).any():
        if has_calls:
            return None
        values = np.power(10, -values / 10, dtype=np.float32)
    return _from_probabilities(values, allele, alleles)


def with_haploid(dosages: Dosages, haploid: Flags) -> Dosages:
    """Count haploid people's DS from 0 to 2, unless the record does so already."""
    (values,) = dosages.values
    if dosages.haploid is not None:
        haploid, unscaled = haploid | dosages.haploid[0], haploid & ~dosages.haploid[0]
    else:
        unscaled = haploid
    if not (values[unscaled] > ABOVE_ONE).any():
        values = np.where(unscaled, 2 * values, values)
    return Dosages(values[None], dosages.calls, haploid[None])


def by_sex(
    values: NDArray[np.float32], sexes: Sexes, chromosome: str, position: int, named: bool
) -> Dosages:
    """Scale a sex chromosome's DS where no calls show the ploidy.

    Unless it is `named`, the chromosome is a number that could be an autosome's.
    """
    single, known = sexes.with_one(chromosome), np.isfinite(values)
    double = (sexes.male | sexes.female) & ~single
    ones, twos = values[single & known], values[double & known]

    def share_above_one(some: NDArray[np.float32]) -> float:
        return int(np.count_nonzero(some > ABOVE_ONE)) / max(1, len(some))

    halved = share_above_one(ones) <= _STRAY_SHARE * share_above_one(twos)
    if not named or (chromosome == "X" and position not in _HUMAN_X_ALONE):
        # Half the scale gives half the mean, so the line is drawn midway.
        halved &= bool(ones.sum() * len(twos) <= 0.75 * twos.sum() * len(ones))
    if not halved:
        return Dosages(values[None], haploid=single[None] if _lacks_ones(ones) else None)
    scaled = np.where(single & (values <= ABOVE_ONE), 2 * values, values)
    return Dosages(np.where(single | double, scaled, np.nan)[None], haploid=single[None])


def _lacks_ones(values: NDArray[np.float32]) -> bool:
    """Say whether dosages lie at 0 and 2 far more often than heterozygotes would allow."""
    share = values.mean() / 2 if len(values) else 0
    return bool(np.count_nonzero(values.round() == 1) < share * (1 - share) * len(values))
