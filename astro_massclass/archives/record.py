"""The record of where a table's sources came from, which travels with it as JSON in ``meta["MC_FETCH"]``."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, fields

from astropy.table import Table

_KEY = "MC_FETCH"


@dataclass(frozen=True)
class Fetched:
    """What was asked of one survey. A user's own table has no `service`.

    Attributes
    ----------
    n_doubted
        How many tiles had no rows, where there should be some.
    failed
        Why the table lacks some or all of the survey's sources, in sentences for the user.
    """

    survey: str
    service: str = ""
    route: str = ""
    url: str = ""
    table: str = ""
    date: str = ""
    rows: int = 0
    n_doubted: int = 0
    n_queries: int = 0
    queries: list[str] = field(default_factory=list)
    failed: str = ""


def read_record(table: Table) -> list[Fetched]:
    """Return a table's record. Release 0.1.0 had the survey in ``service``."""
    known = {one.name for one in fields(Fetched)}
    return [
        Fetched(**{"survey": entry.get("service", "")} | {key: entry[key] for key in known & set(entry)})
        for entry in json.loads(table.meta.get(_KEY, "[]"))
    ]


def extend_record(table: Table, more: Iterable[Fetched]) -> None:
    """Add to a table's record."""
    table.meta[_KEY] = json.dumps([*json.loads(table.meta.get(_KEY, "[]")), *map(asdict, more)])


def gaps(table: Table) -> list[str]:
    """Say what the archives failed to give. A survey that was fetched again counts by its last entries."""
    record = read_record(table)
    return [
        entry.failed
        for k, entry in enumerate(record)
        if entry.failed and not any(_mends(later, entry) for later in record[k + 1 :])
    ]


def _mends(later: Fetched, earlier: Fetched) -> bool:
    """Say whether an entry asks again what an earlier one did. SEIP in place of a galaxy's catalogue doesn't."""
    return later.survey == earlier.survey and earlier.table in ("", later.table)
