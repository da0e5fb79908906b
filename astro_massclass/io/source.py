"""What every format's reader gives."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from astropy.table import Table


@dataclass(frozen=True)
class Source:
    """One table of a file.

    Attributes
    ----------
    chunks
        Yields the rows in order, as one table or more, all with the same columns and types.
    """

    name: str
    rows: int
    chunks: Callable[[], Iterator[Table]]

    @classmethod
    def of(cls, table: Table) -> Source:
        """Wrap a table that is already in memory."""
        return cls(str(table.meta.get("name", "")), len(table), lambda: iter([table]))


def unique_names(names: Iterable[str]) -> list[str]:
    """Name nameless columns by their place, and number repeated names."""
    seen: dict[str, None] = {}
    for place, name in enumerate(names, 1):
        base = candidate = name or f"col{place}"
        repeat = 1
        while candidate in seen:
            repeat += 1
            candidate = f"{base}_{repeat}"
        seen[candidate] = None
    return list(seen)
