"""Tell a table that comes again, or a part of it, from another that only has the same name."""

from __future__ import annotations

import numpy as np
from astropy.table import Table

from ..errors import MassclassError
from ..hints import Columns
from ..sky.match import Neighbours, Positions
from ..sky.positions import require_positions
from ..values import numbers, plain

# In degrees. It bridges the gaps between the stars of a sparse list, and is less than lies between two hosts.
_SAME_FIELD = 5 / 60


def _positions(table: Table, columns: Columns) -> Positions | None:
    """Return the positions of the rows that have one; None if no row has."""
    try:
        ra, dec = require_positions(table, columns)
    except MassclassError:
        return None
    is_known = np.isfinite(ra)
    return (ra[is_known], dec[is_known]) if is_known.any() else None


def is_same_field(table: Table, earlier: Table, columns: Columns) -> bool:
    """Say whether all of a table lies among the sources of an earlier one; without positions, among its rows."""
    positions, earlier_positions = _positions(table, columns), _positions(earlier, columns)
    if positions and earlier_positions:
        return bool((Neighbours(earlier_positions).distance(positions, _SAME_FIELD) <= _SAME_FIELD).all())
    shared = [name for name in table.colnames if _is_measured(table, name) and _is_measured(earlier, name)]
    return bool(shared) and bool(np.isin(_rows(table, shared), _rows(earlier, shared)).all())


def _is_measured(table: Table, name: str) -> bool:
    return name in table.colnames and table[name].ndim == 1 and plain(table[name])[0].dtype.kind == "f"


def _rows(table: Table, names: list[str]) -> np.ndarray:
    """Return each row's numbers as one value."""
    values = np.nan_to_num(np.column_stack([numbers(table[name], name) for name in names]))
    return np.ascontiguousarray(values).view(f"V{values.itemsize * len(names)}").ravel()
