"""`scan` or `search` of several traits: one reading of the files, and then a run for each."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from gpuga.errors import InputError, OutputError, SettingsError, printable
from gpuga.hardware import thread_limit
from gpuga.prepare.traits import Traits
from gpuga.progress import log
from gpuga.report.report import Report
from gpuga.report.traits import TraitsReport
from gpuga.results.findings import finding_table
from gpuga.results.traits import TRAITS_FILE, trait_row, trait_tables
from gpuga.run.folder import CHECKPOINTS, claimed
from gpuga.run.loading import load
from gpuga.run.run import checked_run
from gpuga.settings import Exposed

_OUTPUTS = [TRAITS_FILE, "findings.tsv", "report.html"]
_OF_ONE_TRAIT = InputError, SettingsError, OutputError, ArithmeticError, np.linalg.LinAlgError
"""After these errors the next trait may well succeed, as it would not without memory or a GPU."""


def folder_names(traits: list[str]) -> list[str]:
    """Name a folder for each trait. A digest marks a name that had to change, or would clash."""
    uses = Counter([CHECKPOINTS, *(each.casefold() for each in traits)])

    def name_of(trait: str) -> str:
        plain = re.sub(r"[^A-Za-z0-9_-]+", "_", trait)[:60].strip("_-")
        digest = hashlib.sha256(trait.encode(errors="backslashreplace")).hexdigest()[:8]
        is_safe = plain and plain == trait and uses[trait.casefold()] == 1
        return trait if is_safe else f"{plain or 'trait'}.{digest}"

    return list(map(name_of, traits))


def each_trait(
    verb: str, run_one: Callable[..., Report], data: Any, settings: Exposed
) -> Report | TraitsReport:
    """Analyse the traits of `pheno.column`, each as `run_one` would on its own."""
    run = checked_run(verb, settings, {"input": data})
    with thread_limit(settings.threads):
        traits = Traits.read(data, settings)
    if (names := traits.named(settings)) is None:
        return run_one(data, settings, traits)
    rows, findings, results = list[dict[str, Any]](), {}, dict[str, Callable[[], Report]]()
    with ExitStack() as stack:
        if run.folder:
            stack.enter_context(claimed(run.folder, run.identity.fields, _OUTPUTS))
        for number, (trait, name) in enumerate(zip(names, folder_names(names), strict=True), 1):
            log.info("Trait %d of %d: %s", number, len(names), trait)
            out = str(run.folder / name) if run.folder else None
            own = replace(settings, pheno=replace(settings.pheno, column=trait), out=out)
            label = printable(trait)
            try:
                result = run_one(data, own, traits)
            except _OF_ONE_TRAIT as error:
                log.info("%s failed: %s", trait, error)
                rows.append({"trait": label, "error": printable(str(error) or repr(error))})
                continue
            rows.append({"trait": label, "folder": out and name, **trait_row(result)})
            findings[label] = finding_table(result.findings or [])
            results[trait] = partial(load, out) if out else partial(_same, result)
        if not results:
            raise InputError(f"No trait could be analysed. {names[0]}: {rows[0]['error']}")
        report = TraitsReport(verb, trait_tables(rows, findings, traits.genotypes), results)
        if run.folder:
            report.write(run.folder)
        return report


def _same(result: Report) -> Report:
    return result
