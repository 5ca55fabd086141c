"""The report's plots, drawn from a result. Colours are those of Okabe and Ito, and of cividis."""

import io
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from gpuga.data.outcome import Outcome
from gpuga.results.result import Result
from gpuga.results.sentences import BASELINES
from gpuga.validate.held_out import ROC_GRID

BLUE, ORANGE, GREY = "#0072B2", "#D55E00", "#767676"
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "gpuga",
    "text.parse_math": False,
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}
_MOST_POINTS = 4000


class Plot(NamedTuple):
    """A drawn plot."""

    svg: bytes
    caption: str
    wide: bool


def _short(name: str) -> str:
    printable = "".join(letter if letter.isprintable() else "?" for letter in name)
    return printable if len(printable) <= 24 else printable[:23] + "…"


def _roc(figure: Figure, result: Result) -> str | None:
    if not (result.roc and result.held_out):
        return None
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], "--", color=GREY, label="chance")
    axes.plot(
        np.r_[0, ROC_GRID], np.r_[0, result.roc], color=BLUE, label=f"AUC {result.held_out.auc:.3f}"
    )
    axes.set(xlabel="False-positive rate", ylabel="Sensitivity", xlim=(0, 1), ylim=(0, 1.01))
    axes.legend(loc="lower right")
    return "ROC curve on held-out people, averaged over the folds."


def _comparison(figure: Figure, result: Result) -> str | None:
    if not (result.baselines and result.held_out):
        return None
    rows = {"gpuga": result.held_out} | {
        BASELINES.get(name, name): each for name, each in result.baselines.items()
    }
    axes = figure.subplots()
    for place, figures in enumerate(rows.values()):
        colour = GREY if place else BLUE
        axes.plot(figures.ci or [], [place] * len(figures.ci or []), color=colour)
        axes.plot(figures.value, place, "o", color=colour)
    axes.axvline(result.held_out.chance, color="black", linestyle="--", linewidth=0.8)
    labels = [
        name.replace(" added", "\nadded").replace(" regression", "\nregression") for name in rows
    ]
    axes.set_yticks(range(len(rows)), labels)
    axes.set(xlabel=result.held_out.metric.capitalize(), ylim=(len(rows) - 0.5, -0.5))
    return "Held-out figures with 95% intervals, on the same folds. The dashed line is chance."


def _permutations(figure: Figure, result: Result) -> str | None:
    if not (test := result.permutations):
        return None
    axes = figure.subplots()
    axes.hist(test.shuffled, bins=20, color="#BBBBBB", label="shuffled labels")
    axes.axvline(test.observed, color=ORANGE, label="real labels")
    statistic = "-log10 of the best term's p over its threshold"
    if result.terms is None:
        statistic = f"Best fitness, in standard errors above {Outcome.chance}"
    axes.set(xlabel=statistic, ylabel="Searches")
    axes.legend()
    return f"The whole search, repeated on shuffled labels: p = {test.p:.3g}."


def _progress(figure: Figure, result: Result) -> str | None:
    if result.terms is not None or len(set(result.history)) < 2:
        return None
    axes = figure.subplots()
    axes.step(range(1, len(result.history) + 1), result.history, where="post", color=BLUE)
    axes.set(xlabel="Generation", ylabel="Best fitness")
    return "The search on everyone. Fitness is the search score, less any charge for size."


def _tested(result: Result) -> pd.DataFrame | None:
    return result.tables["variants"].dropna(subset="p") if "variants" in result.tables else None


def _manhattan(figure: Figure, result: Result) -> str | None:
    if (variants := _tested(result)) is None:
        return None
    number, names = pd.factorize(variants["chromosome"])
    placed = bool((variants["position"] > 0).any())
    positions = variants["position"].to_numpy(np.float64).clip(0)
    along = positions if placed else np.arange(len(variants)) + 1.0
    low, high = (
        getattr(pd.Series(along).groupby(number), end)().to_numpy() for end in ("min", "max")
    )
    starts = np.r_[0, np.cumsum((high - low) + 0.01 * (high - low).sum() + 1)[:-1]] - low
    several = len(names) > 1
    along = along + starts[number] if several else along / (1e6 if placed else 1)
    height = -np.log10(variants["p"].to_numpy())
    # One point for each spot that a picture can tell apart.
    spots = np.rint(900 * (along - along.min()) / (np.ptp(along) or 1)) * 1000 + np.rint(
        200 * height / (height.max() or 1)
    )
    shown = np.unique(spots, return_index=True)[1]
    axes = figure.subplots()
    for parity, colour in enumerate((BLUE, GREY)):
        own = shown[number[shown] % 2 == parity]
        axes.plot(along[own], height[own], ".", color=colour, markersize=4, rasterized=True)
    axes.axhline(-np.log10(result.single_scan.threshold), color=ORANGE, linestyle="--", linewidth=1)
    for at in np.flatnonzero(variants["variant"].isin(result.loci[:5])):
        side = "right" if along[at] > along.mean() else "left"
        name, spot = _short(variants["variant"].iloc[at]), (along[at], height[at])
        shift = -5 if side == "right" else 5, 0
        axes.annotate(name, spot, shift, textcoords="offset points", size=8, ha=side, va="center")
    if several and len(names) <= 40:
        labels = [_short(name).removeprefix("chr") for name in names]
        axes.set_xticks(starts + (low + high) / 2, labels, fontsize=8)
    along = "Chromosome" if several else "Position (Mb)" if placed else "Variant"
    axes.set(xlabel=along, ylabel="-log10 p")
    return "Each variant alone. The dashed line is Bonferroni's threshold."


def _quantiles(figure: Figure, result: Result) -> str | None:
    if (variants := _tested(result)) is None:
        return None
    p = np.sort(variants["p_trend"].to_numpy().clip(1e-300))
    ranks = np.unique(np.geomspace(1, len(p), _MOST_POINTS).round().astype(int)) - 1
    expected = -np.log10((ranks + 0.5) / len(p))
    axes = figure.subplots()
    axes.plot([0, expected[0]], [0, expected[0]], "--", color=GREY)
    axes.plot(expected, -np.log10(p[ranks]), ".", color=BLUE, markersize=4, rasterized=True)
    axes.set(xlabel="Expected -log10 p", ylabel="Observed -log10 p")
    return (
        "QQ plot of the trend test. Points that leave the line early mean confounding or strong LD."
    )


def _ancestry(figure: Figure, result: Result) -> str | None:
    if not (grid := result.ancestry_map):
        return None
    cases = np.array(grid.cases)
    people = np.add(grid.cases, grid.controls)
    across, up = np.meshgrid(
        *(np.convolve(edges, [0.5, 0.5], "valid") for edges in grid.edges), indexing="ij"
    )
    axes, used = figure.subplots(), people > 0
    sizes = 4 + 90 * people[used] / people.max()
    shares, spots = cases[used] / people[used], (across[used], up[used])
    dots = axes.scatter(*spots, sizes, shares, cmap="cividis", vmin=0, vmax=1, linewidths=0)
    figure.colorbar(
        dots, label="Share above the median" if result.data.quantitative else "Share of cases"
    )
    axes.set(xlabel="Principal component 1", ylabel="Principal component 2")
    return "Ancestry. Each dot pools the people in one square of a grid, if they are five or more."


def _contributions(figure: Figure, result: Result) -> str | None:
    strongest = result.contributions[:15]
    axes = figure.subplots()
    sizes = [each.contribution for each in strongest]
    colours = [
        GREY if len(each.levels or ()) > 1 else ORANGE if each.contribution > 0 else BLUE
        for each in strongest
    ]
    axes.barh(range(len(sizes)), sizes, xerr=[each.spread for each in strongest], color=colours)
    axes.set_yticks(range(len(sizes)), [_short(each.marker) for each in strongest])
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set(xlabel="Contribution", ylim=(len(sizes) - 0.4, -0.6))
    return (
        "Each marker's weight times the spread of its score, with the standard deviation over "
        "folds. To the right, a higher score means more risk; grey categories have no one "
        "direction."
    )


_PLOTS: dict[str, Callable[[Figure, Result], str | None]] = {
    "roc": _roc,
    "baselines": _comparison,
    "permutations": _permutations,
    "progress": _progress,
    "manhattan": _manhattan,
    "qq": _quantiles,
    "ancestry": _ancestry,
    "contributions": _contributions,
}


def draw(result: Result) -> dict[str, Plot]:
    """Return the plots that apply to a result, by name."""
    plots = {}
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # The reader's own fonts draw the text, so a glyph that matplotlib lacks does no harm.
        warnings.filterwarnings("ignore", "Glyph")
        for name in result.plots:
            wide = name == "manhattan"
            figure = Figure((8.8 if wide else 4.4, 3.3), layout="tight")
            image = io.BytesIO()
            if caption := _PLOTS[name](figure, result):
                anonymous = dict.fromkeys(("Date", "Creator", "Format", "Type"))
                figure.savefig(image, format="svg", dpi=160, metadata=anonymous)
                plots[name] = Plot(image.getvalue(), caption, wide)
    return plots
