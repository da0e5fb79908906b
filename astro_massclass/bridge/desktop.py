"""What TOPCAT and Aladin need in order to show a result well."""

from __future__ import annotations

import re

from astropy import units as u
from astropy.table import Column, Table

from ..hints import Columns
from ..io.values import measured, plain, texts, ucd_of, unit_of
from ..models.results import probability_columns
from ..photometry.columns import position_columns
from ..report.style import look
from ..sky.positions import find_positions

_ALADIN_SHAPES = {"o": "oval", "s": "square", "^": "triangle", "D": "rhomb", "*": "cross", "X": "cross", "v": "plus"}


def add_subsets(result: Table) -> None:
    """Add a boolean column for each class, which TOPCAT shows as a subset."""
    given = texts(result["mc_class"])
    for name, column in probability_columns(result).items():
        about = {"description": f"mc_class is {name}, reliable or not", "meta": {"ucd": "meta.code.member"}}
        result[column.replace("mc_p_", "mc_is_", 1)] = Column(given == name, **about)


def mark_positions(table: Table, columns: Columns = None) -> None:
    """Give the positions the UCDs by which Aladin finds them. Any that aren't in degrees are added in degrees."""
    if (positions := find_positions(table, columns)) is None:
        return
    where = position_columns(table, columns)
    names = (where.ra, where.dec) if where and where.frame == "icrs" and where.ra != where.dec else ()
    is_ready = bool(names) and all(
        plain(table[name])[0].dtype.kind in "fi"
        and unit_of(table[name]) in (None, u.deg)
        and ucd_of(table[name]) in ("", f"pos.eq.{axis}", f"pos.eq.{axis};meta.main")
        for name, axis in zip(names, ("ra", "dec"), strict=True)
    )
    for k, axis in enumerate(("ra", "dec")):
        ucd = f"pos.eq.{axis};meta.main"
        if not is_ready:
            table[f"mc_{axis}"] = measured(positions[k], u.deg, f"{axis.upper()} in degrees", ucd)
        elif not ucd_of(table[names[k]]):
            table[names[k]].info.meta = {**(table[names[k]].info.meta or {}), "ucd": ucd}


def aladin_filter(classes: list[str]) -> str:
    """Return the script that colours reliable rows by class and the rest grey, and draws other planes as before."""
    rules = []
    for name in classes:
        if re.fullmatch(r"[A-Za-z0-9_]+", name):  # any other name could be read as script
            style = look(name, classes)
            shape = _ALADIN_SHAPES.get(style["marker"], "square")
            rules.append(f'${{mc_class}}="{name}" && ${{mc_reliable}}="T" {{draw {style["color"]} {shape}}}')
    return "\n".join(["filter massclass {", *rules, '${mc_reliable}="F" {draw gray dot}', "{draw}", "}"])
