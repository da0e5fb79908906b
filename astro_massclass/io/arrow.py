"""Between NumPy and Arrow, in which cells are parsed and printed at C speed.

Numbers and text cross as bare buffers. pyarrow's own conversions (``pa.array``, ``to_numpy``, a Python value as an
argument) import pandas, which takes half as long as a whole short run.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from astropy.table import Column

from ..values import BLANK_SPELLINGS, plain, texts
from .limits import BLOCK_ROWS
from .source import unwritable

# Longer text is held as Python strings: at a fixed width, one long cell would swell every row.
_WIDEST_FIXED_TEXT = 200


def to_bytes(text: np.ndarray) -> np.ndarray:
    """Encode text as UTF-8. For ASCII, narrowing each letter is many times quicker than NumPy's encoder."""
    letters = np.ascontiguousarray(text)[..., None].view(np.uint8 if text.dtype.kind == "S" else np.uint32)
    if letters.max(initial=0) < 128:
        return letters.astype(np.uint8, copy=False).view(f"S{letters.shape[-1]}")[..., 0]
    return np.strings.encode(to_str(text) if text.dtype.kind == "S" else text)


def to_str(text: np.ndarray) -> np.ndarray:
    """Decode UTF-8: the reverse of `to_bytes`."""
    letters = np.ascontiguousarray(text)[..., None].view(np.uint8)
    if letters.max(initial=0) < 128:
        return letters.astype(np.uint32).view(f"U{letters.shape[-1]}")[..., 0]
    return np.strings.decode(text, "utf-8", "backslashreplace")


def to_array(column: Column | np.ndarray | list[str]) -> pa.Array:
    """Turn a column into an Arrow array, with nulls where it is masked."""
    values, mask = plain(column)
    flat = np.ascontiguousarray(values, values.dtype.newbyteorder("=")).ravel()
    valid = pa.py_buffer(np.packbits(~mask.ravel(), bitorder="little")) if mask.any() else None
    if flat.dtype.kind in "SU":
        flat = np.ascontiguousarray(to_bytes(flat))
        padded = pa.Array.from_buffers(pa.binary(flat.itemsize), len(flat), [valid, pa.py_buffer(flat)])
        array = pc.ascii_rtrim(padded.cast(pa.large_string()), "\0").cast(pa.string())
    elif flat.dtype.kind in "biuf":
        data = np.packbits(flat, bitorder="little") if flat.dtype.kind == "b" else flat
        array = pa.Array.from_buffers(pa.from_numpy_dtype(flat.dtype), len(flat), [valid, pa.py_buffer(data)])
    else:
        cells = [cell.tolist() if np.ma.isMA(cell) else cell for cell in flat] if flat.dtype == object else flat
        array = pa.array(cells, mask=mask.ravel() | (flat.dtype.kind in "mM" and np.isnat(flat)))
        array = array.cast(pa.string()) if pa.types.is_null(array.type) else array
    for size in values.shape[:0:-1]:
        array = pa.FixedSizeListArray.from_arrays(array, size)
    return array


def strings(cells: list[str]) -> pa.Array:
    """Turn texts into an Arrow array, without padding them to the longest on the way."""
    encoded = [cell.encode() for cell in cells]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return pa.Array.from_buffers(
        pa.string(), len(cells), [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    )


def to_values(array: pa.Array) -> np.ndarray:
    """Turn an Arrow array into a NumPy array, masked where it has nulls."""
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    if pa.types.is_null(array.type):
        array = array.cast(pa.float64())
    kind = array.type
    if pa.types.is_fixed_size_list(kind):  # a null becomes a row of blanks, so that every chunk has the same shape
        items = array.values.slice(array.offset * kind.list_size, len(array) * kind.list_size)
        inner = to_values(nulled(items, to_array(to_values(array.is_null()).repeat(kind.list_size))))
        return inner.reshape(len(array), kind.list_size, *inner.shape[1:])
    if kind in (pa.string(), pa.large_string(), pa.string_view()):
        cells = array.cast(pa.string()).fill_null(text(""))
        width = pc.max(pc.binary_length(cells)).as_py() or 1
        if width > _WIDEST_FIXED_TEXT:
            values = np.array(cells.to_pylist(), object)
        else:
            values = to_str(np.frombuffer(content(pc.ascii_rpad(cells, width, "\0")), f"S{width}"))
    elif pa.types.is_boolean(kind):
        values = np.ma.getdata(to_values(array.cast(pa.uint8()))).astype(bool)
    elif pa.types.is_integer(kind) or pa.types.is_floating(kind):
        letter = "f" if pa.types.is_floating(kind) else str(kind)[0]
        stored = np.frombuffer(array.buffers()[1] or b"", f"{letter}{kind.byte_width}", array.offset + len(array))
        values = stored[array.offset :].copy()
    elif pa.types.is_temporal(kind):
        values = array.to_numpy(zero_copy_only=False, writable=True)
    else:  # as Python objects, since NumPy would round the integers of a list that has nulls
        values = np.fromiter(array.to_pylist(), object, len(array))
    if not array.null_count:
        return values
    mask = to_values(array.is_null())
    if values.dtype.kind in "iuf":  # what Arrow keeps under a null is arbitrary
        np.putmask(values, mask, np.nan if values.dtype.kind == "f" else 0)
    return np.ma.array(values, mask=mask)


@functools.lru_cache
def _words(words: tuple[str, ...]) -> pa.Array:
    return to_array(list(words))


def text(value: str) -> pa.Scalar:
    """Return an Arrow string."""
    return _words((value,))[0]


def content(cells: pa.Array) -> pa.Buffer:
    """Return the bytes of all text cells, end to end."""
    _, offsets, data = cells.buffers()
    start, end = np.frombuffer(offsets, np.int32)[[cells.offset, cells.offset + len(cells)]] if len(cells) else (0, 0)
    return data[start:end] if end else pa.py_buffer(b"")


def to_text(array: pa.Array) -> pa.Array:
    """Print each cell, in the fewest digits that keep its value; the numbers of a list are set apart by spaces."""
    if pa.types.is_list(array.type) or pa.types.is_fixed_size_list(array.type):
        if pa.types.is_string(array.type.value_type) or pa.types.is_list(array.type.value_type):
            raise TypeError("spaces can't set texts or lists apart")
        array = array.cast(pa.list_(array.type.value_type))
        items = to_text(array.values).fill_null("NaN")
        return pc.binary_join(pa.ListArray.from_arrays(array.offsets, items, mask=array.is_null()), " ")
    if pa.types.is_duration(array.type):
        raise TypeError("it would be printed without its unit")
    if pa.types.is_floating(array.type):
        array = array.cast(pa.float32()) if array.type == pa.float16() else array
        array = nulled(array, pc.is_nan(array))
        if len(array) > 1 and _is_constant(array):
            return pa.repeat(array[:1].cast(pa.string())[0], len(array))
        return array.cast(pa.string())
    return array.cast(pa.string())


def _is_constant(array: pa.Array) -> bool:
    """Say whether all numbers are the same to the bit, as a host's distance is. They are then printed only once."""
    bits = np.frombuffer(array.buffers()[1], f"u{array.type.byte_width}", array.offset + len(array))[array.offset :]
    return not array.null_count and bool((bits == bits[0]).all())


def nulled(cells: pa.Array, where: pa.Array) -> pa.Array:
    """Blank some cells. With a scalar null, older pyarrow garbles the rest of a sliced array."""
    return pc.if_else(where, pa.nulls(len(cells), cells.type), cells) if where.true_count else cells


def stripped(cells: pa.Array, blanks: tuple[str, ...] = BLANK_SPELLINGS) -> pa.Array:
    """Strip text cells, and make nulls of the words that stand for a missing number."""
    cells = pc.utf8_trim_whitespace(cells)
    return nulled(cells, pc.is_in(cells, _words(blanks)))


def numbers_or_text(cells: pa.Array, *kinds: str) -> pa.Array:
    """Parse cells as the first of the types that fits them all. If none does, they stay text, so nothing is lost."""
    for kind in kinds:
        with suppress(pa.ArrowInvalid):
            return cells.cast(kind)
        with suppress(pa.ArrowInvalid):
            return pc.ascii_ltrim(stripped(cells), "+").cast(kind)
    return stripped(cells, ("",))


def quoted(cells: pa.Array) -> pa.Array:
    """Put text cells in double quotes, and double those within."""
    return pc.binary_join_element_wise(text('"'), pc.replace_substring(cells, '"', '""'), text('"'), text(""))


def joined(cells: list[pa.Array], start: str, between: str, end: str) -> Iterator[pa.Buffer]:
    """Yield the bytes of rows of text cells, each row as `start` cell `between` cell ... `end`."""
    join = functools.partial(pc.binary_join_element_wise, null_handling="replace")
    for first in range(0, len(cells[0]), BLOCK_ROWS):  # so few rows stay in the processor's cache
        block = [column[first : first + BLOCK_ROWS] for column in cells]
        block[0] = join(text(start), block[0], text("")) if start else block[0]
        block[-1] = join(block[-1], text(end), text(""))
        yield content(join(*block, text(between)))


@contextmanager
def converting(column: Column, format: str) -> Iterator[None]:
    """Refuse, in one line, a column whose type can't be converted for a format."""
    try:
        yield
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, TypeError, OverflowError) as error:
        instead = ".fits" if column.dtype.kind == "c" else ".ecsv" if format == "Parquet" else ".parquet"
        raise unwritable(column.name, "nested, mixed or unusual values", format, instead) from error


def distinct_texts(column: Column) -> tuple[np.ndarray, np.ndarray]:
    """Return a column's few texts, and the place of each row among them. Arrow finds them without a sort."""
    values, mask = plain(column)
    words = np.ascontiguousarray(values if values.dtype.kind == "U" else texts(column))
    raw = pa.Array.from_buffers(pa.binary(words.itemsize), len(words), [None, pa.py_buffer(words)]).dictionary_encode()
    distinct, which = texts(np.frombuffer(b"".join(raw.dictionary.to_pylist()), words.dtype)), to_values(raw.indices)
    if not mask.any():
        return distinct, which
    # What lies under the mask is dropped only now, since a copy of a wide column takes much memory.
    which = np.where(mask, len(distinct), which)
    used = np.flatnonzero(np.bincount(which))
    distinct, places = np.unique(np.append(distinct, "")[used], return_inverse=True)
    return distinct, places[np.searchsorted(used, which)]
