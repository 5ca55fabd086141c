"""What every verb does around its own work: identify the run, resume it, and save it."""

import hashlib
import json
import logging
import re
import shlex
import time
from collections.abc import Callable
from dataclasses import asdict, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import pandas as pd
from threadpoolctl import threadpool_limits

from gpuga.backends.choice import GPU_BACKENDS, resolve
from gpuga.cohort.cohort import Cohort, Notes
from gpuga.cohort.study import Study
from gpuga.errors import SettingsError
from gpuga.hardware import thread_limit, versions
from gpuga.io import formats
from gpuga.io.loading import checksums
from gpuga.io.text import existing
from gpuga.results.model import StoredModel, model_path
from gpuga.results.records import Provenance
from gpuga.results.result import OUTPUTS, RESULT_FILE, Result, load
from gpuga.runner.cluster import open_runner
from gpuga.runner.folder import claimed
from gpuga.schema import build, flatten, identity, walk
from gpuga.settings import Distributed, Reading
from gpuga.work import Checkpoints, Runner
from gpuga.workflows.arrays import on_host
from gpuga.workflows.read import split_source
from gpuga.workflows.studying import open_study

Spread = TypeVar("Spread", bound=Distributed)

NAME = "{name}"
"""In `out`, this stands for a name made of the input's, the verb and the run's identity."""
_FILE_SETTINGS = (
    *("pheno.file", "covariates.file", "clinical", "reference", "scores"),
    *("select.keep", "select.remove", "select.extract", "select.exclude"),
)
_TABLES = ("variants", "pairs", "predictions", "reference", "scores", "contributions")

_log = logging.getLogger("gpuga")


def _files(settings: Any) -> dict[str, list[Path]]:
    """Return the files that each setting names."""
    flat = flatten(asdict(settings))
    found = {name: [existing(flat[name], name)] for name in _FILE_SETTINGS if flat.get(name)}
    if flat.get("model"):
        found["model"] = [model_path(flat["model"])]
    if settings.input:
        found["input"] = [
            path for each in formats.locate_all(settings.input) for path in each.files
        ]
    return found


def _checksum_of(given: Any) -> str:
    if isinstance(given, Cohort):
        return given.checksum()
    if isinstance(given, StoredModel):
        return hashlib.sha256(msgspec.json.encode(given)).hexdigest()
    frame = on_host(given)
    return hashlib.sha256(
        repr(list(frame.columns)).encode() + pd.util.hash_pandas_object(frame).to_numpy().tobytes()
    ).hexdigest()


def _command(verb: str, settings: Any) -> str:
    """Return the command line that repeats a run: the settings that differ from their defaults."""
    flat, words = flatten(asdict(settings)), ["gpuga", verb]
    preset = {"preset": flat["preset"]} if flat.get("preset", "default") != "default" else {}
    defaults = flatten(asdict(build(type(settings), preset))) | {"preset": "default"}
    for name, declared in walk(settings):
        if declared.metadata["shapes_result"] and (value := flat[name]) != defaults[name]:
            if isinstance(value, list):
                value = value[0] if name == "input" and len(value) == 1 else f"[{','.join(value)}]"
            words.append(f"{name}={str(value).lower() if isinstance(value, bool) else value}")
    return shlex.join(words)


def run_verb(
    verb: str, settings: Any, given: dict[str, Any], work: Callable[[Checkpoints], Result]
) -> Result:
    """Do `work`, unless `settings.out` already holds its result, and save it there.

    `given` holds, by setting, the objects that stand in for files.
    """
    given = {name: value for name, value in given.items() if value is not None}
    if "input" not in given:
        formats.locate_all(settings.input)
    elif isinstance(given["input"], Cohort):
        unread = vars(Reading())
        if late := [
            name for name, value in unread.items() if getattr(settings, name, value) != value
        ]:
            raise SettingsError(
                f"{', '.join(late)} cannot change a cohort that is already read. Give it to "
                "gpuga.read."
            )
    files = _files(settings)
    sums = checksums(path for paths in files.values() for path in paths)
    in_memory = {name: _checksum_of(value) for name, value in given.items()}
    content = {
        name: "+".join(sums[str(path)] for path in paths) for name, paths in files.items()
    } | in_memory
    own = {
        name: value
        for name, value in identity(settings).items()
        if name not in ("input", "model", *_FILE_SETTINGS)
    }
    own = {
        "verb": verb,
        **own,
        **{f"file {name}": content.get(name) for name in ("input", "model", *_FILE_SETTINGS)},
    }

    def timed(checkpoints: Checkpoints) -> Result:
        started, clock = datetime.now(UTC).isoformat(timespec="seconds"), time.monotonic()
        # One BLAS thread keeps sums in one order, so that no result depends on `threads`.
        with thread_limit(settings.threads), threadpool_limits(1, "blas"):
            result = work(checkpoints)
        seconds = round(time.monotonic() - clock, 2)
        provenance = Provenance(
            _command(verb, settings),
            flatten(asdict(settings)),
            sums | in_memory,
            versions(),
            started,
            seconds,
        )
        return replace(result, provenance=provenance)

    if settings.out is None:
        return timed(Checkpoints())
    stem = (
        re.sub(r"[^\w.-]+", "_", formats.stem_and_ending(files["input"][0])[0])[:60]
        if "input" in files
        else "cohort"
    )
    digest = hashlib.sha256(json.dumps(own, sort_keys=True).encode()).hexdigest()[:8]
    folder = Path(settings.out.replace(NAME, f"{stem}-{verb}-{digest}")).expanduser()
    with claimed(folder, own, OUTPUTS + [f"{name}.tsv" for name in _TABLES]) as checkpoints:
        if (folder / RESULT_FILE).exists():
            _log.info("This run is already finished.")
            result = load(folder)
        else:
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
