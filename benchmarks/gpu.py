"""The GPU's speed at scoring sets, scanning pairs and searching."""

import math
import time
from functools import partial

import numpy as np

import gpuga
from benchmarks.common import options, random_cohort, random_sets, report, timed
from benchmarks.stages import screened
from gpuga.data.outcome import Outcome
from gpuga.data.planes import one_hot
from gpuga.device import Resident, resolve
from gpuga.ifga.evolution import evolve
from gpuga.scans.pair_plan import PairPlan, SampleGroups, upload
from gpuga.scans.pairs import scan_pairs
from gpuga.settings import Ga, Searching, Simulating
from gpuga.simulation import Simulation
from gpuga.work import Runner


def scoring():
    """Time `score_sets` from host arrays to counts, with sizes 1 to 10 equally."""
    for people, count in (503, 1000), (503, 10_000), (503, 100_000), (5000, 10_000), (50_000, 1000):
        genotypes, status = random_cohort(people, 835, people)
        sets = random_sets(count, 835, range(1, 11), 0)
        gpuga.score_sets(genotypes, status, sets[:10], backend="cuda")
        seconds = timed(
            lambda g=genotypes, y=status, s=sets: gpuga.score_sets(g, y, s, backend="cuda"),
            3 if people < 1000 else 1,
        )[0]
        yield {"people": people, "sets": count, "sets a second": count / seconds}


def scanning():
    """Time the scan, with its refits, once the tiles are on the device."""
    for people, variants, folds in (
        (4096, 8000, 0),
        (4096, 100_000, 0),
        (4096, 300_000, 0),
        (16_384, 100_000, 0),
        (1000, 100_000, 0),
        (4096, 100_000, 5),
    ):
        made = Simulation(Simulating(samples=people, variants=variants))
        genotypes = Resident(np.concatenate([one_hot(calls) for calls in made.calls()]), "cuda")
        fold_of = np.arange(people) % max(folds, 1)
        insides = [fold_of != fold for fold in range(folds)] + [fold_of >= 0]
        groups = SampleGroups.of(Outcome(made.status), 0 * fold_of, fold_of, insides)
        everything = np.ones((len(insides), variants), bool)
        for statistic in ["joint"] if folds else ["interaction", "joint"]:
            plan = PairPlan(groups, statistic, 1000, folds > 0, everything, everything)
            staging = timed(lambda g=genotypes, p=plan: upload(g, p))[0]
            seconds = timed(lambda g=genotypes, p=plan: scan_pairs(g, p, Runner()), 3)[0]
            rate = math.comb(variants, 2) * people / seconds
            yield {
                "people": people,
                "variants": variants,
                "statistic": statistic,
                "tasks": len(insides),
                "staging, s": staging,
                "scan, s": seconds,
                "pair-samples a second": rate,
            }


def searching():
    """Time six searches that advance together, and the share of it spent waiting for the GPU."""
    paper = Ga(
        1000,
        30,
        mutation=0.035,
        crossover=0.7,
        resize=False,
        selection="fitness",
        size_cost=0,
        seeds=False,
        racing=False,
    )
    for people, name, ga in (
        (503, "the paper's", paper),
        (503, "default", Ga()),
        (5000, "default", Ga()),
    ):
        cohort = gpuga.from_arrays(*random_cohort(people, 835, people))
        settings, waits = Searching(ga=ga, backend="cuda"), []
        genotypes, screenings = screened(cohort, settings)
        problems = [screening.problem for screening in screenings.values()]

        def to_host(array, waits=waits, fetch=genotypes.processor.to_host):
            start = time.perf_counter()
            fetched = fetch(array)
            waits.append(time.perf_counter() - start)
            return fetched

        genotypes.processor.to_host = to_host
        seconds, searches = timed(partial(evolve, genotypes, problems, settings, Runner()))
        generations = max(len(search.history) for search in searches.values())
        yield {
            "people": people,
            "settings": name,
            "seconds": seconds,
            "ms a generation": 1e3 * seconds / generations,
            "GPU busy": f"{sum(waits) / seconds:.0%}",
        }


def main():
    given = options(__doc__, parts=["scoring", "scanning", "searching"])
    resolve("cuda")
    import cupy

    device = [
        {"GPU": cupy.cuda.runtime.getDeviceProperties(cupy.cuda.Device().id)["name"].decode()}
    ]
    parts = {part.__name__: part for part in (scoring, scanning, searching)}
    report(given.json, device=device, **{name: list(parts[name]()) for name in given.parts})


if __name__ == "__main__":
    main()
