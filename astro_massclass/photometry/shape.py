"""From a catalogue's measures of shape to one number: how surely a source is broader than the PSF."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from astropy.table import Table

from ..columns.column_map import BandColumn, ColumnMap, Marker
from ..errors import ColumnError
from ..hints import Floats
from ..surveys.records import Band
from ..surveys.registry import known_surveys
from ..surveys.shapes import SHAPES, Shape
from ..values import ColumnLike, unit_of
from .cells import codes, has_bits, words
from .extract import MAG_PER_RELATIVE_FLUX, read_band
from .stars import Photometry

# The scatter of bright stars, as a share of the way from a star to the cut. One in 160 then passes the cut.
_SCATTER = 0.4
# Taken for a magnitude that has no error.
_USUAL_SNR = 30.0
# Images up to this much coarser than a row's sharpest count with them. Coarser ones show its neighbours.
_COARSER = 1.5
# The FWHM of a diffraction-limited image in arcsec, at 1 micron with a mirror of 1 m.
_DIFFRACTION = 0.212


def resolution(band: Band) -> float:
    """Return the FWHM of a band's images in arcsec; NaN for a band of no known survey."""
    survey = known_surveys().get(band.survey)
    if survey is None or band.wavelength is None:
        return np.nan
    return max(survey.seeing, _DIFFRACTION * band.wavelength / survey.mirror)


def read_shape(table: Table, column_map: ColumnMap, stars: Photometry) -> dict[str, Floats]:
    """Return ``extended`` and ``resolution`` for each row of `stars`, which has the table's magnitudes.

    Each measure is scaled so that a star has 0 and the catalogue's cut 1. Those from a row's sharpest images are
    averaged. Their errors are mostly shared, so the mean is taken to be as good as the best of them and no better.
    """
    if not column_map.shapes:
        return {}
    # Single precision halves the memory of a table with a measure for each of many bands.
    from scipy.special import ndtr  # its import takes longer than classifying a small table

    measures = [np.array(_measure(table, column_map, marker, stars), np.float32) for marker in column_map.shapes]
    sharpest = np.fmin.reduce([fwhm for *_, fwhm in measures])
    total, weights, best = np.zeros((3, len(table)))
    for breadth, scatter, fwhm in measures:
        weight = np.where(fwhm <= _COARSER * sharpest, scatter**-2, 0)
        total += weight * np.nan_to_num(breadth)
        weights += weight
        best = np.maximum(best, weight)
    with np.errstate(invalid="ignore"):
        extended = ndtr((total / weights - 1) * np.sqrt(best))
    _, of_any_band = _images(stars, list(range(len(stars.bands))))
    return {"extended": extended, "resolution": np.where(np.isnan(extended), of_any_band, sharpest)}


def _measure(table: Table, column_map: ColumnMap, marker: Marker, stars: Photometry) -> tuple[Floats, Floats, Floats]:
    """Return one column's scaled measure, its scatter and the FWHM of its images, which is NaN where it is blank."""
    shape = SHAPES[marker.key]
    every = list(range(len(stars.bands)))
    if marker.band:
        places = [k for k in every if stars.bands[k].name == marker.band]
    else:
        places = [k for k in every if stars.bands[k].survey in shape.surveys] or every
    snr, fwhm = _images(stars, places)
    if shape.against and places:
        values = _second_magnitude(table, column_map.bands[marker.band], marker.column) - stars.mag[:, places[0]]
        values[values == 0] = np.nan  # one column under two names
    else:
        values = _values(shape, table[marker.column])
    is_valid = (values >= shape.valid[0]) & (values <= shape.valid[1])
    breadth = np.where(is_valid, (values - shape.star) / (shape.cut - shape.star), np.nan)
    return breadth, np.hypot(_SCATTER, shape.noisy_at / snr), np.where(is_valid, fwhm, np.nan)


def _images(stars: Photometry, places: list[int]) -> tuple[Floats, Floats]:
    """Return the best signal-to-noise ratio and the finest FWHM among the detections in some bands."""
    snr, fwhm = np.full((2, len(stars)), np.nan)
    for k in places:
        is_detected = np.isfinite(stars.mag[:, k])
        its_snr = np.nan_to_num(MAG_PER_RELATIVE_FLUX / stars.err[:, k], nan=_USUAL_SNR)
        snr = np.fmax(snr, np.where(is_detected, its_snr, np.nan))
        fwhm = np.fmin(fwhm, np.where(is_detected, resolution(stars.bands[k]), np.nan))
    return snr, fwhm


def _second_magnitude(table: Table, where: BandColumn, name: str) -> Floats:
    """Read a Kron or model magnitude as the band's own is read. It is blank if it is of another kind."""
    is_alike = ("flux" in name.lower()) == ("flux" in where.column.lower())
    second = replace(where, column=name, unit=unit_of(table[name]) or where.unit, error=None, flux=None, limit=None)
    try:
        return read_band(table, second)[0] if is_alike else np.full(len(table), np.nan)
    except (ColumnError, ValueError):
        return np.full(len(table), np.nan)


def _values(shape: Shape, column: ColumnLike) -> Floats:
    """Return a measure; or for a type or a bit, 0 for a point and 1 for an extended source."""
    values = codes(column)
    if shape.bit:
        return np.where(values >= 0, has_bits(values, shape.bit), np.nan)
    if not shape.extended:
        return values
    text = words(column)
    is_point, is_extended = (
        np.isin(values, [code for code in kind if isinstance(code, int)]) | np.isin(text, [str(code) for code in kind])
        for kind in (shape.point, shape.extended)
    )
    return np.where(is_point | is_extended, is_extended, np.nan)
