"""The foreground test in five panels, as in figure 1 of Maravelias et al. 2022."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from astropy.table import Table
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..errors import MassclassError, listed
from ..hints import Columns, Floats
from ..photometry.extract import read_quantity
from ..sky.astrometry import QUANTITIES, SIGMAS, gaia_columns, gaia_magnitude
from ..sky.foreground import CENTRES, EDGES, ForegroundFit, fit_foreground
from ..sky.geometry import Region, offsets
from ..sky.positions import require_positions
from .style import panels

_MEMBER = "#D55E00"
_FIELD = "#888888"
_FIT = "#0072B2"
_EDGE = "#009E73"


def plot_foreground(
    table: Table,
    region: Region | str,
    quantity: str = "pmdec",
    *,
    exclude: Sequence[Region] | None = None,
    release: str | None = None,
    columns: Columns = None,
) -> Figure:
    """Draw the fit that `flag_foreground` makes from the same arguments.

    Parameters
    ----------
    table : astropy.table.Table
        Gaia's sources in and around a galaxy.
    region : Ellipse, regions.EllipseSkyRegion, regions.CircleSkyRegion or str
        The galaxy's body, or the name of a registry galaxy.
    quantity : {"pmdec", "pmra", "parallax"}, optional
        The one whose histograms are shown.
    exclude : sequence of Ellipse or regions, optional
        As for `flag_foreground`.
    release : str, optional
        As for `flag_foreground`.
    columns : dict, optional
        As for `flag_foreground`.

    Returns
    -------
    matplotlib.figure.Figure
        Five panels, as in figure 1 of Maravelias et al. 2022.
    """
    if quantity not in QUANTITIES:
        raise MassclassError(f"quantity must be one of {listed(QUANTITIES)}, not '{quantity}'.")
    fit = fit_foreground(table, region, exclude, release, columns)
    figure, axes = panels(5, size=(4.6, 4.1))
    east, north = offsets(*require_positions(table, columns), *fit.region.position)
    for ax, rows, title in (
        (axes[0], fit.astrometry.usable, "A: stars that pass the cuts"),
        (axes[1], fit.outside, "B: the field"),
    ):
        _dots(ax, east[rows], north[rows], "black")
        for ellipse in (fit.region, *fit.excluded):
            ax.plot(*offsets(*ellipse.outline(), *fit.region.position), color=_EDGE, scalex=False, scaley=False)
        reach = 1.03 * np.fmax.reduce(np.abs([*east, *north]), initial=fit.region.shape[0])
        ax.set(
            title=title,
            xlabel="degrees east",
            ylabel="degrees north",
            aspect=1,
            xlim=(reach, -reach),
            ylim=(-reach, reach),
        )
    _histograms(axes[2], axes[3], fit, quantity)
    _members(axes[4], table, fit, columns)
    figure.supxlabel(str(fit), fontsize="medium")
    return figure


def _dots(ax: Axes, x: Floats, y: Floats, colour: str, label: str = "") -> None:
    ax.plot(
        x,
        y,
        ".",
        color=colour,
        markersize=float(np.clip(150 / (1 + len(x)) ** 0.5, 0.5, 4)),
        markeredgewidth=0,
        label=label,
        rasterized=True,
    )


def _histograms(field: Axes, galaxy: Axes, fit: ForegroundFit, quantity: str) -> None:
    k = QUANTITIES.index(quantity)
    for ax, rows, title in ((field, fit.outside, "C: in the field"), (galaxy, fit.inside, "D: in the galaxy")):
        ax.stairs(
            np.histogram(np.nan_to_num(fit.astrometry.ratios[rows, k], nan=np.inf), EDGES)[0],
            EDGES,
            color="black",
            label="stars",
        )
        ax.set(title=title, xlabel=f"{quantity} / error", ylabel="stars")
    if curve := fit.curves.get(quantity):
        field.plot(CENTRES, curve.spline, color=_FIT, label="spline")
        galaxy.plot(CENTRES, curve.foreground, "--", color=_FIT, label="scaled spline")
        galaxy.plot(CENTRES, curve.members, ":", color=_MEMBER, label="Gaussian")
        galaxy.plot(CENTRES, curve.foreground + curve.members, color=_MEMBER, linewidth=1, label="sum")
    mean, width = fit.limits[k]
    for side in (1,) if quantity == "parallax" else (1, -1):
        galaxy.axvline(mean + side * SIGMAS * width, color=_FIELD, linestyle="-.", label="3 sigma" if side > 0 else "")
    for ax in (field, galaxy):
        ax.legend(fontsize="small", frameon=False, loc="upper left")


def _members(ax: Axes, table: Table, fit: ForegroundFit, columns: Columns) -> None:
    column_map = gaia_columns(table, columns)
    y, bp, rp = (gaia_magnitude(table, column_map, f"gaia.{band}") for band in ("G", "BP", "RP"))
    x = read_quantity(table, column_map.quantities, "bp_rp")
    x = np.where(np.isnan(x), bp - rp, x)
    if np.isfinite(x + y).any():
        ax.set(title="E: Gaia's colour-magnitude diagram", xlabel="BP − RP (mag)", ylabel="G (mag)")
        ax.invert_yaxis()
    else:
        x, y = fit.astrometry.ratios.T[:2]
        ax.set(title="E: motions, for lack of G or BP − RP", xlabel="pmra / error", ylabel="pmdec / error")
        ax.set(xlim=EDGES[[0, -1]], ylim=EDGES[[0, -1]])
    is_foreground = fit.astrometry.foreground(fit.limits).filled(False)
    for rows, colour, word in (
        (is_foreground, _FIELD, "foreground"),
        (fit.inside & ~is_foreground, _MEMBER, "members"),
    ):
        _dots(ax, x[rows], y[rows], colour, f"{word} ({rows.sum():,})")
    for line in ax.legend(fontsize="small", loc="upper right").get_lines():
        line.set_markersize(8)
