"""The latest results, by every id under which another client may refer to them."""

from __future__ import annotations

import threading
from dataclasses import dataclass

import numpy as np
from astropy.table import Table

from ..hints import Floats, Ints
from ..io.values import texts
from ..sky.geometry import arc, unit_vectors
from ..sky.positions import find_positions

#: The oldest results are forgotten beyond this many tables, or cells.
MAX_TABLES, MAX_CELLS = 100, 200_000_000


@dataclass(frozen=True, eq=False)
class Result:
    """A classified table.

    Attributes
    ----------
    starts
        Maps each id that refers to it to the number that its first row has there: a file may hold several tables.
    message
        The same for all the results of one message.
    """

    name: str
    table: Table
    starts: dict[str, int]
    message: str
    rows: Ints
    points: Floats

    @classmethod
    def of(cls, name: str, table: Table, starts: dict[str, int], message: str) -> Result:
        """Note where on the sky the rows with a class are."""
        ra, dec = find_positions(table) or np.full((2, len(table)), np.nan)
        rows = np.flatnonzero(np.isfinite(ra) & (texts(table["mc_class"]) != ""))
        return cls(name, table, starts, message, rows, unit_vectors(ra[rows], dec[rows]))


class ResultStore:
    """Holds results for threads to share. `offered` counts all that were ever sent on."""

    def __init__(self) -> None:
        self.results: list[Result] = []
        self.offered = 0
        self.changed = threading.Condition()

    def add(self, result: Result) -> None:
        """Keep a result. The ids that it claims no longer refer to those of other messages."""
        with self.changed:
            for older in self.results:
                if older.message != result.message:
                    for key in result.starts:
                        older.starts.pop(key, None)
            kept = [*self.results, result][-MAX_TABLES:]
            while len(kept) > 1 and sum(len(r.table) * len(r.table.colnames) for r in kept) > MAX_CELLS:
                del kept[0]
            self.results = kept

    def count_offer(self) -> None:
        """Wake those who wait for a result."""
        with self.changed:
            self.offered += 1
            self.changed.notify_all()

    def knows(self, key: str) -> bool:
        """Say whether an id refers to a result."""
        return any(key in result.starts for result in self.results)

    def rows(self, key: str, numbers: Ints) -> list[tuple[Result, Ints]]:
        """Return the results and their rows that are meant by row numbers under an id."""
        starts = [(result, result.starts.get(key)) for result in self.results]
        found = [
            (result, numbers[(numbers >= start) & (numbers < start + len(result.table))] - start)
            for result, start in starts
            if start is not None
        ]
        return [(result, rows) for result, rows in found if len(rows)]

    def nearest(self, ra: float, dec: float) -> tuple[Result, int, float] | None:
        """Return the result, the row and the distance in arcsec of the nearest source with a class."""
        best = None
        for result in self.results:
            if len(result.rows):
                distances = np.linalg.norm(result.points - unit_vectors(ra, dec), axis=1)
                arcsec = float(3600 * arc(distances.min()))
                if best is None or arcsec <= best[2]:
                    best = result, int(result.rows[distances.argmin()]), arcsec
        return best
