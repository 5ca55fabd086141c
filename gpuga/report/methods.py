"""The sentences of the methods paragraphs, and the works that they cite."""

from pathlib import PurePath
from typing import Any

from gpuga.notes import abridged, counted
from gpuga.report.sentences import cohort_size, with_interval
from gpuga.results.records import Data, Provenance, SetScan, SingleScan
from gpuga.results.result import Result
from gpuga.scans.plan import NOUNS
from gpuga.stats.figures import Figures

REFERENCES = {
    "Anekboon et al. 2010": "Anekboon K, Phimoltares S, Lursinsap C, Tongsima S, Fucharoen S "
    "(2010). Searching single nucleotide polymorphism markers to complex diseases using genetic "
    "algorithm framework and a BoostMode support vector machine.",
    "Besag and Clifford 1991": "Besag J, Clifford P (1991). Sequential Monte Carlo p-values. "
    "Biometrika 78:301-304.",
    "Carbonetto and Stephens 2012": "Carbonetto P, Stephens M (2012). Scalable variational "
    "inference for Bayesian variable selection in regression, and its accuracy in genetic "
    "association studies. Bayesian Analysis 7:73-108.",
    "Dai et al. 2012": "Dai JY, Kooperberg C, LeBlanc M, Prentice RL (2012). Two-stage testing "
    "procedures with independent filtering for genome-wide gene-environment interaction. "
    "Biometrika 99:929-944.",
    "DeLong et al. 1988": "DeLong ER, DeLong DM, Clarke-Pearson DL (1988). Comparing the areas "
    "under two or more correlated receiver operating characteristic curves: a nonparametric "
    "approach. Biometrics 44:837-845.",
    "Erbe et al. 2012": "Erbe M, Hayes BJ, Matukumalli LK, Goswami S, Bowman PJ, Reich CM, Mason "
    "BA, Goddard ME (2012). Improving accuracy of genomic predictions within and between dairy "
    "cattle breeds with imputed high-density single nucleotide polymorphism panels. Journal of "
    "Dairy Science 95:4114-4129.",
    "Firth 1993": "Firth D (1993). Bias reduction of maximum likelihood estimates. Biometrika "
    "80:27-38.",
    "Keller 2014": "Keller MC (2014). Gene x environment interaction studies have not properly "
    "controlled for potential confounders: the problem and the (simple) solution. Biological "
    "Psychiatry 75:18-24.",
    "Kim and Kim 2001": "Kim G, Kim M (2001). Application of support vector machine to detect an "
    "association between a disease or trait and multiple SNP variations.",
    "Li et al. 2018": "Li F, Morgan KL, Zaslavsky AM (2018). Balancing covariates via propensity "
    "score weighting. Journal of the American Statistical Association 113:390-400.",
    "Manichaikul et al. 2010": "Manichaikul A, Mychaleckyj JC, Rich SS, Daly K, Sale M, Chen WM "
    "(2010). Robust relationship inference in genome-wide association studies. Bioinformatics "
    "26:2867-2873.",
    "Wan et al. 2010": "Wan X, Yang C, Yang Q, Xue H, Fan X, Tang NLS, Yu W (2010). BOOST: a fast "
    "approach to detecting gene-gene interactions in genome-wide case-control studies. American "
    "Journal of Human Genetics 87:325-340.",
    "Wang et al. 2020": "Wang G, Sarkar A, Carbonetto P, Stephens M (2020). A simple new approach "
    "to variable selection in regression, with application to genetic fine mapping. Journal of the "
    "Royal Statistical Society B 82:1273-1300.",
    "Wigginton et al. 2005": "Wigginton JE, Cutler DJ, Abecasis GR (2005). A note on exact tests "
    "of Hardy-Weinberg equilibrium. American Journal of Human Genetics 76:887-893.",
}
_SELECTIONS = {
    "select.keep": "Only the people listed in {} were read.",
    "select.remove": "The people listed in {} were left out.",
    "select.part": "Only the people in the random part {} were read.",
    "select.extract": "Only the variants listed in {} were read.",
    "select.exclude": "The variants listed in {} were left out.",
    "select.region": "Only the variants in {} were read.",
    "select.genes": "Only the variants of {} were read.",
    "select.ignore_columns": "The columns {} were left out.",
}
_DOSAGES = {
    True: "Tests and effects used dosages, and the screens of sets the likeliest genotypes.",
    False: "Dosages were called as their most likely genotypes.",  # as release 0.3 did
}
_TRANSFORMS = {
    "auto": "Any extreme outliers of the trait were winsorised.",
    "rank_normal": "The trait was replaced by the normal quantiles of its ranks.",
}
_SET_TESTS = {
    (2, "interaction"): "likelihood-ratio test of interaction (Wan et al. 2010)",
    (2, "joint"): "likelihood-ratio test of joint association",
    (3, "interaction"): (
        "test of interaction beyond their pairs (the smaller of the likelihood ratio and "
        "the score statistic)"
    ),
}


def cited(text: str) -> list[str]:
    """Return the works that a text cites."""
    return [work for citation, work in REFERENCES.items() if citation in text]


def _listed(value: str | list[str]) -> str:
    """List a setting's entries, with files by their names alone."""
    entries = [value] if isinstance(value, str) else value
    return abridged([PurePath(each).name for each in entries], 30)


def _selection(filters: dict[str, Any], settings: dict[str, Any]) -> list[str]:
    said = [
        text.format(filters[name] if name == "select.part" else _listed(filters[name]))
        for name, text in _SELECTIONS.items()
        if name in filters
    ]
    if settings.get("genes.file"):
        said.append(
            f"A variant was assigned to each gene of {_listed(settings['genes.file'])} within "
            f"{settings['genes.window']:,} bases."
        )
    return said


def _quality_control(data: Data, with_dosages: bool) -> list[str]:
    filters = data.filters
    maf, geno, hwe = filters.get("qc.maf"), filters.get("qc.geno", 1), filters.get("qc.hwe")
    reasons = ["did not vary"]
    if filters.get("qc.autosomes") in (True, "true", "auto"):
        where = "Y" if data.sex_linked else "a sex chromosome"
        reasons.append(f"lay on {where} or the mitochondrion")
    if maf:
        reasons.append(f"had a minor allele frequency under {maf:g}")
    if geno < 1:
        reasons.append(f"had over {100 * geno:g}% of their calls missing")
    if data.imputed and filters.get("qc.info"):
        reasons.append(f"had an imputation r² under {filters['qc.info']:g}")
    if hwe:
        reasons.append(f"had a Hardy-Weinberg p-value (Wigginton et al. 2005) under {hwe:g}")
    said = [_DOSAGES[with_dosages]] * data.imputed
    said += ["On X, a single copy counted as two."] * bool(data.sex_linked)
    if (mind := filters.get("qc.mind", 1)) < 1:
        said.append(f"People with over {100 * mind:g}% of their calls missing were dropped.")
    joined = " or ".join(filter(None, [", ".join(reasons[:-1]), reasons[-1]]))
    return [*said, f"Variants were dropped if they {joined}."]


def _missing_calls(data: Data, settings: dict[str, Any]) -> list[str]:
    said = [
        "Any missing calls were filled by regression on correlated variants, without regard to "
        f"{data.outcome}."
    ]
    if data.by_map:
        said = ["Missing calls had their expected values, given the flanking markers and the map."]
    if p := settings.get("covariates.missingness_p"):
        said.append(
            f"Variants whose missingness{' or imputation quality' * data.imputed} was associated "
            f"with {data.outcome} at p < {p:g} were set aside."
        )
    return said


def _adjustment(data: Data, settings: dict[str, Any]) -> list[str]:
    components = sum(name.startswith("ancestry PC") for name in data.covariates)
    adjusted = [name for name in data.covariates if not name.startswith("ancestry PC")]
    adjusted += [counted(components, "principal component")] * bool(components)
    said = [f"We adjusted for {', '.join(adjusted)}."] * bool(adjusted)
    if not data.ancestry_adjusted:
        measured = "No principal component stood out from noise."
        said.append(measured if data.ancestry_measured else "Ancestry was not adjusted for.")
    elif data.filters.keys() & {"select.extract", "select.region", "select.genes"}:
        said.append("The components were measured on variants from the whole input.")
    if included := settings.get("include"):
        said.append(f"Every model held {', '.join(included)}.")
    if exposures := settings.get("exposures"):
        said.append(
            f"We let variants interact with {', '.join(exposures)}, whose main effects and "
            "products with the covariates were adjusted for (Keller 2014)."
        )
    if data.families:
        found = " or found from the genotypes (Manichaikul et al. 2010)"
        said.append(
            f"Relatives, declared{found * bool(settings.get('covariates.find_relatives'))}, formed "
            f"{counted(data.families, 'family', 'families')}."
        )
    if data.quantitative and settings.get("pheno.transform") in _TRANSFORMS:
        said.append(_TRANSFORMS[settings["pheno.transform"]])
    if data.ranked:
        said.append(
            "Tests used the normal quantiles of the trait's ranked residuals, and an interaction "
            "had to show on the trait's own scale too."
        )
    if data.piled:
        said.append(
            "Most people shared one value of the trait, so tests compared them with the rest."
        )
    return said


def cohort(data: Data, provenance: Provenance, noun: str = "variant") -> list[str]:
    """Describe the cohort, with each selection, filter and adjustment that was applied."""
    settings = provenance.settings | data.filters
    said = [
        f"We analysed {cohort_size(data, ' and ')} at {counted(data.variants, noun)} with gpuga "
        f"{provenance.versions['gpuga']}.",
        *_selection(data.filters, settings),
    ]
    if noun == "variant" or data.ancestry_measured is not None:
        said += _quality_control(
            data, not provenance.versions["gpuga"].startswith("0.3")
        ) + _missing_calls(data, settings)
    return said + _adjustment(data, settings)


def svm(settings: dict[str, Any]) -> str:
    """Name the SVM and its cross-validation."""
    return (
        "BoostMode-SVM (Anekboon et al. 2010; RBF kernel on one-hot genotypes, gamma "
        f"{settings['svm.gamma']:g}, C {settings['svm.C']:g}) in "
        f"{settings['validation.folds']}-fold cross-validation"
    )


INTERACTIONS = (
    "Interactions had a family-wise error of 5% of their own, shared between sets of loci, a locus "
    "with any variant, exposures with variants, and all sets (Dai et al. 2012). Each was tested "
    "beyond its members' main effects, the loci and any polygenic background, by the smaller of "
    "the likelihood ratio and a score statistic whose variance allowed for unequal spread. One was "
    "not counted if a monotone change of scale removed it, if a nearby variant explained it, or if "
    "its members were in LD."
)


def terms(result: Result) -> list[str]:
    """Describe how a model's terms were tested and fitted."""
    if result.format < 3:
        return [
            "Main effects and then interactions were admitted one at a time by likelihood-ratio "
            "tests, each interaction beyond its members' main effects, with a family-wise error of "
            "5% shared over all possible terms. The predictor was a penalised regression on the "
            "terms, with a spike-and-slab prior on additive effects (Carbonetto and Stephens 2012)."
        ]
    return [INTERACTIONS, "The markers' predictor was a penalised regression on the terms."]


def genome(result: Result) -> list[str]:
    """Describe the loci's selection, the heritability and the genome's predictor, as they apply."""
    if result.heritability is None:
        return []
    said = [
        "Loci entered one at a time, each given the others, and each has a 95% credible set (Wang "
        "et al. 2020). Heritability was estimated by restricted maximum likelihood."
    ]
    if figures := result.held_out_genome:
        said.append(
            "A whole-genome regression with a mixture prior (Erbe et al. 2012), less its "
            f"ancestry, had a held-out {figures.metric} of {with_interval(figures)}."
        )
    return said


def held_out(figures: Figures | None, data: Data) -> list[str]:
    """Give the held-out figure, if there is one."""
    if figures is None:
        return []
    relatives = "Relatives were held out together, and the interval allows for their resemblance."
    figure = f"The held-out {figures.metric} was {with_interval(figures)}."
    if figures.auc_ci:
        low, high = figures.auc_ci
        figure += f" The AUC was {figures.auc:.3f} ({low:.3f} to {high:.3f}; DeLong et al. 1988)."
    weighted = "Overlap weights (Li et al. 2018) balanced the covariates between the classes."
    return (
        [weighted] * bool(data.covariates and not data.quantitative)
        + [relatives] * bool(data.families)
        + [figure]
    )


def single_scan(scan: SingleScan, data: Data) -> str:
    """Describe the tests of single variants."""
    model = (
        "logistic regression (a score test for all, and for the best a likelihood ratio on "
        "complete cases, with the estimate of Firth 1993 where counts were sparse)"
    )
    if data.quantitative:
        model = "linear regression (a score test for all, and an exact fit for the best)"
    if scan.polygenic_variants:
        model = (
            f"a mixed model with a polygenic background of {scan.polygenic_variants:,} variants, "
            "leaving out the tested chromosome where there was a map"
        )
    if data.by_transmission:
        model = f"its transmission in {counted(data.trios, 'trio')}, on calls that were not filled"
    effect = f"Each variant's {scan.test} effect was tested by {model}"
    if scan.test == "minimum":
        kind = "transmission" if data.by_transmission else "likelihood-ratio"
        effect = (
            f"Each variant had the trend and genotypic {kind} tests, and the smaller p-value was "
            "doubled"
        )
    return f"{effect}. The threshold for a family-wise error of 5% was {scan.threshold:.1e}."


def coverage(order: int, scan: SetScan) -> str:
    """Count the pairs or triples that a scan covered."""
    covered = "all" if scan.scanned == scan.possible else f"{scan.scanned:,} of"
    return f"{covered} {counted(scan.possible, NOUNS[order])}"


def set_scan(order: int, scan: SetScan, settings: dict[str, Any]) -> str:
    """Describe a scan of pairs or triples."""
    first, second = (_listed(settings.get(f"scan.{name}", [])) for name in ("first", "second"))
    between = f" between {first or 'any variant'} and {second or 'any variant'}"
    return (
        f"We tested {coverage(order, scan)}{between * bool(first or second)} by the "
        f"{_SET_TESTS[order, scan.statistic]}, at a threshold of {scan.threshold:.1e}."
    )
