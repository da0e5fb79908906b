"""What TOPCAT and Aladin need in order to show a result well."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np
from astropy import units as u
from astropy.table import Column, Table
from matplotlib.colors import to_hex, to_rgb

from ..columns.find import position_columns
from ..models.results import probability_columns
from ..report.style import class_style
from ..sky.positions import find_positions
from ..values import booleans, measured, plain, texts, ucd_of, unit_of

# Aladin's own triangle is too small to show a colour.
_ALADIN_SHAPES = {
    "o": "oval",
    "s": "square",
    "^": "rhomb",
    "D": "square",
    "*": "cross",
    "X": "cross",
    "v": "plus",
    "P": "plus",
}
# How the columns begin that hold the prior, which no person reads.
_FOR_THE_CENSUS = ("mc_prior_", "mc_weight_", "mc_reference")


def add_subsets(result: Table) -> None:
    """Add a boolean column for the reliable rows of each class, which TOPCAT shows as a subset.

    The priors go last, out of the way. They stay, since a table that is saved from TOPCAT needs them for its census.
    """
    given, reliable = texts(result["mc_class"]), booleans(result["mc_reliable"]).filled(False)
    priors = {name: result[name] for name in result.colnames if name.startswith(_FOR_THE_CENSUS)}
    result.remove_columns(list(priors))
    for name, column in probability_columns(result).items():
        about = {"description": f"mc_class is {name}, and is reliable", "meta": {"ucd": "meta.code.member"}}
        result[column.replace("mc_p_", "mc_is_", 1)] = Column(reliable & (given == name), **about)
    result.add_columns(list(priors.values()), copy=False)


def mark_positions(table: Table) -> None:
    """Give the positions the UCDs by which Aladin finds them. Any that aren't in degrees are added in degrees."""
    if (positions := find_positions(table)) is None:
        return
    where = position_columns(table)
    is_plain = where and where.frame == "icrs" and where.ra != where.dec and not where.parts
    names = (where.ra, where.dec) if where and is_plain else ()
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


def _on_dark_sky(colour: str) -> str:
    """Lighten a colour that is meant for white paper, if it would be lost on Aladin's dark grey."""
    rgb = np.array(to_rgb(colour))
    return to_hex((1 + rgb) / 2) if rgb.max() < 0.55 else colour


def aladin_filter(*schemes: Sequence[str]) -> str:
    """Return the script that colours reliable rows by class and the rest grey, and draws other planes as before.

    Each of `schemes` holds the classes of one model. The filter takes the place of the last one, or they would pile up.
    """
    rules = {}
    for classes in schemes:
        for name in classes:
            if re.fullmatch(r"[A-Za-z0-9_]+", name):  # any other name could be read as script
                style = class_style(name, classes)
                shape = _ALADIN_SHAPES.get(style["marker"], "square")
                colour = _on_dark_sky(style["color"])
                rules[name] = f'${{mc_class}}="{name}" && ${{mc_reliable}}="T" {{draw {colour} {shape}}}'
    others = '${mc_reliable}="F" {draw gray dot}', "{draw}"
    return "\n".join(["rm massclass", "filter massclass {", *rules.values(), *others, "}"])


def aladin_hide(name: str, with_namesakes: bool = False) -> str:
    """Return the script that hides a plane, and perhaps its namesakes, which Aladin calls ``name~1`` and so on."""
    mask = re.sub(r"[^A-Za-z0-9_.]", "?", name)  # a wildcard stands for each letter that could be read as script
    # A mask of wildcards alone would match other planes, and a number would be taken for a place in the stack.
    if not re.search("[A-Za-z]", mask):
        return ""
    return f'hide "{mask}*"' if with_namesakes else f'hide "{mask}"'
