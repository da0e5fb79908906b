"""One colour and one marker for each class, everywhere. The colours are Okabe and Ito's, and Paul Tol's."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, TypedDict, cast

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.legend import Legend

GREY = "#BBBBBB"

_KNOWN = {
    "BSG": ("#0072B2", "o"), "YSG": ("#E69F00", "s"), "RSG": ("#D55E00", "^"), "BeBR": ("#009E73", "D"),
    "LBV": ("#000000", "X"), "WR": ("#CC79A7", "*"), "GAL": ("#56B4E9", "v"),
    "FG": ("#999933", "P"), "AGB": ("#882255", "p"), "NEB": ("#332288", "h"),
    "CL": ("#44AA99", "8"), "LOW": ("#DDCC77", "<"),
    "O": ("#332288", "*"), "B": ("#0077BB", "D"), "A": ("#88CCEE", "o"), "F": ("#DDCC77", "s"),
    "G": ("#117733", "P"), "K": ("#EE7733", "v"), "M": ("#CC6677", "^"), "L": ("#882255", "<"),
    "T": ("#000000", ">"), "C": ("#999933", "X"), "CV": ("#AA4499", "p"), "WD": ("#44AA99", "h"),
}  # fmt: skip
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_MARKERS = "o^sD*vPX"


def _style(name: str, classes: Sequence[str]) -> tuple[str, str]:
    if name not in classes:
        return GREY, "."
    if all(other in _KNOWN for other in classes):
        return _KNOWN[name]
    place = list(classes).index(name)
    return _COLOURS[place % len(_COLOURS)], _MARKERS[place % len(_MARKERS)]


def colour_of(name: str, classes: Sequence[str]) -> str:
    """Return a class's colour. A user's own classes get theirs by their place in `classes`."""
    return _style(name, classes)[0]


class ClassStyle(TypedDict):
    """Options for matplotlib's ``plot``."""

    color: str
    marker: str


def class_style(name: str, classes: Sequence[str]) -> ClassStyle:
    """Return a class's colour and marker."""
    colour, marker = _style(name, classes)
    return {"color": colour, "marker": marker}


def literal(text: object) -> str:
    """Keep matplotlib from reading a user's text as a formula, or hiding it from a legend."""
    escaped = str(text).replace("$", r"\$")
    return f" {escaped}" if escaped.startswith("_") else escaped


def sized_figure(size: tuple[float, float], figure: Figure | None = None) -> Figure:
    """Return a new figure of pyplot's, of `size` inches; or else lay out the one that is given."""
    if figure is None:
        from matplotlib import pyplot

        return pyplot.figure(figsize=size, layout="constrained")
    from matplotlib import rcParams

    if list(figure.get_size_inches()) == list(rcParams["figure.figsize"]):  # its maker chose no size
        figure.set_size_inches(size)
    figure.set_layout_engine("constrained")
    return figure


def figure_of(ax: Axes) -> Figure:
    """Return the whole figure that holds some axes, which may be in a subfigure."""
    return cast("Figure", ax.figure.figure)


def panels(
    n: int = 1, across: int = 3, size: tuple[float, float] = (6.4, 4.8), ax: Axes | None = None
) -> tuple[Figure, list[Axes]]:
    """Return a figure and its `n` axes, each of `size` inches; or those of `ax`, if it is given."""
    if ax is not None:
        return figure_of(ax), [ax]
    across = min(n, across)
    down = math.ceil(n / across)
    figure = sized_figure((size[0] * across, size[1] * down))
    return figure, [figure.add_subplot(down, across, k + 1) for k in range(n)]


def legend(ax: Axes, **options: object) -> Legend:
    """Put the legend beside the axes, where it hides nothing."""
    return ax.legend(
        loc="upper left", bbox_to_anchor=(1.02, 1), borderaxespad=0, frameon=False, fontsize="small", **options
    )
