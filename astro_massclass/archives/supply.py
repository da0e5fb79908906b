"""Where a run gets each survey's sources: from its archive, from the user's own table, or not at all."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping
from typing import TypeAlias

import numpy as np
from astropy.table import Table

from ..columns.find import has_bands
from ..config import conf
from ..errors import ColumnError
from ..hints import Surveys, Systems
from ..io.read import read_file
from ..sky.match import Positions
from ..sky.registry import GALAXIES, Galaxy, hosts
from ..surveys.archives import PS1, SPITZER, TWOMASS, WISE, Archive, gaia_archive
from ..surveys.registry import all_bands, band_named
from ..values import measured
from .area import Area
from .client import FetchOptions
from .discovery import named_tables
from .record import Fetched
from .routes import Fetcher, gaia_release
from .sources import (
    GAIA_COLUMNS,
    bands_of,
    joined,
    no_sources,
    read_sources,
)

#: None or True for the archive, False for nothing, or a table or file in its place. For Spitzer, also ``"seip"``.
LocalCatalogue: TypeAlias = Table | str | os.PathLike[str] | bool | None
#: Degrees around a position in which Gaia is searched: a star that moves 2 arcsec a year is still found.
GAIA_MARGIN = 36 / 3600
# Pan-STARRS has a few sources this many degrees beyond its nominal limit.
_BEYOND_FOOTPRINT = 1.0


def own_table(local: LocalCatalogue) -> Table | None:
    """Return the user's table for a survey, if there is one."""
    if isinstance(local, Table):
        return local
    return None if local is None or isinstance(local, bool) or local == "seip" else read_file(local, wanted=has_bands)


def has_catalogue(galaxy: Galaxy | None) -> bool:
    """Say whether VizieR may have a Spitzer catalogue of a galaxy."""
    return galaxy is not None and bool(galaxy.spitzer or named_tables())


class Supply:
    """Where one run gets each survey's sources.

    Parameters
    ----------
    choices
        What the user gave for each survey, by the key of its archive.
    survey, system
        As for `classify`, for the user's tables.
    bands
        The names of the bands that count. By default, all do.
    """

    def __init__(
        self,
        options: FetchOptions,
        choices: Mapping[str, LocalCatalogue],
        survey: Surveys = None,
        system: Systems = None,
        bands: Collection[str] | None = None,
    ) -> None:
        self.fetcher, self.survey, self.system = Fetcher(options), survey, system
        self.gaia = gaia_archive(gaia_release(conf.gaia_table))
        self.own = {key: table for key, choice in choices.items() if (table := own_table(choice)) is not None}
        self.only_seip = isinstance(choices.get(SPITZER.key), str) and SPITZER.key not in self.own
        self.left_out = {key for key, choice in choices.items() if choice is False}
        # Someone who has put a file or nothing in place of each main archive doesn't expect to be online.
        if {PS1.key, SPITZER.key, self.gaia.key} <= {*self.own, *self.left_out}:
            self.left_out |= {key for key in (TWOMASS.key, WISE.key) if choices.get(key) is None}
        # Without Gaia, WISE's blends can't be told.
        if self.gaia.key in self.left_out and choices.get(WISE.key) is None:
            self.left_out.add(WISE.key)
        known = [band_named(name) for name in bands] if bands is not None else all_bands()
        self.bands = [band for band in known if band is not None]
        self._read: dict[str, Table] = {}

    def own_sources(self, archive: Archive) -> Table:
        """Read the user's table for a survey."""
        if archive.key not in self._read:
            table = self.own[archive.key]
            bands = () if archive.takes_any_filters else bands_of(archive)
            self.fetcher.note(Fetched(archive.name, table="the user's own", rows=len(table)))
            try:
                self._read[archive.key] = read_sources(table, archive, None, self.survey, self.system, bands=bands)
            except ColumnError as error:
                problem = f"In the table given for {archive.name}: {error.problem}"
                raise ColumnError(problem, error.advice, error.option, error.columns) from error
        return self._read[archive.key]

    def sources(self, archive: Archive, area: Area, galaxy: Galaxy | None = None) -> Table:
        """Return a survey's sources in an area: the user's, the `galaxy`'s Spitzer catalogue, or the archive's."""
        if archive.key in self.own:
            sources, table = self.own_sources(archive), ""
        elif galaxy and (found := self.catalogue(galaxy, area)) is not None:
            return found
        else:
            sources, table = self.fetcher.sources(archive, area)
        epoch = GAIA_COLUMNS["epoch"]
        if archive.has_astrometry and epoch.name not in sources.colnames:
            years = np.full(len(sources), gaia_release(table).epoch, np.float32)
            sources[epoch.name] = measured(years, epoch.unit, epoch.description, epoch.ucd)
        return sources

    def catalogue(self, galaxy: Galaxy, area: Area) -> Table | None:
        """Return the sources of a galaxy's Spitzer catalogue, if it has one and that is wanted."""
        return self.fetcher.catalogue(galaxy, area) if has_catalogue(galaxy) and not self.only_seip else None

    def near(self, archive: Archive, positions: Positions) -> Table:
        """Return a survey's sources around some positions."""
        margin = GAIA_MARGIN if archive.has_astrometry else 1.5 * archive.radius / 3600
        ra, dec = positions
        if archive.key in self.own or archive is not SPITZER:
            return self.sources(archive, Area.around(positions, margin, archive.south - _BEYOND_FOOTPRINT))
        host = hosts(ra, dec)
        with_catalogue = [k for k, galaxy in enumerate(GALAXIES) if has_catalogue(galaxy) and not self.only_seip]
        host[~np.isin(host, with_catalogue)] = -1
        parts = [
            self.sources(archive, Area.around((ra[host == k], dec[host == k]), margin), GALAXIES[k] if k >= 0 else None)
            for k in np.unique(host[np.isfinite(ra)]).tolist()
        ]
        return joined(filled) if (filled := [part for part in parts if len(part)]) else no_sources(archive)
