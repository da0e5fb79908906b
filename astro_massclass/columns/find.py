"""Make a table's column map, from its names and metadata and never from its values."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from astropy import units as u
from astropy.table import Column, Table

from ..errors import ColumnError, NoBandsError, listed
from ..hints import Columns, Surveys, Systems
from ..surveys.records import Band
from ..surveys.registry import SDSS_BANDS
from ..values import unit_of
from . import metadata
from .ambiguity import together
from .bands import find_bands
from .candidates import names_another_filter
from .colours import through_colours, with_stand_ins
from .column_map import BandColumns, ColumnMap, Marker, PositionColumns
from .diagnostics import Diagnostics, find_shapes, source_flags, unread_shapes
from .names import speller
from .quantities import find_evidence, find_position, find_quantities
from .request import Given, Request, make_request
from .stored import stored_map


def find_columns(
    table: Table,
    columns: Columns = None,
    survey: Surveys = None,
    system: Systems = None,
    *,
    bands: Sequence[Band] = (),
    quantities: Iterable[str] = (),
) -> ColumnMap:
    """Make the column map. Where the table is an earlier result, what was settled then still holds.

    Parameters
    ----------
    table, columns, survey, system
        As for `classify`.
    bands
        The only bands to read. By default, every known band is, and shapes and velocities are looked for too.
    quantities
        The keys of the other quantities to look for.
    """
    request, earlier = make_request(table, columns, survey, system, bands), stored_map(table)
    header = _as_stored(table, earlier)
    found, problems = BandColumns(), []
    unused: dict[str, str] = {}
    try:
        found, unused = _bands_and_colours(header, _with_memory(table, request, earlier))
    except ColumnError as error:
        problems.append(error)
    for name, where in found.items():
        if name in earlier.bands and earlier.bands[name].column == where.column:
            before, is_given = earlier.bands[name], any(one.column == where.column for one in request.bands)
            found[name] = replace(
                where,
                dereddened=where.dereddened or before.dereddened,
                may_be_redshift=where.may_be_redshift or (before.may_be_redshift and not is_given),
            )
    taken = {where.column for where in found.values() if where.base is None}
    given = earlier.quantities | request.others
    others = {} if bands else find_evidence(table, given, taken)
    try:
        others |= find_quantities(table, quantities, given, taken)
    except ColumnError as error:
        problems.append(error)
    if problems:
        raise together(problems)
    diagnostics = Diagnostics(header)
    shapes: tuple[Marker, ...] = ()
    if not bands:
        shapes = find_shapes(diagnostics, found, request.others, earlier.shapes)
        unused |= unread_shapes(diagnostics, found)
    position = position_columns(table, request.others)
    column_map = ColumnMap(found, position, others, {}, source_flags(diagnostics, found), shapes)
    used = set(column_map.names)
    return replace(column_map, unused={name: reason for name, reason in unused.items() if name not in used})


def _bands_and_colours(table: Table, request: Request) -> tuple[BandColumns, dict[str, str]]:
    found, unused = find_bands(table, request)
    header, steps = with_stand_ins(table, found)
    if not steps:
        return found, unused
    found, unused = find_bands(header, request)
    return through_colours(table, found, steps), {name: why for name, why in unused.items() if name not in steps}


def position_columns(table: Table, columns: Columns = None) -> PositionColumns | None:
    """Return the columns of a table's positions, without looking for its bands."""
    given = make_request(table, {key: name for key, name in (columns or {}).items() if key.lower() in ("ra", "dec")})
    earlier = stored_map(table).position
    return earlier if earlier and not given.others else find_position(table, given.others)


def _as_stored(table: Table, earlier: ColumnMap) -> Table:
    """Give back the units that a result's format lost, and the shape of the arrays that it made text of."""
    units = {where.column: where.unit for where in earlier.bands.values() if where.unit != u.mag and not where.base}
    units |= {where.error: where.error_unit for where in earlier.bands.values() if where.error and where.error_unit}
    lost = {name: unit for name, unit in units.items() if unit_of(table[name]) is None}
    arrays = {name for w in earlier.bands.values() if w.index is not None for name in (w.column, w.error) if name}
    arrays = {name for name in arrays if table[name].ndim == 1}
    if not lost and not arrays:
        return table
    header = Table(table[:0], copy=True)
    for name in arrays:
        header.replace_column(name, Column(np.empty((0, len(SDSS_BANDS))), unit=table[name].unit))
    for name, unit in lost.items():
        header[name].unit = unit
    return header


def _with_memory(table: Table, request: Request, earlier: ColumnMap) -> Request:
    """Add the columns that a user's own model was trained from, and those of an earlier result, as if given."""
    given, systems = list(request.bands), dict(request.systems)

    def add(band: Band, column: str) -> None:
        if not any(one.column == column or (one.column and band in one.bands) for one in given):
            given.append(Given(band.name, (band,), column))

    for band in request.model_bands:
        names = (name for name in table.colnames if band.wavelength is None and name.lower() == band.name.lower())
        if column := band.column if band.column in table.colnames else next(names, None):
            add(band, column)
    wanted = {band.name for band in request.model_bands}
    for name, where in earlier.bands.items():
        if where.band.wavelength is None or (wanted and name not in wanted) or where.index is not None or where.base:
            continue
        spellings = speller().spellings(where.column)
        is_open = len(spellings) > 1 and (
            where.survey_assumed or any(s.band.survey in request.surveys for s in spellings)
        )
        is_other = bool(spellings) and not spellings[0].is_bare and where.band not in (s.band for s in spellings)
        is_misnamed = is_other and (where.survey_assumed or names_another_filter(spellings[0], where.band))
        if not is_open and not is_misnamed:
            add(where.band, where.column)
        needs_system = where.unit == u.mag or metadata.is_relative(where.unit)
        is_said_again = request.system or where.system_column or metadata.stated_system(table[where.column])
        if where.system and needs_system and not where.system_assumed and not is_said_again:
            systems.setdefault(name, where.system)
    errors = {where.column: where.error for where in earlier.bands.values() if where.error and not where.base}
    return replace(request, bands=tuple(given), systems=systems, errors=errors)


def require_bands(table: Table, column_map: ColumnMap, bands: Sequence[Band] = ()) -> BandColumns:
    """Return the map's bands, and refuse a table that has none of `bands`, or none at all."""
    if column_map.bands:
        return column_map.bands
    sought = listed(band.name for band in bands) if bands else "the bands of known_bands()"
    advice = "Name the bands with columns= or --column BAND=COL, or fetch them by position with --fetch."
    if table.colnames and all(name.startswith("col_") for name in table.colnames[:3]):
        advice = f"These are a VOTable's IDs, which Table.read puts in place of its names: use read_table. {advice}"
    raise NoBandsError(
        f"No usable bands. Looked for {sought}, under names such as rmag, rMeanPSFMag, modelMag_r or [3.6]. "
        f"Found these columns: {listed(table.colnames)}. {column_map.unused_note()}".strip(),
        advice,
        "columns",
    )


def has_bands(table: Table) -> bool:
    """Say whether a table has photometry, even such as needs an option to be read."""
    try:
        return bool(find_columns(table).bands)
    except ColumnError:
        return True
