"""Try each archive, and say what differs from what the package expects."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

from astropy.table import Table

from ..config import conf
from ..errors import ArchiveError, MassclassError, listed
from ..sky.registry import GALAXIES, Galaxy, galaxy_named
from . import sdss, vizier
from .sources import gaia_sources, ps1_sources, spitzer_sources
from .surveys import gaia_selection, ps1_services, seip_selection
from .tap import Selection, Service, identifier
from .tiles import Tile


def check_archives() -> Iterator[tuple[str, bool, str]]:
    """Yield, for each service, its name, whether it is as expected, and what was found. The cache is not read."""
    checks: dict[str, Callable[[], str]] = {
        "Gaia": partial(
            _table, Service("Gaia", conf.gaia_url, refresh=True, use_jobs=True), gaia_selection(), gaia_sources
        ),
        **{
            service.name: partial(_table, service, selection, ps1_sources)
            for service, selection in ps1_services(refresh=True, quiet=True)
        },
        "SEIP": partial(_table, Service("IRSA", conf.irsa_url, refresh=True), seip_selection(), spitzer_sources),
    }
    if conf.spitzer_table:
        checks["VizieR"] = partial(_catalogue, conf.spitzer_table, [])
    else:
        for catalogue in dict.fromkeys(galaxy.spitzer for galaxy in GALAXIES if galaxy.spitzer):
            checks[f"VizieR {catalogue}"] = partial(
                _catalogue, catalogue, [g for g in GALAXIES if g.spitzer == catalogue]
            )
    checks["SDSS"] = sdss.check
    for name, check in checks.items():
        try:
            with conf.set_temp("retries", 0):
                found = True, check()
        except MassclassError as error:
            found = (
                False,
                str(error).replace(" 'massclass check-archives' tests the settings.", "").partition(" Try again")[0],
            )
        yield name, *found


def _table(service: Service, selection: Selection, read: Callable[[Table], Table]) -> str:
    sample = service.whole_answer(f"SELECT TOP 1 * FROM {identifier(selection.table, dots=True)}")
    present = {name.lower() for name in sample.colnames}
    if absent := [name for name in selection.columns if name.lower() not in present]:
        raise MassclassError(f"{service}: the table {selection.table} lacks the columns {listed(absent)}.")
    galaxy = galaxy_named("Sextans A")
    assert galaxy is not None
    cones = [Tile.field(galaxy.ra, galaxy.dec, galaxy.radius), Tile.field(galaxy.ra + 30, galaxy.dec, 0.001)]
    if not len(read(service.whole_answer(selection.query(cones[:1], top=5)))):
        raise MassclassError(f"{service}: the table {selection.table} has no sources in {galaxy.name}.")
    try:
        service.whole_answer(selection.query(cones[: conf.max_cones], top=5))
    except ArchiveError as error:
        raise MassclassError(f"Set max_cones to 1: one cone in a query works, but two don't. {error}") from error
    return f"{selection.table} has the columns and units expected, and answers cone searches."


def _catalogue(catalogue: str, galaxies: list[Galaxy]) -> str:
    service = Service("VizieR", conf.vizier_url, refresh=True)
    tables = vizier.photometry_tables(service, catalogue)
    service.refresh = False  # the answers above are fresh, and each galaxy would ask for them again
    found = {g.name: vizier.discover(service, catalogue, Tile.field(g.ra, g.dec, g.radius)) for g in galaxies}
    if absent := [name for name, selection in found.items() if selection is None]:
        raise MassclassError(
            f"{service}: {listed(tables)} has no sources in {listed(absent)}, for which SEIP will be asked."
        )
    return f"{listed(tables)} has positions and both bands."
