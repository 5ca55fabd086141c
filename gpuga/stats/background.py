"""The polygenic background of a test: the covariance that the rest of the genome gives people.

Each variant adds to it by its prior variance in the whole-genome regression. A variant is tested
with its own chromosome left out. Without a map nothing can be left out, since a locus's proxies
could lie anywhere, so then all variants weigh alike and none can absorb a locus.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from operator import mul

import numpy as np

from gpuga.arrays import Flags, Floats, Indices
from gpuga.genotypes import UNPLACED, Variants
from gpuga.stats.confounders import Confounders
from gpuga.stats.dense_kinship import MOST_PEOPLE, Factors, kinship_matrix
from gpuga.stats.genome import Genome, System, solve
from gpuga.stats.leading_variants import LeadingVariants
from gpuga.stats.mixed_model import Covariance, MixedModel
from gpuga.stats.null_model import NullModel
from gpuga.stats.weighing import Rows, kept_share
from gpuga.stats.whole_genome import Posterior

_LEAST_CHROMOSOMES, _MOST_CHROMOSOMES = 4, 64
"""Fewer leave too little when one is left out, and more are scaffolds, which LD runs across."""
_TOLERANCE = 1e-3
_LEAST_PROBES, _COLUMNS_AT_ONCE = 9, 16
"""So many variants say what share of their variance the background leaves. More fill the columns
that a product takes anyway."""
_LOCUS_CHI_SQUARE = 20


def segment_numbers(genome: Genome, tested: Variants) -> tuple[Indices, Indices]:
    """Number the genome's variants and the tested ones by chromosome, or all 0 without a map."""
    own = genome.variants.chromosomes[genome.rows]
    names = [name for name in dict.fromkeys(own) if name not in UNPLACED]
    if not _LEAST_CHROMOSOMES <= len(names) <= _MOST_CHROMOSOMES:
        names = []
    number = {name: at for at, name in enumerate(names, 1)}
    first, second = (
        np.array([number.get(name, 0) for name in each]) for each in (own, tested.chromosomes)
    )
    return first, second


@dataclass(frozen=True, eq=False)
class GenomeBackground:
    """The background of one null model. `own_segments` are those of the genome's variants."""

    genome: Genome
    posterior: Posterior
    confounders: Confounders
    factors: Factors
    own_segments: Indices
    segment_of: Indices
    _models: dict[frozenset[int], MixedModel] = field(default_factory=dict)

    @property
    def size(self) -> int:
        """The number of its variants."""
        return len(self.genome)

    @property
    def _null(self) -> NullModel:
        return self.posterior.weighing.null

    @property
    def _is_small(self) -> bool:
        return self.genome.features.samples <= MOST_PEOPLE

    @cached_property
    def _variances(self) -> Rows:
        variances, scales = self.posterior.variances, self.genome.scales(self.posterior.weighing)
        if self.own_segments.any():
            return variances
        explained = (variances / scales).clip(max=_LOCUS_CHI_SQUARE / self._null.freedom)
        return np.asarray(explained.mean() * scales)

    def _kept(self, left_out: frozenset[int]) -> tuple[Flags, np.float32]:
        """Return the variants that stay, and the factor by which they stand in for the rest."""
        kept = np.ones(len(self.genome), bool)
        if left_out and self.own_segments.any():
            kept = ~np.isin(self.own_segments, [0, *left_out])
        return kept, np.float32(len(kept) / max(1, int(kept.sum())))

    @cached_property
    def _whole_kinship(self) -> Rows:
        return kinship_matrix(self.genome, self.posterior.weighing, self._variances)

    def _kinship(self, left_out: frozenset[int]) -> Rows:
        kept, factor = self._kept(left_out)
        dropped = kinship_matrix(self.genome, self.posterior.weighing, self._variances * ~kept)
        return np.asarray(factor * (self._whole_kinship - dropped))

    @cached_property
    def _leading(self) -> LeadingVariants:
        return LeadingVariants(self.genome, self.posterior.weighing, self._variances)

    def _solved(self, left_out: Sequence[frozenset[int]], rows: Floats) -> Floats:
        """Return P times each row, with segments left out for all of them or for each."""
        weighing = self.posterior.weighing
        sides = weighing.projected(weighing.whitened(rows.astype(np.float32)))
        if self._is_small:
            for segments in dict.fromkeys(left_out):
                own = np.resize([each == segments for each in left_out], len(rows))
                cells, kinship = np.ix_(own, self._null.inside), partial(self._kinship, segments)
                sides[cells] = self.factors.solve((weighing, segments), kinship, sides[cells])
        else:
            variances = self._variances * np.array([mul(*self._kept(each)) for each in left_out])
            system = System(weighing, variances, sides, self._leading.inverse(variances))
            sides = solve(self.genome, [system], _TOLERANCE)[0].rows
        return weighing.whitened(weighing.projected(sides)).astype(np.float64)

    @cached_property
    def _first_solutions(self) -> tuple[dict[frozenset[int], Floats], float]:
        """P times the residuals without each segment, and the share of the probes that is left."""
        null, genome = self._null, self.genome
        left_out = [frozenset([each]) for each in set(self.segment_of.tolist())]
        count = _LEAST_PROBES + -(len(left_out) + _LEAST_PROBES) % _COLUMNS_AT_ONCE
        places = np.linspace(0, len(genome) - 1, count).astype(int)
        probes = null.adjusted(genome.features.dosages(genome.rows[places]).T.astype(np.float64))
        probes /= np.linalg.norm(probes, axis=1, keepdims=True).clip(1e-6)
        own = [frozenset([each]) for each in self.own_segments[places].tolist()]
        rows = np.vstack([np.tile(null.standardised, (len(left_out), 1)), probes])
        solved = self._solved(left_out + own, rows)
        share = (probes * solved[len(left_out) :]).sum() / max((probes**2).sum(), 1e-9)
        return dict(zip(left_out, solved, strict=False)), float(share)

    def _solve(self, left_out: frozenset[int], columns: Floats) -> Floats:
        """In a large cohort the share hardly varies, and stands in for each variant's own."""
        if self._is_small:
            return self._solved([left_out], columns.T).T
        basis, rows = self._null.basis, columns.T * self._first_solutions[1]
        rows -= np.dot(rows @ basis, basis.T)
        return rows.T

    @cached_property
    def _correction(self) -> float:
        """The variance between individuals, over that of all samples.

        A person's samples share their genotypes. If they agree better than any correlation that was
        tried, as copies do, they only dilute the variance.
        """
        weighing, null = self.posterior.weighing, self._null
        if (
            individuals := weighing.groups
        ) is None or individuals is not self.confounders.individuals:
            return 1.0
        (values,), sizes = weighing.outcome, np.bincount(individuals, null.inside)
        between = (np.bincount(individuals, values) ** 2 / sizes.clip(1)).sum()
        freedom = max(1, np.count_nonzero(sizes) - null.design.shape[1])
        return max(1.0, float(between / freedom * null.freedom / (values @ values)))

    def without(self, segments: frozenset[int]) -> MixedModel:
        """Return the mixed model that leaves out some parts of the genome."""
        if segments not in self._models:
            residuals, share = self._first_solutions
            if segments not in residuals:
                residuals[segments] = self._solved([segments], self._null.standardised[None])[0]
            solver = partial(self._solve, segments)
            covariance = Covariance(solver, residuals[segments], share, self._is_small)
            self._models[segments] = MixedModel.of(self._null, covariance, self._correction)
        return self._models[segments]

    def added_to(self, plain: NullModel) -> NullModel:
        """Return a model with an offset for what the whole genome explains of its residuals.

        The offset is fitted on the same people, so it takes a share of any other effect too.
        Effects are scaled up by that share, and so are a status's statistics, whose variance is
        not fitted.
        """
        (left,) = self._solved([frozenset()], plain.standardised[None])
        left = plain.adjusted(left / plain.deviations.clip(1e-9))
        left *= 1 - self.posterior.weighing.correlation
        means = plain.means + plain.deviations * (plain.standardised - left)
        if plain.outcome.binary:
            means = np.clip(means, plain.means / 10, 1 - (1 - plain.means) / 10)
        offset = plain.offset + plain.outcome.link(means) - plain.predictor
        whole = replace(plain, offset=offset, background=None, on_own_scale=None)
        correction = self.confounders.design_effect(whole.residuals)
        if plain.outcome.binary:
            correction *= (whole.residuals**2).sum() / (whole.deviations**2).sum()
        kept = kept_share(left, plain.standardised)
        return replace(whole, correction=correction, unit=plain.unit / kept)
