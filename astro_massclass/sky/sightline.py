"""The distance and the reddening of each row: from the call, a column or the registry."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
from astropy import units as u
from astropy.table import Table

from ..errors import MassclassError
from ..hints import Columns, Floats
from ..io.values import column_named, numbers, unit_of
from .positions import find_positions
from .registry import GALAXIES, hosts

#: A plain number is a distance modulus only in this range, so that 1.41 (Mpc) and 750 (kpc) are refused.
_PLAIN_MODULUS = (10.0, 40.0)
_MAX_EBV = 10.0


def sightline(table: Table, distance: Any, ebv: Any, columns: Columns) -> tuple[Floats, Floats]:
    """Return each row's distance modulus and E(B-V), NaN where unknown.

    `distance` and `ebv` are as for `classify`. Left as None, they come from the registry; False means unknown.
    """
    host = np.full(len(table), -1)
    if (distance is None or ebv is None) and (positions := find_positions(table, columns)):
        host = hosts(*positions)
    distmod = (
        np.array([*(g.distmod for g in GALAXIES), np.nan])[host] if distance is None else _modulus(table, distance)
    )
    reddening = np.array([*(g.ebv for g in GALAXIES), np.nan])[host] if ebv is None else given_ebv(table, ebv)
    return distmod, reddening


def _per_row(table: Table, given: Any, what: str) -> tuple[Floats, Any, str]:
    """Return the values, the unit and the column name, if any, of an argument."""
    name = ""
    if given is True:
        raise MassclassError(f"The {what} can't be True. Give a value or a column, or leave it out for the registry's.")
    if isinstance(given, str):
        if given not in table.colnames and re.match(r"\s*[+-]?\.?\d", given):
            try:
                given = u.Quantity(given)
            except (ValueError, TypeError):
                raise MassclassError(
                    f"Can't read the {what} '{given}'. Write it like 1.41Mpc, 25.7mag or 0.05."
                ) from None
        else:
            name = column_named(table, given, what)
            given = table[name]
    values = np.array(np.nan) if given is False else given
    if np.shape(values) not in ((), (len(table),)):
        raise MassclassError(f"The {what} has {np.size(values)} values, for {len(table)} rows.")
    flat = numbers(np.atleast_1d(values), name or what)
    return np.broadcast_to(flat, len(table)).copy(), unit_of(given), name


def _modulus(table: Table, distance: Any) -> Floats:
    values, unit, name = _per_row(table, distance, "distance")
    what = f"The distance column '{name}'" if name else "The distance"
    if unit is None and (named := re.search(r"(mpc|kpc|pc)\W*$", name.lower())):
        unit = {"mpc": u.Mpc, "kpc": u.kpc, "pc": u.pc}[named[1]]
    if unit is None or unit == u.mag:
        low, high = _PLAIN_MODULUS if unit is None else (0, _PLAIN_MODULUS[1])
        if (wrong := (values < low) | (values > high)).any():
            raise MassclassError(
                f"{what} holds {values[wrong][0]:g}, which is no distance modulus. Give it a unit, as in 1.41Mpc."
            )
        return values
    if isinstance(unit, u.UnrecognizedUnit) or not unit.is_equivalent(u.pc):
        raise MassclassError(f"{what} is in {unit}, but must be a length or a distance modulus.")
    parsecs = values * unit.to(u.pc)
    if not name and (parsecs < 1).any():
        raise MassclassError(
            f"{what} is {values[parsecs < 1][0]:g} {unit}, less than a parsec. Megaparsecs are written Mpc."
        )
    return np.asarray(5 * np.log10(np.where(parsecs > 0, parsecs, np.nan)) - 5)


def given_ebv(table: Table, ebv: Any) -> Floats:
    """Return the E(B-V) that the user gave, for each row."""
    values, unit, name = _per_row(table, ebv, "E(B-V)")
    if unit not in (None, u.mag) or ((values < 0) | (values > _MAX_EBV)).any():
        raise MassclassError(
            f"E(B-V){f' in column {name!r}' if name else ''} must be magnitudes between 0 and {_MAX_EBV:g}."
        )
    return values
