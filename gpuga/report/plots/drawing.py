"""Draw a result's plots as SVG."""

import io
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import matplotlib

from gpuga.report.plots import architecture, association, effects, prediction, traits
from gpuga.report.plots.canvas import WIDE, Drawing

_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "gpuga",
    "text.parse_math": False,
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}
_PLOTS: dict[str, Callable[[Any], Iterator[Drawing]]] = {
    "forest": effects.forest,
    "variance": architecture.variance,
    "within": architecture.within,
    "map": architecture.interaction_map,
    "grid": effects.grids,
    "contributions": effects.contributions,
    "roc": prediction.roc,
    "deciles": prediction.deciles,
    "calibration": prediction.calibration,
    "baselines": prediction.baselines,
    "permutations": prediction.permutations,
    "manhattan": association.manhattan,
    "region": association.regions,
    "qq": association.qq,
    "qq_pairs": association.qq_of_pairs,
    "ancestry": association.ancestry,
    "traits": traits.figures,
    "shared": traits.loci,
}


class Plot(NamedTuple):
    """A drawn plot."""

    svg: bytes
    caption: str
    wide: bool


def _rendered(drawing: Drawing) -> Plot:
    image, anonymous = io.BytesIO(), dict.fromkeys(("Date", "Creator", "Format", "Type"))
    drawing.figure.savefig(image, format="svg", dpi=160, metadata=anonymous)
    return Plot(image.getvalue(), drawing.caption, drawing.figure.get_figwidth() == WIDE)


def draw(result: Any, kinds: tuple[str, ...]) -> dict[str, list[Plot]]:
    """Return a result's plots of those kinds, where they apply."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # The reader's own fonts draw the text, so a glyph that matplotlib lacks does no harm.
        warnings.filterwarnings("ignore", "Glyph")
        return {name: list(map(_rendered, _PLOTS[name](result))) for name in kinds}
