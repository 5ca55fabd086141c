"""Finding relatives on two threads, beside the KING-robust estimates of PLINK 2.

One person in ten has a relative: a sibling, or one of the second degree whose true kinship is
spread about 0.125. People come from two populations with an Fst of 0.02. gpuga's time covers
reading the file, choosing the unlinked variants, duplicates and kinship. PLINK compares every two
people up to `--all-pairs` of them, and beyond that only the planted pairs.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import gpuga
from benchmarks.association import quietly
from benchmarks.common import options, report, timed
from gpuga.arrays import blocks, texts
from gpuga.genotypes import Features, Samples, Variants
from gpuga.hardware import thread_limit
from gpuga.io.formats.plink import write_bed
from gpuga.prepare.structure import find_structure
from gpuga.settings import Covariates
from gpuga.work import Checkpoints


def planted(people):
    """Return [2, pair] people, both of one population."""
    pairs = np.random.default_rng(0).permutation(people // 2)[: people // 20 * 2].reshape(2, -1)
    return 2 * pairs + np.arange(pairs.shape[1]) % 2


def drawn(rng, people, variants):
    pairs = planted(people)
    siblings, sharing = rng.random(pairs.shape[1]) < 0.3, rng.normal(0.5, 0.06, pairs.shape[1])
    for block in blocks(variants, people):
        count = block.stop - block.start
        shares = rng.uniform(0.02, 0.5, (count, 1))
        shares = np.tile(rng.beta(49 * shares, 49 * (1 - shares), (count, 2)), people // 2)
        alleles = rng.integers(2**16, size=(2, count, people), dtype=np.uint16) < 2**16 * shares
        for own, chance in zip(alleles, (sharing, sharing * siblings), strict=True):
            copied = rng.random((count, len(chance))) < chance
            own[:, pairs[0]] = np.where(copied, own[:, pairs[1]], own[:, pairs[0]])
        yield alleles.sum(axis=0, dtype=np.int8)


def write_cohort(folder, people, variants):
    rng, ids, at = np.random.default_rng(people), texts(range(1, people + 1)), np.arange(variants)
    chromosomes = texts(1 + 22 * at // variants)
    sites = Variants.of(texts(f"v{each}" for each in at), chromosomes, 10_000 * (at + 1), "A", "G")
    streams = [(folder / f"cohort.{ending}").open("wb") for ending in ("bed", "bim", "fam")]
    status, calls = rng.integers(1, 3, people), drawn(rng, people, variants)
    write_bed(streams, Samples(ids, ids), status, sites, calls)
    for each in streams:
        each.close()


def families_of(bed):
    cohort = gpuga.read(bed)
    features, autosomal = Features.complete(cohort.calls), np.ones(len(cohort.variants), bool)
    given = cohort.families, Covariates(pcs=0), Checkpoints()
    with thread_limit(2):
        return find_structure(cohort, features, autosomal, *given).families


def measure(people, variants, all_pairs):
    with tempfile.TemporaryDirectory() as name:
        write_cohort(folder := Path(name), people, variants)
        ours, families = timed(lambda: families_of(folder / "cohort.bed"))
        words = "plink2 --bfile cohort --make-king-table --king-table-filter 0.11 --threads 2"
        if not all_pairs:
            listed = 1 + planted(people).repeat(2, axis=0).T
            np.savetxt(folder / "pairs", listed, "%d", header="FID1 IID1 FID2 IID2", comments="#")
            words += " --king-table-subset pairs"
        theirs = timed(lambda: quietly(folder, *words.split()))[0]
        pairs = pd.read_csv(folder / "plink2.kin0", sep="\t")
    found = families[pairs["IID1"] - 1] == families[pairs["IID2"] - 1]
    return {
        "people": people,
        "gpuga, s": ours,
        "PLINK, s": theirs if all_pairs else None,
        "pairs above 0.11": len(pairs),
        "found": int(found.sum()),
    }


def main():
    given = options(__doc__, people=[10_000, 50_000, 200_000], variants=12_000, all_pairs=10_000)
    gpuga.scan(gpuga.simulate(samples=200, variants=1200).cohort, scan={"top": 0})  # compiles
    rows = [measure(each, given.variants, each <= given.all_pairs) for each in given.people]
    report(given.json, relatives=rows)


if __name__ == "__main__":
    main()
