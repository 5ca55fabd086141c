"""Every usable backend on the same sets, scans and searches: agreement, speed and peak memory.

Agreement is the share of cross-validated predictions that equal the reference's. Memory is what
one batch allocates: on the host by tracemalloc (which does not see libsvm's own cache), or on the
GPU from CuPy's pool.
"""

import tracemalloc
from functools import partial

import numpy as np

import gpuga
from benchmarks.common import options, random_cohort, random_sets, report, timed
from benchmarks.stages import random_scan, searched
from gpuga.device import GPU_BACKENDS, obstacle
from gpuga.genotypes import Features, Placement, Resident
from gpuga.ifga.svm.backends import make_svm
from gpuga.ifga.svm.model import Batch
from gpuga.scans.exhaustive import scan_sets
from gpuga.settings import Ga, Searching, Simulating, Svm, Validation
from gpuga.simulation import Simulation
from gpuga.stats.case_control import CaseControl, calls_case
from gpuga.stats.folds import cross_validation
from gpuga.validate import statistics
from gpuga.work import Runner

VARIANTS = 200


def peak_megabytes(backend, batch):
    if backend.genotypes.on_gpu:
        pool = backend.genotypes.processor.xp.get_default_memory_pool()
        pool.free_all_blocks()
        backend.counts(batch)
        return pool.total_bytes() / 1e6
    tracemalloc.start()
    backend.counts(batch)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def measure(backend, split, sets, seconds):
    """Grow the batch until it takes `seconds`; return sets a second and megabytes."""
    count = 1
    while True:
        batch = Batch.of(split, sets[:count])
        took = timed(lambda batch=batch: backend.counts(batch))[0]
        if took >= seconds or count >= len(sets):
            return count / took, peak_megabytes(backend, batch)
        count = min(len(sets), count * int(np.clip(2 * seconds / took, 2, 32)))


def scans(names):
    """Compare each processor's best 1,000 pairs and triples with the CPU's."""
    for order, variants in (2, 10_000), (3, 400):
        features, plan = random_scan(order, 2000, variants, uneven=True)
        found = {}
        for name in (each for each in names if each in ("cpu", "cuda")):
            scan = partial(scan_sets, Resident(features, name), plan, Runner())
            seconds, (found[name], _) = timed(scan, 3)
            same = all(map(np.array_equal, found[name], found["cpu"]))
            yield {"order": order, "backend": name, "same list": same, "seconds": seconds}


def searches(names):
    """Compare the winners of six short searches, each with its screening, with the reference's."""
    made = Simulation(Simulating(samples=300, variants=40, heritability=0.3))
    cohort, winners = gpuga.from_arrays(np.vstack(list(made.calls())).T, made.status), {}
    for name in names:
        ga, validation = Ga(population=20, patience=2, max_size=4), Validation(folds=3)
        settings = Searching(ga=ga, validation=validation, backend=name, predictor="svm")
        seconds, found = timed(partial(searched, cohort, settings))
        winners[name] = [each.learner.markers for each in found]
        same = sum(map(list.__eq__, winners[name], winners["reference"]))
        yield {"backend": name, "same winners": f"{same} of 6", "seconds": seconds}


def on_the_products(names):
    genotypes, status = random_cohort(10_000, 5000, 0)
    here, outcome = Features.of(genotypes.T), CaseControl(status)
    for name in {"cuda"} & {*names}:
        theirs = statistics.jobs(here.placed(Placement(on_gpu=True)), outcome)
        for job, ours in statistics.jobs(here, outcome).items():
            (cpu, expected), (gpu, found) = (timed(each, 3) for each in (ours, theirs[job]))
            gap = statistics.gap(expected, found)
            yield {"job": job, "cpu, s": cpu, f"{name}, s": gpu, "relative gap": gap}


def main():
    given = options(__doc__, people=[503, 2000], sizes=[1, 3, 6, 10], compared=3, seconds=0.3)
    names = [name for name in ("reference", "cpu", "cuda", "cuml") if not obstacle(name)]
    for name in set(GPU_BACKENDS) - set(names):
        print(f"{name} is left out: {obstacle(name)}")
    rows = []
    for people in given.people:
        genotypes, status = random_cohort(people, VARIANTS, people)
        features = Features.of(genotypes.T)
        split = cross_validation(CaseControl(status), 10, (0, 0))
        backends = {name: make_svm(Resident(features, name), Svm()) for name in names}
        for size in given.sizes:
            sets = random_sets(30_000, VARIANTS, [size], size)
            predictions = {}
            for name, backend in backends.items():
                predictions[name] = np.array(
                    [
                        calls_case(backend.held_out_decisions(split, loci))
                        for loci in sets[: given.compared]
                    ]
                )
                rate, megabytes = measure(backend, split, sets, given.seconds)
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
    others = {each.__name__: list(each(names)) for each in (scans, searches, on_the_products)}
    report(given.json, parity=rows, **others)


if __name__ == "__main__":
    main()
