"""From a galaxy's name to classes: archives, matching, foreground and the model."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from astropy import log
from astropy import units as u
from astropy.coordinates import SkyCoord
from astropy.coordinates.name_resolve import NameResolveError
from astropy.table import Table, vstack
from astropy.utils.data import conf as data_conf

from ..archives.fetch import GAIA_MARGIN, add_gaia, add_ps1
from ..archives.sources import distinct, gaia_sources, spitzer_sources
from ..archives.surveys import PS1_LIMIT, LocalCatalogue, Surveys, own_table
from ..archives.tiles import Tile, around
from ..config import conf
from ..errors import ArchiveError, MassclassError
from ..models.load import ModelLike
from ..models.model import Priors
from ..sky.foreground import fit_foreground
from ..sky.geometry import Ellipse, degrees, separation
from ..sky.positions import parse_position, require_positions
from ..sky.registry import GALAXIES, Galaxy, galaxy_named, hosts
from .classify import classify, fetchable_model

#: In degrees. M31, the largest galaxy of the registry, needs 2.4.
MAX_RADIUS = 3.0
DEFAULT_RADIUS = 5 * u.arcmin
# Gaia's field reaches this many semi-major axes, and degrees, so that there is foreground to fit.
_FIELD_AXES, _SMALLEST_FIELD = 1.5, 0.17


@dataclass(frozen=True)
class Field:
    """A piece of sky: sources within `radius` degrees are classified, and `body` sets the foreground apart."""

    name: str
    radius: float
    body: Ellipse
    galaxy: Galaxy | None

    @property
    def tile(self) -> Tile:
        """The field itself."""
        return Tile.field(*self.body.position, self.radius)

    @property
    def gaia_tile(self) -> Tile:
        """The field and its surroundings."""
        reach = max(self.radius + GAIA_MARGIN, _FIELD_AXES * self.body.shape[0], _SMALLEST_FIELD)
        return Tile.field(*self.body.position, reach)


def find_field(target: str | SkyCoord, radius: Any = None) -> Field:
    """Return the field of a registry galaxy, of any other name, or of a centre."""
    galaxy = galaxy_named(target) if isinstance(target, str) else None
    size = (
        galaxy.radius
        if galaxy and radius is None
        else degrees(DEFAULT_RADIUS if radius is None else radius, "The radius")
    )
    if not 0 < size <= MAX_RADIUS:
        raise MassclassError(f"The radius must lie above 0 and up to {MAX_RADIUS:g} degrees, not at {size:g}.")
    if galaxy:
        return Field(galaxy.name, size, galaxy.ellipse, galaxy)
    centre = _resolved(target) if isinstance(target, str) else target
    if not isinstance(centre, SkyCoord) or not centre.isscalar:
        raise MassclassError("The target must be a galaxy's name, or one centre as text or as a SkyCoord.")
    body = Ellipse(centre, size * u.deg, size * u.deg)
    ra, dec = body.position
    (host,) = hosts(np.array([ra]), np.array([dec]))
    return Field(
        target if isinstance(target, str) else f"{ra:.4f} {dec:+.4f}", size, body, GALAXIES[host] if host >= 0 else None
    )


def _resolved(name: str) -> SkyCoord:
    if position := parse_position(name):
        return SkyCoord(*position, unit="deg")
    try:
        with data_conf.set_temp("remote_timeout", conf.timeout):
            return SkyCoord.from_name(name, cache=True)
    except NameResolveError as error:
        cause = "doesn't know it" if "Unable to find" in str(error) else "can't be reached"
        raise MassclassError(
            f"'{name}' is none of the {len(GALAXIES)} registry galaxies, and the name resolver (Sesame) {cause}. "
            "Check the spelling, or give a centre such as '152.75 -4.69' and a radius."
        ) from error


def gaia_field(field: Field, surveys: Surveys, own: Table | None) -> Table:
    """Return Gaia's sources in and around a field."""
    return surveys.gaia([field.gaia_tile]) if own is None else surveys.read_local("Gaia", own, gaia_sources)


def classify_galaxy(
    target: str | SkyCoord,
    radius: Any = None,
    *,
    model: ModelLike = "massive",
    distance: Any = None,
    ebv: Any = None,
    priors: Priors = None,
    spitzer: LocalCatalogue = None,
    ps1: LocalCatalogue = None,
    gaia: LocalCatalogue = None,
    refresh: bool = False,
    quiet: bool = False,
) -> Table:
    """Classify a galaxy's Spitzer sources, with Pan-STARRS and Gaia matched to them and the foreground flagged.

    Parameters
    ----------
    target
        A registry galaxy, a name for astropy's resolver, or a centre: a SkyCoord, or text such as ``"152.75 -4.69"``.
    radius
        An angle. By default, the registry's, or else 5 arcmin.
    model, distance, ebv, priors
        As for `classify`.
    spitzer, ps1, gaia, refresh, quiet
        As for `fetch_photometry`. Your own Spitzer table is kept whole, with all its rows and columns.

    References
    ----------
    Maravelias et al. 2022, A&A 666, A122, section 2.
    """
    model = fetchable_model(model)
    if spitzer is False:
        raise MassclassError("Spitzer's sources are the base list. For positions of your own, use classify --fetch.")
    field, surveys = find_field(target, radius), Surveys(refresh, quiet)
    if field.galaxy and model.card["uses_distance"]:
        distance, ebv = field.galaxy.distmod if distance is None else distance, field.galaxy.ebv if ebv is None else ebv
    table, own_ps1, own_gaia = own_table(spitzer), own_table(ps1), own_table(gaia)
    if table is None:  # a mistake in the options shows before the archives are asked
        classify(Table({"irac1": []}), model, None, distance, ebv, priors, quiet=True)
    if ps1 is None:
        _check_coverage(field, is_fatal=table is None)

    if table is None:
        table = _spitzer_field(field, surveys, spitzer == "seip")
    else:
        surveys.read_local("Spitzer", table, spitzer_sources)
        table = table.copy()
    positions = require_positions(table)
    if ps1 is not False:
        add_ps1(table, positions, None, surveys, own_ps1)
    if gaia is not False:
        stars = gaia_field(field, surveys, own_gaia)
        fit = fit_foreground(stars, field.body, None, conf.gaia_release, None)
        beyond = separation(*positions, *field.body.position) > field.gaia_tile.radius - GAIA_MARGIN
        if own_gaia is None and beyond.any():
            more = surveys.gaia(around(positions[0][beyond], positions[1][beyond], GAIA_MARGIN))
            stars = distinct(vstack([stars, more], metadata_conflicts="silent"))
        add_gaia(table, positions, stars, fit.limits)
        table.meta["MC_FGFIT"] = str(fit)
        if not quiet:
            log.info(str(fit))
    table.meta.setdefault("name", field.name)
    surveys.record_provenance(table)
    return classify(table, model, None, distance, ebv, priors, quiet=quiet)


def _check_coverage(field: Field, is_fatal: bool) -> None:
    dec = field.body.position[1]
    if is_fatal and dec + field.radius < PS1_LIMIT:
        raise MassclassError(
            f"{field.name} lies south of Pan-STARRS (Dec {PS1_LIMIT:g}), and Spitzer's two bands alone give no class. "
            "Give photometry of your own in g, r, i, z or y with --ps1 FILE, or do without by --ps1 none."
        )
    if dec - field.radius < PS1_LIMIT:
        log.warning(f"{field.name} reaches south of Pan-STARRS (Dec {PS1_LIMIT:g}): expect no optical bands there.")


def _spitzer_field(field: Field, surveys: Surveys, only_seip: bool) -> Table:
    table = surveys.spitzer([field.tile], None if only_seip else field.galaxy)
    table = table[separation(np.asarray(table["ra"]), np.asarray(table["dec"]), *field.body.position) <= field.radius]
    if not len(table):
        asked = surveys.record[-1]
        raise ArchiveError(
            f"{field.name} lies outside the Spitzer survey: {asked['table']} at {asked['service']} has no source "
            "there. Give a list of your own with --spitzer FILE."
        )
    return table
