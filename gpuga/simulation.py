"""Simulated cohorts with known answers.

A status is fixed first, and the causal genotypes are drawn given it; a quantitative trait is drawn
given the genotypes. Variants come in blocks: each
haplotype carries a block's founder allele, which every variant copies with some chance.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gpuga.arrays import Flags, Floats, Indices, Status, blocks, texts
from gpuga.errors import SettingsError
from gpuga.genotypes import MISSING, Samples, Variants
from gpuga.settings import Simulating
from gpuga.stats.trait import Trait

_SCALE = 1 << 16


@dataclass(frozen=True)
class Truth:
    """The ids of the causal variants."""

    interactions: list[list[str]]
    main_effects: list[str]

    @property
    def markers(self) -> list[str]:
        """All of them, sorted as text."""
        return sorted([*itertools.chain(*self.interactions), *self.main_effects])


def _genotype_shares(frequency: float) -> Floats:
    return np.array([(1 - frequency) ** 2, 2 * frequency * (1 - frequency), frequency**2])


def _contrast(frequency: float) -> Floats:
    """Return each genotype's standardised indicator of being heterozygous."""
    share = _genotype_shares(frequency)[1]
    return np.asarray((np.eye(3)[1] - share) / np.sqrt(share * (1 - share)))


def _pure_interaction(settings: Simulating) -> tuple[Indices, Floats]:
    """Return every genotype combination, and its chance in controls and in cases.

    Risk is 1/2 plus a product of centred heterozygote indicators, so no smaller set of the
    variants has any effect.
    """
    shares = _genotype_shares(settings.causal_maf)
    combinations = np.array(list(itertools.product(range(3), repeat=settings.order)))
    shape = _contrast(settings.causal_maf)[combinations].prod(axis=1)
    if settings.heritability > (most := 1 / (shape**2).max()) + 1e-9:
        raise SettingsError(
            f"With causal_maf={settings.causal_maf} and order={settings.order}, heritability can "
            f"be at most {most:.3g}; received {settings.heritability}. Lower it, or raise "
            "causal_maf."
        )
    tilt = np.sqrt(settings.heritability) * shape * [[-1], [1]]
    return combinations, shares[combinations].prod(axis=1) * (1 + tilt).clip(0)


class Simulation:
    """A cohort whose genotypes are produced a block at a time."""

    def __init__(self, settings: Simulating) -> None:
        self.settings = settings
        rng = np.random.default_rng([settings.seed, 0])
        self._family = np.arange(settings.samples) // settings.sibship
        families = int(self._family[-1]) + 1
        cases = round(settings.case_fraction * families)
        if not 0 < cases < families:
            raise SettingsError(
                "case_fraction leaves one class empty. Raise samples, or move it toward 0.5."
            )
        family_status = (rng.permutation(families) < cases).astype(np.int8)
        self.status: Status = family_status[self._family]
        self._population = (rng.random(families) < 0.25 + 0.5 * family_status).astype(int)
        self._block = settings.block if settings.ld else 1

        at = np.arange(settings.variants)
        chromosomes = 1 + at // self._block * min(22, 1 + len(at) // 5000) // -(
            -len(at) // self._block
        )
        positions = 5000 * (1 + at - np.searchsorted(chromosomes, chromosomes))
        ids = texts(f"snp{number}" for number in at + 1)
        self.variants = Variants.of(ids, texts(chromosomes), positions, "A", "G")
        self.samples = Samples(
            texts(f"f{family + 1}" for family in self._family),
            texts(f"p{sample + 1}" for sample in range(settings.samples)),
        )
        self._causal: dict[int, Indices] = {}
        self.trait: Floats | None = None
        self.truth = self._plant(rng)

    def _plant(self, rng: np.random.Generator) -> Truth:
        settings = self.settings
        interacting = settings.interactions * settings.order
        needed, room = interacting + settings.main_effects, settings.variants // self._block
        if needed > room:
            raise SettingsError(
                f"{needed} causal variants need {needed * self._block} variants, one block each; "
                f"variants={settings.variants} is too few."
            )
        loci = rng.choice(room, needed, replace=False) * self._block + rng.integers(
            self._block, size=needed
        )

        sets = loci[:interacting].reshape(-1, settings.order)
        if settings.trait == "quantitative":
            self._draw_trait(rng, sets, loci[interacting:])
        else:
            self._draw_given_status(rng, sets, loci[interacting:])
        ids = self.variants.ids
        main_effects = ids[np.sort(loci[interacting:])].tolist()
        return Truth([ids[np.sort(each)].tolist() for each in sets], main_effects)

    def _draw_given_status(self, rng: np.random.Generator, sets: Indices, alone: Indices) -> None:
        settings, status = self.settings, self.status

        def draw(chances: Floats) -> Indices:
            cumulative = np.cumsum(chances, axis=1) / chances.sum(axis=1, keepdims=True)
            return np.asarray((rng.random((len(status), 1)) > cumulative[status, :-1]).sum(axis=1))

        follows = rng.integers(max(settings.interactions, 1), size=len(status))
        for number, members in enumerate(sets):
            combinations, chances = _pure_interaction(settings)
            drawn = np.where(
                follows == number, draw(chances), draw(chances.mean(axis=0) * [[1], [1]])
            )
            self._causal.update(zip(members.tolist(), combinations[drawn].T, strict=True))
        for locus in alone.tolist():
            odds = np.array([[1.0], [settings.odds_ratio]]) ** np.arange(3)
            self._causal[locus] = draw(_genotype_shares(settings.causal_maf) * odds)

    def _draw_trait(self, rng: np.random.Generator, sets: Indices, alone: Indices) -> None:
        """Add up the effects, with noise that brings their variance to 1.

        Siblings share half of the noise, and two populations differ by one standard deviation.
        """
        settings, maf, samples = self.settings, self.settings.causal_maf, self.settings.samples
        explained = (
            len(sets) * settings.heritability
            + len(alone) * 2 * maf * (1 - maf) * settings.effect**2
        )
        if explained > 1:
            raise SettingsError(
                f"The effects would explain {explained:.0%} of the trait's variance. Lower "
                "heritability or effect."
            )
        self._causal = {
            locus: rng.binomial(2, maf, samples)
            for locus in [*sets.ravel().tolist(), *alone.tolist()]
        }
        noise = rng.normal(size=samples) + rng.normal(size=samples)[self._family]
        trait = (
            np.sqrt((1 - explained) / 2) * noise
            + bool(settings.fst) * self._population[self._family]
        )
        for members in sets.tolist():
            shape = _contrast(maf)[[self._causal[each] for each in members]].prod(axis=0)
            trait += np.sqrt(settings.heritability) * shape
        trait += sum(settings.effect * (self._causal[each] - 2 * maf) for each in alone.tolist())
        self.trait = trait.round(6)
        self.status = Trait(self.trait).halves().status

    def _haplotypes(
        self, rng: np.random.Generator, founders: Flags, shares: Floats
    ) -> NDArray[np.int8]:
        """Turn [block, haplotype] founder alleles into [block, variant, haplotype] alleles."""
        if self._block == 1:
            return founders[:, None].view(np.int8)
        copying = np.sqrt(self.settings.ld)
        luck = rng.integers(
            _SCALE, size=(len(founders), self._block, founders.shape[1]), dtype=np.uint16
        )
        chance = (copying * founders + (1 - copying) * shares).astype(np.float32)
        return np.asarray(luck < (_SCALE * chance).astype(np.int32)[:, None]).view(np.int8)

    def _unrelated_to_status(self, rng: np.random.Generator, count: int) -> NDArray[np.int8]:
        """Return `count` blocks of calls that depend on family and population alone."""
        settings = self.settings
        each = 2 if settings.sibship == 1 else 4
        shares = rng.uniform(settings.min_maf, 0.5, (count, 1))
        if settings.fst:
            spread = (1 - settings.fst) / settings.fst
            shares = rng.beta(shares * spread, (1 - shares) * spread, (count, 2))
            shares = shares[:, np.repeat(self._population, each)]
        luck = rng.integers(_SCALE, size=(count, each * len(self._population)), dtype=np.uint16)
        alleles = self._haplotypes(rng, luck < (_SCALE * shares).astype(np.int32), shares)
        if each == 4:
            inherited: Indices = (4 * self._family[:, None] + np.array([0, 2])).ravel()
            inherited = inherited + rng.integers(2, size=(count, 1, len(inherited)))
            alleles = np.take_along_axis(alleles, inherited, axis=2)
        return alleles[..., ::2] + alleles[..., 1::2]

    def calls(self) -> Iterator[NDArray[np.int8]]:
        """Yield (variants, people) counts of allele A, with -1 for a missing call."""
        settings, size = self.settings, self._block
        for part in blocks(-(-settings.variants // size), settings.samples * size):
            rng = np.random.default_rng([settings.seed, 1, part.start])
            calls = self._unrelated_to_status(rng, part.stop - part.start)
            for locus, genotypes in self._causal.items():
                if part.start <= locus // size < part.stop:
                    founders = np.r_[genotypes > 0, genotypes > 1][None]
                    alleles = self._haplotypes(rng, founders, np.array(settings.causal_maf))
                    block = calls[locus // size - part.start]
                    block[:] = alleles.reshape(size, 2, -1).sum(axis=1)
                    block[locus % size] = genotypes
            calls = calls.reshape(-1, settings.samples)[: settings.variants - part.start * size]
            if settings.missing or settings.case_missing:
                luck = rng.integers(_SCALE, size=calls.shape, dtype=np.uint16)
                calls[luck < int(_SCALE * settings.missing)] = MISSING
                hit = np.flatnonzero(rng.random(len(calls)) < 0.1)
                lost = luck[hit] < _SCALE * (settings.missing + settings.case_missing * self.status)
                calls[hit] = np.where(lost, MISSING, calls[hit])
            yield calls
