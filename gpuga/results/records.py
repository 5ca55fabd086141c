"""The fields of `result.json`. What was not computed is None; no field names a person."""

from dataclasses import dataclass, field
from typing import Any

from gpuga.validation.held_out import Figures
from gpuga.validation.permutation import Permutations


@dataclass(frozen=True)
class Data:
    """The cohort as analysed. Effective sizes allow for the covariates' weights."""

    samples: int
    cases: int
    controls: int
    variants: int
    families: int | None = None
    effective_cases: float | None = None
    effective_controls: float | None = None
    covariates: list[str] = field(default_factory=list)
    ancestry_adjusted: bool = False


@dataclass(frozen=True)
class Provenance:
    """How to repeat the run."""

    command: str
    settings: dict[str, Any]
    checksums: dict[str, str]
    versions: dict[str, str]
    started: str
    seconds: float


@dataclass(frozen=True)
class Site:
    """A variant, with its test alone."""

    id: str
    chromosome: str
    position: int
    minor: str
    major: str
    frequency: float
    odds_ratio: float
    p: float


@dataclass(frozen=True)
class MarkerEvidence:
    """What to believe about a marker."""

    site: Site
    folds_chosen: int | None  # outer folds that chose it or a variant with r2 of 0.5 or more
    proxies: dict[str, float]  # the closest variants with r2 of 0.8 or more
    cost_of_dropping: float  # the fall in cross-validated balanced accuracy without it


@dataclass(frozen=True)
class Fold:
    """One outer fold's search."""

    markers: list[str]
    search_score: float
    held_out: float | None  # None if the fold lacks a class


@dataclass(frozen=True)
class SingleScan:
    """The tests of single variants."""

    threshold: float
    set_aside: int  # variants whose missingness differs by status
    inflation_before: float | None  # null where the variants are too few to measure it
    inflation_after: float | None
    correction: float  # what the statistics were divided by


@dataclass(frozen=True)
class PairScan:
    """The pair scan. Short of `possible`, each pair scanned has one of `anchors` variants."""

    statistic: str
    scanned: int
    possible: int
    anchors: int
    work_for_all: float
    threshold: float | None = None
    significant: int | None = None  # also those past `scan.top`
    seconds: float | None = None


@dataclass(frozen=True)
class RiskCell:
    """The people with one genotype at the leading markers. Cells of under five are left out."""

    genotypes: list[int]
    cases: int
    controls: int


@dataclass(frozen=True)
class RiskGrid:
    """Cases and controls by genotype."""

    markers: list[str]
    cells: list[RiskCell]


@dataclass(frozen=True)
class AncestryMap:
    """People counted on a grid of the first two principal components."""

    edges: list[list[float]]
    cases: list[list[int]]
    controls: list[list[int]]


@dataclass(frozen=True)
class Contribution:
    """A marker's weight in the hyperplane, and that times its score's standard deviation."""

    marker: str
    weight: float
    contribution: float
    kind: str
    reference: str
    spread: float  # the contribution's standard deviation over folds
    levels: dict[str, float] | None = None  # a category's weight for each level
    counted: str | None = None  # the allele that a SNP's score counts


@dataclass(frozen=True)
class Range:
    """A marker's values within a subgroup, in their original units."""

    words: str
    low: float | None = None
    high: float | None = None
    shares: dict[str, float] | None = None  # of each value, where there are few


@dataclass(frozen=True)
class Subgroup:
    """A leaf of the repeated splitting. Purity weighs cases and controls equally."""

    name: str
    path: str  # the side of each hyperplane above it: + toward cases, - toward controls
    size: int
    label: str  # case, control or mixed
    leaning: str  # the class that purity is of
    purity: float
    held_out_purity: float | None
    case_fraction: float
    ranges: dict[str, Range]
    description: str


@dataclass(repr=False, eq=False)
class Record:
    """The fields of `result.json`. `docs/results.md` describes each."""

    format: int
    verb: str
    data: Data
    backend: str
    markers: list[str] | None = None
    signal: bool | None = None
    held_out: Figures | None = None
    search_score: Figures | None = None
    caution: str | None = None
    loci: list[str] | None = None
    permutation_p: float | None = None
    baselines: dict[str, Figures] | None = None
    gain_over_additive: list[float] | None = None
    marker_evidence: list[MarkerEvidence] | None = None
    locus_details: list[Site] | None = None
    folds: list[Fold] | None = None
    single_scan: SingleScan | None = None
    pair_scan: PairScan | None = None
    permutations: Permutations | None = None
    contributions: list[Contribution] | None = None
    subgroups: list[Subgroup] | None = None
    subgroups_held_out: Figures | None = None
    separable: bool | None = None
    hidden_interactions: list[list[str]] | None = None
    planted: list[str] | None = None
    roc: list[float] | None = None
    history: list[float] | None = None
    risk_grid: RiskGrid | None = None
    ancestry_map: AncestryMap | None = None
    notes: list[str] = field(default_factory=list)
    provenance: Provenance | None = None
    has_model: bool = False
    table_text_columns: dict[str, list[str]] = field(default_factory=dict)
