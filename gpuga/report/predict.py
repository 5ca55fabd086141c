"""The words for the result of `predict`."""

from gpuga.notes import counted, people
from gpuga.report.report import Report
from gpuga.report.sentences import figures_line, with_interval
from gpuga.results.kinds import PredictResult


class PredictReport(Report, PredictResult):
    """What `predict` returns."""

    def verdict(self) -> str:
        """See `Report.verdict`."""
        text = f"Predicted {people(self.data.samples)}."
        if self.model_held_out and not self.model_held_out.signal:
            text += (
                " The model had no signal when it was validated, so expect no better than chance."
            )
        return text

    def summary(self) -> dict[str, str]:
        """See `Report.summary`."""
        lines = {"Caution": self.caution} if self.caution else {}
        lines["Model"] = "not validated on held-out people"
        if figures := self.model_held_out:
            verdict = "signal" if figures.signal else "no signal"
            lines["Model"] = (
                f"{verdict}, with a held-out {figures.metric} of {with_interval(figures)}"
            )
        if self.held_out:
            lines["Scored"] = figures_line(self.held_out)
        lines["Markers"] = ", ".join(self.markers)
        if "prediction" in self.tables.get("predictions", ()):
            cases = int(self.tables["predictions"]["prediction"].sum())
            controls = len(self.tables["predictions"]) - cases
            lines["Predictions"] = f"{counted(cases, 'case')}, {counted(controls, 'control')}"
        return lines
