"""The result of `search`."""

from dataclasses import dataclass

from gpuga.results import sentences
from gpuga.results.records import (
    AncestryMap,
    MarkerEvidence,
    RiskGrid,
    SetScan,
    SingleScan,
    Site,
    TermRecord,
)
from gpuga.results.result import Result
from gpuga.scans.single import ALPHA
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
    sections = ("terms", "markers", "validation", "variants")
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
    terms: list[TermRecord] | None = None

    @property
    def permutation_p(self) -> float | None:
        """The permutation test's p-value."""
        return self.permutations.p if self.permutations else None

    @property
    def significant_terms(self) -> list[TermRecord]:
        """The terms that are associated with the outcome."""
        return [each for each in self.terms or () if each.significant]

    @property
    def is_finding(self) -> bool:
        """Whether anything speaks for the markers."""
        return bool(self.signal or self.significant_terms or (self.permutation_p or 1) <= ALPHA)

    def verdict(self) -> str:
        """See `Result.verdict`."""
        text = (
            "Not validated: without outer folds, nothing shows that these markers predict anything."
        )
        if self.signal is not None:
            text = sentences.signal_verdict(
                self.signal, self.data, "the markers that the search finds"
            )
        if self.significant_terms and not self.signal:
            count = sentences.counted(len(self.significant_terms), "term is", "terms are")
            caveat = sentences.unmeasured_ancestry(self.data)
            text += f" {count} associated with {self.data.outcome} all the same.{caveat}"
        return text

    def summary(self) -> dict[str, str]:
        """See `Result.summary`."""
        lines = {"Held out": sentences.figures_line(self.held_out)} if self.held_out else {}
        score = self.search_score
        why = "unvalidated, and optimistic"
        if self.held_out:
            why = "optimistic, because the search picked its best"
        accuracy = "" if score.accuracy is None else f", accuracy {score.accuracy:.3f}"
        lines["Search score"] = f"{score.metric} {score.value:.3f}{accuracy} ({why})"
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
        return (
            lines | sentences.privacy_lines(self.model) | {"Data": sentences.data_line(self.data)}
        )

    def _marker_lines(self) -> dict[str, str]:
        listed = ", ".join(
            each.site.id
            + (f" ({each.folds_chosen} of {len(self.folds)} folds)" if self.folds else "")
            for each in self.marker_evidence
        )
        ended = f"the search ended on {listed}, as it ends on some set in any data"
        lines = {"Markers": listed} if self.is_finding else {"Not a finding": ended}
        if self.significant_terms:
            lines["Associated"] = sentences.terms_line(self.significant_terms)
        if others := [each for each in self.terms or () if not each.significant]:
            lines["Candidates"] = f"{sentences.terms_line(others)}, short of significance"
        assessed = self.terms is None or any(each.members[1:] for each in self.terms)
        if self.signal and self.gain_over_additive and assessed and len(self.markers) > 1:
            gain, low, high = self.gain_over_additive
            shown = "better" if low > 0 else "worse" if high < 0 else "not clearly better"
            lines["Interaction"] = (
                f"the set is {shown} than its markers added together ({gain:+.3f}, interval "
                f"{low:+.3f} to {high:+.3f})"
            )
        if self.baselines:
            lines["Baselines"] = ", ".join(
                f"{sentences.BASELINES.get(name, name)} {figures.value:.3f}"
                for name, figures in self.baselines.items()
                if name != ADDITIVE
            )
        return lines

    def methods(self) -> list[str]:
        """See `Result.methods`."""
        settings = self.provenance.settings
        charge = ", less a charge for size" if settings["ga.size_cost"] else ""
        paragraph = [sentences.cohort_methods(self.data, self.provenance), sentences.IMPUTATION]
        if self.terms is not None:
            paragraph += [sentences.TERM_METHODS]
            paragraph += ["Scans of pairs and triples proposed interactions."] * bool(
                self.pair_scan
            )
        if self.history:
            purpose = (
                "" if self.terms is None else " what those terms left unexplained, for further"
            )
            paragraph.append(
                f"A genetic algorithm with a population of {settings['ga.population']:,} searched"
                f"{purpose} sets of {settings['ga.min_size']} to {settings['ga.max_size']} "
                f"variants, scored by the {settings['ga.metric'].replace('_', ' ')} of "
                f"{sentences.svm_methods(settings)}{charge}."
            )
        if self.history and settings.get("ga.racing"):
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
        paragraph += sentences.held_out_methods(self.held_out, self.data)
        return [*paragraph, sentences.single_scan_methods(self.single_scan, self.data)]
