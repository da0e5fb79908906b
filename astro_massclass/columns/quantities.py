"""Find the columns of positions, motions and the other quantities that are no photometry."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping

from astropy import units as u
from astropy.table import Column, Table

from ..surveys.conventions import EVIDENCE, QUANTITIES
from ..surveys.registry import surveys_called
from ..values import description_of, ucd_of, unit_of
from .ambiguity import ambiguous, together
from .column_map import PositionColumns
from .error_names import ErrorNames
from .names import simple

# In order of preference. A joined table has several pairs, all of the same star, so the first will do.
_FRAME = (
    r"_?([jb]?2000|[jb]?1950|[jb]?1900|icrs|m?deg|degrees|d|mean|stack|hms|dms)?"
    r"(_?(deg|rad(ians?)?|hours?|hrs?))?(_\d|_[xy])?"
)
_NAMES = {
    "ra": (rf"(coord_|match)?(r_?a|right_?ascension){_FRAME}", rf"alpha(win|psf)?{_FRAME}", r"(sky_)?[a-z0-9]+_ra"),
    "dec": (rf"(coord_|match)?(dec?|decl|declination){_FRAME}", rf"delta(win|psf)?{_FRAME}", r"(sky_)?[a-z0-9]+_dec?"),
}
# Errors, motions and offsets; and the positions of something other than the star.
_NOT_A_POSITION = re.compile(
    r"(e|d|pm|err|sig|sigma|delta|offset|host|gal|galaxy|cluster|field|plate|tel|pointing|cent(er|re)?)_(ra|de)|.*_pm_"
)
# The CDS standard's columns of a sexagesimal position, in the order of `PositionColumns`.
_SPLIT = ("rah", "ded", "ram", "ras", "de-", "dem", "des")
# What a join, or a second data release, adds to a name.
_SUFFIX = re.compile(r"_(\d|[xy]|e?dr\d)$")
_GALACTIC = {"ra": ("lon", "l"), "dec": ("lat", "b")}


def find_position(table: Table, given: Mapping[str, str]) -> PositionColumns | None:
    """Return the columns of RA and Dec: those that were given, a SkyCoord, or a pair in J2000 before any older one."""
    for name in [given["ra"]] if "ra" in given else table.colnames:
        if hasattr(table[name], "frame"):
            return PositionColumns(name, name)
    ra, dec = ([given[key]] if key in given else _position_candidates(table, key) for key in ("ra", "dec"))
    pairs = [(one, other) for one in ra for other in dec if _frame(table[one]) == _frame(table[other])]
    pairs = pairs or [(one, other) for one in ra for other in dec if one in given.values() or other in given.values()]
    spelt = {name.lower(): name for name in table.colnames}
    if all(name in spelt for name in _SPLIT):
        hours, degrees, *parts = (spelt[name] for name in _SPLIT)
        if not pairs or given.get("ra") == hours:
            return PositionColumns(hours, degrees, *_frame(table[hours]), parts)
    if not pairs:
        return None
    names = min(pairs, key=lambda pair: _frame(table[pair[0]]) != ("icrs", None))
    return PositionColumns(*names, *_frame(table[names[0]]))


def _position_candidates(table: Table, key: str) -> list[str]:
    ucds = {name: ucd_of(table[name]) for name in table.colnames}
    words = {name: simple(name) for name in table.colnames}
    # LSDB ends each name of a cross-match with that of its catalogue.
    words = {name: _without_survey(word) for name, word in words.items()}
    return [
        *(name for name, ucd in ucds.items() if ucd in (f"pos.eq.{key};meta.main", f"pos_eq_{key}_main")),
        *(
            name
            for pattern in _NAMES[key]
            for name, word in words.items()
            if re.fullmatch(pattern, word) and not _NOT_A_POSITION.match(word)
        ),
        *(name for name, ucd in ucds.items() if ucd == f"pos.eq.{key}"),
        *(name for name in table.colnames if _is_galactic(table[name], key)),
    ][:20]


def _without_survey(word: str) -> str:
    found = re.fullmatch(r"((?:coord_)?(?:ra|de)[a-z0-9]*)_(.+)", word)
    return found[1] if found and surveys_called(found[2]) else word


def unit_in_name(name: str) -> u.UnitBase | None:
    """Return the unit of angle that a position's name states, if it is not degrees."""
    found = re.search(r"(?<=.)(rad(ians?)?|hours?|hrs?)(_\d|_[xy])?$", simple(name))
    if not found:
        return None
    return u.rad if found[1].startswith("rad") else u.hourangle


def _is_galactic(column: Column, key: str) -> bool:
    """Say whether a column is the Galactic coordinate that takes the place of ``"ra"`` or ``"dec"``."""
    (axis, letter), word = _GALACTIC[key], simple(column.info.name)
    is_framed = (column.info.meta or {}).get("frame") == "galactic" and word.rpartition("_")[2] == letter
    return is_framed or word == f"g{axis}" or ucd_of(column).startswith(f"pos.galactic.{axis}")


def _frame(column: Column) -> tuple[str, str | None]:
    """Return a position's frame and equinox. FK5 at J2000 is ICRS, to a few hundredths of an arcsecond."""
    if any(_is_galactic(column, key) for key in _GALACTIC):
        return "galactic", None
    meta = column.info.meta or {}
    frame, equinox = str(meta.get("frame") or "").lower(), str(meta.get("equinox") or "")
    about = re.sub(r"(?i)ep(och)?\W*[JB]?\d{4}", "", description_of(column))
    if not frame and (old := re.search(r"19[05]0", column.info.name) or re.search(r"(?<=B)19[057][05]", about)):
        is_modern = not re.search(r"19[05]0", column.info.name) and re.search(r"J2000|ICRS", about)
        frame, equinox = ("icrs", "") if is_modern else ("fk4", f"B{old[0]}")
    if frame == "fk4" or (frame == "fk5" and not re.fullmatch(r"(J?2000(\.0*)?)?", equinox)):
        return frame, equinox or "B1950"
    return "icrs", None


def find_quantities(
    table: Table, keys: Iterable[str], given: Mapping[str, str], taken: Collection[str] = ()
) -> dict[str, str]:
    """Return the columns of those of `keys` that the table has, and of their errors. `taken` are the bands' columns."""
    words = {name: simple(name) for name in table.colnames if name not in taken}
    # Once the user has chosen pmra_2 of a join, the rest of that table is meant as well.
    endings = {end[0] for name in given.values() if (end := _SUFFIX.search(simple(name)))}
    errors, problems = ErrorNames(table.colnames), []
    found: dict[str, str] = {}
    for key in dict.fromkeys(keys):
        record = QUANTITIES[key]
        names = [given[key]] if key in given else [n for n, word in words.items() if re.fullmatch(record.names, word)]
        if key == "redshift" and not names:
            names = [
                n
                for n, word in words.items()
                if re.fullmatch(r"z(_?[1-9])?", word) or ucd_of(table[n]) == "src.redshift"
            ]
        if len(names) > 1 and record.has_error:  # a value without an error can't be weighed
            names = [name for name in names if errors.of(name)] or (names if key in EVIDENCE else [])
        if len(names) > 1:
            chosen = [name for name in names if simple(name).endswith(tuple(endings))]
            names = chosen or [name for name in names if not _SUFFIX.search(simple(name))] or names
        if len(names) > 1:
            problems.append(ambiguous(key, names))
        elif names:
            found |= _with_error(key, names[0], given, errors)
    if problems:
        raise together(problems)
    return found


def find_evidence(table: Table, given: Mapping[str, str], taken: Collection[str]) -> dict[str, str]:
    """Return the columns of velocities and other optional evidence. Of several for one quantity, the first is taken."""
    errors = ErrorNames(table.colnames)
    found: dict[str, str] = {}
    for key in EVIDENCE:
        names = (name for name in table.colnames if name not in taken and _is_evidence(table, name, key))
        if name := given.get(key) or next(names, None):
            found |= _with_error(key, name, given, errors)
    return found


def _is_evidence(table: Table, name: str, key: str) -> bool:
    record, column = QUANTITIES[key], table[name]
    if not re.fullmatch(record.names, simple(name)) and ucd_of(column).partition(";")[0] not in record.ucds:
        return False
    if column.ndim > 1 or (record.unless and re.search(record.unless, f"{name} {description_of(column)}".lower())):
        return False
    if (unit := unit_of(column)) is not None:
        return not isinstance(unit, u.UnrecognizedUnit) and bool(unit.is_equivalent(record.unit))
    # Beside an extinction A_V, a plain Rv is the slope of its law.
    return not (simple(name) == "rv" and (name == "Rv" or any(simple(n) in ("av", "a_v") for n in table.colnames)))


def _with_error(key: str, name: str, given: Mapping[str, str], errors: ErrorNames) -> dict[str, str]:
    error = QUANTITIES[key].has_error and (given.get(f"{key}_err") or next(iter(errors.of(name)), None))
    return {key: name, f"{key}_err": error} if error else {key: name}
