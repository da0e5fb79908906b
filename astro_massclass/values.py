"""From a column, however it is stored, to numbers, text or flags."""

from __future__ import annotations

import re
from typing import TypeAlias

import numpy as np
from astropy import units as u
from astropy.table import Column, MaskedColumn, Table

from .errors import ColumnError, listed
from .hints import Bools, Floats, Singles

#: A column of a Table or a QTable, or its bare values.
ColumnLike: TypeAlias = Column | u.Quantity | np.ndarray

#: Text that stands for a missing number, in lower case.
BLANKS = ("", "-", "--", "---", "...", "nan", "null", "none", "na", "n/a", "#n/a", "indef", "—", "–", "~")
BLANK_SPELLINGS = ("NaN", *sorted({form for word in BLANKS for form in (word, word.upper(), word.title())}))

#: Numbers that stand for a missing value in any column.
SENTINELS = (-999.0, -9999.0, -99999.0)

#: The flux of magnitude zero, which is AB's unless the table says that it is Vega's.
MAGGY = u.Unit(1 * u.ABflux)
NANOMAGGY = u.Unit(1e-9 * u.ABflux)

_UNIT_SPELLINGS = {
    r"(vega)?mag(nitude)?s?(vega)?": u.mag,
    r"abmag(nitude)?s?|mag(nitude)?s?ab|ab": u.ABmag,
    r"nano?mag(gy|gies)|nmgy|nmaggy": NANOMAGGY,
    r"mag(gy|gies)|mgy": MAGGY,
    r"(u|µ|μ|micro)j(y|ansky|anskys|anskies)": u.uJy,
    r"j(y|ansky|anskys|anskies)": u.Jy,
    r"deg(ree)?s?": u.deg,
}


def unit_of(column: ColumnLike) -> u.UnitBase | None:
    """Return a column's unit, None if it has none, reading the spellings that archives use."""
    unit = getattr(column, "unit", None)
    if unit is None or not str(unit).strip("- "):
        return None
    letters = re.sub(r"[\s()_]", "", str(unit).lower())
    for pattern, known in _UNIT_SPELLINGS.items():
        if re.fullmatch(pattern, letters):
            return known
    return u.Unit(str(unit), parse_strict="silent") if isinstance(unit, u.UnrecognizedUnit) else unit


def ucd_of(column: Column | u.Quantity) -> str:
    """Return a column's UCD in lower case, or an empty string."""
    return str((getattr(column.info, "meta", None) or {}).get("ucd") or "").lower()


def description_of(column: Column | u.Quantity) -> str:
    """Return a column's description, or an empty string."""
    return str(column.info.description or "")


def plain(column: ColumnLike) -> tuple[np.ndarray, Bools]:
    """Return the bare values and the mask of a column, quantity or array."""
    values = getattr(column, "unmasked", column)
    mask = np.broadcast_to(np.asarray(getattr(column, "mask", False)), np.shape(values))
    return np.asarray(values), mask


def texts(column: ColumnLike) -> np.ndarray:
    """Return a column as stripped text, empty where it is masked."""
    values, mask = plain(column)
    if values.dtype.kind == "S":
        values = np.char.decode(values, "utf-8", "replace")
    elif values.dtype.kind == "O":
        values = np.array([v.decode() if isinstance(v, bytes) else "" if v is None else str(v) for v in values])
    stripped = np.asarray(np.strings.strip(values.astype(str, copy=False)))
    stripped[mask] = ""
    return stripped


def numbers(column: ColumnLike, name: str) -> Floats:
    """Return a column as new floats, with NaN for masks, blanks, sentinels and ``<`` or ``>`` limits."""
    values, mask = plain(column)
    if values.dtype.kind in "SUO":
        out = _parse(texts(column), name)
    elif values.dtype.kind in "fiub":
        out = values.astype(float)
        out[mask] = np.nan
    else:
        raise ColumnError(f"Column '{name}' holds {values.dtype}, not numbers.")
    low = out <= max(SENTINELS)
    if low.any():
        out[low] = np.where(np.isin(out[low], SENTINELS), np.nan, out[low])
    out[np.isinf(out)] = np.nan
    return out


def _parse(cells: np.ndarray, name: str) -> Floats:
    distinct, where = np.unique(cells, return_inverse=True)
    parsed = np.full(len(distinct), np.nan)
    commas = [cell for cell in distinct.tolist() if "," in cell]
    if commas and all(re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", cell) for cell in commas):
        raise ColumnError(
            f"Column '{name}' holds '{commas[0]}', whose comma could mark decimals or thousands.",
            "Save the table with decimal points, and without commas between thousands.",
            columns=[name],
        )
    for k, cell in enumerate(distinct.tolist()):
        if cell.lower() in BLANKS or cell[0] in "<>≤≥":
            continue
        try:
            parsed[k] = float(cell.replace("−", "-").replace(",", "."))
        except ValueError:
            raise ColumnError(
                f"Column '{name}' holds '{cell[:40]}', which is not a number. Correct that cell, or leave it empty."
            ) from None
    return parsed[where]


def booleans(column: ColumnLike) -> np.ma.MaskedArray:
    """Return a column of flags, stored as booleans, numbers or words, as masked booleans."""
    values, mask = plain(column)
    if values.dtype.kind in "SUO":
        words = np.char.lower(texts(column))
        true = np.isin(words, ("true", "t", "1", "1.0", "yes"))
        return np.ma.array(true, mask=~true & ~np.isin(words, ("false", "f", "0", "0.0", "no")))
    mask = mask | (values != values)
    return np.ma.array((values != 0) & ~mask, mask=mask)


def column_named(table: Table, name: str, purpose: str) -> str:
    """Return the table's spelling of a column that the user named, in any letter case."""
    if name in table.colnames:
        return name
    alike = [c for c in table.colnames if c.lower() == str(name).lower()]
    if len(alike) != 1:
        raise ColumnError(f"The table has no column '{name}' (given for {purpose}). It has: {listed(table.colnames)}.")
    return str(alike[0])


def measured(values: Floats | Singles, unit: u.UnitBase, description: str, ucd: str) -> MaskedColumn:
    """Make a column that is masked where `values` is NaN."""
    return MaskedColumn(
        values, mask=np.isnan(values), fill_value=np.nan, unit=unit, description=description, meta={"ucd": ucd}
    )


def id_column(table: Table) -> str | None:
    """Return the name of the column that identifies the rows, if any does."""
    named = [name for name in table.colnames if re.fullmatch(r"source(_id)?|obj_?id", name, re.IGNORECASE)]
    named += [name for name in table.colnames if ucd_of(table[name]) == "meta.id;meta.main"]
    named += [name for name in table.colnames if name.lower() in ("id", "name", "spitzer_id", "cntr", "recno")]
    return named[0] if named else None
