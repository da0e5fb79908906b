"""Reading VOTables.

TABLEDATA, which TOPCAT and Aladin send, is cut into cells here, which is tens of times faster than astropy and keeps
every digit of an id. astropy reads the binary forms, arrays and complex numbers.
"""

from __future__ import annotations

import functools
import html
import io
import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from astropy.table import Table

from ..errors import TableFileError
from .arrow import numbers_or_text, stripped, to_array, to_values
from .metadata import ELEMENTS, LINES, parse_unit, set_frame, unframed_positions
from .source import Source, as_column, quiet, unique_names

#: The VOTable types of numbers, with Arrow's names for them.
NUMBERS = {
    "unsignedByte": "uint8",
    "short": "int16",
    "int": "int32",
    "long": "int64",
    "float": "float",
    "double": "double",
}
_TRUE = ["t", "true", "1", "y", "yes"]
_FALSE = ["f", "false", "0", "n", "no"]


class ErrorDocument(TableFileError):
    """A VOTable that holds an archive's error message, `text`."""

    def __init__(self, text: str) -> None:
        super().__init__(f"it is an archive's error message: {text}")
        self.text = text


def read_votables(document: bytes) -> list[Table]:
    """Read every table of a VOTable document."""
    with quiet():
        return [next(source.chunks()) for source in open_votables(document)]


def open_votables(document: bytes) -> list[VOTableSource]:
    """Open every table of a VOTable document."""
    parsed = _Document(document)
    if parsed.root.tag != "VOTABLE":
        raise TableFileError(f"it is XML or a web page (<{parsed.root.tag}>), not a VOTable")
    if parsed.root.findall(".//STREAM[@href]") or any(e.tag in ("FITS", "CSV") for e in parsed.root.iter()):
        raise TableFileError("its rows are FITS, CSV, or elsewhere and never fetched. Save it as a plain VOTable")
    for info in parsed.root.iter("INFO"):
        if (info.get("name"), info.get("value")) == ("QUERY_STATUS", "ERROR"):
            raise ErrorDocument(" ".join((info.text or "").split())[:300])
    tables = list(parsed.root.iter("TABLE"))
    return [VOTableSource(parsed, table, k) for k, table in enumerate(tables) if table.findall("FIELD")]


class _Document:
    """A document as its `root` without the rows, and the bytes of each TABLEDATA in `blocks`."""

    def __init__(self, text: bytes) -> None:
        if declared := re.match(rb"""<\?xml[^>]*encoding=["'](?!(?i:utf-?8))([\w-]+)[^>]*>""", text):
            text = text[declared.end() :].decode(declared[1].decode()).encode()
        if prefixed := re.search(rb"<(\w+):VOTABLE", text[: 2**16]):
            text = re.sub(rb"(</?)%b:|(xmlns):%b(?==)" % (prefixed[1], prefixed[1]), rb"\1\2", text)
        self.text = text
        self.blocks: list[memoryview] = []
        kept, at, position = [], 0, 0
        # Comments and CDATA are matched only so that a TABLEDATA inside them is not.
        marks = re.compile(rb"<!--.*?-->|<!\[CDATA\[.*?\]\]>|(<!ENTITY)|(<TABLEDATA\s*>)", re.DOTALL)
        while mark := marks.search(text, position):
            position = mark.end()
            if mark[1]:
                raise TableFileError("it declares XML entities, which are never expanded. Save it again from TOPCAT")
            if mark[2] and (end := text.find(b"</TABLEDATA", position)) >= 0:
                kept.append(text[at:position] + b"%d" % len(self.blocks))
                self.blocks.append(memoryview(text)[position : end + len("</TAB")])
                at = position = end
        # Without namespaces, tags and prefixes stay as typed when the document is written again.
        builder, parser = TreeBuilder(insert_comments=True), expat.ParserCreate()
        parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
        parser.CharacterDataHandler, parser.CommentHandler = builder.data, builder.comment
        try:
            parser.Parse(b"".join([*kept, text[at:]]).lstrip(), True)
        except expat.ExpatError as error:
            raise TableFileError(f"it is a web page, or XML that is damaged or cut short ({error})") from None
        self.root: Element = builder.close()
        models = {table.get("ID"): table for table in self.root.iter("TABLE")}
        for table in self.root.findall(".//TABLE[@ref]"):  # it has the fields of the table that it refers to
            table[:0] = models[table.attrib.pop("ref")].findall("FIELD")

    @functools.cached_property
    def by_astropy(self) -> list[np.ndarray]:
        """The rows of each table."""
        from astropy.io import votable

        # Below version 1.3 astropy reads a blank integer as 0.
        text = re.sub(rb"""(<VOTABLE[^>]*\sversion=)["']1\.[012]["']""", rb'\1"1.3"', self.text, count=1)
        with quiet():
            return [table.array for table in votable.parse(io.BytesIO(text), verify="ignore").iter_tables()]


class VOTableSource(Source[slice]):
    """One table of a VOTable document."""

    format = "votable"

    def __init__(self, document: _Document, element: Element, index: int) -> None:
        self.document, self.element, self.index, self.name = document, element, index, element.get("name", "")
        fields = element.findall("FIELD")
        self.fields = dict(zip(unique_names(f.get("name") or f.get("ID", "") for f in fields), fields, strict=True))
        self.is_binary = element.find("DATA/*/STREAM") is not None
        block = element.findtext("DATA/TABLEDATA", "").strip()
        self._cut(document.blocks[int(block)] if block else memoryview(b"</TAB"))
        self.rows = len(document.by_astropy[index]) if self.is_binary else len(self._first_cells)
        self.header = Table({name: as_column(self.values(slice(0), name)) for name in self.fields})
        self.describe(self.header)
        self.copied = self.header.colnames

    def _cut(self, block: memoryview) -> None:
        """Find where each cell begins and ends."""
        data = np.frombuffer(block, np.uint8)
        tags = np.flatnonzero(data == ord("<"))
        second = np.where(data[tags + 1] == ord("T"), data[tags + 2], 0)
        cell_tags, row_tags = np.flatnonzero(second == ord("D")), np.flatnonzero(second == ord("R"))
        closing = data[tags[cell_tags] + 3]
        if (data[tags + 1] == ord("!")).any() or not np.isin(closing, (ord(">"), ord("/"))).all():
            return self._cut(memoryview(_simplified(bytes(block))))
        self._first_cells = np.searchsorted(cell_tags, row_tags)
        if (np.diff(self._first_cells, append=len(cell_tags)) != len(self.fields)).any():
            raise TableFileError(f"a row has more or fewer cells than the table's {len(self.fields)} columns")
        bounds = np.full(2 * len(cell_tags) + 1, len(data))
        bounds[:-1:2] = tags[cell_tags] + len("<TD>")
        bounds[1::2] = np.where(closing == ord("/"), bounds[:-1:2], tags[cell_tags + 1])
        buffers = [None, pa.py_buffer(bounds), pa.py_buffer(block)]
        self._pieces = pa.Array.from_buffers(pa.large_binary(), len(bounds) - 1, buffers)

    def parts(self) -> Iterator[slice]:
        """Yield all rows at once."""
        yield slice(self.rows)

    def cells(self, rows: slice, name: str) -> pa.Array:
        """Return one column of TABLEDATA as typed, still escaped."""
        places = self._first_cells[rows] + list(self.fields).index(name)
        return self._pieces.take(to_array(2 * places)).cast(pa.string())

    def values(self, part: slice, name: str) -> np.ndarray:
        """Parse one column. If its cells are not of the type that it declares, they stay text."""
        field = self.fields[name]
        datatype, size = field.get("datatype", "char"), field.get("arraysize", "1")
        is_text = "char" in datatype.lower() and "x" not in size
        if self.is_binary or not (is_text or (size == "1" and "Complex" not in datatype)):
            rows = self.document.by_astropy[self.index]
            values = rows[(rows.dtype.names or ())[list(self.fields).index(name)]][part]
            return to_values(stripped(to_array(values), ("",))) if is_text else values.copy()
        nulls = ["", *(values.attrib["null"] for values in field.findall("VALUES[@null]"))]
        cells = stripped(self.cells(part, name), tuple(nulls))
        if datatype in ("boolean", "bit"):
            words = stripped(pc.ascii_lower(cells), ("?", "null"))
            if pc.is_in(words, to_array(_TRUE + _FALSE)).true_count == len(words) - words.null_count:
                return np.ma.array(to_values(pc.is_in(words, to_array(_TRUE))), mask=to_values(words.is_null()))
        elif datatype in NUMBERS:
            array = numbers_or_text(cells, NUMBERS[datatype], "double")
            if array.type == pa.float64() and (pc.max(pc.abs(array)).as_py() or 0) >= 2**53:
                # Aladin calls every number a double.
                if not pc.match_substring_regex(stripped(cells), r"^-?\d+$").false_count:
                    array = numbers_or_text(cells, "int64")
            if array.type != pa.string():
                values = to_values(array)
                is_null = np.isin(values, to_values(numbers_or_text(to_array(nulls), str(array.type)).drop_null()))
                return np.ma.masked_where(np.isnan(values) | is_null, values, copy=False)
        if pc.match_substring(cells, "&").true_count:
            cells = pa.array([cell and html.unescape(cell) for cell in cells.to_pylist()], pa.string())
        return to_values(cells)

    def describe(self, table: Table) -> None:
        """Give a table with these columns the metadata of the fields, the table and the resources."""
        root = self.document.root
        systems = {system.get("ID", ""): system for system in root.iter("COOSYS")}
        for column, field in zip(table.itercols(), self.fields.values(), strict=True):
            column.unit = parse_unit(field.get("unit"))
            column.description = " ".join(_description(field).split()) or None
            column.meta.update({key: field.attrib[key] for key in ("ucd", "utype", "xtype", "ref") if field.get(key)})
            if (system := systems.get(field.get("ref", "?"))) is not None:
                set_frame(column, system.get("system"), system.get("equinox"))
        if len(systems) == 1 and not any("frame" in column.meta for column in table.itercols()):
            (system,) = systems.values()
            for column in unframed_positions(table) if system.get("system") != "galactic" else ():
                set_frame(column, system.get("system"), system.get("equinox"))
        table.meta.update({k: v for k, v in (("name", self.name), ("description", _description(self.element))) if v})
        shared = [root, *root.iter("DEFINITIONS"), *root.iter("RESOURCE")]
        kept = [child for parent in shared for child in parent if child.tag in ("COOSYS", "TIMESYS", "PARAM", "INFO")]
        for child in [*kept, *self.element.iter("PARAM"), *self.element.iter("INFO")]:
            name, value = child.get("name", ""), child.get("value", "")
            if child.tag == "PARAM" and (name.startswith("MC_") or name in LINES):
                table.meta[name] = value.splitlines() if name in LINES else value
            else:
                text = _description(child) or (child.text or "").strip()
                table.meta.setdefault(ELEMENTS, []).append({"tag": child.tag, "text": text, **child.attrib})


def _description(element: Element) -> str:
    return (element.findtext("DESCRIPTION") or "").strip()


def _simplified(block: bytes) -> bytes:
    """Return rows without comments, CDATA and the attributes of cells."""

    def replace(found: re.Match[bytes]) -> bytes:
        if found[1] is not None:
            return html.escape(found[1].decode(), quote=False).encode()
        return b"<TD%b>" % found[2] if found[2] is not None else b""

    simple = re.sub(rb"<!--.*?-->|<!\[CDATA\[(.*?)\]\]>|<TD\s[^>]*?(/?)>", replace, block, flags=re.DOTALL)
    if simple == block:
        raise TableFileError("its rows are not well-formed XML")
    return simple
