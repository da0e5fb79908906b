"""Put a survey's table, from an archive or from the user, into one form: ``ra``, ``dec`` and our own columns."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from astropy import units as u
from astropy.table import Column, MaskedColumn, Table, vstack

from ..columns.column_map import BandColumn, ColumnMap
from ..columns.find import find_columns, require_bands
from ..columns.names import simple
from ..errors import ColumnError, listed
from ..hints import Columns, Floats, Surveys, Systems
from ..photometry.extract import extract, read_measurements, read_quantity
from ..photometry.quality import flagged
from ..photometry.shape import read_shape
from ..sky.astrometry import GAIA_KEYS, QUANTITIES, require_astrometry
from ..sky.match import Positions
from ..sky.positions import require_positions
from ..surveys.archives import FAINT_DETECTION, FAINT_LIMIT, Archive, Route
from ..surveys.quality import Verdict
from ..surveys.records import SYSTEM_NAMES, Band
from ..surveys.registry import bands_named
from ..values import id_column, measured, numbers, plain, texts, unit_of


class GaiaColumn(NamedTuple):
    """What one of Gaia's quantities is called and described as in a fetched table."""

    name: str
    unit: u.UnitBase | None
    description: str
    ucd: str


#: By the key of the quantity.
GAIA_COLUMNS = {
    "pmra": GaiaColumn("gaia_pmra", u.mas / u.yr, "Proper motion in RA, times cos Dec", "pos.pm;pos.eq.ra"),
    "pmdec": GaiaColumn("gaia_pmdec", u.mas / u.yr, "Proper motion in Dec", "pos.pm;pos.eq.dec"),
    "parallax": GaiaColumn("gaia_parallax", u.mas, "Parallax", "pos.parallax"),
    "excess_noise": GaiaColumn("gaia_astrometric_excess_noise", u.mas, "Astrometric excess noise", "stat.value"),
    "ruwe": GaiaColumn("gaia_ruwe", None, "Renormalised unit weight error", "stat.fit.goodness"),
    "epoch": GaiaColumn("gaia_ref_epoch", u.yr, "The year of Gaia's position, which shows its release", "time.epoch"),
}
# The names that astronomers know these surveys' columns by. Any other band's name says its system too.
_NAMES = {
    "ps1": "ps1_{filter}_mag",
    "irac": "irac{filter}_mag",
    "mips": "mips{filter}_mag",
    "gaia": "gaia_phot_{lower}_mean_mag",
    "2mass": "twomass_{filter}_vegamag",
}
#: What follows a band's name in those of its columns: the magnitude, its error, and the mark of an upper limit.
BAND_ENDINGS = ("", "_err", "_lim")
# Pan-STARRS's blank.
_BLANK = -999
# The UCD word of a band that is bluer than so many micron.
_UCD_WORDS = (
    (0.4, "opt.U"), (0.5, "opt.B"), (0.6, "opt.V"), (0.75, "opt.R"), (1.0, "opt.I"), (1.5, "IR.J"), (2.0, "IR.H"),
    (3.0, "IR.K"), (4.0, "IR.3-4um"), (8.0, "IR.4-8um"), (15.0, "IR.8-15um"), (np.inf, "IR.15-30um"),
)  # fmt: skip


def band_column_name(band: Band, dereddened: bool = False) -> str:
    """Return what a fetched band's column is called, which alone says how to read it."""
    form = _NAMES.get(band.survey, "{survey}_{filter}_{system}mag")
    name = form.format(survey=band.survey, filter=band.filter, lower=band.filter.lower(), system=band.system)
    return f"{name}_dered" if dereddened else name


def diagnostics_in(archive: Archive, sources: Table) -> list[str]:
    """Return the columns of quality and shape that sources have."""
    known = [f"{archive.key}_{name}" for name in archive.diagnostics]
    return [name for name in sources.colnames if name in known or name.endswith("_extended")]


def bands_of(archive: Archive) -> tuple[Band, ...]:
    """Return the bands that an archive has."""
    return bands_named(" ".join(archive.bands))


def positions_of(sources: Table) -> Positions:
    """Return the RA and Dec of sources."""
    return np.asarray(sources["ra"]), np.asarray(sources["dec"])


def read_route(archive: Archive, route: Route, answer: Table) -> Table:
    """Read an answer by the columns of its record, and refuse one that lacks any."""
    theirs = {name.lower(): name for name in answer.colnames}
    table = Table()
    for name in archive.columns:
        spellings = [*route.names.get(name, "").split(), name]
        if found := next((theirs[one.lower()] for one in spellings if one.lower() in theirs), None):
            # The record says what a column is, so its description and UCD are left behind.
            values, mask = plain(answer[found])
            table[name] = MaskedColumn(values, mask=mask.copy(), unit=unit_of(answer[found]))
    if absent := [name for name in archive.required if name not in table.colnames]:
        raise ColumnError(f"It lacks {listed(absent)}, and has {listed(answer.colnames, 30)}.", columns=absent)
    named = dict(zip(("ra", "dec"), archive.position, strict=True))
    for band, (value, error) in archive.bands.items():
        named |= {key: name for key, name in ((band, value), (f"{band}_err", error)) if name in table.colnames}
    for name in (name for band, pair in archive.bands.items() for name in pair if name in table.colnames):
        if table[name].unit is None:
            table[name].unit = archive.unit
    _fill_faint(table, archive)
    return read_sources(table, archive, named, bands=bands_of(archive))


def _fill_faint(table: Table, archive: Archive) -> None:
    """Move the faint fluxes and the upper limits into their bands' own columns, whose unit they share."""
    for band, faint in archive.faint.items():
        value, error = archive.bands[band]
        if {value, error, *faint} <= set(table.colnames):
            kind = numbers(table[faint.kind], faint.kind)
            is_faint, is_limit = kind == FAINT_DETECTION, kind == FAINT_LIMIT
            table[value][is_faint], table[error][is_faint] = table[faint.value][is_faint], table[faint.error][is_faint]
            table[value][is_limit], table[f"{value}_lim"] = table[faint.limit][is_limit], is_limit
        table.remove_columns([name for name in faint if name in table.colnames])


def no_sources(archive: Archive) -> Table:
    """Return a table with an archive's columns and no rows."""
    empty = Table([Column([], name, int if name == archive.identifier else float) for name in archive.required])
    return read_route(archive, archive.routes[0], empty)


def read_sources(
    table: Table,
    archive: Archive,
    columns: Columns = None,
    survey: Surveys = None,
    system: Systems = None,
    *,
    bands: Sequence[Band] = (),
    required: Sequence[Band] = (),
) -> Table:
    """Read a table that is an archive's, or stands in for it: only `bands`, or else any that are known."""
    quantities = GAIA_KEYS if archive.has_astrometry else ()
    column_map = find_columns(table, columns, survey, system, bands=bands, quantities=quantities)
    if absent := [band.label for band in required if band.name not in column_map.bands]:
        raise ColumnError(f"It lacks {listed(absent)}, and has {listed(table.colnames, 30)}.")
    ra, dec = require_positions(table, columns)
    out = Table()
    out["ra"] = measured(ra, u.deg, "Right ascension, ICRS", "pos.eq.ra;meta.main")
    out["dec"] = measured(dec, u.deg, "Declination, ICRS", "pos.eq.dec;meta.main")
    if name := archive.identifier if archive.identifier in table.colnames else id_column(table):
        out[f"{archive.key}_id"] = _identifiers(table[name], f"The source's name in {archive.name}")
    if archive.has_astrometry:
        _add_astrometry(out, table, column_map)
    for where in (column_map.bands if archive.has_astrometry else require_bands(table, column_map, bands)).values():
        _add_band(out, table, where)
    if not set(archive.bands).isdisjoint(column_map.bands):
        _add_diagnostics(out, table, archive)
    elif column_map.shapes:
        _add_shape(out, table, column_map)
    counts = ~flagged(table, column_map.flags, Verdict.BAD_SOURCE)
    if archive.minimum and (name := _spelled(table, archive, archive.minimum[0])):
        counts &= numbers(table[name], name) >= archive.minimum[1]
    return out if counts.all() else out[counts]


def _spelled(table: Table, archive: Archive, column: str) -> str | None:
    """Return a table's name for one of an archive's columns, if it has it as any route spells it."""
    spellings = {simple(one) for route in archive.routes for one in route.names.get(column, column).split()}
    return next((name for name in table.colnames if simple(name) in spellings), None)


def _identifiers(column: Column, description: str) -> MaskedColumn:
    values, mask = plain(column)
    if values.dtype.kind in "UO":  # as bytes, a million names take a quarter of the memory
        values = np.char.encode(texts(column), "utf-8")
    return MaskedColumn(values, mask=mask.copy(), description=description, meta={"ucd": "meta.id"})


def _as_precise_as(column: Column, values: Floats) -> Floats:
    """Keep single precision where the archive has no more, which halves a large field's memory."""
    return values.astype(np.float32) if column.dtype.kind == "f" and column.dtype.itemsize == 4 else values


def _add_band(out: Table, table: Table, where: BandColumn) -> None:
    band, column, (mag, err, limit) = where.band, table[where.column], read_measurements(table, where)
    name = band_column_name(band, where.dereddened)
    ucd = "phot.mag;em." + next(word for micron, word in _UCD_WORDS if (band.wavelength or 0) < micron)
    about = f"{band.name} magnitude, {SYSTEM_NAMES[str(band.system)]}"
    if where.dereddened:
        about += ", dereddened"
    is_limit = np.isfinite(limit)
    out[name] = measured(_as_precise_as(column, np.where(is_limit, limit, mag)), u.mag, about, ucd)
    # In some surveys a blank error marks a limit, so an error column is not made up.
    if where.error or where.flux:
        out[f"{name}_err"] = measured(_as_precise_as(column, err), u.mag, f"Error of {name}", f"stat.error;{ucd}")
    if is_limit.any():
        about = f"The source is not detected, and is fainter than {name}"
        out[f"{name}_lim"] = MaskedColumn(is_limit, description=about, meta={"ucd": "meta.code.error"})


def _add_diagnostics(out: Table, table: Table, archive: Archive) -> None:
    """Keep the survey's own columns of quality and shape, each in one type whatever the route."""
    for column in archive.diagnostics:
        if name := _spelled(table, archive, column):
            values, mask = plain(table[name])
            if values.dtype.kind in "SUO":
                values = texts(table[name]).astype(bytes)
            else:
                mask, values = mask | (values == _BLANK), values.astype("f4" if values.dtype.kind == "f" else "i4")
            about = f"{archive.name}'s {column}"
            out[f"{archive.key}_{column}"] = MaskedColumn(values, mask=mask.copy(), description=about)


def _add_shape(out: Table, table: Table, column_map: ColumnMap) -> None:
    """Sum up another survey's shapes in one column. It is named for the fullest band, which gives its resolution."""
    stars = extract(table, [where.band for where in column_map.bands.values()], column_map.bands)
    band = stars.bands[np.isfinite(stars.mag).sum(axis=0).argmax()]
    extended = read_shape(table, column_map, stars)["extended"]
    about = "From 0 to 1, how surely the source is broader than a star"
    out[f"{band.survey}_{band.filter}_extended"] = measured(extended, u.one, about, "src.class.starGalaxy")


def _add_astrometry(out: Table, table: Table, column_map: ColumnMap) -> None:
    require_astrometry(table, column_map)
    quantities = column_map.quantities
    for key, (name, unit, description, ucd) in GAIA_COLUMNS.items():
        is_motion = key in QUANTITIES
        if is_motion or key in quantities:
            out[name] = measured(read_quantity(table, quantities, key), unit, description, ucd)
        if is_motion:
            errors = read_quantity(table, quantities, f"{key}_err")
            out[f"{name}_error"] = measured(errors, unit, f"Error of {name}", f"stat.error;{ucd}")


def joined(parts: Sequence[Table]) -> Table:
    """Stack sources, with one of each row that came in several tiles, in an order that doesn't depend on the tiling."""
    identifiers = [name for name in parts[0].colnames if name.endswith("_id")]
    for name in identifiers:  # each catalogue has its own kind of id
        if len({part[name].dtype.kind for part in parts if name in part.colnames}) > 1:
            for part in (part for part in parts if name in part.colnames):
                part[name] = part[name].astype(bytes)
    sources = vstack(parts, metadata_conflicts="silent") if len(parts) > 1 else parts[0]
    names = [name for name in ("dec", "ra", *identifiers, "irac1_mag") if name in sources.colnames]
    keys = [np.asarray(np.ma.filled(sources[name])) for name in names]
    keys = [np.nan_to_num(key) if key.dtype.kind == "f" else key for key in keys]
    order = np.lexsort(keys[::-1])
    is_new = np.zeros(len(order), bool)
    is_new[:1] = True
    for key in keys:
        ordered = key[order]
        is_new[1:] |= ordered[1:] != ordered[:-1]
    return sources[order[is_new]]
