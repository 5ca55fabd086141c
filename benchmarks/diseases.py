"""Ordinary diseases: several loci and perhaps an interaction, with the true model known."""

from typing import NamedTuple

import numpy as np
from scipy import special

from benchmarks.null_cohorts import chr10

PEOPLE, NEW_PEOPLE, VARIANTS = 3000, 6000, 1000


class Drawn(NamedTuple):
    genotypes: np.ndarray
    outcome: np.ndarray
    truth: np.ndarray  # each person's true log odds, or their genetic value
    causal: list[int]
    smoker: np.ndarray | None


class Maker:
    """Draws genotypes, and hands out causal variants that it has not used."""

    def __init__(self, rng, people, variants, real_ld=False):
        self.rng, self.people, self.causal, self.smoker = rng, people, [], None
        frequencies = rng.uniform(0.05, 0.5, variants)
        self.genotypes = rng.binomial(2, frequencies, (people, variants)).astype(np.int8)
        self.real_ld = real_ld
        if real_ld:
            # Each block of 50 is one real person's, from one population, so LD is kept within it.
            real, home = chr10()
            start = rng.integers(real.shape[1] - variants)
            real = real[home, start : start + variants]
            real = np.where(real < 0, np.median(real, axis=0), real).astype(np.int8)
            donors = rng.integers(len(real), size=(people, -(-variants // 50)))
            self.genotypes = real[donors.repeat(50, axis=1)[:, :variants], np.arange(variants)]

    def variant(self, low=0.15, high=0.5):
        free = np.setdiff1d(np.arange(self.genotypes.shape[1]), self.causal)
        if self.real_ld:
            free = free[abs(self.genotypes[:, free].mean(axis=0) - 1) <= 1 - 2 * low]
        self.causal.append(int(self.rng.choice(free)))
        if not self.real_ld:
            frequency = self.rng.uniform(low, high)
            self.genotypes[:, self.causal[-1]] = self.rng.binomial(2, frequency, self.people)
        return self.genotypes[:, self.causal[-1]]

    def loci(self, count, least=0.25, most=0.5, frequencies=(0.15, 0.5)):
        effects = self.rng.uniform(least, most, count)
        return sum((each * self.variant(*frequencies) for each in effects), np.zeros(self.people))

    def everywhere(self, spread):
        self.causal = list(range(self.genotypes.shape[1]))
        values = self.genotypes @ self.rng.normal(size=len(self.causal))
        return spread * values / values.std()

    def carrying(self, count, effect):
        return effect * np.prod([self.variant(0.25, 0.35) > 0 for _ in range(count)], axis=0)

    def pure(self, count, effect):
        """Return an effect for having an odd number of heterozygous variants."""
        return effect * (sum(self.variant(0.45, 0.5) == 1 for _ in range(count)) % 2)

    def exposed(self, main, effect):
        self.smoker = self.rng.random(self.people) < 0.35
        return self.smoker * (main + effect * (self.variant(0.25, 0.35) - 0.6))

    def either(self, first, second):
        return np.where(self.rng.random(self.people) < 0.5, first, second), (first + second) / 2


SCENARIOS = {
    "8 loci": lambda m: m.loci(8),
    "30 loci": lambda m: m.loci(30, 0.15, 0.35),
    "4 loci and carrying a pair": lambda m: m.loci(4) + m.carrying(2, 1.2),
    "6 loci and a pure pair": lambda m: m.loci(6) + m.pure(2, 0.9),
    "2 loci and carrying four": lambda m: m.loci(2) + m.carrying(4, 1.8),
    "3 rare loci and 3 common": lambda m: m.loci(3, 1.2, 1.2, (0.02, 0.02)) + m.loci(3),
    "real LD": lambda m: m.loci(6) + m.carrying(2, 1.2),
    "heterogeneity": lambda m: m.either(m.pure(2, 2.0), m.pure(2, 2.0)),
    "an exposure": lambda m: m.loci(4) + m.exposed(0.5, 0.8),
    "a quantitative trait": lambda m: m.loci(8, 0.12, 0.25) + m.carrying(2, 0.6),
    "1,000 loci": lambda m: m.everywhere(1.0),
    "1,000 loci, quantitative": lambda m: m.everywhere(0.8),
}


def draw(effects, seed, people=PEOPLE + NEW_PEOPLE, variants=VARIANTS, name=""):
    """Return a cohort in which `effects` of a `Maker` are the log odds, or add to a trait."""
    maker = Maker(np.random.default_rng([seed, 7]), people, variants, "LD" in name)
    acting = effects(maker)
    acting, truth = acting if isinstance(acting, tuple) else (acting, acting)
    if "quantitative" in name:
        outcome = acting + maker.rng.normal(size=people)
    else:
        outcome = (maker.rng.random(people) < special.expit(acting - acting.mean())).astype(int)
    return Drawn(maker.genotypes, outcome, truth, maker.causal, maker.smoker)
