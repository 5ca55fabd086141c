"""The result of `evaluate`."""

from dataclasses import dataclass

from gpuga.results import findings, methods, sentences
from gpuga.results.records import AncestryMap, MarkerEvidence, RiskGrid, RiskGroup, TermRecord
from gpuga.results.result import EFFECT_PLOTS, PREDICTION_PLOTS, Result
from gpuga.validate.held_out import Figures


@dataclass(kw_only=True, repr=False, eq=False)
class EvaluateResult(Result):
    """How well given markers predict."""

    verb = "evaluate"
    sections = ("terms", "markers", "validation", "ancestry")
    plots = (*EFFECT_PLOTS, *PREDICTION_PLOTS, "ancestry")

    markers: list[str]
    marker_evidence: list[MarkerEvidence]
    risk_grid: RiskGrid
    signal: bool
    held_out: Figures
    roc: list[float] | None
    caution: str
    ancestry_map: AncestryMap | None
    terms: list[TermRecord] | None = None
    interaction_grids: list[RiskGrid] | None = None
    risk_groups: list[RiskGroup] | None = None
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

    def findings(self) -> list[str]:
        """See `Result.findings`."""
        sites = (each.site for each in self.marker_evidence)
        said = [] if self.terms is None else findings.of_terms(self.terms, sites, self.data)
        return said + findings.of_prediction(self.held_out)

    def methods(self) -> list[str]:
        """See `Result.methods`."""
        settings = self.provenance.settings
        method = f"The given markers were assessed with {methods.svm(settings)}."
        if self.terms is not None:
            method = (
                f"{methods.TERMS} It kept every given marker, and was fitted afresh in "
                f"each of {settings['validation.folds']} folds."
            )
        return [
            *methods.cohort(self.data, self.provenance),
            method,
            *methods.held_out(self.held_out, self.data),
        ]
