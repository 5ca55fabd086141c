"""The words for the result of `predict`."""

from gpuga.notes import counted, people
from gpuga.report.report import Report
from gpuga.report.sentences import figures_line, signal_word, with_interval
from gpuga.results.kinds import PredictResult


class PredictReport(Report, PredictResult):
    """What `predict` returns."""

    @property
    def _has_genome(self) -> bool:
        table = self.tables.get("predictions", {})
        return "score_genome" in table and bool(table["score_genome"].notna().any())

    def verdict(self) -> str:
        """See `Report.verdict`."""
        text = f"Predicted {people(self.data.samples)}."
        markers, genome = self.model_held_out, self.model_held_out_genome
        if markers and genome and self._has_genome and (markers.signal or genome.signal):
            better = "the whole genome (score_genome)", "the markers (score)"
            first, second = better if genome.value > markers.value else better[::-1]
            text += f" When the model was validated, {first} did better than {second}."
        elif markers and not markers.signal:
            text += (
                " The model had no signal when it was validated, so expect no better than chance."
            )
        return text

    def summary(self) -> dict[str, str]:
        """See `Report.summary`."""
        lines: dict[str, str] = {}
        lines["Model"] = "not validated on held-out people"
        if figures := self.model_held_out:
            verdict = signal_word(figures).lower() if figures.signal else "no signal"
            lines["Model"] = (
                f"{verdict}, with a held-out {figures.metric} of {with_interval(figures)}"
            )
        if self.weights_found is not None:
            text = f"{self.weights_found:.0%} of its weights were found"
            if figures := self.model_held_out_genome:
                text += f"; its held-out {figures.metric} was {with_interval(figures)}"
            empty = "too few of its variants are here, so its scores are empty"
            lines["Whole genome"] = text if self._has_genome else f"{empty}; {text}"
        if self.held_out:
            lines["Scored"] = figures_line(self.held_out)
        if self.held_out_genome:
            lines["Genome scored"] = figures_line(self.held_out_genome)
        lines["Markers"] = ", ".join(self.markers)
        if "prediction" in self.tables.get("predictions", ()):
            cases = int(self.tables["predictions"]["prediction"].sum())
            controls = len(self.tables["predictions"]) - cases
            lines["Predictions"] = f"{counted(cases, 'case')}, {counted(controls, 'control')}"
        return lines
