"""The result of `search`."""

from dataclasses import dataclass

from gpuga.results import sentences
from gpuga.results.records import AncestryMap, MarkerEvidence, RiskGrid, SetScan, SingleScan, Site
from gpuga.results.result import Result
from gpuga.validate.baselines import ADDITIVE
from gpuga.validate.held_out import Figures
from gpuga.validate.permutation import Permutations


@dataclass(frozen=True)
class Fold:
    """One outer fold's search."""

    markers: list[str]
    search_score: float
    held_out: float | None  # None if the fold lacks a class


@dataclass(kw_only=True, repr=False, eq=False)
class SearchResult(Result):
    """A search's markers and verdict. Without outer folds, the held-out fields are None."""

    verb = "search"
    sections = ("markers", "validation", "variants")
    plots = ("roc", "baselines", "permutations", "progress", "manhattan", "qq", "ancestry")

    markers: list[str]
    marker_evidence: list[MarkerEvidence]
    risk_grid: RiskGrid
    search_score: Figures
    history: list[float]
    single_scan: SingleScan
    loci: list[str]
    locus_details: list[Site]
    pair_scan: SetScan | None
    ancestry_map: AncestryMap | None
    signal: bool | None
    held_out: Figures | None
    roc: list[float] | None
    folds: list[Fold] | None
    baselines: dict[str, Figures] | None
    gain_over_additive: list[float] | None
    permutations: Permutations | None
    planted: list[str] | None
    triple_scan: SetScan | None = None

    @property
    def permutation_p(self) -> float | None:
        """The permutation test's p-value."""
        return self.permutations.p if self.permutations else None

    def verdict(self) -> str:
        """See `Result.verdict`."""
        if self.signal is None:
            return (
                "Not validated: without outer folds, nothing shows that these markers predict "
                "anything."
            )
        return sentences.signal_verdict(self.signal, self.data, "the markers that the search finds")

    def summary(self) -> dict[str, str]:
        """See `Result.summary`."""
        lines = {"Held out": sentences.figures_line(self.held_out)} if self.held_out else {}
        score = self.search_score
        why = "unvalidated, and optimistic"
        if self.held_out:
            why = "optimistic, because the search picked its best"
        figures = f"balanced accuracy {score.balanced_accuracy:.3f}, accuracy {score.accuracy:.3f}"
        lines["Search score"] = f"{figures} ({why})"
        if test := self.permutations:
            early = ", stopped early" if test.stopped_early else ""
            lines["Permutations"] = (
                f"p = {test.p:.3g} ({sentences.counted(len(test.shuffled), 'shuffle')}{early})"
            )
        lines |= self._marker_lines()
        lines |= sentences.single_scan_lines(self.single_scan, self.locus_details)
        if self.signal is False:
            lines["Loci"] += (
                ". The verdict is about prediction: a variant can be associated and predict little"
            )
        lines |= sentences.not_covered(self.pair_scan, self.triple_scan)
        if self.planted:
            found = "found" if sorted(self.markers) == self.planted else "did not find"
            lines["Planted"] = f"{', '.join(self.planted)}; the search {found} exactly these"
        return lines | {"Data": sentences.data_line(self.data)}

    def _marker_lines(self) -> dict[str, str]:
        listed = ", ".join(
            each.site.id
            + (f" ({each.folds_chosen} of {len(self.folds)} folds)" if self.folds else "")
            for each in self.marker_evidence
        )
        ended = f"the search ended on {listed}, as it ends on some set in any data"
        lines = {"Markers": listed} if self.signal else {"Not a finding": ended}
        if self.signal and self.gain_over_additive and len(self.markers) > 1:
            gain, low, high = self.gain_over_additive
            shown = "better" if low > 0 else "worse" if high < 0 else "not clearly better"
            lines["Interaction"] = (
                f"the set is {shown} than its markers added together ({gain:+.3f}, interval "
                f"{low:+.3f} to {high:+.3f})"
            )
        if self.baselines:
            lines["Baselines"] = ", ".join(
                f"{sentences.BASELINES.get(name, name)} {figures.balanced_accuracy:.3f}"
                for name, figures in self.baselines.items()
                if name != ADDITIVE
            )
        return lines

    def methods(self) -> list[str]:
        """See `Result.methods`."""
        settings = self.provenance.settings
        charge = ", less a charge for size that allows for likelihood-ratio evidence"
        paragraph = [
            sentences.cohort_methods(self.data, self.provenance),
            sentences.IMPUTATION,
            f"A genetic algorithm with a population of {settings['ga.population']:,} searched sets "
            f"of {settings['ga.min_size']} to {settings['ga.max_size']} variants, scored by the "
            f"{settings['ga.metric'].replace('_', ' ')} of {sentences.svm_methods(settings)}"
            f"{charge if settings['ga.size_cost'] else ''}.",
        ]
        if settings.get("ga.racing"):
            paragraph.append(
                "A set could be dropped after the first folds if it was far behind the best."
            )
        paragraph.append(
            f"Every step that used status was repeated within each of {len(self.folds)} outer "
            "training sets, whose winners predicted the people held out."
            if self.folds
            else "The search was not validated on held-out people, so its score is optimistic."
        )
        if test := self.permutations:
            paragraph.append(
                f"The search was repeated on {len(test.shuffled):,} shuffles of status (Besag and "
                f"Clifford 1991; p = {test.p:.3g})."
            )
        paragraph += sentences.held_out_methods(self.held_out, self.data)
        return [*paragraph, sentences.single_scan_methods(self.single_scan)]
