"""How well the genome's predictor does on real traits, beside GBLUP, a lasso, RKHS and LightGBM.

All get the same five random folds, and the figure is R2 over all held-out people. gpuga's is that
of `score_with_ancestry`. GBLUP's heritability, and RKHS's too with its bandwidth, are fitted by
maximum likelihood. The lasso's penalty comes from three inner folds, and LightGBM's depth and
rounds from a held-back fifth; to save time, those two get one of each run of variants that have an
r2 over 0.98. Finished runs are kept in `--cache`. Needs the `peers` extra.
"""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LassoCV
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold
from threadpoolctl import threadpool_limits

import gpuga
from benchmarks import real_traits
from benchmarks.common import in_parallel, options, report

RATIOS = np.geomspace(0.01, 100, 60)[:, None]


def standardised(cohort):
    counts = real_traits.filled(cohort)
    return (counts - counts.mean(axis=0)) / counts.std(axis=0).clip(1e-6)


def distinct(cohort):
    columns, kept = standardised(cohort).T.copy(), [0]
    for at, column in enumerate(columns):
        if np.mean(column * columns[kept[-1]]) ** 2 <= 0.98:
            kept.append(at)
    return columns[kept].T


def by_best_kernel(kernels, y, train, test):
    fits, centred = [], y[train] - y[train].mean()
    for kernel in kernels:
        values, vectors = np.linalg.eigh(kernel[np.ix_(train, train)])
        along, spreads = centred @ vectors, 1 + RATIOS * values.clip(0)
        deviances = len(train) * np.log((along**2 / spreads).sum(axis=1))
        best = (deviances := deviances + np.log(spreads).sum(axis=1)).argmin()
        weights = RATIOS[best] * vectors @ (along / spreads[best])
        fits.append((deviances[best], kernel[np.ix_(test, train)] @ weights))
    return y[train].mean() + min(fits, key=lambda each: each[0])[1]


def gblup(cohort, y):
    columns = standardised(cohort)
    kinship = columns @ columns.T / columns.shape[1]
    return lambda train, test: by_best_kernel([kinship], y, train, test)


def rkhs(cohort, y):
    columns = standardised(cohort)
    products = columns @ columns.T
    distances = products.diagonal() + products.diagonal()[:, None] - 2 * products
    kernels = [np.exp(-rate * distances / distances.mean()) for rate in (0.25, 1, 2.5)]
    return lambda train, test: by_best_kernel(kernels, y, train, test)


def lasso(cohort, y):
    columns = distinct(cohort)
    model = LassoCV(
        alphas=y.std() * np.geomspace(0.2, 0.015, 10),
        cv=KFold(3, shuffle=True, random_state=0),
        tol=3e-3,
    )
    return lambda train, test: model.fit(columns[train], y[train]).predict(columns[test])


def boosted(cohort, y):
    import lightgbm

    columns = distinct(cohort)
    fixed = {"learning_rate": 0.06, "feature_fraction": 0.2, "verbose": -1, "num_threads": 1}

    def fit(train, test):
        data, tried = lightgbm.Dataset(columns[train], y[train], params=fixed).construct(), []
        back = np.arange(len(train)) % 5 == 0
        fitting, held = (data.subset(np.flatnonzero(each).tolist()) for each in (~back, back))
        for chosen in (fixed | {"max_depth": depth} for depth in (2, 4)):
            stop = [lightgbm.early_stopping(30, verbose=False)]
            model = lightgbm.train(chosen, fitting, 600, valid_sets=[held], callbacks=stop)
            tried.append((model.best_score["valid_0"]["l2"], model.best_iteration, chosen))
        _, rounds, chosen = min(tried, key=lambda each: each[0])
        return lightgbm.train(chosen, data, rounds).predict(columns[test])

    return fit


def with_gpuga(cohort, y):
    def fit(train, test):
        result = gpuga.search(
            cohort.with_samples(train), validation={"outer_folds": 0}, backend="cpu", threads=1
        )
        predicted = gpuga.predict(result, cohort.with_samples(test), ambiguous="as_written")
        return predicted.tables["predictions"]["score_with_ancestry"]

    return fit


TOOLS = {"gpuga": with_gpuga, "GBLUP": gblup, "lasso": lasso, "RKHS": rkhs, "LightGBM": boosted}


def cross_validate(tool, trait, seed, cache):
    cohort, path = real_traits.read(trait), Path(cache, f"{tool} {trait} {seed}.npy")
    y = cohort.trait.values
    if not path.exists():
        predicted = np.zeros(len(y))
        with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
            fit = TOOLS[tool](cohort, y)
            for train, test in KFold(5, shuffle=True, random_state=seed).split(y):
                predicted[test] = fit(train, test)
        np.save(path, predicted)
    predicted = np.load(path)
    slope = np.polyfit(predicted, y, 1)[0]
    return {"trait": trait, "tool": tool, "r2": r2_score(y, predicted), "slope": slope}


def main():
    kept = {"cache": "runs/benchmarks/real_prediction", "seed": 1000, "workers": 2}
    given = options(__doc__, **kept, tools=list(TOOLS), traits=real_traits.names())
    Path(given.cache).mkdir(parents=True, exist_ok=True)
    jobs = [(tool, name, given.seed, given.cache) for tool in given.tools for name in given.traits]
    runs = pd.DataFrame(in_parallel(cross_validate, jobs, given.workers))
    table = runs.pivot_table("r2", "trait", "tool", sort=False)
    table["best peer"] = table.drop(columns="gpuga", errors="ignore").max(axis=1)
    table["gpuga's slope"] = runs[runs["tool"] == "gpuga"].set_index("trait")["slope"]
    means = table.groupby(lambda name: name.split(":")[0], sort=False).mean()
    means.loc["all"] = table.mean()
    traits, sets = (each.reset_index().to_dict("records") for each in (table, means))
    report(given.json, traits=traits, sets=sets)


if __name__ == "__main__":
    main()
