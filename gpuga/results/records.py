"""The parts of `result.json` that several commands share. No field names a person."""

from dataclasses import dataclass, field
from typing import Any

from gpuga.scans.budget import Coverage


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
    ancestry_measured: bool | None = None  # whether the variants were enough to show structure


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
    odds_ratio: float | None  # null if the covariates determine the variant
    p: float
    ci: list[float] | None = None  # 95%, of the odds ratio


@dataclass(frozen=True)
class MarkerEvidence:
    """What to believe about a marker."""

    site: Site
    folds_chosen: int | None  # outer folds that chose it or a variant with r2 of 0.5 or more
    proxies: dict[str, float]  # the closest variants with r2 of 0.8 or more
    cost_of_dropping: float  # the fall in cross-validated balanced accuracy without it


@dataclass(frozen=True)
class SingleScan:
    """The tests of single variants."""

    threshold: float
    set_aside: int  # variants whose missingness differs by status
    inflation_before: float | None  # null where the variants are too few to measure it
    inflation_after: float | None
    correction: float  # what the statistics were divided by
    test: str = "minimum"
    polygenic_variants: int | None = None  # in the mixed model, if there was one

    @property
    def is_corrected(self) -> bool:
        """Whether the correction shows in two decimals."""
        return self.correction > 1.005


@dataclass(frozen=True)
class SetScan:
    """A scan of pairs or of triples.

    Short of `possible`, it leaves out `near_duplicates` variants, or holds all but one member of
    each set to the `anchors` best variants, or both.
    """

    statistic: str
    scanned: int
    possible: int
    anchors: int
    work_for_all: float
    threshold: float | None = None
    significant: int | None = None  # also those past `scan.top`
    seconds: float | None = None
    clumps: int | None = None  # among the significant sets that are listed
    near_duplicates: int = 0
    anchored: bool = True  # whether anchors are among the reasons, if any sets were left out

    @classmethod
    def of(cls, statistic: str, coverage: Coverage, **more: Any) -> "SetScan":
        """Describe a scan by its coverage."""
        return cls(statistic, **coverage._asdict(), **more)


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
