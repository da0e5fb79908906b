"""Classify a file in chunks, however large it is."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from astropy.table import Table

from ..errors import TableFileError
from ..hints import PathLike
from ..io.limits import BLOCK_ROWS
from ..io.metadata import flattened
from ..io.source import Source
from ..io.write import table_format, write_chunks
from ..output import check_output
from ..progress import progress_bar
from .tables import notes_to_keep
from .unclassified import Unclassified

if TYPE_CHECKING:
    from .step import Step

Item = TypeVar("Item")

# The writers of these formats copy the metadata of their input themselves.
_KEEP_METADATA = ("fits", "parquet", "votable")


def extend_file(
    source: Source,
    output: PathLike,
    prepare: Callable[[Table], Step],
    *,
    overwrite: bool,
    quiet: bool,
    on_chunk: Callable[[Table], object] | None,
    on_results: Callable[[Table], object] | None,
    require_class: bool,
) -> None:
    """Copy a file's table with the columns of a step added. `prepare` makes it from the header; see `classify_file`."""
    format, target = table_format(output), check_output(output, overwrite)
    header = source.header
    step = prepare(header)
    if not quiet:
        step.log()
    base = source if source.format == format else None
    source.dropped = step.replaced
    kept = [name for name in header.colnames if name not in step.replaced]
    encoded = [name for name in kept if not base or name not in base.copied]
    decoded = header.colnames if on_chunk else list(dict.fromkeys([*step.needed, *encoded]))

    unclassified = Unclassified()

    def chunks() -> Generator[tuple[object, Table]]:
        with (
            closing(_ahead(source.read(decoded, quick=not encoded and not on_chunk))) as parts,
            closing(_ahead((part, rows, step.results(rows)) for part, rows in parts)) as classified,
            progress_bar("Rows", source.rows) if source.rows > BLOCK_ROWS and not quiet else nullcontext() as bar,
        ):
            for part, rows, results in classified:
                _check_nothing_is_lost(source, target, format)
                unclassified.add(results)
                if on_chunk:
                    on_chunk(_joined(rows, kept, results, header))
                if on_results:
                    on_results(results)
                yield part, _joined(rows, encoded, results, None if format in _KEEP_METADATA and base else header)
                if bar is not None:
                    bar.update(len(results))
        step.finish()  # before the file takes its name
        if require_class:
            unclassified.refuse(header)

    def notes(written: Table) -> dict[str, str]:
        copied = [name for name in kept if name not in encoded]
        return notes_to_keep(flattened(_joined(header, copied, written[:0], header)))

    with closing(chunks()) as stream:
        write_chunks(stream, output, overwrite, notes, base)
    if not quiet:
        step.warn()


def _joined(rows: Table, names: list[str], results: Table, header: Table | None) -> Table:
    """Put the results behind some columns of the input, and their metadata behind that of `header`."""
    if not names and header is None:
        return results
    meta = {**(header.meta if header is not None else {}), **results.meta}
    columns = {name: rows[name] for name in names} | dict(results.columns)
    return Table(columns, meta=meta, copy=False)


def _check_nothing_is_lost(source: Source, target: Path, format: str) -> None:
    """Refuse to replace the input with a file that lacks some of it."""
    if (source.has_notes or source.format != format) and target.exists() and target.samefile(source.path):
        raise TableFileError(
            f"Writing over '{target}' would lose what it has besides the rows, such as comments. Choose another name."
        )


def _ahead(items: Iterator[Item]) -> Generator[Item]:
    """Make the next item in another thread while this one is used, so that reading, classifying and writing overlap."""
    with ThreadPoolExecutor(1) as pool:
        pool.submit(int).result()  # Ctrl-C while the thread starts would leave it at work, with nobody waiting for it
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item
