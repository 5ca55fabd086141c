"""Recovery of exactly the causal set on fresh simulations of 800 people, beside other tools.

Loci and interactions are scored apart: gpuga's set is the members of its findings of the row's
kind. `benchmarks/peers.py` says how each peer chooses its own.
 The slow peers get fewer cohorts, and only 50 variants; sklearn-genetic-opt takes
a quarter of an hour for one, so it runs only if `--tools` names it. The defaults were chosen on
seeds below 1,000. Needs `plink1.9` and the `peers` extra.
"""

import itertools
import warnings
from functools import partial

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import gpuga
from benchmarks import peers
from benchmarks.common import in_parallel, options, report, timed

COMMON = {"samples": 800, "ld": 0.5, "block": 5, "case_fraction": 0.35}
ALONE = {"interactions": 0, "main_effects": 1}
SCENARIOS = {
    "one main effect": {**ALONE, "odds_ratio": 1.5},
    "five main effects": {**ALONE, "main_effects": 5, "odds_ratio": 1.9},
    "low-frequency variant": {**ALONE, "causal_maf": 0.03, "odds_ratio": 3.0},
    "pure 2-way": {"heritability": 0.05},
    "pure 3-way": {"order": 3, "heritability": 0.12},
    "heterogeneity": {"interactions": 2, "heritability": 0.4},
}
WITH_MAIN_EFFECTS = {
    "a product, with main effects": lambda a, b: 0.6 * (a + b) + 0.6 * a * b,
    "a pure pair, with main effects": lambda a, b: (
        0.7 * (a + b) + 1.1 * (abs(a) < 0.5) * (abs(b) < 0.5)
    ),
}
"""The log odds, given two centred allele counts."""


def drawn(scenario, variants, seed):
    """Return genotypes, a status and the causal variants."""
    if scenario in SCENARIOS:
        made = gpuga.simulate(**COMMON, **SCENARIOS[scenario], variants=variants, seed=seed)
        causal = made.cohort.variants.find(made.truth.markers)
        return made.cohort.genotypes(), made.cohort.status, set(causal)
    rng = np.random.default_rng(seed)
    genotypes = gpuga.simulate(
        **COMMON, interactions=0, variants=variants, seed=seed
    ).cohort.genotypes()
    causal = rng.choice(variants, 2, replace=False)
    genotypes[:, causal] = rng.binomial(2, 0.4, (len(genotypes), 2))
    log_odds = WITH_MAIN_EFFECTS[scenario](*(genotypes[:, causal].T - 0.8))
    status = rng.logistic(size=len(genotypes)) < log_odds - log_odds.mean() - 0.6
    return genotypes, status.astype(np.int8), set(causal.tolist())


def with_gpuga(genotypes, status, size, seed, kind):
    settings = {"seed": seed, "backend": "cpu", "threads": 1, "validation": {"outer_folds": 0}}
    result = gpuga.search(gpuga.from_arrays(genotypes, status), **settings)
    return [int(name[1:]) for each in result.findings if each.kind == kind for name in each.members]


QUICK = {
    "gpuga": with_gpuga,
    "trend test": peers.trend_test,
    "lasso": peers.lasso,
    "forward search": peers.forward_search,
    "PLINK boost": peers.plink_boost,
}
SLOW = {"scikit-mdr": peers.mdr, "MultiSURF": peers.multisurf}
KINDS = dict.fromkeys(["trend test", "lasso", "forward search"], "locus") | {
    "PLINK boost": "interaction"
}
"""These tools find only one kind."""
TOOLS = QUICK | SLOW | {"sklearn-genetic-opt": peers.genetic_opt}


def replicate(tools, scenario, variants, seed):
    (genotypes, status, causal), rows = drawn(scenario, variants, seed), []
    kind = "locus" if "main_effects" in SCENARIOS.get(scenario, ()) else "interaction"
    for tool in (each for each in tools if KINDS.get(each, kind) == kind):
        method = partial(TOOLS[tool], kind=kind) if tool == "gpuga" else TOOLS[tool]
        with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
            seconds, loci = timed(partial(method, genotypes, status, len(causal), seed))
        row = {"tool": tool, "scenario": f"{scenario}, {variants:,} variants", "seed": seed}
        rows.append(row | {"recovered": set(loci) == causal, "seconds": seconds})
    return rows


def paired_gap(runs):
    """Compare recovery with the best peer's, by a bootstrap over the cohorts that both had."""
    table = runs.pivot_table("recovered", ["scenario", "seed"], "tool")
    gaps = table.drop(columns="gpuga").rsub(table["gpuga"], axis=0)
    peer = gaps.mean().idxmin()
    points = 100 * gaps[peer].dropna().to_numpy()
    drawn = np.random.default_rng(0).choice(points, (4000, len(points))).mean(axis=1)
    low, high = np.quantile(drawn, [0.025, 0.975])
    return {"best peer": peer, "lead, points": f"{points.mean():+.0f} ({low:+.0f} to {high:+.0f})"}


def main():
    counts = {"replicates": 200, "slow_replicates": 20, "first_seed": 1000, "workers": 2}
    given = options(
        __doc__,
        **counts,
        variants=[50, 2000],
        tools=[*QUICK, *SLOW],
        scenarios=[*SCENARIOS, *WITH_MAIN_EFFECTS],
    )
    jobs = []
    for variants, name, at in itertools.product(
        given.variants, given.scenarios, range(given.replicates)
    ):
        with_slow = at < given.slow_replicates and variants <= 50
        tools = [tool for tool in given.tools if with_slow or tool in QUICK]
        jobs.append((tools, name, variants, given.first_seed + at))
    runs = pd.DataFrame(itertools.chain(*in_parallel(replicate, jobs, given.workers)))
    recovered = [
        {"scenario": scenario, **part.groupby("tool", sort=False)["recovered"].mean()}
        | (paired_gap(part) if "gpuga" in given.tools and len(given.tools) > 1 else {})
        for scenario, part in runs.groupby("scenario", sort=False)
    ]
    seconds = [runs.groupby("tool", sort=False)["seconds"].mean().to_dict()]
    report(given.json, recovered=recovered, seconds=seconds)


if __name__ == "__main__":
    main()
