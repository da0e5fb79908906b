"""Diagrams of a classified table."""

from __future__ import annotations

import numpy as np
from astropy.table import Table
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from ..errors import MassclassError, listed
from ..hints import Bools, Columns, Floats, Surveys, Systems
from ..models.load import ModelLike
from ..models.results import PROPERTIES
from ..pipeline.classified import Classified
from ..pipeline.properties import with_properties
from ..pipeline.whole_frames import as_table
from ..population.field import Classes
from ..sky.positions import require_positions
from ..values import numbers
from .axes import Axis, axis, default_axes
from .hr import draw_radii, draw_tracks
from .luminosity_plot import draw_luminosity_function
from .mask_plot import draw_masks
from .sed_plot import draw_sed
from .star import draw_star, find_row
from .style import GREY, ClassStyle, class_style, figure_of, legend, literal, sized_figure

KINDS = ("cmd", "ccd", "sky", "hr", "luminosity", "sed", "star")

# With more rows than this, those that are not reliable are shown as a density.
_MANY = 20_000
# With no more rows than this, they are drawn large enough to be found.
_FEW = 30
_SIZE = (7.6, 5.4)
# The HR diagram reaches at least this far in log L from its stars, so that a few have tracks about them.
_LEAST_DEX = 0.7
# The share of the HR diagram's width that is kept for the stars without a temperature.
_STRIP = 0.1


def plot(
    table: Table,
    kind: str = "cmd",
    *,
    x: str | None = None,
    y: str | None = None,
    classes: Classes = None,
    row: int | str = 0,
    id: int | str | None = None,
    masks: Table | None = None,
    ax: Axes | None = None,
    figure: Figure | None = None,
    model: ModelLike | None = None,
    columns: Columns = None,
    survey: Surveys = None,
    system: Systems = None,
) -> Figure:
    """Draw a classified table. Reliable rows get their class's colour and marker, and the others are grey.

    Parameters
    ----------
    table : astropy.table.Table
        A result of `classify` or `properties`. A DataFrame will do.
    kind : {"cmd", "ccd", "sky", "hr", "luminosity", "sed", "star"}, optional
        A colour-magnitude diagram, a colour-colour diagram, a sky map, or a Hertzsprung-Russell diagram of the
        `properties`, with tracks. ``"sed"`` shows one row's fit: its photometry and limits, the best model with its
        photosphere and dust, the range of good models, and the residuals. ``"star"`` shows why one row has its class:
        the probabilities, the bands that decided against the runner-up, and the further band that would settle it.
        ``"luminosity"`` draws each host's `luminosity_function`.
    x, y : str, optional
        A band, any column, or the difference of two: ``"i"``, ``"z-[3.6]"``, ``"mc_ir_excess"``. By default, bands that
        most rows have.
    classes : str or list of str, optional
        For ``"luminosity"``: those that get a curve. By default, ``BSG``, ``YSG`` and ``RSG``.
    row : int, optional
        For ``"sed"`` and ``"star"``, counted from 0, as in ``table[row]`` and in the report.
    id : int or str, optional
        In place of `row`: the star's id or name in the table.
    masks : astropy.table.Table, optional
        For ``"sky"``, a result of `plan_masks` to draw over the table. A plan draws its own masks.
    ax : matplotlib.axes.Axes, optional
        Axes to draw on, for any kind but ``"sed"`` and ``"star"``.
    figure : matplotlib.figure.Figure, optional
        An empty figure to draw on. With a plain ``Figure()``, pyplot is not used, so any thread may draw.
    model : str, os.PathLike or Model, optional
        As given to `classify`. It is needed only to explain a star with your own model.
    columns, survey, system : optional
        As given to `classify`. They are needed only if the table's format lost them.

    Returns
    -------
    matplotlib.figure.Figure
        Unless `ax` or `figure` is given, it is pyplot's, so a notebook or ``pyplot.show()`` shows it.

    Examples
    --------
    >>> out.massclass.plot("cmd", x="g-i", y="i").savefig("cmd.png")  # doctest: +SKIP
    >>> out.massclass.plot("star", id="J013312.26+310053.3")  # doctest: +SKIP
    """
    if kind not in KINDS:
        raise MassclassError(f"There is no plot '{kind}'. Choose from {listed(KINDS)}.")
    table = as_table(table, "plot")
    result = Classified(table, model, columns, survey, system)
    if kind == "luminosity":
        return draw_luminosity_function(result, classes, ax, figure)
    if kind in ("sed", "star"):
        return (draw_sed if kind == "sed" else draw_star)(result, find_row(table, row, id), figure)
    if kind != "sky" or x or y:
        return draw(result, kind, x, y, ax, figure)
    ax = ax or sized_figure(_SIZE, figure).add_subplot()
    figure = draw(result, kind, ax=ax)
    draw_masks(ax, table if masks is None else as_table(masks, "masks="))
    return figure


def draw(
    result: Classified,
    kind: str,
    x: str | None = None,
    y: str | None = None,
    ax: Axes | None = None,
    figure: Figure | None = None,
) -> Figure:
    """Draw a diagram with a point for each row."""
    if kind == "hr":
        x, y = x or "mc_teff", y or "mc_logL"
    elif kind != "sky" and not (x and y):
        usual = default_axes(result, kind)
        x, y = x or usual[0], y or usual[1]
    result = with_properties(result, [name for name in PROPERTIES if name in (x, y)])
    positions = _positions(result) if not (x and y) else ()
    across, up = (axis(result, name) if name else positions[k] for k, name in enumerate((x, y)))
    is_hr = (x, y) == ("mc_teff", "mc_logL")
    if is_hr and len(result.table) and np.isnan(up.values).all():
        raise MassclassError("No row has a luminosity. That needs a distance, and bands that constrain it.")

    ax = ax or sized_figure(_SIZE, figure).add_subplot()
    moduli = np.unique(result.distmod[np.isfinite(across.values + up.values)])
    has_distance = up.is_magnitude and len(moduli) > 0 and np.isfinite(moduli).all()
    if has_distance and len(moduli) > 1:
        up = Axis(up.values - result.distmod, f"absolute {up.label}", is_magnitude=True)
    if x == "mc_teff":
        ax.set_xscale("log")
    shown = np.isfinite(up.values if is_hr else across.values + up.values)
    is_wild = np.zeros(len(shown), bool)
    if kind in ("cmd", "ccd"):
        is_wild = shown & ~result.reliable & (_is_far_out(across, shown) | _is_far_out(up, shown))
    _points(ax, result, np.where(is_wild, np.nan, across.values), up.values)
    _key(ax, result, shown & ~is_wild, int(is_wild.sum()))
    ax.set(xlabel=literal(across.label), ylabel=literal(up.label))
    for ticks, categories in ((ax.xaxis, across.categories), (ax.yaxis, up.categories)):
        if categories:
            ticks.set_ticks(range(len(categories)), list(map(literal, categories)))
    if len("".join(across.categories)) > 40:
        ax.tick_params("x", labelrotation=90, labelsize="small")
    if up.is_magnitude:
        ax.invert_yaxis()
    if has_distance and len(moduli) == 1:
        right = ax.secondary_yaxis("right", functions=(lambda m: m - moduli[0], lambda m: m + moduli[0]))
        right.set_ylabel(literal(f"absolute {up.label}, for m − M = {moduli[0]:.2f}"))
        if key := ax.get_legend():
            key.set_bbox_to_anchor((1.15, 1))
    if x == "mc_teff":
        _temperature_axis(ax)
    if is_hr:
        _finish_hr(ax, result, across.values, up.values)
    if x is None:
        _finish_sky(ax, across.values, up.values if y is None else None)
    return figure_of(ax)


def _is_far_out(along: Axis, shown: Bools) -> Bools:
    """Find the few wild magnitudes and colours that would squeeze all the others into a corner."""
    if not along.is_photometry or shown.sum() < 200:
        return np.zeros(len(shown), bool)
    low, high = np.percentile(along.values[shown], [0.5, 99.5])
    return np.asarray(np.abs(along.values - (low + high) / 2) > 1.25 * (high - low))


def _points(ax: Axes, result: Classified, x: Floats, y: Floats) -> None:
    shown = np.isfinite(x + y)
    rest = shown & ~result.reliable
    is_crowded = rest.sum() > _MANY
    if is_crowded:
        shades = LinearSegmentedColormap.from_list("rest", ["#EEEEEE", "#888888"])
        ax.hexbin(
            x[rest], y[rest], gridsize=120, mincnt=1, norm=LogNorm(), cmap=shades, linewidths=0, zorder=0,
            xscale="log" if ax.get_xscale() == "log" else "linear",
        )  # fmt: skip
    dots = rest & ~is_crowded
    ax.plot(
        x[dots], y[dots], ".", color=GREY, markersize=3 if shown.sum() > _FEW else 10, label="not reliable", zorder=1
    )
    for name in result.classes:
        rows = shown & result.reliable & (result.given == name)
        if count := rows.sum():
            style = class_style(name, result.classes)
            size = np.clip(9 - 1.9 * np.log10(count), 0.8, 7) * (1.4 if style["marker"] == "*" else 1)
            ax.plot(
                x[rows], y[rows], linestyle="none", markersize=size, markeredgewidth=0, **style,
                alpha=float(np.clip(_MANY / count, 0.08, 0.9)),
                label=literal(name), zorder=2 + 1 / count, rasterized=bool(count > 2000),
            )  # fmt: skip


def _key(ax: Axes, result: Classified, shown: Bools, far_out: int) -> None:
    """Add the legend, with the number of rows that are shown of each class."""
    grey: ClassStyle = {"color": GREY, "marker": "."}
    entries = [("not reliable", grey, shown & ~result.reliable)]
    entries += [
        (name, class_style(name, result.classes), shown & result.reliable & (result.given == name))
        for name in result.classes
    ]
    handles = [
        Line2D([], [], linestyle="none", label=literal(f"{name} ({rows.sum():,})"), **style)
        for name, style, rows in entries
        if rows.any()
    ]
    title = f"{shown.sum():,} of {len(shown):,} rows" + (f"\n{far_out:,} more far outside" if far_out else "")
    legend(ax, handles=handles, title=title, title_fontsize="small")


def _positions(result: Classified) -> tuple[Axis, ...]:
    ra, dec = require_positions(result.table, result.columns)
    known = np.sort(ra[np.isfinite(ra)] % 360)
    if len(known):  # cut the circle of RA at its widest gap
        start = known[(np.argmax(np.diff(known, append=known[0] + 360)) + 1) % len(known)]
        ra = start + (ra % 360 - start) % 360
    return Axis(ra, "RA (deg)"), Axis(dec, "Dec (deg)")


def _finish_sky(ax: Axes, ra: Floats, dec: Floats | None) -> None:
    if dec is not None and np.isfinite(ra).any():
        ax.ticklabel_format(axis="y", useOffset=False)
        if np.nanmax(dec) - np.nanmin(dec) < 20 and np.nanmax(ra) - np.nanmin(ra) < 60:
            ax.set_aspect(1 / max(np.cos(np.radians(np.nanmedian(dec))), 0.02), adjustable="datalim")
    ax.xaxis.set_major_locator(MaxNLocator(6))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{round(value, 6) % 360:.7g}"))
    ax.invert_xaxis()


def _temperature_axis(ax: Axes) -> None:
    low, high = ax.dataLim.intervalx if np.isfinite(ax.dataLim.intervalx).all() else (3000, 10_000)
    ticks = [3000, 5000, 10_000, 20_000, 50_000, 100_000] + ([4000, 7000] if high < 30_000 else [])
    ax.set_xticks(ticks, [str(tick) for tick in ticks])
    ax.xaxis.set_minor_formatter(NullFormatter())
    ax.set_xlim(max(1.25 * high, 11_000), min(low / 1.1, 2900))


def _finish_hr(ax: Axes, result: Classified, teff: Floats, log_l: Floats) -> None:
    """Add the stars that have only a luminosity, in a strip on the hot side, tracks, and lines of equal radius."""
    hot, cool = ax.get_xlim()
    if (only_log_l := np.isnan(teff) & np.isfinite(log_l)).any():
        strip = ax.inset_axes((0, 0, _STRIP, 1), sharey=ax, facecolor="#F5F5F5", xlim=(0, 1))
        spread = np.random.default_rng(0).uniform(0.15, 0.85, len(teff))
        _points(strip, result, np.where(only_log_l, spread, np.nan), log_l)
        strip.set_xticks([0.5], [f"unknown\n({only_log_l.sum():,})"], fontsize="small")
        strip.tick_params(length=0, labelleft=False)
        ax.set_xticks([tick for tick in ax.get_xticks() if tick < hot / 1.05])
        ax.set_xlim(hot * (hot / cool) ** (_STRIP / (1 - _STRIP)), cool)
    low, high = ax.get_ylim()
    ax.set_ylim(min(low, high - _LEAST_DEX), max(high, low + _LEAST_DEX))
    draw_radii(ax, hot)
    has_metallicity = "mc_metallicity" in result.table.colnames
    draw_tracks(ax, numbers(result.table["mc_metallicity"], "mc_metallicity") if has_metallicity else np.empty(0), hot)
