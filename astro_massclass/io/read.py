"""Open a table file of any format, which is told from its content, not its name."""

from __future__ import annotations

import gzip
import re
import tempfile
import warnings
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from astropy.io.registry import IORegistryError
from astropy.table import MaskedColumn, Table, vstack

from ..errors import TableFileError, listed
from ..hints import PathLike
from .limits import MAX_COLUMNS, MAX_INFLATION, MAX_LINE_BYTES, MAX_WHOLE_BYTES
from .source import Source
from .values import booleans, texts


def read_file(path: PathLike, table: int | str | None = None, wanted: Callable[[Table], bool] = bool) -> Table:
    """Read one table of a file, which is chosen as in `open_table`."""
    with open_table(path, table, wanted) as source:
        return whole(source)


def whole(source: Source) -> Table:
    """Join all the chunks of a table."""
    chunks = list(source.chunks())
    return stacked(chunks)


def stacked(chunks: list[Table]) -> Table:
    """Join the chunks of one table, each of which carries the same metadata."""
    if len(chunks) == 1:
        return chunks[0]
    for name in chunks[0].colnames:
        if any(chunk[name].info.dtype == object for chunk in chunks):
            for chunk in chunks:
                chunk[name] = chunk[name].astype(object)
    table = vstack(chunks, join_type="exact", metadata_conflicts="silent")
    table.meta = chunks[0].meta
    return table


@contextmanager
def open_table(
    path: PathLike, table: int | str | None = None, wanted: Callable[[Table], bool] = bool
) -> Iterator[Source]:
    """Open one table of a file, to be read in chunks: `table` by name or number, or else the one that is `wanted`."""
    with open_tables(path) as sources:
        yield _chosen(sources, table, wanted, Path(path))


@contextmanager
def open_tables(path: PathLike) -> Iterator[list[Source]]:
    """Open every table of a file."""
    path = Path(path).expanduser()

    def guarded(source: Source) -> Source:
        def chunks() -> Iterator[Table]:
            with _blaming(path):
                for chunk in source.chunks():
                    if len(chunk.colnames) > MAX_COLUMNS:
                        raise TableFileError(f"it has more than the limit of {MAX_COLUMNS:,} columns")
                    yield chunk

        return replace(source, chunks=chunks)

    with ExitStack() as stack:
        with _blaming(path):
            sources = _sources(_unpacked(path, stack), path)
            if not sources:
                raise TableFileError("it holds no table")
        yield [guarded(source) for source in sources]


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    """Turn whatever a parser raises over a bad file into one message that names the file."""
    try:
        yield
    except (OSError, ValueError, SyntaxError, EOFError, LookupError, TypeError, zlib.error, IORegistryError) as error:
        cause = getattr(error, "strerror", None) or " ".join(str(error).split())[:500].rstrip(".")
        if isinstance(error, UnicodeDecodeError) or "invalid UTF8" in cause:
            cause = "it is neither a known table format nor UTF-8 text. Save it as FITS, VOTable or UTF-8 CSV"
        raise TableFileError(f"Can't read '{path}': {cause}.") from error


def _unpacked(path: Path, stack: ExitStack) -> Path:
    """Return a plain file that can be read more than once: the file itself, or a temporary copy."""
    file = stack.enter_context(path.open("rb"))
    is_packed = file.peek(2)[:2] == b"\x1f\x8b"
    if path.is_file() and not is_packed:
        return path
    room = MAX_INFLATION * path.stat().st_size + 64 * MAX_LINE_BYTES if path.is_file() else MAX_WHOLE_BYTES
    copy = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="massclass-"))) / path.stem
    stream = gzip.GzipFile(fileobj=file) if is_packed else file
    with copy.open("wb") as out:
        while block := stream.read(2**22):
            if (room := room - out.write(block)) < 0:
                raise TableFileError("it unpacks to more than the limit for its size. Unpack it first")
    return copy


def _sources(path: Path, original: Path) -> list[Source]:
    with path.open("rb") as file:
        head = file.read(2**16).removeprefix(b"\xef\xbb\xbf").lstrip()
    if head.startswith(b"SIMPLE  ="):
        from .fits import read_fits

        return read_fits(path)
    if head.startswith(b"PAR1"):
        from .parquet import read_parquet

        return [read_parquet(path)]
    if head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise TableFileError("it is a spreadsheet or a zip archive. Save the table as CSV")
    is_xml = re.match(rb"<[?!a-zA-Z]", head)
    options = None if is_xml else _astropy_format(head, path, original)
    if not is_xml and options is None:
        from .text import read_text

        return read_text(path)
    if path.stat().st_size > MAX_WHOLE_BYTES:
        raise TableFileError(f"this format is read whole, up to {MAX_WHOLE_BYTES >> 30} GiB. Use FITS, Parquet or CSV")
    if options is None:
        from .votable import read_votables

        return [Source.of(table) for table in read_votables(path.read_bytes())]
    with warnings.catch_warnings(action="ignore"):
        table = Table.read(path, encoding="utf-8-sig", guess=False, **options)
    if options["format"] == "ascii.ipac":
        _restore_booleans(table)
    return [Source.of(table)]


def _restore_booleans(table: Table) -> None:
    """IPAC has none, so they are written as words."""
    for name in table.colnames:
        words = set(texts(table[name])) - {""} if table[name].dtype.kind == "U" else set()
        if words and words <= {"True", "False"}:
            table.replace_column(name, MaskedColumn(booleans(table[name])))


def _astropy_format(head: bytes, path: Path, original: Path) -> dict[str, str] | None:
    if head.startswith(b"# %ECSV"):
        return {"format": "ascii.ecsv"}
    if re.search(rb"^Byte-by-byte Description", head, re.MULTILINE):
        return {"format": "ascii.cds"}
    if re.match(rb"(\\.*\n|\s*\n)*\|.*\|\s*\n(\|| |$)", head):
        return {"format": "ascii.ipac"}
    readme = original.with_name("ReadMe")
    if readme.is_file() and re.search(
        rb"Description of file:.*\b" + re.escape(path.name.encode()), readme.read_bytes()
    ):
        return {"format": "ascii.cds", "readme": str(readme)}
    return None


def _chosen(sources: list[Source], table: int | str | None, wanted: Callable[[Table], bool], path: Path) -> Source:
    if table is not None:
        picked = [s for k, s in enumerate(sources, 1) if str(table).lower() in (str(k), s.name.lower())]
    elif len(sources) > 1:
        picked = [source for source in sources if wanted(next(source.chunks()))]
    else:
        picked = sources
    if len(picked) != 1:
        names = listed(f"{k} ({source.name or 'no name'}, {source.rows} rows)" for k, source in enumerate(sources, 1))
        raise TableFileError(f"'{path}' holds these tables: {names}. Choose one with table= or --table NUMBER.")
    return picked[0]
