"""A result in plain sentences, for the terminal and the report alike."""

import math
import textwrap

import pandas as pd

from gpuga.cohort.cohort import some
from gpuga.errors import printable
from gpuga.results.records import Record
from gpuga.validation.baselines import ADDITIVE
from gpuga.validation.held_out import Figures

Tables = dict[str, pd.DataFrame]

BASELINES = {
    "cart": "CART",
    "random_forest": "random forest",
    "logistic_regression": "penalised logistic regression",
    "best_single_snp": "best single SNP",
    ADDITIVE: "the same markers added together",
}


def counted(count: int, noun: str, plural: str = "") -> str:
    """Return a count with its noun."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def with_interval(figures: Figures) -> str:
    """Return a balanced accuracy with its interval."""
    interval = f" (95% interval {figures.ci[0]:.3f} to {figures.ci[1]:.3f})" if figures.ci else ""
    return f"{figures.balanced_accuracy:.3f}{interval}"


def verdict(result: Record) -> str:
    """Return the sentence that a result opens with."""
    if result.verb == "scan":
        loci = counted(len(result.loci or []), "locus is", "loci are") + " significant alone"
        pairs = result.pair_scan
        if pairs is None or pairs.significant is None:
            return f"{loci}."
        return (
            f"{loci}, and {counted(pairs.significant, 'pair passes', 'pairs pass')} the "
            f"{pairs.statistic} threshold."
        )
    if result.verb == "predict":
        return f"Predicted {counted(result.data.samples, 'person', 'people')}."
    if result.signal is None:
        return (
            "Not validated: without outer folds, nothing shows that these markers predict anything."
        )
    subject = {
        "search": "the markers that the search finds",
        "evaluate": "these markers",
        "explain": "these markers",
    }[result.verb]
    manner = " by a linear rule" if result.verb == "explain" else ""
    if result.signal:
        return f"Signal: {subject} predict status{manner} in people who were held out."
    return (
        f"No signal: {subject} do not predict status{manner} better than chance in people who "
        "were held out."
    )


def _prediction_lines(result: Record) -> dict[str, str]:
    lines = {}
    if held := result.held_out:
        lines["Scored" if result.verb == "predict" else "Held out"] = (
            f"balanced accuracy {with_interval(held)}, where chance is 0.5; sensitivity "
            f"{held.sensitivity:.3f}, specificity {held.specificity:.3f}, AUC {held.auc:.3f}"
        )
    if score := result.search_score:
        warning = (
            "optimistic, because the search picked its best"
            if held
            else "unvalidated, and optimistic"
        )
        lines["Search score"] = (
            f"balanced accuracy {score.balanced_accuracy:.3f}, accuracy {score.accuracy:.3f} "
            f"({warning})"
        )
    if test := result.permutations:
        early = ", stopped early" if test.stopped_early else ""
        lines["Permutations"] = (
            f"p = {test.p:.3g} ({counted(len(test.shuffled), 'shuffle')}{early})"
        )
    if result.markers and result.verb != "explain":
        stability = {
            each.site.id: f" ({each.folds_chosen} of {len(result.folds or [])} folds)"
            for each in result.marker_evidence or []
            if each.folds_chosen is not None
        }
        listed = ", ".join(marker + stability.get(marker, "") for marker in result.markers)
        if result.verb == "search" and not result.signal:
            lines["Not a finding"] = (
                f"the search ended on {listed}, as it ends on some set in any data"
            )
        else:
            lines["Markers"] = listed
    if result.signal and (gain := result.gain_over_additive) and len(result.markers or []) > 1:
        shown = "better" if gain[1] > 0 else "worse" if gain[2] < 0 else "not clearly better"
        lines["Interaction"] = (
            f"the set is {shown} than its markers added together ({gain[0]:+.3f}, interval "
            f"{gain[1]:+.3f} to {gain[2]:+.3f})"
        )
    if result.baselines:
        figures = [(name, each) for name, each in result.baselines.items() if name != ADDITIVE]
        lines["Baselines"] = ", ".join(
            f"{BASELINES.get(name, name)} {each.balanced_accuracy:.3f}" for name, each in figures
        )
    return lines


def _scan_lines(result: Record, tables: Tables) -> dict[str, str]:
    lines = {}
    if single := result.single_scan:
        found = [f"{site.id} (p = {site.p:.1e})" for site in result.locus_details or []]
        lines["Loci"] = (
            f"significant alone at p < {single.threshold:.1e}: {some(found, 10) or 'none'}"
        )
        if result.signal is False:
            lines["Loci"] += (
                ". The verdict is about prediction: a variant can be associated and predict little"
            )
        if single.inflation_before is not None:
            corrected = (
                f"; statistics are divided by {single.correction:.2f}"
                if single.correction > 1.005
                else ""
            )
            lines["Inflation"] = (
                f"{single.inflation_before:.2f} before adjustment, {single.inflation_after:.2f} "
                f"after{corrected}"
            )
    if (scan := result.pair_scan) is None:
        return lines
    if scan.threshold is not None:
        lines["Pairs"] = (
            f"{scan.scanned:,} tested; Bonferroni's threshold is p < {scan.threshold:.1e}"
        )
        for rank, pair in enumerate(tables.get("pairs", pd.DataFrame()).head(5).to_dict("records")):
            warning = (
                f"; {pair['caution']}, which can imitate interaction" if pair["caution"] else ""
            )
            lines[f"  {rank + 1}."] = (
                f"{pair['variant_1']} x {pair['variant_2']}: statistic {pair['statistic']:.1f}, p "
                f"= {pair['p']:.1e}{warning}"
            )
    if scan.scanned < scan.possible:
        lines["Not covered"] = not_covered(
            scan.scanned, scan.possible, scan.anchors, scan.work_for_all
        )
    return lines


def not_covered(scanned: int, possible: int, anchors: int, work: float) -> str:
    """Say what a partial pair scan leaves out, and how to cover it."""
    scale = 10 ** math.floor(math.log10(work))
    enough = f"{math.ceil(work / scale) * scale:.0e}".replace("+", "")
    share = f"{scanned / possible:.1%}" if 1000 * scanned >= possible else "under 0.1%"
    return (
        f"only pairs with one of the {anchors:,} best single variants were scanned "
        f"({share} of all), so a pair with no single-SNP effect may be missed. "
        f"To scan all, use a GPU or set scan.max_work={enough}"
    )


def _explanation_lines(result: Record) -> dict[str, str]:
    lines = {}
    if result.hidden_interactions:
        sets = some([" x ".join(markers) for markers in result.hidden_interactions])
        lines["Interaction"] = (
            f"{sets}: these markers matter jointly, which a linear rule cannot see, so their small "
            "contributions understate them. Try gpuga evaluate"
        )
    if result.contributions:
        strongest = [f"{each.marker} {each.contribution:+.2f}" for each in result.contributions]
        lines["Contributions" if result.signal else "Not a finding"] = some(strongest, 8)
    if result.separable is not None:
        lines["Separable"] = "yes, one hyperplane divides the classes" if result.separable else "no"
    if result.subgroups and result.subgroups_held_out:
        lines["Subgroups"] = (
            f"{len(result.subgroups)}, with held-out balanced accuracy "
            f"{with_interval(result.subgroups_held_out)}"
        )
        for group in sorted(result.subgroups, key=lambda each: -each.size)[:6]:
            held = "unknown" if group.held_out_purity is None else f"{group.held_out_purity:.0%}"
            label = group.label if group.label != "mixed" else f"mixed, leaning {group.leaning}"
            lines[f"  {group.name}"] = (
                f"{group.size:,} people, {label}; purity {group.purity:.0%}, held out {held}; "
                f"{group.description}"
            )
    return lines


def key_lines(result: Record, tables: Tables) -> dict[str, str]:
    """Return what follows the verdict, by heading."""
    data = result.data
    lines = {"Caution": result.caution} if result.caution else {}
    lines |= _prediction_lines(result) | _scan_lines(result, tables) | _explanation_lines(result)
    if result.planted:
        found = (
            "the search found exactly these"
            if sorted(result.markers or []) == result.planted
            else "the search did not find exactly these"
        )
        lines["Planted"] = f"{', '.join(result.planted)}; {found}"
    if (predictions := tables.get("predictions")) is not None:
        cases = int(predictions["prediction"].sum())
        lines["Predictions"] = (
            f"{counted(cases, 'case')}, {counted(len(predictions) - cases, 'control')}"
        )
    if result.verb != "predict":
        noun = "marker" if result.verb == "explain" else "variant"
        lines["Data"] = (
            f"{counted(data.cases, 'case')}, {counted(data.controls, 'control')}, "
            f"{counted(data.variants, noun)}"
        )
        if data.covariates:
            lines["Data"] += (
                f"; effectively {data.effective_cases:,.0f} and {data.effective_controls:,.0f} "
                "after weighting"
            )
        lines["Data"] += "; ancestry is " + (
            "adjusted for" if data.ancestry_adjusted else "not adjusted for"
        )
    return lines


def summarise(result: Record, tables: Tables) -> str:
    """Return the short summary that the command line prints."""
    rows = [
        textwrap.fill(
            printable(text).replace("\n", "\\n"),
            100,
            initial_indent=f"{heading:<15}",
            subsequent_indent=" " * 15,
            break_on_hyphens=False,
        )
        for heading, text in key_lines(result, tables).items()
    ]
    return "\n".join([verdict(result), "", *rows])
