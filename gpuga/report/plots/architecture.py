"""Plots of a trait's genetic architecture: where its variance lies, and what interacts."""

import itertools
import textwrap
from collections.abc import Iterator
from dataclasses import astuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from gpuga.report.plots.canvas import (
    BLUE,
    GREY,
    HEIGHT,
    NARROW,
    ORANGE,
    Drawing,
    canvas,
    margin_for,
    short,
)
from gpuga.report.plots.effects import as_odds_ratios
from gpuga.results.records import Finding
from gpuga.results.result import Result

_PARTS = "Ancestry", "Loci", "Rest of the genome", "Interactions", "Unexplained"
_MOST_INTERACTIONS, _MOST_NODES = 12, 40


def variance(result: Result) -> Iterator[Drawing]:
    """Draw the shares of the variance."""
    if not result.variance_shares:
        return
    shares = np.r_[astuple(result.variance_shares), 0]
    shares[-1] = 1 - shares.sum()
    figure, axes = canvas(height=2.3, left=margin_for(list(_PARTS)), right=0.3)
    bars = axes.barh(_PARTS, 100 * shares, color=[GREY, BLUE, BLUE, ORANGE, "#BBBBBB"])
    axes.bar_label(bars, [f"{each:.1%}" for each in shares], padding=3, size=9)
    axes.set(xlabel="Share of the variance (%)", xlim=(0, 118), xticks=range(0, 101, 25))
    axes.invert_yaxis()
    scale = "" if result.data.quantitative else " A status is on the scale of 0 and 1."
    yield Drawing(
        figure,
        "The variance that the covariates other than ancestry leave. The rest of the genome has "
        f"what the loci leave of the heritability.{scale}",
    )


def _within(finding: Finding, ratios: bool) -> Drawing:
    panels = [list(rows) for _, rows in itertools.groupby(finding.within, lambda row: row.variant)]
    figure = Figure((NARROW, HEIGHT))
    figure.subplots_adjust(0.17, 0.24, 0.98, 0.88, wspace=0.12)
    row_of_axes = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for axes, rows in zip(row_of_axes, panels, strict=True):
        values = np.array([row.effect.value for row in rows])
        bars = abs(np.array([row.effect.ci for row in rows]).T - values)
        axes.errorbar(range(len(rows)), values, bars, fmt="s", color=BLUE, markersize=5)
        axes.axhline(int(ratios), color="black", linestyle="--", linewidth=0.8)
        labels = [f"{short(row.effect.label, 9)}\n{row.people:,}" for row in rows]
        axes.set_xticks(range(len(rows)), labels, size=8)
        axes.set_xlim(-0.5, len(rows) - 0.5)
        axes.set_xlabel(short(rows[0].given, 22), size=9)
        axes.set_title(textwrap.fill(f"Effect of {short(rows[0].variant, 22)}", 24), size=9)
    if ratios:
        row_of_axes[0].set_yscale("log")
        as_odds_ratios(row_of_axes[0].yaxis)
    row_of_axes[0].set_ylabel(f"{'Odds ratio' if ratios else 'Effect'} of each allele")
    pattern = f": {finding.pattern}" if finding.pattern else ""
    return Drawing(
        figure,
        f"{finding.label}{pattern}. Each member's effect, with its 95% interval, is drawn at each "
        "level of the other, above the number of people there.",
    )


def within(result: Result) -> Iterator[Drawing]:
    """Draw each interaction as its members' effects within each other's genotypes."""
    drawable = [each for each in result.findings or () if each.within]
    return (_within(each, not result.data.quantitative) for each in drawable[:_MOST_INTERACTIONS])


def interaction_map(result: Result) -> Iterator[Drawing]:
    """Draw the loci round a circle, in the variants' order, and join those that interact."""
    found = [each for each in result.findings or () if each.members[1:]]
    if not found or "variants" not in result.tables:
        return
    loci = [each.name for each in result.findings or () if not each.members[1:]]
    members = [name for each in found for name in each.members]
    names = list(dict.fromkeys([*members, *loci]))[:_MOST_NODES]
    if len(names) < 3:
        return
    order = {name: at for at, name in enumerate(result.tables["variants"]["variant"])}
    names.sort(key=lambda name: order.get(name, len(order)))
    angles = np.linspace(90, -270, len(names), endpoint=False)
    points = np.c_[np.cos(np.radians(angles)), np.sin(np.radians(angles))]
    place = dict(zip(names, points, strict=True))
    figure = Figure((NARROW, NARROW))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-2.3, 2.3), ylim=(-2.3, 2.3), frame_on=False)
    axes.set_axis_off()
    for pair in (two for each in found for two in itertools.combinations(each.members, 2)):
        if set(pair) <= place.keys():
            start, end = (place[name] for name in pair)
            chord = Path([start, (start + end) / 6, end], [Path.MOVETO, Path.CURVE3, Path.CURVE3])
            axes.add_patch(PathPatch(chord, fill=False, color=ORANGE, linewidth=1.6))
    for name, angle in zip(names, angles, strict=True):
        axes.plot(*place[name], "o", color=BLUE, mfc=BLUE if name in loci else "white")
        turn, side = (angle, "left") if angle >= -90 else (angle + 180, "right")
        text = axes.annotate(short(name, 18), 1.08 * place[name], size=8, ha=side, va="center")
        text.set(rotation=turn, rotation_mode="anchor")
    yield Drawing(
        figure,
        "Which loci interact. They go clockwise in the order of variants.tsv, and a hollow point "
        "is no locus alone.",
    )
