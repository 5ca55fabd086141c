"""What the directed search costs: false interactions, and CPU seconds beside random mutation.

The null cohorts of the deep preset are small enough for it to try every set of up to six, which is
the most that any budget can do. The times are those of one training set, on one thread.
"""

import time
from unittest import mock

import gpuga
from benchmarks.common import DATA, options, random_cohort, report, share
from benchmarks.ifga_peers import undirected_problem
from gpuga.discovery import search
from gpuga.discovery.growth import Growth
from gpuga.discovery.larger_sets import larger_sets
from gpuga.ifga.evolution import evolve
from gpuga.ifga.proposals import Proposal

ONCE = {"backend": "cpu", "threads": 1, "validation": {"outer_folds": 0}}
NULLS = {"default": (600, 100), "deep": (600, 25)}
SHAPES = [(300, 30), (1000, 100), (3000, 300), (3000, 3000)]
TRAITS = {"yeast": "Copper", "wheat": "yield_1", "chr10": None}


def false_interactions(preset, seeds):
    people, variants = NULLS[preset]
    alarms = larger = 0
    for seed in seeds:
        cohort = gpuga.from_arrays(*random_cohort(people, variants, seed))
        terms = gpuga.search(cohort, preset=preset, seed=seed, **ONCE).significant_terms
        most = max((len(each.members) for each in terms), default=0)
        alarms, larger = alarms + (most > 1), larger + (most > 3)
    row = {"preset": preset, "people": people, "variants": variants, "cohorts": len(seeds)}
    return row | {"any interaction": share(alarms, len(seeds)), "of four or more": larger}


def by_random_mutation(searcher, starts):
    """Propose the best set of each size, and each of those less one member."""
    problems, proposals = list(map(undirected_problem, starts)), []
    for state in evolve(searcher.genotypes, problems, searcher.settings, searcher.runner).values():
        sets = state.champions()
        sets += [each[:at] + each[at + 1 :] for each in sets for at in range(len(each))]
        proposals.append(Proposal(sets, state.history, 0))
    return proposals


def seconds(name, data, **settings):
    """Time whole searches, and in them the proposer with the tests of what it proposes."""
    row, add_interactions = {"cohort": name}, Growth.add_interactions
    for label, proposer in ("random", by_random_mutation), ("directed", larger_sets):
        marks = [time.process_time()]

        def proposing(*arguments, proposer=proposer, marks=marks):
            marks[1:] = [time.process_time()]
            return proposer(*arguments)

        def adding(*arguments, marks=marks):
            add_interactions(*arguments)
            marks.append(time.process_time())

        with (
            mock.patch.object(search, "larger_sets", proposing),
            mock.patch.object(Growth, "add_interactions", adding),
        ):
            gpuga.search(data, **ONCE, **settings)
        row |= {label: marks[2] - marks[1], f"{label}, whole": time.process_time() - marks[0]}
    return row


def times():
    seconds("to load the kernels", gpuga.from_arrays(*random_cohort(300, 10, 0)))
    for people, variants in SHAPES:
        cohort = gpuga.from_arrays(*random_cohort(people, variants, 0))
        yield seconds(f"{people:,} people, {variants:,} variants", cohort)
    for name, column in TRAITS.items():
        pheno = {"file": DATA / name / "traits.tsv", "column": column} if column else {}
        yield seconds(name, DATA / name / f"{name}.bed", pheno=pheno)


def main():
    given = options(__doc__, parts=["nulls", "times"], seeds=100, first_seed=1000)
    seeds = range(given.first_seed, given.first_seed + given.seeds)
    nulls = [false_interactions(each, seeds) for each in NULLS if "nulls" in given.parts]
    report(given.json, nulls=nulls, times=list(times()) if "times" in given.parts else [])


if __name__ == "__main__":
    main()
