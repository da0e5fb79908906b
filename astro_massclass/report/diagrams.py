"""Diagrams of a classified table."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np
from astropy.table import Table
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from ..analysis.classified import Classified
from ..errors import MassclassError, listed
from ..hints import Columns, Floats
from ..models.load import ModelLike
from ..sky.positions import require_positions
from .star import draw_star
from .style import GREY, legend, literal, look, panels

KINDS = ("cmd", "ccd", "sky", "star")

_USUAL_AXES = {
    "cmd": [("z-irac1", "irac1"), ("g-r", "r"), ("r-i", "i")],
    "ccd": [("r-i", "y-irac1"), ("r-i", "z-irac1"), ("g-r", "u-g"), ("r-i", "g-r")],
}
# With more rows than this, those that are not reliable are shown as a density.
_MANY = 20_000


def plot(
    table: Table,
    kind: str = "cmd",
    *,
    x: str | None = None,
    y: str | None = None,
    row: int = 0,
    ax: Any = None,
    model: ModelLike | None = None,
    columns: Columns = None,
) -> Figure:
    """Draw a classified table. Reliable rows get their class's colour and marker, and the others are grey.

    Parameters
    ----------
    kind
        ``"cmd"`` (colour-magnitude), ``"ccd"`` (colour-colour), ``"sky"``, or ``"star"``: one row's photometry over
        the class templates, with its probabilities.
    x, y
        A band or a colour, such as ``"i"`` or ``"z-[3.6]"``. By default, ones that most rows have.
    row
        For ``"star"``, counted from 0.
    ax
        Axes to draw on, for any kind but ``"star"``.
    model, columns
        As given to `classify`. They are needed only for your own model, or if the table's format lost them.
    """
    if kind not in KINDS:
        raise MassclassError(f"There is no plot '{kind}'. Choose from {listed(KINDS)}.")
    result = Classified(table, model, columns)
    return draw_star(result, row) if kind == "star" else draw(result, kind, x, y, ax)


def draw(result: Classified, kind: str, x: str | None = None, y: str | None = None, ax: Any = None) -> Figure:
    """Draw a diagram with a point for each row."""
    if kind == "sky":
        return _sky(result, ax)
    if not (x and y):
        usual = _default_axes(result, kind)
        x, y = x or usual[0], y or usual[1]
    (across, x_label), (up, y_label) = result.quantity(x), result.quantity(y)
    figure, (ax,) = panels(size=(7.6, 5.4), ax=ax)
    is_magnitude = "−" not in y_label
    moduli = np.unique(result.distmod[np.isfinite(across + up)])
    is_known = is_magnitude and len(moduli) > 0 and np.isfinite(moduli).all()
    if is_known and len(moduli) > 1:
        up, y_label = up - result.distmod, f"absolute {y_label}"
    _points(ax, result, across, up)
    ax.set(xlabel=literal(f"{x_label} (mag)"), ylabel=literal(f"{y_label} (mag)"))
    if is_magnitude:
        ax.invert_yaxis()
    if is_known and len(moduli) == 1:
        right = ax.secondary_yaxis("right", functions=(lambda m: m - moduli[0], lambda m: m + moduli[0]))
        right.set_ylabel(literal(f"absolute {y_label} (mag), for m − M = {moduli[0]:.2f}"))
        if ax.get_legend():
            ax.get_legend().set_bbox_to_anchor((1.15, 1))
    return figure


def _default_axes(result: Classified, kind: str) -> tuple[str, str]:
    """Return the first of the usual diagrams that shows most of the classified rows."""
    names = list(result.photometry)
    colours = [f"{a}-{b}" for a, b in itertools.pairwise(names)]
    others = zip(colours, names[1:], strict=True) if kind == "cmd" else itertools.pairwise(colours)
    pairs = [pair for pair in (*_USUAL_AXES[kind], *others) if all(map(result.terms, pair))]
    if not pairs:
        raise MassclassError(
            f"This diagram needs more bands than the table has ({listed(names)}). Name them with columns=."
        )
    rows = result.reliable if result.reliable.any() else slice(None)
    shown = [np.isfinite(result.quantity(x)[0] + result.quantity(y)[0])[rows].sum() for x, y in pairs]
    return next(pair for pair, count in zip(pairs, shown, strict=True) if count >= 0.7 * max(shown))


def _points(ax: Any, result: Classified, x: Floats, y: Floats) -> None:
    shown = np.isfinite(x + y)
    rest = shown & ~result.reliable
    is_crowded = rest.sum() > _MANY
    label = f"not reliable ({rest.sum():,})"
    if is_crowded:
        shades = LinearSegmentedColormap.from_list("rest", ["#EEEEEE", "#888888"])
        ax.hexbin(x[rest], y[rest], gridsize=120, mincnt=1, norm=LogNorm(), cmap=shades, linewidths=0, zorder=0)
    ax.plot(*([[], []] if is_crowded else [x[rest], y[rest]]), ".", color=GREY, markersize=3, label=label, zorder=1)
    members = {name: shown & result.reliable & (result.given == name) for name in result.classes}
    for name, rows in members.items():
        if count := rows.sum():
            style = look(name, result.classes)
            size = np.clip(9 - 1.9 * np.log10(count), 0.8, 7) * (1.4 if style["marker"] == "*" else 1)
            ax.plot(
                x[rows], y[rows], linestyle="none", markersize=size, markeredgewidth=0,
                alpha=float(np.clip(_MANY / count, 0.08, 0.9)),
                label=literal(f"{name} ({count:,})"), zorder=2 + 1 / count, rasterized=bool(count > 2000), **style,
            )  # fmt: skip
    for handle in legend(ax, title=f"{shown.sum():,} of {len(shown):,} rows", title_fontsize="small").legend_handles:
        handle.set(markersize=7, alpha=1)


def _sky(result: Classified, ax: Any) -> Figure:
    ra, dec = require_positions(result.table, result.columns)
    figure, (ax,) = panels(size=(7.6, 5.4), ax=ax)
    known = np.sort(ra[np.isfinite(ra)] % 360)
    if len(known):  # cut the circle of RA at its widest gap
        start = known[(np.argmax(np.diff(known, append=known[0] + 360)) + 1) % len(known)]
        ra = start + (ra % 360 - start) % 360
        if np.nanmax(dec) - np.nanmin(dec) < 20 and np.nanmax(ra) - start < 60:
            ax.set_aspect(1 / max(np.cos(np.radians(np.nanmedian(dec))), 0.02), adjustable="datalim")
    _points(ax, result, ra, dec)
    ax.xaxis.set_major_locator(MaxNLocator(6))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{round(value, 6) % 360:.7g}"))
    ax.ticklabel_format(axis="y", useOffset=False)
    ax.set(xlabel="RA (deg)", ylabel="Dec (deg)")
    ax.invert_xaxis()
    return figure
