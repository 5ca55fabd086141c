"""The result of `predict`."""

from dataclasses import dataclass

from gpuga.results.result import Result
from gpuga.results.sentences import counted, figures_line
from gpuga.validate.held_out import Figures


@dataclass(kw_only=True, repr=False, eq=False)
class PredictResult(Result):
    """The table `predictions` and, if the people have a status, how well it matches that."""

    verb = "predict"

    markers: list[str]
    held_out: Figures | None
    roc: list[float] | None
    caution: str | None

    def verdict(self) -> str:
        """See `Result.verdict`."""
        return f"Predicted {counted(self.data.samples, 'person', 'people')}."

    def summary(self) -> dict[str, str]:
        """See `Result.summary`."""
        lines = {"Caution": self.caution} if self.caution else {}
        if self.held_out:
            lines["Scored"] = figures_line(self.held_out)
        lines["Markers"] = ", ".join(self.markers)
        if "prediction" in self.tables.get("predictions", ()):
            cases = int(self.tables["predictions"]["prediction"].sum())
            controls = len(self.tables["predictions"]) - cases
            lines["Predictions"] = f"{counted(cases, 'case')}, {counted(controls, 'control')}"
        return lines
