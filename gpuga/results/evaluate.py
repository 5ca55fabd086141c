"""The result of `evaluate`."""

from dataclasses import dataclass

from gpuga.results import sentences
from gpuga.results.records import AncestryMap, MarkerEvidence, RiskGrid, TermRecord
from gpuga.results.result import Result
from gpuga.validate.held_out import Figures


@dataclass(kw_only=True, repr=False, eq=False)
class EvaluateResult(Result):
    """How well given markers predict."""

    verb = "evaluate"
    sections = ("terms", "markers", "validation", "ancestry")
    plots = ("roc", "ancestry")

    markers: list[str]
    marker_evidence: list[MarkerEvidence]
    risk_grid: RiskGrid
    signal: bool
    held_out: Figures
    roc: list[float] | None
    caution: str
    ancestry_map: AncestryMap | None
    terms: list[TermRecord] | None = None
    is_finding = True

    def verdict(self) -> str:
        """See `Result.verdict`."""
        return sentences.signal_verdict(self.signal, self.data, "these markers")

    def summary(self) -> dict[str, str]:
        """See `Result.summary`."""
        lines = {
            "Caution": self.caution,
            "Held out": sentences.figures_line(self.held_out),
            "Markers": ", ".join(self.markers),
        }
        if self.terms is not None:
            significant = [each for each in self.terms if each.significant]
            lines["Associated"] = sentences.terms_line(significant) or "no term is significant"
        return (
            lines | sentences.privacy_lines(self.model) | {"Data": sentences.data_line(self.data)}
        )

    def methods(self) -> list[str]:
        """See `Result.methods`."""
        settings = self.provenance.settings
        method = f"The given markers were assessed with {sentences.svm_methods(settings)}."
        if self.terms is not None:
            method = (
                f"{sentences.TERM_METHODS} It kept every given marker, and was fitted afresh in "
                f"each of {settings['validation.folds']} folds."
            )
        return [
            sentences.cohort_methods(self.data, self.provenance),
            sentences.IMPUTATION,
            method,
            *sentences.held_out_methods(self.held_out, self.data),
        ]
