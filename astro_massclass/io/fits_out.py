"""Writing a FITS table from chunks.

The header needs the widest text and a free null value for each column, which only the last chunk
settles. So the chunks wait in a temporary file, and are encoded in a second pass.
"""

from __future__ import annotations

import io
import itertools
import json
import tempfile
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from astropy.io import fits
from astropy.table import Column, Table

from ..errors import TableFileError
from .arrow import flattened, to_array, to_text
from .fits import BLOCK
from .votable import ELEMENTS
from .votable_out import unit_text

_MAX_COLUMNS = 999
_BYTES_AT_A_TIME = 2**25


@dataclass
class _Field:
    """What the chunks so far show of a column."""

    name: str
    shape: tuple[int, ...]
    kind: Any
    width: int = 1
    low: int = 1
    high: int = 1
    has_nulls: bool = False

    def note(self, items: Any) -> None:
        self.has_nulls |= bool(items.null_count)
        if pa.types.is_string(self.kind):
            self.width = max(self.width, pc.max(pc.binary_length(items)).as_py() or 0)
        elif pa.types.is_integer(self.kind) and items.null_count < len(items):
            self.low, self.high = min(self.low, pc.min(items).as_py()), max(self.high, pc.max(items).as_py())

    @property
    def dtype(self) -> np.dtype:
        if pa.types.is_string(self.kind):
            return np.dtype(f"S{self.width}")
        dtype = np.dtype(self.kind.to_pandas_dtype())
        if dtype.kind in "iu" and (dtype == np.int8 or (self.has_nulls and dtype.kind == "u" and self.high < 2**63)):
            return np.dtype(f"i{min(8, 2 * dtype.itemsize)}")
        if dtype.kind == "i" and self.has_nulls and self.low == np.iinfo(dtype).min:
            return np.dtype(np.int64)
        return dtype

    @property
    def null(self) -> int:
        limits = np.iinfo(self.dtype)
        return int(limits.min if self.low > limits.min else limits.max)

    def encoded(self, items: Any) -> np.ndarray:
        dtype = self.dtype
        if dtype.kind == "b":
            return np.asarray(pc.if_else(items, ord("T"), ord("F")).fill_null(0), np.uint8)
        if dtype.kind == "S":
            return np.asarray(items.fill_null("").cast(pa.binary())).astype(dtype)
        if dtype.kind == "f":
            return np.asarray(items)
        items = items.cast(pa.from_numpy_dtype(dtype))
        values = np.asarray(items.fill_null(pa.scalar(self.null, items.type)))
        return values ^ dtype.type(1 << 8 * dtype.itemsize - 1) if dtype.kind == "u" and dtype.itemsize > 1 else values


def write_fits(tables: Iterable[Table], file: IO[bytes]) -> None:
    """Write the chunks of one table, with nulls, units, UCDs and descriptions that astropy and TOPCAT both read."""
    chunks = map(flattened, tables)
    first = next(chunks)
    if len(first.colnames) > _MAX_COLUMNS:
        raise TableFileError(f"FITS holds at most {_MAX_COLUMNS} columns. Write .parquet or .vot")
    template = first[:0]
    fields = [_Field(column.info.name, column.shape[1:], _items(column).type) for column in first.itercols()]
    rows = 0
    with tempfile.TemporaryFile(dir=Path(file.name).parent) as spool:
        n_chunks = 0
        for table in itertools.chain([first], chunks):
            items = [_items(column).cast(field.kind) for column, field in zip(table.itercols(), fields, strict=True)]
            for field, array in zip(fields, items, strict=True):
                field.note(array)
            nested = [
                pa.FixedSizeListArray.from_arrays(a, int(np.prod(f.shape))) for a, f in zip(items, fields, strict=True)
            ]
            batch = pa.record_batch(nested, names=table.colnames)
            with pa.ipc.new_stream(spool, batch.schema) as stream:
                stream.write(batch)
            rows, n_chunks = rows + len(table), n_chunks + 1
        record = np.dtype(
            [(f.name, "u1" if f.dtype.kind == "b" else f.dtype.newbyteorder(">"), f.shape) for f in fields]
        )
        file.write(_headers(template, fields, rows))
        spool.seek(0)
        step = max(1, _BYTES_AT_A_TIME // record.itemsize)
        for _ in range(n_chunks):
            chunk = pa.ipc.open_stream(spool).read_all()
            for part in chunk.to_batches(step):
                data = np.empty(len(part), record)
                for field in fields:
                    data[field.name] = field.encoded(part[field.name].flatten()).reshape(len(part), *field.shape)
                file.write(data.tobytes())
    file.write(bytes(-rows * record.itemsize % BLOCK))


def _items(column: Any) -> Any:
    """Return all of a column's values in one flat array, of a type that FITS has."""
    array = to_array(column)
    while pa.types.is_fixed_size_list(array.type):
        array = array.flatten()
    if array.type == pa.float16():
        return array.cast(pa.float32())
    is_number = pa.types.is_integer(array.type) or pa.types.is_floating(array.type) or pa.types.is_boolean(array.type)
    return array if is_number else to_text(array)


def _ascii(value: Any) -> Any:
    """Make a value fit for a header card."""
    if isinstance(value, bool | int | np.integer) or (isinstance(value, float | np.floating) and np.isfinite(value)):
        return value
    text = value if isinstance(value, str) else json.dumps(value, default=str)
    return "".join(c if " " <= c <= "~" else c.encode("unicode_escape").decode() for c in text)


def _headers(template: Table, fields: list[_Field], rows: int) -> bytes:
    empty = Table()
    for field, column in zip(fields, template.itercols(), strict=True):
        empty[_ascii(field.name)] = Column(
            np.empty((0, *field.shape), field.dtype), description=column.info.description, meta=column.info.meta
        )
    meta = {
        kept.get("name", ""): kept.get("value", "")
        for kept in template.meta.get(ELEMENTS, [])
        if kept["tag"] == "PARAM"
    }
    for key, value in (meta | dict(template.meta)).items():
        if key != ELEMENTS and key:
            is_lines = str(key).upper() in ("COMMENTS", "HISTORY") and isinstance(value, list)
            name = _ascii(str(key)).replace("=", "-")[:60]
            empty.meta[name] = [_ascii(str(line)) for line in value] if is_lines else _ascii(value)
    image = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        empty.write(image, format="fits")
        with fits.open(io.BytesIO(image.getvalue())) as hdus:
            primary, header = hdus[0].header, hdus[1].header
        header["NAXIS2"] = rows
        for k, (field, column) in enumerate(zip(fields, template.itercols(), strict=True), 1):
            unit, ucd = column.info.unit, (column.info.meta or {}).get("ucd")
            cards = {
                "TUNIT": unit is not None and unit_text(unit, "fits"),
                "TUCD": ucd,
                "TCOMM": column.info.description,
            }
            header.update({f"{key}{k}": _ascii(value) for key, value in cards.items() if value})
            if field.has_nulls and field.dtype.kind in "iu":
                header[f"TNULL{k}"] = field.null - header.get(f"TZERO{k}", 0)
        return bytes((primary.tostring() + header.tostring()).encode())
