"""Try each route to each archive with a run's own queries, and say what differs from what the package expects."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from ..config import conf
from ..errors import ArchiveError, MassclassError, listed
from ..sky.registry import GALAXIES, Galaxy
from ..surveys.archives import (
    PS1,
    SPITZER,
    SPITZER_CATALOGUES,
    TAP_VIZIER,
    TWOMASS,
    VIZIER,
    WISE,
    Archive,
    Route,
    Service,
    gaia_archive,
)
from . import sdss
from .area import Area
from .client import FetchOptions
from .routes import ask_catalogue, ask_route, gaia_release, url_of
from .tiles import Tile

# In degrees: XMatch reaches no farther than 3 arcmin, and 2MASS has a few sources in that.
_RADIUS = 2.9 / 60
# Far apart, so that a query has several cones: Sextans A and B, which every survey covers, and a blank field.
_PLACES = ((152.7533, -4.6928), (150.0004, 5.3322), (182.7533, -4.6928))


def check_archives() -> Iterator[tuple[str, bool, str]]:
    """Yield, for each route, its name, whether it is as expected, and what was found. The cache is not read."""
    options = FetchOptions(refresh=True, quiet=True, retries=0)
    checks: dict[str, Callable[[], str]] = {}
    for archive in (gaia_archive(gaia_release(conf.gaia_table)), PS1, SPITZER, TWOMASS, WISE):
        for route in (route for route in archive.routes if url_of(route.service)):
            name = "SEIP" if archive is SPITZER else archive.name
            checks[f"{name} at {route.service.name}"] = partial(_route, archive, route, options)
    for catalogue in SPITZER_CATALOGUES:
        galaxies = [galaxy for galaxy in GALAXIES if galaxy.spitzer == catalogue]
        for service in (TAP_VIZIER, VIZIER):
            checks[f"{catalogue} at {service.name}"] = partial(_catalogue, galaxies, service, options)
    checks["SDSS"] = sdss.check
    for name, check in checks.items():
        try:
            found = True, check()
        except ArchiveError as error:
            found = False, error.problem
        except MassclassError as error:
            found = False, str(error)
        yield name, *found


def _route(archive: Archive, route: Route, options: FetchOptions) -> str:
    ra, dec = np.transpose(_PLACES)
    answer = ask_route(archive, route, Area.around((ra, dec), _RADIUS), options)
    if not answer.client.rows:
        raise answer.client.endpoint.error(f"has no sources of {answer.table} in Sextans A or B")
    # A cone with no sources was either lost or is empty, and asking for it alone shows which.
    for k in range(len(ra)):
        alone = Area.around((ra[[k]], dec[[k]]), _RADIUS)
        is_answered = any(len(alone.keep(part)) for part in answer.parts if len(part))
        if not is_answered and any(map(len, ask_route(archive, route, alone, options).parts)):
            raise answer.client.endpoint.error(
                f"lost a cone: it has sources at {ra[k]:g} {dec[k]:+g}, which it left out when asked for "
                f"{len(ra)} places at once. Until that is mended, run with --config max_cones=1"
            )
    notes = [f"{answer.table} gave {answer.client.rows} sources", f"up to {answer.client.row_limit:,} rows a query"]
    if route.service.takes_one_cone or answer.client.most_cones:
        notes.append("one cone at a time")
    given = {name.removeprefix(f"{archive.key}_") for part in answer.parts for name in part.colnames}
    if absent := [name for name in archive.diagnostics if name not in given and route.names.get(name, name)]:
        notes.append(f"without the quality and shape columns {listed(absent)}")
    return f"{', '.join(notes)}."


def _catalogue(galaxies: list[Galaxy], service: Service, options: FetchOptions) -> str:
    answers = {
        galaxy.name: ask_catalogue(galaxy, service, Area(Tile.field(galaxy.ra, galaxy.dec, _RADIUS)), options)
        for galaxy in galaxies
    }
    if absent := [name for name, answer in answers.items() if not answer.client.rows]:
        raise answers[absent[0]].client.endpoint.error(f"has no sources in {listed(absent)}")
    return f"{listed(dict.fromkeys(answer.table for answer in answers.values()))} gave sources in each galaxy."
