"""Ask a service for all the rows of many tiles, and never take a cut or damaged answer for a whole one."""

from __future__ import annotations

import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field
from functools import partial
from typing import Generic, TypeVar

from astropy.table import Table, vstack

from ..config import conf
from ..errors import ArchiveError, ColumnError, QueryError
from ..progress import Progress, Stop, in_background, progress_bar
from ..surveys.archives import Service
from .answers import is_marked_as_cut, read_answer
from .cache import CacheEntry
from .http import Endpoint, Session, TooSlow, Unavailable, with_retries
from .tiles import Cones, Upload

Batch = TypeVar("Batch", Cones, Upload)

# A query that is too slow is quartered at most so often, which takes 50 cones down to one, and 15 arcmin to one.
_MOST_SHRINKS = 4
# In degrees. A lone cone this small is not what makes a query slow.
_SMALL_CONE = 1 / 60
# An answer with no rows is doubted where the survey should have this many.
_SURELY_SOME = 10
# The cache's note for a query that was split: into how many, and at which limit of rows.
_SPLIT = b"SPLIT in %d at %d"
# Its note for an empty answer that was doubted.
_DOUBTED = b"DOUBTED"


@dataclass(frozen=True)
class Selection:
    """What to fetch from a table.

    Attributes
    ----------
    columns
        The first two are RA and Dec.
    read
        Turns an answer into sources, and raises `ColumnError` if it isn't what was asked for.
    conditions
        Each is a column, a comparison and a number.
    density, south
        The fewest rows in a square degree, north of a declination.
    """

    table: str
    columns: tuple[str, ...]
    read: Callable[[Table], Table]
    conditions: tuple[tuple[str, str, float], ...] = ()
    density: float = 0.0
    south: float = -90.0


@dataclass(frozen=True)
class Query:
    """A question: its `text`, by which it is cached and recorded, and the function that sends it."""

    text: str
    send: Callable[[Session], bytes]


@dataclass(frozen=True)
class FetchOptions:
    """How a run asks. With `cached_only`, nothing is sent, and `NotCached` is raised instead."""

    progress: Progress = field(default_factory=Progress)
    refresh: bool = False
    quiet: bool = False
    cached_only: bool = False
    retries: int = field(default_factory=lambda: conf.retries)


class NotCached(Exception):
    """An answer is not in the cache."""


@dataclass(frozen=True)
class _Task(Generic[Batch]):
    batch: Batch
    shrinks: int = 0


class Client(ABC, Generic[Batch]):
    """One run's questions to one service.

    Attributes
    ----------
    queries, dates
        Those of the answers that were used.
    rows
        How many rows the tiles had.
    doubted
        How many tiles had no rows, where there should be some.
    most_cones
        How many cones the service has turned out to take in a query, if there is a limit.
    """

    def __init__(self, survey: str, service: Service, url: str, options: FetchOptions) -> None:
        self.survey, self.service, self.options = survey, service, options
        self.endpoint = Endpoint(f"{survey} at {service.name}", url)
        self.queries: list[str] = []
        self.dates: list[str] = []
        self.rows = self.doubted = 0
        self.most_cones: int | None = None
        self._stop = Stop(options.progress.stop)
        self._lock = threading.Lock()
        self._row_limit: int | None = None
        self._unconfirmed: list[tuple[CacheEntry, bytes]] = []
        self._splits: list[CacheEntry] = []

    @abstractmethod
    def query(self, selection: Selection, batch: Batch) -> Query:
        """Return the question for one batch."""

    def most_rows(self, session: Session) -> int:
        """Work out `row_limit`, which is done once."""
        return int(min(conf.max_rows, self.service.row_limit))

    @property
    def row_limit(self) -> int:
        """The most rows that are asked for."""
        with self._lock:
            if self._row_limit is None:
                with Session(self._stop) as session:
                    self._row_limit = self.most_rows(session)
            return self._row_limit

    def sources(self, selection: Selection, batches: Sequence[Batch], keep: Callable[[Table], Table]) -> list[Table]:
        """Return what `keep` leaves of the sources of each batch. A source in two tiles comes twice."""
        waiting = deque(_Task(batch) for batch in batches)
        running: set[Future[Table | list[_Task[Batch]]]] = set()
        parts: list[Table] = []
        # The cache is tried in silence, since its first gap ends the attempt.
        with progress_bar(self.survey, len(waiting), not (self.options.quiet or self.options.cached_only)) as bar:
            try:
                while waiting or running:
                    # A service gets several queries at once only when it has answered one.
                    while waiting and len(running) < (min(self.service.parallel, conf.max_parallel) if parts else 1):
                        running.add(in_background(partial(self._work, selection, waiting.popleft(), keep)))
                    bar.total = len(parts) + len(running) + len(waiting)
                    self.options.progress.report(self.survey, len(parts), bar.total)
                    finished, running = wait(running, return_when=FIRST_COMPLETED)
                    for result in (future.result() for future in finished):
                        if isinstance(result, Table):
                            parts.append(result)
                            bar.update()
                        else:
                            waiting.extendleft(reversed(result))
            except BaseException:
                self._stop.set()
                raise
        self.options.progress.report(self.survey, len(parts), len(parts))
        return parts

    def confirm(self) -> None:
        """Cache the empty answers, and which queries were too slow, now that the run has shown the service to work."""
        for entry, content in self._unconfirmed:
            entry.write(content)
        self._unconfirmed.clear()

    def tables(self, query: Query) -> list[Table]:
        """Return the tables that answer a small question, whose rows needn't be complete."""
        entry = self._entry(query)
        if document := entry.read():
            return read_answer(document)
        document, tables = self._ask(query, self.options.retries)
        self._unconfirmed.append((entry, document))
        return tables

    def _entry(self, query: Query) -> CacheEntry:
        return CacheEntry(self.endpoint.url, query.text, self.options.refresh)

    def _work(
        self, selection: Selection, task: _Task[Batch], keep: Callable[[Table], Table]
    ) -> Table | list[_Task[Batch]]:
        """Return the sources of a batch, or the smaller tasks that take its place."""
        batch = task.batch
        query = self.query(selection, batch)
        entry = self._entry(query)
        content = entry.read() or b""
        for n in (2, 4):
            if content == _SPLIT % (n, conf.max_rows):
                self._splits.append(entry)
                return [_Task(part, task.shrinks) for part in batch.split(n)]
        if content and content != _DOUBTED and not content.startswith(b"SPLIT"):
            return self._used(query, entry, self._read(selection, read_answer(content)), keep)
        if self.most_cones and len(batch) > self.most_cones:
            return self._shrunk(task, entry)

        is_large = len(batch) > 1 or (isinstance(batch, Cones) and batch.reach > _SMALL_CONE)
        can_shrink = is_large and task.shrinks < _MOST_SHRINKS and content != _DOUBTED
        try:
            document, tables = self._ask(query, 0 if content == _DOUBTED else self.options.retries, can_shrink)
        except TooSlow as failure:
            self.options.progress.setback(f"{self.endpoint}: {failure.cause}. Asking for less at a time.")
            if len(batch) > 1:
                self.most_cones = min(len(batch) // 2, self.most_cones or len(batch))
            return self._shrunk(task, entry)
        except QueryError:
            if len(batch) == 1 or not isinstance(batch, Cones):
                raise
            # No archive promises to take several cones in one query.
            self.most_cones = 1
            return self._shrunk(task, entry)
        except ArchiveError:
            if content != _DOUBTED:
                raise
            # The last run's answer stands, so that a repeat needs no network.
            document, tables = b"", []

        if self._is_cut(tables):
            return self._split(task, entry)
        sources = self._read(selection, tables)
        if any(map(len, tables)):
            entry.write(document)
        elif selection.density * batch.area(selection.south) < _SURELY_SOME:
            self._unconfirmed.append((entry, document))
        else:
            with self._lock:
                self.doubted += 1
            if content != _DOUBTED:
                self._unconfirmed.append((entry, _DOUBTED))
        return self._used(query, entry, sources, keep)

    def _ask(self, query: Query, retries: int, can_shrink: bool = False) -> tuple[bytes, list[Table]]:
        if self.options.cached_only:
            raise NotCached

        def ask() -> tuple[bytes, list[Table]]:
            with Session(self._stop) as session:
                document = query.send(session)
            tables = read_answer(document)
            # VizieR's own service leaves out a table that has no rows.
            if not tables and self.service.protocol != "ASU":
                raise Unavailable("its answer holds no table")
            return document, tables

        return with_retries(self.endpoint, ask, self.options.progress, self._stop, retries, can_shrink)

    def _is_cut(self, tables: list[Table]) -> bool:
        rows = sum(map(len, tables))
        if not rows:
            return False
        is_marked = any(map(is_marked_as_cut, tables))
        # Limits are round numbers, so a round count gives away one that the service neither states nor marks.
        if self.service.marks_every_answer:
            is_marked &= rows % 100 == 0
        return is_marked or rows >= self.row_limit or rows % 1000 == 0

    def _split(self, task: _Task[Batch], entry: CacheEntry) -> list[_Task[Batch]]:
        if not (parts := task.batch.split(2)):
            for earlier in self._splits:
                earlier.remove()
            raise self.endpoint.error(
                "cuts its answer short even for a cone of a few arcseconds", "Check the setting max_rows."
            )
        entry.write(_SPLIT % (2, conf.max_rows))
        self._splits.append(entry)
        return [_Task(part, task.shrinks) for part in parts]

    def _shrunk(self, task: _Task[Batch], entry: CacheEntry) -> list[_Task[Batch]]:
        self._unconfirmed.append((entry, _SPLIT % (4, conf.max_rows)))
        return [_Task(part, task.shrinks + 1) for part in task.batch.split(4)]

    def _read(self, selection: Selection, tables: list[Table]) -> Table:
        """Return an answer's sources; a table with no columns if it has no rows."""
        filled = [table for table in tables if len(table)]
        if not filled:
            return Table()
        try:
            return selection.read(filled[0] if len(filled) == 1 else vstack(filled, metadata_conflicts="silent"))
        except ColumnError as error:
            problem = f"answered with other columns than expected. {error.problem.rstrip('.')}"
            raise self.endpoint.error(problem) from error

    def _used(self, query: Query, entry: CacheEntry, sources: Table, keep: Callable[[Table], Table]) -> Table:
        with self._lock:
            self.queries.append(query.text)
            self.dates.append(entry.date)
            self.rows += len(sources)
        return keep(sources) if len(sources) else sources
