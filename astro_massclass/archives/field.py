"""A galaxy's field: where it is, which sources are its rows, and what Gaia says of its foreground."""

from __future__ import annotations

import difflib
from dataclasses import dataclass

import numpy as np
from astropy import log
from astropy import units as u
from astropy.coordinates import SkyCoord
from astropy.coordinates.name_resolve import NameResolveError
from astropy.table import Table, vstack
from astropy.utils.data import conf as data_conf

from ..config import conf
from ..errors import ArchiveError, ColumnError, MassclassError
from ..sky.foreground import fit_foreground
from ..sky.geometry import Ellipse, degrees, separation
from ..sky.positions import parse_position
from ..sky.registry import GALAXIES, Galaxy, galaxy_named, hosts
from ..surveys.archives import PS1, SPITZER
from ..surveys.registry import bands_named
from .area import Area
from .attach import counterparts
from .completion import Completion
from .fetch import MAX_POSITIONS
from .sources import band_column_name, joined, positions_of
from .supply import GAIA_MARGIN, Supply
from .tiles import Tile

#: In degrees, without a cut in magnitude. M31 needs 2.4.
MAX_RADIUS = 3.0
#: In degrees, with one. The LMC needs 8.6.
MAX_RADIUS_IF_CUT = 10.0
#: For a target that the registry doesn't have.
DEFAULT_RADIUS = 5 * u.arcmin
# Gaia's field reaches this many semi-major axes, so that there is foreground around the galaxy.
_FIELD_AXES = 1.5
# And at least this many degrees, so that there is enough of it to fit.
_SMALLEST_FIELD = 0.17
# Within this many Mpc, which takes in the Clouds, the surveys hold millions of a galaxy's ordinary stars.
_RESOLVED_WITHIN = 0.2
# The absolute G at which such a galaxy is cut: about that of a B1 dwarf, and of the faintest Wolf-Rayet stars.
_LUMINOUS = -3.0
# Gaia is fetched this many magnitudes beyond a cut, to show the neighbours that blend with a star.
_NEIGHBOURS = 1.0
(_G,) = bands_named("gaia.G")


@dataclass(frozen=True)
class SkyField:
    """A piece of sky. Sources within `radius` degrees, and brighter than any `max_mag` in Gaia's G, are classified.

    `body` sets the foreground apart.
    """

    name: str
    radius: float
    body: Ellipse
    galaxy: Galaxy | None
    max_mag: float | None = None

    @property
    def area(self) -> Area:
        """The field itself."""
        return Area(Tile.field(*self.body.position, self.radius))

    @property
    def gaia_radius(self) -> float:
        """That of the field and its surroundings. A part of a Cloud is asked for alone."""
        body = _FIELD_AXES * self.body.shape[0] if self.max_mag is None else 0
        return max(self.radius + GAIA_MARGIN, min(body, MAX_RADIUS), _SMALLEST_FIELD)

    def within(self, sources: Table) -> Table:
        """Return those of a survey's sources that lie in the field."""
        return self.area.keep(sources)


def find_field(
    target: str | SkyCoord, radius: u.Quantity | str | None = None, max_mag: float | bool | None = None
) -> SkyField:
    """Return the field of a registry galaxy, of any other name, or of a centre. See `classify_galaxy`."""
    galaxy = galaxy_named(target) if isinstance(target, str) else None
    if radius is None:
        radius = galaxy.radius * u.deg if galaxy else DEFAULT_RADIUS
    size = degrees(radius, "The radius")
    if not 0 < size <= MAX_RADIUS_IF_CUT:
        raise _too_wide(size)
    if galaxy:
        name, body = galaxy.name, galaxy.ellipse
    else:
        centre = _resolved(target) if isinstance(target, str) else target
        if not isinstance(centre, SkyCoord) or not centre.isscalar:
            raise MassclassError("The target must be a galaxy's name, or one centre as text or as a SkyCoord.")
        body = Ellipse(centre, size * u.deg, size * u.deg)
        name = target if isinstance(target, str) else "{:.4f} {:+.4f}".format(*body.position)
        (host,) = hosts(*np.transpose([body.position]))
        galaxy = GALAXIES[host] if host >= 0 else None
    field = SkyField(name, size, body, galaxy, _cut(galaxy, max_mag))
    if field.max_mag is None and size > MAX_RADIUS:
        raise _too_wide(size)
    return field


def _too_wide(size: float) -> MassclassError:
    return MassclassError(
        f"The radius must lie above 0 and up to {MAX_RADIUS:g} degrees, or {MAX_RADIUS_IF_CUT:g} with a cut in "
        f"magnitude (--max-mag), not at {size:g}."
    )


def _cut(galaxy: Galaxy | None, max_mag: float | bool | None) -> float | None:
    if max_mag is None and galaxy and galaxy.mpc < _RESOLVED_WITHIN:
        return round(galaxy.distmod + _LUMINOUS + (_G.extinction or 0) * galaxy.ebv, 1)
    if max_mag is None or max_mag is False:
        return None
    try:
        value = float(u.Quantity(max_mag, u.mag).value)
    except (TypeError, ValueError):
        value = np.nan
    if max_mag is True or not 0 < value < 30:
        raise MassclassError(f"max_mag must be an apparent magnitude in Gaia's G, such as 16, not {max_mag}.")
    return value


def _resolved(name: str) -> SkyCoord:
    try:
        position = parse_position(name)
    except ColumnError as error:
        raise MassclassError(f"'{name}' is no position. Write '152.75 -4.69' or '10:11:01 -04:41:34'.") from error
    if position:
        return SkyCoord(*position, unit="deg")
    try:
        with data_conf.set_temp("remote_timeout", conf.timeout):
            return SkyCoord.from_name(name, cache=True)
    except NameResolveError as error:
        close = difflib.get_close_matches(name, [galaxy.name for galaxy in GALAXIES], 1, 0.8)
        raise MassclassError(
            f"'{name}' is none of the {len(GALAXIES)} registry galaxies, and the name resolver (Sesame) doesn't know "
            "it or can't be reached. Check the spelling, or give a centre such as '152.75 -4.69' and a radius."
            + (f" The registry has {close[0]}." if close else "")
        ) from error


def gaia_field(field: SkyField, supply: Supply) -> Table:
    """Return Gaia's sources in and around a field."""
    deepest = None if field.max_mag is None else round(field.max_mag + _NEIGHBOURS, 3)
    return supply.sources(supply.gaia, Area(Tile.field(*field.body.position, field.gaia_radius), max_mag=deepest))


def fetch_field(field: SkyField, supply: Supply) -> Table:
    """Return a field's sources, with every survey matched to them and the foreground flagged."""
    at_hand: dict[str, Table] = {}
    gaia, is_own = supply.gaia, SPITZER.key in supply.own
    completion = Completion(_rows(field, supply, at_hand), supply)
    completion.at_hand, completion.host = at_hand, field.galaxy
    # The user's own rows may be fainter than a cut, so Gaia is then asked around each of them.
    if gaia.key not in supply.left_out and completion.needs_astrometry and not (is_own and field.max_mag):
        stars = at_hand[gaia.key] if gaia.key in at_hand else gaia_field(field, supply)
        supply.fetcher.options.progress.report("Fitting the foreground")
        fit = fit_foreground(stars, field.body)
        completion.limits, completion.table.meta["MC_FGFIT"] = fit.limits, str(fit)
        if not supply.fetcher.options.quiet:
            log.info(str(fit))
        ra, dec = completion.positions
        beyond = separation(ra, dec, *field.body.position) > field.gaia_radius - GAIA_MARGIN
        if is_own and gaia.key not in supply.own and beyond.any():
            stars = joined([stars, supply.near(gaia, (ra[beyond], dec[beyond]))])
        at_hand[gaia.key] = stars
        del stars, fit
    completion.run()
    completion.table.meta.setdefault("name", field.name)
    return completion.table


def _rows(field: SkyField, supply: Supply, at_hand: dict[str, Table]) -> Table:
    """Return the table that the other surveys are matched to. What is fetched on the way is put `at_hand`."""
    table: Table | None = None
    if SPITZER.key in supply.own:
        supply.own_sources(SPITZER)
        table = supply.own[SPITZER.key].copy()
    elif field.max_mag is not None:
        return _luminous(field, supply, at_hand)
    elif field.galaxy and SPITZER.key not in supply.left_out:
        table = supply.catalogue(field.galaxy, field.area)
    if table is None:
        return _union(field, supply, at_hand)
    supply.left_out.add(SPITZER.key)
    return table


def _luminous(field: SkyField, supply: Supply, at_hand: dict[str, Table]) -> Table:
    if supply.gaia.key in supply.left_out:
        raise MassclassError(f"{field.name} is cut in Gaia's G, which needs Gaia. Give --max-mag none and a --radius.")
    at_hand[supply.gaia.key] = gaia_field(field, supply)
    stars = field.within(at_hand[supply.gaia.key])
    magnitudes = stars[band_column_name(_G)] if band_column_name(_G) in stars.colnames else np.full(len(stars), np.nan)
    return _checked(field, stars["ra", "dec"][np.ma.filled(magnitudes, np.nan) < field.max_mag])


def _union(field: SkyField, supply: Supply, at_hand: dict[str, Table]) -> Table:
    """List every source of SEIP, Pan-STARRS and Gaia once. SEIP alone has few in discs, and none in most of the sky."""
    rows = Table({"ra": np.empty(0), "dec": np.empty(0)})
    for archive in (SPITZER, PS1, supply.gaia):
        is_beyond = field.body.position[1] + field.radius < archive.south and archive.key not in supply.own
        if archive.key in supply.left_out or is_beyond:
            continue
        if archive is supply.gaia:
            at_hand[archive.key] = gaia_field(field, supply)
        else:
            wider = Tile.field(*field.body.position, field.radius + archive.radius / 3600)
            at_hand[archive.key] = supply.sources(archive, Area(wider))
        sources = field.within(at_hand[archive.key])
        new = sources["ra", "dec"][~counterparts(positions_of(rows), archive, sources).claimed]
        rows = vstack([rows, new], metadata_conflicts="silent") if len(rows) else new
        if supply.only_seip and len(rows):
            break
    return _checked(field, rows)


def _checked(field: SkyField, rows: Table) -> Table:
    if not len(rows):
        raise ArchiveError(f"No survey has a source in {field.name}.", "Give a list of your own with --spitzer FILE.")
    if len(rows) > MAX_POSITIONS:
        raise MassclassError(
            f"{field.name} has {len(rows):,} sources, and at most {MAX_POSITIONS:,} are matched at a time. "
            "Give a smaller --radius, or a --max-mag."
        )
    return rows
