"""Writing a FITS table from chunks, on its own or as more columns of a table in a file that is otherwise copied.

Rows are written as they come. If a later chunk needs a wider column or a longer header, the earlier ones are moved.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from typing import IO, NamedTuple

import numpy as np
from astropy.io import fits
from astropy.table import Column, Table

from ..errors import TableFileError
from ..values import plain
from .arrow import converting, to_array, to_bytes, to_text, to_values
from .fits import COLUMN_KEY, LAYOUT_KEY, YAML_END, YAML_START, YAML_WIDTH, FitsSource, Rows
from .limits import BLOCK_ROWS
from .metadata import ELEMENTS, make_yaml, parameters, unframed_positions, unit_text
from .source import quiet, unwritable

# The standard pads every header and all data to a multiple of this many bytes.
_BLOCK = 2880
# A keyword such as TTYPE999 has room for three digits.
_MAX_COLUMNS = 999
_TYPES = {"b1", "u1", "i2", "i4", "i8", "u8", "f4", "f8", "c8", "c16"}
# The types that FITS lacks, and the next that it has.
_WIDER = {"i1": "i2", "u2": "i4", "u4": "i8", "f2": "f4"}


class _Field:
    """How a column is stored, as far as the chunks so far show."""

    def __init__(self, column: Column, base: FitsSource | None) -> None:
        self.name, self.shape = column.name, column.shape[1:]
        #: The text of an ASCII table is encoded again, and is let through as it was.
        self.is_from_fits = base is not None and self.name in base.names and self.name not in base.dropped
        self.dtype: np.dtype = np.dtype(bool)  # which any other type replaces
        self.has_nulls = self.has_null_value = False

    @property
    def null(self) -> int:
        """The integer that stands for a null, as stored."""
        if self.dtype.kind == "u":
            return 255 if self.dtype.itemsize == 1 else 2**63 - 1
        return int(np.iinfo(self.dtype).min)

    def encode(self, column: Column) -> np.ndarray:
        """Return a chunk's values as they are stored, and widen the type if they need it."""
        values, mask = plain(column)
        if values.dtype.kind not in "SU" and values.dtype.str[1:] not in {*_TYPES, *_WIDER}:
            with converting(column, "FITS"):
                values, mask = plain(to_values(to_text(to_array(column.ravel()))).reshape(column.shape))
            values = values.astype(str)
        if values.dtype.kind in "SU":
            values = to_bytes(values)
            if values[..., None].view(np.uint8).max(initial=0) > 127 and not self.is_from_fits:
                raise unwritable(self.name, "letters beyond ASCII", "FITS", ".vot or .parquet")
        self.dtype = np.promote_types(self.dtype, _WIDER.get(values.dtype.str[1:], values.dtype))
        if self.dtype.kind == "b":
            return np.where(mask, 0, np.where(values, ord("T"), ord("F")))
        if self.dtype.kind not in "iu":
            return np.where(mask, b"" if self.dtype.kind == "S" else np.nan, values) if mask.any() else values
        values = values.astype(self.dtype)
        if self.dtype == np.uint64:  # FITS stores them signed, with an offset
            values = (values - np.uint64(2**63)).astype(np.int64)
        self.has_nulls |= bool(mask.any())
        self.has_null_value |= bool((values[~mask] == self.null).any())
        if self.has_nulls and self.has_null_value:
            if self.dtype.itemsize == 8:
                raise unwritable(self.name, "both blanks and the last 64-bit integer", "FITS")
            self.dtype, self.has_null_value = np.dtype(np.int64), False
        return np.where(mask, np.int64(self.null), values)

    @property
    def stored(self) -> np.dtype:
        """The type in the file."""
        return np.dtype(({"b1": "u1", "u8": ">i8"}.get(self.dtype.str[1:], self.dtype.newbyteorder(">")), self.shape))

    def cards(self) -> dict[str, str | int | None]:
        """Return the keywords of the type."""
        column = fits.ColDefs(np.zeros(0, [("any", self.dtype, self.shape)]))[0]
        null = self.null if self.has_nulls and self.dtype.kind in "iu" else None
        return {"TFORM": str(column.format), "TDIM": column.dim, "TZERO": column.bzero, "TNULL": null}


class _Written(NamedTuple):
    """A chunk in the file, with the null of each integer column that has one."""

    offset: int
    rows: int
    record: np.dtype
    nulls: dict[str, int]


def write_fits(chunks: Iterable[tuple[Rows, Table]], file: IO[bytes], header: Table, base: FitsSource | None) -> None:
    """Write the chunks, with nulls, units, UCDs and descriptions that astropy and TOPCAT both read."""
    kept = [base.numbers[name] for name in base.kept] if base else []
    if len(kept) + len(header.colnames) > _MAX_COLUMNS:
        raise TableFileError(f"FITS holds at most {_MAX_COLUMNS} columns. Write .parquet or .vot.")
    with quiet():
        images = [card.image for card in _cards(header, base, kept)]
        if any(len(image) > 80 for image in images) and not any(image.startswith("LONGSTRN") for image in images):
            images.insert(0, fits.Card("LONGSTRN", "OGIP 1.0", "Long texts go on in CONTINUE cards").image)
        cards = "".join(images)
        _write_leading_hdus(file, header, base)
    fields, start, rows = [_Field(column, base) for column in header.itercols()], file.tell(), 0
    written: list[_Written] = []
    heap = base.cards.get("PCOUNT", 0) if base else 0
    is_copied = _copied_bytes(base, kept) if base and kept else np.zeros(0, bool)

    def finished_header() -> bytes:
        layout = {"XTENSION": "BINTABLE", "BITPIX": 8, "NAXIS": 2, "NAXIS1": record.itemsize, "NAXIS2": rows}
        layout |= {"PCOUNT": heap, "GCOUNT": 1, "TFIELDS": len(kept) + len(fields)}
        if base and "THEAP" in base.cards:
            layout["THEAP"] = base.cards["THEAP"] + rows * (record.itemsize - base.cards["NAXIS1"])
        for k, field in enumerate(fields, len(kept) + 1):
            layout |= {f"{key}{k}": value for key, value in field.cards().items() if value is not None}
        text = "".join(fits.Card(*item).image for item in layout.items()) + cards + "END"
        return text.encode() + b" " * (-len(text) % _BLOCK)

    for part, table in chunks:
        columns = [field.encode(table[field.name]) for field in fields]
        record = np.dtype([("copied", "u1", (is_copied.sum(),)), *(("", field.stored) for field in fields)])
        copied = part[1] if kept else np.empty((len(table), 0), np.uint8)
        columns.insert(0, copied if is_copied.all() else copied.compress(is_copied, axis=1))
        if not written:
            file.write(finished_header())
        nulls = {
            f"f{k}": field.null for k, field in enumerate(fields, 1) if field.has_nulls and field.dtype.kind in "iu"
        }
        written.append(_Written(file.tell(), len(table), record, nulls))
        rows += len(table)
        for first in range(0, len(table), BLOCK_ROWS):  # so few rows stay in the processor's cache
            data = np.rec.fromarrays([column[first : first + BLOCK_ROWS] for column in columns], record)
            file.write(data.view(np.uint8, np.ndarray).data)

    text = finished_header()
    end = start + len(text) + rows * record.itemsize
    _move_rows(file, written, end)
    file.seek(start)
    file.write(text)
    file.seek(end)
    if base:  # the heap, in which arrays of varying length are kept
        _copy(base, file, base.place["datLoc"] + rows * base.cards["NAXIS1"], heap)
    file.write(bytes(-file.tell() % _BLOCK))
    if base:
        _copy(base, file, base.place["datLoc"] + base.place["datSpan"], base.file.stat().st_size)


def _move_rows(file: IO[bytes], written: list[_Written], end: int) -> None:
    """Give all chunks the last one's type, so that they reach up to `end`. Rows only grow, so the last move first."""
    final = written[-1]
    for chunk in reversed(written):
        end -= chunk.rows * final.record.itemsize
        if (chunk.offset, chunk.record) != (end, final.record):
            file.seek(chunk.offset)
            old = np.frombuffer(file.read(chunk.rows * chunk.record.itemsize), chunk.record)
            data = old.astype(final.record)
            for key, null in chunk.nulls.items():
                data[key][old[key] == null] = final.nulls[key]
            file.seek(end)
            file.write(data.view(np.uint8).data)


def _copied_bytes(base: FitsSource, kept: list[int]) -> np.ndarray:
    """Say for each byte of a row whether it belongs to one of the columns `kept`."""
    starts = [offset for _, offset, *_ in (base.record.fields or {}).values()]
    return np.isin(np.searchsorted(starts, np.arange(base.cards["NAXIS1"]), "right"), kept)


def _copy(base: FitsSource, file: IO[bytes], start: int, size: int) -> None:
    with base.file.open("rb") as original:
        original.seek(start)
        while block := original.read(min(size, 2**24)):
            size -= file.write(block)


def _write_leading_hdus(file: IO[bytes], header: Table, base: FitsSource | None) -> None:
    if base is None:
        file.write(fits.PrimaryHDU().header.tostring().encode())
        return
    copied_from = 0
    if base.plus:  # TOPCAT can't read a FITS-plus file whose VOTable lacks a column
        from .votable_out import extended

        document = extended(base.plus, header, base.dropped).encode()
        with fits.open(base.file) as hdus:
            primary, copied_from = hdus[0].header, hdus[1].fileinfo()["hdrLoc"]
        primary["NAXIS1"] = len(document)
        file.write(primary.tostring().encode() + document + bytes(-len(document) % _BLOCK))
    _copy(base, file, copied_from, base.place["hdrLoc"] - copied_from)


def _printable(value: object) -> object:
    """Make a value fit for a header card. Other letters are escaped as in JSON, which therefore stays valid."""
    is_number = isinstance(value, int | float | np.integer | np.floating | np.bool_)
    if value is None or (is_number and abs(value) < np.inf):  # type: ignore[arg-type]
        return value
    text = value if isinstance(value, str) else json.dumps(value, default=str)
    # astropy takes an apostrophe before a slash for the end of the value.
    return re.sub(r"[^ -~]|'(?= */)", lambda letter: f"\\u{ord(letter[0]):04x}", text)


def _cards(header: Table, base: FitsSource | None, kept: list[int]) -> Iterator[fits.Card]:
    """Yield all but the layout's cards: those of the input, if any, with its columns `kept`, and those of `header`."""
    keywords, numbers = _keywords(header), {old: new for new, old in enumerate(kept, 1)}
    in_yaml = False
    for card in base.cards.cards if base else ():
        in_yaml |= card.keyword == "COMMENT" and card.value == YAML_START
        if key := COLUMN_KEY.fullmatch(card.keyword):
            if number := numbers.get(int(key[2])):
                yield card if number == int(key[2]) else fits.Card(f"{key[1]}{number}", card.value, card.comment)
        elif card.keyword in ("COMMENT", "HISTORY"):
            yield from [] if in_yaml else [card]
        elif card.keyword not in keywords and not LAYOUT_KEY.fullmatch(card.keyword):
            yield card
        in_yaml = in_yaml and card.value != YAML_END

    for k, column in enumerate(header.itercols(), len(kept) + 1):
        if not re.fullmatch(r"[ -~]{1,68}", column.name):
            raise unwritable(column.name, "a long name or one beyond ASCII", "FITS", ".vot or .parquet")
        about = {"TTYPE": column.name, "TUNIT": column.unit and unit_text(column.unit, "fits")}
        about |= {"TCOMM": column.description, "TUCD": column.meta.get("ucd"), "TUTYP": column.meta.get("utype")}
        about |= dict(zip(("RADE", "EQUI"), _frame(column), strict=False))
        yield from (fits.Card(f"{key}{k}", _printable(value)) for key, value in about.items() if value)
    for name, value in keywords.items():
        if name in ("COMMENT", "HISTORY"):
            for line in value if isinstance(value, list | tuple) else [value]:
                yield fits.Card(name, _printable(str(line)))
        elif not LAYOUT_KEY.fullmatch(name) and not COLUMN_KEY.fullmatch(name):
            yield fits.Card(name, _printable(value))

    # astropy looks for descriptions only in a YAML header.
    described = Table([column[:0] for column in header.itercols() if column.description or column.meta])
    if described.colnames or (base and base.yaml):
        cut = [card for line in make_yaml(described, {}, base).splitlines() for card in _yaml_cards(line)]
        yield from (fits.Card("COMMENT", line) for line in [YAML_START, *cut, YAML_END])


def _yaml_cards(line: str) -> list[str]:
    """Cut a line as astropy does: each piece but the last ends in a backslash."""
    *pieces, last = (line[k : k + YAML_WIDTH] for k in range(0, len(line) or 1, YAML_WIDTH))
    return [*(f"{piece}\\" for piece in pieces), last]


def _frame(column: Column) -> tuple[str, float] | tuple[()]:
    """Return a column's RADESYS and EQUINOX, if it has an equatorial frame. ICRS has the equinox 0."""
    frame = column.meta.get("frame", "galactic")
    return () if frame == "galactic" else (frame.upper(), float(column.meta.get("equinox", "J0")[1:]))


def _keywords(header: Table) -> dict[str, object]:
    """Return a table's metadata under names that FITS allows."""
    meta = parameters(header)
    meta |= {key: value for key, value in header.meta.items() if key != ELEMENTS}
    frames = set(map(_frame, header.itercols())) - {()}
    if len(frames) == 1 and not unframed_positions(header):
        meta |= {key: value for key, value in zip(("RADESYS", "EQUINOX"), frames.pop(), strict=True) if value}
    keywords: dict[str, object] = {}
    for key, value in meta.items():
        name = {"comments": "COMMENT", "name": "EXTNAME"}.get(key) or re.sub(r"[^ -<>-~]", "-", str(key))[:50].strip()
        if name:
            keywords.setdefault(name.upper() if re.fullmatch(r"[\w-]{1,8}", name) else f"HIERARCH {name}", value)
    return keywords
