"""The two products on one core, against NumPy's float32 BLAS on the unpacked matrix.

The largest matrix takes 4 GB unpacked. With `--backend cuda` the products run on the GPU.
"""

import time
from functools import partial

import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits

from benchmarks.common import options, report
from benchmarks.stages import random_features
from gpuga.device import processor_for
from gpuga.hardware import thread_limit


def unpacked(features):
    counts = np.empty((len(features), features.samples), np.float32)
    for block in features.blocks():
        counts[block] = features.unpacked(block)
    return counts


def least_seconds(jobs, repeats, clock):
    """Return each job's best time. They take turns, so that a busy spell slows all alike."""
    seconds = np.empty((repeats, len(jobs)))
    for turn, at in np.ndindex(seconds.shape):
        start = clock()
        jobs[at]()
        seconds[turn, at] = clock() - start
    return seconds.min(axis=0).tolist()


def race(product, left, columns, processor, repeats):
    """Time a product in both precisions, and BLAS in whichever order of operands is quicker."""
    right = np.random.default_rng(0).standard_normal((left.shape[1], columns), np.float32)
    single, double = (processor.upload(right.astype(kind)) for kind in (np.float32, np.float64))

    def ours(matrix):
        return processor.to_host(product(matrix))

    exact = ours(double)
    errors = [abs(found - exact).max() / exact.std() for found in (ours(single), left @ right)]
    jobs = (
        partial(ours, single),
        partial(ours, double),
        lambda: left @ right,
        lambda: right.T @ left.T,
    )
    clock = time.perf_counter if processor.is_gpu else time.process_time
    float32, float64, *blas = least_seconds(jobs, repeats, clock)
    return {
        "float32 ms": 1000 * float32,
        "BLAS ms": 1000 * min(blas),
        "times as fast": min(blas) / float32,
        "float64 ms": 1000 * float64,
        "error": float(errors[0]),
        "BLAS's error": float(errors[1]),
    }


def main():
    shapes = {"variants": [10_000, 50_000], "people": [1000, 20_000]}
    given = options(__doc__, **shapes, columns=[1, 2, 4, 8, 16, 32], repeats=5, backend="cpu")
    processor, rows = processor_for(given.backend), []
    for variants, people in zip(given.variants, given.people, strict=True):
        features = random_features(people, variants)
        counts = unpacked(features)
        for product, left in (features.times, counts.T), (features.transposed_times, counts):
            for columns in given.columns:
                with thread_limit(1), threadpool_limits(1):
                    figures = race(product, left, columns, processor, given.repeats)
                case = {"variants": variants, "people": people, "product": product.__name__}
                rows.append(case | {"columns": columns} | figures)
    libraries = [each for each in threadpool_info() if each["user_api"] == "blas"]
    blas = [{key: each.get(key) for key in ("internal_api", "architecture")} for each in libraries]
    report(given.json, products=rows, blas=blas)


if __name__ == "__main__":
    main()
