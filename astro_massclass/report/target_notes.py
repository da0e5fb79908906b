"""What an observer should check of each target."""

from __future__ import annotations

from collections import defaultdict
from itertools import chain

import numpy as np

from ..columns.ids import id_texts
from ..hints import Bools, Ints
from ..observing.candidates import Candidates
from ..population.counterparts import neighbours
from ..population.field import Field

# A neighbour that is fainter by more magnitudes than this adds under a tenth to the light.
_HARMLESS = 2.5


def target_notes(field: Field, chosen: Candidates, is_poor_fit: Bools) -> list[str]:
    """Say for each target how it was classed, if not reliably as sought, and which rows lie close to it."""
    result, rows = field.result, chosen.rows
    twins = defaultdict(list)
    for row in np.flatnonzero(np.isin(field.star, field.star[rows])):
        twins[field.star[row]].append(row)
    nearest = _harmful_neighbours(field, rows)
    mentioned = np.array([*chain(*twins.values()), *(other for other, _ in nearest.values())], np.intp)
    ids = dict(zip(mentioned, id_texts(result.table, mentioned), strict=True))
    is_shared, is_infrared = field.flagged(["shared_counterpart"]), field.flagged(["infrared_only"])
    needs_shape = field.flagged(["needs_shape"])

    def named(row: np.intp) -> str:
        return str(ids[row]) or f"row {row}"

    notes: list[list[str]] = [[] for _ in rows]
    for note, row, name, is_poor in zip(notes, rows, chosen.classes, is_poor_fit, strict=True):
        if is_infrared[row]:
            note.append("seen only in the infrared")
        if result.given[row] != name:
            note.append(f"classed {result.given[row]}")
        elif not result.reliable[row] and not (is_infrared[row] or needs_shape[row]):
            note.append("uncertain")
        if is_poor:
            note.append("poor fit")
        if needs_shape[row]:
            note.append("could be a cluster or a galaxy")
        if others := [named(other) for other in twins[field.star[row]] if other != row]:
            note.append(f"same counterpart as {' and '.join(others)}")
        elif is_shared[row]:
            note.append("shares a counterpart")
        if row in nearest:
            other, separation = nearest[row]
            note.append(f"neighbour {named(other)} at {separation:.1f} arcsec")
    return ["; ".join(note) for note in notes]


def _harmful_neighbours(field: Field, rows: Ints) -> dict[np.intp, tuple[np.intp, float]]:
    """Return the nearest neighbour that is bright enough to matter, and its arcseconds, for the rows that have one."""
    if not field.positions:
        return {}
    nearby, found = list(neighbours(field.positions, rows)), {}
    needed = np.unique(np.concatenate([rows, *(close for close, _ in nearby)]))
    magnitudes = np.empty((len(needed), len(field.result.bands)), np.float32)
    for k, band in enumerate(field.result.bands):
        magnitudes[:, k] = field.result.magnitudes(band, needed)
    for row, (close, arcsec) in zip(rows, nearby, strict=True):
        contrasts = magnitudes[np.searchsorted(needed, close)] - magnitudes[np.searchsorted(needed, row)]
        is_harmful = ~(np.fmin.reduce(contrasts, axis=1, initial=np.nan) > _HARMLESS)
        if is_harmful.any():
            found[row] = close[is_harmful.argmax()], arcsec[is_harmful.argmax()]
    return found
