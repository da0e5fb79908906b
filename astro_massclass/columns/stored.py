"""The column map as JSON, which travels with a result as ``meta["MC_BANDS"]``."""

from __future__ import annotations

import json
import re
from collections.abc import Container, Iterable
from dataclasses import asdict, fields
from typing import Any

from astropy import units as u
from astropy.table import Table

from ..surveys.conventions import SLOAN
from ..surveys.quality import FLAGS
from ..surveys.records import Band
from ..surveys.registry import band_named
from ..surveys.shapes import SHAPES
from ..values import MAGGY, NANOMAGGY
from .column_map import BandColumn, BandColumns, ColumnMap, Marker, PositionColumns
from .names import is_inverse_variance

KEY = "MC_BANDS"
_UNITS = ("unit", "error_unit")
_OTHER_COLUMNS = ("flux", "base")


def to_json(column_map: ColumnMap) -> str:
    """Write a column map, leaving out whatever has its default."""
    bands = {name: _entry(where) for name, where in column_map.bands.items()}
    position = asdict(column_map.position) if column_map.position else None
    parts = {"bands": bands, "position": position, "quantities": column_map.quantities, "unused": column_map.unused}
    markers = {"flags": column_map.flags, "shapes": column_map.shapes}
    return json.dumps({"format": 2} | {key: part for key, part in (parts | markers).items() if part})


def _entry(where: BandColumn) -> dict[str, object]:
    values = {field.name: getattr(where, field.name) for field in fields(where)[1:]}
    kept = {key: value for key, value in values.items() if value is not None and value is not False and value != ()}
    others = {key: {"band": kept[key].band.name, **_entry(kept[key])} for key in _OTHER_COLUMNS if key in kept}
    return kept | {key: str(kept[key]) for key in _UNITS if key in kept} | others


def _band_column(table: Table, band: str, entry: dict[str, Any]) -> BandColumn | None:
    """Undo `_entry`, as far as the table still has the columns."""
    others = {key: _band_column(table, entry[key].pop("band"), entry[key]) for key in _OTHER_COLUMNS if key in entry}
    if entry["column"] not in table.colnames or ("base" in others and others["base"] is None):
        return None
    entry |= {key: None for key in ("error", "limit", "system_column") if entry.get(key) not in table.colnames}
    entry |= {key: _unit(entry[key]) for key in _UNITS if key in entry}
    entry |= {key: where if where and (where.error or key == "base") else None for key, where in others.items()}
    entry["flags"] = _markers(table, entry.get("flags", ()), FLAGS)
    return BandColumn(band_named(band) or Band(band, None, entry.get("system")), **entry)


def _unit(text: str) -> u.UnitBase:
    """Read a unit. Maggies are written with too few digits to be equal to themselves."""
    return next((unit for unit in (MAGGY, NANOMAGGY) if text == str(unit)), None) or u.Unit(text)


def _markers(table: Table, stored: Iterable[list[str]], known: Container[str]) -> tuple[Marker, ...]:
    markers = (Marker(*entry) for entry in stored)
    return tuple(marker for marker in markers if marker.key in known and marker.column in table.colnames)


def stored_map(table: Table) -> ColumnMap:
    """Return the map that came with a result, as far as the table still has its columns; else an empty one."""
    text = str(table.meta.get(KEY, ""))
    try:
        stored = json.loads(text) if text.startswith("{") else _from_release_0_1(text, str(table.meta.get("MC_MODEL")))
        bands = BandColumns()
        for name, entry in stored.get("bands", {}).items():
            if where := _band_column(table, name, entry):
                bands[name] = where
        flags = _markers(table, stored.get("flags", ()), FLAGS)
        shapes = tuple(one for one in _markers(table, stored.get("shapes", ()), SHAPES) if one.band in ("", *bands))
        position = PositionColumns(**stored["position"]) if "position" in stored else None
        quantities = {key: name for key, name in stored.get("quantities", {}).items() if name in table.colnames}
    except (ValueError, TypeError, LookupError, AttributeError):
        return ColumnMap()  # another program cut or altered it, so the columns are found afresh
    if position and not set(position.names) <= set(table.colnames):
        position = None
    return ColumnMap(bands, position, quantities, stored.get("unused", {}), flags, shapes)


def _from_release_0_1(line: str, model: str) -> dict[str, dict]:
    """Migrate ``r = rmag +/- e_rmag (AB mag); irac1 = f36 (uJy, converted to Vega mag)``."""
    found = re.findall(
        r"(?:^|; )(\S+) = (.+?)(?: \+/- (.+?))? \((?:([^;]+), converted to )?(AB |Vega |)mag\)(?=;|$)", line
    )
    survey = SLOAN[model.startswith("sdss") or any(name == "u" for name, *_ in found)]
    bands = {}
    for name, column, error, unit, system in found:
        band = band_named(name) or band_named(f"{survey}.{name}") if system else None
        bands[band.name if band else name] = {
            "column": column,
            "unit": unit or "mag",
            "system": "ab" if unit else system.strip().lower() or None,
            "error": error,
            "inverse_variance": is_inverse_variance(error),
            "limit": f"l_{column}",
            # That release took any plain name for the model's own band, so it is no evidence now.
            "survey_assumed": True,
            "system_assumed": not unit,
        }
    return {"bands": bands}
