"""How often `scan` and `search` report an interaction where variants act only alone.

Every row has large main effects and something that can imitate an interaction. The mice keep every
fifth variant and the yeast every hundredth, and their causal loci are among those left out. The
simulated rows have 2,000 people and 60 variants. A search has no outer folds.
"""

from functools import cache, partial

import numpy as np
from scipy import special

import gpuga
from benchmarks import null_cohorts, real_traits
from benchmarks.common import in_parallel, options, report, share

PEOPLE, VARIANTS = 2000, 60


@cache
def real(name):
    cohort = real_traits.read(name)
    counts = real_traits.filled(cohort)
    return cohort, (counts - counts.mean(axis=0)) / counts.std(axis=0)


def untyped(name, step, loci, explained, rng):
    cohort, columns = real(name)
    left_out = np.flatnonzero(np.arange(columns.shape[1]) % step)
    parts = [
        columns[:, rng.choice(left_out, loci)] @ rng.choice([-1.0, 1], loci),
        columns @ rng.normal(size=columns.shape[1]).astype(np.float32),
        rng.normal(size=len(columns)),
    ]
    shares = explained, 0.25, 0.75 - explained
    trait = sum(each / each.std() * part**0.5 for each, part in zip(parts, shares, strict=True))
    return real_traits.with_trait(cohort.with_variants(np.arange(0, columns.shape[1], step)), trait)


def additive(rng):
    """Return genotypes, and what four loci add to a trait whose noise has a variance of 1."""
    genotypes = rng.binomial(2, rng.uniform(0.15, 0.5, VARIANTS), (PEOPLE, VARIANTS))
    values = genotypes[:, :4] @ [0.8, 0.6, 0.5, 0.3]
    return genotypes, values - values.mean(), rng.normal(size=PEOPLE)


def spread_by_variant(rng):
    genotypes, values, noise = additive(rng)
    return gpuga.from_arrays(genotypes, values + noise * 1.7 ** genotypes[:, rng.choice([0, 9])])


def rescaled(transform, rng):
    genotypes, values, noise = additive(rng)
    return gpuga.from_arrays(genotypes, transform(values + noise))


def exposure_with_ancestry(rng):
    home = rng.integers(2, size=PEOPLE)
    genotypes = rng.binomial(2, null_cohorts.population_frequencies(rng, 2, 300)[home])
    exposed = rng.random(PEOPLE) < 0.2 + 0.5 * home
    trait = genotypes[:, :2] @ [0.4, 0.3] + home + exposed * (0.5 + home) + rng.normal(size=PEOPLE)
    return gpuga.from_arrays(genotypes, trait, columns={"exposure": exposed.astype(int)})


def spread_by_exposure(rng):
    genotypes, values, noise = additive(rng)
    exposed = (rng.random(PEOPLE) < 0.25).astype(int)
    trait = values + exposed + noise * (1 + 1.5 * exposed)
    return gpuga.from_arrays(genotypes, trait, columns={"exposure": exposed})


def batches(rng):
    """A batch that is mostly cases misreads a fifth of the heterozygotes at ten variants."""
    genotypes, values, _ = additive(rng)
    status = rng.random(PEOPLE) < special.expit(values)
    batch = rng.random(PEOPLE) < np.where(status, 0.65, 0.35)
    misread = batch[:, None] & (rng.random((PEOPLE, 10)) < 0.2)
    genotypes[:, -10:][misread & (genotypes[:, -10:] == 1)] = 0
    return gpuga.from_arrays(genotypes, status)


KINDS = {
    "mice, one large untyped locus": partial(untyped, "mice:bmi", 5, 1, 0.3),
    "mice, ten untyped loci": partial(untyped, "mice:bmi", 5, 10, 0.3),
    "yeast, one large untyped locus": partial(untyped, "yeast:YNB", 100, 1, 0.4),
    "yeast, ten untyped loci": partial(untyped, "yeast:YNB", 100, 10, 0.4),
    "a variant changes the spread": spread_by_variant,
    "additive on the log scale": partial(rescaled, np.exp),
    "mostly zeros": partial(rescaled, lambda latent: (latent - 1).clip(0)),
    "a threshold on a liability": partial(rescaled, lambda latent: latent > 1),
    "an exposure goes with ancestry": exposure_with_ancestry,
    "an exposure changes the spread": spread_by_exposure,
    "batches with different errors": batches,
}
COMMANDS = {
    "scan": partial(gpuga.scan, scan={"top": 100}),
    "search": partial(gpuga.search, validation={"outer_folds": 0}),
}


def has_false_interaction(command, kind, seed):
    cohort = KINDS[kind](np.random.default_rng(seed))
    exposures = ["exposure"] * ("exposure" in cohort.samples.columns)
    result = COMMANDS[command](cohort, exposures=exposures, backend="cpu", threads=1)
    return any(each.kind == "interaction" for each in result.findings)


def main():
    counts = {"scans": 200, "searches": 200, "first_seed": 5000, "workers": 2}
    given = options(__doc__, **counts, kinds=list(KINDS))
    rows, pooled = [], {"scan": [], "search": []}
    for kind in given.kinds:
        rows.append({"null": kind})
        for command, count in ("scan", given.scans), ("search", given.searches):
            jobs = [(command, kind, given.first_seed + at) for at in range(count)]
            pooled[command] += (found := in_parallel(has_false_interaction, jobs, given.workers))
            rows[-1] |= {command: share(sum(found), count)} if count else {}
        print(rows[-1], flush=True)
    totals = {name: share(sum(each), len(each)) for name, each in pooled.items() if each}
    report(given.json, false_interactions=[*rows, {"null": "pooled"} | totals])


if __name__ == "__main__":
    main()
