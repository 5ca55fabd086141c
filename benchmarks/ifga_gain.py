"""What the genetic algorithm adds: the same searches with `terms.ifga` on and off.

Risk in 3,000 people depends on whether an odd number of four to six variants are heterozygous.
With allele frequencies near 0.5 no smaller set shows anything, and with lower ones the smaller sets
have weak effects. A set is found if one significant term holds exactly its members.
"""

import itertools

import numpy as np

import gpuga
from benchmarks.common import in_parallel, options, report
from benchmarks.diseases import PEOPLE, draw

SETS = [(4, 0.5, 1.2), (4, 0.25, 1.2), (5, 0.22, 1.6), (6, 0.2, 2.0)]
"""Each one's size, allele frequency and log odds ratio."""


def found(size, frequency, effect, variants, seed):
    def effects(maker):
        calls = [maker.variant(frequency, frequency) for _ in range(size)]
        return effect * (np.equal(calls, 1).sum(axis=0) % 2)

    drawn = draw(effects, seed, PEOPLE, variants)
    cohort = gpuga.from_arrays(drawn.genotypes, drawn.outcome)
    causal = {f"x{at}" for at in drawn.causal}
    settings = {"seed": seed, "backend": "cpu", "threads": 1, "validation": {"outer_folds": 0}}
    results = (gpuga.search(cohort, terms={"ifga": on}, **settings) for on in (True, False))
    return [any(set(term.members) == causal for term in each.significant_terms) for each in results]


def main():
    given = options(__doc__, seeds=20, first_seed=1000, variants=[30, 300], workers=2)
    seeds, rows = range(given.first_seed, given.first_seed + given.seeds), []
    for (size, frequency, effect), variants in itertools.product(SETS, given.variants):
        jobs = [(size, frequency, effect, variants, seed) for seed in seeds]
        with_it, without = np.mean(in_parallel(found, jobs, given.workers), axis=0)
        row = {"members": size, "frequency": frequency, "variants": variants}
        rows.append(row | {"with IFGA": with_it, "without": without})
    report(given.json, found=rows)


if __name__ == "__main__":
    main()
