"""Whole-genome regression, under a mixture prior that is fitted to the cohort.

As in BayesR (Erbe et al. 2012), each effect is drawn from one of a few normal classes, whose shares
are learnt. Here the first class is not zero: it holds whatever of the heritability the larger
classes leave. So the prior ranges from a few loci to GBLUP.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpuga import progress
from gpuga.stats.genome import Genome
from gpuga.stats.heritability import Variances
from gpuga.stats.split import Stream, generator
from gpuga.stats.sweeps import STATE_ROWS, BlockSweep, LiteralSweep
from gpuga.stats.weighing import Rows, Weighing

CLASSES = np.array([0, 1e-4, 1e-3, 1e-2, 1e-1])
"""What a variant of each class explains of the outcome's variance, beyond one of the first."""
_LEAST_CHI_SQUARE = 0.5
"""A class whose effects add less than this to a statistic cannot be told from the first."""
_LEAST_SWEEPS, _MOST_SWEEPS, _SWEPT_CALLS = 48, 200, 2.6e9
_MANY_PEOPLE = 10_000
_JEFFREYS = 0.5
"""The prior on the classes' shares, which lets a class that the data do not need stay empty."""
_AT_ONCE = 16


class Posterior(NamedTuple):
    """Each variant's posterior means, in the order of the genome's rows."""

    weighing: Weighing
    effects: Rows  # of an allele, on the null model's linear predictor
    variances: Rows  # of the normal prior that would shrink it as far, over the noise's
    shares: Rows  # how much of its own estimate it keeps


def _prior(
    fit: Variances, scales: Rows, state: Rows, residuals: Rows, rng: np.random.Generator
) -> Rows:
    """Draw the classes' shares and the noise, and give the first class what variance is left."""
    freedom, classes = fit.weighing.null.freedom, state[1].astype(np.intp)[scales > 0]
    counts = np.bincount(classes, minlength=len(CLASSES))
    told_apart = (CLASSES == 0) | (CLASSES * freedom >= _LEAST_CHI_SQUARE)
    chances = rng.dirichlet(_JEFFREYS + counts) * told_apart + 1e-30
    explained = (state[0, scales > 0] ** 2 / scales[scales > 0])[classes > 0].sum()
    dense = max(fit.genetic - explained, 0) / max(1, counts[0])
    noise = max(float((residuals**2).sum()), 1e-3 * freedom) / rng.chisquare(freedom)
    return np.array([chances, dense + CLASSES, np.full(len(CLASSES), noise)])


def sweeps_to_test(genome: Genome) -> int:
    """Return the sweeps that show which variants stand out. In many people effects wander less."""
    return _LEAST_SWEEPS // (2 if genome.features.samples >= _MANY_PEOPLE else 1)


def sweeps_to_predict(genome: Genome) -> int:
    """Return the sweeps that a predictor needs."""
    calls = len(genome) * genome.features.samples
    return int(np.clip(_SWEPT_CALLS / calls, sweeps_to_test(genome), _MOST_SWEEPS))


def _sample(
    genome: Genome, fits: Sequence[Variances], sweeps: int, update: progress.Update
) -> list[Posterior]:
    weighings = [each.weighing for each in fits]
    scales = np.array([genome.scales(each.weighing, each.usable) for each in fits])
    kind = LiteralSweep if genome.backend == "reference" else BlockSweep
    sweep, shared = kind(genome, weighings, scales), generator(Stream.SWEEPS, 0)
    own = [generator(Stream.SWEEPS, 1) for _ in fits]
    state = np.zeros((len(fits), STATE_ROWS, len(genome)), np.float32)
    residuals, sums = sweep.residuals, np.zeros((len(fits), 3, len(genome)))
    for done in range(sweeps):
        update(done, sweeps)
        prior = np.array(list(map(_prior, fits, scales, state, residuals, own)))
        draws = np.array([shared.random(len(genome)), shared.standard_normal(len(genome))])
        residuals = sweep(prior, draws, state)
        if done >= sweeps // 4:
            sums += state[:, 2:]
    effects, variances, shares = (sums / (sweeps - sweeps // 4)).swapaxes(0, 1)
    return list(map(Posterior, weighings, effects, variances.astype(np.float32), shares))


def fit_posteriors(genome: Genome, fits: Sequence[Variances], sweeps: int) -> list[Posterior]:
    """Sample each fit's effects. Its random numbers do not depend on the other fits."""
    found = []
    for some in itertools.batched(fits, _AT_ONCE):
        with progress.stage("Fitting the whole genome") as update:
            found += _sample(genome, some, sweeps, update)
    return found
