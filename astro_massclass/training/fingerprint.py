"""Tell whether a model was trained on some stars, without keeping them.

Each star is hashed twice, by its position and by its magnitudes, and the smallest hashes are kept: a bottom-k sketch.
They stand for a random sample of the stars, which any other table can be checked against. They hold no label.
"""

from __future__ import annotations

import base64
import json
from collections.abc import Iterable, Sequence
from typing import TypedDict

import numpy as np
from astropy import log
from astropy.table import Table
from scipy.stats import binom

from ..columns.column_map import ColumnMap
from ..columns.find import find_columns
from ..hints import Floats, Ints
from ..models.load import BUNDLED_FOLDER
from ..models.model import Model
from ..models.reading import Options
from ..photometry.extract import MAG_RANGE
from ..sky.positions import read_positions
from ..values import numbers

#: The fingerprints of the bundled models, by name. They are kept beside them, so that those files don't change.
BUNDLED_FILE = BUNDLED_FOLDER / "training-stars.json"
# So many hashes are kept in a card, which travels with every result.
_HASHES_IN_A_CARD = 512
# So many are kept for each table of a bundled model.
_HASHES_BUNDLED = 1024

# A position is taken to this step, in degrees, so that single precision gives the same hash.
_POSITION_STEP = 1e-4
# A magnitude is taken to this step, which is as far as catalogues print it.
_MAGNITUDE_STEP = 1e-3
# No printed value lies on a step's edge, where rounding errors would decide.
_OFF_THE_EDGE = 0.4837
# Fewer magnitudes than this are often equal by chance.
_FEWEST_BANDS = 3
# In the most crowded field, this share of other stars has a training star's hash.
_BY_CHANCE = 0.005
# More are warned of, if chance gives so many less often than this.
_SIGNIFICANCE = 1e-3
# 2**64 over the golden ratio, as in multiplicative hashing.
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_LARGEST_HASH = 2**32 - 1


class Fingerprint(TypedDict):
    """All the hashes of some stars `up_to` a value, in base64."""

    up_to: int
    hashes: str


def _hashes(table: Table, column_map: ColumnMap, rows: Ints) -> Ints:
    """Return two hashes for each of some rows, with -1 where it lacks what that needs."""
    found = np.full((len(rows), 2), -1)
    if column_map.position:
        found[:, 0] = _hashed(np.column_stack(read_positions(table, column_map.position))[rows] / _POSITION_STEP, 2)
    # As they are written, so that their bands and systems don't matter.
    columns = [numbers(table[name], name)[rows] for name in {where.column for where in column_map.bands.values()}]
    values = np.column_stack([np.empty((len(rows), 0)), *columns])
    values = np.where((values > MAG_RANGE[0]) & (values < MAG_RANGE[1]), values, np.nan)
    found[:, 1] = _hashed(np.sort(values, axis=1) / _MAGNITUDE_STEP, _FEWEST_BANDS)
    return found


def _hashed(values: Floats, fewest: int) -> Ints:
    """Hash the finite values of each row, in their order, to 32 bits."""
    state = np.zeros(len(values), np.uint64)
    for column in values.T:
        mixed = state + np.floor(np.nan_to_num(column) + _OFF_THE_EDGE).astype(np.int64).view(np.uint64)
        for _ in range(2):
            mixed = (mixed ^ mixed >> 32) * _MIXER
        state = np.where(np.isfinite(column), mixed, state)
    return np.where(np.isfinite(values).sum(axis=1) >= fewest, (state >> 32).astype(np.intp), -1)


def fingerprint(table: Table, column_map: ColumnMap, rows: Ints, most: int = _HASHES_IN_A_CARD) -> Fingerprint:
    """Return the fingerprint of some rows."""
    hashes = np.setdiff1d(_hashes(table, column_map, rows), [-1])
    up_to = int(hashes[most - 1]) if len(hashes) > most else _LARGEST_HASH
    return {"up_to": up_to, "hashes": base64.b64encode(hashes[:most].astype("<u4").tobytes()).decode()}


def _columns(model: Model, table: Table, options: Options) -> ColumnMap:
    return find_columns(table, options.columns, options.survey, options.system, bands=model.fixed_bands)


def remember_stars(model: Model, table: Table, rows: Ints, options: Options) -> None:
    """Note in a model's card that it was trained on some rows."""
    model.card.setdefault("fingerprints", []).append(fingerprint(table, _columns(model, table, options), rows))


def remember_bundled(name: str, tables: Iterable[Table]) -> None:
    """Note that a bundled model was trained on some tables."""
    known = json.loads(BUNDLED_FILE.read_text())
    known[name] = [fingerprint(table, find_columns(table), np.arange(len(table)), _HASHES_BUNDLED) for table in tables]
    BUNDLED_FILE.write_text(json.dumps(known, indent=1) + "\n")


def _fingerprints(model: Model) -> Sequence[Fingerprint]:
    training = model.card["training"]
    first = training["added"][0]["to"] if training.get("added") else model.name
    return [*json.loads(BUNDLED_FILE.read_text()).get(first, ()), *model.card.get("fingerprints", ())]


def warn_of_training_stars(model: Model, table: Table, rows: Ints, options: Options) -> None:
    """Warn if more of some rows are among a model's training stars than chance explains."""
    hashes = _hashes(table, _columns(model, table, options), rows)
    shares = []
    for one in _fingerprints(model):
        is_checked = (hashes >= 0) & (hashes <= one["up_to"])
        is_seen = np.isin(hashes, np.frombuffer(base64.b64decode(one["hashes"]), "<u4"))
        # A star may be known by its position alone, or by its magnitudes alone.
        for seen, checked in zip(is_seen.sum(axis=0), is_checked.sum(axis=0), strict=True):
            if binom.sf(seen - 1, checked, _BY_CHANCE) < _SIGNIFICANCE:
                shares.append(seen / checked)
    if shares:
        log.warning(
            f"Some {max(shares):.0%} of these stars are recognised among the training stars of {model.name}, so its "
            "scores on them are too good. Score it on other stars, or cross-validate its recipe."
        )
