"""What must be noted in a format without metadata, or its columns would be read back otherwise than they are now."""

from __future__ import annotations

from dataclasses import replace

from astropy import units as u
from astropy.table import Column, Table

from ..errors import MassclassError
from ..surveys.conventions import QUANTITIES
from ..values import unit_of
from . import metadata
from .column_map import BandColumns, ColumnMap
from .error_names import ErrorNames
from .find import find_columns
from .stored import stored_map, to_json

# Of errors, positions and distances.
_UNUSUAL_UNITS = (u.mmag, u.rad, u.hourangle, u.hour, u.pc, u.kpc, u.Mpc)


def units_to_keep(table: Table) -> dict[str, u.UnitBase]:
    """Return the units without which columns would be misread: as plain magnitudes, degrees, mas or moduli."""
    units = {name: unit_of(table[name]) for name in table.colnames}
    kept = {}
    for name, unit in units.items():
        if unit is None or isinstance(unit, u.UnrecognizedUnit) or unit in (u.mag, u.deg, u.mas, u.mas / u.yr):
            continue
        is_astrometry = "parallax" in name.lower() or "plx" in name.lower() or unit.is_equivalent(u.mas / u.yr)
        if metadata.is_photometric(unit) or is_astrometry or unit in _UNUSUAL_UNITS:
            kept[name] = unit
    errors = ErrorNames(table.colnames)
    return {name: u.mag for value in kept for name in errors.of(value) if units[name] == u.mag} | kept


def bands_to_keep(table: Table) -> str | None:
    """Return, as JSON, the part of the column map that names and `units_to_keep` alone would get wrong; or None."""
    units = units_to_keep(table)
    bare = Table([Column([], name, float, unit=units.get(name)) for name in table.colnames])
    earlier = stored_map(table)
    try:
        full = earlier if earlier.bands else find_columns(table)
    except MassclassError:
        return None
    try:
        guess = find_columns(bare, quantities=[key for key in full.quantities if key in QUANTITIES])
    except MassclassError:
        guess = ColumnMap()
    bands = BandColumns()
    for name, where in full.bands.items():
        other = guess.bands.get(name)
        keys = ("column", "system", "error", "dereddened")
        if not other or any(getattr(where, key) != getattr(other, key) for key in keys):
            bands[name] = replace(where, survey_assumed=False)
    position = (
        full.position
        if full.position != guess.position and full.position and full.position.ra != full.position.dec
        else None
    )
    quantities = {
        key: name for key, name in full.quantities.items() if key in QUANTITIES and guess.quantities.get(key) != name
    }
    return to_json(ColumnMap(bands, position, quantities)) if bands or position or quantities else None
