"""The parts of `result.json`. No field names a person."""

import math
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

from gpuga.discovery.budget import Coverage


def with_gene(variant: str, gene: str | None) -> str:
    """Return a variant's id, followed by any genes near it."""
    return f"{variant} [{gene}]" if gene else variant


def genotype_names(minor: str, major: str) -> list[str]:
    """Spell the genotypes with 0, 1 and 2 copies of the minor allele."""
    if not (minor and major):
        return ["0", "1", "2"]
    return [f"{major}/{major}", f"{major}/{minor}", f"{minor}/{minor}"]


@dataclass(frozen=True)
class Data:
    """The cohort as analysed. Effective sizes allow for the covariates' weights."""

    samples: int
    cases: int | None  # null for a quantitative trait
    controls: int | None
    variants: int
    families: int | None = None
    effective_cases: float | None = None
    effective_controls: float | None = None
    covariates: list[str] = field(default_factory=list)
    ancestry_adjusted: bool = False
    ancestry_measured: bool | None = None  # whether the variants were enough to show structure
    trait: str | None = None  # the column that held the outcome
    filters: dict[str, Any] = field(default_factory=dict)  # settings that it was read with
    imputed: bool = False  # whether the genotypes have dosages
    ranked: bool = False  # whether a quantitative trait was tested by its ranks
    piled: bool = False  # whether it was tested by who differs from its commonest value
    relatives_apart: bool = False  # whether close relatives were too many to keep in one group
    trios: int = 0  # the cases whose parents are both in the cohort
    by_transmission: bool = False  # whether those trios decided the loci, and gave their effects
    by_map: bool = False  # whether a cross's missing calls were filled from the flanking markers
    sex_linked: int = 0  # the variants on X, or on Y or MT

    @property
    def quantitative(self) -> bool:
        """Whether the outcome is a quantitative trait."""
        return self.cases is None

    @property
    def outcome(self) -> str:
        """What sentences call the outcome."""
        return "the trait" if self.quantitative else "status"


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
    odds_ratio: float | None  # null for a trait, or if the covariates determine the variant
    p: float
    ci: list[float] | None = None  # 95%, of the odds ratio or else of `beta`
    beta: float | None = None
    gene: str | None = None  # those within the window, nearest first; null without `genes.file`

    @property
    def label(self) -> str:
        """Its id, followed by any genes near it."""
        return with_gene(self.id, self.gene)

    @property
    def value(self) -> float:
        """The odds ratio, or else the effect on a trait; NaN if there is neither."""
        return next((each for each in (self.odds_ratio, self.beta) if each is not None), math.nan)


@dataclass(frozen=True)
class Effect:
    """One of a term's effects: a log odds ratio, or a difference in a quantitative trait."""

    label: str
    beta: float
    odds_ratio: float | None
    ci: list[float]  # 95%, of the odds ratio or else of `beta`

    @property
    def value(self) -> float:
        """The odds ratio, or else the effect on a trait."""
        return self.beta if self.odds_ratio is None else self.odds_ratio


@dataclass(frozen=True)
class TermRecord:
    """A main effect or an interaction, with its test given the other terms."""

    members: list[str]
    form: str
    statistic: float
    degrees_of_freedom: int
    p: float
    threshold: float
    significant: bool
    effects: list[Effect]
    folds_chosen: int | None  # outer folds with a term of the same variants, or of ones in LD
    genes: list[str] | None = None  # of each member
    scale_dependent: bool = False  # like the next, this keeps it from counting as significant
    explained_by: str | None = None

    @property
    def name(self) -> str:
        """Its members, in words."""
        return " x ".join(self.members)

    @property
    def labels(self) -> list[str]:
        """Its members, each with any genes."""
        return list(
            map(with_gene, self.members, self.genes or [""] * len(self.members), strict=True)
        )

    @property
    def label(self) -> str:
        """Its name, with any genes."""
        return " x ".join(self.labels)


@dataclass(frozen=True)
class Within:
    """The effect of each allele of a variant, at the level of another member that labels it."""

    variant: str
    given: str
    people: int
    effect: Effect


@dataclass(frozen=True)
class Place:
    """Where a variant is, with its minor allele's frequency."""

    chromosome: str
    position: int
    minor: str
    major: str
    frequency: float


@dataclass(frozen=True)
class VarianceShares:
    """Shares of the variance that the covariates other than ancestry leave."""

    ancestry: float
    loci: float
    rest_of_genome: float
    interactions: float


@dataclass(frozen=True)
class Finding:
    """A significant locus or interaction, with its test and effect given the other findings."""

    kind: str  # locus or interaction
    members: list[str]
    form: str
    p: float
    threshold: float
    tier: str | None  # of an interaction: loci, locus, exposure or all
    contrast: str | None  # what the effect compares; of a table's many, the clearest
    effect: float | None  # an odds ratio, or a difference in a trait
    ci_low: float | None
    ci_high: float | None
    variance_share: float | None  # of what the covariates leave
    gene: str | None
    pattern: str | None  # what an interaction is, in words
    within: list[Within]
    explained_by: str | None  # only in what is no finding: the main effect that it may be
    places: list[Place] = field(default_factory=list)  # of the members that are variants

    @property
    def name(self) -> str:
        """Its members, in words."""
        return " x ".join(self.members)

    @property
    def label(self) -> str:
        """Its name, with any genes."""
        genes = self.gene.split(" x ") if self.gene else []
        named = zip_longest(self.members, (each.strip("-") for each in genes))
        return " x ".join(with_gene(*each) for each in named)


@dataclass(frozen=True)
class MarkerEvidence:
    """What to believe about a marker."""

    site: Site
    folds_chosen: int | None  # outer folds that chose it or a variant with r2 of 0.5 or more
    proxies: dict[str, float]  # the closest variants with r2 of 0.8 or more
    cost_of_dropping: float  # the fall in the search score without it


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
    def of(cls, statistic: str, coverage: Coverage, **more: Any) -> SetScan:
        """Describe a scan by its coverage."""
        return cls(statistic, **coverage._asdict(), **more)


@dataclass(frozen=True)
class RiskCell:
    """The people with one genotype at the leading markers. Cells of under five are left out."""

    genotypes: list[int]
    cases: int  # of a quantitative trait, those above its median
    controls: int
    mean: float | None = None  # of a quantitative trait


@dataclass(frozen=True)
class RiskGrid:
    """Cases and controls by genotype."""

    markers: list[str]
    cells: list[RiskCell]
    levels: list[list[str]] | None = None  # each member's genotypes, or an exposure's levels


@dataclass(frozen=True)
class RiskGroup:
    """Held-out people with like scores: a tenth of them, or more where scores are tied."""

    people: int
    observed: float  # the share of cases, or the trait's mean
    ci: list[float]
    by_covariates: float  # what the null model expects
    predicted: float | None  # what it expects with the scores added; null for the SVM


@dataclass(frozen=True)
class GeneSpan:
    """A gene's first and last base."""

    name: str
    start: int
    stop: int


@dataclass(frozen=True)
class Region:
    """The variants around a lead variant, with their tests and their LD with it."""

    lead: Site
    positions: list[int]
    p: list[float]
    r2: list[float]
    genes: list[GeneSpan]
    credible: list[int] = field(default_factory=list)  # the credible set's places in those lists


@dataclass(frozen=True)
class AncestryGroup:
    """A few people of like ancestry, at their mean on the first two components."""

    first: float
    second: float
    people: int
    cases: int  # of a quantitative trait, those above its median


@dataclass(frozen=True)
class AncestryMap:
    """People counted on a grid of the first two principal components; one wide, if one."""

    edges: list[list[float]]
    cases: list[list[int]]
    controls: list[list[int]]
    groups: list[AncestryGroup] = field(default_factory=list)  # with two components or more
