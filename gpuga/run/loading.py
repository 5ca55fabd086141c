"""Open a saved result as its command's class."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from gpuga.atomic import user_path
from gpuga.errors import InputError
from gpuga.io.text import existing
from gpuga.report.evaluate import EvaluateReport
from gpuga.report.explain import ExplainReport
from gpuga.report.predict import PredictReport
from gpuga.report.replicate import ReplicateReport
from gpuga.report.report import Report
from gpuga.report.scan import ScanReport
from gpuga.report.search import SearchReport
from gpuga.report.traits import TraitsReport
from gpuga.results import files
from gpuga.results.genome_model import load_genome
from gpuga.results.model import load_model
from gpuga.results.result import RESULT_FILE, RESULT_FORMAT, Stored, read_stored
from gpuga.results.traits import TEXTS, TRAITS_FILE

_KINDS: Any = (
    SearchReport,
    ScanReport,
    EvaluateReport,
    ExplainReport,
    PredictReport,
    ReplicateReport,
)
_CLASSES = {kind.verb: kind for kind in _KINDS}


def load_fields(path: Path) -> tuple[Report, Stored]:
    """Read a `result.json` without the files beside it."""
    stored = read_stored(path)
    if stored.verb not in _CLASSES:
        raise InputError(
            f"{path} is the result of {stored.verb}, which this gpuga lacks. Upgrade it."
        )
    return files.read_versioned(path, _CLASSES[stored.verb], RESULT_FORMAT, "result"), stored


def _load_traits(folder: Path) -> TraitsReport:
    tables = {name: files.read_table(folder / f"{name}.tsv", own) for name, own in TEXTS.items()}
    done = tables["traits"].query("error == ''")
    results: dict[str, Callable[[], Report]] = {
        trait: partial(load_one, folder / Path(name).name)
        for trait, name in zip(done["trait"], done["folder"], strict=True)
    }
    return TraitsReport(next(iter(results.values()))().verb, tables, results, folder)


def load(path: str | Path) -> Report | TraitsReport:
    """Open a saved result, given its folder or its `result.json`, or the folder of several traits.

    A model or table that is no longer beside it, or that only its owner can read, is left out.

    Raises:
        InputError: if it is not a result, or was written in a later format.
    """
    path = user_path(path)
    return (
        _load_traits(path)
        if (path / TRAITS_FILE).is_file() and not (path / RESULT_FILE).exists()
        else load_one(path)
    )


def load_one(path: str | Path) -> Report:
    """Do as `load`, for one trait."""
    path = user_path(path)
    path = existing(path / RESULT_FILE if path.is_dir() else path, "that it names a finished run")
    (result, stored), folder = load_fields(path), path.parent
    tables = {
        name: files.read_table(folder / f"{name}.tsv", columns)
        for name, columns in stored.table_text_columns.items()
        if name.isidentifier() and files.is_readable(folder / f"{name}.tsv")
    }
    model = load_model(folder) if stored.has_model and (folder / "model.json").is_file() else None
    genome = load_genome(folder / "model.json", model) if model else None
    return replace(result, model=model, genome=genome, tables=tables, folder=folder)
