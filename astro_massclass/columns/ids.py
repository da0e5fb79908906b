"""What a row is called in lists, charts and pages."""

from __future__ import annotations

import re

import numpy as np
from astropy.table import Column, MaskedColumn, Table

from ..hints import Ints
from ..values import id_column, plain, texts, ucd_of
from .find import position_columns

# The ids that `fetch_photometry` adds, in order of preference, and the word that says whose each is.
_FETCHED = {"spitzer_id": "Spitzer", "gaia_id": "Gaia", "ps1_id": "PS1", "twomass_id": "2MASS", "wise_id": "WISE"}
_NAMES = re.compile(r"(star|object|target)(_?(id|name))?|designation|main_id", re.IGNORECASE)
_ADDED = re.compile(r"mc_.*|mask(_.*)?|target_(rank|priority|class|prob|expected|ra|dec|mag.*|band|known|note|row)")
# So many rows show whether a column tells the rows apart.
_SAMPLE = 1000
# A double holds every whole number up to this.
_EXACT = 2**53


def identifiers(table: Table, rows: slice | Ints = slice(None)) -> Column | None:
    """Return the ids of some rows: the user's own, or else the archives'. None if the table has neither."""
    fetched = [name for name in _FETCHED if name in table.colnames]
    names = [name for name in table.colnames if name not in fetched and not _ADDED.fullmatch(name)]
    own = Table({name: table[name][:_SAMPLE] for name in names if isinstance(table[name], Column)})
    whole = (name for name in fetched if not plain(table[name])[1].any())
    if key := id_column(own) or _naming_column(own, table) or next(whole, None):
        return _as_written(table[key][rows])
    if not fetched:
        return None
    # No one survey has every row, so each row takes the first that has it.
    ids = [texts(_as_written(table[name][rows])) for name in fetched]
    named = [np.char.add(f"{_FETCHED[name]} ", one) for name, one in zip(fetched, ids, strict=True)]
    return Column(np.select([one != "" for one in ids], named, ""), "id", description="A survey, and its id")


def id_texts(table: Table, rows: slice | Ints = slice(None)) -> np.ndarray:
    """Return `identifiers` as text, which is empty for a row without one."""
    column = identifiers(table, rows)
    return np.full(len(np.arange(len(table))[rows]), "") if column is None else texts(column)


def _naming_column(own: Table, table: Table) -> str | None:
    """Return a column that tells the rows apart, and is called so, is marked so, or is text and comes first."""
    for place, name in enumerate(own.colnames):
        values = plain(own[name])[0]
        is_marked = bool(_NAMES.fullmatch(name)) or re.match(r"meta\.id(;|$)", ucd_of(own[name]))
        if values.ndim == 1 and (is_marked or (place == 0 and values.dtype.kind in "SUO")):
            where = None if is_marked else position_columns(table)
            if len(set(texts(own[name]).tolist()) - {""}) >= 0.9 * len(own) and not (where and name == where.ra):
                return str(name)
    return None


def _as_written(column: Column) -> Column:
    """Make whole numbers of ids that are stored as floats, as Aladin and pandas store them."""
    values, mask = plain(column)
    if values.dtype.kind != "f":
        return column
    blank = mask | np.isnan(values)
    values = np.where(blank, 0, values)
    if (np.abs(values) > _EXACT).any() or (values % 1).any():
        return column
    return MaskedColumn(values.astype(np.int64), column.info.name, mask=blank, description=column.info.description)
