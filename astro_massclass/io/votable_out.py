"""Writing VOTables as TABLEDATA, the one form that both TOPCAT and Aladin read right."""

from __future__ import annotations

import copy
import json
import re
from collections.abc import Iterable, Sequence
from typing import IO
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from astropy.table import Column, Table

from .arrow import converting, joined, to_array, to_text
from .limits import BLOCK_ROWS
from .metadata import ELEMENTS, FRAMES, LINES, unit_text
from .source import as_column, quiet, unwritable
from .votable import NUMBERS, VOTableSource

_DATATYPES = {kind: datatype for datatype, kind in NUMBERS.items()}
_DATATYPES |= {"bool": "boolean", "int8": "short", "uint16": "int", "uint32": "long", "halffloat": "float"}
_NOT_XML = "[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"
_OUR_ROWS = "ours"


def write_votable(
    chunks: Iterable[tuple[slice, Table]], file: IO[bytes], header: Table, base: VOTableSource | None
) -> None:
    """Write the chunks of one table, with its units, UCDs, descriptions and PARAMs."""
    with quiet():
        document = extended(base, header, base.dropped if base else (), with_rows=True)
    kept = [name for name in base.fields if name not in base.dropped] if base else []
    # The pieces of the document alternate with the places of each table's rows.
    for k, piece in enumerate(re.split(r"(?<=<TABLEDATA>)(\w+)(?=</TABLEDATA>)", document)):
        if k % 2 == 0:
            file.write(piece.encode())
        elif base and piece != _OUR_ROWS:
            file.write(base.document.blocks[int(piece)][: -len("</TAB")])
        else:
            for _, table in chunks:
                for start in range(0, len(table), BLOCK_ROWS):
                    rows = slice(start, start + BLOCK_ROWS)
                    cells = [_copied(base, rows, name) for name in kept if base]
                    cells += [_cells(table[name][rows]) for name in header.colnames]
                    file.writelines(joined(cells, "\n<TR><TD>", "</TD><TD>", "</TD></TR>"))


def _copied(base: VOTableSource, rows: slice, name: str) -> pa.Array:
    if not base.is_binary:
        return base.cells(rows, name)
    column = as_column(base.values(rows, name))
    column.name = name
    return _cells(column.astype(np.uint8) if base.fields[name].get("datatype") == "bit" else column)


def _cells(column: Column) -> pa.Array:
    with converting(column, "VOTable"):
        cells = to_text(array := to_array(column))
    kind = _type(array.type)
    if kind["datatype"] in ("float", "double"):
        return pc.replace_substring(pc.replace_substring(cells, "-inf", "-Inf"), "inf", "+Inf")
    if kind["datatype"] == "unicodeChar":
        if pc.match_substring_regex(cells, _NOT_XML).true_count:
            raise unwritable(column.name, "control characters", "VOTable")
        for sign, escaped in (("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ("\r", "&#13;")):
            cells = pc.replace_substring(cells, sign, escaped)
    elif "arraysize" in kind and pc.match_substring(cells, "NaN").true_count:
        raise unwritable(column.name, "blanks within arrays of integers", "VOTable")
    return pc.ascii_upper(pc.utf8_slice_codeunits(cells, 0, 1)) if pa.types.is_boolean(array.type) else cells


def extended(base: VOTableSource | None, header: Table, dropped: Sequence[str], with_rows: bool = False) -> str:
    """Return the document of `base`, or a new one, without the fields `dropped` and with those of `header`."""
    if base:
        root = copy.deepcopy(base.document.root)
        table = list(root.iter("TABLE"))[base.index]
        gone = [field for field, name in zip(table.findall("FIELD"), base.fields, strict=False) if name in dropped]
        table[:] = [e for e in table if e not in gone and not (e.tag == "PARAM" and e.get("name") in header.meta)]
    else:
        root = Element("VOTABLE", version="1.4", xmlns="http://www.ivoa.net/xml/VOTable/v1.3")
        table = _element("TABLE", {"name": str(header.meta.get("name", "table"))}, header.meta.get("description"))
        SubElement(root, "RESOURCE").append(table)
    added = []
    for kept in header.meta.get(ELEMENTS, []):
        attributes = {key: value for key, value in kept.items() if key not in ("tag", "text", "ref")}
        if kept["tag"] == "PARAM":
            added.append(_element("PARAM", attributes, kept["text"]))
        else:
            root[0].insert(0 if kept["tag"] == "INFO" else -1, element := _element(kept["tag"], attributes))
            element.text = kept["text"]
    added += [_param(str(k), v) for k, v in header.meta.items() if k not in (ELEMENTS, "name", "description")]
    added += [_field(column, root) for column in header.itercols()]
    at = max((k + 1 for k, e in enumerate(table) if e.tag in ("DESCRIPTION", "FIELD", "PARAM", "GROUP")), default=0)
    table[at:at] = added
    if with_rows:
        if (data := table.find("DATA")) is None:
            table.insert(at + len(added) + len(table.findall("LINK")), data := Element("DATA"))
        data[:] = [Element("TABLEDATA"), *data.findall("INFO")]
        data[0].text = _OUR_ROWS
    return '<?xml version="1.0" encoding="utf-8"?>\n' + re.sub(_NOT_XML, "\ufffd", tostring(root, "unicode")) + "\n"


def _element(tag: str, attributes: dict[str, str], description: object = None) -> Element:
    element = Element(tag, attributes)
    element.tail = "\n"
    if description:
        SubElement(element, "DESCRIPTION").text = str(description)
    return element


def _field(column: Column, root: Element) -> Element:
    with converting(column, "VOTable"):
        about = {"name": column.name, **_type(to_array(column).type)}
    about |= {key: str(column.meta[key]) for key in ("ucd", "utype", "xtype") if column.meta.get(key)}
    if column.unit is not None:
        about["unit"] = unit_text(column.unit, "vounit")
    systems = [system.get("ID") for system in root.iter() if system.tag in ("COOSYS", "TIMESYS")]
    if column.meta.get("ref", "") in systems:
        about["ref"] = column.meta["ref"]
    elif frame := column.meta.get("frame"):
        about["ref"] = frame + column.meta.get("equinox", "")
        if about["ref"] not in systems:
            equinox = {"equinox": column.meta["equinox"]} if "equinox" in column.meta else {}
            root[0].insert(-1, _element("COOSYS", {"ID": about["ref"], "system": FRAMES[frame], **equinox}))
    return _element("FIELD", about, column.description)


def _param(name: str, value: object) -> Element:
    if isinstance(value, bool | int | float | np.number) and (number := np.array([value])).dtype.kind in "biuf":
        return _element("PARAM", {"name": name, **_type(to_array(number).type), "value": str(value)})
    if name in LINES and isinstance(value, list):
        value = "\n".join(map(str, value))
    text = value if isinstance(value, str) else "" if value is None else json.dumps(value, default=str)
    return _element("PARAM", {"name": name, **_type(pa.string()), "value": text})


def _type(kind: pa.DataType) -> dict[str, str]:
    sizes = []
    while pa.types.is_fixed_size_list(kind) or pa.types.is_list(kind):
        sizes.append(str(getattr(kind, "list_size", "*")))
        kind = kind.value_type
    if str(kind) not in _DATATYPES:  # text, dates, and 64-bit unsigned ids, for which VOTable has no type
        return {"datatype": "unicodeChar", "arraysize": "*"}
    return {"datatype": _DATATYPES[str(kind)], **({"arraysize": "x".join(reversed(sizes))} if sizes else {})}
