"""Add a survey's columns to a table, row by row."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from astropy import units as u
from astropy.table import Column, MaskedColumn, Table

from ..hints import Bools
from ..sky.geometry import moved
from ..sky.match import Match, Neighbours, Positions, match
from ..surveys.archives import Archive
from ..values import measured, plain, texts
from .sources import band_column_name, bands_of, positions_of

#: Positions may be of any year from this one to Gaia's: catalogues are reduced to 2000, and Spitzer flew from 2003.
EARLIEST_EPOCH = 2000.0


def counterparts(positions: Positions, archive: Archive, sources: Table, preferred: Bools | None = None) -> Match:
    """Match an archive's sources at its radius. Those with a motion are traced back to `EARLIEST_EPOCH`."""
    now, earlier = positions_of(sources), None
    if "gaia_ref_epoch" in sources.colnames:
        years = np.ma.filled(sources["gaia_ref_epoch"].data, EARLIEST_EPOCH) - EARLIEST_EPOCH
        east, north = (-years * np.ma.filled(sources[name].data, 0) / 3.6e6 for name in ("gaia_pmra", "gaia_pmdec"))
        earlier = moved(*now, east, north)
    return match(positions, now, earlier, archive.radius / 3600, preferred)


def attach(table: Table, archive: Archive, sources: Table, found: Match, names: Mapping[str, str]) -> None:
    """Add the counterparts' ids and separations, and the columns that `names` maps to their new names.

    The survey is noted in ``ambiguous_in`` for a row with two candidates, and in ``shared_in`` for rows that share one.
    """
    has_match = found.rows >= 0

    def taken(column: Column) -> MaskedColumn:
        values, mask = np.zeros(len(table), column.dtype), np.ones(len(table), bool)
        is_float = values.dtype.kind == "f"
        if is_float:
            values[:] = np.nan
        values[has_match], mask[has_match] = (part[found.rows[has_match]] for part in plain(column))
        about = {"unit": column.unit, "description": column.description, "meta": column.meta}
        return MaskedColumn(values, mask=mask, fill_value=np.nan if is_float else None, copy=False, **about)

    key = archive.key
    if f"{key}_id" in sources.colnames:
        table.add_column(taken(sources[f"{key}_id"]), name=f"{key}_id", rename_duplicate=True, copy=False)
    column = measured(found.separation, u.arcsec, "Separation from the counterpart", "pos.angDistance").astype("f4")
    table.add_column(column, name=f"{key}_sep", rename_duplicate=True, copy=False)
    for old, new in names.items():
        if new in table.colnames:
            table.replace_column(new, taken(sources[old]), copy=False)
        else:
            table.add_column(taken(sources[old]), name=new, copy=False)
    _note(table, "ambiguous_in", key, found.ambiguous, "Surveys with more than one possible counterpart")
    _note(table, "shared_in", key, found.shared, "Surveys in which another row claims the same counterpart")


def _note(table: Table, name: str, survey: str, rows: Bools, description: str) -> None:
    """Add a survey to a column's lists of surveys, and move the column to the end."""
    earlier = texts(table.columns.pop(name)) if name in table.colnames else np.full(len(table), "")
    lists, which = np.unique(earlier, return_inverse=True)
    longer = [",".join(dict.fromkeys(filter(None, [*noted.split(","), survey]))) for noted in lists.tolist()]
    used, which = np.unique(which + len(lists) * rows, return_inverse=True)
    noted = np.array([[*lists.tolist(), *longer][k] for k in used.tolist()], str)[which]
    table.add_column(Column(noted, description=description, meta={"ucd": "meta.code"}), name=name, copy=False)


def without_blends(archive: Archive, sources: Table, stars: Sequence[Positions]) -> Table:
    """Blank each band where one of the lists of `stars` has two within its beam, and drop what has no band left."""
    positions, widest = positions_of(sources), max(archive.beams.values()) / 3600
    second = np.min([Neighbours(some).distance(positions, widest, rank=2) for some in stars], axis=0) * 3600
    for band in bands_of(archive):
        name = band_column_name(band)
        for column in (sources[one] for one in (name, f"{name}_err") if one in sources.colnames):
            column[second <= archive.beams[band.name]] = np.nan
            column.mask = np.isnan(np.asarray(column))
    return sources[second > min(archive.beams.values())]
