"""`score_sets` on one core, beside the literal method on scikit-learn's SVC.

Set sizes are 1 to 10 equally, 40% are cases, nothing is cached, and every fold is solved.
To time AVX2 on a processor that has more, set NUMBA_CPU_NAME=haswell and
NUMBA_CPU_FEATURES=+avx,+avx2,+fma,+popcnt,+bmi,+bmi2.
"""

from threadpoolctl import threadpool_limits

import gpuga
from benchmarks.common import options, random_cohort, random_sets, report, timed

VARIANTS = 835


def measure(people):
    genotypes, status = random_cohort(people, VARIANTS, people)
    literal_sets, fused_sets = (50, 5000) if people < 2000 else (10, 300)
    sets = random_sets(fused_sets, VARIANTS, range(1, 11), 0)

    def per_set(backend, count, threads, repeats):
        gpuga.score_sets(genotypes[:100], status[:100], [[0]], backend=backend)
        seconds, counts = timed(
            lambda: gpuga.score_sets(
                genotypes, status, sets[:count], backend=backend, threads=threads
            ),
            repeats,
        )
        return 1e3 * seconds / count, counts

    literal, expected = per_set("reference", literal_sets, 1, 1)
    (one, counts), (two, again) = (per_set("cpu", fused_sets, threads, 3) for threads in (1, 2))
    return {
        "people": people,
        "scikit-learn, ms a set": literal,
        "gpuga, ms a set": one,
        "ratio": literal / one,
        "two threads over one": one / two,
        "identical on two": bool((counts == again).all()),
        "mean gap in accuracy": float(
            abs((counts[:literal_sets] - expected)[:, ::2].sum(axis=1)).mean() / people
        ),
    }


def main():
    given = options(__doc__, people=[503, 5000])
    with threadpool_limits(1):
        report(given.json, score_sets=[measure(people) for people in given.people])


if __name__ == "__main__":
    main()
