"""Classify a file in chunks, however large it is."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from astropy.table import Table

from ..hints import PathLike
from ..io.limits import BLOCK_ROWS
from ..io.read import open_table
from ..io.write import check_output, table_format
from ..models.load import ModelLike, resolve_model
from ..photometry.columns import has_bands
from ..progress import progress_bar
from .classify import classify
from .tables import write_table


def classify_file(
    path: PathLike,
    output: PathLike,
    model: ModelLike = "auto",
    *,
    table: int | str | None = None,
    overwrite: bool = False,
    quiet: bool = False,
    on_chunk: Callable[[Table], object] | None = None,
    **options: Any,
) -> None:
    """Classify the file `path` into the file `output`, with the same result as in one piece.

    `table` is as for `read_table`, and `model` and `options` as for `classify`.
    `on_chunk` is called with each classified chunk.
    """
    table_format(output)
    check_output(output, overwrite)
    with open_table(path, table, has_bands) as source:

        def classified() -> Iterator[Table]:
            chosen = model
            with progress_bar("Rows", source.rows, not quiet and source.rows > BLOCK_ROWS) as bar:
                for k, chunk in enumerate(source.chunks()):
                    chosen = resolve_model(
                        chosen, chunk, *map(options.get, ("columns", "survey", "system", "distance"))
                    )
                    result = classify(chunk, chosen, quiet=quiet or k > 0, **options)
                    if on_chunk:
                        on_chunk(result)
                    yield result
                    bar.update(len(result))

        write_table(classified(), output, overwrite)
