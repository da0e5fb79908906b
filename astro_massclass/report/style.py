"""One colour and one marker for each class, everywhere. The colours are Okabe and Ito's, and Paul Tol's."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

GREY = "#BBBBBB"

_KNOWN = {
    "BSG": ("#0072B2", "o"), "YSG": ("#E69F00", "s"), "RSG": ("#D55E00", "^"), "BeBR": ("#009E73", "D"),
    "LBV": ("#000000", "X"), "WR": ("#CC79A7", "*"), "GAL": ("#56B4E9", "v"),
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


def look(name: str, classes: Sequence[str]) -> dict[str, Any]:
    """Return a class's colour and marker, as matplotlib's options."""
    return dict(zip(("color", "marker"), _style(name, classes), strict=True))


def literal(text: Any) -> str:
    """Keep matplotlib from reading a user's text as a formula, or hiding it from a legend."""
    return str(text).replace("$", r"\$").replace("_", " _", str(text).startswith("_"))


def panels(
    n: int = 1, across: int = 3, size: tuple[float, float] = (6.4, 4.8), ax: Any = None
) -> tuple[Any, list[Any]]:
    """Return a figure and its `n` axes, each of `size` inches; or those of `ax`, if it is given."""
    if ax is not None:
        return ax.figure, [ax]
    from matplotlib import pyplot

    across = min(n, across)
    down = -(-n // across)
    figure = pyplot.figure(figsize=(size[0] * across, size[1] * down), layout="constrained")
    return figure, [figure.add_subplot(down, across, k + 1) for k in range(n)]


def legend(ax: Any, **options: Any) -> Any:
    """Put the legend beside the axes, where it hides nothing."""
    return ax.legend(
        loc="upper left", bbox_to_anchor=(1.02, 1), borderaxespad=0, frameon=False, fontsize="small", **options
    )
