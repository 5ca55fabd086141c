"""What every verb does around its own work: claim a folder, resume the run, and save it."""

import time
from collections.abc import Callable
from dataclasses import asdict, replace
from datetime import UTC, datetime
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from gpuga.atomic import user_path
from gpuga.backends.choice import GPU_BACKENDS, resolve
from gpuga.cohort.cohort import Cohort, Notes
from gpuga.cohort.study import Study
from gpuga.errors import SettingsError, printable
from gpuga.hardware import thread_limit, versions
from gpuga.io import formats
from gpuga.io.loading import check_input_fits
from gpuga.progress import log
from gpuga.results.records import Provenance
from gpuga.results.result import OUTPUTS, RESULT_FILE, Result, load
from gpuga.runner.cluster import open_runner
from gpuga.runner.folder import claimed, holds_run
from gpuga.schema import build, flatten
from gpuga.settings import Distributed, Reading, Tables
from gpuga.work import Checkpoints, Runner
from gpuga.workflows.identity import command_line, identify
from gpuga.workflows.read import split_source
from gpuga.workflows.studying import open_study

Spread = TypeVar("Spread", bound=Distributed)

NAME = "{name}"
"""In `out`, this stands for a name made of the input's, the verb and the run's identity."""
_TABLES = ("variants", "pairs", "predictions", "reference", "scores", "contributions")


def _printable_setting(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(printable, value))
    return printable(value) if isinstance(value, str) else value


def run_verb(
    verb: str, settings: Any, given: dict[str, Any], work: Callable[[Checkpoints], Result]
) -> Result:
    """Do `work`, unless `settings.out` already holds its result, and save it there.

    `given` holds, by setting, the objects that stand in for files.
    """
    given = {name: value for name, value in given.items() if value is not None}
    if "input" not in given:
        formats.locate_all(settings.input)
        if isinstance(settings, Reading):  # a prediction reads only its model's variants
            check_input_fits(settings)
    elif isinstance(given["input"], Cohort):
        unread = vars(Reading(table=Tables(id=settings.table.id)))
        if late := [
            name for name, value in unread.items() if getattr(settings, name, value) != value
        ]:
            raise SettingsError(
                f"{', '.join(late)} cannot change a cohort that is already read. Give it to "
                "gpuga.read."
            )
    run = identify(verb, settings, given)

    def timed(checkpoints: Checkpoints) -> Result:
        started = datetime.now(UTC).isoformat(timespec="seconds")
        clock = time.monotonic()
        # One BLAS thread keeps sums in one order, so that no result depends on `threads`.
        with thread_limit(settings.threads), threadpool_limits(1, "blas"):
            result = work(checkpoints)
        seconds = round(time.monotonic() - clock, 2)
        provenance = Provenance(
            printable(command_line(verb, settings)),
            {name: _printable_setting(value) for name, value in flatten(asdict(settings)).items()},
            {printable(name): checksum for name, checksum in run.checksums.items()},
            versions(),
            started,
            seconds,
        )
        return replace(result, provenance=provenance)

    if settings.out is None:
        return timed(Checkpoints())
    folder = user_path(settings.out.replace(NAME, run.name))
    if holds_run(folder, run.fields) and (folder / RESULT_FILE).exists():
        log.info("This run is already finished.")
        return load(folder)
    with claimed(folder, run.fields, OUTPUTS + [f"{name}.tsv" for name in _TABLES]) as checkpoints:
        result = timed(checkpoints)
        result.write(folder)
    return result


def run_distributed(
    verb: str,
    schema: type[Spread],
    data: Any,
    settings: dict[str, Any],
    work: Callable[[Study, Spread, Runner, Notes], Result],
) -> Result:
    """Run a verb whose `work` takes a study, on the backend and cluster that the settings name."""
    data, settings = split_source(data, settings)
    chosen = build(schema, settings)
    chosen = replace(chosen, backend=resolve(chosen.backend))

    def on_runner(checkpoints: Checkpoints) -> Result:
        on_gpu = chosen.backend in GPU_BACKENDS
        with open_runner(chosen.cluster, on_gpu, chosen.threads, checkpoints) as runner:
            study, notes = open_study(data, chosen)
            return work(study, chosen, runner, notes)

    return run_verb(verb, chosen, {"input": data}, on_runner)
