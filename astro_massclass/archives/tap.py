"""Ask a TAP service, and never take a cut answer for a whole one."""

from __future__ import annotations

import contextlib
import re
import time
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from astropy.table import Table, vstack
from pyvo.dal import DALAccessError, DALQueryError, TAPService

from ..config import conf
from ..errors import ArchiveError, QueryError, TableFileError
from ..io.metadata import ELEMENTS
from ..io.votable import ErrorDocument, read_votables
from ..progress import progress_bar
from .cache import Entry
from .http import Session, Unavailable, body, refusal, with_retries
from .tiles import Tile, batches, split

_OVERFLOW = b"OVERFLOW"
_PLAIN_NAME = r"[A-Za-z][A-Za-z0-9_]*"


def identifier(name: str, dots: bool = False) -> str:
    """Write a column's name, or with `dots` a table's, in ADQL. Quotes make case count, so they come only if needed."""
    if re.fullmatch(rf"{_PLAIN_NAME}(\.{_PLAIN_NAME})*" if dots else _PLAIN_NAME, name):
        return name
    return '"' + name.strip('"').replace('"', '""') + '"'


@dataclass(frozen=True)
class Selection:
    """The columns to fetch from a table, of which the first two are RA and Dec, and a condition on the rows."""

    table: str
    columns: tuple[str, ...]
    condition: str = ""

    def query(self, tiles: Sequence[Tile], top: int = 0) -> str:
        """Return the ADQL for some cones."""
        names = [identifier(name) for name in self.columns]
        cones = " OR ".join(
            f"1=CONTAINS(POINT('ICRS',{names[0]},{names[1]}),CIRCLE('ICRS',{ra:.7f},{dec:.7f},{radius:.7f}))"
            for ra, dec, radius in (tile.cone for tile in tiles)
        )
        where = " AND ".join(filter(None, [f"({cones})" if len(tiles) > 1 else cones, self.condition]))
        limit = f"TOP {top} " if top else ""
        return f"SELECT {limit}{', '.join(names)} FROM {identifier(self.table, dots=True)} WHERE {where}"


@dataclass
class Service:
    """A TAP service. `queries` and `dates` record the answers that it gave."""

    name: str
    url: str
    refresh: bool = False
    quiet: bool = False
    use_jobs: bool = False
    queries: list[str] = field(default_factory=list)
    dates: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return f"{self.name} ({self.url})"

    def rows_in(self, selection: Selection, tiles: Sequence[Tile]) -> Table:
        """Return every row in the tiles. A row in two tiles comes twice."""
        if not tiles:
            return Table({name: np.empty(0) for name in selection.columns})
        parts, waiting = [], batches(tiles)[::-1]
        with progress_bar(f"{self.name} tiles", len(waiting), not self.quiet) as bar:
            while waiting:
                batch = waiting.pop()
                try:
                    part = self._answer(selection.query(batch), keep_empty=True)
                except QueryError:
                    if len(batch) == 1:
                        raise
                    # No archive promises to take several cones in one query.
                    waiting = [[tile] for rest in (*waiting, batch) for tile in rest]
                    bar.total = bar.n + len(waiting)
                    continue
                if part is not None:
                    parts.append(part)
                    bar.update()
                elif smaller := split(batch):
                    waiting += smaller
                    bar.total += len(smaller) - 1
                else:
                    raise ArchiveError(
                        f"{self} cuts its answer short even for a cone of a few arcseconds. "
                        "Check the setting max_rows, or ask again with --refresh."
                    )
        parts = [part for part in parts if len(part)] or parts[:1]
        for part in parts:
            part.meta.clear()
        return vstack(parts, metadata_conflicts="silent")

    def whole_answer(self, query: str) -> Table:
        """Return the answer to a small query."""
        if (table := self._answer(query, keep_empty="CONTAINS" in query)) is None:
            raise ArchiveError(f"{self} cut its answer to this query short: {query}")
        return table

    def _answer(self, query: str, keep_empty: bool) -> Table | None:
        """Return the answer from the cache or the service, or None if it overflows."""
        entry, overflow = Entry(self.url, query, self.refresh), _OVERFLOW + b" at %d" % conf.max_rows
        document = entry.read()
        if document == overflow:
            table = None
        elif document and not document.startswith(_OVERFLOW):
            table = _parsed(document)
        else:
            document, table = with_retries(str(self), lambda: self._ask(query))
            if _overflows(table):
                document, table = overflow, None
            if table is None or len(table) or keep_empty:
                entry.write(document)
        if table is not None:
            self.queries.append(query)
            self.dates.append(entry.date)
        return table

    def _ask(self, query: str) -> tuple[bytes, Table]:
        with Session() as session:
            tap = TAPService(self.url.rstrip("/"), session=session)
            try:
                document = (
                    _job(tap, session, query)
                    if self.use_jobs
                    else body(tap.create_query(query, maxrec=conf.max_rows).submit())
                )
                return document, _parsed(document)
            except Unavailable as error:
                # What is too slow for a direct answer may still work as a job.
                self.use_jobs |= bool(re.search(r"no answer|time.?out|timed out|HTTP 504", str(error), re.IGNORECASE))
                raise


def _job(tap: TAPService, session: Session, query: str) -> bytes:
    job: Any = None
    try:
        with warnings.catch_warnings(action="ignore"):
            job = tap.submit_job(query, maxrec=conf.max_rows).run()
            start = time.monotonic()
            while job.phase not in ("COMPLETED", "ERROR", "ABORTED"):
                if (waited := time.monotonic() - start) > conf.job_timeout:
                    raise Unavailable(f"a job was not done in {conf.job_timeout:g} s")
                time.sleep(float(np.clip(waited / 4, 0.2, 10)))
            job.raise_if_error()
            return body(session.get(job.result_uri or f"{job.url}/results/result", stream=True))
    except DALQueryError as error:
        raise refusal(str(error)) from error
    except QueryError:
        raise
    except (DALAccessError, ValueError, AttributeError, OSError) as error:
        raise Unavailable("its answer about a job can't be read") from error
    finally:
        if job is not None:
            with contextlib.suppress(Unavailable, QueryError):
                job.delete()


def _parsed(document: bytes) -> Table:
    if not document.strip():
        raise Unavailable("its answer is empty")
    try:
        tables = read_votables(document)
    except ErrorDocument as error:
        raise refusal(error.text) from error
    except (TableFileError, SyntaxError, ValueError) as error:
        raise Unavailable("its answer is cut short, or no VOTable") from error
    if not tables:
        raise Unavailable("its answer holds no table")
    return tables[0]


def _overflows(table: Table) -> bool:
    infos = ((kept.get("name"), kept.get("value")) for kept in table.meta.get(ELEMENTS, []))
    return len(table) >= conf.max_rows or ("QUERY_STATUS", "OVERFLOW") in infos
