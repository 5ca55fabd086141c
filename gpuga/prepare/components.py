"""Principal components of some variants, and their scores without the noise."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, special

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
    scales = (1 / np.sqrt(features.variances[variants, None].clip(1e-3))).astype(np.float32)
    noise = (1 + np.sqrt(size / samples)) ** 2

    def scores_of(loadings: NDArray[np.float32]) -> NDArray[np.float32]:
        scores = features.times(scales * loadings, variants)
        return np.asarray(scores - scores.mean(axis=0, dtype=np.float64), np.float32)

    room = min(size, _LEAST_DIRECTIONS + _DIRECTIONS_EACH * count + _BLOCK)
    basis, images = np.empty((2, room, size), np.float32)
    block = np.random.default_rng(0).standard_normal((size, _BLOCK), np.float32)
    done, needed = 0, min(size, _LEAST_DIRECTIONS)
    while done < needed:
        block, earlier = block[:, : size - done], basis[:done]
        for _ in range(2):  # rounding leaves some of the earlier directions in at first
            block = linalg.qr(block - earlier.T @ (earlier @ block), mode="economic")[0]
        new, done = slice(done, done + block.shape[1]), done + block.shape[1]
        basis[new] = block.T
        # The scores are centred, which does the same as centring the calls.
        block = np.asarray(
            scales * features.transposed_times(scores_of(block), variants) / samples, np.float32
        )
        images[new] = block.T
        if done >= needed:
            values, vectors = np.linalg.eigh(basis[:done] @ images[:done].T)
            strengths = values[::-1][:count] / noise
            standing_out = int((strengths > STANDS_OUT).sum())
            needed = min(size, _LEAST_DIRECTIONS + _DIRECTIONS_EACH * standing_out)
    scores = scores_of(images[:done].T @ vectors[:, ::-1][:, :count]).astype(np.float64)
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
