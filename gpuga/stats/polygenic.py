"""Whole-genome fits of a cohort's null models, and when their tests need a background."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from scipy import special

from gpuga import progress
from gpuga.arrays import Flags, Indices
from gpuga.genotypes import Variants
from gpuga.stats.background import GenomeBackground, segment_numbers
from gpuga.stats.confounders import NEGLIGIBLE_INFLATION, Confounders
from gpuga.stats.dense_kinship import Factors
from gpuga.stats.genome import Genome
from gpuga.stats.heritability import Variances, fit_variances
from gpuga.stats.null_model import NullModel
from gpuga.stats.score_tests import inflation
from gpuga.stats.whole_genome import Posterior, fit_posteriors, sweeps_to_test

_LEAST_VARIANTS = 200
"""Fewer variants measure kinship too poorly."""
_STANDS_OUT, _MANY_CHROMOSOMES = float(special.chdtri(1, 5e-6)), 6
_LEAST_GAIN = float(special.chdtri(2, 0.05))


@dataclass(frozen=True, eq=False)
class GenomeFits:
    """The fits of some null models on one genome. Each is made once, when it is first needed.

    Models come with the variants that are usable in their training sets, or None for all.
    """

    genome: Genome
    confounders: Confounders
    _variances: dict[NullModel, Variances] = field(default_factory=dict)
    _posteriors: dict[tuple[NullModel, int], Posterior] = field(default_factory=dict)

    def variances(self, nulls: Mapping[NullModel, Flags | None]) -> list[Variances]:
        """Return each model's variances, by restricted maximum likelihood."""
        if new := [each for each in nulls if each not in self._variances]:
            with progress.stage("Estimating heritability"):
                found = fit_variances(
                    self.genome, new, [nulls[each] for each in new], self.confounders
                )
            self._variances.update(zip(new, found, strict=True))
        return [self._variances[each] for each in nulls]

    def posteriors(self, nulls: Mapping[NullModel, Flags | None], sweeps: int) -> list[Posterior]:
        """Return each model's whole-genome regression."""
        new = {
            each: usable for each, usable in nulls.items() if (each, sweeps) not in self._posteriors
        }
        found = fit_posteriors(self.genome, self.variances(new), sweeps)
        self._posteriors.update(zip(((each, sweeps) for each in new), found, strict=True))
        return [self._posteriors[each, sweeps] for each in nulls]

    def _is_inflated(self, null: NullModel, unlinked: int, segments: Indices) -> bool:
        """Say whether relatives, all variants or the loci of many chromosomes lift the tests."""
        genome = self.genome
        if self.confounders.design_effect(null.residuals) > NEGLIGIBLE_INFLATION:
            return True
        trend = null.scores(genome.features, genome.rows).tested().trend
        if len(set(segments[trend > _STANDS_OUT].tolist())) >= _MANY_CHROMOSOMES:
            return True
        measured = inflation(trend)
        # The median of m independent statistics has a standard error of 2.33 / sqrt(m) of itself.
        return measured > max(NEGLIGIBLE_INFLATION, 1 + 2 * 2.33 / np.sqrt(max(1, unlinked)))

    def with_backgrounds(
        self, nulls: Mapping[NullModel, Flags | None], tested: Variants, unlinked: int, setting: str
    ) -> list[NullModel]:
        """Return the models with what relatives call for, on each of their scales.

        With `covariates.polygenic=auto` that includes a background if the variants span a genome,
        if the tests are inflated without one, and if it fits better.
        """
        segments, wanted = segment_numbers(self.genome, tested), []
        spans_genome = len(self.genome) >= _LEAST_VARIANTS and (
            segments[0].any() or unlinked >= _LEAST_VARIANTS
        )
        if setting == "true":
            wanted = list(nulls)
        elif setting == "auto" and spans_genome:
            is_inflated = partial(self._is_inflated, unlinked=unlinked, segments=segments[0])
            inflated = {each: nulls[each] for each in filter(is_inflated, nulls)}
            fits = zip(inflated, self.variances(inflated), strict=True)
            wanted = [each for each, fit in fits if fit.gain > _LEAST_GAIN]
        scales = {scale: nulls[each] for each in wanted for scale in each.scales}
        fitted = self.posteriors(scales, sweeps_to_test(self.genome))
        posteriors = dict(zip(scales, fitted, strict=True))
        factors = Factors()

        def allowing(null: NullModel) -> NullModel:
            own, background = null.on_own_scale and allowing(null.on_own_scale), None
            if null in posteriors:
                background = GenomeBackground(
                    self.genome, posteriors[null], self.confounders, factors, *segments
                )
            correction = self.confounders.design_effect(null.residuals)
            return replace(null, correction=correction, background=background, on_own_scale=own)

        return list(map(allowing, nulls))
