"""Between astropy columns and Arrow arrays, in which cells are parsed and printed at C speed."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from astropy import units as u
from astropy.table import Column, MaskedColumn, Table
from astropy.table.serialize import represent_mixins_as_columns

from .values import plain

# Longer text is held as Python strings: at a fixed width, one long cell would swell every row.
_WIDEST_FIXED_TEXT = 200


def to_column(array: Any, name: str) -> Column:
    """Turn an Arrow array into a column, masked where it has nulls."""
    if isinstance(array, pa.ChunkedArray):
        array = array.combine_chunks()
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    if pa.types.is_fixed_size_list(array.type) and not array.null_count:
        inner = to_column(array.flatten(), name)
        return inner.reshape(len(array), array.type.list_size, *inner.shape[1:])
    if pa.types.is_null(array.type):
        array = array.cast(pa.float64())
    mask = array.is_null().to_numpy(zero_copy_only=False)
    if pa.types.is_integer(array.type) or pa.types.is_boolean(array.type):
        values = array.fill_null(pa.scalar(0).cast(array.type)).to_numpy(zero_copy_only=False, writable=True)
    elif array.type in (pa.string(), pa.large_string(), pa.string_view(), pa.binary()):
        array = array.cast(pa.large_string()).fill_null("")
        width = pc.max(pc.utf8_length(array)).as_py() or 1
        values = array.to_numpy(zero_copy_only=False)
        values = values.astype(f"U{width}") if width <= _WIDEST_FIXED_TEXT else values
    else:
        values = array.to_numpy(zero_copy_only=False, writable=True)
    return MaskedColumn(values, name, mask=mask, copy=False) if mask.any() else Column(values, name, copy=False)


def to_array(column: Any) -> Any:
    """Turn a column into an Arrow array, with nulls where it is masked."""
    values, mask = plain(column)
    flat = np.ascontiguousarray(values, values.dtype.newbyteorder("=")).ravel()
    if flat.dtype.kind == "S" and (flat.view(np.uint8) > 127).any():
        flat = np.char.decode(flat, "utf-8", "backslashreplace")
    array = pa.array(
        flat, mask=mask.ravel() if mask.any() else None, type=pa.string() if flat.dtype.kind == "U" else None
    )
    if isinstance(array, pa.ChunkedArray):
        array = array.combine_chunks()
    if pa.types.is_binary(array.type) or pa.types.is_null(array.type):
        array = array.cast(pa.string())
    for size in values.shape[:0:-1]:
        array = pa.FixedSizeListArray.from_arrays(array, size)
    return array


def to_text(array: Any) -> Any:
    """Print each cell, in the fewest digits that keep its value; the items of a list are set apart by spaces."""
    if pa.types.is_list(array.type) or pa.types.is_fixed_size_list(array.type):
        array = array.cast(pa.list_(array.type.value_type))
        items = to_text(array.values).fill_null("NaN")
        return pc.binary_join(pa.ListArray.from_arrays(array.offsets, items, mask=array.is_null()), " ")
    return array.cast(pa.string())


def nulled(cells: Any, where: Any) -> Any:
    """Blank some text cells. With a scalar null, older pyarrow garbles the rest of a sliced array."""
    return pc.if_else(where, pa.nulls(len(cells), cells.type), cells)


def joined(cells: list[Any], start: str, between: str, end: str) -> Any:
    """Return the bytes of rows of text cells, each row as `start` cell `between` cell ... `end`."""
    rows = pc.binary_join_element_wise(*cells, between, null_handling="replace")
    rows = pc.binary_join_element_wise(start, rows, end, "")
    return pc.binary_join(pa.ListArray.from_arrays([0, len(rows)], rows), "")[0].as_buffer()


def flattened(table: Table) -> Table:
    """Split sky coordinates, times and the like into plain columns."""
    if all(isinstance(column, Column | u.Quantity) for column in table.itercols()):
        return table
    flat = represent_mixins_as_columns(table)
    flat.meta = table.meta
    return flat


def rebatched(batches: Iterable[Any], schema: Any, rows: int) -> Iterator[Any]:
    """Regroup record batches into Arrow tables of `rows` rows: at least one, and only the last is shorter."""
    held, sent = schema.empty_table(), False
    for batch in batches:
        held = pa.concat_tables([held, pa.Table.from_batches([batch])])
        while len(held) >= rows:
            yield held[:rows]
            held, sent = held[rows:], True
    if len(held) or not sent:
        yield held
