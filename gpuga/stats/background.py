"""The polygenic background of a test: the covariance that the rest of the genome gives people.

Each variant adds to it by its prior variance in the whole-genome regression. A variant is tested
with its own chromosome left out. Without a map nothing can be left out, since a locus's proxies
could lie anywhere, so then all variants weigh alike and none can absorb a locus.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from gpuga.arrays import Floats, Indices
from gpuga.genotypes import Variants
from gpuga.stats.confounders import Confounders
from gpuga.stats.genome import Genome, System, solve
from gpuga.stats.mixed_model import Covariance, MixedModel
from gpuga.stats.null_model import NullModel
from gpuga.stats.weighing import Rows
from gpuga.stats.whole_genome import Posterior

_LEAST_CHROMOSOMES, _MOST_CHROMOSOMES = 4, 64
"""Fewer leave too little when one is left out, and more are scaffolds, which LD runs across."""
_UNPLACED = ("", "0")
_TOLERANCE = 1e-3
_PROBES = 24
"""So many variants say what share of their variance the background leaves."""
_MOST_EXACT_CALLS = 1e8
"""In a larger cohort that share hardly varies, and stands in for each variant's own."""
_LOCUS_CHI_SQUARE = 20


def segment_numbers(genome: Genome, tested: Variants) -> tuple[Indices, Indices]:
    """Number the genome's variants and the tested ones by chromosome, or all 0 without a map."""
    own = genome.variants.chromosomes[genome.rows]
    names = [name for name in dict.fromkeys(own) if name not in _UNPLACED]
    if not _LEAST_CHROMOSOMES <= len(names) <= _MOST_CHROMOSOMES:
        names = []
    number = {name: at for at, name in enumerate(names, 1)}
    first, second = (
        np.array([number.get(name, 0) for name in each]) for each in (own, tested.chromosomes)
    )
    return first, second


def with_offset(null: NullModel, left: Floats, confounders: Confounders) -> NullModel:
    """Return the model whose offset leaves these of the standardised residuals.

    The offset was fitted on the same people, so it takes a share of any other effect too. Effects
    are scaled up by that share, and so are a status's statistics, whose variance is not fitted.
    """
    means = null.means + null.deviations * (null.standardised - left)
    if null.outcome.binary:
        means = np.clip(means, null.means / 10, 1 - (1 - null.means) / 10)
    whole = replace(null, offset=null.outcome.link(means) - null.predictor, on_own_scale=None)
    correction = confounders.design_effect(whole.residuals)
    if null.outcome.binary:
        correction *= (whole.residuals**2).sum() / (whole.deviations**2).sum()
    kept = float(left @ left / (left @ null.standardised))
    return replace(whole, correction=correction, unit=null.unit / kept)


@dataclass(frozen=True, eq=False)
class GenomeBackground:
    """The background of one null model. `own_segments` are those of the genome's variants."""

    genome: Genome
    posterior: Posterior
    confounders: Confounders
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

    def _variances(self, left_out: frozenset[int]) -> Rows:
        """Return the variants' prior variances, scaled up for those that are `left_out`."""
        variances, scales = self.posterior.variances, self.genome.scales(self.posterior.weighing)
        if not self.own_segments.any():
            explained = (variances / scales).clip(max=_LOCUS_CHI_SQUARE / self._null.freedom)
            return np.asarray(explained.mean() * scales)
        if not left_out:
            return variances
        kept = ~np.isin(self.own_segments, [0, *left_out])
        return np.asarray(variances * kept * np.float32(len(kept) / max(1, int(kept.sum()))))

    def _solved(self, left_out: Sequence[frozenset[int]], rows: Rows) -> Floats:
        """Return P times each row, with segments left out for all of them or for each."""
        weighing, variances = (
            self.posterior.weighing,
            np.array(list(map(self._variances, left_out))),
        )
        sides = weighing.projected(weighing.whitened(rows.astype(np.float32)))
        (solution,) = solve(self.genome, [System(weighing, variances, sides)], _TOLERANCE)
        return weighing.whitened(weighing.projected(solution.rows)).astype(np.float64)

    @cached_property
    def _first_solutions(self) -> tuple[dict[frozenset[int], Floats], float]:
        """P times the residuals, without nothing and without each segment; the probes' share."""
        null, genome = self._null, self.genome
        left_out = [
            frozenset[int](),
            *(frozenset([each]) for each in set(self.segment_of.tolist())),
        ]
        places = np.linspace(0, len(genome) - 1, _PROBES).astype(int)
        probes = null.adjusted(genome.features.calls(genome.rows[places]).T.astype(np.float64))
        probes /= np.linalg.norm(probes, axis=1, keepdims=True).clip(1e-6)
        own = [frozenset([each]) for each in self.own_segments[places].tolist()]
        rows = np.vstack([np.tile(null.standardised, (len(left_out), 1)), probes])
        solved = self._solved(left_out + own, rows)
        share = (probes * solved[len(left_out) :]).sum() / max((probes**2).sum(), 1e-9)
        return dict(zip(left_out, solved, strict=False)), float(share)

    def _solve(self, left_out: frozenset[int], columns: Floats) -> Floats:
        if len(self.genome) * len(columns) <= _MOST_EXACT_CALLS:
            return self._solved([left_out], columns.T).T
        basis = self._null.basis
        return np.asarray(self._first_solutions[1] * (columns - basis @ (basis.T @ columns)))

    def without(self, segments: frozenset[int]) -> MixedModel:
        """Return the mixed model that leaves out some parts of the genome."""
        if segments not in self._models:
            residuals, share = self._first_solutions
            if segments not in residuals:
                residuals[segments] = self._solved([segments], self._null.standardised[None])[0]
            covariance = Covariance(partial(self._solve, segments), residuals[segments], share)
            self._models[segments] = MixedModel.of(self._null, covariance, 1.0)
        return self._models[segments]

    @cached_property
    def whole(self) -> NullModel:
        """The null model, with the whole background as its offset."""
        left = self._first_solutions[0][frozenset()] * (1 - self.posterior.weighing.correlation)
        return with_offset(self._null, left, self.confounders)
