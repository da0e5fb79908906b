"""The distance and the reddening of each row: from the call, a column or the registry."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from astropy import units as u
from astropy.table import Table

from ..columns.long_format import STATED_DISTANCE
from ..errors import MassclassError, listed, option
from ..hints import Floats, Ints, PerRow
from ..values import column_named, numbers, unit_of
from .environment import of_hosts
from .geometry import offsets
from .registry import GALAXIES, Galaxy, galaxy_named, hosts

#: A plain number is a distance modulus only in this range, so that 1.41 (Mpc) and 750 (kpc) are refused.
_PLAIN_MODULUS = (10.0, 40.0)
MAX_EBV = 10.0
# No star-forming galaxy has an [M/H] outside this range.
_METALLICITIES = (-2.5, 0.7)
# With a distance this many magnitudes from that of the galaxy at their position, the stars are not taken to be in it.
_OTHER_DISTANCE = 1.0
# Outer discs and halos are surveyed to about this many times the radius of a galaxy's field.
_OUTSKIRTS = 2.0
_UNITS = {"kpc": "kpc", "pc": "pc", "mag": "mag", "parsec": "pc", "parsecs": "pc"}


@dataclass(frozen=True)
class Sightline:
    """Each row's distance modulus, E(B-V) and [M/H], NaN where unknown; and its host's place in `GALAXIES`, or -1."""

    distmod: Floats
    ebv: Floats
    host: Ints
    metallicity: Floats


def named_columns(table: Table, distance: PerRow, ebv: PerRow, metallicity: PerRow = None) -> dict[str, str]:
    """Return the columns that the arguments name, by the name of the argument."""
    is_stated = distance is None and STATED_DISTANCE in table.colnames
    names = {
        "distance": _column(table, STATED_DISTANCE if is_stated else distance, "distance"),
        "ebv": _column(table, ebv, "E(B-V)"),
        "metallicity": _column(table, metallicity, "metallicity"),
    }
    return {key: name for key, name in names.items() if name}


def _column(table: Table, given: PerRow, what: str) -> str | None:
    if not isinstance(given, str):
        return None
    if given.lower() in map(str.lower, table.colnames):
        return column_named(table, given, what)
    if re.match(r"\s*[+-]?\.?\d", given) or (what == "distance" and galaxy_named(given)):
        return None
    kinds = "no galaxy of the registry, and no column" if what == "distance" else "no column"
    raise MassclassError(f"The {what} '{given}' is no value, {kinds}. The table has: {listed(table.colnames)}.")


def named_host(table: Table, distance: PerRow) -> Galaxy | None:
    """Return the galaxy that `distance` names, if it names one."""
    return galaxy_named(distance) if isinstance(distance, str) and not _column(table, distance, "distance") else None


def recorded_host(table: Table, distance: PerRow) -> str | None:
    """Return the column of an earlier result's hosts, if `distance` is that result's. A host tells the model more."""
    is_recorded = isinstance(distance, str) and distance == "mc_distmod"
    return "mc_host" if is_recorded and "mc_host" in table.colnames else None


def sightline(
    table: Table,
    distance: PerRow,
    ebv: PerRow,
    positions: tuple[Floats, Floats] | None,
    among: Collection[str] | None = None,
    metallicity: PerRow = None,
) -> Sightline:
    """Settle the distance, reddening and host of each row.

    `distance`, `ebv` and `metallicity` are as for `classify`. Left as None, they are those of the registry galaxy
    that a row's position lies in; False means unknown. `among` names the galaxies to look in, if not all.
    """
    named = named_host(table, distance)
    if named:
        host = np.full(len(table), GALAXIES.index(named))
    elif recorded := recorded_host(table, distance):
        from ..io.arrow import distinct_texts  # pyarrow is slow to import

        names, which = distinct_texts(table[recorded])
        host = np.array([GALAXIES.index(one) if (one := galaxy_named(name)) else -1 for name in names], np.intp)[which]
    else:
        host = hosts(*positions, among) if positions else np.full(len(table), -1)
    moduli = of_hosts(host, "distmod")
    reddening = of_hosts(host, "ebv") if ebv is None else given_ebv(table, ebv)
    distmod = moduli if distance is None or named else _modulus(table, distance)
    if distance is None and STATED_DISTANCE in table.colnames:
        stated = numbers(table[STATED_DISTANCE], STATED_DISTANCE)
        distmod = np.where(np.isnan(stated), moduli, stated)
    host = np.where(np.abs(distmod - moduli) < _OTHER_DISTANCE, host, -1)
    if metallicity is not None:
        return Sightline(distmod, reddening, host, given_metallicity(table, metallicity))
    return Sightline(distmod, reddening, host, of_hosts(host, "metallicity"))


def far_from_host(table: Table, distance: PerRow, positions: tuple[Floats, Floats] | None) -> Counter[str]:
    """Count the rows whose positions speak against the `distance` that was given.

    Each key says what is wrong, and ends a sentence such as "12 of 900 rows ...". The counts of chunks add up.
    """
    doubts: Counter[str] = Counter()
    if positions is None or distance is None or distance is False:
        return doubts
    ra, dec = positions
    found = hosts(ra, dec)
    if named := named_host(table, distance):
        outside = np.flatnonzero(found != GALAXIES.index(named))
        angle = np.hypot(*offsets(ra[outside], dec[outside], named.ra, named.dec))
        reach = _OUTSKIRTS * named.radius
        far = f"lie more than {60 * reach:.0f} arcmin from {named.name}, whose distance and reddening they were given"
        doubts[far] = int(((angle > reach) & (found[outside] < 0)).sum())
        misplaced, given = found[outside[angle > named.radius]], f"the distance of {named.name}"
    else:
        is_elsewhere = np.abs(_modulus(table, distance) - of_hosts(found, "distmod")) >= _OTHER_DISTANCE
        misplaced, given = found[is_elsewhere], "quite another distance"
    for k, count in zip(*np.unique(misplaced[misplaced >= 0], return_counts=True), strict=True):
        doubts[f"lie in {GALAXIES[k].name}, at {GALAXIES[k].mpc:.3g} Mpc, but were given {given}"] = int(count)
    return +doubts


def _quantity(text: str, what: str) -> u.Quantity:
    """Read ``785 Kpc`` or ``1,41Mpc``. Nobody means milliparsecs, so mpc is Mpc."""
    parts = re.fullmatch(r"\s*([+-]?[\d.]+(?:,\d{1,2})?(?:[eE][+-]?\d+)?)\s*(.*?)\s*", text)
    try:
        number, unit = parts.groups() if parts else ("", "")
        unit = "Mpc" if unit.lower() == "mpc" else _UNITS.get(unit.lower(), unit)
        return u.Quantity(float(number.replace(",", ".")), unit)
    except (ValueError, TypeError):
        raise MassclassError(f"Can't read the {what} '{text}'. Write it like 1.41Mpc, 25.7mag or 0.05.") from None


def _per_row(table: Table, given: PerRow, what: str) -> tuple[Floats, u.UnitBase | None, str]:
    """Return the values, the unit and the column name, if any, of an argument."""
    if given is True:
        raise MassclassError(f"The {what} can't be True. Give a value or a column, or leave it out for the registry's.")
    name = _column(table, given, what) or ""
    if isinstance(given, str):
        given = table[name] if name else _quantity(given, what)
    values = np.asanyarray(np.nan if given is False else given)
    if np.shape(values) not in ((), (len(table),)):
        raise MassclassError(f"The {what} has {np.size(values)} values, for {len(table)} rows.")
    flat = numbers(np.atleast_1d(values), name or what)
    return np.broadcast_to(flat, len(table)).copy(), unit_of(given), name


def _modulus(table: Table, distance: PerRow) -> Floats:
    values, unit, name = _per_row(table, distance, "distance")
    what = f"The distance column '{name}'" if name else "The distance"
    if unit is None and (named := re.search(r"(mpc|kpc|pc)\W*$", name.lower())):
        unit = {"mpc": u.Mpc, "kpc": u.kpc, "pc": u.pc}[named[1]]
    if unit is None or unit == u.mag:
        low, high = _PLAIN_MODULUS if unit is None else (0, _PLAIN_MODULUS[1])
        if (wrong := (values < low) | (values > high)).any():
            example = option("--unit", name, "Mpc") if name else "1.41Mpc"
            raise MassclassError(
                f"{what} holds {values[wrong][0]:g}, which is no distance modulus. Give it a unit, as in {example}."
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


def given_ebv(table: Table, ebv: PerRow) -> Floats:
    """Return the E(B-V) that the user gave, for each row."""
    values, unit, name = _per_row(table, ebv, "E(B-V)")
    if unit not in (None, u.mag) or ((values < 0) | (values > MAX_EBV)).any():
        raise MassclassError(
            f"E(B-V){f' in column {name!r}' if name else ''} must be magnitudes between 0 and {MAX_EBV:g}."
        )
    return values


def given_metallicity(table: Table, metallicity: PerRow) -> Floats:
    """Return the [M/H] that the user gave, for each row."""
    values, _, name = _per_row(table, metallicity, "metallicity")
    low, high = _METALLICITIES
    if ((values < low) | (values > high)).any():
        raise MassclassError(
            f"The metallicity{f' in column {name!r}' if name else ''} must be [M/H] in dex, between {low:g} and "
            f"{high:g}. From 12 + log(O/H), subtract the Sun's 8.69."
        )
    return values
