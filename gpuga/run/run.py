"""What every command does around its own work: claim a folder, resume the run, and save it."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from gpuga.atomic import user_path
from gpuga.device import GPU_BACKENDS
from gpuga.errors import printable
from gpuga.genotypes import Placement
from gpuga.hardware import thread_limit, versions
from gpuga.io.formats.file_sets import locate_all
from gpuga.io.loading import check_input_fits
from gpuga.progress import log
from gpuga.results.records import Provenance
from gpuga.results.result import OUTPUTS, RESULT_FILE, Result
from gpuga.run.cluster import open_runner
from gpuga.run.folder import claimed, holds_run
from gpuga.run.identity import command_line, identify
from gpuga.run.loading import load_one
from gpuga.schema import flatten
from gpuga.settings import Reading, Surveying
from gpuga.work import Checkpoints, Runner

NAME = "{name}"
"""In `out`, this stands for a name made of the input's, the verb and the run's identity."""
_TABLES = (
    "cohort",
    "findings",
    "credible_sets",
    "exposures",
    "genetic_models",
    "weights",
    "variants",
    "pairs",
    "triples",
    "ancestry",
    "predictions",
    "replication",
    "reference",
    "scores",
    "contributions",
)

AnyResult = TypeVar("AnyResult", bound=Result)


def _printable_setting(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(printable, value))
    return printable(value) if isinstance(value, str) else value


class Run:
    """One call of a command.

    Attributes:
        earlier_result: what the folder holds, if this run has finished there before.
        runner: runs units of work, and keeps their checkpoints.
    """

    def __init__(self, verb: str, settings: Any, given: dict[str, Any]) -> None:
        self._verb, self._settings = verb, settings
        self.identity = identify(verb, settings, given)
        self.folder = settings.out and user_path(settings.out.replace(NAME, self.identity.name))
        self.earlier_result: Any = None
        self.runner = Runner()
        self._started, self._clock = datetime.now(UTC), time.monotonic()

    def provenance(self) -> Provenance:
        """Return how to repeat the run, and how long it has taken."""
        settings = flatten(asdict(self._settings))
        return Provenance(
            command=printable(command_line(self._verb, self._settings)),
            settings={name: _printable_setting(value) for name, value in settings.items()},
            checksums={printable(name): each for name, each in self.identity.checksums.items()},
            versions=versions(),
            started=self._started.isoformat(timespec="seconds"),
            seconds=round(time.monotonic() - self._clock, 2),
        )

    @property
    def placement(self) -> Placement:
        """Where the products of its genotypes are computed."""
        return Placement(self.runner, self._settings.backend in GPU_BACKENDS)

    def finish(self, result: AnyResult) -> AnyResult:
        """Save the result, if the run has a folder."""
        if self.folder:
            result.write(self.folder)
        return result


def checked_run(verb: str, settings: Any, given: dict[str, Any]) -> Run:
    """Identify a run, after refusing an input that is not there or cannot fit."""
    given = {name: value for name, value in given.items() if value is not None}
    if "input" not in given:
        locate_all(settings.input, settings.sample_file)
        if isinstance(settings, Reading):  # a prediction reads only its model's variants
            check_input_fits(settings)
    return Run(verb, settings, given)


@contextmanager
def open_run(verb: str, settings: Any, **given: Any) -> Iterator[Run]:
    """Hold a run's folder, threads and workers. `given` are the objects that stand in for files."""
    run, checkpoints = checked_run(verb, settings, given), Checkpoints()
    identity = run.identity.fields
    with ExitStack() as stack:
        if run.folder and holds_run(run.folder, identity) and (run.folder / RESULT_FILE).exists():
            log.info("This run is already finished.")
            run.earlier_result = load_one(run.folder)
        elif run.folder:
            outputs = OUTPUTS + [f"{name}.tsv" for name in _TABLES]
            checkpoints = stack.enter_context(claimed(run.folder, identity, outputs))
        stack.enter_context(thread_limit(settings.threads))
        # One BLAS thread keeps sums in one order, so that no result depends on `threads`.
        stack.enter_context(threadpool_limits(1, "blas"))
        if isinstance(settings, Surveying) and not run.earlier_result:
            on_gpu = settings.backend in GPU_BACKENDS
            workers = open_runner(settings.cluster, on_gpu, settings.threads, checkpoints)
            run.runner = stack.enter_context(workers)
        yield run
