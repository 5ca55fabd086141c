"""The result of `predict`."""

from dataclasses import dataclass

from gpuga.notes import counted, people
from gpuga.results.result import Result
from gpuga.results.sentences import figures_line, with_interval
from gpuga.validate.held_out import Figures


@dataclass(kw_only=True, repr=False, eq=False)
class PredictResult(Result):
    """The table `predictions` and, if the people have a status, how well it matches that."""

    verb = "predict"

    markers: list[str]
    held_out: Figures | None
    roc: list[float] | None
    caution: str | None
    model_held_out: Figures | None = None

    def verdict(self) -> str:
        """See `Result.verdict`."""
        text = f"Predicted {people(self.data.samples)}."
        if self.model_held_out and not self.model_held_out.signal:
            text += (
                " The model had no signal when it was validated, so expect no better than chance."
            )
        return text

    def summary(self) -> dict[str, str]:
        """See `Result.summary`."""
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
