"""Principal components of some variants, and their scores without the noise."""

from typing import NamedTuple

import numpy as np
from scipy import special

from gpuga.arrays import Floats, Indices
from gpuga.genotypes import Features

STANDS_OUT = 1.3
"""A component is structure if its eigenvalue is this many times the largest of noise."""
DENOISED = " denoised"
_BLOCK = 16
"""The products take so many columns at once."""
_LEAST_DIRECTIONS, _DIRECTIONS_EACH = 80, 3
"""The directions that are searched, and how many more for each component that stands out."""
_CLUSTERS, _CLUSTERING_STEPS = 16, 60


class Components(NamedTuple):
    """Principal components."""

    scores: Floats  # [person, component], each with variance 1
    strengths: Floats  # each eigenvalue over the largest that noise would give
    denoised: Floats | None = None  # [person, component], where the variants are few

    @property
    def names(self) -> list[str]:
        """What they are called among the covariates."""
        return [f"ancestry PC{number + 1}" for number in range(len(self.strengths))]

    @property
    def covariates(self) -> dict[str, Floats]:
        """All that is adjusted for, by name."""
        denoised = () if self.denoised is None else zip(self.names, self.denoised.T, strict=True)
        named = dict(zip(self.names, self.scores.T, strict=True))
        return named | {name + DENOISED: each for name, each in denoised}


def principal_components(features: Features, variants: Indices, count: int) -> Components:
    """Find up to `count` leading components by block Lanczos iteration (Musco and Musco 2015).

    The search goes on while it finds components that stand out. Those after them are rough.
    """
    samples, size = features.samples, len(variants)
    scales = 1 / np.sqrt(features.variances[variants, None].clip(1e-3))
    noise = (1 + np.sqrt(size / samples)) ** 2

    def scores_of(loadings: Floats) -> Floats:
        scores = features.times((scales * loadings).astype(np.float32), variants)
        return np.asarray(scores - scores.mean(axis=0, dtype=np.float64))

    basis, images = np.empty((2, size, 0))
    block = np.random.default_rng(0).standard_normal((size, _BLOCK))
    while True:
        block = block[:, : size - basis.shape[1]]
        for _ in range(2):  # rounding leaves some of the basis in the block the first time
            block = np.linalg.qr(block - basis @ (basis.T @ block))[0]
        # The scores are centred, which does the same as centring the calls.
        sums = features.transposed_times(scores_of(block).astype(np.float32), variants)
        basis, block = np.c_[basis, block], scales * sums / samples
        images = np.c_[images, block]
        if basis.shape[1] < min(size, _LEAST_DIRECTIONS):
            continue
        values, vectors = np.linalg.eigh(basis.T @ images)
        strengths, vectors = values[::-1][:count] / noise, vectors[:, ::-1][:, :count]
        needed = _LEAST_DIRECTIONS + _DIRECTIONS_EACH * np.count_nonzero(strengths > STANDS_OUT)
        if basis.shape[1] >= min(size, needed):
            scores = scores_of(images @ vectors)
            return Components(scores / scores.std(axis=0).clip(1e-12), strengths)


def denoised(scores: Floats, noise: Floats) -> Floats:
    """Return each person's expected scores without their `noise` variance (Zhong et al. 2022).

    Where people form populations, risk is a step along a noisy component, and no straight line.
    True scores are taken to lie at a few points, which are fitted by maximum likelihood.
    """
    points, count = scores / np.sqrt(noise), _CLUSTERS + 4 * scores.shape[1]
    by_first = np.argsort(points[:, 0], kind="stable")
    centres = points[by_first[np.linspace(0, len(points) - 1, count + 2).astype(int)[1:-1]]]
    sizes = np.ones(count)
    for _ in range(_CLUSTERING_STEPS):
        logs = points @ centres.T - (centres**2).sum(axis=1) / 2 + np.log(sizes)
        shares = special.softmax(logs, axis=1)
        sizes = shares.sum(axis=0) + 1e-9
        centres = shares.T @ points / sizes[:, None]
    return np.asarray(shares @ centres * np.sqrt(noise))
