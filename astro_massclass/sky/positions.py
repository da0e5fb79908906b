"""Find a table's positions, in degrees, in sexagesimal or as a SkyCoord."""

from __future__ import annotations

import re

import numpy as np
from astropy import units as u
from astropy.table import Table

from ..errors import ColumnError, listed
from ..hints import Columns, Floats
from ..io.values import BLANKS, column_named, numbers, plain, texts, ucd_of, unit_of
from ..photometry.names import simple

# In order of preference. A joined table has several pairs, all of the same star, so the first will do.
_RA = r"(ra|alpha|right_?ascension)_?(j?2000|icrs|deg|degrees|d|mean|hms)?(_deg)?(_\d)?", r"(plug|[a-z0-9]+)_ra"
_DEC = r"(dec?|decl|delta|declination)_?(j?2000|icrs|deg|degrees|d|mean|dms)?(_deg)?(_\d)?", r"(plug|[a-z0-9]+)_dec?"
_NOT_A_POSITION = re.compile(r"(e|d|pm|err|sig|sigma|delta|offset)_|.*_pm_")
_SEXAGESIMAL = re.compile(
    r"([+-]?)\s*(\d+)\s*([hd°: ])\s*(\d+(?:\.\d*)?)(?:\s*[m'′: ]\s*(\d+(?:\.\d*)?))?\s*[ms\"″'′]*"
)


def position_columns(table: Table, columns: Columns = None) -> tuple[str, str] | None:
    """Return the names of the RA and Dec columns, or None."""
    names = []
    for key, patterns in (("ra", _RA), ("dec", _DEC)):
        ucds = {name: ucd_of(table[name]) for name in table.colnames}
        by_name = [
            n
            for p in patterns
            for n in table.colnames
            if re.fullmatch(p, simple(n)) and not _NOT_A_POSITION.match(simple(n))
        ]
        found = [
            *([column_named(table, columns[key], key)] if columns and key in columns else []),
            *(name for name, ucd in ucds.items() if ucd in (f"pos.eq.{key};meta.main", f"pos_eq_{key}_main")),
            *by_name,
            *(name for name, ucd in ucds.items() if ucd == f"pos.eq.{key}"),
        ]
        names += found[:1]
    return (names[0], names[1]) if len(names) == 2 else None


def find_positions(table: Table, columns: Columns = None) -> tuple[Floats, Floats] | None:
    """Return ICRS RA and Dec in degrees, NaN where a row has none; None if the table has no positions."""
    for column in table.itercols():
        if hasattr(column, "frame") and not (columns and "ra" in columns):
            icrs = column.icrs.spherical
            return numbers(icrs.lon.deg, "ra"), numbers(icrs.lat.deg, "dec")
    names = position_columns(table, columns)
    if names is None:
        return None
    ra, dec = _degrees(table, names[0], 15.0), _degrees(table, names[1], 1.0)
    for name, values, limit in ((names[0], ra, 360), (names[1], dec, 90)):
        if (wrong := np.abs(values) > limit).any():
            raise ColumnError(
                f"Column '{name}' holds {values[wrong][0]:g} degrees, which is no position. Check its unit."
            )
    unknown = np.isnan(ra) | np.isnan(dec)
    return np.where(unknown, np.nan, ra), np.where(unknown, np.nan, dec)


def require_positions(table: Table, columns: Columns = None) -> tuple[Floats, Floats]:
    """Find the positions, and refuse a table that has none."""
    found = find_positions(table, columns)
    if found is None:
        raise ColumnError(
            f"The table has no positions (such as RA and Dec). It has: {listed(table.colnames)}. "
            "Name them with --column ra=COL --column dec=COL."
        )
    return found


def parse_position(text: str) -> tuple[float, float] | None:
    """Read a centre such as ``152.75 -4.69`` or ``10:11:01 -04:41:34``, or return None if it is something else."""
    words = text.replace(", ", " ").split() if " " in text.strip() else text.split(",")
    if len(words) not in (2, 4, 6) or not all(re.fullmatch(r"[+−-]?\d[\d.:hdms°'\"]*", word) for word in words):
        return None
    half = len(words) // 2
    ra, dec = require_positions(Table({"ra": [" ".join(words[:half])], "dec": [" ".join(words[half:])]}))
    return float(ra[0]), float(dec[0])


def _degrees(table: Table, name: str, sexagesimal_scale: float) -> Floats:
    column = table[name]
    if plain(column)[0].dtype.kind in "SUO":
        return np.array([_from_text(cell, name, sexagesimal_scale) for cell in texts(column).tolist()], float)
    unit = unit_of(column)
    unit = u.hourangle if unit == u.hour else unit
    if unit is not None and (isinstance(unit, u.UnrecognizedUnit) or not unit.is_equivalent(u.deg)):
        raise ColumnError(f"Column '{name}' is in {unit}, but a position must be an angle.")
    return np.asarray(numbers(column, name) * (1.0 if unit is None else unit.to(u.deg)))


def _from_text(cell: str, name: str, scale: float) -> float:
    cell = cell.replace("−", "-").replace(",", ".")
    if cell.lower() in BLANKS:
        return np.nan
    if parts := _SEXAGESIMAL.fullmatch(cell):
        sign, whole, mark, minutes, seconds = parts.groups("0")
        value = (int(whole) + float(minutes) / 60 + float(seconds) / 3600) * (1.0 if mark in "d°" else scale)
        return -value if sign == "-" else value
    return float(numbers(np.array([cell.removesuffix("d").removesuffix("°")]), name)[0])
