"""From a table's columns to `Photometry`: units, systems, placeholders and upper limits are settled here."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from astropy import units as u
from astropy.table import Table

from ..columns.column_map import BandColumn, BandColumns
from ..columns.metadata import is_flux, is_relative
from ..columns.names import is_inverse_variance
from ..errors import ColumnError, listed, option
from ..hints import Bools, Floats
from ..surveys.conventions import QUANTITIES
from ..surveys.quality import Verdict
from ..surveys.records import AB_JY, SYSTEMS, Band
from ..surveys.registry import known_surveys
from ..threads import in_threads
from ..values import numbers, texts, unit_of
from . import gaia
from .cells import codes, words
from .quality import flagged
from .stars import Photometry

#: Magnitudes outside this range, such as 99.99 and -9.99, are placeholders. Betelgeuse has K = -4.4.
MAG_RANGE = (-8.0, 40.0)
#: So are these.
NO_MAGNITUDE = (0.0, -1.0)
#: A colour or an error this large, such as 9.999, is a placeholder.
PLACEHOLDER = 9.0
#: A flux under this many times its error is no detection. Its limit lies as far above it, or above zero if it is less.
LIMIT_SIGMAS = 3.0
#: In a column called plain ``z``, a value up to this is a redshift: no survey measures a star so bright.
MAX_REDSHIFT = 8.0
MAG_PER_RELATIVE_FLUX = 2.5 / np.log(10)
# The red end of the optical, in micron.
_OPTICAL = 1.1
# The errors with which catalogues mark an upper limit.
_LIMIT_ERRORS = (-1.0, 99.0, 99.9, 99.99, 99.999)
# A negative error at or below this, such as -99, is a blank.
_BLANK_ERROR = -90
# From this many rows on, the bands are read side by side.
_WORTH_THREADS = 100_000
_LESS = ("<", "≤")
_MORE = (">", "≥")
_LIMIT_FLAGS = ("1", "1.0", "true", "t", "yes", "y", "u")


class Measurements(NamedTuple):
    """One band of a table, in the band's own system. A row has a magnitude, an upper limit or neither."""

    mag: Floats
    err: Floats
    limit: Floats


def extract(table: Table, bands: Sequence[Band], found: BandColumns) -> Photometry:
    """Read `bands` and their upper limits, each in its own system, from the columns that were found for them."""
    mag = np.full((len(table), len(bands)), np.nan, order="F")
    err, limits = np.full_like(mag, np.nan), {}

    def read(places: list[int]) -> None:
        for k in places:
            mag[:, k], err[:, k], limit = read_measurements(table, found[bands[k].name])
            if np.isfinite(limit).any():
                limits[k] = limit

    present = [k for k, band in enumerate(bands) if band.name in found]
    in_threads(read, [[k] for k in present] if len(table) > _WORTH_THREADS else [present])
    stars = Photometry.of(mag, err, tuple(bands))
    if not limits:
        return stars
    limit = np.full_like(mag, np.nan)
    for k, values in limits.items():
        limit[:, k] = values
    return replace(stars, limit=limit)


def read_band(table: Table, where: BandColumn) -> tuple[Floats, Floats]:
    """Return one band's magnitudes, in the band's own system, and their errors."""
    return read_measurements(table, where)[:2]


def read_measurements(table: Table, where: BandColumn) -> Measurements:
    """Return one band's magnitudes, errors and upper limits, as the catalogue's quality flags leave them."""
    with np.errstate(all="ignore"):
        mag, err, limit = _from_colour(table, where, where.base) if where.base else _from_column(table, where)
        if where.flux:
            mag, err, limit = _with_flux(table, where.flux, Measurements(mag, err, limit))
    if where.flags:
        is_limit, is_unusable, is_bad_detection = (
            flagged(table, where.flags, verdict, where.band)
            for verdict in (Verdict.LIMIT, Verdict.UNUSABLE, Verdict.BAD_DETECTION)
        )
        limit = _blanked(np.where(is_limit, np.fmin(mag, limit), limit), is_unusable)
        mag = _blanked(mag, is_limit | is_unusable | is_bad_detection)
    return Measurements(mag, _blanked(err, np.isnan(mag) | ~(err > 0)), limit)


def _blanked(values: Floats, rows: Bools) -> Floats:
    return np.where(rows, np.nan, values)


def _from_column(table: Table, where: BandColumn) -> Measurements:
    value, is_limit, is_void = _marked_values(table, where)
    if where.unit == u.mag:
        _refuse_non_magnitudes(value, where.column)
    mag = _magnitudes(table, value, where)
    err = limit = np.full(len(table), np.nan)
    if where.error:
        stated = _values(table, where.error, where.index)
        err = _magnitude_errors(stated, value, mag, where)
        if (sigma := _flux_errors(stated, where)) is not None:
            is_faint = (value < LIMIT_SIGMAS * sigma) & (sigma > 0) & ~is_limit
            if is_faint.any():
                limit = _blanked(_magnitudes(table, np.maximum(value, 0) + LIMIT_SIGMAS * sigma, where), ~is_faint)
        if not where.signal_to_noise:
            is_limit |= _has_error_of_a_limit(stated, where, is_magnitude=sigma is None)
        # Without a mark, the magnitude of a source that is lost in the noise says nothing of the depth.
        is_lost = (err >= PLACEHOLDER) | ((stated < 0) & (stated > _BLANK_ERROR))
        mag = _blanked(mag, (is_lost & ~is_limit) | np.isfinite(limit))
    limit = np.where(is_limit, mag, limit)
    return Measurements(_blanked(mag, is_limit | is_void), err, _blanked(limit, is_void))


def _marked_values(table: Table, where: BandColumn) -> tuple[Floats, Bools, Bools]:
    """Return a band's values, the rows that are marked as upper limits, and those that are as lower limits.

    A magnitude with ``<`` is a saturated star in some catalogues and an upper limit in others, so it is of no use.
    """
    column, value = table[where.column], _values(table, where.column, where.index)
    fainter, brighter = (_LESS, _MORE) if is_flux(where.unit) else (_MORE, _LESS)
    is_limit, is_void = np.zeros((2, len(table)), bool)
    if column.dtype.kind in "SUO" and where.index is None:
        cells = texts(column)
        is_limit = np.isin(cells.astype("U1"), fainter)
        value[is_limit] = codes(np.strings.lstrip(cells[is_limit], "<>≤≥= "))
    if where.limit:
        marks = table[where.limit]
        text = words(marks) if marks.dtype.kind in "SUO" else None
        if text is not None:
            signs = text.astype("U1")
            is_limit, is_void = is_limit | np.isin(signs, fainter), np.isin(signs, brighter)
        if not where.limit.lower().startswith("l_"):  # which is VizieR's, and L_V may as well be a luminosity of 1
            is_limit |= codes(marks) == 1 if text is None else np.isin(text, _LIMIT_FLAGS)
    return value, is_limit, is_void


def _has_error_of_a_limit(stated: Floats, where: BandColumn, is_magnitude: bool) -> Bools:
    is_limit = np.zeros(len(stated), bool)
    odd = np.flatnonzero((stated < 0) | (is_magnitude & (stated > PLACEHOLDER)))
    if where.error_unit != u.mmag:
        is_limit[odd] = np.isin(np.round(stated[odd], 3), _LIMIT_ERRORS)
    survey = known_surveys().get(where.band.survey)
    is_marked_so = survey and survey.limits_lack_errors and not where.limit
    return is_limit | np.isnan(stated) if is_marked_so else is_limit


def _magnitudes(table: Table, value: Floats, where: BandColumn) -> Floats:
    """Turn a column's values into magnitudes in the band's own system, with NaN for placeholders."""
    band = where.band
    if where.unit == u.mag or is_relative(where.unit):
        typed = value if where.unit == u.mag else -2.5 * np.log10(value * where.unit.to(u.Jy) / AB_JY)
        mag = typed + (_to_ab(table, where) - band.to_ab(band.system))
    else:
        mag = magnitudes(value * where.unit, band)
        typed = value if isinstance(where.unit, u.MagUnit) else mag
    is_real = (typed > (MAX_REDSHIFT if where.may_be_redshift else MAG_RANGE[0])) & (typed < MAG_RANGE[1])
    for placeholder in NO_MAGNITUDE:
        is_real &= typed != placeholder
    return _blanked(mag, ~is_real)


def _to_ab(table: Table, where: BandColumn) -> Floats | float:
    """Return what makes a column's magnitudes AB: one number, or one for each row if a column gives the system."""
    if not where.system_column:
        return where.band.to_ab(where.system)
    cells = np.strings.strip(np.strings.replace(words(table[where.system_column]), "mag", ""), " _()")
    offsets = [where.band.to_ab(system) for system in SYSTEMS]
    offset = np.select([cells == system for system in SYSTEMS], offsets, where.band.to_ab(where.system))
    if not where.system and (~np.isin(cells, SYSTEMS) & np.isfinite(_values(table, where.column, where.index))).any():
        raise ColumnError(
            f"In some rows, '{where.system_column}' doesn't say whether {where.column} is AB, Vega or ST.",
            "Give the system of those rows, as in --system vega (system=).",
            "system",
            [where.column],
        )
    return offset


def _from_colour(table: Table, where: BandColumn, base: BandColumn) -> Measurements:
    """Add a colour to the band that it starts from. The error is that of both, as if they were independent."""
    start, start_err, _ = read_measurements(table, base)
    colour = _values(table, where.column, None)
    stated = _values(table, where.error, None) if where.error else np.full(len(table), np.nan)
    err = stated / 1000 if where.error_unit == u.mmag else stated
    colour = _blanked(colour, (np.abs(colour) >= PLACEHOLDER) | (err >= PLACEHOLDER))
    if where.relation == "split":
        step, err = gaia.offset_from_g(where.band.filter, colour), np.hypot(err / np.sqrt(2), gaia.SCATTER)
    else:
        step = colour if where.relation == "plus" else -colour
    # The colour is of the magnitudes as the table has them.
    as_typed = start + base.band.to_ab(base.band.system) - _to_ab(table, base)
    mag = as_typed + step + _to_ab(table, where) - where.band.to_ab(where.band.system)
    both = np.where(np.isnan(start_err) | np.isnan(err), np.fmax(start_err, err), np.hypot(start_err, err))
    return Measurements(mag, both, np.full(len(table), np.nan))


def _with_flux(table: Table, flux: BandColumn, read: Measurements) -> Measurements:
    """Complete magnitudes from their own flux: its error where they have none, and its limit where it is too faint."""
    value, stated = _values(table, flux.column, flux.index), _values(table, str(flux.error), flux.index)
    err = np.where(read.err > 0, read.err, _magnitude_errors(stated, value, read.mag, flux))
    if not flux.gives_limits:
        return read._replace(err=err)
    limit = _from_column(table, flux).limit
    return Measurements(_blanked(read.mag, np.isfinite(limit)), err, np.where(np.isnan(limit), read.limit, limit))


def allow_for_crowding(mag: Floats, err: Floats, bands: Sequence[Band]) -> None:
    """Widen, in place, the errors of bands that take in their neighbours, in the rows that have sharper ones.

    Else a star's blended Gaia colour would contradict its Pan-STARRS colours. A row with no others keeps its errors,
    and so does one whose others are unsure by more than a magnitude.
    """
    crowded = {k: band.crowding for k, band in enumerate(bands) if band.crowding}
    sharp = [k for k, band in enumerate(bands) if (band.wavelength or np.inf) < _OPTICAL and k not in crowded]
    if not crowded:
        return
    rows = np.flatnonzero((np.isfinite(mag[:, sharp]) & ~(err[:, sharp] > 1)).sum(axis=1) > 1)
    for k, level in crowded.items():
        blend = 2.5 * np.log10(1 + 10 ** (0.4 * (mag[rows, k] - level)))
        err[rows, k] = np.hypot(np.nan_to_num(err[rows, k]), blend)


def _sigma(inverse_variance: Floats) -> Floats:
    return np.where(inverse_variance > 0, inverse_variance, np.nan) ** -0.5


def _flux_errors(stated: Floats, where: BandColumn) -> Floats | None:
    """Return the errors of a flux in its own unit; None if the band or its error is no flux."""
    if not is_flux(where.unit) or where.signal_to_noise or (where.error_unit and not is_flux(where.error_unit)):
        return None
    sigma = _sigma(stated) if where.inverse_variance else stated
    return sigma if where.error_unit is None else np.asarray(sigma * where.error_unit.to(where.unit))


def _magnitude_errors(stated: Floats, value: Floats, mag: Floats, where: BandColumn) -> Floats:
    if where.signal_to_noise:
        return np.asarray(MAG_PER_RELATIVE_FLUX / stated)
    if (sigma := _flux_errors(stated, where)) is not None:
        return np.asarray(MAG_PER_RELATIVE_FLUX * sigma / value)
    err = _sigma(stated) if where.inverse_variance else stated
    if where.error_unit is None:
        return err
    if where.error_unit == u.mmag:
        return err / 1000
    if not is_flux(where.error_unit):
        return err
    jansky = (where.band.zero_jy or AB_JY) * 10 ** (-0.4 * mag)
    return np.asarray(MAG_PER_RELATIVE_FLUX * (err * where.error_unit).to_value(u.Jy) / jansky)


def magnitudes(flux: u.Quantity, band: Band) -> Floats:
    """Turn flux densities or AB or ST magnitudes into magnitudes in the band's own system."""
    jansky = flux.to_value(u.Jy, u.spectral_density((band.wavelength or np.nan) * u.micron))
    return np.asarray(-2.5 * np.log10(jansky / (band.zero_jy or AB_JY)))


def _refuse_non_magnitudes(values: Floats, name: str) -> None:
    """Placeholders are a few values, or lie about 99. Fluxes and pixels are many, of which the low ones would pass."""
    high = values[values > MAG_RANGE[1]]
    high = high[np.abs(high - 99) > 5]
    if len(high) > 10 and len(high) > 0.1 * np.isfinite(values).sum() and len(np.unique(high)) > 10:
        raise ColumnError(
            f"Column '{name}' holds many values such as {np.median(high):g}, which are no magnitudes.",
            f"If it is a flux, give its unit, as in {option('--unit', name, 'uJy')}. If it is no band, rename it.",
            "unit",
            columns=[name],
        )


def _values(table: Table, name: str, index: int | None) -> Floats:
    if index is not None and table[name].ndim == 1 and table[name].dtype.kind in "SUO":  # an array, written as text
        return numbers(np.array(["".join(cell.split()[index : index + 1]) for cell in texts(table[name])], str), name)
    values = numbers(table[name], name)
    return values[:, index] if values.ndim > 1 else values


def read_quantity(table: Table, quantities: Mapping[str, str], key: str, is_lenient: bool = False) -> Floats:
    """Return one of a map's quantities, or its error, in the unit of its record; all NaN if the table has none.

    With `is_lenient`, a cell that holds no number is blank and no error.
    """
    if key not in quantities:
        return np.full(len(table), np.nan)
    name, wanted = quantities[key], QUANTITIES[key.removesuffix("_err")].unit
    values, unit = codes(table[name]) if is_lenient else numbers(table[name], name), unit_of(table[name])
    if key.endswith("_err") and unit is None:
        unit = unit_of(table[quantities.get(key.removesuffix("_err"), name)])
    if key.endswith("_err") and is_inverse_variance(name):  # as the Legacy Surveys give Gaia's errors
        values, unit = _sigma(values), unit_of(table[quantities.get(key[:-4], name)])
    if unit is None or not wanted:
        return values
    if isinstance(unit, u.UnrecognizedUnit) or not unit.is_equivalent(wanted):
        raise ColumnError(f"Column '{name}' is in {unit}, which can't be converted to {wanted}.", columns=[name])
    return np.asarray(values * unit.to(wanted))


def extract_parameters(table: Table, wanted: Sequence[str], quantities: Mapping[str, str]) -> Floats:
    """Read the stellar parameters of the SDSS patterns, a column for each of `wanted`."""
    if absent := [key for key in wanted if key not in quantities]:
        raise ColumnError(
            f"This pattern needs columns that the table lacks: {listed(absent)}. SkyServer calls them elodieTEff, "
            "elodieLogG, elodieFeH and z.",
            f"Name them with --column {absent[0]}=COL, or use a lower pattern.",
            "columns",
        )
    values = np.empty((len(table), len(wanted)))
    for k, key in enumerate(wanted):
        values[:, k] = read_quantity(table, quantities, key)
    if "teff" in wanted:  # Teff = 0 means that ELODIE found no fit, and voids log g and [Fe/H] too
        from_fit = np.array(wanted) != "redshift"
        values[np.ix_(~(values[:, wanted.index("teff")] > 0), from_fit)] = np.nan
    return values
