"""The words for the result of `evaluate`."""

from gpuga.report import findings, methods, sentences
from gpuga.report.report import EFFECT_PLOTS, PREDICTION_PLOTS, Report
from gpuga.results.kinds import EvaluateResult


class EvaluateReport(Report, EvaluateResult):
    """What `evaluate` returns."""

    sections = (
        "cohort",
        "terms",
        "markers",
        "genetic_models",
        "exposures",
        "validation",
        "ancestry",
    )
    plots = (*EFFECT_PLOTS, *PREDICTION_PLOTS, "ancestry")

    def verdict(self) -> str:
        """See `Report.verdict`."""
        return sentences.signal_verdict(self.held_out, self.data, "these markers")

    def summary(self) -> dict[str, str]:
        """See `Report.summary`."""
        lines = {
            "Held out": sentences.figures_line(self.held_out),
            "Markers": ", ".join(self.markers),
        }
        if self.terms is not None:
            significant = [each for each in self.terms if each.significant]
            lines["Associated"] = sentences.terms_line(significant) or "no term is significant"
        return (
            lines | sentences.privacy_lines(self.model) | {"Data": sentences.data_line(self.data)}
        )

    def statements(self) -> list[str]:
        """See `Report.statements`."""
        said = findings.in_words(findings.of_terms(self), self.data)
        return said + findings.of_prediction(self.held_out)

    def methods(self) -> list[str]:
        """See `Report.methods`."""
        settings = self.provenance.settings
        method = f"The given markers were assessed with {methods.svm(settings)}."
        if self.terms is not None:
            method = " ".join(methods.terms(self)) + (
                " It kept every given marker, and was fitted afresh in "
                f"each of {settings['validation.folds']} folds."
            )
        return [
            *methods.cohort(self.data, self.provenance),
            method,
            *methods.held_out(self.held_out, self.data),
        ]
