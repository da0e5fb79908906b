"""Load a model, or choose the bundled one that fits a table."""

from __future__ import annotations

import copy
import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np
from astropy.table import Table

from ..errors import MassclassError, ModelFileError, listed
from ..hints import Columns, PathLike
from ..photometry.bands import MASSIVE_BANDS, SDSS_BANDS
from ..photometry.columns import candidates
from ..photometry.extract import no_bands
from ..photometry.stars import Photometry
from .file import damaged, read_model
from .model import Model

BUNDLED = ("massive", "massive-paper", "sdss")
BUNDLED_FOLDER = Path(__file__).with_name("bundled")

ModelLike = str | os.PathLike[str] | Model


def load_model(source: PathLike) -> Model:
    """Load a bundled model (``massive``, ``massive-paper`` or ``sdss``) by name, or any model from its file."""
    if isinstance(source, str) and source in BUNDLED:
        shared = _bundled(source)
        return Model(copy.deepcopy(shared.card), dict(shared.arrays), source)
    path = Path(source).expanduser()
    if not path.exists():
        hint = " It is too large to bundle: make it with 'massclass train'." if str(source) == "sdss-paper" else ""
        raise ModelFileError(f"'{source}' is neither a file nor a bundled model ({listed(BUNDLED)}).{hint}")
    return _load(path, path.name)


@cache
def _bundled(name: str) -> Model:
    model = _load(BUNDLED_FOLDER / f"{name}.mcmodel", name)
    for array in model.arrays.values():
        array.setflags(write=False)
    return model


def _load(path: Path, name: str) -> Model:
    card, arrays = read_model(path)
    try:  # one trial star shows whether the card and the arrays fit together
        model = Model(card, arrays, name)
        mag = np.full((1, len(model.bands)), 18.0)
        trial = Photometry(mag, mag / 1000, np.full(1, 24.0), np.ones((1, len(card["parameters"]))))
        if not np.isfinite(model.predict(trial, "uniform", members=True).probabilities).all():
            raise ValueError("it gives no probabilities")
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise damaged(path, error) from error
    return model


def resolve_model(model: ModelLike, table: Table, columns: Columns) -> Model:
    """Return the model that a ``model=`` argument means for this table."""
    if not isinstance(columns, Mapping | None):
        raise MassclassError("columns must map bands to columns, as in {'irac1': 'm36'}.")
    if isinstance(model, Model):
        return model
    if not isinstance(model, str | os.PathLike):
        raise MassclassError(f"model must be 'auto', a bundled name, a path or a model, not {model!r}.")
    return load_model(_auto(table, columns) if model == "auto" else model)


def _auto(table: Table, columns: Columns) -> str:
    given = {key.lower() for key in columns or {}}
    present = {band.name for band in MASSIVE_BANDS + SDSS_BANDS if band.name in given or candidates(table, band)}
    if present & {"y", "irac1", "irac2"}:
        return "massive"
    if "u" in present:
        return "sdss"
    if not present:
        raise no_bands(table, MASSIVE_BANDS + SDSS_BANDS)
    raise MassclassError(
        f"The table has only {listed(b for b in 'griz' if b in present)}, which could be Pan-STARRS or SDSS. Choose "
        "--model massive (model='massive') for stars in nearby galaxies, or --model sdss for SDSS field stars."
    )
