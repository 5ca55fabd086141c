"""How soon, and in how much memory, inputs of awkward sizes are refused or read.

The genotype files are sparse, so that they take no room on the disk.
"""

import os
import struct
import tempfile
from pathlib import Path

import numpy as np

import gpuga
from benchmarks.common import GPUGA, command, options, report


def lines(path, pattern, count, start=""):
    with open(path, "w") as stream:
        stream.write(start)
        for first in range(0, count, 100_000):
            rows = range(first, min(count, first + 100_000))
            stream.write("".join(pattern.format(at + 1, at % 2 + 1) for at in rows))


def sparse_set(name, people, variants):
    lines(f"{name}.fam", "f{0} p{0} 0 0 0 {1}\n", people)
    lines(f"{name}.bim", "1\trs{0}\t0\t{0}\tA\tG\n", variants)
    width = (people + 3) // 4
    with open(f"{name}.bed", "wb") as stream:
        stream.write(b"\x6c\x1b\x01" + np.random.default_rng(0).bytes(10 * width))
        stream.truncate(3 + width * variants)


def make_inputs():
    sparse_set("tall", 480_000, 420_000)
    sparse_set("long", 40, 25_000_000)
    sparse_set("crowd", 600_000, 100)
    Path("three.txt").write_text("rs1 rs2 rs3")
    with open("big.pgen", "wb") as stream:
        stream.write(b"\x6c\x1b\x10" + struct.pack("<II", 420_000, 480_000))
        stream.truncate(20 << 30)
    os.symlink("tall.fam", "big.psam")
    os.symlink("tall.bim", "big.pvar")
    lines("rows.csv", "p{0},{1}" + ",0" * 500 + "\n", 600_000, "id,status" + ",rs1" * 500 + "\n")
    Path("columns.csv").write_text(("id" + ",1" * 6_000_000 + "\n") * 20)
    header = "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT"
    header += "".join(f"\tp{at}" for at in range(10_000)) + "\n"
    lines("big.vcf", "1\t{0}\t.\tA\tG\t.\t.\t.\tGT" + "\t0/1" * 10_000 + "\n", 2000, header)
    os.truncate("big.vcf", 1 << 40)
    made = gpuga.simulate(samples=1000, variants=3000, out="sim")
    lines("pheno.txt", "p{0} {1}\n", 502_000, "IID status\n")
    copies = made.cohort.genotypes()[:, [0] * 5000]
    text = "".join(
        f"{y}," + ",".join(map(str, row)) + "\n"
        for y, row in zip(made.cohort.status, copies.tolist(), strict=True)
    )
    Path("copies.csv").write_text(
        "status" + "".join(f",rs{at}" for at in range(5000)) + "\n" + text
    )


REFUSED = {
    "A 50 GB bed of 480,000 people": "input=tall.bed",
    "The same, with a region that is still too large": "input=tall.bed select.region=1",
    "A pgen of that shape": "input=big.pgen",
    "A bed of 25 million variants": "input=long.bed",
    "A bed of 600,000 people": "input=crowd.bed",
    "A table of 600,000 rows": "input=rows.csv",
    "A table of 6 million columns": "input=columns.csv",
    "A 1 TB VCF": "input=big.vcf",
}
READ = {
    "Three of 25 million variants": "input=long.bed select.extract=three.txt",
    "1,000 people in a phenotype file of 502,000": "input=sim/cohort.bed pheno.file=pheno.txt",
    "Every pair of 5,000 identical SNPs": "input=copies.csv",
    "`scan.top=1000000` of 3,000 variants": "input=sim/cohort.bed scan.top=1000000",
}


def main():
    saved = Path(options(__doc__).json).resolve()
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        make_inputs()
        command(*GPUGA, "scan", "input=sim/cohort.bed")  # compiles the kernels
        for outcome, status, jobs in ("refused", 2, REFUSED), ("read", 0, READ):
            for name, words in jobs.items():
                seconds, gigabytes = command(*GPUGA, "scan", *words.split(), status=status)
                rows.append(
                    {"Input": name, "CaseControl": outcome, "Seconds": seconds, "GB": gigabytes}
                )
    report(saved, sizes=rows)


if __name__ == "__main__":
    main()
