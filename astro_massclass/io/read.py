"""Open a table file of any format, which is told from its content, not its name."""

from __future__ import annotations

import gzip
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain, islice
from pathlib import Path

import numpy as np
from astropy.table import Column, Table, vstack

from ..errors import TableFileError, listed
from ..hints import PathLike
from .limits import MAX_COLUMNS, MAX_WHOLE_BYTES, unpacked_limit
from .metadata import check_metadata
from .source import Source, as_column, quiet, read_errors

# How the formats that are read whole begin. IPAC's second line of bars names types, unlike that of a fixed-width table.
_SIGNATURES = {
    "votable": rb"\A<([?!]|(\w+:)?VOTABLE|(?i:html|head|body))",
    "ecsv": rb"\A# %ECSV",
    "mrt": rb"^Byte-by-byte Description",
    "latex": rb"^\s*(\\.*)?\\begin\{(tabular|deluxetable)",
    "vizier": rb"^#---Details of Columns:\s+^ ",
    "simbad": rb"\AC\.D\.S\. +- +SIMBAD",
    # It has no header: a name, RA, Dec, distance, extinction, and a filter such as 2MASS/2MASS.J or none.
    "vosa": rb"\A(#.*\n)*\S+([ \t]+[-+\d.eE]+){4}[ \t]+(\S+/\S+\.\S+|---)([ \t]+[-+\d.eE]+){2}",
    "sextractor": rb"\A#   1 \w.*\n#   [2-9] \w",
    "ipac": rb"\A(\\.*\n|[ \t\r]*\n)*\|.*\|\s*?\n(\|([ -]*(?i:[cdfilr][a-z]*)[ -]*\|)+\s*$| |\Z)",
}


def read_file(path: PathLike, table: int | str | None = None, wanted: Callable[[Table], bool] | None = None) -> Table:
    """Read one table of a file, which is chosen as in `open_table`."""
    with open_table(path, table, wanted) as source:
        return whole(source)


def whole(source: Source) -> Table:
    """Join all the chunks of a table. Each is copied as it comes, so that the table is never held twice."""
    chunks = source.chunks()
    first = list(islice(chunks, 2))
    if len(first) == 1 or not all(isinstance(column, Column) for column in first[0].itercols()):
        return stacked([*first, *chunks])
    like, filled = first[0][:0].copy(), 0
    values = {name: np.empty((0, *column.shape[1:]), column.dtype) for name, column in like.columns.items()}
    masks = {name: np.empty(array.shape, bool) for name, array in values.items()}
    chunks, first = chain(iter(first), chunks), []
    for chunk in chunks:
        for name, column in chunk.columns.items():
            values[name] = _appended(values[name], filled, np.ma.getdata(column), source.rows)
            masks[name] = _appended(masks[name], filled, np.ma.getmaskarray(column), source.rows)
        filled += len(chunk)
    columns = [as_column(np.ma.array(values[name][:filled], mask=masks[name][:filled]), like[name]) for name in values]
    return Table(columns, names=like.colnames, meta=like.meta, copy=False)


def _appended(array: np.ndarray, filled: int, more: np.ndarray, expected: int) -> np.ndarray:
    """Put `more` behind the `filled` rows of an array, or of a new one if they need more room or a wider type."""
    end, dtype = filled + len(more), np.result_type(array, more)
    if end > len(array) or dtype != array.dtype:
        # A text file's rows are only estimated. Room that is never written to takes no memory.
        larger = np.empty((expected if end <= expected else 2 * end, *array.shape[1:]), dtype)
        larger[:filled] = array[:filled]
        array = larger
    array[filled:end] = more
    return array


def stacked(chunks: list[Table]) -> Table:
    """Join the chunks of one table, each of which carries the same metadata."""
    if len(chunks) == 1:
        return chunks[0]
    for name in chunks[0].colnames:
        if any(chunk[name].info.dtype == object for chunk in chunks):
            for chunk in chunks:
                chunk[name] = chunk[name].astype(object)
    with quiet():
        table = vstack(chunks, join_type="exact", metadata_conflicts="silent")
    table.meta = chunks[0].meta
    return table


@contextmanager
def open_table(
    path: PathLike, table: int | str | None = None, wanted: Callable[[Table], bool] | None = None
) -> Iterator[Source]:
    """Open one table of a file: `table`, by name or number, or else the one whose header is `wanted`."""
    with open_tables(path) as sources:
        if table is not None:
            picked = [s for k, s in enumerate(sources, 1) if str(table).lower() in (str(k), s.name.lower())]
        else:
            picked = [source for source in sources if len(sources) == 1 or (wanted and wanted(source.header))]
        if len(picked) != 1:
            names = listed(f"{k} ({s.name or 'no name'}, {s.rows} rows)" for k, s in enumerate(sources, 1))
            raise TableFileError(f"'{path}' holds these tables: {names}. Choose one with table= or --table NUMBER.")
        yield picked[0]


@contextmanager
def open_tables(path: PathLike) -> Iterator[list[Source]]:
    """Open every table of a file."""
    path = Path(path).expanduser()
    with ExitStack() as stack:
        with read_errors(path):
            unpacked = _unpacked(path, stack)
            with quiet():
                sources = [source for source in _sources(unpacked, path, stack) if source.header.colnames]
            if not sources:
                raise TableFileError("it holds no table")
            for source in sources:
                source.path = path
                check_metadata(source.header)
                if len(source.header.colnames) > MAX_COLUMNS:
                    raise TableFileError(f"it has more than the limit of {MAX_COLUMNS:,} columns")
        yield sources


def _scratch(stack: ExitStack) -> Path:
    return Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="massclass-")))


def _unpacked(path: Path, stack: ExitStack) -> Path:
    """Return a plain file that can be read more than once: the file itself, or a temporary copy."""
    file = stack.enter_context(path.open("rb"))
    is_packed = file.peek(2)[:2] == b"\x1f\x8b"
    if path.is_file() and not is_packed:
        return path
    room = unpacked_limit(path.stat().st_size) if path.is_file() else MAX_WHOLE_BYTES
    copy = _scratch(stack) / path.stem
    stream = gzip.GzipFile(fileobj=file) if is_packed else file
    with copy.open("wb") as out:
        while block := stream.read(2**22):
            if (room := room - out.write(block)) < 0:
                raise TableFileError("it unpacks to more than the limit for its size. Unpack it first")
    return copy


def _sources(path: Path, original: Path, stack: ExitStack) -> Sequence[Source]:
    with path.open("rb") as file:
        head = file.read(2**20).removeprefix(b"\xef\xbb\xbf").lstrip()
    if head.startswith(b"SIMPLE  ="):
        from .fits import read_fits

        return read_fits(path)
    if head.startswith(b"PAR1"):
        from .parquet import ParquetSource

        return [ParquetSource(path)]
    if head.startswith(b"\x89HDF"):
        from .hdf5 import read_hdf5

        return read_hdf5(path, stack)
    if head.startswith(b"PK\x03\x04"):
        from .excel import read_workbook

        return read_workbook(path, _scratch(stack))
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        raise TableFileError("it is a spreadsheet in Excel's old format, or has a password. Save it as .xlsx or CSV")
    stem = original.name.removesuffix(".gz")
    described = [original.with_name(f"{name}.columns") for name in (stem, Path(stem).stem)]
    if re.match(rb"\d+ +\d+ +-?\d", head) and (columns := next(filter(Path.is_file, described), None)):
        from .dolphot import read_dolphot

        return [read_dolphot(path, columns)]
    head = head if head.startswith(b"\\") else head[: 2**16]  # only IPAC's keywords can be longer
    format = next((name for name, start in _SIGNATURES.items() if re.search(start, head, re.MULTILINE)), None)
    readme, mention = original.with_name("ReadMe"), rb"Description of file:.*\b" + re.escape(path.name.encode())
    has_readme = format is None and readme.is_file() and re.search(mention, readme.read_bytes())
    if format is None and not has_readme:
        from .text import read_text

        return read_text(path)
    if path.stat().st_size > MAX_WHOLE_BYTES:
        raise TableFileError(f"this format is read whole, up to {MAX_WHOLE_BYTES >> 30} GiB. Use FITS, Parquet or CSV")
    if format == "votable":
        from .votable import open_votables

        return open_votables(path.read_bytes())
    from .ascii import AstropySource

    return [AstropySource(path, format or "mrt", readme if has_readme else None)]
