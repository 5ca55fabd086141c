"""The loci and interactions that `scan` finds in real traits, beside a plain forward search.

`yeast` counts the forward search's loci, at a 5% permutation threshold, that a locus of gpuga's has
an r2 of 0.2 with. The peer's interactions are the pairs of its loci that pass Bonferroni's test
with robust errors, at the share of the 5% that gpuga gives the pairs of loci. `halves` finds
interactions in half of the strains, and takes their signs in the rest. `coats` scans the mice for
black coats.
"""

import itertools

import numpy as np
from scipy import special
from threadpoolctl import threadpool_limits

import gpuga
from benchmarks import real_traits
from benchmarks.common import in_parallel, options, report

ONE_THREAD = {"backend": "cpu", "threads": 1}
LOCI_SHARE = 0.0435 * 0.4


def unit_columns(values):
    centred = values - values.mean(axis=0)
    return centred / np.linalg.norm(centred, axis=0).clip(1e-6)


def forward_search(columns, y):
    rng = np.random.default_rng(0)
    shuffled = unit_columns(rng.permuted(np.tile(y, (1000, 1)), axis=1).T).astype(np.float32)
    needed, chosen, left = np.quantile(abs(columns.T @ shuffled).max(axis=0), 0.95), [], columns
    y = y - y.mean()
    while (r := abs(unit_columns(left).T @ unit_columns(y))).max() > needed:
        chosen.append(int(r.argmax()))
        axis = unit_columns(left[:, chosen[-1]])
        y, left = y - axis * (axis @ y), left - np.outer(axis, axis @ left)
        left[:, np.linalg.norm(left, axis=0) < 1e-2] = 0
    return chosen


def robust_z(mains, members, y):
    """Return that of the members' product, beyond some main effects and its smaller products."""
    subsets = (itertools.combinations(members.T, n) for n in range(1, members.shape[1] + 1))
    products = [np.prod(each, axis=0) for each in itertools.chain(*subsets)]
    design = np.column_stack([np.ones(len(y)), mains, *map(unit_columns, products)])
    influence = np.linalg.pinv(design, 1e-5)
    # HC3. Uncorrected, two neighbours with one recombinant would have an error of zero.
    leverages = (design * influence.T).sum(axis=1)
    residuals = (y - design @ (influence @ y)) / (1 - leverages).clip(1e-9)
    errors = influence[-1] * np.where(leverages < 0.999, residuals, y.std())
    return influence[-1] @ y / np.linalg.norm(errors)


def interactions(result):
    return [each for each in result.findings + result.scale_dependent if each.members[1:]]


def yeast(name):
    cohort = real_traits.read(name)
    result = gpuga.scan(cohort, **ONE_THREAD)
    columns, y = unit_columns(real_traits.filled(cohort)), cohort.trait.values
    with threadpool_limits(1):
        theirs = forward_search(columns, y)
        pairs = list(itertools.combinations(theirs, 2))
        z = [robust_z(columns[:, theirs], columns[:, each], y) for each in pairs]
    r2 = (columns[:, theirs].T @ columns[:, cohort.variants.find(result.loci)]) ** 2
    return {
        "trait": name,
        "loci": len(result.loci),
        "the peer's loci": len(theirs),
        "of which found": int((r2.max(axis=1, initial=0) > 0.2).sum()),
        "interactions": len(interactions(result)),
        "of which scale-dependent": len(result.scale_dependent),
        "the peer's interactions": int(sum(2 * special.ndtr(-np.abs(z)) * len(pairs) < LOCI_SHARE)),
    }


def halves(name):
    cohort = real_traits.read(name)
    columns, y = unit_columns(real_traits.filled(cohort)), cohort.trait.values
    first, second = map(np.sort, np.array_split(np.random.default_rng(0).permutation(len(y)), 2))
    result, same = gpuga.scan(cohort.with_samples(first), **ONE_THREAD), []
    mains = columns[:, cohort.variants.find(result.loci)]
    for members in (
        columns[:, cohort.variants.find(each.members)] for each in interactions(result)
    ):
        z = [robust_z(mains[half], members[half], y[half]) for half in (first, second)]
        same.append(z[0] * z[1] > 0)
    return {"trait": name, "interactions": len(same), "with the same sign": int(sum(same))}


def coats():
    cohort = real_traits.read("mice:weight")
    coat = real_traits.columns("mice", cohort)["coat"]
    result = gpuga.scan(real_traits.with_status(cohort, coat == "black"), **ONE_THREAD)
    for each in (each for each in result.findings if each.kind == "interaction"):
        chromosomes = cohort.variants.chromosomes[cohort.variants.find(each.members)]
        yield {"interaction": each.name, "chromosomes": " and ".join(chromosomes), "p": each.p}


def with_total(rows):
    return [
        *rows,
        {"trait": "all"} | {key: sum(row[key] for row in rows) for key in [*rows[0]][1:]},
    ]


def main():
    parts, traits = ["yeast", "halves", "coats"], real_traits.names("yeast")
    given = options(__doc__, parts=parts, traits=traits, workers=2)
    traits = [(name,) for name in given.traits]
    jobs = {
        "yeast": lambda: with_total(in_parallel(yeast, traits, given.workers)),
        "halves": lambda: with_total(in_parallel(halves, traits, given.workers)),
        "coats": lambda: list(coats()),
    }
    report(given.json, **{part: jobs[part]() for part in given.parts})


if __name__ == "__main__":
    main()
