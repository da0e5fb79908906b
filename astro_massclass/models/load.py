"""Load a model, or choose the bundled one that fits a table."""

from __future__ import annotations

import copy
import os
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

import numpy as np
from astropy.table import Table

from ..columns.column_map import PositionColumns
from ..columns.find import find_columns, require_bands
from ..errors import ColumnError, MassclassError, ModelFileError, listed
from ..hints import Columns, PathLike, PerRow, Surveys, Systems
from ..photometry.stars import MIN_BANDS, Photometry
from ..sky.positions import read_positions
from ..sky.registry import hosts
from .card import Card
from .file import damaged, read_model
from .model import Model

BUNDLED = ("massive", "massive-paper", "sdss")
BUNDLED_FOLDER = Path(__file__).with_name("bundled")

ModelLike = str | os.PathLike[str] | Model
#: Yields the chunks of a table, with the columns that it is given the names of.
Reader = Callable[[list[str]], Iterable[Table]]

# What every card has.
_CARD_KEYS = ("recipe", "version", "seed", "settings", "extragalactic", "uses_distance", "training", "scores")
# What these parts of a card have, if it has them.
_KEYS_OF_PARTS = {"training": ("ebv", "stars", "counts"), "star_model": ("bands", "min_probability")}
# A field that was aimed at a galaxy may have most of its rows around it. A survey of the sky has under 1% in any.
_SHARE_IN_GALAXY = 0.2


def load_model(source: PathLike) -> Model:
    """Load a bundled model (``massive``, ``massive-paper`` or ``sdss``) by name, or any model from its file.

    Parameters
    ----------
    source : str or os.PathLike
        The name or the file. Loading runs no code from it.

    Returns
    -------
    Model
        For ``classify(table, model)``. Its ``card`` says what it is.

    Examples
    --------
    >>> load_model("sdss").classes[:3]
    ('O', 'B', 'A')
    """
    if isinstance(source, str) and source in BUNDLED:
        model = copy.copy(_bundled(source))
        model.card, model.arrays = copy.deepcopy(model.card), dict(model.arrays)
        return model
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
        _require_keys(card)
        model = Model(card, arrays, name)
        bands = model.fixed_bands or model.bands[:3]
        mag = np.full((1, len(bands)), 18.0)
        trial = Photometry(mag, mag / 1000, np.full(1, 24.0), np.ones((1, len(card["parameters"]))), bands)
        if not np.isfinite(model.predict(trial, "uniform", members=True).probabilities).all():
            raise ValueError("it gives no probabilities")
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise damaged(path, error) from error
    return model


def _require_keys(card: Card) -> None:
    """Refuse a card that lacks what is read only later, when a table is classified or the model is described."""
    keys = (*_CARD_KEYS, "min_bands") if "kinds" in card else _CARD_KEYS
    if lacking := [key for key in keys if key not in card]:
        raise ValueError(f"its card lacks {listed(lacking)}")
    for part, inner in _KEYS_OF_PARTS.items():
        if part in card and (lacking := [f"{part}.{key}" for key in inner if key not in card[part]]):
            raise ValueError(f"its card lacks {listed(lacking)}")


def resolve_model(
    model: ModelLike,
    table: Table,
    columns: Columns = None,
    survey: Surveys = None,
    system: Systems = None,
    distance: PerRow = None,
    read: Reader | None = None,
) -> Model:
    """Return the model that a ``model=`` argument means for this table and these options of `classify`.

    If `table` is only a header, `read` gives the rows.
    """
    if isinstance(model, Model):
        return model
    if not isinstance(model, str | os.PathLike):
        raise MassclassError(f"model must be 'auto', a bundled name, a path or a model, not {model!r}.")
    if model != "auto":
        return load_model(model)
    try:
        column_map = find_columns(table, columns, survey, system)
    except ColumnError:  # reading the table for this model says so again, with whatever else is amiss
        return load_model("massive")
    bands = require_bands(table, column_map)
    surveys = {where.band.survey for where in bands.values()}
    if (distance is not None and distance is not False) or "irac" in surveys or "ps1.y" in bands:
        return load_model("massive")
    is_sdss = sum(where.band.survey == "sdss" for where in bands.values()) >= MIN_BANDS
    may_be_sdss = surveys == {"ps1"} and all(where.survey_assumed for where in bands.values())
    if not (is_sdss or may_be_sdss) or _lies_in_a_galaxy(column_map.position, read or (lambda names: [table])):
        return load_model("massive")
    if is_sdss:
        return load_model("sdss")
    letters = listed(where.band.filter for where in bands.values())
    raise ColumnError(
        f"The table has only {letters}, which could be Pan-STARRS or SDSS.",
        "Choose --model massive (model=) for stars in nearby galaxies, or --model sdss for SDSS field stars, or name "
        "the survey, as in --survey ps1.",
        "model",
    )


def _lies_in_a_galaxy(position: PositionColumns | None, read: Reader) -> bool:
    """Say whether a good part of the rows with a position lie in galaxies of the registry."""
    if position is None:
        return False
    inside = total = 0
    for chunk in read(list(dict.fromkeys(position.names))):
        ra, dec = read_positions(chunk, position)
        inside, total = inside + int((hosts(ra, dec) >= 0).sum()), total + int(np.isfinite(ra).sum())
    return inside > _SHARE_IN_GALAXY * total
