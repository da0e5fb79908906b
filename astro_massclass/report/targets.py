"""Follow-up lists."""

from __future__ import annotations

from typing import Any

import numpy as np
from astropy import units as u
from astropy.table import Column, Table

from ..analysis.classified import Classified
from ..errors import MassclassError
from ..hints import Columns, PathLike
from ..io.values import numbers, texts
from ..io.write import atomic
from ..models.load import ModelLike
from ..models.schemes import column_word
from ..photometry.extract import magnitudes
from ..sky.positions import require_positions
from ..surveys.records import Band
from .style import colour_of


def targets(
    table: Table,
    classes: str | list[str] | None = None,
    max_mag: Any = None,
    band: str = "r",
    *,
    n: int | None = None,
    min_probability: float | None = None,
    model: ModelLike | None = None,
    columns: Columns = None,
) -> Table:
    """Return the best candidates of a classified table, the likeliest first.

    The columns ``target_rank``, ``target_prob`` and ``target_expected`` are added: the last is the running sum of
    the probabilities, so the number of true members expected down to that row. ``meta["MC_EXPEC"]`` is its total.

    Parameters
    ----------
    classes
        One class or several, whose probabilities are added. By default, each row's own class.
    max_mag, band
        Keep only rows measured in `band`, and no fainter than `max_mag`.
    n
        Keep at most this many.
    min_probability
        By default, only reliable rows of the classes are listed. With this, so is any row whose only fault is a low
        probability or a rare class, if the classes together are at least this probable.
    model, columns
        As given to `classify`. They are needed only if the table's format lost them.
    """
    result = Classified(table, model, columns)
    if classes is None:
        probability, kept = numbers(table["mc_prob"], "mc_prob"), result.reliable.copy()
    else:
        names = result.chosen(classes)
        probability = np.minimum(np.sum([result.probabilities[name] for name in names], axis=0), 1)
        kept = result.reliable & np.isin(result.given, names)
    if min_probability is not None:
        if not 0 <= min_probability <= 1:
            raise MassclassError(f"The least probability must lie between 0 and 1, not at {min_probability}.")
        pardoned = ("", "low_probability", "rare_class", "rare_class,low_probability")
        kept = np.isin(texts(table["mc_flags"]), pardoned) & (probability >= min_probability)
    if max_mag is not None:
        kept &= result.photometry[result.band(band).name][0] <= _limit(max_mag, result.band(band))
    if n is not None and not (isinstance(n, int | np.integer) and n >= 0):
        raise MassclassError("The number of targets must be a whole number, and not negative.")
    rows = np.flatnonzero(kept)
    rows = rows[np.argsort(-probability[rows], kind="stable")][:n]
    out = table[rows]
    added = {
        "target_rank": (np.arange(1, len(rows) + 1), "Place in the list", "meta.number"),
        "target_prob": (probability[rows], "Probability of the classes asked for", "stat.probability"),
        "target_expected": (np.cumsum(probability[rows]), "True members expected down to this row", "meta.number"),
    }
    for place, (name, (values, description, ucd)) in enumerate(added.items()):
        out.columns.pop(name, None)
        out.add_column(Column(values, name, description=description, meta={"ucd": ucd}), index=place)
    out.meta["MC_EXPEC"] = float(probability[rows].sum())
    return out


def _limit(limit: Any, band: Band) -> float:
    """Return a magnitude or a flux density as a magnitude in the band's own system."""
    if getattr(limit, "unit", u.mag) == u.mag:
        return float(getattr(limit, "value", limit))
    if band.zero_jy is None or not limit.unit.is_equivalent(u.Jy):
        raise MassclassError(f"The limit is in {limit.unit}, which can't be turned into a magnitude in {band.label}.")
    return float(magnitudes(limit, band))


def write_regions(
    table: Table, path: PathLike, overwrite: bool = False, radius: Any = 2 * u.arcsec, columns: Columns = None
) -> None:
    """Write a classified table or a target list as DS9 circles, labelled with the rank or row, and the class."""
    result, (ra, dec) = Classified(table), require_positions(table, columns)
    if np.isnan(ra).any():
        raise MassclassError(
            f"{np.isnan(ra).sum()} rows have no position, so they can't be regions. Write a table, or drop them."
        )
    is_list = "target_rank" in table.colnames
    ranks = numbers(table["target_rank"], "target_rank") if is_list else np.arange(1, len(table) + 1)
    lines = ["# Region file format: DS9 version 4.1"]
    if is_list:
        lines.append(
            f"# {len(table)} targets, {numbers(table['target_prob'], 'target_prob').sum():.1f} true members expected"
        )
    lines.append("icrs")
    size = radius.to_value(u.arcsec)
    for x, y, rank, name in zip(ra, dec, ranks, result.given.tolist(), strict=True):
        style = f"color={colour_of(name, result.classes)} text={{{rank:.0f} {column_word(name)}}}"
        lines.append(f'circle({x:.7f},{y:.7f},{size:g}") # {style}')
    with atomic(path, overwrite) as file:
        file.write("\n".join([*lines, ""]).encode())
