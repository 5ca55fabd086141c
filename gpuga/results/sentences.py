"""The sentences that several commands' summaries and methods paragraphs share."""

import math
from typing import Any

from gpuga.data.notes import abridged
from gpuga.results.model import StoredModel
from gpuga.results.records import Data, Provenance, SetScan, SingleScan, Site, TermRecord, with_gene
from gpuga.scans.budget import MOST_TRIPLES
from gpuga.scans.plan import NOUNS
from gpuga.validate.baselines import ADDITIVE
from gpuga.validate.held_out import Figures

BASELINES = {
    "cart": "CART",
    "random_forest": "random forest",
    "logistic_regression": "penalised logistic regression",
    "linear_regression": "penalised linear regression",
    "svm": "BoostMode-SVM",
    "best_single_snp": "best single SNP",
    ADDITIVE: "the same markers added together",
}


def counted(count: int, noun: str, plural: str = "") -> str:
    """Return a count with its noun."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def with_interval(figures: Figures) -> str:
    """Return the figure to quote, with its interval."""
    interval = f" (95% interval {figures.ci[0]:.3f} to {figures.ci[1]:.3f})" if figures.ci else ""
    return f"{figures.value:.3f}{interval}"


CHOSEN_ELSEWHERE = (
    "this figure is fair only if the markers were chosen on other people. If they were picked on "
    "this cohort it is optimistic: quote the held-out figure of gpuga search"
)
IMPUTATION = (
    "Any missing calls were filled by regression on correlated variants, without regard to status."
)


def unmeasured_ancestry(data: Data) -> str:
    """Return what a finding must add if nothing rules ancestry out."""
    if data.ancestry_measured is not False:
        return ""
    return " Ancestry was not measured, and could account for this."


def signal_verdict(signal: bool, data: Data, subject: str, manner: str = "") -> str:
    """Say whether `subject` predict the status of held-out people."""
    if signal:
        caveat = unmeasured_ancestry(data)
        return (
            f"Signal: {subject} predict {data.outcome}{manner} in people who were held out.{caveat}"
        )
    return (
        f"No signal: {subject} do not predict {data.outcome}{manner} better than chance in people "
        "who were held out."
    )


def figures_line(figures: Figures) -> str:
    """Return held-out figures in words."""
    text = f"{figures.metric} {with_interval(figures)}, where chance is {figures.chance}"
    if figures.auc is not None:
        text += f"; sensitivity {figures.sensitivity:.3f}, specificity {figures.specificity:.3f}"
        text += f", AUC {figures.auc:.3f}"
        text += " ({:.3f} to {:.3f})".format(*figures.auc_ci) if figures.auc_ci else ""
    if figures.p is not None:
        text += f"; p {'< 1e-300' if figures.p < 1e-300 else f'= {figures.p:.2g}'} for prediction"
    if figures.signal and figures.calibration_slope is not None:
        text += f"; calibration slope {figures.calibration_slope:.2f}"
    return text


def terms_line(terms: list[TermRecord]) -> str:
    """List some terms, each with its form and p-value."""
    return abridged([f"{each.label} ({each.form}, p = {each.p:.1e})" for each in terms], 10)


def privacy_lines(model: StoredModel | None) -> dict[str, str]:
    """Return the warning that goes with an SVM's model."""
    if model is None or model.svm is None:
        return {}
    return {
        "Model": "model.json lists genotype cells from which people's status can be read, so only "
        "its owner can open it. Share it as you would the cohort"
    }


def _people(data: Data, joint: str) -> str:
    if data.cases is None or data.controls is None:
        return f"{counted(data.samples, 'person', 'people')} with a quantitative trait"
    return f"{counted(data.cases, 'case')}{joint}{counted(data.controls, 'control')}"


def data_line(data: Data, noun: str = "variant") -> str:
    """Say who and what was analysed."""
    text = f"{_people(data, ', ')}, {counted(data.variants, noun)}"
    if data.covariates and not data.quantitative:
        text += f"; effectively {data.effective_cases:,.0f} and {data.effective_controls:,.0f} "
        text += "after weighting"
    if data.ancestry_measured and not data.ancestry_adjusted:
        return f"{text}; no population structure stands out"
    return f"{text}; ancestry is {'' if data.ancestry_adjusted else 'not '}adjusted for"


def single_scan_lines(scan: SingleScan, loci: list[Site]) -> dict[str, str]:
    """Return the significant loci and the inflation, by heading."""
    found = abridged([f"{with_gene(site.id, site.gene)} (p = {site.p:.1e})" for site in loci], 10)
    lines = {"Loci": f"significant alone at p < {scan.threshold:.1e}: {found or 'none'}"}
    if scan.inflation_before is not None:
        lines["Inflation"] = (
            f"{scan.inflation_before:.2f} before adjustment, {scan.inflation_after:.2f} after"
        )
        if scan.is_corrected:
            lines["Inflation"] += f"; statistics are divided by {scan.correction:.2f}"
    return lines


def _left_out(scan: SetScan, order: int) -> str:
    """Say what a partial scan leaves out, and how to cover it."""
    noun, share = NOUNS[order], scan.scanned / scan.possible
    percent = f"{min(share, 0.999):.1%}" if share >= 0.001 else "under 0.1%"
    duplicates = counted(scan.near_duplicates, "near-duplicate variant")
    text = f"{percent} of {noun}s were scanned"
    if scan.near_duplicates:
        text += f", leaving out {duplicates}"
    if scan.anchored:
        some, smaller = ("one", "single-SNP") if order == 2 else ("two", "single-SNP or pair")
        text += (
            f"{' and keeping' if scan.near_duplicates else ','} only those with {some} of the "
            f"{scan.anchors:,} best variants, so a {noun} with no {smaller} effect may be missed"
        )
    if order == 3 and (scan.possible > MOST_TRIPLES or not scan.anchored):
        return text
    scale = 10 ** math.floor(math.log10(scan.work_for_all))
    enough = f"{math.ceil(scan.work_for_all / scale) * scale:.0e}".replace("+", "")
    return f"{text}. To scan all, set scan.max_work={enough}"


def not_covered(pairs: SetScan | None, triples: SetScan | None) -> dict[str, str]:
    """Return the line that says what the scans left out, if they left out anything."""
    partial = [
        _left_out(scan, order)
        for order, scan in ((2, pairs), (3, triples))
        if scan and scan.scanned < scan.possible
    ]
    return (
        {"Not covered": ". ".join(text[0].upper() + text[1:] for text in partial)}
        if partial
        else {}
    )


def cohort_methods(data: Data, provenance: Provenance, noun: str = "variants") -> str:
    """Describe the cohort and its adjustment."""
    text = (
        f"We analysed {_people(data, ' and ')} at {data.variants:,} "
        f"{noun} with gpuga {provenance.versions['gpuga']}."
    )
    components = sum(name.startswith("ancestry PC") for name in data.covariates)
    adjusted = [name for name in data.covariates if not name.startswith("ancestry PC")]
    adjusted += [counted(components, "principal component")] * bool(components)
    if adjusted:
        text += f" We adjusted for {', '.join(adjusted)}."
    if data.ancestry_measured and not data.ancestry_adjusted:
        return text + " No principal component stood out from noise."
    return text + ("" if data.ancestry_adjusted else " Ancestry was not adjusted for.")


def svm_methods(settings: dict[str, Any]) -> str:
    """Name the SVM and its cross-validation."""
    return (
        "BoostMode-SVM (Anekboon et al. 2010; RBF kernel on one-hot genotypes, gamma "
        f"{settings['svm.gamma']:g}, C {settings['svm.C']:g}) in "
        f"{settings['validation.folds']}-fold cross-validation"
    )


TERM_METHODS = (
    "Main effects and then interactions were admitted one at a time by likelihood-ratio tests, "
    "each interaction beyond its members' main effects, with a family-wise error of 5% shared "
    "over all possible terms. The predictor was a penalised regression on the terms."
)


def held_out_methods(figures: Figures | None, data: Data) -> list[str]:
    """Give the held-out figure, if there is one."""
    if figures is None:
        return []
    relatives = "Relatives were held out together, and the interval allows for their resemblance."
    figure = f"The held-out {figures.metric} was {with_interval(figures)}."
    weighted = "Overlap weights (Li et al. 2018) balanced the covariates between the classes."
    return (
        [weighted] * bool(data.covariates and not data.quantitative)
        + [relatives] * bool(data.families)
        + [figure]
    )


def single_scan_methods(scan: SingleScan, data: Data) -> str:
    """Describe the tests of single variants."""
    model = (
        "logistic regression (a score test for all, and for the best a likelihood ratio on "
        "complete cases, with Firth's estimate where counts were sparse)"
    )
    if data.quantitative:
        model = "linear regression (a score test for all, and an exact fit for the best)"
    if scan.polygenic_variants:
        model = (
            f"a mixed model with a polygenic background of {scan.polygenic_variants:,} variants, "
            "leaving out the tested chromosome or stretch"
        )
    effect = f"Each variant's {scan.test} effect was tested by {model}"
    if scan.test == "minimum":
        effect = (
            "Each variant had the trend and genotypic likelihood-ratio tests, and the smaller "
            "p-value was doubled"
        )
    return f"{effect}. Bonferroni's threshold was {scan.threshold:.1e}."
