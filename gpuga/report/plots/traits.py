"""Plots that compare several traits, from the tables `traits` and `findings`."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gpuga.report.plots.canvas import (
    BLUE,
    GREY,
    ORANGE,
    PALE,
    WIDE,
    Drawing,
    canvas,
    margin_for,
    short,
)

_MOST_TRAITS = 60

Tables = dict[str, pd.DataFrame]


def _by_trait(tables: Tables) -> tuple[pd.DataFrame, Figure, Axes]:
    """Return the most heritable traits, and a figure with a row for each."""
    traits = tables["traits"].dropna(subset="heritability").nlargest(_MOST_TRAITS, "heritability")
    labels = [short(name) for name in traits["trait"]]
    figure, axes = canvas(WIDE, 1.3 + 0.2 * len(labels), margin_for([*labels, ""]), 1.7)
    axes.set_yticks(range(len(labels)), labels, size=9)
    axes.set_ylim(len(labels) - 0.4, -0.6)
    return traits, figure, axes


def figures(tables: Tables) -> Iterator[Drawing]:
    """Draw each trait's heritability, and how well it is predicted."""
    traits, figure, axes = _by_trait(tables)
    rows = np.arange(len(traits))
    axes.hlines(rows, traits["heritability_low"], traits["heritability_high"], color=GREY)
    axes.plot(traits["heritability"], rows, "s", color=GREY, ms=5, label="heritability")
    for column, name, colour in (
        ("held_out", "markers", BLUE),
        ("held_out_genome", "genome", ORANGE),
    ):
        if (values := traits[column].where(traits["metric"] == "R²")).notna().any():
            axes.plot(values, rows, "o", color=colour, ms=5, label=f"held-out R², {name}")
    axes.set_xlabel("Share of the variance")
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=9, handletextpad=0)
    yield Drawing(figure, "The traits by heritability, which has its 95% interval.")


def loci(tables: Tables) -> Iterator[Drawing]:
    """Draw each trait's loci along the genome."""
    found = tables["findings"].query("kind == 'locus'")
    found = found.assign(position=pd.to_numeric(found["position"])).query("position > 0")
    if found.empty:
        return
    traits, figure, axes = _by_trait(tables)
    names = sorted(set(found["chromosome"]), key=lambda name: (len(name), name))
    lengths = 1.05 * found.groupby("chromosome")["position"].max()[names]
    starts = lengths.cumsum() - lengths
    along = found["chromosome"].map(starts) + found["position"]
    rows = found["trait"].map({name: row for row, name in enumerate(traits["trait"])})
    for name in names[::2]:
        axes.axvspan(starts[name], starts[name] + lengths[name], color=PALE, alpha=0.5, lw=0)
    shared, sizes = found["traits_in_region"] > 1, 8 + 60 * found["variance_share"] ** 0.5
    for own, label, colour in (shared, "shared", ORANGE), (~shared, "of one trait", BLUE):
        axes.scatter(along[own], rows[own], sizes[own], colour, linewidths=0, label=label)
    axes.set_xticks(
        starts + lengths / 2, [short(name).removeprefix("chr") for name in names], size=8
    )
    axes.set(xlabel="Chromosome", xlim=(0, lengths.sum()))
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=9, handletextpad=0)
    yield Drawing(figure, "Each trait's loci. A larger dot explains more of the variance.")
