"""Write a table, whole or in chunks, in the format that the file's name asks for."""

from __future__ import annotations

import gzip
import itertools
import os
import shutil
import tempfile
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import IO

import numpy as np
from astropy.table import Column, Table

from ..errors import TableFileError, listed
from ..hints import PathLike
from ..output import atomic
from .limits import BLOCK_ROWS, chunk_rows
from .metadata import check_metadata, flattened
from .read import stacked
from .source import Part, Source, quiet

_FORMATS = {".fits": "fits", ".fit": "fits", ".vot": "votable", ".votable": "votable", ".xml": "votable"}
_FORMATS |= {".parquet": "parquet", ".csv": "text", ".tsv": "text", ".ecsv": "ecsv", ".tbl": "ipac", ".ipac": "ipac"}
_FORMATS |= {".tex": "latex", ".mrt": "mrt"}

#: Returns, for a format that lacks metadata, the named texts that `apply_note` turns back into it.
Notes = Callable[[Table], dict[str, str]]


def table_format(path: PathLike) -> str:
    """Return the format that a file's name asks for."""
    suffix = Path(str(path).lower().removesuffix(".gz")).suffix
    if suffix not in _FORMATS:
        raise TableFileError(f"Can't tell a table format from the name '{path}'. End it in {listed(_FORMATS)}.")
    return _FORMATS[suffix]


def write_file(
    table: Table | Iterable[Table], path: PathLike, overwrite: bool = False, notes: Notes | None = None
) -> None:
    """Write a table, or the chunks of one, in the format that the name's ending says."""
    if hasattr(table, "to_numpy"):
        raise TableFileError("write_table takes an astropy table. Convert a DataFrame with Table.from_pandas.")
    chunks = [table] if isinstance(table, Table) else _alike(table, is_typed=table_format(path) != "text")
    write_chunks(((None, chunk) for chunk in chunks), path, overwrite, notes)


def _alike(chunks: Iterable[Table], is_typed: bool) -> Iterator[Table]:
    """Refuse a chunk that doesn't fit the columns of the first, which are declared by then."""
    first: dict[str, Column] = {}
    for chunk in chunks:
        columns = dict(flattened(chunk[:0]).columns)
        first = first or columns
        for name in first | columns:
            if name not in first or name not in columns or not _fits(columns[name], first[name], is_typed):
                raise TableFileError(
                    f"Column {name!r} is not as in the first chunk. Give all chunks the same columns, types and units."
                )
        yield chunk


def _fits(column: Column, first: Column, is_typed: bool) -> bool:
    kinds = {column.dtype.kind, first.dtype.kind}
    is_held = kinds <= set("SUO") or (
        (len(kinds) == 1 or kinds <= set("iuf")) and np.can_cast(column.dtype, first.dtype)
    )
    return (column.unit, column.shape) == (first.unit, first.shape) and (is_held or not is_typed)


def write_chunks(
    chunks: Iterable[tuple[Part, Table]],
    path: PathLike,
    overwrite: bool,
    notes: Notes | None,
    base: Source[Part] | None = None,
    format: str | None = None,
) -> None:
    """Write chunks, each behind the columns that are copied from its part of `base`, a source of the same format."""
    format, name = format or table_format(path), str(path).lower()
    delimiter = "\t" if name.removesuffix(".gz").endswith(".tsv") else ","
    with atomic(path, overwrite) as file:
        if not name.endswith(".gz"):
            with closing(_synced(chunks, file)) as synced:
                return write_stream(synced, file, format, notes, base, delimiter)
        with tempfile.TemporaryFile(dir=Path(file.name).parent) as plain:  # the FITS writer goes back in its file
            write_stream(chunks, plain, format, notes, base, delimiter)
            plain.seek(0)
            with gzip.GzipFile("", "wb", compresslevel=4, fileobj=file) as packed:
                shutil.copyfileobj(plain, packed)


def _synced(chunks: Iterable[tuple[Part, Table]], file: IO[bytes]) -> Generator[tuple[Part, Table]]:
    """Send the rows to the disk while the next ones are made, and not all at the end."""
    with ThreadPoolExecutor(1) as pool:
        syncs: list[Future[None]] = []
        for k, chunk in enumerate(chunks):
            if k and all(sync.done() for sync in syncs[-1:]):
                syncs.append(pool.submit(os.fsync, file.fileno()))
            yield chunk
        for sync in syncs:
            sync.result()  # the system reports a failure only once


def _pieces(table: Table, format: str) -> Iterator[Table]:
    """Cut a long table, to hold less in memory."""
    step = chunk_rows(len(table.colnames))
    if any(column.dtype == object for column in table.itercols()):
        # FITS pads long texts to the longest. Parquet needs the type of Python objects, which only all of them show.
        step = {"fits": BLOCK_ROWS, "parquet": len(table)}.get(format, step)
    return iter([table]) if len(table) <= step else (table[k : k + step] for k in range(0, len(table), step))


def write_stream(
    chunks: Iterable[tuple],
    file: IO[bytes],
    format: str,
    notes: Notes | None = None,
    base: Source | None = None,
    delimiter: str = ",",
) -> None:
    """Write chunks to an open file."""
    chunks = iter(chunks) if format == "ecsv" else ((part, flattened(table)) for part, table in chunks)
    if format in ("fits", "parquet", "text") and base is None:
        chunks = ((None, piece) for _, table in chunks for piece in _pieces(table, format))
    first = next(chunks, None)
    if first is None or not first[1].colnames:
        raise TableFileError("The table has no columns, so there is nothing to write.")
    chunks, header = itertools.chain([first], chunks), first[1]
    try:
        check_metadata(header)
    except TableFileError as error:
        raise TableFileError(f"Can't write the table: {error}.") from None
    if format == "fits":
        from .fits_out import write_fits

        write_fits(chunks, file, header, base)  # type: ignore[arg-type]
    elif format == "votable":
        from .votable_out import write_votable

        write_votable(chunks, file, header, base)  # type: ignore[arg-type]
    elif format == "parquet":
        from .parquet import write_parquet

        write_parquet(chunks, file, header, base)  # type: ignore[arg-type]
    elif format == "text":
        from .text_out import write_text

        write_text(chunks, file, header, base, delimiter, notes(header) if notes else {})  # type: ignore[arg-type]
    else:
        from .ascii_out import WRITERS

        table = stacked([table for _, table in chunks])
        with quiet():
            file.writelines(WRITERS[format](table, notes(table) if notes and format != "ecsv" else {}))
