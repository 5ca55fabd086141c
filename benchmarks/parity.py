"""Every usable backend on the same sets: agreement with the reference, speed and peak memory.

Agreement is the share of cross-validated predictions that equal the reference's. Memory is what
one batch allocates: on the host by tracemalloc (which does not see libsvm's own cache), or on the
GPU from CuPy's pool.
"""

import tracemalloc

import numpy as np

from benchmarks.common import options, random_cohort, random_sets, report, timed
from gpuga.backends.base import Batch, calls_case
from gpuga.backends.choice import GPU_BACKENDS, make_backend, obstacle, resident_for
from gpuga.cohort.folds import cross_validation
from gpuga.cohort.planes import one_hot
from gpuga.settings import Svm

VARIANTS = 200


def peak_megabytes(backend, batch):
    if backend.genotypes.on_gpu:
        pool = backend.genotypes.processor.xp.get_default_memory_pool()
        pool.free_all_blocks()
        backend.score(batch)
        return pool.total_bytes() / 1e6
    tracemalloc.start()
    backend.score(batch)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def measure(backend, task, sets, seconds):
    """Grow the batch until it takes `seconds`; return sets a second and megabytes."""
    count = 1
    while True:
        batch = Batch.of(task, sets[:count])
        took = timed(lambda batch=batch: backend.score(batch))[0]
        if took >= seconds or count >= len(sets):
            return count / took, peak_megabytes(backend, batch)
        count = min(len(sets), count * int(np.clip(2 * seconds / took, 2, 32)))


def main():
    given = options(__doc__, people=[503, 2000], sizes=[1, 3, 6, 10], compared=3, seconds=0.3)
    names = [name for name in ("reference", "cpu", "cuda", "cuml") if not obstacle(name)]
    for name in set(GPU_BACKENDS) - set(names):
        print(f"{name} is left out: {obstacle(name)}")
    rows = []
    for people in given.people:
        genotypes, status = random_cohort(people, VARIANTS, people)
        planes = one_hot(genotypes.T)
        task = cross_validation(status, 10, (0, 0))
        backends = {name: make_backend(name, resident_for(name, planes), Svm()) for name in names}
        for size in given.sizes:
            sets = random_sets(30_000, VARIANTS, [size], size)
            predictions = {}
            for name, backend in backends.items():
                predictions[name] = np.array(
                    [
                        calls_case(backend.held_out_decisions(task, loci))
                        for loci in sets[: given.compared]
                    ]
                )
                rate, megabytes = measure(backend, task, sets, given.seconds)
                agreement = float(np.mean(predictions[name] == predictions["reference"]))
                rows.append(
                    {
                        "people": people,
                        "markers": size,
                        "backend": name,
                        "agreement": f"{agreement:.2%}",
                        "sets a second": rate,
                        "MB": megabytes,
                    }
                )
    report(given.json, parity=rows)


if __name__ == "__main__":
    main()
