"""Variants that are not autosomal, by their chromosome's name or by their genotypes in each sex."""

from typing import NamedTuple

import numpy as np
from scipy import special

from gpuga.arrays import Flags, Floats, Texts, numbered
from gpuga.genotypes import Calls

_SHARED, _HAPLOID = {"X", "Z"}, {"Y", "W", "MT"}
_UNPLACED = {"", "0", "UN", "NA", "."}
_STRAY_SHARE = 0.1
"""Errors of typing and of recorded sex leave up to this share of a genotype where it cannot be."""
FEW_HETEROZYGOTES = 0.2
"""Those with under this share of the expected heterozygous calls have a single copy."""
_FALSE_FINDINGS = 0.001
"""The chance that any autosomal variant of a cohort is taken for sex-linked."""


class SexLinkage(NamedTuple):
    """Flags for each variant, and for each person of the sex with two X or Z, if known."""

    by_name: Flags
    by_genotypes: Flags
    haploid: Flags
    diploid_sex: Flags | None

    @property
    def linked(self) -> Flags:
        """The variants that are not autosomal."""
        return self.by_name | self.by_genotypes

    @property
    def on_x(self) -> Flags:
        """The variants whose chromosome is named as X or Z."""
        return self.by_name & ~self.haploid

    def dropped(self, autosomes: str) -> Flags:
        """Flag the variants that a setting of `qc.autosomes` leaves out."""
        if autosomes == "auto" and self.diploid_sex is not None:
            return self.linked & ~self.on_x
        return self.linked & (autosomes != "false")


def diploid_sex(counts: Floats, sexes: Flags) -> Flags:
    """Flag the sex with two copies, given sex-linked [variant, sex, genotype] counts.

    That is no one if neither sex has the heterozygotes, as in a cohort of men.
    """
    called = counts.sum(axis=2).clip(1)
    frequencies = counts @ [0, 0.5, 1] / called
    observed = (counts[:, :, 1] / called).sum(axis=0)
    expected = (2 * frequencies * (1 - frequencies)).sum(axis=0)
    likelier = observed.argmax()
    return np.asarray(sexes[likelier] & (observed > FEW_HETEROZYGOTES * expected)[likelier])


def _log_choose(total: Floats, chosen: Floats) -> Floats:
    return -np.log1p(total) - special.betaln(chosen + 1, total - chosen + 1)


def _one_sex_lacks(counts: Floats, sizes: Floats, alpha: float) -> Flags:
    """Flag the rows of [row, sex] counts that one sex all but lacks, beyond chance."""
    shares = counts / sizes.clip(1)
    lacking = shares.min(axis=1) < _STRAY_SHARE * shares.max(axis=1)
    counts, sizes = counts[lacking], np.broadcast_to(sizes, shares.shape)[lacking]
    # So far out, the tail of Fisher's exact test is hardly more than its first term.
    log_p = _log_choose(sizes, counts).sum(axis=1)
    log_p -= _log_choose(sizes.sum(axis=1), counts.sum(axis=1))
    lacking[lacking] = log_p < np.log(alpha)
    return np.asarray(lacking)


def sex_linkage(calls: Calls, chromosomes: Texts, sexes: Flags | None) -> SexLinkage:
    """Find the sex-linked variants, given plain chromosome names and who is of each sex."""
    number = numbered(chromosomes)
    # A contig such as X_KI270881v1_alt has positions of its own, but is inherited as X is.
    names = [name.partition("_")[0] for name in dict.fromkeys(chromosomes)]
    # Among chromosomes in Roman numerals, X is the tenth.
    shared = _SHARED - {"X"} if "IX" in names else _SHARED
    haploid = np.array([name in _HAPLOID for name in names], bool)[number]
    by_name = haploid | np.array([name in shared for name in names], bool)[number]
    by_genotypes = np.zeros(len(calls), bool)
    if sexes is None or not len(calls):
        return SexLinkage(by_name, by_genotypes, haploid, None)

    counts = calls.counts(sexes)
    sizes, alpha = sexes.sum(axis=1).astype(float), _FALSE_FINDINGS / len(calls)
    for genotype in range(3):
        by_genotypes |= _one_sex_lacks(counts[:, :, genotype], sizes, alpha)

    # A rare variant shows nothing alone, so a chromosome that is sex-linked as a whole counts too.
    heterozygous = counts[:, :, 1] / counts.sum(axis=2).clip(1)
    by_chromosome = np.c_[tuple(np.bincount(number, each) for each in heterozygous.T)]
    whole = by_chromosome.min(axis=1) < 2 * _STRAY_SHARE * by_chromosome.max(axis=1)
    whole &= np.bincount(number, by_genotypes) > 0
    whole &= [name not in _UNPLACED for name in names]
    by_genotypes |= whole[number]

    linked = (by_name | by_genotypes) & ~haploid
    only_one_sex_is_called = (counts.sum(axis=2) < _STRAY_SHARE * sizes).any(axis=1)
    haploid |= by_genotypes & only_one_sex_is_called
    return SexLinkage(by_name, by_genotypes & ~by_name, haploid, diploid_sex(counts[linked], sexes))
