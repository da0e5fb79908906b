"""Plots of an `Evaluation` (figures 3, 4, 6 and 8 of Maravelias et al. 2022, and calibration)."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from ..errors import MassclassError, listed
from ..hints import Floats
from .style import class_style, colour_of, legend, literal, panels

if TYPE_CHECKING:
    from ..evaluation.scores import Evaluation


def plot_evaluation(
    result: Evaluation, kind: str = "confusion", member: str | None = None, ax: Axes | None = None
) -> Figure:
    """Draw one view of an evaluation.

    Parameters
    ----------
    result : Evaluation
        From `evaluate`.
    kind : {"confusion", "scores", "precision_recall", "probabilities", "calibration"}, default "confusion"
        What to draw.
    member : {"svc", "rf", "mlp"}, optional
        One member of a vote, in place of the combined answer.
    ax : matplotlib.axes.Axes, optional
        Where to draw. Left out, a new figure is made.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that holds the plot.

    Examples
    --------
    >>> plot_evaluation(evaluate(table, "SpT"), "calibration")  # doctest: +SKIP
    """
    if kind not in KINDS:
        raise MassclassError(f"There is no plot '{kind}'. Choose from {listed(KINDS)}.")
    result.of(member)
    figure, (panel,) = panels(size=(7, 4.8), ax=ax)
    KINDS[kind](panel, result, member)
    panel.set_title(literal(f"{result.name}, {member.upper()}" if member else result.name))
    return figure


def draw_matrix(
    ax: Axes,
    values: Floats,
    texts: np.ndarray,
    across: list[str],
    down: list[str],
    cmap: str = "Blues",
    vmin: float | None = None,
    vmax: float | None = None,
) -> AxesImage:
    """Draw a matrix with a text in each cell."""
    image = ax.imshow(values, aspect="auto", cmap=cmap, vmin=vmin, vmax=vmax)
    shades = np.asarray(image.to_rgba(values))
    for i, j in np.ndindex(values.shape):
        is_dark = shades[i, j, :3].mean() < 0.5
        ax.text(j, i, texts[i][j], ha="center", va="center", fontsize="small", color="white" if is_dark else "black")
    ax.set_xticks(range(len(across)), list(map(literal, across)))
    ax.set_yticks(range(len(down)), list(map(literal, down)))
    return image


def _confusion(ax: Axes, result: Evaluation, member: str | None) -> None:
    table = result.confusion(member)
    counts, names = np.column_stack(list(table.itercols())[1:]), list(result.classes)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    image = draw_matrix(ax, shares, np.where(counts > 0, counts.astype(str), ""), names, names, vmin=0, vmax=1)
    ax.figure.colorbar(image, ax=ax, label="share of the true class")
    ax.set(xlabel="predicted class", ylabel="true class")


def _scores(ax: Axes, result: Evaluation, member: str | None) -> None:
    table = result.per_class(member)
    places = np.arange(len(table))
    for k, (score, shade) in enumerate({"precision": "#CCCCCC", "recall": "#777777", "f1": "#222222"}.items()):
        ax.bar(
            places + 0.27 * (k - 1),
            table[score],
            0.27,
            yerr=table[f"{score}_std"],
            color=shade,
            ecolor="#D55E00",
            label=score,
        )
    ax.set_xticks(places, [literal(f"{row['class']}\n{row['stars']}") for row in table], fontsize="small")
    ax.set(ylim=(0, 1.05), ylabel="score, with its scatter over the folds", xlabel="class, and its number of stars")
    legend(ax)


def _precision_recall(ax: Axes, result: Evaluation, member: str | None) -> None:
    for name, curve in result.precision_recall(member).items():
        label = literal(f"{name} ({curve.meta['area']:.2f})")
        ax.plot(
            curve["recall"],
            curve["precision"],
            drawstyle="steps-post",
            markevery=0.2,
            label=label,
            **class_style(name, result.classes),
        )
        ax.axhline(curve.meta["chance"], color=colour_of(name, result.classes), linestyle=":", linewidth=0.7)
    ax.set(xlabel="recall", ylabel="precision (dotted: by chance)", xlim=(0, 1.01), ylim=(0, 1.02))
    legend(ax, title="class (area)")


def _probabilities(ax: Axes, result: Evaluation, member: str | None) -> None:
    p = result.of(member)
    top, right = p.max(axis=1), p.argmax(axis=1) == result.truth
    for rows, word, colour, line in ((right, "right", "#0072B2", "-"), (~right, "wrong", "#D55E00", "--")):
        if rows.any():
            label = f"{word} (mean {top[rows].mean():.2f})"
            ax.hist(
                top[rows],
                np.linspace(0, 1, 21).tolist(),
                histtype="step",
                linewidth=2,
                color=colour,
                linestyle=line,
                label=label,
                log=True,
            )
    ax.set(xlabel="probability of the predicted class", ylabel="answers")
    legend(ax)


def _calibration(ax: Axes, result: Evaluation, member: str | None) -> None:
    bins = result.calibration(member)
    ax.plot([0, 1], [0, 1], color="#999999", linestyle=":", label="perfect")
    ax.plot(bins["probability"], bins["accuracy"], "o-", color="#0072B2", label="measured,\nwith answers in the bin")
    for probability, accuracy, stars in bins:
        ax.annotate(
            f"{stars}", (probability, accuracy), xytext=(4, -12), textcoords="offset points", fontsize="x-small"
        )
    ax.set(
        xlabel="probability of the predicted class", ylabel="share of right answers", xlim=(0, 1.08), ylim=(-0.06, 1.04)
    )
    legend(ax)


KINDS = {
    "confusion": _confusion,
    "scores": _scores,
    "precision_recall": _precision_recall,
    "probabilities": _probabilities,
    "calibration": _calibration,
}
