"""The tables that came, and their results by every id under which another client may refer to them."""

from __future__ import annotations

import itertools
import threading
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from astropy.table import Table

from ..errors import MassclassError
from ..hints import Floats, Ints
from ..sky.geometry import arc, unit_vectors
from ..sky.positions import find_positions
from ..values import texts
from .settings import Settings

#: The oldest tables are forgotten beyond this many, or this many cells.
MAX_TABLES, MAX_CELLS = 100, 200_000_000

_numbers = itertools.count(1)


@dataclass(frozen=True, eq=False)
class Result:
    """A classified table, as it was sent.

    Attributes
    ----------
    table_id
        The id that it was sent under.
    starts
        Maps each id that refers to it to the number that its first row has there: a file may hold several tables.
    message
        The same for all the results of one message.
    source, source_rows
        The number of the entry that it came from, and which of that one's rows it holds.
    """

    name: str
    table: Table
    settings: Settings
    table_id: str
    starts: dict[str, int]
    message: str
    source: int
    source_rows: Ints
    number: int = field(default_factory=lambda: next(_numbers))

    @cached_property
    def points(self) -> Floats:
        """Each row's direction as a unit vector, NaN where it has no position."""
        return unit_vectors(*(find_positions(self.table) or np.full((2, len(self.table)), np.nan)))

    @cached_property
    def classified_rows(self) -> Ints:
        """The rows that have a class and a position."""
        return np.flatnonzero(np.isfinite(self.points[:, 0]) & (texts(self.table["mc_class"]) != ""))

    def arcsec_from(self, ra: float, dec: float, rows: Ints | list[int]) -> Floats:
        """Return how far some rows lie from a position."""
        return 3600 * arc(np.linalg.norm(self.points[rows] - unit_vectors(ra, dec), axis=1))


class CancelledError(Exception):
    """The user has cancelled the work. It is no MassclassError, so nothing takes it for an archive's failure."""


@dataclass(eq=False)
class Task:
    """Work that is under way. `total` is 0 while its length is unknown."""

    step: str
    done: int = 0
    total: int = 0
    is_cancelled: bool = False
    warnings: list[str] = field(default_factory=list)

    def report(self, step: str, done: int = 0, total: int = 0) -> None:
        """Note the progress, or end the work if it was cancelled."""
        if self.is_cancelled:
            raise CancelledError
        self.step, self.done, self.total = step, done, total


@dataclass(eq=False)
class Entry:
    """A table that was sent to the bridge or asked for in the panel, and what became of it.

    Attributes
    ----------
    table
        What is classified. None if it couldn't be read, or is still to be fetched.
    starts, message
        As for `Result`, with the sender's ids.
    galaxy
        The name and the radius that were asked for, if it is a galaxy.
    error, blamed
        Why the last attempt failed, and the setting that settles that.
    warnings
        What `classify` warned of, for `result`.
    sent
        The names that its results were sent under, and `recipients` the programs that got the last.
    revision
        Grows with each change, so that the panel knows when to draw it again.
    """

    name: str
    table: Table | None
    settings: Settings
    starts: dict[str, int] = field(default_factory=dict)
    message: str = ""
    galaxy: tuple[str, str | None] | None = None
    task: Task | None = None
    result: Result | None = None
    error: MassclassError | None = None
    blamed: str = ""
    warnings: list[str] = field(default_factory=list)
    sent: list[str] = field(default_factory=list)
    recipients: list[str] = field(default_factory=list)
    revision: int = 0
    number: int = field(default_factory=lambda: next(_numbers))


def _cells(*tables: Table | None) -> int:
    return sum(len(table) * len(table.colnames) for table in tables if table is not None)


class Store:
    """Holds entries and results for threads to share. `offered` counts all the results that were ever sent on."""

    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.results: list[Result] = []
        self.offered = 0
        self.changed = threading.Condition()

    def add_entry(self, entry: Entry) -> Entry:
        """Keep an entry."""
        with self.changed:
            self.entries = [*self.entries, entry][-MAX_TABLES:]
            self._trim()
        return entry

    def add_result(self, result: Result) -> None:
        """Keep a result. The ids that it claims no longer refer to earlier results, but for others of its file."""
        with self.changed:
            for older in self.results:
                if older.message != result.message or older.source == result.source:
                    for key in result.starts:
                        older.starts.pop(key, None)
            self.results = [*self.results, result][-MAX_TABLES:]
            self._trim()

    def _trim(self) -> None:
        results, entries = list(self.results), list(self.entries)
        while len(results) > 1 and _cells(*(result.table for result in results)) > MAX_CELLS:
            del results[0]
        entries = [entry for entry in entries if entry.result is None or entry.result in results]
        while len(entries) > 1 and _cells(*(entry.table for entry in entries)) > MAX_CELLS:
            del entries[0]
        self.results, self.entries = results, entries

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

    def nearest(self, ra: float, dec: float, within: float) -> tuple[Result, int, float] | None:
        """Return the result, row and distance of the nearest source with a class, if any lies `within` arcsec."""
        best = None
        for result in self.results:
            if len(rows := result.classified_rows):
                distances = result.arcsec_from(ra, dec, rows)
                if distances.min() <= within:  # at the same distance, the later result wins
                    within = float(distances.min())
                    best = result, int(rows[distances.argmin()]), within
        return best
