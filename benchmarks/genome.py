"""Default searches of simulated chips, as whole commands: time, peak memory and what is found.

Further cohorts, which take long, are "wide pair", "biobank", "a tenth of its variants" and "a tenth
of its people".
"""

import tempfile
from pathlib import Path

import gpuga
from benchmarks.common import GPUGA, command, options, report

PAIR = {"samples": 2000, "variants": 50_000, "heritability": 0.2}
BIOBANK = {"samples": 50_000, "variants": 500_000, "ld": 0.6, "missing": 0.01, "interactions": 0}
BIOBANK |= {"main_effects": 8, "odds_ratio": 1.15}
COHORTS = {
    "pair": PAIR,
    "pair+main": PAIR | {"main_effects": 1, "odds_ratio": 8},
    "chip": {
        "samples": 5000,
        "variants": 500_000,
        "interactions": 0,
        "main_effects": 5,
        "ld": 0.6,
        "missing": 0.005,
    },
    "wide pair": PAIR | {"variants": 200_000},
    "biobank": BIOBANK,
    "a tenth of its variants": BIOBANK | {"variants": 50_000},
    "a tenth of its people": BIOBANK | {"samples": 5000, "odds_ratio": 1.55},
}


def measure(name, folder):
    made = gpuga.simulate(**COHORTS[name], seed=1000, out=folder)
    seconds, gigabytes = command(
        *GPUGA, "search", f"input={made.bed}", f"out={folder / 'run'}", "backend=cpu"
    )
    result = gpuga.load(folder / "run")
    causal = set(made.truth.markers)
    return {
        "cohort": name,
        "variants x people": f"{COHORTS[name]['variants']:,} x {result.data.samples:,}",
        "seconds": seconds,
        "GB": gigabytes,
        "causal found": f"{len(causal & set(result.markers))} of {len(causal)}",
        "others": len(set(result.markers) - causal),
        "held out": result.held_out.balanced_accuracy,
        "pairs scanned": f"{result.pair_scan.scanned / result.pair_scan.possible:.1%}",
        "report, MB": (folder / "run/report.html").stat().st_size / 1e6,
    }


def main():
    given = options(__doc__, cohorts=["pair", "pair+main", "chip"])
    rows = []
    for name in given.cohorts:
        with tempfile.TemporaryDirectory() as folder:
            rows.append(measure(name, Path(folder)))
        print(rows[-1], flush=True)
    report(given.json, genome=rows)


if __name__ == "__main__":
    main()
