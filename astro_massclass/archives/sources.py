"""Put a survey's table, from an archive or from the user, into one form: ``ra``, ``dec`` and our own columns."""

from __future__ import annotations

import numpy as np
from astropy import units as u
from astropy.table import MaskedColumn, Table

from ..hints import Columns
from ..io.values import id_column, measured, numbers, plain
from ..photometry.columns import find_columns, require_bands
from ..photometry.extract import read_band, read_quantity
from ..photometry.names import simple
from ..sky.astrometry import GAIA_BANDS, QUANTITIES, gaia_columns, gaia_magnitude, require_astrometry
from ..sky.positions import require_positions
from ..surveys.records import Band
from ..surveys.registry import MASSIVE_BANDS

PS1_BANDS, IRAC_BANDS = MASSIVE_BANDS[:5], MASSIVE_BANDS[5:]
#: Pan-STARRS sources seen fewer times than this are mostly artefacts.
MIN_DETECTIONS = 2

_BAND_UCDS = {
    "g": "opt.B",
    "r": "opt.R",
    "i": "opt.I",
    "z": "opt.I",
    "y": "opt.I",
    "1": "IR.3-4um",
    "2": "IR.4-8um",
}
_GAIA = {
    "pmra": ("gaia_pmra", u.mas / u.yr, "Proper motion in RA, times cos Dec", "pos.pm;pos.eq.ra"),
    "pmdec": ("gaia_pmdec", u.mas / u.yr, "Proper motion in Dec", "pos.pm;pos.eq.dec"),
    "parallax": ("gaia_parallax", u.mas, "Parallax", "pos.parallax"),
    "excess_noise": ("gaia_astrometric_excess_noise", u.mas, "Astrometric excess noise", "stat.value"),
}


def band_column_name(band: Band) -> str:
    """Return what a fetched band's column is called. Its error has ``_err`` added."""
    return f"ps1_{band.filter}_mag" if band.survey == "ps1" else f"irac{band.filter}_mag"


def _start(table: Table, survey: str, columns: Columns = None) -> Table:
    ra, dec = require_positions(table, columns)
    out = Table()
    out["ra"] = measured(ra, u.deg, "Right ascension, ICRS", "pos.eq.ra;meta.main")
    out["dec"] = measured(dec, u.deg, "Declination, ICRS", "pos.eq.dec;meta.main")
    if name := id_column(table):
        values, mask = plain(table[name])
        out[f"{survey}_id"] = MaskedColumn(
            values, mask=mask.copy(), description=f"The survey's {name}", meta={"ucd": "meta.id"}
        )
    return out


def _add_bands(out: Table, table: Table, bands: tuple[Band, ...], columns: Columns) -> None:
    for where in require_bands(table, find_columns(table, columns, bands=bands), bands).values():
        band, (mag, err) = where.band, read_band(table, where)
        what = (
            f"Pan-STARRS1 {band.label} PSF magnitude, AB"
            if band.survey == "ps1"
            else f"IRAC {band.label} magnitude, Vega"
        )
        name, ucd = band_column_name(band), f"phot.mag;em.{_BAND_UCDS[band.filter]}"
        out[name] = measured(mag, u.mag, what, ucd)
        out[f"{name}_err"] = measured(err, u.mag, f"Error of {name}", f"stat.error;{ucd}")


def spitzer_sources(table: Table, columns: Columns = None) -> Table:
    """Read a Spitzer table."""
    out = _start(table, "spitzer", columns)
    _add_bands(out, table, IRAC_BANDS, columns)
    return out


def ps1_sources(table: Table) -> Table:
    """Read a Pan-STARRS table, without the single detections."""
    out = _start(table, "ps1")
    _add_bands(out, table, PS1_BANDS, None)
    for name in table.colnames:
        if simple(name) in ("ndetections", "nd"):
            return out[numbers(table[name], name) >= MIN_DETECTIONS]
    return out


def gaia_sources(table: Table) -> Table:
    """Read a Gaia table."""
    out, column_map = _start(table, "gaia"), gaia_columns(table)
    require_astrometry(table, column_map)
    for key, (name, unit, description, ucd) in _GAIA.items():
        out[name] = measured(read_quantity(table, column_map.quantities, key), unit, description, ucd)
        if key in QUANTITIES:
            errors = read_quantity(table, column_map.quantities, f"{key}_err")
            out[f"{name}_error"] = measured(errors, unit, f"Error of {name}", f"stat.error;{ucd}")
    for band in GAIA_BANDS:
        values, about = gaia_magnitude(table, column_map, band.name), f"Gaia {band.filter} magnitude"
        out[f"gaia_phot_{band.filter.lower()}_mean_mag"] = measured(values, u.mag, about, "phot.mag;em.opt")
    return out


def distinct(sources: Table) -> Table:
    """Keep one of each row that came in several tiles, in an order that doesn't depend on the tiling."""
    keys = [
        sources[name].filled()
        for name in sources.colnames
        if name in ("ra", "dec") or name.endswith(("_id", "irac1_mag"))
    ]
    keys = [np.nan_to_num(key) if key.dtype.kind == "f" else key for key in map(np.asarray, keys)]
    order = np.lexsort(keys)
    is_first = np.ones(len(order), bool)
    is_first[1:] = np.any([key[order][1:] != key[order][:-1] for key in keys], axis=0)
    return sources[order[is_first]]
