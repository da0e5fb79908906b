"""The figure that shows why one star has its class."""

from __future__ import annotations

import numpy as np
from astropy.table import Table
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..columns.ids import identifiers
from ..errors import MassclassError, listed
from ..photometry.extract import extract
from ..pipeline.classified import Classified
from ..pipeline.fitting import predicted_magnitudes
from ..pipeline.properties import NOT_FITTED
from ..surveys.records import SYSTEM_NAMES, Band
from ..values import plain, texts
from .explain import Explanation, FurtherBand, explain, foreground_extinction, ranked_classes
from .few_rows import class_in_words, flags_of, row_name
from .sed_plot import draw_photometry, name_bands, wavelength_axis
from .style import GREY, class_style, colour_of, literal, sized_figure

# The shaded ranges of more classes would hide each other.
_TEMPLATES_SHOWN = 3
# A band is named as deciding if it raises log10 of the odds by this much: by half.
_DECISIVE = 0.18
# A band settles the class if either outcome would give one of the two this probability.
_SETTLED = 0.75
# A reliable class of this probability needs no further band.
_SURE = 0.9
# The fitted star is drawn down to this many magnitudes below the faintest measurement or limit.
_BELOW_THE_FAINTEST = 3.0


def find_row(table: Table, row: int | str, id: int | str | None) -> int:
    """Return the place of the star with this `id`, or else `row`, counted from 0. Text for `row` is an id too."""
    if id is None and not isinstance(row, str):
        if not -len(table) <= row < len(table):
            raise MassclassError(f"There is no row {row}: the table has {len(table)}, counted from 0.")
        return int(row) % len(table)
    wanted = str(int(id) if isinstance(id, float) and id.is_integer() else row if id is None else id).strip()
    # A table may have names beside its id, in a column that is called after a catalogue, or the archives' ids.
    others = [
        table[name]
        for name in table.colnames
        if name[:3] != "mc_" and (plain(table[name])[0].dtype.kind in "SUO" or name.lower().endswith("_id"))
    ]
    ids = identifiers(table)
    for column in others if ids is None else [ids, *others]:
        rows = np.flatnonzero(texts(column) == wanted)
        if len(rows) > 1:
            raise MassclassError(f"{column.info.name} is '{wanted}' in the rows {listed(rows)}. Choose one with row=.")
        if len(rows):
            return int(rows[0])
    where = ", and no column is an id" if ids is None else f" in {ids.info.name}"
    raise MassclassError(f"No row has the id '{wanted}'{where}.")


def draw_star(result: Classified, row: int, figure: Figure | None = None) -> Figure:
    """Draw one row over the templates of its likeliest classes, with its probabilities and what decided them."""
    name, result = row_name(result.table, row), result.of(result.table[[row]])
    if not any(np.isfinite(mag[0]) for mag, _ in result.photometry.values()):
        raise MassclassError(f"Row {row} has no photometry to draw.")
    explanation = explain(result, 0)
    figure = sized_figure((12.5, 5.2), figure)
    has_evidence = bool(explanation and explanation.evidence)
    axes = figure.subplots(1, 2 + has_evidence, width_ratios=[2.2, 1, 1.2][: 2 + has_evidence])
    _spectrum(axes[0], result, explanation.further if explanation else None)
    _probabilities(axes[1], result)
    if explanation and explanation.evidence:
        _evidence(axes[2], result, explanation.evidence)
    flags = ", ".join(flags_of(result.table))
    figure.suptitle(literal(f"{name}: {class_in_words(result, 0)}{f' ({flags})' if flags else ''}"))
    if result.given[0]:
        figure.supxlabel(literal("\n".join(_reasons(result, explanation))), fontsize="medium")
    return figure


def _reasons(result: Classified, explanation: Explanation | None) -> list[str]:
    """Put an explanation in words."""
    best, second = ranked_classes(result, 0)[:2]
    lines = [f"The runner-up is {second}, with {result.probabilities[second][0]:.2f}."]
    if explanation is None:
        return [
            *lines,
            "To see which bands decided it, give the model that classified the table as model=, or classify it again.",
        ]
    strongest = sorted(explanation.evidence.items(), key=lambda item: -item[1])[:3]
    if decisive := [band.label for band, gain in strongest if gain > _DECISIVE]:
        lines[0] += f" What decided for {best}: {', '.join(decisive)}."
    elif strongest:
        lines[0] += f" No single band decided for {best}."
    else:
        lines[0] += " It takes all of the row's bands to get a class at all."
    if further := explanation.further:
        (if_best, if_second), (p_best, p_second) = further.magnitudes, further.probabilities
        unit = f"{SYSTEM_NAMES[further.band.system]} mag" if further.band.system else "mag"
        verb = "settle it" if min(further.probabilities) > _SETTLED else "test it best"
        deeper = "" if np.isnan(further.limit) else f", deeper than its limit of {further.limit:.1f}"
        lines.append(
            f"The further band that would {verb} is {further.band.label}{deeper}: near {if_best:.1f} {unit} it makes "
            f"{best} {p_best:.2f}, and near {if_second:.1f} it makes {second} {p_second:.2f}."
        )
    elif result.reliable[0] and result.probabilities[best][0] > _SURE:
        lines.append("No further band is needed.")
    else:
        lines.append("No one further band would change much: only a spectrum would settle it.")
    if "mc_distmod" in result.table.colnames and np.isnan(result.distmod[0]):
        lines[-1] += " A distance would help."
    return lines


def _spectrum(ax: Axes, result: Classified, further: FurtherBand | None) -> None:
    """Draw the photometry as the model saw it, the templates shifted to fit it, and the fitted star."""
    stars = extract(result.table, result.bands, result.column_map.bands)
    limits = np.full(stars.mag.shape, np.nan) if stars.limit is None else stars.limit
    seen = {
        band: values
        for band, *values in zip(result.bands, stars.mag[0], stars.err[0], limits[0], strict=True)
        if np.isfinite(values).any()
    }
    bands = list(dict.fromkeys([*seen, *([further.band] if further else [])]))
    # A user's own bands have only their order, and their own systems.
    is_physical = all(band.wavelength and band.system for band in bands)
    if is_physical:
        bands.sort(key=lambda band: band.wavelength or 0)
    places = np.array([band.wavelength if is_physical else k for k, band in enumerate(bands)], float)
    to_ab = np.array([band.to_ab(band.system) if is_physical else 0 for band in bands])
    shift = to_ab - [foreground_extinction(result, 0, band) for band in bands]
    mag, err, limit = np.transpose([seen.get(band, [np.nan] * 3) for band in bands])
    mag, limit = mag + shift, limit + shift

    templates, ranked = result.templates(bands), ranked_classes(result, 0)
    for name in ranked[:_TEMPLATES_SHOWN] if result.given[0] else ():
        template = templates.get(name, np.full((len(bands), 3), np.nan)) + to_ab[:, None]
        if np.isfinite(gaps := mag - template[:, 1]).any():
            low, middle, high = (template + np.nanmedian(gaps)).T
            ax.plot(
                places, middle, markersize=4, linewidth=1.2, label=literal(name), **class_style(name, result.classes)
            )
            ax.fill_between(places, low, high, color=colour_of(name, result.classes), alpha=0.13, linewidth=0)
    # A class's median may lie far from a star that is reddened or dusty.
    if is_physical and result.given[0] not in NOT_FITTED:
        if np.isfinite(fitted := predicted_magnitudes(result, bands)[0][0] + shift).any():
            faintest = np.nanmax([*mag, *limit]) + _BELOW_THE_FAINTEST
            ax.plot(places, np.where(fitted < faintest, fitted, np.nan), "--", color="black", lw=1, label="fitted star")
    draw_photometry(ax, places, mag, err, limit)
    if further:
        ax.axvline(places[bands.index(further.band)], color=GREY, linestyle=":", label="band to get", zorder=0)
    if is_physical:
        ends = (places[0] / 1.1, places[-1] * 1.1)
        wavelength_axis(ax, *ends)
        name_bands(ax, places, bands, ends)
    else:
        ax.set_xticks(places, [literal(band.label) for band in bands])
    ax.set_xlabel(f"{'wavelength (µm)' if is_physical else 'band'}; colours are class medians, shaded from 16 to 84%")
    ax.set_ylabel("AB magnitude" if is_physical else "magnitude")
    ax.invert_yaxis()
    ax.legend(frameon=False, fontsize="small")


def _probabilities(ax: Axes, result: Classified) -> None:
    p = np.nan_to_num([values[0] for values in result.probabilities.values()])
    colours = [colour_of(name, result.classes) for name in result.classes]
    bars = ax.barh(list(map(literal, result.classes)), p, color=colours)
    if result.given[0]:
        ax.bar_label(bars, fmt="%.2f", padding=2)
    ax.set(xlim=(0, 1.25), xticks=[0, 0.5, 1], xlabel="probability")
    ax.invert_yaxis()


def _evidence(ax: Axes, result: Classified, evidence: dict[Band, float]) -> None:
    best, second = ranked_classes(result, 0)[:2]
    labels, gains = [band.label for band in evidence], list(evidence.values())
    names = [literal(band.name if labels.count(band.label) > 1 else band.label) for band in evidence]
    ax.barh(range(len(names)), gains, color=[colour_of(best if gain > 0 else second, result.classes) for gain in gains])
    ax.set_yticks(range(len(names)), names)
    ax.axvline(0, color="black", linewidth=0.8)
    reach = max(1.0, 1.1 * np.abs(gains).max())
    ax.set(xlim=(-reach, reach), xlabel="what the band adds to log₁₀ of the odds")
    ax.set_title(literal(f"← for {second}     for {best} →"), fontsize="medium")
    ax.invert_yaxis()
