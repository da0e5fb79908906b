"""Writing the text formats that are held whole: ECSV, IPAC, LaTeX and MRT."""

from __future__ import annotations

import io
import re
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from astropy.table import Column, Table, represent_mixins_as_columns
from astropy.utils.data_info import serialize_context_as

from ..errors import TableFileError
from .arrow import content, converting, joined, quoted, strings, stripped, text, to_array, to_text
from .ascii import LATEX_ESCAPES
from .limits import chunk_rows
from .metadata import keywords, unit_text
from .source import unwritable

_RULE = "-" * 80
_IPAC_TYPES = {"i1": "int", "i2": "int", "i4": "int", "i8": "long", "u1": "int", "u2": "int", "u4": "long"}
_IPAC_TYPES |= {"f4": "float", "f8": "double"}


def _cells(column: Column, format: str) -> pa.Array:
    """Return a column's cells as text, with nulls for blanks."""
    with converting(column, format):
        cells = to_text(to_array(column))
    return pc.ascii_title(cells) if column.dtype.kind == "b" else cells


def _printed(column: Column, format: str) -> list[str]:
    """Return a column's cells as text, rounded only if it has a `format`."""
    cells = [cell or "" for cell in _cells(column, format).to_pylist()]
    if column.dtype.kind == "f" and column.ndim == 1 and column.format:
        return [cell and shown.strip() for cell, shown in zip(cells, column.iter_str_vals(), strict=True)]
    return cells


def _refuse_beyond_ascii(column: Column, letters: bytes, names: str, format: str) -> None:
    """Fixed-width formats count bytes, and have a row on each line."""
    if not re.fullmatch(names, column.name, re.ASCII):
        raise unwritable(column.name, "signs in its name", format, ".vot or .parquet")
    if letters.translate(None, bytes(range(ord(" "), ord("~") + 1))):
        raise unwritable(column.name, "line breaks or letters beyond ASCII", format, ".vot or .parquet")


def _encoded(lines: Iterable[str]) -> Iterator[bytes]:
    yield "".join(f"{line}\n" for line in lines).encode()


def _note_lines(start: str, notes: dict[str, str]) -> list[str]:
    return [f"{start}{' '.join(key.split())} = '{' '.join(value.splitlines())}'" for key, value in notes.items()]


def ecsv_bytes(table: Table, notes: dict[str, str]) -> Iterator[bytes]:
    """Write ECSV, which needs no `notes`. What astropy would write and not read again is refused.

    astropy writes the header. It takes tens of times longer than Arrow over the rows, so it gets those only if they
    have arrays, times or Python objects, for which ECSV has spellings of its own.
    """
    with serialize_context_as("ecsv"):
        flat = represent_mixins_as_columns(table)
    for k, column in enumerate(flat.itercols()):
        if column.dtype.kind == "m":
            raise unwritable(column.name, "durations", "ECSV")
        if column.dtype.kind in "SUO":
            values = np.ma.compressed(np.ma.array(column.data))
            cells = strings([v for v in values if isinstance(v, str)]) if values.dtype == object else to_array(values)
            if b"#" in content(cells).to_pybytes():
                if pc.match_substring_regex(cells, r"[\r\n]\s*#" if k else r"(^|[\r\n])\s*#").true_count:
                    raise unwritable(column.name, "a # at the start of a line", "ECSV")
    if not all(c.ndim == 1 and (c.dtype.kind in "biuSU" or c.dtype.str[1:] in ("f4", "f8")) for c in flat.itercols()):
        yield _by_astropy(table).encode()
        return
    yield _by_astropy(table[:0]).encode()
    for first in range(0, len(flat), step := chunk_rows(len(flat.columns))):
        yield from joined([_ecsv_cells(column[first : first + step]) for column in flat.itercols()], "", " ", "\n")


def _ecsv_cells(column: Column) -> pa.Array:
    cells = to_array(column).cast(pa.string())  # NaN stays, since ECSV tells it from a blank
    if column.dtype.kind in "SU":
        encoded = cells.dictionary_encode()  # classes and flags repeat
        needs_quotes = pc.match_substring_regex(encoded.dictionary, r'[\s"]|^$')
        cells = pc.if_else(needs_quotes, quoted(encoded.dictionary), encoded.dictionary).take(encoded.indices)
    return (pc.ascii_title(cells) if column.dtype.kind == "b" else cells).fill_null(text('""'))


def ipac_bytes(table: Table, notes: dict[str, str]) -> Iterator[bytes]:
    """Write an IPAC table, with its metadata and the `notes` as keywords."""
    header = keywords(Table(meta={key: value for key, value in table.meta.items() if key != "comments"}))
    stated = {key: str(value) for key, value in header.items() if re.fullmatch(r"\w+", key)}
    stated |= {key: value for key, value in notes.items() if key.upper() not in stated}
    headings, columns = [], []
    for name, column in table.columns.items():
        kind = _IPAC_TYPES.get(column.dtype.str[1:], "char") if column.ndim == 1 else "char"
        cells = _cells(column, "IPAC")
        _refuse_beyond_ascii(column, content(cells).to_pybytes() if kind == "char" else b"", r"\w{1,40}", "IPAC")
        if kind == "char":
            cells = stripped(cells, ("",))
        elif column.dtype.kind == "f" and np.isinf(column).any():  # TOPCAT takes "inf" for a blank
            cells = pc.replace_substring(cells, "inf", "Infinity")
        heading = [name, kind, " ".join(str(column.unit or "").split()), "null"]
        width = max([pc.max(pc.binary_length(cells)).as_py() or 0, *map(len, heading)])
        headings.append([word.rjust(width) for word in heading])
        columns.append(pc.ascii_lpad(cells.fill_null(text("null")), width))
    comments = [f"\\ {' '.join(str(line).split())}" for line in table.meta.get("comments", [])]
    yield from _encoded(
        [*_note_lines("\\", stated), *comments, *(f"|{'|'.join(row)}|" for row in zip(*headings, strict=True))]
    )
    yield from joined(columns, " ", " ", " \n")


def _by_astropy(table: Table) -> str:
    file = io.StringIO()
    try:
        table.write(file, format="ascii.ecsv")
    except Exception as error:  # astropy's writers have no common error, and name no column
        if len(table.colnames) == 1:
            raise unwritable(table.colnames[0], "values or metadata", "ECSV") from error
        for name in table.colnames:
            _by_astropy(Table([table[name]], names=[name]))
        raise TableFileError("The table has metadata which ECSV can't hold. Write .parquet.") from error
    return file.getvalue()


def latex_bytes(table: Table, notes: dict[str, str]) -> Iterator[bytes]:
    """Write a ``tabular``, which needs no package, with the units in the headings."""
    escapes = str.maketrans(LATEX_ESCAPES)
    columns = [
        [f"{c.name} ({c.unit})" if str(c.unit or "") else c.name, *_printed(c, "LaTeX")] for c in table.itercols()
    ]
    rows = [
        " & ".join(" ".join(c.split()).translate(escapes) for c in row) + r" \\" for row in zip(*columns, strict=True)
    ]
    alignment = "".join("r" if column.dtype.kind in "iuf" else "l" for column in table.itercols())
    body = [r"\hline", rows[0], r"\hline", *rows[1:], r"\hline"]
    return _encoded([*_note_lines("% ", notes), rf"\begin{{tabular}}{{{alignment}}}", *body, r"\end{tabular}"])


def mrt_bytes(table: Table, notes: dict[str, str]) -> Iterator[bytes]:
    """Write the AAS journals' machine-readable format. astropy's writer rounds numbers, and fails on many tables."""
    fields, columns, start = [], [], 1
    for column in table.itercols():
        code, cells = _fortran(column, _printed(column, "MRT"))
        _refuse_beyond_ascii(column, "".join(cells).encode(), r"[!-~]+", "MRT")
        width = max([len("0.0") if code[0] == "F" else 1, *map(len, cells)])  # also where all cells are blank
        columns.append([cell.ljust(width) if code == "A{}" else cell.rjust(width) for cell in cells])
        unit = unit_text(column.unit, "cds").replace(" ", "") if str(column.unit or "") else "---"
        about = ("? " if "" in cells else "") + _ascii(column.description or column.name)
        fields.append(f"{start:4}-{start + width - 1:3} {code.format(width):<6} {unit:<6} {column.name:<12} {about}")
        start += width + 1
    head = [f"{key}: {_ascii(table.meta.get(key.lower(), ''))}" for key in ("Title", "Authors")]
    head += [f"Table: {_ascii(table.meta.get('name', ''))}", "=" * 80, "Byte-by-byte Description of file: table.dat"]
    head += [_RULE, "   Bytes Format Units  Label        Explanations", _RULE, *fields, _RULE]
    head += [*_note_lines("Note: ", notes), _RULE] if notes else []
    return _encoded([*head, *map(" ".join, zip(*columns, strict=True))])


def _fortran(column: Column, cells: list[str]) -> tuple[str, list[str]]:
    """Return a column's Fortran format, with a place for the width, and its cells with aligned decimal points."""
    if column.ndim > 1 or column.dtype.kind not in "iuf" or column.dtype == np.uint64:
        return "A{}", cells
    if column.dtype.kind != "f":
        return "I{}", cells
    if any("e" in cell.lower() for cell in cells):
        digits = max(len(re.sub(r"\D", "", cell.lower().partition("e")[0]).strip("0")) for cell in cells)
        return f"E{{}}.{digits}", [cell and f"{float(cell):.{digits}E}" for cell in cells]
    digits = max([1, *(len(cell.partition(".")[2]) for cell in cells)])
    parts = [cell.partition(".") for cell in cells]
    return f"F{{}}.{digits}", [f"{a}.{b:0<{digits}}" if a[-1:].isdigit() else a for a, _, b in parts]


def _ascii(text: object) -> str:
    return " ".join(str(text).split()).encode("ascii", "backslashreplace").decode()


#: The writer of each format.
WRITERS = {"ecsv": ecsv_bytes, "ipac": ipac_bytes, "latex": latex_bytes, "mrt": mrt_bytes}
