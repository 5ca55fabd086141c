"""A screen for triples: all of them among few variants, and else those that extend good pairs."""

import math

import numpy as np
from scipy import special

from gpuga.data.arrays import Bits, Flags, Indices
from gpuga.data.planes import pack, wide
from gpuga.data.split import Split
from gpuga.kernels.cpu import run_on_rows
from gpuga.kernels.triples import extend_pairs
from gpuga.scans.pair_plan import PAIR_OVERHEAD

MAX_WORK = 3e9
"""The most triples x (people + overhead) that are all scanned."""
_EXTENDED = 10


def best_triples(planes: Bits, split: Split, allowed: Flags, pairs: Indices, count: int) -> Indices:
    """Return the triples that gain most over their best pair, counting people without weights.

    `pairs` are the ones to extend, best first, if there are too many triples to try.
    """
    variants = np.flatnonzero(allowed)
    if math.comb(len(variants), 3) * (len(split.labels) + PAIR_OVERHEAD) <= MAX_WORK:
        first, second = variants[np.array(np.triu_indices(len(variants), 1))]
        jobs = np.c_[first, second, second + 1]
    else:
        jobs = np.c_[pairs[:_EXTENDED], np.zeros(len(pairs[:_EXTENDED]), np.int64)]
    classes = wide(pack(split.outcome.classes & split.inside))
    samples = np.arange(len(split.labels) + 1)
    thirds = np.zeros(len(jobs), np.int64)
    gains = np.full(len(jobs), 1e-6)
    arguments = wide(planes), classes, allowed, jobs, special.xlogy(samples, samples), thirds, gains
    least = max(1, 20_000 // len(planes))
    run_on_rows(
        extend_pairs, len(jobs), *arguments, work=(21, max(27, classes.shape[1])), least=least
    )
    best = np.argsort(-gains, kind="stable")[:count]
    return np.sort(np.c_[jobs[best, :2], thirds[best]][gains[best] > 1e-6], axis=1)
