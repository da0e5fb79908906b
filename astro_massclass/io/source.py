"""What every format's reader gives, and what readers and writers share."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np
from astropy.table import Column, MaskedColumn, Table
from astropy.utils.exceptions import AstropyWarning

from ..errors import TableFileError

#: Some rows of a file as it stores them. Each format has its own type.
Part = TypeVar("Part")

_WARNING_FILTERS = threading.RLock()


class Source(Generic[Part]):
    """One table of a file, which is decoded in chunks, and only in the columns asked for."""

    path = Path()
    name: str
    #: For text, an estimate.
    rows: int
    #: The columns and all metadata, without rows.
    header: Table
    #: The columns as they are stored, and those of them whose mask astropy stored as a column ``<name>.mask``.
    names: list[str]
    masked: Sequence[str] = ()
    #: astropy's YAML header, in the formats that have one.
    yaml: dict
    #: The format whose writer can copy the rest of the file, and the columns in `copied` without decoding them.
    format = ""
    copied: Sequence[str] = ()
    #: The columns which that writer is to leave out.
    dropped: Sequence[str] = ()
    #: Whether the file has comments or notes that the writer would leave out.
    has_notes = False

    @property
    def kept(self) -> list[str]:
        """The stored columns that the writer copies."""
        gone = [*self.dropped, *(f"{name}.mask" for name in self.dropped)]
        return [name for name in self.names if name not in gone] if self.copied else []

    def parts(self) -> Iterator[Part]:
        """Yield the rows in order, in one part or more."""
        raise NotImplementedError

    def values(self, part: Part, name: str) -> np.ndarray:
        """Decode one column of a part, to the same type in every part."""
        raise NotImplementedError

    def quick_values(self, part: Part, name: str) -> np.ndarray:
        """Decode a column that is not to be written again, so that its type may differ between parts."""
        return self.values(part, name)

    def read(self, names: Sequence[str], quick: bool = False) -> Iterator[tuple[Part, Table]]:
        """Yield each part, with a table of its columns `names`."""
        decode = self.quick_values if quick else self.values
        with read_errors(self.path):
            for part in self.parts():
                values = {name: decode(part, name) for name in names}
                for name in values.keys() & self.masked:
                    values[name] = np.ma.array(values[name], mask=decode(part, f"{name}.mask"))
                columns = [as_column(values[name], self.header[name]) for name in names]
                yield part, Table(columns, names=names, meta=dict(self.header.meta), copy=False)

    def chunks(self) -> Iterator[Table]:
        """Yield the whole table, in one chunk or more."""
        return (table for _, table in self.read(self.header.colnames))


class TableSource(Source[slice]):
    """A table that is held whole."""

    def __init__(self, table: Table, name: str = "", path: Path = Path()) -> None:
        self.table, self.header, self.rows, self.path = table, table[:0], len(table), path
        self.name = name or str(table.meta.get("name", ""))

    def parts(self) -> Iterator[slice]:
        """Yield all rows at once."""
        yield slice(self.rows)

    def values(self, part: slice, name: str) -> Column:
        """Return one column, in the header's unit."""
        if isinstance(column := self.table[name], Column):
            column.unit = self.header[name].unit
        return column


def as_column(values: np.ndarray, like: Column | None = None) -> Column:
    """Make a column with the metadata of `like`, masked only if a cell is. Columns and mixins stay as they are."""
    if hasattr(values, "info"):
        return values
    about = {key: getattr(like, key, None) for key in ("unit", "description", "format", "meta")}
    if np.ma.is_masked(values):
        return MaskedColumn(values, fill_value="" if values.dtype.kind == "U" else None, copy=False, **about)
    return Column(np.ma.getdata(values), copy=False, **about)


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


@contextmanager
def quiet() -> Iterator[None]:
    """Hide astropy's remarks on a file. The filters are the whole process's, so threads must take turns."""
    with _WARNING_FILTERS, warnings.catch_warnings(action="ignore", category=AstropyWarning):
        yield


@contextmanager
def read_errors(path: Path) -> Iterator[None]:
    """Turn whatever a parser raises over a bad file into one message that names the file."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # the parsers have no common error
        cause = getattr(error, "strerror", None) or "it is damaged or cut short. Copy or download it again"
        if isinstance(error, TableFileError):
            cause = str(error)
        elif isinstance(error, UnicodeDecodeError):
            cause = "it is neither a known table format nor UTF-8 text. Save it as FITS, VOTable or UTF-8 CSV"
        raise TableFileError(f"Can't read '{path}': {cause}.") from error


def unwritable(name: str, what: str, format: str, instead: str = ".parquet") -> TableFileError:
    """Return the error for a column that a format can't hold."""
    return TableFileError(f"Column {name!r} has {what}, which {format} can't hold. Write {instead}.")
