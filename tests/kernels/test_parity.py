"""Directed mutation's kernel, against plain arithmetic on each kind of team."""

import numpy as np
import pytest

import gpuga
from gpuga.genotypes import Features, Resident
from gpuga.ifga.mutation import Mutator
from gpuga.kernels.cpu import Cpu
from gpuga.stats.case_control import CaseControl
from gpuga.stats.split import Split
from tests import naive
from tests.warps import OneLane, Warps

SETS = np.array([[3, 22, 45], [1, 6, 11], [137, 2, 63], *[[7, 9, 34]] * 6, [14, 83, 5]], np.int32)


def cohort(variants):
    """Return calls, and a split with two weights among its cases and with people outside it."""
    rng = np.random.default_rng(variants)
    calls = rng.binomial(2, rng.uniform(0.05, 0.6, (variants, 1)), (variants, 650))
    calls[4] = 0
    group = rng.permutation(np.repeat(range(4), [200, 200, 200, 50]))
    status, weights = (group > 0).astype(np.int8), np.array([1.0, 1, 2, 0])[group]
    return calls, Split.unfolded(CaseControl(status), weights, (0,))


def covariances(calls, split, members):
    """Return the size of each [variant, coding - 1] covariance with a set's flipped labels."""
    coded = np.stack([calls == 1, calls == 2, calls > 0], axis=1)
    flipped = (split.labels + sum(coded[each // 4, each % 4 - 1] for each in members)) % 2
    weights = split.weights / np.bincount(split.labels, split.weights)[split.labels]
    sizes = abs(coded @ (weights * (flipped - np.average(flipped, weights=weights))))
    sizes[members // 4] = -1
    return sizes


@pytest.mark.parametrize(
    ("processor", "variants"),
    [(Cpu(), 35), (Cpu(), 150), (OneLane(), 35), (Warps(), 35)],
    ids=["CPU", "CPU, five blocks", "the specification", "a warp"],
)
def test_each_place_gets_its_best_addition(processor, variants):
    calls, split = cohort(variants + 3)
    pool = np.arange(3, variants + 3)
    mutator = Mutator(naive.on(processor)(Features.of(calls)), split, pool)
    unit = 255 * 200  # a control is the heaviest, and one of 200
    for members, strengths, codings in zip(SETS, *mutator.additions(SETS), strict=True):
        sizes = covariances(calls[pool], split, members)
        best = np.array([sizes[place::32].max() for place in range(32)])
        np.testing.assert_array_equal(strengths >= 0, usable := best >= 0)
        codings = codings[usable]
        np.testing.assert_allclose(np.sqrt(strengths[usable]) / unit, best[usable], atol=1e-6)
        np.testing.assert_allclose(sizes[codings // 4, codings % 4 - 1], best[usable], atol=1e-6)
        np.testing.assert_array_equal(codings // 4 % 32, np.flatnonzero(usable))


def test_a_gpu_that_miscounts_stops_the_run(device):
    calls, split = cohort(6)
    genotypes = Resident(Features.of(calls), "cuda")
    Mutator(genotypes, split, np.arange(6))
    device.fault = lambda step, values: (
        [2 * each for each in values] if are_weights(values) else values
    )
    with pytest.raises(gpuga.BackendError, match="cannot be trusted"):
        Mutator(genotypes, split, np.arange(6))


def are_weights(values):
    """Say whether lanes exchange sums of weights, and not the number of a job."""
    return None not in values and max(values) > 100
