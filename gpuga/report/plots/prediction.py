"""Plots of how well a model predicts held-out people."""

import textwrap
from collections.abc import Iterator
from typing import Any

import numpy as np

from gpuga.report.plots.canvas import BLUE, GREY, ORANGE, Drawing, canvas, margin_for
from gpuga.report.sentences import BASELINES
from gpuga.results.records import Data, RiskGroup
from gpuga.results.result import Result
from gpuga.stats.case_control import CaseControl
from gpuga.stats.figures import ROC_GRID


def roc(result: Result) -> Iterator[Drawing]:
    """Draw the ROC curve."""
    if not (result.roc and result.held_out):
        return
    figure, axes = canvas()
    axes.plot([0, 1], [0, 1], "--", color=GREY, label="chance")
    label = f"AUC {result.held_out.auc:.3f}"
    axes.plot(np.r_[0, ROC_GRID], np.r_[0, result.roc], color=BLUE, label=label)
    axes.set(xlabel="False-positive rate", ylabel="Sensitivity", xlim=(0, 1), ylim=(0, 1.01))
    axes.legend(loc="lower right")
    yield Drawing(figure, "The ROC curve in held-out people, averaged over any folds.")


def _observed(groups: list[RiskGroup], data: Data) -> tuple[list[float], Any, str]:
    """Return the groups' outcomes, the lengths of their error bars, and what they measure."""
    values = [each.observed for each in groups]
    bars = abs(np.array([each.ci for each in groups]).T - values)
    return values, bars, "mean of the trait" if data.quantitative else "share of cases"


def deciles(result: Result) -> Iterator[Drawing]:
    """Draw the outcome by decile of the score."""
    if len(groups := result.risk_groups or []) < 2:
        return
    values, bars, measure = _observed(groups, result.data)
    sizes = np.array([each.people for each in groups])
    percentiles = 100 * (sizes.cumsum() - sizes / 2) / sizes.sum()
    figure, axes = canvas()
    expected = [each.by_covariates for each in groups]
    axes.plot(percentiles, expected, "--", color=GREY, label="expected without the markers")
    axes.errorbar(percentiles, values, bars, fmt="o", color=BLUE, label="observed")
    axes.set(xlabel="Percentile of the held-out score", ylabel=measure.capitalize(), xlim=(0, 100))
    axes.legend(loc="upper left", fontsize=9)
    axes.margins(y=0.25)
    yield Drawing(
        figure,
        f"The {measure} by decile of the score, with 95% intervals. People with the same score "
        "stay together, so there can be fewer than ten groups.",
    )


def calibration(result: Result) -> Iterator[Drawing]:
    """Draw the observed outcome against what each predictor that has a signal predicts."""
    figure, axes = canvas()
    for name, colour, groups, held_out in (
        ("markers", BLUE, result.risk_groups or [], result.held_out),
        ("whole genome", ORANGE, result.risk_groups_genome or [], result.held_out_genome),
    ):
        predicted = [each.predicted for each in groups if each.predicted is not None]
        if len(predicted) > 1 and held_out and held_out.signal:
            values, bars, measure = _observed(groups, result.data)
            label = f"{name}, slope {held_out.calibration_slope:.2f}"
            axes.errorbar(predicted, values, bars, fmt="o", ms=4, color=colour, label=label)
            axes.axline((predicted[0], predicted[0]), slope=1, color=GREY, ls="--", lw=0.8)
            axes.set(xlabel=f"Predicted {measure}", ylabel=f"Observed {measure}")
    if axes.containers:
        axes.legend(loc="upper left", fontsize=9)
        yield Drawing(
            figure,
            "Observed against predicted, by decile of the held-out score, with any covariates in "
            "the prediction. A calibrated model follows the dashed line.",
        )


def baselines(result: Result) -> Iterator[Drawing]:
    """Draw the held-out figure beside those of simpler methods."""
    if not (result.baselines and result.held_out):
        return
    others = {BASELINES.get(name, name): each for name, each in result.baselines.items()}
    own = {"gpuga's markers": result.held_out, "gpuga's genome": result.held_out_genome}
    rows = {name: each for name, each in own.items() if each} | others
    labels = [textwrap.fill(name, 18) for name in rows]
    figure, axes = canvas(height=0.75 + 0.34 * len(rows), left=margin_for(labels))
    for place, (name, figures) in enumerate(rows.items()):
        colour = BLUE if name in own else GREY
        axes.plot(figures.ci or [], [place] * len(figures.ci or []), color=colour)
        axes.plot(figures.value, place, "o", color=colour)
    axes.axvline(result.held_out.chance, color="black", linestyle="--", linewidth=0.8)
    axes.set_yticks(range(len(rows)), labels)
    axes.locator_params("x", nbins=4)
    axes.set(xlabel=result.held_out.metric.capitalize(), ylim=(len(rows) - 0.5, -0.5))
    yield Drawing(
        figure, "Held-out figures with 95% intervals, on the same folds. The dashed line is chance."
    )


def permutations(result: Result) -> Iterator[Drawing]:
    """Draw the search's statistic among those of shuffled labels."""
    if not (test := result.permutations):
        return
    figure, axes = canvas()
    axes.hist(test.shuffled, bins=20, color="#BBBBBB", label="shuffled labels")
    axes.axvline(test.observed, color=ORANGE, label="real labels")
    statistic = "-log10 of the best term's p over its threshold"
    if result.terms is None:
        statistic = f"Best fitness, in standard errors above {CaseControl.chance}"
    axes.set(xlabel=statistic, ylabel="Searches")
    axes.legend()
    yield Drawing(figure, f"The whole search, repeated on shuffled labels: p = {test.p:.3g}.")
