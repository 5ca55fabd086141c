"""Plots of effects: of terms and variants, by genotype, and in an explanation."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps, colors, ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from gpuga.report.plots.canvas import (
    BLUE,
    GREY,
    NARROW,
    ORANGE,
    WIDE,
    Drawing,
    canvas,
    margin_for,
    short,
)
from gpuga.results.records import RiskGrid, genotype_names
from gpuga.results.result import Result

_MOST_ROWS, _MOST_CELLS = 24, 8


class _Interval(NamedTuple):
    label: str
    value: float
    ends: list[float]
    significant: bool


def _intervals(result: Result) -> tuple[list[_Interval], bool]:
    """Return the rows of a forest plot, and whether they are ratios."""
    ratios = not result.data.quantitative
    if (table := result.tables.get("replication")) is not None:
        return [
            _Interval(short(row.term, 44), row.beta, [row.ci_low, row.ci_high], row.replicated)
            for row in table.dropna(subset="beta").itertuples()
        ], False
    if result.findings:
        return [
            _Interval(f"{short(each.name, 36)}: {short(each.contrast)}", each.effect, ends, True)
            for each in result.findings
            if each.contrast and each.effect is not None
            for ends in [[each.ci_low or 0, each.ci_high or 0]]
        ], ratios
    if result.terms:
        return [
            _Interval(
                f"{short(term.name, 36)}: {short(effect.label)}",
                effect.value,
                effect.ci,
                term.significant,
            )
            for term in result.terms
            for effect in term.effects[:_MOST_CELLS]
        ], ratios
    sites = [each.site for each in result.marker_evidence or ()] or result.locus_details or ()
    loci = result.loci or ()
    return [
        _Interval(short(site.label, 44), site.value, site.ci, site.id in loci)
        for site in sites
        if site.ci
    ], ratios


def as_odds_ratios(axis: Axis) -> None:
    """Put plain numbers on a logarithmic axis."""
    decades = np.ptp(np.log10(axis.get_view_interval()))
    steps = (1,) if decades > 3 else (1, 2, 5) if decades > 1 else (1, 1.5, 2, 3, 5, 7)
    axis.set_major_locator(ticker.LogLocator(subs=steps))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_locator(ticker.NullLocator())


def forest(result: Result) -> Iterator[Drawing]:
    """Draw each effect with its interval."""
    found, ratios = _intervals(result)
    if not (rows := found[:_MOST_ROWS]):
        return
    labels = [row.label for row in rows]
    figure, axes = canvas(WIDE, 1.1 + 0.24 * len(rows), margin_for(labels), 0.3)
    for place, row in enumerate(rows):
        colour = BLUE if row.significant else GREY
        axes.plot(row.ends, [place, place], color=colour)
        axes.plot(row.value, place, "s", color=colour, markersize=5)
    axes.axvline(int(ratios), color="black", linestyle="--", linewidth=0.8)
    measure = "Effect on the trait" if result.data.quantitative else "Log odds ratio"
    caption = "Effects with 95% intervals. Those that are significant are blue."
    if ratios:
        measure = "Odds ratio"
        axes.set_xscale("log")
        as_odds_ratios(axes.xaxis)
    if "replication" in result.tables:
        measure += ", or slope"
        caption = "Effects in this cohort, with 95% intervals. Those that replicated are blue."
    axes.set_yticks(range(len(rows)), labels)
    axes.set(xlabel=measure, ylim=(len(rows) - 0.4, -0.6))
    more = f" These are the first {len(rows)}." if len(found) > len(rows) else ""
    yield Drawing(figure, caption + more)


def _cell_values(grid: RiskGrid) -> tuple[list[float], list[int]]:
    sizes = [cell.cases + cell.controls for cell in grid.cells]
    values = [
        cell.cases / size if cell.mean is None else cell.mean
        for cell, size in zip(grid.cells, sizes, strict=True)
    ]
    return values, sizes


def _grid(grid: RiskGrid, levels: list[list[str]], quantitative: bool) -> Drawing:
    """Draw a panel of the first two members for each level of any third."""
    across, down, layers = (
        [short(name, 14) for name in each] for each in [*levels, [""], [""]][:3]
    )
    values, sizes = _cell_values(grid)
    overall = float(np.average(values, weights=sizes))
    reach = max(1.6 * max(abs(np.subtract(values, overall))), 1e-9 if quantitative else 0.3)
    shade = colors.CenteredNorm(overall, reach)
    width, height = (WIDE if len(layers) > 1 else NARROW), 1.2 + 0.6 * len(down)
    figure = Figure((width, height))
    figure.subplots_adjust((margin_for(down) + 0.3) / width, 0.55 / height, 0.98, 1 - 0.35 / height)
    panels: list[Axes] = list(figure.subplots(1, len(layers), sharey=True, squeeze=False)[0])
    for cell, value, size in zip(grid.cells, values, sizes, strict=True):
        x, y, z = (*cell.genotypes, 0, 0)[:3]
        colour = colormaps["RdBu_r"](shade(value))
        panels[z].bar(x, 0.94, 0.94, y - 0.47, color=colour)
        text = f"{value:.3g}" if quantitative else f"{value:.0%}"
        panels[z].text(x, y, f"{text}\nn = {size:,}", ha="center", va="center", size=9)
    names = [short(name) for name in grid.markers]
    for panel, layer in zip(panels, layers, strict=True):
        panel.set_xticks(range(len(across)), across)
        panel.set(xlabel=names[0], xlim=(-0.5, len(across) - 0.5), frame_on=False)
        panel.set_title(f"{names[2]}: {layer}" if layer else "", size=10)
        panel.tick_params(length=0)
    panels[0].set_yticks(range(len(down)), down)
    panels[0].set(ylabel="".join(names[1:2]), ylim=(len(down) - 0.5, -0.5))
    measure = "The mean of the trait" if quantitative else "The share of cases"
    average = f"{overall:.3g}" if quantitative else f"{overall:.0%}"
    return Drawing(
        figure,
        f"{measure} by {' and '.join(grid.markers)}, unadjusted. Red is above the overall "
        f"{average}, and blue below it. Groups of under five people are not shown.",
    )


def grids(result: Result) -> Iterator[Drawing]:
    """Draw the outcome by genotype for each interaction or, without any, at the best markers."""
    chosen = result.interaction_grids or []
    if not chosen and result.risk_grid and result.is_finding:
        chosen = [result.risk_grid]
    sites = {each.site.id: each.site for each in result.marker_evidence or ()}
    for grid in chosen:
        levels = grid.levels or [
            genotype_names(sites[name].minor, sites[name].major) for name in grid.markers
        ]
        if grid.cells:
            yield _grid(grid, levels, result.data.quantitative)


def contributions(result: Result) -> Iterator[Drawing]:
    """Draw the largest contributions to an explanation's hyperplane."""
    strongest = (result.contributions or [])[:15]
    labels = [short(each.marker) for each in strongest]
    figure, axes = canvas(left=margin_for(labels))
    sizes = [each.contribution for each in strongest]
    colours = [
        GREY if len(each.levels or ()) > 1 else ORANGE if each.contribution > 0 else BLUE
        for each in strongest
    ]
    axes.barh(range(len(sizes)), sizes, xerr=[each.spread for each in strongest], color=colours)
    axes.set_yticks(range(len(sizes)), labels)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set(xlabel="Contribution", ylim=(len(sizes) - 0.4, -0.6))
    yield Drawing(
        figure,
        "Each marker's weight times the spread of its score, with the standard deviation over "
        "folds. To the right, a higher score means more risk; grey categories have no one "
        "direction.",
    )
