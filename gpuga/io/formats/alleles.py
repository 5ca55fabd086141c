"""Genotypes written as two alleles, and sites with more than two."""

from dataclasses import replace

import numpy as np

from gpuga.arrays import Indices, Texts
from gpuga.genotypes import MISSING, Calls, Variants
from gpuga.io.formats.collecting import Parts
from gpuga.io.formats.variant_names import with_names
from gpuga.io.request import Request

MULTIALLELIC = (
    "{:site has/sites have} more than two alleles. Each further allele is a variant of its own, "
    "named id:allele, that counts the copies of that allele."
)
NO_ALLELE = frozenset({"0", "N", "-", ".", "", "NA", "?", "-9"})


def allele_numbers(alleles: Texts, absent: frozenset[str] = NO_ALLELE) -> tuple[Indices, Texts]:
    """Number alleles in any letter case, with -1 for the `absent`; also return their names."""
    upper = [allele.upper() for allele in alleles]
    known = sorted(set(upper) - absent)
    number = {allele: at for at, allele in enumerate(known)}
    return np.array([number.get(allele, MISSING) for allele in upper], np.int32), np.array(
        [*known, ""], object
    )


def from_allele_pairs(
    sites: Variants, first: Indices, second: Indices, alleles: Texts, request: Request
) -> Parts:
    """Yield sites' chosen variants, from [site, person] allele numbers. Half a call is none."""
    absent = (first < 0) | (second < 0)
    first, second = np.where(absent, MISSING, first), np.where(absent, MISSING, second)
    counted = np.maximum(first, second).max(axis=1)
    other = np.where(absent, counted[:, None], np.minimum(first, second)).min(axis=1)
    further = np.zeros(len(sites), bool)
    for each in first, second:
        further |= ((each > other[:, None]) & (each < counted[:, None])).any(axis=1)
    other[other == counted] = MISSING

    site_of, counted_of = [np.flatnonzero(~further)], [counted[~further]]
    for at in np.flatnonzero(further):
        copies = np.bincount(np.r_[first[at], second[at]] + 1)[1:]
        other[at] = copies.argmax()
        counted_of.append(np.setdiff1d(np.flatnonzero(copies), other[at]))
        site_of.append(np.full(len(counted_of[-1]), at))
    order = np.argsort(np.concatenate(site_of), kind="stable")
    site, allele = np.concatenate(site_of)[order], np.concatenate(counted_of)[order]
    variants = with_names(replace(sites[site], counted=alleles[allele], other=alleles[other[site]]))
    split = further[site] & (variants.ids == sites.ids[site])
    variants.ids[split] += ":" + variants.counted[split]
    request.tallies[MULTIALLELIC] += int(further.sum())

    chosen = request.chosen_variants(variants)
    site, allele = site[chosen], allele[chosen, None]
    calls = (first[site] == allele).astype(np.int8) + (second[site] == allele)
    yield variants[chosen], Calls.of(np.where(absent[site], MISSING, calls))


def split_alternates(sites: Variants, request: Request) -> tuple[Variants, Indices, Indices]:
    """Make a variant of each comma-separated ALT allele; also return its site and allele number."""
    if "," not in "".join(sites.counted):
        return with_names(sites), np.arange(len(sites)), np.ones(len(sites), np.int64)
    counts = np.fromiter(
        (alleles.count(",") + 1 for alleles in sites.counted), np.int64, len(sites)
    )
    site = np.repeat(np.arange(len(sites)), counts)
    allele = 1 + np.arange(len(site)) - np.repeat(counts.cumsum() - counts, counts)
    variants = sites[site]
    for at in np.flatnonzero(counts[site] > 1):
        variants.counted[at] = variants.counted[at].split(",")[allele[at] - 1]
        if variants.ids[at] != ".":
            variants.ids[at] += ":" + variants.counted[at]
    request.tallies[MULTIALLELIC] += int(np.count_nonzero(counts > 1))
    return with_names(variants), site, allele
