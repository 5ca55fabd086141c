"""The whole-genome model, beside GEMMA, susieR and BOLT-LMM.

`gemma` tests three chromosomes of the mice, each left out of a kinship of the same variants, with
gpuga's prior fixed at GBLUP and no covariates. `fine_mapping` plants one variant in 200 neighbours
of chr10's Europeans. `coverage` plants 200 loci on every fifth variant of the mice. `bolt` times
whole commands on two threads, in sibships of four, with 500 loci and a heritability of 0.5.
"""

import subprocess
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

import gpuga
from benchmarks import null_cohorts as made
from benchmarks import real_traits
from benchmarks.association import quietly
from benchmarks.common import DATA, GPUGA, command, options, report, share
from gpuga.genotypes import Features
from gpuga.stats.genome import MOST_VARIANTS, Genome

PLAIN = {"pcs": 0, "find_relatives": False}
SUSIE = """
for (file in commandArgs(TRUE)) {
    table <- as.matrix(read.table(file))
    sets <- susieR::susie(table[, -1] + 0, table[, 1])$sets$cs
    cat(if (length(sets)) sets[[1]] - 1, "\\n")
}
"""


def gemma(folder):
    cohort = real_traits.read("mice:hdl", groups="none")
    features = Features.of(cohort.genotypes().T)
    rows, chromosomes = (
        Genome.of(features, cohort.variants, MOST_VARIANTS).rows,
        cohort.variants.chromosomes,
    )
    with (
        mock.patch("gpuga.stats.whole_genome.CLASSES", np.zeros(1)),
        mock.patch("gpuga.stats.null_fit.looks_normal", return_value=True),
    ):
        result = gpuga.scan(cohort, scan={"top": 0}, covariates=PLAIN | {"polygenic": True})
    columns = real_traits.filled(cohort)
    columns = (columns - columns.mean(axis=0)) / columns.std(axis=0)
    np.savetxt(folder / "trait.txt", cohort.trait.values)

    def run(tested, kept):
        kinship = columns[:, kept] @ columns[:, kept].T / len(kept)
        np.savetxt(folder / "kinship.txt", kinship, "%.5f")
        made.write_bed(folder, cohort.genotypes()[:, tested], cohort.status)
        files = "-bfile", "cohort", "-p", "trait.txt", "-k", "kinship.txt", "-maf", 0
        quietly(folder, "gemma", *files, "-lmm", 1, "-o", "lmm")
        return pd.read_csv(folder / "output/lmm.assoc.txt", sep="\t")["p_wald"]

    ours, theirs = [], []
    for tested in (chromosomes == each for each in ("1", "7", "15")):
        ours += result.tables["variants"]["p"][tested].tolist()
        theirs += run(tested, rows[~tested[rows]]).tolist()
    run([0], rows)
    log = (folder / "output/lmm.log.txt").read_text()
    yield {
        "correlation of -log10 p": np.corrcoef(np.log([ours, theirs]))[0, 1],
        "heritability": result.heritability.estimate,
        "GEMMA's": float(log.split("pve estimate in the null model =")[1].split()[0]),
    }


def fine_mapping(folder, seeds):
    genotypes, home = made.chr10()
    strata = pd.read_csv(DATA / "chr10/chr10.strata.tsv", sep="\t")["stratum"]
    genotypes, ours, causes = genotypes[home == home[strata.eq("CEU").argmax()]], [], []
    for rng in map(np.random.default_rng, seeds):
        calls = genotypes[:, (start := rng.integers(genotypes.shape[1] - 200)) : start + 200]
        calls = np.where(calls < 0, np.median(calls, axis=0), calls).astype(int)
        calls = calls[:, abs(calls.mean(axis=0) - 1) < 0.9]
        causal = calls[:, (cause := rng.integers(calls.shape[1]))]
        trait = 0.28 * causal / causal.std() + rng.normal(size=len(calls))
        result = gpuga.scan(gpuga.from_arrays(calls, trait), scan={"top": 0}, covariates=PLAIN)
        if result.loci:
            table = result.tables["credible_sets"].query("locus == @result.loci[0]")
            ours.append([int(name[1:]) for name in table["variant"]])
            np.savetxt(folder / f"{len(causes)}.txt", np.c_[trait, calls], "%.6g")
            causes.append(cause)
    (folder / "susie.R").write_text(SUSIE)
    files = [folder / f"{at}.txt" for at in range(len(causes))]
    lines = subprocess.check_output(["Rscript", folder / "susie.R", *files], text=True).splitlines()
    for tool, sets in ("gpuga", ours), ("susieR", [[*map(int, each.split())] for each in lines]):
        held = [cause in each for cause, each in zip(causes, sets, strict=True) if each]
        sizes = [len(each) for each in sets if each]
        figures = {"median size": np.median(sizes), "mean size": np.mean(sizes)}
        yield {"tool": tool, "sets": len(held), "hold it": share(sum(held), len(held))} | figures


def coverage(seeds):
    cohort = real_traits.read("mice:weight")
    cohort = cohort.with_variants(np.arange(0, len(cohort.variants), 5))
    columns, covered = real_traits.filled(cohort), []
    columns = (columns - columns.mean(axis=0)) / columns.std(axis=0)
    for rng in map(np.random.default_rng, seeds):
        truth, loci = rng.uniform(0.1, 0.7), rng.choice(columns.shape[1], 200, replace=False)
        genetic = columns[:, loci] @ rng.normal(size=200)
        noise = rng.normal(0, (1 - truth) ** 0.5, len(genetic))
        trait = real_traits.with_trait(cohort, genetic / genetic.std() * truth**0.5 + noise)
        settings = {"scan": {"top": 0}, "covariates": PLAIN | {"polygenic": False}}
        low, high = gpuga.scan(trait, **settings).heritability.ci
        covered.append(low <= truth <= high)
    yield {"traits": len(covered), "covered": share(sum(covered), len(covered))}


def bolt(folder, seed, people, variants):
    shape = {"samples": people, "variants": variants, "sibship": 4, "interactions": 0}
    bed = gpuga.simulate(**shape, seed=seed, out=folder).bed
    cohort, rng = gpuga.read(bed), np.random.default_rng(seed)
    causal = cohort.with_variants(np.sort(rng.choice(len(cohort.variants), 500, replace=False)))
    genetic = real_traits.filled(causal) @ rng.normal(size=500)
    trait, file = genetic / genetic.std() + rng.normal(size=people), folder / "trait.tsv"
    table = pd.DataFrame({"FID": cohort.samples.fids, "IID": cohort.samples.iids, "y": trait})
    table.to_csv(file, sep="\t", index=False)
    words = f"input={bed}", f"pheno.file={file}", "scan.top=0", "threads=2", f"out={folder}/run"
    ours = command(*GPUGA, "scan", *words)[0]
    flags = f"--bfile {bed.with_suffix('')} --phenoFile {file} --phenoCol y --lmm --numThreads 2"
    flags += f" --LDscoresUseChip --verboseStats --statsFile {folder}/bolt.tsv"
    theirs, names = command("bolt", *flags.split())[0], causal.variants.ids
    own = pd.read_csv(folder / "run/variants.tsv", sep="\t", index_col="variant")["statistic"]
    other = pd.read_csv(folder / "bolt.tsv", sep="\t", index_col="SNP").filter(like="CHISQ_BOLT")
    for tool, seconds, values in ("gpuga", ours, own), ("BOLT-LMM", theirs, other.iloc[:, -1]):
        means = {"at the loci": values[names].mean(), "elsewhere": values.drop(names).mean()}
        yield {"tool": tool, "seconds": seconds} | means


def main():
    parts, sizes = (
        ["gemma", "fine_mapping", "coverage", "bolt"],
        {"people": 20_000, "variants": 100_000},
    )
    given = options(__doc__, parts=parts, first_seed=6000, regions=200, traits=100, **sizes)
    first = given.first_seed
    with tempfile.TemporaryDirectory() as name:
        jobs = {
            "gemma": lambda: gemma(Path(name)),
            "fine_mapping": lambda: fine_mapping(Path(name), range(first, first + given.regions)),
            "coverage": lambda: coverage(range(first, first + given.traits)),
            "bolt": lambda: bolt(Path(name, "bolt"), first, given.people, given.variants),
        }
        tables = {part: list(jobs[part]()) for part in given.parts}
    report(given.json, **tables)


if __name__ == "__main__":
    main()
