"""The XOR and multiplexer problems of the ReBATE benchmark (Urbanowicz et al. 2018).

`--folder` is searched for the files of EpistasisLab/rebate-benchmark on GitHub. Columns are
shuffled, and a quarter of the people is held out. The variants that gpuga finds are the members of
its significant terms. MultiSURF and LightGBM only rank variants, so they are told how many are
true. LightGBM's settings are chosen on a fifth of the training set, and it also predicts from
MultiSURF's variants. Needs `pip install lightgbm`.
"""

from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd

import gpuga
from benchmarks.common import options, report
from benchmarks.ifga_peers import multisurf

PROBLEMS = {
    "4-way XOR": "xor_4_a_20s_1600_EDM-1",
    "5-way XOR": "xor_5_a_20s_1600_EDM-1",
    "6-bit multiplexer": "6_bit_mutliplexer_500",
    "11-bit multiplexer": "11_bit_mutliplexer_1000",
    "20-bit multiplexer": "20_bit_mutliplexer_2000",
}
TREES = [(15, 20), (63, 10), (255, 3)]
"""The most leaves, and the fewest people in one."""


def boosted(genotypes, status):
    cut, tried = len(status) * 4 // 5, []
    for leaves, least in TREES:
        settings = {"objective": "binary", "num_leaves": leaves, "min_data_in_leaf": least}
        settings |= {"learning_rate": 0.2, "num_threads": 1, "verbose": -1}
        model = lightgbm.train(
            settings,
            lightgbm.Dataset(genotypes[:cut], status[:cut]),
            400,
            [lightgbm.Dataset(genotypes[cut:], status[cut:])],
            callbacks=[lightgbm.early_stopping(60, verbose=False)],
        )
        tried.append(
            (model.best_score["valid_0"]["binary_logloss"], model.best_iteration, settings)
        )
    _, rounds, settings = min(tried, key=lambda each: each[0])
    return lightgbm.train(settings, lightgbm.Dataset(genotypes, status), rounds)


def trial(path, seed):
    """Return each method's true variants, false variants and held-out accuracy."""
    rng, table = np.random.default_rng(seed), pd.read_csv(path, sep="\t")
    table = table.iloc[rng.permutation(len(table))]
    status = table.pop("Class").to_numpy()
    table = table[rng.permutation(table.columns)]
    true, genotypes = ~table.columns.str.startswith("N"), table.to_numpy(np.int8)
    old, new = np.split(np.arange(len(status)), [len(status) * 3 // 4])

    def figures(chosen, called):
        return true[chosen].sum(), (~true[chosen]).sum(), np.mean(called == status[new])

    def searched(**settings):
        settings |= {"seed": seed, "backend": "cpu", "threads": 1, "validation": {"outer_folds": 0}}
        result = gpuga.search(gpuga.from_arrays(genotypes[old], status[old]), **settings)
        people = gpuga.from_arrays(genotypes[new], status[new])
        predicted = gpuga.predict(result, people, ambiguous="as_written", threads=1)
        members = {int(name[1:]) for term in result.significant_terms for name in term.members}
        return figures(list(members), predicted.tables["predictions"]["probability"] > 0.5)

    best = np.argsort(-multisurf(genotypes[old], status[old]))[: true.sum()]
    filtered = boosted(genotypes[old][:, best], status[old]).predict(genotypes[new][:, best])
    model = boosted(genotypes[old], status[old])
    important = np.argsort(-model.feature_importance("gain"))[: true.sum()]
    return true.sum(), {
        "gpuga": searched(),
        "gpuga without IFGA": searched(terms={"ifga": False}),
        "MultiSURF": figures(best, filtered > 0.5),
        "LightGBM": figures(important, model.predict(genotypes[new]) > 0.5),
    }


def main():
    given, rows = options(__doc__, folder="rebate-benchmark", problems=list(PROBLEMS), files=10), []
    for problem in given.problems:
        paths = sorted(Path(given.folder).rglob(f"{PROBLEMS[problem]}_*.txt.gz"))[: given.files]
        counts, trials = zip(*(trial(path, seed) for seed, path in enumerate(paths)), strict=True)
        for method in trials[0]:
            found, false, accuracy = np.mean([each[method] for each in trials], axis=0).tolist()
            row = {"problem": problem, "method": method, "true variants": int(counts[0])}
            rows.append(row | {"found": found, "false": false, "held-out accuracy": accuracy})
    report(given.json, rebate=rows)


if __name__ == "__main__":
    main()
