"""Every verb and Python entry point, on cohorts of many shapes: time, memory and where time went.

Each command is a new process, and a cold one has no compiled kernels on disk. The Python calls of
a cohort share one process that has already run them all on a small cohort, so their memory
includes the libraries and the cohort. `score_sets` is also timed over a grid of C and gamma.
"""

import itertools
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import gpuga
from benchmarks.common import in_parallel, options, random_cohort, random_sets, report, timed
from benchmarks.designs import DESIGNS
from benchmarks.watch import Watch, watched_command
from gpuga.schema import flatten

MAIN_EFFECTS = {"interactions": 0, "main_effects": 4}
COHORTS = {
    "tiny": {"samples": 200, "variants": 20},
    "rare": {"samples": 4000, "variants": 3000, "case_fraction": 0.05, "min_maf": 0.002},
    "linked": {"samples": 1500, "variants": 30_000, "ld": 0.95, "block": 40, "missing": 0.04},
    "structured": {"samples": 3000, "variants": 10_000, "fst": 0.02, "sibship": 2} | MAIN_EFFECTS,
    "tall": {"samples": 50_000, "variants": 300, "case_fraction": 0.1} | MAIN_EFFECTS,
    "trait": {"samples": 6000, "variants": 4000, "trait": "quantitative", "ld": 0.5} | MAIN_EFFECTS,
    "wide": {"samples": 400, "variants": 500_000, "case_fraction": 0.3, "missing": 0.002},
}
SIZES_OF_DESIGNS = {"small designs": (300, 200), "large designs": (6000, 8000)}
"""People and variants, for several traits, exposures, X, trios, dosages and a cross."""
WITH_COVARIATES = ("structured", "tall")
ESTIMATORS = {gpuga.TermClassifier: 1000, gpuga.BoostModeSVC: 10, gpuga.SubgroupSVC: 100}
"""Each with the number of variants that it is given."""
KERNELS = list(itertools.product((0.1, 1.0, 100.0), (0.05, 0.5, 2.0)))


def write_covariates(bed):
    """Write an age and a site that both shift with status."""
    cohort = gpuga.read(bed, select={"region": "1:1-50000"})
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(2, len(cohort.status))) + 0.4 * cohort.status
    sites = np.array(list("abcdef"))[np.digitize(noise[1], [-1, -0.4, 0, 0.4, 1])]
    columns = {"IID": cohort.samples.iids, "age": (50 + 9 * noise[0]).round(), "site": sites}
    pd.DataFrame(columns).to_csv(bed.with_name("covariates.csv"), index=False)


def commands(name, folder, cold):
    """Yield the name and the watch of each verb."""
    bed, turns = folder / "simulate/cohort.bed", itertools.count()
    given = [f"input={bed}"]
    if name in WITH_COVARIATES:
        given.append(f"covariates.file={bed.with_name('covariates.csv')}")

    def run(title, verb, *words):
        cache = {"NUMBA_CACHE_DIR": str(folder / f"cache{next(turns)}")} if cold else {}
        out = [] if verb == "doctor" else [f"out={folder / title}"]
        return title, watched_command(verb, *words, *out, env=os.environ | cache)

    shape = [f"{key}={value}" for key, value in COHORTS[name].items()]
    yield run("simulate", "simulate", *shape, "seed=3000")
    if name in WITH_COVARIATES:
        write_covariates(bed)
    yield run("search", "search", *given)
    model = f"model={folder / 'search'}"
    markers = f"markers=[{','.join(gpuga.load(folder / 'search').markers)}]"
    yield run("scan", "scan", *given)
    yield run("evaluate", "evaluate", *given, markers)
    yield run("predict", "predict", given[0], model)
    yield run("replicate", "replicate", *given, model)
    yield run("explain", "explain", *given, model)
    yield run("scan, triples of 300", "scan", *given, "scan.order=3", "select.region=1:1-1500000")
    if name in ("tiny", "rare") and not cold:
        yield run("search predictor=svm", "search", *given, "predictor=svm")
        yield run("search C=100 gamma=0.05", "search", *given, "svm.C=100", "svm.gamma=0.05")
        yield run("search C=0.1 gamma=2", "search", *given, "svm.C=0.1", "svm.gamma=2")
        yield run("search -m, 3 seeds", "search", "-m", *given, "seed=1,2,3")
    if name == "tiny":
        yield run("demo", "demo")
        yield run("doctor", "doctor")


def python_calls(name, folder):
    """Return the name and the row of each Python entry point."""
    rows, bed = [], folder / "simulate/cohort.bed"
    given = {"covariates": {"file": str(bed.with_name("covariates.csv"))}}
    given = given if name in WITH_COVARIATES else {}

    def run(title, function, *arguments, **settings):
        with Watch() as watch:
            outcome = function(*arguments, **settings)
        rows.append((title, watch.row()))
        return outcome

    def run_all(shape, bed, out, given):
        run("simulate", lambda: gpuga.simulate(**shape, seed=3000).cohort)
        cohort = run("read", gpuga.read, bed)
        genotypes, status = cohort.genotypes(), cohort.status
        run("from_arrays", gpuga.from_arrays, genotypes, status)
        result = run("search", gpuga.search, cohort, **given)
        run("Result.save", result.save, out)
        run("load", gpuga.load, out)
        run("scan", gpuga.scan, cohort, **given)
        run("evaluate", gpuga.evaluate, cohort, result.markers, **given)
        run("predict", gpuga.predict, result, cohort)
        run("replicate", gpuga.replicate, result, cohort, **given)
        run("explain", gpuga.explain, cohort, model=result, **given)
        some = genotypes[:, :1000].clip(0)
        sets = random_sets(200, some.shape[1], range(1, 11), 0)
        run("score_sets, 200 sets", gpuga.score_sets, some, status, sets)
        run("MarkerSelector", gpuga.MarkerSelector(random_state=0).fit_transform, some, status)
        for estimator, columns in ESTIMATORS.items():
            model, X = estimator(random_state=0), some[:, :columns]
            run(f"{estimator.__name__}.fit", model.fit, X, status)
            run(f"{estimator.__name__}.predict", model.predict, X)
        if cohort.trait is not None:
            for predictor in "markers", "genome":
                model = gpuga.TermRegressor(predictor=predictor, random_state=0)
                run(f"TermRegressor.fit, {predictor}", model.fit, some, cohort.trait.values)
                run(f"TermRegressor.predict, {predictor}", model.predict, some)

    small = {"samples": 150, "variants": 1500, "missing": 0.01, "ld": 0.3}
    run_all(small, gpuga.simulate(**small, out=folder / "small").bed, folder / "first", {})
    rows.clear()
    run_all(COHORTS[name], bed, folder / "saved", given)
    if name == "tiny":
        run("demo", gpuga.demo)
        run("doctor", gpuga.doctor)
    return rows


def design_calls(design, people, variants):
    """Return the interface, name and row of a scan and a search of one design of study."""
    rows = []
    with tempfile.TemporaryDirectory() as name:
        data, settings = design(np.random.default_rng(3000), Path(name), people, variants)
        words = [f"{key}={value}".replace("'", "") for key, value in flatten(settings).items()]
        for verb in "scan", "search":
            title = f"{verb} of {design.__name__.replace('_', ' ')}"
            watch = watched_command(verb, f"input={data}", *words, f"out={name}/{verb}")
            with Watch() as own:
                getattr(gpuga, verb)(data, **settings)
            rows += [("command", title, watch.row()), ("Python", title, own.row())]
    return rows


def kernel_grid(people, cases, least_maf):
    """Time `score_sets` on one core beside scikit-learn, with sizes 1 to 10 equally."""
    genotypes, status = random_cohort(people, 100, 3000, cases, least_maf)
    sets = random_sets(100, 100, range(1, 11), 0)

    def per_set(backend, count, svm):
        chosen = {"backend": backend, "threads": 1, "svm": svm}
        gpuga.score_sets(genotypes, status, [[0]], **chosen)
        return timed(lambda: gpuga.score_sets(genotypes, status, sets[:count], **chosen))[0] / count

    for C, gamma in KERNELS:
        svm = {"C": C, "gamma": gamma}
        ours, theirs = per_set("cpu", 100, svm), per_set("reference", 10, svm)
        cohort = {"people": people, "cases": f"{cases:.0%}", "least frequency": least_maf}
        yield cohort | svm | {"ms a set": 1e3 * ours, "times scikit-learn": theirs / ours}


def measure(name):
    """Yield each call's interface, name and row."""
    if name in SIZES_OF_DESIGNS:
        for design in DESIGNS:
            yield from design_calls(design, *SIZES_OF_DESIGNS[name])
        return
    for cold in (True, False) if name == "tiny" else (False,):
        with tempfile.TemporaryDirectory() as folder:
            for title, watch in commands(name, Path(folder), cold):
                yield "cold command" if cold else "command", title, watch.row()
            if not cold:
                for title, row in in_parallel(python_calls, [(name, Path(folder))], 1)[0]:
                    yield "Python", title, row


def main():
    given = options(__doc__, cohorts=[*COHORTS, *SIZES_OF_DESIGNS])
    calls, overview = [], {}
    for name in given.cohorts:
        for interface, title, row in measure(name):
            calls.append({"cohort": name, "interface": interface, "call": title} | row)
            seconds = f"{row['seconds']:.2f} s, {row['GB']:.1f} GB"
            overview.setdefault((interface, title), {"interface": interface, "call": title})
            overview[interface, title][name] = seconds
            print(f"{name}, {interface}, {title}: {seconds} ({row['where']})", file=sys.stderr)
    grids = [(200, 0.5, 0.05), (1000, 0.05, 0.005)] * ("tiny" in given.cohorts)
    kernels = [row for each in grids for row in kernel_grid(*each)]
    report(given.json, calls=calls, overview=list(overview.values()), kernels=kernels)


if __name__ == "__main__":
    main()
