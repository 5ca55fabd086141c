"""People who were typed twice, or are identical twins. Far fewer variants show them than kin."""

import numpy as np
from numpy.typing import NDArray

from gpuga.arrays import Floats, Indices, blocks
from gpuga.genotypes import Calls, Genotypes

_MOST_VARIANTS = 128
_ERROR = 0.02
"""The share of calls that two typings of one person are expected to differ in."""
_LEAST_AGREEMENT, _MOST_DIFFERING = 0.9, 0.25
"""The shares of calls that confirm a pair among many variants, and rule it out among a few."""
_FALSE_SHARE = 0.05
_ORDERS, _KEY_VARIANTS = 12, 31


def _neighbours(calls: NDArray[np.int8]) -> Indices:
    """Return the pairs of alike people who lie side by side when sorted by some random variants."""
    rng, samples = np.random.default_rng(0), calls.shape[1]
    padded = np.pad(calls, [(0, _MOST_VARIANTS - len(calls)), (0, 0)], constant_values=-1).T.copy()
    flags = np.stack(
        [np.packbits(each, 1).view(np.uint64).T for each in (padded >= 0, padded > 0, padded > 1)]
    )
    pairs = []
    for _ in range(_ORDERS):
        keys = np.zeros(samples, np.int64)
        for variant in rng.permutation(len(calls))[:_KEY_VARIANTS]:
            keys = 4 * keys + calls[variant].clip(0)
        order = np.argsort(keys, kind="stable")
        before, after = flags[:, :, order[:-1]], flags[:, :, order[1:]]
        differing = before[0] & after[0] & ((before[1] ^ after[1]) | (before[2] ^ after[2]))
        alike = np.bitwise_count(differing).sum(axis=0) <= _MOST_DIFFERING * len(calls)
        first, second = np.sort([order[:-1][alike], order[1:][alike]], axis=0)
        pairs.append(first * samples + second)
    return np.column_stack(np.divmod(np.unique(np.concatenate(pairs)), samples))


def _log_odds(calls: NDArray[np.int8], pairs: Indices) -> Floats:
    """Return each pair's log likelihood ratio for being one person, over unlinked variants."""
    log_odds = np.zeros(len(pairs))
    first, second = np.ascontiguousarray(pairs.T)
    for variant in calls:
        shares = np.bincount(variant + 1, minlength=4)[1:] / max(1, (variant >= 0).sum())
        evidence = np.zeros((4, 4))  # a missing call, at -1, is no evidence
        evidence[:3, :3] = np.log(_ERROR + np.diag((1 - _ERROR) / shares.clip(1e-9)))
        log_odds += evidence[variant[first], variant[second]]
    return log_odds


def _agreement(calls: Calls, pairs: Indices) -> Floats:
    """Return the share of the calls that both people have in which they agree."""
    same, both = np.zeros((2, len(pairs)))
    for block in blocks(len(calls), len(pairs)):
        first, second = (calls[block].with_samples(each).unpacked() for each in pairs.T)
        called = (first >= 0) & (second >= 0)
        same += (called & (first == second)).sum(axis=0)
        both += called.sum(axis=0)
    return same / both.clip(1)


def duplicate_pairs(genotypes: Genotypes, unlinked: Indices) -> Indices:
    """Return the [pair, 2] people whose calls match beyond chance.

    Under chance a likelihood ratio averages 1, so the procedure of Benjamini and Hochberg on its
    inverse bounds the share of false pairs.
    """
    spread = np.linspace(0, len(unlinked) - 1, min(_MOST_VARIANTS, len(unlinked))).astype(int)
    samples = len(genotypes.samples)
    calls = genotypes.calls.unpacked(unlinked[spread])
    pairs = _neighbours(calls)
    log_odds = _log_odds(calls, pairs)
    order = np.argsort(-log_odds, kind="stable")
    needed = np.log(samples * (samples - 1) / 2 / _FALSE_SHARE / np.arange(1, len(pairs) + 1))
    found = pairs[order[: np.flatnonzero(log_odds[order] >= needed).max(initial=-1) + 1]]
    if not len(found):
        return found
    sampled = genotypes.calls[:: max(1, len(genotypes.calls) // 2000)]
    return found[_agreement(sampled, found) >= _LEAST_AGREEMENT]
