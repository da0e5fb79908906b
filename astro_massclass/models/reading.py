"""Turn a table into the photometry that a model, or a recipe, reads."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from astropy.table import Table

from ..errors import MassclassError, listed
from ..hints import Columns, Floats
from ..photometry.columns import BandColumn
from ..photometry.extract import extract, extract_parameters, require_bands
from ..photometry.stars import Photometry
from ..sky.sightline import sightline
from ..surveys.records import Band
from .model import Model


@dataclass(frozen=True)
class Reading:
    """A table's photometry, the columns that it came from, and each row's E(B-V)."""

    stars: Photometry
    found: dict[str, BandColumn]
    ebv: Floats


def read_stars(
    table: Table,
    bands: tuple[Band, ...],
    parameters: tuple[str, ...],
    *,
    use_registry: bool,
    columns: Columns,
    distance: Any,
    ebv: Any,
) -> Reading:
    """Read a table. Reddening is not yet corrected."""
    found = require_bands(table, bands, columns)
    if ebv is not None and ebv is not False and (lacking := [band.name for band in bands if band.extinction is None]):
        raise MassclassError(
            f"ebv can't be applied: no extinction coefficient is known for {listed(lacking)}. Deredden the table."
        )
    if not use_registry:
        distance, ebv = False if distance is None else distance, False if ebv is None else ebv
    stars = extract(table, bands, found)
    distmod, reddening = sightline(table, distance, ebv, columns)
    if any(band.extinction is None for band in bands):
        reddening[:] = np.nan
    return Reading(
        Photometry(stars.mag, stars.err, distmod, extract_parameters(table, parameters, columns)), found, reddening
    )


def deredden(reading: Reading, bands: tuple[Band, ...], reference: float) -> None:
    """Move the stars whose E(B-V) is known to behind a screen of E(B-V) = `reference`."""
    excess = np.nan_to_num(reading.ebv - reference)
    for k, band in enumerate(bands):
        reading.stars.mag[:, k] -= (band.extinction or 0) * excess


def read_for(model: Model, table: Table, columns: Columns = None, distance: Any = None, ebv: Any = None) -> Reading:
    """Read a table for a model, with reddening corrected relative to its training stars."""
    card = model.card
    reading = read_stars(
        table,
        model.bands,
        tuple(card["parameters"]),
        use_registry=card["uses_distance"],
        columns=columns,
        distance=distance,
        ebv=ebv,
    )
    deredden(reading, model.bands, card["training"]["ebv"])
    return reading
