"""Read a service's VOTable, and refuse one that is an error, a web page or incomplete."""

from __future__ import annotations

import base64
import html
import math
import re
from xml.etree import ElementTree

from astropy.table import Table

from ..errors import TableFileError
from ..io.metadata import ELEMENTS
from ..io.votable import ErrorDocument, read_votables
from .http import Unavailable, refusal

_BYTES = {
    "bit": 1 / 8, "boolean": 1, "unsignedByte": 1, "char": 1, "short": 2, "unicodeChar": 2, "int": 4, "float": 4,
    "long": 8, "double": 8, "floatComplex": 8, "doubleComplex": 16,
}  # fmt: skip
# VizieR reports most errors so, also after the rows that it had sent.
_VIZIER_ERROR = re.compile(rb'<(?:\w+:)?INFO[^>]*\sname="Error"[^>]*\svalue="([^"]*\w[^"]*)"')


def read_answer(document: bytes) -> list[Table]:
    """Return the tables of an answer, or raise `Failure`."""
    if not document.strip():
        raise Unavailable("its answer is empty")
    try:
        tables = read_votables(document)
        is_whole = b"STREAM" not in document or _streams_are_whole(document)
    except ErrorDocument as error:
        raise refusal(error.text) from error
    except (TableFileError, SyntaxError, ValueError) as error:
        raise Unavailable("its answer is cut short, or a web page and no VOTable") from error
    if not is_whole:
        raise Unavailable("its answer is cut short in the middle of a row")
    if said := _VIZIER_ERROR.search(document):
        raise refusal(html.unescape(said[1].decode(errors="replace")))
    return tables


def is_marked_as_cut(table: Table) -> bool:
    """Say whether an answer says that it is cut: by OVERFLOW, or by VizieR's warning."""
    infos = [(kept.get("name"), kept.get("value", "")) for kept in table.meta.get(ELEMENTS, [])]
    is_truncated = any(name == "Warning" and "truncated" in value for name, value in infos)
    return is_truncated or ("QUERY_STATUS", "OVERFLOW") in infos


def _streams_are_whole(document: bytes) -> bool:
    """Say whether each binary stream ends with a row. astropy drops half a row without a word."""
    for table in ElementTree.fromstring(document.lstrip()).iterfind(".//{*}TABLE"):
        fields = table.findall("{*}FIELD")
        for form, null_flags in (("BINARY", 0), ("BINARY2", math.ceil(len(fields) / 8))):
            stream = table.findtext(f"{{*}}DATA/{{*}}{form}/{{*}}STREAM")
            if stream and fields and not _ends_with_a_row(base64.b64decode(stream), fields, null_flags):
                return False
    return True


def _ends_with_a_row(data: bytes, fields: list[ElementTree.Element], null_flags: int) -> bool:
    # A row is runs of fixed length, each but the last followed by a count and so many items.
    runs, item_sizes = [null_flags], []
    for field in fields:
        *sides, last = field.get("arraysize", "1").split("x")
        size = _BYTES.get(field.get("datatype", ""), 1) * math.prod(map(int, sides))
        if last.endswith("*"):
            item_sizes.append(size)
            runs.append(0)
        else:
            runs[-1] += math.ceil(size * int(last))
    if not item_sizes:
        return len(data) % runs[0] == 0
    at = 0
    while at < len(data):
        for run, size in zip(runs, item_sizes, strict=False):
            at += run + 4
            at += math.ceil(size * int.from_bytes(data[at - 4 : at]))
        at += runs[-1]
    return at == len(data)
