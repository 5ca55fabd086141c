"""Each stage's time and peak memory, and how they grow at ten times the people or the variants.

Memory is what the stage allocates through NumPy, traced in a second pass. Cohorts have LD, 0.5%
missing calls and five main effects. The pair scan is held to one amount of work, since by design
its work grows with the square of the variants until the limit cuts it.
"""

import tempfile
import tracemalloc
from pathlib import Path

import numpy as np

import gpuga
from benchmarks.common import options, report, timed
from gpuga.cohort import ancestry
from gpuga.cohort.filling import Filled
from gpuga.results.report import write_report
from gpuga.scans.single import assess_variants


def stages(bed, folder):
    """Yield each stage's name and work, and be sent its outcome."""
    cohort = yield "read", lambda: gpuga.read(bed)
    people, everything = len(cohort.status), np.ones(len(cohort.variants), bool)
    filled = yield "fill missing calls", lambda: Filled(cohort.planes, cohort.variants, people)
    unlinked = yield "prune", lambda: ancestry.unlinked_variants(filled.linkage, cohort.variants)
    yield (
        "find relatives",
        lambda: ancestry.with_relatives(cohort.planes, filled.linkage, unlinked, cohort.groups),
    )
    yield (
        "principal components",
        lambda: ancestry.principal_components(filled.linkage, unlinked, 10),
    )
    yield (
        "single tests",
        lambda: assess_variants(filled.planes, cohort.status, np.ones(people), everything),
    )
    result = yield (
        "whole search",
        lambda: gpuga.search(cohort, backend="cpu", scan={"max_work": 1e11}),
    )
    yield "report", lambda: write_report(result, result.tables, folder)
    yield "predict", lambda: gpuga.predict(result, bed)


def measure(variants, people, folder):
    planted = {"interactions": 0, "main_effects": 5, "ld": 0.6, "missing": 0.005}
    steps, outcome = (
        stages(
            gpuga.simulate(samples=people, variants=variants, **planted, out=folder).bed, folder
        ),
        None,
    )
    while True:
        try:
            name, work = steps.send(outcome)
        except StopIteration:
            return
        seconds, outcome = timed(work)
        tracemalloc.start()
        work()
        yield name, f"{seconds:.2f} s, {tracemalloc.get_traced_memory()[1] / 1e6:,.0f} MB"
        tracemalloc.stop()


def main():
    given = options(__doc__, shapes=["20000x2000", "200000x2000", "20000x20000"])
    rows = {}
    for shape in ["1500x200", *given.shapes]:  # the first compiles and imports
        with tempfile.TemporaryDirectory() as folder:
            for name, cell in measure(*map(int, shape.split("x")), Path(folder)):
                rows.setdefault(name, {"stage": name}).update(
                    {shape: cell} if shape in given.shapes else {}
                )
    report(given.json, scaling=list(rows.values()))


if __name__ == "__main__":
    main()
