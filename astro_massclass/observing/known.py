"""Say which candidates are known already: from a spectral type in their table, from the user's list, or from SIMBAD."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from astropy import units as u
from astropy.table import Table
from scipy.spatial import KDTree

from ..columns.ids import id_texts
from ..columns.names import simple
from ..config import conf
from ..errors import ArchiveError, ColumnError, MassclassError, listed
from ..hints import Floats, Ints, PathLike
from ..pipeline.tables import read_table
from ..pipeline.whole_frames import as_table
from ..population.counterparts import Positions
from ..sky.geometry import arcsec_between, chord, degrees, unit_vectors
from ..sky.positions import find_positions
from ..values import BLANKS, plain, texts, ucd_of

if TYPE_CHECKING:
    import pandas as pd

#: A table with positions, the name of its file, or ``"simbad"``.
KnownObjects: TypeAlias = "Table | pd.DataFrame | PathLike | None"

#: The literature's positions and Spitzer's are good to about half an arcsecond each.
RADIUS = 1.5 * u.arcsec
#: Positions in one query to SIMBAD.
_UPLOAD = 5000
# Arcseconds. Beyond this, a match in a galaxy is by chance.
_WIDEST = 60

_SPECTRAL_TYPE = re.compile(r"(sp|spec|(mc_)?spectral)_?(t|typ|type|class)(_?\d)?|subclass")
_OBJECT_TYPE = re.compile(r"(o|obj|object|main|source|src)?_?(type|class|classification)(_?\d)?|label")
# What lists write for a source that has no type.
_NO_TYPE = (*BLANKS, "?", "unknown", "unclassified", "-99", "-999", "-9999")


@dataclass(frozen=True)
class _Objects:
    """Known objects, as a tree of unit vectors, with what is said of each."""

    tree: KDTree
    about: list[str]

    @classmethod
    def of(cls, table: Table) -> _Objects:
        if (positions := find_positions(table)) is None:
            raise ColumnError(
                f"The table of known objects has no positions (such as RA and Dec). It has: {listed(table.colnames)}."
            )
        rows = np.flatnonzero(np.isfinite(positions[0]))
        table = table[rows]
        spectral = _types(table, _SPECTRAL_TYPE, "src.sptype")
        kinds = np.where(spectral != "", spectral, _types(table, _OBJECT_TYPE, "src.class"))
        names = [
            " ".join(name.split()) or f"row {row} (from 0)" for name, row in zip(id_texts(table), rows, strict=True)
        ]
        about = [", ".join(filter(None, pair)) for pair in zip(names, kinds, strict=True)]
        return cls(KDTree(unit_vectors(*positions)[rows]), about)

    def at(self, points: Floats, radius: float) -> list[str]:
        """Describe the nearest object within `radius` degrees of each point, and count any others."""
        found = []
        for point, close in zip(points, self.tree.query_ball_point(points, chord(radius)), strict=True):
            if not close:
                found.append("")
                continue
            arcsec = arcsec_between(self.tree.data[close], point)
            more = f" (and {len(close) - 1} more)" if len(close) > 1 else ""
            found.append(f"{self.about[close[arcsec.argmin()]]}, {arcsec.min():.1f} arcsec{more}")
        return found


class KnownMatcher:
    """What is known of the rows of a table. SIMBAD is sent only the positions of the rows that are asked about."""

    def __init__(
        self,
        table: Table,
        positions: Positions,
        star: Ints,
        objects: KnownObjects = None,
        radius: u.Quantity | str = RADIUS,
    ) -> None:
        self._positions, self._star, self._radius = positions, star, degrees(radius, "The radius of a match")
        if not 0 < self._radius <= _WIDEST / 3600:
            raise MassclassError(f"The radius of a match must lie between 0 and {_WIDEST} arcsec, not at {radius}.")
        if objects is not None and positions is None:
            raise ColumnError("The table has no positions (such as RA and Dec), so known objects can't be matched.")
        self._asks_simbad = isinstance(objects, str) and objects.strip().lower() == "simbad"
        self._objects = None
        if objects is not None and not self._asks_simbad:
            table_of = read_table(objects) if isinstance(objects, str | os.PathLike) else as_table(objects, "known=")
            self._objects = _Objects.of(table_of)
        # Rows that are one star share its type.
        types = _types(table, _SPECTRAL_TYPE, "src.sptype")
        self._types = {int(star[row]): f"{types[row]} in the table" for row in np.flatnonzero(types != "")}
        self._matches: dict[int, str] = {}

    def of(self, rows: Ints) -> np.ndarray:
        """Return what is known of each of some rows, as text that is empty for a new one."""
        if self._positions and (self._asks_simbad or self._objects):
            ra, dec = self._positions
            new = np.array([row for row in rows if row not in self._matches and np.isfinite(ra[row])], np.intp)
            for part in np.split(new, range(_UPLOAD, len(new), _UPLOAD)) if len(new) else ():
                objects = self._objects or _Objects.of(_from_simbad(ra[part], dec[part], self._radius))
                found = objects.at(unit_vectors(ra[part], dec[part]), self._radius)
                self._matches.update(zip(part.tolist(), found, strict=True))
        both = ((self._matches.get(row), self._types.get(self._star[row])) for row in rows)
        return np.array(["; ".join(filter(None, pair)) for pair in both], str)


def _types(table: Table, names: re.Pattern[str], ucd: str) -> np.ndarray:
    """Return each row's first type, from the columns of text that are named or marked as holding one."""
    found = np.full(len(table), "", object)
    for name in reversed(table.colnames):
        is_named = names.fullmatch(simple(name)) or ucd_of(table[name]).partition(";")[0] == ucd
        # Our own classes are from photometry.
        if is_named and name not in ("mc_class", "target_class") and table[name].ndim == 1:
            if plain(table[name])[0].dtype.kind in "SUO":
                cells = texts(table[name])
                is_given = ~np.isin(np.char.lower(cells), _NO_TYPE)
                found[is_given] = [" ".join(cell.split()) for cell in cells[is_given]]
    return found


def _from_simbad(ra: Floats, dec: Floats, radius: float) -> Table:
    """Return SIMBAD's objects within `radius` degrees of some positions."""
    import requests
    from astroquery.simbad import SimbadClass
    from pyvo.dal import DALAccessError

    query = (
        "SELECT DISTINCT basic.main_id, basic.ra, basic.dec, basic.otype, basic.sp_type "
        "FROM (SELECT ra, dec FROM TAP_UPLOAD.targets) AS targets, basic WHERE 1 = CONTAINS("
        f"POINT('ICRS', basic.ra, basic.dec), CIRCLE('ICRS', targets.ra, targets.dec, {radius:.8f}))"
    )
    simbad = SimbadClass()
    # astroquery has no time-out for these queries, so a stalled server would be waited for without end.
    simbad._session.request = partial(simbad._session.request, timeout=conf.timeout)
    try:
        found = simbad.query_tap(query, maxrec=simbad.hardlimit, targets=Table({"ra": ra, "dec": dec}))
    except (DALAccessError, requests.RequestException, ValueError) as error:
        raise ArchiveError(
            f"SIMBAD gave no answer: {' '.join(str(error).split())[:200]}.",
            "Try again later, or give a table of known objects as --known (known=).",
            "SIMBAD",
        ) from error
    return Table(found, names=[name.replace("main_id", "name") for name in found.colnames])
