"""Writing VOTables as TABLEDATA, the one form that both TOPCAT and Aladin read right."""

from __future__ import annotations

import json
import re
import warnings
from collections.abc import Iterable
from typing import IO, Any
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from astropy import units as u
from astropy.table import Table

from .arrow import flattened, joined, to_array, to_text
from .limits import BLOCK_ROWS
from .votable import ELEMENTS

_DATATYPES = {
    "bool": "boolean",
    "uint8": "unsignedByte",
    "int8": "short",
    "int16": "short",
    "uint16": "int",
    "int32": "int",
}
_DATATYPES |= {"uint32": "long", "int64": "long", "halffloat": "float", "float": "float", "double": "double"}
_NOT_XML = r"[\x00-\x08\x0b\x0c\x0e-\x1f]"


def write_votable(tables: Iterable[Table], file: IO[bytes]) -> None:
    """Write the chunks of one table, with its units, UCDs, descriptions and PARAMs."""
    tail = ""
    for table in map(flattened, tables):
        arrays = [to_array(column) for column in table.itercols()]
        if not tail:
            head, _, tail = _frame(table, arrays).partition("<TABLEDATA />")
            file.write(f'<?xml version="1.0" encoding="utf-8"?>\n{head}<TABLEDATA>\n'.encode())
        for start in range(0, len(table), BLOCK_ROWS):
            cells = [_cells(array[start : start + BLOCK_ROWS]) for array in arrays]
            file.write(joined(cells, "<TR><TD>", "</TD><TD>", "</TD></TR>\n"))
    file.write(f"</TABLEDATA>{tail}\n".encode())


def _cells(array: Any) -> Any:
    if pa.types.is_boolean(array.type):
        return pc.if_else(array, "T", "F")
    cells = to_text(array)
    if pa.types.is_floating(array.type):
        return pc.if_else(pc.is_nan(array), None, pc.replace_substring(cells, "inf", "Inf"))
    if not pa.types.is_integer(array.type):
        for sign, escaped in (("&", "&amp;"), ("<", "&lt;"), (">", "&gt;")):
            cells = pc.replace_substring(cells, sign, escaped)
        cells = pc.replace_substring_regex(cells, _NOT_XML, "\ufffd")
    return cells


def _frame(table: Table, arrays: list[Any]) -> str:
    root = Element("VOTABLE", version="1.4", xmlns="http://www.ivoa.net/xml/VOTable/v1.3")
    resource = SubElement(root, "RESOURCE")
    body = Element("TABLE", name=str(table.meta.get("name", "table")))
    _describe(body, table.meta.get("description"))
    systems = set()
    for kept in table.meta.get(ELEMENTS, []):
        attributes = {key: value for key, value in kept.items() if key not in ("tag", "text", "ref")}
        if kept["tag"] == "PARAM":
            _describe(SubElement(body, "PARAM", attributes), kept["text"])
        elif kept["tag"] == "INFO":
            resource.insert(0, Element("INFO", attributes))
            resource[0].text = kept["text"]
        else:
            systems.add(SubElement(resource, kept["tag"], attributes).get("ID"))
    for key, value in table.meta.items():
        if key not in (ELEMENTS, "name", "description"):
            SubElement(body, "PARAM", _param(value), name=str(key))
    for column, array in zip(table.itercols(), arrays, strict=True):
        meta = {
            key: str(value)
            for key, value in (column.info.meta or {}).items()
            if key in ("ucd", "utype", "xtype", "ref")
        }
        if meta.get("ref") not in systems:
            meta.pop("ref", None)
        if column.info.unit is not None:
            meta["unit"] = unit_text(column.info.unit, "vounit")
        _describe(
            SubElement(body, "FIELD", {"name": column.info.name, **_type(array.type), **meta}), column.info.description
        )
    SubElement(SubElement(body, "DATA"), "TABLEDATA")
    resource.append(body)
    for element in root.iter():
        element.tail = "\n"
    return re.sub(_NOT_XML, "\ufffd", tostring(root, encoding="unicode"))


def unit_text(unit: Any, standard: str) -> str:
    """Spell a unit by a format's standard, or as astropy does where the standard has no word for it."""
    try:
        with warnings.catch_warnings(action="ignore"):
            text = str(unit.to_string(standard))
    except (ValueError, TypeError):
        return str(unit)
    is_scaled = re.match(r"\d", text) and not re.match(r"\d", str(unit))
    return str(unit) if is_scaled or u.Unit(text, parse_strict="silent") != unit else text


def _describe(element: Element, text: Any) -> None:
    if text:
        SubElement(element, "DESCRIPTION").text = str(text)


def _param(value: Any) -> dict[str, str]:
    if isinstance(value, bool | int | float | np.number):
        return {**_type(pa.scalar(value).type), "value": str(value)}
    return {**_type(pa.string()), "value": value if isinstance(value, str) else json.dumps(value, default=str)}


def _type(kind: Any) -> dict[str, str]:
    sizes = []
    while pa.types.is_fixed_size_list(kind) or pa.types.is_list(kind):
        sizes.append(str(getattr(kind, "list_size", "*")))
        kind = kind.value_type
    if str(kind) not in _DATATYPES:  # text, dates, and 64-bit unsigned ids, for which VOTable has no type
        return {"datatype": "unicodeChar", "arraysize": "*"}
    return {"datatype": _DATATYPES[str(kind)], **({"arraysize": "x".join(reversed(sizes))} if sizes else {})}
