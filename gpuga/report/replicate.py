"""The words for the result of `replicate`."""

from typing import Any

from gpuga.notes import counted
from gpuga.report import findings, methods, sentences
from gpuga.report.report import EFFECT_PLOTS, PREDICTION_PLOTS, Report
from gpuga.results.kinds import ReplicateResult


class ReplicateReport(Report, ReplicateResult):
    """What `replicate` returns."""

    sections = ("replication", "validation", "ancestry")
    plots = (*EFFECT_PLOTS, *PREDICTION_PLOTS, "ancestry")

    def rows(self) -> list[dict[str, Any]]:
        """Return the rows of `replication.tsv`."""
        table = self.tables.get("replication")
        return [] if table is None else list(table.to_dict("records"))

    def verdict(self) -> str:
        """See `Report.verdict`."""
        rows = self.rows()
        terms = counted(len(rows), "term")
        count = sum(row["replicated"] for row in rows)
        replicated = (
            f"{count} of {terms} replicated, {'and' if bool(count) == self.signal else 'but'} the"
        )
        predicts = "predicts" if self.signal else "does not predict"
        text = (
            f"{replicated if rows else 'The'} model {predicts} {self.data.outcome} in this cohort."
        )
        return text + (sentences.unmeasured_ancestry(self.data) if self.signal else "")

    def summary(self) -> dict[str, str]:
        """See `Report.summary`."""
        lines = {"Held out": sentences.figures_line(self.held_out)}
        for rank, row in enumerate(self.rows()[:10], 1):
            direction = "the same" if row["same_direction"] else "the opposite"
            lines[f"  {rank}."] = f"{row['term']}: p = {row['p']:.1e}, in {direction} direction"
        return lines | {"Data": sentences.data_line(self.data)}

    def statements(self) -> list[str]:
        """See `Report.statements`."""
        said = [
            f"{row['term']} {'replicated' if row['replicated'] else 'did not replicate'}: its "
            f"effect has the {'same' if row['same_direction'] else 'opposite'} direction here "
            f"({findings.p_text(row['p'])})."
            for row in self.rows()[: findings.MOST]
        ]
        return said + findings.of_prediction(self.held_out, "this cohort")

    def methods(self) -> list[str]:
        """See `Report.methods`."""
        return [
            *methods.cohort(self.data, self.provenance),
            "Each term of the discovery model was tested in its stored form, given the others. It "
            "replicated if its effect had the same direction, with a p-value under 0.05 divided "
            "by the number of terms. The model was scored without being fitted again.",
            *methods.held_out(self.held_out, self.data),
        ]
