"""The words for the result of `search`."""

from gpuga.notes import abridged, counted
from gpuga.report import findings, methods, sentences
from gpuga.report.report import EFFECT_PLOTS, PREDICTION_PLOTS, VARIANT_PLOTS, Report
from gpuga.results.coverage import not_covered
from gpuga.results.kinds import SearchResult


class SearchReport(Report, SearchResult):
    """What `search` returns."""

    sections = ("findings", "terms", "markers", "validation", "variants", "ancestry")
    plots = (*EFFECT_PLOTS, *PREDICTION_PLOTS, "baselines", "permutations", *VARIANT_PLOTS)

    def verdict(self) -> str:
        """See `Report.verdict`."""
        text = (
            "Not validated: without outer folds, nothing shows that these markers predict anything."
        )
        if self.held_out:
            text = sentences.predictors_verdict(self)
        if self.significant_terms and not self.signal:
            count = counted(len(self.significant_terms), "term is", "terms are")
            caveat = "" if self.signal_genome else sentences.unmeasured_ancestry(self.data)
            text += f" {count} associated with {self.data.outcome} all the same.{caveat}"
        return text

    def summary(self) -> dict[str, str]:
        """See `Report.summary`."""
        lines = sentences.finding_lines(self, sought=self.terms is not None)
        if self.findings is None and self.significant_terms:
            lines["Associated"] = sentences.terms_line(self.significant_terms)
        lines |= sentences.heritability_lines(self.heritability, self.data)
        if self.held_out:
            lines["Held out"] = sentences.figures_line(self.held_out)
        else:
            score = f"{self.search_score.metric} {self.search_score.value:.3f}"
            lines["Search score"] = f"{score} (unvalidated, and optimistic)"
        if self.held_out_genome:
            lines["Whole genome"] = sentences.genome_line(self.held_out_genome, self.data)
        if test := self.permutations:
            early = ", stopped early" if test.stopped_early else ""
            lines["Permutations"] = (
                f"p = {test.p:.3g} ({counted(len(test.shuffled), 'shuffle')}{early})"
            )
        lines |= self._marker_lines()
        lines |= sentences.inflation_lines(self.single_scan)
        lines |= not_covered(self.pair_scan, self.triple_scan)
        if self.planted:
            found = "found" if sorted(self.markers) == self.planted else "did not find"
            lines["Planted"] = f"{', '.join(self.planted)}; the search {found} exactly these"
        return (
            lines | sentences.privacy_lines(self.model) | {"Data": sentences.data_line(self.data)}
        )

    def _marker_lines(self) -> dict[str, str]:
        listed = abridged(
            [
                each.site.id
                + (f" ({each.folds_chosen} of {len(self.folds)} folds)" if self.folds else "")
                for each in self.marker_evidence
            ],
            20,
        )
        ended = f"the search ended on {listed}, as it ends on some set in any data"
        lines = {"Markers": listed} if self.is_finding else {"Not a finding": ended}
        if others := [each for each in self.terms or () if each.p >= each.threshold]:
            lines["Candidates"] = f"{sentences.terms_line(others)}, not significant"
        assessed = self.terms is None or any(each.members[1:] for each in self.terms)
        if self.signal and self.gain_over_additive and assessed and len(self.markers) > 1:
            gain, low, high = self.gain_over_additive
            shown = "better" if low > 0 else "worse" if high < 0 else "not measurably better"
            lines["Together"] = (
                f"prediction is {shown} than if the markers act alone "
                f"({gain:+.3f}, interval {low:+.3f} to {high:+.3f})"
            )
        return lines

    def statements(self) -> list[str]:
        """See `Report.statements`."""
        if self.terms is not None:
            sites = (each.site for each in self.marker_evidence)
            said = findings.of_terms(self.terms, sites, self.data, self.findings or [])
        else:
            said = findings.of_loci(self.locus_details, self.single_scan.test, self.data)
            said += [f"The search chose {', '.join(self.markers)}."] * self.is_finding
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
