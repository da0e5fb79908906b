"""Write a target list, with alignment stars, as the file that an observatory's mask tool takes."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
from astropy import log
from astropy.table import Table

from ..columns.find import find_columns
from ..columns.ids import id_texts
from ..hints import Columns, Floats, Ints, PathLike
from ..output import atomic, check_output
from ..values import numbers, texts
from .alignment import MaskObjects, nearest_magnitudes, stars_near, stars_on_mask, suitable_stars
from .formats import NO_MAGNITUDE, STAR, Format, ListEntry
from .instruments import Instrument
from .labels import located, priorities, ranks
from .magnitudes import band_called
from .masks import Mask, planned_masks


def write_tool_list(
    table: Table, path: PathLike, instrument: Instrument, catalogue: Table | None, overwrite: bool, columns: Columns
) -> None:
    """Write the targets, then the alignment stars of `catalogue`."""
    check_output(path, overwrite)
    centres = located(table, columns, "a slit")
    targets = MaskObjects(
        np.arange(len(table)), centres.ra.deg, centres.dec.deg, *_magnitudes(table, instrument, columns)
    )
    masks = _own_masks(table, instrument)
    stars, star_ids = targets[:0], []
    if catalogue is not None and len(table):
        stars = _alignment_stars(catalogue, instrument, targets, masks, columns)
        star_ids = id_texts(catalogue, stars.rows).tolist()
    elif instrument.stars.fewest and len(table):
        log.warning(f"'{path}' has no alignment stars. Give the whole classified table as --catalogue (catalogue=).")

    rank, priority = ranks(table), priorities(table)
    names = _names(id_texts(table).tolist(), rank, star_ids, instrument.format)
    entries = [
        *_entries(targets, names[: len(table)], priority, _places(rank, priority)),
        *_entries(stars, names[len(table) :], np.full(len(star_ids), STAR), np.zeros(len(star_ids))),
    ]
    lines = instrument.format.lines(entries, {mask.number: mask.pointing for mask in masks})
    with atomic(path, overwrite) as file:
        file.write("".join(f"{line}\n" for line in lines).encode("ascii", "replace"))


def _magnitudes(table: Table, instrument: Instrument, columns: Columns) -> tuple[Floats, np.ndarray]:
    """Return the list's magnitudes and their bands; for a list without any, those most like the instrument's."""
    if {"target_mag", "target_band"} <= set(table.colnames):
        labels = [name.rpartition(".")[2] for name in texts(table["target_band"])]
        return numbers(table["target_mag"], "target_mag"), np.array(labels, object)
    return nearest_magnitudes(table, find_columns(table, columns).bands, band_called(instrument.stars.band))


def _own_masks(table: Table, instrument: Instrument) -> list[Mask]:
    """Return the masks of a plan, unless they were planned for another instrument's field."""
    masks = planned_masks(table)
    if others := {mask.instrument for mask in masks} - {instrument.name}:
        if instrument.stars.fewest:
            log.warning(f"The masks were planned for {min(others)}, so the list for {instrument.name} has no centres.")
        return []
    return masks


def _alignment_stars(
    catalogue: Table, instrument: Instrument, targets: MaskObjects, masks: list[Mask], columns: Columns
) -> MaskObjects:
    rule = instrument.stars
    stars = suitable_stars(catalogue, rule, targets.points, columns)
    chosen = {
        f"Mask {mask.number}": stars_on_mask(stars, instrument, mask.pointing, targets[mask.rows].points)
        for mask in masks
    } or {"The list": stars_near(stars, instrument, targets.points)}
    for what, found in chosen.items():
        if len(found.rows) < rule.fewest:
            log.warning(
                f"{what} has {len(found.rows)} alignment stars, and {instrument.title} needs {rule.fewest}. Add "
                f"isolated stars of {band_called(rule.band).label} = {rule.brightest:g} to {rule.faintest:g}, whose "
                "positions are in the targets' frame."
            )
    return stars[np.isin(stars.rows, np.concatenate([found.rows for found in chosen.values()]))]


def _places(rank: Ints, priority: Ints) -> Floats:
    """Return each target's place among those of its priority, from 0 for the first to 1 for the last."""
    places = np.zeros(len(rank))
    for level in np.unique(priority):
        rows = np.flatnonzero(priority == level)
        places[rows[np.argsort(rank[rows], kind="stable")]] = np.linspace(0, 1, len(rows))
    return places


def _entries(rows: MaskObjects, names: Sequence[str], priority: Ints, places: Floats) -> list[ListEntry]:
    mag = np.nan_to_num(rows.mag, nan=NO_MAGNITUDE)
    bands = [_plain(label) for label in rows.band]
    return [ListEntry(*row) for row in zip(names, rows.ra, rows.dec, mag, bands, priority, places, strict=True)]


def _plain(text: str) -> str:
    """Replace what a tool could take for a separator, a comment, a keyword or a formula."""
    return re.sub(r"[^A-Za-z0-9_.+-]+", "_", text).lstrip("_+-")


def _names(ids: list[str], rank: Ints, star_ids: list[str], format: Format) -> list[str]:
    """Return a different name for each target and star: its id where the tool takes that, and else its rank.

    A long id is never cut short, since its neighbours' often begin alike.
    """
    # In lists that were stacked, the ranks repeat.
    numbered = rank.tolist() if len(set(rank.tolist())) == len(rank) else list(range(1, len(rank) + 1))
    given, stars = [_plain(name) for name in (*ids, *star_ids)], range(1, len(star_ids) + 1)
    if format.largest_number:
        spare = [*map(str, numbered), *(str(max(numbered) + k) for k in stars)]
        fits = [bool(re.fullmatch(r"[1-9]\d{0,8}", name)) and int(name) <= format.largest_number for name in given]
        # Ranks and ids can't be told apart, so they are never mixed.
        fits = [all(fits) and len(set(given)) == len(given)] * len(given)
    else:
        spare = [*(f"rank{k}" for k in numbered), *(f"star{k}" for k in stars)]
        counts = Counter([*given, *spare])
        fits = [0 < len(name) <= format.longest_name and counts[name] == 1 for name in given]
    if any(ids) and (renamed := fits[: len(ids)].count(False)):
        log.warning(f"{renamed} targets are named by their rank in the list, since the tool can't take their ids.")
    return [name if is_fit else other for name, other, is_fit in zip(given, spare, fits, strict=True)]
