"""The sentences that several commands' summaries and methods paragraphs share."""

from gpuga.notes import abridged, counted
from gpuga.results.model import StoredModel
from gpuga.results.records import Data, SingleScan, Site, TermRecord
from gpuga.stats.figures import Figures
from gpuga.validate.baselines import ADDITIVE

BASELINES = {
    "cart": "CART",
    "random_forest": "random forest",
    "logistic_regression": "penalised logistic regression",
    "linear_regression": "penalised linear regression",
    "svm": "BoostMode-SVM",
    "best_single_snp": "best single SNP",
    ADDITIVE: "the same markers added together",
}


def with_interval(figures: Figures) -> str:
    """Return the figure to quote, with its interval."""
    interval = f" (95% interval {figures.ci[0]:.3f} to {figures.ci[1]:.3f})" if figures.ci else ""
    return f"{figures.value:.3f}{interval}"


CHOSEN_ELSEWHERE = (
    "this figure is fair only if the markers were chosen on other people. If they were picked on "
    "this cohort it is optimistic: quote the held-out figure of gpuga search"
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
        text += f"; AUC {figures.auc:.3f}"
    if figures.p is not None:
        text += f"; p {'< 1e-300' if figures.p < 1e-300 else f'= {figures.p:.2g}'}"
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


def cohort_size(data: Data, joint: str) -> str:
    """Count the cases and controls, with `joint` between them, or else the people."""
    if data.cases is None or data.controls is None:
        return f"{counted(data.samples, 'person', 'people')} with a quantitative trait"
    return f"{counted(data.cases, 'case')}{joint}{counted(data.controls, 'control')}"


def data_line(data: Data, noun: str = "variant") -> str:
    """Say who and what was analysed."""
    text = f"{cohort_size(data, ', ')}, {counted(data.variants, noun)}"
    if data.ancestry_measured and not data.ancestry_adjusted:
        return f"{text}; no population structure stands out"
    return f"{text}; ancestry is {'' if data.ancestry_adjusted else 'not '}adjusted for"


def single_scan_lines(scan: SingleScan, loci: list[Site]) -> dict[str, str]:
    """Return the significant loci and the inflation, by heading."""
    found = abridged([f"{site.label} (p = {site.p:.1e})" for site in loci], 10)
    lines = {"Loci": f"{found or 'none'}; the threshold for one variant is {scan.threshold:.1e}"}
    if scan.inflation_before is not None:
        lines["Inflation"] = (
            f"lambda {scan.inflation_before:.2f} before adjustment, {scan.inflation_after:.2f} "
            "after"
        )
        if scan.is_corrected:
            lines["Inflation"] += f"; statistics are divided by {scan.correction:.2f}"
    return lines
