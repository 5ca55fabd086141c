"""Each command's result, with the fields that it always fills."""

from dataclasses import dataclass

from gpuga.results.records import MarkerEvidence, RiskGrid, SetScan, SingleScan, Site, TermRecord
from gpuga.results.result import Result
from gpuga.stats.association import ALPHA
from gpuga.stats.figures import Figures
from gpuga.subgroups.description import Contribution, Subgroup


@dataclass(kw_only=True, repr=False, eq=False)
class SearchResult(Result):
    """A search's markers and verdict. Without outer folds, the held-out fields are None."""

    verb = "search"

    markers: list[str]
    marker_evidence: list[MarkerEvidence]
    risk_grid: RiskGrid
    search_score: Figures
    history: list[float]
    single_scan: SingleScan
    loci: list[str]
    locus_details: list[Site]

    @property
    def significant_terms(self) -> list[TermRecord]:
        """The terms that are associated with the outcome."""
        return [each for each in self.terms or () if each.significant]

    @property
    def is_finding(self) -> bool:
        """Whether anything speaks for the markers."""
        return bool(self.signal or self.significant_terms or (self.permutation_p or 1) <= ALPHA)


@dataclass(kw_only=True, repr=False, eq=False)
class ScanResult(Result):
    """The tests, whose rows are in the tables `variants`, `pairs` and `triples`."""

    verb = "scan"

    single_scan: SingleScan
    loci: list[str]
    locus_details: list[Site]

    @property
    def scans(self) -> dict[int, SetScan]:
        """The scans that ran, by their order."""
        both = {2: self.pair_scan, 3: self.triple_scan}
        return {order: scan for order, scan in both.items() if scan}


@dataclass(kw_only=True, repr=False, eq=False)
class EvaluateResult(Result):
    """How well given markers predict."""

    verb = "evaluate"

    markers: list[str]
    marker_evidence: list[MarkerEvidence]
    risk_grid: RiskGrid
    signal: bool
    held_out: Figures
    caution: str


@dataclass(kw_only=True, repr=False, eq=False)
class ExplainResult(Result):
    """Each marker's contribution, and the subgroups that the markers define."""

    verb = "explain"

    markers: list[str]
    signal: bool
    held_out: Figures
    contributions: list[Contribution]
    subgroups: list[Subgroup]
    subgroups_held_out: Figures
    separable: bool
    hidden_interactions: list[list[str]]


@dataclass(kw_only=True, repr=False, eq=False)
class PredictResult(Result):
    """The table `predictions` and, if the people have a status, how well it matches that."""

    verb = "predict"

    markers: list[str]


@dataclass(kw_only=True, repr=False, eq=False)
class ReplicateResult(Result):
    """The table `replication`, and how well the frozen model predicts the second cohort."""

    verb = "replicate"

    markers: list[str]
    signal: bool
    held_out: Figures
