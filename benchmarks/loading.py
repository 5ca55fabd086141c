"""Reading, in a running process, beside PLINK's `--make-bed` and the libraries' bare iteration.

Also loading and the single-variant scan at a tenth of the size. Needs `plink1.9`.
"""

import tempfile
from functools import partial
from pathlib import Path

import cyvcf2
import numpy as np
import pandas as pd
import pgenlib

import gpuga
from benchmarks.common import command, options, report, timed
from gpuga.prepare.confounders import Confounders
from gpuga.prepare.null_model import NullModel


def bare_vcf(path):
    for record in cyvcf2.VCF(str(path)):
        record.genotype.array()


def bare_pgen(path):
    with pgenlib.PgenReader(bytes(path)) as reader:
        calls = np.empty(reader.get_raw_sample_ct(), np.int8)
        for variant in range(reader.get_variant_ct()):
            reader.read(variant, calls)


def write_pgen(made, prefix):
    simulation = made.simulation
    with pgenlib.PgenWriter(
        bytes(prefix.with_suffix(".pgen")), len(simulation.status), len(simulation.variants), False
    ) as writer:
        for calls in simulation.calls():
            writer.append_biallelic_batch(np.where(calls < 0, np.int8(-9), calls))
    prefix.with_suffix(".pvar").symlink_to(made.bed.with_suffix(".bim"))
    prefix.with_suffix(".psam").symlink_to(made.bed.with_suffix(".fam"))
    return prefix.with_suffix(".pgen")


def main():
    given = options(__doc__, people=5000, variants=500_000)
    rows, growth = [], []

    def compare(name, path, variants, peer, work, **settings):
        ours = timed(lambda: gpuga.read(path, **settings), 3)[0]
        theirs = float(np.median([work()[0] for _ in range(3)]))
        rows.append(
            {
                "format": name,
                "variants x people": f"{variants:,} x {given.people:,}",
                "gpuga, s": ours,
                "peer": peer,
                "peer, s": theirs,
                "time over peer's": ours / theirs,
            }
        )

    for variants in given.variants // 10, given.variants:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            made = gpuga.simulate(
                samples=given.people, variants=variants, missing=0.005, out=folder
            )
            plink = [
                "plink1.9",
                "--bfile",
                folder / "cohort",
                "--out",
                folder / "copy",
                "--allow-no-sex",
            ]
            compare(
                "bed",
                made.bed,
                variants,
                "plink --make-bed",
                partial(command, *plink, "--make-bed"),
            )
            cohort = gpuga.read(made.bed)
            null = NullModel.fit(Confounders(cohort.families), cohort.outcome)
            tests = timed(partial(null.scores, cohort.planes, null.residuals), 3)[0]
            growth.append(
                {"variants": variants, "load, s": rows[-1]["gpuga, s"], "single tests, s": tests}
            )
            if variants == given.variants:
                continue
            pgen = write_pgen(made, folder / "two")
            vcf = folder / "copy.vcf"
            table = folder / "copy.raw"
            compare("pgen", pgen, variants, "pgenlib", partial(timed, partial(bare_pgen, pgen)))
            few = [*plink, "--thin-count", variants // 5]
            command(*few, "--recode", "vcf")
            compare(
                "VCF",
                vcf,
                variants // 5,
                "cyvcf2",
                partial(timed, partial(bare_vcf, vcf)),
                pheno={"file": folder / "cohort.fam"},
            )
            command(*few, "--recode", "A")
            compare(
                "table",
                table,
                variants // 5,
                "pandas",
                partial(timed, partial(pd.read_csv, table, sep=" ")),
            )
    report(given.json, loading=rows, growth=growth)


if __name__ == "__main__":
    main()
