"""The column map as a small table, for people to check."""

from __future__ import annotations

from collections.abc import Iterable

from astropy.table import Table

from ..surveys.quality import FLAGS, Verdict
from .column_map import BandColumn, ColumnMap, Marker, PositionColumns
from .quantities import unit_in_name

_HEADINGS = ("read as", "column", "error", "in", "limits", "flags", "shape")
_ASSUMED = "*"
_FOOTNOTE = f"{_ASSUMED} By convention, since the table doesn't say. Change it with --survey or --system."


def map_table(column_map: ColumnMap) -> Table:
    """Return a row of text for each band, for the position, and for whatever else is read."""
    rows = [_band_row(name, where, column_map.shapes) for name, where in column_map.bands.items()]
    rows.append(_position_row(column_map.position))
    quantities = column_map.quantities
    rows += [
        (key, name, quantities.get(f"{key}_err", "")) for key, name in quantities.items() if not key.endswith("_err")
    ]
    shapes = [marker for marker in column_map.shapes if not marker.band]
    for name, markers in (("shape", shapes), ("bad source", column_map.flags)):
        rows += [(name, column) for column in _columns(markers)]
    cells = [[*row, *[""] * (len(_HEADINGS) - len(row))] for row in rows]
    table = Table(rows=cells, names=_HEADINGS, dtype=[str] * len(_HEADINGS))
    return table[[name for name in _HEADINGS if any(table[name])]]


def map_text(column_map: ColumnMap) -> str:
    """Return `map_table` as aligned lines, followed by the columns that are not used."""
    table = map_table(column_map)
    lines = [f"  {line.rstrip()}" for line in table.pformat(max_lines=-1, max_width=-1, align="<")]
    is_assumed = any(
        cell.endswith(_ASSUMED) for name in ("read as", "in") if name in table.colnames for cell in table[name]
    )
    return "\n".join(filter(None, [*lines, _FOOTNOTE if is_assumed else "", column_map.unused_note()]))


def _band_row(name: str, where: BandColumn, shapes: Iterable[Marker]) -> tuple[str, ...]:
    error = where.error or (where.flux and where.flux.error) or ""
    kind = " (S/N)" if where.signal_to_noise else ""
    marks = [marker for marker in where.flags if FLAGS[marker.key].verdict is Verdict.LIMIT]
    limits = [where.limit, where.flux.column if where.flux and where.flux.gives_limits else None, *_columns(marks)]
    shape = _columns(marker for marker in shapes if marker.band == name)
    return (
        name + _ASSUMED if where.survey_assumed else name,
        where.source,
        error + kind,
        where.reading + _ASSUMED if where.system_assumed and where.system == "vega" else where.reading,
        " ".join(filter(None, limits)),
        " ".join(_columns(marker for marker in where.flags if marker not in marks and marker.column not in shape)),
        " ".join(shape),
    )


def _position_row(where: PositionColumns | None) -> tuple[str, ...]:
    if where is None:
        return "position", "none found"
    frame = " ".join(filter(None, [where.frame.upper(), where.equinox]))
    unit = unit_in_name(where.ra)
    return "position", " ".join(dict.fromkeys(where.names)), "", f"{frame}, {unit}" if unit else frame


def _columns(markers: Iterable[Marker]) -> list[str]:
    return list(dict.fromkeys(marker.column for marker in markers))
