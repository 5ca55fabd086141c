"""Plots of the tests of variants and pairs, and of ancestry."""

from collections.abc import Iterator
from dataclasses import astuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy import special

from gpuga.arrays import Floats
from gpuga.notes import counted
from gpuga.report.plots.canvas import (
    BLUE,
    GREY,
    NARROW,
    ORANGE,
    PALE,
    WIDE,
    Drawing,
    canvas,
    short,
)
from gpuga.results.records import GeneSpan, Region
from gpuga.results.result import Result
from gpuga.stats.tables import degrees_of_freedom

_MOST_POINTS, _MOST_LABELS, _GENE_ROWS = 4000, 8, 4
_MOST_DRAWN = 300
"""More points than this in a region are an image, which keeps the file small."""
_UNPLACED = "unplaced"
_LD_EDGES = 0.2, 0.4, 0.6, 0.8
_LD_COLOURS = "#BBBBBB", "#56B4E9", "#009E73", "#E69F00", ORANGE


def _tested(result: Result) -> pd.DataFrame | None:
    return result.tables["variants"].dropna(subset="p") if "variants" in result.tables else None


def _label_peaks(axes: Axes, names: list[str], along: Floats, heights: Floats) -> None:
    """Name peaks, best first, except where a label would lie on an earlier one."""
    (left, right), (low, high) = axes.get_xlim(), axes.get_ylim()
    taken: list[tuple[float, float]] = []
    for name, x, y in zip(names, along, heights, strict=True):
        across, up = (x - left) / (right - left), (y - low) / (high - low)
        if all(abs(across - a) > 0.2 or abs(up - b) > 0.055 for a, b in taken):
            taken.append((across, up))
            side, shift = ("right", -5) if across > 0.8 else ("left", 5)
            text = short(name, 30)
            axes.annotate(
                text, (x, y), (shift, 0), textcoords="offset points", size=8, ha=side, va="center"
            )


def _stretches(variants: pd.DataFrame) -> tuple[pd.Categorical, Floats]:
    """Return each variant's chromosome, and its position there.

    Variants without a position follow in a stretch of their own, in the file's order and as far
    apart as the others are on average. If none has a position, each has its number.
    """
    chromosomes, along = (
        variants["chromosome"],
        variants["position"].to_numpy(np.float64, copy=True),
    )
    if not (placed := along > 0).any():
        along[:] = np.arange(len(along)) + 1
        return pd.Categorical(chromosomes, chromosomes.unique()), along
    length = variants[placed].groupby("chromosome")["position"].agg(np.ptp).sum()
    along[~placed] = np.arange(np.count_nonzero(~placed)) * max(1, length / placed.sum())
    chromosomes = chromosomes.where(placed, _UNPLACED)
    order = pd.concat([chromosomes[placed], chromosomes[~placed]]).unique()
    return pd.Categorical(chromosomes, order), along


def manhattan(result: Result) -> Iterator[Drawing]:
    """Draw each variant's p-value along the genome."""
    if (variants := _tested(result)) is None or not (scan := result.single_scan):
        return
    stretches, along = _stretches(variants)
    number, names = stretches.codes, stretches.categories
    placed = bool((variants["position"] > 0).any())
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
    figure, axes = canvas(WIDE)
    for parity, colour in enumerate((BLUE, GREY)):
        own = shown[number[shown] % 2 == parity]
        axes.plot(along[own], height[own], ".", color=colour, markersize=4, rasterized=True)
    axes.axhline(-np.log10(scan.threshold), color=ORANGE, linestyle="--", linewidth=1)
    best = result.best_variants or []
    above = [site for site in best if site.p < scan.threshold]
    peaks = [*(result.locus_details or [])[:_MOST_LABELS], *above] or best[:1]
    places = pd.Index(variants["variant"]).get_indexer([site.id for site in peaks])
    _label_peaks(axes, [site.label for site in peaks], along[places], height[places])
    if several and len(names) <= 40:
        labels = [short(name).removeprefix("chr") for name in names]
        axes.set_xticks(starts + (low + high) / 2, labels, fontsize=8)
    scale = "Chromosome" if several else "Position (Mb)" if placed else "Variant"
    axes.set(xlabel=scale, ylabel="-log10 p")
    yield Drawing(figure, "Each variant alone. The dashed line is the threshold of a locus.")


def _quantiles(lowest: Floats, tests: int, inflation: float, caption: str) -> Drawing:
    """Draw the `lowest` p-values of so many `tests`, with the band of independent null tests."""
    ranks = np.unique(np.geomspace(1, len(lowest), _MOST_POINTS).round().astype(int))
    expected = -np.log10((ranks - 0.5) / tests)
    some = np.unique(np.geomspace(1, len(lowest), 60).round())
    band = (-np.log10(special.betaincinv(some, tests + 1 - some, q)) for q in (0.025, 0.975))
    figure, axes = canvas()
    axes.fill_between(-np.log10((some - 0.5) / tests), *band, color=PALE, linewidth=0)
    axes.plot(expected[[0, -1]], expected[[0, -1]], "--", color=GREY)
    observed = -np.log10(lowest[ranks - 1].clip(1e-300))
    axes.plot(expected, observed, ".", color=BLUE, markersize=4, rasterized=True)
    axes.text(0.05, 0.92, f"λ = {inflation:.2f}", transform=axes.transAxes)
    axes.set(xlabel="Expected -log10 p", ylabel="Observed -log10 p")
    return Drawing(figure, f"{caption} The band holds 95% of independent tests of no effect.")


def inflation_of(lowest: Floats, tests: int, freedom: int) -> float:
    """Return the median statistic of the `lowest` p-values over that expected at its rank."""
    middle = np.median(lowest).clip(1e-300)
    return float(special.chdtri(freedom, middle) / special.chdtri(freedom, len(lowest) / 2 / tests))


def qq(result: Result) -> Iterator[Drawing]:
    """Draw the QQ plot of the variants."""
    if (variants := _tested(result)) is not None and (scan := result.single_scan):
        p = np.sort(variants["p"].to_numpy())
        inflation = inflation_of(p, len(p), 2 if scan.test == "genotypic" else 1)
        caption = "The QQ plot of the p-values in variants.tsv."
        if scan.inflation_after is None:
            caption += " On so few independent variants, λ is no measure of confounding."
        yield _quantiles(p, len(p), inflation, caption)


def qq_of_pairs(result: Result) -> Iterator[Drawing]:
    """Draw the QQ plot of the pairs that are listed."""
    if len(pairs := result.tables.get("pairs", ())) > 1 and (scan := result.pair_scan):
        p = np.sort(pairs["p"].to_numpy())
        fullest = degrees_of_freedom(scan.statistic, np.ones((2, 3)))
        freedom = int(np.median(pairs.get("degrees_of_freedom", fullest)).clip(1))
        inflation = inflation_of(p, scan.scanned, freedom)
        which = f"the best {len(p):,} of {scan.scanned:,}" if len(p) < scan.scanned else "all"
        caption = f"The QQ plot of {which} pairs, with λ at their median."
        yield _quantiles(p, scan.scanned, inflation, caption)


def _gene_track(axes: Axes, genes: list[GeneSpan], top: float) -> float:
    """Draw genes in rows under the points, as many as fit; return the lowest height used."""
    left, right = axes.get_xlim()
    ends, step, rows = [-np.inf] * _GENE_ROWS, 0.11 * top, 0
    for gene in genes:
        start, stop = max(left, gene.start / 1e6), min(right, gene.stop / 1e6)
        name = short(gene.name, 15)
        reach = max((stop - start) / 2, 0.005 * (len(name) + 1) * (right - left))
        middle = float(np.clip((start + stop) / 2, left + reach, right - reach))
        if free := [row for row, end in enumerate(ends) if end < middle - reach]:
            ends[free[0]], height = middle + reach, -step * (free[0] + 1.3)
            rows = max(rows, free[0] + 1)
            axes.plot([start, stop], [height] * 2, color="black", linewidth=2)
            axes.text(middle, height + step / 5, name, size=7, style="italic", ha="center")
    return -step * (rows + 0.8) if rows else 0


def _region(region: Region, threshold: float) -> Drawing:
    lead, along = region.lead, np.array(region.positions) / 1e6
    heights, classes = -np.log10(region.p), np.digitize(region.r2, _LD_EDGES)
    figure, axes = canvas(WIDE if region.genes else NARROW, right=1.0)
    inside = along[region.credible], heights[region.credible]
    axes.plot(*inside, "o", color="black", markersize=6.5, rasterized=len(along) > _MOST_DRAWN)
    for number, (low, colour) in enumerate(zip((0, *_LD_EDGES), _LD_COLOURS, strict=True)):
        own, label = classes == number, f"{low:g} to {low + 0.2:.1g}"
        axes.plot(along[own], heights[own], "o", color=colour, markersize=4, label=label)
        axes.lines[-1].set_rasterized(len(along) > _MOST_DRAWN)
    peak = np.array([lead.position / 1e6]), -np.log10([lead.p])
    axes.plot(*peak, "D", color="black", markersize=6)
    axes.axhline(-np.log10(threshold), color=ORANGE, linestyle="--", linewidth=1)
    top = 1.08 * max(heights.max(), -np.log10(threshold))
    axes.set_xlim(axes.get_xlim())
    axes.set_ylim(0, top)
    axes.set_yticks([tick for tick in axes.get_yticks() if tick <= top])
    axes.set_ylim(_gene_track(axes, region.genes, top), top)
    _label_peaks(axes, [lead.id], *peak)
    axes.legend(
        title="r²",
        loc="upper left",
        bbox_to_anchor=(1, 1),
        fontsize=8,
        reverse=True,
        borderaxespad=0,
        handletextpad=0,
    )
    axes.ticklabel_format(axis="x", useOffset=False)
    axes.set(xlabel=f"Position on chromosome {short(lead.chromosome)} (Mb)", ylabel="-log10 p")
    best = "" if lead.p < threshold else " It is the best variant, and is not significant."
    axes.locator_params("x", nbins=4)
    if region.credible:
        best = f" Its credible set, ringed, has {counted(len(region.credible), 'variant')}."
        if lead.p >= threshold:
            best += " It passes the line only beside the other loci, or with missing calls filled."
    return Drawing(figure, f"The region around {lead.id}, coloured by LD in this cohort.{best}")


def regions(result: Result) -> Iterator[Drawing]:
    """Draw the surroundings of the leading variants."""
    if scan := result.single_scan:
        yield from (_region(each, scan.threshold) for each in result.regions or ())


def ancestry(result: Result) -> Iterator[Drawing]:
    """Draw the cohort on its first two principal components, or along its only one."""
    if not (grid := result.ancestry_map):
        return
    cases = np.array(grid.cases)
    people = np.add(grid.cases, grid.controls)
    across, up = np.meshgrid(
        *(np.convolve(edges, [0.5, 0.5], "valid") for edges in grid.edges), indexing="ij"
    )
    figure, axes = canvas(right=0.3)
    if cases.shape[1] == 1:
        names = (
            ["Above the median", "The rest"] if result.data.quantitative else ["Cases", "Controls"]
        )
        for counts, name, color in zip((cases, people - cases), names, (BLUE, GREY), strict=True):
            axes.stairs(counts[:, 0], grid.edges[0], label=name, color=color, linewidth=1.5)
        axes.set(xlabel="Principal component 1", ylabel="People")
        axes.legend(frameon=False)
        yield Drawing(figure, "Ancestry. A step of under five people is drawn as none.")
        return
    if grid.groups:  # formats 1 and 2 have only the grid
        across, up, people, cases = np.array(list(map(astuple, grid.groups))).T
    used = people > 0
    sizes = 30 * people[used] / people[used].mean() / max(1, np.sqrt(used.sum() / 40))
    shares, spots = cases[used] / people[used], (across[used], up[used])
    dots = axes.scatter(*spots, sizes, shares, cmap="cividis", vmin=0, vmax=1, linewidths=0)
    figure.colorbar(
        dots, label="Share above the median" if result.data.quantitative else "Share of cases"
    )
    axes.set(xlabel="Principal component 1", ylabel="Principal component 2")
    yield Drawing(figure, "Ancestry. Each dot pools five or more people who lie close together.")
