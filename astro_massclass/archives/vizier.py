"""Find a Spitzer catalogue's table and columns in VizieR. Their names are unconfirmed, so none is assumed."""

from __future__ import annotations

from astropy.table import Table

from ..config import conf
from ..errors import ColumnError, QueryError, listed
from ..io.values import id_column, texts
from ..photometry.columns import find_columns, position_columns
from .sources import IRAC_BANDS
from .tap import Selection, Service, identifier
from .tiles import Tile

_ADVICE = "Name the table in the setting spitzer_table, or use --spitzer seip or --spitzer FILE."


def configured_columns() -> dict[str, str]:
    """Return the setting ``spitzer_columns`` as a mapping."""
    pairs = (item.partition("=") for item in conf.spitzer_columns.replace(",", " ").split())
    return {key: name for key, _, name in pairs}


def _has_both_bands(sample: Table) -> bool:
    try:
        columns = {key: name for key, name in configured_columns().items() if name in sample.colnames}
        return len(find_columns(sample, columns, bands=IRAC_BANDS).bands) == len(IRAC_BANDS)
    except ColumnError:
        return True


def photometry_tables(service: Service, catalogue: str) -> dict[str, Table]:
    """Return a first row of each of a catalogue's tables that has positions and both IRAC bands."""
    names = [conf.spitzer_table]
    if not conf.spitzer_table:
        found = service.whole_answer(f"SELECT table_name FROM TAP_SCHEMA.tables WHERE table_name LIKE '%{catalogue}/%'")
        names = sorted(name.strip("\"'") for name in texts(found.columns[0]).tolist())
    columns = configured_columns()
    samples = {name: service.whole_answer(f"SELECT TOP 1 * FROM {identifier(name, dots=True)}") for name in names}
    usable = {
        name: sample
        for name, sample in samples.items()
        if position_columns(sample, columns) and _has_both_bands(sample)
    }
    if not usable:
        seen = (
            "; ".join(f"{name}: {listed(sample.colnames, 30)}" for name, sample in samples.items())
            or "it has no tables"
        )
        raise QueryError(f"{service} has no table of {catalogue} with positions, [3.6] and [4.5] ({seen}). {_ADVICE}")
    return usable


def discover(service: Service, catalogue: str, field: Tile) -> Selection | None:
    """Return what to fetch from the one table of `catalogue` that has sources in `field`; None if none has."""
    columns, tables = configured_columns(), {}
    for name, sample in photometry_tables(service, catalogue).items():
        where = position_columns(sample, columns)
        positions = (where.ra, where.dec) if where else ()
        if len(service.whole_answer(Selection(name, positions).query([field], top=1))):
            tables[name] = sample, positions
    if len(tables) > 1:
        raise QueryError(
            f"{service} has more than one table of {catalogue} for this field: {listed(tables)}. {_ADVICE}"
        )
    if not tables:
        return None
    ((name, (sample, positions)),) = tables.items()
    try:
        bands = find_columns(sample, columns, bands=IRAC_BANDS).bands.values()
    except ColumnError as error:
        raise QueryError(
            f"{service}, table {name}: {error.problem} Name them in the setting spitzer_columns: irac1=COL irac2=COL."
        ) from error
    wanted = [*positions, id_column(sample), *(c for where in bands for c in (where.column, where.error, where.limit))]
    return Selection(name, tuple(dict.fromkeys(filter(None, wanted))))
