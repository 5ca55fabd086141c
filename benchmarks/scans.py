"""The scans beside PLINK 1.9's `--fast-epistasis boost` and Fiuncho, on one thread each.

gpuga's scan time covers laying out the genotypes, the screen and the exact refits. PLINK's is its
whole command less that of `--freq` on the same file. Whole commands include start-up, reading,
and for gpuga ancestry, kinship, the single tests and the report. `--fiuncho` takes the path of
its binary, which should be built for this processor's vectors.

The last table is what the screen loses with covariates: of the best pairs and triples by their
exact refits, the share that a default list lacks.
"""

import math
import tempfile
from pathlib import Path

import numpy as np

import gpuga
from benchmarks import null_cohorts
from benchmarks.common import GPUGA, command, options, report


def prepared(shape, folder):
    variants, people = map(int, shape.split("x"))
    bed = gpuga.simulate(samples=people, variants=variants, seed=1000, out=folder).bed
    plink = ["plink1.9", "--bfile", bed.with_suffix(""), "--out", folder / "plink"]
    return variants, people, bed, [*plink, "--threads", 1, "--allow-no-sex"]


def scanned(bed, order):
    """Return the whole command's seconds, and the scan's."""
    out = bed.with_name("run")
    whole = command(
        *GPUGA,
        "scan",
        f"input={bed}",
        f"scan.order={order}",
        f"out={out}",
        "threads=1",
        "backend=cpu",
    )[0]
    return whole, gpuga.load(out).scans[order].seconds


def pairs(shape, folder):
    variants, people, bed, plink = prepared(shape, folder)
    theirs = command(*plink, "--fast-epistasis", "boost")[0]
    their_scan, (whole, scan) = theirs - command(*plink, "--freq")[0], scanned(bed, 2)
    return {
        "variants x people": f"{variants:,} x {people:,}",
        "PLINK, s": their_scan,
        "scan, s": scan,
        "scan ratio": their_scan / scan,
        "whole command, s": whole,
        "whole ratio": theirs / whole,
    }


def triples(shape, folder, fiuncho):
    variants, people, bed, plink = prepared(shape, folder)
    whole, scan = scanned(bed, 3)
    row = {"variants x people": f"{variants:,} x {people:,}", "scan, s": scan}
    row |= {"triples a second": math.comb(variants, 3) / scan, "whole command, s": whole}
    if not fiuncho:
        return row
    command(*plink, "--recode", "transpose")
    files = (folder / f"plink.{ending}" for ending in ("tped", "tfam", "triples"))
    theirs = command(fiuncho, "-t", 1, "-o", 3, *files)[0]
    return row | {"Fiuncho, s": theirs, "scan ratio": theirs / scan}


def losses():
    for order, variants, long in (2, 1500, 30_000), (3, 150, 12_000):
        drawn = null_cohorts.populations(np.random.default_rng(1000), 2, variants, 2000)
        cohort, name = gpuga.from_arrays(*drawn), "pairs" if order == 2 else "triples"
        listed, best = (
            gpuga.scan(cohort, scan={"order": order, "top": top}).tables[name].iloc[:1000, :order]
            for top in (1000, long)
        )
        kept = [each in set(map(tuple, listed.to_numpy())) for each in map(tuple, best.to_numpy())]
        yield {"sets": name} | {f"lost of {top:,}": 1 - np.mean(kept[:top]) for top in (100, 1000)}


def main():
    shapes = ["8000x4096", "30000x1000", "20000x4096", "20000x200", "2000x50000"]
    given = options(__doc__, pairs=shapes, triples=["1000x2000"], fiuncho="")
    warm = gpuga.simulate(samples=200, variants=1200).cohort
    gpuga.scan(warm, backend="cpu", scan={"order": 3, "max_work": 2e9})  # compiles

    def measured(measure, shape, *more):
        with tempfile.TemporaryDirectory() as folder:
            print(row := measure(shape, Path(folder), *more), flush=True)
            return row

    report(
        given.json,
        pairs=[measured(pairs, shape) for shape in given.pairs],
        triples=[measured(triples, shape, given.fiuncho) for shape in given.triples],
        losses=list(losses()),
    )


if __name__ == "__main__":
    main()
