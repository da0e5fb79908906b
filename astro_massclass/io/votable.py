"""Reading VOTables.

astropy reads the metadata and the binary forms. Plain TABLEDATA, which TOPCAT and Aladin send, is cut
into cells here, which is tens of times faster and keeps every digit of an id.
"""

from __future__ import annotations

import html
import io
import re
import warnings
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from astropy import units as u
from astropy.table import MaskedColumn, Table

from ..errors import TableFileError
from .arrow import nulled, to_column
from .frames import set_frame
from .source import unique_names

#: The key of `Table.meta` that holds the PARAM, INFO, COOSYS and TIMESYS elements, each as a dict of attributes.
ELEMENTS = "votable"

_SCALARS = {
    "unsignedByte": "uint8",
    "short": "int16",
    "int": "int32",
    "long": "int64",
    "float": "float32",
    "double": "float64",
}
_TEXT = ("char", "unicodeChar")


class ErrorDocument(TableFileError):
    """A VOTable that holds an archive's error message, `text`."""

    def __init__(self, text: str) -> None:
        super().__init__(f"it is an archive's error message: {text}")
        self.text = text


def read_votables(document: bytes) -> list[Table]:
    """Read every table of a VOTable document."""
    skeleton, blocks = _cut(document)
    root = ElementTree.fromstring(skeleton, _parser(skeleton))
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    if root.tag != "VOTABLE":
        raise TableFileError(f"it is XML or a web page (<{root.tag}>), not a VOTable")
    if any("href" in stream.attrib for stream in root.iter("STREAM")):
        raise TableFileError(
            "it points to data elsewhere (STREAM href), which is never fetched. Save it with its data inside"
        )
    for info in root.iter("INFO"):
        if (info.get("name"), info.get("value")) == ("QUERY_STATUS", "ERROR"):
            raise ErrorDocument(" ".join((info.text or "").split())[:300])

    elements = list(root.iter("TABLE"))
    try:
        if len(blocks) != len(elements):
            raise _NotPlain
        tables = [_plain_table(element, block) for element, block in zip(elements, blocks, strict=True)]
    except (_NotPlain, pa.ArrowException):
        tables = _astropy_tables(document)
    shared = [root, *root.iter("DEFINITIONS"), *root.iter("RESOURCE")]
    for element, table in zip(elements, tables, strict=True):
        _add_metadata(table, element, shared)
    return [table for table in tables if table.colnames]


def _parser(skeleton: bytes) -> ElementTree.XMLParser:
    if b"<!ENTITY" in skeleton or b"\0" in skeleton[:200]:
        raise TableFileError("it declares XML entities, which are never expanded. Save it again from TOPCAT or astropy")
    return ElementTree.XMLParser()


class _NotPlain(Exception):
    """The table needs a full XML parser."""


def _cut(document: bytes) -> tuple[bytes, list[memoryview]]:
    """Return the document without its rows, and the rows of each table."""
    kept, blocks, at = [], [], 0
    while (start := document.find(b"<TABLEDATA>", at)) >= 0 and (end := document.find(b"</TABLEDATA>", start)) >= 0:
        if document.find(b"<!", start, end) >= 0:  # comments or CDATA
            return document, []
        kept.append(document[at : start + len(b"<TABLEDATA>")])
        blocks.append(memoryview(document)[start : end + 4])
        at = end
    skeleton = b"".join([*kept, document[at:]])
    return (
        (document, [])
        if re.search(rb"<!\[CDATA\[[^]]*<TABLEDATA>|<!--[^>]*<TABLEDATA>", skeleton)
        else (skeleton, blocks)
    )


def _plain_table(element: ElementTree.Element, block: memoryview) -> Table:
    fields = element.findall("FIELD")
    data = np.frombuffer(block, np.uint8)
    tags = np.flatnonzero(data == ord("<"))
    second = np.where(data[tags + 1] == ord("T"), data[tags + 2], 0)
    cell_tags, row_tags = np.flatnonzero(second == ord("D")), np.flatnonzero(second == ord("R"))
    closing = data[tags[cell_tags] + 3]
    first_cells = np.searchsorted(cell_tags, row_tags)
    if not fields or not np.isin(closing, (ord(">"), ord("/"))).all():
        raise _NotPlain
    if (np.diff(first_cells, append=len(cell_tags)) != len(fields)).any():
        raise TableFileError(f"a row has more or fewer cells than the table's {len(fields)} columns")
    bounds = np.empty(2 * len(cell_tags) + 1, np.int64)
    bounds[:-1:2] = tags[cell_tags] + len("<TD>")
    bounds[1::2] = np.where(closing == ord("/"), bounds[:-1:2], tags[cell_tags + 1])
    bounds[-1] = len(data)
    pieces = pa.Array.from_buffers(
        pa.large_string(), len(bounds) - 1, [None, pa.py_buffer(bounds), pa.py_buffer(block)]
    )
    names = unique_names(field.get("name") or field.get("ID", "") for field in fields)
    columns = [to_column(_typed(pieces.take(2 * (first_cells + k)), field), names[k]) for k, field in enumerate(fields)]
    return Table(columns, copy=False)


def _typed(cells: Any, field: ElementTree.Element) -> Any:
    cells.validate(full=True)
    cells = pc.utf8_trim_whitespace(cells)
    cells = nulled(cells, pc.equal(cells, ""))
    datatype, size = field.get("datatype", "char"), field.get("arraysize", "1")
    if datatype in _TEXT and "x" not in size:
        if pc.any(pc.match_substring(cells, "&")).as_py():
            return pa.array([cell and html.unescape(cell) for cell in cells.to_pylist()], pa.string())
        return cells
    if size != "1" or datatype not in (*_SCALARS, "boolean", "bit"):
        raise _NotPlain
    if datatype not in _SCALARS:
        initial = pc.utf8_lower(pc.utf8_slice_codeunits(cells, 0, 1))
        return pc.if_else(pc.equal(initial, "?"), None, pc.or_(pc.equal(initial, "t"), pc.equal(initial, "1")))
    values = cells.cast(_SCALARS[datatype])
    if datatype == "double" and (pc.max(pc.abs(values)).as_py() or 0) > 2**53:  # Aladin calls every number a double
        if pc.all(pc.match_substring_regex(cells, r"^-?\d+$")).as_py():
            values = cells.cast("int64") if pc.max(pc.abs(values)).as_py() < 2**63 else cells
    if pa.types.is_floating(values.type):
        values = pc.if_else(pc.is_nan(values), None, values)
    for null in field.findall("VALUES[@null]"):
        values = pc.if_else(pc.equal(values, pa.scalar(null.get("null")).cast(values.type)), None, values)
    return values


def _astropy_tables(document: bytes) -> list[Table]:
    from astropy.io import votable

    # Below version 1.3 astropy reads a blank integer as 0.
    document = re.sub(rb"""(<(?:\w+:)?VOTABLE[^>]*\sversion=)["']1\.[012]["']""", rb'\1"1.3"', document, count=1)
    with warnings.catch_warnings(action="ignore"):
        parsed = votable.parse(io.BytesIO(document), verify="ignore")
    return [
        Table(
            [MaskedColumn(table.array[key]) for key in table.array.dtype.names or ()],
            names=unique_names(field.name or field.ID for field in table.fields),
        )
        for table in parsed.iter_tables()
    ]


def _add_metadata(table: Table, element: ElementTree.Element, shared: list[ElementTree.Element]) -> None:
    for column, field in zip(table.itercols(), element.findall("FIELD"), strict=False):
        column.description = " ".join((field.findtext("DESCRIPTION") or "").split()) or None
        column.meta.update({key: field.attrib[key] for key in ("ucd", "utype", "xtype", "ref") if field.get(key)})
        for system in shared[0].iter("COOSYS"):
            if field.get("ref", "") == system.get("ID"):
                set_frame(column, system.get("system", "eq_FK5"), system.get("equinox"))
        if unit := field.get("unit"):
            column.unit = u.Unit(unit, parse_strict="silent")
            if isinstance(column.unit, u.UnrecognizedUnit):
                column.unit = u.Unit(unit, format="cds", parse_strict="silent")
    if name := element.get("name"):
        table.meta["name"] = name
    if description := element.findtext("DESCRIPTION"):
        table.meta["description"] = description.strip()
    kept = [child for parent in shared for child in parent if child.tag in ("COOSYS", "TIMESYS", "PARAM", "INFO")]
    for child in [*kept, *element.iter("PARAM"), *element.iter("INFO")]:
        if child.tag == "PARAM" and child.get("name", "").startswith("MC_"):
            table.meta[child.attrib["name"]] = child.get("value", "")
        else:
            text = (child.findtext("DESCRIPTION") or child.text or "").strip()
            table.meta.setdefault(ELEMENTS, []).append({"tag": child.tag, "text": text, **child.attrib})
