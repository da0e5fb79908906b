"""Classify a file in chunks, however large it is."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext
from pathlib import Path
from typing import TypeVar

from astropy.table import Table

from ..errors import TableFileError
from ..hints import Columns, PathLike, PerRow, Surveys, Systems
from ..io.limits import BLOCK_ROWS
from ..io.metadata import flattened
from ..io.read import open_table
from ..io.source import Source
from ..io.write import check_output, table_format, write_chunks
from ..models.load import ModelLike
from ..models.model import Priors
from ..photometry.columns import has_bands
from ..progress import progress_bar
from .classify import Classifier
from .tables import notes_to_keep

Item = TypeVar("Item")

# The writers of these formats copy the metadata of their input themselves.
_KEEP_METADATA = ("fits", "parquet", "votable")


def classify_file(
    path: PathLike,
    output: PathLike,
    model: ModelLike = "auto",
    *,
    table: int | str | None = None,
    columns: Columns = None,
    distance: PerRow = None,
    ebv: PerRow = None,
    priors: Priors = None,
    survey: Surveys = None,
    system: Systems = None,
    all_stars: bool = False,
    members: bool = False,
    overwrite: bool = False,
    quiet: bool = False,
    on_chunk: Callable[[Table], object] | None = None,
    on_results: Callable[[Table], object] | None = None,
) -> None:
    """Classify one file into another, in chunks, with the same result as in one piece.

    From FITS to FITS, Parquet to Parquet, VOTable to VOTable, and between CSV and TSV, the input is copied as it is
    stored, and the ``mc_*`` columns are appended.

    Parameters
    ----------
    path : str or path-like
        A file that `read_table` reads.
    output : str or path-like
        A name that `write_table` takes. It may be `path` itself.
    model : str, os.PathLike or Model, optional
        As for `classify`.
    table : int or str, optional
        As for `read_table`.
    columns, distance, ebv, priors, survey, system, all_stars, members : optional
        As for `classify`.
    overwrite : bool, optional
        Replace `output` if it exists.
    quiet : bool, optional
        Don't log the model and the columns used, and show no progress.
    on_chunk : callable, optional
        Is called with each classified chunk. For that, every column must be decoded.
    on_results : callable, optional
        Is called with only the added columns of each chunk, which costs nothing.

    Examples
    --------
    >>> classify_file("m33.fits", "m33-classes.fits", distance="M33")  # doctest: +SKIP
    """
    format, target = table_format(output), check_output(output, overwrite)
    with open_table(path, table, has_bands) as source:
        header = source.header
        classifier = Classifier(
            header,
            model,
            columns,
            distance,
            ebv,
            priors,
            survey=survey,
            system=system,
            all_stars=all_stars,
            members=members,
        )
        if not quiet:
            classifier.log()
        base = source if source.format == format else None
        source.dropped = classifier.replaced
        kept = [name for name in header.colnames if name not in classifier.replaced]
        encoded = [name for name in kept if not base or name not in base.copied]
        decoded = header.colnames if on_chunk else list(dict.fromkeys([*classifier.needed, *encoded]))

        def chunks() -> Generator[tuple[object, Table]]:
            with (
                closing(_ahead(source.read(decoded, quick=not encoded and not on_chunk))) as parts,
                closing(_ahead((part, rows, classifier.results(rows)) for part, rows in parts)) as classified,
                progress_bar("Rows", source.rows) if source.rows > BLOCK_ROWS and not quiet else nullcontext() as bar,
            ):
                for part, rows, results in classified:
                    _check_nothing_is_lost(source, target, format)
                    if on_chunk:
                        on_chunk(_joined(rows, kept, results, header))
                    if on_results:
                        on_results(results)
                    yield part, _joined(rows, encoded, results, None if format in _KEEP_METADATA and base else header)
                    if bar is not None:
                        bar.update(len(results))

        def notes(written: Table) -> dict[str, str]:
            copied = [name for name in kept if name not in encoded]
            return notes_to_keep(flattened(_joined(header, copied, written[:0], header)))

        with closing(chunks()) as stream:
            write_chunks(stream, output, overwrite, notes, base)
    if not quiet:
        classifier.warn()


def _joined(rows: Table, names: list[str], results: Table, header: Table | None) -> Table:
    """Put the results behind some columns of the input, and their metadata behind that of `header`."""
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
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item
