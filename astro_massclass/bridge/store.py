"""The tables that came, and their results by every id under which another client may refer to them."""

from __future__ import annotations

import threading
from dataclasses import dataclass, field

from astropy.table import Table

from ..hints import Floats, Ints
from .attempt import Attempt
from .result import Result, next_number

#: The oldest tables are forgotten beyond this many, since a bridge may run for days.
MAX_TABLES = 100
#: And beyond this many cells, which take 1.6 GB as doubles.
MAX_CELLS = 200_000_000


@dataclass(frozen=True)
class Target:
    """A galaxy or a centre that was asked for, and the radius in arcminutes, as they were typed."""

    name: str
    radius: str = ""


@dataclass(eq=False)
class Entry:
    """A table that was sent to the bridge or asked for in the panel, and what became of it.

    Attributes
    ----------
    table
        What is classified. None if it couldn't be read, or is still to be fetched.
    attempt, classified
        The latest attempt, and the latest that got as far as a result.
    starts
        Maps each of the sender's ids to the number that the first row has there.
    message
        As for `Result`.
    inherited
        The settings that it took from an earlier table of the same name and field.
    star_rows
        Once a fetch has replaced `table`, its row for each of the sender's.
    result_names
        What its results were called.
    """

    name: str
    table: Table | None
    attempt: Attempt
    starts: dict[str, int] = field(default_factory=dict)
    message: str = ""
    target: Target | None = None
    inherited: frozenset[str] = frozenset()
    classified: Attempt | None = None
    star_rows: Ints | None = None
    result_names: list[str] = field(default_factory=list)
    number: int = field(default_factory=next_number)

    @property
    def result(self) -> Result | None:
        """The latest result."""
        return self.classified.result if self.classified else None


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

    def remove(self, entry: Entry) -> None:
        """Forget an entry and its results."""
        with self.changed:
            self.entries = [other for other in self.entries if other is not entry]
            self.results = [result for result in self.results if result.source != entry.number]

    def add_result(self, result: Result) -> None:
        """Keep a result. The ids that it claims no longer refer to earlier results, but for others of its file."""
        with self.changed:
            for older in self.results:
                if older.message != result.message or older.source == result.source:
                    for key in result.numberings:
                        older.numberings.pop(key, None)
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
        return any(key in result.numberings for result in self.results)

    def rows(self, key: str, numbers: Ints) -> list[tuple[Result, Ints]]:
        """Return the results and their rows that are meant by row numbers under an id."""
        numberings = [(result, result.numberings.get(key)) for result in self.results]
        found = [(result, numbering.rows_of(numbers)) for result, numbering in numberings if numbering]
        return [(result, rows) for result, rows in found if len(rows)]

    def nearest(self, point: Floats, within: float) -> tuple[Result, int, float] | None:
        """Return the result, row and distance of the nearest source with a class, if any lies `within` arcsec."""
        best = None
        for result in self.results:
            if len(rows := result.classified_rows):
                distances = result.arcsec_from(point, rows)
                if distances.min() <= within:  # at the same distance, the later result wins
                    within = float(distances.min())
                    best = result, int(rows[distances.argmin()]), within
        return best
