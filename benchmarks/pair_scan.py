"""The pair scan beside PLINK 1.9's `--fast-epistasis boost`, on one thread each.

gpuga's scan time covers sorting people into tiles, the screen and the exact refits. PLINK's is its
whole command less that of `--freq` on the same file. Whole commands include start-up, reading,
and for gpuga ancestry, kinship, the single tests and the report.
"""

import math
import tempfile
from pathlib import Path

import gpuga
from benchmarks.common import GPUGA, command, options, report


def measure(variants, people, folder):
    bed = gpuga.simulate(samples=people, variants=variants, out=folder).bed
    plink = [
        "plink1.9",
        "--bfile",
        bed.with_suffix(""),
        "--out",
        folder / "plink",
        "--threads",
        1,
        "--allow-no-sex",
    ]
    theirs = command(*plink, "--fast-epistasis", "boost")[0]
    their_scan = theirs - command(*plink, "--freq")[0]
    for statistic in "interaction", "joint":
        words = f"input={bed}", f"scan.statistic={statistic}", f"out={folder / statistic}"
        whole = command(*GPUGA, "scan", *words, "threads=1", "backend=cpu")[0]
        scan = gpuga.load(folder / statistic).pair_scan.seconds
        yield {
            "variants x people": f"{variants:,} x {people:,}",
            "statistic": statistic,
            "PLINK, s": their_scan,
            "scan, s": scan,
            "pair-samples a second": math.comb(variants, 2) * people / scan,
            "scan ratio": their_scan / scan,
            "whole command, s": whole,
            "whole ratio": theirs / whole,
        }


def main():
    given = options(__doc__, shapes=["8000x4096", "30000x1000"])
    gpuga.scan(gpuga.simulate(samples=200, variants=1200).cohort, backend="cpu")  # compiles
    rows = []
    for shape in given.shapes:
        with tempfile.TemporaryDirectory() as folder:
            rows += measure(*map(int, shape.split("x")), Path(folder))
    report(given.json, pair_scan=rows)


if __name__ == "__main__":
    main()
