"""What goes on a diagram's axes: a band, a colour or any column; and the choice, where the user makes none."""

from __future__ import annotations

import itertools
import re
from dataclasses import dataclass

import numpy as np
from astropy import units as u

from ..errors import MassclassError, listed
from ..hints import Bools, Floats
from ..pipeline.classified import Classified
from ..values import numbers, plain, texts, ucd_of, unit_of

_USUAL = {
    "cmd": [("ps1.z-irac1", "irac1"), ("johnson.B-johnson.V", "johnson.V"), ("g-r", "r")],
    "ccd": [("r-i", "y-irac1"), ("r-i", "z-irac1"), ("g-r", "u-g"), ("johnson.B-johnson.V", "johnson.U-johnson.B")],
}
# A colour across about this factor in wavelength parts the classes well, as V-I and J-Ks do.
_GOOD_BASELINE = 1.8
# Beyond this wavelength, in micron, a band shows dust more than stars.
_DUST = 5.0
# A diagram will do if it shows this share of the rows that the fullest one shows.
_FULL_ENOUGH = 0.7
# So many rows give that share to a percent.
_SAMPLE = 5000
# The labels of more would overlap.
_MOST_CATEGORIES = 40
_LABELS = {"mc_teff": "effective temperature (K)", "mc_logL": "log L / L☉"}


@dataclass(frozen=True)
class Axis:
    """A value for each row. For a column of text, the values are places in `categories`."""

    values: Floats
    label: str
    is_magnitude: bool = False
    categories: tuple[str, ...] = ()
    is_colour: bool = False

    @property
    def is_photometry(self) -> bool:
        """Whether it is a magnitude or a colour."""
        return self.is_magnitude or self.is_colour


def axis(result: Classified, expression: str) -> Axis:
    """Read a band, a column, or the difference of two of either."""
    if single := _single(result, expression):
        return single
    for dash in re.finditer("[-−]", expression):
        first, second = _single(result, expression[: dash.start()]), _single(result, expression[dash.end() :])
        if first and second and not (first.categories or second.categories):
            unit = " (mag)" if first.is_magnitude and second.is_magnitude else ""
            names = (part.label.removesuffix(unit) for part in (first, second))
            return Axis(first.values - second.values, " − ".join(names) + unit, is_colour=bool(unit))
    raise MassclassError(
        f"The table has no band or column '{expression}'. Its bands are {listed(result.column_map.bands, 40)}, and its "
        f"columns {listed(result.table.colnames)}."
    )


def _single(result: Classified, name: str) -> Axis | None:
    name, table = name.strip(), result.table
    # A band's own column is read as the band, so that its placeholders and limits stay off the plot.
    own = [where for where in result.column_map.bands.values() if where.column == name and where.index is None]
    if own and own[0].unit == u.mag:
        name = own[0].band.name
    elif name in table.colnames and plain(table[name])[0].ndim == 1:
        return _column(result, name)
    if band := result.find_band(name):
        return Axis(result.magnitudes(band), f"{band.label} (mag)", is_magnitude=True)
    alike = [column for column in table.colnames if column.lower() == name.lower()]
    return _column(result, alike[0]) if len(alike) == 1 else None


def _column(result: Classified, name: str) -> Axis:
    column = result.table[name]
    values, blank = plain(column)
    if values.ndim > 1:
        raise MassclassError(f"Column '{name}' holds several values in each row, so it can't be an axis.")
    if values.dtype.kind in "iuf":
        unit = unit_of(column)
        label = _LABELS.get(name, f"{name} ({unit})" if unit else name)
        return Axis(numbers(column, name), label, bool(re.match(r"phot\.mag(;|$)", ucd_of(column))))
    words = texts(column)
    names, places = np.unique(words, return_inverse=True)
    if len(names) > _MOST_CATEGORIES:
        raise MassclassError(f"Column '{name}' holds {len(names):,} different texts, too many for an axis.")
    return Axis(np.where(blank | (words == ""), np.nan, places), name, categories=tuple(names.tolist()))


def default_axes(result: Classified, kind: str, reliable_only: bool = False) -> tuple[str, str]:
    """Return the first of the usual diagrams, or else of the other colours, that most rows can be shown in."""
    names = [band.name for band in result.bands]
    micron = [band.wavelength or 1.05**k for k, band in enumerate(result.bands)]

    def drawback(run: tuple[int, ...]) -> float:
        baselines = sum(abs(np.log(micron[b] / micron[a] / _GOOD_BASELINE)) for a, b in itertools.pairwise(run))
        return float(baselines + sum(micron[k] > _DUST for k in run))

    runs = sorted(itertools.combinations(range(len(names)), 2 if kind == "cmd" else 3), key=drawback)
    if not runs:
        raise MassclassError(
            f"This diagram needs more bands than the table has ({listed(names)}). Name them with columns=."
        )
    diagrams: dict[tuple[str, str], list[int]] = {}
    for x, y in _USUAL[kind]:
        bands = [result.find_band(name) for name in f"{x}-{y}".split("-")]
        if all(bands):
            diagrams[x, y] = [names.index(band.name) for band in bands if band]
    for run in runs:
        a, b, *c = (names[k] for k in run)
        diagrams[f"{a}-{b}", f"{b}-{c[0]}" if c else b] = list(run)

    measured = np.column_stack([np.isfinite(result.magnitudes(band)) for band in result.bands])
    groups = [result.reliable] if reliable_only else [result.reliable, result.given != ""]
    fullness = np.min([_fullness(measured[rows], list(diagrams.values())) for rows in groups], axis=0)
    return list(diagrams)[int(np.argmax(fullness >= min(_FULL_ENOUGH, fullness.max())))]


def _fullness(measured: Bools, diagrams: list[list[int]]) -> Floats:
    """Return how many of the rows each diagram shows, as a share of the most that any shows."""
    sample = measured[:: len(measured) // _SAMPLE + 1]
    shown = np.array([sample[:, bands].all(axis=1).sum() for bands in diagrams])
    return np.asarray(shown / shown.max()) if shown.any() else np.ones(len(diagrams))
