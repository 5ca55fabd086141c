"""Cohorts in which no variant, or no pair, has any effect, but something else ties status."""

from functools import cache
from pathlib import Path

import numpy as np

import gpuga
from benchmarks.common import DATA

PEOPLE, FST = 1000, 0.1
LOW_RISK, HIGH_RISK = 0.30, 0.65


def population_frequencies(rng, populations, variants):
    """Draw allele frequencies from the Balding-Nichols model."""
    ancestral = rng.uniform(0.1, 0.9, variants)
    scale = (1 - FST) / FST
    return rng.beta(ancestral * scale, (1 - ancestral) * scale, (populations, variants))


def populations(rng, count, variants, people=PEOPLE):
    """Return genotypes and status, with the odd populations at the high risk."""
    home = rng.integers(count, size=people)
    genotypes = rng.binomial(2, population_frequencies(rng, count, variants)[home])
    return genotypes, rng.random(people) < np.where(home % 2, HIGH_RISK, LOW_RISK)


def cline(rng, variants):
    """Return people who are mixed of two populations, with a risk that follows the mixture."""
    share = rng.random(PEOPLE)
    frequencies = np.c_[share, 1 - share] @ population_frequencies(rng, 2, variants)
    return rng.binomial(2, frequencies), rng.random(PEOPLE) < LOW_RISK + share * (
        HIGH_RISK - LOW_RISK
    )


def skewed_trait(rng, variants):
    """Return variants of which many are rare, and a log-normal trait with one wild value."""
    genotypes = rng.binomial(2, 0.5 * rng.beta(0.8, 2, variants) + 0.002, (PEOPLE, variants))
    return genotypes, np.r_[1e4, rng.lognormal(0, 1, PEOPLE - 1)]


def herd(rng, people=PEOPLE, sibships=40, chromosomes=19, each=100):
    """Return genotypes and sibships, 40 generations from eight founders, a Morgan a chromosome."""
    variants = chromosomes * each
    crossing = np.where(np.arange(variants) % each, 1 / each, 0.5)

    def offspring(parents, mothers, fathers):
        of = np.c_[mothers, fathers]
        second = np.logical_xor.accumulate(
            rng.random((*of.shape, variants), np.float32) < crossing, axis=2
        )
        return np.where(second, parents[of, 1], parents[of, 0])

    animals = (rng.random((8, 1, variants)) < rng.uniform(0.2, 0.8, variants)).repeat(2, axis=1)
    for _ in range(40):
        animals = offspring(animals, *rng.integers(len(animals), size=(2, 2 * sibships)))
    family = np.arange(people) % sibships
    return offspring(animals, family, family + sibships).sum(axis=1), family


def write_bed(folder, genotypes, status, family=None, each=100):
    """Write a PLINK set with a variant every megabase, and with families if they are given."""
    from bed_reader import to_bed

    at, names = np.arange(genotypes.shape[1]), [f"a{n}" for n in range(len(status))]
    properties = {
        "fid": names if family is None else [f"f{n}" for n in family],
        "iid": names,
        "pheno": status + 1,
        "chromosome": at // each + 1,
        "bp_position": (at % each + 1) * 1_000_000,
    }
    to_bed(Path(folder) / "cohort.bed", genotypes.astype(np.int8), properties)
    return Path(folder) / "cohort.bed"


def by_sex(rng, folder, variants=400):
    """Write a cohort in which men are at the high risk, with half of its variants on X."""
    from bed_reader import to_bed

    male, at = rng.random(PEOPLE) < 0.5, np.arange(variants)
    alleles = rng.random((2, PEOPLE, variants)) < rng.uniform(0.1, 0.9, variants)
    on_x = at >= variants // 2
    genotypes = alleles[0] * 1 + np.where(male[:, None] & on_x, alleles[0], alleles[1])
    properties = {
        "sex": 2 - male,
        "pheno": 1 + (rng.random(PEOPLE) < np.where(male, HIGH_RISK, LOW_RISK)),
        "chromosome": np.where(on_x, "X", "1"),
        "bp_position": (at + 1) * 500_000,
    }
    to_bed(Path(folder) / "cohort.bed", genotypes.astype(np.int8), properties)
    return Path(folder) / "cohort.bed"


def above_median(rng, genetic, share):
    """Split a liability, of whose variance `genetic` explains a `share`, at its median."""
    liability = genetic / genetic.std() * np.sqrt(share) + rng.normal(
        0, np.sqrt(1 - share), len(genetic)
    )
    return liability > np.median(liability)


def polygenic(rng, genotypes):
    """Return a purely additive trait with a heritability of 0.6."""
    return above_median(rng, genotypes @ rng.normal(size=genotypes.shape[1]), 0.6)


def family_effect(rng, family):
    """Return a trait of which families share 30%, through no variant."""
    return above_median(rng, rng.normal(size=family.max() + 1)[family], 0.3)


@cache
def chr10():
    """Return snpStats' chromosome 10, and which of its two populations each person is from."""
    cohort = gpuga.read(DATA / "chr10/chr10.bed")
    genotypes = cohort.genotypes()
    centred = genotypes[:, ::20].clip(0) - genotypes[:, ::20].clip(0).mean(axis=0)
    return genotypes, np.linalg.svd(centred, full_matrices=False)[0][:, 0] > 0


def real_ld(rng, variants):
    """Return a stretch of neighbours from chromosome 10, and a status drawn from ancestry."""
    genotypes, home = chr10()
    start = rng.integers(genotypes.shape[1] - variants)
    status = rng.random(len(home)) < np.where(home, HIGH_RISK, LOW_RISK)
    return genotypes[:, start : start + variants], status
