"""Slow, obvious versions of what the scans compute."""

import itertools

import numpy as np
from scipy import special

from gpuga.data.outcome import Outcome
from gpuga.data.planes import one_hot
from gpuga.device import Resident
from gpuga.scans.pair_plan import PairPlan, SampleGroups
from gpuga.scans.pairs import scan_pairs
from gpuga.work import Runner


def table(calls, status, weights):
    """Count (variants, people) calls as [class, genotype, genotype...]."""
    counts = np.zeros((2, *[3] * len(calls)))
    np.add.at(counts, (status, *calls), weights)
    return counts


def deviance(counts, expected):
    return 2 * special.xlogy(counts, counts / np.maximum(expected, 1e-300)).sum()


def joint(counts):
    flat = counts.reshape(2, -1)
    return deviance(flat, np.outer(flat.sum(axis=1), flat.sum(axis=0)) / flat.sum())


def interaction(counts, rounds=3000):
    """Fit every margin but the full table by iterative proportional fitting."""
    fitted = np.ones(counts.shape)
    for _ in range(rounds):
        before = fitted.copy()
        for axis in range(counts.ndim):
            fitted *= counts.sum(axis, keepdims=True) / np.maximum(
                fitted.sum(axis, keepdims=True), 1e-300
            )
        if abs(fitted - before).max() < 1e-8:
            break
    return deviance(counts, fitted)


def check_pair_scan(
    resident, seed, people, variants, folds, strata, statistic, keep, by_gain=False
):
    """Check that a scan keeps exactly the best pairs, with the statistics of naive counts."""
    rng = np.random.default_rng(seed)
    calls = rng.binomial(2, rng.uniform(0.02, 0.6, (variants, 1)), (variants, people))
    calls[-1] = np.where(rng.random(people) < 0.9, calls[0], calls[-1])
    status = (
        rng.random(people) < 0.15 + 0.2 * (calls[0] == 1) + 0.3 * (calls[1] == calls[-2])
    ).astype(np.int8)
    fold_of = rng.integers(max(folds, 1), size=people)
    stratum_of = rng.integers(strata, size=people)
    insides = [fold_of != fold for fold in range(folds)] + [fold_of >= 0]
    groups = SampleGroups.of(Outcome(status), stratum_of, fold_of, insides)
    allowed, wanted = rng.random((2, len(insides), variants)) < [[[0.9]], [[0.7]]]
    plan = PairPlan(groups, statistic, keep, by_gain, allowed, wanted)
    found = scan_pairs(resident(one_hot(calls)), plan, Runner()).best

    for split, inside in enumerate(insides):
        weights, scores = groups.weights[split, groups.of_sample], {}
        assert (weights[~inside] == 0).all()
        for pair in itertools.combinations(np.flatnonzero(allowed[split]).tolist(), 2):
            if wanted[split, list(pair)].any():
                counts = table(calls[list(pair)], status, weights)
                single = max(joint(counts.sum(axis=axis)) for axis in (1, 2)) if by_gain else 0
                scores[pair] = (joint if statistic == "joint" else interaction)(counts) - single
        own, slack = found.of_split(split), 1e-5 if statistic == "joint" else 0.02
        pairs = list(zip(own.first.tolist(), own.second.tolist(), strict=True))
        assert len(set(pairs)) == len(pairs)
        np.testing.assert_allclose(own.score, [scores[pair] for pair in pairs], atol=slack)
        np.testing.assert_allclose(
            own.score, sorted(scores.values(), reverse=True)[:keep], atol=slack
        )


def on(processor):
    """Return a maker of genotypes that live on `processor`."""

    def resident(planes):
        genotypes = Resident(planes)
        genotypes.processor = processor
        return genotypes

    return resident
