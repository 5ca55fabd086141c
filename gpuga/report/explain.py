"""The words for the result of `explain`."""

from gpuga.notes import abridged
from gpuga.report import findings, methods, sentences
from gpuga.report.report import Report
from gpuga.results.kinds import ExplainResult


class ExplainReport(Report, ExplainResult):
    """What `explain` returns."""

    sections = ("subgroups", "ancestry")
    plots = ("roc", "ancestry", "contributions")

    def verdict(self) -> str:
        """See `Report.verdict`."""
        return sentences.signal_verdict(
            self.held_out, self.data, "these markers", " by a linear rule"
        )

    def summary(self) -> dict[str, str]:
        """See `Report.summary`."""
        lines: dict[str, str] = {}
        lines["Held out"] = sentences.figures_line(self.held_out)
        if sets := abridged([" x ".join(markers) for markers in self.hidden_interactions]):
            lines["Interaction"] = (
                f"{sets}: these markers matter jointly, which a linear rule cannot see, so their "
                "small contributions understate them. Try gpuga evaluate"
            )
        strongest = [f"{each.marker} {each.contribution:+.2f}" for each in self.contributions]
        if not self.signal:
            lines["Subgroups"] = "none are shown, since without a signal they would be noise"
            return lines | {"Data": sentences.data_line(self.data, "marker")}
        lines["Contributions"] = abridged(strongest, 8)
        lines["Separable"] = "yes, one hyperplane divides the classes" if self.separable else "no"
        figure = sentences.with_interval(self.subgroups_held_out)
        lines["Subgroups"] = f"{len(self.subgroups)}, with held-out balanced accuracy {figure}"
        for group in sorted(self.subgroups, key=lambda each: -each.size)[:6]:
            held = "unknown" if group.held_out_purity is None else f"{group.held_out_purity:.0%}"
            label = group.label if group.label != "mixed" else f"mixed, leaning {group.leaning}"
            lines[f"  {group.name}"] = (
                f"{group.size:,} people, {label}; purity {group.purity:.0%}, held out {held}; "
                f"{group.description}"
            )
        return lines | {"Data": sentences.data_line(self.data, "marker")}

    def statements(self) -> list[str]:
        """See `Report.statements`."""
        strongest = abridged([each.marker for each in self.contributions[:5]])
        said = [f"The largest contributions are those of {strongest}."] * self.signal
        return said + findings.of_prediction(self.held_out)

    def methods(self) -> list[str]:
        """See `Report.methods`."""
        settings = self.provenance.settings
        return [
            *methods.cohort(self.data, self.provenance, "marker"),
            "Each marker was scored by its difference from a healthy reference, and a "
            f"{settings['svm.margin']}-margin linear SVM was fitted with equal class weights (Kim "
            "and Kim 2001). Its sides were split again until one class held "
            f"{settings['subgroups.purity']:.0%} of the weight or no split was left. The reference "
            f"and every fit were repeated in {settings['validation.folds']}-fold cross-validation.",
            *methods.held_out(self.held_out, self.data),
        ]
