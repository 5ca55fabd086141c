"""What every command's result has, and how it is saved."""

import textwrap
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import msgspec
import pandas as pd

from gpuga import progress
from gpuga.atomic import refuse_to_overwrite, user_path
from gpuga.errors import printable
from gpuga.results import files
from gpuga.results.model import StoredModel
from gpuga.results.records import Data, Provenance

RESULT_FORMAT = 2
RESULT_FILE = "result.json"
OUTPUTS = [RESULT_FILE, "model.json", "report.html", "plots"]
EFFECT_PLOTS: tuple[str, ...] = "forest", "grid"
PREDICTION_PLOTS: tuple[str, ...] = "roc", "deciles", "calibration"
VARIANT_PLOTS: tuple[str, ...] = "manhattan", "region", "qq", "ancestry"
FIELDS = (
    "format verb data backend markers terms signal held_out search_score caution loci "
    "permutation_p baselines gain_over_additive marker_evidence locus_details folds single_scan "
    "pair_scan triple_scan permutations contributions subgroups subgroups_held_out separable "
    "hidden_interactions planted roc history risk_grid ancestry_map notes provenance has_model "
    "table_text_columns best_variants regions interaction_grids risk_groups model_held_out"
).split()
"""The keys of `result.json`, which `docs/results.md` describes. Other commands' are None."""


@dataclass(kw_only=True, repr=False, eq=False)
class Result(ABC):
    """What a command found: the fields of `result.json`, with the model and tables beside it.

    Attributes:
        model: what `predict` takes, where the command fits one.
        tables: data frames by name, such as `variants`, `pairs` and `predictions`.
        folder: where it is saved, if it is.
    """

    verb: ClassVar[str]
    sections: ClassVar[tuple[str, ...]] = ()
    """The templates that make up its report, if it has one."""
    plots: ClassVar[tuple[str, ...]] = ()

    data: Data
    backend: str
    notes: list[str]
    provenance: Provenance
    model: StoredModel | None = None
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    folder: Path | None = None
    format: int = RESULT_FORMAT

    def __getattr__(self, name: str) -> Any:
        if name in FIELDS:
            return None
        raise AttributeError(f"{type(self).__name__} has no field {name!r}")

    @abstractmethod
    def verdict(self) -> str:
        """Return the sentence that the summary and the report open with."""

    @abstractmethod
    def summary(self) -> dict[str, str]:
        """Return the lines that follow the verdict, by heading."""

    def findings(self) -> list[str]:
        """Return the sentences that say what was found, in plain words."""
        return []

    def methods(self) -> list[str]:
        """Return the sentences that describe the run in a paper."""
        return []

    def __repr__(self) -> str:
        wrap = textwrap.TextWrapper(100, subsequent_indent=" " * 15, break_on_hyphens=False)
        lines = [textwrap.fill(self.verdict(), 100, break_on_hyphens=False), ""]
        for heading, text in self.summary().items():
            wrap.initial_indent = f"{heading:<15}"
            lines.append(wrap.fill(printable(text).replace("\n", "\\n")))
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        from gpuga.results.report import notebook_html

        return notebook_html(self)

    @property
    def has_model(self) -> bool:
        """Whether `model.json` is saved with it."""
        return self.model is not None

    @property
    def table_text_columns(self) -> dict[str, list[str]]:
        """Each table's columns of text, which `load` must not read as numbers."""
        return {name: files.text_columns(table) for name, table in self.tables.items()}

    def to_dict(self) -> dict[str, Any]:
        """Return the fields of `result.json`."""
        values = {name: getattr(self, name) for name in FIELDS} | {"notes": list(self.notes)}
        return dict(msgspec.to_builtins(values, enc_hook=lambda number: number.item()))

    def save(self, folder: str | Path) -> Path:
        """Write `result.json`, the model, the tables and the report; return the folder.

        Raises:
            OutputError: if the folder already holds another result.
        """
        folder = user_path(folder)
        if not (folder / RESULT_FILE).exists():
            refuse_to_overwrite(folder, [f"{name}.tsv" for name in self.tables] + OUTPUTS)
        elif read_stored(folder / RESULT_FILE).provenance != self.provenance:
            refuse_to_overwrite(folder, [RESULT_FILE])
        refuse_to_overwrite(folder, ["report.html"], but_own=True)
        return self.write(folder)

    def write(self, folder: Path) -> Path:
        """Do what `save` does, in a folder that the caller knows to be this result's."""
        from gpuga.results.report import write_report

        with progress.stage("Writing the results"):
            for name, table in self.tables.items():
                files.write_table(folder / f"{name}.tsv", table)
            if self.model is not None:
                files.write_json(folder / "model.json", self.model, private=bool(self.model.svm))
            if self.sections:
                write_report(self, folder)
        # This file marks the run as finished, so it comes last.
        files.write_json(folder / RESULT_FILE, self.to_dict())
        self.folder = folder
        return folder


@dataclass
class Stored:
    """What `result.json` says of its run, and of the files beside it."""

    format: int
    verb: str
    provenance: Provenance
    has_model: bool
    table_text_columns: dict[str, list[str]]


def read_stored(path: Path) -> Stored:
    """Read that part of a `result.json`."""
    return files.read_versioned(path, Stored, RESULT_FORMAT, "result")
