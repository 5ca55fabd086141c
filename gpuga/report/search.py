"""The words for the result of `search`."""

from gpuga.notes import abridged, counted
from gpuga.report import findings, methods, sentences
from gpuga.report.report import EFFECT_PLOTS, PREDICTION_PLOTS, SURVEY_PLOTS
from gpuga.report.survey import Survey
from gpuga.results.kinds import SearchResult


class SearchReport(Survey, SearchResult):
    """What `search` returns."""

    sections = ("cohort", "findings", "exposures", "markers", "variants", "validation", "ancestry")
    plots = (*EFFECT_PLOTS, *PREDICTION_PLOTS, "baselines", "permutations", *SURVEY_PLOTS)

    def verdict(self) -> str:
        """See `Report.verdict`."""
        text = (
            "Not validated: without outer folds, nothing shows that these markers predict anything."
        )
        if self.held_out:
            text = sentences.predictors_verdict(self)
        count = self.count_of_findings(sought_interactions=self.terms is not None)
        if self.listed and self.signal is False:
            count = f"{count[:-1]} all the same, since an effect can be real and predict little."
        elif self.signal and not self.listed:
            count = (
                f"{count[:-1]}, so the signal rests on effects that are each too small to confirm."
            )
        is_said = self.signal or self.signal_genome or not self.listed
        return f"{text} {count}{'' if is_said else sentences.unmeasured_ancestry(self.data)}"

    def summary(self) -> dict[str, str]:
        """See `Report.summary`."""
        lines = self.finding_lines() | self._marker_lines()
        if self.held_out:
            lines["Held out"] = sentences.figures_line(self.held_out)
        else:
            score = f"{self.search_score.metric} {self.search_score.value:.3f}"
            lines["Search score"] = f"{score} (unvalidated, and optimistic)"
        if self.held_out_genome:
            lines["Whole genome"] = sentences.genome_line(self.held_out_genome, self.data)
        assessed = self.terms is None or any(each.members[1:] for each in self.listed)
        if self.signal and self.gain_over_additive and assessed and len(self.markers) > 1:
            gain, low, high = self.gain_over_additive
            shown = "better" if low > 0 else "worse" if high < 0 else "not measurably better"
            lines["Together"] = (
                f"prediction is {shown} than if the markers act alone "
                f"({gain:+.3f}, interval {low:+.3f} to {high:+.3f})"
            )
        if test := self.permutations:
            early = ", stopped early" if test.stopped_early else ""
            lines["Permutations"] = (
                f"p = {test.p:.3g} ({counted(len(test.shuffled), 'shuffle')}{early})"
            )
        if self.planted:
            found = "found" if sorted(self.markers) == self.planted else "did not find"
            lines["Planted"] = f"{', '.join(self.planted)}; the search {found} exactly these"
        return lines | self.closing_lines()

    def _marker_lines(self) -> dict[str, str]:
        """Name an SVM's markers. Those of terms are the findings' variants, and any others."""
        found = {name for each in self.listed for name in each.members if self.terms is not None}
        folds = f"of {len(self.folds)} folds" if self.folds else ""
        others = [
            each.site.id + f" ({each.folds_chosen} {folds})" * bool(folds)
            for each in self.marker_evidence
            if each.site.id not in found
        ]
        if not self.is_finding:
            ended = f"the search ended on {abridged(others, 20)}"
            return {"Not a finding": f"{ended}, as it ends on some set in any data"}
        if self.terms is None:
            return {"Markers": abridged(others, 20)}
        count = counted(len(self.markers) - len(others), "variant")
        own = [f"the {count} among the findings"] * bool(found)
        own += [f"{abridged(others, 5)}, held only to predict"] * bool(others)
        return {"Markers": ", and ".join(own)}

    def statements(self) -> list[str]:
        """See `Report.statements`."""
        said = findings.in_words(self.listed, self.data)
        if self.terms is None and self.is_finding:
            said.append(f"The search chose {', '.join(self.markers)}.")
        said += findings.of_heritability(self.heritability)
        said += findings.of_prediction(self.held_out)
        return said + findings.of_prediction(self.held_out_genome, subject="the whole genome")

    def methods(self) -> list[str]:
        """See `Report.methods`."""
        settings = self.provenance.settings
        charge = ", less a charge for size" if settings["ga.size_cost"] else ""
        paragraph = methods.cohort(self.data, self.provenance)
        if self.terms is not None:
            paragraph += [methods.single_scan(self.single_scan, self.data), *methods.terms(self)]
            for order, scan in (2, self.pair_scan), (3, self.triple_scan):
                if scan:
                    paragraph.append(
                        f"A scan of {methods.coverage(order, scan)} proposed interactions."
                    )
        directed = self.terms is not None and "ga.max_sets" in settings
        if self.history and directed:
            paragraph.append(
                f"A genetic algorithm with directed mutation tried {settings['ga.max_sets']:.2g} "
                f"further sets at most, of up to {settings['terms.max_order']} members, on what "
                f"those terms left. It chose among them by {methods.svm(settings)}."
            )
        elif self.history:
            purpose = (
                "" if self.terms is None else " what those terms left unexplained, for further"
            )
            paragraph.append(
                f"A genetic algorithm with a population of {settings['ga.population']:,} searched"
                f"{purpose} sets of {settings['ga.min_size']} to {settings['ga.max_size']} "
                f"variants, scored by the {settings['ga.metric'].replace('_', ' ')} of "
                f"{methods.svm(settings)}{charge}."
            )
        if self.history and not directed and settings.get("ga.racing"):
            paragraph.append(
                "A set could be dropped after the first folds if it was far behind the best."
            )
        paragraph.append(
            f"Every step that used {self.data.outcome} was repeated within each of "
            f"{len(self.folds)} outer training sets, whose winners predicted the people held out."
            if self.folds
            else "The search was not validated on held-out people, so its score is optimistic."
        )
        if test := self.permutations:
            paragraph.append(
                f"The search was repeated on {len(test.shuffled):,} shuffles of "
                f"{self.data.outcome} (Besag and Clifford 1991; p = {test.p:.3g})."
            )
        paragraph += methods.held_out(self.held_out, self.data)
        if self.terms is None:
            paragraph.append(methods.single_scan(self.single_scan, self.data))
        return paragraph + methods.genome(self)
