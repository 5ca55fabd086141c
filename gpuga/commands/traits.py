"""`scan` or `search` of several traits: one reading of the files, and then a run for each."""

import hashlib
import itertools
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gpuga.device import GPU_BACKENDS
from gpuga.errors import InputError, OutputError, SettingsError, printable
from gpuga.hardware import thread_count, thread_limit
from gpuga.prepare.traits import Traits
from gpuga.progress import log
from gpuga.report.report import Report
from gpuga.report.traits import TraitsReport
from gpuga.results.findings import finding_table
from gpuga.results.traits import TRAITS_FILE, trait_row, trait_tables
from gpuga.run.folder import CHECKPOINTS, claimed
from gpuga.run.loading import load_one
from gpuga.run.run import checked_run
from gpuga.settings import Scanning, Searching
from gpuga.validate.self_test import resolve

Several = Scanning | Searching
RunOne = Callable[..., Report]

_OUTPUTS = [TRAITS_FILE, "findings.tsv", "report.html", "plots"]
_LEAST_FOR_A_WORKER, _MOST_CALLS_TO_COPY = 3, 200_000_000
_MOST_IN_A_ROW, _TURNS_OF_A_WORKER = 16, 6
"""A worker takes several traits at a time, since they may share their preparation."""
_OF_ONE_TRAIT = InputError, SettingsError, OutputError, ArithmeticError, np.linalg.LinAlgError
"""After these errors the next trait may well succeed, as it would not without memory or a GPU."""


def folder_names(traits: list[str]) -> list[str]:
    """Name a folder for each trait. A digest marks a name that had to change, or would clash."""
    uses = Counter([CHECKPOINTS, "plots", *(each.casefold() for each in traits)])

    def name_of(trait: str) -> str:
        plain = re.sub(r"[^A-Za-z0-9_-]+", "_", trait)[:60].strip("_-")
        digest = hashlib.sha256(trait.encode(errors="backslashreplace")).hexdigest()[:8]
        is_safe = plain and plain == trait and uses[trait.casefold()] == 1
        return trait if is_safe else f"{plain or 'trait'}.{digest}"

    return list(map(name_of, traits))


class _Finished(NamedTuple):
    """What the overview needs of one trait. A result that is saved is not held."""

    row: dict[str, Any]
    findings: pd.DataFrame | None = None
    result: Report | None = None


def _analysed(run_one: RunOne, data: Any, settings: Several, traits: Traits) -> _Finished:
    try:
        result = run_one(data, settings, traits)
    except _OF_ONE_TRAIT as error:
        return _Finished({"error": printable(str(error) or repr(error))})
    row = {"folder": result.folder and result.folder.name, **trait_row(result)}
    return _Finished(row, finding_table(result.findings or []), None if settings.out else result)


def _in_a_row(
    run_one: RunOne, data: Any, each: tuple[Several, ...], traits: Traits
) -> list[_Finished]:
    return [_analysed(run_one, data, own, traits) for own in each]


def _in_turn_or_at_once(
    run_one: RunOne, data: Any, each: list[Several], traits: Traits
) -> Iterator[_Finished]:
    """A small cohort's analysis keeps one core busy, so its traits get a process each."""
    first, calls = each[0], traits.genotypes.calls
    workers = min(first.threads or thread_count(), len(each) // _LEAST_FOR_A_WORKER)
    is_small = len(calls) * calls.samples <= _MOST_CALLS_TO_COPY
    if workers < 2 or not is_small or first.cluster or resolve(first.backend) in GPU_BACKENDS:
        return (_analysed(run_one, data, own, traits) for own in each)
    from joblib import Parallel, delayed

    # joblib takes a search's memory for a leak, and replaces the worker between two jobs.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs", UserWarning, "joblib")
    size = min(_MOST_IN_A_ROW, len(each) // (workers * _TURNS_OF_A_WORKER) + 1)
    rows = itertools.batched((replace(own, threads=1) for own in each[1:]), size)
    jobs = (delayed(_in_a_row)(run_one, data, some, replace(traits)) for some in rows)
    # The first runs here, so that its notes are logged and the kernels are compiled only once.
    finished = _analysed(run_one, data, first, traits)
    pool = Parallel(workers, "loky", return_as="generator", max_nbytes=None, batch_size=1)
    return itertools.chain([finished], itertools.chain.from_iterable(pool(jobs)))


def each_trait(verb: str, run_one: RunOne, data: Any, settings: Several) -> Report | TraitsReport:
    """Analyse the traits of `pheno.column`, each as `run_one` would on its own."""
    run = checked_run(verb, settings, {"input": data})
    with thread_limit(settings.threads):
        traits = Traits.read(data, settings)
    if (names := traits.named(settings)) is None:
        return run_one(data, settings, traits)
    outs = [str(run.folder / name) if run.folder else None for name in folder_names(names)]
    each = [
        replace(settings, pheno=replace(settings.pheno, column=trait), out=out)
        for trait, out in zip(names, outs, strict=True)
    ]
    rows, findings, results = list[dict[str, Any]](), {}, dict[str, Callable[[], Report]]()
    with ExitStack() as stack:
        if run.folder:
            stack.enter_context(claimed(run.folder, run.identity.fields, _OUTPUTS))
        finished = _in_turn_or_at_once(run_one, data, each, traits)
        for trait, out, (row, found, result) in zip(names, outs, finished, strict=True):
            rows.append({"trait": printable(trait), **row})
            ending = f"failed: {row['error']}" if found is None else "is done."
            log.info("Trait %d of %d, %s, %s", len(rows), len(names), trait, ending)
            if found is not None:
                findings[printable(trait)] = found
                results[trait] = partial(_same, result) if result else partial(load_one, out or "")
        if not results:
            raise InputError(f"No trait could be analysed. {names[0]}: {rows[0]['error']}")
        report = TraitsReport(verb, trait_tables(rows, findings, traits.genotypes), results)
        if run.folder:
            report.write(run.folder)
        return report


def _same(result: Report) -> Report:
    return result
