"""Put a survey's table, from an archive or from the user, into one form: ``ra``, ``dec`` and our own columns."""

from __future__ import annotations

import numpy as np
from astropy import units as u
from astropy.table import MaskedColumn, Table

from ..errors import ColumnError, listed
from ..hints import Columns
from ..io.values import id_column, measured, numbers, plain
from ..photometry.bands import MASSIVE_BANDS
from ..photometry.extract import read_band, require_bands
from ..photometry.names import simple
from ..sky.astrometry import QUANTITIES, astrometry_column, astrometry_pairs, read_quantity
from ..sky.positions import require_positions
from ..surveys.records import Band

PS1_BANDS, IRAC_BANDS = MASSIVE_BANDS[:5], MASSIVE_BANDS[5:]
#: Pan-STARRS sources seen fewer times than this are mostly artefacts.
MIN_DETECTIONS = 2

_BAND_UCDS = {
    "g": "opt.B",
    "r": "opt.R",
    "i": "opt.I",
    "z": "opt.I",
    "y": "opt.I",
    "irac1": "IR.3-4um",
    "irac2": "IR.4-8um",
}
_GAIA = {
    "pmra": ("gaia_pmra", u.mas / u.yr, "Proper motion in RA, times cos Dec", "pos.pm;pos.eq.ra"),
    "pmdec": ("gaia_pmdec", u.mas / u.yr, "Proper motion in Dec", "pos.pm;pos.eq.dec"),
    "parallax": ("gaia_parallax", u.mas, "Parallax", "pos.parallax"),
    "noise": ("gaia_astrometric_excess_noise", u.mas, "Astrometric excess noise", "stat.value"),
    "g": ("gaia_phot_g_mean_mag", u.mag, "Gaia G magnitude", "phot.mag;em.opt"),
    "bp": ("gaia_phot_bp_mean_mag", u.mag, "Gaia BP magnitude", "phot.mag;em.opt"),
    "rp": ("gaia_phot_rp_mean_mag", u.mag, "Gaia RP magnitude", "phot.mag;em.opt"),
}


def band_column_name(band: Band) -> str:
    """Return what a fetched band's column is called. Its error has ``_err`` added."""
    return f"ps1_{band.name}_mag" if band.survey == "ps1" else f"{band.name}_mag"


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
    for where in require_bands(table, bands, columns).values():
        band, (mag, err) = where.band, read_band(table, where)
        what = (
            f"Pan-STARRS1 {band.label} PSF magnitude, AB"
            if band.survey == "ps1"
            else f"IRAC {band.label} magnitude, Vega"
        )
        name, ucd = band_column_name(band), f"phot.mag;em.{_BAND_UCDS[band.name]}"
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
    out, pairs = _start(table, "gaia"), astrometry_pairs(table)
    if not pairs:
        raise ColumnError(
            f"A Gaia table needs pmra, pmdec or parallax with its error. This has: {listed(table.colnames)}."
        )
    for key, (name, unit, description, ucd) in _GAIA.items():
        value, error = pairs.get(key, (None, None)) if key in QUANTITIES else (astrometry_column(table, key), None)
        out[name] = measured(read_quantity(table, value, key), unit, description, ucd)
        if key in QUANTITIES:
            out[f"{name}_error"] = measured(
                read_quantity(table, error, key), unit, f"Error of {name}", f"stat.error;{ucd}"
            )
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
