"""Get a survey's sources by the first of its routes that works, and record which that was."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from astropy import log
from astropy.table import Table

from ..config import conf
from ..errors import ArchiveError, QueryError
from ..sky.registry import Galaxy
from ..surveys.archives import (
    GAIA_RELEASES,
    SPITZER,
    SPITZER_CATALOGUES,
    TAP_VIZIER,
    VIZIER,
    XMATCH,
    Archive,
    GaiaRelease,
    Route,
    Service,
    SpitzerCatalogue,
)
from .area import Area
from .client import FetchOptions, NotCached, Selection
from .discovery import discover, named_tables
from .record import Fetched
from .sources import joined, no_sources, read_route
from .tap import TapClient
from .tiles import Tile
from .vizier import VizierClient, XMatchClient

# Characters of queries that a result's metadata keeps for each table.
_MOST_RECORDED = 200_000

AnyClient = TapClient | VizierClient | XMatchClient


@dataclass(frozen=True)
class Answer:
    """What a route gave."""

    client: AnyClient
    table: str
    parts: list[Table]


def url_of(service: Service) -> str | None:
    """Return a service's URL; None if it lies beside another that the user has moved."""
    url = str(getattr(conf, service.setting))
    if not service.beside:
        return url
    root, _, last = url.rstrip("/").rpartition("/")
    return f"{root}/{service.beside[1]}" if last == service.beside[0] else None


def connect(survey: str, service: Service, options: FetchOptions) -> AnyClient:
    """Return a client for a service."""
    kinds: dict[str, type[AnyClient]] = {"TAP": TapClient, "ASU": VizierClient, "XMatch": XMatchClient}
    return kinds[service.protocol](survey, service, url_of(service) or "", options)


def table_of(route: Route) -> str:
    """Return the name of a route's table."""
    return str(getattr(conf, route.setting)) if route.setting else route.table


def gaia_release(table: str = "") -> GaiaRelease:
    """Return the release that a table's name shows, or else that of the setting ``gaia_release``."""
    named = re.search(r"gaia_?(?:e?dr)?_?(\d)|dr(\d)", table, re.IGNORECASE)
    name = f"DR{named[1] or named[2]}" if named else ""
    return GAIA_RELEASES[name if name in GAIA_RELEASES else conf.gaia_release]


def selection_of(archive: Archive, route: Route, max_mag: float | None = None, optional: bool = True) -> Selection:
    """Return what a route is asked for, with or without the `optional` columns."""

    def theirs(name: str) -> str:
        return route.names.get(name, name).partition(" ")[0]

    wanted = archive.columns if optional else {archive.identifier, *archive.required}
    names = [name for name in archive.columns if name in wanted and theirs(name)]
    conditions = [(theirs(archive.minimum[0]), ">=", archive.minimum[1])] if archive.minimum else []
    if max_mag is not None:
        conditions.append((theirs(next(iter(archive.bands.values()))[0]), "<", max_mag))
    density = archive.density if max_mag is None else 0
    read = partial(read_route, archive, route)
    return Selection(table_of(route), tuple(map(theirs, names)), read, tuple(conditions), density, archive.south)


def ask(client: AnyClient, selection: Selection, area: Area) -> Answer:
    """Ask one service for all of an area."""
    if isinstance(client, XMatchClient):
        return Answer(client, selection.table, client.sources(selection, area.uploads(), area.keep))
    return Answer(client, selection.table, client.sources(selection, area.cones(client.service), area.keep))


def ask_route(archive: Archive, route: Route, area: Area, options: FetchOptions) -> Answer:
    """Ask one route of an archive. If it refuses, the optional columns are left out."""
    selection, lesser = (selection_of(archive, route, area.max_mag, optional) for optional in (True, False))
    try:
        return ask(connect(archive.name, route.service, options), selection, area)
    except (QueryError, NotCached):
        if lesser.columns == selection.columns or route.service == XMATCH:  # which is sent no columns
            raise
    return ask(connect(archive.name, route.service, options), lesser, area)


def ask_catalogue(galaxy: Galaxy, service: Service, area: Area, options: FetchOptions) -> Answer:
    """Ask one service for a galaxy's Spitzer catalogue. XMatch can't list tables, so VizieR does that for it."""
    client = connect(SPITZER.name, service, options)
    guide = connect(SPITZER.name, VIZIER, options) if isinstance(client, XMatchClient) else client
    assert not isinstance(guide, XMatchClient)
    preferences = SPITZER_CATALOGUES.get(galaxy.spitzer or "", SpitzerCatalogue())
    # The middle of a galaxy is enough to show which tables cover it.
    middle = Tile.field(galaxy.ra, galaxy.dec, min(galaxy.radius, conf.tile_radius))
    options.progress.report(SPITZER.name)
    if not (selection := discover(guide, galaxy.spitzer, preferences, middle)):
        return Answer(client, galaxy.spitzer or conf.spitzer_table, [])
    guide.confirm()
    return ask(client, selection, area)


@dataclass
class Fetcher:
    """Fetches sources in the form of `sources`, and keeps a `record` of where they came from."""

    options: FetchOptions = field(default_factory=FetchOptions)
    record: list[Fetched] = field(default_factory=list)

    def sources(self, archive: Archive, area: Area) -> tuple[Table, str]:
        """Return an archive's sources in an area, and the table that they came from."""
        if area.is_empty:
            return no_sources(archive), ""
        routes = {route.service: route for route in archive.routes if url_of(route.service)}
        services = area.in_order([service for service in routes if service != XMATCH])
        ways = [partial(ask_route, archive, routes[service], area) for service in services]
        # A list of faint stars may well have no counterparts, and a long one costs too much to ask for again.
        is_covered = archive.density > 0 and XMATCH not in services
        answer = self._first(ways, is_covered)
        gap = ""
        if is_covered and not answer.client.rows:
            gap = f"{answer.client.endpoint} returned nothing inside its footprint."
        elif answer.client.doubted:
            gap = (
                f"{answer.client.endpoint} returned nothing for {answer.client.doubted} of its tiles inside its "
                "footprint. The next run asks for them again."
            )
        return self._recorded(archive, answer, gap), answer.table

    def catalogue(self, galaxy: Galaxy, area: Area) -> Table | None:
        """Return the sources of a galaxy's Spitzer catalogue; None if it has no usable table on the galaxy."""
        services = area.in_order([TAP_VIZIER, VIZIER])
        ways = [partial(ask_catalogue, galaxy, service, area) for service in services]
        try:
            answer = self._first(ways, is_covered=area.field is not None)
        except QueryError as error:
            # An outage passes, so it stops the run. A catalogue that isn't as expected would stop every run.
            if named_tables():
                raise
            table, problem = galaxy.spitzer or "", error.problem
        else:
            if answer.parts and (answer.client.rows or not area.field):
                return self._recorded(SPITZER, answer)
            table, problem = answer.table, f"{answer.table} has no sources here in {galaxy.name}."
        gap = f"{problem} SEIP is asked instead, which has few sources in discs."
        self.note(Fetched(SPITZER.name, table=table, failed=gap))
        return None

    def note(self, entry: Fetched) -> None:
        """Add to the record, and warn of what is missing."""
        self.record.append(entry)
        if entry.failed:
            log.warning(entry.failed)

    def _first(self, ways: Sequence[Callable[[FetchOptions], Answer]], is_covered: bool) -> Answer:
        """Return the first answer, and from the cache if any route's is there.

        Where the area `is_covered`, an answer with no rows at all is not cached, and is only the last resort.
        """
        if not self.options.refresh:
            for way in ways:
                try:
                    return way(replace(self.options, cached_only=True))
                except NotCached:
                    continue
        errors: list[ArchiveError] = []
        empty: list[Answer] = []
        for way in ways:
            try:
                answer = way(self.options)
            except ArchiveError as error:
                errors.append(error)
                if way is not ways[-1]:
                    self.options.progress.setback(f"{error.problem} Another route is tried.")
                continue
            if answer.client.rows or (answer.parts and not (is_covered or answer.client.doubted)):
                answer.client.confirm()
                return answer
            empty.append(answer)
        if empty:
            return empty[0]
        first = errors[0]
        problems = " ".join(error.problem for error in errors)
        raise type(first)(problems, first.advice, first.service, first.url, first.code) from first

    def _recorded(self, archive: Archive, answer: Answer, gap: str = "") -> Table:
        client, parts = answer.client, [part for part in answer.parts if len(part)]
        answer.parts.clear()
        sources = joined(parts) if parts else no_sources(archive)
        queries = sorted(client.queries)
        entry = Fetched(
            archive.name,
            service=client.service.name,
            route=client.service.protocol,
            url=client.endpoint.url,
            table=answer.table,
            date=min(client.dates, default=""),
            rows=len(sources),
            n_doubted=client.doubted,
            n_queries=len(queries),
            queries=queries[: _MOST_RECORDED // max(map(len, queries), default=1)],
            failed=gap,
        )
        self.note(entry)
        return sources
