"""From a table's columns to `Photometry`: units, sentinels and upper limits are settled here."""

from __future__ import annotations

import re
from collections.abc import Mapping

import numpy as np
from astropy import units as u
from astropy.table import Table

from ..errors import ColumnError, NoBandsError, listed
from ..hints import Columns, Floats
from ..io.values import column_named, numbers, texts, ucd_of, unit_of
from ..surveys.records import AB_JY, Band
from .bands import SDSS_BANDS
from .columns import MAX_REDSHIFT, BandColumn, candidates, find_bands, is_inverse_variance
from .names import simple
from .stars import Photometry

#: Magnitudes outside this range (0, 99.99, -1) are placeholders.
MAG_RANGE = (0.0, 40.0)
#: An error this large (9.999, 99.99) marks an upper limit, and so does a small negative one (-1).
LIMIT_ERROR = 9.0
_MAG_PER_RELATIVE_FLUX = 2.5 / np.log(10)

_PARAMETER_NAMES = {
    "teff": r"(elodie_?)?t_?eff",
    "logg": r"(elodie_?)?log_?g",
    "feh": r"(elodie_?)?fe_?h",
    "redshift": r"redshift|z_?spec|spec_?z|zsp",
}


def require_bands(table: Table, bands: tuple[Band, ...], columns: Columns) -> dict[str, BandColumn]:
    """Find the bands, and refuse a table that has none."""
    found = find_bands(table, bands, columns)
    if not found:
        raise no_bands(table, bands)
    return found


def no_bands(table: Table, bands: tuple[Band, ...]) -> NoBandsError:
    """Make the error for a table without photometry."""
    return NoBandsError(
        f"No usable bands. Looked for {listed(dict.fromkeys(band.name for band in bands))}, under names such as "
        f"rmag, rMeanPSFMag, modelMag_r or [3.6], and by UCD. Found these columns: {listed(table.colnames)}. "
        "Name the bands with columns= or --column BAND=COL, or fetch them by position with --fetch."
    )


def extract(table: Table, bands: tuple[Band, ...], found: Mapping[str, BandColumn]) -> Photometry:
    """Read the columns that were found, each in its band's own system."""
    mag = np.full((len(table), len(bands)), np.nan, order="F")
    err = mag.copy(order="F")
    for k, band in enumerate(bands):
        if band.name in found:
            mag[:, k], err[:, k] = read_band(table, found[band.name])
    return Photometry.of(mag, err)


def read_band(table: Table, where: BandColumn) -> tuple[Floats, Floats]:
    """Return one band's magnitudes and errors."""
    value = _values(table, where.column, where.band)
    is_flux = where.unit != u.mag and not isinstance(where.unit, u.MagUnit)
    mag = value
    if where.unit == u.mag:
        _refuse_non_magnitudes(value, where.column)
    with np.errstate(all="ignore"):
        if where.unit != u.mag:
            mag = magnitudes(value * where.unit, where.band)
        err = np.full(len(table), np.nan)
        is_limit = np.zeros(len(table), bool)
        if where.error:
            err = _values(table, where.error, where.band)
            is_limit = (err < 0) & (err > -90)
            unit = unit_of(table[where.error])
            if is_inverse_variance(where.error):
                err, unit = np.where(err > 0, err**-0.5, np.nan), None
            if unit is None and is_flux:
                err = _MAG_PER_RELATIVE_FLUX * err / value
            elif unit is not None and unit != u.mag and not isinstance(unit, u.MagUnit):
                jansky = (where.band.zero_jy or AB_JY) * 10 ** (-0.4 * mag)
                err = _MAG_PER_RELATIVE_FLUX * (err * unit).to_value(u.Jy) / jansky
    is_limit |= err >= LIMIT_ERROR
    if where.limit:
        is_limit |= np.isin(texts(table[where.limit]), ("<", ">", "<=", ">="))
    brightest = MAX_REDSHIFT if where.may_be_redshift else MAG_RANGE[0]
    measured = (mag > brightest) & (mag < MAG_RANGE[1]) & ~is_limit
    return np.where(measured, mag, np.nan), np.where(measured & (err > 0), err, np.nan)


def magnitudes(flux: u.Quantity, band: Band) -> Floats:
    """Turn flux densities or AB magnitudes into magnitudes in the band's own system."""
    return np.asarray(-2.5 * np.log10(flux.to_value(u.Jy) / (band.zero_jy or AB_JY)))


def _refuse_non_magnitudes(values: Floats, name: str) -> None:
    """Placeholders are a few values, or lie about 99. Fluxes and pixels are many, of which the low ones would pass."""
    high = values[values > MAG_RANGE[1]]
    high = high[np.abs(high - 99) > 5]
    if len(high) > 0.1 * np.isfinite(values).sum() and len(np.unique(high)) > 10:
        raise ColumnError(
            f"Column '{name}' holds many values such as {np.median(high):g}, which are no magnitudes. "
            "If it is a flux, give it its unit, such as uJy; if it is no band, rename it."
        )


def _values(table: Table, name: str, band: Band) -> Floats:
    values = numbers(table[name], name)
    return values[:, SDSS_BANDS.index(band)] if values.ndim > 1 else values


def extract_parameters(table: Table, wanted: tuple[str, ...], columns: Columns) -> Floats:
    """Read the stellar parameters of the SDSS patterns, a column for each of `wanted`."""
    names = {key: _parameter_column(table, key, columns) for key in wanted}
    if absent := [key for key, name in names.items() if name is None]:
        raise ColumnError(
            f"This pattern needs columns that the table lacks: {listed(absent)}. SkyServer calls them elodieTEff, "
            f"elodieLogG, elodieFeH and z. Name them with --column {absent[0]}=COL, or use a lower pattern."
        )
    values = np.empty((len(table), len(wanted)))
    for k, name in enumerate(names.values()):
        values[:, k] = numbers(table[name], str(name))
    if "teff" in wanted:  # Teff = 0 means that ELODIE found no fit, and voids log g and [Fe/H] too
        from_fit = np.array(wanted) != "redshift"
        values[np.ix_(~(values[:, wanted.index("teff")] > 0), from_fit)] = np.nan
    return values


def _parameter_column(table: Table, key: str, columns: Columns) -> str | None:
    if columns and key in columns:
        return column_named(table, columns[key], key)
    names = [name for name in table.colnames if re.fullmatch(_PARAMETER_NAMES[key], simple(name))]
    if key == "redshift" and not names:
        band = [*candidates(table, SDSS_BANDS[-1]), (columns or {}).get("z")]
        names = [
            name
            for name in table.colnames
            if name not in band and (re.fullmatch(r"z(_\d)?", simple(name)) or ucd_of(table[name]) == "src.redshift")
        ]
    if len(names) > 1:
        raise ColumnError(f"More than one column could be {key}: {listed(names)}. Choose with --column {key}=COL.")
    return names[0] if names else None
