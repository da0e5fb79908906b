"""Writing CSV and TSV."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from itertools import chain
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
from astropy.table import Column, Table

from ..threads import in_threads
from .arrow import content, converting, joined, quoted, to_array, to_text
from .text import FORMULA, TextSource

# Printing numbers takes most of the time, so threads share it. With fewer rows, they would wait for the interpreter.
_ROWS_FOR_A_THREAD = 2**15


def write_text(
    chunks: Iterable[tuple[pa.RecordBatch, Table]],
    file: IO[bytes],
    header: Table,
    base: TextSource | None,
    delimiter: str,
    notes: dict[str, str],
) -> None:
    """Write a header line and the rows. Each of the `notes` becomes a column with the same text in every row."""
    kept = {}
    if base and base.copied:
        stale = [*base.dropped, *(f"mc_unit_{name}" for name in base.dropped), *notes, "mc_bands"]
        kept = {
            n: typed for n, typed in zip(base.names, base.headings, strict=True) if n in base.filled and n not in stale
        }
    names = _quoted(to_array([*kept.values(), *header.colnames, *notes]), delimiter)
    file.write(f"{delimiter.join(names.to_pylist())}\n".encode())
    end = "".join(delimiter + _quoted(to_array([note]), delimiter)[0].as_py() for note in notes.values()) + "\n"
    is_padded = bool(base and base.layout.delimiter != delimiter)

    def lines(part: pa.RecordBatch, table: Table, rows: slice) -> list[pa.Buffer]:
        cells = [part[name][rows] for name in kept]
        if is_padded:  # the spaces that lined its columns up are no part of a cell
            cells = [pc.utf8_trim_whitespace(column) for column in cells]
        cells = [_quoted(column, delimiter, as_typed=True) for column in cells]
        cells += [_printed(table[name], rows, delimiter) for name in header.colnames]
        return list(joined(cells, "", delimiter, end))

    for part, table in chunks:
        starts = range(0, len(part if kept else table), _ROWS_FOR_A_THREAD)
        blocks = [slice(start, start + _ROWS_FOR_A_THREAD) for start in starts]
        file.writelines(chain(*in_threads(partial(lines, part, table), blocks or [slice(0)])))


def _printed(column: Column, rows: slice, delimiter: str) -> pa.Array:
    with converting(column, "CSV"):
        printed = to_text(array := to_array(column[rows]))
    if pa.types.is_boolean(array.type):
        printed = pc.ascii_capitalize(printed)
    return printed if pa.types.is_primitive(array.type) else _quoted(printed, delimiter)


def _quoted(cells: pa.Array, delimiter: str, as_typed: bool = False) -> pa.Array:
    """Guard formulas, and quote where needed. Cells `as_typed` may be guarded already, or be numbers such as -inf."""
    if not content(cells).to_pybytes().translate(None, b"0123456789.+-e "):
        return cells
    cells, places = (encoded := cells.dictionary_encode()).dictionary, encoded.indices  # classes and flags repeat
    guarded = pc.replace_substring_regex(cells, f"^({FORMULA})" if as_typed else f"^('*{FORMULA})", r"'\1")
    cells = pc.if_else(pc.match_substring_regex(cells, "(?i)^[+-](inf(inity)?|nan)$"), cells, guarded)
    needs_quotes = pc.match_substring_regex(cells, f"[\"\r\n{delimiter}]|^ *['#]")
    return pc.if_else(needs_quotes, quoted(cells), cells).take(places)
