"""Single variants and pairs under the null model, beside plink2 --glm and PLINK's boost.

`speed` times whole commands on two threads, with ten covariates. `herd_power` plants a pair on a
polygenic trait, and gives boost the threshold that holds its false alarms to 5% without the pair.
`region_power` plants a variant in the Crohn region, and tests it with and without components.
"""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import gpuga
from benchmarks import null_cohorts as made
from benchmarks.common import DATA, GPUGA, command, in_parallel, options, report

ONE_THREAD = {"backend": "cpu", "threads": 1}


def quietly(folder, *words):
    subprocess.run(list(map(str, words)), cwd=folder, check=True, capture_output=True)


def speed(folder, seed):
    bed = gpuga.simulate(samples=5000, variants=100_000, main_effects=5, seed=seed, out=folder).bed
    people = pd.read_csv(bed.with_suffix(".fam"), sep=r"\s+", names=["FID", "IID"], usecols=[0, 1])
    values = np.random.default_rng(seed).normal(size=(10, len(people))).round(4)
    file = folder / "covariates.tsv"
    people.assign(**{f"c{at}": each for at, each in enumerate(values)}).to_csv(
        file, sep="\t", index=False
    )
    glm = "--glm", "hide-covar", "--covar", file, "--threads", 2, "--out", folder / "plink"
    theirs = command("plink2", "--bfile", bed.with_suffix(""), *glm)[0]
    scan = *GPUGA, "scan", f"input={bed}", f"covariates.file={file}", "scan.top=0", "threads=2"
    for name, more in (
        ("defaults", []),
        ("no components or kinship", ["covariates.pcs=0", "covariates.find_relatives=false"]),
    ):
        ours = command(*scan, *more, f"out={folder / name.split()[0]}")[0]
        yield {"gpuga with": name, "gpuga s": ours, "plink2 s": theirs, "times": theirs / ours}


def planted_in_herd(seed):
    """Return whether gpuga finds the pair, boost's statistic for it, and its best without it."""
    rng = np.random.default_rng(seed)
    genotypes, _ = made.herd(rng)
    common = np.flatnonzero(abs(genotypes.mean(axis=0) - 1) < 0.3)
    pair = [rng.choice(half) for half in np.array_split(common, 2)]
    additive = genotypes @ rng.normal(size=genotypes.shape[1])
    additive /= additive.std()
    jointly = (genotypes[:, pair] == 1).sum(axis=1) % 2
    names, boosts = {f"sid{at + 1}" for at in pair}, []
    with tempfile.TemporaryDirectory() as folder:
        for effect in 0, 0.65:
            bed = made.write_bed(
                folder, genotypes, made.above_median(rng, additive + effect * jointly, 0.6)
            )
            quietly(
                folder,
                "plink1.9",
                "--bfile",
                "cohort",
                "--fast-epistasis",
                "boost",
                "--epi1",
                1e-4,
                "--allow-no-sex",
                "--threads",
                1,
            )
            boosts.append(pd.read_csv(Path(folder, "plink.epi.cc"), sep=r"\s+"))
        result = gpuga.scan(bed, **ONE_THREAD)
    ours, theirs = result.tables["pairs"], boosts[1]
    p = ours.p[ours.variant_1.isin(names) & ours.variant_2.isin(names)]
    statistic = theirs.STAT[theirs.SNP1.isin(names) & theirs.SNP2.isin(names)].sum()
    return (p < result.pair_scan.threshold).any(), statistic, boosts[0].STAT.max()


def herd_power(seeds):
    found, statistics, null = np.array(
        in_parallel(planted_in_herd, [(seed,) for seed in seeds], 2)
    ).T
    calibrated = (statistics > np.quantile(null, 0.95)).mean()
    return [
        {"herds": len(seeds), "gpuga finds": found.mean(), "calibrated boost finds": calibrated}
    ]


def region_power(seeds):
    genotypes, found = gpuga.read(DATA / "crohn/crohn.ped").genotypes(), []
    for rng in map(np.random.default_rng, seeds):
        causal = genotypes[:, rng.integers(genotypes.shape[1])].clip(0)
        cohort = gpuga.from_arrays(genotypes, made.above_median(rng, causal, 0.06))
        scans = (gpuga.scan(cohort, scan={"top": 0}, covariates={"pcs": pcs}) for pcs in (10, 0))
        found.append([bool(each.loci) for each in scans])
    default, unadjusted = np.mean(found, axis=0)
    return [{"traits": len(seeds), "a locus by default": default, "without components": unadjusted}]


def main():
    parts = ["speed", "herd_power", "region_power"]
    given = options(__doc__, parts=parts, first_seed=4000, herds=40, traits=100)
    first = given.first_seed
    with tempfile.TemporaryDirectory() as folder:
        jobs = {
            "speed": lambda: speed(Path(folder, "speed"), first),
            "herd_power": lambda: herd_power(range(first, first + given.herds)),
            "region_power": lambda: region_power(range(first, first + given.traits)),
        }
        tables = {part: list(jobs[part]()) for part in given.parts}
    report(given.json, **tables)


if __name__ == "__main__":
    main()
