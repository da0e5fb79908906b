"""What is asked of Gaia, Pan-STARRS and Spitzer, or read from a table that stands in for one of them."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

from astropy import log
from astropy.table import Table

from ..config import conf
from ..errors import ArchiveError, ColumnError
from ..io.read import read_file
from ..photometry.columns import has_bands
from ..sky.registry import Galaxy
from . import vizier
from .sources import MIN_DETECTIONS, distinct, gaia_sources, ps1_sources, spitzer_sources
from .tap import Selection, Service
from .tiles import Tile

#: None for the archive, False for nothing, or a table or file in its place. For Spitzer, also ``"seip"``.
LocalCatalogue: TypeAlias = Table | str | os.PathLike[str] | bool | None

#: Pan-STARRS nominally ends at this declination, and has nothing a degree further south.
PS1_LIMIT = -30.0
# Characters of ADQL that a result's metadata keeps for each table.
_MOST_RECORDED = 200_000


def gaia_selection() -> Selection:
    """Return what is fetched of Gaia."""
    motion = "pmra", "pmra_error", "pmdec", "pmdec_error", "parallax", "parallax_error"
    return Selection(
        conf.gaia_table,
        (
            "ra",
            "dec",
            "source_id",
            *motion,
            "astrometric_excess_noise",
            "phot_g_mean_mag",
            "phot_bp_mean_mag",
            "phot_rp_mean_mag",
        ),
    )


def ps1_selection() -> Selection:
    """Return what is fetched of Pan-STARRS."""
    bands = (f"{band}MeanPSFMag{end}" for band in "grizy" for end in ("", "Err"))
    return Selection(
        conf.ps1_table, ("raMean", "decMean", "objID", "nDetections", *bands), f"nDetections >= {MIN_DETECTIONS}"
    )


def ps1_services(refresh: bool, quiet: bool) -> list[tuple[Service, Selection]]:
    """Return where to ask for Pan-STARRS, in order. MAST's older service is slower, but its columns are confirmed."""
    services = [(Service("Pan-STARRS", conf.ps1_url, refresh, quiet), ps1_selection())]
    root, _, name = conf.ps1_url.rstrip("/").rpartition("/")
    if (name, conf.ps1_table) == ("mast_catalogs", "ps1_dr2.mean_object"):
        older = Service("Pan-STARRS's older service", f"{root}/ps1dr2", refresh, quiet)
        services.append((older, replace(ps1_selection(), table="dbo.MeanObjectView")))
    return services


def seip_selection() -> Selection:
    """Return what is fetched of SEIP: its 10-sigma fluxes, which are null for anything less."""
    return Selection(conf.seip_table, ("ra", "dec", "objid", "i1_f_ap1", "i1_df_ap1", "i2_f_ap1", "i2_df_ap1"))


def own_table(local: LocalCatalogue) -> Table | None:
    """Return the user's table for a survey, if there is one."""
    if isinstance(local, Table):
        return local
    return None if local is None or isinstance(local, bool) or local == "seip" else read_file(local, wanted=has_bands)


@dataclass
class Surveys:
    """Fetches sources in the form of `sources`, and records where they came from."""

    refresh: bool = False
    quiet: bool = False
    record: list[dict[str, Any]] = field(default_factory=list)

    def gaia(self, tiles: Sequence[Tile]) -> Table:
        """Fetch Gaia's sources, by jobs: its direct answers may stop at 2,000 rows."""
        service = Service("Gaia", conf.gaia_url, self.refresh, self.quiet, use_jobs=True)
        return self._fetched(service, gaia_selection(), tiles, gaia_sources)

    def ps1(self, tiles: Sequence[Tile]) -> Table:
        """Fetch Pan-STARRS's sources."""
        *first, last = ps1_services(self.refresh, self.quiet)
        for service, selection in first:
            try:
                return self._fetched(service, selection, tiles, ps1_sources)
            except ArchiveError as error:
                log.warning(f"{error} {last[0]} is asked instead.")
        return self._fetched(*last, tiles, ps1_sources)

    def spitzer(self, tiles: Sequence[Tile], galaxy: Galaxy | None) -> Table:
        """Fetch Spitzer's sources: from the galaxy's catalogue in VizieR, or else from SEIP."""
        if galaxy and (galaxy.spitzer or conf.spitzer_table):
            service = Service("VizieR", conf.vizier_url, self.refresh, self.quiet)
            catalogue = conf.spitzer_table or str(galaxy.spitzer)
            if selection := vizier.discover(service, catalogue, Tile.field(galaxy.ra, galaxy.dec, galaxy.radius)):
                return self._fetched(
                    service, selection, tiles, lambda rows: spitzer_sources(rows, vizier.configured_columns())
                )
            log.warning(
                f"{catalogue} has no sources in {galaxy.name}, so SEIP is asked, which has few in galaxy discs."
            )
        return self._fetched(
            Service("IRSA", conf.irsa_url, self.refresh, self.quiet), seip_selection(), tiles, spitzer_sources
        )

    def read_local(self, name: str, table: Table, read: Callable[[Table], Table]) -> Table:
        """Read the user's table for a survey."""
        self.record.append({"service": name, "table": "the user's own", "rows": len(table)})
        try:
            return read(table)
        except ColumnError as error:
            raise ColumnError(f"In the table given for {name}: {error}") from error

    def _fetched(
        self, service: Service, selection: Selection, tiles: Sequence[Tile], read: Callable[[Table], Table]
    ) -> Table:
        rows = service.rows_in(selection, tiles)
        try:
            sources = distinct(read(rows))
        except ColumnError as error:
            raise ArchiveError(f"{service} answered with other columns than expected. {error}") from error
        self.record.append(
            {
                "service": service.name,
                "url": service.url,
                "table": selection.table,
                "date": min(service.dates, default=""),
                "rows": len(sources),
                "n_queries": len(service.queries),
                "queries": service.queries[: _MOST_RECORDED // max(map(len, service.queries), default=1)],
            }
        )
        return sources

    def record_provenance(self, table: Table) -> None:
        """Add the record to a table's metadata, as JSON, which every format can hold."""
        table.meta["MC_FETCH"] = json.dumps([*json.loads(table.meta.get("MC_FETCH", "[]")), *self.record])
