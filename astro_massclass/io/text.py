"""CSV, TSV and space-separated tables.

A file is read twice: once to settle each column's type from all of its cells, and once to convert.
So a chunk's types never depend on where it was cut, and ids such as ``007`` stay as typed.
"""

from __future__ import annotations

import io
import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from astropy import units as u
from astropy.table import Table

from ..errors import TableFileError
from .arrow import flattened, joined, nulled, rebatched, to_array, to_column, to_text
from .layout import Layout, find_layouts, split
from .limits import BLOCK_ROWS, MAX_LINE_BYTES, chunk_rows
from .source import Source, unique_names
from .values import BLANKS, texts

_BLANKS = sorted({form for word in BLANKS for form in (word, word.upper(), word.title())} | {"NaN"})

# What every filled cell of a column must look like for each type, narrowest type first. Integers
# with leading zeros, or too long for the type, are ids: they fit no number and stay text.
_DECIMAL = r"^[+-]?(0|[1-9]\d{0,14}|(\d+\.\d*|\.\d+)([eE][+-]?\d+)?|\d+[eE][+-]\d+|(?i:inf(inity)?))$"
_TYPES = {
    "int": r"^(0|-?([1-9]\d{0,17}|[1-8]\d{18}|9[01]\d{17}))$",
    "float": _DECIMAL,
    "decimal comma": _DECIMAL.replace(r"\.", ","),
    "bool": r"^(?i:true|false)$",
}

# In a column with such a name, 12.1 and 12.10 differ.
_ID = re.compile(r"(.*[_ ])?(id|name)|star|object", re.IGNORECASE)
_VIZIER_COLUMN = re.compile(r"Column\t(?P<name>[^\t]+)\t\(.*?\)\t?(?P<text>.*?)(\[ucd=(?P<ucd>[^]]*)\].*)?")
_UNIT_OF = "mc_unit_"

# Text that a spreadsheet would run as a formula is written behind an apostrophe, which reading removes.
_FORMULA = r"('*(?:[=@\t\r]|[+-]\s*[A-Za-z(]|[+-].*[(|!]))"


def read_text(path: Path) -> list[Source]:
    """Open the tables of a text file."""
    with path.open("rb") as file:
        return [_source(path, layout) for layout in find_layouts(file)]


def _source(path: Path, layout: Layout) -> Source:
    names = unique_names(layout.names)
    possible = {name: ["int"] if _ID.fullmatch(name) else list(_TYPES) for name in names}
    filled, rows = set(), 0
    for batch in _batches(path, layout, names):
        rows += len(batch)
        for name in names:
            cells = _without_blanks(batch[name]).drop_null() if possible[name] else ()
            if len(cells):
                filled.add(name)
                possible[name] = _narrowed(possible[name], cells)
    kinds = {
        name: "float" if name not in filled else next(iter(possible[name]), "text")
        for name, typed in zip(names, layout.names, strict=True)
        if typed or name in filled
    }
    if any(kinds[name] == "float" for name in filled):  # beside decimal points, "1,10" is a list
        kinds = {name: "text" if kind == "decimal comma" else kind for name, kind in kinds.items()}
    stated = {name: _UNIT_OF + name for name in kinds if _UNIT_OF + name in kinds}

    def chunks() -> Iterator[Table]:
        schema = pa.schema([(name, pa.string()) for name in names])
        for cells in rebatched(_batches(path, layout, names), schema, chunk_rows(len(names))):
            table = Table([to_column(_convert(cells[name], kind), name) for name, kind in kinds.items()], copy=False)
            units = dict(zip(names, layout.units, strict=True))
            units |= {name: texts(table[holder][:1]).item() for name, holder in stated.items() if len(table)}
            table.remove_columns(list(stated.values()))
            for name, unit in units.items():
                if unit and name in table.colnames:
                    table[name].unit = u.Unit(unit, parse_strict="silent")
            for comment in layout.comments:
                if (about := _VIZIER_COLUMN.fullmatch(comment)) and about["name"] in table.colnames:
                    table[about["name"]].description = about["text"].strip() or None
                    table[about["name"]].meta.update({"ucd": about["ucd"]} if about["ucd"] else {})
            if layout.comments:
                table.meta["comments"] = list(layout.comments)
            yield table

    return Source(layout.name, rows, chunks)


def _refuse_swallowed_rows(cells: Any, name: str, layout: Layout) -> None:
    """A ditto mark, or a quotation that isn't closed, makes one cell of the rows that follow it."""
    if b"\n" not in bytes(cells.buffers()[2] or b""):  # far quicker than asking each cell
        return
    for cell in cells.filter(pc.match_substring(cells, "\n")).to_pylist():
        parts = re.split(f"[\n{layout.delimiter}]", cell)
        if len(parts) > len(layout.names) > 2 and any(re.fullmatch(r" *-?\d+\.?\d* *", part) for part in parts):
            raise TableFileError(
                f"a stray {layout.quote} in column '{name}' makes one cell of several rows: {cell[:80]!r}. Remove it"
            )


def _narrowed(kinds: list[str], cells: Any) -> list[str]:
    """Keep the types that all of `cells` fit."""
    return [
        kind
        for kind in kinds
        if pc.match_substring_regex(cells[:1], _TYPES[kind])[0].as_py()
        and pc.all(pc.match_substring_regex(cells, _TYPES[kind])).as_py()
    ]


def _without_blanks(cells: Any) -> Any:
    return nulled(cells, pc.is_in(cells, pa.array(_BLANKS)))


def _convert(cells: Any, kind: str) -> Any:
    if kind == "text":
        cells = pc.replace_substring_regex(cells, f"^'{_FORMULA}", r"\1")
        return nulled(cells, pc.equal(cells, ""))
    cells = _without_blanks(cells)
    if kind == "decimal comma":
        cells = pc.replace_substring(cells, ",", ".")
    return cells.cast({"int": pa.int64(), "bool": pa.bool_()}.get(kind, pa.float64()))


def _batches(path: Path, layout: Layout, names: list[str]) -> Iterator[Any]:
    """Yield the rows as stripped text, without the empty ones."""
    if layout.start == layout.end:
        return
    with pa.OSFile(str(path)) as file:
        part = file.get_stream(layout.start, layout.end - layout.start)
        for batch in (_spaced if layout.delimiter == " " else _separated)(part, layout, names):
            for name, cells in zip(names, batch.columns, strict=True):
                _refuse_swallowed_rows(cells, name, layout)
            columns = [pc.utf8_trim_whitespace(column) for column in batch.columns]
            longest = pc.max_element_wise(*map(pc.binary_length, columns))
            yield pa.record_batch(columns, names=names).filter(pc.greater(longest, 0))


def _ragged(line: str, cells: int, expected: int) -> TableFileError:
    return TableFileError(f"this line has {cells} cells where the header has {expected}: {line[:80]!r}")


def _separated(file: IO[bytes], layout: Layout, names: list[str]) -> Iterator[Any]:
    ragged = []

    def on_ragged(row: Any) -> str:
        if row.text.lstrip().startswith("#") or not row.text.strip(f" \t\x1a{layout.delimiter}"):
            return "skip"
        ragged.append(_ragged(row.text, row.actual_columns, row.expected_columns))
        return "error"

    try:
        yield from pyarrow.csv.open_csv(
            file,
            pyarrow.csv.ReadOptions(column_names=names, block_size=2 * MAX_LINE_BYTES, use_threads=False),
            pyarrow.csv.ParseOptions(
                delimiter=layout.delimiter,
                quote_char=layout.quote,
                newlines_in_values=True,
                invalid_row_handler=on_ragged,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid as error:
        raise (ragged[0] if ragged else TableFileError(str(error))) from None


def _spaced(file: IO[bytes], layout: Layout, names: list[str]) -> Iterator[Any]:
    lines = (line for line in io.TextIOWrapper(file, "utf-8") if line.strip() and not line.lstrip().startswith("#"))
    while block := list(itertools.islice(lines, BLOCK_ROWS)):
        rows = [split(line, " ", layout.quote) for line in block]
        for line, cells in zip(block, rows, strict=True):
            if len(cells) != len(names):
                raise _ragged(line.strip(), len(cells), len(names))
        yield pa.record_batch([pa.array(column) for column in zip(*rows, strict=True)], names=names)


def write_text(
    tables: Iterable[Table], file: IO[bytes], delimiter: str, units_to_keep: Callable[[Table], dict]
) -> None:
    """Write a header line and the rows. A unit that the numbers can't do without gets a column of its own."""
    for k, table in enumerate(map(flattened, tables)):
        table = table.copy(copy_data=False)
        for name, unit in units_to_keep(table).items():
            table[_UNIT_OF + name] = np.full(len(table), str(unit))
        if k == 0:
            file.write(f"{delimiter.join(_cells(pa.array(table.colnames), delimiter).to_pylist())}\n".encode())
        file.write(joined([_cells(to_array(column), delimiter) for column in table.itercols()], "", delimiter, "\n"))


def _cells(array: Any, delimiter: str) -> Any:
    cells = to_text(array)
    if pa.types.is_boolean(array.type):
        return pc.utf8_capitalize(cells)
    if not pa.types.is_string(array.type):
        return cells
    cells = pc.replace_substring_regex(cells, f"^{_FORMULA}", r"'\1")
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(cells, f"[\"\r\n{delimiter}]|^['#]"), quoted, cells)
