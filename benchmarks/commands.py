"""Whole commands as a user runs them: wall time and peak memory, cold and warm.

The cold run has an empty compilation cache. The public data's folder is `GPUGA_TEST_DATA`.
"""

import os
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

import gpuga
from benchmarks.common import DATA, GPUGA, command, options, report

CROHN = f"input={DATA}/crohn/crohn.bed"
COMMANDS = {
    "help": ["--help"],
    "Crohn search, cold": ["search", CROHN],
    "Crohn search": ["search", CROHN],
    "Crohn predict": ["predict", CROHN, "model={folder}/Crohn search"],
    "Crohn evaluate": ["evaluate", CROHN, "markers=[IGR2063b_1,IGR3081a_1]"],
    "Crohn scan": ["scan", CROHN],
    "Crohn search, up to 999 permutations": ["search", CROHN, "validation.permutations=999"],
    "a signal of Crohn's shape, so all 999 permutations": [
        "search",
        "input={folder}/cohort.bed",
        "validation.permutations=999",
    ],
    "chr10 search": ["search", f"input={DATA}/chr10/chr10.bed"],
    "Cleveland explain": [
        "explain",
        f"input={DATA}/cleveland/cleveland.csv",
        "pheno.column=num",
        "pheno.control=0",
    ],
    "explain, 100,000 people x 50 columns": ["explain", "input={folder}/records.csv"],
}


def write_records(path):
    rng = np.random.default_rng(0)
    values = np.c_[rng.normal(size=(100_000, 30)).round(3), rng.binomial(2, 0.3, (100_000, 15))]
    records = pd.DataFrame(
        values, columns=[f"lab{at}" for at in range(30)] + [f"rs{at}" for at in range(15)]
    )
    for at in range(5):
        records[f"kind{at}"] = rng.choice(list("pqrs"), 100_000)
    records["status"] = (rng.logistic(size=100_000) < values @ rng.normal(0, 0.2, 45)).astype(int)
    records.to_csv(path, index=False)


def main():
    given = options(__doc__, commands=list(COMMANDS))
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        write_records(Path(folder, "records.csv"))
        gpuga.simulate(samples=387, variants=103, case_fraction=0.37, heritability=0.4, out=folder)
        for name in given.commands:
            words = [word.format(folder=folder) for word in COMMANDS[name]] + [
                f"out={folder}/{name}"
            ] * (name != "help")
            with mock.patch.dict(
                os.environ, {"NUMBA_CACHE_DIR": f"{folder}/cache"} if "cold" in name else {}
            ):
                seconds, gigabytes = command(*GPUGA, *words)
            rows.append({"command": name, "seconds": seconds, "GB": gigabytes})
    report(given.json, commands=rows)


if __name__ == "__main__":
    main()
