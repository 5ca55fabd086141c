"""Heritability by restricted maximum likelihood, without a people x people matrix.

One run of conjugate gradients gives the likelihood at every heritability, as a Gauss quadrature
over the kinship's eigenvalues (Border and Becker 2019). Its determinant comes from random probes.
"""

import hashlib
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import linalg, special

from gpuga.arrays import Flags, Floats
from gpuga.stats.confounders import Confounders
from gpuga.stats.genome import Genome, Solution, System, solve
from gpuga.stats.null_model import NullModel
from gpuga.stats.split import Stream, generator
from gpuga.stats.weighing import Weighing

_GRID = np.linspace(0, 0.99, 199)
_RATIOS = _GRID / (1 - _GRID)
_SOLVED_RATIO, _TOLERANCE = 3.0, 0.01
_IN_FAMILIES, _IN_REPEATS = (0.15, 0.4), (0.6, 0.99)
"""The correlations of the noise that are tried within families, or within a person's samples."""
_NEARLY_ALL = 0.85
_INTERVAL = float(special.chdtri(1, 0.05))
PROBES, ROUGH_PROBES = 15, 4
"""So many probes add one part in that many to the estimate's variance."""
_MOST_ROWS = 32
"""The correlations that are tried share so many, which is two passes of a product."""


@dataclass(frozen=True)
class Heritability:
    """The share of the variance beyond the covariates that all variants explain additively.

    Attributes:
        estimate: for a status, on the scale of 0 and 1.
        ci: the 95% interval, from the profile of the likelihood.
        liability: for a status whose prevalence was given, the estimate on the liability scale.
        liability_ci: its interval.
    """

    estimate: float
    ci: list[float]
    liability: float | None = None
    liability_ci: list[float] | None = None


class Variances(NamedTuple):
    """The fit of one null model's standardised residuals."""

    weighing: Weighing  # with the likeliest correlation of the noise
    usable: Flags | None
    genetic: float
    noise: float
    heritability: Heritability
    gain: float  # the likelihood ratio against residuals that only repeated samples share

    def reported(self, prevalence: float | None) -> Heritability:
        """Return the heritability, and that of a status's liability (Lee et al. 2011)."""
        null, own = self.weighing.null, self.heritability
        if not (prevalence and null.outcome.binary):
            return own
        sampled = float(null.outcome.values[null.inside].mean())
        density = np.exp(-(special.ndtri(prevalence) ** 2) / 2) / np.sqrt(2 * np.pi)
        factor = (prevalence * (1 - prevalence) / density) ** 2 / (sampled * (1 - sampled))
        liability, *ci = (factor * np.r_[own.estimate, own.ci]).clip(0, 1).round(3).tolist()
        return Heritability(own.estimate, own.ci, liability, ci)


def _weighings(null: NullModel, confounders: Confounders) -> list[Weighing]:
    tried = [Weighing(null)]
    if np.bincount(confounders.families).max() > 1:
        tried += [Weighing(null, confounders.families, each) for each in _IN_FAMILIES]
    if confounders.individuals is not None:
        tried += [Weighing(null, confounders.individuals, each) for each in _IN_REPEATS]
    return tried


def _quadrature(lengths: Floats, turns: Floats) -> tuple[Floats, Floats]:
    """Return eigenvalues of the kinship, and the share of one row's length along each."""
    steps = max(1, int(np.count_nonzero(lengths)))
    lengths, turns = lengths[:steps].clip(1e-12), turns[: steps - 1]
    diagonal = 1 / lengths + np.r_[0, turns / lengths[:-1]]
    values, vectors = linalg.eigh_tridiagonal(diagonal, np.sqrt(turns) / lengths[:-1])
    return (values - 1).clip(0) / _SOLVED_RATIO, vectors[0] ** 2


def _deviances(system: System, solution: Solution, determinants: Floats) -> tuple[Floats, Floats]:
    """Return minus twice the log likelihood at each heritability, and the noise's variance."""
    freedom, squares = system.weighing.null.freedom, float((system.sides[0] ** 2).sum())
    values, shares = _quadrature(solution.lengths[0], solution.turns[0])
    left = (shares / (1 + _RATIOS[:, None] * values)).sum(axis=1)
    # Loci that determine the outcome leave nothing, at every heritability.
    noise = (squares / freedom * left).clip(1e-30)
    return freedom * (np.log(noise) + determinants) + system.weighing.log_determinant, noise


def _determinants(solution: Solution) -> Floats:
    """Return the log determinant for each degree of freedom, at each heritability."""
    probes = map(_quadrature, solution.lengths, solution.turns)
    return np.asarray(np.mean([np.log1p(_RATIOS[:, None] * own) @ each for own, each in probes], 0))


def _digest(probes: System) -> bytes:
    """Identify a covariance. Traits that were measured in the same people have the same one."""
    weighing = probes.weighing
    parts = probes.sides, probes.variances, weighing.deviations, np.array(weighing.correlation)
    return hashlib.sha256(b"".join(each.tobytes() for each in parts)).digest()


def _systems(
    genome: Genome, null: NullModel, usable: Flags | None, confounders: Confounders
) -> list[tuple[System, System]]:
    """Return the outcome's system and the probes', for each correlation that is tried.

    A model of nearly everyone may be reported, so it gets more probes.
    """
    tried = _weighings(null, confounders)
    count = min(PROBES, _MOST_ROWS // len(tried) - 1)
    shape = count if null.inside.mean() > _NEARLY_ALL else ROUGH_PROBES, len(null.inside)
    probes = generator(Stream.PROBES).choice(np.array([-1, 1], np.float32), shape) * null.inside
    scales = genome.scales(Weighing(null), usable)
    scales *= _SOLVED_RATIO / max(1, int(np.count_nonzero(scales)))
    return [
        (System(each, scales, each.outcome), System(each, scales, each.projected(probes)))
        for each in tried
    ]


def fit_variances(
    genome: Genome,
    nulls: Sequence[NullModel],
    usable: Sequence[Flags | None],
    confounders: Confounders,
) -> list[Variances]:
    """Fit each null model."""
    by_null = [_systems(genome, *each, confounders) for each in zip(nulls, usable, strict=True)]
    outcomes, probes = zip(*itertools.chain(*by_null), strict=True)
    known, digests = genome.determinants, list(map(_digest, probes))
    new = {key: each for key, each in zip(digests, probes, strict=True) if key not in known}
    solutions = solve(genome, [*outcomes, *new.values()], _TOLERANCE)
    known.update(zip(new, map(_determinants, solutions[len(outcomes) :]), strict=True))
    all_curves = map(_deviances, outcomes, solutions, map(known.__getitem__, digests))
    fits = []
    for pairs, allowed in zip(by_null, usable, strict=True):
        systems = [each for each, _ in pairs]
        curves = np.array(list(itertools.islice(all_curves, len(systems))))
        deviances = curves[:, 0] - curves[:, 0].min()
        best, at = np.unravel_index(deviances.argmin(), deviances.shape)
        likely = _GRID[deviances.min(axis=0) <= _INTERVAL].round(3)
        heritability = Heritability(round(float(_GRID[at]), 3), likely[[0, -1]].tolist())
        # A design effect allows for repeated samples exactly, so they alone call for no background.
        repeats = best if systems[best].weighing.groups is confounders.individuals else 0
        noise, gain = float(curves[best, 1, at]), float(deviances[repeats, 0])
        genetic = float(_RATIOS[at]) * noise
        fits.append(Variances(systems[best].weighing, allowed, genetic, noise, heritability, gain))
    return fits
