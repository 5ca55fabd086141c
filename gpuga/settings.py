"""Every setting, with its default, its limits and its help text."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from gpuga.errors import SettingsError
from gpuga.schema import setting

MAX_SET_SIZE = 20
MAX_MARKERS = 100
MAX_SAMPLES = 500_000
MAX_VARIANTS = 20_000_000
MAX_ROWS = 10_000_000
MAX_COLUMNS = 5_000_000
BACKENDS = ("auto", "cpu", "cuda", "reference", "cuml")
FILE_SETTINGS = (
    *("pheno.file", "covariates.file", "clinical", "reference", "scores", "genes.file"),
    *("select.keep", "select.remove", "select.extract", "select.exclude", "sample_file"),
)
LIST_SETTINGS = "scan.first", "scan.second", "select.genes", "select.region"
"""These hold names, or the name of a file of them."""


@dataclass
class Pheno:
    """Where the status is, and how it is written."""

    file: str | None = setting(None, "table of status by sample id, if not in the input")
    column: str | list[str] | None = setting(
        None, "the status column, by default found by its name; for search and scan, a list or all"
    )
    case: str | None = setting(None, "the value that marks a case")
    control: str | None = setting(None, "the value that marks a control")
    type: str = setting(
        "auto",
        "auto takes numbers with over ten values as quantitative",
        choices=("auto", "binary", "quantitative"),
    )
    transform: str = setting(
        "auto",
        "of a quantitative trait; auto pulls in outliers, and tests ranks if it is not normal",
        choices=("auto", "none", "rank_normal"),
    )
    missing: list[str] = setting([], "further codes for a missing value, such as -9 or 999")


@dataclass
class Svm:
    """The BoostMode-SVM."""

    gamma: float = setting(0.5, "RBF kernel width, on one-hot genotypes", (0.01, 10))
    C: float = setting(1.0, "cost of a margin violation", (0.01, 1000))
    tolerance: float = setting(1e-3, "the solver's stopping tolerance", (1e-5, 1e-2))


@dataclass
class Ga:
    """The genetic algorithm."""

    population: int = setting(300, "for predictor=svm, marker sets in a generation", (4, 100_000))
    patience: int = setting(40, "stop after this many generations without gain", (1, 100_000))
    min_size: int = setting(1, "fewest markers in a set", (1, MAX_SET_SIZE))
    max_size: int = setting(10, "most markers in a set", (1, MAX_SET_SIZE))
    crossover: float = setting(
        0.8, "for predictor=svm, chance that two parents swap markers", (0, 1)
    )
    mutation: float = setting(0.5, "for predictor=svm, chance that a child mutates", (0, 1))
    resize: bool = setting(
        True, "for predictor=svm, let mutations add or drop a marker, and favour small newcomers"
    )
    selection: str = setting(
        "rank", "for predictor=svm, what parents are sampled by", choices=("rank", "fitness")
    )
    metric: str = setting(
        "balanced_accuracy", "what fitness measures", choices=("balanced_accuracy", "accuracy")
    )
    size_cost: float = setting(1.0, "multiplier of the charge for larger sets", (0, 10))
    seeds: bool = setting(True, "start from the best variants and sets; false skips the scans")
    racing: bool = setting(
        True, "for predictor=svm, drop a set that is far behind the best after a few folds"
    )
    max_sets: float = setting(
        2.5e7, "sets that directed mutation tries in a training set, to propose terms", (1e4, 1e15)
    )


@dataclass
class Terms:
    """The model of main effects and interactions."""

    max_markers: int = setting(
        MAX_MARKERS, "most markers in all terms; ga.max_size, if that is given", (1, MAX_MARKERS)
    )
    max_order: int = setting(6, "most members of one term", (1, 6))
    support: bool = setting(True, "let variants short of significance support the predictions")
    ifga: bool = setting(True, "let the genetic algorithm propose terms")


@dataclass
class Folds:
    """Cross-validation."""

    folds: int = setting(10, "cross-validation folds that score one marker set", (2, 50))


@dataclass
class Validation(Folds):
    """How a search is held to account."""

    outer_folds: int = setting(5, "folds that repeat the whole search; 0 skips them", (0, 50))
    group_inner_folds: bool = setting(True, "keep relatives together in the inner folds too")
    permutations: int = setting(0, "most label shuffles in the permutation test", (0, 1_000_000))
    baselines: bool = setting(True, "compare with simpler methods on the same outer folds")

    def __post_init__(self) -> None:
        if self.outer_folds == 1:
            raise SettingsError("validation.outer_folds takes 0, or 2 to 50; received 1.")


@dataclass
class Qc:
    """Filters, named as in PLINK."""

    maf: float = setting(0.0, "drop variants with a lower minor allele frequency", (0, 0.5))
    geno: float = setting(1.0, "drop variants with a larger share of calls missing", (0, 1))
    mind: float = setting(1.0, "drop people with a larger share of calls missing", (0, 1))
    info: float = setting(0.3, "drop imputed variants with a lower quality (r2)", (0, 1))
    hwe: float = setting(0.0, "drop variants with a lower Hardy-Weinberg exact p-value", (0, 1))
    autosomes: str = setting(
        "auto",
        "drop X, Y and MT; auto keeps X if sex is known or can be inferred, and adjusts for it",
        choices=("auto", "true", "false"),
    )


@dataclass
class Select:
    """Which people and variants to read. The lists are files with an id on each line."""

    keep: str | None = setting(None, "list of the people to keep")
    remove: str | None = setting(None, "list of people to leave out")
    part: str | None = setting(None, "random parts of the people to keep, such as 1-2/3 or 3/3")
    extract: str | None = setting(None, "list of the variants to keep")
    exclude: str | None = setting(None, "list of variants to leave out")
    region: list[str] = setting(
        [], "chromosomes, stretches such as 10:200000-300000, or a BED file"
    )
    genes: list[str] = setting([], "genes whose variants to keep; names, or a file of them")
    ignore_columns: list[str] = setting([], "columns of a table that are no genotypes")

    def __post_init__(self) -> None:
        first, last, count = self.parts
        if not 1 <= first <= last <= count <= 1000:
            raise SettingsError(
                "select.part takes a part and the number of parts, such as 3/3, or several parts, "
                f"such as 1-2/3; received {self.part!r}."
            )

    @property
    def parts(self) -> tuple[int, int, int]:
        """The first and last part of the people to keep, from 1, and the number of parts."""
        written = re.fullmatch(r"(\d{1,4})(?:-(\d{1,4}))?/(\d{1,4})", self.part or "1/1")
        first, last, count = written.groups() if written else ("0",) * 3
        return int(first), int(last or first), int(count)


@dataclass
class Tables:
    """What a table's columns hold, where that is not to be inferred."""

    rows: str = setting("auto", "what each row is", choices=("auto", "people", "variants"))
    id: list[str] = setting([], "the column of sample ids; several, if the files differ in it")
    genotypes: list[str] = setting([], "the columns of genotypes, in which * stands for any text")
    missing: list[str] = setting([], "further codes for a missing genotype, such as -1")
    codes: list[str] = setting(
        [], "how the three genotypes are written, with the heterozygote second, such as [-1,0,1]"
    )

    def __post_init__(self) -> None:
        if self.codes and not len(self.codes) == len({each.upper() for each in self.codes}) == 3:
            raise SettingsError(
                "table.codes takes three different codes, with the heterozygote's in the middle; "
                f"received {', '.join(self.codes)}."
            )


@dataclass
class GeneSettings:
    """Where the genes lie."""

    file: str | None = setting(None, "BED, GTF or GFF3 file of genes, in the genotypes' build")
    window: int = setting(10_000, "bases either side of a gene that count as its own", (0, 10**7))
    check_build: bool = setting(True, "stop where the positions suggest another genome build")


@dataclass
class Covariates:
    """What the analysis adjusts for."""

    file: str | None = setting(None, "table of covariates by sample id")
    columns: list[str] = setting([], "columns of that file (default: all) or of the input")
    categorical: list[str] = setting([], "those covariates whose numbers are categories")
    missing: list[str] = setting([], "further codes for a covariate's missing value, such as 999")
    pcs: int = setting(10, "most principal components; more if ten are too few", (0, 50))
    polygenic: str = setting(
        "auto",
        "test with the rest of the genome as a background; auto does where tests are inflated",
        choices=("auto", "true", "false"),
    )
    find_relatives: bool = setting(True, "group close relatives that the genotypes reveal")
    missingness_p: float = setting(
        1e-3, "set aside variants whose calls' quality differs by status at this p-value", (0, 1)
    )


@dataclass
class Scans:
    """What single variants are tested for, and how much of a scan is done."""

    test: str = setting(
        "additive",
        "the test of each variant alone",
        choices=("additive", "dominant", "recessive", "genotypic", "minimum"),
    )
    max_work: float = setting(
        0.0,
        "most sets x (people + 2,000) to scan; 0 is 1e15 on a CPU, and 1e14 in a search",
        (0, 1e30),
    )


@dataclass
class ListedScans(Scans):
    """The scans, and the lists of pairs and triples."""

    order: int = setting(2, "2 scans pairs; 3 also scans triples", (2, 3))
    first: list[str] = setting([], "scan only pairs with one of these; variants, genes or a file")
    second: list[str] = setting([], "the same for a pair's other variant")
    statistic: str = setting("interaction", "what ranks pairs", choices=("interaction", "joint"))
    top: int = setting(
        1000, "pairs and triples to keep; 0 tests single variants only", (0, 1_000_000)
    )


@dataclass
class Sourcing:
    """Which genotypes and status to read."""

    input: list[str] = setting([], "genotype file; or one for each chromosome, as in chr*.bed")
    sample_file: str | None = setting(None, "the people of a BGEN or .gen file, if not beside it")
    pheno: Pheno = field(default_factory=Pheno)
    groups: str | None = setting(
        None, "column naming each person's family, or 'none'; default: FID or a family column"
    )
    select: Select = field(default_factory=Select)
    table: Tables = field(default_factory=Tables)
    genes: GeneSettings = field(default_factory=GeneSettings)
    autosome_count: int | None = setting(
        None, "the species' autosomes; PLINK's next four numbers are X, Y, XY and MT", (1, 9999)
    )


@dataclass
class Reading(Sourcing):
    """What turns files into a cohort."""

    qc: Qc = field(default_factory=Qc)


@dataclass
class Scoring:
    """What any computation takes."""

    seed: int = setting(0, "seed of every random choice", (0, 2**32 - 1))
    backend: str = setting("auto", "what does the arithmetic", choices=BACKENDS)
    threads: int = setting(0, "CPU threads; 0 uses every core", (0, 4096), shapes_result=False)


@dataclass
class SetScoring(Scoring, Folds):
    """What `score_sets` takes."""

    svm: Svm = field(default_factory=Svm)


@dataclass
class Analysis(Scoring, Reading):
    """What every analysis of a cohort takes."""

    out: str | None = setting(None, "folder for the results", shapes_result=False)
    covariates: Covariates = field(default_factory=Covariates)

    @property
    def least_families(self) -> int:
        """The families that each class needs, so that every training set can fill its folds."""
        validation = getattr(self, "validation", Validation())
        if not (outer := getattr(validation, "outer_folds", 0)):
            return validation.folds
        return max(outer, math.ceil(validation.folds * outer / (outer - 1)))


@dataclass
class Exposed(Analysis):
    """An analysis in which columns can interact with variants."""

    exposures: list[str] = setting([], "columns, such as smoking, that may interact with variants")


@dataclass
class Modelling(Exposed):
    """An analysis that fits a predictor."""

    predictor: str = setting(
        "terms",
        "likelihood-tested terms, or one BoostMode-SVM; naming an svm.* setting chooses that",
        choices=("terms", "svm"),
    )
    include: list[str] = setting([], "variants or columns that the model must hold")
    terms: Terms = field(default_factory=Terms)
    svm: Svm = field(default_factory=Svm)

    @staticmethod
    def implied(given: Mapping[str, Any]) -> dict[str, Any]:
        """Return the defaults that follow from naming other settings."""
        implied = {"predictor": "svm"} if any(name.startswith("svm.") for name in given) else {}
        return implied | (
            {"terms.max_markers": given["ga.max_size"]} if "ga.max_size" in given else {}
        )

    def __post_init__(self) -> None:
        if self.predictor == "svm" and (self.include or self.exposures):
            raise SettingsError(
                "include and exposures need predictor=terms. With the SVM, adjust for them with "
                "covariates.columns."
            )


@dataclass
class Surveying(Analysis):
    """An analysis of every variant, which can be spread over a cluster."""

    prevalence: float | None = setting(
        None, "share of cases in the population, for heritability of liability", (1e-9, 1 - 1e-9)
    )
    cluster: str | None = setting(
        None, "'local', 'local:<workers>' or a Dask scheduler's address", shapes_result=False
    )


@dataclass
class Evaluating(Modelling):
    """What `evaluate` takes."""

    markers: list[str] = setting([], "ids of the variants to cross-validate")
    validation: Folds = field(default_factory=Folds)


@dataclass
class Scanning(Surveying, Exposed):
    """What `scan` takes."""

    scan: ListedScans = field(default_factory=ListedScans)


@dataclass
class Searching(Surveying, Modelling):
    """What `search` takes."""

    preset: str = setting("default", "named settings: deep, paper_crohn or paper_thalassemia")
    ga: Ga = field(default_factory=Ga)
    validation: Validation = field(default_factory=Validation)
    scan: Scans = field(default_factory=Scans)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.ga.min_size > self.ga.max_size:
            raise SettingsError(
                f"ga.min_size={self.ga.min_size} is above ga.max_size={self.ga.max_size}. "
                "Lower the first or raise the second."
            )

    @property
    def scanned_orders(self) -> list[int]:
        """Which of pairs and triples are scanned for the SVM. Without seeds, none is."""
        return [order for order in (2, 3) if self.ga.seeds and order <= self.ga.max_size]


@dataclass
class Applying(Sourcing):
    """How a stored model meets new people."""

    model: str | None = setting(None, "model.json, or the folder that holds it")
    clinical: str | None = setting(
        None, "table of the further columns that the model needs, by sample id"
    )
    absent: str = setting("stop", "what to do if a marker is absent", choices=("stop", "fill"))
    ambiguous: str = setting(
        "stop",
        "what to do if a marker's alleles cannot be matched for certain",
        choices=("stop", "as_written", "fill"),
    )


@dataclass
class Predicting(Applying):
    """What `predict` takes."""

    prevalence: float | None = setting(
        None,
        "share of cases that probabilities assume; default: that in training",
        (1e-9, 1 - 1e-9),
    )
    out: str | None = setting(None, "folder for the results", shapes_result=False)
    threads: int = setting(0, "CPU threads; 0 uses every core", (0, 4096), shapes_result=False)


@dataclass
class Replicating(Applying, Reading):
    """What `replicate` takes."""

    covariates: Covariates = field(default_factory=Covariates)
    out: str | None = setting(None, "folder for the results", shapes_result=False)
    threads: int = setting(0, "CPU threads; 0 uses every core", (0, 4096), shapes_result=False)
    least_families = Folds.folds
    """With fewer in a class, families are taken for sites, as in the other commands."""


@dataclass
class Kinds:
    """Columns whose kind is not to be inferred."""

    snp: list[str] = setting([], "allele counts or letter pairs")
    alleles: list[str] = setting([], "multi-allelic markers, such as 12/14, and haplotype labels")
    measurement: list[str] = setting([], "numbers")
    category: list[str] = setting([], "labels, also if written as numbers")


@dataclass
class Hyperplane:
    """The linear SVM."""

    margin: str = setting("soft", "hard needs separable classes", choices=("soft", "hard"))
    C: float = setting(0.1, "cost of a soft margin's violation", (1e-6, 1e6))


@dataclass
class Splitting:
    """The subgroups."""

    purity: float = setting(0.8, "split until one class has this share", (0.5, 1))
    min_size: int = setting(20, "fewest people in a subgroup", (1, MAX_SAMPLES))
    max_depth: int = setting(4, "most splits above a subgroup", (1, 20))


@dataclass
class ExplainFolds:
    """Cross-validation."""

    folds: int = setting(5, "cross-validation folds", (2, 50))


@dataclass
class Explaining(Analysis):
    """What `explain` takes."""

    markers: list[str] = setting([], "variants or columns to explain; default: all of a table's")
    model: str | None = setting(None, "a search's model.json, whose markers to explain")
    clinical: str | None = setting(None, "table of further columns, by sample id")
    reference: str | None = setting(None, "table of healthy people; default: the controls")
    scores: str | None = setting(None, "table of your own scores: marker, value, score")
    kinds: Kinds = field(default_factory=Kinds)
    svm: Hyperplane = field(default_factory=Hyperplane)
    subgroups: Splitting = field(default_factory=Splitting)
    validation: ExplainFolds = field(default_factory=ExplainFolds)


@dataclass
class Demonstrating(Scoring):
    """What `demo` takes."""

    out: str | None = setting(None, "folder for the cohort and the results")


@dataclass
class Simulating:
    """What `simulate` takes."""

    out: str | None = setting(None, "folder for the PLINK files and the truth")
    seed: int = setting(0, "seed of every random choice", (0, 2**32 - 1))
    samples: int = setting(2000, "people", (4, MAX_SAMPLES))
    variants: int = setting(1000, "variants", (1, MAX_VARIANTS))
    trait: str = setting("binary", "the kind of trait", choices=("binary", "quantitative"))
    case_fraction: float = setting(0.5, "share of people who are cases", (0.001, 0.999))
    min_maf: float = setting(0.05, "lowest allele frequency; the highest is 0.5", (0.001, 0.5))
    interactions: int = setting(1, "pure interactions; each person follows one of them", (0, 10))
    order: int = setting(2, "variants in each interaction", (2, 4))
    heritability: float = setting(0.2, "variance in risk that an interaction explains", (0, 1))
    main_effects: int = setting(0, "variants that act alone", (0, 1000))
    odds_ratio: float = setting(1.5, "a main effect's odds ratio for each allele", (0.01, 100))
    effect: float = setting(
        0.2, "a main effect on a quantitative trait, in standard deviations an allele", (-10, 10)
    )
    causal_maf: float = setting(0.4, "allele frequency of the causal variants", (0.001, 0.5))
    ld: float = setting(0.0, "correlation between the variants of a block", (0, 1))
    block: int = setting(10, "variants in a block", (1, 1000))
    missing: float = setting(0.0, "share of calls that are missing", (0, 0.9))
    case_missing: float = setting(
        0.0, "further share missing in cases, at 1 variant in 10", (0, 0.9)
    )
    fst: float = setting(
        0.0, "if set, two populations this far apart split 3:1 by status", (0, 0.5)
    )
    sibship: int = setting(1, "size of the families of siblings, who share their status", (1, 20))
