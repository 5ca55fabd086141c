"""False alarms: how often cohorts with no genetic effect give `signal`, a locus or a pair.

In herds, pairs are counted for a polygenic trait, and the rest for a trait that families share.
"""

import tempfile
from functools import partial

import numpy as np
from numpy.random import default_rng

import gpuga
from benchmarks import null_cohorts as made
from benchmarks import real_traits
from benchmarks.common import in_parallel, options, report, share

SMALL = {"samples": 300, "variants": 60, "interactions": 0}
SMALL_SEARCH = {"population": 40, "patience": 3, "max_size": 3}


def simulated(seed, folder, declared=True, **shape):
    cohort = gpuga.simulate(**SMALL | shape, seed=seed).cohort
    return cohort if declared else gpuga.from_arrays(cohort.genotypes(), cohort.status)


def of_arrays(draw, *shape):
    return lambda seed, folder: gpuga.from_arrays(*draw(default_rng(seed), *shape))


def region(seed, folder):
    bed = made.write_bed(folder, *made.populations(default_rng(seed), 2, 3000))
    return gpuga.read(bed, select={"region": "3"})


def herd(seed, folder, declared, polygenic=False):
    rng = default_rng(seed)
    genotypes, family = made.herd(rng)
    status = made.polygenic(rng, genotypes) if polygenic else made.family_effect(rng, family)
    return gpuga.read(made.write_bed(folder, genotypes, status, family if declared else None))


def permuted_wheat(seed, folder):
    cohort = real_traits.read("wheat:yield_1")
    return real_traits.with_trait(cohort, default_rng(seed).permutation(cohort.trait.values))


def cages(seed, folder):
    """Return every fifth variant of the mice, and a trait of which cages share 30%."""
    cohort = real_traits.read("mice:weight")
    cage = real_traits.columns("mice", cohort)["cage"].factorize()[0]
    cohort = cohort.with_variants(np.arange(0, len(cohort.variants), 5))
    return real_traits.with_status(cohort, made.family_effect(default_rng(seed), cage))


def half_the_genome(name, step, seed):
    """Say whether 20 loci on odd chromosomes, with a heritability of 0.5, give one on the rest."""
    cohort, rng = real_traits.read(name), default_rng(seed)
    odd = cohort.variants.chromosomes.astype(int) % 2 == 1
    causal = cohort.with_variants(np.sort(rng.choice(np.flatnonzero(odd), 20, replace=False)))
    genetic = real_traits.filled(causal) @ rng.normal(size=20)
    cohort = real_traits.with_trait(cohort, genetic / genetic.std() + rng.normal(size=len(genetic)))
    typed = np.arange(0, len(odd), step)
    result = gpuga.scan(cohort.with_variants(typed), scan={"top": 0}, backend="cpu", threads=1)
    return not odd[cohort.variants.find(result.loci)].all()


HALVES = {"half of yeast": ("yeast:YNB", 10), "half of mice": ("mice:weight", 5)}
"""A trait's genotypes, of which every so many are kept. A true 5% gives 2.5% in half of them."""
KINDS = {
    "plain": partial(simulated, case_fraction=0.4),
    "two populations": partial(simulated, variants=1300, fst=0.1),
    "sibships": partial(simulated, sibship=3),
    "undeclared sibships": partial(simulated, declared=False, sibship=3, variants=900),
    "differential missingness": partial(simulated, missing=0.01, case_missing=0.4),
    "2% cases": partial(simulated, samples=made.PEOPLE, variants=200, case_fraction=0.02),
    **{
        f"{count} populations, {variants} variants": of_arrays(made.populations, count, variants)
        for count in (2, 5)
        for variants in (50, 200, 800)
    },
    "selected region": region,
    "cline": of_arrays(made.cline, 200),
    "20 sites": of_arrays(made.populations, 20, 800),
    "real LD": of_arrays(made.real_ld, 400),
    "skewed trait": of_arrays(made.skewed_trait, 200),
    "risk by sex, with X": lambda seed, folder: gpuga.read(made.by_sex(default_rng(seed), folder)),
    "herd": partial(herd, declared=True),
    "undeclared herd": partial(herd, declared=False),
    "permuted wheat": permuted_wheat,
    "mice's cages": cages,
}


def null_cohort(kind, seed, **more):
    with tempfile.TemporaryDirectory() as folder:
        return KINDS[kind](seed, folder, **more)


def scanned(kind, seed):
    """Say whether a scan reports any locus, and any pair."""
    scan = partial(gpuga.scan, backend="cpu", threads=1)
    if "herd" in kind:
        loci = scan(null_cohort(kind, seed), scan={"top": 0})
        pairs = scan(null_cohort(kind, seed, polygenic=True), scan={"top": 10})
    else:
        loci = pairs = scan(null_cohort(kind, seed), scan={"top": 10})
    return bool(loci.loci), bool(pairs.pair_scan.significant)


def signal(kind, seed):
    """Say whether a default search reports a signal from the markers, and from the genome."""
    settings = {"backend": "cpu", "threads": 1, "validation": {"baselines": False}}
    result = gpuga.search(null_cohort(kind, seed), seed=seed, **settings)
    return result.signal, result.signal_genome


def permutation_p(kind, seed):
    """Validity does not depend on the search's size, so a small one lets many cohorts be tried."""
    validation = {"outer_folds": 0, "folds": 5, "permutations": 19}
    cohort = null_cohort(kind, seed)
    return gpuga.search(
        cohort, seed=seed, backend="cpu", threads=1, ga=SMALL_SEARCH, validation=validation
    ).permutation_p


def main():
    counts = {"scans": 200, "searches": 200, "permuted": 200}
    given = options(__doc__, **counts, first_seed=2000, workers=2, kinds=[*KINDS, *HALVES])
    rows = []
    for kind in given.kinds:
        if kind in HALVES:
            jobs = [(*HALVES[kind], given.first_seed + at) for at in range(given.scans)]
            false = in_parallel(half_the_genome, jobs, given.workers)
            rows.append({"null": kind, "locus": share(sum(false), len(false))})
            print(rows[-1], flush=True)
            continue
        scans, signals, p = (
            np.array(
                in_parallel(
                    job, [(kind, given.first_seed + at) for at in range(count)], given.workers
                )
            )
            for job, count in (
                (scanned, given.scans),
                (signal, given.searches),
                (permutation_p, given.permuted),
            )
        )
        alarms = dict(zip(("locus", "pair"), scans.T, strict=False))
        alarms |= dict(zip(("signal", "genome's signal"), signals.T, strict=False))
        alarms |= {f"p <= {level}": p <= level for level in (0.05, 0.1, 0.5)}
        rows.append(
            {"null": kind}
            | {name: share(each.sum(), len(each)) for name, each in alarms.items() if len(each)}
        )
        print(rows[-1], flush=True)
    report(given.json, false_alarms=rows)


if __name__ == "__main__":
    main()
