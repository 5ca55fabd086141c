"""False alarms: how often cohorts with no genetic effect give `signal`, a locus or a small p."""

import numpy as np

import gpuga
from benchmarks.common import in_parallel, options, report, share

NULL = {"samples": 300, "variants": 60, "interactions": 0}
KINDS = {
    "plain": {"case_fraction": 0.4},
    "two populations": {"variants": 1300, "fst": 0.1},
    "sibships": {"sibship": 3},
    "undeclared sibships": {"sibship": 3, "variants": 900},
    "differential missingness": {"missing": 0.01, "case_missing": 0.4},
}
SMALL_SEARCH = {"population": 40, "patience": 3, "max_size": 3}


def null_cohort(kind, seed):
    cohort = gpuga.simulate(**NULL | KINDS[kind], seed=seed).cohort
    return gpuga.from_arrays(cohort.genotypes(), cohort.status) if "undeclared" in kind else cohort


def replicate(kind, seed, **settings):
    defaults = {"backend": "cpu", "threads": 1, "validation": {"baselines": False}}
    result = gpuga.search(null_cohort(kind, seed), seed=seed, **defaults | settings)
    return {
        "signal": result.signal,
        "locus": bool(result.loci),
        "held_out": result.held_out.balanced_accuracy,
    }


def permutation_p(kind, seed):
    """Validity does not depend on the search's size, so a small one lets many cohorts be tried."""
    validation = {"outer_folds": 0, "folds": 5, "permutations": 19}
    cohort = null_cohort(kind, seed)
    return gpuga.search(
        cohort, seed=seed, backend="cpu", threads=1, ga=SMALL_SEARCH, validation=validation
    ).permutation_p


def main():
    given = options(
        __doc__, cohorts=200, permuted_cohorts=200, first_seed=2000, workers=2, kinds=list(KINDS)
    )
    verdicts, tests = [], []
    for kind in given.kinds:
        jobs = [
            (kind, given.first_seed + number)
            for number in range(max(given.cohorts, given.permuted_cohorts))
        ]
        if rows := in_parallel(replicate, jobs[: given.cohorts], given.workers):
            rates = {
                name: share(sum(row[name] for row in rows), len(rows))
                for name in ("signal", "locus")
            }
            verdicts.append(
                {
                    "null": kind,
                    "cohorts": len(rows),
                    **rates,
                    "mean held out": float(np.mean([row["held_out"] for row in rows])),
                }
            )
        if len(
            p := np.array(in_parallel(permutation_p, jobs[: given.permuted_cohorts], given.workers))
        ):
            tests.append(
                {"null": kind, "cohorts": len(p)}
                | {f"p <= {level}": share((p <= level).sum(), len(p)) for level in (0.05, 0.1, 0.5)}
            )
        print(*verdicts[-1:], *tests[-1:], sep="\n", flush=True)
    report(given.json, verdicts=verdicts, permutations=tests)


if __name__ == "__main__":
    main()
