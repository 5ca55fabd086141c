"""Reading each format, in a running process, beside its library's bare iteration, at two sizes.

The bed file's peer is PLINK's `--make-bed`, and that of text is pandas. Imputed files have dosages
in three calls of ten. `gpuga.read` adds the join of a status, quality control and recoding. Needs
`plink2`.
"""

import tempfile
from functools import partial
from pathlib import Path

import cyvcf2
import numpy as np
import pandas as pd
import pgenlib
import python_calamine
from bgen import BgenReader

import gpuga
from benchmarks.common import command, options, report, timed
from gpuga.io import workbooks
from gpuga.io.formats.file_sets import locate_all
from gpuga.io.formats.reading import read_sets
from gpuga.io.request import Request


def bare_vcf(path, field=None):
    for record in cyvcf2.VCF(str(path)):
        record.genotype.array()
        field and record.format(field)


def bare_pgen(path, kind=np.int8):
    with pgenlib.PgenReader(bytes(path)) as reader:
        calls = np.empty(reader.get_raw_sample_ct(), kind)
        for variant in range(reader.get_variant_ct()):
            (reader.read if kind is np.int8 else reader.read_dosages)(variant, calls)


def bare_bgen(path):
    with BgenReader(path) as reader:
        return sum(len(record.probabilities) for record in reader)


def bare_bed(path):
    command(
        "plink2", "--bfile", path.with_suffix(""), "--make-bed", "--out", path.with_name("copy")
    )


def bare_text(path, separator="\t"):
    pd.read_csv(path, sep=separator, low_memory=False)


def bare_workbook(path):
    python_calamine.load_workbook(path).get_sheet_by_index(0, load_merged_cells=False).to_python()


SPACED = partial(bare_text, separator=" ")
FORMATS = [  # the name, its share of the variants, whether imputed, PLINK's words, ending and peer
    ("bed", 1, False, "--make-bed", ".bed", bare_bed),
    ("pgen", 1, False, "--make-pgen", ".pgen", bare_pgen),
    ("pgen, imputed", 0.2, True, "--make-pgen", ".pgen", partial(bare_pgen, kind=np.float32)),
    ("BGEN", 0.2, True, "--export bgen-1.3 bits=8", ".bgen", bare_bgen),
    ("VCF", 0.1, False, "--export vcf", ".vcf", bare_vcf),
    (
        "VCF, imputed",
        0.04,
        True,
        "--export vcf vcf-dosage=DS-force",
        ".vcf",
        partial(bare_vcf, field="DS"),
    ),
    (".raw", 0.1, False, "--export A", ".raw", bare_text),
    (".traw", 0.1, False, "--export A-transpose", ".traw", bare_text),
    (".tped", 0.04, False, "--export tped", ".tped", bare_text),
    (".gen", 0.02, True, "--export oxford", ".gen", SPACED),
    ("workbook", 0.002, False, "--export A", ".xlsx", bare_workbook),
]


def written(folder, people, variants, imputed, words, ending):
    dummy = ["--dummy", people, variants, 0.005, "acgt", *["dosage-freq=0.3"] * imputed]
    command("plink2", *dummy, "--seed", 1, "--make-pgen", "--out", folder / "made")
    command("plink2", "--pfile", folder / "made", *words.split(), "--out", folder / "a")
    if ending == ".xlsx":
        pd.read_csv(folder / "a.raw", sep="\t").to_excel(folder / "a.xlsx", index=False)
    return folder / f"a{ending}"


def reading(path):
    workbooks._text.cache_clear()
    read_sets(locate_all([str(path)]), Request())


def whole_read(path):
    workbooks._text.cache_clear()
    gpuga.read(path, pheno={"file": path.with_name("made.psam")})


def main():
    given = options(
        __doc__, people=5000, variants=[25_000, 100_000], formats=[each[0] for each in FORMATS]
    )
    rows = []
    for name, share, *how, peer in (each for each in FORMATS if each[0] in given.formats):
        for variants in (int(share * each) for each in given.variants):
            with tempfile.TemporaryDirectory() as folder:
                path = written(Path(folder), given.people, variants, *how)
                ours, whole, theirs = (
                    timed(partial(each, path), 3)[0] for each in (reading, whole_read, peer)
                )
            row = {"format": name, "variants": variants, "reading, s": ours, "peer, s": theirs}
            rows.append(row | {"time over peer's": ours / theirs, "gpuga.read, s": whole})
            print(rows[-1], flush=True)
    report(given.json, loading=rows)


if __name__ == "__main__":
    main()
