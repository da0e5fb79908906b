"""Reading the text formats that are held whole: ECSV, IPAC, MRT, SExtractor, LaTeX, VizieR, SIMBAD and VOSA."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
from astropy import units as u
from astropy.table import Table

from ..errors import TableFileError
from ..values import BLANK_SPELLINGS, texts
from .arrow import strings
from .layout import COMMON_UNIT
from .metadata import apply_note, parse_unit, set_frame
from .source import TableSource, as_column, unique_names
from .text import column_types, parsed

LATEX_ESCAPES = {sign: f"\\{sign}" for sign in "&%$#_{}"} | {"[": "{[}", "*": "{*}", "\\": r"\textbackslash{}"}
LATEX_ESCAPES |= {"~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "<": r"\textless{}", ">": r"\textgreater{}"}
LATEX_ESCAPES |= {"|": r"\textbar{}"}
# Comments, rules, spacing and type faces, none of which is part of a cell.
_LATEX_LAYOUT = re.compile(
    r"%.*|\\(hline|\w+rule|colhead|mathrm|nodata|l?dots|cdots)\b|(?<=\\\\)\[[\d.]+\w\w\]"
    r"|\\(multicolumn\{1\}|tablenotemark|tablefootmark)\{.*?\}|\\noalign\{.*?\}"
)
_VIZIER_DETAIL = re.compile(
    r"^ +(\S+) +(?:\((.*?)\) +)??\([A-Za-z][\d.]+\) *(.*?) *(?:\[ucd=(.*?)\].*)?$", re.MULTILINE
)
_VOSA_COLUMNS = ("object", "RA", "DEC", "dis", "Av", "filter", "flux", "error", "pntopts", "objopts")


class AstropySource(TableSource):
    """A table that astropy has read."""

    def __init__(self, path: Path, format: str, readme: Path | None = None) -> None:
        text = "" if format == "ecsv" else path.read_text("utf-8-sig")
        read = {"latex": _read_latex, "vizier": _read_vizier, "simbad": _read_simbad, "vosa": _read_vosa}.get(format)
        try:
            table = read(text) if read else _read_typed(path, format, readme)
        except (ValueError, LookupError, TypeError) as error:
            cause = " ".join(str(error).split())[:300].rstrip(".")
            raise TableFileError(f"it looks like {format.upper()}, but {cause}") from error
        if format == "mrt":  # astropy makes a row of each empty line
            table = table[~np.all([np.ma.getmaskarray(column) for column in table.itercols()], axis=0)]
        for key, value in re.findall(r"^(?:% |Note: |\\)((?:mc|MC)_.+?) = '(.*)'$", text, re.MULTILINE):
            apply_note(table, key, value)
            table.meta.get("keywords", {}).pop(key, None)
        for name, about in re.findall(r"^\\ +(\S+).*\n\\ +___ (.*)", text, re.MULTILINE):  # IRSA's descriptions
            if name in table.colnames:
                table[name].description = about.strip()
        for name in table.colnames if format != "ecsv" else ():  # these formats have no booleans, but words
            words = set(texts(table[name])) - {""} if table[name].dtype.kind == "U" else set()
            if words and words <= {"True", "False"}:
                table.replace_column(name, as_column(np.ma.array(table[name].data) == "True", table[name]))
        super().__init__(table)
        self.format, self.has_notes = format, format not in ("ecsv", "ipac")


def _read_typed(path: Path, format: str, readme: Path | None) -> Table:
    """Read a format that declares its types, and mask the words that stand for a missing number."""
    options = {"format": "ascii.cds" if format == "mrt" else f"ascii.{format}", "encoding": "utf-8-sig", "guess": False}
    options |= {"readme": str(readme)} if readme else {}
    with suppress(ValueError):
        return Table.read(path, **options)
    table = Table.read(path, fill_values=[(word, "0") for word in BLANK_SPELLINGS], **options)
    if names := [name for name in table.colnames if getattr(table[name], "dtype", np.dtype(float)).kind == "U"]:
        table.update(Table.read(path, include_names=names, **options))  # there, "NA" may be a name
    return table


def _read_latex(text: str) -> Table:
    """Read a ``tabular`` or ``deluxetable``. astropy's reader trips on escaped signs and on a row of units."""
    held = {escape: chr(0xF0000 + k) for k, escape in enumerate(LATEX_ESCAPES.values())}  # Unicode's private area
    restored = {0xF0000 + k: sign for k, sign in enumerate(LATEX_ESCAPES)}
    text = re.sub(r"\\\\|" + "|".join(map(re.escape, held)), lambda found: held.get(found[0], found[0]), text)
    text = _LATEX_LAYOUT.sub("", text).replace(r"\startdata", r"\\")
    body = re.search(r"(?:\\tablehead|\\begin\{tabular\}.*?\n)(.*?)\\end(?:data|\{tabular)", text, re.DOTALL)
    lines = filter(str.strip, re.sub(r"[{}$]", "", body[1] if body else "").split(r"\\"))
    head, *rows = [[cell.strip().translate(restored) for cell in line.split("&")] for line in lines]
    units = [cell.strip("()") for cell in rows[0]] if rows else []
    if any(map(COMMON_UNIT.fullmatch, units)) and not any(re.match(r"[-+.]?\d", unit) for unit in units):
        head = [f"{name} ({unit})" if unit else name for name, unit in zip(head, units, strict=True)]
        del rows[0]
    if any(len(row) != len(head) for row in rows):
        raise ValueError(f"a row has more or fewer cells than the {len(head)} headings")
    return _from_cells([_heading(heading) for heading in head], rows)


def _read_vizier(text: str) -> Table:
    """Read VizieR's plain text. Its headings are wrapped, so the names come from the list of columns above them."""
    details, *rest = re.split(r"^(-[- ]*)$", text, flags=re.MULTILINE)
    about = _VIZIER_DETAIL.findall(details)
    spans = [slice(*dashes.span()) for dashes in re.finditer("-+", rest[0])]
    if len(spans) != len(about) or text.count("#---Details") > 1:
        raise ValueError("it holds several tables, or its columns are not all listed. Export it as VOTable")
    lines = [line for line in "".join(rest[3::2]).splitlines() if line.strip() and line[0] != "#"]
    table = _from_cells([(a[0], parse_unit(a[1])) for a in about], [[line[at] for at in spans] for line in lines])
    for column, (*_, description, ucd) in zip(table.itercols(), about, strict=True):
        column.description, column.meta = description, {"ucd": ucd} if ucd else {}
    table.meta["name"] = "".join(re.findall(r"#Name: *(\S+)", details)[-1:])
    return table


def _read_simbad(text: str) -> Table:
    """Read a list of objects as SIMBAD's pages save it, with bars, tabs or semicolons."""
    text = text.replace("\xa0", " ")  # as it is when copied from the page
    found = re.search(r"^ *# *([|\t;]).*?(?=^=====|\Z)", text, re.MULTILINE | re.DOTALL)
    if not found:
        raise ValueError("it is no list of objects. Ask SIMBAD for a list, or for a VOTable")
    lines = [line for line in found[0].splitlines() if line.strip("-\t |;")]
    head, *rows = [["" if cell.strip() == "~" else cell.strip() for cell in line.split(found[1])] for line in lines]
    if ragged := [row for row in rows if len(row) != len(head)]:
        raise ValueError(f"row {ragged[0][0]} has {len(ragged[0])} cells where the header has {len(head)}")
    table = _from_cells([(name, u.mag if name.startswith("Mag ") else None) for name in head], rows)
    table.rename_column("#", "number")  # which would begin a comment in most formats
    if "identifier" in head:
        table["identifier"].meta["ucd"] = "meta.id;meta.main"
    for name in table.colnames:
        if about := re.fullmatch(r"coord(\d) \((\w+),[^/]*/?(.*)\)", name):  # both coordinates are in one cell
            pairs = [re.fullmatch(r"(\d.*?) +([+-].*)|.*", cell).groups("") for cell in texts(table[name])]  # type: ignore[union-attr]
            axes = ("GLON", "GLAT") if about[2] == "Gal" else ("RA", "DEC")
            names = [f"{axis}_{about[1]}" if axis in table.colnames else axis for axis in axes]
            parted = _from_cells([(axis, None) for axis in names], pairs)
            for column in parted.itercols():
                set_frame(column, about[2], about[3])
            table.add_columns(list(parted.itercols()), [table.colnames.index(name)] * 2)
            del table[name]
    return table


def _read_vosa(text: str) -> Table:
    """Read the input of the VO SED Analyzer, in which the two columns of options may be left out."""
    rows = [line.split() for line in text.splitlines() if line.strip() and line.lstrip()[0] != "#"]
    if ragged := [row for row in rows if not 8 <= len(row) <= len(_VOSA_COLUMNS)]:
        raise ValueError(f"a row of '{ragged[0][0]}' has {len(ragged[0])} cells, and not 8 to {len(_VOSA_COLUMNS)}")
    cells = [["" if cell == "---" else cell for cell in row] + ["", ""] for row in rows]
    return _from_cells([(name, None) for name in _VOSA_COLUMNS], cells)


def _from_cells(headings: list[tuple[str, u.UnitBase | None]], rows: Sequence[Sequence[str]]) -> Table:
    """Make a table of names, units and cells, whose types are found as in a CSV file."""
    names = unique_names(name for name, _ in headings)
    batch = pa.record_batch({name: strings([row[k] for row in rows]) for k, name in enumerate(names)})
    columns = [as_column(parsed(batch[name], kind)) for name, kind in column_types([batch], names).items()]
    return Table(columns, names=names, units=[unit for _, unit in headings])


def _heading(text: str) -> tuple[str, u.UnitBase | None]:
    """Split a heading such as ``RA (deg)``."""
    name, _, rest = text.partition(" (")
    unit = parse_unit(rest[:-1])
    return (text, None) if unit is None or isinstance(unit, u.UnrecognizedUnit) else (name, unit)
