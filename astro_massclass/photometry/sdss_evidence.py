"""What a table itself says about whether each source is a star, a galaxy or a quasar."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from astropy import units as u
from astropy.table import Table

from ..columns.column_map import ColumnMap
from ..columns.quantities import find_quantities
from ..columns.request import make_request
from ..columns.stored import stored_map
from ..errors import ColumnError
from ..hints import Bools, Columns, Floats
from ..surveys import sdss_evidence as sdss
from ..surveys.registry import SDSS_BANDS
from ..values import unit_of
from .cells import codes, words
from .extract import MAG_RANGE, MAX_REDSHIFT

# The SDSS pipeline's stars have |z| up to 0.0042.
_AT_REST = 0.005
# At this redshift, or 3,000 km/s, even hypervelocity stars are left behind.
_BEYOND_STARS = 0.01


@dataclass(frozen=True)
class SdssEvidence:
    """For each row, what its own cells show. A blank or foreign value shows nothing.

    Attributes
    ----------
    star
        A spectrum shows a star.
    other
        It is extended, or a spectrum or a redshift shows a galaxy or a quasar.
    point
        It is unresolved, as stars and quasars are.
    at_rest
        It has a redshift as small as a star's.
    """

    star: Bools
    other: Bools
    point: Bools
    at_rest: Bools


def with_evidence_columns(table: Table, column_map: ColumnMap, columns: Columns) -> ColumnMap:
    """Add to a map's quantities the columns that `read_evidence` reads. Of rivals, the first is taken."""
    given = stored_map(table).quantities | make_request(table, columns).others
    band_columns = {where.column for where in column_map.bands.values()}
    found: dict[str, str] = {}
    for key in (*sdss.COLUMNS, "redshift"):
        try:
            found |= find_quantities(table, [key], given, band_columns if key == "redshift" else ())
        except ColumnError as error:
            found[key] = error.columns[0]
    for band in sdss.SHAPE_BANDS:
        psf, model = f"psf_mag_{band}", f"model_mag_{band}"
        where = column_map.bands.get(f"sdss.{band}")
        # SkyServer's plain r and VizieR's rmag are model magnitudes.
        if where and where.column != found.get(psf) and where.unit == u.mag and not where.dereddened:
            found.setdefault(model, where.column)
        if psf not in found or model not in found:
            found = {key: name for key, name in found.items() if key not in (psf, model)}
    unused = {name: reason for name, reason in column_map.unused.items() if name not in found.values()}
    return replace(column_map, quantities=column_map.quantities | found, unused=unused)


def read_evidence(table: Table, column_map: ColumnMap) -> SdssEvidence:
    """Read the type, class, shape and redshift of each row, as far as the map has columns for them."""
    names = column_map.quantities
    star, other, point = np.zeros((3, len(table)), bool)
    for key in ("type", "class", "spec_class"):
        numbers, cells = _numbers(table, names.get(key)), _words(table, names.get(key))
        other |= np.isin(cells, sdss.OTHER_WORDS)
        if key == "spec_class":
            star |= np.isin(numbers, sdss.STAR_SPECTRA)
            other |= np.isin(numbers, sdss.OTHER_SPECTRA)
        else:
            other |= numbers == sdss.EXTENDED_CODE
            point |= numbers == sdss.POINT_CODE
        if key == "type":
            point |= np.isin(cells, sdss.STAR_WORDS)
        else:
            star |= np.isin(cells, sdss.STAR_WORDS)

    prob_psf = _numbers(table, names.get("prob_psf"))
    other |= (prob_psf >= 0) & (prob_psf < 0.5)
    point |= (prob_psf >= 0.5) & (prob_psf <= 1)
    excess = _psf_excess(table, names)
    other |= excess > sdss.EXTENDED_EXCESS
    point |= np.abs(excess) <= sdss.EXTENDED_EXCESS

    bare_z = (where.column for where in column_map.bands.values() if where.may_be_redshift)
    redshift = _numbers(table, names.get("redshift") or next(bare_z, None))
    other |= (redshift > _BEYOND_STARS) & (redshift <= MAX_REDSHIFT)
    at_rest = (np.abs(redshift) < _AT_REST) & (redshift != 0)  # exactly 0 stands for no fit
    return SdssEvidence(star, other, point, at_rest)


def _psf_excess(table: Table, names: dict[str, str]) -> Floats:
    """Return PSF minus model magnitude: of the summed fluxes of the bands that have both, as SDSS does."""
    psf_flux, model_flux = np.zeros((2, len(table)))
    for band, index in sdss.SHAPE_BANDS.items():
        psf, model = (_numbers(table, names.get(f"{kind}_mag_{band}"), index, u.mag) for kind in ("psf", "model"))
        # Equal values are one column under two names.
        known = (np.minimum(psf, model) > 0) & (np.maximum(psf, model) < MAG_RANGE[1]) & (psf != model)
        psf_flux[known] += 10 ** (-0.4 * psf[known])
        model_flux[known] += 10 ** (-0.4 * model[known])
    with np.errstate(invalid="ignore"):
        return np.asarray(2.5 * np.log10(model_flux / psf_flux))


def _numbers(table: Table, name: str | None, index: int = sdss.SHAPE_BANDS["r"], unit: u.UnitBase = u.one) -> Floats:
    """Return a column's numbers, with NaN for any other cell. `index` is the band, in a column that holds ugriz."""
    blank = np.full(len(table), np.nan)
    if name is None or unit_of(table[name]) not in (None, unit, u.ABmag if unit == u.mag else unit):
        return blank
    column = table[name]
    if not hasattr(column, "dtype") or column.shape[1:] not in ((), (len(SDSS_BANDS),)):
        return blank
    values = codes(column)
    return values[:, index] if values.ndim > 1 else values


def _words(table: Table, name: str | None) -> np.ndarray:
    """Return a column's text in lower case; empty if it holds no text."""
    column = None if name is None else table[name]
    if column is None or not hasattr(column, "dtype") or column.ndim > 1:
        return np.full(len(table), "")
    return words(column)
