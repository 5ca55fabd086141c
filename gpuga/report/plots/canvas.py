"""What every plot shares. Colours are those of Okabe and Ito, and of cividis."""

from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

BLUE, ORANGE, GREY, PALE = "#0072B2", "#D55E00", "#767676", "#DDDDDD"
NARROW, WIDE, HEIGHT = 4.4, 8.8, 3.3
"""In inches."""


class Drawing(NamedTuple):
    """A figure with its caption."""

    figure: Figure
    caption: str


def canvas(
    width: float = NARROW, height: float = HEIGHT, left: float = 0.7, right: float = 0.15
) -> tuple[Figure, Axes]:
    """Return a figure with margins in inches. Fitting them to the text would draw it twice."""
    figure = Figure((width, height))
    figure.subplots_adjust(left / width, 0.55 / height, 1 - right / width, 1 - 0.2 / height)
    return figure, figure.subplots()


def margin_for(labels: list[str]) -> float:
    """Return the inches that the longest line of some tick labels needs."""
    return 0.25 + 0.082 * max(len(line) for label in labels for line in label.split("\n"))


def short(name: str, most: int = 24) -> str:
    """Return a user's text, fit to be drawn."""
    printable = "".join(letter if letter.isprintable() else "?" for letter in name)
    return printable if len(printable) <= most else printable[: most - 1] + "…"
