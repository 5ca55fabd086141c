"""Recovery of the causal set on fresh simulations, beside four other tools.

Each peer is told how many variants are causal; gpuga is not. A set is recovered if it is exactly
the causal one. Held-out accuracy is that of one scikit-learn SVC, fitted on each tool's set and
tested on as many new people. The defaults were chosen on seeds below 1,000.
Needs `plink1.9` and the `peers` extra.
"""

import itertools
import json
import random
import subprocess
import tempfile
import warnings
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

import gpuga
from benchmarks.common import in_parallel, options, report, timed
from gpuga.data.arrays import texts
from gpuga.data.genotypes import Samples, Variants
from gpuga.io.plink import write_bed

PEOPLE = 800
COMMON = {"samples": 2 * PEOPLE, "variants": 50, "ld": 0.5, "block": 5, "case_fraction": 0.35}
ALONE = {"interactions": 0, "main_effects": 1}
SCENARIOS = {
    "one main effect": {**ALONE, "odds_ratio": 1.5},
    "five main effects": {**ALONE, "main_effects": 5, "odds_ratio": 1.9},
    "low-frequency variant": {**ALONE, "causal_maf": 0.03, "odds_ratio": 3.0},
    "pure 2-way": {"heritability": 0.05},
    "pure 3-way": {"order": 3, "heritability": 0.12},
    "heterogeneity": {"interactions": 2, "heritability": 0.4},
}


def with_gpuga(genotypes, status, size, seed):
    cohort = gpuga.from_arrays(genotypes, status)
    result = gpuga.search(
        cohort, seed=seed, backend="cpu", threads=1, validation={"outer_folds": 0}
    )
    return [int(marker[1:]) for marker in result.markers]


def with_plink(genotypes, status, size, seed):
    with tempfile.TemporaryDirectory() as folder:
        count, prefix = genotypes.shape[1], Path(folder, "cohort")
        variants = Variants.of(texts(range(count)), "1", np.arange(count) + 1, "A", "G")
        people = Samples(None, texts(range(1, len(status) + 1)))
        with ExitStack() as stack:
            files = [
                stack.enter_context(open(f"{prefix}.{end}", "wb")) for end in ("bed", "bim", "fam")
            ]
            write_bed(files, people, status + 1, variants, [genotypes.T.copy()])
        flags = "--fast-epistasis boost --epi1 0.2 --allow-no-sex --threads 1 --silent".split()
        subprocess.run(["plink1.9", "--bfile", prefix, "--out", prefix, *flags], check=True)
        pairs = pd.read_csv(f"{prefix}.epi.cc", sep=r"\s+").sort_values("P")
    return list(dict.fromkeys(pairs[["SNP1", "SNP2"]].to_numpy().ravel().tolist()))[:size]


def with_mdr(genotypes, status, size, seed):
    """Search sets of up to three exhaustively; larger ones grow greedily from the best pair."""
    from mdr import MDR

    def score(loci):
        calls = genotypes[:, list(loci)]
        return balanced_accuracy(status, MDR().fit(calls, status).transform(calls).ravel())

    columns = range(genotypes.shape[1])
    best = max(itertools.combinations(columns, size if size <= 3 else 2), key=score)
    while len(best) < size:
        best = max(((*best, more) for more in columns if more not in best), key=score)
    return list(best)


def with_multisurf(genotypes, status, size, seed):
    from skrebate import MultiSURF

    return (
        MultiSURF(n_features_to_select=size)
        .fit(genotypes.astype(float), status)
        .top_features_[:size]
        .tolist()
    )


def with_genetic_opt(genotypes, status, size, seed):
    from sklearn_genetic import GAFeatureSelectionCV

    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002 - the peer draws from the global generator
    search = GAFeatureSelectionCV(
        SVC(class_weight="balanced"), cv=3, scoring="balanced_accuracy", population_size=20,
        generations=15, max_features=size, verbose=False,
    )  # fmt: skip
    return np.flatnonzero(search.fit(genotypes, status).support_).tolist()


TOOLS = {
    "gpuga": with_gpuga,
    "PLINK boost": with_plink,
    "scikit-mdr": with_mdr,
    "MultiSURF": with_multisurf,
    "sklearn-genetic-opt": with_genetic_opt,
}

SLOWEST = "sklearn-genetic-opt"


def balanced_accuracy(status, predictions):
    return ((predictions[status == 1] == 1).mean() + (predictions[status == 0] == 0).mean()) / 2


def replicate(tool, scenario, seed, folder):
    """Return one run's row. A peer's is kept in `folder`, since peers take far longer."""
    kept = Path(folder, f"{tool} {scenario} {seed}.json")
    if kept.exists():
        return json.loads(kept.read_text())
    made = gpuga.simulate(**COMMON, **SCENARIOS[scenario], seed=seed)
    genotypes, status = made.cohort.genotypes(), made.cohort.status
    causal = made.cohort.variants.find(made.truth.markers)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        seconds, loci = timed(
            lambda: TOOLS[tool](genotypes[:PEOPLE], status[:PEOPLE], len(causal), seed)
        )
    one_hot = np.eye(3)[genotypes[:, loci]].reshape(len(status), -1)
    model = SVC(gamma=0.5, class_weight="balanced").fit(one_hot[:PEOPLE], status[:PEOPLE])
    accuracy = balanced_accuracy(status[PEOPLE:], model.predict(one_hot[PEOPLE:]))
    row = {"tool": tool, "scenario": scenario, "seed": seed, "recovered": set(loci) == set(causal)}
    row |= {"missed": len(set(causal) - set(loci)), "extra": len(set(loci) - set(causal))}
    row |= {"held_out": accuracy, "seconds": seconds}
    if tool != "gpuga":
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_text(json.dumps(row))
    return row


def by_scenario(runs, column):
    table = runs.pivot_table(column, "scenario", "tool", sort=False)
    return table.T.assign(mean=table.mean()).T.reset_index(names=column).to_dict("records")


def paired_gaps(runs):
    """Compare recovery with each scenario's best peer, by a bootstrap over shared replicates."""
    rows, rng = [], np.random.default_rng(0)
    for scenario, part in [*runs.groupby("scenario", sort=False), ("all", runs)]:
        table = part.pivot_table("recovered", ["scenario", "seed"], "tool")
        peer = table.drop(columns="gpuga").mean().idxmax()
        table = table[["gpuga", peer]].dropna()
        gaps = 100 * (table["gpuga"] - table[peer]).to_numpy()
        low, high = np.quantile(rng.choice(gaps, (4000, len(gaps))).mean(axis=1), [0.025, 0.975])
        interval = f"{gaps.mean():+.0f} ({low:+.0f} to {high:+.0f})"
        rows.append(
            {
                "scenario": scenario,
                "best peer": peer,
                "replicates": len(gaps),
                "gpuga's lead, points": interval,
            }
        )
    return rows


def main():
    given = options(
        __doc__,
        replicates=20,
        slow_replicates=12,
        first_seed=1000,
        workers=2,
        tools=list(TOOLS),
        peer_cache="runs/benchmarks/peers",
    )
    seeds = range(given.first_seed, given.first_seed + given.replicates)
    jobs = [
        (tool, name, seed, given.peer_cache)
        for seed in seeds
        for name in SCENARIOS
        for tool in given.tools
        if tool != SLOWEST or seed - seeds[0] < given.slow_replicates
    ]
    runs = pd.DataFrame(in_parallel(replicate, jobs, given.workers))
    tables = {
        column: by_scenario(runs, column)
        for column in ("recovered", "missed", "extra", "held_out", "seconds")
    }
    if "gpuga" in given.tools and len(given.tools) > 1:
        tables["gaps"] = paired_gaps(runs)
    report(given.json, **tables)


if __name__ == "__main__":
    main()
