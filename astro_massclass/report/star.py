"""One star: in words, and as its photometry over the class templates."""

from __future__ import annotations

from typing import Any

import numpy as np
from astropy.table import Table

from ..analysis.classified import Classified
from ..errors import MassclassError
from ..io.values import texts
from ..models.load import ModelLike
from ..models.results import FLAGS
from ..surveys.records import Band
from .style import colour_of, legend, literal, look, panels

_TEMPLATES_SHOWN = 4


def describe_star(star: Table, model: ModelLike) -> str:
    """Put the class, probabilities, bands and flags of a table's first row in a few lines."""
    result = Classified(star, None if model == "auto" else model)
    bands = [
        f"{result.band(name).label} {mag[0]:.2f}{f' +/- {err[0]:.2f}' if np.isfinite(err[0]) else ''}"
        for name, (mag, err) in result.photometry.items()
        if np.isfinite(mag[0])
    ]
    ranked = sorted(result.probabilities.items(), key=lambda item: -item[1][0])
    lines = [_verdict(result, 0), f"  Bands: {', '.join(bands) or 'none'}"]
    if result.given[0]:
        lines.insert(1, f"  Probabilities: {', '.join(f'{name} {p[0]:.2f}' for name, p in ranked)}")
    flags = [flag for flag in str(texts(star["mc_flags"])[0]).split(",") if flag]
    return "\n".join([*lines, *([f"  Flag {flag}: {FLAGS.get(flag, '')}" for flag in flags] or ["  Flags: none"])])


def _verdict(result: Classified, row: int) -> str:
    name = result.given[row]
    return f"{name}, {'reliable' if result.reliable[row] else 'not reliable'}" if name else "no class"


def draw_star(result: Classified, row: int) -> Any:
    """Draw one row over the templates of its likeliest classes, each shifted to fit it, beside its probabilities."""
    if not -len(result.table) <= row < len(result.table):
        raise MassclassError(f"There is no row {row}: the table has {len(result.table)}, counted from 0.")
    card = result.card or (result.model.card if result.model else None)
    if card is None:
        raise MassclassError("The class templates are in the model that classified this table. Give it as model=.")
    bands, absent = [Band(**entry) for entry in card["bands"]], (np.full(len(result.table), np.nan),) * 2
    mag, err = np.transpose([[part[row] for part in result.photometry.get(band.name, absent)] for band in bands])
    if np.isnan(mag).all():
        raise MassclassError(f"Row {row} has no photometry to draw.")
    figure, (left, right) = panels(2, size=(5.6, 4.2))
    p = np.nan_to_num([values[row] for values in result.probabilities.values()])
    places = np.arange(len(bands))
    for k in np.argsort(-p, kind="stable")[:_TEMPLATES_SHOWN]:
        name = result.classes[k]
        template = np.array(card["templates"][name], float)
        gaps = (mag - template[:, 1])[np.isfinite(mag - template[:, 1])]
        low, middle, high = (template + (np.median(gaps) if len(gaps) else np.nan)).T
        left.plot(places, middle, markersize=5, linewidth=1.2, label=literal(name), **look(name, result.classes))
        left.fill_between(places, low, high, color=colour_of(name, result.classes), alpha=0.15, linewidth=0)
    left.errorbar(
        places, mag, np.nan_to_num(err), fmt="o", color="black", markerfacecolor="white", label="this star", zorder=5
    )
    left.set_xticks(places, [literal(band.label) for band in bands])
    left.set(ylabel="magnitude", xlabel="band (lines: class medians, shaded from 16 to 84%)")
    left.invert_yaxis()
    legend(left)
    bars = right.barh(
        list(map(literal, result.classes)), p, color=[colour_of(name, result.classes) for name in result.classes]
    )
    if result.given[row]:
        right.bar_label(bars, fmt="%.2f", padding=2)
    right.set(xlim=(0, 1.12), xlabel="probability")
    right.invert_yaxis()
    flags = str(texts(result.table["mc_flags"][[row]])[0]).replace(",", ", ")
    figure.suptitle(literal(f"Row {row}: {_verdict(result, row)}{f' ({flags})' if flags else ''}"))
    return figure
