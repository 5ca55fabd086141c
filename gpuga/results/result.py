"""The fields of `result.json`, and how a result is saved."""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, ClassVar

import msgspec
import pandas as pd

from gpuga import progress
from gpuga.atomic import refuse_to_overwrite, user_path
from gpuga.results import files, records
from gpuga.results.genome_model import GENOME_FILE, StoredGenome
from gpuga.results.model import StoredModel
from gpuga.stats.figures import Figures, GenomeFigures
from gpuga.stats.heritability import Heritability
from gpuga.subgroups.description import Contribution, Subgroup
from gpuga.validate.permutation import Permutations

RESULT_FORMAT = 3
RESULT_FILE = "result.json"
OUTPUTS = [RESULT_FILE, "model.json", GENOME_FILE, "report.html", "plots"]
_BESIDE = "model", "genome", "tables", "folder"
_DERIVED = "permutation_p", "has_model", "table_text_columns"


# With slots, a subclass that declares a field again does not inherit its default, so requires it.
@dataclass(kw_only=True, repr=False, eq=False, slots=True)
class Result:
    """What a command found: the fields of `result.json`, with the model and tables beside it.

    `docs/results.md` describes each field. One that the command did not compute is None.

    Attributes:
        model: what `predict` takes, where the command fits one.
        genome: a search's predictor from all variants, which `predict` takes with the model.
        tables: data frames by name, such as `variants`, `pairs` and `predictions`.
        folder: where it is saved, if it is.
    """

    verb: ClassVar[str]

    format: int = RESULT_FORMAT
    data: records.Data
    backend: str

    # What is associated
    findings: list[records.Finding] | None = None
    scale_dependent: list[records.Finding] | None = None
    explained: list[records.Finding] | None = None
    heritability: Heritability | None = None
    variance_shares: records.VarianceShares | None = None
    markers: list[str] | None = None
    terms: list[records.TermRecord] | None = None
    marker_evidence: list[records.MarkerEvidence] | None = None
    planted: list[str] | None = None
    loci: list[str] | None = None
    locus_details: list[records.Site] | None = None
    best_variants: list[records.Site] | None = None
    single_scan: records.SingleScan | None = None
    pair_scan: records.SetScan | None = None
    triple_scan: records.SetScan | None = None

    # What predicts
    signal: bool | None = None
    caution: str | None = None
    held_out: Figures | None = None
    signal_genome: bool | None = None
    held_out_genome: GenomeFigures | None = None
    model_held_out: Figures | None = None
    model_held_out_genome: GenomeFigures | None = None
    weights_found: float | None = None
    search_score: Figures | None = None
    folds: list[records.Fold] | None = None
    baselines: dict[str, Figures] | None = None
    gain_over_additive: list[float] | None = None
    permutations: Permutations | None = None

    # An explanation
    contributions: list[Contribution] | None = None
    subgroups: list[Subgroup] | None = None
    subgroups_held_out: Figures | None = None
    separable: bool | None = None
    hidden_interactions: list[list[str]] | None = None

    # The numbers behind the plots
    history: list[float] | None = None
    roc: list[float] | None = None
    risk_groups: list[records.RiskGroup] | None = None
    risk_groups_genome: list[records.RiskGroup] | None = None
    risk_grid: records.RiskGrid | None = None
    interaction_grids: list[records.RiskGrid] | None = None
    regions: list[records.Region] | None = None
    ancestry_map: records.AncestryMap | None = None

    notes: list[str]
    provenance: records.Provenance
    model: StoredModel | None = None
    genome: StoredGenome | None = None
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    folder: Path | None = None

    @property
    def is_finding(self) -> bool:
        """Whether anything speaks for the markers, as it does for those that were given."""
        return True

    @property
    def permutation_p(self) -> float | None:
        """The permutation test's p-value."""
        return self.permutations.p if self.permutations else None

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
        names = "verb", *(each.name for each in fields(self) if each.name not in _BESIDE), *_DERIVED
        values = {name: getattr(self, name) for name in names} | {"notes": list(self.notes)}
        return dict(msgspec.to_builtins(values, enc_hook=lambda number: number.item()))

    def save(self, folder: str | Path) -> Path:
        """Write `result.json`, the model, the tables and any report; return the folder.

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

    def _write_report(self, folder: Path) -> None:
        """Write the page and its plots, if this kind of result has any."""

    def write(self, folder: Path) -> Path:
        """Do what `save` does, in a folder that the caller knows to be this result's."""
        with progress.stage("Writing the results"):
            for name, table in self.tables.items():
                files.write_table(folder / f"{name}.tsv", table, private=name == "weights")
            if self.model is not None:
                files.write_json(folder / "model.json", self.model, private=bool(self.model.svm))
            if self.genome is not None:
                files.write_json(folder / GENOME_FILE, self.genome, private=True, indent=-1)
        self._write_report(folder)
        # This file marks the run as finished, so it comes last.
        files.write_json(folder / RESULT_FILE, self.to_dict())
        self.folder = folder
        return folder


@dataclass
class Stored:
    """What `result.json` says of its run, and of the files beside it."""

    format: int
    verb: str
    provenance: records.Provenance
    has_model: bool
    table_text_columns: dict[str, list[str]]


def read_stored(path: Path) -> Stored:
    """Read that part of a `result.json`."""
    return files.read_versioned(path, Stored, RESULT_FORMAT, "result")
