"""Complete a table of positions from the archives."""

from __future__ import annotations

import numpy as np
from astropy import log
from astropy import units as u
from astropy.table import Table, vstack

from ..config import conf
from ..errors import MassclassError
from ..hints import Columns
from ..io.values import numbers
from ..photometry.columns import find_columns
from ..sky.astrometry import M31_LIMITS, Limits, gaia_columns, measured_quantities, read_astrometry
from ..sky.match import RADIUS, Positions
from ..sky.positions import require_positions
from ..sky.registry import GALAXIES, hosts
from ..surveys.records import Band
from ..surveys.registry import MASSIVE_BANDS
from .attach import EARLIEST_EPOCH, GAIA_EPOCHS, attach
from .sources import IRAC_BANDS, PS1_BANDS, band_column_name, distinct, gaia_sources, ps1_sources, spitzer_sources
from .surveys import PS1_LIMIT, LocalCatalogue, Surveys, own_table
from .tiles import around

#: The most rows that are completed from the archives in one call.
MAX_POSITIONS = 5_000_000
#: Degrees around a position in which Gaia is searched: a star that moves 2 arcsec a year is still found.
GAIA_MARGIN = 33 / 3600
_MARGIN = 1.5 * RADIUS


def fetch_photometry(
    table: Table,
    columns: Columns = None,
    *,
    spitzer: LocalCatalogue = None,
    ps1: LocalCatalogue = None,
    gaia: LocalCatalogue = None,
    refresh: bool = False,
    quiet: bool = False,
) -> Table:
    """Return a table with the Spitzer and Pan-STARRS bands and the Gaia astrometry that it lacks.

    Every row is kept, in order. Matches are single ones within 1 arcsec; where one is ambiguous, that survey's
    columns stay empty and ``ambiguous_in`` names it. ``meta["MC_FETCH"]`` records services, tables, queries and dates.

    Parameters
    ----------
    table
        Has positions in degrees, in sexagesimal or as a SkyCoord column.
    columns
        As for `classify`; it may also name ``ra`` and ``dec``.
    spitzer, ps1, gaia
        A table or a file to use in place of that archive, or False to do without.
        ``spitzer="seip"`` asks IRSA's SEIP even in galaxies that have a catalogue in VizieR.
    refresh
        Ask the archives again, in place of the cache.
    quiet
        Show no progress.
    """
    if len(table) > MAX_POSITIONS:
        raise MassclassError(
            f"The table has {len(table):,} rows, and at most {MAX_POSITIONS:,} are fetched for at a time."
        )
    surveys, out, positions = Surveys(refresh, quiet), table.copy(), require_positions(table, columns)
    own_spitzer, own_ps1, own_gaia = own_table(spitzer), own_table(ps1), own_table(gaia)
    if not np.isfinite(positions[0]).any() and len(table):
        raise MassclassError("No row has a position, so there is nothing to fetch.")
    if ps1 is not False:
        add_ps1(out, positions, columns, surveys, own_ps1)
    if spitzer is not False and (names := _lacking(out, IRAC_BANDS, columns)):
        if own_spitzer is not None:
            sources = surveys.read_local("Spitzer", own_spitzer, spitzer_sources)
        else:
            sources = _spitzer_around(positions, surveys, spitzer == "seip")
        attach(out, positions, "spitzer", sources, names)
    if (
        gaia is not False
        and "mc_foreground" not in out.colnames
        and not measured_quantities(gaia_columns(out, columns))
    ):
        if own_gaia is not None:
            sources = surveys.read_local("Gaia", own_gaia, gaia_sources)
        else:
            sources = surveys.gaia(around(*positions, GAIA_MARGIN))
        add_gaia(out, positions, sources)
    surveys.record_provenance(out)
    return out


def _lacking(table: Table, bands: tuple[Band, ...], columns: Columns) -> dict[str, str]:
    """Map the fetched columns that a table needs to its names for them. A wholly empty column is filled."""
    found = find_columns(table, columns, bands=MASSIVE_BANDS).bands
    names: dict[str, str] = {}
    for band in bands:
        name, where = band_column_name(band), found.get(band.name)
        if where is None:
            names |= {name: name, f"{name}_err": f"{name}_err"}
        elif where.unit == u.mag and not where.limit and np.isnan(numbers(table[where.column], where.column)).all():
            names |= {name: where.column, f"{name}_err": where.error or f"{where.column}_err"}
    return names


def add_ps1(table: Table, positions: Positions, columns: Columns, surveys: Surveys, own: Table | None) -> None:
    """Add the Pan-STARRS bands that a table lacks."""
    if not (names := _lacking(table, PS1_BANDS, columns)):
        return
    ra, dec = positions
    if own is not None:
        sources = surveys.read_local("Pan-STARRS", own, ps1_sources)
    else:
        if south := np.sum(dec < PS1_LIMIT):
            log.warning(
                f"{south} of {len(dec)} positions lie south of Pan-STARRS (Dec {PS1_LIMIT:g}): "
                "expect no g, r, i, z or y there."
            )
        covered = dec > PS1_LIMIT - 1
        sources = surveys.ps1(around(ra[covered], dec[covered], _MARGIN))
    attach(table, positions, "ps1", sources, names)


def _spitzer_around(positions: Positions, surveys: Surveys, only_seip: bool) -> Table:
    ra, dec = positions
    has_catalogue = np.array([*(bool(g.spitzer or conf.spitzer_table) and not only_seip for g in GALAXIES), False])
    host = hosts(ra, dec)
    host[~has_catalogue[host]] = -1
    parts = [
        surveys.spitzer(around(ra[host == k], dec[host == k], _MARGIN), GALAXIES[k] if k >= 0 else None)
        for k in np.unique(host[np.isfinite(ra)]).tolist() or [-1]
    ]
    if len(parts) == 1:
        return parts[0]
    for part in parts:  # each catalogue has its own kind of id
        if "spitzer_id" in part.colnames:
            part["spitzer_id"] = part["spitzer_id"].astype(str)
    return distinct(vstack(parts, metadata_conflicts="silent"))


def add_gaia(table: Table, positions: Positions, sources: Table, limits: Limits = M31_LIMITS) -> None:
    """Add Gaia's columns, and ``mc_foreground`` by `limits`."""
    names = [name for name in sources.colnames if name not in ("ra", "dec", "gaia_id")]
    years = GAIA_EPOCHS[conf.gaia_release] - EARLIEST_EPOCH
    astrometry = read_astrometry(sources, gaia_columns(sources), conf.gaia_release)
    sources = sources.copy(copy_data=False)
    sources["mc_foreground"] = astrometry.foreground(limits)
    wanted = {name: name for name in (*names, "mc_foreground") if name not in table.colnames}
    attach(table, positions, "gaia", sources, wanted, years)
