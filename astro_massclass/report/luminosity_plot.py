"""Draw luminosity functions."""

from __future__ import annotations

from itertools import cycle

import numpy as np
from astropy.table import Table
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, NullFormatter

from ..pipeline.classified import Classified
from ..population.field import Classes, Field
from ..population.luminosity_function import luminosity_functions
from ..population.ratios import EMPTY
from ..population.shares import SUPERGIANTS
from ..population.stars import Stars, require_luminosities
from .style import class_style, figure_of, legend, literal, sized_figure

# In inches, for one host.
_WIDTH = 7.6
_HEIGHT = 5.0
# What each further host adds.
_HEIGHT_OF_MORE = 2.6
# The foot of the logarithmic axis: a bin with less than this is as good as empty.
_FEWEST_SHOWN = 0.2
# In dex: the classes' points stand this far apart, so that their error bars don't hide each other.
_APART = 0.015


def draw_luminosity_function(
    result: Classified, classes: Classes = None, ax: Axes | None = None, figure: Figure | None = None
) -> Figure:
    """Count and draw some classes; by default, the supergiants."""
    field = Field(result)
    require_luminosities(field)
    names = field.chosen(classes if classes is not None else [n for n in SUPERGIANTS if n in result.classes] or None)
    tables = luminosity_functions(Stars(field, names, with_luminosities=True), [[name] for name in names])
    return draw_counts(tables, result.classes, ax, figure)


def draw_counts(
    tables: list[Table], classes: list[str], ax: Axes | None = None, figure: Figure | None = None
) -> Figure:
    """Draw the `luminosity_function` of each of some classes: a panel for each host, unless `ax` is given."""
    hosts = list(dict.fromkeys(tables[0]["host"].tolist()))
    hosts = [name for name in hosts if any(len(_filled(table, name)) for table in tables)] or hosts[:1]
    if ax is None:
        figure = sized_figure((_WIDTH, _HEIGHT + _HEIGHT_OF_MORE * (len(hosts) - 1)), figure)
        panels = list(figure.subplots(len(hosts), sharex=True, squeeze=False)[:, 0])
    else:
        panels = [ax] * len(hosts)
    is_shared = ax is not None and len(hosts) > 1
    for host, panel, line in zip(hosts, panels, cycle(("-", "--", ":", "-.") if is_shared else "-")):
        for k, table in enumerate(tables):
            _curve(panel, table, host, classes, line, _APART * (k - (len(tables) - 1) / 2), is_shared)
        panel.set_title("" if is_shared else literal(host))
    for panel in dict.fromkeys(panels):
        _finish(panel, tables[0])
    panels[-1].set_xlabel("log L / L☉")
    return figure_of(panels[0])


def _filled(table: Table, host: str) -> Table:
    return table[(table["host"] == host) & (table["high"] >= EMPTY)]


def _curve(ax: Axes, table: Table, host: str, classes: list[str], line: str, shift: float, names_host: bool) -> None:
    """Draw one class of one host. Open markers are incomplete, and a tick at the foot is the most luminous star."""
    if not len(_filled(table, host)):
        return
    (name,), rows = table.meta["classes"], table[table["host"] == host]
    style, middle = class_style(name, classes), np.asarray(rows["logL_min"] + rows["logL_max"]) / 2 + shift
    count = np.where(rows["count"] >= _FEWEST_SHOWN, rows["count"], np.nan)
    ax.vlines(middle, np.maximum(rows["low"], 1e-3), np.maximum(rows["high"], 1e-3), color=style["color"], linewidth=1)
    label = literal(f"{host} {name}" if names_host else name)
    ax.plot(middle, count, linestyle=line, linewidth=1, label=label, **style)
    ax.plot(middle, np.where(rows["complete"], np.nan, count), linestyle="none", markerfacecolor="white", **style)
    for star in table.meta["most_luminous"]:
        if star["host"] == host:
            ax.axvline(star["logL"], 0, 0.05, color=style["color"], linewidth=3)


def _finish(ax: Axes, table: Table) -> None:
    top = max(5.0, ax.dataLim.y1) if ax.lines else 5.0
    low, high = table["logL_min"].min(), table["logL_max"].max()
    width = table["logL_max"][0] - table["logL_min"][0]
    ax.set(xlim=(low, high), ylim=(_FEWEST_SHOWN, 1.5 * top), yscale="log", ylabel=f"stars in {width:.2g} dex")
    ax.yaxis.set(major_formatter=FuncFormatter(lambda value, _: f"{value:,.0f}"), minor_formatter=NullFormatter())
    keys = [
        Line2D([], [], color="#555555", linestyle="none", marker="o", markerfacecolor="white", label="incomplete"),
        Line2D([], [], color="#555555", linestyle="none", marker="|", markeredgewidth=3, label="most luminous"),
    ]
    legend(ax, handles=[*ax.get_legend_handles_labels()[0], *keys], title="68% intervals", title_fontsize="small")
