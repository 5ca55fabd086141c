"""Default searches of public data with known answers, over several seeds.

Each seed also shuffles the GAMETES columns. The data's folder is `GPUGA_TEST_DATA`.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

import gpuga
from benchmarks.common import DATA, in_parallel, options, report

SETTINGS = {"backend": "cpu", "threads": 1, "validation": {"baselines": False}}


def gametes(path, seed):
    table = (
        pd.read_csv(path, sep="\t")
        .rename(columns={"Class": "target"})
        .sample(frac=1, axis=1, random_state=seed)
    )
    causal = {name for name in table if name[0] in "PM"}
    result = gpuga.search(table, seed=seed, **SETTINGS)
    shuffled = table.assign(target=np.random.default_rng(seed).permutation(table["target"]))
    return (
        set(result.markers) == causal,
        result.held_out.balanced_accuracy,
        gpuga.search(shuffled, seed=seed, **SETTINGS).signal,
    )


def chr10(by_ancestry, seed):
    cohort = gpuga.read(DATA / "chr10/chr10.bed")
    if by_ancestry:
        european = (
            pd.read_csv(DATA / "chr10/chr10.strata.tsv", sep="\t")["stratum"].to_numpy() == "CEU"
        )
        cohort = replace(
            cohort,
            status=(np.random.default_rng(seed).random(1000) < 0.25 + 0.5 * european).astype(
                np.int8
            ),
        )
    result = gpuga.search(cohort, seed=seed, **SETTINGS)
    return (
        "rs870041" in set(result.markers) & set(result.loci),
        result.held_out.balanced_accuracy,
        result.signal,
    )


def main():
    given = options(__doc__, gametes_seeds=3, chr10_seeds=20, ancestry_seeds=3, workers=2)

    def summary(function, first, seeds, names):
        found, held_out, signal = np.array(
            in_parallel(function, [(first, seed) for seed in range(seeds)], given.workers)
        ).T
        figures = (
            f"{found.sum():.0f} of {seeds}",
            f"{held_out.min():.3f} to {held_out.max():.3f}",
            f"{signal.sum():.0f} of {seeds}",
        )
        return dict(zip(names, figures, strict=True))

    names = "exact set", "held out", "signal when shuffled"
    files = sorted((DATA / "gametes").glob("*.gz")) if given.gametes_seeds else []
    simulated = [
        {"file": path.name[8:-7]} | summary(gametes, path, given.gametes_seeds, names)
        for path in files
    ]
    names = "rs870041 is a marker and a locus", "held out", "signal"
    labellings = [("real", False, given.chr10_seeds), ("by ancestry", True, given.ancestry_seeds)]
    real = [
        {"chr10 labels": name} | summary(chr10, drawn, seeds, names)
        for name, drawn, seeds in labellings
        if seeds
    ]
    report(given.json, gametes=simulated, chr10=real)


if __name__ == "__main__":
    main()
