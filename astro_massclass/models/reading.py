"""Turn a table into the photometry that a model, or a recipe, reads."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from astropy.table import Table

from ..errors import MassclassError, listed
from ..hints import Columns, Floats, PerRow, Surveys, Systems
from ..photometry.column_map import ColumnMap
from ..photometry.columns import find_columns, require_bands
from ..photometry.extract import extract, extract_parameters
from ..photometry.stars import Photometry
from ..sky.positions import read_positions
from ..sky.sightline import Sightline, named_columns, sightline
from ..surveys.records import Band
from .model import Model


@dataclass(frozen=True)
class Reading:
    """A table's photometry, the columns that it came from, and where each row lies."""

    stars: Photometry
    column_map: ColumnMap
    sightline: Sightline
    positions: tuple[Floats, Floats] | None


@dataclass(frozen=True)
class Options:
    """What the user says of a table, as for `classify`."""

    columns: Columns = None
    survey: Surveys = None
    system: Systems = None
    distance: PerRow = None
    ebv: PerRow = None


def map_columns(table: Table, bands: Sequence[Band], quantities: Sequence[str], options: Options) -> ColumnMap:
    """Make the column map for a model that reads `bands`, and refuse a table that has none of them."""
    column_map = find_columns(
        table, options.columns, options.survey, options.system, bands=bands, quantities=quantities
    )
    require_bands(table, column_map, bands)
    if options.ebv is not None and options.ebv is not False:
        if lacking := [band.name for band in bands if band.extinction is None]:
            raise MassclassError(
                f"ebv can't be applied: no extinction coefficient is known for {listed(lacking)}. Deredden the table."
            )
    return replace(column_map, quantities=column_map.quantities | named_columns(table, options.distance, options.ebv))


def read_stars(
    table: Table,
    column_map: ColumnMap,
    bands: Sequence[Band],
    parameters: Sequence[str],
    options: Options,
    hosts: Sequence[str] | None,
) -> Reading:
    """Read a table. Reddening is not yet corrected.

    `hosts` names the registry galaxies whose distance and reddening a row gets by its position; None is all.
    """
    stars = extract(table, bands, column_map.bands)
    uses_positions = hosts is None or len(hosts) > 0
    positions = read_positions(table, column_map.position) if column_map.position and uses_positions else None
    where = sightline(table, options.distance, options.ebv, positions, hosts)
    if any(band.extinction is None for band in bands) or (not uses_positions and options.ebv is None):
        where.ebv[:] = np.nan
    stars = replace(
        stars, distmod=where.distmod, parameters=extract_parameters(table, parameters, column_map.quantities)
    )
    return Reading(stars, column_map, where, positions)


def deredden(reading: Reading, reference: float) -> None:
    """Move the stars whose E(B-V) is known to behind a screen of E(B-V) = `reference`.

    Magnitudes that came dereddened are known to lie behind none.
    """
    excess = np.nan_to_num(reading.sightline.ebv - reference)
    for k, band in enumerate(reading.stars.bands):
        if where := reading.column_map.bands.get(band.name):
            reading.stars.mag[:, k] -= (band.extinction or 0) * (-reference if where.dereddened else excess)


def read_mapped(model: Model, table: Table, column_map: ColumnMap, options: Options) -> Reading:
    """Read a table for a model, with reddening corrected relative to its training stars."""
    card = model.card
    hosts = card.get("hosts") if card["uses_distance"] else ()
    reading = read_stars(table, column_map, model.bands, card["parameters"], options, hosts)
    deredden(reading, card["training"]["ebv"])
    return reading


def read_for(
    model: Model,
    table: Table,
    columns: Columns = None,
    distance: PerRow = None,
    ebv: PerRow = None,
    survey: Surveys = None,
    system: Systems = None,
) -> Reading:
    """Find a model's columns in a table, and read them."""
    options = Options(columns, survey, system, distance, ebv)
    return read_mapped(model, table, map_columns(table, model.bands, model.card["parameters"], options), options)
