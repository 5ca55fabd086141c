"""`evaluate`: cross-validate a given marker set."""

from dataclasses import replace
from typing import Any

import numpy as np

from gpuga.backends.base import Batch
from gpuga.backends.choice import make_backend, resident_for, resolve
from gpuga.cohort.cohort import some
from gpuga.cohort.folds import cross_validation
from gpuga.cohort.study import cohort_weights
from gpuga.errors import InputError, SettingsError
from gpuga.results.model import store_svm
from gpuga.results.result import Result
from gpuga.schema import build
from gpuga.settings import MAX_SET_SIZE, Evaluating
from gpuga.validation.held_out import Judge
from gpuga.validation.nested import check_on_cpu
from gpuga.validation.problems import examine
from gpuga.workflows.describing import add_marker_evidence, base_result
from gpuga.workflows.read import split_source
from gpuga.workflows.running import run_verb
from gpuga.workflows.studying import open_study

CAUTION = (
    "this figure is fair only if the markers were chosen on other people. If they were picked on "
    "this cohort it is optimistic: quote the held-out figure of gpuga search"
)


def _evaluate(data: Any, settings: Evaluating) -> Result:
    study, notes = open_study(data, settings)
    status, groups = study.cohort.status, study.confounders.groups
    loci = sorted(study.cohort.variants.find(settings.markers))
    weights = cohort_weights(study.confounders, status, notes)
    tests = examine(study, status, np.ones(len(status), bool), weights, settings.covariates)
    if unsound := [study.cohort.variants.ids[locus] for locus in loci if not tests.usable[locus]]:
        raise InputError(
            f"The share of missing calls differs between cases and controls at {some(unsound)}, "
            "which would pass for a signal. Leave that out, or set covariates.missingness_p=0 to "
            "go on regardless."
        )
    task = cross_validation(
        status, settings.validation.folds, (settings.seed, 0), groups=groups, weights=weights
    )
    backend = make_backend(
        settings.backend,
        resident_for(settings.backend, study.filled.planes),
        settings.svm,
    )
    decisions = backend.held_out_decisions(task, loci)
    judge = Judge(status, weights, groups, task.fold)
    check_on_cpu(backend, Batch.of(task, [loci]), judge.counts(decisions, task.inside)[None])

    result = base_result("evaluate", study, weights, settings.backend, notes)
    result.held_out = judge.figures(decisions)
    result.roc = judge.roc(decisions)
    result.caution = CAUTION
    result.signal = result.held_out.signal
    add_marker_evidence(result, study, tests, backend, task, loci, [])
    result.model = store_svm(study, loci, backend.fit(task, loci), result.held_out)
    return result


def evaluate(data: Any = None, markers: Any = (), **settings: Any) -> Result:
    """Cross-validate BoostMode-SVM on `markers`, which is fair only if they were chosen elsewhere.

    Args:
        data: a cohort, or whatever `gpuga.read` takes.
        markers: 1 to 20 variant ids.
        **settings: as on the command line, nested.
    """
    data, settings = split_source(data, settings)
    chosen = build(Evaluating, settings | {"markers": markers})
    if not 0 < len(set(chosen.markers)) == len(chosen.markers) <= MAX_SET_SIZE:
        raise SettingsError(
            f"markers takes 1 to {MAX_SET_SIZE} different variant ids, as in markers=[rs1,rs2]; "
            f"received {chosen.markers}."
        )
    chosen = replace(chosen, backend=resolve(chosen.backend))
    return run_verb("evaluate", chosen, {"input": data}, lambda _: _evaluate(data, chosen))
