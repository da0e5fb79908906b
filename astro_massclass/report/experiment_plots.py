"""Plots of the tables that a `Study` returns."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from astropy.table import Column, Table
from matplotlib.figure import Figure

from ..errors import MassclassError, listed
from .score_plots import draw_matrix
from .style import class_style, colour_of, legend, literal, panels

# More stars than this fill a panel with one solid colour.
_MOST_LINES = 300


def plot_experiment(table: Table) -> Figure:
    """Draw the result of an experiment.

    Parameters
    ----------
    table : Table
        From a method of `Study`, or from `sdss_grid`.

    Returns
    -------
    matplotlib.figure.Figure
        A new figure.

    Examples
    --------
    >>> plot_experiment(study.learning_curve()).savefig("curve.pdf")  # doctest: +SKIP
    """
    if table.meta.get("experiment") not in _PLOTS:
        raise MassclassError(f"This table is from no experiment. These can be drawn: {listed(_PLOTS)}.")
    return _PLOTS[table.meta["experiment"]](table)


def _distinct(column: Column) -> list[str]:
    return list(dict.fromkeys(column.tolist()))


def _colours(table: Table) -> Figure:
    classes, names, microns = table.meta["classes"], table.colnames[1:], np.array(table.meta["microns"])
    figure, axes = panels(len(classes) + 1, across=4, size=(3.4, 2.8))
    values = np.column_stack([table[name] for name in names])
    x = np.log10(microns) if np.isfinite(microns).all() else np.arange(len(names))
    for ax, name in zip(axes, classes, strict=False):
        own = values[table["class"] == name]
        median = np.ma.median(np.ma.masked_invalid(own), axis=0)
        ax.plot(x, own[:_MOST_LINES].T, color=colour_of(name, classes), alpha=0.25, linewidth=0.6)
        ax.plot(x, median, color="black")
        ax.set_title(literal(f"{name} ({len(own)})"))
        axes[-1].plot(x, median, markersize=4, **class_style(name, classes))
    low, high = np.nanpercentile(values, [0.2, 99.8])
    for ax in axes:
        ax.set_xticks(x, list(map(literal, names)), fontsize="x-small", rotation=90)
        ax.set_ylim(low - 0.5, high + 0.8)
    axes[-1].set_title("medians")
    figure.supylabel("colour (mag)")
    figure.supxlabel("colour, placed by its wavelength" if np.isfinite(microns).all() else "colour")
    return figure


def _matrix(
    table: Table,
    names: list[str],
    form: str,
    label: str,
    cmap: str = "Blues",
    vmin: float | None = None,
    vmax: float | None = None,
) -> Figure:
    figure, (ax,) = panels(size=(max(7, 0.65 * len(names)), 4.8))
    values = np.column_stack([table[name] for name in names]).astype(float)
    texts = np.char.mod(f"%{form}", values)
    image = draw_matrix(ax, values, texts, names, table.columns[0].tolist(), cmap, vmin, vmax)
    ax.tick_params(axis="x", labelrotation=90 * (max(map(len, names)) > 7))
    figure.colorbar(image, ax=ax, label=label)
    return figure


def _missing_data(table: Table) -> Figure:
    figure, (ax,) = panels(size=(7.4, 4.4))
    methods = _distinct(table["method"])
    for method in methods:
        rows = table[table["method"] == method]
        label = method if method == "bands removed" else f"colours imputed: {method}"
        ax.errorbar(
            rows["missing"],
            rows["accuracy"],
            rows["accuracy_std"],
            capsize=3,
            label=label,
            **class_style(method, methods),
        )
    ax.set(xlabel="number missing", ylabel="accuracy", xticks=np.unique(table["missing"]))
    legend(ax)
    return figure


def _permutation_importance(table: Table) -> Figure:
    figure, (ax,) = panels(size=(7.4, 4.4))
    members, colours = _distinct(table["member"]), _distinct(table["colour"])
    for k, member in enumerate(members):
        rows, width = table[table["member"] == member], 0.8 / len(members)
        places = np.arange(len(colours)) - 0.4 + width * (k + 0.5)
        ax.bar(places, rows["loss"], width, yerr=rows["loss_std"], color=colour_of(member, members), label=member)
    ax.set_xticks(range(len(colours)), list(map(literal, colours)))
    ax.set(xlabel="colour shuffled", ylabel="accuracy lost")
    legend(ax)
    return figure


def _drop_importance(table: Table) -> Figure:
    figure, (ax,) = panels(size=(7.4, 4.8))
    classes, names = table.meta["classes"], list(map(literal, table["dropped"]))
    for name in classes:
        ax.plot(names, table[name], linewidth=0.8, label=literal(name), **class_style(name, classes))
    ax.errorbar(
        names,
        table["accuracy"],
        table["accuracy_std"],
        color="#555555",
        linewidth=2.5,
        linestyle="--",
        label="accuracy",
    )
    ax.set(xlabel="colour left out of training", ylabel="recall")
    legend(ax)
    return figure


def _learning_curve(table: Table) -> Figure:
    members, classes = _distinct(table["member"]), _distinct(table["class"])
    cases = [(member, score) for member in members for score in ("recall", "precision", "f1")]
    figure, axes = panels(len(cases), size=(4.2, 3.3))
    for ax, (member, score) in zip(axes, cases, strict=True):
        for name in classes:
            rows = table[(table["member"] == member) & (table["class"] == name)]
            ax.plot(rows["fraction"], rows[score], markersize=4, label=literal(name), **class_style(name, classes))
            spread = rows[score] - rows[f"{score}_std"], rows[score] + rows[f"{score}_std"]
            ax.fill_between(rows["fraction"], *spread, color=colour_of(name, classes), alpha=0.08, linewidth=0)
        ax.set(xlabel="share of the training stars", ylabel=score, title=member, ylim=(-0.03, 1.03))
    legend(axes[2])
    return figure


def _grid_search(table: Table) -> Figure:
    first, *others = table.meta["settings"]
    figure, (ax,) = panels(size=(7.4, 4.4))
    if others:
        across = [str(value) for value in table[first]]
        down = [", ".join(str(row[key]) for key in others) for row in table]
        across_names, down_names = list(dict.fromkeys(across)), list(dict.fromkeys(down))
        values = np.full((len(down_names), len(across_names)), np.nan)
        values[list(map(down_names.index, down)), list(map(across_names.index, across))] = table["accuracy"]
        image = draw_matrix(ax, values, np.char.mod("%.3f", values), across_names, down_names)
        figure.colorbar(image, ax=ax, label="accuracy")
        ax.set(xlabel=first, ylabel=", ".join(others))
        return figure
    curves = [name.removesuffix("_std") for name in table.colnames if name.endswith("_std")]
    for name in curves:
        label = "combined" if name == "accuracy" else name
        ax.errorbar(
            list(map(literal, table[first])),
            table[name],
            table[f"{name}_std"],
            capsize=3,
            label=label,
            **class_style(name, curves),
        )
    ax.set(xlabel=first, ylabel="accuracy")
    legend(ax)
    return figure


def _sdss_grid(table: Table) -> Figure:
    names = [f"pattern {row['pattern']}, {row['balance']}, {row['test_set']}" for row in table]
    scores = [name for name in table.colnames if table[name].dtype.kind == "f" and name != "log_loss"]
    figure = _matrix(Table([names, *table[scores].itercols()]), scores, ".2f", "score")
    figure.set_size_inches(8, 1.8 + 0.32 * len(table))
    return figure


_PLOTS: dict[str, Callable[[Table], Figure]] = {
    "colours": _colours,
    "availability": lambda t: _matrix(t, t.colnames[2:], ".0f", "per cent measured", vmin=0, vmax=100),
    "resampling": lambda t: _matrix(t, t.colnames[1:], ".0f", "stars", vmin=0),
    "correlations": lambda t: _matrix(t, t.colnames[1:], ".2f", "Pearson's r", cmap="RdBu", vmin=-1, vmax=1),
    "missing_data": _missing_data,
    "permutation_importance": _permutation_importance,
    "drop_importance": _drop_importance,
    "learning_curve": _learning_curve,
    "grid_search": _grid_search,
    "sdss_grid": _sdss_grid,
}
