"""`search`: the main job."""

from dataclasses import replace
from typing import Any

import numpy as np

from gpuga.backends.choice import resident_for
from gpuga.cohort.cohort import Notes
from gpuga.cohort.study import Study, cohort_weights
from gpuga.errors import SettingsError
from gpuga.ifga.fitness import balanced_accuracy
from gpuga.results.model import store_svm
from gpuga.results.records import Fold, PairScan
from gpuga.results.result import Result
from gpuga.results.summary import not_covered
from gpuga.settings import Searching
from gpuga.validation.baselines import ADDITIVE, baseline_decisions
from gpuga.validation.held_out import SHARED_SEARCH, Figures, Judge, outer_folds
from gpuga.validation.nested import Nested, nested_search
from gpuga.validation.permutation import permutation_test, statistic
from gpuga.work import Runner
from gpuga.workflows.describing import add_marker_evidence, add_single_scan, base_result
from gpuga.workflows.running import run_distributed


def _add_held_out(
    result: Result, study: Study, nested: Nested, judge: Judge, baselines: bool
) -> None:
    result.held_out = judge.figures(nested.decisions)
    result.roc = judge.roc(nested.decisions)
    result.signal = result.held_out.signal
    result.folds = []
    for fold, search in enumerate(nested.searches[:-1]):
        counts = judge.counts(nested.decisions, judge.folds == fold)
        held = float(balanced_accuracy(counts)) if counts[:2].any() and counts[2:].any() else None
        markers = study.cohort.variants.ids[search.best].tolist()
        result.folds.append(Fold(markers, float(balanced_accuracy(search.best_counts)), held))
    if baselines:
        decisions = baseline_decisions(study.filled.planes, nested, judge.folds)
        result.baselines = {name: judge.figures(values) for name, values in decisions.items()}
        result.gain_over_additive = judge.gain(nested.decisions, decisions[ADDITIVE])


def _search(study: Study, settings: Searching, runner: Runner, notes: Notes) -> Result:
    status, validation, groups = study.cohort.status, settings.validation, study.confounders.groups
    if settings.ga.min_size > len(study.cohort.variants):
        raise SettingsError(
            f"ga.min_size={settings.ga.min_size} is more than the {len(study.cohort.variants)} "
            "variants. Lower it."
        )
    weights = cohort_weights(study.confounders, status, notes)
    folds = np.zeros(len(status), np.int64)
    if validation.outer_folds:
        folds[:] = outer_folds(
            status, groups, weights, validation.outer_folds, settings.seed, "validation.outer_folds"
        )
    genotypes = resident_for(settings.backend, study.filled.planes)
    nested = nested_search(study, genotypes, status, folds, settings, runner)
    problem, tests, best = nested.posed.problems[-1], nested.posed.tests[-1], nested.searches[-1]

    result = base_result("search", study, weights, settings.backend, notes)
    result.search_score = Figures.of_counts(best.best_counts)
    result.history = best.history.tolist()
    add_single_scan(result, study, tests, notes)
    winners = [search.best for search in nested.searches[:-1]]
    add_marker_evidence(result, study, tests, nested.backend, problem.task, best.best, winners)
    if coverage := nested.posed.coverage:
        result.pair_scan = PairScan("joint", *coverage)
        if coverage.scanned < coverage.possible:
            notes.add(f"Not covered: {not_covered(*coverage)}.")
    if validation.outer_folds:
        _add_held_out(
            result,
            study,
            nested,
            Judge(status, weights, groups, folds, SHARED_SEARCH),
            validation.baselines,
        )
    result.model = store_svm(study, best.best, nested.model, result.held_out)
    if validation.permutations:
        result.permutations = permutation_test(
            study, genotypes, statistic(problem, best), settings, runner
        )
        result.permutation_p = result.permutations.p
    return result


def search_planted(data: Any, settings: dict[str, Any], planted: list[str]) -> Result:
    """Search a simulated cohort, and keep its true markers in the result."""
    return run_distributed(
        "search",
        Searching,
        data,
        settings,
        lambda *given: replace(_search(*given), planted=planted),
    )


def search(data: Any = None, **settings: Any) -> Result:
    """Find the marker set that best predicts status, and measure how well it does on new people.

    Args:
        data: a cohort, or whatever `gpuga.read` takes.
        **settings: as on the command line, nested: `seed=1, ga={"max_size": 5}`. With `out`, the
            run is saved there, and resumed if it was interrupted.

    Returns:
        The result. `signal` is the verdict and `held_out` the figure to quote; `markers` are a
        finding only if `signal` is true.
    """
    return run_distributed("search", Searching, data, settings, _search)
