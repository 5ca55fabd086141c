"""Parts of large files: a megabase through an index, and the pairs between two genes of a chip.

The indexed files take a gigabyte each, and the time includes the sample of the whole file that
measures ancestry. The chip has 500,000 variants of 5,000 people from two populations, with a pure
pair planted in two of 20,000 genes. Needs `plink2`.
"""

import itertools
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pysam
from bgen import BgenWriter

import gpuga
from benchmarks.common import GPUGA, command, options, report, timed

PEOPLE, SPACING = 5000, 3000
NAMES = [f"p{at}" for at in range(PEOPLE)]


def dosages(count=200):
    rng = np.random.default_rng(0)
    calls = rng.binomial(2, rng.uniform(0.1, 0.5, (count, 1)), (count, PEOPLE))
    return abs(calls - rng.uniform(0, 0.1, calls.shape)).round(2)


def indexed_vcf(path, size):
    rows = ["\t".join(f"{['0|0', '0|1', '1|1'][round(d)]}:{d}" for d in each) for each in dosages()]
    header = [
        "##fileformat=VCFv4.2",
        '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">',
        '##FORMAT=<ID=DS,Number=A,Type=Float,Description="Dosage">',
        "\t".join(
            [
                "#CHROM",
                *"POS ID REF ALT QUAL FILTER INFO FORMAT".split(),
                *NAMES,
            ]
        )
        + "\n",
    ]
    with pysam.BGZFile(str(path), "wb1") as stream:
        stream.write("\n".join(header).encode())
        for at in itertools.takewhile(lambda _: path.stat().st_size < size, itertools.count(1)):
            site = f"1\t{SPACING * at}\trs{at}\tA\tG\t.\t.\t.\tGT:DS"
            stream.write(f"{site}\t{rows[at % len(rows)]}\n".encode())
    pysam.tabix_index(str(path), preset="vcf")


def indexed_bgen(path, size):
    rows = (1 - abs(dosages()[:, :, None] - np.arange(3))).clip(0)
    with BgenWriter(path, PEOPLE, NAMES) as writer:
        for at in itertools.takewhile(lambda _: path.stat().st_size < size, itertools.count(1)):
            writer.add_variant("", f"rs{at}", "1", SPACING * at, ["A", "G"], rows[at % len(rows)])


def regions(folder, size):
    (status := folder / "status.tsv").write_text(
        "".join(f"{name}\t{at % 2}\n" for at, name in enumerate(NAMES))
    )
    for name, write in ("a.vcf.gz", indexed_vcf), ("a.bgen", indexed_bgen):
        write(path := folder / name, size)
        read = partial(
            gpuga.read, path, pheno={"file": status}, select={"region": "1:9000001-10000000"}
        )
        seconds, cohort = timed(read, 3)
        row = {"file": name, "GB": path.stat().st_size / 1e9, "seconds": seconds}
        yield row | {
            "variants": len(cohort.variants),
            "for ancestry": len(cohort.whole_file.variants),
        }
        path.unlink()


def gene_sets(folder, variants):
    made = gpuga.simulate(
        samples=PEOPLE, variants=variants, ld=0.6, fst=0.02, seed=1000, out=folder
    )
    sites, each = made.simulation.variants, 25
    firsts = range(0, variants - each, each)
    chromosomes, positions, genes = sites.chromosomes, sites.positions, folder / "genes.bed"
    genes.write_text(
        "".join(
            f"{chromosomes[at]} {positions[at] - 1} {positions[at + each - 1]} G{at // each}\n"
            for at in firsts
            if chromosomes[at] == chromosomes[at + each - 1]
        )
    )
    first, second = (f"G{at // each}" for at in sites.find(made.truth.markers))
    scan = *GPUGA, "scan", f"input={made.bed}", f"genes.file={genes}", "backend=cpu"
    for number, words in enumerate(
        [[f"select.genes=[{first},{second}]"], [f"scan.first={first}", f"scan.second={second}"]]
    ):
        seconds, gigabytes = command(*scan, *words, f"out={folder / str(number)}")
        result = gpuga.load(folder / str(number))
        found = set(result.tables["pairs"].iloc[0, :2]) == set(made.truth.markers)
        row = {"setting": words[0].partition("=")[0], "seconds": seconds, "GB": gigabytes}
        yield row | {"pair found": found, "adjusted": result.data.ancestry_adjusted}


def main():
    given = options(__doc__, gigabytes=1.0, variants=500_000)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        indexed = list(regions(folder, 1e9 * given.gigabytes)) if given.gigabytes else []
        genes = list(gene_sets(folder / "chip", given.variants)) if given.variants else []
    report(given.json, regions=indexed, genes=genes)


if __name__ == "__main__":
    main()
