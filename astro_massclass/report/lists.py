"""Target lists that are fit to paste: a short table, regions, or an instrument's file."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from astropy import units as u
from astropy.table import Column, MaskedColumn, Table

from ..columns.ids import identifiers
from ..errors import MassclassError
from ..hints import Columns, Floats, PathLike
from ..io.write import table_format, write_file
from ..observing.instruments import Instrument, instrument_named
from ..observing.labels import Labels, require_list, sexagesimal, shown_bands
from ..observing.magnitudes import band_called
from ..observing.masks import PLAN_COLUMNS, is_plan
from ..observing.tool_lists import write_tool_list
from ..pipeline.classified import Classified
from ..pipeline.tables import write_table
from ..pipeline.whole_frames import as_table
from ..sky.positions import find_positions
from ..surveys.records import SYSTEM_NAMES, Band
from ..values import booleans, numbers, texts
from .ds9 import write_regions

if TYPE_CHECKING:
    import pandas as pd

_HEADINGS = {
    "target_rank": "Rank", "target_priority": "Pri", "target_class": "Class", "target_prob": "P", "mc_logL": "logL",
    "target_known": "Known", "target_note": "Note", "target_row": "Row", "mask": "Mask",
}  # fmt: skip


def _rounded(
    values: Floats, name: str, description: str, unit: u.UnitBase | None = None, decimals: int = 2
) -> MaskedColumn:
    about = {"format": f".{decimals}f", "unit": unit, "description": description}
    return MaskedColumn(values.round(decimals), name, mask=np.isnan(values), **about)


def _position_columns(table: Table, columns: Columns, with_degrees: bool) -> list[Column]:
    if not (positions := find_positions(table, columns)):
        return []
    ra, dec = sexagesimal(*positions)
    # The first pair is the one that is read back, so it is the more exact.
    found = [
        _rounded(positions[0], "RAdeg", "Right ascension, ICRS", u.deg, decimals=7),
        _rounded(positions[1], "DEdeg", "Declination, ICRS", u.deg, decimals=7),
        Column(ra, "RA", str, description="Right ascension, ICRS (h:m:s)"),
        Column(dec, "Dec", str, description="Declination, ICRS (d:m:s)"),
    ]
    return found if with_degrees else found[2:]


def _magnitude_columns(table: Table, columns: Columns, band: str | None, is_for_paper: bool) -> list[Column]:
    """Return a few measured magnitudes, and then the one in the band of the observation."""
    # A list that was read from its short form is no classified table any more.
    result = Classified(table, columns=columns) if "mc_prob" in table.colnames else None
    has_own = "target_mag" in table.colnames and len(table) > 0 and not np.isnan(numbers(table["target_mag"], "")).all()
    observed = band_called(texts(table["target_band"])[0], result) if has_own else None
    found = _measured_columns(result, band, observed, is_for_paper) if result else []
    if observed is None:
        return found
    mag = numbers(table["target_mag"], "target_mag")
    is_predicted = booleans(table["target_mag_predicted"]).filled(False)
    if not is_for_paper:
        error = _rounded(numbers(table["target_mag_err"], "target_mag_err"), "target_mag_err", "Its error", u.mag)
        mags = [_rounded(mag, "target_mag", _described(observed), u.mag), error]
        return [*found, *mags, table["target_mag_predicted"], table["target_band"]]
    name = observed.label.replace(" ", "_")
    found.append(_rounded(mag, name, _described(observed), u.mag))
    if is_predicted.any():
        about = f"pred. if {name} is predicted from the fit, and was not measured"
        found.append(Column(np.where(is_predicted, "pred.", ""), f"f_{name}", description=about))
    return found


def _measured_columns(result: Classified, band: str | None, observed: Band | None, is_for_paper: bool) -> list[Column]:
    found = []
    for shown in shown_bands(result, band):
        where = result.column_map.bands[shown.name]
        is_as_given = where.unit == u.mag and where.index is None and where.system == shown.system
        name = where.column if is_as_given and not is_for_paper else shown.label.replace(" ", "_")
        if shown != observed or not is_for_paper:
            found.append(_rounded(result.magnitudes(shown), name, _described(shown), u.mag))
    return found


def _described(band: Band) -> str:
    return f"{band.name} magnitude ({SYSTEM_NAMES[band.system]})" if band.system else f"{band.name} magnitude"


def _short_list(table: Table, band: str | None, columns: Columns, is_for_paper: bool) -> Table:
    """Return the columns that an observer or a reader needs. They keep their names, unless they are for a paper."""
    ids = identifiers(table)

    def present(*names: str) -> list[Column]:
        return [table[name] for name in names if name in table.colnames]

    # Without an id, the notes name rows by their numbers.
    short = [table["target_rank"], *([ids] if ids is not None else present("target_row"))]
    short += present("mask" if is_plan(table) else "", "target_priority")
    short += _position_columns(table, columns, with_degrees=not is_for_paper)
    short += _magnitude_columns(table, columns, band, is_for_paper)
    short.append(Column(Labels.of(table).classes, "target_class", str, description="Photometric class"))
    about = {"target_prob": "Probability of the class in this field", "mc_logL": "log of luminosity over the Sun's"}
    about |= {} if is_for_paper else {"target_expected": "True members expected down to this row"}
    short += [_rounded(numbers(table[name], name), name, about[name]) for name in about if name in table.colnames]
    short += [] if is_for_paper else present("mc_class", "mc_reliable")
    short += [one for one in present("target_known", "target_note") if not is_for_paper or any(texts(one))]
    short += present(*PLAN_COLUMNS[1:]) if is_plan(table) and not is_for_paper else []
    headings = [_HEADINGS.get(one.info.name, one.info.name) if is_for_paper else one.info.name for one in short]
    out = Table(meta={"name": "Targets"})
    out.add_columns(short, names=headings, rename_duplicate=True)
    return out


def write_targets(
    table: Table | pd.DataFrame,
    path: PathLike,
    overwrite: bool = False,
    *,
    instrument: str | Instrument | None = None,
    catalogue: Table | pd.DataFrame | None = None,
    all_columns: bool = False,
    band: str | None = None,
    columns: Columns = None,
) -> None:
    """Write a target list for a proposal, a paper or an observatory's mask tool.

    The short list has the rank, your id, the priority, positions, a few rounded magnitudes, the class, its
    probability, log L and the notes.

    Parameters
    ----------
    table : astropy.table.Table or pandas.DataFrame
        A result of `targets` or of `plan_masks`. For the file of one mask, give ``plan[plan["mask"] == 2]``.
    path : str or os.PathLike
        Ends in ``.tex``, ``.mrt``, ``.csv`` or ``.tsv`` for the short list, or in ``.reg`` for DS9 regions. The other
        formats of `write_table` get all columns. With `instrument`, any name will do.
    overwrite : bool, optional
        Replace the file if it exists.
    instrument : str or Instrument, optional
        Write the file that this instrument's tool takes: any that `plan_masks` knows, or ``"keck"`` for a starlist.
    catalogue : astropy.table.Table or pandas.DataFrame, optional
        With `instrument`, the whole classified table. Its bright, isolated point sources give the alignment stars.
    all_columns : bool, optional
        Write all columns, unrounded, in any format of a table.
    band : str, optional
        A measured band to show in the short list, besides those that are chosen.
    columns : dict, optional
        As given to `classify`. It is needed only if the table's format lost it.

    Examples
    --------
    >>> write_targets(targets(result, "RSG", n=30), "rsg.tex")  # doctest: +SKIP
    >>> write_targets(plan, "mask.lst", instrument="deimos", catalogue=result)  # doctest: +SKIP
    """
    table = as_table(table, "write_targets")
    if instrument is not None:
        require_list(table)
        stars = None if catalogue is None else as_table(catalogue, "catalogue=")
        return write_tool_list(table, path, instrument_named(instrument, or_starlist=True), stars, overwrite, columns)
    if catalogue is not None:
        raise MassclassError("Alignment stars go only into an instrument's file. Give --instrument (instrument=).")
    if str(path).lower().endswith(".reg"):
        return write_regions(table, path, overwrite, columns=columns)
    require_list(table)
    format = table_format(path)
    if format in ("latex", "mrt", "text") and not all_columns:
        # It is for people to read, so it goes without the notes that let this package read it again.
        return write_file(_short_list(table, band, columns, is_for_paper=format != "text"), path, overwrite)
    write_table(table, path, overwrite)
