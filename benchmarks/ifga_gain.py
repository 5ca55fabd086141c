"""The sets that IFGA finds and no scan can: by default, with more budget, and beside peers.

Risk in 3,000 people depends on whether an odd number of four to six variants are heterozygous.
With allele frequencies of 0.5 no smaller set shows anything, and with lower ones the smaller sets
have weak effects. A cohort counts if its true set, when handed to the search, becomes a significant
term. The default finds it if a whole search makes it one. The deep preset finds it if it survives
a generation, at which the trial stops. `--deep` limits those trials to the first so many seeds, and
`--seconds` gives the peers' time limits.
"""

import itertools
import math
import time
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
from matplotlib.figure import Figure

import gpuga
from benchmarks import ifga_peers as peers
from benchmarks.common import options, report
from benchmarks.diseases import PEOPLE, draw
from gpuga.discovery import search
from gpuga.discovery.larger_sets import larger_sets, quest_of
from gpuga.ifga.island import Island
from gpuga.ifga.mutation import Mutator
from gpuga.ifga.proposals import Proposal
from gpuga.ifga.svm.backends import make_svm
from gpuga.schema import build
from gpuga.settings import Searching

SETS = {"4 pure": (4, 0.5, 1.2), "4": (4, 0.25, 1.2), "5": (5, 0.22, 1.6), "6": (6, 0.2, 2.0)}
"""Each one's size, allele frequency and log odds ratio."""
DEEP = build(Searching, {"preset": "deep"}).ga


def planted(kind, variants, seed):
    size, frequency, effect = SETS[kind]

    def effects(maker):
        calls = [maker.variant(frequency, frequency) for _ in range(size)]
        return effect * (np.equal(calls, 1).sum(axis=0) % 2)

    return draw(effects, seed, PEOPLE, variants)


def admits(drawn, seed, proposer):
    """Say whether a search with this proposer has a significant term of just the true set."""
    cohort = gpuga.from_arrays(drawn.genotypes, drawn.outcome)
    settings = {"seed": seed, "backend": "cpu", "threads": 1, "validation": {"outer_folds": 0}}
    with mock.patch.object(search, "larger_sets", proposer):
        terms = gpuga.search(cohort, **settings).significant_terms
    return {f"x{at}" for at in drawn.causal} in [set(each.members) for each in terms]


def deep_trial(drawn, searcher, start):
    """Return the CPU seconds and the budget that the deep preset spends before it has the set."""
    began, quest = time.process_time(), quest_of(start, replace(searcher.settings, ga=DEEP))
    island = Island(make_svm(searcher.genotypes, searcher.settings.svm), quest, DEEP, 0)
    while not island.finished:
        island.advance()
        if sorted(drawn.causal) in [each for each, _ in island.survivors()]:
            return {"IFGA": time.process_time() - began, "budget": island.bred * quest.cost}
    return {"IFGA": math.inf, "budget": math.inf, "whole run": time.process_time() - began}


def kernel_rate(searcher, start, variants):
    mutator = Mutator(searcher.genotypes, start.split, np.arange(variants))
    sets = 4 * np.random.default_rng(0).integers(variants, size=(2_000_000 // variants, 3)) + 3
    began = time.process_time()
    mutator.additions(sets)
    return len(sets) * variants / (time.process_time() - began)


def peer_trials(drawn, searcher, start, limits, seed):
    rate, most = kernel_rate(searcher, start, drawn.genotypes.shape[1]), max(limits)
    return {
        "sets a second": rate,
        "Random sets": peers.random_sets(drawn, rate, most, np.random.default_rng(seed)),
        "IFGA with random mutation": peers.random_mutation(drawn, searcher, start, most),
        "MultiSURF, then all sets": peers.multisurf_then_all(drawn, rate),
        "Beam on tables": min(peers.table_beam(drawn, each) for each in limits),
        "Beam on IFGA's kernel": min(
            peers.kernel_beam(drawn, searcher, start, rate, each) for each in limits
        ),
    }


def trial(kind, variants, seed, deep, limits):
    drawn, row = planted(kind, variants, seed), {"set": kind, "variants": variants, "seed": seed}
    proposed = []

    def handing_over(searcher, starts):
        proposed.extend(larger_sets(searcher, starts))
        row.update(deep_trial(drawn, searcher, *starts) if deep else {})
        row.update(peer_trials(drawn, searcher, *starts, limits, seed) if limits else {})
        return [Proposal([drawn.causal], np.zeros(0), 0)]

    row["passes"] = admits(drawn, seed, handing_over)
    row["default"] = sorted(drawn.causal) in proposed[0].sets
    row["default"] = row["default"] and admits(drawn, seed, lambda *_: proposed)
    print(row, flush=True)
    return row


def found(rows):
    """Return a line of the table for some cohorts."""
    deep = [row["budget"] for row in rows if "budget" in row]
    line = {"cohorts": len(rows), "default": sum(row["default"] for row in rows)}
    by_budget = {f"{most:.0e}": int(np.less_equal(deep, most).sum()) for most in (1e8, 3e8)}
    return line | {"deep cohorts": len(deep), **by_budget, "deep": int(np.isfinite(deep).sum())}


METHODS = [
    *("IFGA", "Beam on IFGA's kernel", "MultiSURF, then all sets", "Beam on tables"),
    *("Random sets", "IFGA with random mutation"),
]


def plot(rows, limits, path):
    figure = Figure(figsize=(7, 3.6), layout="constrained")
    axes = figure.subplots()
    for name in METHODS:
        times = np.geomspace(0.1, 30 if name == "IFGA" else max(limits), 100)
        times = limits if name.startswith("Beam") else times
        shares = [100 * np.mean([row[name] <= each for row in rows]) for each in times]
        axes.semilogx(times, shares, "o-" if name.startswith("Beam") else "-", label=name)
    axes.set(xlabel="CPU seconds", ylabel=f"Percent found, of {len(rows)} sets", ylim=(-2, 100))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.legend(frameon=False, fontsize="small")
    figure.savefig(path, dpi=110)


def main():
    defaults = {"sets": list(SETS), "variants": [30, 300], "seeds": 14, "first_seed": 1000}
    given = options(__doc__, **defaults, deep=14, seconds=[0.5, 2.0])
    trials = [
        trial(kind, variants, given.first_seed + at, at < given.deep, given.seconds)
        for variants, at, kind in itertools.product(given.variants, range(given.seeds), given.sets)
    ]
    table, race = [], []
    for variants in given.variants:
        rows = [row for row in trials if row["passes"] and row["variants"] == variants]
        for kind in given.sets:
            own = [row for row in rows if row["set"] == kind]
            table.append({"variants": variants, "set": kind} | found(own))
        if rows := [row for row in rows if set(METHODS) <= row.keys()]:
            race += [
                {"variants": variants, "cohorts": len(rows), "seconds": most}
                | {name: sum(bool(row[name] <= most) for row in rows) for name in METHODS}
                for most in given.seconds
            ]
            Path(given.json).parent.mkdir(parents=True, exist_ok=True)
            plot(rows, given.seconds, Path(given.json).with_suffix(f".{variants}.png"))
    report(given.json, found=table, in_equal_time=race)


if __name__ == "__main__":
    main()
