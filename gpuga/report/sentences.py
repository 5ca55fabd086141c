"""The sentences that several commands' summaries and methods paragraphs share."""

from gpuga.notes import abridged, counted
from gpuga.results.model import StoredModel
from gpuga.results.records import Data, SingleScan, TermRecord
from gpuga.results.result import Result
from gpuga.stats.figures import SIGNAL_P, Figures, GenomeFigures
from gpuga.stats.heritability import Heritability
from gpuga.validate.baselines import ADDITIVE, GBLUP

BASELINES = {
    "cart": "CART",
    "random_forest": "random forest",
    "logistic_regression": "penalised logistic regression",
    "linear_regression": "penalised linear regression",
    "svm": "BoostMode-SVM",
    "best_single_snp": "best single SNP",
    GBLUP: "GBLUP",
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
    if data.ancestry_measured is not False or data.by_transmission:
        return ""
    return (
        " Ancestry was not measured, and could account for this unless the place of origin is a "
        "covariate; to measure it, give genome-wide variants."
    )


def _is_weak(figures: Figures) -> bool:
    """The test behind a signal is sharper than the interval, which may still reach chance."""
    return figures.signal and figures.ci is not None and figures.ci[0] <= figures.chance


def signal_word(*figures: Figures) -> str:
    """Return what a verdict opens with, if any of some figures is a signal."""
    return "Weak signal" if all(_is_weak(each) for each in figures if each.signal) else "Signal"


def _gain(figures: Figures) -> str:
    too_small = ", too little to tell from chance by its interval" * _is_weak(figures)
    return f"({figures.metric} {figures.value:.2f}{too_small})"


def signal_verdict(figures: Figures, data: Data, subject: str, manner: str = "") -> str:
    """Say whether `subject` predict the status of held-out people."""
    if figures.signal:
        gain = f" {_gain(figures)}" * _is_weak(figures)
        return (
            f"{signal_word(figures)}: {subject} predict {data.outcome}{manner} in people who "
            f"were held out{gain}.{unmeasured_ancestry(data)}"
        )
    return (
        f"No signal: {subject} do not predict {data.outcome}{manner} better than chance in people "
        "who were held out."
    )


def predictors_verdict(result: Result) -> str:
    """Say what the markers and the whole genome each achieve in held-out people."""
    markers, genome, outcome = result.held_out, result.held_out_genome, result.data.outcome
    assert markers
    subject, whom = "the markers that the search finds", "in people who were held out"
    if genome is None:
        return signal_verdict(markers, result.data, subject)
    if not (markers.signal or genome.signal):
        return (
            f"No signal: {subject} do not predict {outcome} better than chance {whom}, and neither "
            "does the whole genome."
        )
    text = f"{signal_word(markers, genome)}: {subject} predict {outcome} {whom} {_gain(markers)}"
    if not genome.signal:
        text += ", though the whole genome does not."
    elif markers.signal:
        text += f", and so does the whole genome {_gain(genome)}."
    else:
        text = (
            f"{signal_word(genome)} from the whole genome: all variants together predict {outcome} "
            f"{whom} {_gain(genome)}, though the few markers that the search finds do not."
        )
    if genome.signal and result.data.relatives_apart:
        text += (
            " Close relatives could not all be kept in one fold, so the genome's figure may "
            "include what families share; to exclude that, name larger families with groups=."
        )
    return text + unmeasured_ancestry(result.data)


def genome_line(figures: GenomeFigures, data: Data) -> str:
    """Return the genome's held-out figures in words."""
    adds = data.ancestry_adjusted and figures.with_ancestry is not None
    return figures_line(figures) + (f"; {figures.with_ancestry:.3f} with ancestry" if adds else "")


def heritability_lines(heritability: Heritability | None, data: Data) -> dict[str, str]:
    """Return the heritability, by heading."""
    if heritability is None:
        return {}
    low, high = heritability.ci
    text = f"{heritability.estimate:.2f} (95% interval {low:.2f} to {high:.2f})"
    if heritability.liability_ci:
        low, high = heritability.liability_ci
        text += (
            f" as observed, and {heritability.liability:.2f} ({low:.2f} to {high:.2f}) of liability"
        )
    elif not data.quantitative:
        text += " on the observed scale"
    return {"Heritability": f"{text}, from these variants' additive effects"}


def figures_line(figures: Figures) -> str:
    """Return held-out figures in words."""
    text = f"{figures.metric} {with_interval(figures)}, where chance is {figures.chance}"
    if figures.auc is not None:
        text += f"; AUC {figures.auc:.3f}"
    if figures.p is not None:
        text += f"; p {'< 1e-300' if figures.p < 1e-300 else f'= {figures.p:.2g}'}"
    if not figures.signal and figures.ci and figures.ci[0] > figures.chance:
        text += f", and a signal needs p < {SIGNAL_P}"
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


def inflation_lines(scan: SingleScan) -> dict[str, str]:
    """Return the genomic inflation, by heading, if it was measured."""
    if scan.inflation_before is None:
        return {}
    text = f"lambda {scan.inflation_before:.2f} before adjustment, {scan.inflation_after:.2f} after"
    if scan.is_corrected:
        text += f"; statistics are divided by {scan.correction:.2f}"
    return {"Inflation": text}
