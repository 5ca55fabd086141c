"""`result.json`, and the object that it and the report are written from."""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import msgspec
import pandas as pd

from gpuga import progress
from gpuga.atomic import refuse_to_overwrite, user_path
from gpuga.io.text import existing
from gpuga.results import files
from gpuga.results.model import StoredModel, load_model
from gpuga.results.records import Record
from gpuga.results.summary import summarise

RESULT_FORMAT = 1
RESULT_FILE = "result.json"
OUTPUTS = [RESULT_FILE, "model.json", "report.html", "plots"]


@dataclass(repr=False, eq=False)
class Result(Record):
    """What a verb found: the fields of `result.json`, with the model and tables beside it.

    Attributes:
        model: what `predict` takes, where the verb fits one.
        tables: data frames by name, such as `variants`, `pairs` and `predictions`.
        folder: where it is saved, if it is.
    """

    model: StoredModel | None = None
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    folder: Path | None = None

    def __repr__(self) -> str:
        return summarise(self, self.tables)

    def _repr_html_(self) -> str:
        from gpuga.results.report import notebook_html

        return notebook_html(self, self.tables)

    def to_dict(self) -> dict[str, Any]:
        """Return the fields of `result.json`."""
        own = {each.name: getattr(self, each.name) for each in fields(Record)}
        return dict(
            msgspec.to_builtins(
                own | {"notes": list(self.notes)}, enc_hook=lambda number: number.item()
            )
        )

    def save(self, folder: str | Path) -> Path:
        """Write `result.json`, the model, the tables and the report; return the folder.

        Raises:
            OutputError: if the folder already holds another result.
        """
        folder = user_path(folder)
        if not (folder / RESULT_FILE).exists():
            refuse_to_overwrite(folder, [f"{name}.tsv" for name in self.tables] + OUTPUTS)
        elif load_record(folder)[0].provenance != self.provenance:
            refuse_to_overwrite(folder, [RESULT_FILE])
        refuse_to_overwrite(folder, ["report.html"], but_own=True)
        return self.write(folder)

    def write(self, folder: Path) -> Path:
        """Do what `save` does, in a folder that the caller knows to be this result's."""
        from gpuga.results.report import write_report

        self.table_text_columns = files.text_columns(self.tables)
        self.has_model = self.model is not None
        with progress.stage("Writing the results"):
            for name, table in self.tables.items():
                files.write_table(folder / f"{name}.tsv", table)
            if self.model is not None:
                files.write_json(folder / "model.json", self.model)
            write_report(self, self.tables, folder)
        # This file marks the run as finished, so it comes last.
        files.write_json(folder / RESULT_FILE, self.to_dict())
        self.folder = folder
        return folder


def load_record(path: str | Path) -> tuple[Record, Path]:
    """Read `result.json` alone, given it or its folder; also return the folder."""
    path = user_path(path)
    path = existing(path / RESULT_FILE if path.is_dir() else path, "that it names a finished run")
    return files.read_versioned(path, Record, RESULT_FORMAT, "result"), path.parent


def load(path: str | Path) -> Result:
    """Open a saved result, given its folder or its `result.json`.

    A model or table that is no longer beside it is left out.

    Raises:
        InputError: if it is not a result, or was written in a later format.
    """
    record, folder = load_record(path)
    tables = {
        name: files.read_table(folder / f"{name}.tsv", columns)
        for name, columns in record.table_text_columns.items()
        if name.isidentifier() and (folder / f"{name}.tsv").is_file()
    }
    model = load_model(folder) if record.has_model and (folder / "model.json").is_file() else None
    return Result(**vars(record), model=model, tables=tables, folder=folder)
