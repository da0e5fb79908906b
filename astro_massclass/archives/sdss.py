"""The stars that Oyarzo Huichaqueo & Muñoz Orrego 2022 select (section 3.3), from SDSS's SkyServer."""

from __future__ import annotations

import csv
import itertools
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from astropy.table import Table
from astroquery.sdss import SDSSClass
from astroquery.sdss import conf as skyserver_conf

from ..config import conf
from ..errors import MassclassError
from ..hints import PathLike
from ..io.read import open_table
from ..io.write import table_format, write_file
from ..output import check_output
from ..progress import Progress, Stop, progress_bar
from .cache import CacheEntry
from .http import Endpoint, Unavailable, as_unavailable, failure_of, refusal, with_retries

_STARS = (
    "FROM SpecObj AS s JOIN PhotoObj AS p ON s.bestObjID = p.objID "
    "WHERE s.class = 'STAR' AND s.zWarning = 0 AND p.type = 6 AND p.mode = 1"
)
# zWarning, one digit, comes last: a line that was cut anywhere then lacks a cell.
_COLUMNS = (
    "s.specObjID", "p.objID", "p.ra", "p.dec",
    *(f"p.modelMag{kind}_{band}" for band in "ugriz" for kind in ("", "Err")),
    "s.subClass", "s.elodieTEff", "s.elodieLogG", "s.elodieFeH", "s.z AS redshift", "s.zWarning",
)  # fmt: skip
_NAMES = [column.replace(".", " ").split()[-1] for column in _COLUMNS]

Rows = list[list[str]]


class _SkyServer:
    """Asks no faster than SkyServer allows."""

    def __init__(self, refresh: bool, retries: int) -> None:
        self._client, self._refresh, self._retries, self._next = SDSSClass(), refresh, retries, 0.0
        self.url = f"{conf.sdss_url.rstrip('/')}/dr{conf.sdss_release}"
        self.endpoint = Endpoint("SDSS SkyServer", self.url)

    def count(self) -> int:
        def is_whole(rows: Rows) -> bool:
            return len(rows) == 2 and rows[1][0].isdigit()

        return int(self._rows(f"SELECT COUNT(*) AS n {_STARS}", is_whole)[1][0])

    def page(self, after: int, size: int) -> Rows:
        def is_whole(rows: Rows) -> bool:
            if len(rows) < 2 or [name.lower() for name in rows[0]] != [name.lower() for name in _NAMES]:
                return False
            if not all(len(row) == len(_NAMES) and row[-1] and row[0].isdigit() for row in rows[1:]):
                return False
            return all(a < b for a, b in itertools.pairwise([after, *(int(row[0]) for row in rows[1:])]))

        return self._rows(
            f"SELECT TOP {size} {', '.join(_COLUMNS)} {_STARS} AND s.specObjID > {after} ORDER BY s.specObjID", is_whole
        )[1:]

    def _rows(self, query: str, is_whole: Callable[[Rows], bool]) -> Rows:
        def ask() -> bytes:
            time.sleep(max(0, self._next - time.monotonic()))
            self._next = time.monotonic() + conf.sdss_interval
            with skyserver_conf.set_temp("skyserver_baseurl", conf.sdss_url.rstrip("/")), as_unavailable():
                answer = self._client.query_sql_async(
                    query, data_release=conf.sdss_release, timeout=conf.timeout, cache=False
                )
            if not answer.ok:
                raise failure_of(answer, answer.text)
            if "error_message" in answer.text:
                raise refusal(answer.text)
            if not is_whole(_parsed(answer.content)):
                raise Unavailable("its answer is empty, cut short or not the table asked for")
            return bytes(answer.content)

        entry = CacheEntry(self.url, query, self._refresh)
        if not (document := entry.read()):
            entry.write(document := with_retries(self.endpoint, ask, Progress(), Stop(), self._retries))
        return _parsed(document)


def _parsed(document: bytes) -> Rows:
    lines = document.decode("utf-8-sig", "replace").splitlines()
    return list(csv.reader(line for line in lines if line.strip() and not line.startswith("#")))


def sdss_sample(
    output: PathLike, limit: int | None = None, *, overwrite: bool = False, refresh: bool = False, quiet: bool = False
) -> int:
    """Write the paper's selection to a file, and return the number of stars.

    These are primary spectra of stars with ``zWarning = 0`` and primary point-source photometry. `limit` takes only
    the first so many by ``specObjID``. Pages are cached, so a run that failed resumes, unless `refresh` is set.
    """
    table_format(output)
    folder = check_output(output, overwrite).parent
    if limit is not None and limit < 1:
        raise MassclassError("The limit must be one star or more.")
    server = _SkyServer(refresh, conf.retries)
    total = server.count() if limit is None else min(server.count(), limit)
    if not total:
        raise server.endpoint.error("has no star that passes the selection")
    with tempfile.TemporaryDirectory(prefix=".massclass-", dir=folder) as scratch:
        pages = Path(scratch) / "stars.csv"
        with pages.open("w", newline="", encoding="utf-8") as file, progress_bar("SDSS stars", total, not quiet) as bar:
            writer, done, last = csv.writer(file), 0, 0
            writer.writerow(_NAMES)
            while done < total:  # a page may be shorter than asked for, so only the count says when to stop
                rows = server.page(last, min(conf.max_rows, total - done))
                writer.writerows(rows)
                done, last = done + len(rows), int(rows[-1][0])
                bar.update(len(rows))
        with open_table(pages) as source:
            write_file(_signed(source.chunks(), server), output, overwrite)
    return done


def _signed(chunks: Iterator[Table], server: _SkyServer) -> Iterator[Table]:
    for chunk in chunks:
        chunk.meta["MC_SDSS"] = f"{server.endpoint}: SELECT {', '.join(_COLUMNS)} {_STARS}"
        yield chunk


def check() -> str:
    """Ask for one star."""
    _SkyServer(refresh=True, retries=0).page(0, 1)
    return f"DR{conf.sdss_release} answers with the columns expected."
