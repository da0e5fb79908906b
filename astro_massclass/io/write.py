"""Write files so that they appear whole or not at all."""

from __future__ import annotations

import gzip
import io
import os
import re
import secrets
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from astropy.table import Table

from ..errors import TableFileError, listed
from ..hints import PathLike
from .read import stacked

_FORMATS = {".fits": "fits", ".fit": "fits", ".vot": "votable", ".votable": "votable", ".xml": "votable", ".csv": ","}
_FORMATS |= {".tsv": "\t", ".parquet": "parquet", ".ecsv": "ascii.ecsv", ".tbl": "ascii.ipac", ".ipac": "ascii.ipac"}


def check_output(path: PathLike, overwrite: bool) -> Path:
    """Refuse, before any work is done, a path that can't or mustn't be written."""
    path = Path(path).expanduser()
    if path.is_dir() or (path.exists() and not path.is_file()):
        raise TableFileError(f"'{path}' is not a plain file. Give a file name.")
    if not path.parent.is_dir():
        raise TableFileError(f"The folder '{path.parent}' doesn't exist.")
    if path.exists() and not overwrite:
        raise TableFileError(f"'{path}' exists. Replace it with --overwrite (overwrite=True), or choose another name.")
    return path


@contextmanager
def atomic(path: PathLike, overwrite: bool) -> Iterator[IO[bytes]]:
    """Open a temporary file that takes the place of `path` once it is complete."""
    target = check_output(path, overwrite).resolve()
    partial = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.part")
    try:
        with partial.open("xb") as file:
            if target.exists():
                partial.chmod(target.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        check_output(path, overwrite)
        partial.replace(target)
    except OSError as error:
        raise TableFileError(f"Can't write '{path}': {error.strerror or error}.") from error
    finally:
        partial.unlink(missing_ok=True)


def table_format(path: PathLike) -> str:
    """Return the format that a file's name asks for."""
    suffix = Path(str(path).lower().removesuffix(".gz")).suffix
    if suffix not in _FORMATS:
        raise TableFileError(f"Can't tell a table format from the name '{path}'. End it in {listed(_FORMATS)}.")
    return _FORMATS[suffix]


def write_file(
    table: Table | Iterable[Table],
    path: PathLike,
    overwrite: bool = False,
    units_to_keep: Callable[[Table], dict] = lambda table: {},
) -> None:
    """Write a table, or the chunks of one, in the format that the name's ending says."""
    if hasattr(table, "to_numpy"):
        raise TableFileError("write_table takes an astropy table. Convert a DataFrame with Table.from_pandas.")
    kind = table_format(path)
    chunks = [table] if isinstance(table, Table) else table
    with atomic(path, overwrite) as file:
        if str(path).lower().endswith(".gz"):
            packed: Any = gzip.GzipFile(file.name, "wb", compresslevel=4, fileobj=file)
            with packed:
                _write(chunks, packed, kind, units_to_keep)
        else:
            _write(chunks, file, kind, units_to_keep)


def _write(chunks: Iterable[Table], file: IO[bytes], kind: str, units_to_keep: Callable[[Table], dict]) -> None:
    if kind == "fits":
        from .fits_out import write_fits

        write_fits(chunks, file)
    elif kind == "votable":
        from .votable_out import write_votable

        write_votable(chunks, file)
    elif kind == "parquet":
        from .parquet import write_parquet

        write_parquet(chunks, file)
    elif kind in ",\t":
        from .text import write_text

        write_text(chunks, file, kind, units_to_keep)
    else:
        table, text = stacked(list(chunks)), io.StringIO()
        if kind == "ascii.ipac" and (unfit := [name for name in table.colnames if not re.fullmatch(r"\w+", name)]):
            raise TableFileError(
                f"IPAC's column names hold only letters, digits and _, unlike {listed(unfit)}. Write .fits or .vot."
            )
        try:
            with warnings.catch_warnings(action="ignore"):
                table.write(text, format=kind)
        except Exception as error:  # astropy's writers have no common error
            cause = " ".join(str(error).split()).rstrip(".")
            raise TableFileError(f"This table doesn't fit the format {kind}: {cause}. Write .fits or .vot.") from error
        file.write(text.getvalue().encode())
