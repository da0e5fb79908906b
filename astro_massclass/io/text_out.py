"""Writing CSV and TSV."""

from __future__ import annotations

from collections.abc import Iterable
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from astropy.table import Table

from .arrow import (
    content,
    converting,
    joined,
    quoted,
    to_array,
    to_text,
)
from .text import FORMULA, TextSource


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
    for part, table in chunks:
        cells = [part[name] for name in kept]
        if base and base.layout.delimiter != delimiter:  # the spaces that lined its columns up are no part of a cell
            cells = [pc.utf8_trim_whitespace(column) for column in cells]
        cells = [_quoted(column, delimiter, as_typed=True) for column in cells]
        for name in header.colnames:
            with converting(table[name], "CSV"):
                printed = to_text(array := to_array(table[name]))
            if pa.types.is_boolean(array.type):
                printed = pc.ascii_capitalize(printed)
            cells.append(printed if pa.types.is_primitive(array.type) else _quoted(printed, delimiter))
        file.writelines(joined(cells, "", delimiter, end))


def _quoted(cells: pa.Array, delimiter: str, as_typed: bool = False) -> pa.Array:
    """Guard formulas, and quote where needed. Cells `as_typed` may be guarded already, or be numbers such as -inf."""
    if not content(cells).to_pybytes().translate(None, b"0123456789.+-e "):
        return cells
    cells, places = (encoded := cells.dictionary_encode()).dictionary, encoded.indices  # classes and flags repeat
    guarded = pc.replace_substring_regex(cells, f"^({FORMULA})" if as_typed else f"^('*{FORMULA})", r"'\1")
    cells = pc.if_else(pc.match_substring_regex(cells, "(?i)^[+-](inf(inity)?|nan)$"), cells, guarded)
    needs_quotes = pc.match_substring_regex(cells, f"[\"\r\n{delimiter}]|^ *['#]")
    return pc.if_else(needs_quotes, quoted(cells), cells).take(places)
