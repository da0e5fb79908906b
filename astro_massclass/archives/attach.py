"""Add a survey's columns to a table, row by row."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from astropy import units as u
from astropy.table import Column, MaskedColumn, Table

from ..io.values import measured, plain, texts
from ..sky.geometry import moved
from ..sky.match import Positions, match

GAIA_EPOCHS = {"DR2": 2015.5, "DR3": 2016.0}
#: Positions may be of any year from this one to Gaia's: catalogues are reduced to 2000, and Spitzer flew from 2003.
EARLIEST_EPOCH = 2000.0


def attach(
    table: Table, positions: Positions, survey: str, sources: Table, names: Mapping[str, str], years: float = 0
) -> None:
    """Match `sources`, and add the id, the separation and the columns that `names` maps to their new names.

    Gaia's sources are traced back by `years`. The survey is noted in ``ambiguous_in`` where a match is ambiguous.
    """
    now = np.asarray(sources["ra"]), np.asarray(sources["dec"])
    earlier = None
    if years:
        east, north = (-years * sources[name].filled(0).value / 3.6e6 for name in ("gaia_pmra", "gaia_pmdec"))
        earlier = moved(*now, east, north)
    found = match(positions, now, earlier)
    has_match = found.rows >= 0

    def taken(column: Column) -> MaskedColumn:
        values, mask = np.zeros(len(table), column.dtype), np.ones(len(table), bool)
        if values.dtype.kind == "f":
            values[:] = np.nan
        values[has_match], mask[has_match] = (part[found.rows[has_match]] for part in plain(column))
        return MaskedColumn(values, mask=mask, unit=column.unit, description=column.description, meta=column.meta)

    extra = {f"{survey}_id": taken(sources[f"{survey}_id"])} if f"{survey}_id" in sources.colnames else {}
    extra[f"{survey}_sep"] = measured(found.separation, u.arcsec, "Separation from the counterpart", "pos.angDistance")
    for name, column in extra.items():
        table.add_column(column, name=name, rename_duplicate=True)
    for old, new in names.items():
        if old in sources.colnames:
            table[new] = taken(sources[old])

    noted = texts(table["ambiguous_in"]) if "ambiguous_in" in table.colnames else np.full(len(table), "")
    table.columns.pop("ambiguous_in", None)
    table["ambiguous_in"] = Column(
        np.where(
            found.ambiguous & (np.char.find(noted, survey) < 0),
            np.char.lstrip(np.char.add(noted, f",{survey}"), ","),
            noted,
        ),
        description="Surveys with more than one possible counterpart",
        meta={"ucd": "meta.code"},
    )
