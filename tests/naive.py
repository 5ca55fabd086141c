"""Slow, obvious versions of what the scans compute."""

import itertools

import numpy as np
from scipy import special

from gpuga.genotypes import Features, Resident
from gpuga.scans.exhaustive import scan_sets
from gpuga.scans.plan import Plan, Scope
from gpuga.scans.weighting import Weighting
from gpuga.stats.case_control import CaseControl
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
    pearson = ((counts - fitted) ** 2 / np.maximum(fitted, 1e-300)).sum()
    return min(deviance(counts, fitted), pearson if counts.ndim == 4 else np.inf)


def gain(counts):
    return joint(counts) - max(joint(counts.sum(axis)) for axis in range(1, counts.ndim))


def random_plan(seed, order, people, variants, statistic, keep, uneven=False):
    """Return calls with some effects and LD, and a plan that leaves some of them out."""
    rng = np.random.default_rng(seed)
    calls = rng.binomial(2, rng.uniform(0.02, 0.6, (variants, 1)), (variants, people))
    calls[-1] = np.where(rng.random(people) < 0.9, calls[0], calls[-1])
    risks = 0.15 + 0.2 * (calls[0] == 1) + 0.3 * (calls[1] == calls[-2])
    status = np.r_[0, 1, rng.random(people - 2) < risks[2:]].astype(np.int8)
    weights = rng.exponential(size=people) if uneven else np.r_[1, 1, rng.random(people - 2) < 0.9]
    scope = Scope(order, *(rng.random((2, variants)) < 0.8))
    weighting = Weighting.of(CaseControl(status), weights)
    return (
        calls,
        scope,
        Plan.of(Features.of(calls), scope, weighting, statistic, keep),
    )


def check_scan(resident, seed, order, people, variants, statistic, keep, uneven=False):
    """Check that a scan keeps exactly the best sets, with the statistics of naive counts."""
    calls, scope, plan = random_plan(seed, order, people, variants, statistic, keep, uneven)
    found = scan_sets(resident(Features.of(calls)), plan, Runner()).best

    whole, scores = plan.weighting.whole, {}
    weights = (whole.sum(axis=1) / (whole**2).sum(axis=1)) @ whole
    score = {"joint": joint, "interaction": interaction, "gain": gain}[statistic]
    for members in itertools.combinations(range(variants), order):
        first, second = scope.first[list(members)], scope.second[list(members)]
        if (second & (first.sum() - first == order - 1)).any():
            scores[members] = score(table(calls[list(members)], whole.argmax(axis=0), weights))
    assert len(scores) == scope.size
    sets, slack = list(map(tuple, found.members.tolist())), 0.02 if score is interaction else 1e-5
    assert len(set(sets)) == len(sets)
    np.testing.assert_allclose(found.scores, [scores[each] for each in sets], atol=slack)
    np.testing.assert_allclose(
        found.scores, sorted(scores.values(), reverse=True)[:keep], atol=slack
    )


def on(processor):
    """Return a maker of genotypes that live on `processor`."""

    def resident(features):
        genotypes = Resident(features)
        genotypes.processor = processor
        return genotypes

    return resident


def check_products(people, variants, columns, dtype, to_device=np.asarray, to_host=np.asarray):
    """Compare the products with float64 arithmetic on the unpacked matrix."""
    rng = np.random.default_rng([people, variants, columns])
    calls = rng.integers(3, size=(variants, people))
    features = Features.of(calls)

    def check(product, left, rows):
        right = rng.normal(size=(left.shape[-1], columns)).astype(dtype)
        found, right = to_host(product(to_device(right), rows)), right.astype(float)
        assert (found.dtype, found.shape) == (dtype, (*left.shape[:-1], columns))
        assert (abs(found - left @ right) <= 8 * np.finfo(dtype).eps * (left @ abs(right))).all()

    picked = rng.integers(-variants, variants, 70)
    for rows in None, slice(1, None, 2), slice(0), picked, rng.random(variants) < 0.5:
        some = calls if rows is None else calls[rows]
        check(features.times, some.T, rows)
        check(features.transposed_times, some, rows)
        check(features.genotype_sums, np.stack([some == 1, some == 2], axis=1), rows)
