"""Reading CSV, TSV and space-separated tables.

A column's type is settled from all of its cells, in a pass of its own. So it never depends on where a chunk was cut,
and ids such as ``007`` stay as typed. Cells that are only copied need no type, and no such pass.
"""

from __future__ import annotations

import functools
import io
import itertools
import mmap
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from astropy import log
from astropy.table import Table

from ..errors import TableFileError
from .arrow import (
    content,
    numbers_or_text,
    strings,
    stripped,
    text,
    to_array,
    to_values,
)
from .layout import DELIMITERS, Layout, find_layouts, split
from .limits import BLOCK_ROWS, CHUNK_CELLS, MAX_LINE_BYTES, chunk_rows
from .metadata import apply_note, parse_unit
from .source import Source, as_column, unique_names

# What every filled cell of a column must look like for each type, narrowest type first. Integers with leading zeros
# or too long for the type, and decimals that are padded further than an angle (004244.30), are ids: they stay text.
_DECIMAL = r"[+-]?(0|[1-9]\d{0,14}|(\d{0,3}\.\d+|([1-9]\d*|0)\.\d*)([eE][+-]?\d+)?|\d+[eE][+-]\d+|(?i:inf(inity)?))"
_TYPES = {
    "int64": r"0|-?([1-9]\d{0,17}|[1-8]\d{18}|9[01]\d{17})",
    "float64": _DECIMAL,
    "thousands": r"[+-]?(0|[1-9]\d{0,2}(,\d{3})?)",
    "decimal comma": _DECIMAL.replace(r"\.", ","),
    "bool": r"(?i:true|false)",
}
# These are blanks only among numbers. On their own they are a value, such as the sign of a southern declination.
_MEANT_ALONE = r"(?i)^\s*(-|none|na)\s*$"
# In a column with such a name, 12.1 and 12.10 differ.
_ID = re.compile(
    r"(?i:(.*[_ .-]|obj|src|source|star|spec|target)?(id|name|desig(nation)?)|star|object|source)|.*[a-z]I[Dd]"
)
_VIZIER_COLUMN = re.compile(r"Column\t([^\t]+)\t\((.).*?\)\t?(.*?)\s*(?:\[ucd=([^]]*)\].*)?")
# Text that a spreadsheet would run as a formula is written behind an apostrophe, which reading removes.
FORMULA = r"(?:[=@\t\r]|[+-]\s*[A-Za-z(]|[+-].*[(|!])"
_GUARDED = f"^'('*{FORMULA})"


def read_text(path: Path, delimiters: str = DELIMITERS) -> list[TextSource]:
    """Open the tables of a text file."""
    with path.open("rb") as file:
        return [TextSource(path, layout) for layout in find_layouts(file, delimiters)]


def column_types(batches: Iterable[pa.RecordBatch], names: list[str], delimiter: str = ",") -> dict[str, str]:
    """Return the narrowest type that all the cells of each column fit: a key of `_TYPES`, "text" or "blank"."""
    possible = {name: ["blank", "int64"] if _ID.fullmatch(name) else ["blank", *_TYPES] for name in names}
    worded = set()
    for batch in batches:
        for name in names:
            if possible[name] and len(cells := stripped(batch[name]).drop_null()):
                # One match of all the cells, end to end, is several times quicker than one for each.
                row = pc.binary_join(
                    pa.LargeListArray.from_arrays(to_array(np.array([0, len(cells)])), cells), text("\x01")
                )
                possible[name] = [kind for kind in possible[name] if kind in _TYPES and _fits(row, _TYPES[kind])]
            if "blank" in possible[name] and pc.match_substring_regex(batch[name], _MEANT_ALONE).true_count:
                worded.add(name)
    kinds = {name: next(iter(possible[name]), "text") for name in names}
    kinds |= {name: "text" for name in worded if kinds[name] == "blank"}
    # "1,234" may be a thousand and more. It is a decimal only between semicolons, or where others such as "1,23" are.
    # Beside decimal points, "1,10" is a list.
    is_decimal = "float64" not in kinds.values() and (delimiter == ";" or "decimal comma" in kinds.values())
    commas = "decimal comma" if is_decimal else "text"
    return {name: commas if kind in ("thousands", "decimal comma") else kind for name, kind in kinds.items()}


def _fits(row: pa.Array, pattern: str) -> bool:
    return bool(pc.match_substring_regex(row, f"^(?:{pattern})(?:\x01(?:{pattern}))*$").true_count)


def parsed(cells: pa.Array, kind: str) -> np.ndarray:
    """Convert cells to a type that `column_types` found."""
    if kind == "text":
        return to_values(pc.replace_substring_regex(stripped(cells, ("",)), _GUARDED, r"\1"))
    if kind == "decimal comma":
        cells = pc.replace_substring(cells, ",", ".")
    values = to_values(numbers_or_text(cells, kind if kind in ("int64", "bool") else "float64"))
    return np.ma.masked_where(np.isnan(values), values, copy=False)


class TextSource(Source[pa.RecordBatch]):
    """One table of a text file."""

    format = "text"

    def __init__(self, path: Path, layout: Layout) -> None:
        self.file, self.layout, self.name, self.rows = path, layout, layout.name, layout.rows
        self.headings = [re.sub(_GUARDED, r"\1", name) for name in layout.names]
        self.names, self.has_notes = unique_names(self.headings), bool(layout.comments or any(layout.units))
        self.has_warned = False
        self.width, self.places = layout.picked or (len(self.names), list(range(len(self.names))))
        first = next(self.parts(BLOCK_ROWS))
        self.first_types, self.is_short = column_types([first], self.names, layout.delimiter), len(first) < BLOCK_ROWS
        # A separator at the end of each line makes a column that has neither a name nor cells.
        self.filled = [
            name
            for name, typed in zip(self.names, layout.names, strict=True)
            if typed or self.first_types[name] != "blank" or self.types[name] != "blank"
        ]
        header = Table({name: as_column(parsed(first[name][:0], self.first_types[name])) for name in self.filled})
        for name, unit in zip(self.names, layout.units, strict=True):
            if unit and name in self.filled:
                header[name].unit = parse_unit(unit)
        self.stated_text = set()
        for comment in layout.comments:
            if (about := _VIZIER_COLUMN.fullmatch(comment)) and about[1] in self.filled:
                self.stated_text |= {about[1]} if about[2] in "aA" else set()
                header[about[1]].description = about[3] or None
                header[about[1]].meta.update({"ucd": about[4]} if about[4] else {})
        notes = {name: "".join(first[name][:1].drop_null().to_pylist()) for name in self.filled if name[:3] == "mc_"}
        header.remove_columns([name for name, value in notes.items() if apply_note(header, name, value.strip())])
        header.meta.update({key: v for key, v in (("comments", layout.comments), ("name", layout.name)) if v})
        self.header, self.copied = header, [] if "decimal comma" in self.first_types.values() else header.colnames

    @functools.cached_property
    def types(self) -> dict[str, str]:
        """The type of each column."""
        return self.first_types if self.is_short else column_types(self.parts(), self.names, self.layout.delimiter)

    def values(self, part: pa.RecordBatch, name: str) -> np.ndarray:
        """Parse one column."""
        return parsed(part[name], "text" if name in self.stated_text else self.types[name])

    def quick_values(self, part: pa.RecordBatch, name: str) -> np.ndarray:
        """Parse one column as the first rows' type, or as what else it fits."""
        kind = self.first_types[name]
        cells = numbers_or_text(part[name], *([kind] if kind in ("int64", "bool") else []), "float64")
        return to_values(cells) if cells.null_count < len(cells) else parsed(part[name], "text")

    def parts(self, rows: int | None = None) -> Iterator[pa.RecordBatch]:
        """Yield the cells as typed, without empty rows and comments."""
        nothing = pa.record_batch([pa.nulls(0, pa.string())] * len(self.names), names=self.names)
        held, rows, sent = [nothing], rows or chunk_rows(len(self.names)), False
        with pa.OSFile(str(self.file)) as file:
            stream = file.get_stream(self.layout.start, self.layout.end - self.layout.start)
            split_rows = self._spaced if self.layout.delimiter == " " else self._separated
            for batch in split_rows(stream) if self.layout.end > self.layout.start else ():
                held.append(self._without_comments(self._without_empty_rows(batch)))
                while sum(map(len, held)) >= rows:
                    joint = pa.concat_batches(held)
                    held, sent = [joint[rows:]], True
                    yield joint[:rows]
        if sum(map(len, held)) or not sent:
            yield pa.concat_batches(held)

    def _without_empty_rows(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        is_filled = np.zeros(len(batch), bool)
        for name in self.names:
            _refuse_swallowed_rows(batch[name], name, self.layout)
            if not is_filled.all():
                is_filled |= to_values(stripped(batch[name], ("",)).is_valid())
        return batch if is_filled.all() else batch.filter(to_array(is_filled))

    def _without_comments(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        if self.layout.numbered or b"#" not in content(batch.column(0)).to_pybytes():
            return batch
        cells = [cell or "" for cell in batch.column(0).to_pylist()]
        keep = [not re.match(r"\s*#(?!N/A)", cell) or cell.partition('"')[0] in self._quoted_hashes for cell in cells]
        if not all(keep) and not self.has_warned:
            log.warning(f"Rows that begin with #, such as {cells[keep.index(False)][:40]!r}, are left out as comments.")
            self.has_notes = self.has_warned = True
        return batch.filter(to_array(np.array(keep)))

    @functools.cached_property
    def _quoted_hashes(self) -> set[str]:
        """The first cells that begin with ``#`` inside quotes, and so mark no comment."""
        with self.file.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            return {cell.decode() for cell in re.findall(rb'[\r\n] *"(\s*#[^"]*)', data)}

    def _ragged(self, line: str, cells: int) -> TableFileError:
        return TableFileError(f"this line has {cells} cells where the header has {self.width}: {line[:80]!r}")

    def _separated(self, file: IO[bytes]) -> Iterator[pa.RecordBatch]:
        error = TableFileError(f"it is not UTF-8 text throughout, or has a line of over {MAX_LINE_BYTES:,} bytes")

        def on_ragged(row: pyarrow.csv.InvalidRow) -> str:
            nonlocal error
            self.has_notes |= (is_comment := row.text.lstrip().startswith("#"))
            if is_comment or not row.text.strip(f" \t\x1a{self.layout.delimiter}"):
                return "skip"
            error = self._ragged(row.text, row.actual_columns)
            return "error"

        types = dict.fromkeys(self.names, pa.string())
        try:
            yield from pyarrow.csv.open_csv(
                file,
                pyarrow.csv.ReadOptions(column_names=self.names, block_size=2 * MAX_LINE_BYTES, use_threads=False),
                pyarrow.csv.ParseOptions(
                    delimiter=self.layout.delimiter,
                    quote_char=self.layout.quote,
                    newlines_in_values=True,
                    invalid_row_handler=on_ragged,
                ),
                pyarrow.csv.ConvertOptions(column_types=types, strings_can_be_null=True, null_values=[""]),
            )
        except pa.ArrowInvalid:
            raise error from None

    def _spaced(self, file: IO[bytes]) -> Iterator[pa.RecordBatch]:
        lines, quote = filter(str.strip, io.TextIOWrapper(file, "utf-8-sig")), self.layout.quote
        while block := list(itertools.islice(lines, max(1, min(BLOCK_ROWS, CHUNK_CELLS // 8 // self.width)))):
            rows = [line.strip() for line in block if line.lstrip()[0] != "#"]
            self.has_notes |= len(rows) < len(block)
            # Only quoted cells need a parser. Without any, Arrow cuts the lines many times faster.
            if any(quote in row for row in rows):
                cut = pc.split_pattern(strings(["\x1f".join(split(row, " ", quote)) for row in rows]), "\x1f")
            else:
                cut = pc.ascii_split_whitespace(strings(rows))
            widths, cells = to_values(pc.list_value_length(cut)), cut.flatten()
            if (widths != self.width).any():
                k = (widths != self.width).argmax()
                raise self._ragged(rows[k], widths[k])
            starts = self.width * np.arange(len(rows))
            yield pa.record_batch([cells.take(to_array(starts + k)) for k in self.places], names=self.names)


def _refuse_swallowed_rows(cells: pa.Array, name: str, layout: Layout) -> None:
    """A ditto mark, or a quotation that isn't closed, makes one cell of the rows that follow it."""
    if b"\n" not in content(cells).to_pybytes():  # far quicker than asking each cell
        return
    for cell in cells.filter(pc.match_substring(cells, "\n")).to_pylist():
        parts = re.split(f"[\n{layout.delimiter}]", cell)
        if len(parts) > len(layout.names) > 2 and any(re.fullmatch(r" *-?\d+\.?\d* *", part) for part in parts):
            raise TableFileError(
                f"a stray {layout.quote} in column '{name}' makes one cell of several rows: {cell[:80]!r}. Remove it"
            )
