"""Add to a table what it lacks of each survey, from the archives or from the user's own tables."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from astropy import log
from astropy import units as u
from astropy.table import Table

from ..columns.column_map import ColumnMap
from ..columns.find import find_columns
from ..errors import ArchiveError, MassclassError
from ..hints import Bools, Columns
from ..photometry.extract import read_band
from ..sky.astrometry import GAIA_KEYS, M31_LIMITS, Limits, gaia_columns, measured_quantities, read_astrometry
from ..sky.foreground import host_motions
from ..sky.positions import require_positions
from ..sky.registry import Galaxy
from ..surveys.archives import PS1, SPITZER, TWOMASS, WISE, Archive
from ..surveys.records import Band
from ..values import numbers
from .attach import attach, counterparts, without_blends
from .record import Fetched, extend_record
from .sources import (
    BAND_ENDINGS,
    GAIA_COLUMNS,
    band_column_name,
    bands_of,
    diagnostics_in,
    positions_of,
)
from .supply import Supply

# Two surveys' filters of one letter are the same band if their wavelengths differ by less: DECam's z is 6% from PS1's.
_SAME_BAND = 0.07


class Completion:
    """Adds surveys to a table, in place. `columns` is as for `classify`.

    Attributes
    ----------
    at_hand
        Sources that the caller has already fetched, by the key of their archive.
    limits
        Those of the foreground test.
    host
        The galaxy whose motion that test is relative to. By default, it is that of each row's position.
    """

    def __init__(self, table: Table, supply: Supply, columns: Columns = None) -> None:
        self.table, self.supply = table, supply
        self.positions = require_positions(table, columns)
        if len(table) and not np.isfinite(self.positions[0]).any():
            raise MassclassError("No row has a position, so there is nothing to fetch.")
        self.at_hand: dict[str, Table] = {}
        self.limits: Limits = M31_LIMITS
        self.host: Galaxy | None = None
        self._map: ColumnMap = find_columns(table, columns, supply.survey, supply.system, quantities=GAIA_KEYS)
        self.needs_astrometry = "mc_foreground" not in table.colnames and not measured_quantities(self._map)
        self._had: list[Band] = []
        self._empty: dict[Band, tuple[str, ...]] = {}
        self._has_photometry: Bools = np.zeros(len(table), bool)
        letters = [where for where in self._map.bands.values() if len(where.column) == 1 and where.survey_assumed]
        # A lone r may be a radius, and is no longer read once the table has other bands.
        for where in self._map.bands.values():
            if [where] == letters:
                continue
            self._has_photometry |= np.isfinite(read_band(table, where)[0])
            is_plain = where.unit == u.mag and where.system == where.band.system and where.index is None
            is_plain &= not (where.limit or where.dereddened)
            if is_plain and np.isnan(numbers(table[where.column], where.column)).all():
                self._empty[where.band] = where.column, where.error or f"{where.column}_err", f"{where.column}_lim"
            elif where.band in supply.bands:
                self._had.append(where.band)

    def run(self) -> None:
        """Add every survey that has something that the table lacks."""
        gaia = self.supply.gaia
        for archive in (PS1, SPITZER):
            self._add(archive)
        if gaia.key not in self.supply.left_out and (self.needs_astrometry or self._is_wanted(gaia)):
            self._add_gaia()
        for archive in (TWOMASS, WISE):
            try:
                self._add(archive)
            except ArchiveError as error:
                if not archive.is_supplement or all(band.survey == "gaia" for band in self._had):
                    raise
                gap = f"{error.problem} The result has no {archive.name} bands; a later run may add them."
                self.supply.fetcher.note(Fetched(archive.name, failed=gap))
        extend_record(self.table, self.supply.fetcher.record)

    def _lacks(self, band: Band) -> bool:
        """Say whether a band counts, and the table has no such filter from any survey."""
        return band in self.supply.bands and not any(_is_alike(band, other) for other in self._had)

    def _is_wanted(self, archive: Archive) -> bool:
        if archive.key in self.supply.left_out:
            return False
        if archive.key in self.supply.own:
            return any(self._band_names(self.supply.own_sources(archive)))
        # A table with IRAC's two short bands is not completed for the sake of the others, which few sources have.
        main = [band for band in bands_of(archive) if archive.bands[band.name][0] not in archive.optional]
        return any(map(self._lacks, main))

    def _band_names(self, sources: Table) -> Iterator[tuple[Band, dict[str, str]]]:
        """Yield the bands to take from `sources`, with the table's names for them. A wholly empty column is filled."""
        for band in filter(self._lacks, self.supply.bands):
            for name in (band_column_name(band), band_column_name(band, dereddened=True)):
                if name in sources.colnames:
                    ours = tuple(name + ending for ending in BAND_ENDINGS)
                    theirs = self._empty.get(band, ours) if name == band_column_name(band) else ours
                    yield band, {old: new for old, new in zip(ours, theirs, strict=True) if old in sources.colnames}

    def _sources(self, archive: Archive) -> Table:
        if archive.key not in self.at_hand:
            self.at_hand[archive.key] = self.supply.near(archive, self.positions)
        return self.at_hand[archive.key]

    def _add(self, archive: Archive) -> None:
        if not self._is_wanted(archive):
            return
        dec = self.positions[1]
        south = np.sum(dec < archive.south)
        if south and archive.key not in self.supply.own and not self.supply.fetcher.options.quiet:
            log.info(f"{south:,} of {len(dec):,} positions lie south of {archive.name} (Dec {archive.south:g}).")
        sources = self._sources(archive)
        if archive.beams and len(sources):
            # The table's own rows count too, since most stars of other galaxies are too faint for Gaia.
            stars = [tuple(np.unique(self.positions, axis=1))]
            if self.supply.gaia.key not in self.supply.left_out:
                stars.append(positions_of(self._sources(self.supply.gaia)))
            sources = without_blends(archive, sources, stars)
        self._attach(archive, sources, {})
        del self.at_hand[archive.key]

    def _attach(self, archive: Archive, sources: Table, names: dict[str, str]) -> None:
        self.supply.fetcher.options.progress.report(f"Matching {archive.name}")
        found = counterparts(self.positions, archive, sources, self._has_photometry)
        added = dict(self._band_names(sources))
        for columns in added.values():
            names |= columns
        # The archive's flags and shapes would be taken to speak of the table's own bands of that survey too.
        if added and {band.survey for band in added}.isdisjoint(band.survey for band in self._had):
            names |= {name: name for name in diagnostics_in(archive, sources) if name not in self.table.colnames}
        if len(sources):
            self._had += added
        attach(self.table, archive, sources, found, names)

    def _add_gaia(self) -> None:
        sources = self._sources(self.supply.gaia)
        names: dict[str, str] = {}
        if self.needs_astrometry:
            for key, column in GAIA_COLUMNS.items():
                if key not in self._map.quantities:
                    names |= {name: name for name in (column.name, f"{column.name}_error") if name in sources.colnames}
            sources = sources.copy(copy_data=False)
            motion = np.array(self.host.motion) if self.host else host_motions(*positions_of(sources))
            astrometry = replace(read_astrometry(sources, gaia_columns(sources)), motion=motion)
            sources["mc_foreground"] = astrometry.foreground(self.limits, at_any_magnitude=True)
            names["mc_foreground"] = "mc_foreground"
        self._attach(self.supply.gaia, sources, names)


def _is_alike(band: Band, other: Band) -> bool:
    if band == other or not (band.wavelength and other.wavelength):
        return band == other
    return band.filter[0] == other.filter[0] and abs(band.wavelength / other.wavelength - 1) < _SAME_BAND
