"""How well the default model predicts new people, beside a lasso and two boosted models.

Each tool is fitted on 3,000 people and 1,000 variants, and tested on 6,000 more. A score is the
AUC, or for a quantitative trait R2; the share is of the true model's score above chance. A false
marker is one in LD with no causal variant. The lasso's penalty and LightGBM's depth and rounds are
tuned by cross-validation, and the EBM gets the variants that pass at a false discovery rate of 0.3.
The defaults were chosen on seeds below 1,000. Needs the `peers` extra.
"""

import warnings

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control
from sklearn.linear_model import LassoCV, LogisticRegression, LogisticRegressionCV
from sklearn.metrics import r2_score, roc_auc_score
from threadpoolctl import threadpool_limits

import gpuga
from benchmarks.common import in_parallel, options, report, timed
from benchmarks.diseases import PEOPLE, SCENARIOS, draw

OLD, NEW = slice(PEOPLE), slice(PEOPLE, None)


def cohort_of(drawn, people):
    columns = None if drawn.smoker is None else {"smoker": drawn.smoker[people].astype(int)}
    return gpuga.from_arrays(drawn.genotypes[people], drawn.outcome[people], columns=columns)


def with_gpuga(drawn, seed, outer_folds=0, ifga=True):
    result = gpuga.search(
        cohort_of(drawn, OLD),
        exposures=[] if drawn.smoker is None else ["smoker"],
        validation={"outer_folds": outer_folds, "baselines": False},
        terms={"ifga": ifga},
        seed=seed,
        backend="cpu",
        threads=1,
    )
    predicted = gpuga.predict(result, cohort_of(drawn, NEW), ambiguous="as_written", threads=1)
    scores, by_genome = predicted.tables["predictions"][["score", "score_genome"]].to_numpy().T
    members = {name for term in result.significant_terms for name in term.members} - {"smoker"}
    found = [int(name[1:]) for name in members]
    r2 = np.corrcoef(drawn.genotypes[:, found + drawn.causal].T)[: len(found), len(found) :] ** 2
    more = {"false marker": bool((r2.max(axis=1, initial=0) < 0.02).any())}
    if result.signal and drawn.smoker is None:
        low, high = result.held_out.ci
        more["covered"] = low <= predicted.held_out.value <= high
    more |= {"genome's " + name: each for name, each in figures(drawn, by_genome).items()}
    slopes = {"slope": scores, "genome's slope": by_genome}
    return scores, more | {name: slope(drawn.outcome[NEW], each) for name, each in slopes.items()}


def slope(outcome, scores):
    if outcome.dtype.kind == "i":
        return LogisticRegression(alpha=1e-9).fit(scores[:, None], outcome).coef_[0, 0]
    return np.polyfit(scores, outcome, 1)[0]


def figures(drawn, scores):
    metric, chance = (roc_auc_score, 0.5) if drawn.outcome.dtype.kind == "i" else (r2_score, 0)
    own, true = (metric(drawn.outcome[NEW], each) for each in (scores, drawn.truth[NEW]))
    return {"score": own, "share": (own - chance) / (true - chance)}


def columns_of(drawn):
    columns = drawn.genotypes if drawn.smoker is None else np.c_[drawn.genotypes, drawn.smoker]
    return columns.astype(np.float32)


def with_lasso(drawn, seed):
    columns = columns_of(drawn)
    columns = (columns - columns[OLD].mean(axis=0)) / columns[OLD].std(axis=0).clip(1e-6)
    if drawn.outcome.dtype.kind == "f":
        model = LassoCV(alphas=np.geomspace(0.1, 0.015, 8), cv=3)
        return model.fit(columns[OLD], drawn.outcome[OLD]).predict(columns[NEW]), {}
    costs = np.geomspace(0.008, 0.04, 5)
    model = LogisticRegressionCV(
        Cs=costs, l1_ratios=[1], solver="liblinear", cv=3, scoring="neg_log_loss"
    )
    return model.fit(columns[OLD], drawn.outcome[OLD]).decision_function(columns[NEW]), {}


def with_lightgbm(drawn, seed):
    import lightgbm

    columns, binary = columns_of(drawn), drawn.outcome.dtype.kind == "i"
    data, tried = lightgbm.Dataset(columns[OLD], drawn.outcome[OLD]), []
    for depth in 1, 2, 4:
        chosen = {"objective": "binary" if binary else "l2", "max_depth": depth, "seed": seed}
        chosen |= {"learning_rate": 0.1 / depth**0.5, "verbose": -1, "num_threads": 1}
        stop = [lightgbm.early_stopping(25, verbose=False)]
        losses, _ = lightgbm.cv(
            chosen, data, 600, nfold=3, stratified=binary, callbacks=stop
        ).values()
        tried.append((losses[-1], len(losses), chosen))
    _, rounds, chosen = min(tried, key=lambda each: each[0])
    return lightgbm.train(chosen, data, rounds).predict(columns[NEW]), {}


def with_ebm(drawn, seed):
    """It gets only the best columns alone, since it would fit the noise of all the others."""
    from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor
    from sklearn.feature_selection import f_regression

    columns, binary = columns_of(drawn), drawn.outcome.dtype.kind == "i"
    p = f_regression(columns[OLD], drawn.outcome[OLD])[1]
    columns = columns[:, np.argsort(p)[: max(4, (false_discovery_control(p) < 0.3).sum())]]
    kind = ExplainableBoostingClassifier if binary else ExplainableBoostingRegressor
    model = kind(interactions=10, outer_bags=4, n_jobs=1, random_state=seed)
    model.fit(columns[OLD], drawn.outcome[OLD])
    return (model.decision_function if binary else model.predict)(columns[NEW]), {}


TOOLS = {
    "gpuga": with_gpuga,
    "gpuga, nested": lambda drawn, seed: with_gpuga(drawn, seed, outer_folds=5),
    "gpuga without IFGA": lambda drawn, seed: with_gpuga(drawn, seed, ifga=False),
    "lasso": with_lasso,
    "LightGBM": with_lightgbm,
    "EBM": with_ebm,
}


def replicate(tool, scenario, seed):
    drawn = draw(SCENARIOS[scenario], seed, name=scenario)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        seconds, (scores, more) = timed(lambda: TOOLS[tool](drawn, seed))
    row = {"scenario": scenario, "tool": tool, "true": figures(drawn, drawn.truth[NEW])["score"]}
    return row | figures(drawn, scores) | {"seconds": seconds} | more


def main():
    tools = [name for name in TOOLS if name != "gpuga, nested"]
    counts = {"seeds": 20, "peer_seeds": 20, "first_seed": 1000, "workers": 2}
    given = options(__doc__, **counts, tools=tools, scenarios=list(SCENARIOS))
    jobs = [
        (tool, scenario, given.first_seed + at)
        for scenario in given.scenarios
        for tool in given.tools
        for at in range(given.seeds if tool == "gpuga" else given.peer_seeds)
    ]
    runs = pd.DataFrame(in_parallel(replicate, jobs, given.workers))
    runs["seed"] = [seed for *_, seed in jobs]
    own = runs[runs["tool"] == given.tools[0]].drop(columns=["tool", "seed"]).set_index("scenario")
    shared = runs[runs["seed"] < given.first_seed + given.peer_seeds]
    report(
        given.json,
        first_tool=own.astype(float)
        .groupby("scenario", sort=False)
        .mean()
        .reset_index()
        .to_dict("records"),
        on_the_peers_seeds=shared.pivot_table("score", "scenario", "tool", sort=False)
        .reset_index()
        .to_dict("records"),
        seconds=[runs.groupby("tool", sort=False)["seconds"].mean().to_dict()],
    )


if __name__ == "__main__":
    main()
