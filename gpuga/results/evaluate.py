"""The result of `evaluate`."""

from dataclasses import dataclass

from gpuga.results import sentences
from gpuga.results.records import AncestryMap, MarkerEvidence, RiskGrid
from gpuga.results.result import Result
from gpuga.validate.held_out import Figures


@dataclass(kw_only=True, repr=False, eq=False)
class EvaluateResult(Result):
    """How well given markers predict."""

    verb = "evaluate"
    sections = ("markers", "validation", "ancestry")
    plots = ("roc", "ancestry")

    markers: list[str]
    marker_evidence: list[MarkerEvidence]
    risk_grid: RiskGrid
    signal: bool
    held_out: Figures
    roc: list[float]
    caution: str
    ancestry_map: AncestryMap | None

    def verdict(self) -> str:
        """See `Result.verdict`."""
        return sentences.signal_verdict(self.signal, self.data, "these markers")

    def summary(self) -> dict[str, str]:
        """See `Result.summary`."""
        return {
            "Caution": self.caution,
            "Held out": sentences.figures_line(self.held_out),
            "Markers": ", ".join(self.markers),
            "Data": sentences.data_line(self.data),
        }

    def methods(self) -> list[str]:
        """See `Result.methods`."""
        return [
            sentences.cohort_methods(self.data, self.provenance),
            sentences.IMPUTATION,
            "The given markers were assessed with "
            f"{sentences.svm_methods(self.provenance.settings)}.",
            *sentences.held_out_methods(self.held_out, self.data),
        ]
