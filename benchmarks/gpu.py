"""The GPU's speed at scoring sets, scanning pairs and triples, and searching."""

import math
from functools import partial

import gpuga
from benchmarks.common import options, random_cohort, random_sets, report, timed
from benchmarks.stages import random_scan, searched
from gpuga.device import describe_gpu
from gpuga.genotypes import Resident
from gpuga.scans.exhaustive import scan_sets
from gpuga.settings import Ga, Searching
from gpuga.validate.self_test import resolve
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
    """Time whole scans, from features on the host to the best 1,000 sets, refitted."""
    for order, people, variants, uneven in (
        (2, 4096, 8000, False),
        (2, 4096, 100_000, False),
        (2, 4096, 400_000, False),
        (2, 4096, 400_000, True),
        (2, 16_384, 200_000, False),
        (2, 1000, 200_000, False),
        (3, 2000, 1000, False),
        (3, 4096, 5000, False),
        (3, 16_384, 4000, False),
    ):
        features, plan = random_scan(order, people, variants, uneven)
        scan = partial(scan_sets, Resident(features, "cuda"), plan, Runner())
        seconds = timed(scan, 3 if variants < 3000 * 4 ** (3 - order) else 1)[0]
        yield {
            "order": order,
            "people": people,
            "variants": variants,
            "weights": "uneven" if uneven else "even",
            "seconds": seconds,
            "set-samples a second": math.comb(variants, order) * people / seconds,
        }


def searching():
    """Time six searches that advance together, from the null models on."""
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
    for people, name, predictor, ga in (
        (503, "the paper's", "svm", paper),
        (503, "default", "terms", Ga()),
        (5000, "default", "terms", Ga()),
    ):
        cohort = gpuga.from_arrays(*random_cohort(people, 835, people))
        seconds, found = timed(
            partial(searched, cohort, Searching(ga=ga, backend="cuda", predictor=predictor))
        )
        generations = max(len(each.history) for each in found)
        yield {"people": people, "settings": name, "seconds": seconds, "generations": generations}


def main():
    given = options(__doc__, parts=["scoring", "scanning", "searching"])
    resolve("cuda")
    device = [{"GPU": describe_gpu()}]
    parts = {part.__name__: part for part in (scoring, scanning, searching)}
    report(given.json, device=device, **{name: list(parts[name]()) for name in given.parts})


if __name__ == "__main__":
    main()
